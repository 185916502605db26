"""Run the examples that a policy gives for its rules and for its own checks. Nothing is recorded."""

from collections.abc import Iterator
from datetime import date
from typing import Literal

from assurance.checks import custom
from assurance.checks.observed import Observed
from assurance.checks.rule import CHECK, Examples, Rule, RuleExample, When
from assurance.checks.verification_request import request_for
from assurance.model.item import Item
from assurance.model.results import CheckResult, FrozenModel, Status
from assurance.pipeline.check_runner import CheckRunner
from assurance.pipeline.verifier_runner import VerifierRunner
from assurance.policy.model import Policy

Outcome = Literal["breaks", "passes", "not_checked"]

_OUTCOMES: dict[Status, Outcome] = {
    Status.FAIL: "breaks",
    Status.WARN: "breaks",
    Status.PASS: "passes",
    Status.NOT_APPLICABLE: "passes",
}


class ExampleResult(FrozenModel):
    answer: str
    expected: Outcome
    outcome: Outcome
    detail: str


class TestedRule(FrozenModel):
    id: str
    """A rule's id, or a check's name."""
    title: str
    examples: tuple[ExampleResult, ...]

    @property
    def wrong(self) -> list[ExampleResult]:
        return [example for example in self.examples if example.outcome != example.expected]


def run_examples(policy: Policy, as_of: date) -> Iterator[TestedRule]:
    """Yield one result for each rule and each of the firm's own checks, even if it has no examples.

    The policy's verifier is asked about conditions. Raises `PolicyError` if a function cannot be imported.
    """
    runner = CheckRunner(policy, {})
    verifier = VerifierRunner(runner)
    for rule in policy.rules:
        yield TestedRule(id=rule.id, title=rule.title, examples=_run_rule(rule, runner, verifier, as_of))
    for name, settings in policy.checks.items():
        if isinstance(settings, custom.Settings):
            results = (
                _result(expected, item, runner.run_check(name, runner.context(item, as_of, None)))
                for expected, item in _items(settings.examples, When(), policy)
            )
            yield TestedRule(id=name, title=runner.purposes[name], examples=results)


def _run_rule(rule: Rule, runner: CheckRunner, verifier: VerifierRunner, as_of: date) -> list[ExampleResult]:
    """Run the rule's examples with only that rule, so that no other rule hides or adds a finding."""
    runner = runner.with_policy(runner.policy.model_copy(update={"rules": (rule,)}))
    results = []
    for expected, item in _items(rule.examples, rule.when, runner.policy):
        context = runner.context(item, as_of, None)
        backend, request = verifier.backend, request_for(context, with_claims=False)
        if backend and request and not backend.refuse(runner.policy.class_of(item) or "SENSITIVE"):
            verification = verifier.client.send(backend, request, patient=True).result().verification
            context = context.with_observed(Observed(verification=verification))
        results.append(_result(expected, item, runner.run_check(CHECK, context)))
    return results


def _items(examples: Examples, when: When, policy: Policy) -> Iterator[tuple[Outcome, Item]]:
    groups: dict[Outcome, tuple[RuleExample, ...]] = {"breaks": examples.breaks, "passes": examples.passes}
    for expected, group in groups.items():
        for example in group:
            item = Item(
                id="example",
                content=example.answer,
                question=example.question or next(iter(when.question_terms), None),
                audience=example.audience or next(iter(when.audiences), None),
                operation=example.operation or next(iter(when.operations), "answer"),
                data_class=example.data_class or next(iter(when.classes), policy.data_class or "PUBLIC"),
            )
            yield expected, item


def _result(expected: Outcome, item: Item, result: CheckResult) -> ExampleResult:
    detail = " ".join(
        dict.fromkeys(
            finding.message + (f' At: "{item.content[slice(*finding.span)]}"' if finding.span else "")
            for finding in result.findings
        )
    )
    default_detail = "It does not apply to this answer." if result.status is Status.NOT_APPLICABLE else ""
    outcome = _OUTCOMES.get(result.status, "not_checked")
    return ExampleResult(
        answer=item.content, expected=expected, outcome=outcome, detail=detail or default_detail
    )
