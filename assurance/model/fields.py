"""How the fields of an item are read: their limits, their types, and the spellings that are accepted."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import date, datetime
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationInfo,
    model_validator,
)
from pydantic_core import to_json

from assurance._util.cache import bounded_cache

MAX_ID_CHARS = 256
MAX_ANSWER_CHARS = 1_000_000
MAX_SOURCE_CHARS = 10_000_000
MAX_SOURCES = 10_000
MAX_CONVERSATION_PARTS = 10_000

DATA_CLASSES = ("PUBLIC", "INTERNAL", "SENSITIVE")
"""The data classes, from the least strict to the strictest."""
ALREADY_READ = "already read"
"""The Pydantic validation context for fields that were read before, as in a recorded item."""

_NOT_OF_A_NAME = re.compile(r"[\W_]+")
_INVISIBLE = re.compile("[\xad\u200b-\u200f\u2060\ufeff]")


def normalize_keyword(text: str) -> str:
    """Remove full-width forms, invisible characters, outer spaces and a final full stop from a keyword."""
    if not text.isascii():
        text = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text))
    return text.strip().rstrip(".。") or text.strip()


@bounded_cache(200_000)
def _normalize_field_name(name: str) -> str:
    return _NOT_OF_A_NAME.sub("", normalize_keyword(name).casefold())


def normalize_field_name(name: str) -> str:
    """Return one spelling of a field's name: `Fetched At`, `fetchedAt` and `fetched_at` give `fetchedat`."""
    return _normalize_field_name(name[:MAX_ID_CHARS])


def misspelling_of(key: str, names: Iterable[str]) -> str | None:
    """Return the name that is one typing error away from `key`, or two errors if it is long."""
    from rapidfuzz.distance import OSA

    key = normalize_field_name(key)
    for name in names:
        max_typos = (len(normalize_field_name(name)) >= 5 or name == "text") + (
            len(normalize_field_name(name)) >= 12
        )
        if OSA.distance(key, normalize_field_name(name), score_cutoff=max_typos) <= max_typos:
            return name
    return None


def _day(value: object) -> object:
    """Take the day of a timestamp, and refuse a bare number, which pydantic would read as Unix time."""
    if isinstance(value, str):
        try:
            value = datetime.fromisoformat(value.strip())
        except ValueError:
            raise ValueError("not a date; write it as YYYY-MM-DD") from None
    if isinstance(value, int | float):
        raise ValueError("a number is not a date; write it as YYYY-MM-DD")
    return value.date() if isinstance(value, datetime) else value


def _blank_to_none(value: object) -> object:
    return None if isinstance(value, str) and not value.strip() else value


def json_to_text(value: object) -> object:
    return to_json(value, fallback=str).decode() if isinstance(value, dict | list) else value


def whole_number(value: object) -> object:
    """Turn 1.0 into 1. pandas writes whole numbers that way when a column has an empty cell."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _printable(value: str) -> str:
    if not value.strip() or not value.isprintable():
        raise ValueError("an id must be printable text on one line")
    return value


Day = Annotated[date, BeforeValidator(_day)]
OptionalDay = Annotated[Day | None, BeforeValidator(_blank_to_none)]
ItemId = Annotated[
    str,
    Field(max_length=MAX_ID_CHARS, coerce_numbers_to_str=True),
    BeforeValidator(whole_number),
    AfterValidator(_printable),
]
# An unknown class is valid input here. The router blocks it under its own policy id.
ClassName = Annotated[str | None, AfterValidator(lambda name: normalize_keyword(name or "").upper() or None)]


@bounded_cache(100_000, lambda model_and_key, _: len(model_and_key[1]))
def _nearest_field(model_and_key: tuple[type[BaseModel], str]) -> str | None:
    model, key = model_and_key
    return misspelling_of(key, model.model_fields)


class InputModel(BaseModel):
    """Input that keeps unknown keys for contracts to read, unless they look like a misspelt field."""

    model_config = ConfigDict(
        frozen=True, extra="allow", coerce_numbers_to_str=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _null_is_absent(cls, data: Any) -> Any:
        if isinstance(data, dict) and None in data.values():
            return {key: value for key, value in data.items() if value is not None}
        return data

    @model_validator(mode="after")
    def _refuse_misspelt_fields(self, info: ValidationInfo) -> Self:
        # A recorded key may resemble a field that a later release added.
        for key in () if info.context == ALREADY_READ else self.model_extra or ():
            meant = _nearest_field((type(self), key[:64]))
            if meant and meant not in self.model_fields_set:
                raise ValueError(f"the field `{key[:64]}` would be ignored; rename it to `{meant}`")
        return self


def strictest(*classes: str | None) -> str:
    """Return the strictest of these data classes. Give at least one. An unknown class counts as SENSITIVE."""
    known = (name if name in DATA_CLASSES else DATA_CLASSES[-1] for name in classes if name)
    return max(known, key=DATA_CLASSES.index)


def strictest_stated(classes: Iterable[str | None]) -> str | None:
    """Return the strictest class, as it is written. An unknown class is stricter than any known class."""
    return max(filter(None, classes), key=lambda name: (*DATA_CLASSES, name).index(name), default=None)
