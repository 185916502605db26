"""A program: a workbook on standard input, its visible sheets as JSON lines on standard output.

A few kilobytes of workbook can ask for terabytes: by a cell in the far corner, by one long text that
every cell shares, or by compression. So it is opened here, in a process with limits of its own;
its argument is the bytes of memory that it may use.
A line is a sheet's name, or a row as its number and its cells. Nothing of the package is imported.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

MAX_TEXT_BYTES = 1_000_000_000
MAX_CELLS = 20_000_000
MAX_SECONDS = 300
UNREADABLE, LOCKED = 3, 4
"""Exit statuses. Any other failure means that a limit was passed."""


def _limit_this_process(memory: int) -> None:
    with suppress(ImportError):  # Windows has no such limits.
        from resource import RLIMIT_AS, RLIMIT_CORE, RLIMIT_CPU, RLIMIT_FSIZE, setrlimit

        limits = {RLIMIT_AS: memory, RLIMIT_FSIZE: MAX_TEXT_BYTES, RLIMIT_CPU: MAX_SECONDS}
        for kind, limit in (limits | {RLIMIT_CORE: 0}).items():
            with suppress(ValueError):  # A lower one is already in force.
                setrlimit(kind, (limit, limit))


def _plain(cell: Any) -> object:
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if type(cell) in (str, int) else str(getattr(cell, "value", cell))


def _rows(sheet: Any) -> Iterator[object]:
    if (sheet.total_height + 1) * (sheet.total_width + 1) > MAX_CELLS:
        raise MemoryError
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    # A cell merged downwards speaks for every row that it spans.
    for (top, column), (bottom, _) in getattr(sheet, "merged_cell_ranges", ()):
        for row in rows[top + 1 : bottom + 1]:
            if column < len(row):
                row[column] = rows[top][column]
    for number, row in enumerate(rows, 1):
        if row.count("") < len(row):
            yield number, [_plain(cell) for cell in row]


def main() -> int:
    _limit_this_process(int(sys.argv[1]))
    from python_calamine import (
        CalamineError,
        CalamineWorkbook,
        PasswordError,
        SheetTypeEnum,
        SheetVisibleEnum,
    )

    try:
        book = CalamineWorkbook.from_filelike(sys.stdin.buffer)
    except CalamineError as error:
        return LOCKED if isinstance(error, PasswordError) else UNREADABLE
    for sheet in book.sheets_metadata:
        if (sheet.typ, sheet.visible) == (SheetTypeEnum.WorkSheet, SheetVisibleEnum.Visible):
            print(json.dumps(sheet.name))
            for row in _rows(book.get_sheet_by_name(sheet.name)):
                print(json.dumps(row))
    return 0


if __name__ == "__main__":
    sys.exit(main())
