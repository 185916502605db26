import pytest

from assurance.text.citations import citation_marks


def read(text, names=()):
    return [(text[slice(*mark.span)], mark.refs) for mark in citation_marks(text, names)]


@pytest.mark.parametrize(
    ("mark", "refs"),
    [
        ("[1]", "1"),
        ("[[2]]", "2"),
        ("[1, 2]", "1 2"),
        ("[1,2]", "1 2"),
        ("[9,10]", "9 10"),
        ("[1-3]", "1 2 3"),
        ("[1–3; 5]", "1 2 3 5"),
        ("[1-999]", "1 999"),
        ("[^1]", "1"),
        ("[^rates]", "rates"),
        ("[2, p. 14]", "2"),
        ("【1】", "1"),
        ("【1、2】", "1 2"),
        ("【4:0†rates.pdf】", "4"),
        ("［１２］", "12"),
        ("(Source 2)", "2"),
        ("(see passages 1 and 3)", "1 3"),
        ("(Passage 1, Passage 2)", "1 2"),
        ("[Source: doc-7]", "doc-7"),
        ("[doc-7]", "doc-7"),
        ("[S1, S2]", "S1 S2"),
        ("[rates.pdf]", "rates.pdf"),
        ("passage 3", "3"),
        ("Passages 1, 2, and 3", "1 2 3"),
        ("來源1", "1"),
        ("（資料來源：２）", "2"),
        ("https://example.com/a_(b)?c=1", "https://example.com/a_(b)?c=1"),
        ("[1](https://example.com/a)", "https://example.com/a"),
    ],
)
def test_the_usual_spellings(mark, refs):
    assert read(f"It pays 2% {mark}.") == [(mark, tuple(refs.split()))]
    assert read(f"年利率為2%{mark}。") == [(mark, tuple(refs.split()))]


@pytest.mark.parametrize(
    "text",
    [
        "He said it were [sic] so.",
        "[DRAFT] Rates are to follow.",
        "Smith v Jones [2019] settled it.",
        "Use `rates[1]` or x[2][3] or rate_table[4].",
        "```\nrates[1]\n```",
        "Set rates[1] = 5.",
        "Dear [Your Name], account [ACCOUNT_1] closes on [date].",
        "The score lies in [0, 1].",
        '{"terms": [6, 12]}',
        "- [x] done",
        "(1) Sign. (2) Send.",
        "It is an open source 3 tier design, and left the source 2 years ago.",
        "The request with reference 17 was received.",
        "The limit is [1,000].",
        "來源2024年報",
        "Document 2: a utility bill. Income source 1 is a salary. 收入來源2是租金。",
        "![chart](https://example.com/a.png)",
    ],
)
def test_other_brackets_and_numbers_cite_nothing(text):
    assert [mark for mark in citation_marks(text) if mark.form != "address"] == []


def test_marks_that_touch_each_other_and_their_word():
    assert read("It pays yearly[1][2].") == [("[1]", ("1",)), ("[2]", ("2",))]


def test_the_label_of_a_link_stays_in_its_sentence():
    assert read("See [the 2026 tariff](https://example.com/t).") == [
        ("(https://example.com/t)", ("https://example.com/t",))
    ]


def test_a_known_name_counts_in_brackets():
    assert read("It is free [Fee Guide].") == []
    assert read("It is free [Fee Guide].", {"fee guide"}) == [("[Fee Guide]", ("Fee Guide",))]
    assert read("It is free [POL-7] [2019].", {"POL-3", "1"}) == [("[POL-7]", ("POL-7",))]
