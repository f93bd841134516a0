"""A DuckDB file, through DuckDB's own Arrow interface.

Its ADBC driver would not notice that this process has the file open already, as a notebook often
does, and one of the two would then lose what the other wrote.
"""

from typing import Any

import pyarrow as pa

from relcon_dask.databases.address import Address
from relcon_dask.databases.connection import Batches, Connection, FromObjects, no_rows

# Arrow gets these as bytes, or without their zone.
_AS_TEXT = ("BIT", "BIGNUM", "UHUGEINT", "TIME WITH", "GEOMETRY", "UNION", "VARIANT", "JSON")
_ROWS = "relcon_rows"


class DuckDB(Connection):
    def __init__(self, address: Address, writing: bool) -> None:
        super().__init__(address)
        self._connection = _connect(address.path, read_only=not writing)
        self._begin = "BEGIN TRANSACTION" if writing else "BEGIN TRANSACTION READ ONLY"
        self.execute("SET enable_progress_bar = false")
        self.execute(self._begin)

    def execute(self, sql: str) -> None:
        self._connection.execute(sql)

    def schema(self, relation: str) -> pa.Schema:
        result = self._connection.sql(self._one_statement(no_rows(relation)))
        type_names = list(map(str, result.types))
        columns = []
        for column, type_name in zip(result.to_arrow_table().schema, type_names, strict=True):
            meant = pa.uuid() if type_name == "UUID" else column.type
            columns.append(pa.field(column.name, meant, metadata={"type": type_name}))
        return pa.schema(columns)

    def _one_statement(self, sql: str) -> str:
        if len(self._connection.extract_statements(sql)) > 1:
            raise ValueError("a query must be a single statement")
        return sql

    def selected(self, column: pa.Field, is_id: bool) -> str:
        name, type_name = self.quoted([column.name]), column.metadata[b"type"].decode()
        if type_name == "VARCHAR" or type_name.startswith(_AS_TEXT):
            return f'CAST({name} AS VARCHAR) COLLATE "binary"'
        if pa.types.is_decimal(column.type) and not is_id:  # Arrow's own cast can be a bit off
            return f"CAST({name} AS DOUBLE)"
        return name

    def batches(self, sql: str, n_rows: int, mixed: FromObjects) -> Batches:
        yield from self._connection.sql(sql).to_arrow_reader(n_rows)

    def insert(self, table: list[str], rows: pa.Table, create: bool) -> None:
        name = self.quoted(table)
        self._connection.register(_ROWS, rows)
        start = f"CREATE TABLE {name} AS" if create else f"INSERT INTO {name} BY NAME"
        self.execute(f"{start} SELECT * FROM {_ROWS}")


def _connect(path: str, read_only: bool) -> Any:
    import duckdb

    try:
        # Without the prefix, a CSV file would open as a database in memory, which keeps nothing.
        return duckdb.connect(f"duckdb:{path}", read_only=read_only)
    except duckdb.Error as error:
        if "already attached" not in str(error):
            raise
    # This process has it open, and it can be shared only in the same mode.
    try:
        return duckdb.connect(path)
    except duckdb.ConnectionException:
        return duckdb.connect(path, read_only=True)
