"""Tables from pandas and Dask data frames."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.inputs.columnar import from_columns
from relcon_dask.inputs.options import Options, distinct_names, made_up_names
from relcon_dask.inputs.parts import Part, Source
from relcon_dask.inputs.table import Table, task
from relcon_dask.wording import quoted


def from_pandas(frame: pd.DataFrame, options: Options) -> Table:
    """An index of distinct text gives the ids. One of integers does so only when asked."""
    index, notes = frame.index, []
    names, named = _names(frame)
    label = str(index.name or "index")
    is_text = index.inferred_type == "string" and index.is_unique
    fitted_ids = options.encoding is not None and options.encoding.id_column == label
    if options.id_column is None and label not in names and (is_text or fitted_ids):
        options = replace(options, id_column=label)
        notes.append("Took the ids from the data frame's index.")
    from_index = options.id_column == label and label not in names
    table = _table(
        names, named, label if from_index else None, options, notes,
        lambda wanted: [_part(frame, names, wanted)],
    )  # fmt: skip
    ambiguous = index.dtype.kind in "iuf" and not np.array_equal(index, np.arange(len(index)))
    return replace(table, ambiguous_index=ambiguous and table.ids is None)


def from_dask_frame(frame: Any, options: Options) -> Table:
    """Partitions stay on the workers. The index gives the ids only when asked."""
    names, named = _names(frame)
    label = str(frame.index.name or "index")
    from_index = options.id_column == label and label not in names
    partitions = frame.to_delayed()
    table = _table(
        names, named, label if from_index else None, options, [],
        lambda wanted: [task(_part, p, names=names, wanted=wanted) for p in partitions],
    )  # fmt: skip
    if table.ids is not None or frame.index.dtype.kind not in "iuf":
        return table
    # Dask's readers number each partition from 0, which names no row; other indexes might.
    firsts = task(_are_positions, *(task(_index_run, p) for p in partitions))
    return replace(table, ambiguous_index=not firsts.compute())


def _index_run(frame: pd.DataFrame) -> tuple[float, int]:
    """Where the index starts if it counts up by one (else NaN), and its length."""
    index = frame.index.to_numpy()
    return (index[0] if len(index) and (np.diff(index) == 1).all() else np.nan), len(index)


def _are_positions(*runs: tuple[float, int]) -> bool:
    starts, sizes = np.array([run for run in runs if run[1]]).T
    return bool((starts == 0).all() or (starts == np.cumsum(sizes) - sizes).all())


def _table(
    names: list[str], named: bool, index: str | None, options: Options, notes: list[str], parts: Any
) -> Table:
    names = names if index is None else [*names, index]
    source = Source("X", names, named, parts, lambda _, __, row: f"X, row {row}", notes)
    return from_columns(source, options)


def _names(frame: Any) -> tuple[list[str], bool]:
    if list(frame.columns) == list(range(len(frame.columns))):
        return made_up_names(len(frame.columns)), False
    return distinct_names([str(name) for name in frame.columns], "X"), True


def _part(frame: pd.DataFrame, names: list[str], wanted: list[str]) -> Part:
    series = (
        dict(zip(names, (column for _, column in frame.items()), strict=True)) if wanted else {}
    )
    return Part(
        len(frame), {name: to_arrow(series.get(name, frame.index), name) for name in wanted}
    )


def _text(cell: Any) -> str:
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def to_arrow(column: pd.Series | pd.Index, name: str) -> pa.Array:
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
    except (pa.ArrowException, OverflowError):
        array = pa.array([None if pd.isna(cell) is True else _text(cell) for cell in column])
    return array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
