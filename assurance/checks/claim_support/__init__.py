"""The sources must say what the answer says.

Support is inferred, so a fault only WARNs. docs/accuracy.md gives the method and the measured rates.
"""

from collections.abc import Collection
from itertools import groupby
from operator import attrgetter

from pydantic import Field

from assurance.checks.base import CheckContext, CheckSettings
from assurance.checks.claim_support import model
from assurance.checks.claim_support.features import (
    FeatureExtractor,
    StatementFeatures,
    add_context,
    figures_by_statement,
    measure_answer,
    whole_extractor,
)
from assurance.checks.numeric_claim_check import is_only_elsewhere
from assurance.checks.segmentation import SourcePassage, Statement, passages, statements
from assurance.model.results import NOT_APPLICABLE, CheckResult, Finding, Passage, Status

__all__ = ["Settings", "check", "supported_by", "version"]

MAX_FINDINGS = 20
_BORDERLINE = 0.8
"""From this share of the threshold the score is under 0.8, so that a released answer is sampled."""
_ALONE = 0.5
_MARGIN = 0.3
_MAX_EXTRACTORS = 64

_NO_SOURCE = CheckResult(
    status=Status.NOT_CHECKED,
    risk=1.0,
    findings=(
        Finding(code="NO_SOURCE_TEXT", message="The answer asserts something, and no source has text."),
    ),
)


class Settings(CheckSettings):
    threshold: float = Field(0.4, ge=0, le=1)
    """An answer whose risk is at or above this is held. `assure calibrate` chooses it from your data."""


def version(settings: Settings) -> str:
    return model.digest()


def check(case: CheckContext, settings: Settings) -> CheckResult:
    if not case.cached(statements):
        return NOT_APPLICABLE
    if not case.cached(passages):
        return _NO_SOURCE
    measured = measure_answer(case)
    risks = [model.statement_risk(one, len(measured), model.weights()) for one in measured]
    risk = round(model.pooled(risks), 4)
    if risk >= settings.threshold:
        findings = tuple(_finding(measured[at]) for at in _to_blame(risks, settings.threshold))
        return CheckResult(
            status=Status.WARN, score=round(0.75 * (1 - risk), 4), risk=risk, findings=findings
        )
    score = 1 - 0.2 * risk / (_BORDERLINE * settings.threshold)
    return CheckResult(status=Status.PASS, score=round(score, 4), risk=risk)


def _to_blame(risks: list[float], threshold: float) -> list[int]:
    """The fewest statements without which the answer would pass, worst first."""
    ranked = sorted(range(len(risks)), key=risks.__getitem__, reverse=True)
    for count in range(1, MAX_FINDINGS):
        if count >= len(risks) or model.pooled(risks[at] for at in ranked[count:]) < threshold:
            return ranked[:count]
    return ranked[:MAX_FINDINGS]


def _finding(one: StatementFeatures) -> Finding:
    name, code, message = model.reason(one)
    place = one.conflicts.get(name, one.nearest)
    held_against = (Passage(source=place.source, span=place.span),) if place else ()
    return Finding(code=code, message=message, span=one.statement.span, passages=held_against)


def supported_by(case: CheckContext, statement: Statement, source_positions: Collection[int]) -> bool:
    """Whether these sources, taken together and without the others, support the statement."""
    by_source, extractors = case.cached(_by_source), case.cached(_extractors)
    cited = frozenset(by_source.keys() & source_positions)
    figures = case.cached(figures_by_statement).get(statement.span[0], ()) if cited else ()
    if not cited or any(is_only_elsewhere(case, figure, cited) for figure in figures):
        return False
    if len(cited) == len(by_source):
        return _risk_alone(case, statement, case.cached(whole_extractor)) < _ALONE
    if cited not in extractors:
        if len(extractors) == _MAX_EXTRACTORS:
            del extractors[next(iter(extractors))]
        extractors[cited] = FeatureExtractor(
            case, [passage for source in sorted(cited) for passage in by_source[source]]
        )
    risk = _risk_alone(case, statement, extractors[cited])
    if risk < _ALONE:
        return True
    # A borderline statement is not tipped over by the few words that other sources happen to share.
    with_all = _risk_alone(case, statement, case.cached(whole_extractor))
    return with_all < _ALONE and risk < with_all + _MARGIN


def _by_source(case: CheckContext) -> dict[int, list[SourcePassage]]:
    return {source: list(own) for source, own in groupby(case.cached(passages), attrgetter("source"))}


def _extractors(case: CheckContext) -> dict[frozenset[int], FeatureExtractor]:
    """Those made lately, by the sources that they read."""
    return {}


def _risk_alone(case: CheckContext, statement: Statement, extractor: FeatureExtractor) -> float:
    measured = extractor.measure(statement, "")
    add_context([measured], case)
    return model.statement_risk(measured, 1, model.weights())
