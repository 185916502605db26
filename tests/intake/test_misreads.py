"""Files that could be read wrongly without a word, and so let through what the clean file stops."""

import json

import pytest

from assurance.errors import InputError, PolicyError
from assurance.intake import read_queue
from assurance.policy.file import load_policy
from tests.support.files import Pipe, items, jsonl, rows, table, texts


def saying(words):
    return table(["id", "answer"], [1, "It pays."], [2, f"The rate is {words} for now."], [3, "No fee."])


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        *(("cp950", words) for words in ("轉帳", "客戶", "回答", "機密", "張三", "許功蓋", "（A）", "是")),
        *(("cp1252", words) for words in ("£m", "€5", "it’s", "città", "25°C", "§ 5", "São João", "¡Hola!")),
    ],
)
def test_a_few_words_in_big5_or_cp1252_are_read(encoding, words):
    assert items(saying(words).encode(encoding)) == items(saying(words))


@pytest.mark.parametrize(
    ("encoding", "words"), [("gbk", "利率"), ("cp932", "円"), ("cp1251", "руб"), ("cp950", "匯款")]
)
def test_too_few_words_to_tell_an_encoding_spoil_their_row_only(encoding, words):
    data = saying(words).encode(encoding)
    assert ["--encoding" in (row.problem or "") for row in rows(data)] == [False, True, False]
    assert items(data, encoding=encoding) == items(saying(words))


def test_a_header_in_a_doubtful_encoding_is_refused():
    with pytest.raises(InputError, match=r"the header .* --encoding"):
        rows(table(["id", "answer", "руб"], [1, "A", "B"]).encode("cp1251"))


def dated(*dates):
    return table(["answer", "context", "fetched_at"], *(["A", "C", day] for day in dates))


def test_a_doubtful_date_is_named_before_any_row_comes_out(tmp_path):
    (path := tmp_path / "queue.csv").write_text(dated(*["2026-12-31"] * 900, "01/12/2026"))
    with path.open("rb") as file, pytest.raises(InputError, match=r"line 902.*--date-order"):
        next(read_queue(file))


def test_once_rows_are_out_a_doubtful_date_spoils_its_row_only():
    last = ["2026-12-31", "01/12/2026", "05/05/2026"]
    for read in (rows(dated(*["2026-12-31"] * 1000, *last))[1000:], read_queue(Pipe(dated(*last)))):
        assert ["--date-order DMY or MDY" in (row.problem or "") for row in read] == [False, True, False]


@pytest.mark.parametrize("cell", ["N/A", "-", "None"])
def test_a_placeholder_is_no_date(cell):
    assert items(dated(cell)) == items(dated(""))


@pytest.mark.parametrize(
    "name", ["Retrieved At (UTC)", "fetched_at [YYYY-MM-DD]", "Date accessed", "取得日期"]
)
def test_a_sources_date_under_a_worded_name(name):
    [item] = items(table(["answer", "context", name], ["A", "C", "2020-01-13"]))
    assert str(item.sources[0].fetched_at) == "2020-01-13"


def test_an_annotated_context_is_no_source_and_is_listed():
    notes = []
    data = table(["question", "answer", "contexts", "Context (expected)", ""], ["Q", "A", "", "C", "D"])
    assert texts(items(data, note=notes.append)[0]) == []
    assert "No check reads `Context (expected)`, `(column 5)`" in " ".join(notes)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"Data class (required)": "SENSITIVE"}, "SENSITIVE"),
        ({"Security level": "sensitive", "Class": "public"}, "SENSITIVE"),
        ({"機密等級": "機密"}, "機密"),
        ({"Classification": "Highly Confidential"}, "HIGHLY CONFIDENTIAL"),
        ({"additional_metadata": '{"data_class": "INTERNAL"}'}, "INTERNAL"),
        ({"Classification": "Mortgages"}, None),
        ({"Channel": "Internal", "Asset class": "Public"}, None),
    ],
)
def test_a_class_under_another_name_is_not_left_to_the_option(fields, expected):
    row = {"id": "1", "content": "A", **fields}
    assert items(table(row, row.values()))[0].data_class == items(row)[0].data_class == expected


def test_a_class_among_a_spans_labels():
    span = {"id": "o", "traceId": "t", "type": "SPAN", "output": "A", "metadata": {"data_class": "INTERNAL"}}
    assert items(span)[0].data_class == "INTERNAL"
    assert items(span | {"data_class": "SENSITIVE"})[0].data_class == "SENSITIVE"


def test_spans_with_their_attributes_only():
    flat = {"input.value": "Q", "output.value": "A", "retrieval.documents": '[{"document.content": "C"}]'}
    for data in (table(flat, flat.values()), {"name": "rag", "attributes": flat}):
        assert [(item.question, item.content, texts(item)) for item in items(data)] == [("Q", "A", ["C"])]


def test_a_repeated_key_spoils_its_row():
    good = {"id": "1", "content": "A", "data_class": "SENSITIVE"}
    twice = json.dumps(good)[:-1] + ', "data_class": "PUBLIC"}\n'
    assert ["one key twice" in (row.problem or "") for row in rows(twice + jsonl(good))] == [True, False]


def policy_of(tmp_path, text, encoding="utf-8"):
    (path := tmp_path / "policy.yaml").write_bytes(text.encode(encoding))
    return load_policy(str(path))


@pytest.mark.parametrize(
    ("written", "encoding", "expected"),
    [("[轉帳]", "cp950", "轉帳"), ("[“wire”]", "cp1252", "wire"), ('["wire, pay"]', "utf-8", "wire, pay")],
)
def test_a_policys_list_as_typed(tmp_path, written, encoding, expected):
    assert (
        expected in policy_of(tmp_path, f"prohibited_operations: {written}", encoding).prohibited_operations
    )


@pytest.mark.parametrize(
    ("written", "encoding", "cause"),
    [
        ("[利率]", "gbk", "save it as UTF-8"),
        ("[待审]", "gbk", "save it as UTF-8"),
        ("[來源]", "cp950", "save it as UTF-8"),
        ("[認領]", "cp950", "save it as UTF-8"),
        ("[轉帳，匯款]", "utf-8", "line 1 has several values"),
        ("[wire; pay]", "utf-8", "line 1 has several values"),
        ("\n  - wire, pay", "utf-8", "line 2 has several values"),
        ("\n  - wire\n   - pay", "utf-8", "line 2 has several values"),
        ("wire", "utf-8", "`prohibited_operations` takes a list"),
    ],
)
def test_a_policys_list_that_would_match_nothing_is_refused(tmp_path, written, encoding, cause):
    with pytest.raises(PolicyError, match=cause):
        policy_of(tmp_path, f"prohibited_operations: {written}", encoding)


FEE, ASKED = "The ATM fee is $9.50 abroad.", "What is the fee?"


@pytest.mark.parametrize("rival", ["Source", "Evidence", "Passage from the knowledge base"])
def test_two_columns_of_source_text_are_not_settled_silently(rival):
    cells = {"Answer": FEE, rival: "The ATM fee is $2.50 abroad.", "Context": "Asked by phone."}
    data = table(cells, cells.values())
    with pytest.raises(InputError, match="could be the source; choose with --map sources="):
        rows(data)
    assert items(data, mapping={"sources": rival})[0].sources[0].text == cells[rival]


def test_two_fields_of_source_text_spoil_a_json_row():
    [row] = rows(jsonl({"answer": FEE, "source": "The fee is $2.50.", "context": "Asked by phone."}))
    assert "could be the source" in row.problem


@pytest.mark.parametrize("source", ["https://bank.example/fees", "fees.pdf", "Schedule of fees", FEE, ""])
def test_a_source_that_only_names_the_passage_needs_no_choice(source):
    [item] = items(table(["answer", "context", "source"], [FEE, FEE, source]))
    assert [one.text for one in item.sources] == [FEE]


@pytest.mark.parametrize(
    ("context", "is_read"),
    [
        (f"Customer: {ASKED}\nBot: {FEE}", False),
        (f"[10:02] Assistant: Hello! {FEE}\n[10:03] Ann: Thanks", False),
        (f"Ann: {ASKED}\nAria: {FEE}", False),
        (f"User: hi\nAgent (10:02): {FEE}", False),
        (f"客戶：費用？\n客服：{FEE}", False),
        ("Bot: " + FEE.upper().replace(" ", "\\n\t"), False),
        (json.dumps([{"role": "assistant", "content": FEE}]), False),
        (json.dumps({"messages": [{"role": "assistant", "content": FEE}]}), False),
        (f"Q: {ASKED}\nA: {FEE}", True),
        (f"Fees: {FEE}", True),
        (f"For each customer: {FEE}", True),
        (f"Customer: {ASKED}\nAgent: It is $9.50.", True),
    ],
)
def test_a_transcript_does_not_support_the_answer_in_it(context, is_read):
    fields = {"question": ASKED, "answer": FEE, "context": context}
    for data in (table(fields, fields.values()), jsonl(fields)):
        assert any("9.50" in one.text for one in items(data)[0].sources) == is_read
