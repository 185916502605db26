"""Record a turn's decisions in the ledger. Any failure gives a decision that releases nothing."""

import secrets
import traceback
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

from pydantic import ValidationError

from assurance._util.json import as_text, to_jsonable
from assurance.adk.turn import InvocationState, TurnDecision, logger, off_loop
from assurance.errors import AssuranceError
from assurance.model.entries.assessment import ControlEvidence, Subject
from assurance.model.fields import MAX_ANSWER_CHARS
from assurance.model.item import Item
from assurance.model.results import CheckResult, Status
from assurance.model.routes import PolicyId, Route, RoutingDecision, Tier, ruling
from assurance.pipeline.check_runner import CheckResults
from assurance.pipeline.recorder import DecideInTransaction, PendingDecision
from assurance.runtime import holds, notices
from assurance.runtime.tool_arguments import fingerprint

T = TypeVar("T")
Recorded = tuple[PendingDecision, ControlEvidence]

_TOO_LARGE = ruling(Tier.R4, PolicyId.UNREADABLE, "the text or its evidence is over an item's limits")


def item_fields(turn: InvocationState, name: str, content: str) -> dict[str, Any]:
    return {
        "id": turn.id_prefix(name) + secrets.token_hex(5),
        "content": content,
        "question": turn.question and turn.question[:MAX_ANSWER_CHARS],
        "requester": turn.requester,
        "data_class": turn.data_class,
    }


def pending_decision(
    turn: InvocationState,
    item: Item,
    subject: Subject,
    results: CheckResults,
    rule: DecideInTransaction | None,
) -> PendingDecision:
    today = turn.assessor.today()
    return PendingDecision(item, today, turn.context, results, "observed", subject, rule, unique=True)


def prepared(
    turn: InvocationState, fields: dict[str, Any], prepare: Callable[[Item], PendingDecision]
) -> PendingDecision:
    """Build and mask the item, and return `prepare(item)`. Do not call this on the event loop."""
    try:
        item = Item.model_validate(fields)
    except ValidationError:
        kept = {key: fields[key] for key in ("id", "requester", "data_class")}
        item = Item(content=fields["content"][:MAX_ANSWER_CHARS], **kept)
        return pending_decision(turn, item, "unreadable_row", CheckResults(), lambda _: _TOO_LARGE)
    return prepare(turn.assessor.check_runner.mask(item, turn.masker.known))


def commit(turn: InvocationState, pending: PendingDecision) -> Recorded:
    pending.examination.context = None  # The turn keeps the decision, and needs no more of what was read.
    return pending, turn.assessor.commit([pending])[0].evidence


async def decision_of(turn: InvocationState, recording: Awaitable[Recorded], text: str = "") -> TurnDecision:
    """Wait until a decision is recorded, and return it with the notice that replaces `text` if stopped."""
    try:
        pending, evidence = await recording
    except Exception as error:
        return failure(turn, error, text)
    if evidence.released:
        return TurnDecision(evidence, "", pending)
    policy, log = turn.policy, turn.conversation
    wording = policy.notices.held if evidence.route is Route.HUMAN_REVIEW else policy.notices.blocked
    decision = TurnDecision(
        evidence, notices.notice(wording, policy, log, evidence.assessment_id, text), pending
    )
    turn.show(decision.notice, decision)
    if turn.on_hold and evidence.opens == "review":
        done = tuple(call.tool for call in notices.calls_with_effect(policy, log, text))
        await holds.tell(turn.on_hold, holds.Hold(evidence, turn.requester, turn.session_id, done))
    return decision


def failure(turn: InvocationState, error: Exception, text: str = "") -> TurnDecision:
    # Only this package's errors are known to quote no content.
    """Log the error, and return a decision that releases nothing."""
    frames = "".join(traceback.format_tb(error.__traceback__))
    cause = error if isinstance(error, AssuranceError) else f"{type(error).__name__} at\n{frames}"
    logger.error("Nothing was released: %s", cause)
    wording = turn.policy.notices.unavailable
    decision = TurnDecision(None, notices.notice(wording, turn.policy, turn.conversation, "", text))
    turn.show(decision.notice, decision)
    return decision


async def record(
    turn: InvocationState,
    subject: Subject,
    name: str,
    content: str,
    rule: RoutingDecision | Callable[[Item], DecideInTransaction],
    *,
    sensitive: bool = False,
    **fields: Any,
) -> TurnDecision:
    """Record a decision on something that no check reads. A callable `rule` is called on a thread."""
    # Even shadow mode stops an item that fails this check.
    results = {"sensitive_data": CheckResult(status=Status.FAIL)} if sensitive else {}

    def prepare(item: Item) -> PendingDecision:
        if subject == "tool_call" and item.content != content:
            item = item.model_copy(update={"meta": fingerprint(turn.assessor.ledger, content)})
        decide = (lambda _: rule) if isinstance(rule, RoutingDecision) else rule(item)
        return pending_decision(turn, item, subject, CheckResults(results), decide)

    fields = item_fields(turn, name, content) | {"operation": name} | fields
    return await decision_of(turn, off_loop(lambda: commit(turn, prepared(turn, fields, prepare))))


async def scrubbed(turn: InvocationState, value: T, place: str) -> T:
    """Return the value without sensitive data or stopped answers, or the same object if it has neither."""
    if not value:
        return value
    unquoted = turn.masker.unquote(original := to_jsonable(value))
    masked: T = await turn.masked(unquoted)
    if masked is not unquoted:
        routing = ruling(Tier.R4, PolicyId.SENSITIVE_IN_OUTPUT, f"sensitive data was masked in {place}")
        await record(turn, "masking", "masked", as_text(masked)[:MAX_ANSWER_CHARS], routing, sensitive=True)
        return masked
    return value if unquoted is original or as_text(unquoted) == as_text(original) else masked
