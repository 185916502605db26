"""Legal holds and erasure. Holds and retention are read under the writer's lock, so none can be raced."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

from sqlalchemy import select

from assurance._util import clock
from assurance.audit.history import AssessmentHistory, decisions, read_histories
from assurance.audit.period import Period
from assurance.errors import InputError, LedgerError
from assurance.ledger import Ledger, Transaction, View
from assurance.ledger.schema import catalog, search, texts
from assurance.ledger.search_text import name_key
from assurance.ledger.texts import batches
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.base import Context, Entry
from assurance.model.entries.operation import Erasure, HoldEntry, PolicyEntry
from assurance.policy.retention import Retention
from assurance.review.packet import policy_on_record

_MOST_NAME_CHARS = 256


@dataclass(frozen=True)
class RetentionRequest:
    """Who asks for a hold or an erasure, why, and through which door."""

    author: str
    reason: str
    context: Context

    def __post_init__(self) -> None:
        require_name(self.author, "the author")
        if not self.reason.strip():
            raise InputError("the record needs a reason; give one")


def require_name(name: str, what: str) -> None:
    if not (name.strip() and name.isprintable() and len(name) <= _MOST_NAME_CHARS):
        raise InputError(f"{what} needs a name of at most {_MOST_NAME_CHARS} characters, on one line")


class Hold(NamedTuple):
    entry: HoldEntry
    reason: str
    requester: str | None

    @property
    def period(self) -> Period:
        return Period(self.entry.since, self.entry.before)

    def as_json(self) -> dict[str, Any]:
        shown = self.entry.model_dump(include={"name", "author", "time", "items", "since", "before"})
        return shown | {"requester": self.requester, "reason": self.reason}


def holds(view: View) -> list[Hold]:
    """Those in force, oldest first."""
    entries = view.every(HoldEntry)
    view.authenticate(entries)
    standing = [entry for entry in {entry.name: entry for entry in entries}.values() if entry.held]
    return [Hold(entry, (own := view.texts(entry))["reason"], own.get("requester")) for entry in standing]


def place_hold(
    ledger: Ledger,
    name: str,
    order: RetentionRequest,
    *,
    identifiers: Sequence[str] = (),
    requester: str | None = None,
    period: Period | None = None,
) -> Hold:
    """Forbid the erasure of decisions, past and future, that meet all that is given; with none, of all.

    An identifier, of an item or of one of its assessments, holds every version of that item.
    """
    require_name(name, "a hold")
    if requester is not None and not name_key(requester):
        raise InputError("the requester is blank, so the hold would cover nothing; name one")
    scope = period or Period()

    def place(transaction: Transaction) -> Hold:
        if any(hold.entry.name == name for hold in holds(transaction)):
            raise InputError("a hold of that name is in force; give this one another name")
        entry = HoldEntry(
            name=name,
            held=True,
            author=order.author,
            items=tuple(sorted({transaction.assessment(identifier).item_id for identifier in identifiers})),
            since=scope.since,
            before=scope.before,
            context=order.context,
        )
        own = {"requester": requester} if requester else {}
        return Hold(transaction.append(entry, reason=order.reason, **own), order.reason, requester)

    return ledger.write(place)


def release_hold(ledger: Ledger, name: str, order: RetentionRequest) -> None:
    def release(transaction: Transaction) -> None:
        if not any(hold.entry.name == name for hold in holds(transaction)):
            raise InputError("no hold of that name is in force; see `assure hold list`")
        entry = HoldEntry(name=name, held=False, author=order.author, context=order.context)
        transaction.append(entry, reason=order.reason)

    ledger.write(release)


def versions_of(view: View, identifier: str) -> list[int]:
    """One assessment by its own id, or every version of an item by the item's."""
    evidence = view.assessment(identifier)
    one = evidence.assessment_id == identifier
    return list(decisions(view, catalog.c["assessment_id" if one else "item_id"] == identifier))


def requested_by(view: View, requester: str) -> list[int]:
    theirs = select(search.c.idx).where(search.c.requester == name_key(requester))
    return list(decisions(view, catalog.c.idx.in_(theirs)))


def every_decision(view: View) -> list[int]:
    return list(decisions(view))


class Refusal(NamedTuple):
    item_id: str
    assessment_id: str
    cause: str
    """`hold` or `retention`."""
    reason: str


@dataclass
class Erased:
    erased: list[str] = field(default_factory=list)
    """The ids of the assessments."""
    refused: list[Refusal] = field(default_factory=list)
    already: int = 0
    shared_texts: int = 0
    """Texts that stay, because entries that were not erased have the same."""


def erase(
    ledger: Ledger,
    indexes: Sequence[int],
    order: RetentionRequest,
    *,
    retention: Retention | None = None,
    dry_run: bool = False,
) -> Erased:
    """Erase the texts of each of these decisions that no hold covers and whose retention has run out.

    A decision is kept for the longest of: its own policy's retention, that of the current policy of the
    same name on the ledger, and `retention`. So nothing that is given here can shorten it.
    """
    outcome, shared = Erased(), set()

    def carry_out(
        some: Sequence[int], transaction: Transaction
    ) -> tuple[list[Erasure], list[Refusal], set[int]]:
        erasures, refused = _judge(transaction, some, order, retention, transaction.time)
        return erasures, refused, transaction.erase(erasures, order.reason)

    # A commit for each few hundred, so that other writers get their turn.
    for some in batches(indexes):
        if dry_run:
            with ledger.read() as view:
                erasures, refused = _judge(view, some, order, retention, clock.now())
        else:
            erasures, refused, kept = ledger.write(partial(carry_out, some))
            shared |= kept
        outcome.erased += [erasure.assessment_id for erasure in erasures]
        outcome.refused += refused
        outcome.already += len(some) - len(erasures) - len(refused)
    with ledger.read() as view:
        for ids in batches(list(shared)):
            outcome.shared_texts += len(view.execute(select(texts.c.id).where(texts.c.id.in_(ids))).all())
    # Also when all was erased before, since that run may have been cut short here.
    if (outcome.erased or outcome.already) and not dry_run:
        try:
            ledger.scrub()
        except LedgerError as error:
            raise LedgerError(
                f"the texts are erased, but traces may remain in the files; run this again ({error})"
            ) from None
    return outcome


def _judge(
    view: View, indexes: Sequence[int], order: RetentionRequest, given: Retention | None, now: str
) -> tuple[list[Erasure], list[Refusal]]:
    standing, policies = holds(view), _current_policies(view)
    histories = [history for some in read_histories(view, indexes) for history in some]
    own = {
        digest: policy_on_record(view, digest) for digest in {one.evidence.policy_digest for one in histories}
    }
    view.authenticate([*policies, *own.values(), *(entry for one in histories for entry in one.entries)])
    rules = {digest: [*_retentions(own[digest], policies), *filter(None, [given])] for digest in own}
    erasures, refused = [], []
    for history in histories:
        evidence, remaining = history.evidence, _with_texts(history)
        if not remaining:
            continue
        days = max(rule.days_for(evidence.data_class) for rule in rules[evidence.policy_digest])
        until = clock.later(_last_event(history).time, days=days)
        refusal = partial(Refusal, evidence.item_id, evidence.assessment_id)
        if hold := next((hold for hold in standing if _covers(view, hold, evidence)), None):
            refused.append(refusal("hold", f"under the legal hold `{hold.entry.name}`"))
        elif days and now < until:
            refused.append(refusal("retention", f"within its retention of {days} days, until {until[:16]}Z"))
        else:
            erasures.append(
                Erasure(
                    assessment_id=evidence.assessment_id,
                    item_id=evidence.item_id,
                    erased=remaining,
                    author=order.author,
                    context=order.context,
                    closes=evidence.opens is not None,
                )
            )
    return erasures, refused


def _retentions(own: PolicyEntry, current: Sequence[PolicyEntry]) -> list[Retention]:
    versions = (own, *(entry for entry in current if entry.name == own.name))
    return [Retention.model_validate(entry.policy["retention"]) for entry in versions]


def _current_policies(view: View) -> list[PolicyEntry]:
    """The newest of each name, and the one last decided under, which may be an older one taken up again."""
    newest, last = {entry.name: entry for entry in view.every(PolicyEntry)}, view.latest(ControlEvidence)
    return [*newest.values(), *([policy_on_record(view, last.policy_digest)] if last else [])]


def _with_texts(history: AssessmentHistory) -> tuple[int, ...]:
    """An erasure's own reason stays: it is the record of why the rest is gone."""
    erasures = [entry for entry in history.later if isinstance(entry, Erasure)]
    spared = {index for erasure in erasures for index in (erasure.index, *erasure.erased)}
    return tuple(entry.index or 0 for entry in history.entries if entry.texts and entry.index not in spared)


def _last_event(history: AssessmentHistory) -> Entry:
    return next(entry for entry in reversed(history.entries) if not isinstance(entry, Erasure))


def _covers(view: View, hold: Hold, evidence: ControlEvidence) -> bool:
    if evidence.time not in hold.period or (hold.entry.items and evidence.item_id not in hold.entry.items):
        return False
    return hold.requester is None or name_key(view.texts(evidence).get("requester", "")) == name_key(
        hold.requester
    )
