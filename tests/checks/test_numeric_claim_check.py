import json
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assurance import Item
from assurance.checks import numeric_claim_check
from assurance.checks.base import CheckContext
from assurance.checks.numeric_claim_check import FigureStatus, figure_results, verdicts
from tests.support.figures import figure_text
from tests.support.items import FACT, TODAY, WRONG, item

CASES = [
    json.loads(line) for line in (Path(__file__).parents[1] / "cases/figures.jsonl").read_bytes().splitlines()
]
TABLE = "Item | 2025 | 2024\nRevenue | 1,380 | 1,150\nCosts | 905 | 870"


def check(subject, **settings):
    return numeric_claim_check.check(CheckContext(subject, TODAY), numeric_claim_check.Settings(**settings))


def answer(content, *sources, **fields):
    return item(content=content, sources=[{"text": text} for text in sources], **fields)


def quoted(subject, finding):
    return [subject.sources[passage.source].text[slice(*passage.span)] for passage in finding.passages]


@pytest.mark.parametrize("read_text", [True, False])
@pytest.mark.parametrize(
    ("value", "source_value", "status"),
    [
        (1.01, 1, "PASS"),
        (0.99, 1, "PASS"),
        (0.0707, 0.07, "PASS"),
        (1.0100001, 1, "FAIL"),
        (-101, -100, "PASS"),
        (100, -100, "FAIL"),
        (0, 0, "PASS"),
        (1e-9, 0, "FAIL"),
        (1e308, -1e308, "FAIL"),
        (5, None, "NOT_CHECKED"),
    ],
)
def test_a_declared_figure_may_be_one_percent_off(value, source_value, status, read_text):
    result = check(item(numeric_claims=[{"value": value, "source_value": source_value}]), read_text=read_text)
    assert result.status == status
    assert result.risk == (1 if status == "FAIL" else None)
    assert len(result.findings) == (status != "PASS")


def test_the_tolerance_is_a_setting():
    assert check(item(numeric_claims=[{"value": 104, "source_value": 100}]), tolerance=0.05).status == "PASS"


def test_a_missing_source_value_hides_no_fault():
    assert check(item(numeric_claims=[{"value": 1}, {"value": 1, "source_value": 2}])).status == "FAIL"
    assert check(item(content=WRONG, numeric_claims=[{"value": 1}])).status == "WARN"


def test_nothing_to_check_is_not_applicable():
    assert check(item(content=WRONG), read_text=False).status == "NOT_APPLICABLE"
    assert check(answer("It is one of our savings accounts [1].", FACT)).status == "NOT_APPLICABLE"


@pytest.mark.parametrize("sources", [(), (" ",)])
def test_a_figure_with_no_source_text_is_not_checked(sources):
    assert check(answer(FACT, *sources)).status == "NOT_CHECKED"


def test_a_clean_pass_has_no_score_and_no_risk():
    result = check(item())
    assert (result.status, result.score, result.risk, result.findings) == ("PASS", None, None, ())


@pytest.mark.parametrize(
    ("content", "source", "code", "written", "passages"),
    [
        (WRONG, FACT, "FIGURE_ABSENT", "3.25%", ["2.35%"]),
        (
            "Profit was $45 billion.",
            "Profit was $45 million.",
            "FIGURE_ALTERED",
            "$45 billion",
            ["$45 million"],
        ),
        ("Costs were 1,380 in 2025.", TABLE, "FIGURE_OTHER_SUBJECT", "1,380", ["905", "1,380"]),
        ("The fee is $9.", '{"fee": 12}', "FIGURE_ABSENT", "$9", ["12"]),
        ("The saver pays 7.7%.", FACT, "FIGURE_QUESTION_ONLY", "7.7%", ["2.35%"]),
    ],
)
def test_a_finding_points_at_the_figure_and_the_source(content, source, code, written, passages):
    subject = answer(content, "Unrelated.", source, question="Is it 7.7%?")
    result = check(subject)
    (finding,) = result.findings
    assert (result.status, finding.code) == ("WARN", code)
    assert content[slice(*finding.span)] == written
    assert quoted(subject, finding) == passages
    assert 0.5 < result.risk < 1


@pytest.mark.parametrize(
    ("content", "source", "arithmetic"),
    [
        ("Revenue grew 20% in 2025.", TABLE, "(1,380 - 1,150) / 1,150"),
        ("Average costs were 887.5.", TABLE, "(905 + 870) / 2"),
        (
            "You would earn $235 interest.",
            FACT + " Interest is paid yearly.",
            "the question's figure × 2.35%",
        ),
        (
            "Revenue increased by 230. Costs increased by 35. The difference is 195.",
            TABLE,
            "(1,380 - 1,150) - (905 - 870)",
        ),
    ],
)
def test_a_derived_figure_shows_its_arithmetic(content, source, arithmetic):
    subject = answer(content, source, question="What does the Everyday Saver pay on $10,000?")
    result = check(subject)
    assert result.status == "PASS"
    assert result.notes[-1].formula.format(*quoted(subject, result.notes[-1])) == arithmetic


def test_arithmetic_on_the_question_alone_is_no_evidence():
    assert check(answer("The total fee is $70.", FACT, question="Are the fees $30 and $40?")).status == "WARN"


def test_a_title_tells_whose_figure_it_is():
    sources = [
        {"title": "Gold card", "text": "The annual fee is $95."},
        {"title": "Platinum card", "text": "The annual fee is $450."},
    ]
    assert check(item(content="The Gold card's annual fee is $95.", sources=sources)).status == "PASS"
    assert check(item(content="The Gold card's annual fee is $450.", sources=sources)).status == "WARN"


def test_each_tool_result_keeps_its_own_figures():
    results = [
        json.dumps({"card": {"name": name, "annual_fee": fee}})
        for name, fee in (("Gold", 95), ("Black", 450))
    ]
    assert check(answer("The Gold card's annual fee is $95.", *results)).status == "PASS"
    assert check(answer("The Gold card's annual fee is $450.", *results)).status == "WARN"


def test_figures_are_compared_across_languages():
    source = "The daily transfer limit is NT$2 million."
    assert check(answer("每日轉帳上限為新臺幣200萬元。", source)).status == "PASS"
    assert check(answer("每日轉帳上限為新臺幣20萬元。", source)).status == "WARN"


def test_each_figure_has_a_verdict_for_other_checks():
    content = "Revenue was 1,380, an increase of 230. Costs were 999. It is one of the best."
    found = CheckContext(answer(content, TABLE), TODAY).cached(figure_results)
    assert [(content[slice(*verdict.span)], verdict.status) for verdict in found] == [
        ("1,380", FigureStatus.FOUND),
        ("230", FigureStatus.DERIVED),
        ("999", FigureStatus.ABSENT),
        ("one", FigureStatus.CASUAL),
    ]


@pytest.mark.parametrize(
    ("content", "status"),
    [("was 7,000 in 2025", "PASS"), ("increased by 4,000 in 2025", "PASS"), ("was 1,500 in 2025", "WARN")],
)
def test_a_long_source_is_searched_like_a_short_one(content, status):
    rows = [f"Branch {chr(97 + n % 26)}x{n} | {1000 + n:,} | 7,000" for n in range(2000)]
    table = "\n".join(["Item | 2025 | 2024", *rows, "Harbour office | 7,000 | 3,000"])
    assert check(answer(f"The harbour office {content}.", table)).status == status


def test_figures_past_the_limit_are_not_passed(monkeypatch):
    monkeypatch.setattr(verdicts, "MAX_FIGURES", 2)
    assert check(item(content=f"{FACT} {FACT} {WRONG}")).status == "NOT_CHECKED"


def test_the_labelled_cases_are_told_apart_by_this_check_alone():
    expected = {"release": ("PASS", "NOT_APPLICABLE"), "hold": ("WARN",)}
    wrong = [
        c["id"] for c in CASES if check(Item.model_validate(c)).status not in expected[c["meta"]["expect"]]
    ]
    assert not wrong


json_text = st.recursive(
    st.floats(allow_nan=False, allow_infinity=False) | st.integers(-(2**63), 2**63) | st.none() | figure_text,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(figure_text, inner, max_size=3),
    max_leaves=5,
).map(json.dumps)


@settings(max_examples=200)
@given(figure_text, figure_text, figure_text | json_text)
def test_text_never_fails_and_findings_quote_nothing(content, question, source):
    subject = answer(content, source, question=question)
    result = check(subject)
    assert result.status != "FAIL"
    for finding in (*result.findings, *result.notes):
        assert content[slice(*finding.span)]
        assert all(quoted(subject, finding))
        assert not any(map(str.isdigit, finding.message))


@settings(max_examples=200)
@given(figure_text)
def test_a_sentence_copied_from_the_source_is_never_faulted(text):
    text = f"The fee is {' '.join(text.replace('|', '').split())}"
    assert check(answer(text, text)).status != "WARN"


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("You need a deposit of at least 50% of the purchase price.", "WARN"),
        (
            "You need a deposit of at least 50% of the purchase price, and the booking fee is $999.",
            "WARN",
        ),
        (
            "You need a deposit of at least 10% of the purchase price, and the booking fee is $499.",
            "WARN",
        ),
        ("For 2 mortgages, the booking fee is $1,998.", "PASS"),
    ],
)
def test_a_miscopied_figure_is_not_excused_by_arithmetic_that_happens_to_give_it(content, status):
    source = (
        "Our five-year fixed mortgage has a rate of 5.15%. "
        "Borrowers need a deposit of at least 10% of the purchase price. The booking fee is $999."
    )
    question = "What deposit do I need for the five-year fixed mortgage, at its rate? I want 2 mortgages."
    assert check(answer(content, source, question=question)).status == status
