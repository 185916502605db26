"""Divide what a tool returned into sources: one for each document, and one for the rest."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from assurance._util.json import as_text, strings, try_parse_json
from assurance.languages import LANGUAGES
from assurance.model.fields import normalize_field_name, whole_number
from assurance.model.label_names import names_records, only_describes
from assurance.model.source_labels import Labels, labels_in, labels_of_blocks, name_of, names_in
from assurance.model.tool_outcome import Outcome

MAX_DOCUMENTS = 200
"""The most documents that a list is split into. A longer list is a table, and stays one source."""

_MAX_DEPTH = 8
"""The depth limit for splitting. A deeper document stays in its source. Labels are read at any depth."""
_TEXT_KEYS = LANGUAGES.words("tools.text_fields")
_SEARCH_RESULTS = LANGUAGES.words("tools.search_results")
_BLOCK_TYPES = ("text", "image", "audio", "resource", "resource_link")
_STRUCTURED = ("structuredContent", "structured_content")
_ERROR = ("isError", "is_error")
_OF_MCP = ("content", "resultType", *_STRUCTURED)
_OF_A_BLOCK = ("type", "resource", "blob", "mimeType")
_EMPTY: tuple[object, ...] = (None, "", {}, [])
_SENTENCE_WORDS = 4
_FINDS_NOTHING = re.compile(LANGUAGES.pattern("tools.finds_nothing"), re.IGNORECASE)
_MESSAGE_CHARS = 80
"""The most characters that a message such as "No results for ..." adds to the words that it repeats."""


def documents_in(
    tool: str, result: Any, args: Any, outcome: Outcome
) -> Iterator[tuple[dict[str, Any], Labels]]:
    """Yield the fields and the labels of each document in the result, and then of the rest of the result.

    Values that only repeat the call's arguments are left out, so that a model cannot be its own source. Their
    labels still count.
    """
    result = try_parse_json(result) if isinstance(result, str) else result
    block_labels, documents = labels_of_blocks(result).under(tool), list[_Document]()
    rest = _split({"result": _unwrap_mcp(result)}, tool, documents, 0).get("result")
    echoes = _Echoes(args, found_nothing=outcome == "failed" or _is_empty_search(rest, args))
    for value, under, inherited, was_found in (*documents, _Document(rest, tool, Labels(), False)):
        beside_text = value is rest and not all(names_records(document.under) for document in documents)
        labels = labels_in(value, beside_text=beside_text, under=under)
        labels.add(inherited.under(under))
        labels.add(block_labels)
        kept = value if was_found else None if echoes.is_all_of(value) else echoes.removed(value)
        if kept not in _EMPTY:
            yield _fields(kept), labels
        elif labels.classes:
            yield {"text": ""}, labels


class _Document(NamedTuple):
    value: Any
    under: str
    """The name of the key or the tool that gave the document."""
    inherited: Labels
    """The labels of the objects that contain the document."""
    was_found: bool
    """Whether the document is a search result, which may rightly contain the exact words of the query."""


def _unwrap_mcp(result: Any) -> Any:
    """Return the value that the tool's own function returned, by unwrapping it if it is an MCP result."""
    if not _is_mcp_result(result):
        return result
    values = [_block_value(block) for block in result["content"]]
    if structured := next((result[key] for key in _STRUCTURED if result.get(key)), None):
        if isinstance(structured, dict) and list(structured) == ["result"]:
            structured = structured["result"]
        structured = try_parse_json(structured) if isinstance(structured, str) else structured
        # A server sends the same data in both forms. It sends a list as one block for each element.
        duplicates = set(map(as_text, [structured, *(structured if isinstance(structured, list) else ())]))
        values = [structured, *(content for content in values if as_text(content) not in duplicates)]
    others = {
        key: field for key, field in result.items() if key not in _OF_MCP and (field or key not in _ERROR)
    }
    value = values[0] if len(values) == 1 else values
    return others | {"text" if isinstance(value, str) else "result": value} if others else value


def _is_mcp_result(result: object) -> bool:
    if not isinstance(result, dict) or not isinstance(blocks := result.get("content"), list):
        return False
    are_blocks = all(isinstance(block, dict) and block.get("type") in _BLOCK_TYPES for block in blocks)
    return are_blocks and bool(blocks or result.keys() & {*_STRUCTURED, *_ERROR})


def _block_value(block: dict[str, Any]) -> Any:
    """Return a block's content without its type and its bytes, which are not evidence."""
    fields = block | (block["resource"] if isinstance(block.get("resource"), dict) else {})
    dropped = (*_OF_A_BLOCK, "data") if block["type"] in ("image", "audio") else _OF_A_BLOCK
    fields = {key: value for key, value in fields.items() if key not in dropped}
    text = fields.get("text")
    return try_parse_json(text) if len(fields) == 1 and isinstance(text, str) else fields


def _split(record: dict[str, Any], under: str, documents: list[_Document], depth: int) -> dict[str, Any]:
    """Add the documents in and below the record to `documents`, and return the rest of the record.

    A list of records stays whole, since a text in one of them belongs to that record.
    """
    rest, first = {}, len(documents)
    for key, value in record.items():
        value = try_parse_json(value) if key == "result" and isinstance(value, str) else value
        if isinstance(value, list) and len(value) <= MAX_DOCUMENTS and any(map(_text_key, value)):
            was_found = depth <= 1 or normalize_field_name(key) in _SEARCH_RESULTS
            documents += [
                _Document(element, name_of(key, under), Labels(), was_found)
                for element in value
                if _text_key(element)
            ]
            value = [element for element in value if not _text_key(element)]
        elif depth and normalize_field_name(key) in ("document", "doc") and _text_key(value):
            documents.append(_Document(value, key, Labels(), False))
            value = None
        elif isinstance(value, dict) and value and depth < _MAX_DEPTH:
            value = _split(value, name_of(key, under), documents, depth + 1)
        else:
            rest[key] = value
            continue
        if value:
            rest[key] = value
    if len(documents) > first:
        # The records that remain in a list have labels of their own, which do not apply to the documents.
        shared_fields = {key: value for key, value in rest.items() if not _has_records(value)}
        labels = labels_in(shared_fields, beside_text=True, under=under)
        for document in documents[first:]:
            document.inherited.add(labels)
    return rest


def _has_records(value: object) -> bool:
    if isinstance(value, dict):
        return any(map(_has_records, value.values()))
    return isinstance(value, list) and any(isinstance(element, dict) for element in value)


class _Echoes:
    """Removes the parts of a result that only repeat its call's arguments.

    A record that was found or created may repeat an id or an amount, so those are removed only after a
    failure or an empty search. Free text from the arguments is always the model's own.
    """

    def __init__(self, args: Any, *, found_nothing: bool) -> None:
        self._values = _scalars(args) if found_nothing else set()
        self._phrases = [text for text in strings(args) if _is_free_text(text)]

    def is_all_of(self, value: Any) -> bool:
        """Return whether the result is only a free text from the arguments, even in ADK's wrapper."""
        bare = value["result"] if isinstance(value, dict) and list(value) == ["result"] else value
        return isinstance(bare, str) and _spelling(bare) in map(_spelling, self._phrases)

    def removed(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: self.removed(child) for key, child in value.items() if not self._is_echo(child)}
        if isinstance(value, list):
            return [self.removed(child) for child in value if not self._is_echo(child)]
        return self._message(value) if isinstance(value, str) else value

    def _is_echo(self, value: Any) -> bool:
        if isinstance(value, str) and len(value.split(maxsplit=_SENTENCE_WORDS)) >= _SENTENCE_WORDS:
            return _spelling(value) in map(_spelling, self._phrases)
        return type(value) in (str, int, float) and _spelling(value) in self._values

    def _message(self, text: str) -> str:
        for phrase in self._phrases:
            if (
                len(text) <= len(phrase) + _MESSAGE_CHARS
                and (start := text.lower().find(phrase.lower())) >= 0
            ):
                rest = text[:start] + text[start + len(phrase) :]
                is_quoted = text[start - 1 : start] in ("'", '"', "“", "「") or text[:start].endswith(": ")
                if is_quoted or self._values or _FINDS_NOTHING.search(rest):
                    text = rest
        return text


def _is_free_text(text: str) -> bool:
    return " " in text.strip() or not text.isascii()


def _spelling(value: Any) -> str:
    return " ".join(str(whole_number(value)).lower().split())


def _scalars(value: Any) -> set[str]:
    if isinstance(value, dict | list):
        return set[str]().union(*map(_scalars, value.values() if isinstance(value, dict) else value))
    return {_spelling(value)} if type(value) in (str, int, float) else set()


def _is_empty_search(result: Any, args: Any) -> bool:
    """Return whether the result has an empty list, and no figure or container other than its arguments."""
    values = result.values() if isinstance(result, dict) else ()
    if not any(value in ([], {}) or _is_empty_search(value, args) for value in values):
        return False
    arguments = _scalars(args)
    return all(
        isinstance(value, str | bool) or value in _EMPTY or value == 0 or _scalars(value) <= arguments
        for value in values
    )


def _text_key(value: object) -> str | None:
    if not isinstance(value, dict):
        return None
    return next((key for key in _TEXT_KEYS if isinstance(value.get(key), str)), None)


def _fields(value: Any) -> dict[str, Any]:
    """Return a source's fields for this value. A document with facts beside its text stays whole, as JSON."""
    if (key := _text_key(value)) is None:
        return {"text": as_text(value)}
    is_plain = only_describes({name: field for name, field in value.items() if name != key})
    return names_in(value) | {"text": value[key] if is_plain else as_text(value)}
