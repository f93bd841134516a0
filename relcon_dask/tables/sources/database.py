"""A database's table or query as columns, in an order that depends only on the cells."""

from collections.abc import Generator, Iterator
from contextlib import closing, suppress
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.databases import Address, Connection, connected
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables import cells, parts
from relcon_dask.tables.columnar import from_columns
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.ids import ID_NAME
from relcon_dask.tables.options import Names, Options, distinct_names
from relcon_dask.tables.picking import find_id_column, find_outcomes, pick_columns
from relcon_dask.tables.streams import in_parts, streamed_once
from relcon_dask.tables.table import Table
from relcon_dask.wording import quoted

_DAY = 86_400  # seconds
_FIRST_DAY, _LAST_DAY = -719_162, 2_932_897  # of the years 1 to 9999, from 1970
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INTERVAL = np.dtype([("months", "<i4"), ("days", "<i4"), ("nanoseconds", "<i8")])
_FETCHES = 16  # for the cells of a part, which as Python objects would take many times the room


class _Roles(NamedTuple):
    ids: list[str]  # the columns that may hold them
    unused: set[str]
    order: list[str]


def open_database(address: Address, options: Options) -> Table:
    with closing(_parts(address, options)) as stream:
        source = streamed_once(Location(address.url, address.name), stream, options)
    table = from_columns(replace(source, needs_exact_ids=True), options)
    notes = list(table.notes)
    if table.ids is None:
        notes.append(
            f"{table.name} has no ids, so its rows are numbered in the order of their cells. To"
            " join the labels to it, name an id column."
        )
    return replace(table, file=address.url, notes=notes)


def _parts(address: Address, options: Options) -> Generator[pa.Table, None, None]:
    with connected(address) as connection:
        schema = connection.schema(connection.relation(address))
        roles = _roles(distinct_names(schema.names, address.name), options, address.name)
        n_rows = max(1, parts.PART_CELLS // _FETCHES // len(schema))
        sql = _query(connection, schema, roles)
        with closing(connection.batches(sql, n_rows, cells.from_objects)) as batches:
            for table in _tables(batches, connection.has_typed_columns):
                columns = [
                    _converted(column.combine_chunks(), field, roles, address.name)
                    for column, field in zip(table.columns, schema, strict=True)
                ]
                yield pa.table(columns, schema.names)


def _roles(names: list[str], options: Options, table: str) -> _Roles:
    """Outcomes come last in the order, so that they never decide which row is which."""
    id_column = find_id_column(options, names, named=True, table=table)
    outcomes = find_outcomes(options, names, named=True, table=table)
    outcomes = [name for name in outcomes if name in names]
    fitted = options.encoding
    is_inferred = options.id_column is None and fitted is not None and fitted.id_is_inferred
    used, _ = pick_columns(
        options, names, named=True, table=table, id_column=id_column, outcomes=outcomes
    )
    unused = set(names) - {id_column, *used, *outcomes}
    if id_column is not None and not is_inferred:
        return _Roles([id_column], unused, order=[id_column])  # ids that repeat are refused

    # By the options, and not by what was made of them, so that a run's table opens as it first did.
    others = [name for name in names if name not in outcomes]
    id_like = [name for name in others if ID_NAME.fullmatch(name)]
    picked, dropped = _loosely(options.columns, names), _loosely(options.drop_columns, [])
    rest = sorted(others, key=lambda name: loose(name) not in picked - dropped)
    return _Roles(id_like, unused, order=list(dict.fromkeys([*id_like, *rest, *outcomes])))


def _loosely(names: Names | None, default: list[str]) -> set[str]:
    return {loose(str(name)) for name in np.ravel(default if names is None else names)}


def _query(connection: Connection, schema: pa.Schema, roles: _Roles) -> str:
    selected = ", ".join(connection.selected(each, each.name in roles.ids) for each in schema)
    places = (schema.get_field_index(name) + 1 for name in roles.order)
    order = ", ".join(f"{place}{connection.sort_suffix}" for place in places)
    return f"SELECT {selected} FROM {connection.relation(connection.address)} ORDER BY {order}"


def _tables(batches: Iterator[pa.RecordBatch], typed: bool) -> Iterator[pa.Table]:
    """Parts of the usual size. Unless the columns are `typed`, no two batches can be joined."""
    if not typed:
        yield from (pa.Table.from_batches([batch]) for batch in batches)
    elif (first := next(filter(len, batches), None)) is not None:
        row_cells = max(first.num_columns, first.nbytes // len(first) // 8)  # lists, long texts
        yield from in_parts(chain([first], batches), max(1, parts.PART_CELLS // 4 // row_cells))


def _converted(column: pa.Array, meant: pa.Field, roles: _Roles, table: str) -> pa.Array:
    """In the type that a Parquet file would have."""
    if isinstance(column, pa.ExtensionArray) and column.storage.type == pa.string():
        column = column.storage
    if column.type == pa.string() and meant.type == pa.uuid():
        return uuids(column) if meant.name in roles.ids else column
    if column.type == pa.string() and pa.types.is_decimal(meant.type):
        with suppress(pa.ArrowInvalid):  # its digits serve, if it is not whole
            return column.cast(meant.type)
    endless = _endless(column)
    if endless.any():
        if meant.name not in roles.unused:
            raise InputError(
                f"{table}: column {quoted(meant.name)} holds infinity, or a time beyond the years 1"
                " to 9999. Drop the column, or read a query that makes those cells NULL."
            )
        column = column.take(pa.array(np.arange(len(column)), mask=endless))
    return _durations(column) if pa.types.is_interval(column.type) else column


def _endless(column: pa.Array) -> np.ndarray:
    """Drivers give an infinite time as some number that is far out."""
    if pa.types.is_interval(column.type):
        far = np.abs(_intervals(column)["months"].astype(np.int64)) > 12 * 9999
        return far & cells.flags(column.is_valid())
    if column.type == pa.date32():
        days = column.cast(pa.int32()).fill_null(0).to_numpy()
        return (days < _FIRST_DAY) | (days >= _LAST_DAY)
    if pa.types.is_timestamp(column.type):
        ticks = column.cast(pa.int64()).fill_null(0).to_numpy()
        days = ticks // (_DAY * _PER_SECOND[column.type.unit])
        return (days < _FIRST_DAY) | (days >= _LAST_DAY) | (np.abs(ticks) == 2**63 - 1)
    return np.zeros(len(column), bool)


def _intervals(column: pa.Array) -> np.ndarray:
    return np.frombuffer(column.buffers()[1], _INTERVAL, len(column), column.offset * 16)


def _durations(column: pa.Array) -> pa.Array:
    """A month is 30 days, as it is where a database compares intervals."""
    own = _intervals(column)
    days = 30 * own["months"].astype(np.int64) + own["days"]
    microseconds = days * _DAY * 10**6 + own["nanoseconds"] // 1000
    return pa.array(microseconds, pa.duration("us"), mask=cells.flags(column.is_null()))


def uuids(text: pa.Array) -> pa.Array:
    """From their usual spelling."""
    raw = [each and bytes.fromhex(each) for each in pc.replace_substring(text, "-", "").to_pylist()]
    return pa.array(raw, pa.binary(16)).cast(pa.uuid())
