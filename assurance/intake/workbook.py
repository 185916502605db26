"""Workbooks: every visible sheet that holds a table of the wanted kind, or the one sheet named."""

import json
import subprocess
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from tempfile import TemporaryFile
from typing import IO, Any

from assurance.errors import InputError, suggestion
from assurance.intake import sheet_dump
from assurance.intake.lines import Blocks
from assurance.intake.records import Note, Record
from assurance.intake.table import HEADER_WITHIN, SURE, Header, Score, Table

MAX_WORKBOOK_BYTES = 200_000_000
MAX_MEMORY_BYTES = 2_000_000_000
MAX_SHEETS = 1_000
SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")

_FAILURES = {
    sheet_dump.UNREADABLE: "the file is damaged, or an archive and no workbook; save it as .xlsx or CSV",
    sheet_dump.LOCKED: "the workbook has a password; save a copy without one",
}
_TOO_BIG = (
    f"the workbook is damaged or too large: over {MAX_WORKBOOK_BYTES:,} bytes, {MAX_SHEETS:,} sheets, "
    f"{sheet_dump.MAX_CELLS:,} cells on a sheet, or {MAX_MEMORY_BYTES:,} bytes when opened; "
    "save the table as CSV"
)


def workbook_records(blocks: Blocks, score: Score, sheet: str | None, note: Note) -> Iterator[Record]:
    with TemporaryFile() as dump:
        _open(blocks, dump)
        headers: dict[str, Header] = {}
        for name, rows in _sheets(dump):
            headers[name] = _header(rows, score)
            if len(headers) > MAX_SHEETS:
                raise InputError(_TOO_BIG)
        chosen = _choose(headers, sheet)
        if len(headers) > 1:
            left = ", ".join(f"`{name}`" for name in headers if name not in chosen)
            note(
                f"Sheets read: {', '.join(f'`{name}`' for name in chosen)}." + f" Left: {left}." * bool(left)
            )
        for name, rows in _sheets(dump):
            if name in chosen:
                header = headers[name]
                table = Table(header, note, f"sheet {list(headers).index(name) + 1}" * (len(chosen) > 1))
                for number, cells in rows:
                    if number > header.line and (
                        row := table.record(number, cells, "\t".join(map(str, cells)))
                    ):
                        yield row
                table.end()


def _open(blocks: Blocks, dump: IO[bytes]) -> None:
    with TemporaryFile() as book:
        while piece := blocks.read(1 << 20):
            if book.tell() + book.write(piece) > MAX_WORKBOOK_BYTES:
                raise InputError(_TOO_BIG)
        book.seek(0)
        command = [sys.executable, "-P", sheet_dump.__file__, str(MAX_MEMORY_BYTES)]
        status = subprocess.run(command, stdin=book, stdout=dump, stderr=subprocess.DEVNULL).returncode
    if status:
        raise InputError(_FAILURES.get(status, _TOO_BIG))


def _sheets(dump: IO[bytes]) -> Iterator[tuple[str, Iterator[Any]]]:
    name = b""

    def sheet_of(line: bytes) -> bytes:
        nonlocal name
        name = line if line.startswith(b'"') else name
        return name

    dump.seek(0)
    for _, lines in groupby(dump, sheet_of):
        yield json.loads(next(lines)), map(json.loads, lines)  # noqa: B031


def _header(rows: Iterable[Any], score: Score) -> Header:
    best = Header(0, 0, [], "")
    for number, row in islice(rows, HEADER_WITHIN):
        cells = [str(cell).strip() for cell in row]
        best = max(best, Header(score(cells), number, cells, ""), key=Header.rank)
    return best


def _choose(headers: dict[str, Header], sheet: str | None) -> list[str]:
    if sheet is not None:
        if named := [name for name in headers if name.casefold() == sheet.casefold()]:
            return named
        raise InputError(f"the workbook shows no sheet `{sheet}`; {suggestion(sheet, headers)}")
    best = max(chain([0], (header.score for header in headers.values())))
    if not best:
        return sorted(headers, key=lambda name: headers[name].rank(), reverse=True)[:1]
    return [name for name, header in headers.items() if header.score >= min(best, SURE)]
