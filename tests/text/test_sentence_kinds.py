import json
from math import exp, sqrt

import pytest

from assurance.text.non_claims import claims_in
from assurance.text.sentence_kinds import BIAS, WEIGHTS_FILE, features, kinds_of

WEIGHTS = json.loads(WEIGHTS_FILE.read_bytes())


@pytest.mark.parametrize(
    "sentence",
    ["", "Thanks, Ann.", "I've sent $5!", "謝謝您的耐心。", " ".join(sorted(WEIGHTS, key=WEIGHTS.get))[:600]],
    ids=range(5),
)
def test_the_kinds_are_those_of_the_linear_model(sentence):
    present = features(sentence)
    sums = [sum(WEIGHTS[name][kind] for name in present & WEIGHTS.keys()) for kind in range(5)]
    odds = [exp((WEIGHTS[BIAS][kind] + sums[kind] / sqrt(len(present))) / 100) for kind in range(5)]
    assert list(kinds_of(sentence)) == [value / sum(odds) for value in odds]


def test_a_sentence_in_ascii_is_read_like_any_other():
    for character in map(chr, range(128)):
        sentence = f"Thanks for waiting{character}-{character}BUT your{character}loan is approved"
        assert features(sentence) == features(f"{sentence}·")
        assert claims_in(f"{sentence}~")[:-1] == claims_in(f"{sentence}·")[:-1]
