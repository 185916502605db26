"""Find the calculations that an agent does without showing them, such as totals, shares and deadlines.

In a conversation the wording seldom names the operation, and enough arithmetic gives any number. So the
search widens step by step, and a match counts only if few neighbouring values would match too.
"""

from calendar import monthrange
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from itertools import chain, combinations, permutations, product

from assurance.checks.numeric_claim_check.arithmetic import Derivation, nested
from assurance.checks.numeric_claim_check.named_days import day_of
from assurance.languages import LANGUAGES
from assurance.text.figures import Figure, Kind
from assurance.text.figures.facts import CONSTANT, SourceFigure
from assurance.text.figures.figure import LABEL
from assurance.text.figures.lexicon import ENTRIES, MONTHS, POINTS, YEARS
from assurance.text.figures.serials import serials

MAX_SHOWN = 14
MAX_UNSHOWN = 28
MAX_COLUMN = 30
NEIGHBOURS = 10
"""How many neighbouring values are tested on each side of the figure."""
MOST_BY_CHANCE = (2 * NEIGHBOURS, 5, 4, 3, 2, 2, 1, 1)
"""For each step of the search, the most neighbouring values that may match as well."""
_SMALL_COUNT = 400
_LEAP_YEAR = 2024

_Step = Callable[[], Iterable[tuple[float, str, tuple[SourceFigure, ...]]]]


def worked_out(
    figure: Figure, shown: Sequence[SourceFigure], unshown: Sequence[SourceFigure], *, is_strict: bool = False
) -> Derivation | None:
    """Return how the figure follows from other figures, or None if it does not, or only by chance.

    Args:
        figure: A figure that no evidence states.
        shown: Supported figures of the answer and those of the user, the nearest first.
        unshown: Figures of the sources, the likeliest first.
        is_strict: Whether to try only the simplest sums, and allow even these few neighbours.
    """
    if figure.kind is Kind.AMOUNT and not figure.year:
        target, grid = abs(figure.value), _grid(figure)
        steps = _amount_steps(figure, shown, unshown)
    elif (moment := _moment(figure)) is not None:
        target, grid = moment, 1 if figure.kind is Kind.DATE else 5 if moment % 15 else 30
        steps = _moment_steps(figure, shown, unshown)
    else:
        return None
    near: dict[int, Derivation] = {}
    reach = NEIGHBOURS + 0.5
    for width, step in enumerate(steps[:2] if is_strict else steps):
        for value, formula, operands in step():
            place = (abs(value) - target) / grid
            if -reach < place < reach and _is_on_the_grid(figure, place, grid):
                near.setdefault(round(place), Derivation(value, formula, operands))
        if 0 in near:
            return (
                near[0]
                if len(near) - 1 <= min(MOST_BY_CHANCE[width], 2 if is_strict else 2 * NEIGHBOURS)
                else None
            )
    return None


def constant(value: float) -> SourceFigure:
    """Return a count that the writer supplies, such as two for "both cards" or twelve for a year's months."""
    return SourceFigure(Figure(0, 0, value=value), (0, 0), f"{value:g}", [Figure(0, 0)], source=CONSTANT)


def _grid(figure: Figure) -> float:
    """Return the distance between neighbouring values that are as round as this figure."""
    if figure.bound and figure.step < 1 and figure.unit.dimension != "money":
        return figure.step
    sizes = (size for size in (1000, 100, 10, 1, 0.1) if size >= figure.step and size * 2 < abs(figure.value))
    return next((size for size in sizes if round(figure.value / size, 6).is_integer()), figure.step)


def _is_on_the_grid(figure: Figure, place: float, grid: float) -> bool:
    gap = abs(place - round(place)) * grid
    if figure.kind is not Kind.AMOUNT:
        return gap < 0.5
    is_rounded = figure.bound or figure.step < 1 or abs(figure.value) >= 100 * figure.step
    return gap <= (grid / 2 if figure.bound else figure.step * 0.5001 if is_rounded else 1e-6)


def _in_unit(figure: Figure, facts: Iterable[SourceFigure]) -> list[tuple[float, SourceFigure]]:
    """Return the facts that can be added up to give the figure, with their values in the figure's unit."""
    by_value: dict[float, SourceFigure] = {}
    for fact in filter(_is_quantity, facts):
        unit = fact.figure.unit
        if unit.dimension == figure.unit.dimension or (
            not unit.dimension and (fact.labelled or (fact.source < 0 and not fact.figure.noun))
        ):
            size = unit.size / figure.unit.size if unit.dimension else 1
            by_value.setdefault(abs(fact.figure.value) * fact.scales[0] * size, fact)
        elif not figure.unit.dimension and unit.dimension != "share":
            by_value.setdefault(
                abs(fact.figure.value) * (unit.size if unit.dimension == "money" else 1), fact
            )
    return [(value, fact) for value, fact in by_value.items() if value]


def _is_quantity(fact: SourceFigure) -> bool:
    figure = fact.figure
    if figure.kind is not Kind.AMOUNT or figure.noun == LABEL or (figure.year and not fact.labelled):
        return False
    # The digit groups of a telephone or account number are not quantities.
    runs = serials(fact.text) if not figure.unit.dimension and "-" in fact.text else ()
    return not any(start <= figure.start < end for (start, end), _ in runs)


def _factors(facts: Iterable[SourceFigure]) -> list[tuple[float, SourceFigure]]:
    """Return the facts that can be factors, with their values: counts, terms, rates and shares."""
    by_value: dict[float, SourceFigure] = {}
    for fact in filter(_is_quantity, facts):
        unit, value = fact.figure.unit, abs(fact.figure.value)
        if unit.dimension == "share":
            by_value.setdefault(value * unit.size / 100, fact)
        elif unit.dimension == "money" and value * unit.size < 2:
            by_value.setdefault(value * unit.size, fact)
        elif unit.dimension != "money" and value < _SMALL_COUNT:
            by_value.setdefault(value, fact)
    return [(value, fact) for value, fact in by_value.items() if value not in (0, 1)]


def _amount_steps(
    figure: Figure, shown: Sequence[SourceFigure], unshown: Sequence[SourceFigure]
) -> list[_Step]:
    shown_values, factors = _in_unit(figure, shown)[:MAX_SHOWN], _factors(shown)[:6]
    all_values = _in_unit(figure, chain(shown[:MAX_SHOWN], unshown))[: MAX_SHOWN + MAX_UNSHOWN]
    all_factors = _factors(chain(shown[:MAX_SHOWN], unshown))[:12]
    if figure.unit.dimension == "share":
        # Percentage points are the gap between two shares, and never a share of an amount.
        parts = _in_unit(Figure(0, 0), chain(shown[:MAX_SHOWN], unshown))[
            : 0 if figure.unit is POINTS else 12
        ]
        return [
            lambda: chain(_pairs(shown_values, shown_values), _shares(parts[: 0 if unshown else 4])),
            lambda: chain(_pairs(all_values, all_values), _shares(parts)),
        ]
    likeliest = _in_unit(figure, unshown)[:4]
    is_a_ratio = figure.step < 1 and not figure.unit.dimension
    quotients = [
        (a / b, "{0} / {1}", (one, other))
        for (a, one), (b, other) in permutations(shown_values[: 4 * is_a_ratio], 2)
    ]
    counted = [one for one in _in_unit(Figure(0, 0), shown)[:6] if one[1].figure.unit.dimension != "money"]
    spans = (lambda: _durations(figure, [*shown[:MAX_SHOWN], *unshown])) if _is_a_span(figure) else tuple
    return [
        lambda: chain(
            _runs(shown_values),
            _pairs(shown_values[:5], shown_values[:5]),
            _products(shown_values[:3], factors[:3]),
            quotients,
        ),
        lambda: chain(
            _pairs(shown_values, shown_values),
            _products(shown_values + counted, factors),
            _columns(figure, unshown),
            spans(),
        ),
        lambda: chain(
            _pairs(shown_values[:3], likeliest),
            _products(likeliest, factors[:2]),
            _products(shown_values[:2], all_factors[:4]),
        ),
        lambda: chain(
            _pairs(shown_values, all_values),
            _products(shown_values, all_factors),
            _products(all_values, factors),
        ),
        lambda: chain(
            _triples(shown_values[:8]),
            _products_and(shown_values[:6], factors, shown_values[:6]),
            _products_of_three(shown_values[:4], factors),
        ),
        lambda: chain(_pairs(all_values, all_values), _products(all_values[:20], all_factors)),
        lambda: chain(
            _triples(all_values[:16]), _products_and(all_values[:12], all_factors[:6], all_values[:12])
        ),
        lambda: chain(
            map(_sum, combinations(all_values[:14], 4)), _products_of_three(all_values[:16], all_factors[:8])
        ),
    ]


def _is_a_span(figure: Figure) -> bool:
    return figure.unit.dimension == "time" or not figure.unit.dimension


_Values = Sequence[tuple[float, SourceFigure]]
_Results = Iterator[tuple[float, str, tuple[SourceFigure, ...]]]
_SUMS = [" + ".join(f"{{{number}}}" for number in range(size)) for size in range(MAX_COLUMN + 1)]
"""The formula of a sum, by its number of operands."""
_QUANTITY_FIELDS = LANGUAGES.words("fields.quantity")


def _sum(values: _Values) -> tuple[float, str, tuple[SourceFigure, ...]]:
    sizes, facts = zip(*values, strict=True)
    return sum(sizes), _SUMS[len(facts)], facts


def _runs(values: _Values) -> _Results:
    """Yield the totals of the nearest figures, like the total under a list."""
    return (_sum(values[:size]) for size in range(3, len(values) + 1))


def _pairs(first: _Values, second: _Values) -> _Results:
    for (a, one), (b, other) in product(first, second):
        if one is not other:
            yield a + b, "{0} + {1}", (one, other)
            yield (a - b, "{0} - {1}", (one, other)) if a > b else (b - a, "{0} - {1}", (other, one))


def _triples(values: _Values) -> _Results:
    for three in combinations(values, 3):
        yield _sum(three)
        (a, one), (b, other), (c, third) = sorted(three, key=lambda pair: -pair[0])
        yield a + b - c, "{0} + {1} - {2}", (one, other, third)
        yield a - b + c, "{0} - {1} + {2}", (one, other, third)
        yield a - b - c, "{0} - {1} - {2}", (one, other, third)


def _products(values: _Values, factors: _Values) -> _Results:
    for (a, one), (b, other) in product(values, factors):
        if one is not other:
            yield a * b, "{0} × {1}", (one, other)
            if other.figure.unit.dimension == "share":
                yield a * (1 + b), "{0} × (1 + {1})", (one, other)
                yield a * (1 - b), "{0} × (1 - {1})", (one, other)
            else:
                yield a / b, "{0} / {1}", (one, other)


def _products_of_three(values: _Values, factors: _Values) -> _Results:
    """Yield products with two factors, such as a price by a count and by a tax rate.

    Another example is a yearly amount multiplied by a share and divided by twelve months.
    """
    for first, formula, operands in _products(values, factors):
        for value, rest, (_, factor) in _products([(first, operands[0])], factors):
            if factor is not operands[1]:
                yield value, rest.format(formula, "{2}"), (*operands, factor)


def _products_and(values: _Values, factors: _Values, others: _Values) -> _Results:
    for (a, one), (b, factor), (c, other) in product(values, factors, others):
        if one is not other and factor is not one and factor is not other:
            operands = (one, factor, other)
            yield a * b + c, "{0} × {1} + {2}", operands
            yield a * b - c, "{0} × {1} - {2}", operands
            yield (a + c) * b, "({0} + {2}) × {1}", operands
            yield (a - c) * b, "({0} - {2}) × {1}", operands


def _shares(values: _Values) -> _Results:
    for (a, part), (b, whole) in permutations(values, 2):
        yield 100 * a / b, "{0} / {1}", (part, whole)
        yield 100 * (a - b) / b, "({0} - {1}) / {1}", (part, whole)


def _columns(figure: Figure, facts: Sequence[SourceFigure]) -> _Results:
    """Yield the total of each key over the records of a list, also weighted by each record's quantity."""
    by_key: dict[object, list[tuple[float, SourceFigure]]] = {}
    counts: dict[object, list[SourceFigure]] = {}
    for fact in facts:
        if fact.labelled and fact.figure.unit is not ENTRIES:
            # The paths of the records of one list differ only in their last step.
            place = fact.column[:-1] if isinstance(fact.column, tuple) else None
            by_key.setdefault((fact.source, place, fact.row), []).extend(_in_unit(figure, [fact]))
            if fact.label.startswith(_QUANTITY_FIELDS):
                counts.setdefault((fact.source, fact.column), []).append(fact)
    for column in by_key.values():
        if 1 < len(column) <= MAX_COLUMN:
            yield _sum(column)
        lines = [
            Derivation(value * count.figure.value, "{0} × {1}", (fact, count))
            for value, fact in column[:MAX_COLUMN]
            for count in counts.get((fact.source, fact.column), ())[:1]
        ]
        yield from (line[:3] for line in lines)
        if len(lines) > 1:
            yield sum(line.value for line in lines), *nested(" + ".join(["{}"] * len(lines)), lines)


def _moment(figure: Figure) -> int | None:
    """Return a date as a number of days, or a time as minutes. The year, often left out, is ignored."""
    if figure.kind is Kind.CLOCK:
        hour, minute = figure.readings[-1]
        return 60 * (hour or 0) + (minute or 0)
    day = day_of(figure, _LEAP_YEAR)
    return day.replace(year=_LEAP_YEAR).toordinal() if day else None


def _moment_steps(
    figure: Figure, shown: Sequence[SourceFigure], unshown: Sequence[SourceFigure]
) -> list[_Step]:
    def pick(facts: Iterable[SourceFigure]) -> tuple[list[SourceFigure], list[SourceFigure]]:
        facts = list(facts)
        starts = {fact.figure.readings: fact for fact in reversed(facts) if fact.figure.kind is figure.kind}
        spans = {fact.worth: fact for fact in reversed(facts) if fact.figure.unit.dimension == "time"}
        return list(starts.values())[::-1][:12], list(spans.values())[::-1][:8]

    (starts, spans), (all_starts, all_spans) = pick(shown[:MAX_SHOWN]), pick([*shown[:MAX_SHOWN], *unshown])
    return [
        lambda: _shifted(figure, starts[:3], spans[:2]),
        lambda: _shifted(figure, all_starts, spans),
        lambda: _shifted(figure, all_starts, all_spans),
    ]


def shifted_to(figure: Figure, start: SourceFigure, span: SourceFigure, *, is_earlier: bool) -> bool:
    """Return whether the date or time is this span of time after `start`, or before it if `is_earlier`."""
    moment = _moment(figure)
    candidates = _shifted(figure, [start], [span]) if span.figure.unit.dimension == "time" else ()
    return any(round(value) == moment and ("-" in formula) == is_earlier for value, formula, _ in candidates)


def _shifted(figure: Figure, starts: Sequence[SourceFigure], spans: Sequence[SourceFigure]) -> _Results:
    for start, span, sign in product(starts, spans, (1, -1)):
        formula, days = "{0} + {1}" if sign > 0 else "{0} - {1}", sign * span.worth
        if figure.kind is Kind.CLOCK:
            if abs(days) < 1 and (minutes := _moment(start.figure)) is not None:
                yield (minutes + days * 1440) % 1440, formula, (start, span)
        elif (first := day_of(start.figure, figure.year or _LEAP_YEAR + 1)) and 1 <= abs(days) < 40_000:
            last = _later(first, sign * span.figure.value * span.scales[0], span)
            if figure.year in (None, last.year):
                yield last.replace(year=_LEAP_YEAR).toordinal(), formula, (start, span)


def _later(first: date, count: float, span: SourceFigure) -> date:
    unit = span.figure.unit
    if unit in (MONTHS, YEARS):
        year, month = divmod(first.year * 12 + first.month - 1 + round(count * unit.size / MONTHS.size), 12)
        return date(year, month + 1, min(first.day, monthrange(year, month + 1)[1]))
    if "working" not in unit.senses:
        return first + timedelta(round(count * unit.size))
    weeks, rest = divmod(round(count), 5)
    return first + timedelta(7 * weeks + rest + 2 * (min(first.weekday(), 4) + rest >= 5))


def _durations(figure: Figure, facts: Sequence[SourceFigure]) -> _Results:
    """Yield the lengths of time from one date or clock time to another."""
    size = figure.unit.size if figure.unit.dimension else 1
    for kind, per_day in ((Kind.DATE, 1), (Kind.CLOCK, 1440)):
        moments = {_moment(fact.figure): fact for fact in facts if fact.figure.kind is kind}
        known = [(moment, fact) for moment, fact in moments.items() if moment is not None][:8]
        for (a, one), (b, other) in permutations(known, 2):
            if a > b and (kind is Kind.DATE or figure.unit.dimension):
                yield (a - b) / per_day / size, "{0} - {1}", (one, other)
