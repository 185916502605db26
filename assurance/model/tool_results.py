"""The one reader of sources in what a tool returned."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from assurance._util.json import as_text, strings, try_parse_json
from assurance.model.tool_outcome import Outcome

MAX_DOCUMENTS = 200
"""A longer list is a table, and stays one source."""

_TEXT_KEYS = ("text", "content", "page_content", "snippet")
_NAMING_KEYS = {"id": ("id",), "uri": ("uri", "url", "link"), "title": ("title",)}
_LABELS = ("fetched_at", "data_class")
_DESCRIBING = {*_LABELS, "id", "uri", "url", "link", "title"}
_EMPTY: tuple[object, ...] = (None, "", {}, [])
_SENTENCE_WORDS = 4
_FINDS_NOTHING = re.compile(r"\b(?:no|not|nothing|none|0)\b|n't|[無无沒没]|不到", re.IGNORECASE)
_MESSAGE_CHARS = 80
"""The most that a message such as "No results for ..." adds to the words that it repeats."""


def documents_in(result: Any, args: Any, outcome: Outcome) -> Iterator[dict[str, Any]]:
    """The fields of a source for each document in the result, and of one for the rest of it.

    What only repeats the call's arguments is left out, so that a model cannot be its own source. A
    document's `fetched_at` and `data_class` are passed on as it states them.
    """
    result = try_parse_json(result) if isinstance(result, str) else result
    documents: list[Any] = []
    if _are_documents(result):
        documents, result = result, None
    elif isinstance(result, dict):
        documents = [one for value in result.values() if _are_documents(value) for one in value]
        result = {key: value for key, value in result.items() if not _are_documents(value)}
    rest = _Echoes(args, found_nothing=outcome == "failed" or _is_empty_search(result, args)).removed(result)
    return (_fields(one) for one in (*documents, rest) if one not in _EMPTY)


class _Echoes:
    """What a result repeats of its call's arguments.

    A record that was found or made may repeat an id or an amount. Only a failure or an empty search
    confirms none of them. Free text is the model's own in every case.
    """

    def __init__(self, args: Any, *, found_nothing: bool) -> None:
        self._values = _scalars(args) if found_nothing else set()
        self._phrases = [text for text in strings(args) if _is_free_text(text)]

    def removed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.removed(one) for key, one in value.items() if not self._is_echo(one)}
        if isinstance(value, list):
            return [self.removed(one) for one in value if not self._is_echo(one)]
        return self._message(value) if isinstance(value, str) else value

    def _is_echo(self, value: Any) -> bool:
        if isinstance(value, str) and len(value.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS:
            return _spelling(value) in map(_spelling, self._phrases)
        return type(value) in (str, int, float) and _spelling(value) in self._values

    def _message(self, text: str) -> str:
        for phrase in self._phrases:
            if len(text) <= len(phrase) + _MESSAGE_CHARS and (at := text.lower().find(phrase.lower())) >= 0:
                rest = text[:at] + text[at + len(phrase) :]
                is_quoted = text[at - 1 : at] in ("'", '"', "“", "「") or text[:at].endswith(": ")
                if is_quoted or self._values or _FINDS_NOTHING.search(rest):
                    text = rest
        return text


def _is_free_text(text: str) -> bool:
    return " " in text.strip() or not text.isascii()


def _spelling(value: Any) -> str:
    return " ".join(
        str(int(value) if isinstance(value, float) and value.is_integer() else value).lower().split()
    )


def _scalars(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set[str]().union(*map(_scalars, value.values() if isinstance(value, dict) else value))
    return {_spelling(value)} if type(value) in (str, int, float) else set()


def _is_empty_search(result: Any, args: Any) -> bool:
    """Whether the result has an empty list, and no other figure or container beside its arguments."""
    if not isinstance(result, dict):
        return False
    given = _scalars(args)
    own = [one for one in result.values() if one not in _EMPTY and one != 0 and not _scalars(one) <= given]
    has_data = any(not isinstance(one, str | bool) for one in own)
    return not has_data and any(one in ([], {}) or _is_empty_search(one, args) for one in result.values())


def _text_key(value: object) -> str | None:
    keys = _TEXT_KEYS if isinstance(value, dict) else ()
    return next((key for key in keys if isinstance(value, dict) and isinstance(value.get(key), str)), None)


def _are_documents(value: object) -> bool:
    return isinstance(value, list) and 0 < len(value) <= MAX_DOCUMENTS and all(map(_text_key, value))


def _fields(value: Any) -> dict[str, Any]:
    fields = {key: value[key] for key in _LABELS if key in value} if isinstance(value, Mapping) else {}
    if key := _text_key(value):
        for field, names in _NAMING_KEYS.items():
            if found := [value[name] for name in names if isinstance(value.get(name), str | int)]:
                fields[field] = str(found[0])
        value = value[key] if _DESCRIBING.issuperset(value.keys() - {key}) else value
    return fields | {"text": as_text(value)}
