"""`assure export`."""

import json
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

import click

from assurance.audit.bigquery import SCHEMA, write_rows
from assurance.audit.bundle import PAGE
from assurance.audit.export import export as write_bundle
from assurance.audit.history import decisions
from assurance.audit.period import Period
from assurance.cli.audit_options import period_options
from assurance.cli.options import json_option, ledger_option
from assurance.cli.output import print_json, say
from assurance.errors import InputError
from assurance.gcp.access import Api
from assurance.gcp.storage import Address, upload
from assurance.ledger import Ledger

_KINDS = {"bundle": (".zip", "application/zip"), "bigquery": (".jsonl", "application/x-ndjson")}


@click.command()
@click.argument("identifier", metavar="[ID]", required=False)
@period_options
@click.option("--all", "everything", is_flag=True, help="Every decision on the ledger.")
@click.option(
    "--out", "-o", metavar="PATH|gs://BUCKET/NAME", help="The file or object to make. [default: a new name]"
)
@click.option(
    "--format",
    "kind",
    type=click.Choice(list(_KINDS)),
    help="`bigquery` is a JSON line a decision, with no text. [default: bundle, unless --out is .jsonl]",
)
@click.option("--schema", is_flag=True, help="Only print BigQuery's schema for those lines.")
@ledger_option
@json_option
def export(
    identifier: str | None,
    period: Period,
    everything: bool,
    out: str | None,
    kind: str | None,
    schema: bool,
    ledger: str | None,
    as_json: bool,
) -> None:
    """Write one decision, or those of a period, as a zip file that verifies offline.

    It holds a printable page, the entries with their texts and proofs, and the signed checkpoint.
    ID is an assessment's id, or an item's id for its latest version.
    """
    if [identifier is not None, period != Period(), everything, schema].count(True) != 1:
        raise click.UsageError("give one of: an ID, a period (--date, --from, --to), --all, or --schema")
    if schema:
        say(json.dumps(SCHEMA, indent=2))
        return
    kind = kind or ("bigquery" if out and out.endswith((".jsonl", ".ndjson")) else "bundle")
    suffix, content_type = _KINDS[kind]
    with Ledger(ledger) as opened:
        with opened.read() as view:
            one = None if identifier is None else view.assessment(identifier)
            name = f"{one.assessment_id if one else 'decisions'}-at-{view.checkpoint().size}{suffix}"
        place = Address.parse(out).named(name) if out and "://" in out else Path(out or name)
        with _new_file(place) if isinstance(place, Path) else _new_object(place, content_type) as file:
            if kind == "bigquery":
                with opened.read() as view:
                    indexes = [one.index or 0] if one else decisions(view, *period.conditions())
                    count, key = write_rows(view, indexes, file), None
            else:
                written = write_bundle(opened, one.assessment_id if one else period, file)
                count, key = written.manifest.decisions, written.key
    if as_json:
        made = {"bundle": str(place), "key": str(key)} if key else {"rows": str(place)}
        print_json(made | {"decisions": count})
        return
    wrote = f"Wrote {place}, with {count:,} decision{'s' * (count != 1)}."
    if key is None:
        load = [
            "bq",
            "load",
            "--source_format=NEWLINE_DELIMITED_JSON",
            "DATASET.TABLE",
            str(place),
            "schema.json",
        ]
        say(f"{wrote} To load it:\n  assure export --schema > schema.json\n  {shlex.join(load)}")
        return
    local = str(place) if isinstance(place, Path) else "FILE"
    say(f"{wrote} To read or print, open its {PAGE}.")
    say(f"Anyone can verify it: {shlex.join(['assure', 'ledger', 'verify', '--bundle', local])} --key KEY")
    say(f"Give them KEY by another way than the bundle: {key}")


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    try:
        # It holds what the ledger holds, so it is as private.
        file = open(path, "xb", opener=lambda name, flags: os.open(name, flags, 0o600))  # noqa: SIM115
    except FileExistsError:
        raise InputError(f"{path} exists; move it, or name another file with --out") from None
    try:
        with file:
            yield file
    except BaseException:
        path.unlink()
        raise


@contextmanager
def _new_object(address: Address, content_type: str) -> Iterator[IO[bytes]]:
    storage = Api("storage")  # Credentials that are missing show before the work, not after it.
    with TemporaryFile() as file:
        yield file
        upload(storage, file, address, content_type)
