"""The fields of a JSON source, indexed by their values, their keys and the records that they belong to.

A record is an entry of a list, or a member of an object that is keyed by ids. A token stands for a word,
a figure or an id, in a spelling that an answer and a source share.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from assurance._util.cache import bounded_cache
from assurance.checks.evidence import MAX_FIELD_CHARS
from assurance.text.figures import Figure, Kind, figures
from assurance.text.identifiers import identifiers, spelling
from assurance.text.json_leaves import Leaf, key_words, leaves
from assurance.text.lexicon import senses
from assurance.text.normalize import fold
from assurance.text.words import one_script, stem, terms, words

Path = tuple[str | int, ...]
_KeysByToken = dict[str, set[str]]

NUMBER, DATE, CLOCK, ID, NAME = "ndtis"
"""The first letter of a value's token, which says what sort of value it is."""
MAX_DEPTH = 12
MAX_NAME_WORDS = 6

_ID_KEY = ""
"""The key used for a record's id, when the record is a member of an object that is keyed by ids."""
_NUMBERED_ID = re.compile(r"[a-z_]+([0-9]+)")
"""An id such as `card_7731`, whose number may be given alone."""
_HAS_DIGIT = re.compile(r"\d").search


class RecordField(NamedTuple):
    leaf: Leaf
    record: Path
    key: str
    """The last two keys between the record and the value, as a phrase."""
    key_terms: frozenset[str]
    values: frozenset[str]
    """The tokens of the whole value. A timestamp has two, and an amount may have a second one for cents."""


def figure_tokens(figure: Figure) -> list[str]:
    if figure.kind is Kind.AMOUNT:
        return [_number(figure.value)]
    if figure.kind is Kind.CLOCK:
        return [f"{CLOCK} {hour}:{minute}" for hour, minute in figure.readings]
    return [f"{DATE} {month}-{day}" for _, _, month, day in figure.readings if day]


def _number(value: float) -> str:
    return f"{NUMBER} {abs(value):.12g}"


def name_token(text: str) -> str:
    """Return the token of a name or a status. `IN_TRANSIT` and "in transit" have the same token."""
    return f"{NAME} {' '.join(name_words(text)) if text.isascii() else one_script(text).lower()}"


def name_words(text: str) -> list[str]:
    """Return the stem of each word, or the word itself if it is not a term."""
    return [stem(word) or word for word in words(text)]


def senses_in(text: str) -> set[str]:
    """Return the tokens of a folded text's words."""
    return set(senses(terms(text.replace("_", " "))))


@bounded_cache(200_000)
def tokens_in(text: str) -> frozenset[str]:
    """Return every token by which a folded text may refer to a record: words, ids and figures."""
    tokens = senses_in(text)
    for start, end in reversed(list(identifiers(text))):
        tokens.add(f"{ID} {spelling(text[start:end])}")
        numbered = _NUMBERED_ID.fullmatch(text, start, end)
        text = f"{text[:start]} {numbered[1] if numbered else ''} {text[end:]}"
    stated = (figure for figure in figures(text) if not figure.casual) if _HAS_DIGIT(text) else ()
    return frozenset(tokens.union(*map(figure_tokens, stated)))


@bounded_cache(200_000)
def _string_values(text: str) -> frozenset[str]:
    if spans := list(identifiers(text)):
        return frozenset([f"{ID} {spelling(text)}"] if spans == [(0, len(text))] else [])
    stated = figures(text) if _HAS_DIGIT(text) else []
    if (
        stated
        and sum(figure.end - figure.start for figure in stated) >= len(text) - 10
        and text[0] in "0123456789$£€-+"
    ):
        return frozenset(token for figure in stated[:2] for token in figure_tokens(figure))
    is_name = len(text) > 1 and len(words(text)) <= MAX_NAME_WORDS
    return frozenset([name_token(key_words(text) if text.isascii() else text)] if is_name else [])


def _values(leaf: Leaf) -> frozenset[str]:
    value = leaf.value
    if isinstance(value, str):
        return _string_values(fold(value)) if len(value) <= MAX_FIELD_CHARS else frozenset()
    if value is None or isinstance(value, bool):
        return frozenset()
    return frozenset(
        [_number(value), *([_number(value / 100)] if type(value) is int and abs(value) >= 300 else [])]
    )


def _record_of(parent: Path) -> Path:
    members = (index for index in reversed(range(len(parent))) if _is_member(parent[index]))
    return parent[: next(members, -1) + 1][:MAX_DEPTH]


@bounded_cache(100_000, lambda steps, _: len(str(steps)))
def _key_of(steps: Path) -> tuple[str, frozenset[str]]:
    keys = [step for step in steps if isinstance(step, str) and step != "result"]
    key = " ".join(map(key_words, keys[-2:]))
    return key, frozenset(senses(terms(key)))


def _is_member(step: str | int) -> bool:
    return isinstance(step, int) or sum(map(str.isdigit, step)) >= 2


class SourceFields:
    """The index of one source's fields. A record's words are read only when one of its fields is compared."""

    def __init__(self, source_leaves: Iterable[Leaf]) -> None:
        self.by_value: dict[str, list[RecordField]] = defaultdict(list)
        self.by_key: dict[str, list[RecordField]] = defaultdict(list)
        self.by_record: dict[Path, list[RecordField]] = defaultdict(list)
        self._direct: dict[Path, _KeysByToken] = {}
        self._near: dict[Path, list[_KeysByToken]] = {}
        for parent, members in groupby(source_leaves, lambda leaf: leaf.path[:-1]):
            record = _record_of(parent)
            for leaf in members:
                field = RecordField(leaf, record, *_key_of(leaf.path[len(record) :]), _values(leaf))
                self.by_key[field.key].append(field)
                self.by_record[record].append(field)
                for value in field.values:
                    self.by_value[value].append(field)

    @cached_property
    def name_openings(self) -> tuple[set[str], set[str]]:
        """The first characters and the first words of the names. They make most look-ups unnecessary."""
        names = [token[2:] for token in self.by_value if token[0] == NAME]
        return {name[:1] for name in names}, {re.split(r"\W", name)[0] for name in names}

    def describing(self, tokens: frozenset[str], record: Path) -> set[str]:
        """Return the tokens that occur in the record, in a nested record, or directly in an outer record."""
        return {token for keys in self._tokens_near(record) for token in keys.keys() & tokens}

    def has_any(self, tokens: frozenset[str]) -> bool:
        """Return whether any record has one of the tokens. Ids and figures are read only if one is sought."""
        are_words = not any(" " in token for token in tokens)
        return bool(tokens and tokens & (self._words if are_words else self._tokens))

    @cached_property
    def _texts(self) -> set[str]:
        values = {_short_text(field.leaf) for fields in self.by_key.values() for field in fields}
        return set(map(fold, values.union(map(_own_id, self.by_record))))

    @cached_property
    def _tokens(self) -> set[str]:
        return set(self.by_value).union(*map(tokens_in, self._texts))

    @cached_property
    def _words(self) -> set[str]:
        return senses_in(" ; ".join(self._texts))

    def keys_with(self, token: str, record: Path) -> set[str]:
        """Return the token's keys in the record, in a nested record, or directly in an outer record."""
        return {key for keys in self._tokens_near(record) for key in keys.get(token, ())}

    def keys_around(self, record: Path) -> set[str]:
        """Return the keys of the record, of its nested records and of its outer records."""
        inner = self._within.get(record, [])
        keys = {field.key for one in (*inner, *_around(record)) for field in self.by_record.get(one, ())}
        return keys | {_ID_KEY} if any(map(_is_keyed, inner)) else keys

    @cached_property
    def _within(self) -> dict[Path, list[Path]]:
        """For each record, the record itself and its nested records."""
        nested = defaultdict(list)
        for record in self.by_record:
            for outer in _around(record):
                nested[outer].append(record)
        return nested

    def _tokens_near(self, record: Path) -> list[_KeysByToken]:
        if record not in self._near:
            near = [self._tokens_of(outer) for outer in _around(record) if outer in self.by_record]
            inner = [one for one in self._within.get(record, ()) if one != record]
            self._near[record] = [*near, self._read(inner)] if inner else near
        return self._near[record]

    def _tokens_of(self, record: Path) -> _KeysByToken:
        if record not in self._direct:
            self._direct[record] = self._read([record])
        return self._direct[record]

    def _read(self, records: list[Path]) -> _KeysByToken:
        keys_by_token: _KeysByToken = {}
        for record in records:
            for leaf, _, key, _, tokens in self.by_record[record]:
                if text := _short_text(leaf):
                    tokens |= tokens_in(fold(text))
                for token in tokens:
                    keys_by_token.setdefault(token, set()).add(key)
            for token in tokens_in(fold(_own_id(record))):
                keys_by_token.setdefault(token, set()).add(_ID_KEY)
        return keys_by_token


def _short_text(leaf: Leaf) -> str:
    return leaf.value if isinstance(leaf.value, str) and len(leaf.value) <= MAX_FIELD_CHARS else ""


def _own_id(record: Path) -> str:
    return str(record[-1])[:MAX_FIELD_CHARS] if _is_keyed(record) else ""


def _is_keyed(record: Path) -> bool:
    return bool(record) and isinstance(record[-1], str)


def _around(record: Path) -> list[Path]:
    """Return the record and the outer records that contain it."""
    return [record[:depth] for depth in range(len(record) + 1) if not depth or _is_member(record[depth - 1])]


@bounded_cache(250_000)
def fields_of(text: str) -> SourceFields:
    return SourceFields(leaves(text) or ())
