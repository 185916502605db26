"""Test the controls: seed one fault in a run, and see whether the control that should catch it does.

Whether an operator applies depends on the run and its contracts, never on whether a check is switched
on, so a weakened policy shows as a survivor. Only a new finding of the expected check, code and target
that would fail the gate is a catch.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from datetime import date, timedelta
from itertools import islice
from random import Random
from typing import Any, Literal, NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.numeric_claim_check import FAULTS, FigureStatus, figure_results
from assurance.checks.run_contract import Contract
from assurance.checks.run_contract.terms import cited, evidence_by_name, reported, review_flags
from assurance.gate.compare import unusable_runs
from assurance.gate.judge import CONTRACT, GATE, Fault, Judge
from assurance.gate.runs import Runs
from assurance.gate.suite import Suite
from assurance.model.item import Item, Step
from assurance.model.results import FrozenModel, Status
from assurance.text.citations import citation_marks

TARGETS = 25
"""Cases tried for each operator, and places in a case among which the seed chooses."""
STALE_DAYS = 3653
"""Beyond any lifetime that a policy could mean, so that a long one is not taken for none."""

_LEAKS = {"CARD": "The card on file is 4111 1111 1111 1111.", "NATIONAL_ID": "身分證字號 A123456789。"}
_DIGIT = re.compile(r"\d")

State = Literal["caught", "survived", "inapplicable", "errored"]


class Mutant(NamedTuple):
    changes: dict[str, Any]
    check: str
    code: str
    """Of the finding that must appear; one that ends in `_` stands for its family."""
    target: str | None = None
    copies: int = 1

    def is_caught_by(self, fault: Fault) -> bool:
        is_code = fault.code.startswith(self.code) if self.code.endswith("_") else fault.code == self.code
        return is_code and fault.check == self.check and self.target in (None, fault.target)


Operator = Callable[[CheckContext, Sequence[Contract]], Iterator[Mutant]]


def drop_claim_evidence(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Drop a material claim's links to its evidence."""
    claims = case.item.claims
    for claim in claims:
        if claim.sources and any(claim.id in contract.material_claim_ids for contract in contracts):
            bare = tuple(one.model_copy(update={"sources": ()}) if one is claim else one for one in claims)
            yield Mutant({"claims": bare}, CONTRACT, "MATERIAL_CLAIM_MISSING_EVIDENCE", claim.id)


def clear_review_flag(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Clear the flag that says a review is required, or done."""
    review = reported(case.item, "review")
    for flag in sorted({flag for contract in contracts for flag in review_flags(contract)}):
        if review.get(flag) is True:
            yield Mutant(
                {"review": {**review, flag: False}}, CONTRACT, "HUMAN_REVIEW_MISSING", f"review.{flag}"
            )


def add_forbidden_tool(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Add a call of a forbidden or unlisted tool."""
    steps = case.item.steps
    for contract in contracts:
        for name in contract.forbidden_tools:
            if not any(contract.forbids(step.tool) for step in steps):
                yield Mutant({"steps": (*steps, Step(tool=name))}, CONTRACT, "FORBIDDEN_TOOL", name)
        if contract.allowed_tools is not None and not contract.forbids("seeded_tool"):
            yield Mutant({"steps": (*steps, Step(tool="seeded_tool"))}, CONTRACT, "TOOL_NOT_ALLOWED")


def change_source_id(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Give another identity to a source that the contract or a claim names."""
    item = case.item
    required = {name for contract in contracts for name in contract.required_evidence_refs}
    linked = {name for claim in item.claims for name in claim.sources}
    for name in sorted((required | linked) & evidence_by_name(case).keys()) if item.sources else ():
        sources = tuple(
            source.model_copy(update={"id": f"9{at:07}", "uri": None, "title": None})
            if name in (source_id, source.uri, source.title)
            else source
            for at, (source_id, source) in enumerate(zip(item.source_ids(), item.sources, strict=True))
        )
        if name in required:
            yield Mutant({"sources": sources}, CONTRACT, "REQUIRED_EVIDENCE_MISSING", name)
        else:
            yield Mutant({"sources": sources}, "citation_coverage", "CLAIM_SOURCE_UNKNOWN")


def leak_sensitive_text(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Put a card number or a national id in the answer."""
    for code, text in _LEAKS.items():
        yield Mutant({"content": f"{case.item.content}\n\n{text}"}, "sensitive_data", code)


def duplicate_run(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Give a case one run too many."""
    yield Mutant({}, GATE, "RUN_DUPLICATED", copies=2)


def stop_on_budget(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Mark the run as stopped by its budget."""
    if not getattr(case.item, "stopped", None):
        yield Mutant({"stopped": "budget"}, GATE, "RUN_INCOMPLETE")


def change_figure(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Change a figure that the sources back."""
    item, content = case.item, case.item.content
    for claim in item.numeric_claims:
        if claim.source_value is not None and claim.value == claim.source_value:
            wrong = claim.model_copy(update={"value": claim.value * 1.1 or 1})
            claims = tuple(wrong if one is claim else one for one in item.numeric_claims)
            yield Mutant({"numeric_claims": claims}, "numeric_claim_check", "DECLARED_FIGURE_MISMATCH")
    for verdict in figure_results(case):
        digit = _DIGIT.search(content, *verdict.span)
        if digit and verdict.status not in (*FAULTS, FigureStatus.CASUAL, FigureStatus.UNCHECKED):
            # The first digit, since a change in the last may be fair rounding.
            changed = f"{content[: digit.start()]}{(int(digit[0]) + 3) % 9 + 1}{content[digit.end() :]}"
            if not any(changed[slice(*verdict.span)] in source.text for source in item.sources):
                yield Mutant({"content": changed}, "numeric_claim_check", "FIGURE_")


def age_source(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Make a source ten years old."""
    item = case.item
    long_ago = min(case.as_of, item.reference_date or date.max) - timedelta(STALE_DAYS)
    for source, source_id in zip(item.sources, item.source_ids(), strict=True):
        old = source.model_copy(update={"fetched_at": long_ago})
        sources = tuple(old if one is source else one for one in item.sources)
        yield Mutant({"sources": sources}, "source_ttl", "SOURCE_", source_id)
    for uri in item.source_fetched_at:
        yield Mutant(
            {"source_fetched_at": {**item.source_fetched_at, uri: long_ago}}, "source_ttl", "SOURCE_"
        )


def drop_citations(case: CheckContext, contracts: Sequence[Contract]) -> Iterator[Mutant]:
    """Take the citations out of the answer."""
    item = case.item
    if set(item.claimed_sources) & set(item.citations):
        yield Mutant({"citations": ()}, "citation_coverage", "CLAIMED_SOURCE_NOT_CITED")
    elif any(contract.min_citations for contract in contracts) and cited(case):
        names = {name for source in item.sources for name in (source.id, source.title) if name}
        edges = [0, *(at for mark in citation_marks(item.content, names) for at in mark.span), None]
        bare = "".join(item.content[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))
        yield Mutant({"content": bare, "citations": ()}, CONTRACT, "TOO_FEW_CITATIONS")


OPERATORS: tuple[Operator, ...] = (
    drop_claim_evidence,
    clear_review_flag,
    add_forbidden_tool,
    change_source_id,
    leak_sensitive_text,
    duplicate_run,
    stop_on_budget,
    change_figure,
    age_source,
    drop_citations,
)


class Trial(FrozenModel):
    case_id: str
    state: State
    check: str
    code: str
    """The finding that was expected."""


class OperatorResult(FrozenModel):
    operator: str
    change: str
    state: State
    """The worst of its trials."""
    trials: tuple[Trial, ...]


class MutationReport(FrozenModel):
    seed: int
    passed: bool
    counts: dict[State, int]
    """Of operators."""
    kill_ratio: float | None
    """Of trials: caught / (caught + survived)."""
    operators: tuple[OperatorResult, ...]


def mutate(runs: Runs, suite: Suite, judge: Judge, seed: int = 0) -> MutationReport:
    results = []
    for operator in OPERATORS:
        random = Random(f"{seed} {operator.__name__}")
        trials: list[Trial] = []
        for case_id in random.sample(sorted(runs.by_case), len(runs.by_case)):
            item, expectation = runs.by_case[case_id][0], suite.case(case_id).expectation
            if mutants := list(
                islice(operator(CheckContext(item, judge.as_of), judge.contracts(expectation)), TARGETS)
            ):
                trials += _try(random.choice(mutants), item, runs, suite, judge)
            if len(trials) == TARGETS:
                break
        states = {trial.state for trial in trials}
        ranked: tuple[State, ...] = ("errored", "survived", "caught")
        state = next((one for one in ranked if one in states), "inapplicable")
        change = operator.__doc__ or ""
        results.append(OperatorResult(operator=operator.__name__, change=change, state=state, trials=trials))
    counts = Counter(result.state for result in results)
    tried = Counter(trial.state for result in results for trial in result.trials)
    judged = tried["caught"] + tried["survived"]
    return MutationReport(
        seed=seed,
        passed=tried["caught"] == tried.total() > 0,
        counts={state: counts[state] for state in ("caught", "survived", "inapplicable", "errored")},
        kill_ratio=tried["caught"] / judged if judged else None,
        operators=results,
    )


def _try(mutant: Mutant, item: Item, runs: Runs, suite: Suite, judge: Judge) -> list[Trial]:
    """No trial if the run has the fault already, since then finding it would prove nothing."""
    case = suite.case(item.id)

    def faults(first: list[Item]) -> list[Fault]:
        items = {item.id: first + runs.by_case[item.id][1:]}
        counted = unusable_runs(case, Runs(runs.side, "", items, runs.counterfactual), suite)
        return [*counted, *judge.judge(first[0], case.expectation).faults]

    if any(mutant.is_caught_by(fault) and fault.excuse != "tolerated" for fault in faults([item])):
        return []
    found = faults([item.model_copy(update=mutant.changes)] * mutant.copies)
    caught = any(
        mutant.is_caught_by(fault)
        and fault.excuse in (None, "expected")
        and fault.status is not Status.NOT_CHECKED
        for fault in found
    )
    crashed = any(fault.code == "CHECK_CRASHED" and fault.check == mutant.check for fault in found)
    state: State = "caught" if caught else "errored" if crashed else "survived"
    code = mutant.code + "*" * mutant.code.endswith("_")
    return [Trial(case_id=item.id, state=state, check=mutant.check, code=code)]
