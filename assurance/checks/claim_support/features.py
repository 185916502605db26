"""What is measured about each statement. model.py says what each measure means."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from math import log1p
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.claim_support import field_conflicts, novelty, text_conflicts, tool_outcome
from assurance.checks.claim_support.index import Conflict, Index
from assurance.checks.claim_support.json_answer import JsonAnswerMatcher
from assurance.checks.claim_support.json_fields import JsonFieldIndex
from assurance.checks.numeric_claim_check import FAULTS, FigureResult, FigureStatus, figure_results
from assurance.checks.segmentation import SourcePassage, Statement, is_wordy, passages, statements, verdict
from assurance.text.clauses import Clause, clauses
from assurance.text.json_leaves import Leaf
from assurance.text.lexicon import CHANGE, GENERAL, LIGHT, TOPICS, senses
from assurance.text.words import FIRST_HAN, terms

_PROPOSAL = re.compile(r"(?i:^\W*(?:is|are|was|were|do|does|did|can|will|has|have)\b(?! you))|是否|[嗎吗]")
_QUESTION_WORDS = re.compile("是否|[嗎吗?？]|[請请][問问]")
_LIST_ENTRY = re.compile(r"\n\s*(?:\d+[.)]|[-*•]) $")
_SMALL_SOURCE_TERMS = 60
_BRIEF_TERMS = 16
_STRONGER_IF_SMALL = frozenset(
    ("new_words", "new_share", "new_names", "new_listed", "general_share", "asked_words", "unseen", "swapped")
) | {"loose_conflict", "field_unsaid", "mostly_new"}
"""These also count again by how small the sources are, and by how brief the answer is."""
_FIGURE_MEASURES = {
    **dict.fromkeys(FAULTS, "figure_fault"),
    FigureStatus.QUESTION_ONLY: "figure_asked",
    FigureStatus.CASUAL: "figure_casual",
}
_MAX_SENTENCE_CHARS = 1000
"""Longer sentences are not compared clause by clause, which takes time by the square."""
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_CONTEXT_CHARS = 500
_TITLE_CHARS = 200


class StatementFeatures(NamedTuple):
    statement: Statement
    kind: str
    """Which weights apply: `prose`, `json` or `chinese`."""
    features: dict[str, float]
    nearest: SourcePassage | None
    conflicts: dict[str, SourcePassage]
    new: set[str]
    """Its particular words that neither the sources nor the question have."""


class FeatureExtractor:
    """Holds the statements of an answer against some of its sources."""

    def __init__(self, case: CheckContext, against: Sequence[SourcePassage]) -> None:
        self._question = case.item.question or ""
        if titles := case.cached(_titles):
            against = [one._replace(terms=one.terms.union(titles.get(one.source, ()))) for one in against]
        self._index = Index(against, case.cached(_wanted))
        self._records = JsonFieldIndex(self._index) if any(passage.leaf for passage in against) else None
        self._asked = case.cached(_asked)
        self._figures = case.cached(figures_by_statement)

    @property
    def smallness(self) -> float:
        """Near 1 for a tool result or a line or two, where an answer has no excuse for new words."""
        return 1 / (1 + (len(self._index.vocabulary) / _SMALL_SOURCE_TERMS) ** 2)

    def measure(self, statement: Statement, context: str) -> StatementFeatures:
        index, records = self._index, self._records
        said = _spelt_out(statement, self._question)
        meant = set(senses(set(said.terms) - LIGHT)) - self._settled_by_figures(said)
        read = clauses(said.text) if records else []
        receipt = tool_outcome.receipt(read, records) if records else None
        if receipt and receipt.worked:
            borne_out = tool_outcome.DOING | self._asked if receipt.is_bare else tool_outcome.DOING
            meant -= borne_out.difference(index.places)
        known = meant & index.places.keys()
        chinese = not said.text.isascii() and _is_chinese(said.terms)
        if chinese:
            features, new = novelty.in_characters(said, meant, self._asked, index)
            features["new_pairs"] = 0.0 if records else (len(meant) - len(known)) / (len(meant) + 1)
        else:
            features, new = novelty.in_words(
                said, meant, self._asked, records.by_topic if records else (), index
            )

        nearest = index.nearest(known)
        shared = [index.found[at] & meant for at in nearest]
        best = shared[0] if shared else frozenset()
        # The fields of a tool result are read together, and Chinese can only share whole words with them.
        together = best | (meant & records.senses) if records else best
        size = len(known) if records and chinese else len(meant) - len((meant - known) & GENERAL)
        two = max([len(together | other) for other in shared], default=0)
        features["empty"] = float(not meant)
        features["length"] = log1p(size)
        features["outside_best"] = (size - len(together)) / (size + 1)
        features["outside_two"] = (size - two) / (size + 1)
        if said is not statement and not self._confirms_figures(said, nearest):
            features["figure_fault"] = 1.0

        if chinese:
            topic = {sense for clause in read or clauses(said.text) for sense in clause.senses} & meant
            conflicts = self._conflicts(said.text, read, topic, index.nearest(topic), context)
        else:
            conflicts = self._conflicts(said.text, read, meant, nearest, context)
        if receipt:
            self._apply(receipt, meant, conflicts)
        if records and new:
            places = (place for one in self._borne_out(said) for place in one.passages)
            if stranger := field_conflicts.stranger(said.text, new, places, records):
                conflicts[stranger.kind] = index.passages[stranger.passage]
        features |= dict.fromkeys(conflicts, 1.0)
        kind = "chinese" if chinese else "json" if records else "prose"
        return StatementFeatures(
            statement, kind, features, index.passages[nearest[0]] if nearest else None, conflicts, new
        )

    def measure_field(
        self, statement: Statement, leaf: Leaf, copies: JsonAnswerMatcher
    ) -> StatementFeatures | None:
        """For an answer in JSON. None where the value is copied, or is numeric_claim_check's to judge."""
        if is_wordy(leaf):
            return (
                None if copies.has_value(leaf) else self.measure(statement, self._question[-_CONTEXT_CHARS:])
            )
        figures = self._figures.get(statement.span[0], ())
        if other := copies.contrary(leaf, figures):
            return StatementFeatures(
                statement, "json", {"field_value": 1.0}, other, {"field_value": other}, set()
            )
        if isinstance(leaf.value, bool):
            return None if copies.has_field(leaf) else self.measure(statement, "")
        if isinstance(leaf.value, str) and not copies.has_value(leaf):
            given = statement.text[leaf.span[0] - leaf.start :]
            meant = set(senses(set(terms(given)) - LIGHT)) - self._settled_by_figures(statement)
            new = meant - self._index.places.keys() - self._asked
            if new or any(figure.status is FigureStatus.CASUAL for figure in figures):
                return StatementFeatures(statement, "json", {"new_value": 1.0}, None, {}, new)
        return None

    def _apply(
        self, receipt: tool_outcome.Receipt, meant: set[str], conflicts: dict[str, SourcePassage]
    ) -> None:
        outcome = self._index.passages[receipt.passage]
        if not receipt.worked:
            conflicts["field_failed"] = outcome
        elif conflicts.get("field_value") is outcome and meant & TOPICS.keys() <= self._asked:
            # Asked to cancel, a call that succeeds has cancelled.
            del conflicts["field_value"]

    def _conflicts(
        self, text: str, read: list[Clause], meant: set[str], nearest: list[int], context: str
    ) -> dict[str, SourcePassage]:
        """The first passage in conflict with the statement, for each kind of conflict."""
        index = self._index
        found: list[Conflict] = []
        if self._records:
            found += field_conflicts.conflicts(read, context, self._records)
        shared = {at: len(index.found[at] & meant) for at in nearest}
        best = max(shared.values(), default=0)
        floor = max(best - 1, 0.6 * best, 0.4 * len(meant))
        close = [at for at in nearest if shared[at] >= floor and _reads_as_prose(index.passages[at])]
        if close and len(text) <= _MAX_SENTENCE_CHARS:
            found += text_conflicts.conflicts(text, meant, close, index)
        return {conflict.kind: index.passages[conflict.passage] for conflict in reversed(found)}

    def _confirms_figures(self, question: Statement, nearest: list[int]) -> bool:
        """A bare yes vouches for the question's figures, which numeric_claim_check does not see."""
        around = (self._index.passages[at] for at in nearest)
        given = " ".join(
            str(one.leaf.value) if one.leaf else one.text[:_MAX_SENTENCE_CHARS] for one in around
        )
        return set(_NUMBER.findall(question.text)) <= set(_NUMBER.findall(given))

    def _borne_out(self, said: Statement) -> list[FigureResult]:
        return [
            one
            for one in self._figures.get(said.span[0], ())
            if one.status in (FigureStatus.FOUND, FigureStatus.DERIVED)
        ]

    def _settled_by_figures(self, said: Statement) -> set[str]:
        """The words of figures that were borne out, such as "March" for `03`, and those for their change."""
        start = said.span[0]
        spans = [one.span for one in self._borne_out(said)]
        if not spans:
            return set()
        spelt = terms(" ".join(said.text[first - start : last - start] for first, last in spans))
        return {sense for sense in (*senses(spelt), *CHANGE) if sense not in self._index.places}


def _is_chinese(said: list[str]) -> bool:
    return sum(term >= FIRST_HAN for term in said) * 2 > len(said)


def _titles(case: CheckContext) -> dict[int, list[str]]:
    """A source's title names the subject of each of its passages."""
    titled = ((at, source.title) for at, source in enumerate(case.item.sources) if source.title)
    return {at: terms(title[:_TITLE_CHARS]) for at, title in titled}


def _reads_as_prose(passage: SourcePassage) -> bool:
    """A tool's message is a sentence, though it is also a field."""
    value = passage.leaf.value if passage.leaf else None
    if len(passage.text) > _MAX_SENTENCE_CHARS:
        return False
    return not passage.leaf or (isinstance(value, str) and value.endswith((".", "!", "。")))


def _wanted(case: CheckContext) -> set[str]:
    question = case.item.question or ""
    said = set().union(*(_spelt_out(statement, question).terms for statement in case.cached(statements)))
    return set(senses(said - LIGHT))


def _asked(case: CheckContext) -> set[str]:
    """The words that an answer may take from the question. What a yes-or-no question proposes is not so."""
    question = case.item.question or ""
    return set() if _PROPOSAL.search(question) else set(senses(terms(question)))


def _spelt_out(statement: Statement, question: str) -> Statement:
    """A bare yes is the question as a statement, and a bare no is its denial."""
    agrees = None if statement.terms else verdict(statement.text)
    if agrees is None or any(map(str.isdigit, statement.text)):
        return statement
    text = _QUESTION_WORDS.sub("", question[-_CONTEXT_CHARS:]).strip()
    denial = "" if agrees else " not" if text.isascii() else "不"
    return Statement(statement.span, text + denial, terms(text))


def whole_extractor(case: CheckContext) -> FeatureExtractor:
    return FeatureExtractor(case, case.cached(passages))


def figures_by_statement(case: CheckContext) -> dict[int, list[FigureResult]]:
    """The verdicts on each statement's figures, by where the statement starts."""
    starts = [statement.span[0] for statement in case.cached(statements)]
    found: dict[int, list[FigureResult]] = {}
    for figure in case.cached(figure_results):
        found.setdefault(starts[bisect_right(starts, figure.span[0]) - 1], []).append(figure)
    return found


def measure_answer(case: CheckContext) -> list[StatementFeatures]:
    """Every statement against all the sources, in the context of the whole answer."""
    extractor = case.cached(whole_extractor)
    found = []
    context = (case.item.question or "")[-_CONTEXT_CHARS:]
    for statement in case.cached(statements):
        if statement.leaf:
            one = extractor.measure_field(statement, statement.leaf, case.cached(JsonAnswerMatcher))
            found += [one] if one else []
            continue
        found.append(extractor.measure(statement, context))
        context = statement.text[:_CONTEXT_CHARS]
    add_context(found, case)
    return found


def add_context(found: list[StatementFeatures], case: CheckContext) -> None:
    """Add what depends on the figures, the size of the sources and the other statements."""
    figures, small = case.cached(figures_by_statement), case.cached(whole_extractor).smallness
    brief = 1 / (1 + (sum(len(one.statement.terms) for one in found) / _BRIEF_TERMS) ** 4)
    shared = {
        "bias": 1.0,
        "small": small,
        "brief": brief,
        "statements": log1p(max(len(found) - 1, 0)),
        "answer_new": log1p(len(set().union(*(one.new for one in found)))),
    }
    for position, one in enumerate(found):
        features, start = one.features, one.statement.span[0]
        features |= shared
        features["position"] = position / len(found)
        if one.new and _LIST_ENTRY.search(case.item.content, max(start - 12, 0), start):
            features["new_entry"] = 1 - small
        for figure in figures.get(start, ()):
            if name := _FIGURE_MEASURES.get(figure.status):
                features[name] = 1.0
        for name in features.keys() & _STRONGER_IF_SMALL:
            if value := features[name]:
                features[name + "_small"], features[name + "_brief"] = value * small, value * brief
