"""A stretch of time, in the terms that entries are stamped in."""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Self

from sqlalchemy import ColumnElement

from assurance._util.clock import timestamp
from assurance.errors import InputError
from assurance.ledger.schema import catalog


@dataclass(frozen=True)
class Period:
    since: str | None = None
    before: str | None = None
    """The first moment that is left out."""

    @classmethod
    def parse(cls, first: str | None = None, last: str | None = None) -> Self:
        """Each end is a day in UTC, which is included whole, or a time with or without an offset."""
        period = cls(_moment(first, days=0) if first else None, _moment(last, days=1) if last else None)
        if period.since and period.before and period.since >= period.before:
            raise InputError("the period ends before it starts; swap its two ends")
        return period

    def __contains__(self, stamp: str) -> bool:
        return (self.since is None or self.since <= stamp) and (self.before is None or stamp < self.before)

    def __str__(self) -> str:
        ends = (("from", self.since), ("until", self.before))
        words = [f"{word} {stamp[:19].replace('T', ' ')}" for word, stamp in ends if stamp]
        return f"{' '.join(words)} UTC" if words else "of all time"

    def conditions(self) -> list[ColumnElement[bool]]:
        """On the catalog's rows."""
        since = [catalog.c.time >= self.since] if self.since else []
        return [*since, catalog.c.time < self.before] if self.before else since


def _moment(text: str, *, days: int) -> str:
    text = text.strip()
    try:
        if len(text) <= len("YYYY-MM-DD"):
            moment = datetime.combine(date.fromisoformat(text) + timedelta(days), time())
        else:
            moment = datetime.fromisoformat(text)
        return timestamp(moment if moment.tzinfo else moment.replace(tzinfo=UTC))
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:40]!r} is no day or time; write it as 2027-03-31 or 2027-03-31T09:30+08:00"
        ) from None
