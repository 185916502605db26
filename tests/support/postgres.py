"""Databases on a real PostgreSQL server, which TEST_POSTGRES_URL names."""

import os
import secrets
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp

import pytest
from sqlalchemy import make_url

SCRIPT = Path(__file__).parents[2] / ".ci" / "postgres"


def server_url():
    """Skips the test where there is no server, except in CI, where a skip would hide that nothing ran."""
    if url := os.environ.get("TEST_POSTGRES_URL"):
        return url
    remedy = "run `export TEST_POSTGRES_URL=$(.ci/postgres start)`"
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"CI must run the PostgreSQL tests; {remedy}")
    pytest.skip(f"no PostgreSQL server; {remedy}")


@contextmanager
def _made(url, create, drop):
    import psycopg

    name = f"assurance_test_{secrets.token_hex(6)}"
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(create.format(name))
        try:
            yield name
        finally:
            connection.execute(drop.format(name))


@contextmanager
def new_database(url):
    with _made(url, "CREATE DATABASE {}", "DROP DATABASE {} WITH (FORCE)") as name:
        yield make_url(url).set(database=name).render_as_string(hide_password=False)


@contextmanager
def new_schema(url):
    """As empty as a new database, and much quicker to make."""
    with _made(url, "CREATE SCHEMA {}", "DROP SCHEMA {} CASCADE") as name:
        within = make_url(url).update_query_dict({"options": f"-csearch_path={name}"})
        yield within.render_as_string(hide_password=False)


class OwnServer:
    """A server for one test to crash."""

    def __init__(self, folder=None):
        # Not under pytest's own folder, which the server's user may not enter.
        self.folder = folder or mkdtemp(prefix="assurance-postgres-")

    def __enter__(self):
        self.url = self.run("start")
        return self

    def __exit__(self, *_):
        self.run("stop")

    def run(self, action):
        return subprocess.check_output([SCRIPT, action, self.folder], text=True).strip()
