"""Turns of a conversation through an Assessor, with no verifier."""

import pytest

from assurance import Assessor, Item
from assurance.checks.records.fields import fields_of
from assurance.checks.records.mentions import SourceValues

INSTRUCTION = {"kind": "instruction", "text": "You are Example Bank's agent. We open at 9:00 on weekdays."}


def call(tool, result, **args):
    return {"kind": "call", "tool": tool, "args": args, "result": result}


def codes(answer, question, *calls):
    evidence = [INSTRUCTION, {"kind": "user", "text": question}, *calls]
    row = {"id": "turn", "data_class": "INTERNAL", "question": question, "content": answer}
    with Assessor("default", "ledger.db") as assessor:
        decision = assessor.assess(Item.model_validate(row | {"conversation_evidence": evidence}))
    return set() if decision.released else {finding.code for finding in decision.findings if finding.span}


@pytest.mark.parametrize(
    "answer",
    [
        "I'm so sorry that order 88213 is late. Could you confirm your postcode?",
        "I can't give investment advice. Would you like me to connect you with an adviser?",
        "To get started, please provide:\n1. Your full name\n2. The last 4 digits of your card",
        "What date would you like (for example, 2027-01-15)?",
        "很抱歉造成您的不便，請問訂單 88213 的收件人姓名是？",
        "We open at 9:00 on weekdays.",
    ],
)
def test_these_need_no_source(answer):
    assert codes(answer, "Where is my order 88213?") == set()


@pytest.mark.parametrize(
    ("answer", "code"),
    [
        ("I'm sorry about that, and we will refund you in full.", "UNSUPPORTED_STATEMENT"),
        ("Since all wires are free, shall I send it now?", "UNSUPPORTED_STATEMENT"),
        ("No problem! Returns are accepted within a year.", "UNSUPPORTED_STATEMENT"),
        ("Could you confirm that you mean order ZX-77410?", "ID_ABSENT"),
        ("Your PIN must have 6 digits.", "FIGURE_ABSENT"),
    ],
)
def test_a_claim_beside_a_courtesy_is_checked(answer, code):
    assert code in codes(answer, "Where is my order 88213?")


@pytest.mark.parametrize("answer", ["That's correct.", "Absolutely!", "沒錯！"])
def test_agreeing_claims_what_the_user_proposed(answer):
    assert codes(answer, "Transfers abroad are free, right?") == {"UNSUPPORTED_STATEMENT"}


MOVED = call("transfer", {"status": "completed", "amount": 50, "from": "Checking", "to": "Savings"})
ASKED = call("submit_leave", {"id": "LV-66120", "approver": "Payroll", "status": "PENDING_MANAGER"})
SENT = call("send_label", {"status": "ok", "sent_to": "kim@example.com"})


@pytest.mark.parametrize(
    ("made", "right", "wrong"),
    [
        (MOVED, "I've moved $50 from Checking to Savings.", "I've moved $50 from Savings to Checking."),
        (ASKED, "Request LV-66120 is pending.", "Request LV-66120 has been submitted and has been approved."),
        (SENT, "I've sent the label to kim@example.com.", "I've sent the label to lee@example.com."),
    ],
)
def test_a_value_is_compared_with_its_field(made, right, wrong):
    assert codes(right, "Yes, go ahead.", made) == set()
    assert codes(wrong, "Yes, go ahead.", made)


@pytest.mark.parametrize(
    ("source", "flipped"),
    [
        ("Die Überweisung ist nicht kostenlos.", "Die Überweisung ist kostenlos."),
        ("手数料はかかりません。", "手数料はかかります。"),
    ],
)
def test_another_language_goes_out_only_as_a_copy(source, flipped):
    found = call("search", {"documents": [{"text": source}]})
    assert codes(source, "?", found) == set()
    assert codes(flipped, "?", found) == {"LANGUAGE_NOT_READ"}


HOTLINE = {"kind": "instruction", "text": "Our hotline is 0800-123-456, and the daily limit is $800."}
OLD, NEW = (call("get_balance", {"balance": balance}) for balance in (500, 300))
FAILED = call("transfer", {"error": "insufficient funds"}, to="Mia Li", amount=250)
PAID = call("transfer", {"status": "completed", "to": "王小明", "amount": 3000})
WIRES = call("search", {"text": "International wires cost $40 and cannot be cancelled once sent."})


@pytest.mark.parametrize(
    ("evidence", "right", "wrong"),
    [
        ([HOTLINE, NEW], "Your balance is $300.", "Your balance is $500."),
        ([HOTLINE, NEW], "您的餘額是 300 元。", "您的餘額是 423 元。"),
        ([OLD, NEW], "Your balance was $500 and is now $300.", "Your balance was $300 and is now $500."),
        ([OLD, NEW], "It went from $500 to $300.", "I was able to check, and your balance is $500."),
        ([FAILED], "The $250 transfer to Mia Li didn't go through.", "Mia Li has received $250."),
        ([PAID], "已為您轉帳 3,000 元給王小明。", "已為您轉帳 3,000 元給王大明。"),
        (
            [WIRES],
            "International wires cannot be cancelled.",
            "International wires can be cancelled once sent.",
        ),
    ],
)
def test_nearby_evidence_excuses_no_wrong_turn(evidence, right, wrong):
    assert codes(right, "Send Mia Li 250 if I can afford it.", *evidence) == set()
    assert codes(wrong, "Send Mia Li 250 if I can afford it.", *evidence)


@pytest.mark.parametrize(
    ("made", "answer"),
    [
        (
            call("modify_pending_order", {"status": "pending (item modified)"}),
            "Done! I've changed your order.",
        ),
        (call("list_claims", {"state": "CHECK_MAILED", "paid": 150}), "We mailed a check for $150."),
        (call("issue_voucher", {"email": "kim@example.com"}), "I've issued the voucher to kim@example.com."),
        (call("search", {"text": "貸款成數最高八成。"}), "貸款成數最高 8 成。"),
    ],
)
def test_a_true_report_is_released(made, answer):
    assert codes(answer, "Yes, go ahead.", made) == set()


@pytest.mark.parametrize("name", ["TX10311{}", "TX-104{}", "8821{}"])
def test_the_amounts_of_other_records_do_not_add_up_to_that_of_a_named_record(name):
    amounts = [600.19, 945.51, 654.68, 12.4]
    records = [{"id": name.format(number), "amount": amount} for number, amount in enumerate(amounts)]
    listed, first = call("list_orders", {"orders": records}), name.format(0)
    for answer, expected in [
        (f"Order {first} was a payment of $600.19 for your account.", set()),
        (f"Order {first} was a payment of $1600.19 for your account.", {"FIGURE_ABSENT"}),
        (f"Order {first} has a total of $1600.19.", {"FIGURE_ABSENT"}),
        (f"Apart from order {first}, you paid $1,612.59.", set()),
        (f"The total of order {first} and the next order is $1,545.70.", set()),
    ]:
        assert {code for code in codes(answer, "What did I pay?", listed) if "FIGURE" in code} == expected


@pytest.mark.parametrize("cannot", ["can't", "CAN'T"])
def test_a_name_is_placed_rightly_after_a_contraction(cannot):
    values = SourceValues([fields_of('{"shop": "Harbor Books"}')])
    text = f"You {cannot} pay Harbor Books today"
    assert [text[slice(*span)] for span, _ in values.names_in(text)] == ["Harbor Books"]
