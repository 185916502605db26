import json
import os
import random
import resource
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest

from assurance import Assessor
from assurance.errors import LedgerError
from tests.support.cli import ASSURE, assure
from tests.support.items import item, row, write_queue
from tests.support.ledgers import sql, use_new_key
from tests.support.postgres import SCRIPT, OwnServer, server_url
from tests.support.writers import KILLS, NOTES

ON_RECORD = "SELECT item_id, assessment_id, idx FROM ledger_catalog WHERE kind = 'assessment'"


@pytest.fixture
def own_server(isolated, monkeypatch):
    server_url()
    use_new_key(monkeypatch)
    with OwnServer() as server:
        monkeypatch.setenv("ASSURANCE_LEDGER", server.url)
        yield server


def survives_the_writers(*server):
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[2])}
    subprocess.run([sys.executable, "-m", "tests.support.writers", *server], env=environment, check=True)
    acknowledged, recorded = NOTES.read_text().splitlines(), sql(ON_RECORD)
    assert len(acknowledged) >= KILLS
    assert len({line.partition("-")[0] for line in acknowledged}) > 1
    assert set(acknowledged) <= {"{} {} {}".format(*one) for one in recorded}
    assert max(Counter(item_id for item_id, _, _ in recorded).values()) == 1
    assure("ledger", "verify")


def test_killed_writers_lose_and_double_nothing_on_sqlite():
    survives_the_writers()


def test_killed_writers_and_a_crashed_server_lose_and_double_nothing_on_postgresql(own_server):
    # A commit must be durable even where the server's default says that it need not be.
    sql("ALTER DATABASE postgres SET synchronous_commit = off")
    survives_the_writers(own_server.folder)


def files_of_at_most(size):
    """The kernel then refuses a write as it does on a full disk, and no privilege is needed."""
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def releases_only_what_is_recorded(rows, make_room, preexec_fn=None):
    command = [*ASSURE, "batch", write_queue(*rows), "--policy", "declared", "--workers", "1", "--json"]
    full = subprocess.run(command, capture_output=True, text=True, preexec_fn=preexec_fn)
    printed = [json.loads(line)["assessment_id"] for line in full.stdout.splitlines()]
    assert full.returncode == 2
    assert "Nothing is released without a record" in full.stderr
    assert 0 < len(printed) < len(rows)
    make_room()
    assert sorted(printed) == sorted(assessment_id for _, assessment_id, _ in sql(ON_RECORD))
    assure(*command[len(ASSURE) :])
    assert len(sql(ON_RECORD)) == len(rows)
    assure("ledger", "verify")


def test_a_full_disk_releases_nothing_on_sqlite():
    releases_only_what_is_recorded([row(n) for n in range(600)], lambda: None, files_of_at_most(1_000_000))


def test_a_full_disk_releases_nothing_on_postgresql(own_server):
    own_server.run("crash")
    # Just over a segment of its write-ahead log, so that it is a table that cannot grow.
    subprocess.run([SCRIPT, "start", own_server.folder], preexec_fn=files_of_at_most(17 * 2**20), check=True)
    rows = [row(n, meta=random.Random(n).randbytes(1_000_000).hex()) for n in range(10)]
    releases_only_what_is_recorded(rows, lambda: [own_server.run(action) for action in ("crash", "start")])


def test_a_writer_fails_closed_while_the_server_is_down_and_goes_on_after(own_server):
    with Assessor("declared") as assessor:
        assessor.assess(item("before"))
        own_server.run("crash")
        with pytest.raises(LedgerError) as refusal:
            assessor.assess(item("during"))
        own_server.run("start")
        assessor.assess(item("after"))
    assert (Path(own_server.folder) / "password").read_text().strip() not in str(refusal.value)
    assert {item_id for item_id, _, _ in sql(ON_RECORD)} == {"before", "after"}
