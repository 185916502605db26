"""Days that people name without their date: "tomorrow", "Friday" or "the 15th"."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from assurance.text.figures import Figure, Kind

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_HAN_WEEKDAYS = "一二三四五六日"
_DAYS_FROM_TODAY = {
    -1: "yesterday|昨",
    0: "today|tonight|今[天晚日]",
    1: "tomorrow|明[天晚日早]",
    2: "[後后]天",
}
_WEEKDAY_BEFORE = re.compile(rf"(?i)\b({'|'.join(_WEEKDAYS)}),? (?:the )?\**$")
_WEEKDAY_AFTER = re.compile(rf"\** ?\((?:[週周]|星期)?([{_HAN_WEEKDAYS}])\)")
_DAYS_AHEAD = 14


def day_of(figure: Figure, year: int | None = None) -> date | None:
    """The day that a figure states, in `year` if it states none."""
    if figure.kind is Kind.DATE:
        own, _, month, day = figure.readings[0]
        with suppress(ValueError):
            return date(own or year or 0, month or 0, day or 0)
    return None


def is_named_day(figure: Figure, messages: Sequence[str], today: date | None) -> bool:
    """Whether the user has named this date in other words."""
    if figure.kind is not Kind.DATE or not (number := figure.readings[0][3]):
        return False
    names = [rf"\bthe {number}(?:st|nd|rd|th)\b|(?<![\d月]){number} ?[號号日]"]
    if today and (day := day_of(figure, today.year)):
        ahead, weekday = (day - today).days, day.weekday()
        names += [_DAYS_FROM_TODAY[ahead]] if ahead in _DAYS_FROM_TODAY else []
        if 0 <= ahead < _DAYS_AHEAD:
            names.append(rf"{_WEEKDAYS[weekday]}|(?:[週周]|星期|禮拜){_HAN_WEEKDAYS[weekday]}")
    return any(re.search("|".join(names), text, re.IGNORECASE) for text in messages)


def has_wrong_weekday(sentence: str, figure: Figure, supporter: Figure) -> bool:
    """Whether the sentence gives the date with a day of the week that it does not fall on."""
    if len(figure.readings) != 1 or not (day := day_of(figure, supporter.year)):
        return False
    if before := _WEEKDAY_BEFORE.search(sentence[max(0, figure.start - 20) : figure.start]):
        return _WEEKDAYS.index(before[1].lower()) != day.weekday()
    after = _WEEKDAY_AFTER.match(sentence, figure.end)
    return bool(after and _HAN_WEEKDAYS.index(after[1]) != day.weekday())
