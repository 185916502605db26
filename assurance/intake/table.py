"""Tables: find the header under whatever stands above it, and give each row's cells their names."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from assurance.errors import InputError
from assurance.intake.lines import Lines, is_damaged, is_whole, size_of
from assurance.intake.records import BAD_BYTES, MAX_ROW_BYTES, TOO_LONG, Note, Record, Unreadable
from assurance.model.fields import normalize_field_name

HEADER_WITHIN = 100
"""Lines from the top."""
MAX_COLUMNS = 16_384
SURE = 3
"""The score from which a row is taken for the header without a look at the rows below it."""

NO_TABLE = "the file is neither JSON nor a table with a header, such as Question, Answer, Context"

Score = Callable[[Sequence[str]], int]
"""How much a row's cells look like the names that the caller is after."""

_SEPARATORS = ",;\t|"
_MAX_HEADER_CHARS = 1_000_000
_TOTALS = {"total", "totals", "grandtotal", "sum", "合計", "總計", "合计", "总计"}
_LINE_END = re.compile(r"\r\n?")


class Header(NamedTuple):
    score: int
    line: int
    cells: list[str]
    separator: str

    @property
    def sure(self) -> bool:
        """A row of group names, such as Input and Output, leaves gaps or repeats itself."""
        return self.score >= SURE and all(self.cells) and len(set(self.cells)) == len(self.cells)

    def rank(self) -> tuple[int, int]:
        """Where no name is known, the header is the first of the fullest rows."""
        return self.score, sum(map(bool, self.cells))

    def names(self) -> list[str]:
        """A repeated name gets `.1`, `.2` and so on, as in pandas."""
        seen, names = Counter[str](), []
        for cell in self.cells:
            names.append(f"{cell}.{seen[cell]}" if cell and seen[cell] else cell)
            seen[cell] += 1
        return names


def header_in(line: str, number: int, score: Score) -> Header:
    """The line as a header, under the separator that suits it best."""
    found = [Header(0, number, [], ",")]
    for separator in _SEPARATORS if len(line) <= _MAX_HEADER_CHARS else ():
        try:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        except csv.Error:
            continue
        if len(cells) <= MAX_COLUMNS:
            cells = [cell.strip() for cell in cells]
            found.append(Header(score(cells), number, cells, separator))
    return max(found, key=Header.rank)


class Table:
    """Names the cells of the rows under one header."""

    def __init__(self, header: Header, note: Note, place: str = "") -> None:
        self._header, self._names, self._note, self._place = header, header.names(), note, place
        self._is_table = header.score > 1 or not header.cells
        # The first column is left without a word: pandas writes its index there.
        self._unnamed = [at for at, name in enumerate(self._names) if at and not name]

    def end(self) -> None:
        """A header with no rows is an empty queue, but a line of anything else must not pass for one."""
        if not self._is_table:
            raise InputError(NO_TABLE)

    def record(self, line: int, cells: Sequence[Any], raw: str, problem: str | None = None) -> Record | None:
        """None for a row that holds no data: an empty one, a rule, the header again, or totals."""
        cells = [_tidy(cell) if isinstance(cell, str) else cell for cell in cells]
        filled = [cell for cell in cells if cell != ""]
        if not problem and (cells == self._header.cells or all(map(_is_rule, filled))):
            return None
        if not problem and _is_totals(filled):
            self._note(f"Line {line} is left, as a row of totals.")
            return None
        self._is_table = True
        fields = {} if problem else dict(zip(self._names, cells, strict=False))
        fields.pop("", None)
        if at := next((at for at in self._unnamed if at < len(cells) and cells[at] != ""), None):
            self._unnamed.remove(at)
            self._note(f"Column {at + 1} has no name in the header, so it is left. Name it to have it read.")
        return Record(
            line, fields, raw, size_of(raw), problem, self._header.separator, self._place, self._names
        )


def _tidy(cell: str) -> str:
    return (_LINE_END.sub("\n", cell) if "\r" in cell else cell).strip()


def _is_rule(cell: Any) -> bool:
    return isinstance(cell, str) and len(cell) > 2 and cell[1] == "-" and not cell.strip("-:")


def _is_totals(filled: Sequence[Any]) -> bool:
    first = filled[0]
    if not (isinstance(first, str) and len(first) < 20 and normalize_field_name(first) in _TOTALS):
        return False
    return not any(character.isalpha() for cell in filled[1:] for character in str(cell))


class _Feed:
    """The lines on their way to the CSV parser, of which those of the row in hand can be given back."""

    def __init__(self, lines: Iterable[str], number: int) -> None:
        self._lines, self._again = iter(lines), deque[str]()
        self.number, self.row, self._size = number, list[str](), 0
        self._given_back_to = 0

    def __iter__(self) -> "_Feed":
        return self

    def __next__(self) -> str:
        line = self._again.popleft() if self._again else next(self._lines)
        self.row.append(line)
        self._size += len(line)
        while not is_whole(line):
            line = next(self._lines, "")
        if self._size > MAX_ROW_BYTES:
            raise Unreadable(TOO_LONG)
        return line

    def take(self) -> tuple[int, str]:
        """The row's first line number and its text."""
        taken = self.number, "".join(self.row).rstrip("\r\n")
        self.number, self.row, self._size = self.number + len(self.row), [], 0
        return taken

    def give_back(self) -> None:
        """An open quotation mark swallows the rows below it. Each is given back once at most."""
        if self.number >= self._given_back_to:
            self._given_back_to = self.number + len(self.row) - 1
            self._again.extend(self.row[1:])
            del self.row[1:]


def csv_records(lines: Iterable[str], header: Header, source: Lines, note: Note) -> Iterator[Record]:
    """The rows in `lines`, which start right under the header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_ROW_BYTES))
    table, feed, separator = Table(header, note), _Feed(lines, header.line + 1), header.separator
    rows = csv.reader(feed, delimiter=separator, skipinitialspace=True, strict=True)
    named = max(at for at, name in enumerate(header.cells, 1) if name)
    width = None
    while True:
        problem, cells = None, list[str]()
        try:
            cells = next(rows)
        except StopIteration:
            return table.end()
        except Unreadable as error:
            problem = str(error)
        except csv.Error:
            feed.give_back()
            # Tab-separated text often knows no quoting, and a cell may then start with a quotation.
            if separator == "\t" and len(feed.row) == 1 and feed.row[0].count("\t") == len(header.cells) - 1:
                cells = feed.row[0].split("\t")
            else:
                problem = 'a quotation mark is out of place or never closed; write one inside a cell as ""'
        line, raw = feed.take()
        if raw.startswith("```") and len(cells) == 1:
            continue
        if is_damaged(raw):
            problem = BAD_BYTES.format(source.encoding)
        # A separator left unquoted shifts every later cell. Empty ones at the end are excused only by habit.
        fits = named <= len(cells) <= len(header.cells) or (
            len(cells) == (width or len(cells)) > named and not "".join(cells[len(header.cells) :]).strip()
        )
        if record := table.record(line, cells, raw, problem):
            if fits:
                width = width or len(cells)
            elif not problem:
                problem = (
                    f"the row has {len(cells):,} cells and the header {len(header.cells):,}; "
                    "put quotation marks around a cell that holds the separator or a line break"
                )
                record = record._replace(fields={}, problem=problem)
            yield record
