import stat
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import pytest
from sqlalchemy import create_engine, inspect
from sqlalchemy.pool import NullPool

from assurance import Assessor
from assurance.errors import LedgerError
from assurance.ledger import Ledger, Transaction, migrate
from assurance.ledger.database import locate
from assurance.ledger.schema import REVISION, VERSION_TABLE, metadata
from assurance.model.entries.assessment import ControlEvidence
from assurance.model.entries.base import Context, parse_entry
from assurance.model.entries.operation import SwitchEntry
from tests.support.cli import assure
from tests.support.items import FACT, item
from tests.support.ledgers import decide, sql

SWITCH = SwitchEntry(stopped=False, author="operator")


def test_threads_share_commits_and_one_that_fails_takes_no_other_with_it(location):
    def work(number):
        def append(transaction):
            entry = transaction.append(SWITCH, reason=f"reason {number}")
            if number % 5 == 0:
                raise KeyError(number)
            return entry.index

        return ledger.write(append)

    with Ledger(create=True) as ledger, ThreadPoolExecutor(8) as pool:
        futures = [pool.submit(work, number) for number in range(60)]
        assert [bool(future.exception()) for future in futures] == [n % 5 == 0 for n in range(60)]
    assert sorted(future.result() for future in futures if not future.exception()) == list(range(1, 49))
    assure("ledger", "verify")


def test_many_openers_make_one_ledger(location):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: Ledger(create=True).close(), range(6)))
    assert sql("SELECT count(*) FROM ledger_entries") == [(1,)]


def test_what_a_writer_remembers_yields_to_other_writers_and_to_a_failed_commit(location):
    def fail(transaction):
        transaction.append(SwitchEntry(stopped=True, author="operator"), reason="never committed")
        assert transaction.stopped()
        raise KeyError

    with Assessor() as running, Ledger() as other:
        assert not running.assess(item("A")).stopped
        with pytest.raises(KeyError):
            running.ledger.write(fail)
        assert not running.assess(item("B")).stopped
        for number, (writer, on) in enumerate(
            [(other, True), (running.ledger, False), (running.ledger, True)]
        ):
            switch = SwitchEntry(stopped=on, author="operator")
            writer.write(partial(Transaction.append, entry=switch, reason=f"reason {number}"))
            assert running.assess(item(f"C-{number}")).stopped is on
    assure("ledger", "verify")


def test_a_statement_that_fails_is_our_error_and_the_writer_goes_on_after_it(location):
    with Assessor() as running:
        sql("ALTER TABLE ledger_search RENAME TO aside")
        with pytest.raises(LedgerError, match="Nothing is released") as refusal:
            running.assess(item())
        assert FACT not in str(refusal.value)
        sql("ALTER TABLE aside RENAME TO ledger_search")
        running.assess(item())
    assure("ledger", "verify")


def test_a_reader_keeps_its_snapshot(location):
    with Ledger(create=True) as ledger, ledger.read() as view:
        before = view.checkpoint()
        ledger.write(lambda transaction: transaction.append(SWITCH))
        assert (view.checkpoint(), view.latest(SwitchEntry)) == (before, None)


def test_any_text_comes_back_as_it_went_in(location):
    odd = item(content="a\0b 100% \\ '\" 𠮷 \u202e", requester="r\0", meta={"n": 10**30, "k": "\0"})
    session = "s\0" + "".join(map(str, range(3000)))
    with Assessor() as assessor:
        evidence = assessor.assess(odd, context=Context(door="api", session=session))
        with assessor.ledger.read() as view:
            assert view.item(evidence) == odd
            assert view.find(ControlEvidence, "session", [session]) == [evidence]
    assure("ledger", "verify")


def test_entries_hold_no_text_and_equal_texts_are_stored_once(location):
    decide(item("A", requester="customer-1", meta="canary"), item("B"))
    entries = b"".join(body for (body,) in sql("SELECT body FROM ledger_entries"))
    assert not any(word in entries for word in (b"Everyday", b"customer-1", b"canary"))
    assert sql("SELECT count(*) FROM ledger_texts WHERE body = :body", body=FACT.encode()) == [(1,)]


def described(connection):
    inspector = inspect(connection)
    tables = {
        table: (
            [{**column, "type": str(column["type"])} for column in inspector.get_columns(table)],
            inspector.get_pk_constraint(table),
            inspector.get_indexes(table),
            inspector.get_table_options(table) if connection.dialect.name == "sqlite" else None,
        )
        for table in inspector.get_table_names()
    }
    if connection.dialect.name == "sqlite":
        return tables, None
    unsampled = connection.exec_driver_sql(
        "SELECT relname, attname FROM pg_attribute JOIN pg_class ON pg_class.oid = attrelid "
        "WHERE attstattarget = 0 AND attnum > 0 AND relkind = 'r' "
        "AND pg_table_is_visible(attrelid) ORDER BY 1, 2"
    )
    return tables, unsampled.all()


def test_the_migrations_and_the_schema_agree(location):
    with create_engine(locate(location), poolclass=NullPool).begin() as connection:
        migrate.upgrade(connection)
        migrated = described(connection)
        assert migrate.revision_of(connection) == REVISION
        assert set(migrated[0]) == {*metadata.tables, VERSION_TABLE}
        for table in migrated[0]:
            connection.exec_driver_sql(f"DROP TABLE {table}")
        migrate.create(connection)
        assert described(connection) == migrated


def test_a_later_releases_ledger_is_refused(location):
    Ledger(create=True).close()
    sql("UPDATE ledger_version SET version_num = '9999'")
    assert "later release" in assure("search", "anything", exit=2).stderr


@pytest.mark.parametrize("kind", [b'"new"', b'"switch","stopped":true,"author":"a","new":1'])
def test_a_later_releases_entry_is_refused(kind):
    with pytest.raises(LedgerError, match="entry 3 was written by a later release"):
        parse_entry(b'{"index":3,"version":1,"kind":' + kind + b"}")


def test_reading_creates_no_ledger(location):
    assert "no ledger" in assure("search", "anything", exit=2).stderr
    assert not Path("ledger.db").exists()


def test_the_files_are_their_owners_alone(assessor):
    assessor.assess(item())
    assert {stat.S_IMODE(path.stat().st_mode) for path in Path(".assurance").iterdir()} == {0o600}


def test_a_deleted_file_takes_no_more_decisions(assessor):
    Path(".assurance/ledger.db").unlink()
    with pytest.raises(LedgerError):
        assessor.assess(item())
