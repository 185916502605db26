import pytest
from pydantic import ValidationError

from assurance.checks import source_coverage
from assurance.checks.base import CheckContext
from tests.support.items import FACT, TODAY, item


def check(expected, *sources, **fields):
    sources = [{"text": FACT} | ({"id": one} if isinstance(one, str) else one) for one in sources]
    subject = item(expected_sources=expected, sources=sources, **fields)
    result = source_coverage.check(CheckContext(subject, TODAY), source_coverage.Settings())
    return result.status, [finding.code for finding in result.findings]


def test_a_scope_is_complete_when_each_source_was_read():
    assert check(None, "a") == ("NOT_APPLICABLE", [])
    assert check(["a", "b", "a"], "b", "a", "extra") == ("PASS", [])
    assert check(["a", "https://x.example/b"], "a#2", {"uri": "https://x.example/b#page=3"}) == ("PASS", [])
    assert check(["Fees"], {"id": "7", "title": "Fees"}) == ("PASS", [])


def test_extra_repeated_or_merely_claimed_sources_earn_nothing():
    missing = ("WARN", ["SOURCE_MISSING"])
    assert check(["a", "b"], "a", "a", "c", "d", "bb", "B") == missing
    assert check(["a", "b"], "a", claimed_sources=["b"], citations=["b"]) == missing
    assert check(["Invoice #7"], "Invoice #8") == check(["a#1"], "a#2") == missing


def test_each_way_to_fall_short_is_kept_apart():
    twins = [{"id": "twin", "uri": f"https://x.example/{year}"} for year in (2025, 2026)]
    gaps = {"gone": ["old"], "unauthorized": ["locked"], "truncated": True}
    scope = ["read", "absent", "old", "twin", "scan", "locked"]
    assert check(scope, "read", *twins, {"id": "scan", "text": " \n\f"}, "locked", source_gaps=gaps) == (
        "WARN",
        [
            "SCOPE_TRUNCATED",
            "SOURCE_MISSING",
            "SOURCE_GONE",
            "SOURCE_AMBIGUOUS",
            "SOURCE_UNREADABLE",
            "SOURCE_UNAUTHORIZED",
        ],
    )


def test_an_empty_or_capped_scope_is_never_complete():
    assert check([], "a") == check([" "], "a") == ("NOT_CHECKED", ["SCOPE_EMPTY"])
    assert check(None, "a", source_gaps={"truncated": True}) == ("NOT_CHECKED", ["SCOPE_EMPTY"])
    assert check(["a"], "a", source_gaps={"truncated": True}) == ("WARN", ["SCOPE_TRUNCATED"])
    with pytest.raises(ValidationError):
        check(["a"], "a", source_gaps={"capped": True})


def test_a_finding_says_where_we_looked_and_names_nothing(assessor):
    decision = assessor.assess(item(expected_sources=["1", "Chen divorce file"]))
    assert (decision.route, decision.policy_id, decision.decided_by) == (
        "HUMAN_REVIEW",
        "FIN-AI-008",
        "risk_router",
    )
    assert (
        "Expected source 2 is not in the retrieved set"
        in decision.required["source_coverage"].findings[0].message
    )
    assert "Chen" not in decision.model_dump_json()
