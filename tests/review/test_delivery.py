from concurrent.futures import ThreadPoolExecutor

import pytest

from assurance.model.entries.base import Context
from assurance.model.entries.review import Delivery
from assurance.review.delivery import Requester, collect, collect_all
from assurance.review.edits import edit_answer
from assurance.review.reviewer import Reviewer
from tests.support.cli import assure, assure_json
from tests.support.items import CARD, FACT, WRONG, item

PLACE = Context(door="api", app="bank", session="s1")
ASKER, REVIEWER = Requester(PLACE, "user-1"), Reviewer("reviewer")


@pytest.fixture
def held(office):
    assessor, desk = office(retention={"days": 0})
    evidence = assessor.assess(item(content=WRONG, requester="user-1"), context=PLACE)
    return assessor, desk, evidence.assessment_id


def test_an_approved_answer_is_delivered_once_with_its_conditions(held):
    _, desk, id = held
    early = collect(desk.ledger, id, ASKER)
    assert (early.status, early.content) == ("PENDING", None)
    desk.verdict(id, "APPROVED", REVIEWER, "checked", "Until March.")
    with ThreadPoolExecutor(8) as pool:
        parcels = list(pool.map(lambda _: collect(desk.ledger, id, ASKER), range(8)))
    assert [(one.content, one.conditions) for one in parcels if one.content] == [(WRONG, ("Until March.",))]
    assert {one.status for one in parcels} == {"DELIVERED", "ALREADY_DELIVERED"}
    with desk.ledger.read() as view:
        assert [entry.context for entry in view.every(Delivery)] == [PLACE]


@pytest.mark.parametrize(
    "other",
    [
        Requester(PLACE, "user-2"),
        Requester(PLACE, "USER-1"),
        Requester(PLACE, None),
        Requester(PLACE, "user-1", "observed"),
        Requester(Context(door="api", app="other", session="s1"), "user-1"),
        Requester(Context(door="api", app="bank", session="s2"), "user-1"),
    ],
)
def test_only_the_same_app_user_and_session_can_collect(held, other):
    _, desk, id = held
    desk.verdict(id, "APPROVED", REVIEWER, "checked")
    assert (collect(desk.ledger, id, other), collect_all(desk.ledger, other)) == (None, [])
    assert [one.content for one in collect_all(desk.ledger, ASKER)] == [WRONG]


def test_after_an_edit_the_edited_text_is_what_arrives(held):
    _, desk, id = held
    edit_answer(desk, id, CARD, REVIEWER, "a slip")
    assert collect(desk.ledger, "A-1", ASKER).status == "PENDING"
    edit_answer(desk, id, FACT, REVIEWER, "corrected")
    assert collect(desk.ledger, id, ASKER).content == FACT
    assert collect(desk.ledger, "A-1", ASKER).status == "ALREADY_DELIVERED"


def test_the_stop_switch_holds_a_delivery_without_spending_it(held):
    _, desk, id = held
    desk.verdict(id, "APPROVED", REVIEWER, "checked")
    assure("stop", "--author", "ops")
    assert collect(desk.ledger, id, ASKER).status == "STOPPED"
    assure("resume", "--author", "ops")
    assert collect(desk.ledger, id, ASKER).content == WRONG


def test_an_approval_is_not_delivered_once_its_text_is_blocked_or_erased(held):
    assessor, desk, id = held
    desk.verdict(id, "APPROVED", REVIEWER, "checked")
    assessor.assess(item(content=WRONG, operation="PROHIBITED"))
    assert collect(desk.ledger, id, ASKER).status == "BLOCKED"
    assure("erase", id, "--by", "officer", "--reason", "asked")
    assert collect(desk.ledger, id, ASKER) is None


def test_nothing_but_an_approval_gives_text(held):
    assessor, desk, id = held
    desk.verdict(id, "REJECTED", REVIEWER, "wrong")
    for name, content in (("A-2", CARD), ("A-3", FACT)):
        assessor.assess(item(name, content, requester="user-1"), context=PLACE)
    parcels = [collect(desk.ledger, name, ASKER) for name in ("A-1", "A-2", "A-3")]
    assert [(one.status, one.content) for one in parcels] == [
        ("REJECTED", None),
        ("BLOCKED", None),
        ("NOT_HELD", None),
    ]


def test_racing_turns_tell_of_a_rejection_once_and_it_stays_undelivered(held):
    _, desk, id = held
    desk.verdict(id, "REJECTED", REVIEWER, "wrong")
    with ThreadPoolExecutor(8) as pool:
        turns = list(pool.map(lambda _: collect_all(desk.ledger, ASKER), range(8)))
    assert [one.status for parcels in turns for one in parcels] == ["REJECTED"]
    assert collect(desk.ledger, id, ASKER).status == "REJECTED"
    assure("erase", id, "--by", "officer", "--reason", "asked")
    assure("ledger", "verify")


def test_why_says_whether_an_edit_has_been_delivered(held):
    def shown():
        return assure("why", "A-1").stdout.partition("\n")[0], assure_json("why", "A-1")[0]["went_out"]

    _, desk, id = held
    assert edit_answer(desk, id, FACT, REVIEWER, "corrected").status == "RELEASED"
    headline, went_out = shown()
    assert headline.endswith(" (not delivered)") and not went_out
    assert collect(desk.ledger, id, ASKER).content == FACT
    assert shown() == (headline.removesuffix(" (not delivered)"), True)
