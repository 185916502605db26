"""A source's figures and fields are read once, and that must change no result."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assurance._util.cache import forget_texts
from assurance.checks.base import CheckContext
from assurance.checks.numeric_claim_check import figure_results
from assurance.checks.records.fields import SourceFields, senses_in
from assurance.checks.records.mentions import SourceValues
from assurance.text.figures import figures
from assurance.text.figures.records import JsonFigures
from assurance.text.figures.subjects import tokens
from assurance.text.json_leaves import leaves
from assurance.text.words import terms
from tests.support.items import TODAY, item

PAGE, OTHER = {"text": "The monthly fee is $12."}, {"text": "Statements are sent by post."}
RECORD = {"text": json.dumps({"plan": "Gold", "fee": 1200})}
IN_CENTS = [{"kind": "instruction", "text": "All amounts are in cents."}]


def answer(*sources, **fields):
    return item(content="The monthly fee is $12.", sources=list(sources), **fields)


def read(subject):
    return CheckContext(subject, TODAY).cached(figure_results)


def summary(results):
    return [(one.status, one.passages, [fact.subject for fact in one.facts]) for one in results]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (answer(PAGE, OTHER), answer(OTHER, PAGE)),
        (answer(PAGE), answer(PAGE | {"title": "Gold card"})),
        (answer(RECORD, OTHER), answer(RECORD, OTHER, conversation_evidence=IN_CENTS)),
        (
            answer({"text": '{"plan": "Gold", "fee": 12}'}),
            answer({"text": '{"plan": "Gold", "fee": 12}'}, OTHER),
        ),
    ],
    ids=["position", "title", "cents", "peers"],
)
def test_items_that_share_a_source_do_not_change_each_others_results(first, second):
    forget_texts()
    alone = summary(read(second))
    forget_texts()
    earlier = read(first)
    before = summary(earlier)
    assert summary(read(second)) == alone != before
    assert summary(earlier) == before


PIECES = [
    "5",
    "12",
    "2026",
    "1,000",
    "-",
    "/",
    ".",
    ":",
    "$",
    "%",
    "(",
    ")",
    "m",
    "pm",
    "may",
    "to",
    "half",
    "of",
]
NAMES = st.lists(st.sampled_from([*PIECES, " ", " ", "\n", "TX", "two", "月", "1/2"]), max_size=6).map(
    "".join
)


@given(st.lists(NAMES, max_size=4))
def test_the_names_of_an_object_are_read_as_one_text(names):
    text = json.dumps({f"key{'s' * index}": name for index, name in enumerate(names)} | {"fee": 987})
    values, joined = leaves(text), " ; ".join(names)
    (fact,) = JsonFigures(values, text, has_peers=True, in_cents=False).facts(values[-1])
    assert fact.column_terms == tokens(figures(joined)).union(terms(joined))


def test_no_word_of_a_record_is_ruled_out():
    notes = ["DON'T", "can't pay", "in_transit", "轉帳"]
    source = SourceFields(leaves(json.dumps({"gold_12": {"notes": notes}})))
    for word in set().union(*map(senses_in, [*notes, "gold"])):
        assert source.has_any(frozenset({word}))
    assert not source.has_any(frozenset({"silver"}))


@pytest.mark.parametrize("ending", ["", ", but I can't pay", " – café"])
def test_the_longest_name_is_found_whatever_else_the_sentence_has(ending):
    source = SourceFields(leaves(json.dumps(["Harbor", "Harbor Books", "Books", "IN_TRANSIT"])))
    text = f"Your Harbor Books order is in transit{ending}"
    found = [text[slice(*span)] for span, _ in SourceValues([source]).names_in(text)]
    assert found == ["Harbor Books", "in transit"]
