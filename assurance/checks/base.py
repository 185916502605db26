"""The interface of a built-in check, and the context that a check receives."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from datetime import date
from typing import Any, Literal, Protocol, Self, TypeVar, runtime_checkable

from assurance.checks.observed import Observed
from assurance.checks.rule import ApprovedWording, Rule
from assurance.checks.source_registry import NO_REGISTRY, Registry
from assurance.model.item import Item
from assurance.model.results import CheckResult
from assurance.model.settings import DataClass, Label, Section

T = TypeVar("T")
Reading = Callable[["CheckContext"], T]


class RequiredFor(Section):
    classes: tuple[DataClass, ...] = ()
    """The data classes for which the check is required."""
    audiences: tuple[Label, ...] = ()
    """The audiences for which the check is required."""


class CheckSettings(Section):
    role: Literal["required", "advisory", "unused"] = "required"
    """A required check can hold or block an answer. An advisory one can only send it to audit."""
    required_for: RequiredFor = RequiredFor()
    """Items of these classes or audiences require the check, whatever its role."""
    tolerate_not_checked: bool = False
    """Whether an answer is released as R1, and not held, when the check lacks the evidence that it needs."""

    @property
    def in_use(self) -> bool:
        """Whether the check runs on any item at all."""
        return self.role != "unused" or self.required_for != RequiredFor()


@dataclass(slots=True)
class _Observations:
    observed: Observed | None
    uses: int = 0
    """How often they were read. A reading during which this grows depends on them."""


class CheckContext:
    """One item, with everything else that the checks need to judge it."""

    def __init__(
        self,
        item: Item,
        as_of: date,
        data_class: str | None = "PUBLIC",
        registry: Registry = NO_REGISTRY,
        observed: Observed | None = None,
        rules: tuple[Rule, ...] = (),
        approved_wording: ApprovedWording | None = None,
    ) -> None:
        self.item, self.as_of, self.registry = item, as_of, registry
        self.data_class = data_class
        """The item's data class, or the policy's if the item has none. It is also the default for sources."""
        self.rules = rules
        """The policy's rules for the item's audience, operation and class."""
        self.approved_wording = approved_wording or {}
        self._observations = _Observations(observed)
        self._of_the_item: dict[Reading[Any], Any] = {}
        self._of_the_observations: dict[Reading[Any], Any] = {}

    @property
    def observed(self) -> Observed | None:
        """What was seen in external systems, and the verifier's judgements."""
        self._observations.uses += 1
        return self._observations.observed

    def cached(self, reading: Reading[T]) -> T:
        """Return `reading(self)`, computed only once however many checks ask for it.

        The result must not refer to this context, since only the garbage collector could free such a cycle.
        """
        value: T
        if reading in self._of_the_item:
            value = self._of_the_item[reading]
        elif reading in self._of_the_observations:
            self._observations.uses += 1
            value = self._of_the_observations[reading]
        else:
            uses, value = self._observations.uses, reading(self)
            cache = self._of_the_item if self._observations.uses == uses else self._of_the_observations
            cache[reading] = value
        return value

    def with_item(self, item: Item) -> Self:
        """Return a context for a changed item, in which nothing has been read."""
        context = copy(self)
        context.item, context._of_the_item, context._of_the_observations = item, {}, {}
        return context

    def with_observed(self, observed: Observed) -> Self:
        """Return a context with other observations. It keeps each reading that did not use `observed`."""
        return self._with(_Observations(observed))

    def _with(self, observations: _Observations) -> Self:
        context = self.with_item(self.item)
        context._observations = observations
        context._of_the_item = {
            reading: value._with(observations) if isinstance(value, CheckContext) else value
            for reading, value in self._of_the_item.items()
        }
        return context


class Check(Protocol):
    """A module in this package. The first line of its docstring tells the planner what it is for."""

    @property
    def Settings(self) -> type[CheckSettings]:
        """The class that reads the check's section of a policy."""

    def check(self, context: CheckContext, settings: Any) -> CheckResult:
        """Judge one item under the check's own `Settings`.

        It must be pure: it reads no clock, file or network, so that a replay gives the same result. A
        finding points at text by offsets and never quotes it. If it raises, the item is held.
        """


@runtime_checkable
class FittedCheck(Check, Protocol):
    """A check whose results also depend on a fitted model."""

    def version(self, settings: Any) -> str:
        """Return the model's version.

        Each decision records the version, and is not reused once it changes.
        """
