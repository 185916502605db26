"""The passages and fields that a statement conflicts with, by the kind of conflict."""

from collections.abc import Iterator, Mapping, Sequence

from assurance.checks.base import CheckContext
from assurance.checks.claim_support import field_conflicts, text_conflicts
from assurance.checks.claim_support.altered_names import altered_names
from assurance.checks.claim_support.index import Conflict, Index
from assurance.checks.claim_support.json_fields import JsonFieldIndex
from assurance.checks.claim_support.marks import compared_marks
from assurance.checks.evidence import SourcePassage, is_conversation
from assurance.checks.numeric_claim_check import FigureResult, FigureStatus
from assurance.checks.records import misplaced_values, other_states
from assurance.checks.records.fields import ID, NAME
from assurance.checks.segmentation import Statement
from assurance.model.results import Passage, Span
from assurance.text.agreement import is_open_question
from assurance.text.clauses import clauses
from assurance.text.lexicon import LIGHT, senses
from assurance.text.words import words

_MAX_SENTENCE_CHARS = 1000
"""Longer sentences are not compared clause by clause, since that takes quadratic time."""
_POLAR = ("negation", "copy_negation", "loose_conflict")
_TERSE_CHARS, _TERSE_WORDS = 40, 3


class ConflictFinder:
    def __init__(
        self,
        context: CheckContext,
        index: Index,
        records: JsonFieldIndex | None,
        asked: set[str],
        figures: Mapping[int, Sequence[FigureResult]],
    ) -> None:
        self._index, self._records, self._figures = index, records, figures
        self._exact = context.cached(_record_conflicts)
        self._marks = context.cached(compared_marks)
        content, question = context.item.content, context.item.question or ""
        is_terse = len(content) <= _TERSE_CHARS and content.isascii() and len(words(content)) <= _TERSE_WORDS
        self._asked_tersely = asked - LIGHT if is_terse and is_open_question(question) else set()

    def of(
        self,
        statement: Statement,
        meant: set[str],
        new: set[str],
        nearest: list[int],
        preceding_text: str,
        *,
        is_chinese: bool,
    ) -> dict[str, Passage]:
        """Return the first passage for each kind of conflict.

        `preceding_text` is the text just before the statement.
        """
        places: dict[str, Passage] = {}
        for kind, position in self._conflicts(statement, meant, new, nearest, preceding_text, is_chinese):
            if kind not in places:
                places[kind] = self._index.passages[position].place
        if statement.span in self._marks:
            # A row or a heading by itself neither affirms nor denies.
            places = {kind: place for kind, place in places.items() if kind not in _POLAR}
            places |= {"mark": cell} if (cell := self._marks[statement.span]) else {}
        return places | self._exact.get(statement.span, {})

    def _conflicts(
        self,
        statement: Statement,
        meant: set[str],
        new: set[str],
        nearest: list[int],
        preceding_text: str,
        is_chinese: bool,
    ) -> Iterator[Conflict]:
        index, records, text = self._index, self._records, statement.text
        if records:
            yield from field_conflicts.conflicts(clauses(text), preceding_text, records)
            if new and (figures := self._figures.get(statement.span[0])):
                found = (result for result in figures if result.status is FigureStatus.FOUND)
                places = [place for result in found for place in result.passages]
                if conflict := field_conflicts.unknown_record_conflict(text, new, places, records):
                    yield conflict
        if len(text) > _MAX_SENTENCE_CHARS:
            return
        sought = meant or set(senses(statement.terms))
        alike = nearest if meant else index.nearest(sought)
        if copy := text_conflicts.near_copy_conflict(text, sought, alike, index):
            yield copy
        if self._asked_tersely:
            yield from self._about_something_else(meant, nearest)
        if is_chinese:
            meant = {sense for clause in clauses(text) for sense in clause.senses} & meant
            nearest = index.nearest(meant)
        best = len(index.found[nearest[0]] & meant) if nearest else 0
        floor = max(best - 1, 0.6 * best, 0.4 * len(meant))
        if best < floor:
            return
        close = [position for position in nearest if len(index.found[position] & meant) >= floor]
        if close := [position for position in close if _reads_as_prose(index.passages[position])]:
            yield from text_conflicts.conflicts(text, meant, close, index)

    def _about_something_else(self, meant: set[str], nearest: list[int]) -> Iterator[Conflict]:
        """Yield a conflict if other passages fit the question better than those with a terse answer.

        A terse answer such as "Leeds." claims that a passage which names Leeds answers the question.
        """
        index, asked = self._index, self._asked_tersely - meant
        having = [position for position in nearest if meant <= index.found[position]] if asked else []
        if not having or any(index.passages[position].leaf for position in having):
            return
        fits = [len(asked.intersection(senses(index.terms(at)))) for at in range(len(index.passages))]
        if max(fits[position] for position in having) < max(*fits, 1):
            yield Conflict("subject", having[0])


def _reads_as_prose(passage: SourcePassage) -> bool:
    """Return whether the passage is prose. A tool's message counts, although it is also a field."""
    value = passage.leaf.value if passage.leaf else None
    if len(passage.text) > _MAX_SENTENCE_CHARS:
        return False
    return not passage.leaf or (isinstance(value, str) and value.endswith((".", "!", "。")))


def _record_conflicts(context: CheckContext) -> dict[Span, dict[str, Passage]]:
    """Return the names, ids and states that differ from their record, by sentence.

    Figures have their own check.
    """
    by_sentence: dict[Span, dict[str, Passage]] = {}
    for misplaced in context.cached(misplaced_values):
        if misplaced.sort in (NAME, ID):
            by_sentence.setdefault(misplaced.statement.span, {})[
                "replaced" if misplaced.is_replaced else "other_record"
            ] = misplaced.passages[0]
    for span, kind, place in (
        (*other_states(context), *altered_names(context)) if context.cached(is_conversation) else ()
    ):
        by_sentence.setdefault(span, {})[kind] = place
    return by_sentence
