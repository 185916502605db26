"""Beam's local runner against PostgreSQL. These skip without the extra `beam`."""

import json
import os
import subprocess
from base64 import b64encode
from pathlib import Path

import pytest

from assurance.ledger import keys
from tests.support.cli import ASSURE, assure, assure_json
from tests.support.gemini import judging
from tests.support.google import GoogleApi, no_credentials  # noqa: F401
from tests.support.items import CARD, TODAY, WRONG, row, write_queue
from tests.support.ledgers import location, sql  # noqa: F401
from tests.support.sensitive import leaks_in_tables, sensitive_row
from tests.support.verifiers import RULE, paraphrase_row, verified_policy

beam = pytest.importorskip("apache_beam")

pytestmark = [
    pytest.mark.parametrize("location", ["postgresql"], indirect=True),
    pytest.mark.usefixtures("location"),
]

ANSWERS = Path(__file__).with_name("answers.jsonl")
SAME = ("id", "line", "tier", "route", "policy_id", "decided_by", "risk", "checks", "findings")


def queue():
    """Several chunks of rows, an item in three versions, a row given twice, and one that is unreadable."""
    answers = [json.loads(line) for line in ANSWERS.read_text().splitlines()]
    many = [one | {"id": f"{one['id']}-{copy}"} for copy in range(8) for one in answers]
    versions = [sensitive_row("V", CARD), row("V"), row("twice"), row("twice"), "{broken", row("V", WRONG)]
    return write_queue(*versions[:3], *many, *versions[3:])


def written():
    lines = (line for path in Path().glob("out-*.jsonl") for line in path.read_text().splitlines())
    return sorted(map(json.loads, lines), key=lambda one: one["line"])


def on_record():
    return sql("SELECT count(*) FROM ledger_catalog WHERE subject IS NOT NULL")[0][0]


def test_two_workers_decide_as_the_batch_does():
    expected = assure_json("batch", queue(), "--as-of", TODAY, "--ledger", "own.db", "--workers", 1, exit=1)
    workers = ["--direct_num_workers=2", "--direct_running_mode=multi_processing"]
    command = [*ASSURE, "beam", "queue*.jsonl", "--out", "out", "--as-of", str(TODAY), "--", *workers]
    done = subprocess.run(command, capture_output=True, text=True)
    blocked = sum(one["route"] == "BLOCK" for one in expected)
    assert (done.returncode, f"BLOCK {blocked}, unreadable 1" in done.stdout) == (1, True), done.stderr
    assert [[one[key] for key in SAME] for one in written()] == [
        [one[key] for key in SAME] for one in expected
    ]
    assert on_record() == len(expected) - 1
    assert assure_json("why", "V")[0]["content"] == WRONG and leaks_in_tables() == []
    assure("ledger", "verify")


def test_a_retried_bundle_doubles_nothing():
    from apache_beam.runners.portability.fn_api_runner import FnApiRunner

    from assurance.beam import AssessQueues

    def crash(decision):
        raise RuntimeError("the worker is lost after its commit")

    assess = AssessQueues(as_of=TODAY)
    with pytest.raises(RuntimeError, match="is lost"), beam.Pipeline(FnApiRunner()) as pipeline:
        pipeline | beam.Create([queue()]) | assess | beam.Map(crash)
    committed = on_record()
    # This runner then processes every bundle three times.
    with beam.Pipeline(FnApiRunner(bundle_repeat=2)) as pipeline:
        lines = pipeline | beam.Create([queue()]) | assess | beam.Map(json.dumps)
        lines | beam.Map(lambda line: print(line, file=open("out-0.jsonl", "a")))  # noqa: PTH123, SIM115
    decisions, rows = written(), len(Path(queue()).read_text().splitlines())
    assert 0 < committed < rows and len(decisions) >= 3 * rows
    assert on_record() == len({one["assessment_id"] for one in decisions}) == rows - 1
    assure("ledger", "verify")


def test_workers_can_read_the_ledger_and_its_key_from_secret_manager(monkeypatch):
    held = {"url": os.environ["ASSURANCE_LEDGER"], "key": Path(os.environ[keys.FILE]).read_text()}

    def access(path, *_):
        name = path.removeprefix("/v1/projects/p/secrets/").removesuffix("/versions/latest:access")
        return 200, {"payload": {"data": b64encode(held[name].encode()).decode()}}

    with GoogleApi(access) as manager:
        environment = os.environ | {
            "SECRETMANAGER_EMULATOR_HOST": manager.url,
            "ASSURANCE_LEDGER": "",
            keys.FILE: "",
        }
        secrets = ["--ledger-secret", "projects/p/secrets/url", "--key-secret", "projects/p/secrets/key"]
        command = [*ASSURE, "beam", write_queue(row()), "--out", "out", *secrets]
        subprocess.run(command, env=environment, check=True, capture_output=True)
    assert (len(written()), on_record()) == (1, 1)


def test_what_cannot_run_says_why(monkeypatch):
    assert "nothing-*" in assure("beam", "nothing-*", "--out", "out", exit=2).stderr
    unclassed = write_queue({"id": "A", "content": WRONG})
    assert "no row states a data class" in assure("beam", unclassed, "--out", "out", exit=2).stderr
    monkeypatch.delenv("ASSURANCE_LEDGER")
    assert "postgresql://" in assure("beam", unclassed, "--out", "out", exit=2).stderr


def test_workers_ask_the_verifier_and_a_second_run_does_not(gemini):
    gemini.verify = judging(lambda _: {"verdict": "supported", "quotes": [RULE]})
    for _ in range(2):
        assure("beam", write_queue(paraphrase_row()), "--out", "out", "--policy", verified_policy("gemini"))
    assert ([one["released"] for one in written()], len(gemini.verified)) == ([True], 1)
