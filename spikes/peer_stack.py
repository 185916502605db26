"""The baseline that spikes/peers.py times: what a team would assemble today, tuned.

    python peer_stack.py WARM_UP_QUEUE QUEUE FOLDER

Runs in an environment of its own. Prints the CPU seconds to decide on QUEUE, and then to verify its log.
Nothing here may use the network.
"""

import json
import os
import sys
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

ATTEMPTS: list[str] = []
FAULTS = {"personal_data": "deny", "empty": "deny", "numbers": "block", "draft": "block"}


def go_offline(folder: Path) -> None:
    """Before any peer is imported. Each switch is the peer's own; the hook shows that they suffice."""
    (folder / ".guardrailsrc").write_text("enable_metrics=false\nuse_remote_inferencing=false\n")
    os.environ.update(
        HOME=str(folder),
        GUARDRAILS_RUN_SYNC="true",
        GUARDRAILS_LOG_FILE_PATH=str(folder / "calls.db"),
        GUARD_HISTORY_ENABLED="false",
        OTEL_SDK_DISABLED="true",
        HF_HUB_OFFLINE="1",
        LITELLM_LOCAL_MODEL_COST_MAP="true",
        TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS="",
        TLDEXTRACT_CACHE=str(folder / "suffixes"),
    )

    def refuse(event: str, _: object) -> None:
        if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
            ATTEMPTS.append(event)
            raise OSError("the baseline runs offline")

    sys.addaudithook(refuse)


def guard() -> Any:
    from assurance_core.semantic_checks import unsupported_numbers
    from guardrails import Guard, settings
    from guardrails.validator_base import FailResult, PassResult, Validator, register_validator
    from presidio_analyzer import predefined_recognizers as known

    settings.disable_tracing = True
    # Called directly, the four need no language model and none of the engine around them.
    recognisers = [
        known.EmailRecognizer(),
        known.CreditCardRecognizer(),
        known.UsSsnRecognizer(),
        known.IbanRecognizer(),
    ]
    faults: dict[str, Callable[[str, dict[str, str]], object]] = {
        "personal_data": lambda text, _: any(
            one.analyze(text, one.supported_entities) for one in recognisers
        ),
        "numbers": lambda text, given: unsupported_numbers(text, given["sources"]),
        "empty": lambda text, _: not text.strip(),
        "draft": lambda text, _: "[DRAFT]" in text or "[UNVERIFIED]" in text,
    }

    def validator(name: str) -> Any:
        @register_validator(name=name, data_type="string")
        class Check(Validator):
            def _validate(self, value: str, metadata: dict[str, str]) -> Any:
                return FailResult(error_message=name) if faults[name](value, metadata) else PassResult()

        return Check(on_fail="noop")

    return Guard().use(*map(validator, faults))


def evaluator() -> Any:
    from agent_os.policies.evaluator import PolicyEvaluator
    from agent_os.policies.schema import PolicyDocument

    conditions = {name: {"field": name, "operator": "eq", "value": True} for name in FAULTS}
    conditions["class"] = {"field": "data_class", "operator": "eq", "value": "SENSITIVE"}
    rules = [
        {"name": name, "condition": conditions[name], "action": FAULTS.get(name, "deny")}
        for name in conditions
    ]
    return PolicyEvaluator([PolicyDocument(rules=rules)])


def main() -> None:
    warm_up, queue, folder = map(Path, sys.argv[1:])
    go_offline(folder)
    from agentmesh.governance.audit import AuditEntry
    from agentmesh.governance.audit_backends import FileAuditSink

    checks, policy = guard(), evaluator()

    def run(path: Path, log: Any) -> Counter[str]:
        rules = Counter[str]()
        with path.open(encoding="utf-8") as lines:
            for row in map(json.loads, lines):
                sources = "\n".join(source["text"] for source in row["sources"])
                outcome = checks.validate(row["content"], metadata={"sources": sources})
                failed = {summary.failure_reason: True for summary in outcome.validation_summaries}
                decision = policy.evaluate(failed | {"data_class": row["data_class"]})
                # As on our ledger, the record holds the answer and its sources.
                entry = {"event_type": "answer", "agent_did": "did:example:agent", "action": "release"}
                log.write(AuditEntry(**entry, resource=row["id"], data=row, policy_decision=decision.action))
                rules[decision.matched_rule or "released"] += 1
        return rules

    first, log = (FileAuditSink(folder / name, os.urandom(32)) for name in ("warm-up.jsonl", "audit.jsonl"))
    if not {"personal_data", "numbers", "released"} <= run(warm_up, first).keys():
        sys.exit("the baseline's checks do not fire on the demo's faults")
    start = time.process_time()
    rules = run(queue, log)
    decided = time.process_time()
    intact, _ = log.verify_integrity()
    verified = time.process_time()
    if ATTEMPTS or not intact:
        sys.exit(f"the baseline tried the network ({ATTEMPTS}) or its log does not verify")
    print(json.dumps({"decide": decided - start, "verify": verified - decided, "outcomes": rules}))


if __name__ == "__main__":
    main()
