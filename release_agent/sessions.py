"""ADK's sessions, kept in the ledger's database, so that any instance can go on with a conversation."""

import asyncio
from pathlib import Path

from google.adk.sessions import DatabaseSessionService

from assurance.ledger import Ledger
from assurance.ledger.database import POSTGRESQL_DEFAULTS, locate


def sessions_beside(ledger: Ledger) -> DatabaseSessionService:
    """For the ledger that ASSURANCE_LEDGER names. Raises unless this process can write to it and sign."""
    url = locate(None)
    if url.drivername == "sqlite":
        url = url.set(drivername="sqlite+aiosqlite", database=_private(f"{url.database}.sessions"))
    else:
        url = url.set(query={**POSTGRESQL_DEFAULTS, **url.query})

    def connect() -> DatabaseSessionService:
        return DatabaseSessionService(url.render_as_string(hide_password=False), hide_parameters=True)

    async def make_tables() -> None:
        # Connections belong to their loop, so these are not the ones that will serve.
        async with connect() as service:
            await service.prepare_tables()

    # Under the writer's lock, since instances that start together would each create the tables.
    ledger.write(lambda _: asyncio.run(make_tables()))
    return connect()


def _private(path: str) -> str:
    Path(path).touch(mode=0o600)
    return path
