"""The ids of an answer that no evidence has: ask `case.cached(unknown_ids)`."""

import re
from collections.abc import Iterator

from assurance._util.cache import bounded_cache
from assurance.checks.base import CheckContext
from assurance.checks.evidence import documents, user_messages
from assurance.checks.segmentation import Statement, answer_sentences
from assurance.model.results import Span
from assurance.text.identifiers import identifiers, spelling, spellings_in
from assurance.text.normalize import fold

MAX_IDS = 1_000

_CAPITALS = re.compile(r"(?<![\w-])[A-Z]{5,16}(?![\w-])", re.ASCII)


def unknown_ids(case: CheckContext) -> list[tuple[Statement, Span]]:
    """Each with its place in the answer. An example in a request for an id needs no evidence."""
    found: list[tuple[Statement, Span]] = []
    for statement in case.cached(answer_sentences):
        for span in _unknown_in(case, statement.whole):
            if not statement.has_an_example_at(span[0]) and len(found) < MAX_IDS:
                found.append((statement, statement.place_of(span)))
    return found


def _unknown_in(case: CheckContext, text: str) -> Iterator[Span]:
    for span in identifiers(text):
        if spelling(text[slice(*span)]) not in case.cached(_known_ids):
            yield span
    # A word in capitals is an id only where it is one slip away from such a word of the evidence.
    for word in _CAPITALS.finditer(text):
        if _is_miscopied(word[0], case.cached(_known_capitals)):
            yield word.span()


def _texts(case: CheckContext) -> list[str]:
    given = (
        text for one in case.cached(documents) for text in (one.text, one.title, one.id, one.uri) if text
    )
    return [*given, *case.cached(user_messages)]


def _known_ids(case: CheckContext) -> set[str]:
    return set[str]().union(*map(_ids_in, case.cached(_texts)))


@bounded_cache(500_000)
def _ids_in(text: str) -> frozenset[str]:
    return frozenset(spellings_in(fold(text).replace("\\n", " ")))


def _known_capitals(case: CheckContext) -> set[str]:
    return {word for text in case.cached(_texts) for word in _CAPITALS.findall(text)}


def _is_miscopied(word: str, known: set[str]) -> bool:
    from rapidfuzz.distance import OSA

    alike = (other for other in known if len(other) == len(word))
    return word not in known and any(OSA.distance(word, other, score_cutoff=1) == 1 for other in alike)
