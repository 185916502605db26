import json
from datetime import date

import pytest
from pydantic import ValidationError

from assurance.checks.base import CheckContext
from assurance.checks.sensitive_data import MAX_FINDINGS, Settings, check, scan
from assurance.model.item import Item
from assurance.text.sensitive import redact

OWN = Settings(
    patterns=[
        {"name": "customer_number", "regex": r"\bCUS-\d{6}\b", "status": "fail"},
        {"name": "code_name", "terms": ["Project Heron", "白鷺專案", "C++"]},
    ]
)


def run(content, *sources, settings=None, data_class="PUBLIC"):
    item = Item(id="a", content=content, sources=sources)
    return check(CheckContext(item, date(2027, 1, 1), data_class), settings or Settings())


def test_a_card_fails_even_from_a_public_source_and_is_never_quoted():
    text = "Card 4111 1111 1111 1111 is active."
    result = run(text, {"text": text})
    assert (result.status, result.risk) == ("FAIL", None)
    assert [(finding.code, finding.span) for finding in result.findings] == [("CARD", (5, 24))]
    assert "1111" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("said", "given"),
    [
        ("Help@Example.com", "mailto:help@example.com"),
        ("help@example.com", json.dumps({"a": "write:\nhelp@example.com"})),
        ("+1 212-555-0187", "(212) 555-0187"),
        ("212-555-0187", '{"tel": "+12125550187"}'),
        ("1-800-555-0199", "800 555 0199"),
        ("(02) 2345-6789", "+886-2-2345-6789"),
        ("+886 2 2345 6789", "０２－２３４５６７８９"),
        ("020 7946 0958", "+44 (0)20 7946 0958"),
        ("+44 (0)20 7946 0958", "020 7946 0958 24 hours"),
        ("DE89 3704 0044 0532 0130 00", "de89370400440532013000"),
    ],
)
def test_a_detail_passes_only_if_a_public_source_gives_it(said, given):
    answer = f"Use {said}."
    assert run(answer, {"text": given}).status == "PASS"
    assert run(answer, {"text": given, "data_class": "public"}, data_class="INTERNAL").status == "PASS"
    assert run(answer, {"text": given, "data_class": "INTERNAL"}).status == "WARN"
    assert run(answer, {"text": given}, data_class="INTERNAL").status == "WARN"
    assert run(answer, {"text": given}, data_class=None).status == "WARN"
    assert run(answer).status == "WARN"


@pytest.mark.parametrize(
    ("said", "given"),
    [
        ("212-555-0187", "213-555-0187"),
        ("212-555-0187", "212-555-0178"),
        ("help@example.com", "myhelp@example.com"),
    ],
)
def test_a_similar_detail_is_not_the_same(said, given):
    assert run(f"Use {said}.", {"text": given}).status == "WARN"


def test_escapes_in_a_json_answer_hide_nothing():
    escaped = "".join(f"\\u{ord(digit):04x}" for digit in "4111111111111111")
    result = run(f'{{"card": "{escaped}"}}')
    assert (result.status, result.findings[0].span) == ("FAIL", (10, 10 + len(escaped)))


def test_a_flood_of_warnings_cannot_crowd_out_a_failure():
    result = run("a@example.com " * 2 * MAX_FINDINGS + "A123456789")
    assert (result.status, result.findings[0].code, len(result.findings)) == (
        "FAIL",
        "NATIONAL_ID",
        MAX_FINDINGS,
    )


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("客戶CUS-123456已結清", "FAIL"),
        ("ＣＵＳ－１２３\u200b４５６", "FAIL"),
        ("CUS-1234567", "PASS"),
        ("on PROJECT\nheron.", "WARN"),
        ("這是白鷺專案的內容", "WARN"),
        (json.dumps(["白鷺專案"]), "WARN"),
        ("in C++ code", "WARN"),
        ("Project Heronry", "PASS"),
    ],
)
def test_own_patterns_give_their_status_whatever_the_sources_hold(text, status):
    assert run(text, {"text": text}, settings=OWN).status == status


def test_scan_serves_redaction_with_own_patterns():
    text = "\ud800 白鷺專案: CUS-123456, a@example.com"
    assert redact(text, scan(text, OWN)) == "\ud800 [CODE_NAME]: [CUSTOMER_NUMBER], [EMAIL]"


def test_a_pattern_that_would_backtrack_for_ever_finishes():
    settings = Settings(patterns=[{"name": "slow", "regex": "(a+)+$"}])
    assert scan("a" * 50_000 + "!", settings) == []


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        ({"name": "a", "regex": "(?<=x)y"}, "RE2 has no lookaround"),
        ({"name": "a", "regex": "a)|(b"}, "not a usable RE2 pattern"),
        ({"name": "a", "regex": "x*"}, "matches empty text"),
        ({"name": "a"}, "would find nothing"),
        ({"name": "a", "terms": [" "]}, "at least 1 character"),
        ({"name": "card", "regex": "x"}, "built-in kind"),
        ({"name": "a", "regex": "x", "status": "PASS"}, "'WARN' or 'FAIL'"),
        ({"name": "a", "term": ["x"]}, "did you mean `terms`"),
    ],
)
def test_a_bad_pattern_is_refused_when_the_policy_loads(pattern, message, capfd):
    with pytest.raises(ValidationError, match=message):
        Settings(patterns=[pattern])
    assert capfd.readouterr().err == ""
