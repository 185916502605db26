"""What has become of an answer's sources while it waited. A fault that would block it now keeps it in."""

from collections.abc import Iterator
from datetime import date

from pydantic import TypeAdapter

from assurance.checks import source_admission, source_ttl
from assurance.checks.base import CheckContext
from assurance.checks.source_registry import Registry
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.operation import PolicyEntry
from assurance.model.item import Item
from assurance.model.results import CheckResult
from assurance.policy.model import Policy

LAPSES = {
    "SOURCE_EXPIRED": "A source has expired since this was assessed.",
    "SOURCE_WITHDRAWN": "A source has been withdrawn since this was assessed.",
}

_REGISTRY = TypeAdapter(Registry)


def lapse_of(
    evidence: ControlEvidence, item: Item, day: date, recorded: PolicyEntry, in_force: Policy | None
) -> str | None:
    """A key of `LAPSES`. Lifetimes are those on record. A withdrawal counts there or in the door's policy."""
    results = _rechecked(evidence, item, day, recorded, in_force)
    return next((one.code for result in results for one in result.findings if one.code in LAPSES), None)


def _rechecked(
    evidence: ControlEvidence, item: Item, day: date, recorded: PolicyEntry, in_force: Policy | None
) -> Iterator[CheckResult]:
    case = CheckContext(item, day, registry=_REGISTRY.validate_python(recorded.policy.get("sources", {})))
    if "source_ttl" in evidence.required:
        settings = source_ttl.Settings.model_validate(recorded.policy["checks"]["source_ttl"])
        yield source_ttl.check(case, settings)
    if "source_admission" in evidence.required:
        yield source_admission.check(case, source_admission.Settings())
    if in_force and "source_admission" in in_force.checks_for(item)[0]:
        yield source_admission.check(
            CheckContext(item, day, registry=in_force.sources), source_admission.Settings()
        )
