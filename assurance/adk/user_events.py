"""Mask the user's messages and state changes on their way into ADK's session store.

ADK stores them without a hook that could change the state, so the session service itself is wrapped. The
store gets a masked copy. The run that is under way keeps what the user sent, in memory only. The same
wrapper gives the run back the replies between its agents that the store did not get.

A message is read with its session: the agent may have asked for a secret, or the user may repeat one.
"""

from collections import OrderedDict
from copy import deepcopy
from datetime import UTC, datetime
from functools import partial
from itertools import accumulate, pairwise
from typing import Any
from weakref import WeakValueDictionary

from google.adk.agents.invocation_context import InvocationContext
from google.adk.events import Event
from google.adk.sessions import BaseSessionService, Session
from google.genai import types

from assurance._util.clock import timestamp
from assurance._util.json import strings, text_in, to_jsonable
from assurance.adk import withheld_replies
from assurance.adk.events import lasting_state
from assurance.adk.parts import ADKS_CREDENTIAL_REQUEST, content_text
from assurance.adk.turn import KEY, off_loop, scanning
from assurance.checks.masking import mask_text, mask_values
from assurance.checks.sensitive_data import REQUEST_CODE, Settings
from assurance.pipeline.assessor import Assessor
from assurance.runtime.inner_replies import WithheldReplies
from assurance.runtime.typed_values import Hinter, TypedValues
from assurance.text.sensitive.repeats import KnownValues

MAX_REMEMBERED_SESSIONS = 10_000

_HINTS = "assurance_masked"
"""The key under which a stored message's `custom_metadata` has the hints of its masked values."""
_REPLIES = WeakValueDictionary[int, WithheldReplies]()
"""The withheld replies of each running invocation, by the `id()` of its session."""


class _MaskingAppend:
    """Replaces one service's `append_event`. Other apps that share the service are not affected."""

    def __init__(self, service: BaseSessionService) -> None:
        self._append = service.append_event
        self.apps: dict[str, Assessor] = {}
        self._typed = OrderedDict[tuple[str, str, str], TypedValues]()

    async def learn(self, known: KnownValues, session: Session, message: types.Content | None) -> TypedValues:
        """Add to `known` the values in a message that only its session shows to be sensitive."""
        key = session.app_name, session.user_id, session.id
        typed = deepcopy(self._typed[key]) if key in self._typed else TypedValues()
        settings, hinter = self.apps[session.app_name].policy.sensitive_data, self._hinter(session)
        agent_texts = (_said_in(event) for event in reversed(session.events) if event.author != "user")
        request = to_jsonable(next(filter(None, agent_texts), ""))
        texts = _texts_of(message)
        hinted = [
            (event.timestamp, hint)
            for event in session.events
            if event.author == "user" and event.custom_metadata
            for hint in strings(event.custom_metadata.get(_HINTS))
        ]
        hints = typed.unknown([hint for _, hint in hinted])

        def scan() -> None:
            since = timestamp(datetime.fromtimestamp(hinted[0][0] if hinted else 0, UTC))
            for text in texts:
                found = hinter.find(text, hints, since) if hints else ()
                known.learn_reply(text, typed.read(text, request, found, settings))

        await (off_loop(scan) if hints else scanning(scan, len(request) + sum(map(len, texts))))
        if typed.values:
            self._typed[key] = typed
            self._typed.move_to_end(key)
            if len(self._typed) > MAX_REMEMBERED_SESSIONS:
                self._typed.popitem(last=False)
        return typed

    def _hinter(self, session: Session) -> Hinter:
        return Hinter(self.apps[session.app_name].ledger, to_jsonable(session.id))

    async def _to_store(self, session: Session, event: Event) -> Event:
        """Return a masked copy of a user's event, or the same event if it contains nothing to mask."""
        typed = await self.learn(known := KnownValues(), session, event.content)
        mask = partial(_masked, event, self.apps[session.app_name].policy.sensitive_data, known)
        texts = _texts_of(event.content)
        masked = await (scanning(mask, sum(map(len, texts))) if _is_only_text(event) else off_loop(mask))
        if masked is not event and (
            hints := await off_loop(lambda: typed.hints_to_store(texts, self._hinter(session)))
        ):
            masked.custom_metadata = (masked.custom_metadata or {}) | {_HINTS: hints}
        return masked

    async def __call__(self, session: Session, event: Event) -> Event:
        is_guarded = event.author == "user" and session.app_name in self.apps
        masked = await self._to_store(session, event) if is_guarded else event
        stored = await self._append(session=session, event=masked)
        if masked is not event:
            session.state.update(event.actions.state_delta)
            if session.events and session.events[-1].id == stored.id:
                given = {key: event.actions.state_delta.get(key) for key in stored.actions.state_delta}
                actions = stored.actions.model_copy(update={"state_delta": given})
                session.events[-1] = stored.model_copy(update={"content": event.content, "actions": actions})
        if (replies := _REPLIES.get(id(session))) and withheld_replies.is_marked(event):
            withheld_replies.restore(replies, session, range(len(session.events))[-1:])
        return stored


def _texts_of(message: types.Content | None) -> list[str]:
    """Return the text of each part, and the texts of all parts together, since a value may be split."""
    texts = [part.text or "" for part in (message and message.parts) or ()]
    return list(map(to_jsonable, dict.fromkeys([*texts, "".join(texts), content_text(message)])))


def _is_only_text(event: Event) -> bool:
    parts = (event.content and event.content.parts) or ()
    has_more = event.actions.state_delta or event.custom_metadata
    return not has_more and all(part.model_fields_set <= {"text"} for part in parts)


def _said_in(event: Event) -> str:
    """Return an agent's text, or a stand-in for a held request for a secret, which the user may guess."""
    is_held_request = REQUEST_CODE in strings((event.custom_metadata or {}).get(KEY))
    return "What is your password or PIN?" if is_held_request else content_text(event.content)


def mask_user_events(service: BaseSessionService, app: str, assessor: Assessor) -> None:
    """Make the service mask this app's user events before it stores them."""
    append: Any = service.append_event
    if not isinstance(append, _MaskingAppend):
        service.append_event = append = _MaskingAppend(service)  # type: ignore[method-assign]
    append.apps[app] = assessor


def keep_in_session(replies: WithheldReplies, session: Session) -> None:
    """Restore the withheld replies in the run's own session, now and after each event is stored."""
    _REPLIES[id(session)] = replies
    withheld_replies.restore(replies, session, range(len(session.events)))


async def learn_from_session(known: KnownValues, invocation: InvocationContext) -> None:
    """Add to `known` what the session shows to be sensitive in the run's message."""
    append: Any = invocation.session_service.append_event
    if isinstance(append, _MaskingAppend):
        await append.learn(known, invocation.session, invocation.user_content)


def _masked(event: Event, settings: Settings, known: KnownValues) -> Event:
    """Return a masked copy of the event, or the same event if it contains nothing to mask."""
    parts, delta = (event.content and event.content.parts) or [], event.actions.state_delta
    texts = [to_jsonable(part.text or "") for part in parts]
    state = lasting_state(event)
    original = {
        # A number may be split between two parts.
        "texts": _cut_like(texts, mask_text("".join(texts), settings)) if len(texts) > 1 else texts,
        "parts": list(map(_attached, parts)),
        "state": to_jsonable(state),
        "metadata": to_jsonable(event.custom_metadata),
    }
    masked = mask_values(original, settings, beside=texts, known=known)
    if masked is original and original["texts"] == texts:
        return event
    kept = {key: value for key, value in delta.items() if key not in state}
    for (key, value), (name, plain) in zip(state.items(), masked["state"].items(), strict=True):
        kept[name] = value if plain == original["state"][key] else plain
    parts = list(map(_rebuilt, parts, masked["texts"], masked["parts"]))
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
    """Return a part's fields other than its text, as plain values.

    A reply to ADK's sign-in request is left out, because ADK reads it again.
    """
    exclude: dict[str, Any] = {"text": True, "thought_signature": True, "inline_data": {"data"}}
    if part.function_response and part.function_response.name == ADKS_CREDENTIAL_REQUEST:
        return {}
    fields = part.model_dump(mode="json", exclude=exclude, exclude_none=True, fallback=str)
    if part.inline_data and (text := text_in(part.inline_data.data)):
        fields["inline_data"]["data"] = text
    return fields


def _rebuilt(part: types.Part, text: str, attached: dict[str, Any]) -> types.Part:
    if attached != _attached(part):
        if blob := part.inline_data:
            written = attached["inline_data"].get("data")
            attached["inline_data"]["data"] = written.encode() if written else blob.data
        part = types.Part.model_validate(attached)
    return part.model_copy(update={"text": text}) if text else part
