import random
from hashlib import sha256
from pathlib import Path

import pytest

from assurance import Assessor
from assurance.ledger.schema import metadata
from tests.support.cli import assure, assure_json
from tests.support.erasure import causes, erase, personal
from tests.support.items import FACT, WRONG, item, write_policy
from tests.support.ledgers import ORDER, a_day, decide, found, review, save_checkpoint, sql, verifier_key


def test_erasure_removes_every_text_is_an_entry_and_leaves_every_proof_valid(location):
    (gone, _) = decide(item("gone", **personal("canary")), item("stays", **personal("other")))
    review("approve", "gone", reason="canaryreason")
    earlier = save_checkpoint()
    assure("export", "gone", "-o", "before.zip")

    done = erase("gone")

    assert (done["erased"], done["shared_texts"]) == ([gone.assessment_id], 1)
    assert "canary" not in repr([sql(f"SELECT * FROM {table}") for table in metadata.tables])
    assert found("canary") == found("--source", "canary") == found("--requester", "canaryrequester") == []
    assert found("--source", FACT) == ["stays"]
    assert [hit["excerpt"] for hit in assure_json("search", "--reviewer", "reviewer-1")] == [None]
    (why,) = assure_json("why", "gone")
    assert (why["status"], why["content"], why["sources"], why["tier"]) == ("APPROVED", None, [], "R3")
    assert why["erased"] == why["history"][-1]["time"]
    shown = assure("why", "gone").stdout
    assert "Erased on" in shown and "ERASURE by officer: Request 17." in shown and "(erased)" in shown
    assure("ledger", "verify", "--checkpoint", earlier)
    assure("export", "gone", "-o", "after.zip")
    for bundle in ("before.zip", "after.zip"):
        assure("ledger", "verify", "--bundle", bundle, "--key", verifier_key())
    assert erase("gone") | {"shared_texts": 1} == done | {"erased": [], "already": 1}


def test_nothing_of_an_erased_text_is_left_in_sqlites_files_while_a_writer_has_them_open():
    draw, names = random.Random(1), [f"canary{number:03}x" for number in range(90)]
    with Assessor(write_policy(extends="declared", retention={"days": 0})) as assessor:
        for number, name in enumerate(names):
            fields = personal(name)
            fields["content"] += f" {name}" * draw.choice([1, 20, 2000])
            assessor.assess(item(number, **fields))
        for part in range(3):
            erase(*range(part, 90, 4))
        stored = b"".join(path.read_bytes() for path in Path(".assurance").iterdir())
    for traces in (lambda name: name.encode(), lambda name: sha256(f"{name}requester".encode()).digest()):
        assert [name for name in names if traces(name) in stored] == names[3::4]


def test_postgresql_keeps_no_sample_of_a_text_and_a_full_vacuum_clears_its_tables(location):
    if "://" not in location:
        pytest.skip("SQLite's files have a test of their own")
    import psycopg

    decide(*(item(number, **personal("canary")) for number in range(3)), item("stays", **personal("other")))
    sql(f"ANALYZE {', '.join(metadata.tables)}")
    erase(0, 1, 2)
    assert "canary" not in repr(
        sql("SELECT pg_stats::text FROM pg_stats WHERE schemaname = current_schema()")
    )
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute("VACUUM FULL ledger_texts, ledger_search, ledger_source_search")
        connection.execute("CHECKPOINT")
    files = "SELECT pg_read_binary_file(pg_relation_filepath(oid)) FROM pg_class"
    stored = b"".join(data for (data,) in sql(f"{files} WHERE relnamespace = current_schema()::regnamespace"))
    assert b"otheranswer" in stored and b"canary" not in stored


def test_an_erased_decision_is_never_reused_even_when_another_version_keeps_its_texts(location):
    (first,) = decide(item())
    (second,) = decide(item(), author="another policy")
    erase(second.assessment_id)
    (third,) = decide(item(), author="another policy")
    assert third.assessment_id not in (first.assessment_id, second.assessment_id)
    assert decide(item(), author="another policy") == [third]
    assert len(erase("A-1")["erased"]) == 2
    (fourth,) = decide(item())
    assert fourth.index > third.index and fourth.item_digest != third.item_digest
    assert assure_json("why", "A-1")[0]["content"] == FACT
    assure("ledger", "verify")


def test_what_is_erased_while_held_can_never_be_approved(location):
    a_day()
    erase("pending")
    assert assure_json("review", "list") == []
    review("approve", "pending", exit=1)
    assert assure_json("why", "pending")[0]["status"] == "ERASED"
    assure("ledger", "verify")


def test_a_reason_given_after_an_erasure_can_be_erased_too(location):
    a_day()
    erase("blocked")
    review("approve", "blocked", reason="canary", exit=1)
    assert len(erase("blocked")["erased"]) == 1
    assert "canary" not in assure("why", "blocked").stdout
    assure("ledger", "verify")


def test_by_default_nothing_is_erased_for_six_months(days_ago):
    for name, days in (("old", 185), ("recent", 183)):
        days_ago(days)
        with Assessor() as assessor:
            assessor.assess(item(name))
    days_ago(0)
    assert causes("recent") == ["retention"]
    assert "within its retention of 184 days" in assure("erase", "recent", *ORDER, exit=1).stdout
    assert len(erase("--expired", "--dry-run")["erased"]) == 1
    assert found("saver") == ["recent", "old"]
    erase("--expired")
    assert found("saver") == ["recent"]


def test_retention_can_be_lengthened_and_never_shortened(location, days_ago):
    days_ago(10)
    decide(item("kept"), retention={"days": 30})
    decide(item("free"), item("held", WRONG), retention={"days": 5})
    decide(item("internal", data_class="INTERNAL"), retention={"days": 5, "classes": {"internal": 30}})
    days_ago(0)
    review("reject", "held")
    assert causes("kept", "--policy", write_policy("none.yaml", retention={"days": 0})) == ["retention"]
    assert causes("internal", "held") == ["retention", "retention"]
    assert causes("free", "--policy", write_policy("long.yaml", retention={"days": 30})) == ["retention"]
    assert erase("free", "--dry-run")["erased"]
    decide(item("later"), retention={"days": 30})
    assert causes("free") == ["retention"]


@pytest.mark.parametrize(
    ("scope", "covered"),
    [
        ([], {"out", "approved", "blocked", "pending", "future"}),
        (["--item", "out", "--item", "blocked"], {"out", "blocked"}),
        (["--requester", "CUSTOMER-2"], {"approved", "future"}),
        (["--to", "2001-01-01"], set()),
    ],
)
def test_a_hold_refuses_erasure_until_it_is_released(location, scope, covered):
    a_day()
    assure("hold", "place", "case-9", *scope, *ORDER)
    decide(item("future", requester="customer-2"))
    assert [hold["name"] for hold in assure_json("hold", "list")] == ["case-9"]
    assert {one["item_id"] for one in erase("--expired")["refused"] if one["cause"] == "hold"} == covered
    assert {hit["id"] for hit in assure_json("search") if hit["excerpt"]} == covered
    assure("hold", "release", "case-9", *ORDER)
    assert len(erase("--expired")["erased"]) == len(covered)
    assure("ledger", "verify")


def test_releasing_one_hold_leaves_another(location):
    a_day()
    for name in ("first", "second"):
        assure("hold", "place", name, "--item", "out", *ORDER)
    assure("hold", "place", "first", *ORDER, exit=2)
    assure("hold", "release", "first", *ORDER)
    assert (
        "under the legal hold `second`" in assure("erase", "--requester", "customer-1", *ORDER, exit=1).stdout
    )


@pytest.mark.parametrize(
    "words",
    [
        ["erase", *ORDER],
        ["erase", "out", "--expired", *ORDER],
        ["erase", "out", "misspelt", *ORDER],
        ["erase", "out", "--by", " ", "--reason", "x"],
        ["erase", "out", "--by", "officer", "--reason", ""],
        ["hold", "place", "case", "--item", "misspelt", *ORDER],
        ["hold", "place", "case", "--requester", "", *ORDER],
        ["hold", "release", "unknown", *ORDER],
    ],
)
def test_a_doubtful_order_changes_nothing(words):
    a_day()
    before = assure("ledger", "checkpoint").stdout
    assure(*words, exit=2)
    assert assure("ledger", "checkpoint").stdout == before
