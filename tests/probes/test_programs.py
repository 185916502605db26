import os
from pathlib import Path

import pytest

from assurance import Assessor
from assurance.errors import PolicyError
from tests.support.world import Repo, allowing, judge, program, verdict


@pytest.fixture(autouse=True)
def repo():
    return Repo()


def test_a_command_runs_only_if_it_is_listed_word_for_word(repo):
    allow = {"commands": ["touch made", ["false"], "no-such-program"]}
    for line in ("touch other", "touch made other", "touch made; touch other", "'unclosed", []):
        assert verdict("cmd", allow, cmd=line) == "ESCALATE"
    assert (
        verdict("cmd", cmd="touch made")
        == verdict("cmd", allow | {"folders": []}, cmd="touch made")
        == "ESCALATE"
    )
    assert [one.name for one in repo.path.iterdir()] == [".git"]
    assert verdict("cmd", allow, command=["touch", "made"]) == "ACCEPT"
    assert (repo.path / "made").exists()
    assert verdict("cmd", allow, cmd="false") == "REJECT"
    assert verdict("cmd", allow, cmd="no-such-program") == "ESCALATE"


def test_there_is_no_shell(repo):
    assert verdict("cmd", {"commands": ["echo a > made"]}, cmd="echo a > made") == "ACCEPT"
    assert not (repo.path / "made").exists()


def test_tests_take_the_policys_command_and_a_failure_shows_its_end():
    assert verdict("tests") == "ESCALATE"
    assert verdict("tests", {"tests": "true"}) == "ACCEPT"
    failing = program("failing", "echo '1 failed: card 4111 1111 1111 1111' >&2; exit 1")
    (one,) = judge({"action": "tests"}, folders=["repo"], tests=[failing])
    assert (one.verdict, one.facts) == ("REJECT", {"exit": 1, "output": "1 failed: card [CARD]"})


def test_a_command_gets_no_secret_and_no_program_of_the_folder(repo, monkeypatch):
    monkeypatch.setenv("TOKEN", "x")
    monkeypatch.setenv("PATH", f".:{os.environ['PATH']}")
    program(repo.path / "printenv", "true")
    allow = {"tests": "printenv TOKEN"}
    assert verdict("tests", allow) == "REJECT"
    assert verdict("tests", allow | {"environment": ["TOKEN"]}) == "ACCEPT"


def test_time_and_output_are_bounded(monkeypatch):
    assert verdict("tests", {"tests": "sleep 30", "timeout_seconds": 0.1}) == "ESCALATE"
    assert verdict("tests", {"tests": [program("leaves", "sleep 30 &")], "timeout_seconds": 10}) == "ACCEPT"
    claims = [{"action": "cmd", "cmd": line} for line in ("sleep 30", "true")]
    judged = judge(*claims, folders=["repo"], commands=["sleep 30", "true"], total_seconds=0.1)
    assert [one.reason for one in judged] == ["it took too long"] * 2
    monkeypatch.setattr("assurance.probes.bounds.MAX_OUTPUT_BYTES", 1000)
    assert verdict("tests", {"tests": "yes"}) == "ESCALATE"


def test_a_command_runs_once_and_cannot_make_another_claim_true(repo):
    words = [program("makes", "echo ran >> made")]
    claims = [{"action": "tests", "claim": "one"}, {"action": "tests"}, {"action": "file", "path": "made"}]
    assert [one.verdict for one in judge(*claims, folders=["repo"], tests=words)] == [
        "ACCEPT",
        "ACCEPT",
        "REJECT",
    ]
    assert (repo.path / "made").read_text() == "ran\n"


def test_a_pull_request_through_a_stand_in_for_gh(monkeypatch):
    log = Path("asked").resolve()
    states = """1) echo '{"state":"MERGED"}';; 2) echo '{"state":"OPEN"}';; 3) echo garbled;; *) exit 1;;"""
    program("bin/gh", f'echo "$*" >> {log}; case $3 in {states} esac')
    monkeypatch.setenv("PATH", str(Path("bin").resolve()))
    allow = {"repositories": ["Acme/shop"]}
    assert verdict("pr", number=1) == verdict("pr", allow, number=1, repo="acme/other") == "ESCALATE"
    assert verdict("pr", allow, number="--web") == "ESCALATE"
    assert not log.exists()
    assert verdict("pr", allow, number=1) == verdict("pr", allow, number=2, state="OPEN") == "ACCEPT"
    assert [verdict("pr", allow, number=number) for number in (2, 3, 4)] == ["REJECT", "ESCALATE", "ESCALATE"]
    assert log.read_text().splitlines()[0] == "pr view 1 --repo=acme/shop --json=state"


CHECKERS = """
import time

def invoice(number):
    if number == 5:
        time.sleep(5)
    return {1: (True, "paid in full"), 2: False, 3: None, 4: "yes"}[number]
"""


def test_a_checker_of_your_own():
    Path("own_checkers.py").write_text(CHECKERS)
    claims = [{"action": "invoice", "number": number} for number in range(1, 7)]
    claims.append({"action": "invoice", "number": 1, "amount": 2})
    judged = judge(*claims, checkers={"invoice": "own_checkers:invoice"}, timeout_seconds=0.3)
    assert [one.verdict for one in judged] == ["ACCEPT", "REJECT", *["ESCALATE"] * 5]
    assert "paid in full" in judged[0].evidence
    assert "paid in full" not in judged[0].finding().message


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"checkers": {"file": "os:stat"}}, "built-in action"),
        ({"checkers": {"invoice": "absent:invoice"}}, "cannot use `absent:invoice`"),
        ({"hosts": ["https://api.example.com/"]}, "host:port"),
        ({"tasks": {"close": {"postconditions": []}}}, "at least 1"),
        ({"tasks": {"close": {"postconditions": [{"action": "file", "pth": "a"}]}}}, "did you mean `path`"),
    ],
)
def test_a_bad_allowance_is_refused_at_the_start(settings, problem):
    with pytest.raises(PolicyError, match=problem):
        Assessor(allowing(**settings))
