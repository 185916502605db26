from hypothesis import given, settings
from hypothesis import strategies as st

from assurance.model.entries.base import Context
from assurance.review.assignment import claim, escalate
from assurance.review.backlog import Backlog, Filter
from assurance.review.reviewer import Reviewer
from assurance.review.state import AssessmentState
from tests.support.items import FACT, WRONG, item

ONE, TWO = Reviewer("one"), Reviewer("two")
AT_ONCE = 1e-12


def test_items_are_grouped_by_cause(office):
    assessor, _ = office(approval={"audiences": ["press"]})
    for one in (item("1", WRONG), item("2", WRONG), item("3", sources=[]), item("4", audience="press")):
        assessor.assess(one)
    backlog = Backlog(assessor.ledger)
    assert backlog.causes()["review"] == {"numeric_claim_check": 2, "no_sources": 1, "FIN-AI-007": 1}
    first = backlog.page(Filter(cause="numeric_claim_check"), None, 1)
    rest = backlog.page(Filter(cause="numeric_claim_check"), None, 1, first.rows[0].index)
    assert [(page.rows[0].item_id, page.more) for page in (first, rest)] == [("1", True), ("2", False)]
    assert backlog.page(Filter(older_than_hours=1), None, 9).rows == []


def test_colleagues_pass_over_a_claim_and_an_admin_may_take_it(office):
    assessor, desk = office(review={"roles": {"reviewer": ["one", "two"], "admin": ["chief"]}})
    for id in ("A-1", "A-2"):
        assessor.assess(item(id, WRONG))
    backlog = Backlog(desk.ledger)
    assert claim(desk, "A-1", ONE).decision == "CLAIMED"
    assert claim(desk, "A-1", TWO).code == claim(desk, "A-1", TWO, take=False).code == "CLAIMED"
    assert [backlog.next_for(one, Filter()).item_id for one in (ONE, TWO)] == ["A-1", "A-2"]
    assert [row.item_id for row in backlog.page(Filter(show="mine"), ONE, 9).rows] == ["A-1"]
    assert claim(desk, "A-1", Reviewer("chief"), take=False).decision == "UNCLAIMED"
    assert backlog.next_for(TWO, Filter()).item_id == "A-1"


def test_a_claim_lapses(office):
    assessor, desk = office(review={"claim_minutes": AT_ONCE})
    assessor.assess(item(content=WRONG))
    assert [claim(desk, "A-1", one).decision for one in (ONE, TWO)] == ["CLAIMED", "CLAIMED"]


def test_a_deadline_escalates_once_and_releases_nothing(office):
    late, desk = office(review={"deadline_hours": AT_ONCE, "escalate_to": ["chief"]})
    late.assess(item(content=WRONG))
    office()[0].assess(item("A-2", WRONG))
    backlogs = [Backlog(desk.ledger) for _ in range(2)]
    recorded = [escalate(desk.ledger, backlog, Context(door="cli")) for backlog in backlogs]
    assert [[(one.item_id, one.to) for one in some] for some in recorded] == [[("A-1", ("chief",))], []]
    assert backlogs[0].overdue() == 1
    with desk.ledger.read() as view:
        assert AssessmentState.read(view, "A-1").status == "PENDING"
    assert desk.verdict("A-1", "APPROVED", ONE, "late, but right").status == "APPROVED"
    assert backlogs[0].overdue() == 0


def test_a_backlog_that_follows_the_ledger_equals_one_read_afresh(office):
    assessor, desk = office(audit_rate=1.0, review={"two_person": True})
    following, steps = Backlog(desk.ledger), st.sampled_from([WRONG, FACT, "APPROVED", "REJECTED", "claim"])
    made = [assessor.assess(item(content=WRONG))]

    @settings(max_examples=25)
    @given(st.lists(st.tuples(steps, st.integers(1, 3), st.sampled_from([ONE, TWO])), max_size=6))
    def agree(script):
        for step, back, reviewer in script:
            id = made[-min(back, len(made))].assessment_id
            if step in (WRONG, FACT):
                made.append(assessor.assess(item(f"B-{len(made)}", step)))
            elif step == "claim":
                claim(desk, id, reviewer)
            else:
                desk.verdict(id, step, reviewer, "judged")
        afresh = Backlog(desk.ledger)
        assert following.causes() == afresh.causes()
        for queue in ("review", "audit"):
            assert following.waiting(queue) == afresh.waiting(queue)
            with desk.ledger.read() as view:
                assert [row.index for row in afresh.waiting(queue)] == [
                    one.index for one in view.waiting(queue)
                ]

    agree()
