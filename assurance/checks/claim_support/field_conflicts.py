"""Statements that a field of a JSON source contradicts.

Where several records have the key, the statement is compared with the record it names. If it names
none, any record that agrees clears it.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from assurance.checks.claim_support.index import COMMON, Conflict
from assurance.checks.claim_support.json_fields import FieldGroup, JsonField, JsonFieldIndex, key_of
from assurance.languages import ENGLISH, LANGUAGES
from assurance.model.results import Passage
from assurance.text.clauses import Clause, Side
from assurance.text.json_leaves import key_words
from assurance.text.lexicon import ANTONYM_GROUPS, LIGHT, TOPICS, senses
from assurance.text.words import NAME, terms, words

_COPULAS = frozenset(ENGLISH.words("claims.copulas"))
_PASSIVE_DENIAL = re.compile(LANGUAGES.pattern("claims.passive_denial"))
_HAS = re.compile(LANGUAGES.pattern("claims.record_has"), re.IGNORECASE)
_MAX_KEYS = 40
_NEARBY = 12
# A name, or the label that opens a list entry or a table row.
_CAPITALISED = re.compile(NAME.pattern + r"|^\W*[A-Z][\w ]{1,40}(?=\W{0,2}[:|(-])")


class _Mention(NamedTuple):
    group: FieldGroup
    senses: frozenset[str]
    in_full: bool


def conflicts(
    statement_clauses: list[Clause], preceding_text: str, records: JsonFieldIndex
) -> Iterator[Conflict]:
    """Yield the conflicts between a statement's clauses and the fields.

    `preceding_text` is the text just before the statement, which may name the record that it is about.
    """
    whole = {sense for clause in statement_clauses for sense in clause.senses}
    taken = frozenset().union(*(clause.sides for clause in statement_clauses))
    sentence = " ".join(clause.text for clause in statement_clauses)[:1000]
    for clause in statement_clauses:
        if clause.unknown:
            continue
        hints = (clause.text, sentence, preceding_text)
        for mention in _mentions(clause, records):
            key, about = mention.group.key, None
            if key.sides and key.senses <= TOPICS.keys():
                about = records.about(clause.senses, records.by_topic[min(key.sides)[0]].sources)
            fields = mention.group.meant_by(hints, about)
            kinds = [
                _other_value(field, clause, whole, records)
                if field.text
                else _other_truth(field, clause, mention, records)
                for field in fields
            ]
            if kinds and all(kinds):
                yield Conflict(kinds[0], fields[0].passage)
        if clause.focus:
            yield from _value_denied(clause, hints, records)
            continue
        for side in sorted(clause.sides):
            if field := _other_side(side, clause, taken, hints, records):
                yield Conflict("field_value", field.passage)


def unknown_record_conflict(
    text: str, new: set[str], figures: Iterable[Passage], records: JsonFieldIndex
) -> Conflict | None:
    """Find a record's figure under a name that no record has, as in "Starbucks: $48" for Shell's $48."""
    if not records.all_fields:
        return None
    named = set(senses(terms(" ".join(_CAPITALISED.findall(text)))))
    if new.isdisjoint(named) or records.by_value.keys() & named - TOPICS.keys():
        return None
    passages = records.index.passages
    for figure in figures:
        place = (figure.source, figure.span[0] if figure.span else 0)
        position = bisect_right(passages, place, key=lambda passage: (passage.source, passage.span[0])) - 1
        if (
            position >= 0
            and (leaf := passages[position].leaf)
            and len(leaf.path) > 1
            and isinstance(leaf.path[-2], int)
        ):
            siblings = (
                one.leaf for one in passages[max(position - _NEARBY, 0) : position + _NEARBY] if one.leaf
            )
            values = (one.value for one in siblings if one.path[:-1] == leaf.path[:-1])
            if any(isinstance(value, str) and value.istitle() for value in values):
                return Conflict("field_record", position)
    return None


def _groups(table: Mapping[str, Mapping[FieldGroup, None]], meant: set[str]) -> list[FieldGroup]:
    groups = (islice(table[sense], _MAX_KEYS) for sense in sorted(meant & table.keys()))
    return list(dict.fromkeys(chain.from_iterable(groups)))


def _mentions(clause: Clause, records: JsonFieldIndex) -> list[_Mention]:
    """Return the keys that the clause names, in full or by words that no other key has."""
    if records.by_key.keys().isdisjoint(clause.senses):
        return []
    meant = set(clause.senses)
    mentions = []
    for group in _groups(records.by_key, meant):
        key = group.key
        in_full = not key.joined.isdisjoint(meant) or key.senses <= meant
        unique_senses = () if in_full else {sense for sense in key.senses if len(records.by_key[sense]) == 1}
        if in_full or (meant.issuperset(unique_senses) and not LIGHT.issuperset(unique_senses)):
            mentions.append(_Mention(group, (key.senses | key.joined) & meant, in_full))
    # "Wire fee" does not also name the key `fee`.
    longer = [mention.senses for mention in mentions[:_MAX_KEYS] if mention.in_full]
    return [mention for mention in mentions if not any(map(mention.senses.__lt__, longer))]


def _other_truth(field: JsonField, clause: Clause, mention: _Mention, records: JsonFieldIndex) -> str:
    """Return the kind of conflict, or "" if there is none.

    The clause conflicts if it affirms what the field denies or leaves open, or denies what the field affirms.
    """
    denied = not mention.senses.isdisjoint(clause.denied)
    if field.truth is None:
        return "" if _is_ambiguous(field, mention, records) else "field_unknown"
    # In "insurance was not bought", the negation follows what it denies.
    denied = denied or (not field.truth and bool(clause.denied) and bool(_PASSIVE_DENIAL.search(clause.text)))
    if denied != field.truth:
        return ""
    if not field.is_flag:
        # numeric_claim_check judges figures, unless the clause says that there is no such figure.
        plain = mention.in_full and not clause.doubts and not any(map(str.isdigit, clause.text))
        return "field_denied" if denied and plain and clause.focus <= field.key.senses else ""
    topics = {topic for topic, _ in field.key.sides}
    if any(topic in topics for topic, _ in clause.sides - field.key.sides):
        return ""
    in_passing = denied and not mention.in_full and mention.senses.isdisjoint(clause.focus)
    is_about_the_record = mention.in_full and _HAS.search(clause.text)
    if in_passing or (not is_about_the_record and _is_ambiguous(field, mention, records)):
        return "loose_field"
    return "field_denied" if denied else "field_affirmed"


def _is_ambiguous(field: JsonField, mention: _Mention, records: JsonFieldIndex) -> bool:
    """Return whether the key's words may mean something else, since the sources also use them otherwise."""
    index = records.index

    def in_words(at: int) -> bool:
        leaf = index.passages[at].leaf
        return not leaf or (isinstance(leaf.value, str) and key_of(leaf).senses.isdisjoint(mention.senses))

    places = (index.places.get(sense, ()) for sense in mention.senses)
    return mention.senses <= LIGHT or all(len(at) <= COMMON and any(map(in_words, at)) for at in places)


def _other_value(field: JsonField, clause: Clause, whole: set[str], records: JsonFieldIndex) -> str:
    """Return the kind of conflict if the clause names the key but not its value, or else "".

    An example is "the sender is Bob" when the field says Alice.
    """
    value = set(field.text.senses if field.text else ()) - field.key.senses
    if clause.focus or not value or (value & whole and (len(value) > 3 or value - LIGHT <= whole)):
        return ""
    clause_words = words(clause.text)
    verb = next((index for index, word in enumerate(clause_words[:-1]) if word in _COPULAS), 0)
    subject, given = (
        senses(terms(" ".join(part))) for part in (clause_words[:verb], clause_words[verb + 1 : verb + 4])
    )
    about_key = field.key.senses.issubset(subject) and not field.key.senses.isdisjoint(
        subject[:2] + subject[-1:]
    )
    if not (about_key and given) or given[0] in LIGHT or clause_words[verb + 1].endswith(("ed", "ing")):
        return "field_unsaid"
    other = set(given[:2]) - value - LIGHT
    is_value = any(sense in records.by_value or sense not in records.index.places for sense in other)
    return "field_value" if is_value else ""


def _value_denied(clause: Clause, hints: tuple[str, ...], records: JsonFieldIndex) -> Iterator[Conflict]:
    """Yield a conflict if the clause denies a field's value, as in "not frozen" for the status `frozen`."""
    meant = set(clause.focus)
    for group in _groups(records.by_value, meant):
        fields = group.meant_by(hints)
        if all(
            field.text and not field.text.focus and set(field.text.senses) - LIGHT == meant
            for field in fields
        ):
            yield Conflict("field_denied", fields[0].passage)


def _other_side(
    side: Side, clause: Clause, taken: frozenset[Side], hints: tuple[str, ...], records: JsonFieldIndex
) -> JsonField | None:
    """Return a field that takes the opposite side to the clause.

    Examples are `pending` for "completed", and `daily_limit` for a monthly limit.
    """
    by_value, by_key, key_agrees = None, None, False
    topic = records.by_topic.get(side[0])
    if not topic or topic.sides <= taken:
        return None
    about = records.about(clause.senses, topic.sources)
    for group in islice(topic.groups, _MAX_KEYS):
        for field in group.meant_by(hints, about):
            value = field.text if field.text and not field.text.focus else None
            relevant = field.truth and (field.is_flag or not field.key.senses.isdisjoint(clause.senses))
            in_key = field.key.sides if relevant else frozenset()
            if (value and side in value.sides) or (field.is_flag and side in in_key):
                return None
            key_agrees |= side in in_key
            if value and len(value.senses) <= 2 and side[0] in dict(value.sides - taken):
                # A field that only says that the call worked counts less than the other fields of its result.
                if field.is_call_success:
                    by_key = by_key or field
                else:
                    by_value = by_value or field
            elif side[0] in dict(in_key - taken):
                by_key = by_key or field
    # A call that worked may have cancelled something, but it has neither failed nor stayed pending.
    if by_key and by_key.is_call_success and side == ANTONYM_GROUPS["cancelled"]:
        by_key = None
    against = by_value or (None if key_agrees else by_key)
    return None if not against or _is_said_elsewhere(side, clause, against, records) else against


def _is_said_elsewhere(side: Side, clause: Clause, against: JsonField, records: JsonFieldIndex) -> bool:
    """Return whether prose agrees with the clause, or another source has a key for it, such as `pending`."""
    index = records.index
    polar = {sense for sense in clause.senses if TOPICS.get(sense) == side[0]}
    for position in index.nearest(polar):
        source, leaf = index.passages[position].source, index.passages[position].leaf
        if leaf and leaf.value and (source != against.source or against.is_call_success):
            keys = " ".join(key_words(key) for key in leaf.path if isinstance(key, str))
            if not polar.isdisjoint(senses(terms(keys))):
                return True
    prose = (position for position in index.nearest(set(clause.senses)) if not index.passages[position].leaf)
    return any(side in other.sides for position in prose for other in index.clauses(position))
