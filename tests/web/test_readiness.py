"""`/ready` says what an assessment would meet."""

import resource
import shutil
from pathlib import Path

import pytest

from assurance import Assessor
from tests.support.cli import assure
from tests.support.items import item, row
from tests.support.ledgers import ORDER, back_up, decide, sql
from tests.support.web import serve_command, serving

LEDGER = Path(".assurance/ledger.db")


def statuses(console, name):
    """Of the probe, of an assessment, and of the probe again."""
    ready = console.client().get("/ready").status_code
    assessed = console.api.post("/api/v1/assessments", json=row(name)).status_code
    return {ready, assessed, console.client().get("/ready").status_code}


@pytest.mark.parametrize("fault", ["removed", "folder removed", "replaced"])
def test_a_server_whose_file_is_gone_is_not_ready_and_shows_nothing_of_it(fault):
    decide()
    shutil.copy(LEDGER, "backup.db")
    with Assessor() as assessor, serving(assessor) as console:
        assert statuses(console, "before") == {200}
        shutil.rmtree(LEDGER.parent) if fault == "folder removed" else LEDGER.unlink()
        if fault == "replaced":
            Path("backup.db").rename(LEDGER)
        assert statuses(console, "after") == {503}
        assert console.api.get("/api/v1/assessments/before/packet").status_code == 503
        assert console.client().get("/health").status_code == 200
    assert LEDGER.exists() == (fault == "replaced")


@pytest.mark.parametrize("fault", ["copied over", "copied over, log removed", "log removed", "emptied"])
@pytest.mark.parametrize("since", [1, 300])
def test_a_server_whose_file_was_overwritten_releases_nothing(fault, since):
    decide(item("yesterday"))
    backup = LEDGER.read_bytes()
    decide(*map(item, range(since)))
    with serve_command() as console:
        assert statuses(console, "before") == {200}
        if fault != "log removed":
            LEDGER.write_bytes(b"" if fault == "emptied" else backup)
        if "log removed" in fault:
            Path(f"{LEDGER}-wal").unlink()
        seen = statuses(console, "after")
    # The log may have every page that changed since the backup, and then nothing is lost.
    if seen == {200}:
        assure("ledger", "verify")
        assure("why", "after")
    assert seen == {503} or (seen, fault, since) == ({200}, "copied over", 1)


def test_an_erasure_by_another_process_is_not_taken_for_a_restore():
    decide(*(item(number, meta=f"{number}" * 9000) for number in range(50)))
    with serve_command() as console:
        assert statuses(console, "before") == {200}
        assure("erase", *range(50), *ORDER)
        assert statuses(console, "after") == {200}


def test_a_server_whose_ledger_was_restored_is_not_ready_until_it_is_restarted(location):
    with Assessor() as assessor, serving(assessor) as console:
        restore = back_up()
        assert statuses(console, "before") == {200}
        restore()
        assert statuses(console, "after") == {503}
    with Assessor() as assessor, serving(assessor) as console:
        assert statuses(console, "after") == {200}


def test_a_server_is_not_ready_while_a_table_is_missing_and_the_probe_records_nothing(location):
    with Assessor() as assessor, serving(assessor) as console:
        before = assure("ledger", "checkpoint").stdout
        sql("ALTER TABLE ledger_search RENAME TO aside")
        assert statuses(console, "during") == {503}
        sql("ALTER TABLE aside RENAME TO ledger_search")
        assert console.client().get("/ready").status_code == 200
        assert assure("ledger", "checkpoint").stdout == before
        assure("ledger", "verify")
        assert statuses(console, "after") == {200}


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits another process, as Linux can")
def test_a_server_that_met_a_full_disk_is_not_ready_until_there_is_room():
    def allow(size):
        resource.prlimit(console.process.pid, resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))

    with serve_command() as console:
        assert statuses(console, "before") == {200}
        allow(Path(f"{LEDGER}-wal").stat().st_size + 20_000)
        assert console.api.post("/api/v1/assessments", json=row("full")).status_code == 503
        assert statuses(console, "during") == {503}
        allow(resource.RLIM_INFINITY)
        assert statuses(console, "after") == {200}
    assure("ledger", "verify")
