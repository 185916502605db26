"""Split a sentence into clauses, and read what each affirms, denies, and says of a pair of opposites."""

import re
from typing import NamedTuple

from assurance._util.cache import bounded_cache
from assurance.languages import CHINESE, ENGLISH, LANGUAGES
from assurance.text.lexicon import ANTONYM_GROUPS, LIGHT, LIGHT_CHARACTERS, MOVEMENTS, senses
from assurance.text.normalize import fold
from assurance.text.words import has_han, listed_terms, one_script, stem, terms, words

_VERBS = ENGLISH.pattern("clauses.verbs")
_BREAK = re.compile(ENGLISH.pattern("clauses.break_between_words"))
_NO_SUBJECT = re.compile(rf"\W*(?:also |only |it |they )?(?:{_VERBS}(?:n't)?|\w+ed)\b")
_VERB = re.compile(rf" {_VERBS}(?:n't)?\b")
_SUPPOSES = re.compile(LANGUAGES.pattern("clauses.supposes"))
_HAN_BREAK = re.compile(CHINESE.pattern("clauses.break_between_characters"))
_HAN_SUBJECT = re.compile(CHINESE.pattern("clauses.topic"))
_NEGATORS = frozenset(ENGLISH.words("clauses.negators"))
_DENIALS = frozenset(ENGLISH.words("clauses.denials"))
NEGATION = re.compile(LANGUAGES.pattern("clauses.negation", negators="|".join(sorted(_NEGATORS))))
"""A pattern for any negation in lower-case text, for callers that need not know what is negated."""
_CUES = _NEGATORS | _DENIALS
_MAY_DENY = _CUES.union(ENGLISH.words("clauses.weak_denials"))
_BE = frozenset(ENGLISH.words("clauses.be"))
_NEGATIVE_PREFIX = re.compile(ENGLISH.pattern("clauses.negative_prefix"))
_HAS_PREFIX = re.compile(ENGLISH.pattern("clauses.has_prefix"))
_FREE_ALONE = re.compile(ENGLISH.pattern("clauses.free_alone"))
"""Unlike the heading "Free transfers", a cell that is just "Free" denies a fee."""
_OUT_OF = re.compile(ENGLISH.pattern("clauses.out_of"))
# Phrases that mean a different status than their single words do.
_STATUS_PHRASES = [
    (phrase, meant)
    for meant, phrases in ENGLISH.table("clauses.status_phrases").items()
    for phrase in phrases
]
_OFF = re.compile(ENGLISH.pattern("clauses.off"))
_DOUBTS = frozenset(ENGLISH.words("clauses.near_denials"))
_NOT_A_DENIAL = re.compile(ENGLISH.pattern("clauses.not_a_denial"))
_UNKNOWN = re.compile(ENGLISH.pattern("clauses.unknown"))
_HAN_NEGATOR = re.compile(CHINESE.pattern("clauses.negator"))
_HAN_OPPOSITE = re.compile(
    f"({'|'.join(sorted((word for word in ANTONYM_GROUPS if not word.isascii()), key=len, reverse=True))})"
)
PRESENT = frozenset(senses(listed_terms("clauses.present")))
FEE = senses(["fee"])[0]

Side = tuple[int, int]
_SAME_TOPIC = CHINESE.words("clauses.same_topic")
(_WHETHER,) = CHINESE.words("clauses.whether")


class Clause(NamedTuple):
    text: str
    senses: list[str]
    denied: frozenset[str]
    """The senses that a negation governs."""
    focus: frozenset[str]
    """The denied senses that are nearest to the negation. Empty if the clause has no negation."""
    sides: frozenset[Side]
    """See `lexicon.ANTONYM_GROUPS`."""
    negations: int
    gratis: bool
    """Whether its only negation is that something is free, which denies a fee."""
    doubts: frozenset[str]
    """Its words such as "only" or "avoid", which can restate a negation."""
    unknown: bool
    """Whether the clause supposes something or calls it unknown, and so neither affirms nor denies it."""


def may_contrast(sentence: str, *, sides: bool = True) -> bool:
    """Return whether the sentence may have a negation or, with `sides`, a word that has an opposite.

    This quick test saves splitting most sentences into clauses.
    """
    if has_han(sentence):
        return True
    clause_words = words(sentence)
    if not _MAY_DENY.isdisjoint(clause_words):
        return True
    if sides and not (
        ANTONYM_GROUPS.keys().isdisjoint(clause_words)
        and MOVEMENTS.keys().isdisjoint(map(stem, clause_words))
    ):
        return True
    return bool(_HAS_PREFIX.search(f" {sentence.lower()}"))


@bounded_cache(100_000)
def clauses(sentence: str) -> list[Clause]:
    text = fold(sentence).lower()
    if has_han(text):
        parts = list(filter(str.strip, _HAN_BREAK.split(one_script(text))))
        topic = _HAN_SUBJECT.match(parts[0]) if parts else None
        return [
            _chinese(f"{topic[0]} {part}" if topic and part[0] in _SAME_TOPIC else part) for part in parts
        ]
    parsed: list[Clause] = []
    subject = ""
    for part in filter(str.strip, _BREAK.split(text)):
        if parsed and _NO_SUBJECT.match(part):
            if not subject and (verb := _VERB.search(parsed[0].text, 0, 60)):
                subject = parsed[0].text[: verb.start()]
            part = f"{subject} {part}"
        clause = _english(part)
        # "Not without a passport" means that a passport is required.
        if parsed and parsed[-1].focus and part.startswith("without"):
            parsed[-1], clause = parsed[-1]._replace(unknown=True), clause._replace(unknown=True)
        parsed.append(clause)
    return parsed


def _english(text: str) -> Clause:
    plain = _NEGATIVE_PREFIX.sub("not ", text) if _HAS_PREFIX.search(" " + text) else text
    if " off" in plain:
        plain = _OFF.sub(r"\1 disabled", plain)
    if "out of " in plain:
        plain = _OUT_OF.sub("not in ", plain)
    for phrase, status in _STATUS_PHRASES:
        plain = plain.replace(phrase, status)
    clause_words = words(plain)
    negative = not _CUES.isdisjoint(clause_words)
    if (negative or "free" in clause_words) and _NOT_A_DENIAL.search(plain):
        clause_words = words(_NOT_A_DENIAL.sub(" ", plain))
    if negative and "no longer" in plain:
        clause_words = [word for word in clause_words if word != "longer"]
    stems = list(map(stem, clause_words))
    sides = frozenset(filter(None, [*map(ANTONYM_GROUPS.get, clause_words), *map(MOVEMENTS.get, stems)]))
    cues = [index for index, word in enumerate(clause_words) if word in _CUES] if negative else []
    for index in cues:
        stems[index] = ""
    meant = senses(list(filter(None, stems)))
    denied: list[str] = []
    focus: list[str] = []
    gratis = not cues and ("free" in clause_words or "complimentary" in clause_words)
    # "Not prohibited" denies nothing.
    if cues and not (len(cues) == 2 and cues[1] - cues[0] <= 2 and clause_words[cues[1]] in _DENIALS):
        denied, focus = _scope(clause_words, stems, cues[0])
    elif gratis:
        meant = [sense for sense in meant if sense != "free"] + [FEE]
        denied = focus = [FEE]
    is_table_heading = "|" in text and not _FREE_ALONE.search(text)
    unknown = bool(
        (gratis and is_table_heading)
        or _SUPPOSES.match(text)
        or ((cues or "un" in text or "whether" in text) and _UNKNOWN.search(text))
    )
    return Clause(
        text,
        meant,
        frozenset(denied),
        frozenset(focus),
        sides,
        len(cues) + gratis,
        gratis,
        _DOUBTS.intersection(clause_words),
        unknown,
    )


def _scope(clause_words: list[str], stems: list[str], index: int) -> tuple[list[str], list[str]]:
    """Return the senses that the negation at `index` denies, and its focus.

    "Is not offered" denies the subject.
    """
    before, after = (senses(list(filter(None, part))) for part in (stems[:index], stems[index:]))
    passive = not _BE.isdisjoint(clause_words[max(index - 2, 0) : index]) and clause_words[index] not in (
        "no",
        "without",
    )
    of_presence = clause_words[index] in _DENIALS or not PRESENT.isdisjoint(after[:2])
    if not after or (of_presence and (passive or not _weighty(after))):
        return before + after, _weighty(before) or _weighty(after) or before + after
    return after, _weighty(after)[:2] or after[:1]


def _weighty(meant: list[str]) -> list[str]:
    return [sense for sense in meant if sense not in LIGHT and sense not in PRESENT]


def _chinese(text: str) -> Clause:
    # Split off words such as 增加, so that they form no character pairs that their opposites would lack.
    pieces = _HAN_OPPOSITE.split(text)
    parts = _HAN_NEGATOR.split(" ".join(pieces))
    before = senses(terms(" ".join(parts[:-1]))) if len(parts) > 1 else []
    after = senses(terms(parts[-1]))
    denied: list[str] = []
    focus: list[str] = []
    if len(parts) > 1:
        weighty = [sense for sense in _weighty(after) if not LIGHT_CHARACTERS.issuperset(sense)]
        denied = after if weighty else before + after
        focus = weighty[:4] or before[-3:]
    sides = frozenset(map(ANTONYM_GROUPS.__getitem__, pieces[1::2]))
    unknown = _WHETHER in text or bool(_SUPPOSES.match(text))
    return Clause(
        text,
        before + after,
        frozenset(denied),
        frozenset(focus),
        sides,
        len(parts) - 1,
        False,
        frozenset(),
        unknown,
    )
