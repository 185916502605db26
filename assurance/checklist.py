"""A policy's checks, ready to run. A check that breaks gives a result, never an exception."""

import inspect
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from hashlib import sha256
from pkgutil import resolve_name
from time import time_ns

from assurance.checks import custom, module_of, source_ttl
from assurance.checks.base import Case, RequiredFor
from assurance.entries.assessment import Plan
from assurance.errors import PolicyError
from assurance.item import Item
from assurance.policy.model import Policy
from assurance.results import CheckResult, Finding, Status
from assurance.version import __version__


@dataclass(slots=True)
class Examination:
    """What the checks made of one item."""

    required: dict[str, CheckResult] = field(default_factory=dict)
    plan: Plan | None = None
    advisory: dict[str, CheckResult] = field(default_factory=dict)
    times: dict[str, tuple[int, int]] = field(default_factory=dict)
    """When each check started and ended, in Unix nanoseconds, for its span."""


class Checklist:
    def __init__(self, policy: Policy, functions: Mapping[str, custom.UserCheck]) -> None:
        """`functions` are users' checks that are at hand, so that the policy's need not be importable."""
        self.policy, self.functions = policy, dict(functions)
        self.engines = {"assurance": __version__}
        self.purposes: dict[str, str] = {}
        self._checks: dict[str, Callable[[Case], CheckResult]] = {}
        for name, settings in policy.checks.items():
            if isinstance(settings, custom.Settings):
                function = functions.get(name) or self._import(name, settings.function)
                self._checks[name] = partial(_run_custom, function)
                self.engines[name] = _digest_of(function)
                purpose = function.__doc__
            else:
                module = module_of(name)
                self._checks[name] = partial(module.check, settings=settings)
                used = settings.role != "unused" or settings.required_for != RequiredFor()
                if used and hasattr(module, "version"):
                    self.engines[name] = module.version(settings)
                purpose = module.__doc__
            self.purposes[name] = (purpose or name).strip().partition("\n")[0]

    def __reduce__(self) -> tuple[object, ...]:
        return Checklist, (self.policy, self.functions)

    def _import(self, name: str, target: str) -> custom.UserCheck:
        if self.policy.folder and str(self.policy.folder) not in sys.path:
            sys.path.append(str(self.policy.folder))
        try:
            function: custom.UserCheck = resolve_name(target)
            inspect.signature(function).bind("an item")
        except Exception as error:
            raise PolicyError(
                f"checks.{name}: cannot use `{target}` ({type(error).__name__}: {error}); "
                "name a function of one item, in a module that is installed or lies beside the policy file"
            ) from None
        return function

    def examine(self, item: Item, as_of: date, *, advise: bool = True) -> Examination:
        """Run the item's required checks and, unless a planner is to choose, every advisory one."""
        required, advisory = self.policy.checks_for(item)
        case, examination = self._case(item, as_of), Examination()
        examination.required = self._run(required, case, examination)
        if advise:
            examination.plan = Plan(selected=tuple(advisory))
            examination.advisory = self._run(advisory, case, examination)
        return examination

    def follow(self, plan: Plan, item: Item, as_of: date, examination: Examination) -> None:
        """Add the advisory checks that `plan` selects. No plan can name any other check into running."""
        chosen = [name for name in self.policy.checks_for(item)[1] if name in plan.selected]
        examination.plan = plan
        examination.advisory = self._run(chosen, self._case(item, as_of), examination)

    def freshness(self, item: Item, as_of: date) -> str:
        settings = self.policy.checks.get("source_ttl")
        return (
            source_ttl.freshness(item, as_of, settings) if isinstance(settings, source_ttl.Settings) else ""
        )

    def _case(self, item: Item, as_of: date) -> Case:
        return Case(item, as_of, item.data_class or self.policy.data_class)

    def _run(self, names: Iterable[str], case: Case, examination: Examination) -> dict[str, CheckResult]:
        results = {}
        for name in names:
            start = time_ns()
            try:
                results[name] = _named(self._checks[name](case), name)
            except (Exception, SystemExit) as error:
                # Only the type is kept: the message may quote the answer.
                message = f"The check raised {type(error).__name__}, so it vouches for nothing."
                crash = Finding(check=name, code="CHECK_CRASHED", message=message)
                results[name] = CheckResult(status=Status.ERROR, risk=1, findings=(crash,))
            examination.times[name] = start, time_ns()
        return results


def _named(result: CheckResult, check: str) -> CheckResult:
    """The result with the check's name on each finding and note."""
    if not result.findings and not result.notes:
        return result
    findings, notes = (
        tuple(finding.model_copy(update={"check": check}) for finding in group)
        for group in (result.findings, result.notes)
    )
    return result.model_copy(update={"findings": findings, "notes": notes})


def _run_custom(function: custom.UserCheck, case: Case) -> CheckResult:
    return custom.run(function, case.item)


def _digest_of(function: custom.UserCheck) -> str:
    """A user's check has no version, so its module's source stands in: an edit makes new decisions."""
    try:
        source = inspect.getsource(inspect.getmodule(function) or function)
    except (OSError, TypeError):
        return "unknown"
    return sha256(source.encode()).hexdigest()[:12]
