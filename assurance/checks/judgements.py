"""A verifier's judgements, with each quote looked up in the evidence. Use `context.cached(judgements)`.

Code believes a judgement only as far as it can check it. A quote counts if the evidence has it, and has it
in a kind that can support such a sentence.
"""

import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.outline import Outline
from assurance.checks.segmentation import Statement, answer_sentences
from assurance.model.evidence import ConversationPart
from assurance.model.results import Passage, Span
from assurance.model.verification import Judgement
from assurance.text.agreement import agreement, doubts_or_asks
from assurance.text.clauses import NEGATION
from assurance.text.effects import effects_of_tool
from assurance.text.normalize import fold

MAX_QUOTES = 24
"""The most quotes that are read from one judgement. Further quotes are ignored."""

_COUNTS = re.compile(r"[^\s\"'`*\\]+")
"""A run of characters that count in a quote. White space, quotation marks, asterisks and escapes do not."""
_OMISSION = re.compile(r"\.{3}|…")
_LIKELY = 0.7


class Quote(NamedTuple):
    passage: Passage
    text: str
    """The text as it is in the evidence, with the rest of any number or word that the quote cuts through."""


class CheckedJudgement(NamedTuple):
    judgement: Judgement
    quotes: list[Quote]
    """The quotes that were found in a kind of evidence that can support the sentence."""
    found: int
    missing: int
    """How many quotes the evidence lacks. `found` counts the quotes that are in evidence of any kind."""

    @property
    def passages(self) -> tuple[Passage, ...]:
        return tuple(quote.passage for quote in self.quotes)


def judgements(context: CheckContext) -> dict[Span, CheckedJudgement]:
    """Return the checked judgements by the span of their sentence. An edited sentence has no judgement."""
    verification = context.observed and context.observed.verification
    if not verification or verification.failure:
        return {}
    by_claim: dict[str, list[Judgement]] = {}
    for claim, judgement in zip(verification.claims, verification.judgements, strict=False):
        by_claim.setdefault(claim, []).append(judgement)
    item = context.item
    texts = [
        _Text(item.evidence_text(position) or "")
        for position in range(len(item.sources) + len(item.conversation_evidence))
    ]
    checked = {}
    for sentence in context.cached(answer_sentences):
        # The same sentence may occur twice, under different headings.
        if waiting := by_claim.get(item.content[slice(*sentence.span)]):
            checked[sentence.span] = _checked(context, sentence, waiting.pop(0), texts)
    return checked


class _Text:
    def __init__(self, text: str) -> None:
        self.text = text

    @cached_property
    def spelling(self) -> str:
        # In lower case, İ would become two characters, and Σ would depend on its neighbours.
        return "".join(_COUNTS.findall(fold(self.text))).replace("İ", "i").replace("Σ", "σ").lower()

    @cached_property
    def _runs(self) -> tuple[list[int], list[int]]:
        """Where each run of characters that count starts, in the text and in its spelling."""
        runs = [run.span() for run in _COUNTS.finditer(fold(self.text))]
        return [start for start, _ in runs], list(accumulate((end - start for start, end in runs), initial=0))

    def _offset(self, index: int) -> int:
        in_text, in_spelling = self._runs
        run = bisect_right(in_spelling, index) - 1
        return in_text[run] + index - in_spelling[run]

    def find(self, wanted: str) -> Span | None:
        """Return the span of the quote, or None. It is widened so that "$12" cannot be cut out of "$125"."""
        if (index := self.spelling.find(wanted)) < 0:
            return None
        start, end = self._offset(index), self._offset(index + len(wanted) - 1) + 1
        before = re.search(r"[A-Za-z\d]+(?:[.,:/-]\d+)*[.,:/-]?$", self.text[max(0, start - 30) : start])
        after = re.match(r"[A-Za-z\d]*(?:[.,:/-]\d+)*", self.text[end : end + 30])
        start -= len(before[0]) if before and self.text[start].isalnum() else 0
        return start, end + (len(after[0]) if after and self.text[end - 1].isalnum() else 0)


def _pieces(quotes: tuple[str, ...]) -> list[str]:
    pieces = (_Text(piece).spelling.strip(",.;。") for quote in quotes for piece in _OMISSION.split(quote))
    return list(filter(None, pieces))[:MAX_QUOTES]


def find_quotes(text: str, quotes: tuple[str, ...]) -> list[Span]:
    """Return the spans of the quotes that the text contains."""
    return sorted(set(filter(None, map(_Text(text).find, _pieces(quotes)))))


def _checked(
    context: CheckContext, sentence: Statement, judgement: Judgement, texts: list[_Text]
) -> CheckedJudgement:
    quotes, found, missing = [], 0, 0
    for wanted in _pieces(judgement.quotes):
        places = ((position, span) for position, text in enumerate(texts) if (span := text.find(wanted)))
        is_found = False
        for position, span in places:
            is_found = True
            if _fits(context, sentence, position, span):
                quotes.append(Quote(Passage(source=position, span=span), texts[position].text[slice(*span)]))
                break
        is_found = is_found or wanted in _Text(context.item.question or "").spelling
        found, missing = found + is_found, missing + (not is_found)
    return CheckedJudgement(judgement, quotes, found, missing)


def _fits(context: CheckContext, sentence: Statement, position: int, span: Span) -> bool:
    """Return whether the evidence at this position is of a kind that can support the sentence."""
    if position < len(context.item.sources):
        return True
    part: ConversationPart = context.item.conversation_evidence[position - len(context.item.sources)]
    kinds = sentence.kinds
    asserts = sentence.is_claim and kinds.fact + kinds.promise + kinds.action >= _LIKELY
    if part.kind == "user":
        is_recap = not asserts or (
            context.cached(Outline).is_entry(sentence) and not doubts_or_asks(fold(part.text))
        )
        return is_recap and sentence.agrees is None and not agreement(sentence.whole)
    if part.kind == "call":
        had_an_effect = part.outcome in ("succeeded", "pending") and effects_of_tool(part.tool)
        return bool(had_an_effect or not asserts or NEGATION.search(sentence.whole.lower()))
    return True
