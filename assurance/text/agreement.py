"""A reply that opens with a yes or a no, and the question to which that would be the answer."""

import re
from typing import NamedTuple

from assurance.text.sentences import sentences
from assurance.text.words import terms

_PRONOUN = r"(?:it|they|you|we|that|this|there|he|she)"
_AUXILIARY = r"(?:is|are|was|were|does|do|did|can|could|has|have|will|would)"
_RIGHT = r"(?:(?:absolutely|exactly|quite|completely) )?(?:correct|right|true|so|it|the case)"
_YES = (
    rf"yes|yeah|yep|sure|indeed|exactly|precisely|absolutely|certainly|definitely|of course|affirmative"
    rf"|spot on|you (?:got it|bet)|(?:(?:that|it|you)(?:'s|'re| is| are) )?{_RIGHT}"
    rf"|{_PRONOUN} (?:\w+ly |sure )?{_AUXILIARY}"
    r"|是的?|[對对]的?|[沒没][錯错]|[正]?[確确][實实]?|[當当]然(?:可以)?|可以的?|有的?|的[確确]|[會会]的?|您[說说][得的][對对]"
)
_NO = (
    rf"no|nope|false|incorrect|never"
    r"|(?:(?:unfortunately|sadly|absolutely|of course|i'm afraid) )?not(?: at all| quite)?"
    rf"|(?:that|it)(?:'s| is) (?:not {_RIGHT}|incorrect|wrong|false)|{_PRONOUN} (?:\w+ ?n[o']t|cannot)"
    r"|不是的?|不[行對对會会用]|不可以|[沒没]有|否"
)
_OPENING = re.compile(
    rf"[\W_]*(?:(?:(?P<no>{_NO})|{_YES})[喔哦啊呢]?(?:\**[,.!。:—]+\**|\** -|\W*$| (?={_PRONOUN} ))\s*)+",
    re.IGNORECASE,
)
_ASKS_OPENLY = re.compile(
    r"^\W*(?:what|which|who|when|where|why|how)\b(?! about)|什[麼么]|多少|哪|如何|怎[麼么]|[幾几]",
    re.IGNORECASE,
)
_ASKS_THE_AGENT = re.compile(
    r"\b(?:can|could|will|would|are|do) you\b|\bplease\b|\b(?:can|could|may) i (?:ask|speak|talk|get help)"
    r"|[你您](?:能|可以|在)|[幫帮]我|麻[煩烦]",
    re.IGNORECASE,
)
_ASKS = re.compile(
    rf"\?|^\W*(?:{_AUXILIARY}|true or false)\b|[嗎吗吧]|是否|是不是|[對对]不[對对]", re.IGNORECASE
)
_ONLY_FOR_ASKING = re.compile(
    r"(?i)true or false|,? (?:right|correct|yes|isn't it|is that (?:right|correct|true))(?=\?)"
    r"|是否|是不是|,?[對对](?:不[對对]|[嗎吗吧])|[嗎吗吧?]|[請请][問问]"
)
_HEARSAY = re.compile(r"\b(?:heard|told|read|believe|apparently)\b|[聽听][說说]")
_MAX_QUESTION_CHARS = 500


class Agreement(NamedTuple):
    agrees: bool
    end: int
    """Where the words of agreement or denial end."""


def agreement(sentence: str) -> Agreement | None:
    """The yes or no with which a folded sentence opens, such as "Absolutely!" or "No, they are not"."""
    found = _OPENING.match(sentence, 0, 200)
    return Agreement(not found["no"], found.end()) if found else None


def doubts_or_asks(message: str) -> bool:
    """Whether a user's folded message asks if something is so, rather than states or requests it."""
    return bool(_HEARSAY.search(message.lower())) or proposal_in(message) is not None


def is_open_question(question: str) -> bool:
    """Whether it asks who, what, where or the like, rather than whether something is so."""
    return bool(_ASKS_OPENLY.search(question[-_MAX_QUESTION_CHARS:]))


def proposal_in(question: str) -> str | None:
    """What a folded yes-or-no question proposes about the world. "Can you help me?" proposes nothing."""
    question = question[-_MAX_QUESTION_CHARS:]
    said = [question[slice(*span)] for span in sentences(question)]
    asked = next((at for at in reversed(range(len(said))) if _ASKS.search(said[at])), None)
    if asked is None or _ASKS_OPENLY.search(said[asked]) or _ASKS_THE_AGENT.search(said[asked]):
        return None
    # In "The fee is $7. Is that right?" the proposal comes before the question.
    for sentence in reversed(said[: asked + 1]):
        if terms(proposal := _ONLY_FOR_ASKING.sub("", sentence).strip()):
            return proposal
    return None
