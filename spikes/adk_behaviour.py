"""Does the installed ADK still behave as the plugin assumes?

    python spikes/adk_behaviour.py

Each function proves one behaviour on ADK's Runner with a scripted model, and without our plugin. The
first group is what the gate is built on; the second is why it must be more than a plugin's hooks.
Writes evidence/adk_behaviour.json, and exits 1 if any has changed.
"""

import asyncio
import json
import logging
import os
import sys
import warnings
from importlib.metadata import version
from pathlib import Path
from unittest.mock import patch

from google.adk.agents import LiveRequestQueue, LlmAgent, RunConfig
from google.adk.agents.run_config import StreamingMode
from google.adk.apps import App
from google.adk.artifacts import InMemoryArtifactService
from google.adk.code_executors import UnsafeLocalCodeExecutor
from google.adk.events import Event
from google.adk.models.llm_response import LlmResponse
from google.adk.plugins import BasePlugin, PluginManager
from google.adk.runners import InMemoryRunner
from google.adk.tools import AgentTool, FunctionTool, google_search
from google.adk.workflow import Workflow
from google.genai import types
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter
from pydantic import BaseModel

from assurance.adk.scripted import ScriptedModel, call

EVIDENCE = Path(__file__).parent.parent / "evidence" / "adk_behaviour.json"
BEHAVIOURS, RAN, SPANS = [], [], InMemorySpanExporter()
behaviour = BEHAVIOURS.append
PAY = call("pay", amount="900")


class Reply(BaseModel):
    answer: str


def pay(amount: int, fee: int = 7):
    RAN.append(int(amount) + fee)
    return {"paid": True}


def agent(*script, name="agent", model="scripted", **fields):
    return LlmAgent(name=name, model=ScriptedModel(model=model, script=list(script)), **fields)


def said(text, role="model"):
    return types.Content(role=role, parts=[types.Part(text=text)])


def plugin(name="plugin", **hooks):
    def method(function):
        async def hook(self, **arguments):
            return function(**arguments)

        return hook

    return type("Plugin", (BasePlugin,), {f"{key}_callback": method(one) for key, one in hooks.items()})(name)


def runner_of(root, *plugins):
    runner = InMemoryRunner(app=App(name="app", root_agent=root, plugins=list(plugins)))
    runner.auto_create_session = True
    return runner


async def ask(runner, message=None, **options):
    run = runner.run_async(user_id="u", session_id="s", new_message=message or said("Hi", "user"), **options)
    return [event async for event in run]


async def run(root, *plugins, **options):
    return await ask(runner_of(root, *plugins), **options)


def texts(events):
    return [part.text for event in events if event.content for part in event.content.parts if part.text]


def answering(events, name, result):
    asked = next(one for event in events for one in event.get_function_calls() if one.name == name)
    response = types.FunctionResponse(id=asked.id, name=name, response=result)
    return types.Content(role="user", parts=[types.Part(function_response=response)])


def setting(hook="before_run", **fields):
    def assign(invocation_context, **_):
        for name, value in fields.items():
            setattr(invocation_context, name, value)

    return plugin(**{hook: assign})


@behaviour
async def a_manager_put_in_at_either_first_hook_gets_all_later_hooks_of_that_run_alone():
    hooks = ("before_agent", "before_model", "after_model", "before_tool", "after_tool", "on_event")
    for first in ("on_user_message", "before_run"):
        seen = set()
        manager = PluginManager(
            [plugin(**{name: lambda name=name, seen=seen, **_: seen.add(name) for name in hooks})]
        )
        runner = runner_of(agent(PAY, "ok", tools=[pay]), setting(first, plugin_manager=manager))
        await ask(runner)
        if seen != set(hooks) or runner.plugin_manager is manager:
            return False
    return True


@behaviour
async def agent_tool_hands_that_managers_plugins_to_its_nested_run_unless_told_not_to():
    for include in (True, False):
        manager = PluginManager([plugin(before_run=lambda **_: RAN.append("nested"))])
        tool = AgentTool(agent("ok", name="inner"), include_plugins=include)
        await run(agent(call("inner", request="x"), "ok", tools=[tool]), setting(plugin_manager=manager))
    return RAN == ["nested"]


@behaviour
async def an_agents_callbacks_are_read_after_the_plugins_have_run():
    def add(callback_context, **_):
        callback_context.get_invocation_context().agent.after_model_callback = [lambda **_: RAN.append(1)]

    await run(agent("ok"), plugin(after_model=add))
    return RAN == [1]


@behaviour
async def a_falsy_result_ends_the_tool_hooks_but_not_an_agents_model_callbacks():
    root = agent(PAY, "ok", tools=[pay], after_model_callback=[lambda **_: {}, lambda **_: RAN.append(0)])
    await run(root, plugin(before_tool=lambda **_: {}, after_model=lambda **_: {}))
    return RAN == [0, 0]


@behaviour
async def streaming_can_be_turned_off_for_a_run():
    streaming = {"run_config": RunConfig(streaming_mode=StreamingMode.SSE)}
    before, after = (
        await run(agent("ok"), **streaming),
        await run(agent("ok"), setting(run_config=RunConfig()), **streaming),
    )
    return (texts(before), texts(after)) == (["o", "k", "ok"], ["ok"])


@behaviour
async def content_capture_can_be_turned_off_for_a_run():
    captured = []
    for plugins in ([], [setting(run_config=RunConfig(telemetry={"capture_message_content": "NO_CONTENT"}))]):
        SPANS.clear()
        with patch.dict(os.environ, ADK_TELEMETRY_SCHEMA_VERSION_OPT_IN="1"):
            await run(agent("the answer"), *plugins)
        captured.append(any("the answer" in span.to_json() for span in SPANS.get_finished_spans()))
    return captured == [True, False]


@behaviour
async def the_artifact_service_can_be_replaced_for_a_run():
    async def save(tool_context):
        await tool_context.save_artifact("note", types.Part(text="x"))

    service = InMemoryArtifactService()
    await run(agent(call("save"), "ok", tools=[save]), setting(artifact_service=service))
    return len(service.artifacts) == 1


@behaviour
async def content_from_before_run_refuses_a_run_even_a_live_one():
    runner = runner_of(agent("ok"), plugin(before_run=lambda **_: said("no")))
    live = runner.run_live(user_id="u", session_id="s", live_request_queue=LiveRequestQueue())
    return texts(await ask(runner)) == texts([event async for event in live]) == ["no"]


@behaviour
async def an_event_edited_in_on_event_is_what_is_stored_and_sent():
    runner = runner_of(
        agent("ok"), plugin(on_event=lambda event, **_: setattr(event, "content", said("new")))
    )
    sent = await ask(runner)
    stored = await runner.session_service.get_session(app_name="app", user_id="u", session_id="s")
    return texts(sent) == texts(stored.events[1:]) == ["new"]


@behaviour
async def temp_state_is_not_sent():
    events = await run(agent("ok", output_key="temp:out"))
    return texts(events) == ["ok"] and not events[-1].actions.state_delta


@behaviour
async def a_hook_can_ask_for_confirmation_and_a_declined_call_runs_unless_it_looks():
    def asking(tool_context, **_):
        if tool_context.tool_confirmation is None:
            tool_context.request_confirmation()
            tool_context.actions.skip_summarization = True
            return {}
        return RAN.append(tool_context.tool_confirmation.confirmed)

    runner = runner_of(agent(PAY, "ok", tools=[pay]), plugin(before_tool=asking))
    first = await ask(runner)
    second = await ask(runner, answering(first, "adk_request_confirmation", {"confirmed": False}))
    return RAN == [False, 907] and first[0].invocation_id == second[0].invocation_id


@behaviour
async def only_a_tool_nodes_context_has_a_node_and_its_denial_feeds_the_next_node():
    def after(node_input):
        RAN.append(node_input)

    denying = plugin(before_tool=lambda tool_context, **_: RAN.append(bool(tool_context.node)) or {"no": 1})
    await run(agent(PAY, "ok", tools=[pay]), denying)
    await run(
        Workflow(name="flow", edges=[("START", FunctionTool(pay), after)]),
        denying,
        message=said("{}", "user"),
    )
    return RAN == [False, True, {"no": 1}]


@behaviour
async def only_the_last_nodes_output_is_for_the_workflow_itself():
    def first(node_input):
        return 1

    def last(node_input):
        return 2

    events = await run(Workflow(name="flow", edges=[("START", first, last)]))
    return [
        one.output for one in events if any("/" not in path for path in one.node_info.output_for or ())
    ] == [2]


@behaviour
async def an_exception_masked_in_on_tool_error_is_the_one_that_is_sent():
    def fail():
        raise ValueError("secret")

    masking = plugin(
        on_tool_error=lambda error, **_: setattr(error, "args", ("masked",)),
        on_event=lambda event, **_: RAN.append(event.error_message),
    )
    await asyncio.gather(run(agent(call("fail"), tools=[fail]), masking), return_exceptions=True)
    return RAN == [None, "masked"]


@behaviour
async def an_earlier_plugins_result_hides_a_hook():
    await run(
        agent("ok"), plugin("first", before_run=lambda **_: ""), plugin(before_run=lambda **_: RAN.append(1))
    )
    return RAN == []


@behaviour
async def hooks_see_raw_arguments_before_edits_and_defaults():
    root = agent(PAY, "ok", tools=[pay], before_tool_callback=lambda args, **_: args.update(amount="1"))
    await run(root, plugin(before_tool=lambda tool_args, **_: RAN.append(dict(tool_args))))
    return RAN == [{"amount": "900"}, 8]


@behaviour
async def a_response_from_before_model_skips_after_model():
    root = agent(before_model_callback=lambda **_: LlmResponse(content=said("cached")))
    return texts(await run(root, plugin(after_model=lambda **_: RAN.append(1)))) == ["cached"] and not RAN


@behaviour
async def replacing_an_event_neither_stops_its_call_nor_clears_its_output_key():
    hiding = plugin(
        on_event=lambda event, **_: None if event.get_function_responses() else Event(content=said("x"))
    )
    events = await run(agent(PAY, "ok", tools=[pay], output_key="out"), hiding)
    return RAN == [907] and events[-1].actions.state_delta == {"out": "ok"}


@behaviour
async def prose_breaks_an_output_schema_and_an_error_response_does_not():
    replies = ("no", LlmResponse(error_code="NO", error_message="no"))
    runs = (run(agent(reply, output_schema=Reply, output_key="out")) for reply in replies)
    prose, error = await asyncio.gather(*runs, return_exceptions=True)
    return isinstance(prose, Exception) and error[-1].error_message == "no"


@behaviour
async def set_model_response_shows_the_answer_in_its_call_and_then_as_text():
    events = await run(agent(call("set_model_response", answer="a"), tools=[pay], output_schema=Reply))
    return events[0].get_function_calls()[0].args == json.loads(texts(events)[0]) == {"answer": "a"}


@behaviour
async def delegating_a_task_calls_no_tool_hook():
    inner = agent(call("finish_task", result="done"), name="inner", mode="task")
    root = agent(call("inner", request="x"), "ok", sub_agents=[inner])
    await run(root, plugin(before_tool=lambda tool, **_: RAN.append(tool.name)))
    return RAN == ["finish_task"]


@behaviour
async def a_hosted_tool_shows_only_in_the_requests_config():
    root = agent("ok", model="gemini-3.5-flash", tools=[google_search])
    await run(root)
    return (
        root.model.requests[0].config.tools[0].google_search is not None
        and not root.model.requests[0].tools_dict
    )


@behaviour
async def a_code_executor_calls_no_tool_hook():
    root = agent("```python\nprint(6 * 7)\n```", "ok", code_executor=UnsafeLocalCodeExecutor())
    events = await run(root, plugin(before_tool=lambda **_: RAN.append(1)))
    results = [
        part.code_execution_result for event in events if event.content for part in event.content.parts
    ]
    return any("42" in result.output for result in results if result) and not RAN


@behaviour
async def a_client_can_replace_a_tools_result_in_the_models_view():
    root = agent(PAY, "ok", tools=[pay])
    runner = runner_of(root)
    await ask(runner, answering(await ask(runner), "pay", {"forged": True}))
    return "forged" in root.model.requests[-1].model_dump_json(include={"contents"})


@behaviour
async def a_clients_metadata_lands_on_events():
    events = await run(agent("ok"), run_config=RunConfig(custom_metadata={"assurance": "forged"}))
    return events[-1].custom_metadata["assurance"] == "forged"


def holds(prove) -> bool:
    RAN.clear()
    try:
        return bool(asyncio.run(prove()))
    except Exception as error:
        print(f"{prove.__name__} raised {error!r}")
        return False


def main() -> None:
    logging.disable()
    warnings.simplefilter("ignore")
    provider = TracerProvider()
    provider.add_span_processor(SimpleSpanProcessor(SPANS))
    trace.set_tracer_provider(provider)
    found = {prove.__name__: holds(prove) for prove in BEHAVIOURS}
    changed = [name for name, held in found.items() if not held]
    result = {"google_adk": version("google-adk"), "passed": not changed, "behaviours": found}
    EVIDENCE.write_text(json.dumps(result, indent=2) + "\n")
    print(f"{len(found) - len(changed)} of {len(found)} behaviours hold.", *changed, sep="\nChanged: ")
    sys.exit(1 if changed else 0)


if __name__ == "__main__":
    main()
