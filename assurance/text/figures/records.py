"""The figures of a JSON source, each under its keys and the names that its object carries."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from assurance._util.cache import bounded_cache
from assurance.languages import LANGUAGES
from assurance.text.figures.facts import NO_TERMS, SourceFigure, in_prose
from assurance.text.figures.figure import LABEL, NO_UNIT, Figure, Kind, Unit
from assurance.text.figures.lexicon import CURRENCIES, ENTRIES, SCALES, UNITS
from assurance.text.figures.scan import figures
from assurance.text.figures.subjects import tokens
from assurance.text.json_leaves import Leaf, key_words
from assurance.text.words import terms

MAX_NAME_CHARS = 48
"""A longer string is prose, not a name or a value."""
MAX_NAMES = 24
MAX_DEPTH = 32
NO_FIGURE = (bool, type(None))
"""The types of the JSON values that cannot contain a figure."""

Path = tuple[str | int, ...]

_TIME_WORDS = frozenset(LANGUAGES.words("fields.time"))
_ID_WORDS = frozenset(LANGUAGES.words("fields.id"))
_NOT_UNITS = frozenset(LANGUAGES.words("fields.not_units"))
_IS_A_BOUND = re.compile(LANGUAGES.pattern("fields.has_minimum"))
_IN_CENTS = re.compile(LANGUAGES.pattern("figures.in_cents"), re.IGNORECASE)
_COMPACT_DATE = re.compile(r"(20\d\d|1[01]\d)(0[1-9]|1[0-2])([0-2]\d|3[01])")
"""A date such as 20270318, or 1160318 in Taiwan's calendar."""
_is_one_word = re.compile(r"\S+").fullmatch
_UNIX_TIMES = range(946_684_800, 4_102_444_800)


class _Key(NamedTuple):
    phrase: str
    terms: frozenset[str]
    unit: Unit
    scale: float
    is_time: bool
    is_id: bool
    figures: list[Figure]


class _Names(NamedTuple):
    terms: frozenset[str] = NO_TERMS
    unit: Unit = NO_UNIT
    scale: float = 1


@bounded_cache(100_000)
def _key(key: str) -> _Key:
    phrase = key_words(key[:200])
    words = [word for word in phrase.split() if word not in _NOT_UNITS]
    # A key that is just "EUR" may contain an amount or a rate of exchange.
    ends = () if phrase in CURRENCIES else words[-1:] + words[:1]
    unit = next((UNITS[word] for word in ends if word in UNITS), NO_UNIT)
    # `delay_min` is in minutes, unlike `min_amount`.
    unit = (
        UNITS["min"]
        if phrase.endswith(" min") and len(phrase) > 4 and not _IS_A_BOUND.search(phrase)
        else unit
    )
    scale = next((SCALES[word.rstrip("s")] for word in words if word.rstrip("s") in SCALES), 1)
    key_figures = figures(key[:200].replace("_", " "))
    return _Key(
        phrase,
        frozenset(terms(phrase)).union(tokens(key_figures)),
        unit,
        scale,
        not _TIME_WORDS.isdisjoint(words),
        not _ID_WORDS.isdisjoint(words[-1:]),
        [figure for figure in key_figures if figure.noun != LABEL],
    )


@bounded_cache(250_000)
def says_cents(text: str) -> bool:
    """Return whether the text says that amounts are in the currency's small unit."""
    return bool(_IN_CENTS.search(text))


class JsonFigures:
    """One JSON source. A value is read only when it is asked for."""

    def __init__(self, leaves: Sequence[Leaf], text: str, *, has_peers: bool, in_cents: bool) -> None:
        """`in_cents` is whether another text says that the amounts are in the currency's small unit."""
        self._leaves, self._text, self._has_peers, self._in_cents = leaves, text, has_peers, in_cents
        self._members: dict[Path, list[Leaf]] = {}
        self._names: dict[Path, _Names] = {}
        self._figures: dict[str, list[Figure]] = {}
        for leaf in leaves:
            if not isinstance(leaf.value, NO_FIGURE) and isinstance(leaf.path[-1], str):
                self._members.setdefault(leaf.path[:-1], []).append(leaf)

    def facts(self, leaf: Leaf) -> list[SourceFigure]:
        keys = [_key(key) for key in leaf.path if isinstance(key, str)]
        key = keys[-1] if keys else _key("")
        facts = self._values(leaf, key)
        if facts:
            row, column = leaf.path[-1], leaf.path[:-1]
            names = self._named(column)
            above = names.terms.union(*[outer.terms for outer in keys[:-1]])
            for fact in facts:
                fact.row, fact.column, fact.row_terms, fact.label = row, column, key.terms, key.phrase
                fact.column_terms = above - tokens([fact.figure])
                if fact.labelled:
                    fact.is_field, fact.hint = True, UNITS.get(key.phrase, names.unit)
                    fact.scales = (*fact.scales, names.scale) if names.scale != 1 else fact.scales
                    if (
                        type(leaf.value) is int
                        and abs(leaf.value) >= 100
                        and not fact.figure.unit.dimension
                        and (self._in_cents or self._says_cents)
                    ):
                        fact.scales = (0.01, *fact.scales)
        for key in keys:
            for figure in key.figures:
                facts.append(SourceFigure(figure, (leaf.start, leaf.span[1]), ""))
        return facts

    def counts(self) -> list[SourceFigure]:
        """Return the length of each array as a figure, for an answer that counts the entries."""
        arrays: dict[Path, tuple[int, int, int]] = {}
        for leaf in self._leaves:
            for depth, step in enumerate(leaf.path[:MAX_DEPTH]):
                if isinstance(step, int):
                    start = arrays.get(leaf.path[:depth], (leaf.start,))[0]
                    arrays[leaf.path[:depth]] = (start, leaf.span[1], step + 1)
        return [
            SourceFigure(
                Figure(0, 0, value=size, unit=ENTRIES),
                (start, end),
                "",
                row_terms=_key(str(path[-1:])).terms,
            )
            for path, (start, end, size) in arrays.items()
        ]

    @cached_property
    def _says_cents(self) -> bool:
        return says_cents(self._text)

    def _read(self, text: str) -> list[Figure]:
        if text not in self._figures:
            self._figures.setdefault(text, figures(text))  # Of two threads, the first one's list stays.
        return self._figures[text]

    def _values(self, leaf: Leaf, key: _Key) -> list[SourceFigure]:
        value = leaf.value
        if isinstance(value, NO_FIGURE):
            return []
        # Python would write a small float with an exponent.
        text = f"{value:.12f}".rstrip("0") if isinstance(value, float) else str(value)
        facts = list(in_prose(text, found, leaf.span[0])) if (found := self._read(text)) else []
        for fact in facts:
            if len(text) != leaf.span[1] - leaf.span[0]:
                fact.span = leaf.span  # Escapes have moved the offsets.
            if len(text) <= MAX_NAME_CHARS and _is_the_value(fact):
                fact.neighbours = ()
                if key.is_id and fact.figure.kind is Kind.AMOUNT:
                    fact.figure = replace(fact.figure, noun=LABEL)  # A name, so it supports no quantity.
                elif fact.figure.kind is Kind.AMOUNT and fact.figure.unit is NO_UNIT:
                    fact.figure = fact.figure if key.unit is NO_UNIT else replace(fact.figure, unit=key.unit)
                    fact.scales = (key.scale,)
        if compact := _COMPACT_DATE.fullmatch(text):
            written = "-".join(compact.groups())
            facts += [SourceFigure(figure, leaf.span, written) for figure in figures(written)]
        if key.is_time and isinstance(value, int):
            facts += _unix_time(leaf, value if value in _UNIX_TIMES else value // 1000)
        return facts

    def _named(self, path: Path) -> _Names:
        """Return the names, unit and scale in the object at `path` and its parents: a product, a currency."""
        if path not in self._names:
            name_terms, unit, scale = self._named(path[:-1]) if 0 < len(path) < MAX_DEPTH else _Names()
            texts, sizes = [], []
            for leaf in self._members.get(path, [])[:MAX_NAMES]:
                if isinstance(leaf.value, str) and len(leaf.value) <= MAX_NAME_CHARS:
                    unit = UNITS.get(leaf.value.lower(), unit)
                    scale = SCALES.get(leaf.value.lower().rstrip("s"), scale)
                    texts.append(leaf.value)
                elif isinstance(leaf.value, int | float):
                    sizes.append(Figure(0, 0, value=leaf.value))
            # Names tell one value from another only among the objects of a list, or among sources.
            if self._has_peers or (path and isinstance(path[-1], int)):
                name_terms = name_terms.union(
                    terms(" ; ".join(texts)), tokens(chain(sizes, self._in_names(texts)))
                )
            self._names[path] = _Names(name_terms, unit, scale)
        return self._names[path]

    def _in_names(self, texts: list[str]) -> list[Figure]:
        """Return the figures of an object's names, which are read as one text.

        Among names in ASCII, a single word has the same figures alone, so those of its value are used.
        """
        alone = set(filter(_is_one_word, texts)) if all(map(str.isascii, texts)) else set()
        together = " ; ".join(["" if text in alone else text for text in texts])
        return [*figures(together), *chain.from_iterable(map(self._read, alone))]


def _is_the_value(fact: SourceFigure) -> bool:
    """Return whether the string is only this figure, or dates and times, and not a phrase like an address."""
    figure = fact.figure
    return figure.kind is not Kind.AMOUNT or len(fact.text) - (figure.end - figure.start) <= 3


def _unix_time(leaf: Leaf, seconds: int) -> list[SourceFigure]:
    if seconds not in _UNIX_TIMES:
        return []
    written = datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%d %H:%M:%S")
    return [SourceFigure(figure, leaf.span, written) for figure in figures(written)]
