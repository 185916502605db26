"""Values of any shape as JSON values, and JSON values as text."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from enum import Enum
from typing import Any

from pydantic import BaseModel


def to_jsonable(value: object) -> Any:
    """The value as JSON would carry it. Bytes that are not text are left out."""
    if isinstance(value, Enum):
        return to_jsonable(value.value)
    if isinstance(value, str):
        return value if value.isascii() else value.encode(errors="replace").decode()
    if value is None or isinstance(value, int | float):
        return value
    if isinstance(value, Mapping):
        return {to_jsonable(str(key)): to_jsonable(inner) for key, inner in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [to_jsonable(inner) for inner in value]
    if isinstance(value, BaseModel):
        return {key: to_jsonable(inner) for key, inner in value if inner is not None}
    if isinstance(value, bytes | bytearray):
        return text_in(value) or ""
    if dataclasses.is_dataclass(value):
        return {field.name: to_jsonable(getattr(value, field.name)) for field in dataclasses.fields(value)}
    return to_jsonable(str(value))


def text_in(data: bytes | bytearray | None) -> str | None:
    try:
        return data.decode() if data else None
    except UnicodeDecodeError:
        return None


def as_text(value: Any) -> str:
    """A plain value as one text, the same for equal values."""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, sort_keys=True)


def spelt(value: object) -> str | None:
    """A string or a whole number as text. None for any other value."""
    if isinstance(value, float) and value.is_integer():
        return str(int(value))
    return str(value) if isinstance(value, str | int) and not isinstance(value, bool) else None


def strings(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from strings(inner)


def try_parse_json(text: str) -> Any:
    """The object or array that the text spells, else the text itself."""
    if text.lstrip()[:1] in ("{", "["):
        try:
            # With a repeated key, the value would hide what the text shows.
            return to_jsonable(json.loads(text, object_pairs_hook=_without_repeats))
        except (ValueError, RecursionError):
            pass
    return text


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(found := dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return found
