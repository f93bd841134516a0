"""A row's encoded cells, known by their columns' names so that they outlive their table."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from relcon_dask.numerics.rows import Rows, row_hashes
from relcon_dask.tables import Encoding
from relcon_dask.tables.encoding import loose

# A row's cells that are not 0. NaN is a blank.
CELLS = pa.large_list(pa.struct([("column", pa.int32()), ("value", pa.float64())]))


def cell_hashes(rows: Rows, keys: np.ndarray) -> np.ndarray:
    """A uint64 for each row, whatever the order of its columns, which have these `Encoding.keys`.

    Values count as float32, since a new export may print them with fewer digits than the last.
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


def unpacked(lists: pa.Array, width: int) -> sparse.csr_array:
    """A row whose cells were not kept is all 0."""
    entries, lengths = lists.flatten(), lists.value_lengths().fill_null(0).to_numpy()
    values, columns = (entries.field(name).to_numpy().copy() for name in ("value", "column"))
    return sparse.csr_array((values, columns, np.r_[0, np.cumsum(lengths)]), (len(lists), width))


def in_common(
    rows: sparse.csr_array, old: Encoding, new: Encoding
) -> tuple[sparse.csr_array, np.ndarray]:
    """The rows in those of the new encoded columns that they can fill, and the places of those."""
    parts = [*_recoded(rows, old, new), (rows, old.keys)]
    keys, first = np.unique(np.concatenate([keys for _, keys in parts]), return_index=True)
    places = np.append(first, -1)[pd.Index(keys).get_indexer(new.keys)]
    whole = sparse.hstack([part for part, _ in parts], format="csr") if parts[1:] else rows
    return whole[:, places[places >= 0]], np.flatnonzero(places >= 0)


def _recoded(
    rows: sparse.csr_array, old: Encoding, new: Encoding
) -> Iterator[tuple[sparse.csr_array, np.ndarray]]:
    """Columns that have another kind in each table. One stray word does that to yes and no."""
    names = {loose(name): name for name in old.columns} if old.kinds or new.kinds else {}
    for name, span in new.spans.items() if names else ():
        if (earlier := names.get(loose(name))) is None:
            continue
        then, now = old.kind(earlier), new.kind(name)
        differ = type(then) is not type(now) or (then != now and now.needs_fill)
        if differ and then.is_readable and now.is_readable:
            amounts = then.as_amounts(rows[:, old.spans[earlier]].toarray())
            values = now.expand(now.from_amounts(amounts), alone=len(new.columns) == 1)
            yield sparse.csr_array(values.T, dtype=np.float64), new.keys[span]


def translated(rows: sparse.csr_array, old: Encoding, new: Encoding, dense: bool) -> Rows:
    """The rows as `new` encodes them. If dense, they are blank in any column that `old` lacked."""
    kept, now = in_common(rows, old, new)
    found = sparse.csr_array(
        (kept.data, now[kept.indices], kept.indptr), (kept.shape[0], new.width)
    )
    if not dense:
        return found
    values = found.toarray()
    values[:, ~np.isin(new.origins, new.origins[now])] = np.nan
    return values
