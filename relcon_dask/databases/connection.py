"""What reading and writing ask of a database."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from typing import Any

import pyarrow as pa

from relcon_dask.databases.address import Address

Batches = Generator[pa.RecordBatch, None, None]
FromObjects = Callable[[Sequence[Any]], pa.Array]
_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql"}  # as sqlglot has them


class Connection(ABC):
    """It is always within a transaction, which closing it rolls back."""

    can_undo_drop = True  # whether a transaction covers CREATE TABLE and DROP TABLE
    has_typed_columns = True  # or else each cell has a type of its own
    sort_suffix = " NULLS LAST"
    _connection: Any  # the driver's own, which follows Python's DB-API
    _begin: str | None = None  # the statement that begins a transaction, unless the driver does

    def __init__(self, address: Address) -> None:
        self.address = address

    @abstractmethod
    def execute(self, sql: str) -> None: ...

    @abstractmethod
    def schema(self, relation: str) -> pa.Schema:
        """The columns of a table, or of a query in brackets. No row is read."""

    @abstractmethod
    def batches(self, sql: str, n_rows: int, mixed: FromObjects) -> Batches:
        """Of about `n_rows`, where that can be chosen. `mixed` takes cells of several types."""

    @abstractmethod
    def insert(self, table: list[str], rows: pa.Table, create: bool) -> None: ...

    def commit(self) -> None:
        """The last thing to do before `close`."""
        self._connection.commit()

    def start_again(self) -> None:
        """Roll back, and begin another transaction."""
        self._connection.rollback()
        if self._begin is not None:
            self.execute(self._begin)

    def close(self) -> None:
        self._connection.close()

    def selected(self, column: pa.Field, is_id: bool) -> str:
        """A column of `schema` in a form that Arrow can take, and that sorts with no false ties."""
        return self.quoted([column.name])

    def storable(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        """In a type that this database has."""
        return column

    def created_as(self, table: list[str]) -> list[str]:
        """The name of the table that CREATE TABLE would make."""
        return table

    def emptying(self, table: str) -> list[str]:
        """The statements that do it, of which the last is a DELETE."""
        return [f"DELETE FROM {table}"]

    def quoted(self, parts: list[str]) -> str:
        import sqlglot  # slow to import

        identifiers = (sqlglot.to_identifier(part, quoted=True) for part in parts)
        return ".".join(each.sql(self._dialect()) for each in identifiers)

    def relation(self, address: Address) -> str:
        """What follows FROM. The line break ends any comment at the end of a query."""
        if address.query is None:
            return self.quoted(address.table)
        return f"({self._unterminated(address.query)}\n) AS source"

    def _unterminated(self, query: str) -> str:
        """Without a semicolon that only comments follow, which can't stand within brackets."""
        import sqlglot

        if ";" not in query:
            return query
        try:
            tokens = sqlglot.tokenize(query, self._dialect())
        except sqlglot.errors.TokenError:  # the database will say what is wrong, if anything is
            return query
        while tokens and tokens[-1].token_type == sqlglot.TokenType.SEMICOLON:
            query = query[: tokens.pop().start]
        return query

    def _dialect(self) -> Any:
        import sqlglot

        return sqlglot.Dialect.get(_DIALECTS.get(self.address.scheme, self.address.scheme))


def no_rows(relation: str) -> str:
    return f"SELECT * FROM {relation} WHERE 1 = 0"
