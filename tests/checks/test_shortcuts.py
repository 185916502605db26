"""What makes the checks quick must change no result, and hold bounded memory."""

import gc
import json
import tracemalloc
from datetime import date
from pathlib import Path
from unittest.mock import Mock

import pytest

from assurance._util import cache
from assurance._util.cache import bounded_cache
from assurance.checks.base import CheckContext
from assurance.checks.evidence import passages
from assurance.checks.numeric_claim_check import evidence
from assurance.checks.observed import Observed
from assurance.checks.verification_request import request_for
from assurance.model.item import Item
from assurance.model.verification import Judgement, Verification
from assurance.pipeline.check_runner import CheckRunner
from assurance.policy.file import load_policy

CASES = Path(__file__).parents[1] / "cases"
ITEMS = [
    Item.model_validate(json.loads(line))
    for name in ("citations", "figures", "tool_results")
    for line in (CASES / f"{name}.jsonl").read_bytes().splitlines()
]


def results(items):
    check_runner = CheckRunner(load_policy("default"), {})
    examined = (check_runner.examine(item, date(2027, 1, 2)) for item in items)
    return [one.required | one.advisory for one in examined]


def test_a_text_is_read_once():
    read = []
    upper = bounded_cache(1000)(lambda text: read.append(text) or text.upper())
    assert [upper(text) for text in "abab"] == list("ABAB")
    assert read == ["a", "b"]


@pytest.mark.parametrize("length", [10, 3000, 50_000])
def test_memory_is_bounded_whatever_the_size_of_the_texts(length):
    upper = bounded_cache(10_000)(str.upper)
    tracemalloc.start()
    for number in range(3000):
        upper(str(number).ljust(length, "a"))
    # Other threads allocate too.
    own = [tracemalloc.Filter(True, name) for name in (__file__, "*/_util/cache.py")]
    held = sum(trace.size for trace in tracemalloc.take_snapshot().filter_traces(own).traces)
    tracemalloc.stop()
    assert held < 100_000


def test_a_memo_that_was_swept_empty_is_swept_again_after_its_next_use(monkeypatch):
    sweeper, read = cache._Sweeper(), []
    monkeypatch.setattr(cache, "_sweeper", sweeper)
    monkeypatch.setattr(cache, "threading", Mock())
    rare, busy = bounded_cache(1000)(read.append), bounded_cache(1000)(str.upper)
    for _ in range(3):
        rare("a")
        for _ in range(2):
            busy("b")
            sweeper._sweep()
    assert read == ["a"] * 3


def test_results_do_not_depend_on_what_was_checked_before():
    assert results(ITEMS) == results(ITEMS[::-1])[::-1]


def test_indexing_the_passages_changes_no_result(monkeypatch):
    scanned = results(ITEMS)
    monkeypatch.setattr(evidence, "MAX_UNINDEXED", 0)
    assert results(ITEMS) == scanned


def test_the_checks_leave_nothing_to_the_garbage_collector():
    check_runner = CheckRunner(load_policy("default"), {})
    results(ITEMS)  # Patterns are compiled on first use.
    gc.collect()
    gc.disable()
    try:
        for item in ITEMS:
            check_runner.examine(item, date(2027, 1, 2))
        assert gc.collect() < len(ITEMS)
    finally:
        gc.enable()


def test_deep_json_counts_for_the_memory_that_it_takes():
    def case(number):
        text = "[" * 500 + ",".join([str(number)] * 2000) + "]" * 500
        return CheckContext(
            Item.model_validate({"id": "A", "content": "", "sources": [{"text": text}]}), date.min
        )

    tracemalloc.start()
    assert all(len(passages(case(number))) == 2000 for number in range(3))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 2_000_000


@pytest.mark.parametrize("verdict", ["supported", "contradicted", "no_claim"])
def test_the_run_with_judgements_may_reuse_what_the_first_run_read(verdict):
    day, notice = date(2027, 1, 2), "Rates can change at any time."
    runner, changed = CheckRunner(load_policy("default").changed(approved_wording={"rates": notice}), {}), 0
    for number, item in enumerate(ITEMS):
        item = item.model_copy(update={"content": f"{item.content} {notice}"}) if number % 2 else item
        kept = runner.examine(item, day, keep=True)
        before, claims = dict(kept.required), getattr(request_for(kept.context), "claims", ())
        judgement = Judgement(verdict=verdict, quotes=[source.text for source in item.sources])
        verification = Verification(verifier="test", claims=claims, judgements=[judgement] * len(claims))
        runner.examine_again(item, day, kept, verification)
        assert kept.required == runner.examine(item, day, Observed(verification=verification)).required
        changed += kept.required != before
    assert changed > len(ITEMS) / 10
