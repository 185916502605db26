import json
from datetime import date

import pytest

from assurance.checks.base import CheckContext
from assurance.checks.citation_coverage import MAX_CITED_SENTENCES, Settings, check
from assurance.model.item import Item

WIRE, SAVER = "Wire transfers cost $15 each", "The Everyday Saver pays interest monthly"
SOURCES = [
    {
        "id": "doc-7",
        "title": "Fee Guide",
        "uri": "https://www.example.com/files/fees.pdf",
        "text": f"{WIRE}.",
    },
    {"id": "doc-9", "text": f"{SAVER}. Apply at example.com/apply."},
]


def run(content=f"{WIRE}.", *, trust=False, **fields):
    item = Item(id="a", content=content, **{"sources": SOURCES, **fields})
    return check(CheckContext(item, date(2027, 1, 1)), Settings(trust_declared=trust))


def codes(content, **fields):
    return [finding.code for finding in run(content, **fields).findings]


@pytest.mark.parametrize(
    ("cited", "trusted", "otherwise"),
    [
        (10, "PASS", "PASS"),
        (8, "PASS", "PASS"),
        (7, "WARN", "WARN"),
        (5, "WARN", "WARN"),
        (4, "FAIL", "WARN"),
    ],
)
def test_the_cited_share_of_distinct_claimed_sources(cited, trusted, otherwise):
    claimed = [f"https://example.com/{n}" for n in range(10)]
    lists = {"claimed_sources": [*claimed, claimed[0]], "citations": [*claimed[:cited], claimed[0], "other"]}
    for trust, status in ((True, trusted), (False, otherwise)):
        result = run(trust=trust, **lists)
        assert (result.status, result.score) == (status, cited / 10)
        assert result.risk == pytest.approx(1 - cited / 10)


def test_without_declared_lists():
    assert run(trust=True).status == "NOT_CHECKED"
    assert run("Hello! How can I help?", trust=True).status == "NOT_APPLICABLE"
    assert run().status == "NOT_APPLICABLE"


def test_trusting_the_lists_ignores_the_marks():
    assert run(f"{WIRE} [4].", trust=True, claimed_sources=["a"], citations=["a"]).status == "PASS"


@pytest.mark.parametrize(
    "mark",
    [
        "[doc-7]",
        "[DOC_7]",
        "[7]",
        "[1]",
        "【１】",
        "[1][2]",
        "(Source 1)",
        "[Fee Guide]",
        "(Source: fee guide)",
        "[fees.pdf]",
        "[1](http://example.com/files/fees.pdf#page=2)",
    ],
)
def test_a_source_by_id_number_title_or_address(mark):
    assert run(f"{WIRE} {mark}.").status == "PASS"
    if mark != "[1][2]":
        assert codes(f"{SAVER} {mark}.") == ["WRONG_SOURCE"]


@pytest.mark.parametrize(
    "mark", ["[3]", "[0]", "[1, 3]", "[doc-1]", "(passage 4)", "[Source: Tariff]", "https://example.com/fees"]
)
def test_a_source_that_is_not_there(mark):
    content = f"{WIRE} {mark}."
    (finding,) = run(content).findings
    assert (finding.code, content[slice(*finding.span)]) == ("UNKNOWN_SOURCE", mark)


def test_a_numbered_id_is_not_also_a_position():
    sources = [{"id": "4", "text": f"{WIRE}."}]
    assert codes(f"{WIRE} [4][doc-4][S4].", sources=sources) == []
    assert codes(f"{WIRE} [1].", sources=sources) == ["UNKNOWN_SOURCE"]


@pytest.mark.parametrize(
    "layout",
    [
        "{0} [{a}]. {1} [{b}].",
        "{0}.[{a}] {1}.[{b}]",
        "{0}. [{a}] {1}. [{b}]",
        "- {0} [{a}]\n- {1} [{b}]",
        "[{a}] {0}.\n[{b}] {1}.",
        "According to source {a}, {0}. Source {b} says: {1}.",
    ],
)
def test_each_mark_belongs_to_its_own_sentence(layout):
    assert codes(layout.format(WIRE, SAVER, a=1, b=2)) == []
    assert codes(layout.format(WIRE, SAVER, a=2, b=1)) == ["WRONG_SOURCE"] * 2


def test_a_figure_must_come_from_the_cited_source():
    sources = [{"text": "The annual fee is $95."}, {"text": "The annual fee is $450."}]
    assert codes("The annual fee is $450 [2].", sources=sources) == []
    assert codes("The annual fee is $450 [1].", sources=sources) == ["WRONG_SOURCE"]
    for mark in ("[1]", "[2]"):
        assert codes(f"The annual fee is $95 {mark}.", sources=[sources[0]] * 2) == []


def test_an_address_that_a_source_or_the_question_gives():
    assert codes("Apply at https://example.com/apply/ or https://example.com.") == []
    assert codes("I cannot open https://example.org/a.", question="Read https://example.org/a") == []


def test_passages_inside_one_tool_result():
    results = {"hits": [{"docId": "kb-12", "text": WIRE, "url": "https://example.org/k"}], "refund_days": 3}
    sources = [{"id": "search", "text": json.dumps(results).replace("/", "\\/")}]
    assert codes(f"{WIRE} [kb-12] (https://example.org/k).", sources=sources) == []
    assert codes(f"{WIRE} [kb-13][3].", sources=sources) == ["UNKNOWN_SOURCE"] * 2
    assert codes(f"{WIRE} [2].", sources=[{"text": f"[1] {SAVER}.\n[2] {WIRE}."}]) == []


def test_claims_must_link_to_sources_that_exist():
    assert run(claims=[{"id": "c", "sources": ["doc-7"]}]).status == "PASS"
    assert codes(WIRE, claims=[{"id": "c", "sources": ["doc-7", "doc-8"]}]) == ["CLAIM_SOURCE_UNKNOWN"]


def test_too_many_citations_are_not_passed_unread():
    assert codes(f"{WIRE} [1].\n" * (MAX_CITED_SENTENCES + 1)) == ["TOO_MANY_CITATIONS"]
