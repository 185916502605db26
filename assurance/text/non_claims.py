"""The parts of a sentence that claim nothing: greetings, questions, requests, offers, empathy and refusals.

Each clause is judged by itself as well as with its sentence, so a claim that is attached to a courtesy
remains a claim. Figures and ids are compared with the evidence wherever they stand.
"""

import re

from assurance.languages import ENGLISH, LANGUAGES
from assurance.text.sentence_kinds import Kinds, kinds_of
from assurance.text.words import terms

NO_CLAIM_FROM = 0.8
"""From this probability a sentence or clause counts as claiming nothing."""
_QUESTION_FROM = 0.5
_PROMISE_FROM = 0.2
_CLAIM_UNDER = 0.15
"""A clause whose probability of no claim is below this is a claim, even in a harmless sentence."""

# A new clause starts at these, and never inside a word. A comma before a bare noun only continues a list.
_BREAK = re.compile(
    r"(?-i:(?!\B[a-z]| [^-]))(?:[;!—–。]+|:(?![0-9/])|\s-\s|,(?=[^\x00-\x7f])"
    rf"|,(?! ?\d){ENGLISH.pattern('clauses.list_continues')}"
    rf"|(?={LANGUAGES.pattern('clauses.new_clause')})|{ENGLISH.pattern('clauses.new_subject')})",
    re.IGNORECASE,
)
_LABELLED_VALUE = re.compile(r"[^:,.!?]{1,40}:[* ]*(?:[^\s?!*㐀-鿿]++[* ]*+){1,3}(?<![.?])")
"""A label and value such as "Trip type: Round trip", which is a claim although it has no verb."""
_MAX_CLAUSES = 12


def claims_in(sentence: str) -> str:
    """Return a folded sentence with spaces in place of the clauses that claim nothing. The length is kept."""
    if _LABELLED_VALUE.fullmatch(sentence):
        return sentence
    is_harmless, length = _claims_nothing(sentence, kinds_of(sentence)), len(sentence.rstrip("* "))
    cuts = [match.end() for match in _BREAK.finditer(sentence) if 0 < match.end() < length]
    if not cuts or len(cuts) > _MAX_CLAUSES:
        return " " * len(sentence) if is_harmless else sentence
    kept = []
    for start, end in zip([0, *cuts], [*cuts, len(sentence)], strict=True):
        clause = sentence[start:end]
        kinds = kinds_of(clause.strip(" ,;"))
        if is_harmless:
            drop = (kinds.none >= _CLAIM_UNDER and kinds.promise < _PROMISE_FROM) or len(terms(clause)) < 2
        else:
            drop = _claims_nothing(clause, kinds)
        kept.append(" " * len(clause) if drop else clause)
    return "".join(kept)


def is_question(text: str) -> bool:
    return text.rstrip("\"') *").endswith("?")


def _claims_nothing(text: str, kinds: Kinds) -> bool:
    if is_question(text):
        return kinds.none + kinds.recap >= _QUESTION_FROM and kinds.promise < 2 * _PROMISE_FROM
    return kinds.none >= NO_CLAIM_FROM
