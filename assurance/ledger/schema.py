"""The tables, the same on SQLite and PostgreSQL. A change here needs a migration; a test compares the two."""

from collections.abc import Mapping
from typing import Any

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, MetaData, Table, Text

REVISION = "0001"
VERSION_TABLE = "ledger_version"

metadata = MetaData()

# Only a column declared as INTEGER becomes SQLite's row id, and there it has 64 bits.
_Id = BigInteger().with_variant(Integer(), "sqlite")


def _id(name: str) -> Column[int]:
    return Column(name, _Id, primary_key=True, autoincrement=False)


entries = Table(
    "ledger_entries",
    metadata,
    _id("idx"),
    # The hashes of the subtrees that this leaf completes; see `merkle`.
    Column("hashes", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
)

# The latest checkpoint alone. With older ones at hand, a tail could be cut back to one without the key.
head = Table("ledger_head", metadata, _id("id"), Column("checkpoint", Text, nullable=False))

texts = Table(
    "ledger_texts",
    metadata,
    _id("id"),
    # SHA-256 of the body with no salt, by which equal texts are stored once. It is erased with them.
    Column("digest", LargeBinary, nullable=False),
    Column("salt", LargeBinary, nullable=False),
    Column("body", LargeBinary, nullable=False),
    Index("ledger_texts_by_digest", "digest", unique=True),
)

# The tables below are for look-up. They are derived from the entries, and `verify` proves that they agree.

mentions = Table(
    "ledger_mentions",
    metadata,
    _id("idx"),
    Column("role", Text, primary_key=True),
    Column("text_id", _Id, nullable=False),
    Index("ledger_mentions_by_text", "text_id"),
    sqlite_with_rowid=False,
)

catalog = Table(
    "ledger_catalog",
    metadata,
    _id("idx"),
    Column("kind", Text, nullable=False),
    Column("time", Text, nullable=False),
    Column("assessment_id", Text),
    Column("item_id", Text),
    Column("session", Text),
    Column("route", Text),
    Column("policy_id", Text),
    Column("policy_digest", Text),
    Column("opens", Text),
    Column("closes", Boolean, nullable=False),
    Index("ledger_catalog_by_kind", "kind", "idx"),
    Index("ledger_catalog_by_assessment", "assessment_id"),
    Index("ledger_catalog_by_item", "item_id"),
    Index("ledger_catalog_by_session", "session"),
)

waiting = Table(
    "ledger_waiting",
    metadata,
    _id("idx"),
    Column("queue", Text, nullable=False),
    Index("ledger_waiting_by_queue", "queue", "idx"),
)


def catalog_row(entry: Mapping[str, Any]) -> dict[str, Any]:
    """The catalog's row for an entry's JSON, in the order of its columns."""
    get = entry.get
    return {
        "idx": entry["index"],
        "kind": entry["kind"],
        "time": entry["time"],
        "assessment_id": get("assessment_id"),
        "item_id": get("item_id"),
        "session": get("context", {}).get("session"),
        "route": get("route"),
        "policy_id": get("policy_id"),
        "policy_digest": get("policy_digest"),
        "opens": get("opens"),
        "closes": get("closes", False),
    }
