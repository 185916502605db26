"""An index that finds the passages about the same things as the answer.

A look-up reads a bounded number of passages, so long answers over long sources stay linear.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from assurance.checks.evidence import SourcePassage
from assurance.text.clauses import Clause, clauses
from assurance.text.lexicon import senses_among

COMMON = 200
"""A sense that is in more passages than this does not help to choose between them."""
ROOT_LETTERS = 6
_ROOT = itemgetter(slice(ROOT_LETTERS))
_NEAREST = 4


class Conflict(NamedTuple):
    kind: str
    """The name of the conflict's feature in the model."""
    passage: int


class Index:
    def __init__(
        self, passages: Sequence[SourcePassage], wanted: set[str], titles: Mapping[int, frozenset[str]]
    ) -> None:
        """Index the `wanted` senses. `titles` are the terms that all passages of a source have, by source."""
        self.passages, self._titles = passages, titles
        self.found = senses_among([passage.terms for passage in passages], wanted)
        if titles and any(in_titles := senses_among(titles.values(), wanted)):
            by_source = dict(zip(titles, in_titles, strict=True))
            self.found = [
                meant.union(by_source.get(passage.source, ()))
                for passage, meant in zip(passages, self.found, strict=True)
            ]
        self.places: dict[str, list[int]] = {}
        """The positions of the passages that have each wanted sense, in order."""
        for position, meant in enumerate(self.found):
            for sense in meant:
                self.places.setdefault(sense, []).append(position)
        self._clauses: dict[int, list[Clause]] = {}

    def terms(self, position: int) -> frozenset[str]:
        """Return the terms of a passage and of its source's title."""
        passage = self.passages[position]
        return passage.terms | title if (title := self._titles.get(passage.source)) else passage.terms

    def terms_of(self, passages: Sequence[SourcePassage]) -> frozenset[str]:
        """Return the terms of some passages and of their sources' titles."""
        titled = {passage.source for passage in passages} & self._titles.keys() if self._titles else ()
        return frozenset().union(
            *[passage.terms for passage in passages], *map(self._titles.__getitem__, titled)
        )

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return self.terms_of(self.passages)

    @cached_property
    def roots(self) -> set[str]:
        """The first letters of the terms. They match related words that have different stems."""
        # An account number may be written whole in one text, and in groups of four in another.
        groups = [term[:4] for term in self.vocabulary if len(term) > 14 and term[-1].isdigit()]
        return {*map(_ROOT, self.vocabulary), *groups}

    @cached_property
    def characters(self) -> set[str]:
        return set("".join(self.vocabulary))

    def nearest(self, meant: set[str]) -> list[int]:
        """Return the positions of the few passages that share the most senses: best, then earliest."""
        places = [self.places[sense] for sense in meant if sense in self.places]
        if len(self.passages) > COMMON and places:
            places = [place for place in places if len(place) <= COMMON] or [self._first_few(meant)]
            shared = {position: len(self.found[position] & meant) for position in set().union(*places)}
        else:
            shared = Counter(chain.from_iterable(places))
        return sorted(sorted(shared), key=shared.__getitem__, reverse=True)[:_NEAREST]

    def _first_few(self, meant: set[str]) -> list[int]:
        rarest = min(meant & self.places.keys(), key=lambda sense: (len(self.places[sense]), sense))
        return self.places[rarest][:COMMON]

    def clauses(self, position: int) -> list[Clause]:
        if position not in self._clauses:
            self._clauses[position] = clauses(self.passages[position].text)
        return self._clauses[position]
