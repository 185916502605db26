import pytest

from assurance.checks.claim_support.near_copy import difference
from assurance.text.clauses import clauses, may_contrast
from assurance.text.lexicon import senses
from assurance.text.words import terms


@pytest.mark.parametrize(
    ("sentence", "denied"),
    [
        ("It has a bonus and does not include parking.", "parking"),
        ("Parking is not available, but there is a bonus.", "parking"),
        ("Parking isn't offered; a bonus is.", "parking"),
        ("A bonus with no parking", "parking"),
        ("Parking is prohibited.", "parking"),
        ("Parking is turned off.", "parking"),
        ("Parking: no", "parking"),
        ("It has no bonus or parking.", "bonus parking"),
        ("Parking is not prohibited.", ""),
        ("It offers not only parking.", ""),
        ("No, parking is available.", ""),
        ("A bonus of no more than $5", ""),
        ("有紅利，但不提供停車。", "停車"),
        ("不同的停車方案", ""),
    ],
)
def test_what_a_sentence_denies(sentence, denied):
    watched = set(senses(terms("bonus parking 停車")))
    assert {sense for clause in clauses(sentence) for sense in clause.denied} & watched == set(
        senses(terms(denied))
    )
    assert may_contrast(sentence) or not denied


@pytest.mark.parametrize("sentence", ["If you do not pay", "Parking is not specified", "若未繳款"])
def test_a_condition_or_a_gap_takes_no_stand(sentence):
    assert clauses(sentence)[0].unknown


@pytest.mark.parametrize("sentence", ["但是", "而且。", "()"])
def test_a_text_that_only_joins_has_no_clause(sentence):
    assert clauses(sentence) == []


@pytest.mark.parametrize("sentence", ["You DON'T pay a fee", "Unpaid.", "The bill is UNPAID"])
def test_letter_case_hides_no_denial(sentence):
    assert may_contrast(sentence) and clauses(sentence)[0].denied
    assert terms(sentence) == terms(sentence.lower())


@pytest.mark.parametrize("both", ["不僅", "不仅"])
def test_not_only_denies_nothing_in_either_script(both):
    assert difference(f"本卡{both}提供旅遊保險", "本卡提供旅遊保險") == ""
