"""Tables from arrays of numbers: NumPy, SciPy sparse, Zarr and Dask."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array

from relcon_dask.errors import InputError
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.options import Options, made_up_names, pick_columns
from relcon_dask.inputs.table import Block, Table, median, sample_rows, spans, task
from relcon_dask.wording import count, listed

SCAN_CELLS = 2**22  # how much of an array one check holds


@dataclass(frozen=True)
class Cleaner:
    """Turns raw rows into a block: the chosen columns, as floats, all finite."""

    name: str
    keep: np.ndarray | None  # column positions; None for all
    imputes: bool = False  # whether what is not finite becomes NaN, or is refused
    checks: bool = True

    def __call__(self, rows: Any, start: int) -> Any:
        rows = sparse.csr_array(rows) if sparse.issparse(rows) else np.asarray(rows)
        if self.keep is not None:
            rows = rows[:, self.keep]
        dtype = np.float32 if rows.dtype.kind == "f" and rows.dtype.itemsize <= 4 else np.float64
        if sparse.issparse(rows):
            rows = rows.astype(dtype, copy=True)
            rows.sum_duplicates()
        else:
            rows = np.ascontiguousarray(rows, dtype)
        return self._mended(rows, start) if self.checks and _count_bad(rows) else rows

    def _mended(self, rows: Any, start: int) -> Any:
        rows = rows.copy()
        if sparse.issparse(rows):
            values, bad = rows.data, np.flatnonzero(~np.isfinite(rows.data))
            row, column = np.searchsorted(rows.indptr, bad, side="right") - 1, rows.indices[bad]
        else:
            values, bad = rows.reshape(-1), np.flatnonzero(~np.isfinite(rows))
            row, column = np.divmod(bad, rows.shape[1])
        if not self.imputes:
            what = "NaN" if np.isnan(values[bad[0]]) else "infinity"
            position = column[0] if self.keep is None else self.keep[column[0]]
            raise InputError(
                f"{self.name} contains {what} in row {start + row[0]}, column {position} (counting "
                'from 0). Correct it, or set missing="impute" to use the column\'s median.'
            )
        values[bad] = np.nan
        return rows


def _count_bad(rows: Any) -> int:
    values = rows.data if sparse.issparse(rows) else rows
    return int(values.size - np.count_nonzero(np.isfinite(values)))


def from_memory(source: Any, options: Options, name: str = "X") -> Table:
    """A table from anything that scikit-learn takes as an array. It is checked at once."""
    if np.ma.isMaskedArray(source):
        source = np.ma.filled(source.astype(np.float64), np.nan)
    if not (isinstance(source, np.ndarray) and _is_plain(source) and type(source) is not np.matrix):
        try:
            source = check_array(source, accept_sparse="csr", ensure_all_finite=False)
            if source.dtype.kind == "O":  # a list that holds None
                source = source.astype(np.float64)
        except ValueError as error:
            raise InputError(f"{name}: {error}") from error
    _check_shape(source, name)

    def cut(clean: Cleaner, max_rows: int) -> list[Block]:
        return [
            Block(start, stop, task(clean, rows=source[start:stop], start=start))
            for start, stop in spans([source.shape[0]], max_rows)
        ]

    def scan(clean: Cleaner) -> int:
        step = source.shape[0] if sparse.issparse(source) else _scan_rows(source)
        return sum(_count_bad(clean(source[a:b], a)) for a, b in spans([source.shape[0]], step))

    table, clean = _table(source, options, name, cut, source.__getitem__, scan)
    if not clean.imputes:
        scan(clean)
    if sparse.issparse(source):
        return replace(table, held_bytes=source.data.nbytes + source.indices.nbytes)
    return replace(table, held_bytes=0 if isinstance(source, np.memmap) else source.nbytes)


def from_stored(array: Any, options: Options, name: str, paths: list[str]) -> Table:
    """A table from an array that workers slice for themselves. Blocks are checked when read."""
    _check_shape(array, name)
    n_rows, chunk = array.shape[0], getattr(array, "chunks", array.shape)[0]
    sizes = np.diff(np.r_[0:n_rows:chunk, n_rows]).tolist()

    def cut(clean: Cleaner, max_rows: int) -> list[Block]:
        return [
            Block(start, stop, task(_read, array=array, start=start, stop=stop, clean=clean))
            for start, stop in spans(sizes, max_rows)
        ]

    def take(rows: np.ndarray) -> np.ndarray:
        runs = np.split(rows, np.flatnonzero(np.diff(rows) > 1) + 1)
        pieces = [array[int(run[0]) : int(run[-1]) + 1] for run in runs]
        return sparse.vstack(pieces) if sparse.issparse(pieces[0]) else np.vstack(pieces)

    decoded = min(chunk, n_rows) if hasattr(array, "chunks") else 0
    return replace(_table(array, options, name, cut, take)[0], paths=paths, chunk_rows=decoded)


def _read(array: Any, start: int, stop: int, clean: Cleaner) -> np.ndarray:
    try:
        rows = array[start:stop]
    except (OSError, RuntimeError, ValueError) as error:
        raise InputError(f"{clean.name}: cannot read rows {start} to {stop}: {error}") from error
    return clean(rows, start)


def from_dask(array: da.Array, options: Options, name: str = "X") -> Table:
    """A table from a Dask array, of NumPy or SciPy chunks. Blocks are checked when computed."""
    if np.isnan(array.shape).any():
        array = array.copy().compute_chunk_sizes()
    _check_shape(array, name)

    def cut(clean: Cleaner, max_rows: int) -> list[Block]:
        # Rechunking first keeps a tall, column-chunked array from ever being whole in one task.
        ranges = spans(array.chunks[0], max_rows)
        rows = array.rechunk((tuple(b - a for a, b in ranges), -1), method="tasks")
        parts = rows.to_delayed().ravel()
        return [
            Block(start, stop, task(clean, part, start=start))
            for (start, stop), part in zip(ranges, parts, strict=True)
        ]

    table = _table(array, options, name, cut, lambda rows: array[rows].compute())[0]
    return replace(table, is_sparse=sparse.issparse(da.utils.meta_from_array(array)))


def _table(
    array: Any,
    options: Options,
    name: str,
    cut: Callable[[Cleaner, int], list[Block]],
    take: Callable[[np.ndarray], Any],
    scan: Callable[[Cleaner], int] | None = None,
) -> tuple[Table, Cleaner]:
    if options.id_column is not None:
        raise InputError(f"{name} is an array, which has no id column. Use a data frame or a CSV.")
    names = made_up_names(array.shape[1])
    picked, notes = pick_columns(options, names, False, name)
    encoding = options.encoding or Encoding(tuple(picked), tuple(names))
    if encoding.levels:
        raise InputError(
            f"The fitted table had text in {listed(list(encoding.levels))}, but {name} is an array "
            "of numbers. Give a data frame or a file with the same columns."
        )
    clean = Cleaner(name, None if picked == names else np.array([int(n[1:]) for n in picked]))
    n_bad = 0
    if options.missing == "impute":
        raw = replace(clean, checks=False)
        if encoding.fills is None:
            encoding = replace(encoding, fills=_medians(raw(take(sample_rows(array.shape[0])), 0)))
        clean = replace(clean, imputes=True)
        if scan is None:
            counts = [task(_count_bad, block.data) for block in cut(raw, _scan_rows(array))]
        if n_bad := scan(raw) if scan else sum(dask.compute(*counts)):
            notes.append(f"Filled {count(n_bad, 'NaN or infinite cell')} with the column's median.")

    def original(rows: np.ndarray, wanted: list[str]) -> pd.DataFrame:
        found = Cleaner(name, np.array([int(n[1:]) for n in wanted]), checks=False)(take(rows), 0)
        return pd.DataFrame(found.toarray() if sparse.issparse(found) else found, columns=wanted)

    table = Table(
        array.shape[0], encoding, partial(cut, clean), original, sparse.issparse(array),
        notes=notes, name=name, has_gaps=n_bad > 0,
    )  # fmt: skip
    return table, clean


def _medians(sample: Any) -> tuple[float, ...]:
    if not sparse.issparse(sample):
        return tuple(map(median, sample.T))
    sample = sample.tocsc()
    fills = np.zeros(sample.shape[1])
    for column in np.flatnonzero(np.diff(sample.indptr)):
        stored = sample.data[sample.indptr[column] : sample.indptr[column + 1]]
        fills[column] = median(np.r_[stored, np.zeros(sample.shape[0] - len(stored))])
    return tuple(fills.tolist())


def _scan_rows(array: Any) -> int:
    return max(1, SCAN_CELLS // array.shape[1])


def _is_plain(array: Any) -> bool:
    return len(array.shape) == 2 and 0 not in array.shape and array.dtype.kind in "biuf"


def _check_shape(array: Any, name: str) -> None:
    if not _is_plain(array):
        raise InputError(
            f"{name}: expected a 2D array of real numbers with at least one row and one column, "
            f"got shape {tuple(array.shape)} and dtype {array.dtype}."
        )
