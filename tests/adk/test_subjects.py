"""Each record says what it is about, and what happened to it."""

import pytest
from google.genai import types

from tests.adk.paying import CONFIRM, approve, confirm, paying
from tests.support.adk import ALLOW, HELLO, Chat, agent, call, result_for
from tests.support.cli import assure, assure_json
from tests.support.items import CARD


def totals():
    (report,) = assure_json("report")
    return {
        subject: {outcome: count for outcome, count in counts.items() if count and outcome != "in"}
        for subject, counts in report["by_subject"].items()
    }


def test_asides_and_maskings_are_not_counted_as_calls():
    def statement(tool_context) -> dict:
        """Read a statement."""
        tool_context.state["last"] = CARD
        return {"text": CARD}

    first = [types.Part(text="It pays 9% a year.", thought=True), "One moment.", call("statement")]
    Chat(agent(first, HELLO, tools=[statement]), {"statement": ALLOW}).ask()
    assert totals() == {
        "answer": {"released": 1},
        "aside": {"released": 1, "blocked": 1},
        "masking": {"blocked": 2},
        "tool_call": {"released": 1},
    }


def test_a_call_that_waits_for_its_requester_is_no_block_and_no_reviewers_to_approve(bank):
    chat = Chat(paying(bank), {"pay": CONFIRM}).ask()
    asked = chat.decisions[-1]["assessment_id"]
    assert (assure_json("why", asked)[0]["status"], totals()) == ("ASKED", {"tool_call": {"held": 1}})
    assert approve(asked, exit=1)["code"] == "CLOSED"
    chat.ask(confirm(chat))
    assert (assure_json("why", asked)[0]["status"], bank.ran) == ("CONFIRMED", [("pay", 50)])
    assert totals()["tool_call"] == {"held": 1, "released": 1}
    assure("ledger", "verify")


def test_a_declined_call_is_one_block(bank):
    chat = Chat(paying(bank), {"pay": CONFIRM}).ask()
    chat.ask(result_for(chat.call_named("adk_request_confirmation"), {"confirmed": False}))
    assert totals()["tool_call"] == {"held": 1, "blocked": 1}


@pytest.mark.parametrize("beside", [[], ["One moment."]])
def test_a_stop_sends_reviewers_only_what_an_approval_would_release(bank, beside):
    chat = Chat(agent([*beside, call("pay")], HELLO, tools=bank.tools), {"pay": ALLOW})
    assure("stop")
    chat.ask()
    assert [one["subject"] for one in assure_json("review", "list")] == ["answer"]
    assert assure_json("why", chat.results[0]["assessment_id"])[0]["status"] == "STOPPED"
