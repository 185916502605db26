"""Append to the ledger. Entries, texts, look-up rows and the new checkpoint commit together or not at all."""

from collections import defaultdict
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Executable, Result, Table, bindparam, func, select

from assurance.entries.base import canonical
from assurance.ledger.merkle import Frontier
from assurance.ledger.schema import catalog, catalog_row, entries, mentions, texts, waiting
from assurance.ledger.view import E, View

_LAST_TEXT = select(func.coalesce(func.max(texts.c.id), 0))
_CLOSE = waiting.delete().where(
    waiting.c.idx.in_(select(catalog.c.idx).where(catalog.c.assessment_id == bindparam("assessment_id")))
)
_INSERT = {table: table.insert() for table in (entries, texts, mentions, catalog, waiting)}


class Transaction(View):
    """The ledger as its only writer sees it, with what that writer has appended."""

    def __init__(self, connection: Connection, frontier: Frontier) -> None:
        super().__init__(connection)
        self.frontier = frontier
        self.time = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        self._rows: defaultdict[Table, list[dict[str, Any]]] = defaultdict(list)
        self._last_text: int | None = None

    def append(self, entry: E, **own_texts: str) -> E:
        """Add the entry, with any texts of its own by role, and return it with its index and time."""
        index, rows = self.frontier.size, self._rows
        names = entry.texts | self.name_texts([own_texts])[0] if own_texts else entry.texts
        entry = entry.model_copy(update={"index": index, "time": self.time, "texts": names})
        fields = entry.as_json()
        body = canonical(fields)
        rows[entries].append({"idx": index, "hashes": self.frontier.append(body), "body": body})
        rows[catalog].append(catalog_row(fields))
        for role, name in names.items():
            text_id = self._store(name)
            rows[mentions].append({"idx": index, "role": role, "text_id": text_id})
        if entry.opens:
            rows[waiting].append({"idx": index, "queue": entry.opens})
        if entry.closes:
            self.execute(_CLOSE, {"assessment_id": entry.assessment_id})
        return entry

    def _store(self, name: str) -> int:
        text = self._texts[name]
        if text.id is None:
            if self._last_text is None:
                self._last_text = self._connection.execute(_LAST_TEXT).scalar_one()
            text.id = self._last_text = self._last_text + 1
            self._rows[texts].append(
                {"id": text.id, "digest": text.digest, "salt": text.salt, "body": text.body}
            )
        return text.id

    def execute(
        self, statement: Executable, parameters: Mapping[str, Any] | None = None
    ) -> Result[*tuple[Any, ...]]:
        self.flush()
        return super().execute(statement, parameters)

    def flush(self) -> None:
        """Rows wait here so that a table gets them in one statement."""
        for table, rows in self._rows.items():
            self._connection.execute(_INSERT[table], rows)
        self._rows.clear()
