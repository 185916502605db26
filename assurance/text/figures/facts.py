"""A figure of a source, with what its surroundings say about it."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from assurance.model.results import Span
from assurance.text.figures.figure import NO_UNIT, Figure, Unit
from assurance.text.figures.subjects import REACH, clause, subject
from assurance.text.normalize import fold

NO_TERMS: frozenset[str] = frozenset()
USERS, CONSTANT = -1, -2
"""The `source` of a figure that the user gave, and of one that the writer supplies."""
is_year = re.compile(r"(?:19|20)[0-9]{2}").fullmatch


@dataclass(slots=True, eq=False)
class SourceFigure:
    figure: Figure
    span: Span
    """The figure's place in the source. The figure's own offsets are in `text`."""
    text: str
    """The sentence, cell or JSON string that contains the figure."""
    neighbours: Sequence[Figure] = ()
    """In prose, all the figures of `text`. This one is at `position`."""
    position: int = 0
    row: Hashable = None
    """A key shared by the cells of a table's row, or by JSON values under the same key."""
    column: Hashable = None
    """A key shared by the cells of a table's column, or by the values of one JSON object."""
    label: str = ""
    """Its row label and column heading, or its key, as written."""
    is_field: bool = False
    """Whether it is the whole of a JSON value."""
    row_terms: frozenset[str] = NO_TERMS
    column_terms: frozenset[str] = NO_TERMS
    section_terms: frozenset[str] = NO_TERMS
    """The terms of the heading above the figure."""
    scales: tuple[float, ...] = (1,)
    """What the figure may have to be multiplied by, the likeliest first."""
    hint: Unit = NO_UNIT
    """A unit named nearby, which applies if the figure is of that dimension at all."""
    source: int = USERS
    """The position in the item's evidence."""
    _subject: frozenset[str] | None = None
    clause_terms: frozenset[str] | None = None
    """The terms of the figure's clause, in prose. Read when first needed, unless the caller gives them."""
    _years: frozenset[int] | None = None

    @property
    def labelled(self) -> bool:
        """Whether it stands alone in a cell or JSON value, where units are often left unsaid."""
        return not self.neighbours

    @property
    def subject(self) -> frozenset[str]:
        if self._subject is None:
            around = self.row_terms, self.column_terms, self.section_terms
            self._subject = self.name.union(*around) if any(around) else self.name
        return self._subject

    @property
    def name(self) -> frozenset[str]:
        """The nearest part of its subject: its clause, or its row label or key."""
        if not self.neighbours:
            return self.row_terms
        if self.clause_terms is None:
            self.clause_terms = subject(self.text, self.neighbours, self.position)
        return self.clause_terms

    @property
    def wording(self) -> str:
        """Its labels and its clause, in lower case."""
        start, end = clause(self.text, self.neighbours, self.position) if self.neighbours else (0, REACH)
        return f"{self.label} {fold(self.text[start:end])}".lower()

    @property
    def lead(self) -> str:
        """The words just before the figure, in lower case."""
        return fold(self.text[max(0, self.figure.start - 40) : self.figure.start]).lower()

    @property
    def worth(self) -> float:
        """The value at its likeliest scale, in its dimension's base unit."""
        return self.figure.value * self.scales[0] * self.figure.unit.size

    @property
    def years(self) -> frozenset[int]:
        """The years that the figure is for, from the nearest label that names a year."""
        if self._years is None:
            labels = (self.column_terms, self.row_terms, self.subject)
            named = (frozenset(map(int, filter(is_year, terms))) for terms in labels)
            self._years = next(filter(None, named), frozenset())
        return self._years


def of_source(source: int, facts: Iterable[SourceFigure]) -> list[SourceFigure]:
    source_facts = list(facts)
    for fact in source_facts:
        fact.source = source
    return source_facts


def in_prose(text: str, found: Sequence[Figure], offset: int) -> Iterator[SourceFigure]:
    for position, figure in enumerate(found):
        yield SourceFigure(figure, (offset + figure.start, offset + figure.end), text, found, position)
