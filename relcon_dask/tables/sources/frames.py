"""Data frames as columns: pandas and Dask with their index, and all others through narwhals."""

from dataclasses import replace
from functools import partial
from typing import Any

import narwhals
import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.tables import parts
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
        return frame.to_arrow()
    is_stream = hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema")
    return pa.table(source) if is_stream else None


def arrow_columns(table: pa.Table, name: str) -> Columns:
    pieces = [partial(select, table[start:stop]) for start, stop in _spans(table.shape)]
    return Columns(name, distinct_names(table.column_names, name), pieces)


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
    from_index = [label] * (options.id_column == label and label not in names)
    if held:
        pieces = [_part(frame.iloc[start:stop], names) for start, stop in _spans(frame.shape)]
    else:
        pieces = [task(_part, partition, names=names) for partition in frame.to_delayed()]
    names = distinct_names([*names, *from_index], "X")
    table = from_columns(Columns("X", names, pieces, named, held, notes=notes), options)
    if table.ids is not None or index.dtype.kind not in "iuf":
        return table
    # Dask's readers number each partition from 0, which names no row; other indexes might.
    partitions = [frame] if held else frame.to_delayed()
    runs = computed([task(_index_run, partition) for partition in partitions], held)
    starts, sizes = np.array([run for run in runs if run[1]]).T
    positions = (starts == 0).all() or (starts == np.cumsum(sizes) - sizes).all()
    return replace(table, ambiguous_index=not positions)


def _index_run(frame: pd.DataFrame) -> tuple[float, int]:
    """Where the index starts if it counts up by one, or else NaN; and its length."""
    index = frame.index.to_numpy()
    return float(index[0]) if len(index) and (np.diff(index) == 1).all() else np.nan, len(index)


def _part(frame: pd.DataFrame, names: list[str]) -> Part:
    return partial(_columns, frame, {name: j for j, name in enumerate(names)})


def _columns(frame: pd.DataFrame, at: dict[str, int], wanted: list[str]) -> pa.Table:
    columns = {name: frame.iloc[:, at[name]] if name in at else frame.index for name in wanted}
    return pa.table({name: to_arrow(column, name) for name, column in columns.items()})


def to_arrow(column: pd.Series | pd.Index, name: Any) -> pa.Array:
    """A column in Arrow's form. Mixed objects become text, which is read as a file's would be."""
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
        array = pa.array([None if pd.isna(cell) is True else _text(cell) for cell in column])
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array


def _text(cell: Any) -> str:
    cell = cell.tolist() if isinstance(cell, np.ndarray) else cell
    text = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    return text.encode(errors="replace").decode()
