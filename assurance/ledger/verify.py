"""Prove that the ledger is what was signed, in one pass and constant memory."""

from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import groupby
from operator import itemgetter
from typing import Any

import orjson
from sqlalchemy import Row, Select, exists, select
from sqlalchemy.exc import OperationalError, ProgrammingError

from assurance.errors import InputError, TamperError
from assurance.ledger.checkpoint import Checkpoint, VerifierKey
from assurance.ledger.log import Ledger
from assurance.ledger.merkle import Frontier
from assurance.ledger.schema import catalog, catalog_row, entries, mentions, texts, waiting
from assurance.ledger.texts import text_name
from assurance.ledger.view import View


@dataclass(frozen=True)
class Verified:
    checkpoint: Checkpoint
    key: VerifierKey
    key_is_trusted: bool
    """False when only the ledger itself says which key signs it, as a wholly forged one would too."""
    earlier: Checkpoint | None


def verify(ledger: Ledger, *, earlier: str | None = None, key: VerifierKey | None = None) -> Verified:
    """Raise `TamperError`, saying where, unless the ledger is whole and extends the `earlier` checkpoint."""
    with ledger.read() as view:
        try:
            # 1. The key, against one from outside the database where there is one.
            verifier = view.key()
            if key is None and (private := ledger.signing_key()):
                key = VerifierKey.of(verifier.origin, private)
            if key not in (None, verifier):
                raise TamperError(
                    f"the ledger is signed by the key {verifier.id.hex()}, not by the trusted one"
                )
            # 2. The checkpoints' signatures.
            latest = verifier.open(view.note())
            before = verifier.open(earlier) if earlier is not None else None
            if before and before.size > latest.size:
                raise TamperError(
                    f"the tail was cut: {before.size} entries were signed, {latest.size} remain"
                )
            # 3. Every entry, with its texts and its row of the catalog.
            _verify_entries(view, latest, before)
            # 4. Rows that no entry accounts for.
            _verify_remainders(view, latest.size)
        except (OperationalError, ProgrammingError) as error:
            if any(word in str(error.orig) for word in ("no such", "does not exist")):
                raise TamperError("a table or column of the ledger is gone") from None
            raise
        except (InputError, TypeError, ValueError, KeyError):
            raise TamperError("a row of the ledger is not in the form that it was written in") from None
    return Verified(latest, verifier, key is not None or before is not None, before)


def _stream(view: View, statement: Select[*tuple[Any, ...]]) -> Iterator[Row[*tuple[Any, ...]]]:
    return iter(view.execute(statement.execution_options(yield_per=64)))


def _verify_entries(view: View, latest: Checkpoint, before: Checkpoint | None) -> None:
    rows = select(entries, catalog).outerjoin(catalog, catalog.c.idx == entries.c.idx).order_by(entries.c.idx)
    mentioned = (
        select(mentions.c.idx, mentions.c.role, texts.c.digest, texts.c.salt, texts.c.body)
        .join(texts, texts.c.id == mentions.c.text_id)
        .order_by(mentions.c.idx)
    )
    texts_by_entry = groupby(_stream(view, mentioned), itemgetter(0))
    frontier = Frontier()
    for index, hashes, body, *looked_up in _stream(view, rows):
        if index != frontier.size:
            raise TamperError(f"entry {frontier.size} is missing")
        if index >= latest.size:
            raise TamperError(f"entry {index} was added without a signature")
        if frontier.append(body) != hashes:
            raise TamperError(f"entry {index} was changed, or the tree's hashes up to it were")
        fields = orjson.loads(body)
        if fields["index"] != index:
            raise TamperError(f"entry {fields['index']} was moved to position {index}")
        if list(catalog_row(fields).values()) != looked_up:
            raise TamperError(f"the catalog's row for entry {index} does not match the entry")
        if "texts" in fields:
            owner, stored = next(texts_by_entry, (None, iter(())))
            _verify_texts(index, fields["texts"], stored if owner == index else iter(()))
        if before and before.size == frontier.size and before.root != frontier.root():
            raise TamperError(f"the first {before.size} entries differ from those of the earlier checkpoint")
    if frontier.size < latest.size:
        raise TamperError(f"the tail was cut: {latest.size} entries were signed, {frontier.size} remain")
    if frontier.root() != latest.root:
        raise TamperError(f"the {latest.size} entries were rewritten after they were signed")
    if extra := next(texts_by_entry, None):
        raise TamperError(f"texts were attached to entry {extra[0]}, which names none")


def _verify_texts(index: int, named: dict[str, str], stored: Iterator[Row[*tuple[Any, ...]]]) -> None:
    found = {
        role: text_name(salt, body) if sha256(body).digest() == digest else None
        for _, role, digest, salt, body in stored
    }
    if found != named:
        role = min(role for role in {*found, *named} if found.get(role, "") != named.get(role))
        raise TamperError(f"the text {role!r} of entry {index} was changed, removed or added")


def _verify_remainders(view: View, size: int) -> None:
    closing = catalog.alias()
    closed = exists().where(closing.c.assessment_id == catalog.c.assessment_id, closing.c.closes)
    still_open = select(catalog.c.idx, catalog.c.opens).where(catalog.c.opens.is_not(None), ~closed)
    queued = exists().where(waiting.c.idx == catalog.c.idx, waiting.c.queue == catalog.c.opens)
    rightly = still_open.where(waiting.c.idx == catalog.c.idx, waiting.c.queue == catalog.c.opens).exists()
    mentioned = mentions.c.text_id == texts.c.id
    faults: dict[str, Select[*tuple[Any, ...]]] = {
        "the catalog has a row {} with no entry": select(catalog.c.idx).where(
            ~catalog.c.idx.between(0, size - 1)
        ),
        "entry {} was taken out of its queue": still_open.where(~queued),
        "entry {} was put into a queue": select(waiting.c.idx).where(~rightly),
        "text {} belongs to no entry": select(texts.c.id).where(~exists().where(mentioned)),
        "entry {} is given a text that does not exist": select(mentions.c.idx).where(
            ~exists().where(mentioned)
        ),
    }
    for fault, statement in faults.items():
        if (where := view.execute(statement.limit(1)).scalar()) is not None:
            raise TamperError(fault.format(where))
