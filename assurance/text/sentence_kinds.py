"""What a sentence does: state a fact, promise, report an action, recap the user's words, or claim nothing.

A linear model over words and pairs of words estimates this, in English and Chinese. Its weights are
written by spikes/fit_sentence_kinds.py. It never sees evidence, so it cannot say that a claim is true.
"""

import re
from collections.abc import Container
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

_NUMBER = r"[a-z]*+\d[a-z\d]*(?:[.,:/-]\d+)*"
_TOKEN = re.compile(rf"([a-z]++(?!\d)(?:'[a-z]++(?!\d))?|[㐀-鿿?!,:$%])|{_NUMBER}")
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
    """Return the words and word pairs of a folded sentence. Each Chinese character counts as a word."""
    tokens = [word or "0" for word in _TOKEN.findall(one_script(sentence).lower())]  # Each number is "0".
    return {*tokens, *map(" ".join, pairwise(["^", *tokens, "^"]))}


@cache
def _weights() -> dict[str, list[int]]:
    """Load each feature's weight for each kind, in hundredths."""
    weights: dict[str, list[int]] = orjson.loads(WEIGHTS_FILE.read_bytes())
    return weights


@cache
def digest() -> str:
    return sha256(WEIGHTS_FILE.read_bytes()).hexdigest()


@bounded_cache(500_000)
def kinds_of(sentence: str) -> Kinds:
    """Return the probability of each kind for a folded sentence or clause.

    A very long text counts as a fact.
    """
    if len(sentence) > _MAX_CHARS:
        return FACT
    weights, present = _weights(), features(sentence)
    scale = sqrt(len(present)) or 1
    by_kind = zip(weights[BIAS], *filter(None, map(weights.get, present)), strict=True)
    odds = [exp((bias + sum(kind_weights) / scale) / 100) for bias, *kind_weights in by_kind]
    total = sum(odds)
    return Kinds._make([value / total for value in odds])


def known_words() -> Container[str]:
    """Return the lower-case words that the model saw in its English training sentences."""
    return _weights()
