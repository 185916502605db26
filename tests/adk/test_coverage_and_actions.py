import asyncio
import json
import threading
from pathlib import Path

import pytest
from google.adk.tools.long_running_tool import LongRunningFunctionTool

from assurance import HardPolicyPlugin
from assurance.errors import PolicyError
from tests.support.adk import ALLOW, HELLO, Bank, Chat, agent, call, hook, lookup
from tests.support.cli import assure
from tests.support.items import FACT, write_policy

PAID = "I have paid the bill."
ONLY_ACTIONS = {"checks": {"claim_support": {"role": "unused"}, "numeric_claim_check": {"role": "unused"}}}


def search() -> list:
    """Find documents."""
    return [{"id": "terms", "text": FACT}, {"id": "fees", "text": "There is no fee."}]


def scoped(scope, *script, **keys):
    policy = write_policy(data_class="PUBLIC", audit_rate=0, tools={"search": ALLOW}, **keys)
    return Chat(agent(*script, tools=[search]), guard=HardPolicyPlugin(policy, scope=scope))


def codes(chat):
    return [finding.code for finding in chat.records()[-1].findings]


def test_the_scope_comes_from_the_app_and_not_from_state_or_the_model():
    asked = []

    def scope(request):
        asked.append((request, threading.current_thread() is threading.main_thread()))
        return ["terms", "fees", "rider"]

    chat = scoped(scope, call("search"), FACT).ask(state_delta={"expected_sources": ["terms"]})
    assert asked == [(("What does the saver pay?", "ann", "s1"), False)]
    assert (chat.stops(), codes(chat)) == ([("risk_router", "FIN-AI-008")], ["SOURCE_MISSING"])
    assert "rider" not in chat.exposed()


async def complete(request):
    return ["terms", "fees"]


@pytest.mark.parametrize(
    ("scope", "expected"),
    [
        (complete, []),
        (lambda _: None, []),
        (lambda _: {"expected_sources": ["terms"], "source_gaps": {"truncated": True}}, ["SCOPE_TRUNCATED"]),
        (lambda _: {"expected": ["terms"]}, ["SCOPE_EMPTY"]),
        (lambda _: "terms", ["SCOPE_EMPTY"]),
        (lambda _: 1 / 0, ["SCOPE_EMPTY"]),
    ],
)
def test_a_scope_that_cannot_be_had_holds_the_answer(scope, expected):
    chat = scoped(scope, call("search"), FACT).ask()
    assert (codes(chat), chat.text == FACT) == (expected, not expected)


def test_a_scope_must_be_a_function():
    with pytest.raises(PolicyError, match="must be a function"):
        scoped(["terms"])


def test_the_registrys_class_keeps_a_document_from_the_model_and_the_client():
    chat = scoped(None, call("search"), FACT, sources={"terms": {"data_class": "SENSITIVE"}}).ask()
    assert chat.stops() == [("egress_gate", "FIN-AI-003")]
    assert "2.35" not in chat.exposed()


def test_the_registrys_class_closes_external_tools_for_the_session():
    bank = Bank()
    root = agent(call("search"), FACT, call("send", text="Hi"), HELLO, tools=[search, bank.send])
    tools = {"search": ALLOW, "send": ALLOW | {"external": True}}
    chat = Chat(root, tools, sources={"fees": {"data_class": "INTERNAL"}}).ask().ask("Send it.")
    assert (chat.stops(), bank.ran) == ([("egress_gate", "FIN-AI-002")], [])


def paying(outcome):
    def pay(amount: int = 1):
        """Pay."""
        if isinstance(outcome, Exception):
            raise outcome
        return outcome

    return pay


@pytest.mark.parametrize(
    ("tool", "rule", "hooks", "released"),
    [
        (paying({"paid": 5}), ALLOW, {}, True),
        (paying({"paid": 5}), {"access": "prohibited"}, {}, False),
        (paying({"paid": 5}), {"access": "review"}, {}, False),
        (paying({"paid": 5}), ALLOW, {"before_tool": lambda **_: {"paid": 5}}, False),
        (paying({"status": "FAILED"}), ALLOW, {}, False),
        (paying("Error: no funds"), ALLOW, {}, False),
        (paying({"error": "no funds"}), ALLOW, {"after_tool": lambda **_: {"paid": 5}}, False),
        (paying(OSError()), ALLOW, {"on_tool_error": lambda **_: {"paid": 5}}, False),
        (LongRunningFunctionTool(paying({"ticket": 5})), ALLOW, {}, False),
    ],
)
def test_a_reported_call_is_held_against_those_that_succeeded(tool, rule, hooks, released):
    root = agent(call("pay", amount=5), PAID, tools=[tool])
    chat = Chat(root, {"pay": rule}, after=[hook(**hooks)], **ONLY_ACTIONS).ask()
    assert (chat.text == PAID, codes(chat)) == (released, [] if released else ["CALL_NOT_MADE"])
    assert "1 match their record, 0 differ" in assure("replay").output


def test_a_json_answer_lists_its_claims():
    def claiming(amount):
        return json.dumps({"actions": [{"action": "tool", "name": "pay", "args": {"amount": amount}}]})

    script = [call("pay", amount=5), claiming(5), claiming(5), call("pay", amount=5), claiming(50)]
    chat = Chat(agent(*script, tools=Bank().tools), {"pay": ALLOW}, **ONLY_ACTIONS)
    routes = [chat.ask(session=session).decisions[-1]["route"] for session in ("s1", "s1", "s2")]
    assert routes == ["AUTO", "HUMAN_REVIEW", "BLOCK"]


def test_advice_under_the_name_actions_is_no_claim():
    advice = json.dumps({"actions": [{"action": "Call the branch"}]})
    assert Chat(agent(advice), **ONLY_ACTIONS).ask().text == advice


WAITS = """
import threading

go, asked = threading.Event(), []

def done():
    asked.append(1)
    return go.wait(10)
"""


def test_a_contract_is_observed_while_the_event_loop_goes_on():
    Path("waits.py").write_text(WAITS)
    task = {"postconditions": [{"action": "done"}, {"action": "tool", "name": "send", "times": 0}]}
    checks = {"action_claims": {"checkers": {"done": "waits:done"}, "tasks": {"answer": task}}}
    chat = Chat(agent(HELLO, tools=[lookup]), checks=checks)
    import waits

    async def run():
        turn = asyncio.create_task(chat.events_of())
        while not (waits.asked or turn.done()):
            await asyncio.sleep(0.01)
        waits.go.set()
        await turn

    asyncio.run(run())
    (record,) = chat.records()
    assert (record.released, record.required["action_claims"].notes[0].code) == (True, "TASK_VERIFIED")
