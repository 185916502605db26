"""ADK's server imports a module of this name as it starts, which gives it `--session_service_uri=ledger://`.

So the database's password is in no command, and the app loads before the port opens: a revision that
cannot record decisions never takes traffic.
"""

import signal
import sys
from typing import Any

import click
from google.adk.cli.service_registry import get_service_registry
from google.adk.sessions import BaseSessionService

from assurance.errors import AssuranceError
from assurance.telemetry.content import lock_content_out


def _sessions(uri: str, **_: Any) -> BaseSessionService:
    lock_content_out()
    # Uvicorn raises the signal again once it has stopped, and by default that would lose the last spans.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    try:
        from release_agent.agent import plugin
        from release_agent.sessions import sessions_beside

        return sessions_beside(plugin.assessor.ledger)
    except AssuranceError as error:
        raise click.ClickException(str(error)) from None


get_service_registry().register_session_service("ledger", _sessions)
