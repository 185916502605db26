from datetime import datetime

import pytest

from assurance._util.binomial import upper_bound
from tests.support.cli import assure, assure_json
from tests.support.items import FACT, WRONG, item
from tests.support.ledgers import ORDER, a_day, an_unreadable_row, decide, review, sql


def report(*words):
    return assure_json("report", *words)[0]


def audit(decisions, verdict):
    for evidence in decisions:
        review(verdict, evidence.assessment_id)


def crashes(item):
    raise RuntimeError


def test_totals_reconcile_and_everything_is_accounted_for(location):
    _, approved, *_ = a_day()
    decide(item("shadow", WRONG), mode="shadow", author="risk team")
    decide(item("crash"), checks=[crashes])
    an_unreadable_row()
    assure("erase", "pending", *ORDER)
    account = report()
    assert account["totals"] == {"in": 7, "released": 2, "held": 2, "blocked": 1, "errors": 2}
    assert {name: totals["in"] for name, totals in account["by_subject"].items()} == {
        "answer": 6,
        "unreadable_row": 1,
    }
    assert all(sum(account[name].values()) == 7 for name in ("routes", "tiers", "policy_ids"))
    assert account["shadow_releases"] == {"total": 1, "would_have_been_held": 1, "would_have_been_blocked": 0}
    assert [account["review"][name] for name in ("total", "approved", "pending", "erased")] == [3, 1, 1, 1]
    verdict = assure_json("why", "approved")[0]["history"][-1]
    waited = datetime.fromisoformat(verdict["time"]) - datetime.fromisoformat(approved.time)
    assert account["review"]["seconds"]["median"] == waited.total_seconds()
    assert [(one["item_id"], one["reviewer"]) for one in account["override_attempts"]] == [
        ("blocked", "manager-1")
    ]
    assert "risk team" in [policy["author"] for policy in account["policies"]] and account["erasures"] == 1
    shown = assure("report").stdout
    assert all(
        words in shown for words in ("SHADOW MODE released 1", "not a statement of compliance", "MITRE ATLAS")
    )
    assert "Everyday" not in shown and "insists" not in shown


def test_adjoining_periods_add_up(location):
    cut = a_day()[2].time
    assert [report(end, cut)["totals"]["in"] for end in ("--to", "--from")] == [2, 2]
    assert report("--to", cut)["override_attempts"] == []
    assert "nothing can be said" in assure("report", "--date", "2001-01-01").stdout


def test_totals_that_do_not_reconcile_are_not_reported(location):
    a_day()
    sql("DELETE FROM ledger_waiting")
    assert "1 pending" in assure("report", exit=1).stderr


def test_the_bound_uses_each_drawn_answer_once_and_no_other():
    drawn = decide(*(item(number) for number in range(6)), audit_rate=1)
    decide(item(0), audit_rate=1, author="the same answer, assessed again")
    (flagged,) = decide(item("flagged", sources=[{"text": FACT, "fetched_at": "2026-11-15"}]))
    assert flagged.route == "SAMPLE" and not flagged.drawn
    audit([flagged], "reject")
    audit(drawn[:4], "approve")
    (sample,) = report()["audit_samples"]
    assert (sample["drawn"], sample["reviewed"], sample["errors"]) == (6, 4, 0)
    assert sample["upper_bound"] == pytest.approx(1 - 0.05 ** (1 / 4))
    assert sample["upper_bound_if_unreviewed_are_errors"] == upper_bound(2, 6)
    assert "at most 52.72% with 95% confidence" in assure("report").stdout
    audit(drawn[4:], "reject")
    assert report()["audit_samples"][0]["error_rate"] == 2 / 6


def test_samples_drawn_at_different_rates_are_not_pooled():
    decide(*(item(number) for number in range(8)), audit_rate=0.5)
    decide(item("later"), audit_rate=1)
    assert [sample["audit_rate"] for sample in report()["audit_samples"]] == [0.5, 1]
