"""A reply that the model did not finish is held, however its end is reported."""

import json

import pytest
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.models.base_llm import BaseLlm
from google.adk.tools import AgentTool
from google.genai.types import FinishReason, Part
from pydantic import BaseModel

from tests.support.adk import ALLOW, HELLO, Chat, agent, call, content, custom, hook, lookup, response
from tests.support.cli import assure, assure_json
from tests.support.items import FACT, row, write_queue

CUT = response(FACT, finish_reason="MAX_TOKENS")


def codes(chat):
    return [finding["code"] for finding in chat.decisions[-1]["findings"]]


def assert_held(chat):
    assert (chat.decisions[-1]["route"], codes(chat)) == ("HUMAN_REVIEW", ["CUT_OFF"])
    assert FACT not in chat.text


def answering(*script, **fields):
    return agent(call("lookup"), *script, tools=[lookup], **fields)


@pytest.mark.parametrize(
    "ending",
    [
        *({"finish_reason": reason} for reason in FinishReason if reason is not FinishReason.STOP),
        {"interrupted": True},
        {"error_code": "503"},
    ],
    ids=str,
)
def test_every_end_but_a_normal_stop_is_held(ending):
    assert_held(Chat(answering(response(FACT, **ending))).ask())


@pytest.mark.parametrize("reason", [None, "STOP"])
def test_a_normal_stop_is_released_also_after_a_cut(reason):
    chat = Chat(answering(CUT, response(FACT, finish_reason=reason))).ask()
    assert chat.ask().text == FACT


@pytest.mark.parametrize(("reason", "released"), [("RECITATION", False), ("STOP", True)])
def test_through_geminis_own_client_for_a_streaming_caller(gemini, reason, released):
    candidate = {"content": {"role": "model", "parts": [{"text": HELLO}]}, "finishReason": reason}
    gemini.reply = lambda request: json.dumps({"candidates": [candidate]}).encode()
    chat = Chat(LlmAgent(name="agent", model="gemini-2.5-flash"))
    chat.ask("Hi", run_config=RunConfig(streaming_mode=StreamingMode.SSE))
    assert (HELLO in chat.exposed()) is released


class Streaming(BaseLlm):
    """Streams although it is not asked to, and says how it ended on a chunk alone."""

    model: str = "streaming"

    async def generate_content_async(self, llm_request, stream=False):
        yield response(HELLO[:5], partial=True)
        yield response(HELLO[5:], partial=True, finish_reason="SAFETY")
        yield response(HELLO)


def test_the_reason_of_a_chunk_counts_for_the_whole():
    assert_held(Chat(LlmAgent(name="agent", model=Streaming())).ask())


@pytest.mark.parametrize("streamed", [False, True])
def test_a_custom_agents_event_is_held(streamed):
    whole, cut = {"content": content(HELLO)}, {"content": content(HELLO), "finish_reason": "MAX_TOKENS"}
    assert_held(Chat(custom(*([cut | {"partial": True}, whole] if streamed else [whole, cut]))).ask())


@pytest.mark.parametrize("by_plugin", [False, True])
@pytest.mark.parametrize(("text", "released"), [(f"{FACT} ", False), (f"**{FACT}**", False), (HELLO, True)])
def test_a_hook_that_rebuilds_the_reply_does_not_finish_it(text, released, by_plugin):
    def rebuild(callback_context, llm_response):
        return response(text) if llm_response.finish_reason else None

    root = answering(CUT, after_model_callback=None if by_plugin else rebuild)
    chat = Chat(root, before=[hook(after_model=rebuild)] if by_plugin else []).ask()
    assert (chat.text == text) is released


def test_an_answer_in_a_call_is_held():
    class Reply(BaseModel):
        answer: str

    cut = response(call("set_model_response", answer=FACT), finish_reason="MAX_TOKENS")
    assert_held(Chat(answering(cut, output_schema=Reply)).ask())


def test_unfinished_words_beside_a_call_and_thoughts_are_dropped():
    cut = response(Part(text="Hello there!", thought=True), HELLO, call("lookup"), finish_reason="MAX_TOKENS")
    chat = Chat(agent(cut, FACT, tools=[lookup])).ask()
    assert (chat.text, "Hello" in chat.exposed()) == (FACT, False)


def test_an_agent_tool_does_not_pass_it_to_its_parent():
    inner = AgentTool(agent(response(HELLO, finish_reason="SAFETY"), name="inner"), skip_summarization=True)
    chat = Chat(agent(call("inner", request="Hi"), tools=[inner]), {"inner": ALLOW}).ask()
    assert (codes(chat), HELLO in chat.exposed()) == (["CUT_OFF"], False)


def test_shadow_mode_records_it_once():
    chat = Chat(answering(CUT), mode="shadow").ask()
    assert (chat.text, codes(chat)) == (FACT, ["CUT_OFF"])
    assert [one.subject for one in chat.records()] == ["tool_call", "answer"]


def test_a_reviewer_can_finish_it():
    chat = Chat(answering(CUT, HELLO)).ask()
    reference = chat.decisions[-1]["assessment_id"]
    assure("review", "edit", reference, "--reviewer", "r", "--reason", "cut", "--content", f"Yes. {FACT}")
    assert chat.ask("Hi").text.endswith(f"Yes. {FACT}")


def exported(reason):
    sources = {"contexts": [FACT]}
    result = {"functionResponse": {"name": "lookup", "response": {"result": FACT}}}
    events = [
        {"author": "user", "content": {"parts": [{"text": "Rate?"}]}},
        {"author": "agent", "content": {"parts": [result]}},
        {"author": "agent", "content": {"parts": [{"text": FACT}]}, "finishReason": reason},
    ]
    choice = {"message": {"role": "assistant", "content": FACT}, "finish_reason": reason}
    return [
        row("own", finish_reason=reason),
        row("provenance", provenance={"stop_reason": reason}),
        {"id": "table", "answer": FACT, "Finish Reason": reason} | sources,
        {"id": "completion", "input": "Rate?", "output": {"choices": [choice]}} | sources,
        {"id": "session", "events": events},
    ]


@pytest.mark.parametrize(("reason", "status"), [("length", "WARN"), ("SAFETY", "WARN"), ("stop", "PASS")])
def test_a_queue_or_an_export_may_state_it(reason, status):
    lines = assure_json("batch", write_queue(*exported(reason)), "--data-class", "PUBLIC")
    assert [line["checks"]["content_integrity"] for line in lines] == [status] * 5
