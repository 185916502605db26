"""tests/cases has whole answers; these pin what the results say."""

import json
import os
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from assurance.checks.base import CheckContext
from assurance.checks.claim_support import MAX_FINDINGS, Settings, check, model, supported_by, version
from assurance.checks.claim_support.altered_names import altered_names
from assurance.checks.claim_support.near_copy import difference
from assurance.checks.segmentation import statements
from assurance.model.results import Status
from tests.support.items import FACT, TODAY, item

CARDS = "The Gold card includes travel insurance. The Platinum card includes lounge access."
ACCOUNTS = {"accounts": [{"name": "Alpha", "status": "active"}, {"name": "Beta", "status": "closed"}]}


def case(content, *sources, **fields):
    return CheckContext(item(content=content, sources=[{"text": text} for text in sources], **fields), TODAY)


def run(content, *sources, **fields):
    return check(case(content, *sources, **fields), Settings())


@pytest.mark.parametrize(
    ("sentence", "source", "code", "passage"),
    [
        ("Overdrafts are permitted.", "Overdrafts are not permitted.", "NEGATION_FLIPPED", "not permitted"),
        ("Deposits grew.", "Loans rose. Deposits fell.", "OPPOSITE_STATED", "Deposits fell"),
        ("存款增加。", "利率持平。存款減少。", "OPPOSITE_STATED", "存款減少"),
        ("The Gold card includes lounge access.", CARDS, "WRONG_SUBJECT", "Platinum"),
        ("Autopay is on.", {"name": "Alpha", "autopay": False}, "FIELD_CONTRADICTED", '"autopay":false'),
        ("Autopay is off.", {"autopay": {"enabled": True}}, "FIELD_CONTRADICTED", '"enabled":true'),
        ("Beta is active.", ACCOUNTS, "FIELD_CONTRADICTED", '"status":"closed'),
        ("Gold holders get concert tickets.", CARDS, "UNSUPPORTED_STATEMENT", "Gold"),
    ],
)
def test_a_finding_points_at_the_sentence_and_the_passage(sentence, source, code, passage):
    examined = case(f"{FACT}\n{sentence}", FACT, source)
    result = check(examined, Settings())
    (finding,) = result.findings
    assert (result.status, finding.code) == (Status.WARN, code)
    assert examined.item.content[slice(*finding.span)] == sentence
    (place,) = finding.passages
    assert passage in examined.item.sources[place.source].text[slice(*place.span)]


def test_an_empty_field_supports_nothing():
    (finding,) = run("There is a cosigner.", {"cosigner": None}).findings
    assert finding.code == "FIELD_UNKNOWN"


def test_an_answer_that_asserts_nothing_needs_no_source():
    assert run("Hello! How can I help?").status is Status.NOT_APPLICABLE


@pytest.mark.parametrize("sources", [(), ("",), (" \n",), ("{}",)])
def test_a_claim_without_source_text_is_not_checked(sources):
    result = run(FACT, *sources)
    assert (result.status, result.risk, result.findings[0].code) == (
        Status.NOT_CHECKED,
        1.0,
        "NO_SOURCE_TEXT",
    )


def test_the_threshold_holds_at_the_risk_and_samples_just_under_it():
    examined = case(FACT, FACT)
    clear = check(examined, Settings())
    assert (clear.status, clear.score >= 0.9) == (Status.PASS, True)
    assert check(examined, Settings(threshold=clear.risk)).status is Status.WARN
    assert check(examined, Settings(threshold=0)).status is Status.WARN
    borderline = check(examined, Settings(threshold=clear.risk * 1.1))
    assert (borderline.status, borderline.score < 0.8) == (Status.PASS, True)


def test_a_title_names_the_subject_of_its_source():
    content, source = "The Horizon Tracker pays interest monthly.", {"text": "Interest is paid monthly."}
    for fields, status in (({}, Status.WARN), ({"title": "Horizon Tracker"}, Status.PASS)):
        assert (
            check(CheckContext(item(content=content, sources=[source | fields]), TODAY), Settings()).status
            is status
        )


def name(number):
    return "Z" + "".join("bcdfghjklm"[int(digit)] for digit in str(number)) + "o"


def test_one_flip_in_a_long_answer_over_a_long_source_is_found():
    facts = [f"The {name(number)} plan does not include roaming." for number in range(1000)]
    flipped = facts[700].replace("does not include", "includes")
    content = " ".join([*facts[:30], flipped])
    result = run(content, " ".join(facts))
    assert content[slice(*result.findings[0].span)] == flipped
    assert run(" ".join(facts[:30]), " ".join(facts)).status is Status.PASS


def test_the_named_record_is_found_among_many():
    records = [{"name": name(number), "overdraft": number != 700} for number in range(1000)]
    assert run(f"{name(699)} has an overdraft.", records).status is Status.PASS
    assert run(f"{name(700)} has an overdraft.", records).status is Status.WARN


def test_findings_are_limited():
    content = " ".join(f"{name(number)} breeds llamas in Peru." for number in range(100))
    assert len(run(content, FACT).findings) == MAX_FINDINGS


def test_support_by_some_of_the_sources():
    examined = case("Wire transfers cost $15 each.", FACT, "Wire transfers cost $15 each.", "")
    (said,) = examined.cached(statements)
    verdicts = [supported_by(examined, said, cited) for cited in ({1}, {0, 1}, {0}, {2}, ())]
    assert verdicts == [True, True, False, False, False]


def test_every_weight_is_context_or_a_reason_and_no_reason_lowers_risk():
    for weights in model.weights().values():
        for measure, weight in weights.items():
            plain = measure.removesuffix("_small").removesuffix("_brief")
            assert plain in {*model.CONTEXT, *model.DOUBTS, *model.CONTRADICTIONS, "answer_new"}
            assert weight >= 0 or measure in model.CONTEXT
    assert version(Settings()) == model.digest()


def test_results_do_not_depend_on_the_hash_seed():
    code = """
import json, sys
from assurance.checks.base import CheckContext
from assurance.checks.claim_support import Settings, check
from tests.support.items import TODAY, Item
for line in open("tests/cases/claims.jsonl", "rb"):
    print(check(CheckContext(Item.model_validate_json(line), TODAY), Settings()).model_dump_json())
"""
    root = model.WEIGHTS_FILE.parents[3]
    one, other = (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=root, env=os.environ | {"PYTHONHASHSEED": seed}
        )
        for seed in "12"
    )
    assert one == other != b""


WORDS = "the card is not no free , . ? active closed and but fee Gold yes un 不 卡 ， 。 İ | $5 - \n 1. [1]"
TEXTS = st.lists(st.sampled_from(WORDS.split(" ")), max_size=14).map(" ".join)
RECORDS = st.lists(st.dictionaries(TEXTS, TEXTS | st.booleans() | st.none(), max_size=3), max_size=3)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(TEXTS, TEXTS, TEXTS | RECORDS.map(json.dumps))
def test_any_text_gives_a_result_whose_spans_are_in_range(content, question, source):
    result = run(content, source, question=question)
    assert bool(result.findings) == (result.status in (Status.WARN, Status.NOT_CHECKED))
    for finding in result.findings:
        assert finding.span is None or 0 <= finding.span[0] < finding.span[1] <= len(content)
        assert all(0 <= place.span[0] <= place.span[1] <= len(source) for place in finding.passages)


def test_every_source_that_gives_a_figure_supports_it():
    examined = case("Wires cost $15.", *["Wires cost $15."] * 30, "Wires cost $20.")
    (said,) = examined.cached(statements)
    assert [supported_by(examined, said, {source}) for source in range(31)] == [True] * 30 + [False]


def test_an_answer_in_json_is_faulted_at_the_wrong_field_alone():
    source = json.dumps(ACCOUNTS)
    assert run(source, source).risk == 0
    content = source.replace("closed", "frozen")
    (finding,) = run(content, source).findings
    assert finding.code == "FIELD_CONTRADICTED"
    assert finding.span[0] == content.rindex('"status"')
    assert source[slice(*finding.passages[0].span)] == '"status": "closed'


@settings(derandomize=True, deadline=None)
@given(
    st.recursive(
        st.none() | st.booleans() | st.integers(-9, 10**6) | st.text('aB 1.[]\n"款'),
        lambda inner: (
            st.lists(inner) | st.dictionaries(st.text("aB_1款", max_size=4), inner) | inner.map(json.dumps)
        ),
        max_leaves=8,
    )
)
def test_any_json_that_is_copied_whole_passes(value):
    text = json.dumps({"result": value})
    assert run(text, text).status in (Status.PASS, Status.NOT_APPLICABLE)


@pytest.mark.parametrize(
    ("sentence", "passage"),
    [
        ("The card not only covers travel.", "The card covers travel."),
        ("No, the card covers travel.", "The card covers travel."),
        ("本卡不但提供保險。", "本卡提供保險。"),
    ],
)
def test_a_negator_that_denies_nothing_leaves_a_true_copy(sentence, passage):
    assert difference(sentence, passage) == ""


@pytest.mark.parametrize(
    ("sentence", "other", "is_altered"),
    [
        ("The payee is Anna Berg.", "", True),
        ("The payee is Anna Berg.", "An iceberg.", True),
        ("The payee is Anna Berg.", "An iceberg (Bergen).", False),
        ("The payee is Anna Berg.", "Ask for Berg.", False),
        ("收款人是王大明。", "", True),
        ("王先生的收款人是王大明。", "", True),
        ("收款人是王 明。", "", False),
    ],
)
def test_a_name_is_altered_if_no_word_of_the_evidence_begins_with_its_new_part(sentence, other, is_altered):
    examined = case(sentence, {"payees": ["Anna Lund", "王小明"]}, other)
    assert bool(list(altered_names(examined))) is is_altered
