"""How each figure of the answer fares against the sources: ask `case.cached(figure_results)`."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from enum import StrEnum
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.evidence import documents, is_conversation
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
    is_coincidence,
    is_miscopied,
    near_miss,
    reads_out_a_field,
    same_size,
)
from assurance.checks.numeric_claim_check.named_days import has_wrong_weekday, is_named_day
from assurance.checks.numeric_claim_check.working import MAX_SHOWN, constant, worked_out
from assurance.checks.numeric_claim_check.written_sums import written_sums
from assurance.checks.records import misplaced_values
from assurance.checks.segmentation import Statement, answer_sentences
from assurance.model.results import Passage, Span
from assurance.text.figures import Figure, Kind
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.figure import LABEL
from assurance.text.figures.lexicon import ENTRIES, MEASURE_WORDS

MAX_FIGURES = 5_000
MAX_FAULTS = 50
"""Past either limit the remaining figures are UNCHECKED."""
_MAX_SUPPORTERS = 8
_MAX_WORKINGS = 40
_MAX_ROUNDS = 3
MAX_FORMULA_CHARS = 200


class FigureStatus(StrEnum):
    FOUND = "found"
    DERIVED = "derived"
    """Recomputed from figures of the sources."""
    VERIFIED = "verified"
    """A verifier's quote has it, or its formula gives it."""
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
    REPLACED = "replaced"
    """A later call gave another value for the field that has it."""
    QUESTION_ONLY = "question_only"


FAULTS = frozenset(
    {
        FigureStatus.ABSENT,
        FigureStatus.ALTERED,
        FigureStatus.OTHER_SUBJECT,
        FigureStatus.REPLACED,
        FigureStatus.QUESTION_ONLY,
    }
)
_MAY_BE_WORKED_OUT = FAULTS - {FigureStatus.REPLACED}


class FigureResult(NamedTuple):
    span: Span
    """In the answer."""
    status: FigureStatus
    figure: Figure
    statement: Statement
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
    stated = [(each, found) for each in case.cached(answer_sentences) if (found := stated_figures(each))]
    if not stated:
        return []
    judge = case.cached(_Judge)
    verdicts: list[FigureResult] = []
    faults, layout = 0, Layout(case)
    for statement, found in stated:
        for position, figure in enumerate(found):
            is_in_limits = len(verdicts) < MAX_FIGURES and faults < MAX_FAULTS
            claim = None
            if is_in_limits and is_checkable(statement, figure):
                claim = AnswerFigure(statement, found, position, judge.evidence.question, layout)
                outcome = judge.outcome(claim)
            else:
                outcome = _Outcome(FigureStatus.CASUAL if figure.casual else FigureStatus.UNCHECKED)
            faults += outcome.status in FAULTS
            span = statement.place_of(figure.span)
            verdicts.append(
                FigureResult(span, outcome.status, figure, statement, outcome.facts, outcome.detail, claim)
            )
    verdicts = _with_records(case, verdicts)
    return _with_premises(judge.with_working(verdicts) if case.cached(is_conversation) else verdicts)


def is_only_elsewhere(case: CheckContext, verdict: FigureResult, sources: Collection[int]) -> bool:
    """Whether a source states the figure, and none of these does. A verdict names one place of many."""
    if verdict.status is not FigureStatus.FOUND or not verdict.claim or verdict.facts[0].source in sources:
        return False
    return not case.cached(_Judge).finds(verdict.claim, sources)


def _with_records(case: CheckContext, results: list[FigureResult]) -> list[FigureResult]:
    """A figure that was found in a field must be in the field that its sentence speaks of."""
    if not any(one.status is FigureStatus.FOUND and one.facts[0].is_field for one in results):
        return results
    wrong = {one.span[1]: one for one in case.cached(misplaced_values)}
    for at, result in enumerate(results):
        if (
            result.status is FigureStatus.FOUND
            and result.facts[0].is_field
            and (one := wrong.get(result.span[1]))
        ):
            status = FigureStatus.REPLACED if one.is_replaced else FigureStatus.OTHER_SUBJECT
            facts = tuple(
                replace(result.facts[0], source=place.source, span=place.span or (0, 0))
                for place in one.passages
            )
            results[at] = result._replace(status=status, facts=facts)
    return results


def _with_premises(verdicts: list[FigureResult]) -> list[FigureResult]:
    """A figure of the question that the answer goes on to calculate with is a premise, not a claim.

    One that a source contradicts is not: its verdict also holds that source's figure.
    """
    derived = (verdict for verdict in verdicts if verdict.status is FigureStatus.DERIVED)
    used = {(fact.source, fact.span, fact.text) for verdict in derived for fact in verdict.facts}
    return [
        verdict._replace(status=FigureStatus.GIVEN)
        if verdict.status is FigureStatus.QUESTION_ONLY
        and used.issuperset((fact.source, fact.span, fact.text) for fact in verdict.facts)
        else verdict
        for verdict in verdicts
    ]


class _Judge:
    def __init__(self, case: CheckContext) -> None:
        self.evidence = case.cached(SourceFigures)
        self._has_text = any(source.text.strip() for source in case.cached(documents))
        self._is_conversation = case.cached(is_conversation)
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
                derived = (
                    None
                    if self._is_conversation and not cues.names_interest(claim.sentence)
                    else self._derived(claim, pool)
                )
                outcome = derived or self._unfound(claim, pool, outcome)
                is_unchecked = outcome.status in FAULTS and not self._has_text
                return _Outcome(FigureStatus.UNCHECKED) if is_unchecked else outcome
        if has_wrong_weekday(claim.statement.whole, figure, outcome.facts[0].figure):
            return _Outcome(FigureStatus.ALTERED, outcome.facts, "day of the week")
        self._shown.append(outcome.facts[0])
        return outcome

    def with_working(self, results: list[FigureResult]) -> list[FigureResult]:
        """Recompute the figures that are left. One may rest on another that stands after it."""
        results, tried = list(results), 0
        for _ in range(_MAX_ROUNDS):
            open_places = [at for at, one in enumerate(results) if one.status in _MAY_BE_WORKED_OUT]
            progress = False
            for at in open_places[: _MAX_WORKINGS - tried]:
                tried += 1
                if (claim := results[at].claim) and (outcome := self._worked(claim, at, results)):
                    results[at], progress = results[at]._replace(**outcome._asdict()), True
            if not progress:
                break
        return results

    def _worked(self, claim: AnswerFigure, at: int, results: list[FigureResult]) -> _Outcome | None:
        around = range(max(0, at - 2 * MAX_SHOWN), min(len(results), at + MAX_SHOWN))
        own = (results[other] for other in around if results[other].statement is claim.statement)
        for written in written_sums(claim.statement.whole, list(map(self._as_operand, own))):
            if claim.figure.rounds(written.value):
                return self._recorded(claim, written)
        pool = self.evidence.pool(claim)
        states_another = any(
            is_about(claim, fact) and competes(claim, fact) for fact in pool if not fact.labelled
        )
        states_another = states_another or reads_out_a_field(claim, pool)
        # A round figure follows from something in almost any conversation.
        is_round = claim.figure.kind is Kind.AMOUNT and len(f"{abs(claim.figure.value):g}".strip("0.")) <= 2
        is_a_round_report = is_round and claim.statement.kinds.action >= 0.5
        if states_another or is_a_round_report or is_miscopied(claim, pool):
            return None
        nearest = sorted(around, key=lambda other: abs(other - at) + (other > at) / 2)[1:]
        shown = [fact for other in nearest if (fact := self._as_operand(results[other]))]
        if cues.periods(claim.wording) & {"year", "month"} and claim.figure.unit.dimension == "money":
            shown.append(constant(12))
        unshown = self.evidence.likeliest_operands(claim, pool)
        found = worked_out(claim.figure, [*shown, *reversed(self.evidence.asked[-4:])], unshown)
        return self._recorded(claim, found) if found else None

    def _as_operand(self, result: FigureResult) -> SourceFigure | None:
        """A supported figure of the answer, in the unit that the answer gives it."""
        figure = result.figure
        if result.status is FigureStatus.DERIVED:
            return next(fact for fact in self._worked_out if fact.figure is figure)
        if result.status is FigureStatus.CASUAL and figure.noun != LABEL:
            return replace(constant(figure.value), figure=figure)
        if not result.facts or result.status in FAULTS - {FigureStatus.QUESTION_ONLY}:
            return None
        return replace(result.facts[0], figure=figure, scales=(1,))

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
        if rival and any(
            fact.figure.unit is ENTRIES and self._applies(claim, fact) and same_size(figure, fact)
            for fact in self.evidence.pool(claim)
        ):
            return _Outcome(FigureStatus.CASUAL)  # It counts the entries of a list.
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
            # Chinese words do not match a list's English key.
            is_named = (
                not fact.name or not fact.name.isdisjoint(claim.subject) or claim.figure.noun in MEASURE_WORDS
            )
            return claim.figure.step == 1 and is_named
        if self._is_conversation and is_coincidence(claim, fact):
            return False
        # A source that gives a day without its year must give the year somewhere.
        year = claim.figure.year
        return not year or bool(fact.figure.year) or self.evidence.mentions_year(year)

    def _rival(self, claim: AnswerFigure, supporter: SourceFigure) -> SourceFigure | None:
        if claim.subject <= supporter.subject or supporter.is_field:
            return None
        for fact in self.evidence.echoing(claim, supporter):
            if fact is not supporter and competes(claim, fact) and is_better_match(claim, fact, supporter):
                return fact
        return None

    def _derived(self, claim: AnswerFigure, pool: list[SourceFigure]) -> _Outcome | None:
        if claim.figure.kind is not Kind.AMOUNT:
            return None
        found = Search(claim, pool, self.evidence.asked, self._shown).find()
        if not found or is_miscopied(claim, pool):
            return None
        return self._recorded(claim, found)

    def _recorded(self, claim: AnswerFigure, found: Derivation) -> _Outcome:
        """A later figure may be worked out from this one, and is then shown down to the sources."""
        steps = [self._worked_out.get(fact) or itself(fact) for fact in found.operands]
        formula, operands = nested(found.formula, steps)
        result = SourceFigure(claim.figure, (0, 0), claim.written, [claim.figure], source=operands[0].source)
        is_short = len(formula) < MAX_FORMULA_CHARS
        self._worked_out[result] = (
            found._replace(formula=formula, operands=operands) if is_short else itself(result)
        )
        self._shown.append(result)
        return _Outcome(FigureStatus.DERIVED, operands, formula)

    def _unfound(self, claim: AnswerFigure, pool: list[SourceFigure], outcome: _Outcome) -> _Outcome:
        if whole := self.evidence.regrouped(claim) or next((f for f in pool if ends_with(claim, f)), None):
            return _Outcome(FigureStatus.FOUND, (whole,))
        rivals = [fact for fact in pool if competes(claim, fact) and fact.subject & claim.subject]
        instead = tuple(nlargest(1, rivals, key=lambda fact: len(fact.subject & claim.subject)))
        contrary = tuple(fact for fact in rivals if is_about(claim, fact) and not fact.figure.bound)[:1]
        asked = next((fact for fact in reversed(self.evidence.asked) if same_size(claim.figure, fact)), None)
        if asked and (
            _denies(claim)
            or not claim.is_claimed
            or (not contrary and _supposes(claim, asked, self._is_conversation))
        ):
            return _Outcome(FigureStatus.GIVEN, (asked,))
        if outcome.status is not FigureStatus.ABSENT:
            return outcome
        if (
            self._is_conversation
            and not asked
            and is_named_day(claim.figure, self.evidence.messages, self.evidence.today)
        ):
            return _Outcome(FigureStatus.GIVEN)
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


def _supposes(claim: AnswerFigure, asked: SourceFigure, is_conversation: bool) -> bool:
    """Whether the answer takes up the question's figure without vouching for it."""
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
