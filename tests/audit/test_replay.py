import sys
from datetime import date
from pathlib import Path

import pytest

from assurance import Assessor, CheckResult, Status
from assurance.checks import content_integrity
from tests.support.adk import Bank, Chat, agent, call
from tests.support.cli import assure, assure_json
from tests.support.items import FACT, WRONG, item, write_policy
from tests.support.ledgers import ORDER, a_day, an_unreadable_row, decide, verifier_key

OWN_CHECK = """
from pathlib import Path
from assurance import CheckResult, Status
Path("imported").touch()
def house_rule(item):
    return CheckResult(status=Status.WARN if Path("strict").exists() else Status.PASS)
"""


def outcomes(*words, exit=0):
    return {one["id"]: one["outcome"] for one in assure_json("replay", *words, exit=exit)}


def test_recorded_decisions_match_and_what_cannot_be_replayed_is_counted(location):
    a_day()
    with Assessor(as_of=date(2020, 1, 10)) as assessor:
        assert assessor.assess(
            item("then fresh", sources=[{"text": FACT, "fetched_at": "2020-01-01"}])
        ).released
    an_unreadable_row()
    assure("erase", "out", *ORDER)
    before = assure("ledger", "checkpoint").stdout
    shown = assure("replay").stdout
    assert "4 match their record, 0 differ" in shown and "erased 1, unreadable row 1" in shown
    assert outcomes("blocked") == {"blocked": "same"}
    assert assure("ledger", "checkpoint").stdout == before


def test_the_plugins_answers_replay_and_its_calls_are_counted_searched_and_exported():
    Chat(agent(call("lookup"), call("wipe"), FACT, tools=Bank().tools)).ask()
    shown = assure("replay").stdout
    assert "1 match their record, 0 differ" in shown and "tool call 2" in shown
    assert assure_json("report")[0]["by_subject"]["tool_call"]["blocked"] == 1
    assert len(assure_json("search", "--subject", "tool_call", "--requester", "ann")) == 2
    assure("export", "--all", "-o", "all.zip")
    assure("ledger", "verify", "--bundle", "all.zip", "--key", verifier_key())
    assure("ledger", "verify")


def test_an_edit_that_waits_for_a_second_person_replays_as_held():
    decide(item(content=WRONG), review={"two_person": True})
    assure("review", "edit", "A-1", "--content", FACT, "--reviewer", "reviewer-1", "--reason", "Corrected.")
    replayed = [(one["outcome"], one["replayed"]["policy_id"]) for one in assure_json("replay")]
    assert replayed == [("same", "FIN-AI-008"), ("same", "FIN-AI-007")]


def test_the_labelled_answers_replay_exactly():
    assure("batch", Path(__file__).parents[1] / "answers.jsonl", "--workers", 1)
    assert set(outcomes().values()) == {"same"}


def test_a_check_that_now_says_otherwise_is_a_mismatch(monkeypatch):
    a_day()
    monkeypatch.setattr(content_integrity, "check", lambda case, settings: CheckResult(status=Status.WARN))
    replayed = {one["id"]: one["why"] for one in assure_json("replay", exit=1)}
    assert "route: AUTO -> HUMAN_REVIEW" in replayed["out"]
    assert replayed["blocked"] == ["content_integrity: PASS -> WARN"]


def test_another_policy_shows_which_would_change_and_why(location):
    a_day()
    decide(item("dated", sources=[{"text": FACT, "fetched_at": "2026-12-20"}]))
    stricter = write_policy("next.yaml", audit_rate=0, checks={"source_ttl": {"max_days": 7}})
    (changed,) = (one for one in assure_json("replay", "--policy", stricter) if one["outcome"] == "changed")
    assert (changed["id"], changed["recorded"]["route"], changed["replayed"]["route"]) == (
        "dated",
        "AUTO",
        "BLOCK",
    )
    assert "source_ttl: PASS -> FAIL (SOURCE_EXPIRED)" in changed["why"]
    assert "checks.source_ttl.max_days" in changed["why"][-1]
    assert "1 of 5 answers would be decided otherwise" in assure("replay", "--policy", stricter).stdout


def test_leaving_shadow_mode_is_a_change():
    decide(item("fine"), item("wrong", "It pays 9% a year."), mode="shadow")
    assert outcomes("--policy", write_policy(audit_rate=0)) == {"fine": "same", "wrong": "changed"}


@pytest.mark.parametrize("strict", [False, True])
def test_a_stored_policy_imports_nothing_unless_the_caller_vouches_for_it(monkeypatch, strict):
    monkeypatch.setattr(sys, "path", [*sys.path, str(Path.cwd())])
    Path("house.py").write_text(OWN_CHECK)
    path = write_policy(checks={"house_rule": {"function": "house:house_rule"}})
    with Assessor(path) as assessor:
        assessor.assess(item())
    del sys.modules["house"]
    Path("imported").unlink()
    if strict:
        Path("strict").touch()
    monkeypatch.setenv("ASSURANCE_POLICY", path)

    (replayed,) = assure_json("replay")
    assert (replayed["outcome"], replayed["not_recomputed"]) == ("same", ["house_rule"])
    assert not Path("imported").exists()
    assert outcomes("--checks-from", path, exit=int(strict)) == {"A-1": "changed" if strict else "same"}
    del sys.modules["house"]
