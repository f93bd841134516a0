"""Write a table in one transaction, so that others see the old rows or the new ones."""

import os
import re
from contextlib import suppress

import pyarrow as pa

from relcon_dask.databases.address import FILE_SCHEMES, Address
from relcon_dask.databases.connecting import connected
from relcon_dask.databases.connection import Connection
from relcon_dask.databases.own_sources import is_own
from relcon_dask.errors import InputError
from relcon_dask.locations import check_writable
from relcon_dask.progress import current_progress

_FAMILIES = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_decimal,
    lambda arrow_type: arrow_type in (pa.string(), pa.large_string(), pa.string_view()),
    lambda arrow_type: arrow_type == pa.binary() or pa.types.is_fixed_size_binary(arrow_type),
    lambda arrow_type: pa.types.is_timestamp(arrow_type) and arrow_type.tz is None,
    lambda arrow_type: pa.types.is_timestamp(arrow_type) and arrow_type.tz is not None,
)
_ADDED_AS = {pa.int64(): "BIGINT", pa.float64(): "FLOAT8", pa.bool_(): "BOOL", pa.string(): "TEXT"}


def write_table(
    address: Address, rows: pa.Table, replace: bool, sources: list[Address], optional: str = ""
) -> None:
    """A table with the same columns keeps its views, indexes and grants. No source is replaced.

    Columns whose names match `optional` may differ: the table gains them, or has them empty.
    """
    _refuse_query(address)
    with connected(address, writing=True) as connection:
        table = connection.created_as(address.table)
        rows = pa.table(list(map(connection.storable, rows.columns)), rows.column_names)
        old = _to_replace(connection, table, replace, sources)
        if old is None:
            connection.insert(table, rows, create=True)
        elif (fitted := _fitted(rows, old, optional)) is not None:
            _refill(connection, table, fitted, old)
        else:
            _drop(connection, table, sources)
            connection.insert(table, rows, create=True)
            current_progress().note(
                f"{address.name} had other columns, so it is made anew, with no indexes or grants."
            )
        connection.commit()


def _refill(connection: Connection, table: list[str], rows: pa.Table, old: pa.Schema) -> None:
    name = connection.quoted(table)
    added = [column for column in rows.schema if column.name not in old.names]
    if added and not connection.can_undo_drop:
        raise _cannot_change(connection.address)
    for column in added:
        declared = f"{connection.quoted([column.name])} {_ADDED_AS[column.type]}"
        connection.execute(f"ALTER TABLE {name} ADD COLUMN {declared}")
    for statement in connection.emptying(name):
        connection.execute(statement)
    connection.insert(table, rows, create=False)


def check_destination(address: Address, column: str, replace: bool, sources: list[Address]) -> None:
    """Try what `write_table` would do with rows that have this column, and roll that back."""
    _refuse_query(address)
    if address.scheme in FILE_SCHEMES and not os.path.exists(address.path):
        check_writable(address.path)
        return
    with connected(address, writing=True) as connection:
        table = connection.created_as(address.table)
        old = _to_replace(connection, table, replace, sources)
        if old is not None and column in old.names:
            *_, delete = connection.emptying(connection.quoted(table))
            connection.execute(f"{delete} WHERE 1 = 0")
            return
        if old is not None:
            # A query that is about to be read for the first time is left to `write_table`.
            _drop(connection, table, list(filter(_may_run, sources)))
        if connection.can_undo_drop:
            connection.insert(table, pa.table({column: pa.array([], pa.int64())}), create=True)


def _refuse_query(address: Address) -> None:
    if address.query is not None:
        raise InputError(f"Cannot write {address.name}: it is a query. Name a table after the #.")


def _to_replace(
    connection: Connection, table: list[str], replace: bool, sources: list[Address]
) -> pa.Schema | None:
    """The columns of the table that is there, if one is and it may be replaced."""
    address = connection.address
    if (old := _columns(connection, connection.quoted(table))) is None:
        return None
    for source in _beside(address, sources):
        if source.query is None and _alike(connection.created_as(source.table), table):
            raise _is_source(address)
    if not replace:
        raise InputError(
            f"{address.name} exists. To replace it, give --replace, or replace=True in Python."
        )
    return old


def _columns(connection: Connection, relation: str) -> pa.Schema | None:
    """None if it can't be read, which undoes all that the transaction has done.

    The database itself looks for it, since only that knows whether case matters.
    """
    with suppress(Exception):
        return connection.schema(relation)
    connection.start_again()
    return None


def _beside(address: Address, sources: list[Address]) -> list[Address]:
    """Those that may be in the same database. Hosts are not compared, as one has many names."""
    found = [source for source in sources if source.scheme == address.scheme]
    if address.scheme in FILE_SCHEMES:
        present = [source for source in found if os.path.exists(source.path)]
        return [source for source in present if os.path.samefile(source.path, address.path)]
    return [each for each in found if not address.path or each.path in ("", address.path)]


def _alike(first: list[str], second: list[str]) -> bool:
    """In as many parts as both names have."""
    parts = zip(reversed(first), reversed(second), strict=False)
    return all(one.casefold() == other.casefold() for one, other in parts)


def _is_source(address: Address) -> InputError:
    return InputError(
        f"Cannot write {address.name}: the rows are read from that table. Name another."
    )


def _drop(connection: Connection, table: list[str], sources: list[Address]) -> None:
    """A query or a view that can be read only until then is one that reads this table."""
    address = connection.address
    if not connection.can_undo_drop:
        raise _cannot_change(address)
    beside = _beside(address, sources)
    if not all(map(_may_run, beside)):
        raise InputError(
            f"Cannot replace {address.name}: it has other columns, and the store names a query that"
            " may read it, which you have not run on this machine. Drop it yourself, or name"
            " another."
        )
    relations = map(connection.relation, beside)
    readable = [each for each in relations if _columns(connection, each) is not None]
    connection.execute(f"DROP TABLE {connection.quoted(table)}")
    if any(_columns(connection, each) is None for each in readable):
        raise _is_source(address)


def _may_run(source: Address) -> bool:
    """A query may come from another's store, and this connection is free to write."""
    return source.query is None or is_own(source)


def _cannot_change(address: Address) -> InputError:
    return InputError(
        f"Cannot replace {address.name}: it has other columns, and this database may be unable"
        " to change those within a transaction. Drop it yourself, or name another."
    )


def _fitted(rows: pa.Table, old: pa.Schema, optional: str) -> pa.Table | None:
    """The rows in the old table's order of columns and widths of numbers, if they suit it."""
    if not all(re.fullmatch(optional, name) for name in {*old.names} ^ {*rows.column_names}):
        return None
    columns = {}
    for name, arrow_type in zip(old.names, old.types, strict=True):
        if name not in rows.column_names:
            continue
        column = rows[name]
        if column.type != arrow_type and not any(
            has(column.type) and has(arrow_type) for has in _FAMILIES
        ):
            return None
        if pa.types.is_integer(arrow_type) or pa.types.is_floating(arrow_type):
            try:
                column = column.cast(arrow_type)
            except pa.ArrowInvalid:
                return None
        columns[name] = column
    added = {name: rows[name] for name in rows.column_names if name not in columns}
    return pa.table(columns | added)
