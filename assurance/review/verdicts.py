"""A person's verdict on one assessment. It is final, and nothing here can release an R4."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from assurance.checks import sensitive_data
from assurance.errors import InputError
from assurance.ledger import Ledger, Transaction, View
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.base import Context
from assurance.model.entries.review import OverrideRejected, Verdict
from assurance.model.results import Record
from assurance.model.routes import Component, Tier, ruling
from assurance.policy.model import Policy
from assurance.review.reviewer import Reviewer
from assurance.review.state import Action, Docket, Objection
from assurance.telemetry import Telemetry

Decision = Literal["APPROVED", "REJECTED"]

MAX_REASON_CHARS = 10_000

_NO_OVERRIDE = ruling(Tier.R4, "FIN-AI-004", "R4 has no override.")
_FINAL = "The verdict is final, for this version alone."
_SAMPLE_NOTES = {
    "APPROVED": "The sample is recorded as good.",
    "REJECTED": "The sample is recorded as bad. It has gone out, so see its recall list.",
}


class Reply(Record):
    """The answer to a verdict, an edit or a claim, the same through every door."""

    id: str
    assessment_id: str
    status: str
    """Of this assessment, now."""
    decision: Literal[
        "APPROVED", "REJECTED", "EDITED", "CLAIMED", "UNCLAIMED", "REFUSED", "OVERRIDE_REJECTED"
    ]
    policy_id: str
    decided_by: Component
    reason: str
    note: str
    code: str | None = None
    """Why it was refused."""

    @property
    def refused(self) -> bool:
        return self.decision in ("REFUSED", "OVERRIDE_REJECTED")


@dataclass(frozen=True)
class Desk:
    """What a door brings to the workflow."""

    ledger: Ledger
    telemetry: Telemetry
    context: Context
    policy: Policy | None = None
    """Its rules are added to those on record."""

    def docket(self, view: View, identifier: str, action: Action) -> Docket:
        """After a blocked edit, an item's id reaches the version that waits, but never to approve it."""
        docket = Docket.read(view, identifier, self.policy)
        exact = action == "approve" or identifier == docket.evidence.assessment_id
        return docket if exact else docket.standing(view)

    def act(
        self,
        identifier: str,
        action: Action,
        reviewer: Reviewer,
        reason: str,
        record: Callable[[Transaction, Docket], Reply],
    ) -> Reply:
        """Let `record` write only if, with the ledger locked, nothing stands against the action."""
        if not reason.strip() or len(reason) > MAX_REASON_CHARS:
            raise InputError(f"a verdict needs a reason, of at most {MAX_REASON_CHARS:,} characters")

        def work(transaction: Transaction) -> Reply:
            docket = self.docket(transaction, identifier, action)
            if docket.evidence.tier is Tier.R4:
                return reject_override(transaction, docket.evidence, reviewer, reason, self.context)
            if objection := docket.objection(reviewer, action):
                return refusal(docket, objection)
            return record(transaction, docket)

        outcome = self.ledger.write(work)
        if outcome.decision == "OVERRIDE_REJECTED":
            self.telemetry.guardrail("override", _NO_OVERRIDE, self.context, outcome.assessment_id)
        return outcome

    def verdict(
        self, identifier: str, decision: Decision, reviewer: Reviewer, reason: str, conditions: str = ""
    ) -> Reply:
        """On a held item, or on a sample, where APPROVED means that it was good.

        `conditions` go out with an approved answer.
        """
        texts = {"reason": reason} | ({"conditions": conditions.strip()} if conditions.strip() else {})

        def record(transaction: Transaction, docket: Docket) -> Reply:
            evidence, held = docket.evidence, docket.queue == "review"
            if "conditions" in texts:
                _vet_conditions(docket, decision, conditions)
            first = held and decision == "APPROVED" and len(docket.approvals) + 1 < docket.approvals_needed
            transaction.append(
                verdict_on(evidence, decision, reviewer, self.context, closes=not first), **texts
            )
            if first:
                return reply(evidence, "PENDING", decision, reason, "It stays held for a second approval.")
            note = _FINAL if held else _SAMPLE_NOTES[decision]
            return reply(evidence, decision if held else docket.status, decision, reason, note)

        return self.act(
            identifier, "approve" if decision == "APPROVED" else "reject", reviewer, reason, record
        )


def _vet_conditions(docket: Docket, decision: str, conditions: str) -> None:
    if (docket.queue, docket.evidence.subject, decision) != ("review", "answer", "APPROVED"):
        raise InputError("only the approval of a held answer can carry conditions; leave them out")
    if docket.approvals:
        raise InputError(
            "conditions go out with the answer, so both must see them; only the first may set any"
        )
    settings = sensitive_data.Settings.model_validate(
        docket.policy.policy["checks"].get("sensitive_data", {})
    )
    if len(conditions) > MAX_REASON_CHARS or any(
        hit.certain for hit in sensitive_data.scan(conditions, settings)
    ):
        raise InputError(
            f"conditions go out with the answer; keep them to {MAX_REASON_CHARS:,} characters, "
            "with no personal data or secret"
        )


def verdict_on(
    evidence: ControlEvidence,
    decision: Decision,
    reviewer: Reviewer,
    context: Context,
    *,
    closes: bool = True,
    replaced_by: str | None = None,
) -> Verdict:
    return Verdict(
        assessment_id=evidence.assessment_id,
        item_id=evidence.item_id,
        item_digest=evidence.item_digest,
        decision=decision,
        reviewer=reviewer.name,
        identity=reviewer.identity,
        account=reviewer.account,
        context=context,
        audit=evidence.opens == "audit",
        replaced_by=replaced_by,
        closes=closes,
    )


def reject_override(
    transaction: Transaction, evidence: ControlEvidence, reviewer: Reviewer, reason: str, context: Context
) -> Reply:
    """Record the attempt to release an R4, and refuse it."""
    attempt = OverrideRejected(
        assessment_id=evidence.assessment_id,
        item_id=evidence.item_id,
        policy_id=_NO_OVERRIDE.policy_id,
        decided_by=_NO_OVERRIDE.decided_by,
        reviewer=reviewer.name,
        identity=reviewer.identity,
        context=context,
    )
    transaction.append(attempt, reason=reason)
    return reply(
        evidence,
        "BLOCKED",
        "OVERRIDE_REJECTED",
        f"{_NO_OVERRIDE.reason} It was blocked under {evidence.policy_id}: {evidence.reason}.",
        "The attempt is recorded. Correct the answer and assess it as a new version.",
    ).model_copy(update={"policy_id": attempt.policy_id, "decided_by": attempt.decided_by, "code": "R4"})


def refusal(docket: Docket, objection: Objection) -> Reply:
    refused = reply(docket.evidence, docket.status, "REFUSED", objection.reason, objection.remedy)
    return refused.model_copy(update={"code": objection.code})


def reply(evidence: ControlEvidence, status: str, decision: str, reason: str, note: str) -> Reply:
    return Reply(
        id=evidence.item_id,
        assessment_id=evidence.assessment_id,
        status=status,
        decision=decision,
        policy_id=evidence.policy_id,
        decided_by=evidence.decided_by,
        reason=reason,
        note=note,
    )
