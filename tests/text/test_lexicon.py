from assurance.text import lexicon
from assurance.text.lexicon import senses, senses_among
from assurance.text.words import terms


def test_a_sense_stands_for_itself():
    every = senses(list(lexicon._SENSES))
    assert senses(every) == every


def test_a_wanted_sense_is_found_under_any_of_its_synonyms():
    (rise,) = senses(terms("grew"))
    texts = [frozenset(terms(text)) for text in ("Loans rose.", "Loans increased.", "Loans fell.")]
    assert senses_among(texts, {rise}) == [{rise}, {rise}, set()]
