"""Every source that the question spans was retrieved, with text."""

from assurance.checks.base import Case, CheckSettings
from assurance.results import NOT_APPLICABLE, CheckResult, Finding, Status, warn_if_any

Settings = CheckSettings


def check(case: Case, settings: Settings) -> CheckResult:
    item = case.item
    if item.expected_sources is None:
        return NOT_APPLICABLE
    if not item.expected_sources:
        empty = Finding(code="SCOPE_EMPTY", message="`expected_sources` is empty, so nothing shows coverage.")
        return CheckResult(status=Status.NOT_CHECKED, findings=(empty,))
    read = {name for name, source in zip(item.source_ids(), item.sources, strict=True) if source.text.strip()}
    return warn_if_any(
        Finding(code="SOURCE_MISSING", message=f"Expected source {number} is not in the retrieved set.")
        for number, expected in enumerate(item.expected_sources, 1)
        if expected not in read
    )
