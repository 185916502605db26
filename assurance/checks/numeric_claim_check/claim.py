"""A figure of the answer, in its sentence."""

import re
from functools import cached_property
from itertools import islice

from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.layout import MAX_COMPARED, AnswerLayout, Sentence, years_of
from assurance.checks.outline import label_of
from assurance.checks.segmentation import Statement
from assurance.languages import CHINESE, LANGUAGES
from assurance.text.figures import Figure, Kind
from assurance.text.figures.amounts import NUMBERED
from assurance.text.figures.facts import is_year
from assurance.text.figures.figure import LABEL, NO_UNIT
from assurance.text.figures.serials import serials
from assurance.text.figures.subjects import (
    MAX_NEIGHBOURS,
    REACH,
    clause,
    has_one_subject,
    subject,
    whole_subject,
)
from assurance.text.words import listed_terms, terms

MAX_ENTRY_TERMS = 4
"""A statement this short, such as "Annual fee: $95", takes its subject from the heading above it."""

_NO_SUBJECT = listed_terms("figures.no_subject")
_NAME_BEFORE = re.compile(r"[a-z,] [A-Z][A-Za-z]+ $")
_COUNTING = re.compile(
    f"(?:{LANGUAGES.pattern('figures.only')})(?: |{CHINESE.pattern('figures.after_only')})?$"
)
_COMMA = re.compile(r"[,;:](?![0-9])")

_CONVERTED = re.compile(r"[0-9] (?:thousand|[mb]illion) *[=≈] *$")
_COMPARED = re.compile(LANGUAGES.pattern("figures.compared_with"))
_LOOKS_BACK = re.compile(LANGUAGES.pattern("figures.earlier_period"))
_TIMES = CHINESE.words("figures.times")


def is_checkable(statement: Statement, figure: Figure) -> bool:
    """Return whether a source could contradict the figure.

    A casual figure must count something, and "one" seldom does.
    """
    if not figure.casual or figure.unit.dimension:
        return True
    if figure.value != 1 or figure.noun in (LABEL, *_TIMES):
        return bool(figure.noun)
    return bool(_COUNTING.search(statement.whole, max(0, figure.start - 8), figure.start))


class AnswerFigure:
    """A figure of the answer, and what the words around it say about its meaning."""

    def __init__(self, sentence: Sentence, position: int, question: str, layout: AnswerLayout) -> None:
        self._sentence, self._layout = sentence, layout
        self.statement = statement = sentence.statement
        neighbours = sentence.figures
        self.is_operand = position in sentence.operands
        self.is_result = position in sentence.results
        self._text = text = statement.whole
        self.figure = figure = neighbours[position]
        self.written = text[figure.start : figure.end]
        self.question = question
        self.near = neighbours[max(0, position - MAX_NEIGHBOURS) : position + MAX_NEIGHBOURS]

        self._cell = layout.cell(statement.span[0] + figure.start)
        cell = self._cell.subject if self._cell else None
        start, end = figure.span if cell else clause(text, neighbours, position)
        is_whole = statement.text == text and has_one_subject(text, neighbours)
        known = frozenset(statement.terms) if is_whole else None
        self.is_claimed = bool(statement.text[figure.start : figure.end].strip())
        """Whether the answer asserts the figure. False in a question, an offer or a refusal."""
        self.subject = cell or known or subject(text, neighbours, position, (start, end))
        self.beside = [other for other in self.near if start <= other.start < end]
        """The figures of the same clause, including this figure."""
        self.wording = text[start:end].lower()
        self.own_years = frozenset(map(int, filter(is_year, cell))) if cell else years_of(self.beside)
        if self.own_years and _COMPARED.search(text, max(figure.start - 16, 0), figure.start):
            # In "grew in 2026 from $5 million" the year is not the figure's.
            self.own_years = years_of([other for other in self.beside if other.start > figure.start])
        self.is_bare = len(neighbours) == 1 and self.subject <= _NO_SUBJECT
        """Whether only the question, and not the sentence, says what the figure is."""
        if self.is_bare:
            self.subject = whole_subject(question)
            self.wording += f" {question.lower()}"
        elif not cell and len(statement.terms) <= MAX_ENTRY_TERMS:
            self.subject = self.subject.union(layout.heading(statement.span[0]))

    def years_meant(self) -> tuple[frozenset[int], list[Figure]]:
        """Return the years that the nearest words name, and the nearby figures.

        The list of figures is empty if the years come from the figure's own clause or cell.
        """
        if self.own_years and not self.is_operand:
            return self.own_years, []
        if years := years_of(self.near) or self._sentence.heading_years:
            return years, self._layout.around(self._sentence)
        return self._layout.asked_years, self._layout.figures[:MAX_COMPARED]

    @cached_property
    def label(self) -> frozenset[str]:
        """The terms of the label of the figure's table row or list entry."""
        return self._cell.name if self._cell else frozenset(terms(label_of(self.statement)))

    @property
    def other_labels(self) -> list[frozenset[str]]:
        return [label for label in self._layout.labels if label != self.label]

    @property
    def years_named(self) -> frozenset[int]:
        """The years that the question or any part of the answer names."""
        return self._layout.asked_years | years_of(self._layout.figures[:MAX_COMPARED])

    @property
    def is_in_a_calculation(self) -> bool:
        """Whether the answer writes out any calculation."""
        return self._layout.has_sums

    @property
    def is_converted(self) -> bool:
        """Whether the figure is a conversion, like the second in "$8,738 million = $8.738 billion"."""
        return bool(_CONVERTED.search(self.before))

    @property
    def follows_the_steps(self) -> bool:
        return self._sentence.number > self._layout.last_step >= 0

    @property
    def repeats_a_step(self) -> bool:
        """Whether the figure has the name of a written calculation, and is not a change in its result."""
        if self.is_converted:
            return True
        if cues.named_operations(self.lead) & cues.Operation.CHANGE or "point" in self.written:
            return False
        preceding_terms = set(terms(self.before))
        return any(name and name <= preceding_terms for name in islice(self._layout.step_names, MAX_COMPARED))

    @property
    def is_short(self) -> bool:
        """Whether the figure has so few digits that it may match a cell or a calculation by chance."""
        return abs(self.figure.value) < 100 * self.figure.step

    @property
    def looks_back(self) -> bool:
        """Whether the figure may belong to the year before the named year, as an opening balance does."""
        return bool(_LOOKS_BACK.search(self.wording))

    @property
    def names_a_day(self) -> bool:
        return any(figure.year and figure.readings[0][2] for figure in self.beside)

    @property
    def sentence(self) -> str:
        return self._text[max(0, self.figure.start - 2 * REACH) : self.figure.end + 2 * REACH]

    @property
    def before(self) -> str:
        """The words that may name the figure."""
        return self._text[max(0, self.figure.start - 100) : self.figure.start]

    @property
    def lead(self) -> str:
        """The words between the last comma and the figure, in lower case."""
        return _COMMA.split(self._text[max(0, self.figure.start - 80) : self.figure.start])[-1].lower()

    @property
    def serial(self) -> str | None:
        """The digits of the long number that contains this figure as one group, or None."""
        if self.figure.unit is not NO_UNIT:
            return None
        start = max(0, self.figure.start - 80)
        near = serials(self._text[start : self.figure.end + 80])
        return next(
            (digits for span, digits in near if span[0] - 1 <= self.figure.start - start < span[1]), None
        )

    @property
    def is_numbered_thing(self) -> bool:
        """Whether the figure only identifies a thing, as in "order 88213"."""
        return self.written.isdigit() and self.lead.removesuffix("#").endswith(NUMBERED)

    @property
    def is_name(self) -> bool:
        """Whether the figure is part of a name, as in "Windows 10" or "Form 1040"."""
        figure = self.figure
        is_plain = figure.kind is Kind.AMOUNT and not figure.unit.dimension and self.written.isdigit()
        return is_plain and bool(_NAME_BEFORE.search(self._text, max(0, figure.start - 24), figure.start))
