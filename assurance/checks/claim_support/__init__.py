"""Whether the sources say what the answer says."""

from collections.abc import Collection

from pydantic import Field

from assurance.checks.base import Case, CheckSettings
from assurance.checks.reading import Statement, passages, statements
from assurance.results import NOT_APPLICABLE, CheckResult, Finding, Status


class Settings(CheckSettings):
    threshold: float = Field(0.5, ge=0, le=1)
    """An answer whose risk is at or above this is held."""


def version(settings: Settings) -> str:
    return "overlap"


def _risk(statement: Statement, known: set[str]) -> float:
    return sum(term not in known for term in statement.terms) / (len(statement.terms) + 1)


def supported_by(case: Case, statement: Statement, source_positions: Collection[int]) -> bool:
    """Whether these sources, taken together and without the others, support the statement."""
    cited = (passage.terms for passage in case.shared(passages) if passage.source in source_positions)
    return _risk(statement, set().union(*cited)) < 0.5


def check(case: Case, settings: Settings) -> CheckResult:
    said = case.shared(statements)
    if not said:
        return NOT_APPLICABLE
    if not case.shared(passages):
        finding = Finding(
            code="NO_SOURCE_TEXT", message="The answer asserts something, and no source has text."
        )
        return CheckResult(status=Status.NOT_CHECKED, risk=1.0, findings=(finding,))
    known: set[str] = set().union(*(passage.terms for passage in case.shared(passages)))
    risk, span = max((_risk(statement, known), statement.span) for statement in said)
    if risk < settings.threshold:
        return CheckResult(status=Status.PASS, risk=risk)
    finding = Finding(code="UNSUPPORTED_STATEMENT", message="No source says this.", span=span)
    return CheckResult(status=Status.WARN, risk=risk, findings=(finding,))
