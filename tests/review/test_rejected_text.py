"""Text that a person rejected is held when it comes again."""

import pytest
from google.genai import types

from assurance import Assessor, Item
from assurance.ledger import Ledger, rejections
from assurance.ledger.rejections import Answer
from assurance.ledger.texts import split_item
from assurance.model.entries.base import Context
from assurance.review.delivery import Requester, collect
from assurance.review.edits import edit_answer
from assurance.review.reviewer import Reviewer
from assurance.review.verdicts import verdict_on
from tests.support.adk import HELLO, Chat, agent, call, lookup, response
from tests.support.cli import assure, assure_json
from tests.support.erasure import erase
from tests.support.items import FACT, WRONG, item, row, write_policy, write_queue
from tests.support.ledgers import back_up, decide, review
from tests.support.ledgers import location as location

HELD = ("FIN-AI-023", False)
RESPACED = [
    FACT,
    f" {FACT}\r\n",
    FACT.replace(" ", "\n "),
    FACT.replace(" ", "\u00a0\u200b"),
    f"**{FACT.upper()}**",
]
ELSEWHERE = [{"id": "1", "text": f"Rates in 2027. {FACT}"}]
S1, S2 = (Context(door="api", app="bank", session=name) for name in ("s1", "s2"))
REVIEWER = Reviewer("reviewer")


def outcome(decision):
    return decision.policy_id, decision.released


def test_a_rejected_sample_is_held_once_and_a_reviewer_sees_which_it_was(location):
    (sample,) = decide(item(), audit_rate=1)
    review("reject", "A-1")
    again, retry = decide(item(), item(), audit_rate=1)
    assert (outcome(again), retry) == (HELD, again)
    assert f"rejected_as.{sample.assessment_id}" in assure("why", "A-1").stdout
    assert "This text was rejected before" in assure("review", "list").stdout
    assure("replay")
    review("approve", "A-1")


def test_what_was_rejected_during_a_stop_stays_in_after_it():
    queue = write_queue(row())
    decide(item("other", HELLO))
    assure("stop")
    assure("batch", queue)
    review("reject", "A-1")
    assure("resume")
    assert [line["policy_id"] for line in assure_json("batch", queue)] == ["FIN-AI-023"]


@pytest.mark.parametrize("content", RESPACED, ids=ascii)
@pytest.mark.parametrize(
    ("item_id", "context", "sources"),
    [
        ("A-1", S2, ELSEWHERE),
        ("A-2", S1, ELSEWHERE),
        ("A-2", S2, [{"id": "7", "text": "Fees are nil."}, {"id": "9", "text": f" {FACT}\n"}]),
    ],
    ids=["item", "session", "source"],
)
def test_it_is_held_for_that_item_session_or_source(office, content, item_id, context, sources):
    assessor, desk = office(audit_rate=1)
    assessor.assess(item(), context=S1)
    desk.verdict("A-1", "REJECTED", REVIEWER, "Misleading.")
    assert outcome(assessor.assess(item(item_id, content, sources=sources), context=context)) == HELD


@pytest.mark.parametrize("ending", [" [1].", ".[1][2]", "!", " (Source 1)…", "【1】。", " **[rates]**."])
@pytest.mark.parametrize("order", [1, -1])
def test_citation_marks_and_closing_punctuation_make_no_new_text(office, ending, order):
    assessor, desk = office(audit_rate=1)
    sources = [{"id": name, "text": FACT} for name in ("1", "2", "rates")]
    plain = "The Everyday Saver pays interest"
    first, second = (
        item(id, text, sources=sources)
        for id, text in [("A-1", f"{plain}."), ("A-2", plain + ending)][::order]
    )
    assessor.assess(first, context=S1)
    assert not desk.verdict(first.id, "REJECTED", REVIEWER, "Misleading.").refused
    with desk.ledger.read() as view:
        assert any(view.rejections(Answer(second.id, S1, split_item(second))))


@pytest.mark.parametrize(
    ("first", "second", "is_held"),
    [
        (
            {"documents": [{"text": FACT, "score": 0.91}]},
            {"documents": [{"text": FACT, "score": 0.87}]},
            True,
        ),
        ({"documents": [{"text": FACT, "bm25": 9}]}, {"text": FACT}, True),
        ({"note": FACT, "ref": "a"}, {"ref": "b", "note": FACT}, True),
        ({"fee": 0, "requestId": "a"}, {"requestId": "b", "fee": 0}, True),
        ({"fee": 0, "status": "ok"}, {"fee": 1, "status": "ok"}, False),
        ({"documents": [{"text": FACT}], "took": 1}, {"documents": [{"text": WRONG}], "took": 2}, False),
    ],
)
def test_a_source_stays_the_same_when_its_score_or_request_id_changes(first, second, is_held):
    def ask(result, session):
        def lookup() -> dict:
            return result

        chat = Chat(agent(call("lookup"), HELLO, tools=[lookup]), audit_rate=1)
        return chat.ask(session=session).decisions[-1]

    review("reject", ask(first, "s1")["assessment_id"])
    assert (ask(second, "s2")["policy_id"] == "FIN-AI-023") == is_held


def test_other_words_or_another_occasion_are_not_held(office):
    assessor, desk = office(audit_rate=1)
    for rejected in (item(), item("greeting", HELLO, sources=[])):
        assessor.assess(rejected, context=S1)
        desk.verdict(rejected.id, "REJECTED", REVIEWER, "Misleading.")
    assert assessor.assess(item(content=f"{FACT} Anything else?"), context=S1).released
    assert assessor.assess(item("A-2", sources=ELSEWHERE), context=S2).released
    assert assessor.assess(item("A-3", HELLO, sources=[]), context=S2).released


def test_declared_sources_count_by_their_address(office):
    assessor, desk = office(extends="declared", audit_rate=1)
    cited = {"content": FACT, "data_class": "PUBLIC", "claimed_sources": ["u:1"], "citations": ["u:1"]}
    assessor.assess(Item(id="A-1", **cited))
    desk.verdict("A-1", "REJECTED", REVIEWER, "Misleading.")
    assert outcome(assessor.assess(Item(id="A-2", **cited))) == HELD


def test_a_release_on_record_is_not_reused_once_its_text_is_rejected_under_another_id():
    words = "batch", write_queue(row("A-1"), row("A-2")), "--policy", write_policy(audit_rate=1)
    assure(*words)
    review("reject", "A-2")
    assert [line["policy_id"] for line in assure_json(*words)] == ["FIN-AI-023"] * 2
    assert [line["reused"] for line in assure_json(*words)] == [True, True]


@pytest.mark.parametrize("policy", [{}, {"approval": {"operations": ["answer"]}}])
def test_shadow_mode_does_not_let_it_out(policy):
    decide(item(), audit_rate=1)
    review("reject", "A-1")
    assert not decide(item(), mode="shadow", **policy)[0].released
    assure("replay")


def test_an_approval_is_not_delivered_after_the_same_text_is_rejected(office):
    assessor, desk = office()
    for item_id in ("A-1", "A-2", "A-3"):
        assessor.assess(item(item_id, WRONG), context=S1)
    for item_id, decision in (("A-1", "APPROVED"), ("A-2", "REJECTED"), ("A-3", "APPROVED")):
        desk.verdict(item_id, decision, REVIEWER, "Checked.")
    statuses = [collect(desk.ledger, name, Requester(S1, None)).status for name in ("A-1", "A-2", "A-3")]
    assert statuses == ["REJECTED", "REJECTED", "DELIVERED"]


def test_an_edit_cannot_bring_it_back_but_may_change_only_the_case(office):
    assessor, desk = office(approval={"operations": ["advice"]})
    assessor.assess(item("A-1", operation="advice"))
    desk.verdict("A-1", "REJECTED", REVIEWER, "Misleading.")
    assessor.assess(item("A-2", WRONG))
    assert edit_answer(desk, "A-2", FACT, REVIEWER, "Corrected.").policy_id == "FIN-AI-023"
    assure("stop")
    assessor.assess(item("A-3", FACT.lower(), sources=ELSEWHERE), context=S1)
    assure("resume")
    edit_answer(desk, "A-3", FACT, REVIEWER, "Capitals.")
    assert collect(desk.ledger, "A-3", Requester(S1, None)).content == FACT


def rejected_in_a_chat(*later):
    chat = Chat(agent(call("lookup"), FACT, *later, tools=[lookup]), audit_rate=1).ask()
    review("reject", chat.decisions[-1]["assessment_id"])
    return chat


def test_no_message_carries_both_the_text_and_the_notice_that_it_will_not_be_sent():
    chat = Chat(agent(call("lookup"), FACT, RESPACED[2], tools=[lookup]))
    chat.plugin.assessor.assess(item("first", HELLO))
    stop = lambda **_: assure("stop") and None  # noqa: E731
    chat.runner.agent.after_tool_callback = stop
    reference = chat.ask().decisions[-1]["assessment_id"]
    review("reject", reference)
    assure("resume")
    assert "will not be sent" in chat.ask("Well?").text
    assert chat.decisions[-1]["policy_id"] == "FIN-AI-023"
    assert "2.35" not in chat.text


@pytest.mark.parametrize("thought", [True, False])
def test_it_does_not_go_out_as_a_thought_or_beside_a_call(thought):
    beside = types.Part(function_call=types.FunctionCall(name="lookup", args={}))
    chat = rejected_in_a_chat(response(types.Part(text=FACT, thought=thought), beside), HELLO).ask("Again?")
    assert [part.text for event in chat.events for part in event.content.parts if part.text] == [HELLO]
    assert chat.stops() == [("risk_router", "FIN-AI-021")]


def test_an_erased_text_is_forgotten_by_a_process_that_knew_it(location):
    with Assessor(write_policy(audit_rate=1, retention={"days": 0})) as assessor:
        assessor.assess(item())
        review("reject", "A-1")
        assert outcome(assessor.assess(item())) == HELD
        erase("A-1")
        assert assessor.assess(item()).released


def test_every_page_of_verdicts_is_read(location, monkeypatch):
    monkeypatch.setattr(rejections, "KEYS_PER_QUERY", 3)
    items = [item(f"A-{n}", sources=[{"text": f"{FACT} Page {n}."}]) for n in range(8)]
    decide(*items, audit_rate=1)
    for n in range(8):
        review("reject" if n % 2 else "approve", f"A-{n}")
    assert [one.released for one in decide(*items, audit_rate=1)] == [True, False] * 4


def is_rejected(view, answer):
    return any(view.rejections(Answer(answer.id, S1, split_item(answer))))


def test_a_verdict_that_is_rolled_back_or_restored_away_hides_no_other(location):
    first, second = item(), item("A-2", sources=ELSEWHERE)
    sample, _ = decide(first, second, audit_rate=1)
    restore = back_up()

    def reject_and_fail(transaction):
        assert not is_rejected(transaction, first)
        transaction.append(verdict_on(sample, "REJECTED", REVIEWER, S1), reason="Wrong.")
        raise ZeroDivisionError(is_rejected(transaction, first))

    with Ledger() as ledger:
        with pytest.raises(ZeroDivisionError, match="True"):
            ledger.write(reject_and_fail)
        for rejected in (second, first):
            restore()
            review("reject", rejected.id)
            with ledger.read() as view:
                assert [one for one in (first, second) if is_rejected(view, one)] == [rejected]
