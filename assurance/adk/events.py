"""The last gate: every event passes here before it is stored or sent, whoever made it."""

from collections.abc import Mapping
from typing import Any

from google.adk.events import Event
from google.genai import types

from assurance._util.json import as_text, strings, to_jsonable
from assurance.adk import answers, tool_calls
from assurance.adk.endings import early_end_of
from assurance.adk.turn import KEY, Decision, InvocationState
from assurance.model.evidence import outcome_of_call, sources_in

_TAIL_CHARS = 256
ADKS_CREDENTIAL_REQUEST = "adk_request_credential"
_TYPED_FIELDS = ("grounding_metadata", "citation_metadata", "input_transcription")
_TYPED_ACTIONS = ("render_ui_widgets", "compaction")
_FREE_ACTIONS = ("transfer_reason", "set_model_response", "agent_state")
_PART_EXTRAS = ("part_metadata", "tool_call", "tool_response")


def merged(event: Event, edited: Event) -> Event:
    """The event with another plugin's edits, as the Runner would send it. ADK still acts on the original."""
    event = event.model_copy()
    for name in edited.model_fields_set - {"id", "invocation_id", "timestamp"}:
        value = getattr(edited, name)
        if name == "custom_metadata":
            value = {**(event.custom_metadata or {}), **(value or {})}
        if value or name not in ("partial", "author"):
            setattr(event, name, value)
    return event


async def screen_event(
    turn: InvocationState, event: Event, results: dict[str | None, tuple[Decision, bool]]
) -> None:
    """`results` holds, by call id, the decision on each call and whether it denied the call."""
    decision = None
    event.output_transcription = None
    _note_ending(turn, event)
    if event.partial:
        event.content = event.output = event.grounding_metadata = event.logprobs_result = None
        event.actions = event.actions.model_copy(update={"state_delta": {}})
    if event.content:
        event.content, decision = await answers.screen_content(turn, event.content)
        of_calls = await _screen_calls(turn, event.content, results)
        decision = decision or of_calls
    if event.output is not None:
        decision = await _screen_output(turn, event) or decision
    if event.error_message:
        decision = decision or turn.shown(event.error_message)
        event.error_message = await turn.scrubbed(event.error_message, "an error")
    said = answers.content_text(event.content)
    turn.tail = (turn.tail + said)[-_TAIL_CHARS:]
    _drop_other_texts(event, said, decision)
    await _screen_the_rest(turn, event)
    if decision:
        event.custom_metadata = {**(event.custom_metadata or {}), KEY: dict(decision.summary)}


def _note_ending(turn: InvocationState, event: Event) -> None:
    """A custom agent may pass on the response of a model that no hook has seen."""
    speaker, texts = (event.invocation_id, event.branch, event.author), answers.texts_of(event)
    # Such an agent may put an `error_code` beside a whole message of its own.
    reason = early_end_of(event, errors_count=False)
    # In shadow mode, a text that has been decided on as unfinished comes by again.
    texts = [text for text in texts if not (turn.shown(text) and turn.endings.reason(text))]
    for text in texts if reason else ():
        turn.forget(text)
    turn.endings.note(speaker, reason, texts)
    if not event.partial:
        turn.endings.begin(speaker)


async def _screen_calls(
    turn: InvocationState, content: types.Content, results: dict[str | None, tuple[Decision, bool]]
) -> Decision | None:
    """Mask what hooks and custom agents put in calls and results. Gives the strictest decision on them."""
    decisions = []
    for part in content.parts or ():
        if (call := part.function_call) and call.name != ADKS_CREDENTIAL_REQUEST:
            args = to_jsonable(call.args)
            if call.name in answers.ANSWER_CALLS and (shown := turn.shown(as_text(args))):
                decisions.append(shown)
            if (masked := await turn.masked(args)) is not args:
                call.args = masked
        if response := part.function_response:
            decision, denied = results.pop(response.id, (None, False))
            decisions += [decision] if decision else []
            if decision and denied:
                response.response = tool_calls.denial(response.name or "", decision)
            if (masked := await turn.masked(result := to_jsonable(response.response))) is not result:
                response.response = masked
        for name in _PART_EXTRAS:
            await _drop_unless_clean(turn, part, name)
    return min(decisions, key=lambda decision: decision.released, default=None)


async def _screen_output(turn: InvocationState, event: Event) -> Decision | None:
    """What a workflow ends with is an answer if it holds prose; what its nodes pass on is only scanned."""
    output = event.output
    value = answers.content_text(output) if isinstance(output, types.Content) else to_jsonable(output)
    node = event.node_info.name
    rule = turn.policy.tools.get(node)
    if rule and not rule.restricts_calls and event.content is None and not _ran(turn, node):
        data_class = rule.data_class or turn.policy.data_class or turn.data_class
        masked = await turn.masked(value, repeats=False)
        call = turn.conversation.add_call(event.id, node, None, outcome_of_call(node, None, masked))
        turn.read(sources_in(masked, call, data_class=data_class, fetched_at=turn.assessor.today()))
    elif event.content is None:
        turn.read_class(value)
    is_last = any("/" not in path for path in event.node_info.output_for or [""])
    said = map(str.strip, strings(turn.masker.unquote(value)))
    prose = [text for text in said if " " in text or not text.isascii()]
    if is_last and not turn.released_texts.issuperset(prose):
        decision = await turn.assess(as_text(value))
        if not decision.released:
            event.output = decision.notice
        return decision
    if not tool_calls.may_be_shown(turn, turn.data_class) and not (
        isinstance(value, str) and turn.shown(value)
    ):
        event.output = {tool_calls.WITHHELD: "", "data_class": turn.data_class}
    else:
        event.output = await turn.scrubbed(output, "a node's output")
    return turn.shown(as_text(value))


def _ran(turn: InvocationState, name: str) -> bool:
    """Whether the node is a tool, whose result is a source already."""
    return any(step["tool"] == name for step in turn.steps)


def _drop_other_texts(event: Event, said: str, decision: Decision | None) -> None:
    """Segments and token lists spell out the model's text, which may not be what the event now says."""
    if decision and not decision.released:
        event.grounding_metadata = event.citation_metadata = event.logprobs_result = None
    if (grounding := event.grounding_metadata) and (supports := grounding.grounding_supports):
        kept = [one for one in supports if one.segment is None or (one.segment.text or "") in said]
        event.grounding_metadata = grounding.model_copy(update={"grounding_supports": kept})
    if logprobs := event.logprobs_result:
        tokens = "".join(one.token or "" for one in logprobs.chosen_candidates or ())
        event.logprobs_result = logprobs if tokens.strip() == said.strip() else None


async def _screen_the_rest(turn: InvocationState, event: Event) -> None:
    actions = event.actions
    lasting = lasting_state(event)
    if (scrubbed := await _scrubbed_by_key(turn, lasting, "the session's state")) is not lasting:
        exempt = {key: value for key, value in actions.state_delta.items() if key not in lasting}
        actions.state_delta.clear()
        actions.state_delta.update(exempt | scrubbed)
    if event.custom_metadata:
        others = {key: value for key, value in event.custom_metadata.items() if key != KEY}
        event.custom_metadata = await _scrubbed_by_key(turn, others, "an event's metadata")
    for name in _FREE_ACTIONS:
        if value := getattr(actions, name):
            setattr(actions, name, await turn.scrubbed(value, "an event's actions"))
    for confirmation in actions.requested_tool_confirmations.values():
        confirmation.hint = await turn.scrubbed(confirmation.hint, "a confirmation")
        confirmation.payload = await turn.scrubbed(confirmation.payload, "a confirmation")
    for owner, names in ((event, _TYPED_FIELDS), (actions, _TYPED_ACTIONS)):
        for name in names:
            await _drop_unless_clean(turn, owner, name)


def lasting_state(event: Event) -> dict[str, Any]:
    """The event's changes to the state that must be masked."""
    return {key: value for key, value in event.actions.state_delta.items() if not _is_exempt(key, value)}


def _is_exempt(key: str, value: object) -> bool:
    """`temp:` keys are neither stored nor sent, and ADK's sign-in keeps the user's own token in state."""
    return key.startswith("temp:") or type(value).__module__.startswith("google.adk.auth.")


async def _scrubbed_by_key(turn: InvocationState, values: dict[str, Any], place: str) -> dict[str, Any]:
    """A value that needed no change keeps its type."""
    scrubbed = await turn.scrubbed(values, place)
    if scrubbed is values:
        return values
    if not isinstance(scrubbed, Mapping):
        return dict.fromkeys(values, scrubbed)
    return {
        key: values[key] if key in values and to_jsonable(values[key]) == one else one
        for key, one in scrubbed.items()
    }


async def _drop_unless_clean(turn: InvocationState, owner: object, name: str) -> None:
    if (value := getattr(owner, name)) and await turn.scrubbed(value, "an event") is not value:
        setattr(owner, name, None)
