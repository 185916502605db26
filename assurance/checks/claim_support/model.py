"""Compute a statement's risk from its measures, and give the reason for that risk.

A statement's risk is logistic in its measures, and an answer is at risk if any statement is. The
weights in weights.json are written by spikes/fit_support.py. No measure with a reason has a negative
weight, so more doubt never lowers a risk.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from hashlib import sha256
from math import exp, fsum, prod
from pathlib import Path

import orjson

from assurance.checks.claim_support.features import StatementFeatures
from assurance.text import sentence_kinds

Weights = Mapping[str, Mapping[str, float]]
"""The weights by kind of statement, then by measure."""

WEIGHTS_FILE = Path(__file__).with_name("weights.json")

CONTRADICTIONS = {
    "subject": ("WRONG_SUBJECT", "The source says this of something else."),
    "copy_negation": ("NEGATION_FLIPPED", "This sentence follows a passage but for a negation."),
    "mark": ("NEGATION_FLIPPED", "A table's yes or no says the opposite of this, or of its source."),
    "copy_one_term": ("OPPOSITE_STATED", "This sentence follows a passage but for one term."),
    "copy_order": ("WRONG_SUBJECT", "This sentence follows a passage but for the order of two parties."),
    "other_record": ("FIELD_CONTRADICTED", "The source gives this value to another record."),
    "altered_name": ("NAME_ALTERED", "The source spells this name differently."),
    "unfinished": ("FIELD_CONTRADICTED", "This sentence calls finished what the source's field does not."),
    "reversed": ("FIELD_CONTRADICTED", "The source has the origin and the destination the other way round."),
    "label_value": ("FIELD_CONTRADICTED", "The source's field has another value."),
    "other_choice": ("FIELD_CONTRADICTED", "The source's field has another value."),
    "replaced": ("FIELD_CONTRADICTED", "A later call gave another value for this field."),
    "negation": ("NEGATION_FLIPPED", "One of this sentence and its source denies what the other affirms."),
    "opposite": ("OPPOSITE_STATED", "The source gives another direction, state or period for this."),
    "field_affirmed": ("FIELD_CONTRADICTED", "This sentence affirms what the source's field denies."),
    "field_denied": ("FIELD_CONTRADICTED", "This sentence denies what the source's field affirms."),
    "field_value": ("FIELD_CONTRADICTED", "The source's field has another value."),
    "field_record": ("FIELD_CONTRADICTED", "The source gives this value to another record."),
    "premise": ("UNSUPPORTED_STATEMENT", "This affirms what the question proposed, and no source says so."),
    "new_value": ("UNSUPPORTED_STATEMENT", "No source has this field's value."),
}
EXACT = frozenset(
    (
        "copy_negation",
        "copy_one_term",
        "mark",
        "copy_order",
        "other_record",
        "replaced",
        "subject",
        "unfinished",
        "reversed",
        "label_value",
        "other_choice",
        "altered_name",
        "premise",
    )
)
CONTRADICTION_RISK = 0.6
"""The lowest risk of a contradicted statement. Labelled data sets have too few examples to fit it."""
INVENTION_RISK = 0.5
INVENTION_STATEMENTS = 6
"""A statement of almost only new words has at least `INVENTION_RISK`.

This applies if the answer has at most this many statements, or if the sources are small.
"""
_PLAINLY_A_CLAIM = 0.15

_UNSUPPORTED = "UNSUPPORTED_STATEMENT"
_NEW = (_UNSUPPORTED, "This sentence brings words that no source has.")
_SPREAD = (_UNSUPPORTED, "No passage of the sources says all of this.")
_ASKED = (_UNSUPPORTED, "Part of this sentence comes from the question alone, not from a source.")
_FIGURE = (_UNSUPPORTED, "The sources do not support a figure of this sentence.")
DOUBTS = {
    **dict.fromkeys(
        (
            "new_words",
            "new_share",
            "general_share",
            "unseen",
            "unseen_share",
            "invented",
            "ungrounded",
            "new_listed",
            "new_entry",
        ),
        _NEW,
    ),
    **dict.fromkeys(("new_ending", "new_pairs", "mostly_new"), _NEW),
    **dict.fromkeys(("outside_best", "outside_two"), _SPREAD),
    **dict.fromkeys(("asked_share", "asked_words"), _ASKED),
    **dict.fromkeys(("figure_fault", "figure_asked", "figure_casual"), _FIGURE),
    "new_names": (_UNSUPPORTED, "This sentence has a name that no source has."),
    **dict.fromkeys(
        ("promise", "promise_words", "promise_spread", "promise_uncovered"),
        (_UNSUPPORTED, "No source makes this promise."),
    ),
    **dict.fromkeys(("rule_words", "rare_words"), _NEW),
    **dict.fromkeys(("rule_spread", "rule_uncovered"), _SPREAD),
    **dict.fromkeys(("polarity", "strong_polarity"), CONTRADICTIONS["negation"]),
    "action": (_UNSUPPORTED, "This sentence seems to report an action that no call did."),
    "loose_conflict": (_UNSUPPORTED, "A similar passage seems to say the opposite."),
    "loose_field": (_UNSUPPORTED, "A field of the source seems to say the opposite."),
    "field_unknown": ("FIELD_UNKNOWN", "The source leaves this field empty, so it says nothing either way."),
    "field_unsaid": (_UNSUPPORTED, "This sentence speaks of a field without giving its value."),
}
CONTEXT = ("bias", "small", "brief", "statements", "length", "empty", "position", "no_claim", "has_figure")
"""Measures that set the base rate, but are never given as a reason. Their weights may be negative."""


@cache
def weights() -> Weights:
    fitted: Weights = orjson.loads(WEIGHTS_FILE.read_bytes())
    return fitted


@cache
def digest() -> str:
    return sha256(orjson.dumps(weights()) + sentence_kinds.digest().encode()).hexdigest()[:12]


def statement_risk(measured: StatementFeatures, statements: int, fitted: Weights) -> float:
    kind_weights = fitted[measured.kind]
    odds = fsum([kind_weights.get(name, 0.0) * value for name, value in measured.features.items()])
    risk = 1 / (1 + exp(-max(odds, -30.0)))
    if measured.kind.endswith("turn"):
        if not EXACT.isdisjoint(measured.features):
            return max(risk, CONTRADICTION_RISK)
        if "ungrounded" in measured.features:
            return max(risk, INVENTION_RISK)
        # Chinese shares no words with English tool results, so there new words prove nothing.
        is_invented = (
            measured.kind == "turn" and not measured.features["has_figure"] and _is_all_new(measured.features)
        )
        return (
            max(risk, INVENTION_RISK)
            if is_invented and measured.features["no_claim"] < _PLAINLY_A_CLAIM
            else risk
        )
    if not CONTRADICTIONS.keys().isdisjoint(measured.features):
        return max(risk, CONTRADICTION_RISK)
    if "invented" in measured.features and (
        statements <= INVENTION_STATEMENTS or measured.features["small"] >= 0.5
    ):
        return max(risk, INVENTION_RISK)
    return risk


def _is_all_new(features: Mapping[str, float]) -> bool:
    return "invented" in features or features.get("general_share", 0) + features.get("new_share", 0) >= 0.75


def pooled(risks: Iterable[float]) -> float:
    return 1 - prod(1 - risk for risk in risks)


def reason(measured: StatementFeatures) -> tuple[str, str, str]:
    """Return the measure that adds most to the statement's risk, with its finding's code and message."""
    for name, (code, message) in CONTRADICTIONS.items():
        if name in measured.features:
            return name, code, message
    kind_weights = weights()[measured.kind]
    blame = dict.fromkeys(DOUBTS.values(), 0.0)
    for name, value in sorted(measured.features.items()):
        if why := DOUBTS.get(name.removesuffix("_small").removesuffix("_brief")):
            blame[why] += kind_weights.get(name, 0.0) * value
    worst = max(blame, key=blame.__getitem__)
    return next(name for name, why in DOUBTS.items() if why == worst), *worst
