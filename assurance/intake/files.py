"""Tell a file's kind by its content, never by its name, and read its records."""

from collections.abc import Iterator, Sequence
from itertools import chain
from typing import IO

from assurance.errors import InputError
from assurance.intake.json_text import (
    MAX_DOCUMENT_BYTES,
    NO_ROW,
    OPENS_DOCUMENT,
    is_object,
    json_document,
    json_lines,
)
from assurance.intake.lines import Blocks, Lines, is_damaged, is_whole
from assurance.intake.records import Note, Options, Record
from assurance.intake.table import HEADER_WITHIN, NO_TABLE, Header, Score, csv_records, header_in
from assurance.intake.workbook import SIGNATURES, workbook_records

_HEADER_LINES = 8
_OTHER_KINDS = {
    b"\x1f\x8b": "compressed with gzip; unpack it, or pipe it through zcat",
    b"PAR1": "Parquet; save it as JSONL or CSV",
    b"ARROW1": "Arrow; save it as JSONL or CSV",
    b"%PDF": "a PDF; give the answers as JSONL, CSV or xlsx",
    b"SQLite format": "a database; give the answers as JSONL, CSV or xlsx",
}


def note_of(options: Options) -> Note:
    return options.get("note") or (lambda _: None)


def read_records(file: IO[bytes], score: Score, options: Options) -> Iterator[Record]:
    blocks, note = Blocks(file), note_of(options)
    if blocks.block.startswith(SIGNATURES):
        return workbook_records(blocks, score, options.get("sheet"), note)
    for signature, kind in _OTHER_KINDS.items():
        if blocks.block.startswith(signature):
            raise InputError(f"the file is {kind}")
    return _text_records(Lines(blocks, options.get("encoding"), note), score, note)


def _text_records(source: Lines, score: Score, note: Note) -> Iterator[Record]:
    """Looks at no more lines than it must, since the next may be long in coming."""
    rest, head, size = iter(source), list[str](), 0
    rows: list[str] = []
    header = Header(0, 0, [], ",")
    for line in rest:
        head.append(line)
        if not NO_ROW.match(line):
            # Inside one JSON document, a whole object is followed by a comma or a closing bracket.
            follows_object = rows and is_object(rows[-1]) and line.lstrip()[0] not in ",]}"
            if follows_object or (not rows and is_whole(line) and is_object(line)):
                return json_lines(chain(head, rest), source)
            rows.append(line)
        if not (rows and OPENS_DOCUMENT.match(rows[0])):
            header = max(header, header_in(_row_ending(head), len(head), score), key=Header.rank)
        if (
            header.sure
            or max(len(rows), len(head) // 100) >= HEADER_WITHIN
            or (size := size + len(line)) > MAX_DOCUMENT_BYTES
        ):
            break
    else:
        if rows and is_object(rows[-1]):
            return json_lines(head, source)
    if not (rows or header.score):
        return json_lines(chain(head, rest), source)
    if not header.score and OPENS_DOCUMENT.match(rows[0]):
        return iter(json_document(chain(head, rest), source))
    if not any(header.cells):
        raise InputError(NO_TABLE)
    if any(map(is_damaged, header.cells)):
        raise InputError(f"the header is not {source.encoding}; state the file's encoding with --encoding")
    above = header.line - 1 - sum(cell.count("\n") for cell in header.cells)
    if header.score and not all(NO_ROW.match(line) or line.startswith("sep=") for line in head[:above]):
        note(f"The header is on line {above + 1}; the lines above it are left.")
    return csv_records(chain(head[header.line :], rest), header, source, note)


def _row_ending(head: Sequence[str]) -> str:
    """The last line, with those before it if it closes their quotation mark: a name may be wrapped."""
    quotes = 0
    for count, line in enumerate(reversed(head[-_HEADER_LINES:]), 1):
        quotes += line.count('"')
        if quotes % 2 == 0:
            return "".join(head[-count:])
    return ""
