"""A figure of the answer, in its sentence."""

import re
from functools import cached_property

from assurance.checks.reading import Statement
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.subjects import MAX_NEIGHBOURS, REACH, clause, subject, tokens
from assurance.text.words import terms

_NO_SUBJECT = frozenset(terms("answer result figure amount value number approximately 答案 結果"))
_NO_CLAIM_AFTER = re.compile(r"[ -]?(?:words?\b|sentences?\b|bullet|個?字)| (?:a|per) (?:week|day)\b|/7")
_NO_CLAIM_BEFORE = re.compile(r"(?:[/×*÷] ?|out of |scale of (?:1 to )?)$")
_CONSTANTS = frozenset({1, 2, 3, 4, 5, 7, 10, 12, 100, 360, 365})
_NAME_BEFORE = re.compile(r"[a-z,] [A-Z][A-Za-z]+ $")
_COUNTING = re.compile(r"(?:only|just|first|up to|[僅仅只限第])[ 有能可]?$")
_COMMA = re.compile(r"[,;:](?![0-9])")


def stated_figures(statement: Statement) -> list[Figure]:
    """Its figures, with those marked casual that a writer supplies: "in 70 words", "out of 5", "× 100"."""
    text = statement.text
    found = figures(text)
    for figure in found:
        if figure.kind is Kind.AMOUNT and figure.unit.dimension in ("", "time"):
            after = _NO_CLAIM_AFTER.match(text, figure.end)
            if after and (figure.value in (7, 24) or not after[0].endswith(("week", "day"))):
                figure.casual, figure.noun = True, ""
            elif after:
                figure.casual = figure.unit.dimension == "time"
            elif figure.value in _CONSTANTS and not figure.unit.dimension:
                if _NO_CLAIM_BEFORE.search(text, max(0, figure.start - 14), figure.start):
                    figure.casual, figure.noun = True, ""
    return found


class Claim:
    def __init__(self, statement: Statement, neighbours: list[Figure], position: int, question: str) -> None:
        self._text, self._neighbours, self._position = statement.text, neighbours, position
        self.figure = neighbours[position]
        self.written = statement.text[self.figure.start : self.figure.end]
        self.near = neighbours[max(0, position - MAX_NEIGHBOURS) : position + MAX_NEIGHBOURS]
        self.question = question

    @cached_property
    def _edges(self) -> tuple[int, int]:
        return clause(self._text, self._neighbours, self._position)

    @cached_property
    def _own_subject(self) -> frozenset[str]:
        return subject(self._text, self._neighbours, self._position, self._edges)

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

    @property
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
        return bool(figure.unit.dimension) or figure.noun in ("#", "次") or bool(_COUNTING.search(self.lead))
