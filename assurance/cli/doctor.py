"""`assure doctor`."""

import asyncio
import sys
from collections.abc import Iterator
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Literal, NamedTuple

import click
from google.adk.agents import BaseAgent

from assurance.adk.app_validation import hosted_rule, parts_of
from assurance.adk.inventory import Inventory, Tool, take_inventory
from assurance.adk.plugin import HardPolicyPlugin, defects_of_app
from assurance.cli.doctor_verifier import verifier_lines
from assurance.cli.options import json_option
from assurance.cli.output import print_json, say
from assurance.errors import AssuranceError
from assurance.policy.calls import Call, naming, refuse_call, refuse_model_call
from assurance.policy.model import Policy

_PRINTING_PLUGINS = (
    "LoggingPlugin",
    "DebugLoggingPlugin",
    "BigQueryAgentAnalyticsPlugin",
    "AutoTracingPlugin",
)


class Line(NamedTuple):
    status: Literal["guarded", "unguarded", "note", "problem"]
    subject: str
    message: str


@click.command()
@click.argument("folder", metavar="AGENT_DIR", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--try-verifier", is_flag=True, help="Send each verifier one small request with made-up text.")
@json_option
def doctor(folder: Path, try_verifier: bool, as_json: bool) -> None:
    """Say what is guarded in the app in AGENT_DIR, and what is not. Exit 1 if something needs mending.

    This imports the agent, asks its toolsets for their tools, and opens its ledger. It calls no model,
    unless you give --try-verifier.
    """
    with redirect_stdout(sys.stderr):
        lines = list(_examine(take_inventory(folder), try_verifier))
    problems = sum(line.status == "problem" for line in lines)
    if as_json:
        print_json({"passed": not problems, "lines": [line._asdict() for line in lines]})
    else:
        for line in lines:
            say(f"{line.status.upper():<10} {line.subject}: {line.message}")
        say(f"\n{problems} to mend." if problems else "\nNothing to mend.")
    sys.exit(1 if problems else 0)


def _examine(inventory: Inventory, try_verifier: bool) -> Iterator[Line]:
    plugins = inventory.app.plugins
    plugin = next((one for one in plugins if isinstance(one, HardPolicyPlugin)), None)
    if plugin is None:
        lacking = "the app has no HardPolicyPlugin" if inventory.exported else "the folder exports no `app`"
        remedy = "write `app = protect(App(...), policy=...)`, with a policy from `assure init`"
        yield Line("problem", "plugin", f"nothing is guarded, since {lacking}; {remedy}")
        return
    try:
        plugin.arm()
    except AssuranceError as error:
        yield Line("problem", "plugin", str(error))
        return
    with closing(plugin.assessor) as assessor:
        policy = assessor.policy
        yield from (Line("problem", "app", defect) for defect in defects_of_app(inventory.app, plugin))
        yield Line("guarded", "plugin", f"at index {plugins.index(plugin)}, under {policy.name}")
        if plugins[0] is not plugin:
            yield Line(
                "note", "plugin", "an earlier one could hide a run from it; `protect(app)` puts it first"
            )
        yield from _ledger(plugin)
        yield from (
            Line(*line) for line in asyncio.run(verifier_lines(inventory.app, assessor, try_verifier))
        )
    yield from _answers(policy)
    yield from (_tool(tool, policy) for tool in inventory.tools.values())
    yield from (_model(name, policy) for name in sorted(inventory.models))
    agents = {part.name for part in parts_of(inventory.app.root_agent) if isinstance(part, BaseAgent)}
    barred = {name for name, rule in policy.tools.items() if rule.access == "prohibited"} & agents
    for name in sorted(
        set(policy.tools) - {*inventory.tools, *inventory.function_nodes, *inventory.implied, *barred}
    ):
        yield Line("note", f"tool {name}", "the policy lists it, but it was not found among the app's tools")
    for toolset in inventory.unlisted:
        yield Line("note", toolset, "its tools could not be listed; any that the policy omits is denied")
    yield from _out_of_reach(inventory)


def _ledger(plugin: HardPolicyPlugin) -> Iterator[Line]:
    ledger = plugin.assessor.ledger
    try:
        # An empty write takes the lock and tries the signing key.
        stopped = ledger.write(lambda transaction: transaction.stopped())
    except AssuranceError as error:
        yield Line("problem", "ledger", str(error))
        return
    yield Line("guarded", "ledger", f"{ledger.name} can be written")
    if stopped:
        yield Line("note", "stop switch", "it is on, so everything is held; `assure resume` lifts it")


def _answers(policy: Policy) -> Iterator[Line]:
    required = ", ".join(name for name, settings in policy.checks.items() if settings.role == "required")
    if not policy.may_go(policy.data_class, None, None):
        yield Line("problem", "answers", f"all are blocked; `egress.{policy.data_class}` omits the requester")
    elif policy.mode == "shadow":
        enforced = "only prohibited, sensitive and rejected content is stopped; `mode: enforce` ends that"
        yield Line("unguarded", "answers and calls", f"SHADOW MODE: all are recorded, but {enforced}")
    else:
        yield Line("guarded", "answers", f"{policy.data_class}, checked by {required}")


def _tool(tool: Tool, policy: Policy) -> Line:
    rule = hosted_rule(policy, tool.name) if tool.hosted else policy.tools.get(tool.name)
    # What denies a call whatever its arguments are.
    bare = rule and (rule if tool.hosted else rule.model_copy(update={"args": None}))
    refused = refuse_call(Call(tool.name, bare, policy.data_class or "", {}, {}, hosted=tool.hosted), policy)
    if refused and refused.policy_id != "FIN-AI-004":
        reason = naming(refused.reason, tool.name)
        return Line("problem", f"tool {tool.name}", f"every call is denied ({refused.policy_id}): {reason}")
    if refused or rule is None:
        return Line("guarded", f"tool {tool.name}", "prohibited")
    terms = rule.model_dump(exclude_defaults=True, exclude={"access"})
    rules = rule.access + (f", with {', '.join(terms)}" if terms else "")
    if policy.mode == "shadow":
        return Line("unguarded", f"tool {tool.name}", f"{rules}; shadow mode only records that")
    return Line("guarded", f"tool {tool.name}", rules)


def _model(name: str, policy: Policy) -> Line:
    if refused := refuse_model_call(name, policy.data_class or "", False, policy):
        return Line(
            "problem", f"model {name}", f"every call is denied ({refused.policy_id}): {refused.reason}"
        )
    external = policy.model_rule(name).external
    return Line(
        "guarded", f"model {name}", "external, so it gets no sensitive data" if external else "internal"
    )


def _out_of_reach(inventory: Inventory) -> Iterator[Line]:
    effects = "what it says is checked, but not what its own code does"
    yield from (
        Line("unguarded", f"function node {name}", effects) for name in sorted(inventory.function_nodes)
    )
    for part in parts_of(inventory.app.root_agent):
        if isinstance(part, BaseAgent):
            if not type(part).__module__.startswith("google.adk."):
                yield Line("unguarded", f"custom agent {part.name}", effects)
            for name, value in part:
                if name.endswith("_callback") and value:
                    yield Line("unguarded", f"{name} of {part.name}", effects)
    for plugin in inventory.app.plugins:
        if not isinstance(plugin, HardPolicyPlugin):
            logs = ", and logs it" if type(plugin).__name__ in _PRINTING_PLUGINS else ""
            yield Line("unguarded", f"plugin {plugin.name}", f"it sees text before that is checked{logs}")
