from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from assurance import CheckResult, Status
from assurance.model.results import BY_SEVERITY, PASSED
from assurance.policy.file import load_policy
from assurance.policy.router import audit_draw, route_item
from tests.support.items import item

ANYWHERE = {"destinations": ["*"], "regions": ["*"]}
POLICY = load_policy("default").changed(
    audit_rate=0.5,
    approval={"audiences": ["retail"], "operations": ["advice"]},
    egress={"PUBLIC": ANYWHERE, "INTERNAL": {"destinations": ["*"], "regions": ["tw"]}}
    | {"SENSITIVE": {"destinations": ["vault"], "regions": ["*"]}},
    checks={"claim_support": {}, "source_ttl": {"max_days": 90, "tolerate_not_checked": True}}
    | {"names": {"role": "advisory"}},
)
IDS = {audit_draw(item(f"A-{n}")) < 0.5: f"A-{n}" for n in range(20)}

# The rules as design.md's table gives them: each a set of conditions, any of which matches.
TABLE = [
    ({"no class"}, "R4", "BLOCK", "FIN-AI-006", "risk_router"),
    ({"prohibited"}, "R4", "BLOCK", "FIN-AI-004", "hard_policy_gate"),
    ({"may not go"}, "R4", "BLOCK", "FIN-AI-011", "sovereignty_gate"),
    ({"needed FAIL", "tolerant FAIL"}, "R4", "BLOCK", "FIN-AI-005", "risk_router"),
    ({"needed ERROR", "tolerant ERROR"}, "R3", "HUMAN_REVIEW", "FIN-AI-012", "risk_router"),
    ({"stopped"}, "R3", "HUMAN_REVIEW", "FIN-AI-014", "risk_router"),
    ({"SENSITIVE", "retail", "advice"}, "R3", "HUMAN_REVIEW", "FIN-AI-007", "risk_router"),
    (
        {"needed WARN", "tolerant WARN", "needed NOT_CHECKED"},
        "R3",
        "HUMAN_REVIEW",
        "FIN-AI-008",
        "risk_router",
    ),
    ({"score 0.79", "advisory WARN", "advisory FAIL", "drawn"}, "R2", "SAMPLE", "FIN-AI-009", "risk_router"),
    ({"INTERNAL", "tolerant NOT_CHECKED"}, "R1", "AUTO", "FIN-AI-010", "risk_router"),
    ({"always"}, "R0", "AUTO", "FIN-AI-010", "risk_router"),
]
PLACES = [
    ({"data_class": None}, {"no class"}),
    ({"data_class": "SECRET"}, {"no class"}),
    ({"data_class": "public"}, set()),
    ({"data_class": "INTERNAL", "region": "TW"}, {"INTERNAL"}),
    ({"data_class": "INTERNAL", "region": "us"}, {"INTERNAL", "may not go"}),
    ({"data_class": "SENSITIVE", "destination": "vault"}, {"SENSITIVE"}),
    ({"data_class": "SENSITIVE"}, {"SENSITIVE", "may not go"}),
]
USES = [({}, "plain"), ({"operation": "Prohibited"}, "prohibited"), ({"operation": "advice"}, "advice")]
USES += [({"audience": "Retail"}, "retail")]


def test_the_router_agrees_with_the_table_on_every_combination():
    matched = set()
    for (place, facts), (use, fact), drawn in product(PLACES, USES, IDS):
        subject = item(IDS[drawn], **place, **use)
        for needed, tolerant, score, advice, stopped in product(
            Status, Status, (0.79, 0.8), ("PASS", "NOT_CHECKED", "WARN", "FAIL"), (False, True)
        ):
            holds = facts | {"always", fact, f"needed {needed}", f"tolerant {tolerant}", f"score {score}"}
            holds |= {f"advisory {advice}", stopped and "stopped", drawn and "drawn"}
            expected = next(tuple(outcome) for conditions, *outcome in TABLE if conditions & holds)
            required = {
                "claim_support": CheckResult(status=needed, score=score),
                "source_ttl": CheckResult(status=tolerant),
            }
            ruled = route_item(
                subject, required, {"names": CheckResult(status=advice)}, POLICY, stopped=stopped
            )
            assert (ruled.tier, ruled.route, ruled.policy_id, ruled.decided_by) == expected, holds
            matched.add(expected)
    assert len(matched) == len(TABLE)


results = st.builds(CheckResult, status=st.sampled_from(Status), score=st.floats(0, 1))
required = st.fixed_dictionaries({"claim_support": results, "source_ttl": results})
advisory = st.dictionaries(st.sampled_from(["names", "claim_support", "invented"]), results)
items = st.builds(
    lambda id, place, use: item(id, **place[0], **use[0]),
    *map(st.sampled_from, (list(IDS.values()), PLACES, USES)),
)


@given(items, required, advisory, st.sampled_from(["claim_support", "source_ttl"]), results)
def test_a_worse_result_never_gives_a_milder_tier(item, required, advisory, name, other):
    now = required[name]
    worse = CheckResult(
        status=max(now.status, other.status, key=BY_SEVERITY.index), score=min(now.score, other.score)
    )
    before = route_item(item, required, advisory, POLICY)
    assert route_item(item, required | {name: worse}, advisory, POLICY).tier >= before.tier


@given(items, required, advisory)
def test_advisory_results_can_only_move_auto_to_sample(item, required, advisory):
    plain, advised = route_item(item, required, {}, POLICY), route_item(item, required, advisory, POLICY)
    assert advised == plain or (plain.route in ("AUTO", "SAMPLE") and advised.route == "SAMPLE")


def test_a_required_check_with_no_result_holds():
    assert route_item(item(), {"source_ttl": PASSED}, {}, POLICY).policy_id == "FIN-AI-012"


@pytest.mark.parametrize(
    ("source_class", "policy_id"), [("sensitive", "FIN-AI-011"), ("TOP SECRET", "FIN-AI-006")]
)
def test_an_item_is_as_strict_as_its_strictest_source(source_class, policy_id):
    subject = item(sources=[{"text": "a"}, {"text": "b", "data_class": source_class}])
    assert route_item(subject, dict.fromkeys(POLICY.checks, PASSED), {}, POLICY).policy_id == policy_id


def test_the_audit_draw_picks_its_share():
    assert 150 < sum(audit_draw(item(f"A-{n}")) < 0.02 for n in range(10_000)) < 250
