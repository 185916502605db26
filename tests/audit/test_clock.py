"""A wrong clock makes no text erasable early, and stops no writer permanently."""

from datetime import timedelta

import pytest

from assurance._util.clock import today
from assurance.errors import LedgerError
from assurance.ledger import transaction
from tests.support.cli import assure, assure_json
from tests.support.erasure import causes, erase
from tests.support.items import WRONG, item
from tests.support.ledgers import ORDER, decide, review

YEARS = 365


@pytest.fixture
def record(location, days_ago):
    """Records each name as many days ago as it is given, in order, and sets the clock right again."""

    def record_all(days=184, **when):
        for name, ago in when.items():
            days_ago(ago)
            decide(item(name, WRONG), retention={"days": days})
        days_ago(0)

    return record_all


@pytest.fixture
def as_earlier_releases_wrote(monkeypatch):
    monkeypatch.setattr(transaction, "_FIRST_RELEASE", "", raising=False)


def expired(*words):
    """The ids of the items that may be erased."""
    ids = erase("--expired", "--dry-run", *words)["erased"]
    return [assure_json("why", one)[0]["id"] for one in ids]


def test_a_clock_from_before_the_ledger_records_nothing_until_it_is_set(record, days_ago):
    record(first=0)
    with pytest.raises(LedgerError, match="before the ledger began; set the clock"):
        record(wrong=30 * YEARS)
    assure("why", "first")
    record(second=0)
    assert assure_json("ledger", "verify")[0]["clock_steps"] == []


@pytest.mark.parametrize("back", [7 * YEARS, 200])
def test_an_entry_stamped_in_the_past_is_kept_from_the_next_entry(record, as_earlier_releases_wrote, back):
    record(old=300, first=100, wrong=back, also_wrong=back - 1, second=90)
    assert expired() == expired("--trust-clock") == ["old"]
    assert causes("wrong") == ["retention"]
    assert f"until {today() + timedelta(94):%Y-%m}" in assure("erase", "wrong", *ORDER, exit=1).stdout
    assert assure_json("ledger", "verify")[0]["clock_steps"] == [4]
    assert "steps back at entry 4" in assure("ledger", "verify").stdout


def test_an_entry_stamped_in_the_past_expires_in_the_end(record, as_earlier_releases_wrote):
    record(first=300, wrong=7 * YEARS, second=185)
    assert expired() == ["first", "wrong", "second"]


def test_the_last_entry_is_kept_while_nothing_shows_when_it_was_written(record):
    record(first=340, second=300, wrong=320)
    assert (expired(), causes("wrong")) == (["first", "second"], ["clock"])


def test_a_verdict_stamped_in_the_past_does_not_shorten_a_retention(record, days_ago):
    record(first=300, held=10)
    days_ago(250)
    review("reject", "held")
    record(next=0)
    assert expired() == ["first"]


def test_a_small_step_back_is_no_fault(record):
    record(first=200, second=200 + 1 / 1440)
    assert assure_json("ledger", "verify")[0]["clock_steps"] == []
    assert expired() == ["first", "second"]


@pytest.mark.parametrize("ahead", [2, 200, 70 * YEARS])
def test_an_entry_stamped_in_the_future_neither_ages_the_others_nor_stops_the_ledger(record, ahead):
    record(first=300, wrong=-ahead, second=200, recent=10, wrong_again=-ahead, today=0)
    assert expired() == ["first", "wrong", "second"]
    assert assure_json("why", "today")[0]["time"] < assure_json("why", "wrong")[0]["time"]
    assert len(erase("--expired")["erased"]) == 3
    assure("ledger", "verify")


def test_a_ledger_that_began_in_the_future_goes_on(record):
    record(wrong=-70 * YEARS, first=0)
    assert expired() == []


@pytest.mark.parametrize("written_since", [False, True])
@pytest.mark.parametrize("ahead", [YEARS, 70 * YEARS])
def test_nothing_is_erased_under_a_clock_that_jumped_forward(record, days_ago, ahead, written_since):
    record(first=10, **{"wrong": -ahead} if written_since else {})
    days_ago(-ahead)
    assert erase("--expired")["erased"] == erase("first", exit=1)["erased"] == []


def test_postgresqls_own_clock_overrules_any_jump_forward(location, record, days_ago):
    if "://" not in location:
        pytest.skip("SQLite has no clock of its own")
    record(first=180)
    days_ago(-5)
    assert expired("--trust-clock") == []


def test_a_long_silence_counts_only_when_the_clock_is_vouched_for(record):
    record(before=7 * YEARS, after=10)
    assert (expired(), causes("before")) == ([], ["clock"])
    assert "add --trust-clock" in assure("erase", "--expired", *ORDER).stdout
    assert expired("--trust-clock") == ["before"]


def test_the_time_after_a_long_silence_counts(record):
    record(before=7 * YEARS, after=185)
    assert expired() == ["before", "after"]


@pytest.mark.parametrize("stamped", [300, -70 * YEARS])
def test_a_hold_on_a_period_covers_what_can_have_been_written_in_it(record, stamped):
    record(0, first=340, before=20, wrong=stamped, after=5)
    assure("hold", "place", "case", "--date", today() - timedelta(10), *ORDER)
    assert expired() == ["first", "before", "after"]
