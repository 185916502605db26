"""Eight processes write to the default ledger while fifty are killed. Run it as a program.

Each writer notes an acknowledged decision in the file `acknowledged`. Its successor starts at the first
item with no note, so a commit whose acknowledgement was lost is submitted twice. Given a server's folder,
that server is crashed and started again halfway.
"""

import os
import random
import signal
import sys
import time
import traceback
from pathlib import Path

from assurance import Assessor
from assurance.errors import LedgerError, TamperError
from tests.support.items import item
from tests.support.postgres import OwnServer

WRITERS, KILLS = 8, 50
NOTES = Path("acknowledged")


def write(writer):
    number = sum(line.startswith(f"{writer}-") for line in NOTES.read_text().splitlines())
    notes, assessor = os.open(NOTES, os.O_WRONLY | os.O_APPEND), None
    while True:
        try:
            assessor = assessor or Assessor("declared")
            decision = assessor.assess(item(f"{writer}-{number}"))
        except TamperError:
            raise
        except LedgerError:
            time.sleep(0.05)
        else:
            os.write(notes, f"{decision.item_id} {decision.assessment_id} {decision.index}\n".encode())
            number += 1


def start(writer):
    if pid := os.fork():
        return pid
    try:
        write(writer)
    finally:
        traceback.print_exc()
        os._exit(1)


def kill(pid):
    os.kill(pid, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == -signal.SIGKILL


def wait_for_progress():
    size, deadline = NOTES.stat().st_size, time.monotonic() + 120
    while NOTES.stat().st_size == size:
        assert time.monotonic() < deadline, "the writers are stuck"
        time.sleep(0.002)


def main(server=None):
    with Assessor("declared", "warm-up.db") as assessor:  # So that no writer has anything to import.
        assessor.assess(item())
    if server:
        import psycopg  # noqa: F401
        import sqlalchemy.dialects.postgresql  # noqa: F401
    NOTES.touch()
    draw, pids = random.Random(5), {writer: start(writer) for writer in range(WRITERS)}
    try:
        for count in range(KILLS):
            wait_for_progress()
            time.sleep(draw.uniform(0, 0.03))
            writer = draw.randrange(WRITERS)
            assert kill(pids.pop(writer)), "a writer failed by itself"
            pids[writer] = start(writer)
            if server and count == KILLS // 2:
                OwnServer(server).run("crash")
                OwnServer(server).run("start")
    finally:
        survived = [kill(pid) for pid in pids.values()]
    assert all(survived), "a writer failed by itself"


if __name__ == "__main__":
    main(*sys.argv[1:])
