"""A person's verdict on one assessment. It is final, and nothing here can release an R4."""

from dataclasses import dataclass
from typing import Literal

from assurance.entries.assessment import ControlEvidence
from assurance.entries.base import Context, Entry
from assurance.entries.review import OverrideRejected, Verdict
from assurance.errors import InputError
from assurance.ledger import Ledger, Transaction
from assurance.results import Record
from assurance.review.packet import status_of
from assurance.rulings import Component, Tier, ruling
from assurance.settings import label
from assurance.telemetry import Telemetry

_NO_OVERRIDE = ruling(Tier.R4, "FIN-AI-004", "R4 has no override.")


@dataclass(frozen=True)
class Reviewer:
    name: str
    identity: str = "self-asserted"
    """How the name was established."""


class Reply(Record):
    """The answer to a verdict or a request for release, the same through every door."""

    id: str
    assessment_id: str
    status: str
    decision: Literal["APPROVED", "REJECTED", "REFUSED", "OVERRIDE_REJECTED"]
    policy_id: str
    decided_by: Component
    reason: str
    note: str

    @property
    def refused(self) -> bool:
        return self.decision in ("REFUSED", "OVERRIDE_REJECTED")


def give_verdict(
    ledger: Ledger,
    identifier: str,
    decision: Literal["APPROVED", "REJECTED"],
    *,
    reviewer: Reviewer,
    reason: str,
    context: Context,
    telemetry: Telemetry,
) -> Reply:
    if not reviewer.name.strip() or not reviewer.name.isprintable() or not reason.strip():
        raise InputError("a verdict needs the reviewer's name, on one line, and a reason")

    def record(transaction: Transaction) -> Reply:
        evidence = transaction.assessment(identifier)
        entries = transaction.find(Entry, "assessment_id", [evidence.assessment_id])
        transaction.authenticate(entries)
        if evidence.tier is Tier.R4:
            return reject_override(transaction, evidence, reviewer, reason, context)
        status = status_of(evidence, entries)
        if status != "PENDING":
            return _reply(evidence, status, "REFUSED", f"It is already {status.lower()}.", "Nothing changed.")
        if decision == "APPROVED" and label(transaction.item(evidence).requester or "") == label(
            reviewer.name
        ):
            return _reply(
                evidence, status, "REFUSED", "No one approves their own request.", "Ask a colleague."
            )
        verdict = Verdict(
            assessment_id=evidence.assessment_id,
            item_id=evidence.item_id,
            item_digest=evidence.item_digest,
            decision=decision,
            reviewer=reviewer.name,
            identity=reviewer.identity,
            context=context,
            closes=True,
        )
        transaction.append(verdict, reason=reason)
        return _reply(evidence, decision, decision, reason, "The verdict is final, for this version alone.")

    reply = ledger.write(record)
    if reply.decision == "OVERRIDE_REJECTED":
        telemetry.guardrail("override", _NO_OVERRIDE, context)
    return reply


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
    reply = _reply(
        evidence,
        "BLOCKED",
        "OVERRIDE_REJECTED",
        f"{_NO_OVERRIDE.reason} It was blocked under {evidence.policy_id}: {evidence.reason}.",
        "The attempt is recorded. Correct the answer and assess it as a new version.",
    )
    return reply.model_copy(update={"policy_id": attempt.policy_id, "decided_by": attempt.decided_by})


def _reply(evidence: ControlEvidence, status: str, decision: str, reason: str, note: str) -> Reply:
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
