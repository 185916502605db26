"""The figures of a table in a source, each under its row label, column heading and scale."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from assurance.model.results import Span
from assurance.text.figures.facts import NO_TERMS, SourceFigure, in_prose
from assurance.text.figures.figure import NO_UNIT, Figure, Unit
from assurance.text.figures.lexicon import CURRENCIES, MONEY_SCALES, PERCENT, SCALES, UNITS, any_of
from assurance.text.figures.scan import figures
from assurance.text.figures.subjects import tokens
from assurance.text.normalize import fold
from assurance.text.words import terms

MAX_HEADING_ROWS = 6
MAX_LABEL_CHARS = 200
ANY_SCALE = (1, 10**3, 10**6, 10**9)

_TABLE = re.compile(r"^(?:[^\n|\t]*+[|\t][^\n]*+(?:\n|\Z)){2,}", re.MULTILINE)
_CELL = re.compile(r"(?:^|[|\t])([^|\t]*)")
_CSV_HEADING = re.compile(r"[^\n,|.。]{0,40}(?:,(?! )[^\n,|.。]{1,40})+\n(?=.*[0-9])")
_CSV_CELL = re.compile(r'(?:^|,)("[^"]*+"|[^,]*)')
_SCALE = re.compile(
    r"(?!\B[a-z])(?:"  # No branch starts inside a word, and most characters are there.
    r"(?:\bin |[($€£¥'] ?|\b(?:usd|eur|gbp|rmb|twd|ntd) ?)"
    r"(thousand|million|billion|[mb]n?|mm|k|000)s?(?![a-z0-9])(?<!\([mbk])"
    r"|\b(thousand|million|billion)s(?: of (?:u\.?s\.? )?(?:dollars|euros|shares)|\))"
    r"|(?<![0-9一二三四五六七八九十百千兩两數数])([百佰千仟十]?[萬万億亿]|[千仟])[美歐欧港]?元)"
)
_UNIT = re.compile(rf"(?<![a-z])(?:{any_of([*CURRENCIES, '%', 'percent', 'bps'])})")
_UNIT_IN_BRACKETS = re.compile(rf"\((?:in )?({any_of(UNITS)})\)")
_UNSCALED = re.compile(r"per (?:\w+ )?share|\beps\b|price|number|\bcount|employees|每股|人數|人数")


class _Cell(NamedTuple):
    start: int
    text: str
    figures: list[Figure]

    @property
    def is_value(self) -> bool:
        """Whether it opens with an amount, unlike a heading such as "2025", "Tier 1" or "$'000"."""
        if not self.figures:
            return False
        first = self.figures[0]
        is_named = any(map(str.isalpha, self.text[: first.start]))
        return not (first.readings or first.casual or is_named or "000" in self.text[first.start :][:3])


class _Label(NamedTuple):
    text: str = ""
    terms: frozenset[str] = NO_TERMS
    hint: Unit = NO_UNIT
    scales: tuple[float, ...] = ()
    unscaled: bool = False


_NO_LABEL = _Label()


def table_spans(text: str) -> list[Span]:
    """Each run of lines whose cells are set apart by bars or tabs, or the whole of a CSV text."""
    if "|" in text or "\t" in text:
        return [table.span() for table in _TABLE.finditer(text)]
    if _CSV_HEADING.match(text):
        lines = text[:4000].splitlines()[:4]
        if len({len(_CSV_CELL.findall(line)) for line in lines}) == 1:
            return [(0, len(text))]
    return []


def stated_scales(text: str) -> tuple[float, ...]:
    """The scales that headings such as "in millions", "$'000" or 單位:千元 announce."""
    words = (match[match.lastindex or 0] for match in _SCALE.finditer(fold(text).lower()))
    return tuple(dict.fromkeys(SCALES.get(word) or MONEY_SCALES.get(word, 1000) for word in words))


def _rows(text: str, span: Span) -> Iterator[list[_Cell]]:
    position = span[0]
    lines = text[span[0] : span[1]].split("\n")
    framed = all(line.lstrip().startswith("|") for line in lines if line)
    pattern = _CELL if "|" in lines[0] or "\t" in lines[0] else _CSV_CELL
    for line in lines:
        if line.strip(" \r|:-"):
            # The leading space keeps an empty first cell apart from the separator after it.
            found = pattern.finditer(" " + line if line[0] in "|\t," else line)
            shift = position - (line[0] in "|\t,")
            cells = [_Cell(shift + cell.start(1), cell[1], figures(cell[1])) for cell in found]
            yield cells[framed:] or cells
        position += len(line) + 1


def _label(cell: _Cell, above: _Label = _NO_LABEL) -> _Label:
    text = f"{above.text} {fold(cell.text[:MAX_LABEL_CHARS]).lower()}"
    unit = _UNIT_IN_BRACKETS.search(text) or _UNIT.search(text)
    return _Label(
        text,
        frozenset(terms(text)).union(above.terms, tokens(cell.figures[:4])),
        UNITS[unit[unit.lastindex or 0]] if unit else NO_UNIT,
        stated_scales(text),
        bool(_UNSCALED.search(text)),
    )


def _headings(row: list[_Cell], above: dict[int, _Label]) -> dict[int, _Label]:
    """A heading spans the blank cells to its right, and a row's only heading spans them all."""
    filled = [cell for cell in row[1:] if cell.text.strip()]
    current = filled[0]
    headings = {}
    for column, cell in enumerate(row[1:], 1):
        current = cell if cell.text.strip() else current
        headings[column] = _label(current, above.get(column, _NO_LABEL))
    return headings


def table_facts(text: str, span: Span, elsewhere: tuple[float, ...]) -> Iterator[SourceFigure]:
    """`elsewhere` holds the scales that the text around the table announces."""
    scales = stated_scales(text[span[0] : span[1]]) or elsewhere
    headings: dict[int, _Label] = {}
    section, depth = _NO_LABEL, 0
    for number, row in enumerate(_rows(text, span)):
        first, rest = row[0], row[1:]
        yield from in_prose(first.text, first.figures, first.start)
        # Across the top, "12 months" or "< 1 year" heads a column.
        heads = not first.text.strip() or (number == 0 and len(rest) > 1)
        is_data = any(
            cell.is_value and not (heads and cell.figures[0].unit.dimension == "time") for cell in rest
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
                heading = headings.get(column, _NO_LABEL)
                if not cell.figures and column < 3 and not any(each.figures for each in rest[:column]):
                    label = _label(cell, label)
                for fact in _cell_facts(cell, label, heading, scales):
                    fact.row, fact.column, fact.section_terms = (span, number), (span, column), section.terms
                    yield fact
            continue
        depth += number == depth


def _is_periods(first: _Cell, rest: list[_Cell]) -> bool:
    """Whether a row further down heads new columns, unlike a row of dates such as "Maturity"."""
    dated = [cell.figures[0] for cell in rest if cell.figures and cell.figures[0].year]
    if not first.text.strip():
        return bool(dated)
    return len(dated) > 1 and not any(figure.readings[0][3] for figure in dated)


def _cell_facts(
    cell: _Cell, row: _Label, column: _Label, scales: tuple[float, ...]
) -> Iterator[SourceFigure]:
    for fact in in_prose(cell.text, cell.figures, cell.start):
        fact.row_terms, fact.column_terms, fact.label = row.terms, column.terms, column.text + row.text
        figure = fact.figure
        if len(cell.figures) == 1 and len(cell.text) <= MAX_LABEL_CHARS:
            fact.neighbours = ()
            fact.hint = row.hint if column.hint is NO_UNIT or row.hint is PERCENT else column.hint
            if figure.bracketed:
                fact.figure = replace(figure, value=-abs(figure.value))
            if figure.scale == 1 and figure.unit.dimension in ("", "money"):
                # Accounts are often cut out of a report without the line that gives their scale.
                stated = row.scales or column.scales or scales or (ANY_SCALE if fact.years else (1,))
                is_exempt = row.unscaled or column.unscaled or fact.hint.dimension not in ("", "money")
                fact.scales = (*stated, 1) if is_exempt else stated
        yield fact
