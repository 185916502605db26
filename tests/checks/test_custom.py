import sys
from pathlib import Path

import pytest

from assurance import Assessor, CheckResult, Finding
from assurance.errors import PolicyError
from assurance.testing import assert_decided_by
from tests.support.cli import assure_json
from tests.support.items import FACT, item, row, write_policy, write_queue


def decide(check, **fields):
    with Assessor(checks=[check]) as assessor:
        return assessor.assess(item(**fields))


def test_a_plain_function_is_a_required_check():
    def no_savers(item):
        start = item.content.find("Saver")
        finding = Finding(
            code="RETIRED_PRODUCT", message="It names a retired product.", span=(start, start + 5)
        )
        return CheckResult(status="WARN", findings=[finding])

    decision = decide(no_savers)
    assert_decided_by(decision, "risk_router", "FIN-AI-008")
    assert ("no_savers", "It names a retired product.") in [(f.check, f.message) for f in decision.findings]


@pytest.mark.parametrize(
    "body", [lambda: 1 / 0, lambda: None, lambda: True, lambda: sys.exit(0), lambda: CheckResult(status="OK")]
)
def test_a_check_that_crashes_or_says_nothing_releases_nothing(body):
    def broken(item):
        return body()

    decision = decide(broken)
    assert (decision.route, decision.released, decision.checks["broken"]) == ("HUMAN_REVIEW", False, "ERROR")
    assert_decided_by(decision, "risk_router", "FIN-AI-012")


def test_a_decision_made_during_a_crash_stands_only_until_the_check_works():
    outcomes = iter([None, None, CheckResult(status="PASS")])

    def flaky(item):
        return next(outcomes)

    first, second, third = (decide(flaky) for _ in range(3))
    assert second.assessment_id == first.assessment_id
    assert (third.released, third.follows) == (True, first.assessment_id)


@pytest.mark.parametrize(("message", "span"), [(f"Bad: {FACT}", None), ("Found Everyday.", (4, 12))])
def test_a_message_that_quotes_the_answer_is_withheld(message, span):
    def quoting(item):
        return CheckResult(status="WARN", findings=[Finding(code="BAD", message=message, span=span)])

    assert "Everyday" not in decide(quoting).model_dump_json()


def test_an_entry_keeps_only_so_many_findings():
    def wordy(item):
        return CheckResult(status="WARN", findings=[Finding(code="BAD", message="No.")] * 5000)

    assert len(decide(wordy).required["wordy"].findings) == 200


def test_a_check_cannot_change_what_is_recorded():
    def meddling(item):
        item.meta["model"] = "another"
        return CheckResult(status="PASS")

    decide(meddling, meta={"model": "first"})
    assert assure_json("why", "A-1")[0]["item"]["meta"] == {"model": "first"}


@pytest.mark.parametrize("workers", [1, 2])
def test_the_policy_names_a_check_in_a_file_beside_it(workers):
    Path(f"house_rules_{workers}.py").write_text(
        "from assurance import CheckResult\n"
        "def refuse(item):\n    print('noise')\n    return CheckResult(status='FAIL')\n"
    )
    policy = write_policy(checks={"house": {"function": f"house_rules_{workers}:refuse"}})
    (line,) = assure_json("batch", write_queue(row()), "--policy", policy, "--workers", workers)
    assert (line["route"], line["checks"]["house"]) == ("BLOCK", "FAIL")


def test_a_check_that_cannot_be_imported_is_a_broken_policy():
    with pytest.raises(PolicyError, match="cannot use `nowhere:check`"):
        Assessor(write_policy(checks={"house": {"function": "nowhere:check"}}))
