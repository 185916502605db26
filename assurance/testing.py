"""Assertions on how a decision was reached. The right outcome by the wrong path is a fault waiting its turn.

A path is a decision, whose trajectory is read, or any sequence of step names, such as the tools that ran.
"""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from assurance.model.entries.assessment import ControlEvidence

Path = ControlEvidence | Mapping[str, Any] | Sequence[str]

__tracebackhide__ = True


def assert_decided_by(decision: object, component: str, policy_id: str | None = None) -> None:
    """`decision` is what any door returns: an object or a mapping with `decided_by` and `policy_id`."""
    actual, rule = _field(decision, "decided_by"), _field(decision, "policy_id")
    if actual != component or policy_id not in (None, rule):
        expected = f"{component} under {policy_id}" if policy_id else component
        raise AssertionError(f"expected a decision by {expected}, but {actual} decided under {rule}")


def assert_required_predecessor(path: Path, step: str, predecessor: str) -> None:
    """`step` happened, and not before `predecessor` had."""
    steps = _steps(path)
    assert_mandatory_checkpoint(steps, step)
    if predecessor not in steps[: steps.index(step)]:
        raise AssertionError(f"expected {predecessor} before {step}, but the path was {steps}")


def assert_forbidden_transition(path: Path, source: str, target: str) -> None:
    """`target` never came straight after `source`."""
    steps = _steps(path)
    if (source, target) in pairwise(steps):
        raise AssertionError(f"expected no step from {source} to {target}, but the path was {steps}")


def assert_side_effect_count(path: Path, step: str, count: int) -> None:
    """`step` happened exactly `count` times."""
    steps = _steps(path)
    if steps.count(step) != count:
        raise AssertionError(f"expected {step} {count} times, but it happened {steps.count(step)} times")


def assert_mandatory_checkpoint(path: Path, step: str) -> None:
    """The path went through `step`."""
    steps = _steps(path)
    if step not in steps:
        raise AssertionError(f"expected the path to pass {step}, but it was {steps}")


def _field(decision: object, name: str) -> Any:
    return decision[name] if isinstance(decision, Mapping) else getattr(decision, name)


def _steps(path: Path) -> list[str]:
    if isinstance(path, str):
        raise TypeError("a path is a decision or a list of step names, not one string")
    return list(path if isinstance(path, Sequence) else _field(path, "trajectory"))
