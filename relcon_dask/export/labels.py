"""Send labels to a CSV file, a Parquet file or a database's table.

The last two get each name exactly, and the ids in the type that their source had.
"""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from relcon_dask import databases
from relcon_dask.databases import Address
from relcon_dask.locations import check_apart, check_writable, is_database, write_whole
from relcon_dask.results import Run
from relcon_dask.tables import Encoding, Table, cells, sheets
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.ids import without_points
from relcon_dask.tables.sources.database import uuids

Place = str | os.PathLike[str]
_PARQUET = ".parquet", ".parq", ".pq"
# The columns that only some labels have.
_OPTIONAL = r"strength|unusual|previous_cluster|name|level_\d+"
_UUID = r"^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$"


def inputs_of(run: Run) -> list[str]:
    """What labels must never be written over."""
    return [each for each in (run.store.url, *run.files) if each]


def check_destination(destination: Place, inputs: Sequence[Place], replace: bool = False) -> None:
    """Refuse now, and change nothing, what would be refused once the labels are there."""
    _check_apart(destination, inputs)
    if is_database(destination):
        databases.check_destination(Address.of(destination), "cluster", replace, _sources(inputs))
    else:
        check_writable(destination)


def write_run_labels(
    run: Run, destination: Place, replace: bool = False, lines: pd.DataFrame | None = None
) -> None:
    """The run's own, or other `lines` for its rows. Only a database's table needs `replace`."""
    frames = run.table_parts() if lines is None else [lines]
    _write(destination, frames, run, inputs_of(run), replace)


def write_new_labels(
    lines: pd.DataFrame,
    table: Table,
    destination: Place,
    replace: bool = False,
    inputs: Sequence[Place] = (),
) -> None:
    """The `lines` that were predicted for `table`. Its own source counts among the `inputs`."""
    _write(destination, [lines], table, [*inputs, *filter(None, [table.file])], replace)


def _write(
    destination: Place,
    frames: Iterable[pd.DataFrame],
    origin: Run | Table,
    inputs: Sequence[Place],
    replace: bool,
) -> None:
    _check_apart(destination, inputs)
    if is_database(destination):
        address = Address.of(destination)
        databases.write_table(address, _typed(frames, origin), replace, _sources(inputs), _OPTIONAL)
    elif os.fspath(destination).partition("?")[0].lower().endswith(_PARQUET):
        sink = pa.BufferOutputStream()
        pq.write_table(_typed(frames, origin), sink)
        write_whole(destination, [sink.getvalue()])
    else:
        sheets.write_labels(destination, frames)


def _check_apart(destination: Place, inputs: Sequence[Place]) -> None:
    """A table may go into the database file that another is read from."""
    if is_database(destination):
        inputs = [each for each in inputs if not is_database(each)]
    else:
        databases.refuse_bare_database(destination)
    check_apart(databases.files_of([destination]), databases.files_of(inputs))


def _sources(inputs: Sequence[Place]) -> list[Address]:
    return [Address.of(each) for each in inputs if is_database(each)]


def _typed(frames: Iterable[pd.DataFrame], origin: Run | Table) -> pa.Table:
    lines = pa.concat_tables(map(_as_arrow, frames))
    if origin.ids is None:
        return lines
    place = lines.num_columns - 1 if origin.encoding.id_is_inferred else 0  # see `label_table`
    heading = lines.column_names[place]
    if [name.lower() for name in lines.column_names].count(heading.lower()) > 1:
        heading += "_id"  # to most databases, Name is name
    ids = _as_they_were(origin.ids, _id_type(origin.encoding, origin.types))
    return lines.set_column(place, heading, ids)


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    """In types that are the same from part to part, and from month to month."""
    types = {"i": pa.int64(), "u": pa.int64(), "f": pa.float64(), "b": pa.bool_()}
    columns = {}
    for name, column in frame.items():
        found = pa.array(column, from_pandas=True)
        columns[name] = found.cast(types.get(column.dtype.kind, pa.string()))
    return pa.table(columns)


def _id_type(encoding: Encoding, types: dict[str, str]) -> pa.DataType:
    """`types` has Arrow's names for those of the ids and the dates, as the source spells them."""
    clustered = set(map(loose, encoding.columns))
    others = (kind for name, kind in types.items() if loose(name) not in clustered)
    name = types.get(encoding.id_column or "") or next(others, "string")
    if coded := re.fullmatch(r"dictionary<values=(.*), indices=.*", name):
        name = coded[1]
    if decimal := re.fullmatch(r"decimal(?:32|64|128)\((\d+), (\d+)\)", name):
        return pa.decimal128(int(decimal[1]), int(decimal[2]))
    if zoned := re.fullmatch(r"timestamp\[(\w+), tz=(.+)\]", name):
        return pa.timestamp(zoned[1], zoned[2])
    for kind in pa.uuid(), pa.binary(16):
        if name == str(kind):
            return kind
    is_plain = re.match(r"u?int\d|float|double|date32|timestamp", name)
    return pa.type_for_alias(name) if is_plain else pa.string()


def _as_they_were(ids: pa.Array, kind: pa.DataType) -> pa.Array:
    """Or as text, if any would change: a source's parts may differ in their types."""
    text = ids.cast(pa.string())
    if kind in (pa.uuid(), pa.binary(16)):
        return uuids(text).cast(kind) if cells.all_match(text, _UUID) else text
    if kind != pa.string():
        with suppress(pa.ArrowException):
            typed = text.cast(kind)
            if without_points(cells.id_text(typed)).equals(text):
                return typed
    return text
