"""Dates and numbers as people write them. A spelling with two meanings is never guessed.

Such a value takes its meaning from the file's other values: one `31/01/2027` makes every date day
first. Until they settle it, `question` is open, and what was read must not be used.
"""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Generic, TypeVar

from assurance.intake.records import Options, Unreadable
from assurance.model.fields import normalize_keyword
from assurance.text.figures.times import MONTHS, ROC_EPOCH

T = TypeVar("T")

_ORDERS = ("DMY", "MDY", "YMD")
_MARKS = {"point": ".", "comma": ","}
_LONGEST = 64
_NO_DATE = ("", "nan", "nat", "none", "null", "n/a", "na", "-", "–", "—")

_TIME = re.compile(r"(?:T|,? | at |[上下]午)\s?(?:[上下]午 ?)?[0-9]{1,2}:[0-9]{2}.*", re.IGNORECASE)
_NOISE = re.compile(
    r"(?<=[0-9])(?:st|nd|rd|th)|\b(?:of|(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)\b|民[國国]|[年月日號号]"
)
_PART = re.compile(r"[0-9]+|[^\s0-9,./-]+")
_SERIALS = range(20_000, 80_000)
"""1954 to 2119, counted as spreadsheets do."""
_UNIX_SECONDS = range(10**9, 4 * 10**9)
_NUMBERS = {
    name: re.compile(
        rf"[-+]?(?:[0-9]*|[1-9][0-9]{{0,2}}(?:(?:,[0-9]{{2}})*[{group} '’][0-9]{{3}})+)"
        rf"(?:[{mark}][0-9]+)?(?:[eE][-+]?[0-9]+)?"
    )
    for name, mark, group in (("point", ".", ","), ("comma", ",", "."))
}
_UNIT = re.compile(r"(?:[A-Z]{0,2}\$|[€£¥%])")


class _Habit(Generic[T]):
    """One of several ways of writing, which a file keeps to throughout."""

    def __init__(self, ways: tuple[str, ...], stated: str | None, option: str) -> None:
        self._ways, self._stated, self._option = ways, stated, option
        self._possible = set(ways)
        self.ended = False
        """Whether the whole file has been seen. A value that is still in doubt is then unreadable."""
        self.doubts: dict[tuple[str, ...], tuple[str, dict[str, T], str | None]] = {}
        """The first value of each pattern of readings: what it is, its readings, and its usual one."""

    def read(self, readings: dict[str, T], what: str, usual: str | None = None) -> T:
        values = list(readings.values())
        if self._stated:
            if self._stated not in readings:
                raise Unreadable(f"it does not fit {self._option} {self._stated}")
            return readings[self._stated]
        self._possible.intersection_update(readings)
        if len(set(values)) > 1:
            if self.ended and (question := self._ask("it", readings, usual)):
                raise Unreadable(question)
            pattern = tuple(f"{way}{values.index(value)}{usual}" for way, value in readings.items())
            self.doubts.setdefault(pattern, (what, readings, usual))
        return readings[next(iter(self._fitting(readings, usual)), next(iter(readings)))]

    def _fitting(self, readings: dict[str, T], usual: str | None) -> list[str]:
        ways = [way for way in readings if way in self._possible]
        return [usual] if usual is not None and usual in ways else ways

    def question(self, *, ended: bool) -> str | None:
        """What is still in doubt. A usual reading settles nothing while more rows may come."""
        for what, readings, usual in self.doubts.values():
            if question := self._ask(what, readings, usual if ended else None):
                return question
        return None

    def _ask(self, what: str, readings: dict[str, T], usual: str | None) -> str | None:
        if len({readings[way] for way in self._fitting(readings, usual)}) == 1:
            return None
        why = "nothing else in the file settles it" if self._possible else "the file mixes both"
        return f"{what} can be read in two ways, and {why}; state {self._option} {' or '.join(readings)}"


class LocaleFormats:
    """Of one file."""

    def __init__(self, options: Options) -> None:
        self._dates = _Habit[date](_ORDERS, options.get("date_order"), "--date-order")
        self._numbers = _Habit[float](tuple(_MARKS), options.get("decimal"), "--decimal")

    @property
    def doubted(self) -> bool:
        return bool(self._dates.doubts or self._numbers.doubts)

    def end(self) -> None:
        self._dates.ended = self._numbers.ended = True

    def question(self, *, ended: bool) -> str | None:
        return self._dates.question(ended=ended) or self._numbers.question(ended=ended)

    def day(self, value: object, where: str) -> date | None:
        text = normalize_keyword(str(value)[:_LONGEST]).lower()
        if value is None or text in _NO_DATE:
            return None
        if day := _counted(text):
            return day
        readings = _days(text)
        if not readings:
            raise Unreadable("not a date; write it as YYYY-MM-DD")
        if "" in readings:
            return readings[""]
        return self._dates.read(readings, f"{where}, the date {_TIME.sub('', text)},")

    def number(self, value: object, where: str, *, point_is_usual: bool) -> object:
        if not isinstance(value, str):
            return value
        text = _UNIT.sub("", normalize_keyword(value[: _LONGEST + 1]), count=1).strip().replace("−", "-")
        if text.startswith("(") and text.endswith(")"):
            text = f"-{text[1:-1]}"
        readings = {}
        for way, mark in _MARKS.items():
            if len(value) <= _LONGEST and _NUMBERS[way].fullmatch(text):
                with suppress(ValueError):
                    readings[way] = float(re.sub(rf"[^-+0-9eE{mark}]", "", text).replace(",", "."))
        if not readings:
            raise Unreadable("not a number; write it like 1234.5")
        usual = "point" if point_is_usual and "," not in text else None
        return self._numbers.read(readings, f"{where}, a number like 1,234 or 1.234,", usual)


def _counted(text: str) -> date | None:
    """ISO 8601, a spreadsheet's serial, or Unix time in seconds or, as pandas writes it, milliseconds."""
    if not (whole := re.fullmatch(r"([0-9]+)(?:[.,][0-9]+)?", text)) or len(text) == 8 == len(whole[1]):
        with suppress(ValueError):
            return datetime.fromisoformat(text.upper()).date()
    elif (count := int(whole[1])) in _SERIALS:
        return date(1899, 12, 30) + timedelta(count)
    else:
        for seconds in (count, count // 1000):
            if seconds in _UNIX_SECONDS:
                return date(1970, 1, 1) + timedelta(seconds=seconds)
    return None


def _days(text: str) -> dict[str, date]:
    """The date under each order that fits; under "" if the spelling itself fixes the order."""
    parts = _PART.findall(_NOISE.sub(" ", _TIME.sub("", text)))
    if len(parts) != 3 or not all(part.isascii() and (part.isdigit() or part in MONTHS) for part in parts):
        return {}
    first, middle, last = parts
    if first in MONTHS:
        orders = {"": "MDY"}
    elif len(first) > 2 or "年" in text:
        orders = {"": "YMD"}
    elif middle in MONTHS:
        orders = {"": "DMY"}
    else:
        orders = {order: order for order in _ORDERS[: 3 if len(first + middle + last) == 6 else 2]}
    readings = {}
    for name, order in orders.items():
        year, month, day = (parts[order.index(letter)] for letter in "YMD")
        with suppress(KeyError, ValueError):
            # Three digits, or the era's name, make a year of the Republic of China.
            since = ROC_EPOCH if text.startswith("民") else {2: 2000, 3: ROC_EPOCH, 4: 0}[len(year)]
            if len(day) <= 2 and (len(year) != 3 or order == "YMD"):
                readings[name] = date(int(year) + since, MONTHS.get(month) or int(month), int(day))
    return readings
