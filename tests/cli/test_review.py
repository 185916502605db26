import pytest

from assurance.testing import assert_decided_by
from tests.support.cli import assure_json
from tests.support.items import CARD, WRONG, item


def verdict(word, id="A-1", exit=0):
    return assure_json("review", word, id, "--reviewer", "r-1", "--reason", "checked", exit=exit)[0]


@pytest.mark.parametrize(("word", "status"), [("approve", "APPROVED"), ("reject", "REJECTED")])
def test_a_verdict_is_final_and_clears_the_queue(assessor, word, status):
    assessor.assess(item(content=WRONG))
    assert [line["id"] for line in assure_json("review", "list")] == ["A-1"]
    assert verdict(word)["status"] == status
    assert verdict("approve", exit=1)["status"] == status
    assert assure_json("review", "list") == []


def test_an_r4_has_no_override_and_the_attempt_is_recorded(assessor):
    assessor.assess(item(content=CARD))
    reply = verdict("approve", exit=1)
    assert (reply["status"], reply["decision"]) == ("BLOCKED", "OVERRIDE_REJECTED")
    assert_decided_by(reply, "hard_policy_gate", "FIN-AI-004")
    assert assure_json("why", "A-1")[0]["history"][-1]["kind"] == "override_rejected"


def test_no_one_approves_their_own_request(assessor):
    assessor.assess(item(content=WRONG, requester="R-1"))
    assert verdict("approve", exit=1)["status"] == "PENDING"
