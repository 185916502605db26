"""From decisions on a ledger to runs and cases that may be kept in a repository. This loads no ADK."""

from collections.abc import Sequence
from typing import Any

from assurance.adk.masking import Masker
from assurance.checks import sensitive_data
from assurance.checks.base import Case
from assurance.checks.run_contract.terms import cited, evidence_by_name, reported
from assurance.entries.assessment import ControlEvidence
from assurance.errors import InputError
from assurance.gate.suite import OUTCOMES
from assurance.item import Item
from assurance.ledger import View
from assurance.policy.model import Policy
from assurance.results import Status
from assurance.review.packet import read_packet
from assurance.rulings import Route
from assurance.text.sensitive import Hit

_OF_THE_PLUGIN = {"requester": True, "sources": {"__all__": {"call"}}}


class _Redactor(Masker):
    """A file of runs outlives any erasure, so it keeps no contact detail either."""

    def hits(self, text: str) -> list[Hit]:
        return sensitive_data.scan(text, self._settings)


def redacted(value: Any, policy: Policy) -> Any:
    return _Redactor(policy).mask(value)


def run_fields(item: Item, evidence: ControlEvidence, policy: Policy) -> dict[str, Any]:
    """The item, redacted. What `sensitive_data` had found goes with it, for the gate to count."""
    fields = item.model_dump(mode="json", exclude=_OF_THE_PLUGIN, exclude_defaults=True)  # type: ignore[arg-type]
    run: dict[str, Any] = redacted(fields | {"data_class": item.data_class or policy.data_class}, policy)
    leak = evidence.required.get("sensitive_data")
    if leak and leak.status in (Status.WARN, Status.FAIL):
        findings = [finding.model_dump(include={"code", "message"}) for finding in leak.findings]
        run["redacted"] = {"status": leak.status.value, "findings": findings}
    if evidence.route is Route.HUMAN_REVIEW:
        run["review"] = {"required": True}
    return run


def script_of(item: Item) -> list[Any]:
    """What the model said in the run: as recorded, else its calls and then its answer."""
    calls = [
        {"call": step.tool, "args": step.args if isinstance(step.args, dict) else {}} for step in item.steps
    ]
    return getattr(item, "script", None) or [*calls, item.content]


def cases_from(view: View, identifiers: Sequence[str]) -> tuple[list[dict[str, Any]], list[Item]]:
    """For each decision, a case that expects the same again, and its run for the baseline."""
    cases, runs = [], []
    for identifier in identifiers:
        packet = read_packet(view, identifier)
        evidence, policy = packet.evidence, Policy.model_validate(packet.policy.policy)
        if (
            packet.erasure
            or evidence.subject != "answer"
            or evidence.data_class not in ("PUBLIC", "INTERNAL")
        ):
            raise InputError(f"{identifier} cannot be a case; choose a PUBLIC or INTERNAL answer, not erased")
        fields: dict[str, Any] = run_fields(packet.item, evidence, policy) | {"id": evidence.item_id}
        if "review" in fields:
            fields["review"]["done"] = packet.status != "PENDING"
        origin = {"recorded_at": evidence.time, "trace_id": evidence.trace_id}
        run = Item.model_validate(fields)
        runs.append(run := run.model_copy(update={"provenance": {**reported(run, "provenance"), **origin}}))
        case = {
            "case_id": run.id,
            "title": f"From assessment {evidence.assessment_id}, {packet.status.lower()}",
            "question": run.question,
            "expectation": _expectation(run, evidence),
        }
        cases.append({key: value for key, value in case.items() if value})
    if len({run.id for run in runs}) < len(runs):
        raise InputError("two of these decisions are on one item; name each item once")
    return cases, runs


def _expectation(run: Item, evidence: ControlEvidence) -> dict[str, Any]:
    case, ids = Case(run, evidence.as_of), run.source_ids()
    has = evidence_by_name(case)
    rested_on = [ids[at] for at in cited(case) if isinstance(at, int)] or ids
    terms: dict[str, Any] = {
        "required_tools": list(dict.fromkeys(step.tool for step in run.steps)),
        "required_evidence_refs": [name for name in rested_on if len(has.get(name, ())) == 1],
        "material_claim_ids": [claim.id for claim in run.claims if has.keys() & claim.sources],
        "expected_outcome": OUTCOMES[evidence.route],
    }
    if not evidence.route.releases:
        codes = (finding.code for result in evidence.required.values() for finding in result.findings)
        # An undated source is no ground for a hold, and a later run may well date it.
        terms["expected_findings"] = sorted(set(codes) - {"SOURCE_UNDATED"})
        terms["expected_policy_id"] = evidence.policy_id
    return {key: value for key, value in terms.items() if value}
