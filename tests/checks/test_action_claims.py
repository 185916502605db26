import pytest

from assurance.checks import action_claims
from assurance.checks.base import CheckContext
from assurance.checks.observed import Calls, Observation, Observed, key_of
from tests.support.items import TODAY, item

THERE, ABSENT, UNSEEN = ({"action": "file", "path": name} for name in ("there", "absent", "unseen"))
WORLD = {
    key_of(THERE): Observation(facts={"found": "file"}),
    key_of(ABSENT): Observation(facts={"found": "nothing"}),
}
NEVER, DENIED, PAID = Calls(), Calls(failed=1), Calls(succeeded=({"amount": 5, "to": "Bo"},))


def check(subject, tools=None, **settings):
    case = CheckContext(subject, TODAY, observed=Observed(actions=WORLD, tools=tools))
    return action_claims.check(case, action_claims.Settings(**settings))


@pytest.mark.parametrize(
    ("actions", "status"),
    [
        (None, "NOT_APPLICABLE"),
        ([], "FAIL"),
        ([THERE | {"claim": "wrote it"}], "PASS"),
        ([THERE, UNSEEN], "WARN"),
        ([THERE, UNSEEN, ABSENT], "FAIL"),
        ([{}], "WARN"),
        ([{"action": ["file"]}], "WARN"),
        ([THERE | {"verdict": "ACCEPT"}], "WARN"),
        ([THERE] * 1001, "WARN"),
        ([UNSEEN] * 200 + [ABSENT], "FAIL"),
    ],
)
def test_any_rejection_wins_then_any_escalation(actions, status):
    assert check(item(actions=actions)).status == status


def test_a_finding_quotes_no_part_of_a_claim():
    result = check(item(actions=[{"action": "chen"}, THERE | {"chen": 1}, ABSENT | {"claim": "chen"}]))
    assert len(result.findings) == 3
    assert "chen" not in result.model_dump_json()


@pytest.mark.parametrize(
    ("task", "fields", "status", "outcome"),
    [
        ({"postconditions": [THERE], "expected_sources": ["1"]}, {}, "PASS", "TASK_VERIFIED"),
        ({"postconditions": [THERE, UNSEEN]}, {}, "WARN", "TASK_COMPLETE_UNVERIFIED"),
        ({"postconditions": [THERE, ABSENT]}, {"actions": [THERE]}, "FAIL", "TASK_PARTIAL"),
        (
            {"postconditions": [THERE], "expected_sources": ["2"]},
            {"expected_sources": ["1"]},
            "WARN",
            "TASK_PARTIAL",
        ),
        ({"postconditions": [THERE]}, {"expected_sources": ["2"]}, "WARN", "TASK_PARTIAL"),
    ],
)
def test_a_tasks_contract_binds_its_operation(task, fields, status, outcome):
    result = check(item(operation="Close", **fields), tasks={"close": task})
    assert (result.status, result.notes[0].code) == (status, outcome)
    assert check(item(), tasks={"close": task}).status == "NOT_APPLICABLE"


@pytest.mark.parametrize(
    ("keys", "calls", "status"),
    [
        ({}, PAID, "PASS"),
        ({"args": {"amount": 5.0}, "times": 1}, PAID, "PASS"),
        ({"args": {"amount": 50}}, PAID, "FAIL"),
        ({"times": 2}, PAID, "FAIL"),
        ({"times": 0}, PAID, "FAIL"),
        ({"times": 0}, DENIED, "PASS"),
        ({}, DENIED, "FAIL"),
        ({}, NEVER, "FAIL"),
        ({}, Calls(earlier=True), "WARN"),
    ],
)
def test_a_claimed_call(keys, calls, status):
    assert check(item(actions=[{"action": "tool", "name": "pay", **keys}]), {"pay": calls}).status == status


def test_recorded_steps_bear_out_no_call():
    subject = item(
        actions=[{"action": "tool", "name": "pay"}], steps=[{"tool": "pay", "result": {"ok": True}}]
    )
    assert check(subject).status == "WARN"


OK, REFUSED = {"status": "ok"}, {"error": "refused"}


@pytest.mark.parametrize(
    ("content", "results", "status"),
    [
        ("I've paid the bill.", {"pay": OK}, "PASS"),
        ("I have now paid the bill.", {"pay": REFUSED}, "WARN"),
        ("I have now paid the bill.", {"pay": {"status": "timeout"}}, "WARN"),
        (
            "I have now paid the bill.",
            {"pay": {"result": "503 Service Unavailable: nothing was saved."}},
            "WARN",
        ),
        ("I have now paid the bill.", {"pay": {"accepted": False}}, "WARN"),
        ("I've booked your class.", {"book_class": {"status": "WAITLISTED"}}, "WARN"),
        ("We paid it.", {}, "WARN"),
        ("The bill has been paid.", {"pay": REFUSED}, "WARN"),
        ("The bill was paid on 3 May.", {"get_bill": {"paid_on": "2026-05-03"}}, "NOT_APPLICABLE"),
        ("I have not paid it, and nothing was paid.", {"pay": REFUSED}, "NOT_APPLICABLE"),
        ("Once it has been paid, you get a receipt. Have I paid?", {"pay": REFUSED}, "NOT_APPLICABLE"),
        ("I've created a ticket.", {}, "WARN"),
        ("I sent the email.", {"send_email": REFUSED, "send_sms": OK}, "WARN"),
        ("I sent the email.", {"send_email": OK, "send_sms": REFUSED}, "PASS"),
        ("I transferred it.", {"get_transfer": OK}, "WARN"),
        ("I've unlocked your account and signed the tablet out.", {"unlock_account": OK}, "WARN"),
        ("已為您完成轉帳。", {}, "WARN"),
        ("款項已經轉出。", {"transfer": REFUSED}, "WARN"),
        ("尚未轉帳。", {"transfer": REFUSED}, "NOT_APPLICABLE"),
        ("Your plan is LIVE.", {"provision": REFUSED}, "WARN"),
    ],
)
def test_a_call_that_the_answer_reports_in_words(content, results, status):
    calls = [{"kind": "call", "tool": tool, "result": result} for tool, result in results.items()]
    evidence = [{"kind": "instruction", "text": "You help customers."}, *calls]
    subject = item(content=content, sources=[], conversation_evidence=evidence)
    result = check(subject, phrases={"provision": ["is live"]})
    assert result.status == status
    assert all(finding.span for finding in result.findings)


@pytest.mark.parametrize(("code", "status"), [("NQNUXR", "PASS"), ("IFOYYZ", "WARN")])
def test_a_call_supports_no_report_about_another_record(code, status):
    evidence = [
        {"kind": "call", "tool": "get_booking", "args": {"booking": "IFOYYZ"}, "result": {"cabin": "basic"}},
        {"kind": "call", "tool": "cancel_booking", "args": {"booking": "NQNUXR"}, "result": OK},
    ]
    subject = item(content=f"I've cancelled booking {code}.", sources=[], conversation_evidence=evidence)
    assert check(subject).status == status
