"""`assure mcp`."""

from importlib.util import find_spec

import click

from assurance.cli.options import data_class_option, ledger_option, policy_option
from assurance.errors import AssuranceError, needs_extra
from assurance.pipeline.assessor import Assessor
from assurance.policy.file import load_policy


@click.command()
@policy_option
@ledger_option
@data_class_option
def mcp(policy: str | None, ledger: str | None, data_class: str | None) -> None:
    """Offer `assess`, `why` and `coverage` to an MCP client, on standard input and output.

    No tool approves, and none returns the text of an answer or a source.
    """
    if find_spec("mcp") is None or find_spec("mcp.server.mcpserver") is None:
        raise AssuranceError(needs_extra("this command", "mcp"))
    from assurance.integrations.mcp import mcp_server

    with Assessor(load_policy(policy).with_gap_class(data_class), ledger) as assessor:
        mcp_server(assessor).run()
