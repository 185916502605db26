"""Run the statements on the path of a decision straight on the driver, inside SQLAlchemy's transaction.

SQLAlchemy writes each of them once. Running one through it would cost several times what the database
takes. Nothing converts values here, so they must be text, bytes or numbers both ways.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

from sqlalchemy import ClauseElement, Connection, Table
from sqlalchemy.engine.default import DefaultDialect
from sqlalchemy.exc import DBAPIError


@cache
def _positional(dialect: type[DefaultDialect]) -> DefaultDialect:
    return dialect(paramstyle="qmark" if dialect.name == "sqlite" else "format")


@cache
def _insert(table: Table, dialect: DefaultDialect) -> str:
    return str(table.insert().compile(dialect=dialect))


@lru_cache(maxsize=256)
def _written(
    statement: ClauseElement, dialect: DefaultDialect, names: tuple[str, ...], keys: int
) -> tuple[str, Sequence[str], dict[str, Any], Sequence[str]]:
    """The SQL, the names of its parameters in order, the values that it fixes, and the names of its keys."""
    blank = dict.fromkeys(names) | {"keys": [None] * keys}
    state = statement.compile(dialect=dialect).construct_expanded_state(blank)  # type: ignore[attr-defined]
    return state.statement, state.positiontup, state.parameters, state.parameter_expansion.get("keys", ())


class Driver:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection.connection.dbapi_connection
        self._dialect = _positional(type(connection.dialect))  # type: ignore[arg-type]
        self._error = connection.dialect.loaded_dbapi.Error

    def run(self, statement: ClauseElement, keys: Sequence[Any] = (), **values: Any) -> list[Any]:
        """The rows of a statement that was built once. `keys` are for its `IN (:keys)`."""
        sql, order, fixed, key_names = _written(statement, self._dialect, tuple(values), len(keys))
        values = fixed | values | dict(zip(key_names, keys, strict=True))
        return self.call(sql, [values[name] for name in order])

    def insert(self, table: Table, rows: Sequence[Sequence[Any]]) -> None:
        """Each row has a value for every column, in the table's order."""
        self.call(_insert(table, self._dialect), *rows)

    def call(self, sql: str, *rows: Sequence[Any]) -> list[Any]:
        """Once for each row of parameters, or once with none."""
        try:
            cursor = self._connection.cursor()  # type: ignore[union-attr]
            if len(rows) > 1:
                cursor.executemany(sql, rows)
            else:
                cursor.execute(sql, *rows)
            return list(cursor.fetchall()) if cursor.description else []
        except self._error as error:
            raise DBAPIError(None, None, error) from None
