"""A ledger on each database, for one suite to run on both."""

import json
import os
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import create_engine, text
from sqlalchemy.pool import NullPool

from assurance import Assessor
from assurance.ledger import keys
from assurance.ledger.database import locate
from assurance.ledger.schema import metadata
from tests.support.cli import assure
from tests.support.items import CARD, TODAY, WRONG, item, write_policy, write_queue
from tests.support.postgres import new_schema, server_url

ORDER = ("--by", "officer", "--reason", "Request 17.")


def use_new_key(monkeypatch, name="signing.pem"):
    keys.store_keys(Path(name).absolute(), [Ed25519PrivateKey.generate()])
    monkeypatch.setenv(keys.FILE, str(Path(name).absolute()))


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, isolated, monkeypatch):
    """Where no ledger is yet. It becomes the default one."""
    use_new_key(monkeypatch)
    if request.param == "sqlite":
        monkeypatch.setenv("ASSURANCE_LEDGER", path := str(Path("ledger.db").absolute()))
        yield path
        return
    with new_schema(server_url()) as url:
        monkeypatch.setenv("ASSURANCE_LEDGER", url)
        yield url


def sql(*statements, **values):
    """Go behind the ledger's back. Returns the last statement's rows."""
    with create_engine(locate(os.environ.get("ASSURANCE_LEDGER")), poolclass=NullPool).begin() as connection:
        for statement in statements:
            result = connection.execute(text(statement), values)
        return result.all() if result.returns_rows else None


def back_up():
    """Returns a function that puts every table back as it is now."""
    for table in metadata.tables:
        sql(f"CREATE TABLE backup_{table} AS SELECT * FROM {table}")

    def restore():
        for table in metadata.tables:
            sql(f"DELETE FROM {table}", f"INSERT INTO {table} SELECT * FROM backup_{table}")

    return restore


def decide(*items, checks=(), **policy):
    """Under a policy that draws no sample and keeps nothing, unless it is told to."""
    path = write_policy(**{"audit_rate": 0, "retention": {"days": 0}} | policy)
    with Assessor(path, as_of=TODAY, checks=checks) as assessor:
        return [assessor.assess(one) for one in items]


def review(verdict, identifier, reviewer="reviewer-1", reason="Checked against the rate sheet.", exit=0):
    assure("review", verdict, identifier, "--reviewer", reviewer, "--reason", reason, exit=exit)


def a_day():
    """Entry 0 is the key, 1 the policy, 2 to 5 these four, 6 a verdict and 7 an override attempt."""
    decided = decide(
        item("out", question="What does it pay?", requester="customer-1"),
        item("approved", WRONG, requester="customer-2"),
        item("blocked", CARD),
        item("pending", "The Everyday Saver pays 9.99% a year."),
    )
    review("approve", "approved")
    review("approve", "blocked", "manager-1", "The customer insists.", exit=1)
    return decided


def an_unreadable_row(word="text"):
    assure("batch", write_queue({"content": [word], "sources": 1}), "--workers", 1, exit=1)


def found(*words):
    return [hit["id"] for hit in map(json.loads, assure("search", "--json", *words).stdout.splitlines())]


def verifier_key():
    return assure("ledger", "key").stdout.strip()


def save_checkpoint(name="earlier.checkpoint"):
    Path(name).write_bytes(assure("ledger", "checkpoint").stdout_bytes)
    return name
