"""Check and verify a text, and record it as an answer, a draft, an inner reply or an aside."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from google.adk.agents import LlmAgent

from assurance._util.json import as_text, to_jsonable, try_parse_json
from assurance.adk import decisions
from assurance.adk.agent_model import is_adks_model, own_model
from assurance.adk.turn import SLOW_THREADS, THREADS, InvocationState, Speaker, TurnDecision, off_loop
from assurance.checks.observed import Observed
from assurance.model.entries.assessment import Subject
from assurance.model.evidence import ConversationPart
from assurance.model.item import Item
from assurance.model.results import PASSED
from assurance.model.routes import PolicyId, Route, RoutingDecision, Tier, ruling
from assurance.pipeline.recorder import PendingDecision
from assurance.pipeline.verifier_runner import Examined, Inquiry
from assurance.policy.repair import can_be_reworded, needs_no_verifier
from assurance.policy.router import Results, faults_of, is_released, route_item
from assurance.runtime.conversation_log import by_tool
from assurance.runtime.listed_actions import listed_in, tools_claimed

_JOINED_CHARS = 256


async def assess(
    turn: InvocationState, text: str, speaker: Speaker, draft: TurnDecision | None = None
) -> TurnDecision:
    """Check an agent's text and record the decision. With a `draft`, the text is its repaired version."""
    fields = _fields(turn, text, speaker, "answer") | turn.scope
    claims, calls = turn.assessor.check_runner.claims, turn.conversation.calls_of_this_turn()
    fields["actions"] = listed_in(fields["content"], claims)
    if draft and draft.evidence:
        fields["id"] = draft.evidence.item_id

    def examined(item: Item) -> PendingDecision:
        observed = _observe(turn, item, calls)
        results = turn.assessor.check_runner.examine(item, turn.assessor.today(), observed, keep=True)
        pending = decisions.pending_decision(turn, item, "answer", results, None)
        if draft is None:
            return pending
        earlier = draft.assessment_id
        return replace(pending, follows=earlier, repairs=earlier, steps=("repair",))

    prepare = partial(decisions.prepared, turn, fields, examined)
    return await _decide(turn, text, speaker, prepare, slow=bool(fields["actions"] or claims.tasks))


async def assess_again(
    turn: InvocationState, text: str, speaker: Speaker, earlier: TurnDecision, *steps: str
) -> TurnDecision:
    """Record an inner reply or a draft again as the answer, reusing the results of its checks."""
    assert earlier.pending
    pending = replace(
        earlier.pending,
        subject="answer",
        rule=None,
        follows=earlier.assessment_id,
        steps=steps,
        examination=replace(earlier.pending.examination, exchange=None),
    )
    return await _decide(turn, text, speaker, lambda: pending)


async def assess_aside(
    turn: InvocationState, text: str, speaker: Speaker, more: Mapping[str, Any]
) -> TurnDecision:
    """Check and record a thought, or text beside a call. `more` has further fields of its item."""
    fields, calls = _fields(turn, text, speaker, "aside") | dict(more), turn.conversation.calls_of_this_turn()

    def examined(item: Item) -> PendingDecision:
        # An aside ends no task, so no task's contract applies to it.
        aside_item, runner = item.model_copy(update={"operation": "aside"}), turn.assessor.check_runner
        results, routing = runner.evaluate(
            aside_item, turn.assessor.today(), _observe(turn, aside_item, calls)
        )
        return _not_for_review(
            decisions.pending_decision(turn, item, "aside", results, None), "aside", routing
        )

    recording = off_loop(lambda: decisions.commit(turn, decisions.prepared(turn, fields, examined)))
    if (decision := await decisions.decision_of(turn, recording)).released:
        turn.show(text, decision, aside=True)
    else:
        turn.masker.withhold(text, decision.notice, excerpts=False)
    return decision


def _fields(turn: InvocationState, text: str, speaker: Speaker, name: str) -> dict[str, Any]:
    content = to_jsonable(text)
    if "\\u" in content:  # In JSON, an escape would hide a digit from the checks.
        content = as_text(try_parse_json(content))
    cut = len(turn.tail)
    hits = turn.masker.hits(turn.tail + content[:_JOINED_CHARS]) if cut else ()
    if any(hit.span[0] < cut < hit.span[1] for hit in hits):
        content = turn.tail + content
    origin = {"agent": speaker.name, "finish_reason": turn.endings.reason(text)}
    provenance = turn.provenance.get(speaker.name, turn.provenance[None])
    return decisions.item_fields(turn, name, content) | {
        **turn.evidence(),
        "steps": list(turn.steps),
        "provenance": provenance | {key: value for key, value in origin.items() if value} or None,
        "usage": dict(turn.usage) or None,
    }


def _observe(turn: InvocationState, item: Item, calls: list[ConversationPart]) -> Observed | None:
    check_runner = turn.assessor.check_runner
    claimed, allowed = tools_claimed(item, check_runner.claims), Counter[str]()
    if claimed:
        with turn.assessor.ledger.read() as view:
            for tool, _, count in turn.memory.called(view):
                allowed[tool] += count
        allowed -= Counter(step.tool for step in item.steps)
    return check_runner.observe(item, by_tool(calls, claimed, allowed))


async def _decide(
    turn: InvocationState,
    text: str,
    speaker: Speaker,
    prepare: Callable[[], PendingDecision],
    *,
    slow: bool = False,
) -> TurnDecision:
    decision = await decisions.decision_of(turn, _recorded(turn, speaker, prepare, slow), text)
    if decision.subject == "inner_reply":
        return decision
    if decision.released:
        turn.show(text, decision)
    else:
        turn.masker.withhold(text, decision.notice)
    return decision


async def _recorded(
    turn: InvocationState, speaker: Speaker, prepare: Callable[[], PendingDecision], slow: bool
) -> decisions.Recorded:
    verifier, attempts = turn.assessor.verifier, turn.repair_attempts
    agent = speaker.agent if isinstance(speaker.agent, LlmAgent) else turn.agent
    backend = (
        own_model(agent, turn.policy, stream=turn.is_streamed) if verifier.use == "auto" else verifier.backend
    )
    may_repair = speaker.call is not None and (is_adks_model(agent) if attempts == "auto" else bool(attempts))

    def commit(pending: PendingDecision) -> decisions.Recorded:
        route = partial(turn.assessor.check_runner.route, pending.item, pending.examination)
        if speaker.addressee == "requester":
            if may_repair and _is_draft(turn, pending):
                routing = route()
                pending = replace(pending, subject="draft", rule=lambda _: routing)
        # A text for a later agent that passes is in an event that the client reads, so it is an answer.
        elif speaker.addressee == "caller" or not _would_go_out(turn, pending, pending.examination.required):
            pending = _not_for_review(pending, "inner_reply", route())
        return decisions.commit(turn, pending)

    def commit_or_inquire() -> decisions.Recorded | tuple[PendingDecision, Inquiry]:
        if (pending := prepare()).subject != "answer":
            return decisions.commit(turn, pending)
        examined = Examined(pending.item, pending.as_of, pending.examination)
        is_needed = backend is not None or bool(verifier.on_file)
        is_needed = is_needed and _needs_verifier(turn, pending, speaker, may_repair)
        if is_needed and (inquiry := verifier.inquiry(examined, backend)):
            return pending, inquiry
        return commit(pending)

    pending, outcome = await off_loop(commit_or_inquire, SLOW_THREADS if slow else THREADS)
    if not isinstance(outcome, Inquiry):
        return pending, outcome
    # No thread waits for the verifier, so a slow verifier does not delay other sessions' records.
    exchange = await asyncio.wrap_future(verifier.send(outcome))
    await off_loop(partial(verifier.conclude, outcome, exchange))
    return await off_loop(partial(commit, pending))


def _needs_verifier(
    turn: InvocationState, pending: PendingDecision, speaker: Speaker, may_repair: bool
) -> bool:
    if pending.examination.verification or pending.item.is_cut_off or speaker.addressee == "caller":
        return False
    faults = faults_of(pending.examination.required, turn.policy)
    if speaker.addressee == "agent":
        # The next agent gets the text in any case, so verify it only if the client is about to see it.
        return not faults
    return not (may_repair and needs_no_verifier(faults) and _is_draft(turn, pending))


def _is_draft(turn: InvocationState, pending: PendingDecision) -> bool:
    """Return whether only its wording keeps the answer from being released."""
    required = pending.examination.required
    return (
        can_be_reworded(faults_of(required, turn.policy))
        and _would_go_out(turn, pending, dict.fromkeys(required, PASSED))
        and not _would_go_out(turn, pending, required)
    )


def _would_go_out(turn: InvocationState, pending: PendingDecision, required: Results) -> bool:
    """Return whether these results would release the item, given the stop switch and rejections now.

    This is only a prediction: the commit decides again.
    """
    with turn.assessor.ledger.read() as view:
        versions = turn.assessor.versions(view, [pending])
        facts = {"stopped": versions.stopped, "rejected": bool(versions.rejection(pending, pending.texts()))}
    routing = route_item(pending.item, required, {}, turn.policy, **facts)
    return is_released(pending.item, routing, required, turn.policy, **facts)


def _not_for_review(pending: PendingDecision, subject: Subject, routing: RoutingDecision) -> PendingDecision:
    if routing.route is Route.HUMAN_REVIEW:
        noun = "an aside" if subject == "aside" else "a reply between agents"
        routing = ruling(
            Tier.R4, PolicyId.ASIDE_WITHHELD, f"no person is asked to judge {noun} ({routing.reason})"
        )
    return replace(pending, subject=subject, rule=lambda _: routing)
