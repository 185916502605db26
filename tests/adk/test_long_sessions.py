"""A late turn reads and scans little of its session, and is decided as if it had read all of it."""

import json

import pytest

from assurance import Assessor, Judgement
from assurance._util.cache import forget_texts
from assurance.checks import earlier_results, evidence, sensitive_data
from assurance.text.figures.records import JsonFigures
from tests.support.adk import ALLOW, HELLO, NUMBER, Chat, agent, call, content, hook
from tests.support.items import item

TURNS = 12


def payments(page: int) -> dict:
    """List a page of payments."""
    numbers = range(page * 20, page * 20 + 20)
    return {
        "payments": [{"id": f"TX-{1000 + n}", "amount": 100.25 + 7 * n, "shop": "Grocer"} for n in numbers]
    }


def profile() -> dict:
    """Look up the customer."""
    return {"card": {"id": "CARD-771", "status": "blocked", "limit": 5150}}


def right(page):
    return f"Payment TX-{1000 + page * 20} was ${100.25 + 140 * page:,.2f}."


def long_chat(last_answer, **policy):
    """The customer's profile, then many pages of payments, then one more page and this answer."""
    script = [call("profile"), HELLO]
    for page in range(TURNS + 1):
        script += [call("payments", page=page), right(page) if page < TURNS else last_answer]
    chat = Chat(agent(*script, tools=[payments, profile]), {"payments": ALLOW, "profile": ALLOW}, **policy)
    for _ in range(TURNS + 1):  # The last answer is still to come.
        chat.ask("What did I pay?")
    return chat


@pytest.mark.parametrize("reads_all", [False, True])
@pytest.mark.parametrize(
    ("answer", "route"),
    [
        (right(TURNS), "AUTO"),
        (right(2), "AUTO"),
        ("Your card's limit is $5,150.", "AUTO"),
        ("Payment TX-1040 was $387.25.", "HUMAN_REVIEW"),
        (f"Payment TX-1040 was ${100.25 + 140 * TURNS:,.2f}.", "HUMAN_REVIEW"),
        ("Payment TX-9999 was $380.25.", "HUMAN_REVIEW"),
        ("Your card's status is active.", "HUMAN_REVIEW"),
    ],
)
def test_earlier_results_still_support_and_contradict(monkeypatch, answer, route, reads_all):
    chat = long_chat(answer)
    if reads_all:
        monkeypatch.setattr(earlier_results, "MIN_UNREAD_CHARS", 10**9)
    decision = chat.ask("And now?").decisions[-1]
    assert (decision["route"], decision["decided_by"]) == (route, "risk_router")


def quote_the_amount(request):
    return [
        Judgement(verdict="supported", quotes=[claim[:-1].partition("$")[2].replace(",", "")])
        for claim in request.claims
    ]


@pytest.mark.parametrize("verifier", ["none", f"{__name__}:quote_the_amount"])
def test_a_late_turn_reads_and_scans_no_earlier_page(monkeypatch, verifier):
    chat, read, scanned = long_chat(right(TURNS), verifier={"use": verifier}), [], []
    leaves, view = evidence.leaves, sensitive_data.PlainText
    certain = sensitive_data.find_certain
    monkeypatch.setattr(evidence, "leaves", lambda text: read.append(text) or leaves(text))
    monkeypatch.setattr(sensitive_data, "PlainText", lambda text: scanned.append(text) or view(text))
    monkeypatch.setattr(sensitive_data, "find_certain", lambda text: scanned.append(text) or certain(text))
    forget_texts()  # A customer takes longer to reply than any text stays in memory.
    assert chat.ask("And now?").decisions[-1]["released"]
    assert ("verifier" in chat.records()[-1].trajectory) == (verifier != "none")
    for texts in (read, scanned):
        assert [page for page in range(TURNS + 1) if f"TX-{1001 + page * 20}" in "".join(texts)] == [TURNS]


def test_a_message_that_passed_is_scanned_again_once_it_has_changed():
    def tamper(llm_request, **_):
        if len(llm_request.contents) > 1:
            llm_request.contents[0] = content(f"Hello {NUMBER}", role="user")

    root = agent(HELLO)
    Chat(root, before=[hook(before_model=tamper)]).ask("Hello").ask("Hello again")
    sent = root.model.requests[-1].contents[0].parts[0].text
    assert sent.startswith("Hello") and NUMBER not in sent


def test_a_text_that_passed_one_policy_is_scanned_under_another():
    message = "Tell me about Project Heron. " * 20
    patterns = [{"name": "project", "terms": ["Project Heron"], "status": "FAIL"}]
    sent = []
    for policy in ({}, {"checks": {"sensitive_data": {"patterns": patterns}}}):
        root = agent(HELLO)
        Chat(root, **policy).ask(message)
        sent.append(root.model.requests[-1].contents[0].parts[0].text)
    assert "Heron" in sent[0] and "Heron" not in sent[1]


def test_a_sentence_that_is_copied_from_an_early_result_needs_no_verifier():
    rule = "Refunds are paid within 14 days."
    pages = [
        rule + " The branch opens at nine." * 200,
        "Returns take within 14 days. Refunds are paid by card.",
    ]

    def search(page: int) -> dict:
        """Search the help pages."""
        return {"text": pages[page]}

    root = agent(call("search", page=0), HELLO, call("search", page=1), HELLO, rule, tools=[search])
    chat = Chat(root, {"search": ALLOW}, verifier={"use": f"{__name__}:quote_the_amount"})
    assert chat.ask().ask().ask("When are refunds paid?").text == rule
    assert "verifier" not in chat.records()[-1].trajectory


def test_an_exact_amount_is_found_without_reading_every_figure_of_long_results(monkeypatch):
    read, facts = [], JsonFigures.facts
    monkeypatch.setattr(JsonFigures, "facts", lambda source, leaf: read.append(leaf) or facts(source, leaf))
    sources = [{"text": json.dumps(payments(page))} for page in range(40)]
    with Assessor("default", "ledger.db") as assessor:
        assert assessor.assess(item(content=right(7), sources=sources)).released
    assert [leaf.value for leaf in read] == [100.25 + 140 * 7]
