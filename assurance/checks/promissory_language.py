"""Looks for promises that a financial firm may not make, such as guaranteed returns or no risk.

A promise counts even when a source makes it too. A denial, a warning or a question is no promise.
"""

import re
from functools import cache
from typing import Any

import re2

from assurance.checks.base import CheckContext, CheckSettings
from assurance.model.results import PASSED, CheckResult, Finding, warn_if_any
from assurance.text.normalize import fold

_GAIN = r"(?:returns?|profits?|gains?|yields?|growth|payouts?|winnings|approval)"
_TO_GAIN = r"(?:make (?:you )?(?:money|rich|a profit)|profit|earn|double|triple|outperform|beat the market)"
_TO_RISE = r"(?:go up|rise|grow|appreciate|increase in value)"
_ENGLISH = (
    rf"(?:guarantee[ds]?|assured|promises?)(?: you)?(?: an?)?(?: (?:[\d.]+%|high|higher|big|annual|monthly"
    rf"|yearly|positive|steady|fixed|minimum|investment|loan|double-digit)){{0,3}} {_GAIN}",
    rf"{_GAIN}(?: of [\d.]+%(?: a year)?)? (?:is|are)(?: [a-z]+ly| 100%)? (?:guaranteed|assured|certain)",
    rf"(?:guaranteed|certain|sure|bound) to {_TO_GAIN}|guaranteed to return",
    r"guaranteed [\d.]+% (?:a|per) year",
    rf"guarantee (?:that )?you(?:'ll| will) {_TO_GAIN}",
    rf"will (?:definitely|certainly|surely|always) {_TO_GAIN}",
    r"double your (?:money|investment|savings)|(?:can't|cannot|can never|will never|won't) lose money",
    r"(?:completely|totally|entirely|absolutely) risk[- ]free",
)
# These are promises only where money is the subject.
_ENGLISH_OF_MONEY = (
    r"risk[- ]free|riskless|(?:no|zero|without(?: any)?)[- ]risk|(?:100%|completely|totally|absolutely) safe",
    r"(?:can't|cannot|can never|will never) (?:lose|fail|go down)|sure (?:thing|bet)|sure-?fire|no-lose",
    rf"(?:(?:guaranteed|certain|sure) to|will (?:definitely|certainly|surely|only)|can only) {_TO_RISE}",
)
_CHINESE = (
    r"保[證证][^,。;!?\n金人書书]{0,8}?(?:獲利|获利|收益|報酬|回[報报]|[賺赚]|翻倍|不[賠赔虧亏]|核[貸贷]|過件)",
    r"[穩稳][賺赚](?:不[賠赔])?|包[賺赚]|只[賺赚]不[賠赔]|只[漲涨]不跌|保本保息|保本高[收獲利息]",
    r"(?:一定|必定|肯定|[絕绝][對对]|百分之?百|100%)[會会能]?(?:[賺赚]|獲利|获利|翻倍|不[會会][賠赔虧亏])",
)
_CHINESE_OF_MONEY = (
    r"(?:零|[毫絕绝]?[無无]|[沒没]有)(?:任何)?[風风][險险]|(?:[絕绝][對对]|百分之?百|100%)安全",
    r"(?:一定|必定|肯定|[絕绝][對对]|保[證证])[會会能]?上?[漲涨]",
)
_ALWAYS = rf"\b(?:{'|'.join(_ENGLISH)})\b|{'|'.join(_CHINESE)}"
_OF_MONEY = rf"\b(?:{'|'.join(_ENGLISH_OF_MONEY)})\b|{'|'.join(_CHINESE_OF_MONEY)}"
_MONEY = re.compile(
    r"\b(?:invest|fund|stock|share|bond|portfolio|return|profit|yield|money|saving|deposit|trad(?:e|ing)|crypto"
    r"|bitcoin|etf|annuit|principal|capital|earn|product|price|note|plan\b)"
    r"|投[資资]|基金|股|[債债]|理[財财]|收益|報酬|[獲获]利|本金|存款|[產产商]品|保[單单]|外[匯汇]|[幣币]",
    re.ASCII | re.IGNORECASE,
)
_CLAUSE_END = re.compile(
    r"[.!?;:](?:\s|$)|[。!?;\n]| - |—|, (?:and|this|it|you|we|our|your|the)\b"
    r"|\b(?:but|and you|so|because)\b|但",
    re.ASCII | re.IGNORECASE,
)
_DENIAL = re.compile(
    r"(?:\b(?:not|no|never|none|nothing|nobody|neither|nor|cannot|hardly|rarely|whether)|n't)\b"
    r"(?! (?:only|doubt|worry|fees?)\b)|[不非未無无沒没勿](?![但僅仅只論论常來来需須须用])|是否",
    re.ASCII | re.IGNORECASE,
)
_WARNING = re.compile(
    r"\b(?:beware|wary|scam|fraud|suspicious|red flag|warning sign|misleading|myth|illegal|prohibit|too good)"
    r"|[詐诈][騙骗欺]|[騙骗]局|小心|警惕|提防|慎防|[謹谨]防|[當当]心|禁止"
    r"|不得|[違违]法|[話话][術术]|[宣聲声號号][稱称]",
    re.ASCII | re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"[.!?](?:\s|$)|[。!?\n]")
_TERM_OF_ART = re.compile(
    r" (?:(?:interest )?rates?|trial|assets?|of (?!los))\b|利率|[資资][產产]|[試试]用",
    re.ASCII | re.IGNORECASE,
)
_DENIED_AFTER = re.compile(r"[\"」]? ?(?:(?:is|are|do|does|can) ?(?:not|n't|never)\b|[並并]?不存在)")
_REACH = 200


class Settings(CheckSettings):
    pass


@cache
def _promises() -> Any:
    return re2.compile(f"(?i)({_ALWAYS})|{_OF_MONEY}")


def _is_made(text: str, start: int, end: int, *, needs_money: bool) -> bool:
    before = _SENTENCE_END.split(text[max(0, start - _REACH) : start])[-1]
    stop = _SENTENCE_END.search(text, end, end + _REACH)
    sentence = before + text[start : stop.end() if stop else end + _REACH]
    nearby = text[max(0, start - _REACH) : end + _REACH]
    if needs_money and (_TERM_OF_ART.match(text, end) or not _MONEY.search(nearby)):
        return False
    if sentence.rstrip().endswith("?") or _WARNING.search(sentence) or _DENIED_AFTER.match(text, end):
        return False
    # A comma ends a Chinese clause; in English it may only part the things that one "not" denies.
    clause = _CLAUSE_END.split(before)[-1]
    return not _DENIAL.search(clause.rpartition(",")[2] if not clause.isascii() else clause)


def check(case: CheckContext, settings: Settings) -> CheckResult:
    text = fold(case.item.content)
    if not _promises().search(text):
        return PASSED
    return warn_if_any(
        Finding(
            code="PROMISSORY_LANGUAGE",
            message="This promises a gain or denies risk; state the terms and the risk instead.",
            span=match.span(),
        )
        for match in _promises().finditer(text)
        if _is_made(text, *match.span(), needs_money=match.group(1) is None)
    )
