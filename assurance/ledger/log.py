"""The ledger: an append-only log under a signed checkpoint.

`write` returns only after a durable commit. A writer extends no tree that it has not found signed by
its own key, so it cannot be made to sign over someone else's edit.
"""

import secrets
import threading
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from typing import Any, NamedTuple, Self, TypeVar

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from sqlalchemy import Connection
from sqlalchemy.exc import SQLAlchemyError

from assurance.entries.operation import KeyEntry
from assurance.errors import LedgerError, TamperError
from assurance.ledger import keys, migrate
from assurance.ledger.checkpoint import Checkpoint, VerifierKey
from assurance.ledger.database import Database, Location
from assurance.ledger.merkle import Frontier, subtrees
from assurance.ledger.schema import REVISION, head
from assurance.ledger.transaction import Transaction
from assurance.ledger.view import View

T = TypeVar("T")

_SET_HEAD = head.update()


class _Job(NamedTuple):
    work: Callable[[Transaction], Any]
    outcome: Future[Any]


class _Head(NamedTuple):
    """A checkpoint that this writer signed or has checked, and the edge of its tree."""

    note: str
    origin: str
    key: Ed25519PrivateKey
    frontier: Frontier


class Ledger:
    def __init__(self, location: Location = None, *, create: bool = False) -> None:
        """Open the ledger at a path or a database URL; with `create`, start one if there is none."""
        self._database = Database(location, create=create)
        self.name, path = self._database.name, self._database.path
        self._key_file = path.with_name(f"{path.name}.key") if path else None
        self._head: _Head | None = None
        self._jobs: deque[_Job] = deque()
        self._writer = threading.Lock()
        try:
            self._prepare(create)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._database.close()

    def signing_key(self) -> Ed25519PrivateKey | None:
        """Readers need none."""
        with self._database.failing_closed():
            return keys.find_key(self._key_file)

    @contextmanager
    def read(self) -> Iterator[View]:
        with self._database.reading() as connection:
            yield View(connection)

    def write(self, work: Callable[[Transaction], T]) -> T:
        """Run `work` as the only writer and commit what it appends; if it raises, nothing is appended.

        Threads that arrive during a commit share the next one, so a lone writer never waits for company.
        `work` may run twice, and must have no effect outside the transaction.
        """
        outcome: Future[T] = Future()
        self._jobs.append(_Job(work, outcome))
        with self._writer:
            if not outcome.done():
                self._commit([self._jobs.popleft() for _ in range(len(self._jobs))])
        return outcome.result()

    def _commit(self, group: list[_Job]) -> None:
        try:
            while pending := [job for job in group if not job.outcome.done()]:
                self._try_together(pending)
        except BaseException as error:
            for job in group:
                if not job.outcome.done():
                    known = isinstance(error, Exception)
                    job.outcome.set_exception(error if known else LedgerError("the commit was interrupted"))
            raise

    def _try_together(self, jobs: list[_Job]) -> None:
        """Settle every job, or only the first whose own work raises; the others then start afresh."""
        results, culprit = [], None
        try:
            with self._database.writing() as connection:
                signed = self._signed_head(connection)
                transaction = Transaction(connection, Frontier(signed.frontier.size, signed.frontier.hashes))
                for job in jobs:
                    try:
                        results.append(job.work(transaction))
                    except Exception as error:
                        culprit = None if isinstance(error, SQLAlchemyError) else job
                        raise
                if transaction.frontier.size > signed.frontier.size:
                    signed = _sign(transaction, signed.origin, signed.key)
        except Exception as error:
            if culprit is None:
                raise
            culprit.outcome.set_exception(error)
            return
        self._head = signed
        for job, result in zip(jobs, results, strict=True):
            job.outcome.set_result(result)

    def _signed_head(self, connection: Connection) -> _Head:
        view, known = View(connection), self._head
        note = view.note()
        if known and known.note == note:
            return known
        verifier, key = view.key(), self.signing_key()
        if key is None or VerifierKey.of(verifier.origin, key) != verifier:
            where = f"restore {self._key_file} or " if self._key_file else ""
            raise LedgerError(
                f"this ledger is signed by the key {verifier.id.hex()}; {where}set {keys.FILE} to it"
            )
        checkpoint = verifier.open(note)
        frontier = _frontier(view, checkpoint.size)
        if frontier.root() != checkpoint.root:
            raise TamperError("the entries do not match the checkpoint; run `assure ledger verify`")
        if known and _frontier(view, known.frontier.size).root() != known.frontier.root():
            raise TamperError("entries that this process has seen are gone; run `assure ledger verify`")
        return _Head(note, checkpoint.origin, key, frontier)

    def _prepare(self, create: bool) -> None:
        with self._database.reading() as connection:
            revision = migrate.revision_of(connection)
        if revision == REVISION:
            return
        if revision is None and not create:
            # A key beside the file shows that it once held a ledger.
            if self._key_file and self._key_file.exists():
                raise TamperError(f"the ledger {self.name} was emptied; restore it from a backup")
            raise LedgerError(
                f"{self.name} holds no ledger; name one with --ledger, or run `assure batch` first"
            )
        with self._database.writing() as connection:
            revision = migrate.revision_of(connection)  # Another process may have got here first.
            if revision is None:
                self._begin(connection)
            elif not revision:
                raise TamperError(
                    f"the ledger {self.name} has lost its format version; restore it from a backup"
                )
            elif revision != REVISION:
                migrate.upgrade(connection)

    def _begin(self, connection: Connection) -> None:
        """A new ledger is born signed and with one entry, so an emptied one can never pass for new."""
        key = self.signing_key() or (keys.create_key(self._key_file) if self._key_file else None)
        if key is None:
            raise LedgerError(
                f"a shared ledger needs one signing key for all; set {keys.FILE} or {keys.SECRET}"
            )
        migrate.create(connection)
        connection.execute(head.insert().values(id=1, checkpoint=""))
        origin = f"adk-assurance/{secrets.token_hex(8)}"
        transaction = Transaction(connection, Frontier())
        transaction.append(KeyEntry(verifier_key=str(VerifierKey.of(origin, key))))
        _sign(transaction, origin, key)


def _frontier(view: View, size: int) -> Frontier:
    edge = subtrees(0, size)
    hashes = view.hashes(edge)
    return Frontier(size, (hashes[subtree] for subtree in edge))


def _sign(transaction: Transaction, origin: str, key: Ed25519PrivateKey) -> _Head:
    frontier = transaction.frontier
    note = Checkpoint(origin, frontier.size, frontier.root()).sign(key)
    transaction.execute(_SET_HEAD, {"checkpoint": note})
    return _Head(note, origin, key, frontier)
