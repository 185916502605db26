"""The values of a sentence that may come from a field, each with the words around it."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from assurance.checks.answer_values import SentenceValues
from assurance.checks.outline import Outline, is_numbering, label_of
from assurance.checks.records.fields import (
    ID,
    MAX_NAME_WORDS,
    NAME,
    SourceFields,
    figure_tokens,
    name_token,
    senses_in,
    tokens_in,
)
from assurance.checks.segmentation import Statement
from assurance.languages import LANGUAGES
from assurance.model.results import Span
from assurance.text.figures import Figure, Kind
from assurance.text.figures.subjects import clause
from assurance.text.identifiers import spelling
from assurance.text.words import has_han, one_script, stem

_WORD = re.compile(r"[A-Za-z\d]+")
_CLAUSE_END = re.compile(rf"[;。]|,(?! ?\d)|{LANGUAGES.pattern('records.end_of_mention')}")
_REFERS_BACK = re.compile(LANGUAGES.pattern("records.refers_back"))
_MAX_SENTENCE_CHARS = 600
_MAX_HAN_NAME = 12
_Runs = Iterator[tuple[Span, str]]
"""The spans and tokens of names, in order of their start, and the longest first."""


class Mention:
    """A value in a sentence of the answer.

    Most values have no rival in the sources, so the words around a value are read only when needed.
    """

    def __init__(
        self, sentence: SentenceValues, outline: Outline, span: Span, values: set[str], position: int | None
    ) -> None:
        """`position` is the index among the sentence's figures, or None for a name or an id."""
        self._sentence, self._outline, self._position = sentence, outline, position
        self.statement = sentence.statement
        self.span = span
        """The value's span in the statement."""
        self.values = frozenset(values)
        """The tokens that the value may stand for."""
        self.sort = min(values)[0]

    @cached_property
    def beside(self) -> set[str]:
        """The tokens of the other figures in the value's clause."""
        start, end = self._edges
        others = (
            figure
            for figure in self._sentence.figures
            if start <= figure.start < end and figure.span != self.span
        )
        return {token for figure in others for token in _values_of(figure, self.statement.whole)}

    @cached_property
    def nearest_words(self) -> frozenset[str]:
        """The words of the first ring, or more. They are faster to read than the ring's figures."""
        return frozenset(senses_in(self._near))

    @cached_property
    def rings(self) -> list[frozenset[str]]:
        """The groups of tokens around the value, from the nearest outwards."""
        text, (start, end) = self.statement.whole, self.span
        inner_rings = tokens_in(self._near), tokens_in(f"{text[:start]} ; {text[end:]}")
        return [ring - self.values for ring in (*inner_rings, *_outer_rings(self.statement, self._outline))]

    @cached_property
    def in_rings(self) -> frozenset[str]:
        return frozenset[str]().union(*self.rings)

    @cached_property
    def in_siblings(self) -> frozenset[str]:
        """The tokens of the other entries in the same list."""
        return _tokens(self._outline.siblings(self.statement))

    @property
    def is_labelled(self) -> bool:
        """Whether a label or a column heading says what the value is."""
        return self.statement.whole.startswith("|") or bool(label_of(self.statement))

    def leave_out_siblings(self) -> None:
        self.rings = [ring for ring in self.rings if ring != self.in_siblings - self.values]
        self.nearest_words = self.rings[0] if self.rings else frozenset()

    @cached_property
    def _edges(self) -> Span:
        """The span of the value's cell or clause."""
        text, (start, end) = self.statement.whole, self.span
        if text.startswith("|"):
            return text.rfind("|", 0, start) + 1, text.find("|", end) % (len(text) + 1)
        if self._position is None:
            return _clause(text, self.span)
        return clause(self._sentence.without_ids, self._sentence.figures, self._position)

    @property
    def _near(self) -> str:
        text, span, (start, end) = self.statement.whole, self.span, self._edges
        heading = self._outline.column_heading(self.statement, span[0])
        near = f"{text[start : span[0]]} ; {text[span[1] : end]}"
        return f"{heading} {near}" if heading else near


class SourceValues:
    """All values of the sources' fields."""

    def __init__(self, sources: Collection[SourceFields]) -> None:
        self._tokens = set[str]().union(*(source.by_value for source in sources))
        self._first_characters = set[str]().union(*(source.name_openings[0] for source in sources))
        self._first_words = set[str]().union(*(source.name_openings[1] for source in sources))

    def mentions(self, sentence: SentenceValues, outline: Outline) -> Iterator[Mention]:
        """Yield the sentence's ids, figures and names that are the value of some field."""
        statement, text = sentence.statement, sentence.statement.whole
        if len(text) > _MAX_SENTENCE_CHARS:
            return
        for span in sentence.ids:
            if (token := f"{ID} {spelling(text[slice(*span)])}") in self._tokens:
                yield Mention(sentence, outline, span, {token}, None)
        for position, figure in enumerate(sentence.figures):
            if not self._tokens.isdisjoint(values := _values_of(figure, text)):
                yield Mention(sentence, outline, figure.span, values, position)
        for span, token in self.names_in(statement.text) if statement.is_claim else ():
            yield Mention(sentence, outline, span, {token}, None)

    def names_in(self, text: str) -> Iterator[tuple[Span, str]]:
        """Yield the span and token of each longest run of words that is the whole value of some field."""
        if has_han(text) and len(simplified := one_script(text)) == len(text):
            runs = self._runs_of_characters(simplified.lower()[: len(text)])
        else:
            runs = self._runs_of_words(text)
        previous_end = 0
        for span, token in runs:
            if span[0] >= previous_end:
                yield span, token
                previous_end = span[1]

    def _runs_of_words(self, text: str) -> _Runs:
        found = list(_WORD.finditer(text))
        for index, first in enumerate(found):
            for last in (
                reversed(found[index : index + MAX_NAME_WORDS]) if self._may_open_a_name(first[0]) else ()
            ):
                if (token := name_token(text[first.start() : last.end()])) in self._tokens:
                    yield (first.start(), last.end()), token

    def _runs_of_characters(self, text: str) -> _Runs:
        for start in [offset for offset, character in enumerate(text) if character in self._first_characters]:
            for end in range(min(start + _MAX_HAN_NAME, len(text)), start, -1):
                if (token := f"{NAME} {text[start:end]}") in self._tokens:
                    yield (start, end), token

    def _may_open_a_name(self, word: str) -> bool:
        word = word.lower()
        if not word.isascii():
            return word[0] in self._first_characters
        return word in self._first_words or stem(word) in self._first_words


def _values_of(figure: Figure, sentence: str) -> set[str]:
    """Return the figure's tokens. A bound, a year or an entry's number has none, since no field has it."""
    is_loose = figure.casual or (figure.kind is Kind.AMOUNT and (figure.bound or figure.year))
    return set() if is_loose or is_numbering(sentence, figure) else set(figure_tokens(figure))


def _clause(text: str, span: Span) -> Span:
    start = max((match.end() for match in _CLAUSE_END.finditer(text, 0, span[0])), default=0)
    end = _CLAUSE_END.search(text, span[1])
    return start, end.start() if end else len(text)


def _outer_rings(statement: Statement, outline: Outline) -> list[frozenset[str]]:
    above = outline.ancestors(statement) if outline.is_entry(statement) else []
    earlier = outline.earlier_on_its_line(statement) if _REFERS_BACK.match(statement.whole) else []
    groups = [earlier, *above[:1], outline.siblings(statement), *above[1:]]
    return list(map(_tokens, groups))


def _tokens(group: list[Statement]) -> frozenset[str]:
    return frozenset[str]().union(*(tokens_in(statement.whole) for statement in group))
