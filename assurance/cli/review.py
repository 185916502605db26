"""`assure review`."""

import sys
from contextlib import closing
from typing import Literal

import click

from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import command_line, print_json, say
from assurance.entries.base import Context
from assurance.ledger import Ledger
from assurance.review.verdicts import Reviewer, give_verdict
from assurance.telemetry import Telemetry


@click.group()
def review() -> None:
    """List, approve or reject what is held for a person."""


@review.command("list")
@ledger_option
@json_option
def list_pending(ledger: str | None, as_json: bool) -> None:
    """List what waits for a verdict, oldest first."""
    with Ledger(ledger) as opened, opened.read() as view:
        pending = view.waiting("review")
    if as_json:
        print_json(*(evidence.summary() for evidence in pending))
        return
    for evidence in pending:
        say(f"{evidence.assessment_id}  {evidence.time[:16]}Z  {evidence.item_id}  {evidence.reason}")
    say(f"{len(pending):,} waiting." + (f" Next: {command_line(['why', 'ID'], ledger)}" if pending else ""))


def _verdict_command(name: str, decision: Literal["APPROVED", "REJECTED"]) -> None:
    @review.command(name, help=f"{name.capitalize()} the held assessment ID, or an item's latest version.")
    @click.argument("identifier", metavar="ID")
    @click.option("--reviewer", required=True, metavar="NAME", help="Who signs; recorded as self-asserted.")
    @click.option("--reason", required=True, metavar="TEXT")
    @ledger_option
    @json_option
    def command(identifier: str, reviewer: str, reason: str, ledger: str | None, as_json: bool) -> None:
        with Ledger(ledger) as opened, closing(Telemetry()) as telemetry:
            reply = give_verdict(
                opened,
                identifier,
                decision,
                reviewer=Reviewer(reviewer),
                reason=reason,
                context=Context(door="cli"),
                telemetry=telemetry,
            )
        if as_json:
            print_json(reply)
        else:
            say(f"{reply.id}: {reply.decision} ({reply.policy_id}). {reply.reason}\n{reply.note}")
        sys.exit(1 if reply.refused else 0)


_verdict_command("approve", "APPROVED")
_verdict_command("reject", "REJECTED")
