"""Read the ledger. Each entry is held against its leaf hash, and each text against its name."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from typing import Any, TypeVar

from sqlalchemy import Connection, Executable, Result, Select, bindparam, func, select

from assurance.entries.assessment import ControlEvidence
from assurance.entries.base import Entry, parse_entry
from assurance.entries.operation import KeyEntry, PolicyEntry, SwitchEntry
from assurance.errors import InputError, TamperError
from assurance.item import Item
from assurance.ledger import merkle
from assurance.ledger.checkpoint import Checkpoint, VerifierKey
from assurance.ledger.schema import catalog, entries, head, mentions, texts, waiting
from assurance.ledger.texts import Text, batches, join_item, text_name

E = TypeVar("E", bound=Entry)

_VERIFY = "run `assure ledger verify`"

# Building a statement costs more than running it, so those on the path of a decision are built once.
_HEAD = select(head.c.checkpoint)
_SALTS = select(texts.c.digest, texts.c.salt, texts.c.id).where(texts.c.digest.in_(bindparam("keys")))
_STORED = select(entries).where(entries.c.idx.in_(bindparam("keys")))
_HASHES = select(entries.c.idx, entries.c.hashes).where(entries.c.idx.in_(bindparam("keys")))
_TEXTS = (
    select(mentions.c.role, texts.c.salt, texts.c.body)
    .join(texts, texts.c.id == mentions.c.text_id)
    .where(mentions.c.idx == bindparam("index"))
)
_ENTRIES = select(entries).join(catalog, catalog.c.idx == entries.c.idx)
_OF_KIND = _ENTRIES.where(catalog.c.kind == bindparam("kind"))
_LATEST = _OF_KIND.order_by(catalog.c.idx.desc()).limit(1)
_POLICY = _OF_KIND.where(catalog.c.policy_digest == bindparam("digest")).limit(1)


@cache
def _by(column: str) -> Select[*tuple[Any, ...]]:
    return _ENTRIES.where(catalog.c[column].in_(bindparam("keys")))


class View:
    """The ledger as one transaction sees it."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._texts: dict[str, Text] = {}
        """By name, each text that `name_texts` has named."""
        self._names: dict[str, str] = {}

    def execute(
        self, statement: Executable, parameters: Mapping[str, Any] | None = None
    ) -> Result[*tuple[Any, ...]]:
        return self._connection.execute(statement, parameters)

    def entries(
        self, kind: type[E], statement: Executable, parameters: Mapping[str, Any] | None = None
    ) -> list[E]:
        """The entries of this kind among those that a query of the entries table gives."""
        found = []
        for index, hashes, body in self.execute(statement, parameters):
            if merkle.leaf_hash(body) != hashes[: merkle.HASH_SIZE]:
                raise TamperError(f"entry {index} was changed after it was written; {_VERIFY}")
            if isinstance(entry := parse_entry(body), kind):
                found.append(entry)
        return found

    def find(self, kind: type[E], column: str, keys: Sequence[str]) -> list[E]:
        """Entries by the catalog's `assessment_id`, `item_id` or `session`, oldest first."""
        found = [entry for some in batches(keys) for entry in self.entries(kind, _by(column), {"keys": some})]
        return sorted(found, key=lambda entry: entry.index or 0)

    def latest(self, kind: type[E]) -> E | None:
        return next(iter(self.entries(kind, _LATEST, {"kind": kind.kind})), None)

    def assessment(self, identifier: str) -> ControlEvidence:
        """By its own id, or the latest version of the item with that id."""
        for column in ("assessment_id", "item_id") if identifier.isprintable() else ():
            if found := self.find(ControlEvidence, column, [identifier]):
                return found[-1]
        raise InputError("this ledger has no assessment or item with that id; check the id and --ledger")

    def waiting(self, queue: str, limit: int | None = None) -> list[ControlEvidence]:
        """What is in the `review` or the `audit` queue, oldest first."""
        queued = select(entries).join(waiting, waiting.c.idx == entries.c.idx).where(waiting.c.queue == queue)
        return self.entries(ControlEvidence, queued.order_by(waiting.c.idx).limit(limit))

    def count_waiting(self, queue: str) -> int:
        count: int = self.execute(select(func.count()).where(waiting.c.queue == queue)).scalar_one()
        return count

    def policy(self, digest: str) -> PolicyEntry | None:
        return next(
            iter(self.entries(PolicyEntry, _POLICY, {"kind": PolicyEntry.kind, "digest": digest})), None
        )

    def stopped(self) -> bool:
        switch = self.latest(SwitchEntry)
        return switch is not None and switch.stopped

    def texts(self, entry: Entry) -> dict[str, str]:
        """The entry's texts by role."""
        rows = self.execute(_TEXTS, {"index": entry.index}).all()
        if {role: text_name(salt, body) for role, salt, body in rows} != entry.texts:
            raise TamperError(f"a text of entry {entry.index} was changed or removed; {_VERIFY}")
        return {role: body.decode() for role, _, body in rows}

    def item(self, evidence: ControlEvidence) -> Item:
        return join_item(self.texts(evidence))

    def name_texts(self, groups: Sequence[Mapping[str, str]]) -> list[dict[str, str]]:
        """The names that an entry gives each group's texts. Only appending that entry stores them."""
        unnamed = {text for group in groups for text in group.values()}.difference(self._names)
        rows = {text: Text.new(text) for text in unnamed}
        by_digest = {row.digest: row for row in rows.values()}
        for digests in batches(list(by_digest)):
            for digest, salt, text_id in self.execute(_SALTS, {"keys": digests}):
                by_digest[digest].salt, by_digest[digest].id = salt, text_id
        for text, unsalted in rows.items():
            row = by_digest[unsalted.digest]
            self._names[text] = name = text_name(row.salt, row.body)
            self._texts[name] = row
        return [{role: self._names[text] for role, text in group.items()} for group in groups]

    def note(self) -> str:
        """The latest checkpoint, as signed."""
        note: str | None = self.execute(_HEAD).scalar()
        if not isinstance(note, str):
            raise TamperError("the ledger's checkpoint is gone; restore the ledger from a backup")
        return note

    def key(self) -> VerifierKey:
        entry = self.latest(KeyEntry)
        if entry is None:
            raise TamperError("the ledger's first entry is gone; restore the ledger from a backup")
        return VerifierKey.parse(entry.verifier_key)

    def checkpoint(self) -> Checkpoint:
        return self.key().open(self.note())

    def hashes(self, subtrees: Iterable[merkle.Subtree]) -> dict[merkle.Subtree, bytes]:
        wanted = set(subtrees)
        leaves = list({subtree.last_leaf for subtree in wanted})
        stored = {
            row.idx: row.hashes for some in batches(leaves) for row in self.execute(_HASHES, {"keys": some})
        }
        return {subtree: subtree.pick(stored.get(subtree.last_leaf, b"")) for subtree in wanted}

    def proof(self, index: int, size: int) -> list[bytes]:
        """The inclusion proof of one entry in the tree of `size` leaves."""
        nodes = [merkle.subtrees(start, end) for start, end in merkle.inclusion_path(index, size)]
        hashes = self.hashes(subtree for node in nodes for subtree in node)
        return [merkle.root_of([hashes[subtree] for subtree in node]) for node in nodes]

    def authenticate(self, shown: Iterable[Entry]) -> None:
        """Raise unless the latest checkpoint vouches for each of these entries."""
        checkpoint = self.checkpoint()
        for indexes in batches([entry.index for entry in shown]):
            for index, _, body in self.execute(_STORED, {"keys": indexes}).all():
                proof = self.proof(index, checkpoint.size)
                if not merkle.proves_inclusion(body, index, checkpoint.size, proof, checkpoint.root):
                    raise TamperError(f"the checkpoint does not vouch for entry {index}; {_VERIFY}")
