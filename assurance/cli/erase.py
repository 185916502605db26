"""`assure erase`."""

import os
import sys
from collections import Counter

import click

from assurance.audit import retention
from assurance.cli.audit_options import author_option, reason_option
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import print_json, say
from assurance.ledger import Ledger
from assurance.model.entries.base import Context
from assurance.policy.file import load_policy


@click.command()
@click.argument("identifiers", metavar="[ID]...", nargs=-1)
@click.option("--requester", metavar="NAME", help="Every decision that this person asked for.")
@click.option("--expired", is_flag=True, help="Every decision whose retention has run out.")
@author_option
@reason_option
@click.option("--dry-run", is_flag=True, help="Say what would be erased, and erase nothing.")
@click.option(
    "--policy", metavar="NAME|PATH", help="Apply its retention too, if longer. [default: ASSURANCE_POLICY]"
)
@ledger_option
@json_option
def erase(
    identifiers: tuple[str, ...],
    requester: str | None,
    expired: bool,
    author: str,
    reason: str,
    dry_run: bool,
    policy: str | None,
    ledger: str | None,
    as_json: bool,
) -> None:
    """Erase the texts of decisions for good. The decisions stay on record, and every proof stays valid.

    ID is an item's id, for all of its versions, or one assessment's. What is under a legal hold or within
    its retention is refused, with exit 1; --expired passes over it.
    """
    if [bool(identifiers), requester is not None, expired].count(True) != 1:
        raise click.UsageError("give one of: IDs, --requester, or --expired")
    order = retention.RetentionRequest(author, reason, Context(door="cli"))
    current = load_policy(policy).retention if policy or os.environ.get("ASSURANCE_POLICY") else None
    with Ledger(ledger) as opened:
        with opened.read() as view:
            if requester is not None:
                indexes = retention.requested_by(view, requester)
            elif expired:
                indexes = retention.every_decision(view)
            else:
                indexes = sorted({index for one in identifiers for index in retention.versions_of(view, one)})
        done = retention.erase(opened, indexes, order, retention=current, dry_run=dry_run)
    if as_json:
        refused = [refusal._asdict() for refusal in done.refused]
        print_json(vars(done) | {"refused": refused, "dry_run": dry_run})
    else:
        count = len(done.erased)
        amount = f"the texts of {count:,} decision{'s' * (count != 1)}" if count else "nothing"
        say(f"{'Would erase' if dry_run else 'Erased'} {amount}.")
        if not indexes:
            say("No decision with texts matches.")
        if done.already:
            say(f"Erased before: {done.already:,}.")
        if done.shared_texts:
            say(
                f"Texts that stay, because records that were not erased have the same: {done.shared_texts:,}."
            )
        if expired:
            for cause, kept in Counter(refusal.cause for refusal in done.refused).items():
                say(f"Kept {'under a legal hold' if cause == 'hold' else 'within retention'}: {kept:,}.")
        for refusal in () if expired else done.refused:
            say(f"Refused: {refusal.item_id} ({refusal.assessment_id}) is {refusal.reason}.")
    sys.exit(1 if done.refused and not expired else 0)
