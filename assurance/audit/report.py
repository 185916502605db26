"""The account of a period: what was decided in it, and what has become of those decisions since.

Every figure is counted from the entries. The totals are then held against the catalog and the review
queue, which are kept apart from them, so that reconciling is a check that can fail.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from math import ceil
from typing import Any

from sqlalchemy import func, select

from assurance._util.binomial import upper_bound
from assurance._util.clock import seconds_between
from assurance.audit.crosswalk import CAVEAT, CROSSWALK
from assurance.audit.history import AssessmentHistory, decisions, read_histories
from assurance.audit.period import Period
from assurance.audit.retention import holds
from assurance.errors import TamperError
from assurance.ledger import View
from assurance.ledger.schema import catalog, waiting
from assurance.ledger.view import E
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.operation import Erasure, KeyEntry, SwitchEntry
from assurance.model.entries.review import OverrideRejected, ReviewVerdict
from assurance.model.routes import Route
from assurance.review.packet import policy_on_record

CONFIDENCE = 0.95
OUTCOMES = ("released", "held", "blocked", "errors")

_ERRORS = ("FIN-AI-012", "FIN-AI-013")


def _outcome(evidence: ControlEvidence) -> str:
    if evidence.released:
        return "released"
    if evidence.policy_id in _ERRORS:
        return "errors"
    return "blocked" if evidence.route is Route.BLOCK else "held"


@dataclass
class _Tally:
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    by_subject: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    review_seconds: list[float] = field(default_factory=list)
    oldest_pending: str | None = None
    drawn: defaultdict[float, dict[tuple[str, float | None], str | None]] = field(
        default_factory=lambda: defaultdict(dict)
    )
    """By rate, each drawn answer's verdict. An answer that is assessed again is the same draw."""

    def add(self, history: AssessmentHistory) -> None:
        evidence, status, outcome = history.evidence, history.status, _outcome(history.evidence)
        verdict = next((one for one in history.later if isinstance(one, ReviewVerdict) and one.closes), None)
        self.by_subject[evidence.subject][outcome] += 1
        facts = {
            "totals": outcome,
            "routes": evidence.route,
            "tiers": evidence.tier,
            "policy_ids": evidence.policy_id,
            "policies": evidence.policy_digest,
            "evidence_origins": evidence.evidence_origin if evidence.subject == "answer" else None,
            "shadow": evidence.route if evidence.released and evidence.mode == "shadow" else None,
            "review": status if evidence.opens == "review" else None,
        }
        for name, value in facts.items():
            if value:
                self.counts[name][value] += 1
        self.counts["crashed_checks"].update(crashed := evidence.crashed_checks)
        if crashed and status in ("RELEASED", "APPROVED"):
            self.counts["out_after_a_crash"].update(crashed)
        if evidence.opens == "review" and verdict:
            self.review_seconds.append(max(0.0, seconds_between(evidence.time, verdict.time)))
        if evidence.opens == "review" and status == "PENDING":
            self.oldest_pending = self.oldest_pending or evidence.time
        # What only shadow mode let out is no part of what the gate passes, and reaches no audit queue.
        if evidence.drawn and evidence.route.releases:
            sample, key = self.drawn[evidence.audit_rate or 0], (evidence.item_id, evidence.audit_draw)
            if sample.get(key) != "REJECTED":
                sample[key] = verdict.decision if verdict else sample.get(key)


def report(view: View, period: Period) -> dict[str, Any]:
    """As JSON. It holds no text of any item."""
    tally, checkpoint = _Tally(), view.checkpoint()
    for histories in read_histories(view, decisions(view, *period.conditions())):
        for history in histories:
            tally.add(history)
    counts = tally.counts
    _reconcile(view, period, counts["totals"].total(), counts["review"]["PENDING"])
    policies = [(policy_on_record(view, digest), count) for digest, count in counts["policies"].items()]
    attempts = _during(view, OverrideRejected, period)
    return {
        "period": vars(period),
        "ledger": {"origin": checkpoint.origin, "size": checkpoint.size, "root": checkpoint.root.hex()},
        "totals": _totals(counts["totals"]),
        "by_subject": {subject: _totals(tally.by_subject[subject]) for subject in sorted(tally.by_subject)},
        **{name: dict(sorted(counts[name].items())) for name in ("routes", "tiers", "policy_ids")},
        "evidence_origins": dict(counts["evidence_origins"]),
        "crashed_checks": [
            {"check": name, "decisions": count, "released_or_approved": counts["out_after_a_crash"][name]}
            for name, count in sorted(counts["crashed_checks"].items())
        ],
        "shadow_releases": {
            "total": counts["shadow"].total(),
            "would_have_been_held": counts["shadow"][Route.HUMAN_REVIEW],
            "would_have_been_blocked": counts["shadow"][Route.BLOCK],
        },
        "review": {
            "total": counts["review"].total(),
            **{
                name: counts["review"][name.upper()] for name in ("approved", "rejected", "pending", "erased")
            },
            "oldest_pending": tally.oldest_pending,
            "seconds": _spread(tally.review_seconds),
        },
        "override_attempts": [
            attempt.model_dump(include={"time", "item_id", "assessment_id", "identity"})
            | {"reviewer": attempt.reviewer or view.texts(attempt).get("reviewer", "(erased)")}
            for attempt in attempts
        ],
        "audit_samples": [
            _sample(rate, Counter(drawn.values())) for rate, drawn in sorted(tally.drawn.items())
        ],
        "policies": [
            {
                "name": entry.name,
                "digest": entry.policy_digest,
                "author": entry.policy.get("author"),
                "since": entry.time,
                "decisions": count,
            }
            for entry, count in policies
        ],
        "stop_switch": [
            entry.model_dump(include={"time", "stopped", "author"})
            for entry in _during(view, SwitchEntry, period)
        ],
        "key_changes": sum(entry.handover is not None for entry in _during(view, KeyEntry, period)),
        "erasures": _count(view, Erasure.kind, period),
        "holds": [hold.entry.name for hold in holds(view)],
        "crosswalk": {"caveat": CAVEAT, "rows": [row._asdict() for row in CROSSWALK]},
    }


def _during(view: View, kind: type[E], period: Period) -> list[E]:
    return [entry for entry in view.every(kind) if entry.time in period]


def _count(view: View, kind: str, period: Period) -> int:
    count: int = view.execute(
        select(func.count()).where(catalog.c.kind == kind, *period.conditions())
    ).scalar_one()
    return count


def _reconcile(view: View, period: Period, decided: int, pending: int) -> None:
    queue = select(func.count()).where(
        waiting.c.queue == "review", waiting.c.idx == catalog.c.idx, *period.conditions()
    )
    listed, queued = _count(view, ControlEvidence.kind, period), view.execute(queue).scalar_one()
    if (decided, pending) != (listed, queued):
        raise TamperError(
            f"the entries give {decided} decisions, {pending} pending, but the catalog lists {listed} "
            f"and the queue {queued}; run `assure ledger verify`"
        )


def _totals(outcomes: Counter[str]) -> dict[str, int]:
    return {"in": outcomes.total(), **{name: outcomes[name] for name in OUTCOMES}}


def _spread(seconds: list[float]) -> dict[str, float] | None:
    """By nearest rank, so that each figure is a time that some review took."""
    ordered, shares = sorted(seconds), {"median": 0.5, "p90": 0.9, "longest": 1}
    return (
        {name: ordered[ceil(share * len(ordered)) - 1] for name, share in shares.items()} if ordered else None
    )


def _sample(rate: float, verdicts: Counter[str | None]) -> dict[str, Any]:
    """One for each rate: answers that were drawn with different chances cannot be pooled."""
    drawn, errors, unreviewed = verdicts.total(), verdicts["REJECTED"], verdicts[None]
    reviewed = drawn - unreviewed
    return {
        "audit_rate": rate,
        "drawn": drawn,
        "reviewed": reviewed,
        "errors": errors,
        "error_rate": errors / reviewed if reviewed else None,
        "confidence": CONFIDENCE,
        "upper_bound": upper_bound(errors, reviewed, CONFIDENCE),
        # Reviewers may have taken the easy ones first, and then the reviewed are no random sample.
        "upper_bound_if_unreviewed_are_errors": upper_bound(errors + unreviewed, drawn, CONFIDENCE),
    }
