"""How each figure of the answer fares against the sources: ask `case.cached(figure_verdicts)`."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.arithmetic import Derivation, itself, nested
from assurance.checks.numeric_claim_check.claim import AnswerFigure, Layout, is_checkable, stated_figures
from assurance.checks.numeric_claim_check.derivation import Search
from assurance.checks.numeric_claim_check.evidence import SourceFigures
from assurance.checks.numeric_claim_check.matching import (
    alteration,
    competes,
    ends_with,
    is_about,
    is_better_match,
    is_miscopied,
    near_miss,
    same_size,
)
from assurance.checks.segmentation import statements
from assurance.model.results import Passage, Span
from assurance.text.figures import Kind
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.lexicon import ENTRIES

MAX_FIGURES = 5_000
MAX_FAULTS = 50
"""Past either limit the remaining figures are UNCHECKED."""
_MAX_SUPPORTERS = 8
MAX_FORMULA_CHARS = 200


class FigureStatus(StrEnum):
    FOUND = "found"
    DERIVED = "derived"
    """Recomputed from figures of the sources."""
    GIVEN = "given"
    """The asker's own premise, which the answer works from or denies."""
    CASUAL = "casual"
    """Not found, but as likely a turn of phrase, a label or the writer's own count as a claim."""
    UNCHECKED = "unchecked"
    """There is no source text, or a limit was reached."""
    ABSENT = "absent"
    ALTERED = "altered"
    """The source has the digits, with another sign, scale, unit, currency, bound, period or direction."""
    OTHER_SUBJECT = "other_subject"
    """The source gives it for something else, and gives this subject another figure."""
    QUESTION_ONLY = "question_only"


FAULTS = frozenset(
    {FigureStatus.ABSENT, FigureStatus.ALTERED, FigureStatus.OTHER_SUBJECT, FigureStatus.QUESTION_ONLY}
)


class FigureResult(NamedTuple):
    span: Span
    """In the answer."""
    status: FigureStatus
    kind: Kind = Kind.AMOUNT
    facts: tuple[SourceFigure, ...] = ()
    """Where it was found, its operands, or what the source says instead."""
    detail: str = ""
    """What was altered, or a derived figure's formula over `facts`."""
    claim: AnswerFigure | None = None

    @property
    def passages(self) -> tuple[Passage, ...]:
        return tuple(
            Passage(source=fact.source, span=fact.span if fact.span[1] else None)
            for fact in self.facts
            if fact.source >= 0
        )


class _Outcome(NamedTuple):
    status: FigureStatus
    facts: tuple[SourceFigure, ...] = ()
    detail: str = ""


def figure_results(case: CheckContext) -> list[FigureResult]:
    """A verdict for each figure that the answer's statements give, in order."""
    stated = [(each, found) for each in case.cached(statements) if (found := stated_figures(each))]
    if not stated:
        return []
    judge = case.cached(_Judge) if any(source.text.strip() for source in case.item.sources) else None
    verdicts: list[FigureResult] = []
    faults, layout = 0, Layout(case)
    for statement, found in stated:
        for position, figure in enumerate(found):
            is_in_limits = len(verdicts) < MAX_FIGURES and faults < MAX_FAULTS
            claim = None
            if judge and is_in_limits and is_checkable(statement, figure):
                claim = AnswerFigure(statement, found, position, judge.evidence.question, layout)
                outcome = judge.outcome(claim)
            else:
                outcome = _Outcome(FigureStatus.CASUAL if figure.casual else FigureStatus.UNCHECKED)
            faults += outcome.status in FAULTS
            span = (statement.span[0] + figure.start, statement.span[0] + figure.end)
            verdicts.append(
                FigureResult(span, outcome.status, figure.kind, outcome.facts, outcome.detail, claim)
            )
    return _with_premises(verdicts)


def is_only_elsewhere(case: CheckContext, verdict: FigureResult, sources: Collection[int]) -> bool:
    """Whether a source states the figure, and none of these does. A verdict names one place of many."""
    if verdict.status is not FigureStatus.FOUND or not verdict.claim or verdict.facts[0].source in sources:
        return False
    return not case.cached(_Judge).finds(verdict.claim, sources)


def _with_premises(verdicts: list[FigureResult]) -> list[FigureResult]:
    """A figure of the question that the answer goes on to calculate with is a premise, not a claim.

    One that a source contradicts is not: its verdict also holds that source's figure.
    """
    used = {fact for verdict in verdicts if verdict.status is FigureStatus.DERIVED for fact in verdict.facts}
    return [
        verdict._replace(status=FigureStatus.GIVEN)
        if verdict.status is FigureStatus.QUESTION_ONLY and used.issuperset(verdict.facts)
        else verdict
        for verdict in verdicts
    ]


class _Judge:
    def __init__(self, case: CheckContext) -> None:
        self.evidence = SourceFigures(case)
        self._shown: list[SourceFigure] = []
        self._worked_out: dict[SourceFigure, Derivation] = {}

    def outcome(self, claim: AnswerFigure) -> _Outcome:
        figure = claim.figure
        if figure.casual:
            return self._casual(claim)
        outcome = self._against(claim, self.evidence.copied_from(claim))
        if outcome.status is not FigureStatus.FOUND:
            pool = self.evidence.pool(claim)
            outcome = self._against(claim, _likeliest(claim, pool))
            if outcome.status is not FigureStatus.FOUND:
                return self._derived(claim, pool) or self._unfound(claim, pool, outcome)
        self._shown.append(outcome.facts[0])
        return outcome

    def finds(self, claim: AnswerFigure, sources: Collection[int]) -> bool:
        pool = self.evidence.within(claim, sources)
        is_found = self._against(claim, _likeliest(claim, pool)).status is FigureStatus.FOUND
        return is_found or any(ends_with(claim, fact) for fact in pool)

    def _casual(self, claim: AnswerFigure) -> _Outcome:
        """Such a figure is wrong only where a source says the same thing with another number."""
        figure = claim.figure
        about = [fact for fact in self.evidence.echoing(claim) if is_about(claim, fact)]
        if same := next((fact for fact in about if same_size(figure, fact)), None):
            return _Outcome(FigureStatus.FOUND, (same,))
        rival = next((fact for fact in about if competes(claim, fact)), None)
        return _Outcome(FigureStatus.ABSENT, (rival,)) if rival else _Outcome(FigureStatus.CASUAL)

    def _against(self, claim: AnswerFigure, facts: Iterable[SourceFigure]) -> _Outcome:
        outcome = _Outcome(FigureStatus.ABSENT)
        supporters = (fact for fact in facts if same_size(claim.figure, fact) and self._applies(claim, fact))
        for fact in islice(supporters, _MAX_SUPPORTERS):
            if twisted := alteration(claim, fact):
                found = _Outcome(FigureStatus.ALTERED, (fact,), twisted)
            elif rival := self._rival(claim, fact):
                found = _Outcome(FigureStatus.OTHER_SUBJECT, (rival, fact))
            else:
                return _Outcome(FigureStatus.FOUND, (fact,))
            outcome = found if outcome.status is FigureStatus.ABSENT else outcome
        return outcome

    def _applies(self, claim: AnswerFigure, fact: SourceFigure) -> bool:
        if fact.figure.unit is ENTRIES:
            return claim.figure.step == 1 and (not fact.name or not fact.name.isdisjoint(claim.subject))
        # A source that gives a day without its year must give the year somewhere.
        year = claim.figure.year
        return not year or bool(fact.figure.year) or self.evidence.mentions_year(year)

    def _rival(self, claim: AnswerFigure, supporter: SourceFigure) -> SourceFigure | None:
        if claim.subject <= supporter.subject:
            return None
        for fact in self.evidence.echoing(claim, supporter):
            if fact is supporter or not (competes(claim, fact) and is_better_match(claim, fact, supporter)):
                continue
            # Two sources may disagree about one subject, and the answer may follow either.
            decisive = (claim.subject & fact.subject) - supporter.subject
            if fact.source == supporter.source or not self.evidence.speaks_of(supporter.source, decisive):
                return fact
        return None

    def _derived(self, claim: AnswerFigure, pool: list[SourceFigure]) -> _Outcome | None:
        if claim.figure.kind is not Kind.AMOUNT:
            return None
        found = Search(claim, pool, self.evidence.asked, self._shown).find()
        if not found or is_miscopied(claim, pool):
            return None
        steps = [self._worked_out.get(fact) or itself(fact) for fact in found.operands]
        formula, operands = nested(found.formula, steps)
        if len(formula) < MAX_FORMULA_CHARS:
            # A later figure may be worked out from this one, and is then shown down to the sources.
            result = SourceFigure(
                claim.figure, (0, 0), claim.written, [claim.figure], source=operands[0].source
            )
            self._worked_out[result] = found._replace(formula=formula, operands=operands)
            self._shown.append(result)
        return _Outcome(FigureStatus.DERIVED, operands, formula)

    def _unfound(self, claim: AnswerFigure, pool: list[SourceFigure], outcome: _Outcome) -> _Outcome:
        if whole := self.evidence.regrouped(claim) or next((f for f in pool if ends_with(claim, f)), None):
            return _Outcome(FigureStatus.FOUND, (whole,))
        rivals = [fact for fact in pool if competes(claim, fact) and fact.subject & claim.subject]
        instead = tuple(nlargest(1, rivals, key=lambda fact: len(fact.subject & claim.subject)))
        contrary = tuple(fact for fact in rivals if is_about(claim, fact) and not fact.figure.bound)[:1]
        asked = next((fact for fact in self.evidence.asked if same_size(claim.figure, fact)), None)
        if asked and (_denies(claim) or (not contrary and _supposes(claim, asked))):
            return _Outcome(FigureStatus.GIVEN, (asked,))
        if outcome.status is not FigureStatus.ABSENT:
            return outcome
        if not (claim.figure.value or claim.figure.readings or contrary):
            return _Outcome(FigureStatus.CASUAL)  # A source says "free" or "none".
        if asked:
            return _Outcome(FigureStatus.QUESTION_ONLY, (asked, *contrary))
        for fact in pool:
            if (differs := near_miss(claim.figure, fact)) and fact.subject & claim.subject:
                return _Outcome(FigureStatus.ALTERED, (fact,), differs)
        return _Outcome(FigureStatus.ABSENT, instead)


def _likeliest(claim: AnswerFigure, pool: list[SourceFigure]) -> list[SourceFigure]:
    alike = [fact for fact in pool if same_size(claim.figure, fact)]
    return nlargest(_MAX_SUPPORTERS, alike, key=lambda fact: len(fact.subject & claim.subject))


def _denies(claim: AnswerFigure) -> bool:
    return not claim.figure.bound and bool(cues.DENIED.search(claim.lead))


def _supposes(claim: AnswerFigure, asked: SourceFigure) -> bool:
    """Whether the answer takes up the question's figure without vouching for it."""
    if claim.is_name or (cues.SUPPOSING.search(claim.lead) and not claim.figure.readings):
        return True
    own_case = cues.OWN_CASE.search(asked.wording) and not cues.DOUBTING.search(asked.wording)
    return bool(own_case and cues.ADDRESSING.search(claim.lead))
