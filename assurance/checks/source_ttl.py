"""The sources were retrieved recently enough."""

from collections.abc import Iterator
from datetime import date
from fnmatch import fnmatchcase
from typing import NamedTuple

from pydantic import NonNegativeInt

from assurance.checks.base import Case, CheckSettings
from assurance.item import Item
from assurance.results import NOT_APPLICABLE, CheckResult, Finding, Passage, Status, worst
from assurance.settings import Section


class Lifetime(Section):
    max_days: NonNegativeInt
    """Older than this is FAIL."""
    warn_days: NonNegativeInt | None = None
    """From this age, WARN. By default 70% of `max_days`."""


class Settings(CheckSettings, Lifetime):
    sources: dict[str, Lifetime] = {}
    """By source id or URI, with `*` for any text. Of several that match, the shortest holds."""
    use_reference_date: bool = False
    """Count up to the item's own `reference_date`, where it has one, instead of the as-of date."""


class _Age(NamedTuple):
    source: int | None
    """The position in `Item.sources`; None for a source that is only declared."""
    days: int | None
    lifetime: Lifetime

    @property
    def state(self) -> str:
        limit, warn = self.lifetime.max_days, self.lifetime.warn_days
        if self.days is None:
            return "undated"
        if self.days < -1:  # One day ahead is only another time zone.
            return "postdated"
        if self.days > limit:
            return "expired"
        return "stale" if self.days >= (max(1, -(-limit * 7 // 10)) if warn is None else warn) else "fresh"


_FAULTS = {
    "undated": (Status.NOT_CHECKED, "A source has no retrieval date; give it `fetched_at`."),
    "postdated": (Status.WARN, "A source's retrieval date is {ahead} days in the future."),
    "stale": (Status.WARN, "A source was retrieved {days} days ago, and expires after {limit}."),
    "expired": (Status.FAIL, "A source was retrieved {days} days ago; the limit is {limit}."),
}


def check(case: Case, settings: Settings) -> CheckResult:
    ages = list(_ages(case.item, case.as_of, settings))
    if not ages:
        return NOT_APPLICABLE
    statuses, findings = [Status.PASS], []
    undated = [age for age in ages if age.days is None]
    dated = [(age, age.days) for age in ages if age.days is not None]
    # Undated sources are the common case and differ in nothing, so they share one finding.
    for group in [[age] for age, _ in dated if age.state != "fresh"] + ([undated] if undated else []):
        first, days = group[0], group[0].days or 0
        status, message = _FAULTS[first.state]
        statuses.append(status)
        findings.append(
            Finding(
                code=f"SOURCE_{first.state.upper()}",
                message=message.format(days=days, ahead=-days, limit=first.lifetime.max_days),
                passages=tuple(Passage(source=age.source) for age in group if age.source is not None),
            )
        )
    scores = [1 - days / (2 * max(age.lifetime.max_days, 1)) for age, days in dated]
    score = round(min(1.0, max(0.0, min(scores))), 6) if scores else None
    return CheckResult(status=worst(statuses), score=score, findings=tuple(findings))


def freshness(item: Item, as_of: date, settings: Settings) -> str:
    """The first letter of each source's state. A decision is reused only while this stays the same."""
    return "".join(age.state[0] for age in _ages(item, as_of, settings))


def _ages(item: Item, as_of: date, settings: Settings) -> Iterator[_Age]:
    today = item.reference_date if settings.use_reference_date and item.reference_date else as_of
    declared = item.source_fetched_at

    def age(position: int | None, names: list[str], own: date | None) -> _Age:
        dates = [day for day in (own, *map(declared.get, names)) if day]
        lifetimes = [
            lifetime
            for pattern, lifetime in settings.sources.items()
            if any(name == pattern or fnmatchcase(name, pattern) for name in names)
        ]
        lifetime = min(lifetimes, key=lambda lifetime: lifetime.max_days, default=settings)
        return _Age(position, (today - min(dates)).days if dates else None, lifetime)

    given: set[str] = set()
    for position, (source, source_id) in enumerate(zip(item.sources, item.source_ids(), strict=True)):
        names = [source_id, source.uri] if source.uri else [source_id]
        given.update(names)
        yield age(position, names, source.fetched_at)
    for uri in sorted({*declared, *item.claimed_sources} - given):
        yield age(None, [uri], None)
