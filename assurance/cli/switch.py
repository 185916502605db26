"""`assure stop` and `assure resume`."""

import getpass

import click

from assurance.audit.retention import require_name
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import command_line, print_json, say
from assurance.ledger import Ledger
from assurance.model.entries.base import Context
from assurance.model.entries.operation import SwitchEntry


def _switch_command(name: str, stopped: bool, summary: str) -> click.Command:
    @click.command(name, help=summary)
    @click.option(
        "--author", default=getpass.getuser, metavar="NAME", help="Who signs. [default: your login]"
    )
    @click.option("--reason", default="", metavar="TEXT")
    @ledger_option
    @json_option
    def command(author: str, reason: str, ledger: str | None, as_json: bool) -> None:
        require_name(author, "--author")
        switch = SwitchEntry(stopped=stopped, author=author, context=Context(door="cli"))
        # A ledger made here by a slip in its address would stop nobody, so none is made.
        with Ledger(ledger) as opened:
            entry = opened.write(lambda transaction: transaction.append(switch, reason=reason))
        if as_json:
            print_json(
                {"stopped": stopped, "author": author, "time": entry.time, "ledger_index": entry.index}
            )
        elif stopped:
            say(f"Stopped: every answer and tool call on {opened.name} is held.")
            say(f"To lift it: {command_line(['resume'], ledger)}")
        else:
            say(f"Resumed. What was held still waits: {command_line(['review', 'list'], ledger)}")

    return command


stop = _switch_command(
    "stop", True, "Hold every answer and tool call, on all instances that share the ledger."
)
resume = _switch_command("resume", False, "Lift the stop. What was held meanwhile stays in the review queue.")
