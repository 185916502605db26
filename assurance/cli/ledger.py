"""`assure ledger`."""

import sys
from typing import TextIO

import click

from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import print_json, say
from assurance.errors import TamperError
from assurance.ledger import Ledger
from assurance.ledger.checkpoint import VerifierKey
from assurance.ledger.verify import verify as verify_ledger


@click.group()
def ledger() -> None:
    """Verify the ledger, or take a checkpoint to keep elsewhere."""


@ledger.command()
@click.option(
    "--checkpoint",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    help="An earlier checkpoint, to prove that the ledger has only grown since.",
)
@click.option("--key", metavar="KEY", help="The verifier key to trust, as `assure ledger key` printed it.")
@ledger_option
@json_option
def verify(checkpoint: TextIO | None, key: str | None, ledger: str | None, as_json: bool) -> None:
    """Prove that no entry, text or look-up row has changed since it was signed."""
    earlier, trusted = (
        checkpoint.read(100_000) if checkpoint else (),
        VerifierKey.parse(key) if key else None,
    )
    try:
        with Ledger(ledger) as opened:
            verified = verify_ledger(opened, earlier=earlier, key=trusted)
    except TamperError as error:
        if as_json:
            print_json({"verified": False, "problem": str(error)})
        raise
    size = verified.checkpoint.size
    if as_json:
        print_json(
            {
                "verified": True,
                "entries": size,
                "key": str(verified.key),
                "key_trusted": verified.key_is_trusted,
            }
        )
        return
    say(f"Verified {size:,} entries and their texts, signed by {verified.key}")
    if verified.earlier:
        say(f"The ledger has only grown since the checkpoint of {verified.earlier.size:,} entries.")
    if not verified.key_is_trusted:
        say("Only the ledger itself says that this is its key. Give --key or --checkpoint to prove it.")


@ledger.command()
@ledger_option
@json_option
def checkpoint(ledger: str | None, as_json: bool) -> None:
    """Print the signed checkpoint. Keep it where the ledger's operators cannot change it."""
    with Ledger(ledger) as opened, opened.read() as view:
        signed, note = view.checkpoint(), view.note()
    if as_json:
        print_json(
            {"origin": signed.origin, "size": signed.size, "root": signed.root.hex(), "checkpoint": note}
        )
    else:
        sys.stdout.buffer.write(note.encode())


@ledger.command()
@ledger_option
def key(ledger: str | None) -> None:
    """Print the public key that checkpoints are verified with."""
    with Ledger(ledger) as opened, opened.read() as view:
        say(str(view.key()))
