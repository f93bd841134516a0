"""Data frames as columns: pandas and Dask with their index, and all others through narwhals."""

from dataclasses import replace
from functools import partial
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.tables import cells, parts
from relcon_dask.tables.columnar import from_columns
from relcon_dask.tables.options import Options, distinct_names, made_up_names
from relcon_dask.tables.parts import Columns, Part, computed, select, task
from relcon_dask.tables.table import Table, spans
from relcon_dask.wording import quoted


def as_arrow(source: Any) -> pa.Table | None:
    """A polars, pyarrow, DuckDB or other frame as Arrow's. None if the source is not one."""
    frame = narwhals.from_native(source, pass_through=True)
    frame = frame.collect() if isinstance(frame, narwhals.LazyFrame) else frame
    if isinstance(frame, narwhals.DataFrame):
        wide = [
            n for n, kind in frame.schema.items() if kind in (narwhals.Int128, narwhals.UInt128)
        ]
        # Arrow has no such integers. Their digits read as numbers, and serve as ids.
        return frame.with_columns(narwhals.col(n).cast(narwhals.String) for n in wide).to_arrow()
    is_stream = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return pa.table(source) if is_stream else None


def arrow_columns(table: pa.Table, name: str) -> Columns:
    tables = [table[start:stop] for start, stop in _spans(table.shape)]
    names = distinct_names(table.column_names, name)
    types = dict(zip(names, table.schema.types, strict=True))
    return Columns(
        name, names, [partial(select, t) for t in tables], [*map(len, tables)], types=types
    )


def _spans(shape: tuple[int, int]) -> list[tuple[int, int]]:
    return spans([shape[0]], max(4096, parts.PART_CELLS // 4 // max(1, shape[1])))


def from_pandas(frame: Any, options: Options) -> Table:
    """A pandas index of distinct text gives the ids. Any other does so only when asked."""
    names, named = [str(name) for name in frame.columns], True
    if list(frame.columns) == list(range(len(names))):
        names, named = made_up_names(len(names)), False
    held, index, notes = isinstance(frame, pd.DataFrame), frame.index, []
    label = str(index.name or "index")
    if held and options.id_column is None and label not in names:
        fitted_ids = options.encoding is not None and options.encoding.id_column == label
        if fitted_ids or (index.inferred_type == "string" and index.is_unique):
            options = replace(options, id_column=label)
            notes.append("Took the ids from the data frame's index.")
    from_index = [label] if options.id_column == label and label not in names else []
    if held:
        partitions = [frame.iloc[start:stop] for start, stop in _spans(frame.shape)]
        pieces = [_part(partition, names) for partition in partitions]
    else:
        partitions = frame.to_delayed()
        pieces = [task(_part, partition, names=names) for partition in partitions]
    runs = computed([task(_index_run, partition) for partition in partitions], held)
    names, sizes = distinct_names([*names, *from_index], "X"), [size for _, size in runs]
    types = {
        name: pa.from_numpy_dtype(dtype)
        for name, dtype in zip(names, frame.dtypes, strict=False)
        if held and isinstance(dtype, np.dtype) and dtype.kind in "iuf" and dtype.itemsize <= 8
    }
    source = Columns(
        "X", names, parts=pieces, sizes=sizes, named=named, held=held, types=types, notes=notes
    )
    table = from_columns(source, options)
    if index.dtype.kind not in "iuf":
        return table
    # Dask's readers number each partition from 0, which names no row; other indexes might.
    starts, lengths = np.array([(start, size) for start, size in runs if size]).T
    positions = (starts == np.cumsum(lengths) - lengths).all() or not (held or starts.any())
    is_asked = table.ids is not None and not table.encoding.id_is_inferred
    return replace(table, ambiguous_index=not (positions or is_asked))


def _index_run(frame: pd.DataFrame) -> tuple[float, int]:
    """Where the index starts if it counts up by one, or else NaN; and its length."""
    index = frame.index.to_numpy()
    if len(index) and index.dtype.kind in "iuf" and (np.diff(index) == 1).all():
        return float(index[0]), len(index)
    return np.nan, len(index)


def _part(frame: pd.DataFrame, names: list[str]) -> Part:
    return partial(_columns, frame, {name: j for j, name in enumerate(names)})


def _columns(frame: pd.DataFrame, at: dict[str, int], wanted: list[str]) -> pa.Table:
    columns = {name: frame.iloc[:, at[name]] if name in at else frame.index for name in wanted}
    return pa.table({name: to_arrow(column, name) for name, column in columns.items()})


def to_arrow(column: pd.Series | pd.Index, name: Any) -> pa.Array:
    """A column in Arrow's form. Among mixed objects, each keeps its type."""
    if column.dtype.kind == "c":
        raise InputError(f"Complex data not supported: column {quoted(name)}.")
    if isinstance(column.dtype, pd.SparseDtype):
        column = pd.Series(np.asarray(column))
    elif isinstance(column.dtype, pd.PeriodDtype):
        column = pd.Series(column).dt.to_timestamp()
    elif isinstance(getattr(column.dtype, "categories", None), pd.IntervalIndex):  # from pandas.cut
        column = pd.Series(column).cat.rename_categories(str)
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError):
        return cells.from_objects(list(column))
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
