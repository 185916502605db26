"""Mask the user's messages and state changes on their way into ADK's session store.

ADK stores them without a hook that could change the state, so the session service itself is wrapped. The
store gets a masked copy. The run that is under way keeps what the user sent, in memory only.
"""

from functools import partial
from itertools import accumulate, pairwise
from typing import Any

from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session
from google.genai import types

from assurance._util.json import text_in, to_jsonable
from assurance.adk.events import ADKS_CREDENTIAL_REQUEST, lasting_state
from assurance.adk.turn import off_loop
from assurance.checks.masking import mask_text, mask_values
from assurance.checks.sensitive_data import Settings


class _MaskingAppend:
    """Takes the place of one service's `append_event`. Other apps that share the service are left alone."""

    def __init__(self, service: BaseSessionService) -> None:
        self._append = service.append_event
        self.apps: dict[str, Settings] = {}

    async def __call__(self, session: Session, event: Event) -> Event:
        settings = self.apps.get(session.app_name) if event.author == "user" else None
        masked = await off_loop(partial(_masked, event, settings)) if settings else event
        stored = await self._append(session=session, event=masked)
        if masked is not event:
            session.state.update(event.actions.state_delta)
            if session.events and session.events[-1].id == stored.id:
                given = {key: event.actions.state_delta.get(key) for key in stored.actions.state_delta}
                actions = stored.actions.model_copy(update={"state_delta": given})
                session.events[-1] = stored.model_copy(update={"content": event.content, "actions": actions})
        return stored


def mask_user_events(service: BaseSessionService, app: str, settings: Settings) -> None:
    """From now on, the service stores this app's user events only masked."""
    append: Any = service.append_event
    if not isinstance(append, _MaskingAppend):
        service.append_event = append = _MaskingAppend(service)  # type: ignore[method-assign]
    append.apps[app] = settings


def _masked(event: Event, settings: Settings) -> Event:
    """A masked copy, or the very same event if it holds nothing to mask."""
    parts, delta = (event.content and event.content.parts) or [], event.actions.state_delta
    texts = [to_jsonable(part.text or "") for part in parts]
    state = lasting_state(event)
    given = {
        # A number may be split between two parts.
        "texts": _cut_like(texts, mask_text("".join(texts), settings)) if len(texts) > 1 else texts,
        "parts": list(map(_attached, parts)),
        "state": to_jsonable(state),
        "metadata": to_jsonable(event.custom_metadata),
    }
    masked = mask_values(given, settings, beside=texts)
    if masked is given and given["texts"] == texts:
        return event
    kept = {key: value for key, value in delta.items() if key not in state}
    for (key, value), (name, plain) in zip(state.items(), masked["state"].items(), strict=True):
        kept[name] = value if plain == given["state"][key] else plain
    parts = list(map(_with, parts, masked["texts"], masked["parts"]))
    return event.model_copy(
        update={
            "content": event.content and event.content.model_copy(update={"parts": parts}),
            "actions": event.actions.model_copy(update={"state_delta": kept}),
            "custom_metadata": masked["metadata"],
        }
    )


def _cut_like(texts: list[str], whole: str) -> list[str]:
    return [whole[start:end] for start, end in pairwise(accumulate(map(len, texts), initial=0))]


def _attached(part: types.Part) -> dict[str, Any]:
    """What a part carries beside its text, as plain values. ADK's sign-in reads its own reply again."""
    exclude: dict[str, Any] = {"text": True, "thought_signature": True, "inline_data": {"data"}}
    if part.function_response and part.function_response.name == ADKS_CREDENTIAL_REQUEST:
        return {}
    fields = part.model_dump(mode="json", exclude=exclude, exclude_none=True, fallback=str)
    if part.inline_data and (text := text_in(part.inline_data.data)):
        fields["inline_data"]["data"] = text
    return fields


def _with(part: types.Part, text: str, attached: dict[str, Any]) -> types.Part:
    if attached != _attached(part):
        if blob := part.inline_data:
            written = attached["inline_data"].get("data")
            attached["inline_data"]["data"] = written.encode() if written else blob.data
        part = types.Part.model_validate(attached)
    return part.model_copy(update={"text": text}) if text else part
