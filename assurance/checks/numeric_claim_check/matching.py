"""Whether a source's figure bears out a figure of the answer, and if it nearly does, what differs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from assurance.checks.numeric_claim_check import cues
from assurance.checks.reading import Statement
from assurance.text.figures import Bound, Figure, Kind
from assurance.text.figures.facts import Fact
from assurance.text.figures.figure import NO_UNIT
from assurance.text.figures.subjects import clause, sort_of, subject
from assurance.text.words import terms

_CONVERSION = 0.015
"""How far a converted measure may stray: a month is 30 days, and a mile 1.6 km."""
_NO_SUBJECT = frozenset(terms("answer result figure amount value number approximately 答案 結果"))
_OPPOSITE = {Bound.AT_LEAST: Bound.AT_MOST, Bound.AT_MOST: Bound.AT_LEAST}


@dataclass
class Claim:
    """A figure of the answer, in its sentence."""

    statement: Statement
    neighbours: Sequence[Figure]
    position: int
    question: str

    def __post_init__(self) -> None:
        self.figure = self.neighbours[self.position]

    @cached_property
    def edges(self) -> tuple[int, int]:
        return clause(self.statement.text, self.neighbours, self.position)

    @cached_property
    def is_bare(self) -> bool:
        """Whether the sentence leaves it to the question to say what the figure is."""
        return _NO_SUBJECT.issuperset(self.statement.terms[:8]) or not self.own_subject - _NO_SUBJECT

    @cached_property
    def own_subject(self) -> frozenset[str]:
        return subject(self.statement.text, self.neighbours, self.position)

    @cached_property
    def subject(self) -> frozenset[str]:
        if self.is_bare and len(self.neighbours) == 1:
            return frozenset(terms(self.question))
        return self.own_subject

    @cached_property
    def wording(self) -> str:
        """The clause in lower case."""
        text = self.statement.text[slice(*self.edges)]
        return (f"{text} {self.question}" if self.is_bare else text).lower()

    def beside(self) -> Iterator[Figure]:
        """The figures of its clause."""
        start, end = self.edges
        near = self.neighbours[max(0, self.position - 8) : self.position + 8]
        return (figure for figure in near if start <= figure.start < end)


def factors(figure: Figure, fact: Fact) -> Sequence[float]:
    """What may turn the fact's value into the figure's unit. Nothing can, if they measure different things."""
    ours, theirs = figure.unit, fact.figure.unit
    if ours is NO_UNIT:
        # With no unit, the figure may also be quoted as the source prints it.
        as_printed = (
            (1 / fact.figure.scale,) if fact.figure.scale == 1 or (figure.scale == 1 and fact.row) else ()
        )
        return (*fact.scales, *as_printed)
    if theirs is NO_UNIT and fact.hint.dimension == ours.dimension:
        theirs = fact.hint
    if theirs is not NO_UNIT:
        if not ours.fits(theirs) or (
            fact.hint.dimension == ours.dimension == "money" and not ours.fits(fact.hint)
        ):
            return ()
        return [scale * theirs.size / ours.size for scale in fact.scales]
    if ours.dimension == "share":
        return (1, 100 / ours.size) if fact.labelled else ()
    return fact.scales


def same_size(figure: Figure, fact: Fact) -> bool:
    """Whether the two agree, leaving aside sign and bound."""
    theirs = fact.figure
    if figure.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT:
        return bool(figure.readings and theirs.readings) and figure.same_time(theirs)
    size = abs(theirs.value) if figure.value >= 0 else -abs(theirs.value)
    for factor in factors(figure, fact):
        if figure.rounds(size * factor):
            return True
        is_converted = figure.unit.size != theirs.unit.size and figure.unit.dimension == theirs.unit.dimension
        if is_converted and figure.unit.dimension not in ("share", "money"):
            return abs(size * factor - figure.value) <= abs(figure.value) * _CONVERSION
    return False


def twist(claim: Claim, fact: Fact) -> str | None:
    """What the claim has changed about a fact of the same size, if anything."""
    ours, theirs = claim.figure, fact.figure
    if ours.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT:
        return None
    if ours.value * theirs.value < 0 and not _sign_is_in_words(claim, fact):
        return "sign"
    if ours.bound and _OPPOSITE.get(ours.bound) is theirs.bound:
        # "Under 18 may not apply" is the same rule as "applicants must be at least 18".
        negated = [
            bool(cues.NEGATION.search(_without_bound(text))) for text in (claim.wording, fact.clause.lower())
        ]
        if negated[0] == negated[1]:
            return "bound"
    if ours.unit.dimension in ("money", "share") and (mine := cues.periods(claim.wording)):
        its = cues.periods(f"{fact.clause.lower()} {' '.join(_period_words(fact))}")
        if its and mine.isdisjoint(its):
            return "period"
    return None


def _period_words(fact: Fact) -> Iterator[str]:
    for word in ("daily", "weekly", "monthly", "annual"):
        if terms(word)[0] in fact.row_terms:
            yield word


def _without_bound(text: str) -> str:
    return cues.NEGATED_BOUND.sub("", text)


def _sign_is_in_words(claim: Claim, fact: Fact) -> bool:
    if claim.figure.value < 0:
        return fact.figure.bracketed or bool(
            cues.LOSS.search(f"{fact.clause} {' '.join(fact.row_terms)}".lower())
        )
    if claim.figure.bracketed or cues.LOSS.search(claim.wording):
        return True
    # Accounts and ledgers put a sign on every payment, which prose leaves out.
    return fact.labelled and not cues.GAIN.search(claim.wording)


def near_miss(figure: Figure, fact: Fact) -> str | None:
    """What differs, where a fact of another size has the same digits."""
    theirs = fact.figure
    if figure.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT or theirs.casual or not figure.value:
        return None
    if abs(abs(figure.value / figure.scale) - abs(theirs.value / theirs.scale)) > 1e-9:
        return None
    if not factors(figure, fact):
        return (
            "currency"
            if figure.unit.dimension == "money" and (theirs.unit or fact.hint).dimension in ("money", "")
            else "unit"
        )
    return "unit" if figure.unit.size != theirs.unit.size else "scale"


def competes(claim: Claim, fact: Fact) -> bool:
    """Whether the fact could stand in the claim's place, and says something else."""
    ours, theirs = claim.figure, fact.figure
    if sort_of(ours) != sort_of(theirs) and not (
        fact.labelled and sort_of(theirs) == "" and not ours.readings
    ):
        return False
    if ours.kind is Kind.AMOUNT and ours.unit is NO_UNIT and not fact.labelled and ours.noun != theirs.noun:
        return False
    return not any(same_size(figure, fact) for figure in claim.beside())
