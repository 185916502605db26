"""No spelling of an operation or an audience lifts a rule."""

import pytest

from assurance.policy.file import load_policy
from tests.support.adk import ALLOW, HELLO, Chat, agent, call
from tests.support.cli import assure, assure_json
from tests.support.items import WRONG, item, row, write_policy, write_queue
from tests.support.ledgers import decide

SPELLINGS = [
    "place_order",
    "place-order",
    "Place Order",
    "placeOrder",
    "PLACE.ORDER",
    "place/order",
    " place__order\t",
    "ｐｌａｃｅ＿ｏｒｄｅｒ",
    "place\u2011or\u200bder\ufe0f",
    "pláce_order",
    "pl\u0430ce_\u043erder",
    "-" * 300 + "place order",
]
UNKNOWN = ["retial", "零售", "retail customers", "???"]


def rules(*items, **policy):
    return [decision.policy_id for decision in decide(*items, **policy)]


@pytest.mark.parametrize("listed", ["place_order", "Place-Order"])
@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_every_spelling_of_a_prohibited_operation_is_blocked(listed, mode):
    decided = decide(*(item(operation=one) for one in SPELLINGS), prohibited_operations=[listed], mode=mode)
    assert {(one.policy_id, one.released) for one in decided} == {("FIN-AI-004", False)}
    assert {one.reason for one in decided} == {f"the operation `{listed.lower()}` is prohibited"}


def test_every_spelling_of_an_operation_needs_its_approval():
    items = (item(operation=one) for one in SPELLINGS)
    assert set(rules(*items, approval={"operations": ["place_order"]})) == {"FIN-AI-007"}


@pytest.mark.parametrize("other", ["replace_order", "place_order_status", "order", "", "-", "ハス", "查询"])
def test_another_operation_is_left_alone(other):
    assert rules(item(operation=other), prohibited_operations=["place_order", "バス", "下单"]) == [
        "FIN-AI-010"
    ]


@pytest.mark.parametrize(
    ("policy", "policy_id"),
    [
        ({"prohibited_operations": ["WIPE-"]}, "FIN-AI-004"),
        ({"approval": {"operations": ["wi pe"]}}, "FIN-AI-017"),
    ],
)
def test_a_tool_is_an_operation_in_any_spelling(policy, policy_id):
    def wipe() -> dict:
        """Delete everything."""
        pytest.fail("it ran")

    chat = Chat(agent(call("wipe"), HELLO, tools=[wipe]), {"wipe": ALLOW}, **policy).ask()
    assert chat.results[0]["policy_id"] == policy_id


def test_a_forbidden_tool_and_a_task_bind_in_any_spelling():
    task = {"postconditions": [{"action": "file", "path": "missing.txt"}]}
    checks = {
        "run_contract": {"forbidden_tools": ["wire_money"]},
        "action_claims": {"tasks": {"fix_bug": task}},
    }
    queue = write_queue(row("1", steps=[{"tool": "wireMoney"}]), row("2", operation="Fix Bug"), row("3"))
    lines = assure_json("batch", queue, "--policy", write_policy(checks=checks))
    assert [line["released"] for line in lines] == [False, False, True]


@pytest.mark.parametrize("audience", ["retail", "Re-tail", *UNKNOWN])
def test_an_unknown_audience_gets_every_rule_by_audience(audience):
    policy = write_policy(
        approval={"audiences": ["retail"]},
        checks={"promissory_language": {"required_for": {"audiences": ["retail"]}}},
        review={"two_person": {"audiences": ["retail"]}},
    )
    (line,) = assure_json("batch", write_queue(row(audience=audience)), "--policy", policy)
    assert line["policy_id"] == "FIN-AI-007"
    assert "promissory_language" in load_policy(policy).checks_for(item(audience=audience))[0]
    (reply,) = assure_json("review", "approve", "A-1", "--reviewer", "first", "--reason", "Fine.")
    assert reply["status"] == "PENDING"
    assure("replay")


@pytest.mark.parametrize("audience", [None, " ", "General", "staff", "back-office", "Private Bank"])
def test_an_audience_that_the_policy_names_gets_only_its_own_rules(audience):
    policy = {"audiences": ["staff", "back_office"], "approval": {"audiences": ["retail"]}}
    two_person = {"two_person": {"audiences": ["private_bank"]}}
    assert rules(item(audience=audience), **policy, review=two_person) == ["FIN-AI-010"]


def test_with_no_rule_by_audience_any_audience_is_alike():
    assert set(rules(*(item(audience=one) for one in UNKNOWN))) == {"FIN-AI-010"}


def test_the_reviewers_own_policy_can_ask_for_two_approvals_of_an_unknown_audience():
    decide(item(content=WRONG, audience="retial"))
    own = write_policy("own.yaml", review={"two_person": {"audiences": ["retail"]}})
    (reply,) = assure_json(
        "review", "approve", "A-1", "--reviewer", "r", "--reason", "Fine.", "--policy", own
    )
    assert reply["status"] == "PENDING"
