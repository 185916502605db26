"""Answers that a reviewer has approved since the asker's last turn go out with this turn's first answer."""

from google.adk.events import Event
from google.genai import types

from assurance._util.json import try_parse_json
from assurance.adk.answers import content_text
from assurance.adk.turn import KEY, InvocationState, logger, off_loop
from assurance.errors import AssuranceError
from assurance.model.entries.assessment import INNER_ANSWER, NOTICE_OF
from assurance.model.routes import Route, Tier, ruling
from assurance.review.delivery import DeliveryResult, Requester, collect_all

_TOLD = ruling(Tier.R0, "FIN-AI-010", "a held answer was the reply to the requester, so it may be delivered")


async def note_reply(turn: InvocationState, event: Event) -> None:
    """Record that a held answer was for the requester, where that was not certain when it was assessed."""
    decided = (event.custom_metadata or {})[KEY]
    is_held = decided.get("route") == Route.HUMAN_REVIEW and not decided["released"]
    if is_held and decided["id"].startswith(f"{INNER_ANSWER}:") and decided["id"] not in turn.noticed:
        turn.noticed.add(decided["id"])
        await turn.record("notice", "notice", decided["assessment_id"], _TOLD, id=NOTICE_OF + decided["id"])


async def with_deliveries(turn: InvocationState, event: Event) -> Event | None:
    """A copy that carries them, if there are any. ADK goes on with the original, such as to a next node."""
    if not event.is_final_response():
        return None
    # A client may read one part only, and grounding points into the text, so they go at the end of the last.
    parts = list((event.content and event.content.parts) or ())
    texts = [at for at, part in enumerate(parts) if part.text and not part.thought]
    in_prose = bool(texts) and not _is_json(content_text(event.content))
    # What a tool or an API call declared in this session was never withheld from the chat.
    asker = Requester(turn.context, turn.requester, "observed", turn.policy)
    try:
        parcels = await off_loop(
            lambda: collect_all(turn.assessor.ledger, asker, lambda text: in_prose or _is_json(text))
        )
    except AssuranceError as error:
        logger.error("Approved answers wait for a later turn: %s", error)
        return None
    if not parcels:
        return None
    metadata = dict(event.custom_metadata or {})
    metadata[KEY] = metadata[KEY] | {"delivered": [parcel.model_dump(mode="json") for parcel in parcels]}
    changes: dict[str, object] = {"custom_metadata": metadata}
    if in_prose and event.content:
        last = parts[texts[-1]]
        text = "\n\n".join([last.text or "", *(_worded(turn, parcel) for parcel in parcels)])
        parts[texts[-1]] = last.model_copy(update={"text": text})
        changes["content"] = types.Content(role=event.content.role, parts=parts)
    return event.model_copy(update=changes)


def _is_json(text: str) -> bool:
    return isinstance(try_parse_json(text), dict | list)


def _worded(turn: InvocationState, parcel: DeliveryResult) -> str:
    notice = turn.policy.review.delivery_notice.replace("{assessment_id}", parcel.reference)
    return "\n".join(filter(None, [notice, parcel.content, *parcel.conditions]))
