"""What a check says about an item.

Results go into ledger entries, which can never be erased, and to callers who may not see the text.
So they hold no text of the item: a finding points by offsets, and views do the quoting.
"""

import re
from collections.abc import Iterable
from contextvars import ContextVar
from enum import Enum, StrEnum
from itertools import islice
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ModelWrapValidatorHandler,
    ValidationError,
    model_validator,
)
from pydantic_core import PydanticCustomError

MAX_FINDINGS = 100
"""Of one check. More would tell a reviewer nothing, and an entry is kept for good."""

MAX_CODE_CHARS = 64
MALFORMED_FAIL = "malformed_fail"
"""The type of the validation error for a result that says FAIL, and has another field that is invalid."""

DEFERRED_ERRORS: ContextVar[list[Exception] | None] = ContextVar("deferred_errors", default=None)
"""While a user's check runs, the errors of its invalid findings and passages."""

_NOT_OF_A_CODE = re.compile(r"[^\w.:/§()-]+")

Span = tuple[int, int]
"""Start and end, in code points, as Python slices a string."""


class FrozenModel(BaseModel):
    """An immutable value with no undeclared fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class Status(StrEnum):
    PASS = "PASS"
    WARN = "WARN"
    """An inferred fault, which a person should judge."""
    FAIL = "FAIL"
    """A certain fault, which blocks for good."""
    NOT_CHECKED = "NOT_CHECKED"
    """The evidence is missing. This is never a pass: the policy prices it."""
    NOT_APPLICABLE = "NOT_APPLICABLE"
    """The item gives the check no occasion."""
    ERROR = "ERROR"
    """The check broke, and vouches for nothing."""

    @classmethod
    def _missing_(cls, value: object) -> "Status | None":
        return cls.__members__.get(value.strip().upper()) if isinstance(value, str) else None


BY_SEVERITY = (Status.NOT_APPLICABLE, Status.PASS, Status.NOT_CHECKED, Status.WARN, Status.ERROR, Status.FAIL)


def worst(statuses: Iterable[Status]) -> Status:
    return max(statuses, key=BY_SEVERITY.index, default=Status.NOT_APPLICABLE)


class _PartOfResult(FrozenModel):
    """It is built before its result, so in a user's check its error waits until the status is known."""

    def __init__(self, /, *positional: Any, **fields: Any) -> None:
        try:
            super().__init__(*positional, **fields)
        except (TypeError, ValidationError) as error:
            if (deferred := DEFERRED_ERRORS.get()) is None:
                raise
            deferred.append(error)
            self.__setstate__(self.model_construct(**fields).__getstate__())


class Passage(_PartOfResult):
    """A place in the item's evidence."""

    source: int
    """The position in `Item.sources`, from 0. Later positions count on through `conversation_evidence`."""
    span: Span | None = None


def _as_code(code: object) -> str:
    """No code is refused: the error would turn the FAIL of a user's check into a crash, which only holds."""
    written = str(code.value if isinstance(code, Enum) else code).strip()
    return _NOT_OF_A_CODE.sub("_", written)[:MAX_CODE_CHARS] or "UNNAMED"


class Finding(_PartOfResult):
    """One thing that a check noticed."""

    code: Annotated[str, BeforeValidator(_as_code)]
    """Such as `SOURCE_EXPIRED` or `ACME-AI-003`. Spaces and unusual characters become `_`."""
    message: str = ""
    """What is wrong and what was expected, in words that quote nothing."""
    span: Span | None = None
    """Where in the answer."""
    passages: tuple[Passage, ...] = ()
    """What the answer was held against."""
    formula: str | None = None
    """Arithmetic over the passages, such as `({0} - {1}) / {1}`; views fill in the quotations."""
    check: str = ""
    """The pipeline fills this in."""


class CheckResult(FrozenModel):
    status: Status
    score: float | None = Field(None, ge=0, le=1)
    """Quality, where the check measures it. Under 0.8 a released answer is sampled."""
    risk: float | None = Field(None, ge=0, le=1)
    """How likely the answer is unsupported, where the check can tell."""
    findings: tuple[Finding, ...] = ()
    """What is wrong or missing."""
    notes: tuple[Finding, ...] = ()
    """Grounds for a pass that a reader would want, such as a figure's arithmetic. They route nothing."""

    @model_validator(mode="wrap")
    @classmethod
    def _mark_a_malformed_fail(cls, data: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        try:
            return validate(data)
        except ValidationError as error:
            if isinstance(data, dict) and Status._missing_(data.get("status")) is Status.FAIL:
                fields = ", ".join(dict.fromkeys(str(one["loc"][0]) for one in error.errors()))
                raise PydanticCustomError(
                    MALFORMED_FAIL, "invalid in a FAIL: {fields}", {"fields": fields}
                ) from None
            raise

    @property
    def crashed(self) -> bool:
        """Whether the check broke, even if it had said FAIL by then."""
        return self.status is Status.ERROR or any(one.code == "CHECK_CRASHED" for one in self.findings)


PASSED = CheckResult(status=Status.PASS)
NOT_APPLICABLE = CheckResult(status=Status.NOT_APPLICABLE)
INVALID_FAIL = CheckResult(
    status=Status.FAIL,
    risk=1,
    findings=(
        Finding(code="CHECK_CRASHED", message="The check said FAIL, in a result that has an invalid field."),
    ),
)


def warn_if_any(findings: Iterable[Finding]) -> CheckResult:
    found = tuple(islice(findings, MAX_FINDINGS))
    return CheckResult(status=Status.WARN, findings=found) if found else PASSED
