import subprocess
import sys

import pytest

from assurance.text.lexicon import senses
from assurance.text.words import compounds, terms


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("The fees were charged.", "a FEE, charging"),
        ("Deposits rose", "deposit rises"),
        ("It can’t renew", "renew"),
        ("ｃａｆé", "cafe"),
        ("客戶辦理貸款", "客户办理贷款"),
        ("帳戶", "账户"),
        ("costs 1,200.50 at 9am", "cost"),
    ],
)
def test_spellings_give_the_same_terms(one, other):
    assert terms(one) == terms(other) != []


def test_chinese_terms_are_pairs_that_stop_at_particles():
    assert terms("ATM的轉帳上限") == ["atm", "转账", "账上", "上限"]


def test_synonyms_share_a_sense_across_languages_and_opposites_do_not():
    fee, charge, rise, fall, chinese = senses(terms("fee charges rose fell 費用"))
    assert fee == charge == chinese
    assert rise != fall


def test_compounds():
    assert compounds("take out") == terms("takeout")


def test_english_does_not_load_the_chinese_converter():
    code = "import sys, assurance.text.words as w; w.terms('café'); sys.exit('opencc' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
