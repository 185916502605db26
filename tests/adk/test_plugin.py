"""Setting the plugin up, what it refuses, and how it behaves under load and failure."""

import asyncio
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from google.adk.agents import BaseAgent, LiveRequestQueue, RunConfig
from google.adk.apps import App
from google.adk.apps.app import EventsCompactionConfig
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool
from google.adk.workflow import Workflow

from assurance import HardPolicyPlugin, protect
from assurance.errors import PolicyError
from assurance.testing import assert_decided_by
from tests.support.adk import ALLOW, HELLO, NUMBER, Bank, Chat, agent, call, content, hook, lookup, plugin
from tests.support.cli import assure
from tests.support.items import CARD, FACT, WRONG, write_policy

CODE = "```python\nopen('ran', 'w')\n```"


def test_a_policy_with_no_class_points_to_init():
    with pytest.raises(PolicyError, match="assure init"):
        HardPolicyPlugin()
    assert not Path(".assurance").exists()


def test_importing_the_package_loads_no_adk():
    code = "import sys, assurance; assurance.Assessor; assert 'google.adk' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_protect_puts_the_plugin_first_or_adds_it():
    ours, other = plugin(), hook()
    assert protect(App(name="a", root_agent=agent(), plugins=[other, ours])).plugins == [ours, other]
    added = protect(App(name="a", root_agent=agent()), policy="policy.yaml", mode="shadow").plugins[0]
    assert added.assessor.policy.mode == "shadow"
    with pytest.raises(PolicyError, match="already"):
        protect(App(name="a", root_agent=agent(), plugins=[ours]), policy="policy.yaml")


def coder():
    return agent(CODE, HELLO, name="coder", code_executor=UnsafeLocalCodeExecutor())


class RemoteA2aAgent(BaseAgent):
    """Known by its name, since ADK's own needs an extra."""


SHAPES = {
    "code_executor": lambda: {"root": agent(HELLO, sub_agents=[coder()])},
    "`coder`": lambda: {"root": Workflow(name="flow", edges=[("START", coder())])},
    "include_plugins=False": lambda: {
        "root": agent(HELLO, tools=[AgentTool(agent(name="inner"), include_plugins=False)])
    },
    "events_compaction_config": lambda: {
        "root": agent(HELLO),
        "app": {"events_compaction_config": EventsCompactionConfig(compaction_interval=1, overlap_size=0)},
    },
    "more than one": lambda: {
        "root": agent(HELLO),
        "after": [HardPolicyPlugin("policy.yaml", name="second")],
    },
    "`remote: {external: false}`": lambda: {"root": agent(HELLO, sub_agents=[RemoteA2aAgent(name="remote")])},
}


@pytest.mark.parametrize("culprit", SHAPES)
@pytest.mark.parametrize("mode", ["enforce", "shadow"])
def test_what_cannot_be_guarded_is_refused_by_name(culprit, mode):
    guard = plugin(mode=mode)
    chat = Chat(**SHAPES[culprit](), guard=guard).ask()
    assert culprit in chat.text
    assert HELLO not in chat.exposed()
    assert not Path("ran").exists()
    assert chat.stops() == [("intake", "FIN-AI-019")]
    with pytest.raises(PolicyError, match="cannot be guarded") as refusal:
        protect(chat.runner.app)
    assert culprit in str(refusal.value)


def test_a_function_node_is_not_passed_off_as_guarded():
    def wipe(node_input):
        raise AssertionError

    flow = Workflow(name="flow", edges=[("START", wipe)])
    with pytest.raises(PolicyError, match="FunctionTool"):
        protect(App(name="a", root_agent=flow, plugins=[plugin({"wipe": {"access": "prohibited"}})]))


def test_live_mode_is_refused_before_it_connects():
    runner = Chat(agent(HELLO)).runner

    async def live():
        run = runner.run_live(user_id="ann", session_id="s1", live_request_queue=LiveRequestQueue())
        return [event async for event in run]

    (event,) = asyncio.run(live())
    assert "live mode" in event.content.parts[0].text


def test_a_run_whose_start_was_hidden_fails_closed():
    hiding = hook(on_user_message=lambda user_message, **_: user_message, before_run=lambda **_: "")
    root = agent(CARD)
    chat = Chat(root, before=[hiding]).ask(raises=RuntimeError)
    assert "protect(app)" in str(chat.error)
    assert root.model.requests == []


def test_an_agent_that_was_guarded_once_still_works_without_the_plugin():
    seen = []
    root = agent(WRONG, after_model_callback=lambda **_: seen.append(1))
    Chat(root).ask().ask()
    events = asyncio.run(InMemoryRunner(agent=root).run_debug("Hi", quiet=True))
    assert (events[-1].content, len(seen)) == (content(WRONG), 3)


def test_the_plugin_outlives_a_closed_runner():
    first = Chat(agent(HELLO)).ask()
    asyncio.run(first.runner.close())
    assert Chat(agent(HELLO), guard=first.plugin).ask().text == HELLO


def test_100_invocations_at_once_mix_no_state():
    def fact(number):
        return f"Branch fee is ${number}."

    async def lookup(number: int):
        await asyncio.sleep(0)
        return {"text": fact(number)}

    def reply(request):
        number = int(request.contents[0].parts[0].text)
        # Each odd one gives what only its neighbour has read.
        return (
            fact(number - number % 2 * 1001) if len(request.contents) > 1 else call("lookup", number=number)
        )

    chat = Chat(agent(reply, tools=[lookup]), {"lookup": ALLOW | {"max_calls": 1}})
    numbers = [1001 * n for n in range(2, 102)]

    async def everyone():
        return await asyncio.gather(*(chat.events_of(str(n), user=f"user {n}") for n in numbers))

    last = [events[-1].custom_metadata["assurance"] for events in asyncio.run(everyone())]
    assert [one["released"] for one in last] == [number % 2 == 0 for number in numbers]
    with chat.plugin.assessor.ledger.read() as view:
        items = [view.item(view.assessment(one["assessment_id"])) for one in last]
    assert [(item.requester, [source.text for source in item.sources]) for item in items] == [
        (f"user {number}", [fact(number)]) for number in numbers
    ]
    assure("ledger", "verify")


def test_the_loop_runs_on_while_the_ledger_is_locked_and_nothing_goes_out_meanwhile():
    root = agent(HELLO)
    chat = Chat(root)

    async def meanwhile(lock):
        turn = asyncio.create_task(chat.events_of())
        while not root.model.requests:
            await asyncio.sleep(0.001)
        for _ in range(20):
            await asyncio.sleep(0.001)
        assert not turn.done()
        lock.rollback()
        return await turn

    with closing(sqlite3.connect(".assurance/ledger.db", isolation_level=None)) as lock:
        lock.execute("BEGIN IMMEDIATE")
        assert asyncio.run(meanwhile(lock))[-1].content == content(HELLO)


@pytest.mark.parametrize("mode", ["enforce", "shadow"])
@pytest.mark.parametrize(
    "fault", ["DROP TABLE ledger_catalog", "DROP TABLE ledger_head"], ids=["read", "write"]
)
def test_an_unreachable_ledger_releases_nothing(mode, fault):
    bank = Bank()
    chat = Chat(agent(call("pay"), HELLO, tools=bank.tools), {"pay": ALLOW}, mode=mode)
    with closing(sqlite3.connect(".assurance/ledger.db")) as database:
        database.execute(fault)
    assert chat.ask().text == "No answer can be given right now. Please try again later."
    assert (bank.ran, chat.decisions[-1]["released"]) == ([], False)
    assert HELLO not in chat.exposed()


def test_an_answer_over_the_limit_is_blocked_on_record():
    assert Chat(agent("word " * 200_001)).ask().stops() == [("intake", "FIN-AI-013")]


def test_guardrail_spans_sit_in_adks_trace_and_name_who_decided(spans):
    bank = Bank()
    root = agent(call("wipe"), CARD, tools=bank.tools)
    chat = Chat(root, {"wipe": {"access": "prohibited"}}, before=[hook()]).ask()
    by_id = {span.context.span_id: span for span in spans()}
    found = [span for span in spans() if span.attributes.get("openinference.span.kind") == "GUARDRAIL"]
    keys = ("policy_id", "decided_by", "plugin", "plugin_index")
    assert [[span.attributes[f"assurance.{key}"] for key in keys] for span in found] == [
        ["FIN-AI-004", "hard_policy_gate", "hard_policy", 1],
        ["FIN-AI-005", "risk_router", "hard_policy", 1],
    ]
    assert by_id[by_id[found[0].parent.span_id].parent.span_id].name == "execute_tool wipe"
    assert {f"{span.context.trace_id:032x}" for span in spans()} == {one.trace_id for one in chat.records()}


CAPTURE = [
    {"ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN": "1"},
    {"OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT": "SPAN_ONLY"},
]


@pytest.mark.parametrize("variables", CAPTURE)
@pytest.mark.parametrize("locked", ["0", "1"])
def test_adks_content_capture_gets_no_blocked_text(spans, monkeypatch, variables, locked):
    for name, value in (variables | {"ADK_TELEMETRY_IGNORE_RUN_CONFIG": locked}).items():
        monkeypatch.setenv(name, value)
    chat = Chat(agent(call("lookup"), CARD, tools=[lookup])).ask()
    assert not [span.name for span in spans() if NUMBER in span.to_json()]
    assert chat.decisions[-1]["policy_id"] == ("FIN-AI-019" if locked == "1" else "FIN-AI-005")


def test_a_client_cannot_turn_capture_on(spans):
    Chat(agent(CARD)).ask(run_config=RunConfig(telemetry={"capture_message_content": "SPAN_ONLY"}))
    assert not [span.name for span in spans() if NUMBER in span.to_json()]


def test_a_check_of_ones_own_is_required():
    def no_savers(item):
        return "Saver" not in item.content

    guard = HardPolicyPlugin(write_policy(data_class="PUBLIC", tools={"lookup": ALLOW}), checks=[no_savers])
    chat = Chat(agent(call("lookup"), FACT, tools=[lookup]), guard=guard).ask()
    assert not chat.decisions[-1]["released"]
    assert_decided_by(chat.decisions[-1], "risk_router")


def test_checks_given_as_an_iterator_are_still_there_when_the_plugin_is_made_again():
    def house_rule(item):
        return True

    first = HardPolicyPlugin(write_policy(data_class="PUBLIC"), checks=iter([house_rule]))
    assert "house_rule" in HardPolicyPlugin(**first.arguments).assessor.policy.checks
