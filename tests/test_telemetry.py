import logging
import os
import subprocess
from pathlib import Path

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from assurance import Assessor
from assurance.errors import LedgerError
from tests.support.cli import ASSURE, assure
from tests.support.items import CARD, item, row, write_policy, write_queue
from tests.support.loopback import Loopback

CANARY = "Zanzibar quokka 77391"


def test_an_assessment_is_one_trace_that_says_who_decided(spans, assessor):
    decision = assessor.assess(item(operation="PROHIBITED"))
    by_name = {span.name: span for span in spans()}
    root = by_name.pop("release_assessment")
    assert f"{root.context.trace_id:032x}" == decision.trace_id
    assert {span.parent.span_id for span in by_name.values()} == {root.context.span_id}
    assert set(by_name) == {"policy.answer", "planner.plan", *(f"eval.{name}" for name in decision.checks)}
    assert dict(root.attributes) == {
        "openinference.span.kind": "CHAIN",
        "assurance.assessment_id": decision.assessment_id,
        "assurance.route": "BLOCK",
        "assurance.ledger_index": decision.index,
        "assurance.mode": "enforce",
    }
    assert dict(by_name["policy.answer"].attributes) == {
        "openinference.span.kind": "GUARDRAIL",
        "assurance.policy_id": "FIN-AI-004",
        "assurance.risk_tier": "R4",
        "assurance.decision": "BLOCK",
        "assurance.decided_by": "hard_policy_gate",
        "assurance.override_rejected": False,
        "assurance.plugin": "api",
        "assurance.plugin_index": -1,
    }
    support = by_name["eval.claim_support"].attributes
    assert (support["openinference.span.kind"], support["assurance.status"]) == ("EVALUATOR", "PASS")
    assert by_name["planner.plan"].attributes["assurance.planner_fallback"] is False


def test_an_attempt_to_override_has_a_span(spans, assessor):
    assessor.assess(item(content=CARD))
    assure("review", "approve", "A-1", "--reviewer", "r-1", "--reason", "urgent", exit=1)
    attempt = spans()[-1].attributes
    assert (attempt["assurance.override_rejected"], attempt["assurance.decided_by"]) == (
        True,
        "hard_policy_gate",
    )


def test_a_canary_reaches_no_span_log_entry_or_error(spans, caplog, gemini):
    def crashing(item):
        raise ValueError(item.content)

    caplog.set_level(logging.DEBUG)
    logging.getLogger("sqlalchemy").setLevel(logging.INFO)
    text = f'The "{CANARY}" account is guaranteed to pay 9% [3].'
    fields = {"question": CANARY, "requester": CANARY, "meta": {CANARY: 1}, "sources": [{"text": text}]}
    queue = write_queue(
        row("held", text, **fields),
        row("released", text.replace(" [3]", ""), **fields),
        row("unreadable", text, source_fetched_at={CANARY: CANARY}),
        f'{{"content": "{CANARY}',
    )
    # The loopback server's errors quote the request.
    policy = write_policy(planner={"attempts": 1})
    printed = assure("batch", queue, "--json", "--planner", "gemini", "--policy", policy, exit=1).output
    with Assessor(checks=[crashing]) as assessor:
        entry = assessor.assess(item("crash", text)).model_dump_json()
        Path(assessor.ledger.name).unlink()
        with pytest.raises(LedgerError) as error:
            assessor.assess(item("lost", text))
    logging.getLogger("sqlalchemy").setLevel(logging.WARNING)
    assert gemini.requests and len(spans()) > 40
    for output in (printed, entry, str(error.value), caplog.text, *(span.to_json() for span in spans())):
        assert "quokka" not in output


class Collector(Loopback):
    def __init__(self):
        self.spans = []

    def handle(self, path, body):
        for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
            self.spans += [span for scope in resource.scope_spans for span in scope.spans]
        return 200, b""


def test_the_standard_variables_export_every_span_by_otlp():
    queue = write_queue(*(row(f"A-{n}") for n in range(300)))
    with Collector() as collector:
        environment = os.environ | {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.url}
        subprocess.run([*ASSURE, "batch", queue], env=environment, check=True, capture_output=True)
    assert sum(span.name == "release_assessment" for span in collector.spans) == 300
