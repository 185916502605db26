from datetime import timedelta

import pytest

from assurance import Assessor
from assurance.errors import PolicyError
from tests.support.items import FACT, TODAY, item, write_policy

URI = "https://bank.example/rates/2026"
REGISTRY = {
    "old": {"withdrawn": True},
    "fees-2025": {"superseded_by": "fees-2026"},
    "https://forum.example/*": {"review": True},
    "https://bank.example/*": {"max_days": 365},
    URI: {"withdrawn": str(TODAY)},
}


def decide(*sources, day=TODAY, fields=None, **policy):
    subject = item(sources=[{"text": FACT, "fetched_at": TODAY, **one} for one in sources], **fields or {})
    with Assessor(write_policy(**{"sources": REGISTRY, "audit_rate": 0} | policy), as_of=day) as assessor:
        return assessor.assess(subject)


@pytest.mark.parametrize(
    ("source", "route", "codes"),
    [
        ({"id": "fees-2026"}, "AUTO", []),
        ({"id": " OLD"}, "BLOCK", ["SOURCE_WITHDRAWN"]),
        ({"title": "old"}, "BLOCK", ["SOURCE_WITHDRAWN"]),
        ({"id": "1", "uri": "https://BANK.example/rates/%32026/?utm=1#p2"}, "BLOCK", ["SOURCE_WITHDRAWN"]),
        ({"uri": f"{URI}7"}, "AUTO", []),
        ({"id": "fees-2025#3"}, "HUMAN_REVIEW", ["SOURCE_SUPERSEDED"]),
        ({"uri": "https://forum.example/t/1"}, "HUMAN_REVIEW", ["SOURCE_NEEDS_REVIEW"]),
        ({}, "HUMAN_REVIEW", ["SOURCE_UNNAMED"]),
    ],
)
def test_the_strictest_entry_decides(source, route, codes):
    decision = decide(source)
    assert (decision.route, decision.decided_by) == (route, "risk_router")
    assert [finding.code for finding in decision.findings] == codes


def test_a_source_that_is_only_cited_is_held_to_the_registry_too():
    assert decide({"id": "a"}, fields={"citations": [URI]}).checks["source_admission"] == "FAIL"


def test_a_decision_is_not_reused_past_the_day_of_a_withdrawal():
    before = decide({"uri": URI}, day=TODAY - timedelta(1))
    after = decide({"uri": URI})
    assert (before.route, after.route, after.follows) == ("AUTO", "BLOCK", before.assessment_id)


@pytest.mark.parametrize(
    ("unlisted", "route"), [("admit", "AUTO"), ("review", "HUMAN_REVIEW"), ("exclude", "BLOCK")]
)
def test_what_becomes_of_an_unlisted_source(unlisted, route):
    assert decide({"id": "new"}, checks={"source_admission": {"unlisted": unlisted}}).route == route


def test_the_registry_gives_a_lifetime():
    aged = {"fetched_at": TODAY - timedelta(100)}
    assert decide({"uri": "https://bank.example/terms", **aged}).released
    assert decide({"uri": "https://other.example/terms", **aged}).checks["source_ttl"] == "FAIL"


def test_the_registrys_class_only_makes_an_item_stricter():
    sources = {"crm/*": {"data_class": "SENSITIVE"}, "web": {"data_class": "PUBLIC"}}
    for mode in ("enforce", "shadow"):
        decision = decide({"id": "crm/7", "data_class": "PUBLIC"}, sources=sources, mode=mode)
        assert (decision.data_class, decision.decided_by, decision.released) == (
            "SENSITIVE",
            "sovereignty_gate",
            False,
        )
    assert decide({"id": "web", "data_class": "INTERNAL"}, sources=sources).data_class == "INTERNAL"
    assert decide({"id": "web", "data_class": "secret"}, sources=sources).policy_id == "FIN-AI-006"


def test_a_source_that_the_registry_calls_internal_makes_no_address_public():
    said = "Write to ann@bank.example."
    arguments = {"fields": {"content": said}, "sources": {"staff": {"data_class": "INTERNAL"}}}
    assert decide({"id": "web", "text": said}, **arguments).checks["sensitive_data"] == "PASS"
    assert decide({"id": "staff", "text": said}, **arguments).checks["sensitive_data"] == "WARN"


@pytest.mark.parametrize(
    "entry", [{"withdrawm": True}, {"withdrawn": "soon"}, {"warn_days": 3}, {"data_class": "TOP"}]
)
def test_a_bad_entry_is_refused(entry):
    with pytest.raises(PolicyError, match=r"sources\.old"):
        decide(sources={"old": entry})
