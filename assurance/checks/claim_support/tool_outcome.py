"""A report that something was done, held against whether the tool said that it worked."""

import re
from typing import NamedTuple

from assurance.checks.claim_support.json_fields import FAILED, SUCCEEDED, Field, JsonFieldIndex
from assurance.text.clauses import Clause
from assurance.text.lexicon import senses
from assurance.text.words import terms

DOING = frozenset(senses(terms("send submit process complete save 完成 送出 处理")))
"""What a success bears out, whatever it was a success of."""
_DONE = re.compile(
    r"\b(?:i|i've|i have|we've|has|have|been|was|were) (?:\w+ly |just |now )?"
    r"(?!tried|attempted|checked|looked|searched|encountered)(\w{2,}ed|sent|paid|made|frozen?|set)\b"
    r"|\b(done|all set|went through|successfully)\b|已经?(?:[为帮替]您)?(\w\w)"
)


class Receipt(NamedTuple):
    passage: int
    worked: bool
    is_bare: bool
    """Whether the result says nothing else, and so can only be about what was asked."""


def receipt(said: list[Clause], records: JsonFieldIndex) -> Receipt | None:
    """The outcome in the latest of the results that the sentence is about, if it reports a deed."""
    if not records.outcomes or any(one.focus or one.unknown or FAILED in one.sides for one in said):
        return None
    deed = _DONE.search(" ".join(clause.text for clause in said))
    if not deed:
        return None
    verb, latest = deed[deed.lastindex or 0], records.index.passages[-1].source
    places = (at for sense in senses(terms(verb)) for at in records.index.places.get(sense, ()))
    # An earlier look at the thing does not outweigh a failure to change it.
    just_failed = latest in records.outcomes and records.outcomes[latest][1] == FAILED
    if just_failed and all(records.index.passages[at].source == latest for at in places):
        source = latest
    else:
        source = max(records.about((sense for one in said for sense in one.senses), records.sources))
    if source not in records.outcomes:
        return None
    passage, side = records.outcomes[source]
    fields = records.by_source[source]
    if side == FAILED and any(_affirms(field, verb) for field in fields[:20]):
        return None
    return Receipt(passage, side == SUCCEEDED, len(fields) == 1)


def _affirms(field: Field, verb: str) -> bool:
    """A failure may tell what did happen: "the card was reported stolen"."""
    if field.text and not field.text.focus and verb in field.text.text:
        return True
    return bool(field.truth) and verb in str(field.leaf.path[-1]).lower()
