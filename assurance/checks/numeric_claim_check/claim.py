"""A figure of the answer, in its sentence."""

import re

from assurance.checks.base import CheckContext
from assurance.checks.outline import is_numbering
from assurance.checks.segmentation import Statement
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.amounts import NUMBERED
from assurance.text.figures.figure import LABEL, NO_UNIT
from assurance.text.figures.serials import serials
from assurance.text.figures.subjects import MAX_NEIGHBOURS, REACH, clause, has_one_subject, subject, tokens
from assurance.text.figures.tables import table_facts, table_spans
from assurance.text.identifiers import without_identifiers
from assurance.text.words import terms

MAX_ENTRY_TERMS = 4
"""A statement this short, such as "Annual fee: $95", takes its subject from the heading above it."""

_NO_SUBJECT = frozenset(terms("answer result figure amount value number approximately 答案 結果"))
_LENGTH = re.compile(r"[ -]?(?:words?\b|sentences?\b|bullet|個?字)|/7")
_EXCHANGE = re.compile(r" ?(?:[=≈]|equals|is (?:\w+ly )?(?:worth|equal)|buys|[可約约]?[兌兑等])")
_SCHEDULE = re.compile(r" (?:a|per) (?:week|day)\b")
_OPERATOR = re.compile(r"(?:[/×*÷] ?|out of |scale of (?:1 to )?)$")
_HEADING = re.compile(r"(?:^|\n)((?:#+ [^\n]{1,40}|\*\*[^\n*]{1,40}\*\*:?|[^\n:：]{1,30}[:：]))(?= *\n)")
_CONSTANTS = frozenset({1, 2, 3, 4, 5, 7, 10, 12, 100, 360, 365})
_NAME_BEFORE = re.compile(r"[a-z,] [A-Z][A-Za-z]+ $")
_COUNTING = re.compile(r"(?:only|just|up to|[僅仅只限])[ 有能可]?$")
_COMMA = re.compile(r"[,;:](?![0-9])")


_SHOWS_A_FORMAT = re.compile(r"(?i)e\.g\.|for example|format|例如|格式")
_DIGITS = re.compile(r"(?i)\**[ -]?(?:digit|character|[碼码]|位[數数])")
_PART_OF_A_NUMBER = re.compile(r"(?i)(?:last|first|final|[末後后前])\W*$")


def _counts_digits(statement: Statement, figure: Figure) -> bool:
    """As in "the last 4 digits", or in a request for "the 6-digit code". Neither is a claim."""
    text = statement.whole
    is_a_part = _PART_OF_A_NUMBER.search(text, max(figure.start - 10, 0), figure.start)
    return bool(
        _DIGITS.match(text, figure.end)
        and (is_a_part or statement.kinds.none >= 0.5 or not statement.is_claim)
    )


def stated_figures(statement: Statement) -> list[Figure]:
    """Its figures, with those marked casual that a writer supplies: "in 70 words", "out of 5", "× 100"."""
    text = statement.whole
    found = figures(without_identifiers(text))
    for figure in found:
        if figure.kind is not Kind.AMOUNT:
            figure.casual |= statement.has_an_example_at(figure.start) and bool(_SHOWS_A_FORMAT.search(text))
            continue
        if is_numbering(text, figure) or _counts_digits(statement, figure):
            figure.casual, figure.noun = True, ""
        elif figure.unit.dimension == "time":
            figure.casual |= bool(_SCHEDULE.match(text, figure.end))
        elif figure.value == 1 and _EXCHANGE.match(text, figure.end):
            figure.casual, figure.unit = True, NO_UNIT
        elif not figure.unit.dimension and (
            _LENGTH.match(text, figure.end)
            or (
                figure.value in _CONSTANTS and _OPERATOR.search(text, max(0, figure.start - 14), figure.start)
            )
        ):
            figure.casual, figure.noun = True, ""
    return found


def is_checkable(statement: Statement, figure: Figure) -> bool:
    """Whether a source could contradict it: a casual figure must count something, and "one" seldom does."""
    if not figure.casual or figure.unit.dimension:
        return True
    if figure.value != 1 or figure.noun in (LABEL, "次"):
        return bool(figure.noun)
    return bool(_COUNTING.search(statement.whole, max(0, figure.start - 8), figure.start))


class Layout:
    """What the answer's tables and headings say that its figures are about."""

    def __init__(self, case: CheckContext) -> None:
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


class AnswerFigure:
    """A figure of the answer, and what the words around it say that it is."""

    def __init__(
        self, statement: Statement, neighbours: list[Figure], position: int, question: str, layout: Layout
    ) -> None:
        self.statement = statement
        self._text = text = statement.whole
        self.figure = figure = neighbours[position]
        self.written = text[figure.start : figure.end]
        self.question = question
        self.near = neighbours[max(0, position - MAX_NEIGHBOURS) : position + MAX_NEIGHBOURS]

        cell = layout.cell(statement.span[0] + figure.start)
        start, end = figure.span if cell else clause(text, neighbours, position)
        is_whole = statement.text == text and has_one_subject(text, neighbours)
        known = frozenset(statement.terms) if is_whole else None
        self.is_claimed = bool(statement.text[figure.start : figure.end].strip())
        """False in a question, an offer or a refusal."""
        self.subject = cell or known or subject(text, neighbours, position, (start, end))
        self.beside = [other for other in self.near if start <= other.start < end]
        """The figures of its clause, itself among them."""
        self.wording = text[start:end].lower()
        self.is_bare = len(neighbours) == 1 and self.subject <= _NO_SUBJECT
        """Whether the sentence leaves it to the question to say what the figure is."""
        if self.is_bare:
            self.subject = frozenset(terms(question)).union(tokens(figures(question)))
            self.wording += f" {question.lower()}"
        elif not cell and len(statement.terms) <= MAX_ENTRY_TERMS:
            self.subject = self.subject.union(layout.heading(statement.span[0]))

    @property
    def sentence(self) -> str:
        return self._text[max(0, self.figure.start - 2 * REACH) : self.figure.end + 2 * REACH]

    @property
    def lead(self) -> str:
        """The words between the last comma and the figure, in lower case."""
        return _COMMA.split(self._text[max(0, self.figure.start - 80) : self.figure.start])[-1].lower()

    @property
    def serial(self) -> str | None:
        """The digits of the long number that the figure is a group of, if it is."""
        if self.figure.unit is not NO_UNIT:
            return None
        start = max(0, self.figure.start - 80)
        near = serials(self._text[start : self.figure.end + 80])
        return next(
            (digits for span, digits in near if span[0] - 1 <= self.figure.start - start < span[1]), None
        )

    @property
    def is_numbered_thing(self) -> bool:
        """As in "order 88213", which names the order and says nothing about it."""
        return self.written.isdigit() and self.lead.removesuffix("#").endswith(NUMBERED)

    @property
    def is_name(self) -> bool:
        """As in "Windows 10" or "Form 1040"."""
        figure = self.figure
        is_plain = figure.kind is Kind.AMOUNT and not figure.unit.dimension and self.written.isdigit()
        return is_plain and bool(_NAME_BEFORE.search(self._text, max(0, figure.start - 24), figure.start))
