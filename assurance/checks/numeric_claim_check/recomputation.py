"""Recompute the figures that no source states, from written steps or by searching for a calculation."""

from dataclasses import replace

from assurance.checks.base import CheckContext
from assurance.checks.evidence import is_conversation
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.arithmetic import Derivation, itself, nested
from assurance.checks.numeric_claim_check.claim import AnswerFigure
from assurance.checks.numeric_claim_check.derivation import DerivationSearch
from assurance.checks.numeric_claim_check.evidence import SourceFigures
from assurance.checks.numeric_claim_check.matching import (
    competes,
    is_about,
    is_miscopied,
    reads_out_a_field,
)
from assurance.checks.numeric_claim_check.ownership import without_other_records
from assurance.checks.numeric_claim_check.results import (
    DOUBTS,
    FAULTS,
    FigureOutcome,
    FigureResult,
    FigureStatus,
)
from assurance.checks.numeric_claim_check.steps import (
    UNSUPPORTED,
    Operand,
    Steps,
    Value,
    copied,
    gives,
    is_of_another_year,
    recomputed,
)
from assurance.checks.numeric_claim_check.working import MAX_SHOWN, constant, worked_out
from assurance.text.figures import Figure, Kind
from assurance.text.figures.expressions import Side
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.figure import LABEL

_MAX_WORKINGS = 40
_MAX_ROUNDS = 3
MAX_FORMULA_CHARS = 200
OTHER_YEAR = "year"
"""The `detail` of a figure that belongs to another year. No calculation may clear such a figure."""


def _is_a_sum(derivation: Derivation) -> bool:
    return set(derivation.formula).isdisjoint("-×/^")


class Recomputation:
    """Recomputes the answer's figures. It must get them in order, since each may depend on earlier ones."""

    def __init__(self, context: CheckContext) -> None:
        self._evidence = context.cached(SourceFigures)
        self._is_conversation = context.cached(is_conversation)
        self._shown: list[SourceFigure] = []
        self._worked_out: dict[SourceFigure, Derivation] = {}
        self._steps = Steps()
        self._operands: dict[int, Operand] = {}
        """Each supported figure of the answer, by its `id`."""
        self._last_sum: Value | None = None
        self._unfounded: set[SourceFigure] = set()
        """The results of calculations with an unsupported operand.

        They must not support that operand in turn.
        """

    def is_analysis(self, claim: AnswerFigure) -> bool:
        return self._evidence.has_accounts or (claim.is_in_a_calculation and not self._is_conversation)

    def of_its_sum(self, claim: AnswerFigure) -> FigureOutcome | None:
        """Judge a figure after an equals sign, or an operand that an earlier step gave.

        Otherwise return None.
        """
        if claim.is_result and self._last_sum:
            value = gives(self._last_sum, claim)
            return self._repeated(claim, value) if value else FigureOutcome(FigureStatus.MISCALCULATED)
        value = self._steps.giving(claim) if claim.is_operand else None
        return self._repeated(claim, value) if value and value.how else None

    def of_any_step(self, claim: AnswerFigure) -> FigureOutcome | None:
        value = self._steps.giving(claim)
        return self._repeated(claim, value) if value else None

    def note_found(self, figure: Figure, fact: SourceFigure) -> None:
        self._shown.append(fact)
        if figure.kind is Kind.AMOUNT:
            self._keep(figure, copied(figure, fact)._replace(fact=fact), fact)

    def _keep(self, figure: Figure, value: Value, fact: SourceFigure) -> None:
        self._operands[id(figure)] = Operand(figure, value, fact)
        self._steps.keep(value)

    def work_out(self, side: Side, results: list[FigureResult]) -> None:
        """Recompute a calculation as it is written, so that only the first wrong step gives a finding."""
        operands = {}
        for position in side.positions:
            figure, status, facts = (
                results[position].figure,
                results[position].status,
                results[position].facts,
            )
            fact = facts[0] if facts and status not in FAULTS - {FigureStatus.QUESTION_ONLY} else None
            operands[position] = self._operands.get(id(figure)) or Operand(figure, copied(figure, None), fact)
        self._last_sum = self._steps.work_out(side, operands)

    def _repeated(self, claim: AnswerFigure, value: Value) -> FigureOutcome:
        if value.how and is_of_another_year(value, claim) and not claim.is_result:
            return FigureOutcome(FigureStatus.OTHER_SUBJECT, value.how.operands[:1], OTHER_YEAR)
        if value.how:
            return self._recorded(claim, value.how, value)
        self._operands[id(claim.figure)] = Operand(claim.figure, value, value.fact)
        return FigureOutcome(FigureStatus.FOUND, (value.fact,) if value.fact else ())

    def with_working(self, results: list[FigureResult]) -> list[FigureResult]:
        """Recompute the figures that are still unsupported. A figure may depend on a later figure."""
        results, tried = list(results), 0
        for _ in range(_MAX_ROUNDS):
            open_places = [
                index
                for index, result in enumerate(results)
                if result.status in DOUBTS and result.detail not in (OTHER_YEAR, "direction")
            ]
            progress = False
            for index in open_places[: _MAX_WORKINGS - tried]:
                tried += 1
                if (claim := results[index].claim) and (outcome := self._worked(claim, index, results)):
                    results[index], progress = results[index]._replace(**outcome._asdict()), True
            if not progress:
                break
        return results

    def _worked(self, claim: AnswerFigure, index: int, results: list[FigureResult]) -> FigureOutcome | None:
        if not claim.is_operand and (outcome := self.of_any_step(claim)):
            return outcome
        if not (self._is_conversation or self._evidence.has_accounts) or (
            self._is_concluded(claim) and claim.repeats_a_step
        ):
            return None
        around = range(max(0, index - 2 * MAX_SHOWN), min(len(results), index + MAX_SHOWN))
        pool = self._evidence.pool(claim)
        states_another = any(
            is_about(claim, fact) and competes(claim, fact) for fact in pool if not fact.labelled
        )
        states_another = states_another or reads_out_a_field(claim, pool)
        # A round figure follows from something in almost any conversation.
        is_round = claim.figure.kind is Kind.AMOUNT and len(f"{abs(claim.figure.value):g}".strip("0.")) <= 2
        is_a_round_report = is_round and claim.statement.kinds.action >= 0.5
        if states_another or is_a_round_report or is_miscopied(claim, pool):
            return None
        nearest = sorted(around, key=lambda other: abs(other - index) + (other > index) / 2)[1:]
        if (
            self._is_concluded(claim)
            and claim.is_short
            and not cues.named_operations(claim.wording) & cues.Operation.CHANGE
        ):
            nearest = [other for other in nearest if results[other].statement is claim.statement]
        shown = [fact for other in nearest if (fact := self._as_operand(results[other]))]
        if cues.periods(claim.wording) & {"year", "month"} and claim.figure.unit.dimension == "money":
            shown.append(constant(12))
        if not self._is_conversation or (claim.is_in_a_calculation and self._evidence.has_accounts):
            derivation = worked_out(
                claim.figure, [fact for fact in shown if fact.source >= 0], [], is_strict=True
            )
        else:
            unshown = self._evidence.likeliest_operands(claim, without_other_records(claim, pool))
            derivation = worked_out(claim.figure, [*shown, *reversed(self._evidence.asked[-4:])], unshown)
        return self._recorded(claim, derivation) if derivation else None

    def _as_operand(self, result: FigureResult) -> SourceFigure | None:
        """Return a supported figure of the answer as an operand, in the unit that the answer gives it."""
        figure = result.figure
        if result.status is FigureStatus.DERIVED:
            fact = self._operands[id(figure)].fact
            return None if fact in self._unfounded else fact
        if result.status is FigureStatus.CASUAL and figure.noun != LABEL:
            return replace(constant(figure.value), figure=figure)
        if not result.facts or result.status in FAULTS - {FigureStatus.QUESTION_ONLY}:
            return None
        return replace(result.facts[0], figure=figure, scales=(1,))

    def searched(self, claim: AnswerFigure, pool: list[SourceFigure]) -> FigureOutcome | None:
        """Search for the figure among the calculations that the wording names."""
        is_in_passing = self._is_conversation and not (
            self._evidence.has_accounts or cues.names_interest(claim.sentence)
        )
        if (
            claim.figure.kind is not Kind.AMOUNT
            or is_in_passing
            or (claim.is_operand and self._evidence.has_accounts)
        ):
            return None
        if self._is_concluded(claim) and (claim.follows_the_steps or claim.repeats_a_step or claim.is_short):
            return None
        # The many figures of a calculation would combine to almost any other.
        shown = [] if claim.is_in_a_calculation and self._evidence.has_accounts else self._shown
        derivation = DerivationSearch(claim, pool, self._evidence.asked, shown).find()
        if not derivation or is_miscopied(claim, pool) or self._counts_twice(derivation):
            return None
        return self._recorded(claim, derivation)

    def _counts_twice(self, derivation: Derivation) -> bool:
        """Return whether the derivation adds a total to one of that total's own parts."""
        totals = (self._worked_out.get(fact) for fact in derivation.operands)
        return _is_a_sum(derivation) and any(
            total and _is_a_sum(total) and not set(total.operands).isdisjoint(derivation.operands)
            for total in totals
        )

    def _is_concluded(self, claim: AnswerFigure) -> bool:
        """Return whether the figure accompanies an analysis's written steps, and should come from one."""
        return (
            (claim.is_in_a_calculation or claim.is_converted)
            and self.is_analysis(claim)
            and not claim.is_operand
        )

    def _recorded(
        self, claim: AnswerFigure, derivation: Derivation, value: Value | None = None
    ) -> FigureOutcome:
        """Record a derived figure, so that a later formula can be traced through it to the sources."""
        steps = [self._worked_out.get(fact) or itself(fact) for fact in derivation.operands]
        formula, operands = nested(derivation.formula, steps)
        result = SourceFigure(claim.figure, (0, 0), claim.written, [claim.figure], source=operands[0].source)
        is_short = len(formula) < MAX_FORMULA_CHARS
        self._worked_out[result] = (
            derivation._replace(formula=formula, operands=operands) if is_short else itself(result)
        )
        if UNSUPPORTED in derivation.formula or not self._unfounded.isdisjoint(derivation.operands):
            self._unfounded.add(result)
        else:
            self._shown.append(result)
        if value:
            self._operands[id(claim.figure)] = Operand(claim.figure, value, result)
        else:
            self._keep(claim.figure, recomputed(claim, derivation), result)
        return FigureOutcome(FigureStatus.DERIVED, operands, formula)
