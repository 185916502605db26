"""The first format."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_Id = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def _id(name: str) -> sa.Column[int]:
    return sa.Column(name, _Id, primary_key=True, autoincrement=False)


def _blobs(*names: str) -> list[sa.Column[bytes]]:
    return [sa.Column(name, sa.LargeBinary, nullable=False) for name in names]


def _strings(*names: str, nullable: bool = False) -> list[sa.Column[str]]:
    return [sa.Column(name, sa.Text, nullable=nullable) for name in names]


def upgrade() -> None:
    op.create_table("ledger_entries", _id("idx"), *_blobs("hashes", "body"))
    op.create_table("ledger_head", _id("id"), *_strings("checkpoint"))
    op.create_table("ledger_texts", _id("id"), *_blobs("digest", "salt", "body"))
    op.create_index("ledger_texts_by_digest", "ledger_texts", ["digest"], unique=True)
    op.create_table(
        "ledger_mentions",
        _id("idx"),
        sa.Column("role", sa.Text, primary_key=True),
        sa.Column("text_id", _Id, nullable=False),
        sqlite_with_rowid=False,
    )
    op.create_index("ledger_mentions_by_text", "ledger_mentions", ["text_id"])
    op.create_table(
        "ledger_catalog",
        _id("idx"),
        *_strings("kind", "time"),
        *_strings("assessment_id", "item_id", "session", "subject", "route", nullable=True),
        *_strings("policy_id", "policy_digest", "reviewer", "opens", nullable=True),
        sa.Column("closes", sa.Boolean, nullable=False),
        sa.Column("erased_by", _Id),
    )
    op.create_index("ledger_catalog_by_kind", "ledger_catalog", ["kind", "idx"])
    op.create_index("ledger_catalog_by_assessment", "ledger_catalog", ["assessment_id"])
    op.create_index("ledger_catalog_by_item", "ledger_catalog", ["item_id"])
    op.create_index("ledger_catalog_by_session", "ledger_catalog", ["session"])
    op.create_table("ledger_waiting", _id("idx"), *_strings("queue"))
    op.create_index("ledger_waiting_by_queue", "ledger_waiting", ["queue", "idx"])
    op.create_table(
        "ledger_search",
        _id("idx"),
        *_strings("requester", nullable=True),
        *_strings("source_names", "wording"),
    )
    op.create_table("ledger_source_search", _id("text_id"), *_strings("wording"))
    unsampled = {
        "ledger_texts": ("digest", "salt", "body"),
        "ledger_search": ("requester", "source_names", "wording"),
        "ledger_source_search": ("wording",),
    }
    if op.get_bind().dialect.name == "postgresql":
        for table, columns in unsampled.items():
            for column in columns:
                op.execute(f"ALTER TABLE {table} ALTER {column} SET STATISTICS 0")
