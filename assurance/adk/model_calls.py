"""Model calls: what may go to the model, and what may come back."""

import secrets
import sys
from collections.abc import Iterator
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.agents.callback_context import CallbackContext
from google.adk.models.llm_request import LlmRequest
from google.adk.models.llm_response import LlmResponse
from google.genai import types

from assurance._util.json import as_text, strings, to_jsonable
from assurance.adk import answers, instruction, tool_calls
from assurance.adk.app_validation import delegate_rule, hosted_rule
from assurance.adk.turn import InvocationState
from assurance.policy.calls import refuse_model_call


async def log_request(turn: InvocationState, context: CallbackContext, request: LlmRequest) -> None:
    """Note the evidence that a request gives the model: its instruction, and any artifact that was loaded."""
    sent = "\n".join(strings(to_jsonable(request.config.system_instruction)))
    if not turn.conversation.has_instruction(context.agent_name):
        invocation = context.get_invocation_context()
        written = await instruction.written_for(invocation, sent, turn.policy.trusted_state)
        turn.conversation.add_instruction(context.agent_name, await turn.masked(to_jsonable(written)))
    for name, text in list(turn.loaded.items()):
        if text in sent or any(text in answers.content_text(content) for content in request.contents):
            del turn.loaded[name]
            await turn.read_file(name, text)


async def screen_request(
    turn: InvocationState, agent: BaseAgent | None, request: LlmRequest
) -> LlmResponse | None:
    """The response to give instead of calling the model, if the call is denied."""
    turn.provenance["model"] = model = request.model or ""
    sensitive = turn.policy.model_rule(model).external and await _holds_new_sensitive_data(turn, request)
    if ruled := refuse_model_call(model, turn.data_class, sensitive, turn.policy):
        # The turn gives no answer that would carry the user's message to the next one, or show
        # that a source of a held answer has changed.
        carried = turn.evidence() if sensitive or turn.held_earlier else {}
        decision = await turn.record("model_call", "model", as_text({"model": model}), ruled, **carried)
        if not decision.released:
            return answers.refusal(turn, agent, decision)
    for name in dict.fromkeys(hosted_tools(request)):
        decision = await tool_calls.judge(turn, name, hosted_rule(turn.policy, name), {}, hosted=True)
        if not decision.released:
            if decision.evidence:
                decision.summary["reason"] = tool_calls.denial(name, decision)["error"]
            return answers.refusal(turn, agent, decision)
    if turn.hidden_results:
        request.contents = [
            _with_parts(one, [_restored(turn, part) for part in one.parts or ()]) for one in request.contents
        ]
    return None


def hosted_tools(request: LlmRequest) -> Iterator[str]:
    """The tools that the model's provider would run, for which ADK calls no hook."""
    for tool in request.config.tools or ():
        fields: dict[str, Any] = dict(tool) if isinstance(tool, types.Tool) else {"unnamed_tool": tool}
        for field, value in fields.items():
            if value is not None and field != "function_declarations":
                yield from [name for name, inner in value if inner] if field == "retrieval" else [field]


def _with_parts(content: types.Content, parts: list[types.Part]) -> types.Content:
    """A copy, since the request shares its contents with the session's events."""
    return types.Content(role=content.role, parts=parts)


def _restored(turn: InvocationState, part: types.Part) -> types.Part:
    response = part.function_response
    reference = str((response.response or {}).get(tool_calls.WITHHELD)) if response else ""
    if response is None or reference not in turn.hidden_results:
        return part
    result = turn.hidden_results[reference]
    update = {"response": result if isinstance(result, dict) else {"result": result}}
    return types.Part(function_response=response.model_copy(update=update))


def _carried(part: types.Part) -> list[Any]:
    call, response = part.function_call, part.function_response
    return [
        to_jsonable(answers.part_text(part)),
        call and to_jsonable(call.args),
        response and to_jsonable(response.response),
    ]


async def _holds_new_sensitive_data(turn: InvocationState, request: LlmRequest) -> bool:
    """What lies in earlier turns is masked instead, or one slip would end the session for good."""
    instruction = to_jsonable(request.config.system_instruction)
    history = [[_carried(part) for part in content.parts or ()] for content in request.contents]
    whole = ["".join(part[0] for part in parts) for parts in history if len(parts) > 1]
    if not await turn.is_sensitive([instruction, history, whole]):
        return False
    if await turn.is_sensitive([instruction, turn.question, history[-1:]]):
        return True
    request.contents = [await _masked(turn, content) for content in request.contents]
    return await turn.is_sensitive(
        [to_jsonable(answers.content_text(content)) for content in request.contents]
    )


async def _masked(turn: InvocationState, content: types.Content) -> types.Content:
    if await turn.is_sensitive(said := to_jsonable(answers.content_text(content))):
        others = [part for part in content.parts or () if not answers.part_text(part)]
        content = _with_parts(content, [types.Part(text=await turn.masked(said)), *others])
    parts = []
    for part in content.parts or ():
        carried = _carried(part)
        if (masked := await turn.masked(carried)) is not carried:
            call, response = part.function_call, part.function_response
            part = types.Part(
                text=masked[0] or None,
                function_call=call and call.model_copy(update={"args": masked[1]}),
                function_response=response and response.model_copy(update={"response": masked[2]}),
                thought_signature=part.thought_signature,
            )
        parts.append(part)
    return _with_parts(content, parts)


async def screen_response(
    turn: InvocationState, agent: BaseAgent | None, response: LlmResponse
) -> LlmResponse:
    """The response that ADK may act on. It is replaced whole, since its other fields quote its text."""
    if response.partial:
        return LlmResponse(partial=True)
    answers.observe(turn, agent, response)
    if response.content is None:
        return response
    for call in response.get_function_calls():
        if answers.is_answer_call(agent, call.name):
            if instead := await answers.screen_answer_call(turn, agent, call):
                return instead
        elif call.name and (rule := delegate_rule(turn.policy, agent, call.name)):
            decision = await tool_calls.judge(turn, call.name, rule, call.args or {})
            if not decision.released:
                return answers.refusal(turn, agent, decision)
    content, said = await answers.screen_content(turn, response.content, anew=True)
    if said and not said.released and not response.get_function_calls():
        return answers.refusal(turn, agent, said)
    if content is not response.content:
        response = response.model_copy(update={"content": content, "logprobs_result": None})
    if (parts := [await _with_masked_args(turn, part) for part in content.parts or ()]) != (
        content.parts or []
    ):
        response = response.model_copy(update={"content": _with_parts(content, parts)})
    return response


def keep_from_trace_view(agent: BaseAgent | None, original: LlmResponse, shown: LlmResponse) -> None:
    """`adk web` keeps the model's own response object, and serves its text whatever the capture settings.

    Only ADK's model classes are known to make a new object for each call, so no other's is overwritten.
    """
    served = "google.adk.cli.dev_server" in sys.modules and isinstance(agent, LlmAgent)
    if served and type(getattr(agent, "canonical_model", None)).__module__.startswith("google.adk."):
        original.content = shown.content


async def _with_masked_args(turn: InvocationState, part: types.Part) -> types.Part:
    """The event shows masked arguments; the call is judged on the real ones, and runs with them."""
    call = part.function_call
    if call is None or (masked := await turn.masked(args := to_jsonable(call.args))) is args:
        return part
    call = call.model_copy(update={"args": masked, "id": call.id or f"adk-{secrets.token_hex(16)}"})
    turn.hidden_args[call.id] = args
    return part.model_copy(update={"function_call": call})
