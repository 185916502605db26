"""How each figure of the answer fares against the sources: ask `case.shared(figure_verdicts)`."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from heapq import nlargest
from itertools import islice
from typing import NamedTuple

from assurance.checks.base import Case
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.arithmetic import Derivation, itself, nested
from assurance.checks.numeric_claim_check.claim import Claim, Layout, is_checkable, stated_figures
from assurance.checks.numeric_claim_check.derivation import Search
from assurance.checks.numeric_claim_check.evidence import Evidence
from assurance.checks.numeric_claim_check.matching import (
    competes,
    ends_with,
    is_about,
    is_miscopied,
    near_miss,
    outranks,
    same_size,
    twist,
)
from assurance.checks.segmentation import statements
from assurance.model.results import Passage, Span
from assurance.text.figures import Kind
from assurance.text.figures.facts import Fact
from assurance.text.figures.lexicon import ENTRIES

MAX_FIGURES = 5_000
MAX_FAULTS = 50
"""Past either limit the remaining figures are UNCHECKED."""
_MAX_SUPPORTERS = 8
MAX_FORMULA_CHARS = 200


class Fate(StrEnum):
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


FAULTS = frozenset({Fate.ABSENT, Fate.ALTERED, Fate.OTHER_SUBJECT, Fate.QUESTION_ONLY})


class Verdict(NamedTuple):
    span: Span
    """In the answer."""
    fate: Fate
    kind: Kind = Kind.AMOUNT
    facts: tuple[Fact, ...] = ()
    """Where it was found, its operands, or what the source says instead."""
    detail: str = ""
    """What was altered, or a derived figure's formula over `facts`."""
    claim: Claim | None = None

    @property
    def passages(self) -> tuple[Passage, ...]:
        return tuple(
            Passage(source=fact.source, span=fact.span if fact.span[1] else None)
            for fact in self.facts
            if fact.source >= 0
        )


class _Outcome(NamedTuple):
    fate: Fate
    facts: tuple[Fact, ...] = ()
    detail: str = ""


def figure_verdicts(case: Case) -> list[Verdict]:
    """A verdict for each figure that the answer's statements give, in order."""
    stated = [(each, found) for each in case.shared(statements) if (found := stated_figures(each))]
    if not stated:
        return []
    judge = case.shared(_Judge) if any(source.text.strip() for source in case.item.sources) else None
    verdicts: list[Verdict] = []
    faults, layout = 0, Layout(case)
    for statement, found in stated:
        for position, figure in enumerate(found):
            is_in_limits = len(verdicts) < MAX_FIGURES and faults < MAX_FAULTS
            claim = None
            if judge and is_in_limits and is_checkable(statement, figure):
                claim = Claim(statement, found, position, judge.evidence.question, layout)
                outcome = judge.outcome(claim)
            else:
                outcome = _Outcome(Fate.CASUAL if figure.casual else Fate.UNCHECKED)
            faults += outcome.fate in FAULTS
            span = (statement.span[0] + figure.start, statement.span[0] + figure.end)
            verdicts.append(Verdict(span, outcome.fate, figure.kind, outcome.facts, outcome.detail, claim))
    return _with_premises(verdicts)


def is_only_elsewhere(case: Case, verdict: Verdict, sources: Collection[int]) -> bool:
    """Whether a source states the figure, and none of these does. A verdict names one place of many."""
    if verdict.fate is not Fate.FOUND or not verdict.claim or verdict.facts[0].source in sources:
        return False
    return not case.shared(_Judge).finds(verdict.claim, sources)


def _with_premises(verdicts: list[Verdict]) -> list[Verdict]:
    """A figure of the question that the answer goes on to calculate with is a premise, not a claim.

    One that a source contradicts is not: its verdict also holds that source's figure.
    """
    used = {fact for verdict in verdicts if verdict.fate is Fate.DERIVED for fact in verdict.facts}
    return [
        verdict._replace(fate=Fate.GIVEN)
        if verdict.fate is Fate.QUESTION_ONLY and used.issuperset(verdict.facts)
        else verdict
        for verdict in verdicts
    ]


class _Judge:
    def __init__(self, case: Case) -> None:
        self.evidence = Evidence(case)
        self._shown: list[Fact] = []
        self._worked_out: dict[Fact, Derivation] = {}

    def outcome(self, claim: Claim) -> _Outcome:
        figure = claim.figure
        if figure.casual:
            return self._casual(claim)
        outcome = self._against(claim, self.evidence.copied_from(claim))
        if outcome.fate is not Fate.FOUND:
            pool = self.evidence.pool(claim)
            outcome = self._against(claim, _likeliest(claim, pool))
            if outcome.fate is not Fate.FOUND:
                return self._derived(claim, pool) or self._unfound(claim, pool, outcome)
        self._shown.append(outcome.facts[0])
        return outcome

    def finds(self, claim: Claim, sources: Collection[int]) -> bool:
        pool = self.evidence.within(claim, sources)
        is_found = self._against(claim, _likeliest(claim, pool)).fate is Fate.FOUND
        return is_found or any(ends_with(claim, fact) for fact in pool)

    def _casual(self, claim: Claim) -> _Outcome:
        """Such a figure is wrong only where a source says the same thing with another number."""
        figure = claim.figure
        about = [fact for fact in self.evidence.echoing(claim) if is_about(claim, fact)]
        if same := next((fact for fact in about if same_size(figure, fact)), None):
            return _Outcome(Fate.FOUND, (same,))
        rival = next((fact for fact in about if competes(claim, fact)), None)
        return _Outcome(Fate.ABSENT, (rival,)) if rival else _Outcome(Fate.CASUAL)

    def _against(self, claim: Claim, facts: Iterable[Fact]) -> _Outcome:
        outcome = _Outcome(Fate.ABSENT)
        supporters = (fact for fact in facts if same_size(claim.figure, fact) and self._applies(claim, fact))
        for fact in islice(supporters, _MAX_SUPPORTERS):
            if twisted := twist(claim, fact):
                found = _Outcome(Fate.ALTERED, (fact,), twisted)
            elif rival := self._rival(claim, fact):
                found = _Outcome(Fate.OTHER_SUBJECT, (rival, fact))
            else:
                return _Outcome(Fate.FOUND, (fact,))
            outcome = found if outcome.fate is Fate.ABSENT else outcome
        return outcome

    def _applies(self, claim: Claim, fact: Fact) -> bool:
        if fact.figure.unit is ENTRIES:
            return claim.figure.step == 1 and (not fact.name or not fact.name.isdisjoint(claim.subject))
        # A source that gives a day without its year must give the year somewhere.
        year = claim.figure.year
        return not year or bool(fact.figure.year) or self.evidence.mentions_year(year)

    def _rival(self, claim: Claim, supporter: Fact) -> Fact | None:
        if claim.subject <= supporter.subject:
            return None
        for fact in self.evidence.echoing(claim, supporter):
            if fact is supporter or not (competes(claim, fact) and outranks(claim, fact, supporter)):
                continue
            # Two sources may disagree about one subject, and the answer may follow either.
            decisive = (claim.subject & fact.subject) - supporter.subject
            if fact.source == supporter.source or not self.evidence.speaks_of(supporter.source, decisive):
                return fact
        return None

    def _derived(self, claim: Claim, pool: list[Fact]) -> _Outcome | None:
        if claim.figure.kind is not Kind.AMOUNT:
            return None
        found = Search(claim, pool, self.evidence.asked, self._shown).find()
        if not found or is_miscopied(claim, pool):
            return None
        steps = [self._worked_out.get(fact) or itself(fact) for fact in found.operands]
        formula, operands = nested(found.formula, steps)
        if len(formula) < MAX_FORMULA_CHARS:
            # A later figure may be worked out from this one, and is then shown down to the sources.
            result = Fact(claim.figure, (0, 0), claim.written, [claim.figure], source=operands[0].source)
            self._worked_out[result] = found._replace(formula=formula, operands=operands)
            self._shown.append(result)
        return _Outcome(Fate.DERIVED, operands, formula)

    def _unfound(self, claim: Claim, pool: list[Fact], outcome: _Outcome) -> _Outcome:
        if whole := self.evidence.regrouped(claim) or next((f for f in pool if ends_with(claim, f)), None):
            return _Outcome(Fate.FOUND, (whole,))
        rivals = [fact for fact in pool if competes(claim, fact) and fact.subject & claim.subject]
        instead = tuple(nlargest(1, rivals, key=lambda fact: len(fact.subject & claim.subject)))
        contrary = tuple(fact for fact in rivals if is_about(claim, fact) and not fact.figure.bound)[:1]
        asked = next((fact for fact in self.evidence.asked if same_size(claim.figure, fact)), None)
        if asked and (_denies(claim) or (not contrary and _supposes(claim, asked))):
            return _Outcome(Fate.GIVEN, (asked,))
        if outcome.fate is not Fate.ABSENT:
            return outcome
        if not (claim.figure.value or claim.figure.readings or contrary):
            return _Outcome(Fate.CASUAL)  # A source says "free" or "none".
        if asked:
            return _Outcome(Fate.QUESTION_ONLY, (asked, *contrary))
        for fact in pool:
            if (differs := near_miss(claim.figure, fact)) and fact.subject & claim.subject:
                return _Outcome(Fate.ALTERED, (fact,), differs)
        return _Outcome(Fate.ABSENT, instead)


def _likeliest(claim: Claim, pool: list[Fact]) -> list[Fact]:
    alike = [fact for fact in pool if same_size(claim.figure, fact)]
    return nlargest(_MAX_SUPPORTERS, alike, key=lambda fact: len(fact.subject & claim.subject))


def _denies(claim: Claim) -> bool:
    return not claim.figure.bound and bool(cues.DENIED.search(claim.lead))


def _supposes(claim: Claim, asked: Fact) -> bool:
    """Whether the answer takes up the question's figure without vouching for it."""
    if claim.is_name or (cues.SUPPOSING.search(claim.lead) and not claim.figure.readings):
        return True
    own_case = cues.OWN_CASE.search(asked.wording) and not cues.DOUBTING.search(asked.wording)
    return bool(own_case and cues.ADDRESSING.search(claim.lead))
