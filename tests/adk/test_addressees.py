"""Of held answers, only those that were for the requester are ever delivered."""

import pytest
from google.adk.agents import BaseAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.tools import AgentTool
from google.adk.workflow import Workflow, node

from assurance import Assessor
from tests.support.adk import ALLOW, HELLO, Chat, agent, call, plugin
from tests.support.cli import assure, assure_json
from tests.support.items import row
from tests.support.postgres import new_schema, server_url
from tests.support.web import serving

pytestmark = pytest.mark.filterwarnings("ignore:.*Agent is deprecated:DeprecationWarning")

NOTE = "This customer has a churn risk of 87%."
ASK = call("inner", request="Assess the customer.")


def inner(**fields):
    return agent(NOTE, HELLO, name="inner", **fields)


def outer(*script, **fields):
    return agent(*script, HELLO, name="outer", **fields)


def flow(*nodes, name="flow"):
    return Workflow(name=name, edges=[("START", *nodes)])


class Wrapper(BaseAgent):
    """Runs its agents in turn, and passes on the events of all but the one that it keeps to itself."""

    keeps: str = ""

    async def _run_async_impl(self, ctx):
        for child in self.sub_agents:
            async for event in child.run_async(ctx):
                if child.name != self.keeps:
                    yield event


def running(child, then=None):
    @node(rerun_on_resume=True)
    async def run(ctx, node_input):
        said = await ctx.run_node(child, node_input="Go")
        return then or said

    return run


def tool_that_runs(child):
    async def inner(request: str, tool_context):
        return {"said": await tool_context.run_node(child, node_input=request)}

    return inner


def parrot(request):
    result = request.contents[-1].parts[0].function_response
    return result.response["result"] if result else HELLO


def unchanged(node_input):
    return node_input


def relaying(child):
    return AgentTool(child, skip_summarization=True)


FOR_AN_AGENT = {
    "agent tool": lambda: outer(ASK, tools=[AgentTool(inner())]),
    "agent tool whose notice the parent repeats": lambda: agent(ASK, parrot, tools=[AgentTool(inner())]),
    "agent tool that relays to another": lambda: outer(
        call("middle", request="?"), tools=[AgentTool(agent(ASK, name="middle", tools=[relaying(inner())]))]
    ),
    "single-turn sub-agent": lambda: outer(ASK, sub_agents=[inner(mode="single_turn")]),
    "result of a task": lambda: outer(
        ASK, sub_agents=[agent(call("finish_task", result=NOTE), name="inner", mode="task")]
    ),
    "agent that a tool runs": lambda: outer(ASK, tools=[tool_that_runs(inner())]),
    "earlier node": lambda: flow(inner(), outer()),
    "last node of an earlier workflow": lambda: flow(flow(inner(), name="first"), outer()),
    "node that a function runs": lambda: flow(running(inner(), then=HELLO)),
    "earlier in a sequence": lambda: SequentialAgent(name="all", sub_agents=[inner(), outer()]),
    "earlier in a loop": lambda: LoopAgent(name="all", max_iterations=1, sub_agents=[inner(), outer()]),
    "parallel before a summary": lambda: SequentialAgent(
        name="all", sub_agents=[ParallelAgent(name="both", sub_agents=[inner()]), outer()]
    ),
    "kept by a custom agent": lambda: Wrapper(name="all", keeps="inner", sub_agents=[inner(), outer()]),
    "stored by a custom agent": lambda: Wrapper(name="all", sub_agents=[inner(output_key="note"), outer()]),
}
FOR_THE_REQUESTER = {
    "after a transfer": lambda: outer(call("transfer_to_agent", agent_name="inner"), sub_agents=[inner()]),
    "after an agent tool": lambda: agent(ASK, NOTE, HELLO, tools=[AgentTool(agent(HELLO, name="inner"))]),
    "agent tool that relays": lambda: outer(ASK, tools=[relaying(inner())]),
    "question of a task": lambda: outer(ASK, sub_agents=[inner(mode="task")]),
    "last node": lambda: flow(outer(), inner()),
    "last node of the last workflow": lambda: flow(outer(), flow(inner(), name="last")),
    "passed on by the last node": lambda: flow(inner(), unchanged),
    "returned by the function that ran it": lambda: flow(running(inner())),
    "last in a sequence": lambda: SequentialAgent(name="all", sub_agents=[outer(), inner(output_key="said")]),
    "parallel": lambda: ParallelAgent(name="all", sub_agents=[inner(), outer()]),
    "passed on by a custom agent": lambda: Wrapper(name="all", sub_agents=[inner()]),
}
TOOLS = {"inner": ALLOW, "middle": ALLOW}


def decide_all(verdict="approve", *options):
    waiting = [one["assessment_id"] for one in assure_json("review", "list")]
    assert waiting
    for reference in waiting:
        assure("review", verdict, reference, "--reviewer", "r-1", "--reason", "True.", *options)
    return waiting


@pytest.mark.parametrize("shape", FOR_AN_AGENT)
def test_what_was_for_another_agent_is_never_delivered(shape):
    chat = Chat(FOR_AN_AGENT[shape](), TOOLS).ask()
    decide_all()
    # Another instance, which has only the ledger to go by.
    for asked in (chat.ask("Hi"), Chat(agent(HELLO)).ask("Hi")):
        assert "churn" not in asked.exposed()


@pytest.mark.parametrize("shape", FOR_THE_REQUESTER)
def test_what_was_for_the_requester_is_delivered(shape):
    Chat(FOR_THE_REQUESTER[shape](), TOOLS).ask()
    decide_all()
    assert Chat(agent(HELLO)).ask("Hi").text.endswith(NOTE)


@pytest.mark.parametrize("verdict", [("reject",), ("edit", "--content", "Hello again!")])
def test_the_requester_hears_nothing_of_a_notes_rejection_or_edit(verdict):
    chat = Chat(FOR_AN_AGENT["agent tool"](), TOOLS).ask()
    decide_all(*verdict)
    assert chat.ask("Hi").text == HELLO


@pytest.mark.parametrize(("shape", "status"), [("agent tool", 404), ("last node", 200)])
def test_the_api_collects_by_the_same_rule_whatever_a_caller_submits(shape, status):
    Chat((FOR_AN_AGENT | FOR_THE_REQUESTER)[shape](), TOOLS).ask()
    [waiting] = assure_json("review", "list")
    decide_all()
    with Assessor() as assessor, serving(assessor) as console:
        console.api.post("/api/v1/assessments", json=row(f"notice:{waiting['id']}")).raise_for_status()
        asker = {"requester": "ann", "app": "bank", "session": "s1"}
        reply = console.api.post(f"/api/v1/assessments/{waiting['assessment_id']}/delivery", params=asker)
    assert (reply.status_code, "churn" in reply.text) == (status, status == 200)


@pytest.mark.parametrize("shape", ["single-turn sub-agent", "earlier node", "earlier in a sequence"])
def test_a_delivery_goes_with_the_reply_and_not_with_a_note(shape):
    Chat(agent("The fee is 12 dollars.")).ask()
    decide_all()
    chat = Chat(FOR_AN_AGENT[shape](), TOOLS).ask()
    assert [event.author for event in chat.events if "12 dollars" in event.model_dump_json()] == ["outer"]


def test_on_postgresql_too():
    with new_schema(server_url()) as url:

        def chat(root):
            return Chat(root, guard=plugin(TOOLS, ledger=url)).ask()

        asked = chat(agent(ASK, "The fee is 12 dollars.", tools=[AgentTool(inner())]))
        for held in (one for one in asked.records() if one.opens == "review"):
            assure("review", "approve", held.assessment_id, "--reviewer=r", "--reason=x", "--ledger", url)
        text = chat(agent(HELLO)).text
    assert ("12 dollars" in text, "churn" in text) == (True, False)


@pytest.mark.parametrize(
    ("root", "is_shown"),
    [
        (lambda notes: SequentialAgent(name="all", sub_agents=[notes, outer()]), True),
        (lambda notes: outer(ASK, tools=[AgentTool(notes)]), True),
        (lambda notes: Wrapper(name="all", keeps="inner", sub_agents=[notes, outer()]), False),
    ],
    ids=["sequence", "agent tool", "kept"],
)
def test_a_note_that_passes_reaches_the_client_unless_a_custom_agent_keeps_it(root, is_shown):
    chat = Chat(root(agent("Thank you for asking.", name="inner")), TOOLS).ask()
    assert (chat.text, "Thank you for asking." in chat.exposed(), chat.stops()) == (HELLO, is_shown, [])
