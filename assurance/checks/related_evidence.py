"""The part of the evidence that is about the answer. Support is judged against that part alone.

A long text has most words somewhere, so text about other things must not count. The evidence is cut into
blocks, and a block counts only if one of its passages shares much with a claim or with the question.
In very long prose a few shared words are chance, so there only the closest passages count, and figures
and events are looked up only in passages that have words of the answer.
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

from assurance.checks.base import CheckContext
from assurance.checks.evidence import SourcePassage, passages
from assurance.checks.segmentation import Statement, answer_sentences, statements
from assurance.model.results import Span
from assurance.text.figures.facts import is_year
from assurance.text.lexicon import senses, senses_among, weighty_senses
from assurance.text.words import FIRST_HAN, terms

BLOCK_CHARS = 1_200
WHOLE_CHARS = 12_000
"""An instruction or a tool's record up to this size always counts, since the conversation is about it."""
LONG_CHARS = 20_000
"""The size above which prose is very long. Prose that always counts is not included."""
BLOCKS_PER_CLAIM = 3
_FIRST_CLAIMS = 2
_FEW_CHARS = 600
_MOSTLY = 0.2
"""If this share of the text is about the answer, all of the text counts."""
_ONE_SUBJECT = 0.75
"""If this share of the passages has the same word of the answer, the prose is about the answer."""
_SHARE, _LEAST = 0.4, 3
_CLOSE = 0.6
"""If a passage has this share of a claim's terms, its whole block counts."""
_NUMBER = re.compile(r"[0-9][0-9,.]+[0-9]")
_RARE_DIGITS = 4
_MAX_POSTINGS = 400
_QUESTION_CHARS = 500
_Places = dict[str, dict[tuple[int, int], None]]
"""For each sense of a word, the block and passage numbers where it occurs, in order."""


class _Prose(NamedTuple):
    closest: set[int]
    """The positions of the passages that a claim or the question is compared with."""
    unrelated: frozenset[int]
    """The positions of the passages that share too little with the answer to support a figure or an event."""
    optional: frozenset[int]


def passages_about_the_answer(context: CheckContext) -> list[SourcePassage]:
    if not (prose := context.cached(_long_prose)):
        return _by_block(context)
    # Fields are read together, so they are chosen by block however long the prose is.
    fields = {(passage.source, passage.span) for passage in _by_block(context) if passage.leaf}
    return [
        passage
        for position, passage in enumerate(context.cached(passages))
        if (
            (passage.source, passage.span) in fields
            if passage.leaf
            else position in prose.closest or position not in prose.optional
        )
    ]


def unrelated_places(context: CheckContext) -> set[tuple[int, Span]]:
    """Return the source and span of each passage of very long prose that is not about the answer."""
    prose, all_passages = context.cached(_long_prose), context.cached(passages)
    return (
        {(all_passages[position].source, all_passages[position].span) for position in prose.unrelated}
        if prose
        else set()
    )


def _long_prose(context: CheckContext) -> _Prose | None:
    """Sort the passages of very long prose by relevance.

    Return None if there is no such prose, or if much of it is about the answer.
    """
    all_passages = context.cached(passages)
    if sum([len(one.text) for one in all_passages if not one.leaf]) <= LONG_CHARS:
        return None
    block_of: dict[int, range] = {}
    start, short = 0, _short_sources(all_passages)
    for block, always in _blocks(all_passages, len(context.item.sources)):
        positions = range(start, start := start + len(block))
        block_of |= {
            position: positions
            for position in positions
            if not (always or all_passages[position].leaf or all_passages[position].source in short)
        }
    if (size := sum(len(all_passages[position].text) for position in block_of)) <= LONG_CHARS:
        return None
    claims = [_senses_of(one) for one in context.cached(statements)]
    others = [_senses_of(one) for one in context.cached(answer_sentences) if not one.is_claim]
    wanted = _question_senses(context).union(*claims, *others)
    found = senses_among([passage.terms for passage in all_passages], wanted)
    places: dict[str, list[int]] = defaultdict(list)
    for position, passage in enumerate(all_passages):
        for sense in _numbers(passage.text).union(found[position]):
            places[sense].append(position)
    if any(len(positions) >= _ONE_SUBJECT * len(all_passages) for positions in places.values()):
        return None
    closest, related = set[int](), set[int]()
    for number, meant in enumerate([_question_senses(context), *claims, *others]):
        shared = _shared(meant, places)
        related.update(position for position, common in shared.items() if _can_support_figures(common, meant))
        if number <= len(claims):
            closest.update(_closest(meant, shared, all_passages, block_of))
    if sum(len(all_passages[position].text) for position in closest & block_of.keys()) >= _MOSTLY * size:
        return None
    return _Prose(closest, frozenset(block_of.keys() - related - closest), frozenset(block_of))


def _short_sources(all_passages: Sequence[SourcePassage]) -> set[int]:
    """Return the positions of very short sources, which do not share words with the answer by chance."""
    ends = {passage.source: passage.span[1] for passage in all_passages if not passage.leaf}
    short = {source for source, end in ends.items() if end <= _FEW_CHARS}
    return short if sum(ends[source] for source in short) <= BLOCK_CHARS else set()


def _senses_of(sentence: Statement | SourcePassage) -> set[str]:
    return _numbers(sentence.text).union(weighty_senses(sentence.terms) or senses(sentence.terms))


def _numbers(text: str) -> set[str]:
    return {number.replace(",", "") for number in _NUMBER.findall(text)}


def _question_senses(context: CheckContext) -> set[str]:
    return weighty_senses(terms((context.item.question or "")[-_QUESTION_CHARS:]))


def _shared(meant: set[str], places: dict[str, list[int]]) -> dict[int, set[str]]:
    """Return the senses that each passage shares with `meant`.

    After `_MAX_POSTINGS` passages, a very common sense is looked for only where another sense was found.
    """
    senses_by_passage: dict[int, set[str]] = defaultdict(set)
    for sense in sorted(meant & places.keys(), key=lambda sense: (len(places[sense]), sense)):
        positions = places[sense]
        beside = (
            position
            for position in senses_by_passage
            if positions[min(bisect_left(positions, position), len(positions) - 1)] == position
        )
        for position in (
            positions if len(positions) <= _MAX_POSTINGS else [*positions[:_MAX_POSTINGS], *beside]
        ):
            senses_by_passage[position].add(sense)
    return senses_by_passage


def _can_support_figures(shared: set[str], meant: set[str]) -> bool:
    """Return whether a passage shares enough to support a figure: usually two words, or a long number."""
    numbers = {sense for sense in meant if sense[0].isdigit()}
    digits = (
        sum(map(str.isdigit, number.strip("0.,"))) for number in shared & numbers if not is_year(number)
    )
    least = min(_LEAST if _is_chinese(meant) else 2, max(len(meant - numbers), 1))
    return len(shared - numbers) >= least or max(digits, default=0) >= _RARE_DIGITS


def _closest(
    meant: set[str],
    shared: dict[int, set[str]],
    all_passages: Sequence[SourcePassage],
    block_of: dict[int, range],
) -> Iterator[int]:
    """Yield the positions of the best passage, and of any passage that adds much to it.

    The other passages of their blocks are included if they share a word with the claim. A close match
    includes its whole block.
    """
    uncovered = meant.difference(*(common for position, common in shared.items() if position not in block_of))
    least = max(_least_shared(meant), min(len(meant) / (3 if _is_chinese(meant) else 2), 2 * _LEAST))
    fits = {
        position: len(common) ** 2 / len(_senses_of(all_passages[position]))
        for position, common in shared.items()
        if len(common) >= least or (2 * len(common) >= len(_senses_of(all_passages[position]) | meant))
    }
    ranked = nlargest(
        2 * BLOCKS_PER_CLAIM, sorted(fits), key=lambda position: (len(shared[position]), fits[position])
    )
    for position in ranked:
        is_best = position == ranked[0] or fits[position] >= fits[ranked[0]]
        if position in block_of and (is_best or len(shared[position] & uncovered) >= _LEAST):
            is_close = len(shared[position]) >= max(_LEAST + 1, _CLOSE * len(meant))
            yield from (other for other in block_of[position] if is_close or other in shared)
            uncovered -= shared[position]


def _is_chinese(meant: set[str]) -> bool:
    return any(sense >= FIRST_HAN for sense in meant)


def _least_shared(meant: set[str]) -> float:
    # Chinese terms are overlapping pairs of characters, and a paraphrase keeps fewer of them.
    share = _SHARE / 2 if _is_chinese(meant) else _SHARE
    return max(min(_LEAST, len(meant) - (len(meant) > 2)), min(share * len(meant), 2 * _LEAST))


def _by_block(context: CheckContext) -> list[SourcePassage]:
    all_passages = context.cached(passages)
    blocks = list(_blocks(all_passages, len(context.item.sources)))
    optional = {index: block for index, (block, always) in enumerate(blocks) if not always}
    sizes = {index: sum([len(one.text) for one in block]) for index, block in optional.items()}
    if (total := sum(sizes.values())) <= _FEW_CHARS:
        return all_passages
    kept, size = set[int](), 0
    for wanted in _in_rounds(context):
        places = _places(optional, set[str]().union(*wanted))
        for meant in wanted:
            new = set(_blocks_about(meant, places)) - kept
            kept |= new
            if (size := size + sum(map(sizes.__getitem__, new))) >= _MOSTLY * total:
                return all_passages
    return [
        passage
        for index, (block, always) in enumerate(blocks)
        if always or index in kept
        for passage in block
    ]


def _in_rounds(context: CheckContext) -> Iterator[list[set[str]]]:
    """Yield the senses of the first claims, which usually decide, and then of the rest and the question."""
    claims = (weighty_senses(statement.terms) for statement in context.cached(statements))
    yield list(islice(claims, _FIRST_CLAIMS))
    yield [*claims, _question_senses(context)]


def _places(blocks: dict[int, list[SourcePassage]], wanted: set[str]) -> _Places:
    found = iter(senses_among([passage.terms for block in blocks.values() for passage in block], wanted))
    places: _Places = defaultdict(dict)
    for index, block in blocks.items():
        for number, passage in enumerate(block):
            for sense in next(found):
                # The fields of a block are read together.
                places[sense][index, -1 if passage.leaf else number] = None
    return places


def _blocks_about(meant: set[str], places: _Places) -> Iterable[int]:
    known = [places[sense] for sense in meant if sense in places]
    candidates = set(chain.from_iterable([islice(sense_places, _MAX_POSTINGS) for sense_places in known]))
    shared = Counter(chain.from_iterable([sense_places.keys() & candidates for sense_places in known]))
    least = _least_shared(meant)
    best: dict[int, int] = {}
    for (block, _), count in shared.items():
        if count >= least:
            best[block] = max(count, best.get(block, 0))
    return nlargest(BLOCKS_PER_CLAIM, sorted(best), key=best.__getitem__)


def _blocks(
    all_passages: Sequence[SourcePassage], sources: int
) -> Iterator[tuple[list[SourcePassage], bool]]:
    """Yield each block, and whether it always counts."""
    for position, group in groupby(all_passages, attrgetter("source")):
        source_passages = list(group)
        is_small = source_passages[-1].span[1] <= WHOLE_CHARS
        if is_small and (
            position >= sources
            or 2 * len([one for one in source_passages if one.leaf]) > len(source_passages)
        ):
            yield source_passages, True
            continue
        for _, block in groupby(source_passages, lambda passage: passage.span[0] // BLOCK_CHARS):
            yield list(block), False
