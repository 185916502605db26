import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assurance.text.sentences import sentences


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Dr. Lee pays 2.35% a year. It is fixed.", ["Dr. Lee pays 2.35% a year.", "It is fixed."]),
        ("Bring:\n- a passport\n2) a bill\n• a photo", ["Bring:", "a passport", "a bill", "a photo"]),
        ("1. Bring it. 2. Sign it.", ["Bring it.", "Sign it."]),
        ("## Fees\n\n---\n> None apply.", ["Fees", "None apply."]),
        ("| Wire | $15. Each |\n|---|---|\n| Card | $0 |", ["| Wire | $15. Each |", "| Card | $0 |"]),
        (
            "上限為120萬元。「可調整。」其他\n一、攜帶證件",
            ["上限為120萬元。", "「可調整。」", "其他", "攜帶證件"],
        ),
        ("-4.5% was the return.", ["-4.5% was the return."]),
        ("42.", ["42."]),
        ("One.\r\nTwo.\r\n", ["One.", "Two."]),
        (" \n\n", []),
    ],
)
def test_sentences(text, expected):
    assert [text[start:end] for start, end in sentences(text)] == expected


def test_a_line_wrapped_at_a_margin_is_one_sentence():
    text = "Early withdrawals from this fixed-term deposit are not\npermitted in the first year."
    assert sentences(text) == [(0, len(text))]


@settings(derandomize=True)
@given(st.text(alphabet="ab A1.!?\n\r\t|-*#。」你😀\u2028"))
def test_spans_are_ordered_and_trimmed_and_lose_no_word(text):
    spans = sentences(text)
    edges = [edge for span in spans for edge in span]
    assert edges == sorted(edges)
    assert all(text[start:end] == text[start:end].strip() != "" for start, end in spans)
    assert sum(text[start:end].count("你") for start, end in spans) == text.count("你")


@pytest.mark.parametrize("sentence", ["The fee is due on Monday. ", "本行上限不可調整。"])
def test_a_long_line_is_cut_only_between_sentences(sentence):
    text = sentence * 3000
    assert [text[start:end] for start, end in sentences(text)] == [sentence.strip()] * 3000
