"""What an auditor gets: a ledger that they may read and not write, and no private key."""

import os
import secrets
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from sqlalchemy import make_url

from assurance import Assessor
from assurance.errors import LedgerError
from assurance.ledger import Ledger, keys, sqlite_file
from tests.support.cli import assure
from tests.support.items import FACT, item, write_queue
from tests.support.ledgers import ORDER, a_day, decide, sql, use_new_key, verifier_key
from tests.support.postgres import new_schema, server_url
from tests.support.unprivileged import assure_unprivileged

LEDGER = Path(".assurance/ledger.db")
READERS = [
    ["ledger", "checkpoint"],
    ["ledger", "key"],
    ["why", "approved", "--json"],
    ["search", "saver", "--json"],
    ["search", "--source", FACT, "--json"],
    ["report"],
    ["replay"],
    ["recheck", "sources.jsonl"],
    ["review", "list", "--json"],
    ["review", "recall", "approved"],
    ["hold", "list"],
    ["erase", "--expired", "--dry-run", *ORDER],
]
WRITERS = [
    ["review", "approve", "pending", "--reviewer", "reviewer-1", "--reason", "Checked."],
    ["erase", "out", *ORDER],
    ["stop", "--author", "operator", "--reason", "Drill."],
    ["export", "out"],
]
"""A bundle is signed, so it needs the private key too."""
ROWS = ["export", "--all", "--out", "rows.jsonl"]
CASES = ["record", "--from-ledger", "approved", "--suite", "suite.yaml", "--out", "runs.jsonl"]


@pytest.fixture
def desk():
    """A folder that every user may write to. Only its owner can enter pytest's own."""
    with TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        for place in (Path(folder), Path()):
            write_queue({"id": "1", "text": FACT}, name=place / "sources.jsonl")
        yield Path(folder)


def reads_all_and_writes_nothing(desk, expected, key):
    others = [["ledger", "verify", "--key", key], ["ledger", "verify"], ROWS, CASES, ["calibrate"]]
    results = iter(assure_unprivileged([*READERS, *others, *WRITERS], desk))
    assert [next(results) for _ in READERS] == expected
    trusted, untrusted, rows, cases, calibration, *refused = results
    assert (trusted[0], untrusted[0], rows[0], cases[0]) == (0, 0, 0, 0), (trusted, untrusted, rows, cases)
    assert "Only the ledger itself says" in untrusted[1] and "Only the ledger" not in trusted[1]
    assert "cannot support" in calibration[1]
    assert [status for status, _ in refused] == [2] * len(WRITERS)


def as_the_owner_reads():
    return [(0, assure(*words).output) for words in READERS]


def copy_to(desk, suffixes, file_mode=0o444, folder_mode=0o555):
    (folder := desk / "copy 100%?#").mkdir()
    for suffix in suffixes:
        Path(shutil.copy(f"{LEDGER}{suffix}", folder)).chmod(0 if suffix == ".key" else file_mode)
    folder.chmod(folder_mode)
    return folder / LEDGER.name


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.suffix != ".key"}


@pytest.mark.parametrize(
    ("suffixes", "file_mode", "folder_mode"),
    [
        (["", ".key"], 0o444, 0o555),
        ([""], 0o444, 0o777),
        ([""], 0o666, 0o555),
        (["", "-wal"], 0o444, 0o555),
        (["", "-wal"], 0o444, 0o777),
        (["", "-wal"], 0o666, 0o555),
        (["", "-wal", "-shm"], 0o444, 0o555),
    ],
    ids=lambda value: "+".join(value) if isinstance(value, list) else f"{value:o}",
)
def test_a_read_only_copy_is_read_whole_and_left_as_it_is(desk, suffixes, file_mode, folder_mode):
    with Ledger(create=True) as running:
        a_day()
        expected, key = as_the_owner_reads(), verifier_key()
        if "-wal" not in suffixes:
            running.close()
        copy = copy_to(desk, suffixes, file_mode, folder_mode)
    before = contents(copy.parent)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ASSURANCE_LEDGER", str(copy))
        reads_all_and_writes_nothing(desk, expected, key)
    assert contents(copy.parent) == before


def test_tampering_with_a_read_only_copy_is_found(desk):
    a_day()
    sql("UPDATE ledger_version SET version_num = '9999'")
    changed = copy_to(desk, [""])
    ((status, output),) = assure_unprivileged([["ledger", "verify", "--ledger", changed]], desk)
    assert (status, "format version was changed" in output) == (1, True)


def test_a_user_who_may_only_read_sees_what_a_running_writer_commits(desk):
    (folder := desk / "live").mkdir(mode=0o755)
    with Assessor(ledger=folder / "ledger.db") as running:
        running.assess(item("live"))
        for file in folder.glob("ledger.db*"):
            file.chmod(0 if file.suffix == ".key" else 0o444)
        commands = [
            [*words, "--ledger", folder / "ledger.db"] for words in (["why", "live"], ["ledger", "verify"])
        ]
        assert [status for status, _ in assure_unprivileged(commands, desk)] == [0, 0]


def test_a_change_under_a_reading_without_locks_is_not_called_tampering(monkeypatch):
    decide(item())
    monkeypatch.setattr(sqlite_file, "_may", lambda access, path: access == os.R_OK and path.exists())
    with (
        Ledger() as ledger,
        pytest.raises(LedgerError, match="run the command again"),
        ledger.read(),
        closing(sqlite3.connect(LEDGER)) as writer,
    ):
        writer.execute("CREATE TABLE other (name)")


@pytest.mark.parametrize("restriction", ["role", "transaction"])
def test_postgresql_is_read_without_the_right_to_write(desk, monkeypatch, restriction):
    role = f"assurance_test_{secrets.token_hex(6)}"
    with new_schema(server_url()) as url:
        use_new_key(monkeypatch)
        monkeypatch.setenv("ASSURANCE_LEDGER", url)
        a_day()
        expected, key, ((schema,),) = as_the_owner_reads(), verifier_key(), sql("SELECT current_schema()")
        sql(
            f"CREATE ROLE {role}",
            f"GRANT USAGE ON SCHEMA {schema} TO {role}",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA {schema} TO {role}",
        )
        option = f"role={role}" if restriction == "role" else "default_transaction_read_only=on"
        limited = make_url(url).update_query_dict({"options": f"-csearch_path={schema} -c{option}"})
        try:
            with monkeypatch.context() as patch:
                patch.setenv("ASSURANCE_LEDGER", limited.render_as_string(hide_password=False))
                with Ledger() as ledger, pytest.raises(LedgerError, match=r"permission denied|read-only"):
                    ledger.check_writable()
                assure("export", "--all", "--out", "all.zip")
                Path(os.environ[keys.FILE]).unlink()
                reads_all_and_writes_nothing(desk, expected, key)
        finally:
            sql(f"DROP OWNED BY {role}", f"DROP ROLE {role}")
