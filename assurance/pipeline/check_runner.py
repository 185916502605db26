"""Load and run a policy's checks. A check that crashes gives a result, never an exception."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, field
from datetime import date
from functools import cached_property, partial
from hashlib import sha256
from pathlib import Path
from time import time_ns
from traceback import extract_tb
from typing import TYPE_CHECKING, Any, Self

from pydantic import ValidationError

from assurance.checks import BUILT_IN, action_claims, custom, module_of, source_ttl
from assurance.checks.approved_wording import without_approved_wording
from assurance.checks.base import CheckContext, FittedCheck
from assurance.checks.earlier_results import without_unrelated_results
from assurance.checks.masking import mask_item
from assurance.checks.observed import Calls, Observed
from assurance.errors import PolicyError
from assurance.model.entries.assessment import Plan
from assurance.model.item import Item
from assurance.model.results import INVALID_FAIL, MALFORMED_FAIL, CheckResult, Finding, Status
from assurance.model.routes import RoutingDecision
from assurance.model.verification import Verification
from assurance.pipeline.user_modules import load_function
from assurance.policy.model import Policy
from assurance.policy.router import SAMPLE_UNDER_SCORE, route_item
from assurance.text.sensitive.repeats import KnownValues
from assurance.version import __version__

if TYPE_CHECKING:
    from assurance.probes import Prober
    from assurance.verifier.client import Exchange

_MOST_KEPT = 200
_PACKAGE = Path(__file__).parents[1]


@dataclass(slots=True)
class CheckResults:
    """The results of the checks on one item."""

    required: dict[str, CheckResult] = field(default_factory=dict)
    plan: Plan | None = None
    advisory: dict[str, CheckResult] = field(default_factory=dict)
    times: dict[str, tuple[int, int]] = field(default_factory=dict)
    """When each check started and ended, in Unix nanoseconds, for its span."""
    observed: Observed | None = None
    """The observations of external systems that the checks were given."""
    exchange: "Exchange | None" = None
    """The request to the verifier, if one was made for these results."""
    context: CheckContext | None = field(default=None, compare=False, repr=False)
    """What the checks have read of the item, if it is kept for their run with the verifier's judgements."""

    @property
    def verification(self) -> Verification | None:
        return self.observed.verification if self.observed else None


class CheckRunner:
    def __init__(self, policy: Policy, functions: Mapping[str, custom.UserCheck]) -> None:
        """Load the policy's checks. `functions` gives users' checks by name, so these need no import."""
        self.policy, self.functions = policy, dict(functions)
        self.engines = {"assurance": __version__}
        self.purposes: dict[str, str] = {}
        claims = policy.checks.get("action_claims")
        self.claims = (
            claims if isinstance(claims, action_claims.Settings) else action_claims.Settings(role="unused")
        )
        self._checks: dict[str, Callable[[CheckContext], CheckResult]] = {}
        for name, settings in policy.checks.items():
            if isinstance(settings, custom.Settings):
                function = functions.get(name) or self.import_function(
                    f"checks.{name}", settings.function, "item"
                )
                self._checks[name] = partial(_run_custom, function)
                self.engines[name] = digest_of(function)
                purpose = function.__doc__
            else:
                module = module_of(name)
                self._checks[name] = partial(module.check, settings=settings)
                if settings.in_use and isinstance(module, FittedCheck):
                    self.engines[name] = module.version(settings)
                purpose = module.__doc__
            self.purposes[name] = (purpose or name).strip().partition("\n")[0]

    def __reduce__(self) -> tuple[object, ...]:
        return CheckRunner, (self.policy, self.functions)

    def __copy__(self) -> Self:
        # Without this, `copy` would use `__reduce__`, which loads every check again.
        runner = object.__new__(type(self))
        vars(runner).update(vars(self))
        return runner

    def with_policy(self, policy: Policy) -> Self:
        """Return a copy that selects checks and routes by another policy. No further check is loaded."""
        runner = copy(self)
        runner.policy = policy
        return runner

    def function_of(self, name: str) -> Callable[[CheckContext], CheckResult]:
        """Return the function that runs this check. Unlike `run_check`, it may raise."""
        return self._checks[name]

    def with_checks(self, checks: Mapping[str, Callable[[CheckContext], CheckResult]]) -> Self:
        """Return a copy that runs these functions in place of the checks with the same names."""
        runner = copy(self)
        runner._checks = self._checks | dict(checks)
        return runner

    def import_function(self, line: str, target: str, argument: str | None = None) -> Callable[..., Any]:
        """Import the function that this line of the policy names, or raise `PolicyError`.

        If `argument` is given, the function must accept one argument.
        """
        try:
            function = load_function(self.policy, line, target)
            signature = inspect.signature(function)
            if argument:
                signature.bind(argument)
        except Exception as error:
            raise PolicyError(
                f"{line}: cannot use `{target}` ({type(error).__name__}: {error}); "
                f"name a function of {f'one {argument}' if argument else 'the keys of a claim'}, "
                "in a module that is installed or lies beside the policy file that names it"
            ) from None
        return function

    @cached_property
    def observer(self) -> "Prober":
        """The prober. It is made on first use, so a replay imports no checker and reaches no system."""
        from assurance.probes import Prober

        checkers = {
            name: self.import_function(f"checks.action_claims.checkers.{name}", target)
            for name, target in self.claims.checkers.items()
        }
        return Prober(self.claims, self.policy.folder or Path(), checkers)

    def mask(self, item: Item, known: KnownValues | None = None) -> Item:
        """Return the masked item, which is what the checks read and the ledger stores."""
        return mask_item(item, self.policy.sensitive_data, self.policy.sources, known)

    def has_claims(self, item: Item) -> bool:
        """Return whether `observe` would query external systems, and so may be slow."""
        claimed = bool(item.actions or self.claims.task_of(item))
        return claimed and any("action_claims" in names for names in self.policy.checks_for(item))

    def observe(self, item: Item, tools: dict[str, Calls] | None = None) -> Observed | None:
        """Look in external systems for the item's claimed actions. No other method here has an effect.

        `tools` contains the run's calls as a plugin saw them.
        """
        if self.has_claims(item):
            return Observed(
                actions=self.observer.observe(self.mask(item), self.policy.sensitive_data), tools=tools
            )
        return Observed(tools=tools) if tools else None

    def examine(
        self,
        item: Item,
        as_of: date,
        observed: Observed | None = None,
        *,
        advise: bool = True,
        keep: bool = False,
    ) -> CheckResults:
        """Run the item's required checks and, with `advise`, all its advisory checks.

        Pass `advise=False` if a planner will choose the advisory checks. With `keep`, `examine_again` need
        not read the item again. That takes much memory, so it is for callers with one item at a time.
        """
        required, advisory = self.policy.checks_for(item)
        context = self.context(item, as_of, observed)
        examination = CheckResults(observed=observed, context=context if keep else None)
        examination.required = self._run(required, context, examination)
        if advise:
            examination.plan = Plan(selected=tuple(advisory))
            examination.advisory = self._run(advisory, context, examination)
        return examination

    def examine_again(
        self, item: Item, as_of: date, examination: CheckResults, verification: Verification
    ) -> None:
        """Rerun the built-in checks with a verifier's judgements. A user's check sees only the item."""
        observed = (examination.observed or Observed()).model_copy(update={"verification": verification})
        context = (examination.context or self.context(item, as_of, None)).with_observed(observed)
        examination.observed, examination.context = observed, None
        for results in (examination.required, examination.advisory):
            results |= self._run([name for name in results if name in BUILT_IN], context, examination)

    def route(self, item: Item, examination: CheckResults, **facts: bool) -> RoutingDecision:
        """Route an item on these results. `facts` are the keywords of `route_item`, such as `stopped`."""
        return route_item(item, examination.required, examination.advisory, self.policy, **facts)

    def evaluate(
        self, item: Item, as_of: date, observed: Observed | None = None
    ) -> tuple[CheckResults, RoutingDecision]:
        """Check and route an item. No verifier is asked, and nothing is recorded."""
        examination = self.examine(item, as_of, observed)
        return examination, self.route(item, examination)

    def run_advisory(self, plan: Plan, item: Item, as_of: date, examination: CheckResults) -> None:
        """Run the advisory checks that `plan` selects. Any other name in the plan is ignored."""
        chosen = [name for name in self.policy.checks_for(item)[1] if name in plan.selected]
        examination.plan = plan
        examination.advisory = self._run(chosen, self.context(item, as_of, examination.observed), examination)

    def freshness(self, item: Item, as_of: date) -> str:
        settings = self.policy.checks.get("source_ttl")
        if not isinstance(settings, source_ttl.Settings):
            return ""
        return source_ttl.freshness(CheckContext(item, as_of, registry=self.policy.sources), settings)

    def context(self, item: Item, as_of: date, observed: Observed | None) -> CheckContext:
        data_class, registry = item.data_class or self.policy.data_class, self.policy.sources
        item = self.mask(item)
        if registry:
            sources = tuple(registry.classified(source, data_class) for source in item.sources)
            item = item.model_copy(update={"sources": sources})
        rules, wording = self.policy.rules_for(item), self.policy.approved_wording
        return CheckContext(item, as_of, data_class, registry, observed, rules, wording)

    def _run(
        self, names: Iterable[str], context: CheckContext, examination: CheckResults
    ) -> dict[str, CheckResult]:
        results = {}
        for name in names:
            start = time_ns()
            results[name] = self.run_check(name, context)
            examination.times[name] = start, time_ns()
        return results

    def run_check(self, name: str, context: CheckContext) -> CheckResult:
        try:
            check = self._checks[name]
            if name in BUILT_IN and not BUILT_IN[name].reads_item_as_given:
                context = without_approved_wording(context)
                if (shortened := context.cached(without_unrelated_results)) and _is_clear(
                    result := check(shortened)
                ):
                    return _named(result, name)
            return _named(check(context), name)
        except (Exception, SystemExit) as error:
            return _crash(name, error)


def _is_clear(result: CheckResult) -> bool:
    is_passed = result.status in (Status.PASS, Status.NOT_APPLICABLE)
    return is_passed and (result.score is None or result.score >= SAMPLE_UNDER_SCORE)


def _crash(check: str, error: BaseException) -> CheckResult:
    if isinstance(error, ValidationError) and any(
        detail["type"] == MALFORMED_FAIL for detail in error.errors()
    ):
        return _named(INVALID_FAIL, check)
    # Only the type is kept: the message may quote the answer.
    message = f"The check raised {type(error).__name__}, so it gave no result."
    frames = extract_tb(error.__traceback__)
    if frame := next((frame for frame in frames if not Path(frame.filename).is_relative_to(_PACKAGE)), None):
        message += f" The error is at line {frame.lineno} of {Path(frame.filename).name}."
    finding = Finding(check=check, code="CHECK_CRASHED", message=message)
    return CheckResult(status=Status.ERROR, risk=1, findings=(finding,))


def _named(result: CheckResult, check: str) -> CheckResult:
    """Return the result with the check's name on each finding and note, and at most `_MOST_KEPT` of each."""
    if not result.findings and not result.notes:
        return result
    findings, notes = (
        tuple(finding.model_copy(update={"check": check}) for finding in group[:_MOST_KEPT])
        for group in (result.findings, result.notes)
    )
    return result.model_copy(update={"findings": findings, "notes": notes})


def _run_custom(function: custom.UserCheck, context: CheckContext) -> CheckResult:
    return custom.run(function, context.item)


def digest_of(function: Callable[..., Any]) -> str:
    """Return a digest of the source of the function's module, to serve as the function's version.

    So after an edit of the module, earlier decisions are not reused.
    """
    try:
        source = inspect.getsource(inspect.getmodule(function) or function)
    except (OSError, TypeError):
        return "unknown"
    return sha256(source.encode()).hexdigest()[:12]
