"""A figure of a source, with what its surroundings say about it."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass

from assurance.results import Span
from assurance.text.figures.figure import NO_UNIT, Figure, Unit
from assurance.text.figures.subjects import REACH, clause, subject

NO_TERMS: frozenset[str] = frozenset()
_YEAR = re.compile(r"(?:19|20)[0-9]{2}")


@dataclass(slots=True, eq=False)
class Fact:
    figure: Figure
    span: Span
    """In the source, whereas the figure's own offsets are in `text`."""
    text: str
    """The sentence, cell or JSON string that holds the figure."""
    neighbours: Sequence[Figure] = ()
    """In prose, all the figures of `text`. This one is at `position`."""
    position: int = 0
    row: Hashable = None
    """The same for the cells of a table's row, and for JSON values under the same key."""
    column: Hashable = None
    """The same for the cells of a table's column, and for the values of one JSON object."""
    row_terms: frozenset[str] = NO_TERMS
    column_terms: frozenset[str] = NO_TERMS
    section_terms: frozenset[str] = NO_TERMS
    scales: tuple[float, ...] = (1,)
    """What the figure may have to be multiplied by, the likeliest first."""
    hint: Unit = NO_UNIT
    """A unit named nearby, which holds if the figure is of that dimension at all."""
    source: int = -1
    """The position in the item's sources; -1 for the question."""
    _subject: frozenset[str] | None = None

    @property
    def labelled(self) -> bool:
        """Whether it stands alone in a cell or JSON value, where units are often left unsaid."""
        return not self.neighbours

    @property
    def subject(self) -> frozenset[str]:
        if self._subject is None:
            self._subject = self.row_terms | self.column_terms | self.section_terms
            if self.neighbours:
                self._subject |= subject(self.text, self.neighbours, self.position)
        return self._subject

    @property
    def clause(self) -> str:
        if not self.neighbours:
            return self.text[:REACH]
        start, end = clause(self.text, self.neighbours, self.position)
        return self.text[start:end]

    @property
    def years(self) -> set[int]:
        for labels in (self.column_terms, self.subject):
            if found := {int(term) for term in labels if _YEAR.fullmatch(term)}:
                return found
        return set()


def in_prose(text: str, found: Sequence[Figure], offset: int) -> Iterator[Fact]:
    for position, figure in enumerate(found):
        yield Fact(figure, (offset + figure.start, offset + figure.end), text, found, position)
