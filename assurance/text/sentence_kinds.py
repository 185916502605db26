"""What a sentence does: state a fact, promise, report an action, recap the user's words, or claim nothing.

A linear model over words and pairs of words estimates this, in English and Chinese. Its weights are
written by spikes/fit_sentence_kinds.py. It never sees evidence, so it cannot say that a claim is true.
"""

import re
import struct
import sys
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
_SIMPLE = re.sub(rb"[0-9'?!:$%]", b"#", re.sub(rb"[^a-z,0-9'?!:$%]", b" ", bytes(range(256)).lower()))
"""A table that keeps letters and commas, and writes `#` for each character that only `_TOKEN` can read."""
_MAX_CHARS = 600
_LANES = struct.Struct("<5I")
"""A feature's five weights share one integer, so that one addition adds them all."""
_ZERO = 1 << 29
"""What each lane starts from, so that a negative sum borrows nothing from the next lane."""

_Feature = str | tuple[str, str]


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
    return {feature if isinstance(feature, str) else " ".join(feature) for feature in _features(sentence)}


def _features(sentence: str) -> set[_Feature]:
    tokens = _tokens(sentence)
    return {*tokens, *pairwise(["^", *tokens, "^"])}


def _tokens(sentence: str) -> list[str]:
    if sentence.isascii() and "#" not in (simple := sentence.encode().translate(_SIMPLE).decode()):
        return simple.replace(",", " , ").split()
    return [word or "0" for word in _TOKEN.findall(one_script(sentence).lower())]  # Each number is "0".


@cache
def _model() -> tuple[list[int], dict[_Feature, int]]:
    """Load the bias of each kind, and each feature's weights in `_LANES`. All are in hundredths."""
    stored: dict[str, list[int]] = orjson.loads(WEIGHTS_FILE.read_bytes())
    biases, weights = stored.pop(BIAS), dict[_Feature, int]()
    for name, by_kind in stored.items():
        first, _, second = map(sys.intern, name.partition(" "))
        weights[(first, second) if second else first] = _in_lanes(*by_kind)
    return biases, weights


def _in_lanes(none: int, recap: int, action: int, promise: int, fact: int) -> int:
    return none + (recap << 32) + (action << 64) + (promise << 96) + (fact << 128)


_ZEROS = _in_lanes(*[_ZERO] * len(FACT))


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
    (biases, weights), present = _model(), _features(sentence)
    lanes = sum(filter(None, map(weights.get, present)), _ZEROS).to_bytes(_LANES.size, "little")
    sums, scale = _LANES.unpack(lanes), sqrt(len(present))
    none = exp((biases[0] + (sums[0] - _ZERO) / scale) / 100)
    recap = exp((biases[1] + (sums[1] - _ZERO) / scale) / 100)
    action = exp((biases[2] + (sums[2] - _ZERO) / scale) / 100)
    promise = exp((biases[3] + (sums[3] - _ZERO) / scale) / 100)
    fact = exp((biases[4] + (sums[4] - _ZERO) / scale) / 100)
    total = sum((none, recap, action, promise, fact))
    return Kinds(none / total, recap / total, action / total, promise / total, fact / total)


@cache
def known_words() -> Container[str]:
    """Return the lower-case words that the model saw in its English training sentences."""
    return frozenset(feature for feature in _model()[1] if isinstance(feature, str))
