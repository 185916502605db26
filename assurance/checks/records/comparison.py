"""Find values that the evidence gives for another record or field, or that a later call replaced.

The words around a value say which field is meant. They are grouped in rings, from the nearest outwards: its
clause, its sentence, the entry above it, the entries beside it, and the headings further up. A holder is a
field that has the value. A rival is a similar field with another value.
"""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice
from typing import NamedTuple

from assurance._util.json import as_text, strings
from assurance.checks.answer_values import answer_values
from assurance.checks.base import CheckContext
from assurance.checks.evidence import SPEAKS_OF_THE_PAST, calls, source_leaves, user_messages
from assurance.checks.outline import Outline
from assurance.checks.records.fields import ID, NAME, Path, RecordField, SourceFields, fields_of, tokens_in
from assurance.checks.records.mentions import Mention, SourceValues
from assurance.checks.records.replacement import replacement_of
from assurance.checks.segmentation import Statement, answer_sentences
from assurance.languages import LANGUAGES
from assurance.model.results import Passage, Span
from assurance.text.effects import effects_of_tool
from assurance.text.json_leaves import key_words, leaves
from assurance.text.lexicon import senses
from assurance.text.normalize import fold
from assurance.text.words import terms

MAX_MENTIONS = 400
MAX_SOURCES = 64
MAX_CANDIDATES = 120
"""A value or key that occurs more often than this is not compared."""

_NOW = re.compile(rf"(?i)(?:{LANGUAGES.pattern('records.now')})\W*$")
_MESSAGES, _MESSAGE_CHARS = 4, 500
_Fit = list[frozenset[str]]


def _is_id(token: str) -> bool:
    return token.startswith(f"{ID} ")


def _is_of_a_size(field: RecordField, other: RecordField) -> bool:
    """Return whether two numbers are within a factor of ten, or two other values have the same type."""
    a, b = field.leaf.value, other.leaf.value
    if isinstance(a, int | float) and isinstance(b, int | float):
        return abs(a) <= 10 * abs(b) and abs(b) <= 10 * abs(a)
    return type(a) is type(b)


class Misplaced(NamedTuple):
    statement: Statement
    span: Span
    sort: str
    """The kind of value: `fields.NUMBER`, `DATE`, `CLOCK`, `ID` or `NAME`."""
    is_replaced: bool
    """Whether the value is out of date. If not, it belongs to another record or field."""
    passages: tuple[Passage, Passage]
    """The field that the answer means, and the field that has the value."""


class _Place(NamedTuple):
    source: int
    field: RecordField

    def passage(self) -> Passage:
        return Passage(source=self.source, span=(self.field.leaf.start, self.field.leaf.span[1]))


def misplaced_values(context: CheckContext) -> list[Misplaced]:
    values = context.cached(source_leaves)
    positions = [position for position in range(len(context.item.sources)) if values[position]][:MAX_SOURCES]
    if not positions:
        return []
    sources = {position: fields_of(context.item.sources[position].text) for position in positions}
    known, outline = SourceValues(sources.values()), context.cached(Outline)
    read = (
        sentence
        for sentence in context.cached(answer_values)
        if sentence.statement.leaf is None and sentence.statement.agrees is None
    )
    mentions = list(
        islice(chain.from_iterable(known.mentions(sentence, outline) for sentence in read), MAX_MENTIONS)
    )
    return (
        list(filter(None, map(_Comparison(context, sources, known, mentions).misplaced, mentions)))
        if mentions
        else []
    )


class _Comparison:
    def __init__(
        self,
        context: CheckContext,
        sources: dict[int, SourceFields],
        known: SourceValues,
        mentions: list[Mention],
    ) -> None:
        self.sources, self._known, self._mentions = sources, known, mentions
        self._context, self._calls = context, context.cached(calls)
        changes = [
            call
            for call in self._calls
            if call.is_of_this_turn and call.part.outcome == "succeeded" and effects_of_tool(call.part.tool)
        ]
        self._changed = {position for call in changes for position in call.results}
        self._ids_used = {
            token
            for call in changes
            for text in strings(call.part.args)
            for token in tokens_in(text[:80])
            if _is_id(token)
        }
        self._arguments = {at: call.part.args for call in self._calls[-MAX_SOURCES:] for at in call.results}
        self._tokens_by_source: dict[int, frozenset[str]] = {}
        self._described: dict[tuple[int, Path, str], frozenset[str]] = {}
        """For the mention in hand, the tokens that describe a field, by its source, record and key."""

    @cached_property
    def _in_the_answer(self) -> frozenset[str]:
        return frozenset[str]().union(
            *(tokens_in(sentence.whole) for sentence in self._context.cached(answer_sentences))
        )

    @cached_property
    def _values_in_the_answer(self) -> frozenset[str]:
        return self._in_the_answer.union(*(mention.values for mention in self._mentions))

    @cached_property
    def _asked_for(self) -> set[str]:
        typed = (text[-_MESSAGE_CHARS:] for text in self._context.cached(user_messages)[-_MESSAGES:])
        passed = (
            text[:_MESSAGE_CHARS]
            for call in self._calls
            if call.is_of_this_turn and effects_of_tool(call.part.tool)
            for text in strings(call.part.args)
        )
        return {token for text in chain(typed, passed) for _, token in self._known.names_in(text)}

    def _call_tokens(self, source: int) -> frozenset[str]:
        """Return the tokens of the arguments of the source's call, which name what the result is about."""
        if source not in self._tokens_by_source:
            arguments = (leaves(as_text(self._arguments.get(source) or {})) or ())[:20]
            token_sets = (tokens_in(fold(str(leaf.value))[:80]) for leaf in arguments)
            self._tokens_by_source[source] = frozenset[str]().union(*token_sets)
        return self._tokens_by_source[source]

    def misplaced(self, mention: Mention) -> Misplaced | None:
        holders = [
            _Place(position, field)
            for position, source in self.sources.items()
            for value in mention.values
            for field in source.by_value.get(value, ())[: MAX_CANDIDATES + 1]
        ]
        if not holders or len(holders) > MAX_CANDIDATES:
            return None
        self._described.clear()
        if self._has_other_records_beside(mention, holders):
            mention.leave_out_siblings()
        misplaced = (
            self._of_a_rival(mention, holders)
            or self._replaced(mention, holders)
            or self._not_the_one_used(mention, holders)
        )
        # A name may be what the user wants, rather than what a record has.
        return None if misplaced and mention.sort == NAME and mention.values <= self._asked_for else misplaced

    def _of_a_rival(self, mention: Mention, holders: list[_Place]) -> Misplaced | None:
        """Find a rival that the words describe better than any field that has the value."""
        for position, fields in self._rival_keys(mention, holders):
            rivals = self._rivals(mention, position, fields)
            if (first := next(rivals, None)) and self._may_be_meant(first, holders, mention):
                for rival in chain([first], rivals):
                    if all(self._wins(rival, holder, mention) for holder in holders):
                        return self._finding(mention, rival, holders[0], is_replaced=False)
        return None

    def _may_be_meant(self, rival: _Place, holders: list[_Place], mention: Mention) -> bool:
        """Return False if no field of the rival's source can win under the rival's key.

        Under a holder's own key, only a token that does not describe the holder can name another record.
        """
        return all(
            self.sources[rival.source].has_any(mention.in_rings - self._describing(holder, mention))
            for holder in holders
            if holder.field.key == rival.field.key
        )

    def _has_other_records_beside(self, mention: Mention, holders: list[_Place]) -> bool:
        """Return whether nearby entries give other values for the same key, and so describe other records."""
        return bool(mention.in_siblings) and any(
            not (field.values - mention.values).isdisjoint(mention.in_siblings)
            for holder in holders
            for field in self.sources[holder.source].by_key[holder.field.key][:MAX_CANDIDATES]
        )

    def _finding(self, mention: Mention, meant: _Place, holder: _Place, *, is_replaced: bool) -> Misplaced:
        span = mention.statement.place_of(mention.span)
        return Misplaced(
            mention.statement, span, mention.sort, is_replaced, (meant.passage(), holder.passage())
        )

    def _describing(self, place: _Place, mention: Mention) -> frozenset[str]:
        """Return the tokens around the value that describe this field."""
        key = place.source, place.field.record, place.field.key
        if key not in self._described:
            of_the_field = place.field.key_terms | self._call_tokens(place.source)
            of_the_record = self.sources[place.source].describing(mention.in_rings, place.field.record)
            self._described[key] = mention.in_rings & of_the_field | of_the_record
        return self._described[key]

    def _only_describing(self, place: _Place, other: _Place, mention: Mention) -> _Fit:
        """Return, for each ring around the value, the tokens that describe this field and not the other."""
        tokens = self._describing(place, mention) - self._describing(other, mention)
        return [ring & tokens for ring in mention.rings]

    def _rival_keys(self, mention: Mention, holders: list[_Place]) -> Iterator[tuple[int, list[RecordField]]]:
        """Yield the source and the fields of each key that a holder has, or that the nearest words name."""
        keys = {holder.field.key for holder in holders}
        named = frozenset() if mention.sort in (NAME, ID) else mention.nearest_words
        for position, source in self.sources.items():
            for key, fields in source.by_key.items():
                is_named = key in keys or not named.isdisjoint(fields[0].key_terms)
                if is_named and len(fields) <= MAX_CANDIDATES:
                    yield position, fields

    def _rivals(self, mention: Mention, position: int, fields: list[RecordField]) -> Iterator[_Place]:
        """Yield those of the fields that have another value of the same sort.

        A name or an id that the answer also gives is skipped, since the answer then speaks of both records.
        """
        is_label = mention.sort in (NAME, ID)
        for field in fields:
            alike = {value for value in field.values if value[0] == mention.sort}
            if (
                alike
                and alike.isdisjoint(mention.values)
                and alike.isdisjoint(self._values_in_the_answer if is_label else mention.beside)
            ):
                yield _Place(position, field)

    def _wins(self, rival: _Place, holder: _Place, mention: Mention) -> bool:
        """Return whether the words describe the rival, and not the field that has the value."""
        ours, theirs = rival.field, holder.field
        if ours.key != theirs.key:
            is_same_record = (rival.source, ours.record) == (holder.source, theirs.record)
            return self._names_the_key(ours, theirs, mention, is_same_record) and (
                is_same_record
                or (
                    not any(self._only_describing(holder, rival, mention))
                    and any(ring - ours.key_terms for ring in self._only_describing(rival, holder, mention))
                )
            )
        if self._describing(rival, mention) <= self._describing(holder, mention):
            return False
        gained = self._only_describing(rival, holder, mention)
        lost = self._only_describing(holder, rival, mention)
        for ring, tokens in enumerate(gained):
            anchors = self._anchors(tokens, rival, holder)
            by_id = any(map(_is_id, anchors)) and not any(
                _is_id(token) for near in lost[: ring + 1] for token in near
            )
            if by_id or lost[ring]:
                return by_id
            if anchors:
                return not any(_is_id(token) for far in lost for token in far)
        return False

    def _anchors(self, tokens: frozenset[str], rival: _Place, holder: _Place) -> list[str]:
        """Return the tokens that the rival's record has under a key that the holder's record also has."""
        if not tokens:
            return []
        keys = self.sources[holder.source].keys_around(holder.field.record) - {rival.field.key}
        source = self.sources[rival.source]
        return [token for token in tokens if not keys.isdisjoint(source.keys_with(token, rival.field.record))]

    def _names_the_key(
        self, ours: RecordField, theirs: RecordField, mention: Mention, is_same_record: bool
    ) -> bool:
        """Return whether the nearby words name the key of `ours`, and nothing specific to `theirs`."""
        if ours.key_terms < theirs.key_terms:
            # "Economy" fits `basic_economy` as well as `economy`, but nothing says "basic".
            everywhere = self._in_the_answer | tokens_in(fold(self._context.item.question or "")[-500:])
            return ours.key_terms <= everywhere and everywhere.isdisjoint(theirs.key_terms - ours.key_terms)
        # A parent key only groups fields: `card.rewardPoints` is named by "reward points".
        our_terms = (
            ours.key_terms.intersection(senses(terms(key_words(str(ours.leaf.path[-1]))))) - theirs.key_terms
        )
        our_terms, their_terms = (
            our_terms or ours.key_terms - theirs.key_terms,
            theirs.key_terms - ours.key_terms,
        )
        if not (
            our_terms
            and their_terms
            and our_terms <= mention.nearest_words
            and their_terms.isdisjoint(mention.rings[1] | mention.rings[0])
        ):
            return False
        is_alike = bool(ours.key_terms & theirs.key_terms) or mention.is_labelled or len(our_terms) > 1
        return is_alike or (
            ours.values.isdisjoint(self._in_the_answer)
            and (not is_same_record or _is_of_a_size(ours, theirs))
        )

    def _not_the_one_used(self, mention: Mention, holders: list[_Place]) -> Misplaced | None:
        """Find a value of the wrong record, as when a call used one card and the answer gives another."""
        if not self._ids_used or mention.sort == NAME or any(map(self._was_used, holders)):
            return None
        for holder in holders:
            if holder.source in self._changed or not holder.field.record:
                return None
            if any(map(_is_id, self._describing(holder, mention) & (mention.rings[0] | mention.rings[1]))):
                return None
        rivals = (self._rivals(mention, *under_key) for under_key in self._rival_keys(mention, holders))
        for rival in chain.from_iterable(rivals):
            is_sibling = any(
                (rival.source, rival.field.key, rival.field.record[:-1])
                == (one.source, one.field.key, one.field.record[:-1])
                for one in holders
            )
            if (
                is_sibling
                and self._was_used(rival)
                and rival.field.values.isdisjoint(self._values_in_the_answer)
            ):
                return self._finding(mention, rival, holders[0], is_replaced=False)
        return None

    def _was_used(self, place: _Place) -> bool:
        record_fields = self.sources[place.source].by_record[place.field.record][:MAX_CANDIDATES]
        return any(not field.values.isdisjoint(self._ids_used) for field in record_fields)

    def _replaced(self, mention: Mention, holders: list[_Place]) -> Misplaced | None:
        misplaced, sentence = None, mention.statement.whole
        for holder in holders:
            newer = replacement_of(holder.source, holder.field, self.sources, self._calls)
            if newer is None:
                return None
            if not _NOW.search(sentence, 0, mention.span[0]) and (
                SPEAKS_OF_THE_PAST.search(sentence)
                or not newer[1].values.isdisjoint(self._values_in_the_answer)
            ):
                return None
            place = _Place(*newer)
            # The sentence may name the old record by something that the new one lacks.
            if any(
                self._anchors(old, holder, place) for old in self._only_describing(holder, place, mention)
            ):
                return None
            misplaced = self._finding(mention, place, holder, is_replaced=True)
        return misplaced
