"""Each record says what it is about, and what happened to it."""

from google.genai import types

from tests.support.adk import ALLOW, HELLO, Chat, agent, call
from tests.support.cli import assure_json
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
