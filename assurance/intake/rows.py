"""From the fields of one row to an item."""

from contextlib import suppress
from typing import NamedTuple

from pydantic import ValidationError

from assurance.errors import describe
from assurance.item import MAX_ANSWER_CHARS, Claim, Item, NumericClaim, Source, Step

_FIELDS = {name for model in (Item, Source, NumericClaim, Claim, Step) for name in model.model_fields}


class Row(NamedTuple):
    line: int
    item: Item
    """For an unreadable row, a stand-in whose content is the row as it was written."""
    size: int
    """In bytes, as read."""
    problem: str | None = None
    """Why the row is unreadable, in words that quote none of it."""


def read_row(line: int, raw: bytes, fields: object) -> Row:
    if not isinstance(fields, dict):
        return unreadable(line, raw, "a row must be one JSON object")
    try:
        return Row(line, Item.model_validate(fields), len(raw))
    except ValidationError as error:
        return unreadable(line, raw, describe(error, only=_FIELDS), fields.get("id"))


def unreadable(line: int, raw: bytes, problem: str, item_id: object = None) -> Row:
    """Keeps the row's own id where it has a usable one, so that the mended row is its next version."""
    content = raw[:MAX_ANSWER_CHARS].decode(errors="backslashreplace").strip()[:MAX_ANSWER_CHARS]
    item = Item(id=f"line-{line}", content=content)
    with suppress(ValidationError):
        item = Item.model_validate({"id": item_id, "content": content})
    return Row(line, item, len(raw), problem)
