"""Extra measures for a turn of a conversation, where an agent says most things in its own words.

New words mean little there. So these measures look at the kind of sentence, at each of its clauses, and at
the states of the records that it mentions.
"""

import re
from collections.abc import Sequence
from math import sqrt

from assurance.checks.claim_support.index import Index
from assurance.checks.evidence import SourcePassage
from assurance.checks.segmentation import Statement
from assurance.languages import LANGUAGES
from assurance.text.clauses import Clause, clauses
from assurance.text.lexicon import LIGHT, senses, senses_among
from assurance.text.sentence_kinds import known_words
from assurance.text.words import stem, words

_STATES_A_RULE = re.compile(LANGUAGES.pattern("claims.states_a_rule"), re.IGNORECASE)
_MAX_CLAUSES = 8
_CLEAR_GAP = 0.45


def by_kind(
    statement: Statement, features: dict[str, float], nearest: Sequence[frozenset[str]], *, is_done: bool
) -> dict[str, float]:
    """Return the measures that depend on the kind of sentence.

    New words matter most in a promise or a rule, and least in a sentence that may claim nothing. `nearest`
    are the terms of the nearest passages.
    """
    kinds = statement.kinds
    measures = {
        "no_claim": kinds.none + kinds.recap,
        "promise": kinds.promise,
        "action": kinds.action * (not is_done),
    }
    # Even everyday words count here, since "we will call you" has no other words.
    statement_senses = set(senses(statement.terms))
    covered = max(map(len, senses_among(nearest, statement_senses)), default=0)
    uncovered = (len(statement_senses) - covered) / (len(statement_senses) + 1)
    is_rule = bool(_STATES_A_RULE.search(statement.text))
    for name, share in (
        ("promise", kinds.promise),
        ("rule", is_rule * (1 - kinds.none)),
    ):
        measures[f"{name}_words"] = share * features.get("new_words", 0.0)
        measures[f"{name}_spread"] = share * features["outside_best"]
        measures[f"{name}_uncovered"] = share * uncovered**2
    return measures


def by_clause(
    statement: Statement, new: set[str], index: Index
) -> tuple[dict[str, float], SourcePassage | None]:
    """Return the measures of the most doubtful clause, and a passage of the opposite polarity, if any."""
    statement_words, known = words(statement.text) if new else [], known_words()
    rare = {word for word in statement_words if word not in known and senses([stem(word)])[0] in new}
    features, contrary = {"rare_words": sqrt(len(rare)), "polarity": 0.0}, None
    for clause in clauses(statement.text)[:_MAX_CLAUSES]:
        meant = set(clause.senses) - LIGHT
        gap, passage = _polarity_gap(clause, meant, index)
        if gap > features["polarity"]:
            features["polarity"], contrary = gap, passage
    return features | {"strong_polarity": float(features["polarity"] >= _CLEAR_GAP)}, contrary


def _polarity_gap(clause: Clause, meant: set[str], index: Index) -> tuple[float, SourcePassage | None]:
    """Return how much better the clause fits evidence of the opposite polarity, and the passage that fits."""
    if clause.unknown or not meant:
        return 0.0, None
    best: dict[bool, tuple[float, SourcePassage | None]] = {True: (0.0, None), False: (0.0, None)}
    for position in index.nearest(meant):
        passage = index.passages[position]
        for theirs, denied in _polarities(index, position):
            shared = meant & theirs
            # A negation counts only if it is about something that both say.
            agrees = clause.denied.isdisjoint(shared) == denied.isdisjoint(shared)
            if agrees and theirs - LIGHT == meant:
                return 0.0, None  # No other clause can fit better.
            fit = len(shared) / sqrt(len(meant) * (len(theirs - LIGHT) + 1))
            if fit > best[agrees][0]:
                best[agrees] = fit, passage
    return max(best[False][0] - best[True][0], 0.0), best[False][1]


def _polarities(index: Index, position: int) -> list[tuple[set[str], frozenset[str]]]:
    """Return the senses of each clause of a passage, and the senses it denies.

    A false field denies its key.
    """
    leaf = index.passages[position].leaf
    if leaf and (leaf.value is False or str(leaf.value).lower() in ("no", "none")):
        key_senses = frozenset(senses(index.terms(position)))
        return [(set(key_senses), key_senses)]
    return [(set(clause.senses), clause.denied) for clause in index.clauses(position) if not clause.unknown]
