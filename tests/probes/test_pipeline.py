"""Observations on the ledger: recorded, versioned, replayed and erased like any other text."""

from pathlib import Path

from assurance import Assessor
from assurance.checks.observed import key_of
from tests.support.cli import assure, assure_json
from tests.support.items import item, row, write_policy, write_queue
from tests.support.world import Repo, allowing, program

WROTE = {"action": "file", "path": "report.md"}


def test_a_changed_world_makes_a_new_version_and_an_unchanged_one_does_not():
    repo, words = Repo(), ("batch", write_queue(row(actions=[WROTE])), "--repo", "repo")
    (absent,) = assure_json(*words)
    assert (absent["route"], absent["policy_id"], absent["decided_by"]) == (
        "BLOCK",
        "FIN-AI-005",
        "risk_router",
    )
    assert assure_json(*words)[0]["assessment_id"] == absent["assessment_id"]
    repo.write("report.md", "Done.")
    (there,) = assure_json(*words, "--workers", 2)
    assert (there["released"], there["reused"], there["checks"]["action_claims"]) == (True, False, "PASS")
    (packet,) = assure_json("why", "A-1")
    assert (packet["history"][-1]["changed"], packet["evidence_origin"]) == (["observed"], "declared")
    assure("ledger", "verify")


def test_replay_uses_what_was_recorded_and_touches_nothing():
    repo = Repo()
    policy = allowing(folders=["repo"], tests=[program("counts", "echo ran >> runs")])
    with Assessor(policy) as assessor:
        assert assessor.assess(item(actions=[{"action": "tests"}, WROTE | {"exists": False}])).released
    repo.write("report.md", "Too late.")
    assert "1 match their record" in assure("replay").output
    assert "0 of 1" in assure("replay", "--policy", policy).output
    assert (repo.path / "runs").read_text() == "ran\n"


def test_a_producer_cannot_supply_an_observation(assessor):
    forged = {"actions": {key_of(WROTE): {"facts": {"found": "file"}}}}
    for number, fields in enumerate(
        ({"observed": forged}, {"meta": {"observed": forged}}, {"texts": {"observed": forged}})
    ):
        decision = assessor.assess(item(f"A-{number}", actions=[WROTE], **fields))
        assert (decision.route, decision.checks["action_claims"]) == ("HUMAN_REVIEW", "WARN")


def test_an_observation_is_in_no_entry_and_goes_with_an_erasure():
    Repo().commit("Fix the account of Chen Mei")
    claim = {"action": "commit", "message": "fix the account", "substring": True}
    policy = write_policy(retention={"days": 0}, checks={"action_claims": {"folders": ["repo"]}})
    with Assessor(policy) as assessor:
        decision = assessor.assess(item(actions=[claim]))
        with assessor.ledger.read() as view:
            assert "Chen Mei" in view.texts(decision)["observed"]
    assert "Chen" not in decision.model_dump_json()
    assure("erase", "A-1", "--by", "Ann", "--reason", "On request.")
    assert not any(b"Chen Mei" in path.read_bytes() for path in Path(".assurance").iterdir())


def test_an_item_with_no_claims_has_no_observation(assessor):
    assert "observed" not in assessor.assess(item()).texts
