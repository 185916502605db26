import json
from pathlib import Path

import pytest

from tests.support.cli import assure, assure_json
from tests.support.items import write_queue
from tests.support.world import Repo, allowing

TRUE = [
    {"action": "commit", "claim": "fixed login", "message": "fix login"},
    {"action": "file", "path": "app.py", "contains": "def main"},
    {"action": "branch", "name": "main"},
]
FALSE, UNKNOWN = {"action": "tag", "name": "v9"}, {"action": "cmd", "cmd": "touch made"}


@pytest.fixture(autouse=True)
def repo():
    repo = Repo()
    repo.write("app.py", "def main(): ...\n")
    repo.commit("fix login")
    return repo


def verdicts(*claims, exit):
    lines = assure_json("actions", write_queue(*claims), "--repo", "repo", exit=exit)
    assert all(line["evidence"] for line in lines)
    return [line["verdict"] for line in lines]


def test_a_line_for_each_claim_and_exit_0_only_if_all_are_accepted(repo):
    assert verdicts(*TRUE, exit=0) == ["ACCEPT"] * 3
    assert verdicts(FALSE, TRUE[0], exit=1) == ["REJECT", "ACCEPT"]
    assert verdicts(TRUE[0], UNKNOWN, exit=1) == ["ACCEPT", "ESCALATE"]
    assert verdicts('{"action": "fi', TRUE[0], "[1]", TRUE[1], exit=1) == ["ESCALATE", "ACCEPT"] * 2
    assert not (repo.path / "made").exists()


@pytest.mark.parametrize("text", ["", "\n", "[]", '{"actions": []}'])
def test_an_empty_list_fails(text):
    Path("claims.json").write_text(text)
    assert "an empty list proves nothing" in assure("actions", "claims.json", "--repo", "repo", exit=1).output


def test_an_array_a_table_and_a_pipe_are_read():
    assure("actions", "-", "--repo", "repo", input=json.dumps(TRUE, indent=2))
    assure("actions", "-", "--repo", "repo", input="action,name,path\nbranch,main,\nfile,,app.py\n")


def test_what_was_seen_is_recorded_and_only_that_is_called_verified():
    for claims, route, origin in (
        (TRUE, "AUTO", "verified"),
        ([FALSE], "BLOCK", "verified"),
        ([UNKNOWN], "HUMAN_REVIEW", "declared"),
    ):
        policy = allowing(folders=["repo"])
        line = assure_json("actions", write_queue(*claims), "--policy", policy, exit=int(claims != TRUE))[0]
        (packet,) = assure_json("why", line["assessment_id"])
        assert (packet["route"].replace("SAMPLE", "AUTO"), packet["evidence_origin"]) == (route, origin)
        assert "observed" in packet["evidence"]["texts"]


def test_its_own_ledger_neither_dirties_the_tree_nor_matches_a_pattern(repo, monkeypatch):
    claims = Path(write_queue({"action": "clean"}, {"action": "no_match", "pattern": "hunter2"})).resolve()
    monkeypatch.chdir(repo.path)
    for _ in range(2):
        assure("actions", claims, "--repo", ".")


def test_a_task_of_the_policy(repo):
    policy = allowing(
        tasks={"release": {"postconditions": [{"action": "clean"}, {"action": "tag", "name": "v1"}]}}
    )
    words = ("actions", "--policy", policy, "--task", "release")
    assert "Complete but unverified" in assure(*words, exit=1).output
    assert "Partial" in assure(*words, "--repo", "repo", exit=1).output
    repo.git("tag", "v1")
    assert "Verified" in assure(*words, "--repo", "repo").output
    assert "did you mean `release`" in assure(*words[:-1], "relese", exit=2).output
