"""Files as people save them give the clean file's items, or a message that names the cause."""

import gzip
import io
import json
import zipfile
from datetime import date

import pytest

from assurance.errors import InputError
from assurance.intake import read_queue
from tests.support.files import Pipe, items, jsonl, rows, table, texts, workbook
from tests.support.items import row

HEADER = ["id", "answer", "context", "fetched_at", "data_class"]
BODY = [
    ["1", 'The "saver" pays 2.35%, in Zürich; it’s £5.', "Line one.\nLine two.", "2026-12-31", "PUBLIC"],
    ["2", "No fee.", "The fee is €0.", "2026-11-02", "INTERNAL"],
]
CLEAN = table(HEADER, *BODY)
OBJECTS = [dict(zip(HEADER, cells, strict=True)) for cells in BODY]
LINES = jsonl(*OBJECTS)

SAVED = {
    "semicolons": table(HEADER, *BODY, delimiter=";"),
    "tabs": table(HEADER, *BODY, delimiter="\t"),
    "bars": table(HEADER, ["---"] * 5, *BODY, delimiter="|"),
    "sep line": "sep=;\n" + table(HEADER, *BODY, delimiter=";"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "title": '[Draft] Answers, "June\nOutput,Q2\n\n' + CLEAN,
    "groups": table(["", "Output", "Input", "", ""], HEADER, *BODY),
    "empty rows": table([], HEADER, BODY[0], [], [" "], [""] * 5, BODY[1], [""] * 9),
    "totals": table(HEADER, *BODY, ["Total", "", "", "2", ""]),
    "joined files": table(HEADER, BODY[0]) + "\ufeff" + table(HEADER, BODY[1]),
    "worded header": table(["ID ", "ANSWER", "Context", "Fetched\nat", "Data-Class"], *BODY),
    "index and padding": table(["", *HEADER], *([n, *(f"{c} " for c in r), ""] for n, r in enumerate(BODY))),
    "fence": f"```csv\n{CLEAN}```\n",
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32", "cp1252")},
    "jsonl": LINES,
    **{f"jsonl {name}": LINES.encode(name) for name in ("utf-8-sig", "utf-16", "cp1252")},
    "jsonl cr": LINES.replace("\n", "\r"),
    "jsonl fence": f"```json\n// June\n{LINES}\n  \n```",
    "jsonl commas": LINES.replace("}\n", "},\n"),
    "array": json.dumps(OBJECTS),
    "indented array": json.dumps(OBJECTS, indent=2),
    "array by line": "[\n" + LINES.replace("}\n", "},\n", 1) + "]",
    "indented objects": "\n".join(json.dumps(one, indent=2) for one in OBJECTS),
    "wrapped": json.dumps({"count": 2, "data": OBJECTS}, indent=2),
    "xlsx": workbook(HEADER, *BODY),
    "xlsx typed": workbook(HEADER, *([int(r[0]), *r[1:3], date.fromisoformat(r[3]), r[4]] for r in BODY)),
    "xlsx notes": workbook(
        Notes=[["Question", "Why?"]], Data=[["June"], [], *(["", *r] for r in [HEADER, *BODY])]
    ),
    "xlsx sheets": workbook(June=[HEADER, BODY[0]], July=[HEADER, BODY[1]]),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_saved_file_gives_the_clean_files_items(name):
    clean = items(CLEAN)
    assert [
        (one.id, one.content, *texts(one), str(one.sources[0].fetched_at), one.data_class) for one in clean
    ] == [tuple(cells) for cells in BODY]
    assert items(SAVED[name]) == clean
    assert [read.item for read in read_queue(Pipe(SAVED[name]))] == clean


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("活儲帳戶的年利率為1.2%，許多功能免費，年費€5。", "cp950"),
        ("活期存款的年利率为1.2%。", "gbk"),
        ("普通預金の金利は年1.2%です。", "cp932"),
        ("Ставка составляет 1,2% годовых.", "cp1251"),
    ],
)
@pytest.mark.parametrize(
    "write", [lambda *r: table(["answer"], *([a] for a in r)), lambda *r: jsonl(*({"answer": a} for a in r))]
)
def test_an_old_encoding_is_told_even_after_pages_of_english(text, encoding, write):
    data, notes = write(*["The saver pays well."] * 300, text).encode(encoding), []
    assert items(data, note=notes.append)[-1].content == items(data, encoding=encoding)[-1].content == text
    assert "--encoding" in notes[-1]


@pytest.mark.parametrize("other", ["plain", "café 利率"])
@pytest.mark.parametrize("place", [0, 1, 2])
@pytest.mark.parametrize(
    "write",
    [
        lambda r: jsonl(*r),
        lambda r: json.dumps(r, ensure_ascii=False),
        lambda r: table(r[0], *(o.values() for o in r)),
    ],
)
def test_bad_bytes_spoil_their_own_row_only(write, place, other):
    data = write([{"id": n, "answer": "BAD" if n == place else other} for n in range(3)]).encode()
    read = rows(data.replace(b"BAD", b"\xff\xfe"))
    assert "--encoding" in read.pop(place).problem
    assert [(one.problem, one.item.content) for one in read] == [(None, other)] * 2


@pytest.mark.parametrize(
    "bad", ["not JSON", "{", "[1, 2]", '{"id": "B", "content": "cut', "[" * 9000, "7", "{}"]
)
def test_an_unreadable_first_row_does_not_hide_the_format(bad):
    for count in (1, 3):
        read = rows(f"{bad}\n" + jsonl(*[row()] * count))
        assert [(one.line, bool(one.problem)) for one in read] == [(n + 1, not n) for n in range(count + 1)]


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("2,It pays 1,000.,C", "4 cells and the header 3"),
        ("2,It pays 1,000.,", "4 cells and the header 3"),
        ("2,Cut", "2 cells and the header 3"),
        ('2,"Never closed,C', "quotation mark"),
        ('2,"A "B" C",D', "quotation mark"),
        ("2,#REF!,C", "spreadsheet error #REF!"),
        ("2,A,\"['One.', 'Tw\"", "list is cut short"),
        ("2," + "x" * 32_767 + ",C", "cut it short"),
    ],
    ids=lambda value: value[:20],
)
def test_a_broken_line_of_a_table_is_named_and_swallows_no_other(bad, cause):
    read = rows(f'id,answer,context\n1,"A\nB",C\n{bad}\n3,A,C\n4,"A",C\n')
    assert [(one.line, bool(one.problem)) for one in read] == [(2, False), (4, True), (5, False), (6, False)]
    assert (cause in read[1].problem, read[1].item.content) == (True, bad)


def test_a_bad_element_of_an_array_spoils_only_itself():
    good = json.dumps(row())
    read = rows(f'[\n{good},\n{{"id": oops}},\nnull, {good}]')
    assert [(one.line, bool(one.problem)) for one in read] == [(2, False), (3, True), (4, True), (4, False)]


def test_tab_separated_text_needs_no_quoting():
    assert items('id\tanswer\n1\t"Saver" pays.\n')[0].content == '"Saver" pays.'


@pytest.mark.parametrize(
    ("cell", "expected"),
    [
        ("['a' 'b']", ["a", "b"]),
        ("array(['a', 'b'], dtype=object)", ["a", "b"]),
        ("[Document(metadata={'page': 1}, page_content='it\\'s\\n\\xa3')]", ["it's\n£"]),
        ("[1] One. [2]", ["[1] One. [2]"]),
        ("a | b", ["a | b"]),
        ('{"rate": 2.35, "id": "x"}', ['{"rate": 2.35, "id": "x"}']),
        ("[]", []),
    ],
)
def test_list_cells(cell, expected):
    assert texts(items(table(["answer", "context"], ["A", cell]))[0]) == expected


def test_a_merged_cell_speaks_for_each_of_its_rows():
    data = workbook(
        ["answer", "data_class"],
        ["A"],
        ["B"],
        edit=lambda book: book.worksheets()[0].merge_range("B2:B3", "SENSITIVE"),
    )
    assert [item.data_class for item in items(data)] == ["SENSITIVE"] * 2


def test_one_sheet_can_be_named():
    assert [item.id for item in items(SAVED["xlsx sheets"], sheet="july")] == ["2"]
    with pytest.raises(InputError, match="did you mean `June`"):
        rows(SAVED["xlsx sheets"], sheet="Junee")


def archive(**members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as zipped:
        for name, content in members.items():
            zipped.writestr(name, content)
    return file.getvalue()


def shared_text_bomb():
    with zipfile.ZipFile(io.BytesIO(workbook(*[["TEXT"] * 100] * 100))) as book:
        return archive(
            **{name: book.read(name).replace(b"TEXT", b"x" * 5_000_000) for name in book.namelist()}
        )


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: gzip.compress(LINES.encode()), "gzip"),
        (lambda: archive(queue=LINES), "no workbook"),
        (lambda: SAVED["xlsx"][:900], "damaged"),
        (
            lambda: workbook(HEADER, edit=lambda book: book.worksheets()[0].write("XFD1048576", 1)),
            "too large",
        ),
        (lambda: "Just a line of prose.", "neither JSON nor a table"),
        (lambda: workbook(["Just a note"]), "neither JSON nor a table"),
        (shared_text_bomb, "too large"),
        (lambda: json.dumps(OBJECTS, indent=1)[:-40], "not JSON: from line"),
        (lambda: '{"a": ' * 5000 + "1" + "}" * 5000, "nests deeper than 200"),
    ],
)
def test_a_file_that_cannot_be_understood_is_refused_with_its_cause(make, cause, monkeypatch):
    monkeypatch.setattr("assurance.intake.workbook.MAX_MEMORY_BYTES", 200_000_000)
    with pytest.raises(InputError, match=cause):
        rows(make())


def test_an_unknown_encoding_is_refused():
    for name in ("klingon", "hex"):
        with pytest.raises(InputError, match="no encoding"):
            rows(CLEAN, encoding=name)


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"sources": [{"text": "a"}] * 10_001}, "more than 10,000"),
        ({"content": "a" * 1_000_001}, "at most 1000000"),
    ],
    ids=["sources", "answer"],
)
def test_a_row_past_a_limit_is_unreadable(fields, cause):
    assert cause in rows(row(**fields))[0].problem


def test_an_oversized_line_of_a_table_swallows_no_other():
    read = rows(f"id,answer\n1,{'x' * 33_000_000}\n2,A\n")
    assert [(one.line, one.problem and one.problem[:15]) for one in read] == [
        (2, "the row is over"),
        (3, None),
    ]


def test_the_callers_file_stays_open():
    file = io.BytesIO(CLEAN.encode())
    assert len(list(read_queue(file))) == 2
    assert not file.closed


def test_a_byte_order_mark_holds_against_bad_bytes():
    first, second = rows(b'\xef\xbb\xbf{"answer": "caf\xe9"}\n{"answer": "A"}\n')
    assert ("--encoding" in first.problem, second.problem) == (True, None)
