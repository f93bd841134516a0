"""PostgreSQL, through its ADBC driver."""

import os
from typing import Any

import pyarrow as pa

from relcon_dask.databases.adbc import Adbc
from relcon_dask.errors import InputError
from relcon_dask.wording import quoted

_CONNECT_SECONDS = 30  # libpq itself would wait for good
# The driver gives other types as bytes, as text that only looks like a number, or in cents.
_AS_THEY_ARE = {"bool", "int2", "int4", "int8", "float4", "float8", "uuid", "bytea"}
_AS_THEY_ARE |= {"date", "time", "timestamp", "timestamptz", "interval"}
_AS_THEY_ARE |= {"_int2", "_int4", "_int8", "_float4", "_float8"}  # arrays
_CASTS = {"numeric": "::float8", "money": "::numeric::float8", "_numeric": "::float8[]"}
_TEXTS = {"text", "varchar", "bpchar"}


class PostgreSQL(Adbc):
    can_undo_drop = True
    sort_suffix = " NULLS LAST"

    def _forbid_writing(self) -> None:
        self.execute("SET TRANSACTION READ ONLY")

    def _connect(self) -> Any:
        from adbc_driver_postgresql import dbapi

        uri = self.address.uri
        if "connect_timeout=" not in uri and "PGCONNECT_TIMEOUT" not in os.environ:
            uri += f"{'&' if '?' in uri else '?'}connect_timeout={_CONNECT_SECONDS}"
        return dbapi.connect(uri)

    def schema(self, relation: str) -> pa.Schema:
        return pa.schema(each.with_type(_meant(each)) for each in super().schema(relation))

    def selected(self, column: pa.Field, is_id: bool) -> str:
        name, type_name = self.quoted([column.name]), _type_name(column)
        needs_all_digits = is_id and type_name == "numeric"  # a float would lose some
        if type_name in _AS_THEY_ARE or needs_all_digits:
            return name
        return name + _CASTS.get(type_name, '::text COLLATE "C"')

    def storable(self, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if column.type == pa.uint64():
            return column.cast(pa.decimal128(20, 0))
        if pa.types.is_unsigned_integer(column.type) or column.type == pa.int8():
            return column.cast(pa.int64())
        return column

    def created_as(self, table: list[str]) -> list[str]:
        """A bare name would also find a table further along the search path."""
        if len(table) > 1:
            return table
        schema = self.fetch("SELECT current_schema()::text")[0][0].as_py()
        return [schema, *table] if schema else table

    def emptying(self, table: str) -> list[str]:
        """Without the lock, two writers would each leave their rows. Readers don't wait for it."""
        name = table.replace("\\", "\\\\").replace("'", "''")
        cascading = self.fetch(
            "SELECT conrelid::regclass::text FROM pg_constraint"
            f" WHERE confrelid = E'{name}'::regclass AND confdeltype IN ('c', 'n', 'd')"
        )
        if len(cascading):
            raise InputError(
                f"Cannot replace {self.address.name}: a foreign key of the table"
                f" {quoted(cascading[0][0].as_py())} would delete or change its rows too."
                " Drop that key, or name another table."
            )
        return [f"LOCK TABLE {table} IN SHARE ROW EXCLUSIVE MODE", *super().emptying(table)]


def _type_name(column: pa.Field) -> str:
    return (column.metadata or {}).get(b"POSTGRESQL:type", b"").decode()


def _meant(column: pa.Field) -> pa.DataType:
    """Null stands for a type that Arrow has no match for."""
    type_name = _type_name(column)
    if type_name == "numeric":
        return pa.decimal128(38, 0)
    return column.type if type_name in _AS_THEY_ARE | _TEXTS else pa.null()
