"""An erasure reaches every record that has the texts, and no record of anybody else."""

import json
from pathlib import Path

import pytest

from tests.support import outsider
from tests.support.adk import Chat, agent, call
from tests.support.cli import assure, assure_json
from tests.support.erasure import causes, erase, stored
from tests.support.items import CARD, FACT, MASKED_CARD, WRONG, item, row, write_policy, write_queue
from tests.support.ledgers import ORDER, decide, found, review, verifier_key

NAME = "ann-canary"
KEEP_NOTHING = {"audit_rate": 0, "retention": {"days": 0}}


def batch(file):
    assure("batch", file, "--policy", write_policy(**KEEP_NOTHING), "--data-class", "PUBLIC", exit=1)


def verifies_with_bundles(*identifiers):
    assure("ledger", "verify")
    for number, scope in enumerate([*identifiers, "--all"]):
        assure("export", scope, "--out", bundle := Path(f"{number}.zip"))
        assure("ledger", "verify", "--bundle", bundle, "--key", verifier_key())
        assert outsider.verify(bundle, verifier_key())
    assure("report")
    assure("review", "list")


@pytest.mark.parametrize("name", [NAME, "王𠮷明", "Zoë O'Neil", "corp/ann@bank.example"])
def test_a_requesters_unreadable_rows_are_erased(location, name):
    theirs = row("good", requester=name)
    batch(
        write_queue(
            theirs,
            theirs | {"id": "typed", "content": ["parsnip"]},
            {"user_id": name.upper(), "content": ["parsnip"]},
            json.dumps({"requester": name, "content": "parsnip, and cut short"})[:-5],
            json.dumps({"requester": name, "content": ["parsnip"]}, ensure_ascii=False),
            {"id": "longer", "requester": f"{name}2", "content": ["stays"]},
            {"id": "fuller", "requester": f"{name} Lee", "content": ["stays"]},
        )
    )
    Path("table.csv").write_text(
        f"id,requester,content\nc-1,x,Hello!\nc-2,{name},parsnip,too,many\n", "utf-8"
    )
    batch("table.csv")

    assert len(erase("--requester", name)["erased"]) == 6

    assert "parsnip" not in stored()
    assert sorted(found("stays")) == ["fuller", "longer"]
    verifies_with_bundles()


def test_a_hold_on_a_requester_covers_their_unreadable_row(location):
    batch(write_queue({"requester": NAME, "content": ["text"]}))
    assure("hold", "place", "case", "--requester", NAME, *ORDER)
    assert erase("--expired")["erased"] == []
    assert causes("--requester", NAME) == ["hold"]


def place_and_release(name, *scope, reason="Complaint."):
    assure("hold", "place", name, *scope, "--by", "Legal", "--reason", reason)
    assure("hold", "release", name, "--by", "Legal", "--reason", f"Settled: {reason}")


@pytest.mark.parametrize("has_decisions", [True, False])
def test_a_requesters_name_leaves_the_holds_that_were_released(location, has_decisions):
    decide(item("other", requester="bob"), *[item("theirs", requester=NAME)] * has_decisions)
    place_and_release("first", "--requester", NAME.upper())
    place_and_release("first", "--requester", "bob", reason="Bob's complaint.")
    place_and_release("second", "--item", "other", reason=f"A complaint by {NAME}.")
    assert erase("--requester", NAME, "--dry-run")["related"] == 4

    assure("erase", "--requester", NAME, "--by", "officer", "--reason", f"Asked by {NAME.title()}.")

    assert "canary" not in stored() and "bob's complaint" in stored()
    assert erase("--requester", NAME)["related"] == 0
    assure("hold", "place", "first", "--requester", "bob", *ORDER)
    assert [hold["requester"] for hold in assure_json("hold", "list")] == ["bob"]
    verifies_with_bundles()


@pytest.mark.parametrize("scope", [["--requester", NAME], []])
def test_a_name_that_a_hold_in_force_keeps_is_refused(location, scope):
    decide(item("other"))
    place_and_release("released", "--requester", NAME)
    assure("hold", "place", "standing", *scope, *ORDER)
    assert (
        "the name is under the legal hold `standing`"
        in assure("erase", "--requester", NAME, *ORDER, exit=1).stdout
    )


def test_a_released_hold_stays_as_long_as_its_requesters_decisions(location, days_ago):
    days_ago(10)
    decide(item("theirs", requester=NAME), retention={"days": 5})
    place_and_release("first", "--requester", NAME)
    days_ago(7)
    assert erase("--requester", NAME, exit=1)["related"] == erase("--expired")["related"] == 0
    days_ago(0)
    assert erase("--expired", "--dry-run")["related"] == erase("--expired")["related"] == 2
    assert "canary" not in stored()


def test_a_requesters_name_leaves_override_attempts_and_a_managers_stays(location):
    decide(item("theirs", CARD, requester=NAME), item("other", CARD, requester="bob"))
    review("approve", "theirs", NAME.title(), exit=1)
    review("approve", "theirs", "manager-1", exit=1)
    review("approve", "other", NAME, exit=1)
    review("approve", "other", "manager-1", f"{NAME} insists.", exit=1)
    review("approve", "other", "agent", json.dumps({"requested_by": NAME}), exit=1)
    review("approve", "other", "manager-1", "Bob insists.", exit=1)

    def attempts():
        return [one["reviewer"] for one in assure_json("report")[0]["override_attempts"]]

    assert attempts()[:3] == [NAME.title(), "manager-1", NAME]
    assert found("--reviewer", NAME) == ["other", "theirs"]
    assert f"OVERRIDE_REJECTED by {NAME}" in assure("why", "other").stdout

    assert erase("--requester", NAME)["related"] == 3

    assert "canary" not in stored()
    assert attempts()[:4] == ["(erased)", "manager-1", "(erased)", "manager-1"]
    (other,) = assure_json("why", "other")
    assert (other["content"], other["erased"]) == (MASKED_CARD, None) and "Bob insists." in str(other)
    verifies_with_bundles("other", "theirs")
    assert len(erase("other")["erased"]) == 1
    assure("ledger", "verify")


def test_an_attempt_on_another_persons_decision_is_kept_under_its_hold(location):
    decide(item("other", CARD, requester="bob"))
    review("approve", "other", "manager-1", f"{NAME} insists.", exit=1)
    assure("hold", "place", "case", "--item", "other", *ORDER)
    assert causes("--requester", NAME) == ["hold"]


def test_a_name_that_signed_an_entry_is_reported_as_staying(location):
    decide(item("other", WRONG), item("theirs", requester=NAME))
    review("approve", "other", NAME)
    done = erase("--requester", NAME, exit=1)
    assert (len(done["erased"]), done["signatures"]) == (1, 1)


def edited(content):
    """The ids of the two versions."""
    (first,) = decide(item(content=WRONG))
    assure("review", "edit", "A-1", "--reviewer", "editor", "--reason", "canary", "--content", content)
    return first.assessment_id, assure_json("why", "A-1")[0]["assessment_id"]


@pytest.mark.parametrize("content", [FACT, "It pays 9% a year.", CARD], ids=["released", "held", "blocked"])
@pytest.mark.parametrize("gone", [0, 1], ids=["first", "second"])
def test_the_reason_of_an_edit_goes_with_either_version(location, content, gone):
    versions = edited(content)
    before = assure_json("why", versions[1 - gone])[0]

    assert erase(versions[gone])["erased"] == [versions[gone]]

    assert "canary" not in stored()
    after = assure_json("why", versions[1 - gone])[0]
    assert (after["content"], after["status"]) == (before["content"], before["status"])
    verifies_with_bundles(*versions)
    assert erase("A-1")["erased"] == [versions[1 - gone]]
    assure("ledger", "verify")


def test_both_versions_of_an_edit_go_in_one_erasure(location):
    versions = edited(FACT)
    done = erase("A-1")
    assert (done["erased"], done["related"]) == (list(versions), 0)
    verifies_with_bundles(*versions)


def test_the_reason_of_an_edit_stays_with_a_version_that_a_hold_covers(location):
    first, second = edited(FACT)
    assure("hold", "place", "case", "--from", assure_json("why", second)[0]["time"], *ORDER)
    assert erase(first)["related"] == 0 and "canary" in stored()
    assure("hold", "release", "case", *ORDER)
    assert erase(first)["related"] == 1 and "canary" not in stored()


def test_a_conversation_goes_with_its_requester(location):
    chat = Chat(
        agent(call("lookup", product="canary"), FACT, FACT, instruction="Serve canary."), **KEEP_NOTHING
    )
    chat.ask("I am canary. What does it pay?", user=NAME).ask("And now?", user=NAME)
    assert "conversation.1" in chat.records()[-1].texts
    erase("--requester", NAME)
    assert "canary" not in stored()
    assure("ledger", "verify")


def test_an_erased_turn_is_not_carried_into_new_turns_and_its_copies_are_named(location):
    chat = Chat(agent("Hello!", "Hi!", "Good morning!"), **KEEP_NOTHING)
    chat.ask("I am canary.").ask("Hello again.")
    first, second = (one.assessment_id for one in chat.records() if one.subject == "answer")
    assert erase(first)["shared_with"] == [second]
    chat.ask("Hello once more.")
    assert erase(second)["shared_with"] == []
    assert "canary" not in stored()
