"""The figures of one source, which are kept for later items: a page or a tool's result serves many answers.

Items and threads share the facts, so a fact must not be changed once it has been returned.
"""

import re
import string
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from assurance._util.cache import bounded_cache
from assurance.checks.evidence import SourcePassage
from assurance.languages import LANGUAGES
from assurance.text.figures import figures
from assurance.text.figures.facts import NO_TERMS, SourceFigure, in_prose, of_source
from assurance.text.figures.records import JsonFigures
from assurance.text.figures.subjects import has_one_subject
from assurance.text.json_leaves import Leaf
from assurance.text.words import terms

MAX_HEADING_CHARS = 60
HEADING_REACH = 8
"""How many passages back a heading is looked for."""

_REFERS_BACK = re.compile(LANGUAGES.pattern("figures.refers_back"))
_DIGIT_CHARS = 4
"""What a digit adds to a source's size in the cache, since each digit may be a figure."""


@dataclass(frozen=True, slots=True)
class SourceText:
    """All that a source's figures depend on. Its passages and values must follow from its text alone."""

    text: str
    title: str
    has_peers: bool
    is_said_to_be_in_cents: bool
    """Whether the instruction says that amounts are in the currency's small unit."""
    passages: Sequence[SourcePassage] = field(compare=False)
    leaves: Sequence[Leaf] = field(compare=False)


class PassageFigures:
    """A source's figures. A passage is read only when it is asked for."""

    def __init__(self, source: SourceText) -> None:
        self._passages, self._title = source.passages, source.title
        self._records = JsonFigures(
            source.leaves, source.text, has_peers=source.has_peers, in_cents=source.is_said_to_be_in_cents
        )
        self._facts: dict[int | None, list[SourceFigure]] = {}

    def facts(self, index: int | None, number: int) -> list[SourceFigure]:
        """Return the figures of the passage at `index`, or for None the lengths of the source's arrays.

        `number` is the source's position in the item that asks.
        """
        facts = self._facts.get(index)
        if facts is None:
            read = self._records.counts() if index is None else self._read(index)
            facts = self._facts[index] = of_source(number, read)
        elif facts and facts[0].source != number:
            facts = self._facts[index] = [replace(fact, source=number) for fact in facts]
        return facts

    def _read(self, index: int) -> list[SourceFigure]:
        passage = self._passages[index]
        if passage.leaf:
            return self._records.facts(passage.leaf)
        span, text = passage.span, passage.text
        if not (found := figures(text)):
            return []
        facts, topic = list(in_prose(text, found, span[0])), self._topic(index)
        if has_one_subject(text, found):
            facts[0].clause_terms = passage.terms
        for fact in facts:
            fact.section_terms = topic
            # Escapes in a JSON string move the offsets.
            fact.span = fact.span if span[1] - span[0] == len(text) else span
        return facts

    def _topic(self, index: int) -> frozenset[str]:
        """Return the terms of a sentence's implied topic: the previous sentence, its heading or the title."""
        earlier = self._passages[max(0, index - HEADING_REACH) : index]
        if earlier and _REFERS_BACK.match(self._passages[index].text):
            return earlier[-1].terms
        for passage in reversed(earlier):
            text = passage.text.rstrip("*:：")
            if (
                len(text) <= MAX_HEADING_CHARS
                and text[-1:].isalpha()
                and ":" not in text
                and not passage.leaf
            ):
                return passage.terms
        return frozenset(terms(self._title[:MAX_HEADING_CHARS])) if self._title else NO_TERMS


def _size(source: SourceText, _: PassageFigures) -> int:
    read = sum(len(passage.text) for passage in source.passages) + sum(
        len(leaf.path) for leaf in source.leaves
    )
    digits = sum(map(source.text.count, string.digits))
    return len(source.text) + len(source.title) + read + _DIGIT_CHARS * digits


kept_figures = bounded_cache(500_000, _size)(PassageFigures)
