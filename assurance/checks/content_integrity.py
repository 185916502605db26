"""The answer is not empty, and is not marked as a draft or as unverified."""

import re
import unicodedata

from assurance.checks.base import CheckContext, CheckSettings
from assurance.model.results import PASSED, CheckResult, Finding, Status
from assurance.text.normalize import fold

Settings = CheckSettings

_MARK = re.compile(r"[\[【] ?(?:(unverified)|draft) ?[\]】]", re.IGNORECASE)
_MOST_FINDINGS = 20


def check(case: CheckContext, settings: Settings) -> CheckResult:
    content = case.item.content
    # Separators and control or format characters, such as a zero-width space, show nothing.
    if all(unicodedata.category(char) in ("Zs", "Zl", "Zp", "Cc", "Cf") for char in content):
        empty = Finding(code="EMPTY_ANSWER", message="The answer is empty.")
        return CheckResult(status=Status.FAIL, score=0, findings=(empty,))
    marks = list(_MARK.finditer(fold(content)))
    if unverified := [mark for mark in marks if mark[1]]:
        status, code, marked, marks = Status.FAIL, "MARKED_UNVERIFIED", "unverified", unverified
    elif marks:
        status, code, marked = Status.WARN, "MARKED_DRAFT", "a draft"
    else:
        return PASSED
    message = f"The producer marked the answer as {marked}."
    findings = tuple(Finding(code=code, message=message, span=mark.span()) for mark in marks[:_MOST_FINDINGS])
    return CheckResult(status=status, findings=findings)
