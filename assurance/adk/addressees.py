"""Whom an event is for: the requester, or the agent or node that comes after its author."""

from collections.abc import Collection
from itertools import pairwise

from google.adk.agents import BaseAgent, LlmAgent, LoopAgent, ParallelAgent, SequentialAgent
from google.adk.events import Event


def only_chats(agent: object) -> bool:
    """Whether it is a model that says all that it says to the one who started the run."""
    return isinstance(agent, LlmAgent) and agent.mode in (None, "chat")


def is_reply(event: Event, author: BaseAgent | None, running: Collection[str], *, in_workflow: bool) -> bool:
    """Whether an event of the outermost run is a reply to the requester.

    Args:
        author: The agent that made the event, if an agent did.
        running: The ids of the tool calls that have not returned yet.
        in_workflow: Whether the app's root is a workflow.
    """
    if event.get_function_calls() or any(call in (event.branch or "") for call in running):
        return False
    if paths := event.node_info.output_for:
        return any("/" not in path for path in paths)
    if not event.is_final_response():
        return False
    if author is None:
        return True
    if in_workflow and getattr(author, "mode", None) not in ("chat", "task"):
        return False
    line = [author]
    while parent := line[-1].parent_agent:
        line.append(parent)
    return not any(_hands_on(child, parent) for child, parent in pairwise(line))


def _hands_on(child: BaseAgent, parent: BaseAgent) -> bool:
    """Whether what the child says is for its parent or for the next of its parent's agents."""
    if isinstance(parent, SequentialAgent | LoopAgent):
        return child.name != parent.sub_agents[-1].name
    if isinstance(parent, LlmAgent):
        return getattr(child, "mode", None) == "single_turn"
    return not isinstance(parent, ParallelAgent) and bool(getattr(child, "output_key", None))
