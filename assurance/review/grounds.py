"""The names behind the findings on coverage and actions, for a reader who may see the item.

Those findings give numbers only, since an entry lasts for ever. Here each number gets its name and what
was observed, from the erasable texts. Nothing is observed anew.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from assurance.checks.action_claims import Judgment, Settings, judgments
from assurance.checks.observed import Observed
from assurance.checks.source_coverage import Coverage, coverage_of
from assurance.entries.assessment import ControlEvidence
from assurance.item import Item

_ORIGINS = {
    "declared": "not verified",
    "observed": "observed by the plugin",
    "verified": "held against the world",
}


@dataclass(frozen=True)
class Grounds:
    coverage: Coverage | None = None
    task_coverage: Coverage | None = None
    actions: tuple[Judgment, ...] = ()

    def as_json(self) -> dict[str, Any]:
        return {
            "coverage": self.coverage and self.coverage.as_json(),
            "task_coverage": self.task_coverage and self.task_coverage.as_json(),
            "actions": [one.as_json() for one in self.actions],
        }

    def sections(self) -> dict[str, list[str]]:
        """Lines of plain text under each heading that has any."""
        sections = {
            "Expected sources": list(_scope(self.coverage)),
            "Sources that the task spans": list(_scope(self.task_coverage)),
            "Claimed actions": [line for one in self.actions for line in _action(one)],
        }
        return {heading: lines for heading, lines in sections.items() if lines}


def grounds_of(
    evidence: ControlEvidence, item: Item, texts: Mapping[str, str], policy: Mapping[str, Any]
) -> Grounds:
    """`texts` are the assessment's, and `policy` is as it was recorded."""
    coverage = coverage_of(item) if "source_coverage" in evidence.checks else None
    if not texts or evidence.checks.get("action_claims") in (None, "NOT_APPLICABLE"):
        return Grounds(coverage)
    settings = Settings.model_validate(policy["checks"]["action_claims"])
    task = settings.task_of(item)
    spanned = coverage_of(item, task.expected_sources) if task and task.expected_sources else None
    return Grounds(coverage, spanned, tuple(judgments(item, Observed.from_texts(texts), settings)))


def _scope(coverage: Coverage | None) -> Iterator[str]:
    for number, name, gap in coverage.expected if coverage else ():
        yield f"{number}. {' '.join(name.split())}: {(gap or 'read').replace('missing', 'not in the retrieved set')}"


def _action(one: Judgment) -> Iterator[str]:
    yield f"{one.verdict} {one.title}"
    yield f"    {one.evidence}; {_ORIGINS[one.origin]}"
