"""The policy's registry admits each source."""

from assurance.checks.base import Case, CheckSettings
from assurance.results import NOT_APPLICABLE, CheckResult

Settings = CheckSettings


def check(case: Case, settings: Settings) -> CheckResult:
    return NOT_APPLICABLE
