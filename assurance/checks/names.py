"""Looks for names of people, firms, products and places that neither a source nor the question gives.

An English name is a run of capitalised words, or one such word where a name is due ("run by Northgate").
A Chinese name is told by the title or the kind of institution beside it.
"""

import re
from collections.abc import Iterator

from assurance.checks.base import CheckContext, CheckSettings
from assurance.checks.evidence import passages
from assurance.checks.segmentation import answer_sentences
from assurance.model.results import NOT_APPLICABLE, CheckResult, Finding, Span, warn_if_any
from assurance.text.words import terms

_CAPITALISED = r"[A-Z][a-zà-ÿ]++(?:[A-Z][a-z]++)?+"
_ENGLISH = re.compile(rf"{_CAPITALISED}(?:(?:(?<=[MD]r)\.|(?<=Mrs)\.|(?<=Ms)\.| [A-Z]\.)? {_CAPITALISED})*+")
_NAME_IS_DUE = re.compile(r"\b(?:by|with|at|from|to|named|called|is|was|and) \Z")
_SURNAMES = (
    "陳林黃張李王吳劉蔡楊許鄭謝洪郭邱廖賴徐周葉蘇莊呂江蕭羅潘簡朱"
    "鍾游彭詹胡施沈盧梁趙顏柯翁魏孫戴宋鄧杜侯曹薛傅丁馬"
)
_CHINESE = re.compile(
    rf"([{_SURNAMES}][㐀-鿿]{{0,2}}?)(?:先生|女士|小姐|經理|董事長|總經理|執行長|教授|博士|律師|專員)"
    rf"|(?:董事長|總經理|執行長|發言人|經理|專員)[為是]?([{_SURNAMES}][㐀-鿿])"
    r"|([㐀-鿿]{2})(?:商業)?(?:銀行|證券|人壽|金控|投信|集團|大學|股份有限公司)"
)
_NO_CHINESE_NAME = re.compile(
    "[的了是在和與及或向到至由於從為對把被該本各某這那些家間個他她我您你其有等多]|商業|投資|網路|網絡|行動|手機|數位"
    "|往來|發卡|收款|付款|國內|國外|外國|當地|大型|傳統|任何|透過|通過"
)
_NO_NAME = """
Mr Mrs Ms Dr Prof Governor President Senator Government Inc Ltd Corp Co Street Avenue Road Boulevard Drive
United States Kingdom North South East West New Monday Tuesday Wednesday Thursday Friday Saturday Sunday
January February March April May June July August September October November December
"""
_NO_NAME_TERMS = frozenset(terms(_NO_NAME))


class Settings(CheckSettings):
    known: tuple[str, ...] = ()
    """Names that need no source, such as the firm's own."""


def _names(sentence: str) -> Iterator[tuple[Span, str]]:
    """Each name's place, and the part of it that a source should give."""
    for match in _ENGLISH.finditer(sentence):
        name, start = match[0], match.start()
        before = sentence[max(0, start - 8) : start]
        if " " not in name and not _NAME_IS_DUE.search(before):
            continue
        if not before.strip(" *\"'(")[-1:].islower() or before[-1].isalpha():
            # The first word of a sentence has its capital anyway.
            name = name.partition(" ")[2]
        if not sentence.startswith((":", "**"), match.end()):
            yield match.span(), name
    if not sentence.isascii():
        for match in _CHINESE.finditer(sentence):
            name = match[match.lastindex or 0]
            if len(name) > 1 and not _NO_CHINESE_NAME.search(name):
                yield match.span(), name


def check(case: CheckContext, settings: Settings) -> CheckResult:
    named = [
        ((statement.span[0] + start, statement.span[0] + end), name)
        for statement in case.cached(answer_sentences)
        if statement.agrees is None and not statement.is_heading
        for (start, end), name in _names(statement.whole)
    ]
    if not named:
        return NOT_APPLICABLE
    item = case.item
    others = (item.question, *settings.known, *(source.title for source in item.sources))
    given = _NO_NAME_TERMS.union(
        terms("\n".join(filter(None, others))), *(passage.terms for passage in case.cached(passages))
    )
    return warn_if_any(
        Finding(
            code="NAME_NOT_FOUND", message="Neither a source nor the question gives this name.", span=span
        )
        for span, name in named
        if not given.issuperset(terms(name))
    )
