"""The figures of an item's sources, read no further than the answer needs.

Most figures are copied digit for digit, so the passages with those digits are tried before the rest are
read. In long sources an index bounds the facts that any one figure is held against.
"""

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import chain, islice

from assurance.checks.base import Case
from assurance.checks.numeric_claim_check.claim import Claim
from assurance.checks.numeric_claim_check.matching import ECHO
from assurance.checks.reading import SourcePassage, passages, source_leaves
from assurance.text.figures import Figure, figures
from assurance.text.figures.facts import Fact, in_prose
from assurance.text.figures.records import MAX_NAME_CHARS, Records
from assurance.text.figures.subjects import tokens
from assurance.text.figures.tables import stated_scales, table_facts, table_spans
from assurance.text.fold import fold

MAX_SCANNED_CHARS = 30_000
MAX_POOL = 600
MAX_QUESTION_CHARS = 4_000


class Evidence:
    def __init__(self, case: Case) -> None:
        self._case = case
        self._sources = case.item.sources
        self._passages = case.shared(passages)
        self._read: dict[int, list[Fact]] = {}
        self._records: dict[int, Records] = {}
        self._cells: list[Fact] = []
        self._is_short = sum(len(source.text) for source in self._sources) <= MAX_SCANNED_CHARS
        self.question = fold((case.item.question or "")[-MAX_QUESTION_CHARS:])
        self._read_tables()
        self._is_short &= len(self._cells) <= MAX_POOL

    def _read_tables(self) -> None:
        tables = {
            number: spans
            for number, (source, values) in enumerate(
                zip(self._sources, self._case.shared(source_leaves), strict=True)
            )
            if values is None and (spans := table_spans(source.text))
        }
        if not tables:
            return
        anywhere = tuple(
            dict.fromkeys(scale for source in self._sources for scale in stated_scales(source.text))
        )
        for number, spans in tables.items():
            text = self._sources[number].text
            around = stated_scales(text) or anywhere
            for span in spans:
                self._cells += _of_source(number, table_facts(text, span, around))
        edges = {number: list(chain.from_iterable(spans)) for number, spans in tables.items()}
        self._passages = [
            each for each in self._passages if not bisect_right(edges.get(each.source, ()), each.span[0]) % 2
        ]

    def _facts(self, passage: SourcePassage) -> list[Fact]:
        key = id(passage)
        if key not in self._read:
            number = passage.source
            if passage.leaf is None:
                found: Iterable[Fact] = in_prose(passage.text, figures(passage.text), passage.span[0])
            else:
                if number not in self._records:
                    self._records[number] = Records(self._case.shared(source_leaves)[number] or ())
                found = self._records[number].facts(passage.leaf)
            self._read[key] = _of_source(number, found)
        return self._read[key]

    @cached_property
    def _everything(self) -> list[Fact]:
        found = [*self._cells, *chain.from_iterable(map(self._facts, self._passages))]
        for number, source in enumerate(self._sources):
            if number in self._records:
                found += _of_source(number, self._records[number].counts())
            if source.title:
                for fact in _of_source(number, in_prose(source.title, figures(source.title), 0)):
                    fact.span = (0, 0)
                    found.append(fact)
        return found

    @cached_property
    def _index(self) -> dict[str, list[Fact]]:
        index: dict[str, list[Fact]] = {}
        for fact in self._everything:
            for key in chain(fact.subject, _value_keys(fact.figure)):
                index.setdefault(key, []).append(fact)
        return index

    @cached_property
    def asked(self) -> list[Fact]:
        """The figures of the question."""
        return list(in_prose(self.question, figures(self.question), 0))

    def with_digits(self, digits: str) -> Iterator[Fact]:
        """A quick first guess at where a figure was copied from."""
        if self._is_short:
            yield from self._cells
            for passage in self._passages:
                if digits in (str(passage.leaf.value) if passage.leaf else passage.text):
                    yield from self._facts(passage)

    def pool(self, claim: Claim) -> list[Fact]:
        """Every fact, or of many, those of the same value and those that share the subject's rarest terms."""
        if len(self._everything) <= MAX_POOL:
            return self._everything
        by_value = (self._index.get(key, [])[: MAX_POOL // 8] for key in _value_keys(claim.figure))
        by_term = sorted((self._index.get(term, []) for term in sorted(claim.subject)), key=len)
        return list(dict.fromkeys(islice(chain(*by_value, *by_term), MAX_POOL)))

    def echoing(self, claim: Claim) -> Iterator[Fact]:
        """At least the facts whose passage has most of the claim's words."""
        if not self._is_short:
            yield from self.pool(claim)
            return
        yield from self._cells
        subject = claim.subject
        needed = max(1, ECHO * len(subject) - sum(term[0].isdigit() for term in subject))
        for passage in self._passages:
            if len(passage.terms & subject) >= needed:
                yield from self._facts(passage)

    def rivals(self, claim: Claim, supporter: Fact) -> Iterator[Fact]:
        """At least the facts that the claim may speak of rather than of the supporter."""
        if claim.is_bare:
            yield from self.pool(claim)
            return
        yield from self.echoing(claim)
        if self._is_short and supporter.labelled:
            for passage in self._passages:
                leaf = passage.leaf
                if leaf and not isinstance(leaf.value, bool) and len(passage.text) < 2 * MAX_NAME_CHARS:
                    if leaf.path[-1] == supporter.row or not passage.terms.isdisjoint(claim.subject):
                        yield from self._facts(passage)

    @cached_property
    def _years(self) -> set[int | None]:
        return {fact.figure.year for fact in chain(self._everything, self.asked)}

    def mentions_year(self, year: int) -> bool:
        return year in self._years


def _value_keys(figure: Figure) -> list[str]:
    if figure.readings:
        return ["=" + " ".join(sorted(tokens([figure]))), f"={figure.readings[0]}"]
    digits = f"{abs(figure.value):.11e}".partition("e")[0]
    return [f"={digits}", f"~{float(digits):.1f} {len(str(int(abs(figure.value))))}"]


def _of_source(number: int, facts: Iterable[Fact]) -> list[Fact]:
    found = list(facts)
    for fact in found:
        fact.source = number
    return found
