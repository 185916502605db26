"""The figures in the tables of an item's sources."""

import re
from bisect import bisect_right
from collections.abc import Hashable
from functools import cached_property
from itertools import chain

from assurance.checks.base import CheckContext
from assurance.checks.evidence import documents, passages, source_leaves
from assurance.checks.numeric_claim_check.periods import names_of_year
from assurance.checks.related_evidence import unrelated_places
from assurance.model.dates import MONTHS
from assurance.text.figures import Kind, figures
from assurance.text.figures.facts import SourceFigure, is_year, of_source
from assurance.text.figures.lexicon import any_of
from assurance.text.figures.scales import PageScales
from assurance.text.figures.tables import ANY_SCALE, table_facts, tables_in

MAX_ROW = 100

_GAP_CHARS = 4
_DAY = re.compile(rf"(?i)({any_of(MONTHS)})\.?\s{{0,200}}([0-9]{{1,2}})(?![0-9])")


class TableCells:
    def __init__(self, context: CheckContext) -> None:
        self._sources, self._leaves = context.cached(documents), context.cached(source_leaves)
        self._unrelated = context.cached(unrelated_places)
        self.other_passages = context.cached(passages)
        """The passages that are not part of a table."""
        self.facts = self._read_tables()

    def row_of(self, cell: SourceFigure) -> list[SourceFigure]:
        """Return the cells of the same row, or of the same column if the years run down the table."""
        if cell.is_field or cell.row is None:
            return []
        by_row = not any(map(is_year, cell.column_terms))
        return self._lines.get((cell.source, by_row, cell.column if by_row else cell.row), [])[:MAX_ROW]

    @cached_property
    def _lines(self) -> dict[tuple[int, bool, Hashable], list[SourceFigure]]:
        lines: dict[tuple[int, bool, Hashable], list[SourceFigure]] = {}
        for cell in self.facts:
            if cell.labelled:
                lines.setdefault((cell.source, False, cell.row), []).append(cell)
                lines.setdefault((cell.source, True, cell.column), []).append(cell)
        return lines

    @cached_property
    def days(self) -> set[tuple[int | None, int | None]]:
        """Each month and day that the sources give, even across a line break."""
        day_texts = (f"{day[1]} {day[2]}" for source in self._sources for day in _DAY.finditer(source.text))
        return {
            (figure.readings[0][2], figure.readings[0][3])
            for day in set(day_texts)
            for figure in figures(day)
            if figure.kind is Kind.DATE
        }

    @cached_property
    def years(self) -> frozenset[int]:
        """The years by which the cells may be named."""
        return frozenset[int]().union(*(names_of_year(cell) for cell in self.facts if cell.labelled))

    @cached_property
    def has_accounts(self) -> bool:
        """Whether a source has a table with a scale or with years."""
        return any(
            cell.labelled and (cell.years or cell.scales not in ((1,), ANY_SCALE)) for cell in self.facts
        )

    def _read_tables(self) -> list[SourceFigure]:
        """Read the cells of all tables, and remove their rows from `other_passages`."""
        tables = {
            number: grids
            for number, source in enumerate(self._sources)
            if self._leaves[number] is None and (grids := tables_in(source.text))
        }
        if not tables:
            return []
        scales = [PageScales(source.text) for source in self._sources]
        others = {number for number, _ in self._unrelated}
        related_scales = (
            page_scales.anywhere for number, page_scales in enumerate(scales) if number not in others
        )
        anywhere = tuple(dict.fromkeys(chain.from_iterable(related_scales)))
        parts = sorted(
            (number, *span, index)
            for number, grids in tables.items()
            for index, grid in enumerate(grids)
            for span in grid.spans
        )

        def table_at(number: int, position: int) -> tuple[int, int] | None:
            source, start, end, index = parts[bisect_right(parts, (number, position + 1)) - 1]
            return (source, index) if source == number and start <= position < end else None

        # A table is read whole if one of its rows, or the text just before it, is related to the answer.
        related = {
            table_at(passage.source, passage.span[0] + reach)
            for passage in (self.other_passages if self._unrelated else ())
            if (passage.source, passage.span) not in self._unrelated
            for reach in (0, len(passage.text) + _GAP_CHARS)
        }
        self.other_passages = [
            passage
            for passage in self.other_passages
            if not table_at(passage.source, passage.span[1] - 1)
            and not table_at(passage.source, passage.span[0])
        ]
        return [
            fact
            for number, grids in tables.items()
            for index, grid in enumerate(grids)
            if not self._unrelated or grid.is_extracted or (number, index) in related
            for fact in of_source(number, table_facts(grid, scales[number], anywhere))
        ]
