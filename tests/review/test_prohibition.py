"""What a policy has come to forbid since it was held is neither approved nor delivered."""

import pytest

from assurance import Assessor
from assurance.model.entries.base import Context
from assurance.review.delivery import Requester, collect
from tests.adk.paying import PROHIBITED, REVIEW, retrying
from tests.support.adk import HELLO, Bank, Chat, agent, call, lookup
from tests.support.cli import assure_json
from tests.support.items import FACT, WRONG, item, row, write_policy
from tests.support.ledgers import decide, review
from tests.support.ledgers import location as location
from tests.support.web import serving

ORDER = item(content=WRONG, operation="Place Order")
BAN = {"prohibited_operations": ["place_order"]}
FORBIDDING = [BAN, {"egress": {"PUBLIC": {"regions": ["tw"]}}}]


def sign(action, *options, identifier="A-1", exit=0):
    words = "review", action, identifier, "--reviewer", "kim", "--reason", "Checked.", *options
    return assure_json(*words, exit=exit)[0]


def decide_another(name, context=None, **policy):
    with Assessor(write_policy(name, **policy)) as assessor:
        assessor.assess(item(f"under-{name}", HELLO), context=context or Context(door="api"))


@pytest.mark.parametrize("change", FORBIDDING)
def test_the_reviewers_policy_leaves_only_rejection(change):
    decide(ORDER)
    options = "--policy", write_policy("next.yaml", **change)
    for refused in (sign("approve", *options, exit=1), sign("edit", "--content", FACT, *options, exit=1)):
        assert (refused["code"], refused["status"]) == ("PROHIBITED", "PENDING")
        assert "next.yaml" in refused["reason"]
    assert sign("reject", *options)["status"] == "REJECTED"


@pytest.mark.parametrize("change", FORBIDDING)
@pytest.mark.parametrize(("name", "door"), [("policy.yaml", "batch"), ("renamed.yaml", "api")])
def test_a_laxer_policy_on_the_command_lifts_nothing_that_the_ledger_knows(location, change, name, door):
    decide(ORDER)
    decide_another(name, Context(door=door), **change)
    assert sign("approve", exit=1)["code"] == "PROHIBITED"
    assert sign("approve", "--policy", write_policy("lax.yaml"), exit=1)["code"] == "PROHIBITED"


def test_a_prohibition_ends_when_the_policy_is_taken_back_and_not_by_an_edit_under_the_old_one():
    decide(ORDER, item("A-2", WRONG.replace("3.25", "4.25")))
    decide(item("B-1", HELLO), **BAN)
    sign("edit", "--content", FACT, identifier="A-2")
    assert sign("approve", exit=1)["code"] == "PROHIBITED"
    decide(item("B-2", HELLO))
    assert sign("approve")["status"] == "APPROVED"


def test_another_apps_policy_on_the_same_ledger_forbids_nothing():
    decide(ORDER)
    decide_another("theirs.yaml", Context(door="api", app="theirs"), **BAN)
    assert sign("approve")["status"] == "APPROVED"


def test_a_command_with_no_policy_can_approve_sensitive_data_that_may_go():
    decide(item(data_class="SENSITIVE"), egress={"SENSITIVE": {"destinations": ["requester"]}})
    assert sign("approve")["status"] == "APPROVED"


@pytest.mark.parametrize("signed", [("approve",), ("edit", "--content", FACT)])
def test_what_was_cleared_before_the_prohibition_is_not_delivered(signed):
    decide(ORDER)
    sign(*signed)
    with Assessor(write_policy(**BAN)) as assessor, serving(assessor) as console:
        reply = console.post("A-1/delivery")
        assert (reply.status_code, reply.json()["status"], reply.json()["content"]) == (409, "BLOCKED", None)
        console.api.post("/api/v1/assessments", json=row("B-1", HELLO))
        assert collect(assessor.ledger, "A-1", Requester(Context(door="api"), None)).status == "BLOCKED"


def test_the_next_turn_tells_the_asker_that_it_will_not_come():
    review("approve", Chat(agent(call("lookup"), WRONG, tools=[lookup])).ask().decisions[-1]["assessment_id"])
    chat = Chat(agent(HELLO), prohibited_operations=["answer"]).ask("Any news?")
    assert [one["status"] for one in chat.decisions[-1]["delivered"]] == ["BLOCKED"]
    assert "3.25" not in chat.exposed()


@pytest.mark.parametrize("change", [{"tools": {"pay": PROHIBITED}}, {"prohibited_operations": ["PAY"]}])
def test_a_held_call_of_a_tool_that_is_now_prohibited_cannot_be_approved(change):
    held = Chat(retrying(Bank()), {"pay": REVIEW}).ask("50").results[0]["assessment_id"]
    refused = sign("approve", "--policy", write_policy(**change), identifier=held, exit=1)
    assert refused["code"] == "PROHIBITED"
