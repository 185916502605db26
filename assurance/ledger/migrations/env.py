"""Alembic runs this on the connection that `migrate.upgrade` hands it."""

from alembic import context

from assurance.ledger.schema import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
