"""The fixture `assurance_gate`. Pytest loads this in every project, so it imports nothing else until used."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from collections.abc import Callable
    from pathlib import Path

    from assurance.gate import GateResult


@pytest.fixture
def assurance_gate(tmp_path: Path) -> Callable[..., GateResult]:
    """Call it as `assurance_gate(baseline, candidate, suite)`, and the test fails unless the gate passes.

    The candidate may be an ADK app, which is then recorded offline, with the baseline's model replies.
    `out=` is the packet's folder, and other options are those of `assurance.gate.run_gate`.
    """
    from pathlib import Path

    from assurance.gate import load_suite, run_gate
    from assurance.gate.reports import as_text, write_packet
    from assurance.gate.runs import read_runs, write_runs

    def gate(baseline: Any, candidate: Any, suite: Any, *, out: Any = None, **options: Any) -> GateResult:
        __tracebackhide__ = True
        suite = load_suite(suite)
        if hasattr(candidate, "root_agent"):
            from assurance.adk.recording.runner import recording

            shared = {name: options.get(name) for name in ("policy", "data_class")}
            with recording(candidate, suite, **shared) as recorder:
                runs = recorder.record_suite(read_runs(baseline, "baseline").by_case)
                write_runs(runs, candidate := tmp_path / "candidate.jsonl")
                options["policy"] = recorder.policy
        result = run_gate(baseline, candidate, suite, **options)
        page = write_packet(result.packet, Path(out or tmp_path / "gate"))
        if not result.passed:
            pytest.fail("\n".join([*as_text(result.packet), f"The page is {page}"]), pytrace=False)
        return result

    return gate
