import json
import os
import pty
import re
import signal
import stat
import subprocess
from pathlib import Path

import pytest

from assurance.ledger import Ledger
from tests.support.cli import ASSURE, assure, assure_json
from tests.support.items import CARD, WRONG, row, write_policy, write_queue


def size():
    return assure_json("ledger", "verify")[0]["entries"]


def test_a_line_for_each_row_in_input_order():
    lines = assure_json("batch", write_queue(row("ok"), row("held", WRONG), "", row("blocked", CARD)))
    assert [(line["id"], line["route"], line["line"]) for line in lines] == [
        ("ok", "AUTO", 1),
        ("held", "HUMAN_REVIEW", 2),
        ("blocked", "BLOCK", 4),
    ]
    figure = next(finding for finding in lines[1]["findings"] if finding["check"] == "numeric_claim_check")
    assert WRONG[slice(*figure["span"])].startswith("3.25%")
    assert lines[0]["risk"] < lines[1]["risk"] <= 1


def test_the_summary_adds_up_and_names_the_next_command():
    queue = write_queue(row("ok"), row("held; rm", WRONG), row("blocked", CARD), "{")
    text = assure("batch", queue, "--review-minutes", 60, exit=1).stdout
    assert text.startswith("4 rows read")
    assert sum(map(int, re.findall(r"^  [A-Z_]+ +(\d+) +\d+%", text, re.MULTILINE))) == 4
    assert "FIN-AI-005  failed: sensitive_data" in text
    assert "Estimate: 1 AUTO answers save 1.0 hours" in text
    assert "Next: assure why 'held; rm'" in text


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"id": "B", "content": "cut', "not JSON"),
        ("[" * 10_000, "nests deeper than 200"),
        ('{"id": "B", "content": "\\ud83d"}', "not JSON"),
        ({"id": "B"}, "content: Field required"),
        (row("B", content=["a"]), "content: Input should be a valid string"),
        (row("B\x1b[2J"), "printable"),
        (row("B", sources=[{"text": "a", "fetchd_at": "2020-01-01"}]), "rename it to `fetched_at`"),
        (row("B", operaton="PROHIBITED"), "rename it to `operation`"),
        (row("B", numeric_claims=[{"value": float("nan"), "source_value": 1}]), "finite number"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_unreadable_row_is_recorded_blocked_and_named_while_the_others_go_on(bad, cause):
    queue = write_queue(row("A"), bad, row("C"))
    result = assure("batch", queue, "--json", exit=1)
    first, blocked, last = map(json.loads, result.stdout.splitlines())
    assert (first["route"], last["route"]) == ("AUTO", "AUTO")
    assert (blocked["tier"], blocked["policy_id"], blocked["decided_by"]) == ("R4", "FIN-AI-013", "intake")
    assert re.search(f"Line 2 is unreadable.*{cause}", result.stderr)
    assert assure_json("why", blocked["id"])[0]["content"] == Path(queue).read_text().splitlines()[1]


def test_a_row_past_the_size_limit_does_not_swallow_the_next():
    lines = assure_json("batch", write_queue(row("big", "x" * 70_000_000), row("next")), exit=1)
    assert [(line["line"], line["route"]) for line in lines] == [(1, "BLOCK"), (2, "AUTO")]


def test_a_rerun_duplicates_nothing_and_a_change_is_a_new_version():
    queue = write_queue(row("A"), row("A", WRONG), row("A"), "{")
    first, entries = assure_json("batch", queue, exit=1), size()
    again = assure_json("batch", queue, exit=1)
    assert [line | {"reused": True} for line in first] == again
    assert (size(), first[0]["assessment_id"]) == (entries, first[2]["assessment_id"])
    assure("batch", write_queue(row("A", CARD)))
    assert [event["tier"] for event in assure_json("why", "A")[0]["history"]] == ["R1", "R3", "R4"]


def test_the_data_class_option_only_fills_gaps():
    queue = write_queue(row("none", data_class=None), row("own", data_class="SENSITIVE"))
    assert [line["route"] for line in assure_json("batch", queue, "--data-class", "public")] == [
        "AUTO",
        "BLOCK",
    ]
    strict = write_policy(data_class="SENSITIVE")
    assert assure_json("batch", queue, "--data-class", "PUBLIC", "--policy", strict)[0]["route"] == "BLOCK"


def test_as_of_ages_the_sources():
    queue = write_queue(row(sources=[{"text": row()["content"], "fetched_at": "2020-01-01"}]))
    tiers = [assure_json("batch", queue, "--as-of", day)[0]["tier"] for day in ("2020-01-02", "2020-06-01")]
    assert tiers == ["R0", "R4"]


def test_workers_change_no_decision():
    queue = write_queue(
        *(row(f"A-{n % 390}", (row()["content"], WRONG, CARD)[n % 7 % 3]) for n in range(400))
    )
    one, two = (assure_json("batch", queue, "--workers", n, "--ledger", f"{n}.db") for n in (1, 2))
    assert [line | {"assessment_id": 0} for line in one] == [line | {"assessment_id": 0} for line in two]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--policy", "policy.yaml"], "unknown key `audit_rat`"),
        (["--ledger", "queue.jsonl/ledger.db"], "cannot use the ledger"),
        (["--ledger", "queue.jsonl"], "not a database"),
        (["--ledger", "."], "cannot use the ledger"),
    ],
)
def test_a_misspelt_policy_or_an_unwritable_ledger_releases_nothing(options, cause):
    write_policy(audit_rat=0)
    result = assure("batch", write_queue(row()), "--json", *options, exit=2)
    assert (result.stdout, cause in result.stderr) == ("", True)


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_kill_loses_nothing_that_was_printed_and_the_rerun_resumes(workers):
    queue = write_queue(*(row(f"A-{n}") for n in range(1500)))
    with subprocess.Popen(
        [*ASSURE, "batch", queue, "--json", "--workers", workers], stdout=subprocess.PIPE
    ) as run:
        output = b"".join(run.stdout.readline() for _ in range(200))
        run.send_signal(signal.SIGKILL)
        output += run.stdout.read()
    printed = [json.loads(line)["assessment_id"] for line in output.split(b"\n")[:-1]]
    assert 200 <= len(printed) < 1500
    with Ledger() as ledger, ledger.read() as view:
        assert all(view.assessment(assessment_id) for assessment_id in printed)
    lines = assure_json("batch", queue, "--workers", 1)
    assert [line["assessment_id"] for line in lines[: len(printed)]] == printed
    assert size() == 1500 + 2


def test_a_terminal_shows_progress():
    screen, terminal = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "TTY_INTERACTIVE": "1"}
    subprocess.run([*ASSURE, "batch", write_queue(row())], stderr=terminal, env=environment, check=True)
    assert b"1 decided" in os.read(screen, 10_000)


def test_the_ledgers_files_are_private(assessor):
    assure("batch", write_queue(row()))
    paths = [Path(".assurance"), *Path(".assurance").iterdir()]
    assert len(paths) >= 3
    assert not [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o077]
