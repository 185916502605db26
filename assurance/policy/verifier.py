"""The policy's section `verifier`. The preset `default` has a comment on each key."""

import re
from typing import Self

from pydantic import Field, PositiveInt, field_validator, model_validator

from assurance.model.settings import Label, Section, label

_DEFAULT_MODELS = {
    "gemini": "gemini-3.5-flash",
    "nli": "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
}
_BUILT_IN = ("auto", "none", *_DEFAULT_MODELS)
_FUNCTION = re.compile(r"\w[\w.]*:\w[\w.]*")


class VerifierSettings(Section):
    use: str
    model: str | None = Field(min_length=1)
    revision: str | None
    region: Label
    timeout_seconds: float = Field(gt=0, le=600)
    attempts: int = Field(ge=1, le=5)
    requests_per_minute: PositiveInt
    concurrency: int = Field(ge=1, le=1024)
    max_request_chars: PositiveInt

    @field_validator("use", mode="before")
    @classmethod
    def _is_known(cls, use: object) -> str:
        if isinstance(use, str) and label(use) in _BUILT_IN:
            return label(use)
        if isinstance(use, str) and _FUNCTION.fullmatch(use.strip()):
            return use.strip()
        raise ValueError(f'use one of {", ".join(_BUILT_IN)}, or name your own as "module:function"')

    @model_validator(mode="after")
    def _ignores_no_choice(self) -> Self:
        if self.use == "auto" and (self.model or self.region != "global"):
            raise ValueError(
                "`auto` is the agent's own model, wherever that runs; to choose `model` or `region`, "
                "write `use: gemini`"
            )
        return self

    @property
    def model_name(self) -> str:
        """The model of `gemini` or `nli`, or the name of the user's function."""
        return (self.model or _DEFAULT_MODELS[self.use]) if self.use in _DEFAULT_MODELS else self.use
