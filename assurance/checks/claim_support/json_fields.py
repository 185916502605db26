"""The fields of JSON sources, found by the words of their keys and values, for any schema."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from assurance._util.cache import bounded_cache
from assurance.checks.claim_support.index import COMMON, Index
from assurance.languages import CHINESE, LANGUAGES
from assurance.model.tool_outcome import stated_outcome
from assurance.text.clauses import PRESENT, Clause, Side, clauses
from assurance.text.json_leaves import Leaf, key_words
from assurance.text.lexicon import ANTONYM_GROUPS, LIGHT, TOPICS, senses
from assurance.text.words import compounds, listed_terms, terms, words

_FLAGS: dict[str, bool | None] = {"": None} | {
    word: {"true": True, "false": False, "unknown": None}[meaning]
    for word, meaning in LANGUAGES.meanings("fields.flags").items()
}
_FILLER = PRESENT | frozenset(senses(listed_terms("fields.filler")))
_HAN_PREFIX = re.compile(CHINESE.pattern("fields.flag_prefix"))

_Record = tuple[int, tuple[str | int, ...]]
_Place = tuple[int, int, Leaf]
"""The position of a field's passage, its source and its value."""
(_ALREADY,) = CHINESE.words("actions.already")


class Key(NamedTuple):
    senses: frozenset[str] = frozenset()
    joined: frozenset[str] = frozenset()
    """The key's words written as one."""
    negative: bool = False
    sides: frozenset[Side] = frozenset()


_NO_KEY = Key()


class JsonField(NamedTuple):
    passage: int
    source: int
    leaf: Leaf
    key: Key
    is_flag: bool
    truth: bool | None
    """Whether the thing that the key names is present or true. None if the source does not know."""
    text: Clause | None
    """The value as a clause, if it is words other than yes or no."""

    @property
    def is_call_success(self) -> bool:
        """Whether the field only says that the call worked, as `"status": "ok"` does."""
        path = self.leaf.path
        return len(path) <= 2 and stated_outcome({str(path[-1]): self.leaf.value}) == "succeeded"


def _phrase(text: str) -> Clause | None:
    """Read a key or a short value as one clause."""
    read = clauses(key_words(text))
    if len(read) == 1 and ANTONYM_GROUPS["cancelled"] in read[0].sides:
        # What is cancelled is neither pending nor active.
        return read[0]._replace(sides=read[0].sides | {ANTONYM_GROUPS["closed"]})
    if len(read) < 2:
        return read[0] if read else None
    return read[0]._replace(
        senses=[sense for clause in read for sense in clause.senses],
        focus=frozenset().union(*(clause.focus for clause in read)),
    )


@bounded_cache(100_000)
def _key(name: str) -> Key:
    read = _phrase(_plain(_HAN_PREFIX.sub("", name)))
    if not read:
        return _NO_KEY
    meant, phrase = frozenset(read.senses), key_words(name)
    return Key(meant - _FILLER or meant, frozenset(compounds(phrase)), bool(read.focus), read.sides)


def key_of(leaf: Leaf) -> Key:
    """Return the nearest meaningful key of a value. In `{"autopay": {"enabled": true}}` it is `autopay`."""
    last = _NO_KEY
    for name in reversed(leaf.path[-3:]):
        if isinstance(name, str):
            key = _key(name)
            if not (isinstance(leaf.value, bool) and key.senses <= PRESENT):
                return key._replace(negative=not key.negative) if last.negative else key
            last = key
    return last


def _plain(value: str) -> str:
    return "success" if value.lower() == "ok" else value.removeprefix(_ALREADY)


@bounded_cache(100_000)
def _string(value: str) -> tuple[bool, bool | None, Clause | None]:
    """Return whether a string is a yes or a no, its truth, and its reading as a clause."""
    word = value.strip().lower()
    is_flag = word in _FLAGS
    return is_flag, _FLAGS.get(word, True), None if is_flag or word[0].isdigit() else _phrase(_plain(value))


def _field(position: int, source: int, leaf: Leaf, key: Key) -> JsonField:
    value = leaf.value
    if isinstance(value, str):
        is_flag, truth, text = _string(value)
    else:
        is_flag, truth, text = isinstance(value, bool), None if value is None else bool(value), None
    return JsonField(
        position, source, leaf, key, is_flag, truth if truth is None else truth != key.negative, text
    )


def labels(text: str) -> set[str]:
    """Return the words and numbers by which a text can identify a record."""
    return set(senses(terms(text))).union(filter(str.isdigit, words(text)))


def _labels_of_each(texts: list[str]) -> set[str]:
    # A neighbouring text can change only how other scripts are read.
    if (joined := " ".join(texts)).isascii():
        return labels(joined)
    return set[str]().union(*map(labels, texts))


@bounded_cache(100_000, lambda keys, _: sum(map(len, keys)))
def _key_labels(keys: tuple[str, ...]) -> set[str]:
    return labels(" ".join(map(key_words, keys)))


class _Labels:
    def __init__(self, index: Index) -> None:
        self._passages = index.passages
        self._own: dict[_Record, set[str]] = {}

    @cached_property
    def _values(self) -> dict[_Record, list[str]]:
        values: dict[_Record, list[str]] = defaultdict(list)
        for source, _, _, _, leaf in self._passages:
            if leaf and leaf.value is not None and not isinstance(leaf.value, bool):
                values[source, leaf.path[:-1]].append(str(leaf.value))
        return values

    def of(self, field: JsonField) -> set[str]:
        """Return the words that can identify the field's record: its values, and the keys above it."""
        source, path = field.source, field.leaf.path
        keys = _key_labels(tuple([key for key in path[-4:-1] if isinstance(key, str)]))
        return keys.union(*[self._of_values((source, path[:depth])) for depth in range(len(path))[-3:]])

    def _of_values(self, record: _Record) -> set[str]:
        if record not in self._own:
            own = _labels_of_each(self._values[record]) if record in self._values else set()
            self._own[record] = own if len(own) <= COMMON else set()
        return self._own[record]


class FieldGroup:
    """The fields that share a key, such as the `status` of each entry of a list."""

    def __init__(self, names: _Labels, key: Key, places: list[_Place]) -> None:
        self.key, self.places, self._names = key, places, names

    @cached_property
    def fields(self) -> list[JsonField]:
        return [_field(*place, self.key) for place in self.places]

    @cached_property
    def texts(self) -> list[tuple[int, Clause]]:
        """The source and the reading of each value that is words."""
        return [
            (source, text)
            for _, source, leaf in self.places
            if isinstance(leaf.value, str) and (text := _string(leaf.value)[2])
        ]

    @property
    def tell_records_apart(self) -> bool:
        """Whether the fields belong to different records.

        The entries of a plain list belong to one record.
        """
        return len(self.fields) > 1 and not isinstance(self.fields[0].leaf.path[-1], int)

    @cached_property
    def distinct(self) -> list[JsonField]:
        by_value = {
            (field.source, field.truth, field.text and field.text.text): field for field in self.fields
        }
        return list(by_value.values())[:COMMON]

    @cached_property
    def _by_label(self) -> dict[str, list[int]]:
        by_label = defaultdict(list)
        for position, field in enumerate(self.fields):
            for label in self._names.of(field):
                by_label[label].append(position)
        limit = min(len(self.fields) - 1, COMMON)
        return {label: positions for label, positions in by_label.items() if len(positions) <= limit}

    def picked(self, named: set[str]) -> list[JsonField]:
        """Return the fields of the records that these labels fit best, or none if no label identifies one."""
        votes = Counter(chain.from_iterable(self._by_label[label] for label in named & self._by_label.keys()))
        most = max(votes.values(), default=0)
        return [self.fields[position] for position in sorted(votes) if votes[position] == most]

    def meant_by(self, hints: Iterable[str], sources: Collection[int] | None = None) -> list[JsonField]:
        """Return the fields of the record that the first useful hint names.

        If no hint names a record, return one field for each distinct value. `sources` then limits the result,
        for fields that do not say what they are about.
        """
        if self.tell_records_apart and len(self.distinct) > 1:
            # A status word must not choose the record, since the status is what is being checked.
            status_senses = {
                sense for one in self.distinct if one.text and one.text.sides for sense in one.text.senses
            }
            for hint in hints:
                if fields := self.picked(labels(hint) - status_senses):
                    return fields
        fields = self.fields if len(self.fields) == 1 else self.distinct
        return fields if sources is None else [field for field in fields if field.source in sources]


class Topic(NamedTuple):
    """The fields that take a side on one contrast, such as pending or completed."""

    groups: dict[FieldGroup, None]
    sources: set[int]
    sides: set[Side]


class JsonFieldIndex:
    def __init__(self, index: Index) -> None:
        self.index = index
        self.senses: set[str] = set()
        """The wanted senses that some field has."""
        places: dict[Key, list[_Place]] = defaultdict(list)
        for position, (source, _, _, _, leaf) in enumerate(index.passages):
            if leaf:
                self.senses |= index.found[position]
                places[key_of(leaf)].append((position, source, leaf))
        self.all_fields = sum(map(len, places.values())) == len(index.passages)
        names = _Labels(index)
        self._groups = [FieldGroup(names, key, of_key) for key, of_key in places.items()]
        # Dicts serve as ordered sets, so that findings come in the same order in every process.
        self.by_key: dict[str, dict[FieldGroup, None]] = defaultdict(dict)
        for group in self._groups:
            for sense in group.key.senses | group.key.joined:
                self.by_key[sense][group] = None

    @cached_property
    def by_value(self) -> dict[str, dict[FieldGroup, None]]:
        by_value: dict[str, dict[FieldGroup, None]] = defaultdict(dict)
        for group in self._groups:
            for _, text in group.texts:
                for sense in text.senses:
                    by_value[sense][group] = None
        return by_value

    @cached_property
    def by_topic(self) -> dict[int, Topic]:
        """The contrasts on which a key or a value takes a side."""
        by_topic: dict[int, Topic] = defaultdict(lambda: Topic({}, set(), set()))
        for group in self._groups:
            taken = [(source, side) for side in group.key.sides for _, source, _ in group.places]
            taken += [(source, side) for source, text in group.texts for side in text.sides]
            for source, side in taken:
                topic = by_topic[side[0]]
                topic.groups[group] = None
                topic.sources.add(source)
                topic.sides.add(side)
        return by_topic

    def about(self, meant: Iterable[str], among: set[int]) -> set[int]:
        """Return the sources in `among` that share the most senses. The others are about something else."""
        if len(among) == 1:
            return among
        fit: dict[int, float] = defaultdict(float)
        for sense in (self.index.places.keys() & meant) - LIGHT:
            # A status word only breaks a tie between sources.
            weight = 1 / 64 if sense in TOPICS else 1
            for source in among.intersection(self._sources_with[sense]):
                fit[source] += weight
        best = max(fit.values(), default=0)
        return {source for source in fit if fit[source] == best} if best >= 1 else among

    @cached_property
    def _sources_with(self) -> dict[str, list[int]]:
        """The latest sources that have each sense."""
        passages, places = self.index.passages, self.index.places
        return {
            sense: sorted({passages[position].source for position in places[sense]})[-COMMON:]
            for sense in places
        }
