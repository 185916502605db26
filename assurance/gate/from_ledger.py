"""Turn a ledger's decisions into runs and cases that may be kept in a repository. ADK is not loaded."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from assurance.checks.base import CheckContext
from assurance.checks.observed import Observed
from assurance.checks.run_contract.terms import cited, evidence_by_name, reported
from assurance.checks.sensitive_data import scan_value
from assurance.errors import InputError
from assurance.gate.judge import GATE
from assurance.gate.loosening import settings_of
from assurance.gate.recorded_policy import recorded_policy
from assurance.gate.run import judge_for
from assurance.gate.suite import OUTCOMES, Expectation
from assurance.ledger import View
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.item import Item
from assurance.model.masks import Mask
from assurance.model.results import Status
from assurance.model.routes import Route
from assurance.policy.model import Policy
from assurance.review.packet import read_packet
from assurance.review.status import AssessmentStatus
from assurance.review.stored_policy import recorded_checks
from assurance.runtime.redaction import Masker
from assurance.text.sensitive import Hit, redact


class _Redactor(Masker):
    """Also removes contact details, because an erasure cannot reach a file of runs."""

    def stated_hits(self, text: str, key: str) -> list[Hit]:
        return scan_value(key, text, self._settings)


def redacted(value: Any, policy: Policy) -> Any:
    redactor = _Redactor(policy)
    redactor.learn(value)
    return redactor.mask(value)


def _shorten_masks(fields: dict[str, Any], masks: Sequence[Mask]) -> None:
    """Write each mask as `redacted` would, so that a run's answer and its script agree."""
    hits = defaultdict(list)
    for mask in masks:
        if mask.span:
            hits[mask.place].append(Hit(mask.kind, mask.span))
    for (*path, last), field_hits in hits.items():
        with suppress(LookupError):  # A run leaves out some fields.
            owner: Any = fields
            for step in path:
                owner = owner[step]
            owner[last] = redact(owner[last], field_hits)


def run_fields(view: View, evidence: ControlEvidence, policy: Policy) -> dict[str, Any]:
    """Return a decision's item as a redacted run, with the observed calls, the judgements and any leaks."""
    item, observed = view.item(evidence), Observed.from_texts(view.texts(evidence))
    fields = item.model_dump(
        mode="json", exclude={"requester", "calls", "verification"}, exclude_defaults=True
    )
    _shorten_masks(fields, item.masking().masks)
    if evidence.evidence_origin == "observed":
        fields.setdefault("steps", [])
    if observed and observed.tools:
        fields["calls"] = {tool: calls.model_dump(mode="json") for tool, calls in observed.tools.items()}
    if observed and observed.verification:
        fields["verification"] = observed.verification.model_dump(mode="json", exclude_defaults=True)
    for number, source in enumerate(fields.get("sources", ()), 1):
        # A tool's result must not be mistaken for the document whose id is its position.
        if "call" in source:
            source.setdefault("id", f"{source.get('title')}#{number}")
    run: dict[str, Any] = redacted(fields | {"data_class": item.data_class or policy.data_class}, policy)
    leak = evidence.required.get("sensitive_data")
    if leak and leak.status in (Status.WARN, Status.FAIL):
        findings = [finding.model_dump(include={"code", "message"}) for finding in leak.findings]
        run["redacted"] = {"status": leak.status.value, "findings": findings}
    if evidence.route is Route.HUMAN_REVIEW:
        run["review"] = {"required": True}
    return run


def script_of(item: Item) -> list[Any]:
    """Return the model's replies in a run: the recorded script, or else its calls and then its answer."""
    calls = [
        {"call": step.tool, "args": step.args if isinstance(step.args, dict) else {}} for step in item.steps
    ]
    return getattr(item, "script", None) or [*calls, item.content]


def cases_from(
    view: View, identifiers: Sequence[str], given: Policy | None
) -> tuple[list[dict[str, Any]], list[Item]]:
    """Return, for each decision, a case that expects the same decision and a run for the baseline.

    The expected findings are those under the policy `given`, or else under the policy that the run records.

    Raises:
        InputError: A decision is not an unerased PUBLIC or INTERNAL answer, or two are about one item.
    """
    cases, runs = [], []
    for identifier in identifiers:
        packet = read_packet(view, identifier)
        evidence, policy = packet.evidence, recorded_checks(packet.policy, None)[0]
        if (
            packet.erasure
            or evidence.subject != "answer"
            or evidence.data_class not in ("PUBLIC", "INTERNAL")
        ):
            raise InputError(f"{identifier} cannot be a case; choose a PUBLIC or INTERNAL answer, not erased")
        fields: dict[str, Any] = run_fields(view, evidence, policy) | {"id": evidence.item_id}
        if "review" in fields:
            fields["review"]["done"] = packet.status is not AssessmentStatus.PENDING
        origin: dict[str, Any] = {"recorded_at": evidence.time, "trace_id": evidence.trace_id}
        if evidence.evidence_origin == "observed":  # Otherwise the stored policy is not the app's.
            origin["policy_settings"] = settings_of(policy)
        run = Item.model_validate(fields)
        runs.append(run := run.model_copy(update={"provenance": {**reported(run, "provenance"), **origin}}))
        case = {
            "case_id": run.id,
            "title": f"From assessment {evidence.assessment_id}, {packet.status.lower()}",
            "question": run.question,
            "expectation": _expectation(run, evidence, given),
        }
        cases.append({key: value for key, value in case.items() if value})
    if len({run.id for run in runs}) < len(runs):
        raise InputError("two of these decisions are on one item; name each item once")
    return cases, runs


def _expectation(run: Item, evidence: ControlEvidence, policy: Policy | None) -> dict[str, Any]:
    context, ids = CheckContext(run, evidence.as_of), run.source_ids()
    evidence_names = evidence_by_name(context)
    cited_ids = [ids[index] for index in cited(context) if isinstance(index, int)] or ids
    terms: dict[str, Any] = {
        "required_tools": list(dict.fromkeys(step.tool for step in run.steps)),
        "required_evidence_refs": [name for name in cited_ids if len(evidence_names.get(name, ())) == 1],
        "material_claim_ids": [claim.id for claim in run.claims if evidence_names.keys() & claim.sources],
        "expected_outcome": OUTCOMES[evidence.route],
    }
    if not evidence.route.releases:
        # Judge the run again as the gate will, because redaction changes the text that the checks read.
        judge = judge_for(policy or recorded_policy([run]))
        faults = judge.judge(run, Expectation(), as_of=evidence.as_of).counting
        terms["expected_findings"] = sorted({fault.code for fault in faults if fault.check != GATE})
        terms["expected_policy_id"] = evidence.policy_id
    return {key: value for key, value in terms.items() if value}
