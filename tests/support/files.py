"""Queue files in memory, and what the reader makes of them."""

import csv
import io
import json

import xlsxwriter

from assurance.intake import read_queue


def as_bytes(data):
    return data if isinstance(data, bytes) else (data if isinstance(data, str) else json.dumps(data)).encode()


def rows(data, **options):
    """`data` is bytes, text, or a JSON value."""
    return list(read_queue(io.BytesIO(as_bytes(data)), **options))


def items(data, **options):
    read = rows(data, **options)
    assert [row.problem for row in read] == [None] * len(read)
    return [row.item for row in read]


def texts(item):
    return [source.text for source in item.sources]


def jsonl(*values):
    return "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values)


def table(*cells, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows(cells)
    return text.getvalue()


def workbook(*cells, edit=None, **sheets):
    """`edit` is called with the workbook before it is closed."""
    file = io.BytesIO()
    with xlsxwriter.Workbook(file, {"in_memory": True, "default_date_format": "dd/mm/yy"}) as book:
        for name, content in (sheets or {"Answers": cells}).items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(content):
                sheet.write_row(number, 0, row)
        if edit:
            edit(book)
    return file.getvalue()


class Pipe(io.RawIOBase):
    """Gives a few bytes at a time, and cannot seek."""

    def __init__(self, data, step=7):
        self.file, self.step = io.BytesIO(as_bytes(data)), step

    def readinto(self, buffer):
        return self.file.readinto(memoryview(buffer)[: self.step])
