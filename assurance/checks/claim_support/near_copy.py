"""Find sentences that copy a passage except for a negation, one term, or the order of two parties.

No list of opposites is needed: if everything else is copied, any different term changes the statement.
"""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from assurance._util.cache import bounded_cache
from assurance.languages import ENGLISH, LANGUAGES
from assurance.text.figures.lexicon import UNITS
from assurance.text.lexicon import GENERAL, LIGHT, LIGHT_CHARACTERS, senses
from assurance.text.normalize import fold
from assurance.text.words import FIRST_HAN, has_han, one_script, stem, terms, words

MAX_TOKENS = 80
NOT = "not"
_COVERS = 0.7
_MAX_HAN_TOKENS = 20
"""A longer Chinese sentence with two other characters is more often a rewording than an error."""

_NEGATORS = dict.fromkeys(LANGUAGES.words("copies.negators"), NOT)
_SKIPPED = frozenset(ENGLISH.words("copies.skipped_words"))
_NOT_A_DIFFERENCE = re.compile(LANGUAGES.pattern("copies.not_a_difference"))
_HAN_TOKEN = re.compile(r"[a-z]+|\d+|[㐀-鿿]")
_HAN_SKIPPED = frozenset(LANGUAGES.words("copies.skipped_characters"))
_NEXT_STATEMENT = frozenset(LANGUAGES.words("copies.next_statement"))
_JOINS = frozenset(LANGUAGES.words("copies.joins"))


@bounded_cache(50_000)
def _tokens(sentence: str) -> list[str]:
    text = _NOT_A_DIFFERENCE.sub(" ", one_script(fold(sentence).lower())).replace("cannot", "can not")
    if has_han(text):
        return [
            _NEGATORS.get(token, token) for token in _HAN_TOKEN.findall(text) if token not in _HAN_SKIPPED
        ]
    return senses([_NEGATORS.get(word) or stem(word) or word for word in words(text) if word not in _SKIPPED])


def difference(sentence: str, passage: str) -> str | None:
    """Return how a near copy differs: `negation`, `one_term` or `order`, or "" for a true copy.

    None if the sentence is no copy of the passage or of a part of it.
    """
    ours, theirs = _tokens(sentence), _tokens(passage)
    if not 1 < len(ours) <= MAX_TOKENS or len(theirs) > 2 * MAX_TOKENS:
        return None
    if ours == theirs:
        return ""
    # The tokens that the passage lacks must all be part of the one change.
    lacking = [token for token in ours if token not in theirs]
    if len(lacking) > (2 if max(ours) >= FIRST_HAN else 1):
        return None
    if not lacking and _is_swapped(ours, theirs):
        return "order"
    steps = SequenceMatcher(None, ours, theirs, autojunk=False).get_opcodes()
    changes = []
    for index, (kind, start, end, first, last) in enumerate(steps):
        our_part, their_part = ours[start:end], theirs[first:last]
        if kind == "equal":
            continue
        if not our_part and their_part[-1] in _NEXT_STATEMENT and NOT not in their_part:
            continue  # Of "wires cost $40 and are final", a sentence may take the second part alone.
        # The passage may begin earlier and go on longer than the sentence.
        size = len(our_part) or 1
        their_part = (
            their_part[-size:] if index == 0 else their_part[:size] if index == len(steps) - 1 else their_part
        )
        if our_part or 0 < index < len(steps) - 1 or their_part == [NOT] * (index == 0):
            changes.append((our_part, their_part))
    if len(changes) != 1:
        return None if changes else ""
    change = _kind(*changes[0], ours, theirs)
    # One different term means little if the sentence takes only a few words from a much longer passage.
    covers = len(ours) >= _COVERS * len(theirs)
    return change if covers or (change == "negation" and NOT not in (ours[0], theirs[0])) else None


def _kind(
    our_part: list[str], their_part: list[str], ours: Sequence[str], theirs: Sequence[str]
) -> str | None:
    if our_part + their_part == [NOT]:
        return "negation"
    is_chinese = any(token >= FIRST_HAN for token in our_part)
    if (
        not (our_part and their_part)
        or max(len(our_part), len(their_part)) > (2 if is_chinese else 1)
        or NOT in our_part + their_part
    ):
        return None
    if any(token[0].isdigit() for token in our_part + their_part):
        return None  # The figures are compared by themselves.
    if is_chinese:
        pair = senses(["".join(our_part), "".join(their_part)])
        is_light = (
            any(map(LIGHT_CHARACTERS.issuperset, (our_part, their_part)))
            or not LIGHT.isdisjoint(pair)
            or pair[0] == pair[1]
        )
        return "one_term" if not is_light and 4 * len(our_part) <= len(ours) <= _MAX_HAN_TOKENS else None
    our_term, their_term = our_part[0], their_part[0]
    if our_term in UNITS and their_term in UNITS and UNITS[our_term] == UNITS[their_term]:
        return None
    is_respelt = (
        our_term[:4] == their_term[:4] or our_term.startswith(their_term) or their_term.startswith(our_term)
    )
    if (
        not (terms(our_term) and terms(their_term))
        or is_respelt
        or (_is_vague(our_term) and _is_vague(their_term))
    ):
        return None
    return "one_term" if sum(bool(terms(token)) for token in ours) > 1 and our_term not in theirs else None


def _is_vague(term: str) -> bool:
    return term in LIGHT or term in GENERAL


def _is_swapped(ours: list[str], theirs: list[str]) -> bool:
    """Return whether two parties have changed places, unless "and" or "or" makes their order irrelevant."""
    tokens, starts = sorted(ours), range(len(theirs) - len(ours) + 1)
    start = next((index for index in starts if sorted(theirs[index : index + len(ours)]) == tokens), None)
    if start is None or (theirs := theirs[start : start + len(ours)]) == ours:
        return False
    differing = [index for index in range(len(ours)) if ours[index] != theirs[index]]
    ours, theirs = (side[differing[0] : differing[-1] + 1] for side in (ours, theirs))
    for first_size in range(1, 5):
        for last_size in range(1, 5):
            first, between, last = ours[:first_size], ours[first_size:-last_size], ours[-last_size:]
            if (
                between
                and theirs == last + between + first
                and terms(" ".join(first))
                and terms(" ".join(last))
            ):
                return not _JOINS.issuperset(between)
    return False
