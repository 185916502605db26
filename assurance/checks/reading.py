"""An item's answer and sources, read once for all the checks: ask through `case.shared`."""

import re
from typing import NamedTuple

from assurance.checks.base import Case
from assurance.results import Span
from assurance.text.citations import citation_marks
from assurance.text.courtesy import claims_in
from assurance.text.fold import fold
from assurance.text.sentences import sentences
from assurance.text.structured import Leaf, key_words, leaves
from assurance.text.words import terms

_LEAD_IN = re.compile(r"\W*(?:here(?:'s| is| are)|below (?:is|are)|以下|下面)", re.IGNORECASE)
_LENGTH = re.compile(r"\b\d+[ -]words?\b")
_DIGIT = re.compile(r"\d")
_VERB = re.compile(
    r"\b(?:is|are|was|were|has|have|will|can|no|not|free|guaranteed)\b|[是有可免不]", re.IGNORECASE
)
_MAX_HEADING_TERMS = 6


class Statement(NamedTuple):
    """A sentence of the answer that asserts something."""

    span: Span
    text: str
    """The folded text of the span, with citation marks and courtesies blanked, so offsets carry over."""
    terms: list[str]


class SourcePassage(NamedTuple):
    """A sentence of a source, or one value of a JSON source under its keys."""

    source: int
    span: Span
    text: str
    terms: frozenset[str]
    leaf: Leaf | None = None


def statements(case: Case) -> list[Statement]:
    text = fold(case.item.content)
    pieces, done = [], 0
    for start, end in (mark.span for mark in citation_marks(case.item.content)):
        if start >= done:
            pieces += [text[done:start], " " * (end - start)]
            done = end
    bare = "".join(pieces) + text[done:]
    spans = sentences(case.item.content)
    found = []
    for start, end in spans:
        claim = claims_in(bare[start:end])
        said = terms(claim)
        if end < spans[-1][1] and _is_heading(claim, text[max(start - 2, 0) : start] == "# ", len(said)):
            continue
        if said or _DIGIT.search(claim):
            found.append(Statement((start, end), claim, said))
    return found


def _is_heading(sentence: str, marked: bool, size: int) -> bool:
    """Whether the sentence only names what follows it."""
    sentence = sentence.strip()
    if not (marked or sentence.endswith((":", "**"))) or _DIGIT.search(_LENGTH.sub("", sentence)):
        return False
    if sentence.endswith(":") and _LEAD_IN.match(sentence.rpartition(",")[2]):
        return True
    set_apart = marked or sentence.rstrip("*").endswith(":") or sentence.startswith("**")
    return set_apart and size <= _MAX_HEADING_TERMS and not _VERB.search(sentence)


def source_leaves(case: Case) -> list[list[Leaf] | None]:
    """For each source, its values if it is JSON."""
    return [leaves(source.text) for source in case.item.sources]


def passages(case: Case) -> list[SourcePassage]:
    """Every source's passages, in order."""
    found = []
    for position, (source, values) in enumerate(
        zip(case.item.sources, case.shared(source_leaves), strict=True)
    ):
        if values is None:
            for start, end in sentences(source.text):
                text = source.text[start:end]
                found.append(SourcePassage(position, (start, end), text, frozenset(terms(text))))
            continue
        for leaf in values:
            keys = " ".join(key_words(key) for key in leaf.path if isinstance(key, str))
            text = f"{keys}: {leaf.value}" if isinstance(leaf.value, str) else keys
            found.append(
                SourcePassage(position, (leaf.start, leaf.span[1]), text, frozenset(terms(text)), leaf)
            )
    return found
