"""From what a tool returned, or a model retrieved, to an item's sources."""

import re
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from hashlib import sha256
from typing import Any

from google.genai import types
from pydantic import TypeAdapter, ValidationError

from assurance._util.json import as_text, try_parse_json
from assurance.model.item import DATA_CLASSES, MAX_SOURCE_CHARS, OptionalDay, Source
from assurance.runtime.redaction import Masker

MAX_DOCUMENTS = 200
"""A longer list is a table, and stays one source."""

_TEXT_KEYS = ("text", "content", "page_content", "snippet")
_NAMING_KEYS = {"id": ("id",), "uri": ("uri", "url", "link"), "title": ("title",)}
_DESCRIBING = {"fetched_at", "data_class", "id", "uri", "url", "link", "title"}
_SENTENCE_WORDS = 4
_IDENTIFYING_KEY = re.compile(
    r"(?:^|_)(?:id|ref|reference|sku)$|[a-z]I[dD]$"
    r"|(?:order|ticket|tracking|invoice|case|claim|booking|policy|flight)_?(?:[nN]umber|[nN]o)$"
)
_TOKEN = re.compile(r"\w+(?:[-.,]\w+)*", re.ASCII)
_DAY: TypeAdapter[date | None] = TypeAdapter(OptionalDay)


def strictest(*classes: str | None) -> str:
    return max((name for name in classes if name), key=DATA_CLASSES.index)


def identified(result: Any, args: Mapping[str, Any], question: str, masker: Masker) -> Any:
    """A record with the ids that it was looked up by: `{"status": "shipped"}` is of the order asked about.

    Only ids that the asker gave count, or a model could vouch for any figure by passing it to a tool.
    """
    ids = {key: one for key, one in args.items() if _IDENTIFYING_KEY.search(key) and type(one) in (str, int)}
    if not ids or not isinstance(result, dict) or not result or _text_key(result):
        return result
    asked = set(_TOKEN.findall(question))
    # What a PUBLIC source gives may be published, so a contact detail must not become one's.
    return {
        key: one for key, one in ids.items() if str(one) in asked and not masker.suspects(str(one))
    } | result


def from_result(
    tool: str, args: Mapping[str, Any], result: Any, data_class: str, today: date
) -> list[Source]:
    """A source for each document in the result, and one for the rest of it.

    A document may state when it was retrieved, and a class stricter than the tool's, never a milder one.
    """
    shared = {
        "title": tool,
        "data_class": data_class,
        "fetched_at": today,
        "call": sha256(as_text([tool, args]).encode()).hexdigest()[:16],
    }
    result = try_parse_json(result) if isinstance(result, str) else result
    documents: list[Any] = []
    if _are_documents(result):
        documents, result = result, None
    elif isinstance(result, dict):
        # A sentence that the model passed in and the tool handed back is the model's own word.
        said = [value for value in args.values() if isinstance(value, str) and _is_sentence(value)]
        documents = [one for value in result.values() if _are_documents(value) for one in value]
        result = {
            key: value for key, value in result.items() if not _are_documents(value) and value not in said
        }
    return [_source(one, shared) for one in (*documents, result) if one not in (None, "", {}, [])]


def _is_sentence(text: str) -> bool:
    return len(text.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS


def _text_key(value: object) -> str | None:
    keys = _TEXT_KEYS if isinstance(value, dict) else ()
    return next((key for key in keys if isinstance(value, dict) and isinstance(value.get(key), str)), None)


def _are_documents(value: object) -> bool:
    return isinstance(value, list) and 0 < len(value) <= MAX_DOCUMENTS and all(map(_text_key, value))


def _source(value: Any, shared: Mapping[str, Any]) -> Source:
    fields = dict(shared)
    if isinstance(value, dict):
        if (stated := str(value.get("data_class")).strip().upper()) in DATA_CLASSES:
            fields["data_class"] = strictest(fields["data_class"], stated)
        if "fetched_at" in value:
            fields["fetched_at"] = _day(value["fetched_at"])
    if key := _text_key(value):
        for field, names in _NAMING_KEYS.items():
            if found := [value[name] for name in names if isinstance(value.get(name), str | int)]:
                fields[field] = str(found[0])
        value = value[key] if _DESCRIBING.issuperset(value.keys() - {key}) else value
    return Source(text=as_text(value)[:MAX_SOURCE_CHARS], **fields)


def _day(value: object) -> date | None:
    try:
        return _DAY.validate_python(value)
    except ValidationError:
        return None


def from_grounding(grounding: types.GroundingMetadata, data_class: str, today: date) -> Iterator[Source]:
    """Chunks alone: the segments that point at them are the answer's own words. A web chunk has no text."""
    for chunk in grounding.grounding_chunks or ():
        if found := chunk.retrieved_context or chunk.maps or chunk.web:
            text = (getattr(found, "text", None) or "")[:MAX_SOURCE_CHARS]
            yield Source(text=text, uri=found.uri, title=found.title, data_class=data_class, fetched_at=today)


def not_superseded(earlier: Sequence[Source], now: Sequence[Source]) -> list[Source]:
    """Those of earlier turns that were not read again: last turn's balance vouches for nothing now."""
    calls, texts = {getattr(one, "call", None) for one in now} - {None}, {one.text for one in now}
    return [one for one in earlier if getattr(one, "call", None) not in calls and one.text not in texts]
