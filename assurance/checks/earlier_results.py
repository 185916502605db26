"""In a long session, leave out the results of earlier turns that have nothing to say about the answer.

Without this, each turn would read all that the session has read before. A check first gets the item without
those results. Unless it passes clearly, it runs again on the whole item, so nothing is held for lack of them.

What is kept is what could contradict the answer: short results of calls with an effect, and for each tool
its latest result, and its latest results that have each sentence, word, number and id of the answer.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache

from assurance.checks.base import CheckContext
from assurance.checks.evidence import RecordedCall, calls
from assurance.model.evidence import Source
from assurance.text.effects import effects_of_tool
from assurance.text.identifiers import identifiers
from assurance.text.lexicon import weighty_senses, with_synonyms
from assurance.text.normalize import fold
from assurance.text.sentences import sentences
from assurance.text.words import one_script, terms

MIN_UNREAD_CHARS = 4_000
"""The least text worth leaving out. At least half of the sources' text must also be left out."""
MAX_CLUES = 400
"""The most words, numbers and ids to look for. With more, reading everything costs about as much."""

_RECEIPT_CHARS = 1_000
_NUMBER = re.compile(r"[0-9][0-9,]*(?:\.[0-9]*[1-9])?")
_RECORD_ID = re.compile(r'(?:id|number|_no|ref|reference|code)": ?"?([^",}]{1,64})')


def without_unrelated_results(context: CheckContext) -> CheckContext | None:
    """Return a context in which unrelated results have no text, or None if the whole item must be read."""
    sources, recorded_calls = (
        context.item.sources,
        context.cached(calls) if context.item.conversation_evidence else [],
    )
    earlier = {
        position
        for call in recorded_calls
        if not (call.is_of_this_turn or _is_a_receipt(call, sources))
        for position in call.results
    }
    worth_leaving = max(MIN_UNREAD_CHARS, _size(sources, range(len(sources))) // 2)
    if _size(sources, earlier) < worth_leaving:
        return None
    if len(clues := _clues(context.item.content, context.item.question or "")) > MAX_CLUES:
        return None
    results = _Results(sources, [call for call in recorded_calls if call.results])
    kept = results.latest | set(results.latest_with(clues))
    # A later result about the same record may have replaced a value.
    ids = {name for position in kept & earlier for name in _RECORD_ID.findall(results.text(position))}
    if len(ids) > MAX_CLUES:
        return None
    if _size(sources, unread := earlier - kept - set(results.latest_with(ids))) < worth_leaving:
        return None
    shortened = tuple(
        source.model_copy(update={"text": ""}) if position in unread else source
        for position, source in enumerate(sources)
    )
    return context.with_item(context.item.model_copy(update={"sources": shortened}))


def _is_a_receipt(call: RecordedCall, sources: Sequence[Source]) -> bool:
    return _size(sources, call.results) <= _RECEIPT_CHARS and effects_of_tool(call.part.tool) is not None


def _size(sources: Sequence[Source], positions: Iterable[int]) -> int:
    return sum(len(sources[position].text) for position in positions)


def _clues(answer: str, question: str) -> set[str]:
    """Return the lower-case strings that a text about the answer would contain."""
    answer, question = fold(answer), fold(question)
    stems = with_synonyms(weighty_senses(terms(answer)))
    return {
        *(stem.removesuffix("i") or stem for stem in stems),  # The stem of "policy" is "polici".
        *(one_script(answer[start:end]).lower().rstrip(".!。") for start, end in sentences(answer)),
        *(number.replace(",", "") for number in _NUMBER.findall(answer)),
        *(text[start:end].lower() for text in (answer, question) for start, end in identifiers(text)),
    }


class _Results:
    """The positions of the sources that each tool returned."""

    def __init__(self, sources: Sequence[Source], made: Sequence[RecordedCall]) -> None:
        self.text = cache(lambda position: one_script(fold(sources[position].text)).lower())
        self._by_tool = defaultdict[str, list[tuple[int, ...]]](list)
        for call in reversed(made):
            self._by_tool[call.part.tool].append(call.results)
        self.latest = {position for results in self._by_tool.values() for position in results[0]}

    def latest_with(self, clues: Iterable[str]) -> Iterator[int]:
        """For each tool and clue, yield the matching sources of the latest result that has the clue."""
        for results in self._by_tool.values():
            missing = set(clues)
            for positions in results:
                clues_by_source = {
                    position: {clue for clue in missing if clue in self.text(position)}
                    for position in positions
                }
                yield from (position for position in positions if clues_by_source[position])
                missing.difference_update(*clues_by_source.values())
