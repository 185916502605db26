from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from assurance import HardPolicyPlugin
from assurance.ledger import keys
from tests.support.adk import ALLOW, HELLO, Bank, Chat, agent, call, hook, response
from tests.support.cli import assure
from tests.support.items import write_policy
from tests.support.postgres import new_schema, server_url

HELD = [("tool_policy", "FIN-AI-017")]
TOOLS = {
    "lookup": ALLOW | {"capabilities": ["untrusted_input"]},
    "pay": ALLOW | {"capabilities": ["sensitive_access"]},
    "send": ALLOW | {"capabilities": ["outward_effect"]},
    "wipe": ALLOW,
}


def chat_of(*script, tools=TOOLS, **options):
    bank = Bank()
    return Chat(agent(*script, tools=bank.tools), tools, **options), bank


@pytest.mark.parametrize(
    "order", [("lookup", "pay", "send"), ("send", "pay", "lookup"), ("send", "lookup", "pay")]
)
def test_the_call_that_completes_the_three_waits_for_a_reviewer(order):
    chat, _ = chat_of(*map(call, order), HELLO)
    assert chat.ask().stops() == HELD
    assert [result.get("status") for result in chat.results] == [None, None, "PENDING"]
    assert "rule of two" in chat.results[-1]["error"]


def test_it_spans_turns_and_instances_but_not_sessions_or_users():
    chat_of(call("lookup"), HELLO, call("pay"), HELLO)[0].ask().ask()
    chat, bank = chat_of(*[call("send"), HELLO] * 3)
    assert chat.ask(session="s2").ask(user="bob").stops() == []
    assert (chat.ask().stops(), len(bank.ran)) == (HELD, 2)


def test_it_holds_on_postgresql(monkeypatch):
    with new_schema(server_url()) as url:
        keys.store_keys(Path("signing.key"), [Ed25519PrivateKey.generate()])
        monkeypatch.setenv(keys.FILE, "signing.key")
        chat, _ = chat_of(call("lookup"), HELLO, call("pay"), call("send"), HELLO, ledger=url)
        assert chat.ask().ask().stops() == HELD
        chat.plugin.assessor.close()


def test_parallel_calls_cannot_each_bring_a_part():
    parts = [call(name) for name in ("lookup", "pay", "send")]
    chat, _ = chat_of(response(*parts), HELLO)
    assert chat.ask().stops() == HELD


def test_an_approval_is_for_one_call_and_reading_goes_on():
    again = [call("send", text="a"), call("lookup"), call("send", text="a"), HELLO]
    chat, bank = chat_of(call("lookup"), call("pay"), call("send", text="a"), HELLO, *again)
    assure(
        "review", "approve", chat.ask().results[-1]["assessment_id"], "--reviewer", "Bo", "--reason", "Seen."
    )
    assert [result.get("status") for result in chat.ask().results] == [None, None, "PENDING"]
    assert bank.ran.count(("send", "a")) == 1


def test_an_undeclared_tool_is_all_three_once_any_tool_declares():
    chat, bank = chat_of(call("wipe"), HELLO)
    assert (chat.ask().stops(), bank.ran) == (HELD, [])
    chat, bank = chat_of(*map(call, TOOLS), HELLO, tools=dict.fromkeys(TOOLS, ALLOW))
    chat.ask(session="s2")
    assert len(bank.ran) == 3


def test_an_external_tool_has_an_outward_effect_whatever_it_declares():
    tools = TOOLS | {"lookup": TOOLS["lookup"] | {"external": True}}
    assert chat_of(call("pay"), call("lookup"), HELLO, tools=tools)[0].ask().stops() == HELD


def test_a_cached_result_counts():
    cache = hook(before_tool=lambda tool, **_: {"text": "Cached."} if tool.name == "lookup" else None)
    chat, _ = chat_of(call("lookup"), HELLO, call("pay"), call("send"), HELLO, after=[cache])
    assert chat.ask().ask().stops() == HELD


def test_a_cached_result_that_a_stop_keeps_from_counting_is_not_read():
    def cached(tool, **_):
        assure("stop")
        return {"text": "Cached."}

    chat, _ = chat_of(call("lookup"), HELLO, after=[hook(before_tool=cached)])
    assert "Cached." not in str(chat.ask().results)


def test_taking_a_tool_out_of_the_policy_does_not_unread_what_it_gave():
    chat_of(call("lookup"), HELLO)[0].ask()
    guard = HardPolicyPlugin(write_policy(data_class="PUBLIC", tools={"send": TOOLS["send"]}))
    assert chat_of(call("send"), HELLO, guard=guard)[0].ask().stops() == HELD


def test_passing_control_to_another_agent_brings_nothing():
    bank = Bank()
    helper = agent(call("pay"), call("send"), HELLO, name="helper", tools=bank.tools)
    chat = Chat(agent(call("transfer_to_agent", agent_name="helper"), sub_agents=[helper]), TOOLS)
    assert (chat.ask().stops(), len(bank.ran)) == ([], 2)
