"""Load an agent's folder as ADK's servers do, and list what the app can call. No model or tool runs."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from google.adk.agents import LlmAgent
from google.adk.apps import App
from google.adk.cli.utils.agent_loader import AgentLoader
from google.adk.tools.agent_tool import AgentTool
from google.adk.tools.base_tool import BaseTool
from google.adk.tools.base_toolset import BaseToolset
from google.adk.tools.function_tool import FunctionTool
from google.adk.workflow import FunctionNode

from assurance.adk.app_validation import is_adks, is_plumbing, parts_of
from assurance.adk.plugin import unarmed
from assurance.errors import InputError

TOOLSET_SECONDS = 30

# By class: ADK's tools that the model's provider runs, and their names in a request.
_HOSTED = {
    "GoogleSearchTool": "google_search",
    "UrlContextTool": "url_context",
    "GoogleMapsGroundingTool": "google_maps",
    "EnterpriseWebSearchTool": "enterprise_web_search",
    "VertexAiSearchTool": "vertex_ai_search",
    "VertexAiRagRetrieval": "vertex_rag_store",
}
_NEVER_CALLED = ("PreloadMemoryTool", "ExampleTool")


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    hosted: bool = False
    """Whether the model's provider runs it."""
    delegates: bool = False
    """Whether it only asks an agent, whose own calls are guarded."""


@dataclass
class Inventory:
    app: App
    exported: bool
    """Whether the folder exports this App, rather than a bare `root_agent`."""
    tools: dict[str, Tool] = field(default_factory=dict)
    models: set[str] = field(default_factory=set)
    function_nodes: set[str] = field(default_factory=set)
    implied: set[str] = field(default_factory=lambda: {"transfer_to_agent"})
    """ADK's own tools, which are allowed unless the policy lists them otherwise."""
    unlisted: list[str] = field(default_factory=list)
    """Toolsets that would not say what they hold."""


def take_inventory(folder: Path) -> Inventory:
    """The app's plugin comes unarmed, so this works before there is a policy."""
    folder = folder.resolve()
    try:
        with unarmed():
            loaded = AgentLoader(str(folder.parent)).load_agent(folder.name)
    except Exception as error:
        raise InputError(
            f"cannot load an agent from {folder} ({type(error).__name__}: {error}); "
            "name the folder whose agent.py defines `app` or `root_agent`"
        ) from None
    app = loaded if isinstance(loaded, App) else App(name="app", root_agent=loaded)
    inventory = Inventory(app, exported=app is loaded)
    asyncio.run(_fill(inventory))
    return inventory


async def _fill(inventory: Inventory) -> None:
    parts = parts_of(inventory.app.root_agent)
    for part in parts:
        if isinstance(part, LlmAgent):
            inventory.models.add(part.model if isinstance(part.model, str) else part.model.model)
        elif isinstance(part, FunctionNode):
            inventory.function_nodes.add(part.name)
        elif isinstance(part, BaseToolset):
            try:
                parts += await _tools_of(part)
            except Exception as error:
                inventory.unlisted.append(f"{type(part).__name__} ({type(error).__name__})")
        elif isinstance(part, BaseTool) or callable(part):
            tool = part if isinstance(part, BaseTool) else FunctionTool(part)
            if is_plumbing(tool):
                inventory.implied.add(tool.name)
            else:
                inventory.tools |= {one.name: one for one in _described(tool)}
    inventory.models.discard("")
    inventory.function_nodes -= inventory.tools.keys()


async def _tools_of(toolset: BaseToolset) -> Sequence[object]:
    try:
        async with asyncio.timeout(TOOLSET_SECONDS):
            tools = await toolset.get_tools_with_prefix()
    finally:
        await toolset.close()
    return [part for tool in tools for part in (parts_of(tool) if isinstance(tool, AgentTool) else [tool])]


def _described(tool: BaseTool) -> list[Tool]:
    kind = type(tool).__name__ if is_adks(tool) else ""
    if kind in _NEVER_CALLED:
        return []
    if kind not in _HOSTED:
        description = (tool.description or "").strip().partition("\n")[0]
        return [Tool(tool.name, description, delegates=isinstance(tool, AgentTool))]
    hosted = Tool(_HOSTED[kind], "", hosted=True)
    if not getattr(tool, "bypass_multi_tools_limit", False):
        return [hosted]
    # Beside other tools, ADK calls these through a tool of its own making.
    name = "google_search_agent" if kind == "GoogleSearchTool" else "discovery_engine_search"
    return [hosted, Tool(name, "ADK's stand-in for this search.", delegates=True)]
