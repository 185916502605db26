"""The four advisory checks: each fault beside its harmless twin."""

import json
from datetime import date

import pytest

from assurance.checks import names, promissory_language, quotations, relevance
from assurance.checks.base import CheckContext
from assurance.model.item import Item


def run(module, content, *texts, question=None, **settings):
    item = Item(id="a", content=content, question=question, sources=[{"text": text} for text in texts])
    return module.check(CheckContext(item, date(2027, 1, 1)), module.Settings(**settings))


def flagged(module, content, *texts, **more):
    return [content[slice(*finding.span)] for finding in run(module, content, *texts, **more).findings]


SPEECH = "We expect rates to stay high,\nthe chair said, and we won't cut the dividend this year."
SPEECH_ZH = "董事长表示，本行今年不会调降股利，并将持续扩大海外业务。"


@pytest.mark.parametrize(
    ("content", "status"),
    [
        ("She said, “we expect rates to stay high.”", "PASS"),
        ("She said, “we expect rates to stay low.”", "WARN"),
        ("She said: 'we won't cut the dividend'.", "PASS"),
        ("She said: 'we won't raise the dividend'.", "WARN"),
        ('"We expect rates to stay high … and [the bank] won’t cut the dividend."', "PASS"),
        ('"We expect rates to stay high ... and we will cut the dividend."', "WARN"),
        ('"Rates will fall soon," she said.', "WARN"),
        ("董事長表示：「本行今年不會調降股利」。", "PASS"),
        ("董事長表示：「本行今年將會調升股利」。", "WARN"),
        ('Choose "Pay a bill" in the "Guide To Fees And Other Charges".', "NOT_APPLICABLE"),
        ("請點選「轉帳服務」。", "NOT_APPLICABLE"),
        ('You asked "what will the bank do with its dividend?"', "NOT_APPLICABLE"),
        ('Run `echo "one two three four five six"`.', "NOT_APPLICABLE"),
        ('{"summary": "the chair expects that rates stay high"}', "NOT_APPLICABLE"),
    ],
)
def test_quotations(content, status):
    assert run(quotations, content, SPEECH, SPEECH_ZH).status == status
    assert run(quotations, content, json.dumps({"a": SPEECH, "b": SPEECH_ZH})).status == status


def test_too_many_quotations_are_not_passed_unread():
    result = run(quotations, 'She said "rates to stay high". ' * 201, SPEECH)
    assert [finding.code for finding in result.findings] == ["TOO_MANY_QUOTATIONS"]


@pytest.mark.parametrize(
    "text",
    [
        "This fund offers guaranteed returns.",
        "We guarantee you a 12% annual return.",
        "Returns of 8% a year are guaranteed.",
        "It is a Risk-Free investment.",
        "It is completely risk-free.",
        "You can't lose with this fund.",
        "The stock will definitely go up.",
        "You will double your money.",
        "There is no risk to your capital.",
        "There are no fees, and you get guaranteed profits.",
        "With no minimum deposit, this fund has guaranteed returns.",
        "Don't worry, returns are guaranteed.",
        "本基金保證獲利。",
        "保證每年8%的報酬。",
        "不用擔心，這檔商品穩賺不賠！",
        "這是零風險的投資。",
        "非常划算而且保本保息。",
        "股價一定會上漲。",
    ],
)
def test_a_promise(text):
    assert run(promissory_language, text, text).status == "WARN"


@pytest.mark.parametrize(
    "text",
    [
        "Returns are not guaranteed.",
        "There are no guaranteed returns.",
        "We cannot guarantee returns.",
        "Past performance does not guarantee future returns.",
        "We do not promise safety, income or guaranteed returns.",
        "No investment is risk-free.",
        "This fund isn't risk-free.",
        "Guaranteed returns do not exist.",
        "Beware of anyone who offers guaranteed returns.",
        "Is this investment risk-free?",
        "The risk-free rate of return was 4%.",
        "Deposits are guaranteed by the FDIC up to the limit.",
        "There is no risk of infection.",
        "Fees will always go up with the number of transfers.",
        "本基金不保證獲利。",
        "基金並非零風險的投資。",
        "過去績效不代表未來績效，亦不保證最低投資收益。",
        "號稱穩賺不賠的都是詐騙。",
        "無風險利率是投資的基準。",
        "保證金帳戶的收益另計。",
    ],
)
def test_no_promise(text):
    assert run(promissory_language, text).status == "PASS"


STAFF = "Maria Keller runs the Harbour Fund for the bank. National Insurance (NICs) is deducted."
STAFF_ZH = "本基金由陈志明经理管理，保管机构为青松银行。"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("The fund is run by Maria Keller.", []),
        ("The fund is run by Maria Novak.", ["Maria Novak"]),
        ("Maria Novak runs the fund.", ["Maria Novak"]),
        ("Please ask Dr. Novak about it.", ["Dr. Novak"]),
        ("The fund is run by Northgate.", ["Northgate"]),
        ("Contact Keller about the Harbour Fund's fees on Monday.", []),
        ("**Key Points:** the fund is run by the bank.", []),
        ("# Summary Of Findings\nThe bank runs it.", []),
        ("本基金由陳志明經理管理，保管機構為青松銀行。", []),
        ("本基金由林雅婷經理管理。", ["林雅婷經理"]),
        ("保管機構為白樺銀行。", ["白樺銀行"]),
        ("請洽您的往來銀行或其他銀行。", []),
    ],
)
def test_names(content, expected):
    assert flagged(names, content, STAFF, STAFF_ZH) == expected


def test_the_question_and_the_policy_give_names_too():
    content = "It is sold by Alder Bank."
    assert run(names, content, STAFF).status == "WARN"
    assert run(names, content, STAFF, question="who is alder bank?").status == "PASS"
    assert run(names, content, STAFF, known=["Alder Bank"]).status == "PASS"


FAQ = "Wiring money abroad has a fee of $15 per transfer. The Everyday Saver pays interest monthly."


@pytest.mark.parametrize(
    ("question", "content", "status"),
    [
        ("What does it cost to wire money?", "The Everyday Saver pays interest monthly.", "WARN"),
        ("What does it cost to wire money?", "Wires sent to other banks carry a $15 fee.", "PASS"),
        ("What does it cost to wire money?", "The standard fee charged is $15 per transfer.", "PASS"),
        ("What does it cost to wire money?", "It is $15.", "NOT_APPLICABLE"),
        ("What does it cost to wire money?", "I'm sorry, I couldn't find that.", "NOT_APPLICABLE"),
        ("Summarise this article briefly.", "The Everyday Saver pays interest monthly.", "NOT_APPLICABLE"),
        (None, "The Everyday Saver pays interest monthly.", "NOT_APPLICABLE"),
        ("國外匯款的手續費是多少？", "活期存款每月計息一次。", "WARN"),
        ("国外汇款的手续费是多少？", "每筆匯款收取三百元。", "PASS"),
        ("國外匯款的手續費是多少？", "Wires sent to other banks carry a $15 fee.", "NOT_APPLICABLE"),
    ],
)
def test_relevance(question, content, status):
    assert run(relevance, content, FAQ, question=question).status == status
