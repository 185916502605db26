"""Erasable texts. An entry names each text by the SHA-256 of a random salt and the text.

The salt and the text are stored together, outside the entry.
"""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import sha256
from typing import NamedTuple, TypeVar

from assurance.model.entries.base import canonical
from assurance.model.fields import ALREADY_READ
from assurance.model.item import Item
from assurance.model.masks import Mask, Masking

T = TypeVar("T")

KEYS_PER_QUERY = 500
_SALT_BYTES = 16
SOURCE_ROLE = "source."
CONVERSATION_ROLE = "conversation."
_MASKS_ROLE = "masks"
_KEPT_APART = {
    **dict.fromkeys(("content", "question", "requester"), True),
    **{name: {"__all__": {"text"}} for name in ("sources", "conversation_evidence")},
}


def text_name(salt: bytes, body: bytes) -> str:
    return sha256(salt + body).hexdigest()


class Salted(NamedTuple):
    """A text and its salt, which together prove that it is the text that an entry names."""

    salt: bytes
    body: bytes


def names_of(texts: Mapping[str, Salted]) -> dict[str, str]:
    return {role: text_name(*text) for role, text in texts.items()}


def decoded(texts: Mapping[str, Salted]) -> dict[str, str]:
    return {role: text.body.decode() for role, text in texts.items()}


@dataclass(slots=True)
class Text:
    """A row of the texts table. `id` is None until it is stored."""

    digest: bytes
    salt: bytes
    body: bytes
    id: int | None = None
    indexed: bool = False
    """Whether the search index has it as a source."""

    @classmethod
    def new(cls, text: str) -> "Text":
        body = _body(text)
        return cls(sha256(body).digest(), os.urandom(_SALT_BYTES), body)


def text_digest(text: str) -> bytes:
    """Return the unsalted digest by which a stored text is found."""
    return sha256(_body(text)).digest()


def _body(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def batches(keys: Sequence[T], size: int = KEYS_PER_QUERY) -> Iterator[Sequence[T]]:
    """Yield the keys in batches that are small enough to be the parameters of one query."""
    return (keys[start : start + size] for start in range(0, len(keys), size))


def split_item(item: Item) -> dict[str, str]:
    """Split an item into texts by role. Texts that recur, such as sources, are separate and stored once."""
    rest = item.model_dump(mode="json", exclude=_KEPT_APART, exclude_defaults=True)  # type: ignore[arg-type]
    apart = {"content": item.content, "question": item.question, "requester": item.requester}
    if masks := item.masking().masks:
        apart[_MASKS_ROLE] = json.dumps([mask._asdict() for mask in masks], separators=(",", ":"))
    return {
        "item": json.dumps(rest, sort_keys=True, separators=(",", ":")),
        **{role: text for role, text in apart.items() if text is not None},
        **{f"{SOURCE_ROLE}{position}": source.text for position, source in enumerate(item.sources)},
        **{
            f"{CONVERSATION_ROLE}{position}": part.text
            for position, part in enumerate(item.conversation_evidence)
            if part.text
        },
    }


def join_item(texts: Mapping[str, str]) -> Item:
    """Rebuild an item from the texts that `split_item` made."""
    fields = json.loads(texts["item"]) | {
        role: texts.get(role) for role in ("content", "question", "requester")
    }
    for position, source in enumerate(fields.get("sources", ())):
        source["text"] = texts[f"{SOURCE_ROLE}{position}"]
    for position, part in enumerate(fields.get("conversation_evidence", ())):
        part["text"] = texts.get(f"{CONVERSATION_ROLE}{position}", "")
    item, masks = Item.model_validate(fields, context=ALREADY_READ), json.loads(texts.get(_MASKS_ROLE, "[]"))
    return item.with_masking(Masking(tuple(map(Mask.from_json, masks)))) if masks else item


def item_digest(names: Mapping[str, str]) -> str:
    """Return a digest of the whole item, made from its texts' names so it reveals nothing after erasure."""
    return sha256(canonical(names)).hexdigest()
