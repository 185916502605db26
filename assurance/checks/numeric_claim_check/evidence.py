"""The figures of an item's sources, read no further than the answer needs.

Most figures are copied digit for digit, so the passages with those digits are tried before the rest are
read. In long sources an index bounds the facts that any one figure is compared with.
"""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from datetime import date
from functools import cached_property
from itertools import chain, islice
from operator import attrgetter

from assurance._util.json import strings
from assurance.checks.base import CheckContext
from assurance.checks.evidence import calls, documents, passages, source_leaves, user_messages
from assurance.checks.numeric_claim_check import cues
from assurance.checks.numeric_claim_check.cells import TableCells
from assurance.checks.numeric_claim_check.claim import AnswerFigure
from assurance.checks.numeric_claim_check.layout import MAX_QUESTION_CHARS
from assurance.checks.numeric_claim_check.matching import ECHO
from assurance.checks.numeric_claim_check.named_days import day_of
from assurance.checks.numeric_claim_check.passage_figures import (
    MAX_HEADING_CHARS,
    PassageFigures,
    SourceText,
    kept_figures,
)
from assurance.checks.related_evidence import unrelated_places
from assurance.languages import LANGUAGES
from assurance.model.results import Span
from assurance.text.figures import Figure, Kind, figures
from assurance.text.figures.facts import NO_TERMS, SourceFigure, in_prose, of_source
from assurance.text.figures.records import NO_FIGURE, says_cents
from assurance.text.figures.serials import MIN_DIGITS, serials
from assurance.text.lexicon import senses
from assurance.text.normalize import fold
from assurance.text.sentences import sentences
from assurance.text.words import terms

MAX_SCANNED_CHARS = 30_000
MAX_SCANNED_PASSAGE = 2_000
MAX_UNINDEXED = 100
"""Up to this many passages, reading them all costs less than building an index of their terms."""
MAX_POOL = 600
MAX_ALIKE = 8

_DIGITS = re.compile(r"[0-9](?:[0-9,.]*[0-9])?")
_TODAY = re.compile(LANGUAGES.pattern("figures.announces_today"), re.IGNORECASE)


class SourceFigures:
    def __init__(self, context: CheckContext) -> None:
        self._sources, self._source_count = context.cached(documents), len(context.item.sources)
        self._instructions = [
            part.text for part in context.item.conversation_evidence if part.kind == "instruction"
        ]
        self._calls = context.cached(calls)
        self.messages = context.cached(user_messages)
        self._leaves = context.cached(source_leaves)
        self._every_passage = context.cached(passages)
        self._unrelated = context.cached(unrelated_places)
        self._read: dict[int, list[SourceFigure]] = {}
        self._opened: dict[int, tuple[int, PassageFigures]] = {}
        self._records: dict[int, PassageFigures] = {}
        """The sources of which a JSON value has been read."""
        self._by_value: dict[str, dict[str, list[SourceFigure]]] = {}
        self.cells = context.cached(TableCells)
        self._cells, self._passages = self.cells.facts, self.cells.other_passages
        self.has_accounts = self.cells.has_accounts
        self.may_have_scales = bool(self._cells) or any(self._leaves)
        """Whether a figure may be printed without its scale, as only a cell or a JSON value can be."""
        self.question = fold((context.item.question or "")[-MAX_QUESTION_CHARS:])

    @cached_property
    def _texts(self) -> dict[int, str]:
        """The text of each passage that may contain a figure, by its position."""
        return {
            position: text if leaf is None or isinstance(leaf.value, str) else f"{text} {leaf.value:,}"
            for position, (_, _, text, _, leaf) in enumerate(self._passages)
            if leaf is None or not isinstance(leaf.value, NO_FIGURE)
        }

    @cached_property
    def _is_short(self) -> bool:
        size = sum(len(source.text) for source in self._sources)
        if size > MAX_SCANNED_CHARS or len(self._cells) > MAX_POOL:
            return False
        return (
            size <= MAX_SCANNED_PASSAGE
            or max(map(len, self._texts.values()), default=0) <= MAX_SCANNED_PASSAGE
        )

    def copied_from(self, claim: AnswerFigure) -> Iterator[SourceFigure]:
        """Yield a quick first guess at the source figures that the answer's figure was copied from."""
        match = _DIGITS.search(claim.written)
        digits = match[0] if match else claim.written
        if not self._is_short:
            # In long sources, only a number that is too exact to occur by chance is a safe guess.
            if not claim.is_short and len(positions := self._fields.get(digits.replace(",", ""), [])) == 1:
                yield from self._facts(positions[0])
            return
        yield from (cell for cell in self._cells if digits in cell.text)
        matching = [position for position, text in self._texts.items() if digits in text]
        if len(matching) > 1:
            matching.sort(key=lambda position: -len(self._passages[position].terms & claim.subject))
        for position in matching:
            yield from self._facts(position)

    @cached_property
    def _fields(self) -> dict[str, list[int]]:
        """The positions of the JSON numbers, by their digits. An amount has them with two decimals too."""
        positions = defaultdict[str, list[int]](list)
        for position, passage in enumerate(self._passages):
            if passage.leaf and type(value := passage.leaf.value) in (int, float):
                for digits in {str(value), f"{value:.2f}"}:
                    positions[digits].append(position)
        return positions

    def pool(self, claim: AnswerFigure) -> list[SourceFigure]:
        """Return the source figures to compare the claim with.

        If there are too many, keep those with the same value and those with the subject's rarest terms.
        """
        if len(self.everything) <= MAX_POOL:
            return self.everything
        index = self._index
        named = sorted(filter(index.__contains__, claim.subject), key=lambda term: (len(index[term]), term))
        alike = (
            self._of_value(key).get(term, [])[:MAX_ALIKE]
            for key in _value_keys(claim.figure)
            for term in (*named[:4], key)
        )
        rare = (index[term] for term in named if len(index[term]) <= MAX_POOL // 4)
        # If every term is common, a sample is used.
        sample = index[named[0]][: 4 * MAX_ALIKE] if named else []
        return list(dict.fromkeys(islice(chain(*alike, *rare, sample), MAX_POOL)))

    def likeliest_operands(self, claim: AnswerFigure, pool: list[SourceFigure]) -> list[SourceFigure]:
        """Sort the pool by the words shared with the sentence or the question, and then newest first."""
        wanted = claim.subject.union(terms(claim.sentence), terms(self.question))
        if claim.figure.kind is not Kind.AMOUNT:
            pool = [
                fact
                for fact in pool
                if fact.figure.kind is not Kind.AMOUNT or fact.is_field or fact.subject & wanted
            ]
        return sorted(
            pool,
            key=lambda fact: (
                -min(len(fact.subject & wanted), 2),
                -(self._sources[fact.source].call_number or 0),
            ),
        )

    def within(self, claim: AnswerFigure, sources: Collection[int]) -> list[SourceFigure]:
        """Return the pool for these sources only."""
        source_facts = chain.from_iterable(self._by_source.get(source, ()) for source in sorted(sources))
        return [
            *(fact for fact in self.pool(claim) if fact.source in sources),
            *islice(source_facts, MAX_POOL),
        ]

    def echoing(self, claim: AnswerFigure, supporter: SourceFigure | None = None) -> Iterator[SourceFigure]:
        """Yield the facts that the claim may be about instead of `supporter`, and possibly other facts."""
        if not self._is_short or claim.is_bare:
            yield from self.pool(claim)
            return
        yield from self._cells
        subject = claim.subject
        words = frozenset(term for term in subject if not term[0].isdigit())
        # A rival has all the words that the supporter's own clause shares with the claim.
        least = max(1, len(words & supporter.name) if supporter else 0)
        key = supporter.row if supporter and supporter.labelled else None
        missing = words - supporter.subject if supporter else words
        # In prose, a rival may be worded like the supporter in all but one word.
        wording = (
            {term for term in supporter.name if not term[0].isdigit()} if supporter and key is None else set()
        )
        for position in self._sharing(words, least) if key is None else self._texts:
            _, span, _, passage_terms, leaf = self._passages[position]
            if leaf and key is not None:
                wanted = leaf.path[-1] == key or not missing.isdisjoint(passage_terms)
            elif (shared := len(passage_terms & words)) < least:
                continue
            else:
                is_own = supporter is not None and span[0] <= supporter.span[0] < span[1]
                wanted = (
                    is_own
                    or bool(claim.label and claim.label <= passage_terms)
                    or shared >= ECHO * min(len(words), len(passage_terms))
                    or (len(wording) > 1 and len(wording - passage_terms) <= 1)
                )
            if wanted:
                yield from self._facts(position)

    def _sharing(self, words: frozenset[str], least: int) -> Iterable[int]:
        """Return the positions of all passages with `least` of the words, and possibly of other passages.

        Each such passage must have one of the few rarest words, so only those words are looked up.
        """
        if len(self._texts) <= MAX_UNINDEXED:
            return [
                position for position in self._texts if not words.isdisjoint(self._passages[position].terms)
            ]
        places = sorted((self._places.get(word, ()) for word in words), key=len)
        return sorted(set[int]().union(*places[: len(words) - least + 1]))

    def regrouped(self, claim: AnswerFigure) -> SourceFigure | None:
        """Return where a source has the long number that contains the figure, with or without a prefix."""
        if digits := claim.serial:
            for number, span, theirs in self._serials.get(digits[-MIN_DIGITS:], [])[:MAX_ALIKE]:
                if digits.endswith(theirs) or theirs.endswith(digits):
                    return SourceFigure(claim.figure, span, "", source=number)
        return None

    def is_the_users_number(self, claim: AnswerFigure) -> bool:
        """Return whether the answer repeats a number that the user gave, such as a telephone number."""
        digits = claim.serial
        if not digits or not cues.YOUR_NUMBER.search(claim.lead):
            return False
        return any(digits.endswith(theirs) or theirs.endswith(digits) for theirs in self._users_serials)

    @cached_property
    def _users_serials(self) -> set[str]:
        """The long numbers that the user stated. A number that the user only asks about is left out."""
        stated = {fact.text for fact in self.asked if not cues.DOUBTING.search(fact.wording)}
        return {digits for text in stated for _, digits in serials(text) if len(digits) >= MIN_DIGITS - 1}

    @cached_property
    def senses(self) -> set[str]:
        """The senses of all words in the passages and the titles."""
        titles = (terms(source.title) for source in self._sources if source.title)
        return set(senses(NO_TERMS.union(*(passage.terms for passage in self._every_passage), *titles)))

    def mentions_year(self, year: int) -> bool:
        # A long text may give its year once, far from the passage that is about the answer.
        return (
            year in self._years
            or year in self.cells.years
            or bool(self._unrelated and str(year) in self._places)
        )

    @cached_property
    def asked(self) -> list[SourceFigure]:
        """The figures in the user's messages, oldest first, after the dates and times of successful calls."""
        user_sentences = (text[slice(*span)] for text in self.messages for span in sentences(text))
        typed = [fact for sentence in user_sentences for fact in in_prose(sentence, figures(sentence), 0)]
        # A search that succeeded was for the day or time in its arguments.
        searched = (
            text
            for call in self._calls
            if call.part.outcome == "succeeded"
            for text in strings(call.part.args)
        )
        moments = (
            fact
            for text in searched
            if len(text) <= MAX_HEADING_CHARS
            for fact in in_prose(text, figures(text), 0)
        )
        return [*(fact for fact in moments if fact.figure.kind is not Kind.AMOUNT), *typed]

    @cached_property
    def today(self) -> date | None:
        """Today's date according to the instruction."""
        announcements = (
            text[match.start() :][:80] for text in self._instructions for match in _TODAY.finditer(text)
        )
        return next(
            filter(None, (day_of(figure) for text in announcements for figure in figures(text))), None
        )

    def _facts(self, position: int) -> list[SourceFigure]:
        if (facts := self._read.get(position)) is None:
            passage, facts = self._passages[position], []
            if not (self._unrelated and (passage.source, passage.span) in self._unrelated):
                first, source = self._opened.get(passage.source) or self._open(passage.source)
                facts = source.facts(position - first, passage.source)
                if passage.leaf:
                    self._records[passage.source] = source
            self._read[position] = facts
        return facts

    def _open(self, number: int) -> tuple[int, PassageFigures]:
        """Return the position of the source's first passage, and the source's figures."""
        first = bisect_left(self._passages, number, key=attrgetter("source"))
        end = bisect_right(self._passages, number, key=attrgetter("source"))
        document, leaves = self._sources[number], self._leaves[number] or ()
        source = SourceText(
            document.text,
            document.title or "",
            len(self._sources) > 1,
            bool(leaves) and any(map(says_cents, self._instructions)),
            self._passages[first:end],
            leaves,
        )
        # Which of a call's arguments are evidence depends on the user's words.
        is_a_call = number >= self._source_count and self._leaves[number] is not None
        self._opened[number] = first, PassageFigures(source) if is_a_call else kept_figures(source)
        return self._opened[number]

    @cached_property
    def everything(self) -> list[SourceFigure]:
        facts = [*self._cells, *chain.from_iterable(map(self._facts, range(len(self._passages))))]
        for number, records in self._records.items():
            facts += records.facts(None, number)
        for number, source in enumerate(self._sources):
            for fact in of_source(
                number, in_prose(source.title, figures(source.title), 0) if source.title else ()
            ):
                fact.span = (0, 0)
                facts.append(fact)
        return facts

    @cached_property
    def _places(self) -> dict[str, list[int]]:
        positions: dict[str, list[int]] = {}
        for position in self._texts:
            for term in self._passages[position].terms:
                positions.setdefault(term, []).append(position)
        return positions

    @cached_property
    def _by_source(self) -> dict[int, list[SourceFigure]]:
        by_source: dict[int, list[SourceFigure]] = {}
        for fact in self.everything:
            by_source.setdefault(fact.source, []).append(fact)
        return by_source

    @cached_property
    def _index(self) -> dict[str, list[SourceFigure]]:
        return _indexed(self.everything)

    def _of_value(self, key: str) -> dict[str, list[SourceFigure]]:
        if key not in self._by_value:
            self._by_value[key] = _indexed(self._index.get(key, []))
        return self._by_value[key]

    @cached_property
    def _serials(self) -> dict[str, list[tuple[int, Span, str]]]:
        by_last_digits: dict[str, list[tuple[int, Span, str]]] = {}
        for number, source in enumerate(self._sources):
            for span, digits in serials(source.text):
                by_last_digits.setdefault(digits[-MIN_DIGITS:], []).append((number, span, digits))
        return by_last_digits

    @cached_property
    def _years(self) -> set[int | None]:
        return {fact.figure.year for fact in chain(self.everything, self.asked)}


def _indexed(facts: Iterable[SourceFigure]) -> dict[str, list[SourceFigure]]:
    """Index the facts by each term of their subject, and by value."""
    index: dict[str, list[SourceFigure]] = {}
    for fact in facts:
        for key in chain(fact.subject, _value_keys(fact.figure)):
            index.setdefault(key, []).append(fact)
    return index


def _value_keys(figure: Figure) -> list[str]:
    """Return the index keys that the figure shares with its roundings, and with itself at other scales."""
    if figure.readings:
        return [*(f"={reading}" for reading in figure.readings), f"={figure.year}"]
    digits = f"{abs(figure.value):.14e}".partition("e")[0]
    return [f"={digits}", f"~{abs(figure.value):.1e}".partition("e")[0]]
