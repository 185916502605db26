"""JSON Lines, read one row at a time."""

from codecs import BOM_UTF8
from collections.abc import Iterator
from functools import partial
from typing import BinaryIO

from pydantic_core import from_json

from assurance.intake.rows import Row, read_row, unreadable

MAX_ROW_BYTES = 32_000_000


def read_queue(file: BinaryIO) -> Iterator[Row]:
    """Blank lines are no rows, but count towards line numbers."""
    pieces = iter(partial(file.readline, MAX_ROW_BYTES + 1), b"")
    for line, raw in enumerate(pieces, 1):
        if len(raw) > MAX_ROW_BYTES:
            yield unreadable(line, raw, f"the row is over {MAX_ROW_BYTES:,} bytes; shorten its sources")
            while not raw.endswith(b"\n"):
                raw = next(pieces, b"\n")
        elif (raw := raw.removeprefix(BOM_UTF8)).strip():
            try:
                fields = from_json(raw)
            except ValueError as error:
                cause = str(error).replace(" line 1", "")
                yield unreadable(line, raw, f"not JSON ({cause}); write one object on each line, in UTF-8")
            else:
                yield read_row(line, raw, fields)
