"""Compare each figure of the answer with the sources. Use `context.cached(figure_results)`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from heapq import nlargest
from itertools import islice

from assurance.checks.base import CheckContext
from assurance.checks.evidence import documents, is_conversation
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.cells import TableCells
from assurance.checks.numeric_claim_check.claim import AnswerFigure, is_checkable
from assurance.checks.numeric_claim_check.conventions import is_conventional
from assurance.checks.numeric_claim_check.evidence import SourceFigures
from assurance.checks.numeric_claim_check.layout import AnswerLayout
from assurance.checks.numeric_claim_check.matching import (
    alteration,
    competes,
    ends_with,
    is_about,
    is_another_line,
    is_better_match,
    is_coincidence,
    moves_the_other_way,
    near_miss,
    same_size,
)
from assurance.checks.numeric_claim_check.named_days import has_wrong_weekday, is_named_day
from assurance.checks.numeric_claim_check.ownership import is_of_another_kind, is_swapped
from assurance.checks.numeric_claim_check.periods import of_the_year_meant
from assurance.checks.numeric_claim_check.recomputation import OTHER_YEAR, Recomputation
from assurance.checks.numeric_claim_check.results import FAULTS, FigureOutcome, FigureResult, FigureStatus
from assurance.checks.records import misplaced_values
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.lexicon import ENTRIES, MEASURE_WORDS

MAX_FIGURES = 5_000
MAX_FAULTS = 50
"""Past either limit the remaining figures are UNCHECKED."""
_MAX_SUPPORTERS = 8


def figure_results(context: CheckContext) -> list[FigureResult]:
    """Return a result for each figure in the answer's statements, in order."""
    layout = AnswerLayout(context)
    if not layout.sentences:
        return []
    judge = context.cached(_Judge)
    if judge.evidence.may_have_scales:
        layout.allow_omitted_scales()
    results: list[FigureResult] = []
    faults = 0
    for sentence in layout.sentences:
        statement = sentence.statement
        for position, figure in enumerate(sentence.figures):
            is_in_limits = len(results) < MAX_FIGURES and faults < MAX_FAULTS
            claim = None
            if position in sentence.constants:
                outcome = FigureOutcome(FigureStatus.GIVEN)
            elif is_in_limits and is_checkable(statement, figure):
                claim = AnswerFigure(sentence, position, judge.evidence.question, layout)
                outcome = judge.outcome(claim)
            else:
                outcome = FigureOutcome(FigureStatus.CASUAL if figure.casual else FigureStatus.UNCHECKED)
            faults += outcome.status in FAULTS
            span = statement.place_of(figure.span)
            results.append(
                FigureResult(span, outcome.status, figure, statement, outcome.facts, outcome.detail, claim)
            )
            if is_in_limits and (side := sentence.sums.get(position)):
                judge.sums.work_out(side, results[-1 - position :])
    return _with_premises(judge.sums.with_working(_with_records(context, results)))


def works_with_figures(context: CheckContext) -> bool:
    """Return whether the answer writes out a calculation, or its sources are financial accounts."""
    sums = (
        result.claim for result in context.cached(figure_results) if result.status is FigureStatus.DERIVED
    )
    is_worked = not context.cached(is_conversation) and any(
        claim and claim.is_in_a_calculation for claim in sums
    )
    return is_worked or context.cached(TableCells).has_accounts


def is_only_elsewhere(context: CheckContext, verdict: FigureResult, sources: Collection[int]) -> bool:
    """Return whether a source states the figure, but none of these sources does.

    A result names only one of the places that state the figure, so these sources are searched again.
    """
    if verdict.status is not FigureStatus.FOUND or not verdict.claim or verdict.facts[0].source in sources:
        return False
    return not context.cached(_Judge).finds(verdict.claim, sources)


def _with_records(context: CheckContext, results: list[FigureResult]) -> list[FigureResult]:
    """Mark each figure that was found in a field, but not in the field that its sentence is about."""
    if not any(
        misplaced.status is FigureStatus.FOUND and misplaced.facts[0].is_field for misplaced in results
    ):
        return results
    wrong = {misplaced.span[1]: misplaced for misplaced in context.cached(misplaced_values)}
    for index, result in enumerate(results):
        if (
            result.status is FigureStatus.FOUND
            and result.facts[0].is_field
            and (misplaced := wrong.get(result.span[1]))
        ):
            status = FigureStatus.REPLACED if misplaced.is_replaced else FigureStatus.OTHER_SUBJECT
            facts = tuple(
                replace(result.facts[0], source=place.source, span=place.span or (0, 0))
                for place in misplaced.passages
            )
            results[index] = result._replace(status=status, facts=facts)
    return results


def _with_premises(results: list[FigureResult]) -> list[FigureResult]:
    """Mark as GIVEN each figure of the question that the answer calculates with, since it is a premise.

    A figure that a source contradicts is not marked, since its result also contains the source's figure.
    """
    derived = (result for result in results if result.status is FigureStatus.DERIVED)
    used = {(fact.source, fact.span, fact.text) for result in derived for fact in result.facts}
    return [
        result._replace(status=FigureStatus.GIVEN)
        if result.status is FigureStatus.QUESTION_ONLY
        and used.issuperset((fact.source, fact.span, fact.text) for fact in result.facts)
        else result
        for result in results
    ]


class _Judge:
    def __init__(self, context: CheckContext) -> None:
        self.evidence = context.cached(SourceFigures)
        self._has_text = any(source.text.strip() for source in context.cached(documents))
        self._is_conversation = context.cached(is_conversation)
        self.sums = Recomputation(context)

    def outcome(self, claim: AnswerFigure) -> FigureOutcome:
        if claim.figure.casual:
            return self._casual(claim)
        if moves_the_other_way(claim):
            return FigureOutcome(FigureStatus.ALTERED, (), "direction")
        if worked := self.sums.of_its_sum(claim):
            return worked
        outcome = self._against(claim, self.evidence.copied_from(claim))
        if outcome.status is not FigureStatus.FOUND:
            is_the_wrong_operand = claim.is_operand and outcome.detail == OTHER_YEAR
            if not is_the_wrong_operand and (worked := self.sums.of_any_step(claim)):
                return worked
            pool = self.evidence.pool(claim)
            outcome = self._against(claim, _likeliest(claim, pool))
            if outcome.status is not FigureStatus.FOUND:
                return self._unstated(claim, pool, outcome)
        if has_wrong_weekday(claim.statement.whole, claim.figure, outcome.facts[0].figure):
            return FigureOutcome(FigureStatus.ALTERED, outcome.facts, "day of the week")
        self.sums.note_found(claim.figure, outcome.facts[0])
        return outcome

    def _unstated(
        self, claim: AnswerFigure, pool: list[SourceFigure], outcome: FigureOutcome
    ) -> FigureOutcome:
        if self.sums.is_analysis(claim) and is_conventional(claim, self.evidence):
            return FigureOutcome(FigureStatus.GIVEN)
        if outcome.detail != OTHER_YEAR:
            outcome = self.sums.searched(claim, pool) or self._unfound(claim, pool, outcome)
        return (
            FigureOutcome(FigureStatus.UNCHECKED)
            if outcome.status in FAULTS and not self._has_text
            else outcome
        )

    def finds(self, claim: AnswerFigure, sources: Collection[int]) -> bool:
        pool = self.evidence.within(claim, sources)
        is_found = self._against(claim, _likeliest(claim, pool)).status is FigureStatus.FOUND
        return is_found or any(ends_with(claim, fact) for fact in pool)

    def _casual(self, claim: AnswerFigure) -> FigureOutcome:
        """Judge a casual figure. It is wrong only if a source says the same thing with another number."""
        figure = claim.figure
        about = [fact for fact in self.evidence.echoing(claim) if is_about(claim, fact)]
        if same := next((fact for fact in about if same_size(figure, fact)), None):
            return FigureOutcome(FigureStatus.FOUND, (same,))
        rival = next((fact for fact in about if competes(claim, fact)), None)
        if rival and any(
            fact.figure.unit is ENTRIES and self._applies(claim, fact) and same_size(figure, fact)
            for fact in self.evidence.pool(claim)
        ):
            return FigureOutcome(FigureStatus.CASUAL)  # It counts the entries of a list.
        return FigureOutcome(FigureStatus.ABSENT, (rival,)) if rival else FigureOutcome(FigureStatus.CASUAL)

    def _against(self, claim: AnswerFigure, facts: Iterable[SourceFigure]) -> FigureOutcome:
        outcome = FigureOutcome(FigureStatus.ABSENT)
        supporters = (fact for fact in facts if same_size(claim.figure, fact) and self._applies(claim, fact))
        for fact in islice(supporters, _MAX_SUPPORTERS):
            if not claim.is_operand and (altered := alteration(claim, fact)):
                mismatch = FigureOutcome(FigureStatus.ALTERED, (fact,), altered)
            elif cell := of_the_year_meant(claim, fact, self.evidence.cells.row_of(fact)):
                mismatch = FigureOutcome(
                    FigureStatus.OTHER_SUBJECT, (cell, fact), OTHER_YEAR * (not claim.is_short)
                )
            elif rival := self._rival(claim, fact):
                mismatch = FigureOutcome(FigureStatus.OTHER_SUBJECT, (rival, fact))
            elif not claim.is_operand and is_of_another_kind(claim, fact, self.evidence):
                mismatch = FigureOutcome(FigureStatus.OTHER_SUBJECT, (fact,))
            else:
                return FigureOutcome(FigureStatus.FOUND, (fact,))
            outcome = mismatch if outcome.status is FigureStatus.ABSENT else outcome
        return outcome

    def _applies(self, claim: AnswerFigure, fact: SourceFigure) -> bool:
        if fact.figure.unit is ENTRIES:
            # Chinese words do not match a list's English key.
            is_named = (
                not fact.name or not fact.name.isdisjoint(claim.subject) or claim.figure.noun in MEASURE_WORDS
            )
            return claim.figure.step == 1 and is_named
        if is_another_line(claim, fact) or (self._is_conversation and is_coincidence(claim, fact)):
            return False
        # A source that gives a day without its year must give the year somewhere.
        year = claim.figure.year
        return not year or bool(fact.figure.year) or self.evidence.mentions_year(year)

    def _rival(self, claim: AnswerFigure, supporter: SourceFigure) -> SourceFigure | None:
        if supporter.is_field or claim.is_operand or claim.subject <= supporter.subject:
            return None
        for fact in self.evidence.echoing(claim, supporter):
            if (
                fact is not supporter
                and competes(claim, fact)
                and (is_better_match(claim, fact, supporter) or is_swapped(claim, fact, supporter))
            ):
                return fact
        return None

    def _unfound(
        self, claim: AnswerFigure, pool: list[SourceFigure], outcome: FigureOutcome
    ) -> FigureOutcome:
        if whole := self.evidence.regrouped(claim) or next((f for f in pool if ends_with(claim, f)), None):
            return FigureOutcome(FigureStatus.FOUND, (whole,))
        if self.evidence.is_the_users_number(claim):
            return FigureOutcome(FigureStatus.GIVEN)
        rivals = [fact for fact in pool if competes(claim, fact) and fact.subject & claim.subject]
        instead = tuple(nlargest(1, rivals, key=lambda fact: len(fact.subject & claim.subject)))
        contrary = tuple(fact for fact in rivals if is_about(claim, fact) and not fact.figure.bound)[:1]
        asked = next((fact for fact in reversed(self.evidence.asked) if same_size(claim.figure, fact)), None)
        if asked and (
            _denies(claim)
            or not claim.is_claimed
            or (not contrary and _supposes(claim, asked, self._is_conversation))
        ):
            return FigureOutcome(FigureStatus.GIVEN, (asked,))
        if outcome.status is not FigureStatus.ABSENT:
            return outcome
        if (
            self._is_conversation
            and not asked
            and is_named_day(claim.figure, self.evidence.messages, self.evidence.today)
        ):
            return FigureOutcome(FigureStatus.GIVEN)
        if not (claim.figure.value or claim.figure.readings or contrary):
            return FigureOutcome(FigureStatus.CASUAL)  # A source says "free" or "none".
        if asked:
            return FigureOutcome(FigureStatus.QUESTION_ONLY, (asked, *contrary))
        for fact in pool:
            if (differs := near_miss(claim.figure, fact)) and fact.subject & claim.subject:
                return FigureOutcome(FigureStatus.ALTERED, (fact,), differs)
        return FigureOutcome(FigureStatus.ABSENT, instead)


def _likeliest(claim: AnswerFigure, pool: list[SourceFigure]) -> list[SourceFigure]:
    alike = [fact for fact in pool if same_size(claim.figure, fact)]
    return nlargest(_MAX_SUPPORTERS, alike, key=lambda fact: len(fact.subject & claim.subject))


def _denies(claim: AnswerFigure) -> bool:
    return not claim.figure.bound and bool(cues.DENIED.search(claim.lead))


def _supposes(claim: AnswerFigure, asked: SourceFigure, is_conversation: bool) -> bool:
    """Return whether the answer uses the question's figure without confirming it."""
    if claim.is_name or (cues.SUPPOSING.search(claim.lead) and not claim.figure.readings):
        return True
    if claim.is_numbered_thing:
        return True
    is_doubted = cues.DOUBTING.search(asked.wording) and not cues.ASKS_PERMISSION.search(asked.wording)
    if is_doubted and (claim.figure.unit.dimension or not is_conversation or claim.statement.agrees):
        return False
    kinds = claim.statement.kinds
    if kinds.recap >= 0.5:
        return True
    if is_conversation:
        return kinds.promise < 0.5 and not cues.ASSERTING.search(claim.lead)
    return bool(cues.OWN_CASE.search(asked.wording) and cues.ADDRESSING.search(claim.lead))
