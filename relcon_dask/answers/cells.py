"""A row's encoded cells, known by their columns' names so that they outlive their table."""

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relcon_dask.inputs import Encoding
from relcon_dask.numerics.rows import Rows, row_hashes

# A row's cells that are not 0. NaN is a blank.
CELLS = pa.large_list(pa.struct([("column", pa.int32()), ("value", pa.float64())]))


def cell_hashes(rows: Rows, keys: np.ndarray) -> np.ndarray:
    """A uint64 for each row, whatever the order of its columns, which have these `Encoding.keys`.

    Values count to seven digits, since a new export may print them with fewer than the last.
    """
    with np.errstate(over="ignore"):
        return row_hashes(rows.astype(np.float32), keys)[:, 0]


def packed(rows: Rows) -> pa.Array:
    found = sparse.csr_array(rows)
    entries = pa.StructArray.from_arrays(
        [pa.array(found.indices, pa.int32()), pa.array(found.data, pa.float64())],
        fields=list(CELLS.value_type),
    )
    return pa.LargeListArray.from_arrays(found.indptr.astype(np.int64), entries, CELLS)


def unpacked(cells: pa.Array, width: int) -> sparse.csr_array:
    """A row whose cells were not kept is all 0."""
    entries, lengths = cells.flatten(), cells.value_lengths().fill_null(0).to_numpy()
    values, columns = (entries.field(name).to_numpy().copy() for name in ("value", "column"))
    return sparse.csr_array((values, columns, np.r_[0, np.cumsum(lengths)]), (len(cells), width))


def shared_columns(old: Encoding, new: Encoding) -> tuple[np.ndarray, np.ndarray]:
    """The encoded columns that both have: their places in the old, and in the new."""
    places = pd.Index(old.keys).get_indexer(new.keys)
    return places[places >= 0], np.flatnonzero(places >= 0)


def translated(rows: sparse.csr_array, old: Encoding, new: Encoding, dense: bool) -> Rows:
    """The rows as `new` encodes them. If dense, they are blank in any column that `old` lacked."""
    then, now = shared_columns(old, new)
    kept = rows[:, then]
    found = sparse.csr_array(
        (kept.data, now[kept.indices], kept.indptr), (kept.shape[0], new.width)
    )
    if not dense:
        return found
    values = found.toarray()
    values[:, ~np.isin(new.origins, new.origins[now])] = np.nan
    return values
