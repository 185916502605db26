"""Measure the features of each statement. model.py says what each feature means."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from math import log1p
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.claim_support import novelty, turn_features
from assurance.checks.claim_support.commentary import CLAIMS_MORE, needs_no_wording
from assurance.checks.claim_support.conflicts import ConflictFinder
from assurance.checks.claim_support.index import Index
from assurance.checks.claim_support.json_answer import JsonAnswerMatcher
from assurance.checks.claim_support.json_fields import JsonFieldIndex
from assurance.checks.evidence import (
    SourcePassage,
    calls,
    is_conversation,
    source_leaves,
    user_messages,
)
from assurance.checks.numeric_claim_check import (
    FAULTS,
    FigureResult,
    FigureStatus,
    figure_results,
    works_with_figures,
)
from assurance.checks.outline import label_of
from assurance.checks.related_evidence import passages_about_the_answer
from assurance.checks.reported_actions import reported_actions
from assurance.checks.segmentation import Statement, answer_sentences, is_wordy, statements
from assurance.model.results import Passage
from assurance.text.accounting import ANALYSIS
from assurance.text.agreement import proposal_in
from assurance.text.clauses import NEGATION
from assurance.text.effects import EFFECT_OF
from assurance.text.json_leaves import Leaf, key_words
from assurance.text.lexicon import CHANGE, GENERAL, LIGHT, senses, weighty_senses
from assurance.text.normalize import fold
from assurance.text.words import FIRST_HAN, has_han, terms

_LIST_ENTRY = re.compile(r"\n\s*(?:\d+[.)]|[-*•]) $")
_SMALL_SOURCE_TERMS = 60
_PLAINLY_A_FACT = 0.8
_BRIEF_TERMS = 16
_STRONGER_IF_SMALL = {
    name: (f"{name}_small", f"{name}_brief")
    for name in (
        *("new_words", "new_share", "new_names", "new_listed", "general_share", "asked_words", "unseen"),
        *("mostly_new", "loose_conflict", "negation", "opposite", "subject"),
        *("field_unsaid", "field_affirmed", "field_denied", "field_value", "field_record"),
    )
}
"""Features that are counted again, scaled by how small the sources are and how brief the answer is."""
_FIGURE_MEASURES = {
    **dict.fromkeys(FAULTS, "figure_fault"),
    FigureStatus.QUESTION_ONLY: "figure_asked",
    FigureStatus.CASUAL: "figure_casual",
}
_CONTEXT_CHARS = 500
_TITLE_CHARS = 200


class StatementFeatures(NamedTuple):
    statement: Statement
    kind: str
    """Which weights apply: `prose`, `json` or `chinese`, or in a conversation `turn` or `chinese_turn`."""
    features: dict[str, float]
    nearest: SourcePassage | None
    conflicts: dict[str, Passage]
    new: set[str]
    """The statement's specific words that are in neither the sources nor the question."""


class FeatureExtractor:
    """Compares the statements of an answer with some of its evidence."""

    def __init__(self, context: CheckContext, against: Sequence[SourcePassage]) -> None:
        self._question = context.item.question or ""
        self._is_conversation = context.cached(is_conversation)
        self._is_analysis = context.cached(works_with_figures)
        self._sources = context.item.sources
        self._index = Index(against, context.cached(_wanted), context.cached(_titles))
        self._records = JsonFieldIndex(self._index) if any(passage.leaf for passage in against) else None
        self._asked = context.cached(_asked)
        self._figures = context.cached(figures_by_statement)
        self._conflicts = ConflictFinder(context, self._index, self._records, self._asked, self._figures)
        self._searched_in_vain = context.cached(_searched_in_vain)
        self._proposed = set(senses(terms(proposal_in(fold(self._question)) or "")))
        self._done = {one.statement.span for one in context.cached(reported_actions) if one.is_done}

    @cached_property
    def smallness(self) -> float:
        """Near 1 for a tool result or a few lines of text. New words in the answer then count more."""
        index, count = self._index, len(self._sources)
        source_terms = (
            index.terms_of([one for one in index.passages if one.source < count])
            if index.passages and index.passages[-1].source >= count
            else index.vocabulary
        )
        return 1 / (1 + (len(source_terms) / _SMALL_SOURCE_TERMS) ** 2)

    @cached_property
    def _reads_chinese(self) -> bool:
        return not self._sources or any(has_han(source.text) for source in self._sources)

    def measure(self, statement: Statement, preceding_text: str) -> StatementFeatures:
        index, records = self._index, self._records
        meant = weighty_senses(statement.terms)
        absent = meant.difference(index.places)
        known = meant - absent
        if absent:
            absent = self._unexplained(statement, absent)
            meant = known | absent
        chinese = not statement.text.isascii() and _is_chinese(statement.terms)
        if chinese:
            features, new = novelty.in_characters(statement, meant, self._asked, index)
            features["new_pairs"] = 0.0 if records else len(absent) / (len(meant) + 1)
        else:
            features, new = novelty.in_words(statement, meant, self._asked, records, index)

        nearest = index.nearest(known)
        shared = [index.found[position] & known for position in nearest]
        together = shared[0] if shared else frozenset()
        if records:
            # The fields of a tool result are read together, and Chinese can only share whole words with them.
            together |= known & records.senses
        size = len(known) if records and chinese else len(known) + len(absent - GENERAL)
        two = max(map(len, map(together.union, shared))) if shared else 0
        features["empty"] = float(not meant)
        features["length"] = log1p(size)
        features["outside_best"] = (size - len(together)) / (size + 1)
        features["outside_two"] = (size - two) / (size + 1)

        conflicts = self._conflicts.of(statement, meant, new, nearest, preceding_text, is_chinese=chinese)
        for name in conflicts:
            features[name] = 1.0
        if self._proposed and self._takes_up_a_premise(statement, absent):
            features["premise"] = 1.0
        kind = "chinese" if chinese else "json" if records else "prose"
        if self._is_conversation:
            kind = "chinese_turn" if chinese else "turn"
            closest = [index.terms(position) for position in nearest]
            features |= turn_features.by_kind(
                statement, features, closest, is_done=statement.span in self._done
            )
            by_clause, contrary = turn_features.by_clause(statement, new, index)
            features |= by_clause | {"has_figure": float(bool(self._supported_figures(statement)))}
            conflicts |= {"polarity": contrary.place} if contrary else {}
            # Chinese shares no words with English tool results, so there new words prove nothing.
            is_new = "invented" in features and self._reads_chinese if chinese else bool(meant) and not known
            if is_new and statement.kinds.fact > _PLAINLY_A_FACT and not features["has_figure"]:
                features["ungrounded"] = 1.0
        return StatementFeatures(
            statement, kind, features, index.passages[nearest[0]] if nearest else None, conflicts, new
        )

    def _unexplained(self, statement: Statement, absent: set[str]) -> set[str]:
        """Return the senses that no passage has, without those that need no passage."""
        absent = absent - self._settled_by_figures(statement)
        if self._is_conversation and (label := label_of(statement)):
            absent.difference_update(senses(terms(label)))  # The agent's own label.
        if statement.span in self._done:
            # The call supports the verb, and a bare "ok" can only be about what was asked.
            absent = absent.difference(self._asked, senses(EFFECT_OF.keys() & statement.terms))
        if self._is_analysis and not ANALYSIS.isdisjoint(absent) and not CLAIMS_MORE.search(statement.text):
            absent -= ANALYSIS
        if not self._searched_in_vain.isdisjoint(absent) and NEGATION.search(statement.text.lower()):
            absent -= self._searched_in_vain
        return absent

    def _takes_up_a_premise(self, statement: Statement, absent: set[str]) -> bool:
        """Return whether the statement affirms the question's proposal in words only the question has."""
        only_proposed = (absent & self._proposed) - GENERAL
        if statement.agrees is not None:
            return len(only_proposed) >= (1 if statement.text.isascii() else 3)
        is_plain = (
            statement.text.isascii()
            and statement.kinds.none < 0.3
            and not NEGATION.search(statement.text.lower())
        )
        return is_plain and len(only_proposed) >= max(2, len(statement.terms) / 3)

    def measure_field(
        self, statement: Statement, leaf: Leaf, copies: JsonAnswerMatcher
    ) -> StatementFeatures | None:
        """Measure one field of a JSON answer.

        Return None if the value is copied, or if numeric_claim_check judges it.
        """
        if is_wordy(leaf):
            return (
                None if copies.has_value(leaf) else self.measure(statement, self._question[-_CONTEXT_CHARS:])
            )
        figures = self._figures.get(statement.span[0], ())
        if other := copies.contrary(leaf, figures):
            return StatementFeatures(
                statement, "json", {"field_value": 1.0}, other, {"field_value": other.place}, set()
            )
        if isinstance(leaf.value, bool):
            return None if copies.has_field(leaf) else self.measure(statement, "")
        if isinstance(leaf.value, str) and not copies.has_value(leaf):
            given = statement.text[leaf.span[0] - leaf.start :]
            absent = weighty_senses(terms(given)).difference(self._index.places)
            new = absent - self._settled_by_figures(statement) - self._asked
            if new or any(figure.status is FigureStatus.CASUAL for figure in figures):
                return StatementFeatures(statement, "json", {"new_value": 1.0}, None, {}, new)
        return None

    def _supported_figures(self, statement: Statement) -> list[FigureResult]:
        return [
            result
            for result in self._figures.get(statement.span[0], ())
            if result.status in (FigureStatus.FOUND, FigureStatus.DERIVED)
        ]

    def _settled_by_figures(self, statement: Statement) -> set[str]:
        """Return the words that supported figures explain: "March" for `03`, or words for a change."""
        start = statement.span[0]
        if start not in self._figures or not (supported := self._supported_figures(statement)):
            return set()
        spans = [result.span for result in supported]
        figure_terms = terms(" ".join(statement.text[first - start : last - start] for first, last in spans))
        return {*senses(figure_terms), *CHANGE}


def _is_chinese(statement_terms: list[str]) -> bool:
    return sum(term >= FIRST_HAN for term in statement_terms) * 2 > len(statement_terms)


def _titles(context: CheckContext) -> dict[int, frozenset[str]]:
    """Return the terms of each source's title, which names the subject of all its passages."""
    return {
        position: frozenset(terms(source.title[:_TITLE_CHARS]))
        for position, source in enumerate(context.item.sources)
        if source.title and source.text
    }


def _wanted(context: CheckContext) -> set[str]:
    """Return the senses of the statements. Light terms count only where a statement has no others."""
    each = [statement.terms for statement in context.cached(statements)]
    return weighty_senses(chain.from_iterable(each)).union(*map(senses, filter(LIGHT.issuperset, each)))


def _asked(context: CheckContext) -> set[str]:
    """Return the words that an answer may take from the user.

    Outside a conversation, the words of a yes-or-no question do not count.
    """
    messages = (
        text
        for text in context.cached(user_messages)
        if context.cached(is_conversation) or not proposal_in(text)
    )
    # A call's arguments say what its result is about: with `order_id`, it is about an order.
    arguments = (call.part.args for call in context.cached(calls) if call.results)
    keys = {key_words(str(key)) for args in arguments if isinstance(args, dict) for key in args}
    return set(senses(terms(" ".join([*messages, *keys]))))


def _searched_in_vain(context: CheckContext) -> set[str]:
    """Return the words of searches that found nothing. They support a sentence that says so."""
    values, sources = context.cached(source_leaves), context.item.sources
    empty = {
        position
        for position in range(len(sources))
        if (fields := values[position]) and len(fields) <= 4 and any(leaf.value is False for leaf in fields)
    }
    asked = [
        call.part.wording
        for call in context.cached(calls)
        if not call.results or not empty.isdisjoint(call.results)
    ]
    text = " ".join([*asked, *(sources[position].text for position in empty)])[:_CONTEXT_CHARS]
    return set(senses(terms(key_words(text)))) if text else set()


def whole_extractor(context: CheckContext) -> FeatureExtractor:
    return FeatureExtractor(context, passages_about_the_answer(context))


def figures_by_statement(context: CheckContext) -> dict[int, list[FigureResult]]:
    """Return the results for each statement's figures, by the offset at which the statement starts."""
    starts = [statement.span[0] for statement in context.cached(answer_sentences)]
    by_start: dict[int, list[FigureResult]] = {}
    for figure in context.cached(figure_results):
        by_start.setdefault(starts[bisect_right(starts, figure.span[0]) - 1], []).append(figure)
    return by_start


def measure_answer(context: CheckContext) -> list[StatementFeatures]:
    """Measure every statement against all the sources, taking the whole answer into account."""
    extractor = context.cached(whole_extractor)
    measurements = []
    preceding_text = (context.item.question or "")[-_CONTEXT_CHARS:]
    for statement in context.cached(statements):
        if statement.leaf:
            measured = extractor.measure_field(statement, statement.leaf, context.cached(JsonAnswerMatcher))
            measurements += [measured] if measured else []
            continue
        measurements.append(extractor.measure(statement, preceding_text))
        preceding_text = statement.text[:_CONTEXT_CHARS]
    add_context(measurements, context)
    figures = context.cached(figures_by_statement)
    return [
        measured
        for measured in measurements
        if not needs_no_wording(
            context,
            measured.statement,
            measured.new,
            measured.conflicts,
            figures.get(measured.statement.span[0], ()),
        )
    ]


def add_context(measurements: list[StatementFeatures], context: CheckContext) -> None:
    """Add the features that depend on the figures, the size of the sources and the other statements."""
    figures, small = context.cached(figures_by_statement), context.cached(whole_extractor).smallness
    brief = 1 / (1 + (sum(len(measured.statement.terms) for measured in measurements) / _BRIEF_TERMS) ** 4)
    shared = {
        "bias": 1.0,
        "small": small,
        "brief": brief,
        "statements": log1p(max(len(measurements) - 1, 0)),
        "answer_new": log1p(len(set().union(*(measured.new for measured in measurements)))),
    }
    # It is common for one sentence to have only new words. A whole answer of such sentences has no support.
    is_grounded = not all("ungrounded" in measured.features for measured in measurements)
    for position, measured in enumerate(measurements):
        if is_grounded:
            measured.features.pop("ungrounded", None)
        features, start = measured.features, measured.statement.span[0]
        features |= shared
        features["position"] = position / len(measurements)
        if measured.new and _LIST_ENTRY.search(context.item.content, max(start - 12, 0), start):
            features["new_entry"] = 1 - small
        for figure in figures.get(start, ()):
            if name := _FIGURE_MEASURES.get(figure.status):
                features[name] = 1.0
        for name in _STRONGER_IF_SMALL.keys() & features.keys():
            if value := features[name]:
                if_small, if_brief = _STRONGER_IF_SMALL[name]
                features[if_small], features[if_brief] = value * small, value * brief
