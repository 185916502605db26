"""Find figures that the answer gives for one thing and the source gives for another."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.claim import AnswerFigure
from assurance.checks.numeric_claim_check.evidence import SourceFigures
from assurance.checks.numeric_claim_check.matching import competes
from assurance.languages import CHINESE, ENGLISH
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.subjects import whole_subject
from assurance.text.identifiers import identifiers
from assurance.text.lexicon import GENERAL, LIGHT, senses
from assurance.text.words import has_han, listed_terms, terms

_KIND = re.compile(
    f"{ENGLISH.pattern('figures.kind_of_fee')}|{CHINESE.pattern('figures.kind_of_fee_in_characters')}"
)
_SAYS_NOTHING = LIGHT | GENERAL | set(senses(listed_terms("figures.plain_kinds")))
_ROOT_LETTERS = 5
_TELLING_DIGITS = 4
_NUMBER_AS_ID = re.compile(r"(?<![\w$.,-])[0-9]{5,}(?![.,-]?\w)", re.ASCII)


class _Kind(NamedTuple):
    thing: str
    senses: set[str]
    """The senses of the word that says which kind it is. Empty if that word is vague or only a period."""
    is_periodic: bool


def _kinds(text: str) -> Iterator[_Kind]:
    for match in _KIND.finditer(text):
        is_periodic = bool(cues.periods(match[0]))
        kind_terms = {term for term in terms(match[1] or match[3]) if len(term) > 1 and not is_periodic}
        yield _Kind(match[2] or match[4], set(senses(kind_terms)) - _SAYS_NOTHING, is_periodic)


def is_of_another_kind(claim: AnswerFigure, fact: SourceFigure, evidence: SourceFigures) -> bool:
    """Return whether the claim names another kind of thing than the fact, or a kind that no evidence has.

    For example, the answer gives the amount of the monthly fee as "the overdraft fee".
    """
    if claim.figure.unit.dimension not in ("money", "share") or fact.is_field or fact.scales != (1,):
        return False
    kinds = list(_kinds(claim.question.lower() if claim.is_bare else claim.lead))
    if len(kinds) != 1 or not (kind := kinds[0]).senses or kind.thing.isascii() == has_han(fact.wording):
        return False
    fact_roots = {sense[:_ROOT_LETTERS] for sense in senses(fact.subject.union(terms(fact.text)))}
    if any(sense[:_ROOT_LETTERS] in fact_roots for sense in kind.senses):
        return False
    is_another = any(
        fact_kind.thing == kind.thing and (fact_kind.senses or fact_kind.is_periodic)
        for fact_kind in _kinds(fact.wording)
    )
    is_unknown = kind.senses.isdisjoint(evidence.senses)
    if not kind.thing.isascii():
        return is_another and is_unknown  # Two characters need not be a word.
    return is_unknown or (is_another and not fact.section_terms)


def is_swapped(claim: AnswerFigure, rival: SourceFigure, supporter: SourceFigure) -> bool:
    """Return whether an entry of a list or table has the figure that the source gives for another entry."""
    label = claim.label
    if not (label and label <= rival.subject) or label <= supporter.subject:
        return False
    return any(
        other and other <= supporter.name and not other <= rival.subject for other in claim.other_labels
    )


def without_other_records(claim: AnswerFigure, facts: list[SourceFigure]) -> list[SourceFigure]:
    """If the figure misspells a value of a record that is named by its id, leave out the other records.

    A few of a statement's amounts add up to almost any figure, which would excuse the mistake.
    """
    text = f"{claim.sentence} {claim.question}"
    written = [*(text[slice(*span)] for span in identifiers(text)), *_NUMBER_AS_ID.findall(text)]
    if not (ids := list(filter(None, map(whole_subject, written)))):
        return facts
    listed = {fact: field for fact in facts if (field := _field_of_a_list(fact))}
    named = {fact for fact in listed if any(name <= fact.column_terms for name in ids)}
    misspelt = {listed[fact] for fact in named if competes(claim, fact) and _is_misspelt(claim, fact)}
    return [fact for fact in facts if fact in named or listed.get(fact) not in misspelt]


def _is_misspelt(claim: AnswerFigure, fact: SourceFigure) -> bool:
    """Return whether one digit is added, dropped, changed or moved. Short figures always differ so little."""
    from rapidfuzz.distance import OSA

    ours, theirs = (
        f"{abs(value):.12g}" for value in (claim.figure.value, fact.figure.value * fact.scales[0])
    )
    return len(ours.strip("0")) >= _TELLING_DIGITS and OSA.distance(ours, theirs) == 1


def _field_of_a_list(fact: SourceFigure) -> tuple[object, ...]:
    """Return the keys that lead to a value in a list of records, or nothing for any other figure."""
    path = fact.column if fact.is_field and isinstance(fact.column, tuple) else ()
    keys = [step for step in path if isinstance(step, str)]
    return (*keys, fact.row) if len(keys) < len(path) else ()
