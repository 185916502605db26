"""Findings laid over an item's texts: each disputed span, beside the passage that it was held against."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import islice, pairwise
from typing import NamedTuple

from assurance.model.item import Item
from assurance.model.results import Finding, Span
from assurance.review.hold_reasons import CHECKS

MOST_FINDINGS = 50
MOST_SOURCES = 50
MOST_SOURCE_CHARS = 20_000

_AROUND = 90
_LONGEST_QUOTE = 600
_MOST_PASSAGES = 4


class Segment(NamedTuple):
    text: str
    weight: int = 0
    """2 where a finding points, and 1 for the rest of a span that has a narrower one in it."""
    numbers: str = ""
    """Of the findings that end here."""


class Quote(NamedTuple):
    label: str
    """`Source`, or the kind of other evidence."""
    source: str
    fetched: str
    stretches: list[Segment]


class NumberedFinding(NamedTuple):
    number: int
    finding: Finding
    answer: list[Segment]
    quotes: list[Quote]


class Highlights:
    def __init__(self, item: Item, findings: Sequence[Finding]) -> None:
        rank = {name: place for place, name in enumerate(CHECKS)}
        ordered = sorted(_merged(findings), key=lambda one: (rank.get(one.check, 0), one.span or (0, 0)))
        self.item, self.left_out = item, max(0, len(ordered) - MOST_FINDINGS)
        self.source_ids = item.source_ids()
        self._findings = dict(enumerate(ordered[:MOST_FINDINGS], 1))

    @property
    def answer(self) -> list[Segment]:
        return _marked(self.item.content, [(one.span, n) for n, one in self._findings.items() if one.span])

    def source(self, position: int) -> list[Segment]:
        passages = ((passage, n) for n, one in self._findings.items() for passage in one.passages)
        spans = [(one.span, n) for one, n in passages if one.source == position and one.span]
        return _marked(self.item.sources[position].text[:MOST_SOURCE_CHARS], spans)

    @property
    def points(self) -> list[NumberedFinding]:
        return [
            NumberedFinding(number, one, _in_context(self.item.content, one.span), self.quotes(one))
            for number, one in self._findings.items()
        ]

    def quotes(self, finding: Finding) -> list[Quote]:
        item, quotes = self.item, []
        # A user's check can point anywhere.
        known = (one for one in finding.passages if item.evidence_text(one.source) is not None)
        for at, span in ((one.source, one.span) for one in islice(known, _MOST_PASSAGES)):
            stretches = _in_context(item.evidence_text(at) or "", span)
            if at < len(item.sources):
                quotes.append(
                    Quote("Source", self.source_ids[at], str(item.sources[at].fetched_at or ""), stretches)
                )
            else:
                quotes.append(Quote(item.evidence_name(at).capitalize(), "", "", stretches))
        return quotes


def _merged(findings: Sequence[Finding]) -> Iterator[Finding]:
    """What is said alike of many sources, such as that they are undated, is one point."""
    alike = defaultdict(list)
    for finding in findings:
        alike[finding.code, finding.message, finding.span].append(finding)
    for group in alike.values():
        yield group[0].model_copy(update={"passages": tuple(at for one in group for at in one.passages)})


def _marked(text: str, spans: Sequence[tuple[Span, int]]) -> list[Segment]:
    """The whole text, cut wherever a span starts or ends."""
    kept = [
        ((max(start, 0), min(end, len(text))), n)
        for (start, end), n in spans
        if max(start, 0) < min(end, len(text))
    ]
    places = {span for span, _ in kept}
    wide = {(a, b) for a, b in places if any((c, d) != (a, b) and a <= c and d <= b for c, d in places)}
    stretches = []
    for start, end in pairwise(sorted({0, len(text), *(edge for span in places for edge in span)})):
        weight = max((1 if span in wide else 2 for span in places if span[0] <= start < span[1]), default=0)
        numbers = ",".join(dict.fromkeys(str(n) for span, n in kept if span[1] == end))
        stretches.append(Segment(text[start:end], weight, numbers))
    return stretches


def _in_context(text: str, span: Span | None) -> list[Segment]:
    if span is None or not 0 <= span[0] < min(span[1], len(text)):
        return []
    start, end = span[0], min(span[1], span[0] + _LONGEST_QUOTE)
    before, after = text[max(0, start - _AROUND) : start], text[end : end + _AROUND]
    # Cut at a space where there is one, since half a figure would read as another.
    if start > _AROUND:
        before = "…" + (before.partition(" ")[2] if " " in before else before)
    if end + _AROUND < len(text):
        after = (after.rpartition(" ")[0] if " " in after else after) + "…"
    return [Segment(before), Segment(text[start:end], 2), Segment(after)]
