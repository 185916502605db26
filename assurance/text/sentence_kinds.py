"""What a sentence does: state a fact, promise, report an action, recap the user's words, or claim nothing.

A linear model over words and pairs of words estimates this, in English and Chinese. Its weights are
written by spikes/fit_sentence_kinds.py. It never sees evidence, so it cannot say that a claim is true.
"""

import re
from functools import cache
from hashlib import sha256
from itertools import pairwise
from math import exp, sqrt
from pathlib import Path
from typing import NamedTuple

import orjson

from assurance._util.cache import bounded_cache
from assurance.text.words import one_script

WEIGHTS_FILE = Path(__file__).with_suffix(".json")
BIAS = ""
"""The feature that every sentence has."""

_TOKEN = re.compile(r"[a-z]+(?:'[a-z]+)?|[㐀-鿿?!,:$%]|0")
_NUMBER = re.compile(r"[a-z]*\d[a-z\d]*(?:[.,:/-]\d+)*")
_MAX_CHARS = 600


class Kinds(NamedTuple):
    """The probability of each kind. They add up to one."""

    none: float
    """A greeting, question, request, offer, refusal, plan, heading or expression of empathy."""
    recap: float
    action: float
    promise: float
    fact: float


FACT = Kinds(0, 0, 0, 0, 1)


def features(sentence: str) -> set[str]:
    """The words and neighbouring pairs of a folded sentence. Each Chinese character counts as a word."""
    tokens = _TOKEN.findall(_NUMBER.sub("0", one_script(sentence).lower()))
    return {*tokens, *map(" ".join, pairwise(["^", *tokens, "^"]))}


@cache
def _weights() -> dict[str, list[int]]:
    """For each feature, its weight for each kind, in hundredths."""
    weights: dict[str, list[int]] = orjson.loads(WEIGHTS_FILE.read_bytes())
    return weights


@cache
def digest() -> str:
    return sha256(WEIGHTS_FILE.read_bytes()).hexdigest()


@bounded_cache(500_000)
def kinds_of(sentence: str) -> Kinds:
    """The kinds of a folded sentence or clause. One of unusual length is taken for a fact."""
    if len(sentence) > _MAX_CHARS:
        return FACT
    weights, found = _weights(), features(sentence)
    scale = sqrt(len(found)) or 1
    known = [[0] * len(FACT), *filter(None, map(weights.get, found))]
    totals = map(sum, zip(*known, strict=True))
    odds = [exp((bias + total / scale) / 100) for bias, total in zip(weights[BIAS], totals, strict=True)]
    whole = sum(odds)
    return Kinds(*(one / whole for one in odds))


def is_known_word(word: str) -> bool:
    """Whether the model has met this word, in small letters, in its English sentences."""
    return word in _weights()
