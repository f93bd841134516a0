"""An SQLite file, through Python's own module.

Its ADBC driver fails where a column's type changes after the first batch, as SQLite allows.
"""

import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import pyarrow as pa

from relcon_dask.databases.address import Address
from relcon_dask.databases.connection import Batches, Connection, FromObjects, no_rows

_WAIT_SECONDS = 60  # for another writer
_INSERTED_AT_ONCE = 2**16
_DECLARED = {pa.int64(): "INTEGER", pa.float64(): "REAL", pa.string(): "TEXT", pa.binary(): "BLOB"}


class SQLite(Connection):
    has_typed_columns = False

    def __init__(self, address: Address, writing: bool) -> None:
        super().__init__(address)
        # Not mode=ro, which could not roll back what a killed writer has left half done.
        uri = f"{Path(address.path).as_uri()}?mode={'rwc' if writing else 'rw'}"
        self._connection = sqlite3.connect(uri, _WAIT_SECONDS, uri=True, isolation_level=None)
        self._begin = "BEGIN IMMEDIATE" if writing else "BEGIN"
        if not writing:
            self.execute("PRAGMA query_only = ON")
        self.execute(self._begin)

    def execute(self, sql: str) -> None:
        self._connection.execute(sql)

    def schema(self, relation: str) -> pa.Schema:
        """The types are known only for the address's own table: those that it turns cells into."""
        names = [column[0] for column in self._connection.execute(no_rows(relation)).description]
        info = "SELECT name, type FROM pragma_table_info(?)"
        declared = dict(self._connection.execute(info, self.address.table[-1:]))
        return pa.schema((name, _affinity(declared.get(name, ""))) for name in names)

    def selected(self, column: pa.Field, is_id: bool) -> str:
        return f"{self.quoted([column.name])} COLLATE BINARY"

    def batches(self, sql: str, n_rows: int, mixed: FromObjects) -> Batches:
        cursor = self._connection.execute(sql)
        names = [column[0] for column in cursor.description]
        while rows := cursor.fetchmany(n_rows):
            columns = [_column(cells, mixed) for cells in zip(*rows, strict=True)]
            yield pa.record_batch(columns, names)

    def storable(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        arrow_type = column.type
        if (
            pa.types.is_integer(arrow_type)
            or pa.types.is_boolean(arrow_type)
            or pa.types.is_decimal(arrow_type)
        ):
            with suppress(pa.ArrowInvalid):
                return column.cast(pa.int64())
        if pa.types.is_floating(arrow_type):
            return column.cast(pa.float64())
        if pa.types.is_fixed_size_binary(arrow_type):
            return column.cast(pa.binary())
        if arrow_type == pa.uuid():
            return pa.chunked_array([map(str, column.to_pylist())], pa.string())
        return column.cast(pa.string())

    def insert(self, table: list[str], rows: pa.Table, create: bool) -> None:
        name, columns = self.quoted(table), [self.quoted([each]) for each in rows.column_names]
        if create:
            each = zip(columns, rows.schema.types, strict=True)
            declared = ", ".join(f"{column} {_DECLARED[arrow_type]}" for column, arrow_type in each)
            self.execute(f"CREATE TABLE {name} ({declared})")
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {name} ({', '.join(columns)}) VALUES ({marks})"
        for batch in rows.to_batches(_INSERTED_AT_ONCE):
            self._connection.executemany(sql, zip(*batch.to_pydict().values(), strict=True))


def _column(cells: Sequence[Any], mixed: FromObjects) -> pa.Array:
    types = set(map(type, cells)) - {type(None)}
    return pa.array(cells) if len(types) < 2 else mixed(cells)


def _affinity(declared: str) -> pa.DataType:
    """By SQLite's rules, in their order."""
    declared = declared.upper()
    if "INT" in declared or "BOOL" in declared:
        return pa.int64()
    if any(word in declared for word in ("CHAR", "CLOB", "TEXT")):
        return pa.string()
    if "BLOB" in declared:
        return pa.binary()
    return pa.float64() if any(word in declared for word in ("REAL", "FLOA", "DOUB")) else pa.null()
