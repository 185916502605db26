"""What the agent says it did goes to a person, since nothing here observed it."""

from assurance.checks.base import Case, CheckSettings
from assurance.results import NOT_APPLICABLE, CheckResult, Finding, Status

Settings = CheckSettings


def check(case: Case, settings: Settings) -> CheckResult:
    if not case.item.actions:
        return NOT_APPLICABLE
    unobserved = Finding(code="ACTION_NOT_OBSERVED", message="The claimed actions were not observed.")
    return CheckResult(status=Status.NOT_CHECKED, findings=(unobserved,))
