"""How each figure of the answer fares against the sources: ask `case.shared(figure_verdicts)`."""

import re
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import NamedTuple

from assurance.checks.base import Case
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.arithmetic import Search
from assurance.checks.numeric_claim_check.evidence import Evidence
from assurance.checks.numeric_claim_check.matching import Claim, competes, near_miss, same_size, twist
from assurance.checks.reading import Statement, statements
from assurance.results import Passage, Span
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.facts import Fact

MAX_FIGURES = 5_000
MAX_FAULTS = 50
"""Past either limit the remaining figures are UNCHECKED."""
MAX_SUPPORTERS = 12

_DIGITS = re.compile(r"[0-9][0-9,.]*[0-9]|[0-9]")
_ABOUT_ITSELF = re.compile(r"[ -]?(?:words?\b|sentences?\b|bullet|個?字)")
_OPERATOR = re.compile(r"[/×*÷] ?$")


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
    """The source has the digits, with another sign, scale, unit, currency, bound or period."""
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
    stated = [(each, found) for each in case.shared(statements) if (found := _claimed(each))]
    if not stated:
        return []
    judge = _Judge(Evidence(case)) if any(source.text.strip() for source in case.item.sources) else None
    verdicts: list[Verdict] = []
    faults = 0
    for statement, found in stated:
        for position, figure in enumerate(found):
            if judge and len(verdicts) < MAX_FIGURES and faults < MAX_FAULTS:
                outcome = judge.outcome(Claim(statement, found, position, judge.evidence.question))
            else:
                outcome = _Outcome(Fate.CASUAL if figure.casual else Fate.UNCHECKED)
            faults += outcome.fate in FAULTS
            span = (statement.span[0] + figure.start, statement.span[0] + figure.end)
            verdicts.append(Verdict(span, outcome.fate, figure.kind, outcome.facts, outcome.detail))
    return _with_premises(verdicts)


def _claimed(statement: Statement) -> list[Figure]:
    found = figures(statement.text)
    for figure in found:
        if figure.kind is Kind.AMOUNT and not figure.unit.dimension:
            is_constant = figure.value in (2, 3, 4, 5, 12, 100, 360, 365) and _OPERATOR.search(
                statement.text, max(0, figure.start - 2), figure.start
            )
            if is_constant or _ABOUT_ITSELF.match(statement.text, figure.end):
                figure.casual, figure.noun = True, "#"
    return found


def _with_premises(verdicts: list[Verdict]) -> list[Verdict]:
    """A figure of the question that the answer goes on to calculate with is a premise, not a claim."""
    used = {fact for verdict in verdicts if verdict.fate is Fate.DERIVED for fact in verdict.facts}
    return [
        verdict._replace(fate=Fate.GIVEN)
        if verdict.fate is Fate.QUESTION_ONLY and verdict.facts[0] in used
        else verdict
        for verdict in verdicts
    ]


class _Judge:
    def __init__(self, evidence: Evidence) -> None:
        self.evidence = evidence
        self.shown: list[Fact] = []

    def outcome(self, claim: Claim) -> _Outcome:
        figure = claim.figure
        digits = _DIGITS.search(claim.statement.text, figure.start, figure.end)
        written = digits[0] if digits else claim.statement.text[figure.start : figure.end]
        outcome = self._against(claim, self.evidence.with_digits(written))
        if figure.casual and outcome.fate is not Fate.FOUND:
            return _Outcome(Fate.CASUAL)
        if outcome.fate is not Fate.FOUND:
            pool = self.evidence.pool(figure, claim.subject)
            outcome = self._against(claim, pool)
            if outcome.fate is not Fate.FOUND:
                return self._derived(claim, pool) or self._unfound(claim, pool, outcome)
        self.shown.append(outcome.facts[0])
        return outcome

    def _against(self, claim: Claim, facts: Iterable[Fact]) -> _Outcome:
        outcome, tried = _Outcome(Fate.ABSENT), 0
        for fact in facts:
            if not same_size(claim.figure, fact):
                continue
            if twisted := twist(claim, fact):
                outcome = _Outcome(Fate.ALTERED, (fact,), twisted)
            elif not claim.figure.casual and (rival := next(self._rivals(claim, fact), None)):
                outcome = _Outcome(Fate.OTHER_SUBJECT, (rival, fact))
            else:
                return _Outcome(Fate.FOUND, (fact,))
        return outcome

    def _rivals(self, claim: Claim, supporter: Fact) -> Iterator[Fact]:
        """Facts that answer to all that the supporter shares with the claim, and to more."""
        subject = claim.subject
        shared = subject & supporter.subject
        if shared == subject or supporter.subject <= subject:
            return
        for fact in self.evidence.naming(claim.figure, subject, shared):
            if fact is supporter or not competes(claim, fact):
                continue
            theirs = subject & fact.subject
            if not theirs > shared or not supporter.subject - subject - fact.subject:
                continue
            if fact.labelled and supporter.labelled:
                if fact.row_terms & subject:
                    yield fact
            elif len(theirs) >= max(2, 0.75 * len(subject)) and len(theirs) >= 0.6 * len(fact.subject):
                yield fact

    def _derived(self, claim: Claim, pool: list[Fact]) -> _Outcome | None:
        if claim.figure.kind is not Kind.AMOUNT or claim.figure.year:
            return None
        found = Search(claim, pool, self.evidence.asked, self.shown).find()
        return _Outcome(Fate.DERIVED, found.operands, found.formula) if found else None

    def _unfound(self, claim: Claim, pool: list[Fact], outcome: _Outcome) -> _Outcome:
        if outcome.fate is not Fate.ABSENT:
            return outcome
        rivals = [fact for fact in pool if competes(claim, fact) and fact.subject & claim.subject]
        instead = (max(rivals, key=lambda fact: len(fact.subject & claim.subject)),) if rivals else ()
        for fact in self.evidence.asked:
            if same_size(claim.figure, fact):
                is_premise = cues.NEGATION.search(claim.wording) or cues.SUPPOSING.search(claim.wording)
                return _Outcome(Fate.GIVEN if is_premise else Fate.QUESTION_ONLY, (fact, *instead))
        for fact in pool:
            if (differs := near_miss(claim.figure, fact)) and fact.subject & claim.subject:
                return _Outcome(Fate.ALTERED, (fact,), differs)
        return _Outcome(Fate.ABSENT, instead)
