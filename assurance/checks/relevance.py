"""Looks for an answer that has nothing to do with the question.

It compares words, not meaning, so it warns only when the two share no term and no passage of a source
joins them. It stays out of what words cannot judge: a terse answer, a change of language, or a task
such as "summarise this", which names no subject.
"""

import re

from assurance.checks.base import CheckContext, CheckSettings
from assurance.checks.evidence import passages
from assurance.checks.segmentation import statements
from assurance.model.results import NOT_APPLICABLE, PASSED, CheckResult, Finding, warn_if_any
from assurance.text.words import has_han, terms

_TASK = re.compile(
    r"\b(?:summari[sz]e|summary|overview|translate|rewrite|rephrase|tl;?dr|key points|more details?)\b"
    r"|摘要|總結|总结|翻譯|翻译|改寫|改写|概述|重點",
    re.IGNORECASE | re.ASCII,
)
_ASKING = frozenset(
    terms("tell explain know want need help give show thanks hello hi 請問 什麼 多少 如何 怎麼 可以")
)
_MIN_QUESTION_TERMS, _MIN_ANSWER_TERMS = 2, 4


class Settings(CheckSettings):
    pass


def check(case: CheckContext, settings: Settings) -> CheckResult:
    question = case.item.question
    if not question or _TASK.search(question, 0, 500):
        return NOT_APPLICABLE
    asked = set(terms(question)) - _ASKING
    said = [statement.terms for statement in case.cached(statements)]
    if len(asked) < _MIN_QUESTION_TERMS or sum(map(len, said)) < _MIN_ANSWER_TERMS:
        return NOT_APPLICABLE
    if not all(map(asked.isdisjoint, said)):
        return PASSED
    if has_han(question) != has_han(case.item.content):
        return NOT_APPLICABLE
    answered = set().union(*said)
    if any(passage.terms & asked and len(passage.terms & answered) > 1 for passage in case.cached(passages)):
        return PASSED
    return warn_if_any(
        [Finding(code="OFF_TOPIC", message="The answer takes up nothing that the question asks.")]
    )
