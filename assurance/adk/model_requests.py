"""Screen each request before it goes to a model."""

from collections.abc import Iterator
from typing import Any

from google.adk.agents import BaseAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.genai import types

from assurance._util.digest_set import DigestSet
from assurance._util.json import as_text, strings, to_jsonable
from assurance.adk import decisions, instruction, thoughts, tool_calls
from assurance.adk.app_validation import hosted_rule
from assurance.adk.model_location import location_of_agent
from assurance.adk.parts import content_text, is_call, part_text, with_parts, without
from assurance.adk.turn import InvocationState, TurnDecision
from assurance.model.routes import PolicyId, Tier, ruling
from assurance.policy.calls import refuse_model_call

_MASKED = ruling(
    Tier.R4,
    PolicyId.SENSITIVE_TO_EXTERNAL_MODEL,
    "a request held sensitive data, so the model gets it only masked",
)
_CLEAN = DigestSet(100_000)
"""Digests of the instructions and messages that a scan found clean. Each digest includes the policy."""


async def log_request(turn: InvocationState, context: CallbackContext, request: LlmRequest) -> None:
    """Note the evidence that a request gives the model: its instruction, and any artifact that was loaded."""
    sent = "\n".join(strings(to_jsonable(request.config.system_instruction)))
    if not turn.conversation.has_instruction(context.agent_name):
        invocation = context.get_invocation_context()
        written = to_jsonable(await instruction.written_for(invocation, sent, turn.policy.trusted_state))
        if await _has_sensitive_data(turn, written, []):
            written = await turn.masked(written)
        turn.conversation.add_instruction(context.agent_name, written)
    for name, text in list(turn.loaded.items()):
        if text in sent or any(text in content_text(content) for content in request.contents):
            del turn.loaded[name]
            await turn.read_file(name, text)


async def screen_request(
    turn: InvocationState, agent: BaseAgent | None, request: LlmRequest
) -> TurnDecision | None:
    """Prepare the request for sending, or return the decision that denies it."""
    turn.note_provenance(agent.name if agent else None, model=request.model or "")
    if denied := await denial_of(turn, request):
        return denied
    # An earlier agent's region must not be recorded with this agent's model.
    if (location := location_of_agent(agent)) or "region" in turn.provenance[None]:
        turn.note_provenance(agent.name if agent else None, region=location or "unspecified")
    if turn.hidden_results:
        request.contents = [
            with_parts(content, [_restored(turn, part) for part in content.parts or ()])
            for content in request.contents
        ]
    await thoughts.restore(turn, request)
    return None


async def denial_of(turn: InvocationState, request: LlmRequest) -> TurnDecision | None:
    """Mask a request for an external model, and return the decision that denies the call, if one does."""
    model = request.model or ""
    content = as_text({"model": model})
    is_new, is_left = await _mask(turn, request) if turn.policy.model_rule(model).external else (False, False)
    if refusal := refuse_model_call(model, turn.data_class, is_left, turn.policy):
        # The turn gives no answer that would carry the user's message to the next one, or show
        # that a source of a held answer has changed.
        carried = turn.evidence() if is_left or turn.held_earlier else {}
        if not (
            decision := await decisions.record(turn, "model_call", "model", content, refusal, **carried)
        ).released:
            return decision
    if is_new and not turn.masked_for_a_model:
        decision = await decisions.record(turn, "masking", "masked", content, _MASKED, sensitive=True)
        if decision.evidence is None:
            return decision
        turn.masked_for_a_model = True
    for name in dict.fromkeys(hosted_tools(request)):
        decision = await tool_calls.judge(turn, name, hosted_rule(turn.policy, name), {}, hosted=True)
        if not decision.released:
            if decision.evidence:
                decision.summary["reason"] = tool_calls.denial(name, decision)["error"]
            return decision
    return None


def hosted_tools(request: LlmRequest) -> Iterator[str]:
    """Yield the names of the tools that the model's provider would run, for which ADK calls no hook."""
    for tool in request.config.tools or ():
        fields: dict[str, Any] = dict(tool) if isinstance(tool, types.Tool) else {"unnamed_tool": tool}
        for field, value in fields.items():
            if value is not None and field != "function_declarations":
                yield from [name for name, inner in value if inner] if field == "retrieval" else [field]


def _restored(turn: InvocationState, part: types.Part) -> types.Part:
    response = part.function_response
    reference = str((response.response or {}).get(tool_calls.WITHHELD)) if response else ""
    if response is None or reference not in turn.hidden_results:
        return part
    result = turn.hidden_results[reference]
    update = {"response": result if isinstance(result, dict) else {"result": result}}
    return types.Part(function_response=response.model_copy(update=update))


def _raw(part: types.Part) -> list[Any]:
    call, response = part.function_call, part.function_response
    return [part_text(part), call and call.args, response and response.response]


def _carried(part: types.Part) -> list[Any]:
    return list(map(to_jsonable, _raw(part)))


async def _mask(turn: InvocationState, request: LlmRequest) -> tuple[bool, bool]:
    """Mask the request. Return whether this turn brought sensitive data, and whether any is left."""
    instruction = to_jsonable(request.config.system_instruction)
    if not await _has_sensitive_data(turn, instruction, request.contents):
        return False, False
    latest = [_carried(part) for content in request.contents[-1:] for part in content.parts or ()]
    if (masked := await turn.masked(instruction)) is not instruction:
        request.config.system_instruction = "\n".join(strings(masked))
    request.contents = [await _masked(turn, content) for content in request.contents]
    left = [masked, *(to_jsonable(content_text(content)) for content in request.contents)]
    return await turn.is_sensitive([instruction, turn.question, latest]), await turn.is_sensitive(left)


async def _has_sensitive_data(turn: InvocationState, instruction: Any, contents: list[types.Content]) -> bool:
    """Return whether a request has sensitive data. Messages that an earlier scan found clean are skipped.

    This saves time, because each request repeats the whole session.
    """
    values = [instruction, *([_raw(part) for part in content.parts or ()] for content in contents)]
    # A value that the user has just typed is sensitive wherever it appears, even in an earlier message.
    policy, is_stricter = turn.assessor.policy_digest, bool(turn.masker.known)
    digests = [None if is_stricter else _CLEAN.digest([policy, value]) for value in values]
    unseen = [index for index, digest in enumerate(digests) if digest not in _CLEAN]
    # A number may be split between two parts.
    joined = [
        "".join(part[0] for part in values[index]) for index in unseen if index and len(values[index]) > 1
    ]
    if await turn.is_sensitive(to_jsonable([[values[index] for index in unseen], joined])):
        return True
    _CLEAN.update(digests[index] for index in unseen)
    return False


async def _masked(turn: InvocationState, content: types.Content) -> types.Content:
    parts = list(content.parts or ())
    # A number may be split between two parts.
    if await turn.is_sensitive(text := to_jsonable(content_text(content))):
        others = [part for part in parts if is_call(part) or part.thought or not part_text(part)]
        parts = [types.Part(text=await turn.masked(text)), *without(others, thought=False)]
    for index, part in enumerate(parts):
        if (masked := await turn.masked(carried := _carried(part))) is not carried:
            call, response = part.function_call, part.function_response
            parts[index] = types.Part(
                text=masked[0] or None,
                thought=part.thought,
                function_call=call and call.model_copy(update={"args": masked[1]}),
                function_response=response and response.model_copy(update={"response": masked[2]}),
                thought_signature=part.thought_signature,
            )
    return with_parts(content, parts)
