import re

import pytest

from assurance.testing import assert_decided_by
from tests.support.cli import assure, assure_json
from tests.support.items import CARD, FACT, WRONG, item, row, write_policy, write_queue


def verdict(word, *options, exit=0):
    return assure_json(
        "review", word, "A-1", "--reviewer", "r-1", "--reason", "checked", *options, exit=exit
    )[0]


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


def test_pointing_at_a_laxer_policy_lifts_no_rule():
    assure(
        "batch", write_queue(row(content=WRONG)), "--policy", write_policy(review={"self_asserted": False})
    )
    assert verdict("approve", "--policy", "default", exit=1)["code"] == "UNVERIFIED"


def test_the_record_has_the_conditions_and_says_that_the_name_was_self_asserted(assessor):
    assessor.assess(item(content=WRONG))
    verdict("approve", "--conditions", "Until March.")
    event = assure_json("why", "A-1")[0]["history"][-1]
    assert (event["identity"], event["conditions"]) == ("self-asserted", "Until March.")


def test_an_edit_comes_from_an_option_or_a_file(assessor):
    assessor.assess(item(content=WRONG))
    signed = ["review", "edit", "A-1", "--reviewer", "r-1", "--reason", "typo"]
    assert "either --content or --file" in assure(*signed, exit=2).stderr
    assert "editor cannot approve" in assure(*signed, "--file", "-", input="It pays 9%.\n").stdout
    assert verdict("edit", "--content", FACT)["status"] == "RELEASED"


def test_claims_and_deadlines_show_in_the_list():
    assure(
        "batch", write_queue(row(content=WRONG)), "--policy", write_policy(review={"deadline_hours": 1e-12})
    )
    assert [line["id"] for line in assure_json("review", "escalate")] == ["A-1"]
    assure("review", "claim", "A-1", "--reviewer", "r-1")
    assert "OVERDUE  claimed by r-1" in assure("review", "list", "--overdue").stdout


def test_a_bad_sample_leads_to_its_recall_list():
    other = row("A-3", "Fees are nil.", sources=[{"id": "1", "text": "Fees are nil."}])
    queue = write_queue(row(), row("A-2", "The saver pays 2.35% a year."), other, row("A-4", WRONG))
    assure("batch", queue, "--policy", write_policy(audit_rate=1.0))
    assert len(assure_json("review", "list", "--queue", "audit")) == 3
    assert "review recall" in assure("review", "reject", "A-1", "--reviewer", "r-1", "--reason", "bad").stdout
    found = {
        line["ground"]: [hit["id"] for hit in line["hits"]] for line in assure_json("review", "recall", "A-1")
    }
    assert found == {"answer": ["A-1"], "source 1": ["A-2", "A-1"]}
    assert "The same source 1: 2 went out" in assure("review", "recall", "A-1").stdout


@pytest.mark.parametrize(
    ("content", "choices"), [(WRONG, ["approve", "reject", "edit"]), (FACT, ["approve", "reject"])]
)
def test_the_packet_offers_choices_until_there_is_a_verdict(content, choices):
    assure("batch", write_queue(row(content=content)), "--policy", write_policy(audit_rate=1.0))
    assert re.findall(r"assure review (\w+)", assure("why", "A-1").stdout) == choices
    verdict("approve")
    assert "assure review" not in assure("why", "A-1").stdout
