"""Recompute a figure that no source states.

Enough arithmetic over enough cells gives any number, so the sentence and the question must pay for the
search: their words choose the rows, the operation and the years. A match shows that the figure follows
from those rows, not that it answers the question. The search is bounded by `MAX_OPERANDS`.
"""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import combinations, pairwise, permutations
from typing import NamedTuple

from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.matching import Claim, factors
from assurance.text.figures import Figure, Kind
from assurance.text.figures.facts import Fact
from assurance.text.figures.figure import NO_UNIT
from assurance.text.words import terms

MAX_ROWS = 8
MAX_OPERANDS = 36
MAX_RUN = 12

_TOTAL = frozenset(terms("total 合計 總計 總額"))
_ARITHMETIC_WORDS = frozenset(
    terms("change increase decrease difference average percentage percent ratio sum year")
)
_SPANNED = re.compile(r"between|from|through|[-–~至到]")


class Derivation(NamedTuple):
    value: float
    formula: str
    """With `{}` for each operand in turn."""
    operands: tuple[Fact, ...]
    is_ratio: bool = False
    is_change: bool = False
    """The value is the first operand's excess over the second, or that as a share of the second."""


def _value(fact: Fact) -> float:
    unit = fact.figure.unit
    return fact.figure.value * fact.scales[0] * unit.size


def _is_operand(fact: Fact) -> bool:
    figure = fact.figure
    return figure.kind is Kind.AMOUNT and (fact.labelled or not (figure.casual or figure.year))


def _grouped(facts: Iterable[Fact], key: Callable[[Fact], Hashable]) -> list[list[Fact]]:
    groups: dict[Hashable, list[Fact]] = {}
    for fact in facts:
        groups.setdefault(key(fact), []).append(fact)
    return list(groups.values())


def _row(fact: Fact) -> Hashable:
    return (fact.source, fact.row) if fact.labelled else (fact.source, fact.text, fact.figure.unit.dimension)


def _column(fact: Fact) -> Hashable:
    return (fact.source, fact.column) if fact.labelled else fact.figure.unit.dimension


def _named_rows(facts: Sequence[Fact], query: frozenset[str]) -> list[list[Fact]]:
    """The rows that the query names in full, or names better than it names any other."""
    scored = []
    for row in _grouped(facts, _row):
        label = (
            row[0].row_terms if row[0].labelled else frozenset().union(*(fact.subject for fact in row[:8]))
        )
        words = frozenset(term for term in label if not term.isdigit() or len(term) != 4)
        named = (words | row[0].section_terms) & query
        scored.append((row, named, len(words & query) / len(words) if words else 0))
    best = {named for row, named, _ in scored if row[0].labelled}
    best = best if any(best) else {named for _, named, _ in scored}
    kept = [
        (share + len(named) / 4 + row[0].labelled, row)
        for row, named, share in scored
        if share == 1 or (not any(named < other for other in best) and (named or row[0].labelled))
    ]
    return [row for _, row in sorted(kept, key=lambda pair: -pair[0])[:MAX_ROWS]]


def _years(claim: Claim, asked: Sequence[Fact]) -> set[int]:
    named = {figure.year for figure in claim.neighbours[:32] if figure.year}
    named = named or {fact.figure.year for fact in asked if fact.figure.year}
    return set(range(min(named), max(named) + 1)) if named else set()


def _in_years(row: list[Fact], years: set[int]) -> list[Fact]:
    return [fact for fact in row if not years or not fact.years or not years.isdisjoint(fact.years)]


def _alike(facts: Sequence[Fact]) -> bool:
    """Whether they can be added up."""
    units = [fact.figure.unit for fact in facts if fact.figure.unit is not NO_UNIT]
    return all(units[0].fits(unit) for unit in units[1:])


def _pairs(operands: Sequence[Fact]) -> Iterator[tuple[Fact, Fact]]:
    for first, second in permutations(operands, 2):
        in_line = first.row == second.row or first.column == second.column
        if (in_line or not (first.labelled and second.labelled)) and _alike((first, second)):
            yield first, second


def _differences(pairs: Iterable[tuple[Fact, Fact]]) -> Iterator[Derivation]:
    for pair in pairs:
        new, old = map(_value, pair)
        yield Derivation(new - old, "{0} - {1}", pair, is_change=True)
        if new * old < 0 and pair[0].column == pair[1].column:
            yield Derivation(new + old, "{0} + {1}", pair)


def _growths(pairs: Iterable[tuple[Fact, Fact]]) -> Iterator[Derivation]:
    for pair in pairs:
        new, old = map(_value, pair)
        if old:
            yield Derivation((new - old) / old, "({0} - {1}) / {1}", pair, is_ratio=True, is_change=True)


def _ratios(pairs: Iterable[tuple[Fact, Fact]]) -> Iterator[Derivation]:
    for pair in pairs:
        part, whole = map(_value, pair)
        if whole:
            yield Derivation(part / whole, "{0} / {1}", pair, is_ratio=True)


def _runs(line: Sequence[Fact]) -> Iterator[tuple[Fact, ...]]:
    line = line[:MAX_RUN]
    for size in range(len(line), 1, -1):
        for start in range(len(line) - size + 1):
            yield tuple(line[start : start + size])


def _sets(operands: Sequence[Fact]) -> Iterator[tuple[Fact, ...]]:
    """What may be added up: neighbours in a row, and a few of the named rows in one column."""
    for row in _grouped(operands, _row):
        yield from _runs(row)
        if len(row) > 2:
            yield from combinations(row[:6], 2)
    for column in _grouped(operands, _column):
        yield tuple(column)
        for size in (2, 3):
            yield from combinations(column[:6], size)


def _added(size: int, first: int = 0) -> str:
    return " + ".join(f"{{{number}}}" for number in range(first, first + size))


def _sums(sets: Iterable[tuple[Fact, ...]]) -> Iterator[Derivation]:
    for facts in sets:
        if len(facts) > 1 and _alike(facts):
            yield Derivation(sum(map(_value, facts)), _added(len(facts)), facts)


def _means(sums: Iterable[Derivation]) -> Iterator[Derivation]:
    for total in sums:
        size = len(total.operands)
        yield Derivation(total.value / size, f"({total.formula}) / {size}", total.operands)


def _combined(left: Derivation, sign: str, right: Derivation, value: float) -> Derivation:
    shifted = right.formula.format(*(f"{{{len(left.operands) + n}}}" for n in range(len(right.operands))))
    sides = (f"({side})" if " " in side else side for side in (left.formula, shifted))
    return Derivation(value, f" {sign} ".join(sides), left.operands + right.operands, is_ratio=sign == "/")


def _gaps(results: Sequence[Derivation]) -> Iterator[Derivation]:
    """The change from one average or total to another."""
    for left, right in permutations(results[:MAX_RUN], 2):
        if len(left.operands) == len(right.operands):
            yield _combined(left, "-", right, left.value - right.value)


def _shares_of_sums(operands: Sequence[Fact]) -> Iterator[Derivation]:
    for line in (*_grouped(operands, _column)[:4], *_grouped(operands, _row)[:3]):
        for part in _sums(pair for size in (2, 3) for pair in combinations(line[:5], size)):
            for fact in line[:MAX_ROWS]:
                alone = Derivation(_value(fact), "{0}", (fact,))
                if fact in part.operands and part.value:
                    yield _combined(alone, "/", part, alone.value / part.value)
                elif alone.value:
                    yield _combined(part, "/", alone, part.value / alone.value)


def _products(operands: Sequence[Fact], wording: str) -> Iterator[Derivation]:
    for amount in operands:
        if amount.figure.unit.dimension not in ("money", "") or (
            amount.figure.unit is NO_UNIT and not amount.labelled
        ):
            continue
        base, counted_by = _value(amount), cues.periods(wording)
        if "year" in counted_by:
            yield Derivation(base * 12, "{0} × 12", (amount,))
        if "month" in counted_by:
            yield Derivation(base / 12, "{0} / 12", (amount,))
        for other in operands:
            figure, pair = other.figure, (amount, other)
            if figure.unit.dimension == "share":
                part = base * _value(other) / 100
                yield Derivation(part, "{0} × {1}", pair)
                yield Derivation(base + part, "{0} × (1 + {1})", pair)
                yield Derivation(base - part, "{0} × (1 - {1})", pair)
                if "month" in counted_by:
                    yield Derivation(part / 12, "{0} × {1} / 12", pair)
            elif other is not amount and figure.unit.dimension != "money":
                yield Derivation(base * figure.value, "{0} × {1}", pair)


class Search:
    """The arithmetic that the wording of one claim allows."""

    def __init__(
        self, claim: Claim, facts: Sequence[Fact], asked: Sequence[Fact], shown: Sequence[Fact]
    ) -> None:
        """`shown` are the facts that the answer has just quoted, and so may be working from."""
        self.claim, self.figure = claim, claim.figure
        self.wording = f"{claim.statement.text[:2000]} {claim.question}".lower()
        self.facts = [fact for fact in facts if _is_operand(fact)]
        self.given = [fact for fact in (*shown[-6:], *asked[:4]) if _is_operand(fact)]
        self.years = _years(claim, asked)
        self.query = frozenset((*claim.statement.terms[:200], *terms(claim.question))) - _ARITHMETIC_WORDS

    def find(self) -> Derivation | None:
        return next((found for found in self._candidates() if self._gives(found)), None)

    def _operands(self, rows: list[list[Fact]], years: set[int]) -> list[Fact]:
        chosen = [fact for row in rows for fact in _in_years(row, years)[:MAX_RUN]]
        return list(dict.fromkeys([*chosen[:MAX_OPERANDS], *self.given]))

    def _candidates(self) -> Iterator[Derivation]:
        wording, dimension = self.wording, self.figure.unit.dimension
        change, mean, ratio = (cue.search(wording) for cue in (cues.CHANGE, cues.MEAN, cues.RATIO))
        rows = _named_rows(self.facts, self.query)
        totals = [
            row
            for row in _grouped(self.facts, _row)
            if row[0].labelled and (not row[0].row_terms or row[0].row_terms & _TOTAL)
        ]
        if self.query & _TOTAL or ratio:
            rows += totals[:4]
        operands = self._operands(rows, self.years)
        # "The change in 2019" and "the 2019 average" reach back a year.
        reaching = self._operands(rows, self.years | {min(self.years) - 1}) if self.years else operands
        over_time = reaching if len(self.years) == 1 else operands
        if change:
            if dimension == "share":
                yield from _growths(_pairs(over_time))
            yield from _differences(_pairs(over_time))
        if mean:
            yield from _means(_sums(_sets(over_time)))
            if change:
                yield from _gaps(
                    list(_means(_sums(pair for row in _grouped(reaching, _row) for pair in pairwise(row))))
                )
                yield from _gaps(list(_means(_sums(map(tuple, _grouped(operands, _row))))))
        if cues.SUM.search(wording) or (self.claim.is_bare and not (mean or ratio)):
            yield from _sums(_sets(operands))
            if change:
                yield from _gaps(list(_sums(map(tuple, _grouped(operands, _column)))))
                yield from _gaps(list(_sums(map(tuple, _grouped(operands, _row)))))
        if ratio and dimension in ("share", ""):
            yield from _ratios(_pairs(operands))
            if self._digits() >= 3:
                yield from _shares_of_sums(operands)
        if dimension in ("money", "") and self.given and cues.PRODUCT.search(wording):
            yield from _products(operands[-16:], self.claim.wording)

    def _digits(self) -> int:
        return len(str(round(abs(self.figure.value) / self.figure.step)))

    def _gives(self, found: Derivation) -> bool:
        figure = self.figure
        if found.is_ratio:
            multipliers: Sequence[float] = (100 / figure.unit.size,) if figure.unit.dimension else (1, 100)
        else:
            multipliers = _multipliers(figure, found.operands[0])
        size = abs(found.value) if figure.value >= 0 else -abs(found.value)
        if not any(figure.rounds(size * multiplier) for multiplier in multipliers):
            return False
        return any(fact.source >= 0 for fact in found.operands) and self._has_sign(found)

    def _has_sign(self, found: Derivation) -> bool:
        """Whether the figure, with the words around it, moves the way that the operands do."""
        value, wording = self.figure.value, self.claim.wording
        if any(fact.figure.value < 0 for fact in found.operands) or not value:
            return True  # Costs are printed with a sign, and spoken of without.
        if not found.is_change:
            return value * found.value > 0 or bool(cues.LOSS.search(wording))
        new, old = (fact.years for fact in found.operands)
        falls, rises = cues.FALL.search(wording), cues.RISE.search(wording)
        if self.claim.is_bare or len(new) != 1 or len(old) != 1 or new == old:
            return value * found.value > 0 or bool(falls)
        if max(new) < max(old):
            return False
        if value < 0 or (falls and not rises):
            return found.value < 0
        return found.value > 0 or not rises or bool(falls)


def _multipliers(figure: Figure, fact: Fact) -> list[float]:
    """From the worth that `_value` gives an operand, to the figure's unit."""
    if figure.unit.dimension == "share" == fact.figure.unit.dimension:
        return [1 / figure.unit.size]  # Percentages differ by points.
    base = fact.scales[0] * fact.figure.unit.size
    found = [factor / base for factor in factors(figure, fact)]
    return found
