import logging
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from assurance import Assessor
from assurance.errors import LedgerError
from tests.support.cli import ASSURE, assure
from tests.support.collector import Collector
from tests.support.items import CARD, WRONG, item, row, write_policy, write_queue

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
        "assurance.assessment_id": decision.assessment_id,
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


def test_the_standard_variables_export_every_span_by_otlp():
    queue = write_queue(*(row(f"A-{n}") for n in range(300)))
    with Collector() as collector:
        environment = os.environ | collector.environment()
        subprocess.run([*ASSURE, "batch", queue], env=environment, check=True, capture_output=True)
    assert sum(span.name == "release_assessment" for span in collector.spans) == 300


def test_metrics_count_each_new_decision_and_show_the_backlog(monkeypatch):
    def crashing(item):
        raise ValueError(item.content)

    with Collector() as collector:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_METRICS_ENDPOINT", f"{collector.url}/v1/metrics")
        policy = write_policy(audit_rate=0)
        with Assessor(policy) as assessor:
            for one in (item(), item(), item("held", WRONG), item("blocked", CARD)):
                assessor.assess(one)
        assert collector.values("assurance.decisions", "route") == {"AUTO": 1, "HUMAN_REVIEW": 1, "BLOCK": 1}
        with Assessor(policy, checks=[crashing]) as assessor:
            assessor.assess(item("crash", CANARY))
    assert collector.values("assurance.check_errors", "check") == {"crashing": 1}
    assert collector.values("assurance.backlog.size", "queue") == {"review": 2, "audit": 0}
    ages = collector.values("assurance.backlog.age", "queue")
    assert ages["review"] > ages["audit"] == 0
    assert b"quokka" not in collector.received


_UNDER_A_LATER_PROVIDER = """
from opentelemetry import metrics
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
from assurance import Assessor, Item
assessor, reader = Assessor(), InMemoryMetricReader()
metrics.set_meter_provider(MeterProvider([reader]))
assessor.assess(Item(id="first", content="Hello."))
print(reader.get_metrics_data().to_json())
"""


def test_a_host_may_set_its_provider_after_the_app_has_loaded():
    """As ADK's server does."""
    printed = subprocess.check_output([sys.executable, "-c", _UNDER_A_LATER_PROVIDER], text=True)
    assert '"assurance.decisions"' in printed and '"assurance.backlog.age"' in printed


_BESIDE_A_SILENT_COLLECTOR = """
import sys
from assurance import Assessor, Item
with Assessor() as assessor:
    assessor.assess(Item(id="first", content="Hello."))
    sys.stdin.readline()
    print(len([assessor.assess(Item(id=str(n), content="Hello.")) for n in range(50)]))
"""


def test_a_collector_that_never_answers_holds_up_no_decision_and_no_exit():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        variables = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{silent.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "3600",
            "OTEL_BSP_SCHEDULE_DELAY": "1",
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        process = subprocess.Popen(
            [sys.executable, "-c", _BESIDE_A_SILENT_COLLECTOR], env=os.environ | variables, **pipes
        )
        try:
            # From here on an export is waiting, for an hour.
            with silent.accept()[0]:
                assert (process.communicate("\n", 60)[0], process.returncode) == ("50\n", 0)
        finally:
            process.kill()
