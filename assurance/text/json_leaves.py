"""A JSON source as a flat list of values, each with its keys and its place in the text."""

import re
from typing import NamedTuple

import orjson

from assurance._util.cache import bounded_cache
from assurance.model.results import Span

Scalar = str | int | float | bool | None

_STRING = r'"[^"\\]*+(?:\\.[^"\\]*+)*+"'
_TOKEN = re.compile(rf"[\s,]*+(?:({_STRING})\s*+:\s*+)?({_STRING}|[\[\]{{}}]|[^\s,\]}}]++)")
_KEY_BREAK = re.compile(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z0-9])(?=[A-Z][a-z])|[\W_]+")


class Leaf(NamedTuple):
    path: tuple[str | int, ...]
    """The keys from the root down, with a position for each array on the way."""
    value: Scalar
    """An empty array or object is False: it says that there are none."""
    span: Span
    """The value as the source spells it, without a string's quotation marks."""
    start: int
    """Where the value's own key starts, or the value if it has none."""


def leaves(text: str) -> list[Leaf] | None:
    """None unless `text` is a JSON object or array. JSON inside a string is opened too."""
    if not text.lstrip().startswith(("{", "[")):
        return None
    try:
        orjson.loads(text)
    except orjson.JSONDecodeError:
        return None
    found: list[Leaf] = []
    parent: tuple[str | int, ...] = ()
    opened: list[tuple[tuple[str | int, ...], int, int]] = []
    position = 0
    for token in _TOKEN.finditer(text.rstrip()):
        key, raw = token.groups()
        begin, end = token.span(2)
        if raw in "]}":
            empty, path = position == 0, parent
            parent, position, start = opened.pop()
            if empty and path:
                found.append(Leaf(path, False, (begin - 1, end), start))
            continue
        path = (*parent, orjson.loads(key) if key else position) if opened else ()
        start = token.start(1) if key else begin
        position += 1
        if raw in "[{":
            opened.append((parent, position, start))
            parent, position = path, 0
        elif raw[0] != '"':
            found.append(Leaf(path, orjson.loads(raw), (begin, end), start))
        else:
            value, span = orjson.loads(raw), (begin + 1, end - 1)
            if raw[1] in "[{" and (inner := leaves(value)):
                found += [Leaf(path + leaf.path, leaf.value, span, start) for leaf in inner]
            else:
                found.append(Leaf(path, value, span, start))
    return found


@bounded_cache(100_000)
def key_words(key: str) -> str:
    """A key as a phrase: `dailyATMLimit` and `daily_atm_limit` are both "daily atm limit"."""
    return " ".join(_KEY_BREAK.sub(" ", key).lower().split())
