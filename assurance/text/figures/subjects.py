"""What a figure in a sentence is about.

A subject is a set of terms: the words of the figure's clause, and a token for each figure of another
kind there, since "12 months" or "2025" tells two rates apart as surely as "Gold" tells two fees apart.
"""

import re
from collections.abc import Iterable, Sequence

from assurance.languages import LANGUAGES
from assurance.text.figures.figure import LABEL, Figure, Kind
from assurance.text.figures.scan import figures
from assurance.text.words import terms

REACH = 240
"""Characters on either side of a figure that may belong to its subject."""
MAX_NEIGHBOURS = 8

_LETTER = re.compile(r"[^\W\d]")
_JOINERS = frozenset(("", "-", "–", "~", ",", "/", *LANGUAGES.words("figures.joiners")))
# From the strongest to the weakest.
_BREAKS = (
    re.compile(r"[;；。\n]|[.!?]\s"),
    re.compile(LANGUAGES.pattern("figures.break_at_contrast")),
    re.compile(LANGUAGES.pattern("figures.break_at_comma_and")),
    re.compile(LANGUAGES.pattern("figures.break_at_and")),
    re.compile(f"[,，、(（]|{LANGUAGES.pattern('figures.break_in_list')}"),
    re.compile(LANGUAGES.pattern("figures.break_in_range")),
)


def whole_subject(text: str) -> frozenset[str]:
    """Return the terms of a text, with the tokens of its figures."""
    return frozenset(terms(text)).union(tokens(figures(text)))


def tokens(found: Iterable[Figure]) -> set[str]:
    """Return terms that stand for the figures in any spelling. Each begins with a digit, as no word does."""
    result = set()
    for figure in found:
        if figure.kind is Kind.DATE:
            fields = zip(figure.readings[0], ("", "q", "m", "d"), strict=True)
            result |= {f"{value}{mark}" for value, mark in fields if value}
        elif figure.kind is Kind.AMOUNT and (not figure.casual or figure.noun == LABEL):
            size = f"{abs(figure.value):.12g}"
            result |= {size, f"{size} {figure.bound}"} if figure.bound.startswith("at") else {size}
    return result


def sort_of(figure: Figure) -> str:
    """Return the figure's sort. Figures of one sort can take each other's place in a sentence."""
    if figure.kind is Kind.CLOCK:
        return "clock"
    return (
        "date" if figure.readings else figure.unit.dimension or (LABEL if figure.noun == LABEL else "count")
    )


def _break(text: str, start: int, end: int, *, leads: bool) -> int | None:
    """Return the offset between two figures where the first clause ends, or None if they share a clause.

    A date `leads` its clause, so that what lies between two dates belongs mostly to the first.
    """
    if end - start > 2 * REACH:
        return (start + end) // 2
    if text[start:end].strip() in _JOINERS:
        return None
    for pattern in _BREAKS:
        if cuts := [match.start() for match in pattern.finditer(text, start, end)]:
            gap = text[start:end]
            return cuts[-leads] if terms(gap) or any(map(str.isdigit, gap)) else None
    return None


def _edge(text: str, figure: Figure, neighbours: Iterable[Figure]) -> int | None:
    sort, last = sort_of(figure), figure
    for other in neighbours:
        if sort_of(other) == sort and not (other.casual and other.value == 1):
            cut = _break(text, min(last.end, other.end), max(last.start, other.start), leads=sort == "date")
            if cut is not None:
                return cut
            last = other
    return None


def clause(text: str, found: Sequence[Figure], position: int) -> tuple[int, int]:
    """Return the span of the sentence that is about `found[position]`, and not another figure of its sort."""
    figure = found[position]
    start, end = 0, len(text)
    if len(found) > 1:
        start = _edge(text, figure, reversed(found[max(0, position - MAX_NEIGHBOURS) : position])) or start
        end = _edge(text, figure, found[position + 1 : position + MAX_NEIGHBOURS]) or end
    return max(start, figure.start - REACH), min(end, figure.end + REACH)


def has_one_subject(text: str, found: Sequence[Figure]) -> bool:
    """Return whether the sentence has one figure whose subject is simply the sentence's terms."""
    return len(found) == 1 and len(text) <= REACH and not _LETTER.search(text, *found[0].span)


def subject(
    text: str, found: Sequence[Figure], position: int, edges: tuple[int, int] | None = None
) -> frozenset[str]:
    figure = found[position]
    start, end = edges or clause(text, found, position)
    near = found[max(0, position - MAX_NEIGHBOURS) : position + MAX_NEIGHBOURS]
    inside = [other for other in near if start <= other.start < end]
    pieces, done = [], start
    for other in inside:
        pieces.append(text[done : other.start])
        done = other.end
    sort = sort_of(figure)
    if start and len(pieces[0]) < 24 and not terms(pieces[0]):
        # "The fee is $5 online and $8 at a branch": the second clause borrows the first one's opening.
        earlier = [
            index
            for index in range(max(0, position - MAX_NEIGHBOURS), position)
            if sort_of(found[index]) == sort
        ]
        for index in earlier[-1:]:
            pieces.append(text[clause(text, found, index)[0] : found[index].start])
    words = terms(" ".join([*pieces, text[done:end]]))
    return frozenset(words).union(tokens(other for other in inside if sort_of(other) != sort))
