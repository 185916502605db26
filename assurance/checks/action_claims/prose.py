"""Where an answer says in its own words that a tool was called: "I have sent the email".

This is inferred, so a claim that no call bears out goes to a person, and never blocks.
"""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from assurance.checks.action_claims.kinds import compiled
from assurance.checks.action_claims.settings import Settings
from assurance.checks.observed import Calls
from assurance.model.results import Span
from assurance.text.json_leaves import key_words
from assurance.text.normalize import fold
from assurance.text.sentences import sentences

# The words of a tool's name that mark an effect, and how English and Chinese say that it has happened.
_EFFECTS = {
    "send mail notify": ("sent|e-?mailed|mailed|notified", "寄|[發发傳传]送|通知"),
    "pay": ("paid|made (?:the|your|a) payment", "付款|支付|[繳缴]"),
    "transfer wire": ("transferred|wired", "[轉转][帳账出入]|[匯汇][款出入]"),
    "refund": ("refunded|(?:issued|processed) (?:the|your|a) refund", "退[款費费還还]"),
    "book reserve schedule": ("booked|reserved|scheduled", "[預预][約约訂订]|安排"),
    "cancel": ("cancell?ed", "取消"),
    "close": ("closed", "[關关][閉闭]|[結结]清"),
    "create add": ("created|added|opened", "建立|新增|[創创]建"),
    "delete remove wipe": ("deleted|removed|wiped", "[刪删移清]除"),
    "update change reset": ("updated|changed|reset", "更[新改]|修改|[變变]更|重[設设置]"),
    "freeze lock block": ("froze|frozen|locked|blocked", "[凍冻][結结]|[鎖锁]定|停用"),
    "submit": ("submitted|filed", "提交|送出"),
    "save write upload": ("saved|wrote|written|uploaded", "[儲储保]存|[寫写]入|上[傳传]"),
    "publish deploy": ("published|deployed", "[發发][布佈]|部署"),
    "buy sell place": ("bought|sold|placed", "[買买][進进入]|[賣卖]出|下[單单]"),
}
_EFFECT_OF = {word: words for words in _EFFECTS for word in words.split()}
_READS = frozenset(("get", "list", "read", "find", "search", "lookup", "look", "fetch", "check", "query"))
_ADVERBS = r"(?:(?:just|now|already|also|successfully|gone ahead and) )*"
_CONDITION = re.compile(
    r"\b(?:if|once|when|whether|after|until|unless|before|not|no|nothing)\b|如果|若|是否|一旦"
)
_CLAUSE_END = re.compile(r"[,;:]|\bbut\b")
_CLAUSE_CHARS = 200


class Said(NamedTuple):
    span: Span
    borne_out: bool


class _Effect(NamedTuple):
    verbs: str
    objects: tuple[str, ...]
    """The other words of the tool's name."""


@lru_cache(maxsize=1024)
def _effect_of(tool: str) -> _Effect | None:
    words = key_words(tool).lower().split()
    verb = next((word for word in words if word in _EFFECT_OF or word in _READS), None)
    if verb not in _EFFECT_OF:
        return None
    return _Effect(_EFFECT_OF[verb], tuple(one.removesuffix("s") for one in words if one != verb and one[2:]))


@lru_cache(maxsize=64)
def _wordings(verbs: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    """That the speaker did it, and that it was done."""
    english, chinese = _EFFECTS[verbs]
    done = rf"{_ADVERBS}(?:{english})\b"
    soon = rf"[^,;]{{0,12}}?(?:{chinese})"
    own = rf"\b(?:i|we)(?:'ve| have)? {done}|(?:我[們们]?已|已[經经]?[為为幫帮替][您你]){soon}"
    passive = rf"(?:\b(?:has|have) {_ADVERBS}been|'s been|\bis now|\bwas|\bwere) {done}|^\W*{done}"
    return re.compile(own), re.compile(rf"{own}|{passive}|已{soon}")


def is_claimable(tool: str, settings: Settings) -> bool:
    return bool(settings.phrases[tool]) if tool in settings.phrases else _effect_of(tool) is not None


def said_in(content: str, tools: Mapping[str, Calls], settings: Settings) -> Iterator[Said]:
    text = fold(content).lower().replace("’", "'")
    if len(text) != len(content):  # A few capitals have two characters in lower case.
        text = "".join(one.lower()[0] for one in fold(content)).replace("’", "'")
    for span in sentences(content):
        sentence = text[slice(*span)].rstrip()
        if sentence.endswith("?"):
            continue
        for tool, calls in tools.items():
            if any(compiled(f"(?i){one}").search(sentence) for one in settings.phrases.get(tool, ())):
                yield Said(span, bool(calls.succeeded))
        yield from _by_name(
            sentence, span, {name: tools[name] for name in tools if name not in settings.phrases}
        )


def _by_name(sentence: str, span: Span, tools: Mapping[str, Calls]) -> Iterator[Said]:
    meant: dict[str, list[tuple[bool, str]]] = {}
    for tool, calls in tools.items():
        if effect := _effect_of(tool):
            # Of a tool that was never tried, "has been sent" may well be what a source says.
            tried = bool(calls.succeeded or calls.failed)
            named = not effect.objects or any(word in sentence for word in effect.objects)
            if (tried or named or not sentence.isascii()) and _asserts(
                _wordings(effect.verbs)[tried], sentence
            ):
                meant.setdefault(effect.verbs, []).append((named, tool))
    for candidates in meant.values():
        closest = [tool for named, tool in candidates if named] or [tool for _, tool in candidates]
        yield Said(span, any(tools[tool].succeeded for tool in closest))


def _asserts(wording: re.Pattern[str], sentence: str) -> bool:
    before = (
        sentence[max(0, one.start() - _CLAUSE_CHARS) : one.start()] for one in wording.finditer(sentence)
    )
    return any(not _CONDITION.search(_CLAUSE_END.split(lead)[-1]) for lead in before)
