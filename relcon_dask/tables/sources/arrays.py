"""Tables from arrays of numbers: NumPy, SciPy sparse, Dask, and those that are read in slices."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import dask
import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.guided.layout import MEASURE
from relcon_dask.locations import Location
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.medians import medians
from relcon_dask.tables.options import Options, made_up_names
from relcon_dask.tables.parts import PART_CELLS, computed, task
from relcon_dask.tables.picking import pick_columns
from relcon_dask.tables.table import RowBlock, Table, spans
from relcon_dask.wording import count, listed


def from_memory(
    source: Any, options: Options, name: str = "X", names: Sequence[str] | None = None
) -> Table:
    """A table from a Dask array, or from anything that scikit-learn takes as an array."""
    if _is_lazy(source):
        from dask.array.utils import meta_from_array  # slow to import, unless it already is

        if np.isnan(source.shape).any():
            source = source.copy().compute_chunk_sizes()
        return _table(source, options, name, names, sparse.issparse(meta_from_array(source)))
    if not isinstance(source, np.ndarray) or not _is_plain(source) or type(source) is np.matrix:
        from sklearn.utils import check_array  # slow to import, and few inputs need it

        try:
            source = np.ma.filled(source, np.nan) if np.ma.isMaskedArray(source) else source
            source = check_array(source, accept_sparse="csr", ensure_all_finite=False)
            if source.dtype.kind == "O":  # a list that holds None
                source = source.astype(np.float64)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error
    is_sparse = sparse.issparse(source)
    table = _table(source, options, name, names, is_sparse)
    if isinstance(source, np.memmap):
        return table
    buffers = [source.data, source.indices] if is_sparse else [source]
    return replace(table, held_bytes=sum(each.nbytes for each in buffers))


def from_stored(
    array: Any, options: Options, name: str, url: str | None, names: Sequence[str] | None = None
) -> Table:
    """A table from an array that is read in slices: by the workers, unless it is small."""
    _check_shape(array, name)
    n_rows = array.shape[0]
    if array.nbytes <= locations.SMALL_BYTES:
        return from_memory(_slice(array, 0, n_rows, name), options, name, names)
    table = _table(array, options, name, names, getattr(array, "is_sparse", False))
    chunk_rows = min(array.chunks[0], n_rows) if hasattr(array, "chunks") else 0
    return replace(table, paths=[url] if url else [], chunk_rows=chunk_rows)


def _is_lazy(array: Any) -> bool:
    """Whether it is a Dask array."""
    return dask.is_dask_collection(array) and hasattr(array, "rechunk")


def _is_held(array: Any) -> bool:
    return isinstance(array, np.ndarray) or sparse.issparse(array)


def _slice(array: Any, start: int, stop: int, name: str) -> Any:
    with Location("", f"rows {start} to {stop} of {name}").explained():
        return array[start:stop]


def _pieces(array: Any, max_rows: int, name: str) -> list[tuple[int, int, Any]]:
    """Each block's start and stop, and its rows or a task for them."""
    if _is_lazy(array):
        # Rechunking first keeps a tall, column-chunked array from ever being whole in one task.
        ranges = spans(array.chunks[0], max_rows)
        rows = array.rechunk((tuple(b - a for a, b in ranges), -1), method="tasks")
        return [(*span, part) for span, part in zip(ranges, rows.to_delayed().flat, strict=True)]
    n_rows, chunk = array.shape[0], getattr(array, "chunks", array.shape)[0]
    ranges = spans(np.diff(np.r_[0:n_rows:chunk, n_rows]).tolist(), max_rows)
    read = _slice if _is_held(array) else partial(task, _slice)
    return [(a, b, read(array, a, b, name)) for a, b in ranges]


def _take(array: Any, rows: np.ndarray, name: str) -> Any:
    if _is_held(array):
        return array[rows]
    if _is_lazy(array):
        return array[rows].compute()
    # A read decodes a whole chunk, so it takes all the rows that are wanted of that chunk.
    breaks = np.diff(rows // array.chunks[0]) if hasattr(array, "chunks") else np.diff(rows) - 1
    runs = np.split(rows, np.flatnonzero(breaks) + 1)
    found = [_slice(array, int(run[0]), int(run[-1]) + 1, name)[run - run[0]] for run in runs]
    return (sparse.vstack if sparse.issparse(found[0]) else np.vstack)(found)


def _table(
    array: Any, options: Options, name: str, given_names: Sequence[str] | None, is_sparse: bool
) -> Table:
    """An array that the driver holds is checked at once, and any other as its blocks are read."""
    _check_shape(array, name)
    if options.id_column is not None:
        raise InputError(f"{name} is an array, which has no id column. Use a data frame or a CSV.")
    if options.column_kinds and options.encoding is None:
        raise InputError(f"{name} is an array of numbers. For column_kinds, give a data frame.")
    (n_rows, width), named = array.shape, given_names is not None
    names = made_up_names(width) if given_names is None else list(given_names)
    picked, notes = pick_columns(options, names, named, name)
    encoding = options.encoding or Encoding(tuple(picked), tuple(names), named)
    if wide := [column for column, kind in encoding.kinds.items() if kind.roles != [MEASURE]]:
        raise InputError(
            f"The fitted table had text or lists in {listed(wide)}, but {name} is an array of"
            " numbers. Give a data frame or a file with the same columns."
        )
    keep = None if picked == names else pd.Index(names).get_indexer(picked)
    clean = partial(_clean, keep=keep, name=name, imputes=options.missing == "impute")

    def cut(max_rows: int) -> list[RowBlock]:
        pieces = _pieces(array, max_rows, name)
        return [RowBlock(a, b, task(clean, rows, start=a)) for a, b, rows in pieces]

    n_gaps, held = 0, _is_held(array)
    if held or options.missing == "impute":
        step = n_rows if held and is_sparse else max(1, PART_CELLS // width)
        blocks = [block.data for block in cut(step)]
        counts = computed([task(_count, block) for block in blocks], held)
        n_gaps, stored = map(sum, zip(*counts, strict=True))
    if options.missing == "impute" and encoding.fills is None:
        # A sparse column's median is 0 unless half of its cells are stored.
        busy, fills = np.flatnonzero(2 * stored >= n_rows), np.zeros(len(picked))
        if len(busy):
            dense = [task(_columns, block, columns=busy) for block in blocks]
            fills[busy] = medians(dense, held)
        encoding = replace(encoding, fills=tuple(fills.tolist()))
    if n_gaps:
        gaps = count(n_gaps, "NaN or infinite cell")
        notes.append(f"Took {gaps} for blank.")

    def original(rows: np.ndarray, wanted: list[str]) -> pd.DataFrame:
        found = _floats(_take(array, rows, name), None)
        return pd.DataFrame(_dense(found, pd.Index(names).get_indexer(wanted)), columns=wanted)

    return Table(
        n_rows=n_rows,
        encoding=encoding,
        cut=cut,
        take=original,
        is_sparse=is_sparse,
        notes=notes,
        name=name,
        has_gaps=n_gaps > 0,
    )


def _floats(rows: Any, keep: np.ndarray | None) -> Any:
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asanyarray(rows)
    rows = rows if keep is None else rows[:, keep]
    dtype = np.float32 if rows.dtype.kind == "f" and rows.dtype.itemsize <= 4 else np.float64
    if not sparse.issparse(rows):
        return np.ascontiguousarray(np.ma.filled(rows.astype(dtype, copy=False), np.nan))
    rows = rows.astype(dtype, copy=True)
    rows.sum_duplicates()
    return rows


def _clean(rows: Any, start: int, keep: np.ndarray | None, name: str, imputes: bool) -> Any:
    """The chosen columns as floats. What is not finite becomes NaN, or is refused."""
    rows = _floats(rows, keep)
    if np.isfinite(rows.data if sparse.issparse(rows) else rows).all():
        return rows
    rows = rows.copy()
    values = rows.data if sparse.issparse(rows) else rows.reshape(-1)
    bad = np.flatnonzero(~np.isfinite(values))
    if imputes:
        values[bad] = np.nan
        return rows
    row, column = divmod(bad[0], rows.shape[1])
    if sparse.issparse(rows):
        row, column = np.searchsorted(rows.indptr, bad[0], side="right") - 1, rows.indices[bad[0]]
    raise InputError(
        f"{name} contains {'NaN' if np.isnan(values[bad[0]]) else 'infinity'} in row {start + row},"
        f" column {column if keep is None else keep[column]} (counting from 0). Correct it, or set"
        ' missing="impute" to take it for a blank.'
    )


def _count(rows: Any) -> tuple[int, np.ndarray]:
    """The missing cells, and each column's stored ones."""
    if sparse.issparse(rows):
        return int(np.isnan(rows.data).sum()), np.bincount(rows.indices, minlength=rows.shape[1])
    return int(np.isnan(rows).sum()), np.full(rows.shape[1], len(rows))


def _dense(rows: Any, columns: np.ndarray) -> np.ndarray:
    return rows[:, columns].toarray() if sparse.issparse(rows) else rows[:, columns]


def _columns(rows: Any, columns: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(_dense(rows, columns).T)


def _is_plain(array: Any) -> bool:
    return len(array.shape) == 2 and 0 not in array.shape and array.dtype.kind in "biuf"


def _check_shape(array: Any, name: str) -> None:
    if not _is_plain(array):
        raise InputError(
            f"{name}: expected a 2D array of real numbers with at least one row and one column, "
            f"got shape {tuple(array.shape)} and dtype {array.dtype}."
        )
