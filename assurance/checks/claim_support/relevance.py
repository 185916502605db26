"""The part of the evidence that is about the answer. Support is judged against that part alone.

A long text has most words somewhere, so text about other things must not count. The evidence is cut into
blocks, and a block counts only if one of its passages shares much with a claim or with the question.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from heapq import nlargest
from itertools import groupby, islice
from operator import attrgetter

from assurance.checks.base import CheckContext
from assurance.checks.evidence import SourcePassage, passages
from assurance.checks.segmentation import statements
from assurance.text.lexicon import LIGHT, senses, with_synonyms
from assurance.text.words import FIRST_HAN, terms

BLOCK_CHARS = 1_200
WHOLE_CHARS = 12_000
"""An instruction or a tool's record up to this size always counts, since the conversation is about it."""
BLOCKS_PER_CLAIM = 3
_FEW_CHARS = 600
_MOSTLY = 0.2
"""Where this share of the text is about the answer, so is the rest, and all of it counts."""
_SHARE, _LEAST = 0.4, 3
_MAX_POSTINGS = 400
_QUESTION_CHARS = 500
_Places = dict[str, dict[tuple[int, int], None]]
"""By sense, the blocks and the passages in them that have it, in order."""


def passages_about_the_answer(case: CheckContext) -> list[SourcePassage]:
    every = case.cached(passages)
    blocks = list(_blocks(every, len(case.item.sources)))
    optional = [at for at, (_, always) in enumerate(blocks) if not always]
    sizes = [sum(len(one.text) for one in block) for block, _ in blocks]
    if sum(sizes[at] for at in optional) <= _FEW_CHARS:
        return every
    wanted = [set(senses(set(one.terms) - LIGHT)) for one in case.cached(statements)]
    asked = set(senses(set(terms((case.item.question or "")[-_QUESTION_CHARS:])) - LIGHT))
    spellings = with_synonyms(asked.union(*wanted))
    places: _Places = defaultdict(dict)
    for at in optional:
        for number, passage in enumerate(blocks[at][0]):
            for sense in set(senses(passage.terms & spellings)):
                # The fields of a block are read together.
                places[sense][at, -1 if passage.leaf else number] = None
    kept = {at for meant in (*wanted, asked) for at in _blocks_about(meant, places)}
    if sum(sizes[at] for at in kept) >= _MOSTLY * sum(sizes[at] for at in optional):
        return every
    return [passage for at, (block, always) in enumerate(blocks) if always or at in kept for passage in block]


def _blocks_about(meant: set[str], places: _Places) -> Iterable[int]:
    known = [places[sense] for sense in meant if sense in places]
    candidates = {place for own in known for place in islice(own, _MAX_POSTINGS)}
    shared = Counter(place for own in known for place in own.keys() & candidates)
    # Chinese terms are overlapping pairs, of which a paraphrase keeps fewer.
    share = _SHARE / 2 if any(sense >= FIRST_HAN for sense in meant) else _SHARE
    least = max(min(_LEAST, len(meant) - (len(meant) > 2)), min(share * len(meant), 2 * _LEAST))
    best: dict[int, int] = {}
    for (block, _), count in shared.items():
        if count >= least:
            best[block] = max(count, best.get(block, 0))
    return nlargest(BLOCKS_PER_CLAIM, sorted(best), key=best.__getitem__)


def _blocks(every: Sequence[SourcePassage], sources: int) -> Iterator[tuple[list[SourcePassage], bool]]:
    """Each block, and whether it always counts."""
    for position, group in groupby(every, attrgetter("source")):
        own = list(group)
        is_small = own[-1].span[1] <= WHOLE_CHARS
        if is_small and (position >= sources or 2 * sum(one.leaf is not None for one in own) > len(own)):
            yield own, True
            continue
        for _, block in groupby(own, lambda passage: passage.span[0] // BLOCK_CHARS):
            yield list(block), False
