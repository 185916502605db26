"""An item's answer and sources, read once for all the checks: ask through `case.shared`."""

import json
import re
from bisect import bisect_right
from itertools import chain
from typing import NamedTuple

import orjson

from assurance._util.cache import bounded_cache
from assurance.checks.base import CheckContext
from assurance.model.results import Span
from assurance.text.citations import Mark, citation_marks
from assurance.text.json_leaves import Leaf, key_words, leaves
from assurance.text.non_claims import claims_in
from assurance.text.normalize import fold
from assurance.text.sentences import sentences
from assurance.text.words import compounds, terms

_LEAD_IN = re.compile(r"\W*(?:here(?:'s| is| are)|below (?:is|are)|(?:以下|下面)是?)", re.IGNORECASE)
_LENGTH = re.compile(r"\b\d+[ -]words?\b")
_VERDICT = re.compile(
    r"\W*(?:(yes|correct|(?:it|they|you) (?:is|are|does|do|can|has)|是的?|可以|有的?|[對对])"
    r"|no|(?:it|they|you) \w+ ?n[o']t|不是|不行|不可以|[沒没]有)(?:[,.!。]|\s*$)",
    re.IGNORECASE,
)
_ABOUT_THE_AGENT = re.compile(r"\b(?:can|could|will|would|are) you\b|[你您](?:能|可以|在)", re.IGNORECASE)
_TABLE_RULE = re.compile(r" *\r?\n *\| ?:?-{2}")
_DIGIT = re.compile(r"\d")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|will|can|no|not|free|guaranteed|approved)\b|[是有可免不]", re.IGNORECASE
)
_FENCED = re.compile(r"(\s*+```(?:json)?)(.*)```\s*", re.DOTALL)
_WORDY = re.compile(r"[.!?。！？]$| \S+ \S+ |[㐀-鿿]{8}")
_MAX_HEADING_TERMS = 6
_NEAREST_KEYS = 6
_FIELD_CHARS = 8
"""A field takes as much memory as this much prose."""
_MAX_FIELD_CHARS = 80
"""A longer string in JSON is read as prose."""


class Statement(NamedTuple):
    """A sentence of the answer that asserts something, or one field of an answer in JSON."""

    span: Span
    text: str
    """The folded text of the span, with citation marks and courtesies blanked, so offsets carry over."""
    terms: list[str]
    leaf: Leaf | None = None


class SourcePassage(NamedTuple):
    """A sentence of a source, or one value of a JSON source under its keys."""

    source: int
    span: Span
    text: str
    terms: frozenset[str]
    leaf: Leaf | None = None


_ReadSource = tuple[list[Leaf] | None, list[SourcePassage]]


def answer_leaves(case: CheckContext) -> list[Leaf] | None:
    """The answer's values if it is JSON, bare or in a code fence."""
    fenced = _FENCED.fullmatch(case.item.content)
    return leaves(" " * len(fenced[1]) + fenced[2] if fenced else case.item.content)


def marks(case: CheckContext) -> list[Mark]:
    """The answer's citation marks. In JSON, brackets outside a string are arrays."""
    names = {name for source in case.item.sources for name in (source.id, source.title) if name}
    found = citation_marks(case.item.content, names)
    if found and (values := case.cached(answer_leaves)):
        edges = sorted(edge for span in {leaf.span for leaf in values} for edge in span)
        return [mark for mark in found if bisect_right(edges, mark.span[0]) % 2]
    return found


def statements(case: CheckContext) -> list[Statement]:
    text = fold(case.item.content)
    bare = _blanked(text, case.cached(marks))
    if (values := case.cached(answer_leaves)) is not None:
        return [statement for leaf in _but_actions(case, values) for statement in _of_field(leaf, bare)]
    spans = sentences(case.item.content)
    found = []
    for start, end in spans:
        claim = claims_in(bare[start:end])
        said = [] if _VERDICT.fullmatch(claim) else terms(claim)
        if end < spans[-1][1] and _is_heading(claim, text[max(start - 2, 0) : start], len(said)):
            continue
        if _TABLE_RULE.match(text, end) and not _DIGIT.search(claim):
            continue
        if said or _DIGIT.search(claim):
            found.append(Statement((start, end), claim, said))
    # A bare yes or no asserts whatever the question proposed.
    if not found and spans and verdict(bare) is not None and _proposes(case.item.question or ""):
        found.append(Statement(spans[0], bare[spans[0][0] : spans[0][1]], []))
    return found


def _but_actions(case: CheckContext, values: list[Leaf]) -> list[Leaf]:
    """The item's `actions` are held against the world instead; but not a figure in a claim's free words."""
    if not case.item.actions:
        return values
    claimed = {
        (leaf.path, leaf.value)
        for leaf in leaves(json.dumps({"actions": case.item.actions})) or ()
        if not (leaf.path[2:] == ("claim",) and _DIGIT.search(str(leaf.value)))
    }
    return [leaf for leaf in values if (leaf.path, leaf.value) not in claimed]


def _blanked(text: str, cited: list[Mark]) -> str:
    pieces, done = [], 0
    for start, end in (mark.span for mark in cited):
        pieces += [text[done:start], " " * (end - start)]
        done = end
    return "".join(pieces) + text[done:]


def is_wordy(leaf: Leaf) -> bool:
    """Whether a value of the answer is prose, and not a name, a status or a figure."""
    value = leaf.value
    return isinstance(value, str) and (len(value) > _MAX_FIELD_CHARS or bool(_WORDY.search(value)))


def _of_field(leaf: Leaf, bare: str) -> list[Statement]:
    start, end = leaf.span
    if not isinstance(leaf.value, str):
        value = orjson.dumps(leaf.value).decode()
    elif len(leaf.value) == end - start:
        value = bare[start:end]
    else:
        # Escapes shift the offsets within a string, so these fall a little early.
        value = _blanked(fold(leaf.value), citation_marks(leaf.value))
    if is_wordy(leaf):
        claims = ((start + first, claims_in(value[first:last])) for first, last in sentences(value))
        found = (Statement((at, at + len(claim)), claim, terms(claim), leaf) for at, claim in claims)
        return [one for one in found if one.terms or _DIGIT.search(one.text)]
    room = start - leaf.start
    key = f"{key_words(str(leaf.path[-1]))[: room - 1]}:".ljust(room) if room > 1 else " " * room
    said = terms(key + value if isinstance(leaf.value, str) else key)
    return [Statement((leaf.start, end), key + value, said, leaf)]


def verdict(text: str) -> bool | None:
    """True if the text opens with a yes, False with a no."""
    found = _VERDICT.match(text)
    return bool(found[1]) if found else None


def _proposes(question: str) -> bool:
    """Whether the question is about the world, unlike "can you help me?"."""
    return bool(terms(claims_in(fold(question).replace("?", " ")))) and not _ABOUT_THE_AGENT.search(question)


def _is_heading(sentence: str, before: str, size: int) -> bool:
    """Whether the sentence only names what follows it. `before` is its Markdown mark, if it has one."""
    sentence = sentence.strip()
    bold_line = sentence.startswith("**") and sentence.endswith("**") and not before.endswith(" ")
    if not (before == "# " or bold_line or sentence.endswith((":", ":**"))):
        return False
    if _DIGIT.search(_LENGTH.sub("", sentence)):
        return False
    last = sentence.rpartition(",")[2]
    if lead_in := _LEAD_IN.match(last):
        return not _VERB.search(last, lead_in.end())
    return size <= _MAX_HEADING_TERMS and not _VERB.search(sentence)


def source_leaves(case: CheckContext) -> list[list[Leaf] | None]:
    """For each source, its values if it is JSON."""
    return [values for values, _ in case.cached(_sources)]


def passages(case: CheckContext) -> list[SourcePassage]:
    """Every source's passages, in order."""
    found: list[SourcePassage] = []
    for position, (_, read) in enumerate(case.cached(_sources)):
        found += [SourcePassage(position, *passage[1:]) for passage in read] if position else read
    return found


def _sources(case: CheckContext) -> list[_ReadSource]:
    return [_read_source(source.text) for source in case.item.sources]


def _size(text: str, read: _ReadSource) -> int:
    """Each value of JSON repeats its keys and its path, however short it is itself."""
    fields = (len(one.text) + len(one.leaf.path) + _FIELD_CHARS for one in read[1] if one.leaf)
    return len(text) + sum(fields) if read[0] else len(text)


@bounded_cache(250_000, _size)
def _read_source(text: str) -> _ReadSource:
    """Read as an item's first source. A page serves many answers, and a tool's result every later turn."""
    values = leaves(text)
    return values, _prose(text) if values is None else list(chain.from_iterable(map(_of_leaf, values)))


def _prose(text: str) -> list[SourcePassage]:
    return [
        SourcePassage(0, span, sentence := text[span[0] : span[1]], frozenset(terms(sentence)))
        for span in sentences(text)
    ]


def _of_leaf(leaf: Leaf) -> list[SourcePassage]:
    keys, key_terms = _read_keys(leaf.path[-_NEAREST_KEYS:])
    start, end = leaf.span
    if not isinstance(leaf.value, str):
        return [SourcePassage(0, (leaf.start, end), keys, key_terms, leaf)]
    if len(leaf.value) <= _MAX_FIELD_CHARS:
        said = key_terms.union(terms(leaf.value))
        return [SourcePassage(0, (leaf.start, end), f"{keys}: {leaf.value}", said, leaf)]
    # Escapes shift the offsets within a string, and then only the whole string can be pointed at.
    exact = end - start == len(leaf.value)
    return [
        SourcePassage(0, (leaf.start, start), keys, key_terms),
        *(
            SourcePassage(0, (start + first, start + last) if exact else leaf.span, text, said)
            for _, (first, last), text, said, _ in _prose(leaf.value)
        ),
    ]


@bounded_cache(200_000, lambda path, _: len(str(path)))
def _read_keys(path: tuple[str | int, ...]) -> tuple[str, frozenset[str]]:
    """The keys as a phrase, and its terms. `TakeOut` and `e_mail` may each be one word in prose."""
    phrase = " ".join(key_words(key) for key in path if isinstance(key, str))
    return phrase, frozenset(terms(phrase)).union(compounds(phrase))
