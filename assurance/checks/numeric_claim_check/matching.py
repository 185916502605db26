"""Whether a source's figure supports a figure of the answer, and if it nearly does, what differs."""

import re
from collections.abc import Sequence

from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.claim import AnswerFigure
from assurance.checks.numeric_claim_check.operands import TOTAL
from assurance.languages import ENGLISH, LANGUAGES
from assurance.text.accounting import with_other_names
from assurance.text.clauses import NEGATION
from assurance.text.figures import Bound, Figure, Kind
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.figure import LABEL, NO_UNIT
from assurance.text.figures.lexicon import MEASURE_WORDS
from assurance.text.figures.subjects import sort_of
from assurance.text.words import has_han, listed_terms, terms

CONVERSION = 0.015
"""The relative error allowed in a converted measure: a month is about 30 days, and a mile 1.6 km."""
ECHO = 0.7
"""The share of a claim's subject that a clause must repeat to be about the same thing."""

LEVEL = "meaning: a change is not a level"

_OPPOSITE = {Bound.AT_LEAST: Bound.AT_MOST, Bound.AT_MOST: Bound.AT_LEAST}
_COUNTED = listed_terms("fields.counts")
_NO_NAME = TOTAL | {"note"}
_IS = re.compile(rf"(?i)(?:{LANGUAGES.pattern('figures.states_value')})\W*$")
_LEAD_WORDS = 3
_MEASURES = ("time", "length", "mass", "volume")
_NOT_COUNTED = ENGLISH.words("figures.not_counted")


def factors(figure: Figure, fact: SourceFigure) -> Sequence[float]:
    """Return the factors that may convert the fact to the figure's unit.

    There are none if the two measure different things.
    """
    ours, theirs, hint = figure.unit, fact.figure.unit, fact.hint
    if ours is NO_UNIT:
        is_in_an_id = fact.figure.noun == LABEL and fact.row is not None
        if (is_in_an_id or theirs.dimension in ("money", "share")) and _counts_things(figure.noun):
            return ()
        # With neither unit nor scale, a cell may be quoted as it is printed.
        return (*fact.scales, 1 / fact.figure.scale) if fact.labelled else fact.scales
    if fact.figure.noun == LABEL:
        return ()
    scales = (*fact.scales, 1) if figure.may_omit_scale else fact.scales
    if hint.dimension == ours.dimension and (theirs is NO_UNIT or theirs.dimension == "money"):
        if ours.dimension == "money" and not ours.fits(hint):
            return ()
        theirs = hint if theirs is NO_UNIT else theirs
    if theirs is not NO_UNIT:
        return [scale * theirs.size / ours.size for scale in scales] if ours.fits(theirs) else ()
    if ours.dimension == "share":
        if fact.scales[0] != 1:
            return (1,) if figure.step == fact.figure.step else ()
        # A user writes "what if I pay 7?" and leaves the unit out.
        return (1, 100 / ours.size) if fact.labelled else (1,) if fact.source < 0 else ()
    if ours.dimension in ("money", "time") and not fact.labelled and _counts_things(fact.figure.noun):
        return ()
    return scales


def _counts_things(noun: str) -> bool:
    is_plural = len(noun) > 4 and noun.endswith("s") and noun not in _NOT_COUNTED
    return is_plural or noun in MEASURE_WORDS


def same_size(figure: Figure, fact: SourceFigure) -> bool:
    """Return whether the figure and the fact agree, ignoring sign and bound."""
    theirs = fact.figure
    if figure.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT:
        return bool(figure.readings and theirs.readings) and figure.same_time(theirs)
    if theirs.readings and not fact.labelled:
        return figure.value == theirs.value and figure.scale == 1
    dimension = figure.unit.dimension
    if dimension == theirs.unit.dimension and figure.unit != theirs.unit:
        if dimension == "temperature":
            celsius, fahrenheit = (figure, theirs) if "C" in figure.unit.senses else (theirs, figure)
            return abs((fahrenheit.value - 32) / 1.8 - celsius.value) <= max(1, abs(celsius.value) * 0.03)
        if dimension in _MEASURES and figure.unit.size != theirs.unit.size:
            converted = theirs.value * theirs.unit.size / figure.unit.size
            return abs(converted - figure.value) <= abs(converted) * CONVERSION or figure.rounds(converted)
    size = abs(theirs.value) if figure.value >= 0 else -abs(theirs.value)
    return any(figure.rounds(size * factor) for factor in factors(figure, fact))


def alteration(claim: AnswerFigure, fact: SourceFigure) -> str | None:
    """Return what the claim has changed about a fact of the same size, or None."""
    ours, theirs = claim.figure, fact.figure
    if ours.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT or ours.readings:
        return None
    if ours.value * theirs.value < 0 and not _sign_is_in_words(claim, fact):
        return "sign"
    if _is_counted_otherwise(claim, fact):
        return "unit"
    if _flips_the_bound(claim, fact):
        return "bound"
    if _is_level_as_change(claim, fact):
        return LEVEL
    if ours.unit.dimension not in ("money", "share"):
        return None
    if (
        (claim_periods := cues.periods(claim.wording))
        and (fact_periods := cues.periods(fact.wording))
        and claim_periods.isdisjoint(fact_periods)
    ):
        return "period"
    return _other_movement(claim, fact)


def _is_counted_otherwise(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether the "per" units differ: per hour for per minute, or 10 mg for 10 mg/kg.

    A unit of time that is only left out is no difference.
    """
    ours, theirs = claim.figure.per, fact.figure.per
    if ours.dimension and ours.dimension == theirs.dimension:
        return ours.size != theirs.size and claim.figure.value == fact.figure.value
    if theirs.dimension not in ("", "time"):
        return not cues.COUNTED_BY.search(claim.wording)
    return ours.dimension not in ("", "time") and not (fact.is_field or cues.COUNTED_BY.search(fact.wording))


def _other_movement(claim: AnswerFigure, fact: SourceFigure) -> str | None:
    lead = claim.lead
    if (end := cues.END_OF_MOVE.search(lead)) and (its_end := cues.END_OF_MOVE.search(fact.lead)):
        # "From $10 to $8" for "from $8 to $10".
        sizes = {figure.value for figure in claim.beside}
        is_same_pair = len(sizes) > 1 and sizes <= {figure.value for figure in fact.neighbours[:16]}
        if is_same_pair and bool(end[1]) != bool(its_end[1]):
            return "direction"
    if not (moved := cues.MOVED.search(lead)):
        return None
    fell, is_level = _movement(moved)
    if other := cues.MOVED.search(fact.lead):
        it_fell, it_is_level = _movement(other)
        return "direction" if fell != it_fell else LEVEL if is_level != it_is_level else None
    is_rise = fact.labelled and fact.figure.value > 0 and cues.SIGNED_CHANGE.search(fact.label)
    return "direction" if fell and is_rise and not is_level else None


def moves_the_other_way(claim: AnswerFigure) -> bool:
    """Return whether the sentence contradicts its own direction, as in "rose from 38% to 36%"."""
    new = claim.figure
    if (
        new.kind is not Kind.AMOUNT
        or new.readings
        or not claim.statement.whole.endswith(" to ", 0, new.start)
    ):
        return False
    earlier = (figure for figure in reversed(claim.near) if figure.end <= new.start and not figure.readings)
    old, text = next(earlier, new), claim.statement.whole
    moved = cues.MOVED_FROM.search(text[max(old.start - 40, 0) : old.start].lower())
    if not moved or (old.unit, old.scale) != (new.unit, new.scale) or min(old.value, new.value) <= 0:
        return False
    return (
        old.value != new.value
        and bool(cues.FALL.match(moved[0])) == (new.value > old.value)
        and not terms(text[old.end : new.start].replace("FY", ""))
    )


def _movement(moved: re.Match[str]) -> tuple[bool, bool]:
    """Return whether the movement is a fall, and whether the figure is its end level and not its size."""
    return bool(cues.FALL.match(moved[0])), moved["how"] == "to" or bool(moved["to"])


def _is_level_as_change(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether the claim gives one year's amount in a table as a change or as an average."""
    if not fact.labelled or fact.figure.unit.dimension == "share" or not fact.years:
        return False
    if claim.is_bare:
        is_change = bool(cues.named_operations(claim.wording) & (cues.Operation.CHANGE | cues.Operation.MEAN))
    else:
        moved = cues.MOVED.search(claim.lead)
        is_change = bool(moved and not _movement(moved)[1])
    return is_change and not cues.named_operations(fact.wording)


def _flips_the_bound(claim: AnswerFigure, fact: SourceFigure) -> bool:
    theirs = _OPPOSITE.get(fact.figure.bound or cues.limit(f"{fact.label} {fact.lead}"))
    if not theirs or theirs is not (claim.figure.bound or cues.limit(claim.lead)):
        return False
    # "Under 18 may not apply" is the same rule as "applicants must be at least 18".
    negated = [NEGATION.search(cues.NEGATED_BOUND.sub("", text)) for text in (claim.wording, fact.wording)]
    return bool(negated[0]) == bool(negated[1])


def _sign_is_in_words(claim: AnswerFigure, fact: SourceFigure) -> bool:
    if claim.figure.value < 0:
        return fact.figure.bracketed or bool(cues.LOSS.search(fact.wording))
    if claim.figure.bracketed or cues.LOSS.search(claim.wording):
        return True
    # Accounts and ledgers put a sign on every payment, which prose leaves out.
    return fact.labelled and not cues.GAIN.search(claim.wording)


def ends_with(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether the claim gives the last digits of the fact, as in "the account ending in 7731"."""
    return fact.text.endswith(claim.written, 0, fact.figure.end) and bool(cues.ENDING.search(claim.lead))


def near_miss(figure: Figure, fact: SourceFigure) -> str | None:
    """Return what differs if the fact has the same digits but another size: scale, unit or currency."""
    theirs = fact.figure
    if figure.kind is not Kind.AMOUNT or theirs.kind is not Kind.AMOUNT or theirs.casual or not figure.value:
        return None
    if abs(abs(figure.value / figure.scale) - abs(theirs.value / theirs.scale)) > 1e-9:
        return None
    if factors(figure, fact):
        return "scale" if figure.unit.size == theirs.unit.size else "unit"
    is_money = "money" in (theirs.unit.dimension, fact.hint.dimension)
    return "currency" if is_money and figure.unit.dimension == "money" else "unit"


def competes(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether the fact is the same kind of figure as the claim, but has another value."""
    ours, theirs = claim.figure, fact.figure
    if theirs.noun == LABEL != ours.noun:
        return False
    if ours.kind is Kind.AMOUNT and not ours.readings and fact.labelled and theirs.kind is Kind.AMOUNT:
        alike = bool(factors(ours, fact))
    elif ours.kind is Kind.AMOUNT and not ours.readings and ours.unit is NO_UNIT:
        alike = theirs.kind is Kind.AMOUNT and not theirs.readings and ours.noun == theirs.noun
    else:
        # A year does not contradict a day in it.
        alike = sort_of(ours) == sort_of(theirs) and not theirs.same_time(ours)
    return alike and not any(same_size(figure, fact) for figure in claim.beside)


def is_miscopied(claim: AnswerFigure, pool: Sequence[SourceFigure]) -> bool:
    """Return whether the claim copies a source's clause with another figure, and adds no operand."""
    lead, periods = claim.lead.split()[-_LEAD_WORDS:], cues.periods(claim.wording)
    # "% of" looks like a ratio, but is usually just the way to write a share.
    operations = cues.named_operations(claim.wording) & ~cues.Operation.RATIO
    if not any(
        len(fact.name & claim.subject) >= max(2, ECHO * len(fact.name))
        and fact.lead.split()[-_LEAD_WORDS:] == lead
        and cues.periods(fact.wording) == periods
        and operations in cues.named_operations(fact.wording)
        and competes(claim, fact)
        for fact in pool
        if not fact.labelled
    ):
        return False
    known = {term for text in {fact.text for fact in pool} for term in terms(text)}
    others = (figure for figure in claim.near if figure is not claim.figure)
    return all(term in known or term[0].isdigit() for term in terms(claim.sentence)) and all(
        any(same_size(figure, fact) for fact in pool) for figure in others
    )


def is_better_match(claim: AnswerFigure, rival: SourceFigure, supporter: SourceFigure) -> bool:
    """Return whether the claim is about the rival rather than the supporter."""
    subject = claim.subject
    shared, theirs = subject & supporter.subject, subject & rival.subject
    if theirs <= shared:
        return False
    named = len(rival.name & subject) / max(1, len(rival.name))
    if rival.labelled and supporter.labelled and rival.row != supporter.row and rival.scales != (1,):
        return _is_the_line(claim, rival, supporter) and _is_the_field(claim, rival, supporter, named)
    if not supporter.subject - subject - rival.subject:
        # The supporter has no word of its own, as with "the fee" beside "the overseas fee".
        return theirs == subject and named == 1 and len(shared) > 1
    if rival.labelled and supporter.labelled:
        return theirs > shared and _is_the_field(claim, rival, supporter, named)
    if named == 1 and len(theirs) > len(shared) and 2 * len(supporter.name & subject) < len(supporter.name):
        return True
    if rival.neighbours is supporter.neighbours and rival.source == supporter.source:
        # Two clauses of one sentence. The later one need not repeat how the sentence began.
        is_parallel = len(theirs) > len(shared) and len(theirs & shared) >= max(2, len(theirs) / 2)
        return named >= 0.5 and (theirs > shared or is_parallel)
    if _are_parallel(rival, supporter) and theirs > shared and rival.name - supporter.name <= subject:
        return True
    is_nearer = (
        (claim.is_bare and not shared) or is_about(claim, rival) or (named >= 0.75 and len(shared) > 1)
    )
    return theirs > shared and is_nearer


def _are_parallel(fact: SourceFigure, other: SourceFigure) -> bool:
    """Return whether two names differ in just one term each, as the entries of a list of rates do."""
    return len(fact.name - other.name) == len(other.name - fact.name) == 1 < len(fact.name)


def _is_the_line(claim: AnswerFigure, rival: SourceFigure, supporter: SourceFigure) -> bool:
    """Return whether the claim names the rival's line in full, and no other line.

    Many lines of accounts have words in common, so a partial name is not enough.
    """
    supporter_terms, rival_terms = (
        {term for term in fact.name - _NO_NAME if not term[0].isdigit()} for fact in (supporter, rival)
    )
    claim_terms = terms(claim.question if claim.is_bare else claim.before)
    if not (
        supporter_terms
        and rival_terms
        and rival_terms <= claim.subject
        and all(claim_terms.count(term) == 1 for term in rival_terms)
    ):
        return False
    # An extractor may run the words of a label together.
    is_within = any(
        term in word for word in supporter_terms - rival_terms for term in claim_terms if len(term) > 3
    )
    return not is_within and supporter_terms & with_other_names(claim.subject) < rival_terms


def _is_the_field(claim: AnswerFigure, rival: SourceFigure, supporter: SourceFigure, named: float) -> bool:
    dimensions = [{fact.figure.unit.dimension, fact.hint.dimension} for fact in (supporter, rival)]
    if claim.figure.unit.dimension in dimensions[0] - dimensions[1] - {"", "money"}:
        return False  # "The price fell 2%" is not about the price, where only the change is a percentage.
    if rival.years and supporter.years and rival.years != supporter.years and not rival.is_field:
        return False  # The year has a rule of its own.
    if rival.row == supporter.row:
        return True
    return named >= 0.5


def is_about(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether the claim's clause and the fact's are nearly the same, apart from their figures."""
    subject = claim.subject
    is_echo = len(subject & fact.subject) >= max(2, ECHO * len(subject))
    return is_echo and 2 * len(subject & fact.name) >= len(fact.name)


def is_another_line(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether a short figure only rounds a line of the accounts that the claim does not name.

    Most short figures match some line in this way.
    """
    if (
        fact.scales == (1,)
        or not claim.is_short
        or abs(claim.figure.value) in (abs(fact.worth), abs(fact.figure.value))
    ):
        return False
    line_terms = {term for term in fact.name | fact.section_terms if not term[0].isdigit()}
    return bool(line_terms) and line_terms.isdisjoint(
        with_other_names(claim.subject.union(terms(claim.question)))
    )


def is_coincidence(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether a short number matches only by chance, which is likely in a long conversation."""
    ours = claim.figure
    is_long = ours.kind is Kind.DATE or (ours.kind is Kind.AMOUNT and abs(ours.value) >= 1000 * ours.step)
    if is_long or not fact.subject.isdisjoint(claim.subject):
        return False
    if not fact.labelled:
        return ours.unit.dimension != fact.figure.unit.dimension
    names = fact.row_terms | fact.column_terms
    is_a_total = claim.subject & TOTAL and fact.column and not names & TOTAL and not has_han(claim.wording)
    return ours.unit.dimension == "money" and fact.is_field and bool(names & _COUNTED or is_a_total)


def reads_out_a_field(claim: AnswerFigure, pool: Sequence[SourceFigure]) -> bool:
    """Return whether the sentence only states a field that has another value: "Your balance is $500".

    No calculation can support such a figure.
    """
    subject_words = {term for term in claim.subject if not term[0].isdigit()}
    if not (0 < len(subject_words) <= 2 and _IS.search(claim.sentence, 0, claim.figure.start)):
        return False
    return any(fact.is_field and subject_words <= fact.subject and competes(claim, fact) for fact in pool)
