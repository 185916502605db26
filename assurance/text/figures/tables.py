"""The figures of a table in a source, each under its row label, column heading and scale."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from assurance.results import Span
from assurance.text.figures.facts import NO_TERMS, Fact, in_prose
from assurance.text.figures.figure import NO_UNIT, Figure, Kind, Unit
from assurance.text.figures.lexicon import CURRENCIES, MONEY_SCALES, PERCENT, SCALES, UNITS, any_of
from assurance.text.figures.scan import figures
from assurance.text.figures.subjects import tokens
from assurance.text.fold import fold
from assurance.text.words import terms

MAX_HEADING_ROWS = 6
ANY_SCALE = (1, 10**3, 10**6, 10**9)

_TABLE = re.compile(r"^(?:[^\n|\t]*+[|\t][^\n]*+(?:\n|\Z)){2,}", re.MULTILINE)
_CELL_END = re.compile(r"[|\t]")
_SCALE = re.compile(
    r"(?:\bin |[($€£¥'] ?|\b(?:usd|eur|gbp|rmb|twd|ntd) ?)(thousand|million|billion|[mb]n?|mm|k|000)s?(?![a-z0-9])"
    r"|\b(thousand|million|billion)s(?: of (?:u\.?s\.? )?(?:dollars|euros|shares)|\))"
    r"|(?<![0-9一二三四五六七八九十兩两數数])([百佰千仟十]?[萬万億亿]|[千仟])[美歐欧港]?元"
)
_UNIT = re.compile(rf"(?<![a-z])(?:{any_of([*CURRENCIES, '%', 'percent', 'bps'])})")
_UNIT_IN_BRACKETS = re.compile(rf"\((?:in )?({any_of(UNITS)})\)")
_UNSCALED = re.compile(r"per (?:\w+ )?share|\beps\b|price|number|count|employees|每股|人數|人数")


class _Cell(NamedTuple):
    start: int
    text: str
    figures: list[Figure]

    @property
    def is_value(self) -> bool:
        if not self.figures or self.figures[0].readings or self.figures[0].casual:
            return False
        first = self.figures[0]
        return (
            not any(map(str.isalpha, self.text[: first.start])) and "000" not in self.text[first.start :][:3]
        )


class _Label(NamedTuple):
    text: str = ""
    terms: frozenset[str] = NO_TERMS


def table_spans(text: str) -> list[Span]:
    """Each run of two or more lines whose cells are set apart by bars or tabs."""
    return [table.span() for table in _TABLE.finditer(text)] if "|" in text or "\t" in text else []


def stated_scales(text: str) -> tuple[float, ...]:
    """The scales that headings such as "in millions", "$'000" or 單位:千元 announce."""
    words = (match[match.lastindex or 0] for match in _SCALE.finditer(fold(text).lower()))
    return tuple(dict.fromkeys(SCALES.get(word) or MONEY_SCALES.get(word, 1000) for word in words))


def _rows(text: str, span: Span) -> Iterator[list[_Cell]]:
    position = span[0]
    lines = text[span[0] : span[1]].split("\n")
    framed = all(line.lstrip().startswith("|") for line in lines if line)
    for line in lines:
        cells = []
        for cell in _CELL_END.split(line):
            cells.append(_Cell(position, cell, figures(cell) if cell.strip() else []))
            position += len(cell) + 1
        if line.strip(" \r|:-"):
            yield cells[framed:] or cells


def _label(cell: _Cell, above: _Label = _Label()) -> _Label:  # noqa: B008
    return _Label(
        f"{above.text} {fold(cell.text).lower()}", above.terms.union(terms(cell.text), tokens(cell.figures))
    )


def _headings(row: list[_Cell], above: dict[int, _Label]) -> dict[int, _Label]:
    """A heading spans the blank cells to its right, and a row's only heading spans them all."""
    filled = [cell for cell in row[1:] if cell.text.strip()]
    current = filled[0]
    headings = {}
    for column, cell in enumerate(row[1:], 1):
        current = cell if cell.text.strip() else current
        headings[column] = _label(current, above.get(column, _Label()))
    return headings


def _hint(label: str) -> Unit:
    match = _UNIT_IN_BRACKETS.search(label) or _UNIT.search(label)
    return UNITS[match[match.lastindex or 0]] if match else NO_UNIT


def table_facts(text: str, span: Span, elsewhere: tuple[float, ...]) -> Iterator[Fact]:
    """`elsewhere` holds the scales that the text around the table announces."""
    scales = stated_scales(text[span[0] : span[1]]) or elsewhere
    headings: dict[int, _Label] = {}
    section, depth = _Label(), 0
    for number, row in enumerate(_rows(text, span)):
        first, rest = row[0], row[1:]
        yield from in_prose(first.text, first.figures, first.start)
        # Beside a blank corner, "12 months" or "< 1 year" heads a column.
        is_data = any(
            cell.is_value and (first.text.strip() or cell.figures[0].unit.dimension != "time")
            for cell in rest
        )
        if not any(cell.text.strip(" -–—") for cell in rest):
            section = _label(first)
        elif not is_data and (number == depth < MAX_HEADING_ROWS or _is_periods(first, rest)):
            headings = _headings(row, headings if number == depth else {})
            for cell in rest:
                yield from in_prose(cell.text, cell.figures, cell.start)
        else:
            label = _label(first)
            for column, cell in enumerate(rest, 1):
                heading = headings.get(column, _Label())
                if not cell.figures and column < 3 and not any(each.figures for each in rest[:column]):
                    label = _label(cell, label)
                for fact in _cell_facts(cell, label, heading, scales):
                    fact.row, fact.column, fact.section_terms = (span, number), (span, column), section.terms
                    yield fact
            continue
        depth += number == depth


def _is_periods(first: _Cell, rest: list[_Cell]) -> bool:
    dated = [cell for cell in rest if cell.figures and cell.figures[0].year]
    return len(dated) > 1 or (bool(dated) and not first.text.strip())


def _cell_facts(cell: _Cell, row: _Label, column: _Label, scales: tuple[float, ...]) -> Iterator[Fact]:
    for fact in in_prose(cell.text, cell.figures, cell.start):
        fact.row_terms, fact.column_terms = row.terms, column.terms
        fact.label = column.text[:200] + row.text[:200]
        figure = fact.figure
        if len(cell.figures) == 1 and figure.kind is Kind.AMOUNT:
            fact.neighbours = ()
            fact.hint = _hint(fact.label)
            if figure.bracketed:
                fact.figure = replace(figure, value=-abs(figure.value))
            if figure.scale == 1 and figure.unit.dimension in ("", "money"):
                fact.scales = _cell_scales(fact, scales)
        yield fact


def _cell_scales(fact: Fact, scales: tuple[float, ...]) -> tuple[float, ...]:
    own = stated_scales(fact.label) or scales
    if not own:
        # Accounts are cut out of reports without the line that gives their scale.
        return ANY_SCALE if fact.years else (1,)
    return (*own, 1) if fact.hint is PERCENT or _UNSCALED.search(fact.label) else own
