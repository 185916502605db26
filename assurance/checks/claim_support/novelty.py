"""Measure how much of a statement is in words that no source has."""

import re
from math import sqrt
from typing import NamedTuple

from assurance.checks.claim_support.index import ROOT_LETTERS, Index
from assurance.checks.claim_support.json_fields import JsonFieldIndex
from assurance.checks.segmentation import Statement
from assurance.text.lexicon import GENERAL, LIGHT, LIGHT_CHARACTERS, TOPICS, senses
from assurance.text.words import FIRST_HAN, NAME, terms

_LISTED = re.compile(r"(?:,| and| or) (?:an? |the )?([\w-]+(?: [\w-]+){0,2})(?=[,.]| and | or |$)")
_ENDING = 5


class Novelty(NamedTuple):
    features: dict[str, float]
    new: set[str]
    """The specific words that are in neither the sources nor the question."""


def in_words(
    statement: Statement, meant: set[str], asked: set[str], records: JsonFieldIndex | None, index: Index
) -> Novelty:
    """Measure novelty by words."""
    absent = {term for term in meant.difference(index.places) if len(term) > 1}
    if not absent:
        return Novelty({}, absent)
    specific = absent - GENERAL
    # If a field takes a side on a contrast, field_conflicts.py judges the words of that contrast.
    topics = records.by_topic if records and not TOPICS.keys().isdisjoint(specific) else ()
    particular = {term for term in specific if TOPICS.get(term) not in topics and not _akin(term, index)}
    new = particular - asked
    size, known = len(meant) + 1, len(meant) - len(absent)
    features = {
        "general_share": (len(absent) - len(specific)) / size,
        "asked_words": sqrt(len(particular) - len(new)),
    }
    if len(absent) >= 3 and len(absent) > known:
        features["mostly_new"] = 1.0
    if new:
        features["new_words"] = sqrt(len(new))
        features["new_share"] = len(new) / size
        features["new_names"] = sqrt(len(_among(new, NAME, statement)))
        features["new_listed"] = float(bool(_among(new, _LISTED, statement)))
    if len(new) >= 2 and known * 3 <= len(new):
        features["invented"] = 1.0
    return Novelty(features, new)


def _among(new: set[str], pattern: re.Pattern[str], statement: Statement) -> set[str]:
    matches = pattern.findall(statement.text)
    return new.intersection(senses(terms(" ".join(matches)))) if matches else set()


def _akin(term: str, index: Index) -> bool:
    """Return whether the sources have a form of the word with a different stem."""
    forms = (term[2:],) if term.startswith("un") else ("un" + term, "in" + term)
    return term[:ROOT_LETTERS] in index.roots or not index.vocabulary.isdisjoint(forms)


def in_characters(statement: Statement, meant: set[str], asked: set[str], index: Index) -> Novelty:
    """Measure novelty by characters, since a Chinese pair that spans two words is new in any paraphrase."""
    missing = meant.difference(index.places)
    pairs = [term for term in statement.terms if term >= FIRST_HAN]
    read = list(zip(pairs, senses(pairs), strict=True))
    covered = [pair in LIGHT or sense not in missing for pair, sense in read]
    characters = set("".join(pairs)) - LIGHT_CHARACTERS
    absent = characters.difference("".join(pair for pair, known in zip(pairs, covered, strict=True) if known))
    new = absent.difference("".join(pair for pair, sense in read if sense in asked))
    unseen = absent - index.characters
    size = len(characters) + 2
    features = {
        "new_words": sqrt(len(new) / 2),
        "new_share": len(new) / size,
        "new_names": sqrt(
            len((missing - asked).intersection(term for term in statement.terms if term < FIRST_HAN))
        ),
        "new_ending": covered[-_ENDING:].count(False) / _ENDING,
        "asked_share": (len(absent) - len(new)) / size,
        "asked_words": sqrt(len(missing & asked)),
        "unseen": sqrt(len(unseen) / 2),
        "unseen_share": len(unseen) / size,
    }
    if len(unseen) >= 4 and len(new) >= 0.7 * len(characters):
        features["invented"] = 1.0
    return Novelty(features, set())
