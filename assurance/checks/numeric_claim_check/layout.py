"""The answer's figures in their sentences, and what its sums, tables and headings say about them."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from assurance.checks.answer_values import SentenceValues, answer_values
from assurance.checks.base import CheckContext
from assurance.checks.outline import is_numbering, label_of
from assurance.checks.segmentation import Statement
from assurance.languages import LANGUAGES
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.expressions import Side, arithmetic_in
from assurance.text.figures.facts import SourceFigure
from assurance.text.figures.figure import NO_UNIT
from assurance.text.figures.grids import delimited_grids
from assurance.text.figures.scales import PageScales, stated_scales
from assurance.text.figures.subjects import REACH
from assurance.text.figures.tables import table_facts
from assurance.text.words import terms

MAX_COMPARED = 200
MAX_QUESTION_CHARS = 2_000

_NAME = re.compile(r"([0-9](?<!\S.)[MK])\b(?: ([a-z]+))?")
"""A name that looks like a figure, such as the company in "Does 7K have debt?", but not "7K users"."""
_EQUALS = re.compile("[=≈]")
_LENGTH = re.compile(f"[ -]?(?:{LANGUAGES.pattern('figures.length_of_text')})|/7")
_EXCHANGE = re.compile(f" ?(?:[=≈]|{LANGUAGES.pattern('figures.exchange_rate')})")
_SCHEDULE = re.compile(LANGUAGES.pattern("figures.schedule"))
_OPERATOR = re.compile(
    r"(?:[/×*÷] ?|(?:[Dd]ivid|[Mm]ultipl)\w+ (?:\w+ ){0,3}by |out of |scale of (?:1 to )?)$"
)
_HEADING = re.compile(r"(?:^|\n)((?:#+ [^\n]{1,40}|\*\*[^\n*]{1,40}\*\*:?|[^\n:：]{1,30}[:：]))(?= *\n)")
_CONSTANTS = frozenset({1, 2, 3, 4, 5, 7, 10, 12, 100, 360, 365})
_SHOWS_A_FORMAT = re.compile(LANGUAGES.pattern("figures.shows_a_format"), re.IGNORECASE)
_DIGITS = re.compile(rf"(?i)\**[ -]?(?:{LANGUAGES.pattern('figures.count_of_digits')})")
_PART_OF_A_NUMBER = re.compile(rf"(?i)(?:{LANGUAGES.pattern('figures.part_of_a_number')})\W*$")


def _counts_digits(statement: Statement, figure: Figure) -> bool:
    """Return whether the figure counts digits, which is no claim.

    Examples are "the last 4 digits", and a request for "the 6-digit code".
    """
    text = statement.whole
    return bool(_DIGITS.match(text, figure.end)) and bool(
        _PART_OF_A_NUMBER.search(text, max(figure.start - 10, 0), figure.start)
        or statement.kinds.none >= 0.5
        or not statement.is_claim
    )


def _as_meant(statement: Statement, figure: Figure, names: set[str]) -> Figure:
    """Return the figure, marked casual if it is the writer's own: "in 70 words", "out of 5", "× 100"."""
    text = statement.whole
    if figure.kind is not Kind.AMOUNT:
        is_a_format = statement.has_an_example_at(figure.start) and _SHOWS_A_FORMAT.search(text)
        return replace(figure, casual=True) if is_a_format else figure
    if (
        text[figure.start : figure.end] in names
        or is_numbering(text, figure)
        or _counts_digits(statement, figure)
    ):
        return replace(figure, casual=True, noun="")
    if figure.unit.dimension == "time":
        return replace(figure, casual=True) if _SCHEDULE.match(text, figure.end) else figure
    if figure.value == 1 and _EXCHANGE.match(text, figure.end):
        return replace(figure, casual=True, unit=NO_UNIT)
    if not figure.unit.dimension and (
        _LENGTH.match(text, figure.end)
        or (figure.value in _CONSTANTS and _OPERATOR.search(text, max(0, figure.start - 40), figure.start))
    ):
        return replace(figure, casual=True, noun="")
    return figure


class Sentence(NamedTuple):
    statement: Statement
    figures: list[Figure]
    number: int
    """The sentence's position among the sentences that have figures."""
    heading_years: frozenset[int]
    """The years of the line that introduces the sentence, such as "For 2025:"."""
    name: frozenset[str]
    """The terms before the equals sign, in this sentence or in the line that it continues."""
    sums: dict[int, Side]
    """The calculations, by the position of their last figure."""
    operands: set[int]
    constants: set[int]
    results: set[int]
    """The figures that an equals sign gives as the value of the sum before them."""


def years_of(found: list[Figure]) -> frozenset[int]:
    return frozenset(figure.year for figure in found if figure.year)


class AnswerLayout:
    def __init__(self, context: CheckContext) -> None:
        self._text = text = context.item.content
        self._question = question = (context.item.question or "")[-MAX_QUESTION_CHARS:]
        self.sentences = list(_sentences(text, context.cached(answer_values), question))
        if not self.sentences:
            return
        grids = delimited_grids(text) if "|" in text else []
        facts = (fact for grid in grids for fact in table_facts(grid, PageScales("")))
        self._cells = {fact.span[0]: fact for fact in facts if fact.labelled}
        self.figures = [figure for sentence in self.sentences for figure in sentence.figures]
        self.step_names = dict.fromkeys(sentence.name for sentence in self.sentences if sentence.operands)
        self.has_sums = bool(self.step_names)
        self.last_step = max(
            (sentence.number for sentence in self.sentences if sentence.operands), default=-1
        )

    def allow_omitted_scales(self) -> None:
        """Mark the amounts that may be given as printed: in a calculation, or where the scale is named."""
        unscaled = [figure for figure in self.figures if figure.scale == 1 and figure.unit is not NO_UNIT]
        if unscaled and (
            (len(self.figures) > 1 and (self.has_sums or any(figure.scale > 1 for figure in self.figures)))
            or stated_scales(f"{self._text} {self._question}")
        ):
            for figure in unscaled:
                figure.may_omit_scale = True

    @cached_property
    def asked_years(self) -> frozenset[int]:
        return years_of(figures(self._question))

    def cell(self, at: int) -> SourceFigure | None:
        return self._cells.get(at)

    @cached_property
    def labels(self) -> list[frozenset[str]]:
        """The labels of the answer's table rows and list entries."""
        entries = (frozenset(terms(label_of(sentence.statement))) for sentence in self.sentences)
        return list(dict.fromkeys([*(fact.name for fact in self._cells.values()), *entries]))[:MAX_COMPARED]

    def heading(self, at: int) -> list[str]:
        headings = _HEADING.findall(self._text, max(0, at - 2 * REACH), at)
        return terms(headings[-1]) if headings else []

    def around(self, sentence: Sentence) -> list[Figure]:
        """Return the figures of a sentence and of the two sentences on each side of it."""
        near = self.sentences[max(sentence.number - 2, 0) : sentence.number + 3]
        return [figure for neighbour in near for figure in neighbour.figures[:MAX_COMPARED]]


def _sentences(text: str, read: list[SentenceValues], question: str) -> Iterator[Sentence]:
    names = {found[1] for found in _NAME.finditer(question) if not terms(found[2] or "")}
    number, years, is_under_heading, end = 0, frozenset[int](), False, 0
    open_sum: str | None = None
    """The name of the calculation that ended the previous sentence."""
    for statement, _, _, stated in read:
        whole = statement.whole
        if not whole.strip():
            continue
        if not is_under_heading and text.count("\n", end, statement.span[0]) > 1:
            years = frozenset()
        found, end = [_as_meant(statement, figure, names) for figure in stated], statement.span[1]
        if is_under_heading := statement.is_heading or whole.rstrip("* ").endswith(":"):
            years = years_of(found) or (years if statement.is_heading else frozenset())
        if not found:
            open_sum = None
            continue
        sides, constants = arithmetic_in(whole, found)
        # A calculation continues in the next line if that line repeats its name or has no name.
        name = " ".join(_EQUALS.split(whole[:REACH], 1)[0].split()).strip("* ") if sides else ""
        is_open = open_sum is not None and name in ("", open_sum)
        name, open_sum = name or open_sum or "", None
        named = frozenset(terms(name) if sides and _EQUALS.search(whole) else ())
        sentence = Sentence(statement, found, number, years, named, {}, set(), constants, set())
        for index, side in enumerate(sides):
            if len(side.positions) > 1:
                sentence.sums[side.positions[-1]] = side
                sentence.operands.update(side.positions if side.is_a_step else ())
            elif is_open and side.is_whole and side.follows == ("side" if index else "name"):
                sentence.results.add(side.positions[0])
            is_open = _is_plain(
                side, [found[position] for position in side.positions if position not in constants]
            )
            open_sum = name if is_open and side.is_last else None
        number += 1
        yield sentence


def _is_plain(side: Side, operands: list[Figure]) -> bool:
    """Return whether the calculation is literal, unlike "$100 + 10%" or "2 hours × 3 = 360 minutes"."""
    dimensions = {figure.unit.dimension for figure in operands}
    adds_a_share = {"money", "share"} <= dimensions and side.only_adds
    return (
        side.is_whole
        and len(side.positions) > 1
        and dimensions <= {"", "money", "share"}
        and not adds_a_share
    )
