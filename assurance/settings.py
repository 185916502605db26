"""The base of every section of the policy file: an unknown key is an error that names it."""

import re
from typing import Annotated, Any, Literal, get_args, get_origin

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from assurance.errors import suggestion
from assurance.item import keyword

# Not 1,234, which is a thousand to some readers and one to others.
_DECIMAL = re.compile(r"(?![1-9][0-9]{0,2},[0-9]{3}$)[0-9]+(?:[.,][0-9]+)?")

DataClass = Annotated[
    Literal["PUBLIC", "INTERNAL", "SENSITIVE"],
    BeforeValidator(lambda name: keyword(name).upper() if isinstance(name, str) else name),
]


def label(name: str) -> str:
    """Operations, audiences, destinations and regions compare in any letter case."""
    return keyword(name).casefold()


Label = Annotated[str, BeforeValidator(lambda name: label(name) if isinstance(name, str) else name)]


def _as_meant(value: object, kind: object) -> object:
    """A keyword in any letter case, and a fraction in quotation marks or with a decimal comma."""
    if isinstance(value, bool) and kind in (int, float):
        return str(value)  # Refused as text, where pydantic would count it as 1 or 0.
    if not isinstance(value, str):
        return value
    if get_origin(kind) is Literal:
        return next((word for word in get_args(kind) if label(str(word)) == label(value)), value)
    return float(value.replace(",", ".")) if kind is float and _DECIMAL.fullmatch(value) else value


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _read_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        fields = cls.model_fields
        for key in data:
            if key not in fields:
                raise ValueError(f"unknown key `{key}`; {suggestion(str(key), fields)}")
        return {key: _as_meant(value, fields[key].annotation) for key, value in data.items()}
