"""Synonyms and opposites of a few everyday words. Each word has only one sense."""

from collections.abc import Iterable

from assurance.languages import LANGUAGES
from assurance.text.words import listed_terms, stem

LIGHT = listed_terms("meanings.light")
"""Terms that only introduce, report or connect. An answer may add them without adding a fact."""
LIGHT_CHARACTERS = frozenset(LANGUAGES.words("meanings.light_characters"))


def _sides_by_topic() -> list[list[tuple[str, ...]]]:
    topics: dict[str, list[tuple[str, ...]]] = {}
    for name, words in LANGUAGES.table("meanings.opposites").items():
        topics.setdefault(name.partition("-")[0], []).append(words)
    return list(topics.values())


def _term(word: str) -> str:
    return stem(word) if word.isascii() else word


ANTONYM_GROUPS: dict[str, tuple[int, int]] = {
    word: (topic, side)
    for topic, sides in enumerate(_sides_by_topic())
    for side, words in enumerate(sides)
    for word in words
}
"""For each word that has an opposite, the number of its topic and of its side in that topic."""
MOVEMENTS = {_term(word): side for word, side in ANTONYM_GROUPS.items() if side[0] <= 1}
"""The topic and side of each word for a change, by stem.

Other words are not safe to stem: "closes at five" does not mean the status "closed".
"""


_NO_SYNONYM = listed_terms("meanings.no_synonym")


def _senses() -> dict[str, str]:
    senses: dict[str, str] = {}
    for group in (
        *LANGUAGES.table("meanings.synonyms").values(),
        *LANGUAGES.table("meanings.opposites").values(),
    ):
        members = [
            term
            for word in group
            if (term := _term(word)) and term not in senses and term not in LIGHT and term not in _NO_SYNONYM
        ]
        head = senses.get(_term(group[0]))
        senses |= dict.fromkeys(members, head or next(iter(members), ""))
    return senses


_SENSES = _senses()
GENERAL = frozenset(_SENSES.get(term, term) for term in listed_terms("meanings.general"))
"""The senses of abstract words and of words of opinion."""
_SPELLINGS: dict[str, list[str]] = {}
for _word, _sense in _SENSES.items():
    _SPELLINGS.setdefault(_sense, []).append(_word)


TOPICS = {_SENSES.get(_term(word), _term(word)): topic for word, (topic, _) in ANTONYM_GROUPS.items()}
"""The topic of each sense that has opposites."""
CHANGE = frozenset(_SENSES[word] for word in ("rise", "fall"))


def senses(found: list[str] | frozenset[str] | set[str]) -> list[str]:
    """Return the sense of each term, which is the one term that stands for all its synonyms."""
    return list(map(_SENSES.get, found, found))


def weighty_senses(found: Iterable[str]) -> set[str]:
    """Return the senses of the terms that are not light."""
    return {_SENSES.get(term, term) for term in found if term not in LIGHT}


def senses_among(texts: Iterable[frozenset[str]], wanted: set[str]) -> list[frozenset[str]]:
    """Return, for the terms of each text, those of their senses that are wanted."""
    spellings = frozenset(with_synonyms(wanted))
    return [
        found if found <= wanted else frozenset(map(_SENSES.get, found, found))
        for found in map(spellings.intersection, texts)
    ]


def with_synonyms(meant: set[str]) -> set[str]:
    """Return every term that has one of these senses."""
    return meant.union(*map(_SPELLINGS.__getitem__, meant & _SPELLINGS.keys()))
