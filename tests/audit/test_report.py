from datetime import datetime

import pytest

from assurance.entries.review import Verdict
from assurance.ledger import Ledger
from assurance.statistics import upper_bound
from tests.support.cli import assure, assure_json
from tests.support.items import WRONG, item
from tests.support.ledgers import ORDER, a_day, an_unreadable_row, decide, sql


def report(*words):
    return assure_json("report", *words)[0]


def audit(decisions, decision):
    def record(transaction):
        for evidence in decisions:
            named = evidence.model_dump(include={"assessment_id", "item_id", "item_digest"})
            transaction.append(
                Verdict(**named, decision=decision, reviewer="r", identity="test", closes=True)
            )

    with Ledger() as ledger:
        ledger.write(record)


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
    drawn = decide(*(item(number) for number in range(41)), audit_rate=1)
    decide(item(0), audit_rate=1, author="the same answer, assessed again")
    (flagged,) = decide(item("flagged", "The Everyday Saver pays 2.35% a year, guaranteed risk-free."))
    audit([flagged], "REJECTED")
    audit(drawn[:39], "APPROVED")
    (sample,) = report()["audit_samples"]
    assert (sample["drawn"], sample["reviewed"], sample["errors"]) == (41, 39, 0)
    assert sample["upper_bound"] == pytest.approx(0.0739, abs=1e-4)
    assert sample["upper_bound_if_unreviewed_are_errors"] == upper_bound(2, 41)
    assert "at most 7.4% with 95% confidence" in assure("report").stdout
    audit(drawn[39:], "REJECTED")
    assert report()["audit_samples"][0]["error_rate"] == 2 / 41


def test_samples_drawn_at_different_rates_are_not_pooled():
    decide(*(item(number) for number in range(8)), audit_rate=0.5)
    decide(item("later"), audit_rate=1)
    assert [sample["audit_rate"] for sample in report()["audit_samples"]] == [0.5, 1]
