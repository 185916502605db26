"""A SQLite ledger's file: how it is made, how it is opened, and whether it is still the same file.

A file that this process may not write is read without making or changing anything in its folder.
"""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from sqlalchemy import Engine, NullPool, QueuePool, create_engine

_WITHOUT_LOCKS = "win32-none" if os.name == "nt" else "unix-none"


def make_file(path: Path) -> None:
    """Make the file, and its folder, private to their owner, unless they exist."""
    with suppress(FileExistsError):
        path.parent.mkdir(mode=0o700, parents=True)
        if path.parent.name == ".assurance":
            # It holds texts and the signing key, and may lie in a tree that an agent claims is clean.
            (ignore := path.parent / ".gitignore").touch(mode=0o600)
            ignore.write_text("*\n")
    # SQLite gives its journal files the same mode.
    with suppress(FileExistsError):
        path.touch(mode=0o600, exist_ok=False)


class SqliteFile:
    """Failures are raised as `OSError` or `sqlite3.Error`."""

    def __init__(self, path: Path, *, create: bool, lock_seconds: float) -> None:
        self._path, self._create, self._lock_seconds = path, create, lock_seconds
        self._identity = path.stat()
        # SQLite keeps the write-ahead log and its index beside the target of a link.
        self._target = path.resolve()
        self._log, self._index = (Path(f"{self._target}-{suffix}") for suffix in ("wal", "shm"))
        needed = [file if file.exists() else file.parent for file in (self._target, self._log, self._index)]
        self._writable = all(_may(os.W_OK, one) for one in needed)
        if create:
            self._require_writable()

    def engine(self) -> Engine:
        if self._writable:
            pooling = {"poolclass": QueuePool, "max_overflow": -1}
            return create_engine("sqlite://", creator=self._connect, hide_parameters=True, **pooling)
        # How to read depends on whether a writer is there, so each reading decides anew.
        return create_engine(
            "sqlite://", creator=self._connect_to_read, hide_parameters=True, poolclass=NullPool
        )

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Surrounds a reading, and raises if what it saw cannot be relied on."""
        self.require_same_file()
        if self._writable or self._is_shared():
            yield
            return
        # No lock keeps a writer from changing pages under this reading, which would look like tampering.
        before = self._version()
        try:
            yield
        finally:
            if self._version() != before:
                raise OSError("a writer changed the file while it was read; run the command again")

    def require_writing(self) -> None:
        """Raise unless a commit would reach the file at the ledger's path."""
        self._require_writable()
        self.require_same_file()

    def require_same_file(self) -> None:
        """SQLite would go on reading and writing a file that has been deleted or replaced."""
        with suppress(FileNotFoundError):
            if os.path.samestat(self._path.stat(), self._identity):
                return
        raise OSError("the file was removed or replaced while in use, so this process must be restarted")

    def _require_writable(self) -> None:
        if not self._writable:
            raise OSError("the file or its folder is read-only")

    def _is_shared(self) -> bool:
        """Whether SQLite can take turns with any writer, through an index that exists."""
        return self._log.exists() and _may(os.R_OK, self._index)

    def _version(self) -> list[tuple[int, int]]:
        statuses = (file.stat() for file in (self._target, self._log) if file.exists())
        return [(status.st_mtime_ns, status.st_size) for status in statuses]

    def _open(self, options: str) -> sqlite3.Connection:
        return sqlite3.connect(
            f"{self._target.as_uri()}?{options}",
            uri=True,
            timeout=self._lock_seconds,
            isolation_level=None,
            check_same_thread=False,
        )

    def _connect(self) -> sqlite3.Connection:
        connection = self._open("mode=rw")
        try:
            if self._create:
                self._use_wal(connection)
            connection.executescript("PRAGMA synchronous = FULL; PRAGMA secure_delete = ON")
        except BaseException:
            connection.close()
            raise
        return connection

    def _connect_to_read(self) -> sqlite3.Connection:
        if self._is_shared():
            return self._open("mode=ro")
        if not (self._log.exists() and self._log.stat().st_size):
            return self._open("immutable=1")
        # `immutable` would skip the commits that are in the log alone. In exclusive mode SQLite builds
        # the log's index in memory, and a file that is open only for reading can take no exclusive lock.
        connection = self._open(f"mode=ro&vfs={_WITHOUT_LOCKS}")
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        return connection

    def _use_wal(self, connection: sqlite3.Connection) -> None:
        # This statement alone ignores the busy timeout, which shows when two processes create one ledger.
        deadline = time.monotonic() + self._lock_seconds
        while True:
            try:
                # Two entries do not fit in a page of the usual size, and half of each would stay empty.
                connection.executescript("PRAGMA page_size = 8192; PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)


def _may(access: int, path: Path) -> bool:
    return os.access(path, access, effective_ids=os.access in os.supports_effective_ids)
