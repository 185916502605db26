"""The base of every section of the policy file: an unknown key is an error that names it."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, model_validator

from assurance.errors import suggestion

DataClass = Annotated[
    Literal["PUBLIC", "INTERNAL", "SENSITIVE"],
    BeforeValidator(lambda name: name.strip().upper() if isinstance(name, str) else name),
]


def label(name: str) -> str:
    """Operations, audiences, destinations and regions compare in any letter case."""
    return name.strip().casefold()


Label = Annotated[str, BeforeValidator(lambda name: label(name) if isinstance(name, str) else name)]


class Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict):
            for key in data:
                if key not in cls.model_fields:
                    raise ValueError(f"unknown key `{key}`; {suggestion(str(key), cls.model_fields)}")
        return data
