"""What a model or an agent says. Only text with a decision behind it comes out of here."""

from collections.abc import Sequence
from typing import Any

from google.adk.agents import BaseAgent, LlmAgent
from google.adk.models.llm_response import LlmResponse
from google.genai import types
from pydantic import PydanticUserError, TypeAdapter, ValidationError

from assurance._util.json import as_text, text_in, to_jsonable
from assurance.adk import sources
from assurance.adk.turn import Decision, InvocationState
from assurance.model.routes import Tier, ruling

ANSWER_CALLS = ("set_model_response", "finish_task")
"""ADK's tools whose arguments are the answer."""

_MEDIA = ruling(Tier.R4, "FIN-AI-021", "no check can read an image, a sound or a file")


def part_text(part: types.Part) -> str:
    code, result, blob = part.executable_code, part.code_execution_result, part.inline_data
    transcript = part.audio_transcription and part.audio_transcription.text
    texts = (part.text, code and code.code, result and result.output, blob and text_in(blob.data), transcript)
    return "".join(text for text in texts if isinstance(text, str))


def content_text(content: types.Content | None, *, thought: bool = False) -> str:
    return "".join(
        part_text(part) for part in (content and content.parts) or () if bool(part.thought) == thought
    )


def texts_of(response: LlmResponse) -> list[str]:
    """Each text of a response that gets a decision: what it says, its thought, and an answer in a call."""
    calls = (call for call in response.get_function_calls() if call.name in ANSWER_CALLS)
    texts = [content_text(response.content), content_text(response.content, thought=True)]
    return [*filter(str.strip, texts), *(as_text(to_jsonable(call.args or {})) for call in calls)]


def model_content(text: str) -> types.Content:
    return types.Content(role="model", parts=[types.Part(text=text)])


def _is_call(part: types.Part) -> bool:
    return bool(part.function_call or part.function_response)


def _without(parts: Sequence[types.Part], *, thought: bool) -> list[types.Part]:
    """Without the thoughts, or without all else that is said. A call stays, even in a part with text."""
    return [
        types.Part(
            function_call=part.function_call,
            function_response=part.function_response,
            thought_signature=part.thought_signature,
        )
        if dropped
        else part
        for part in parts
        if not (dropped := bool(part.thought) == thought and part_text(part)) or _is_call(part)
    ]


async def screen_content(
    turn: InvocationState, content: types.Content, *, anew: bool = False
) -> tuple[types.Content, Decision | None]:
    """The content that may be shown, and the decision on what it says.

    A model's response is decided `anew`; an event may rest on the decision about its response.
    """

    async def decide(text: str, aside: bool) -> Decision:
        known = turn.undecided.pop(text, None) if anew else turn.shown(text, aside=aside)
        return known or await turn.assess(text, aside=aside)

    parts, decision = list(content.parts or ()), None
    aside = any(part.function_call for part in parts)
    if (said := content_text(content)).strip():
        decision = await decide(said, aside)
        if not decision.released and decision is not turn.shown(said, aside=aside):
            parts = _without(parts, thought=False)
            if not aside:
                parts = [*filter(_is_call, _without(parts, thought=True)), types.Part(text=decision.notice)]
                return types.Content(role=content.role, parts=parts), decision
    if (thought := content_text(content, thought=True)).strip() and not (
        await decide(thought, True)
    ).released:
        parts = _without(parts, thought=True)
    media = [part for part in parts if (part.inline_data or part.file_data) and not part_text(part)]
    if media and (anew or turn.policy.mode == "enforce"):
        dropped = await turn.record("aside", "media", f"{len(media)} parts that are not text", _MEDIA)
        if not dropped.released:
            parts = [part for part in parts if part not in media]
            if not parts:
                parts, decision = [types.Part(text=dropped.notice)], dropped
    unchanged = parts == (content.parts or [])
    return content if unchanged else types.Content(role=content.role, parts=parts), decision


def observe(turn: InvocationState, agent: BaseAgent | None, response: LlmResponse) -> None:
    """Note how the response was made, and what the model retrieved for it."""
    if agent:
        turn.provenance["agent"] = agent.name
    if isinstance(agent, LlmAgent):
        turn.agent = agent
    if response.model_version:
        turn.provenance["model_version"] = response.model_version
    if usage := response.usage_metadata:
        spent = {"input_tokens": usage.prompt_token_count, "output_tokens": usage.candidates_token_count}
        turn.usage |= {key: turn.usage.get(key, 0) + count for key, count in spent.items() if count}
    if response.grounding_metadata:
        turn.read(sources.from_grounding(response.grounding_metadata, turn.data_class, turn.assessor.today()))


def refusal(turn: InvocationState, agent: BaseAgent | None, decision: Decision) -> LlmResponse:
    """The notice as a response. ADK would raise on prose from an agent that has an `output_schema`."""
    if not isinstance(agent, LlmAgent) or not agent.output_schema or agent.mode == "task":
        return LlmResponse(content=model_content(decision.notice), finish_reason=types.FinishReason.STOP)
    if (shaped := _in_shape(agent.output_schema, decision.notice)) is None:
        code = decision.evidence.policy_id if decision.evidence else "UNAVAILABLE"
        return LlmResponse(error_code=code, error_message=decision.notice)
    turn.show(text := as_text(shaped), decision)
    return LlmResponse(content=model_content(text), finish_reason=types.FinishReason.STOP)


def _in_shape(schema: Any, notice: str) -> dict[str, str] | None:
    """The notice in each required field, if all take text. A number or a choice would be made up."""
    schema = to_jsonable(schema) if isinstance(schema, types.Schema) else schema
    try:
        adapter = None if isinstance(schema, dict) else TypeAdapter(schema)
        shape = adapter.json_schema() if adapter else schema
        fields = shape.get("properties", {})
        shaped = dict.fromkeys(shape.get("required") or list(fields)[:1], notice)
        if adapter:
            adapter.validate_python(shaped)
    except (ValidationError, PydanticUserError):
        return None
    return (
        shaped
        if shaped and (adapter or all(_is_free_text(fields.get(name, {})) for name in shaped))
        else None
    )


def _is_free_text(field: dict[str, Any]) -> bool:
    return str(field.get("type")).lower() == "string" and field.keys() <= {"type", "title", "description"}


def is_answer_call(agent: BaseAgent | None, name: str | None) -> bool:
    if not isinstance(agent, LlmAgent):
        return False
    return (
        name == "finish_task"
        if agent.mode == "task"
        else name == ANSWER_CALLS[0] and bool(agent.output_schema)
    )


async def screen_answer_call(
    turn: InvocationState, agent: BaseAgent | None, call: types.FunctionCall
) -> LlmResponse | None:
    """The response to give instead, unless the answer in this call's arguments is released."""
    decision = await turn.assess(as_text(to_jsonable(call.args or {})))
    if decision.released:
        return None
    if isinstance(agent, LlmAgent) and agent.mode == "task":
        # The task still ends, with the notice for its result, so that whoever delegated it goes on.
        schema = agent.output_schema
        if args := _in_shape(schema, decision.notice) if schema else {"result": decision.notice}:
            turn.show(as_text(args), decision)
            finish = types.Part(function_call=types.FunctionCall(id=call.id, name=call.name, args=args))
            return LlmResponse(content=types.Content(role="model", parts=[finish]))
    return refusal(turn, agent, decision)
