"""Find names that differ from a source's name by one word or one character, such as another surname."""

import re
from collections.abc import Iterator
from functools import cached_property

from assurance.checks.base import CheckContext
from assurance.checks.evidence import SourcePassage, documents, passages, user_messages
from assurance.checks.outline import label_of
from assurance.checks.related_evidence import unrelated_places
from assurance.checks.segmentation import answer_sentences
from assurance.model.results import Passage, Span
from assurance.text.json_leaves import key_words
from assurance.text.words import HAN, has_han, one_script, stem

MAX_SENTENCES = 200
MAX_HAN_NAMES = 200

_PAIR = re.compile(r"([A-Z](?<![\w-].)[a-zà-ÿ]+) (?=([A-Z][a-zà-ÿ]+)\b)")
_NO_FIRST_NAME = frozenset(("The", "Your", "Our", "Dr", "Mr", "Ms", "Mrs", "Mss"))
_CODE = re.compile(r"[A-Z](?<![\w-].)[A-Z]{2}(?![\w$-])")
_EDGE = re.compile(r"\b")
_CODES_SIDE_BY_SIDE = re.compile(r"\b([A-Z]{3})\)?(?: to | ?[-–→>]+ ?)(?:[A-Z][\w ]+ \()?([A-Z]{3})\b")
_HAN_NAME = re.compile(r"[㐀-鿿]{3,4}")


def altered_names(context: CheckContext) -> Iterator[tuple[Span, str, Passage]]:
    """Yield each sentence with an altered name: its span, the kind of conflict and the source's passage."""
    for sentence in context.cached(answer_sentences)[:MAX_SENTENCES]:
        text = sentence.whole
        if _pairs(text) or _CODE.search(text) or not text.isascii():
            label = label_of(sentence)
            if passage := next(context.cached(_Names).alterations(text.replace(label, "", 1)), None):
                yield sentence.span, "altered_name", passage.place


def _pairs(text: str) -> list[re.Match[str]]:
    """Return each two capitalised words in a row that may be a name."""
    return [pair for pair in _PAIR.finditer(text) if pair[1] not in _NO_FIRST_NAME]


def _with_any_second_character(name: str, text: str) -> str:
    """Return the first spelling of a Chinese name in the text, whatever its second character."""
    at = text.find(name[0])
    while at >= 0 and not (text.startswith(name[2:], at + 2) and HAN.match(text, at + 1, at + 2)):
        at = text.find(name[0], at + 1)
    return text[at : at + len(name)] if at >= 0 else ""


class _Names:
    def __init__(self, context: CheckContext) -> None:
        self._answer = one_script(context.item.content)
        related = context.cached(passages)
        if unrelated := context.cached(unrelated_places):
            related = [one for one in related if (one.source, one.span) not in unrelated]
        texts = (
            [one.text for one in related] if unrelated else [one.text for one in context.cached(documents)]
        )
        self._texts = [*texts, *context.cached(user_messages)]
        self._passages, self._source_count = related, len(context.item.sources)

    @cached_property
    def _text(self) -> str:
        return one_script("\n".join(self._texts))

    @cached_property
    def _lower(self) -> str:
        return self._text.lower()

    @cached_property
    def _words(self) -> set[str]:
        """Most of the evidence's words. They show at once that a usual name is not new."""
        return set(self._lower.replace('"', " ").replace(".", " ").replace(",", " ").split())

    @cached_property
    def _values(self) -> list[tuple[str, SourcePassage]]:
        """The sentences and strings of the sources. A last name is joined to the first name before it."""
        values, first_name = [], ""
        for passage in self._passages:
            value = passage.leaf.value if passage.leaf else passage.text
            if passage.source < self._source_count and isinstance(value, str):
                key = key_words(str(passage.leaf.path[-1])) if passage.leaf else ""
                values.append((f"{first_name} {value}" if key == "last name" else value, passage))
                first_name = value if key == "first name" else ""
        return values

    @cached_property
    def _partners(self) -> dict[tuple[int, str], tuple[str, SourcePassage]]:
        """The other word of each capitalised pair and its passage, by a word's place in the pair and text."""
        partners = {}
        for value, passage in self._values:
            for pair in _pairs(value) if " " in value else ():
                partners[0, pair[1]], partners[1, pair[2]] = (pair[2], passage), (pair[1], passage)
        return partners

    @cached_property
    def _chinese(self) -> dict[str, SourcePassage]:
        names: dict[str, SourcePassage] = {}
        for value, passage in self._values:
            if passage.leaf and _HAN_NAME.fullmatch(value) and len(names) < MAX_HAN_NAMES:
                names[one_script(value)] = passage
        return names

    @cached_property
    def _codes(self) -> dict[str, SourcePassage]:
        return {value: passage for value, passage in self._values if passage.leaf and _CODE.fullmatch(value)}

    def alterations(self, text: str) -> Iterator[SourcePassage]:
        for pair in _pairs(text):
            opens_the_sentence = ":" not in text[: pair.start()] and not any(
                map(str.isalpha, text[: pair.start()])
            )
            for place, known, new in ((0, pair[1], pair[2]), (1, pair[2], pair[1]))[: 2 - opens_the_sentence]:
                if len(new) <= 2 or not stem(new) or new.lower() in self._words:
                    continue
                partner, passage = self._partners.get((place, known), ("", None))
                if passage and stem(partner) and partner not in self._answer and self._is_new(new):
                    yield passage
        # Both ends of a route, or both currencies of a pair, are codes of one kind.
        for codes in _CODES_SIDE_BY_SIDE.findall(text):
            for known, new in (codes, codes[::-1]):
                if known in self._codes and new not in self._text:
                    yield self._codes[known]
        if not has_han(text):
            return
        han_text = one_script(text)
        for name, passage in self._chinese.items():
            other = han_text[max(han_text.find(name[:-1]), 0) :][: len(name)]
            is_alike = other.startswith(name[:-1]) and HAN.fullmatch(other)
            inside = _with_any_second_character(name, han_text)
            is_altered = (is_alike and other[-1] not in self._text) or (inside and inside not in self._text)
            if is_altered and name not in self._answer:
                yield passage

    def _is_new(self, word: str) -> bool:
        """Return whether no word of the evidence begins with this word."""
        start = word.lower().removesuffix("s")
        at = self._lower.find(start)
        while at >= 0 and not _EDGE.match(self._lower, at):
            at = self._lower.find(start, at + 1)
        return at < 0
