"""`assure export`."""

import os
import shlex
from pathlib import Path

import click

from assurance.audit.bundle import PAGE
from assurance.audit.export import export as write_bundle
from assurance.audit.period import Period
from assurance.cli.audit_options import period_options
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import print_json, say
from assurance.errors import InputError
from assurance.ledger import Ledger


@click.command()
@click.argument("identifier", metavar="[ID]", required=False)
@period_options
@click.option("--all", "everything", is_flag=True, help="Every decision on the ledger.")
@click.option(
    "--out",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The zip file to make. [default: a new name]",
)
@ledger_option
@json_option
def export(
    identifier: str | None,
    period: Period,
    everything: bool,
    out: Path | None,
    ledger: str | None,
    as_json: bool,
) -> None:
    """Write one decision, or those of a period, as a zip file that verifies offline.

    It holds a printable page, the entries with their texts and proofs, and the signed checkpoint.
    ID is an assessment's id, or an item's id for its latest version.
    """
    if [identifier is not None, period != Period(), everything].count(True) != 1:
        raise click.UsageError("give one of: an ID, a period (--date, --from, --to), or --all")
    with Ledger(ledger) as opened:
        with opened.read() as view:
            name = "decisions" if identifier is None else view.assessment(identifier).assessment_id
            path = out or Path(f"{name}-at-{view.checkpoint().size}.zip")
        try:
            # It holds what the ledger holds, so it is as private.
            file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
        except FileExistsError:
            raise InputError(f"{path} exists; move it, or name another file with --out") from None
        try:
            with file:
                written = write_bundle(opened, period if identifier is None else name, file)
        except BaseException:
            path.unlink()
            raise
    count = written.manifest.decisions
    if as_json:
        print_json({"bundle": str(path), "decisions": count, "key": str(written.key)})
        return
    say(f"Wrote {path}, with {count:,} decision{'s' * (count != 1)}. To read or print, open its {PAGE}.")
    say(
        f"Anyone can verify it: {shlex.join(['assure', 'ledger', 'verify', '--bundle', str(path)])} --key KEY"
    )
    say(f"Give them KEY by another way than the bundle: {written.key}")
