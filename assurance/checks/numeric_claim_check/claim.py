"""A figure of the answer, in its sentence."""

import re
from functools import cached_property

from assurance.checks.base import Case
from assurance.checks.reading import Statement
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.figure import LABEL
from assurance.text.figures.subjects import MAX_NEIGHBOURS, REACH, clause, subject, tokens
from assurance.text.figures.tables import table_facts, table_spans
from assurance.text.words import terms

MAX_ENTRY_TERMS = 4
"""A statement this short, such as "Annual fee: $95", takes its subject from the heading above it."""

_NO_SUBJECT = frozenset(terms("answer result figure amount value number approximately 答案 結果"))
_LENGTH = re.compile(r"[ -]?(?:words?\b|sentences?\b|bullet|個?字)|/7")
_SCHEDULE = re.compile(r" (?:a|per) (?:week|day)\b")
_OPERATOR = re.compile(r"(?:[/×*÷] ?|out of |scale of (?:1 to )?)$")
_HEADING = re.compile(r"(?:^|\n)((?:#+ [^\n]{1,40}|\*\*[^\n*]{1,40}\*\*:?|[^\n:：]{1,30}[:：]))(?= *\n)")
_CONSTANTS = frozenset({1, 2, 3, 4, 5, 7, 10, 12, 100, 360, 365})
_NAME_BEFORE = re.compile(r"[a-z,] [A-Z][A-Za-z]+ $")
_COUNTING = re.compile(r"(?:only|just|first|up to|[僅仅只限第])[ 有能可]?$")
_COMMA = re.compile(r"[,;:](?![0-9])")


def stated_figures(statement: Statement) -> list[Figure]:
    """Its figures, with those marked casual that a writer supplies: "in 70 words", "out of 5", "× 100"."""
    text = statement.text
    found = figures(text)
    for figure in found:
        if figure.kind is not Kind.AMOUNT:
            continue
        if figure.unit.dimension == "time":
            figure.casual |= bool(_SCHEDULE.match(text, figure.end))
        elif not figure.unit.dimension and (
            _LENGTH.match(text, figure.end)
            or (
                figure.value in _CONSTANTS and _OPERATOR.search(text, max(0, figure.start - 14), figure.start)
            )
        ):
            figure.casual, figure.noun = True, ""
    return found


class Layout:
    """What the answer's tables and headings say that its figures are about."""

    def __init__(self, case: Case) -> None:
        self._text = text = case.item.content
        spans = table_spans(text) if "|" in text else []
        self._cells = {
            f.span[0]: f.subject for span in spans for f in table_facts(text, span, ()) if f.labelled
        }

    def cell(self, at: int) -> frozenset[str] | None:
        return self._cells.get(at)

    def heading(self, at: int) -> list[str]:
        found = _HEADING.findall(self._text, max(0, at - 2 * REACH), at)
        return terms(found[-1]) if found else []


class Claim:
    def __init__(
        self, statement: Statement, neighbours: list[Figure], position: int, question: str, layout: Layout
    ) -> None:
        self._statement, self._text, self._layout = statement, statement.text, layout
        self._neighbours, self._position = neighbours, position
        self.figure = neighbours[position]
        self.written = statement.text[self.figure.start : self.figure.end]
        self.question = question
        self._cell = layout.cell(statement.span[0] + self.figure.start)

    @property
    def near(self) -> list[Figure]:
        return self._neighbours[max(0, self._position - MAX_NEIGHBOURS) : self._position + MAX_NEIGHBOURS]

    @cached_property
    def _edges(self) -> tuple[int, int]:
        return self.figure.span if self._cell else clause(self._text, self._neighbours, self._position)

    @cached_property
    def _own_subject(self) -> frozenset[str]:
        if self._cell:
            return self._cell
        found = subject(self._text, self._neighbours, self._position, self._edges)
        is_entry = len(self._statement.terms) <= MAX_ENTRY_TERMS
        return found.union(self._layout.heading(self._statement.span[0])) if is_entry else found

    @cached_property
    def is_bare(self) -> bool:
        """Whether the sentence leaves it to the question to say what the figure is."""
        return len(self._neighbours) == 1 and self._own_subject <= _NO_SUBJECT

    @cached_property
    def subject(self) -> frozenset[str]:
        if self.is_bare:
            return frozenset(terms(self.question)).union(tokens(figures(self.question)))
        return self._own_subject

    @property
    def sentence(self) -> str:
        return self._text[max(0, self.figure.start - 2 * REACH) : self.figure.end + 2 * REACH]

    @cached_property
    def wording(self) -> str:
        """The clause in lower case."""
        text = self._text[slice(*self._edges)]
        return (f"{text} {self.question}" if self.is_bare else text).lower()

    @cached_property
    def lead(self) -> str:
        """The words between the last comma and the figure, in lower case."""
        return _COMMA.split(self._text[max(0, self.figure.start - 80) : self.figure.start])[-1].lower()

    @cached_property
    def beside(self) -> list[Figure]:
        """The figures of its clause, itself among them."""
        start, end = self._edges
        return [figure for figure in self.near if start <= figure.start < end]

    @property
    def is_name(self) -> bool:
        """As in "Windows 10" or "Form 1040"."""
        figure = self.figure
        is_plain = figure.kind is Kind.AMOUNT and not figure.unit.dimension and self.written.isdigit()
        return is_plain and bool(_NAME_BEFORE.search(self._text, max(0, figure.start - 24), figure.start))

    @property
    def is_counted(self) -> bool:
        """Whether a "one" is a number rather than an article."""
        figure = self.figure
        return (
            bool(figure.unit.dimension) or figure.noun in (LABEL, "次") or bool(_COUNTING.search(self.lead))
        )
