"""A row's encoded cells, known by their columns' names so that they outlive their table."""

from collections.abc import Iterator
from typing import NamedTuple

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


class _Recoded(NamedTuple):
    cells: sparse.csr_array
    keys: np.ndarray
    is_exact: bool  # whether the new table is sure to have just these for the same cells


def in_common(
    rows: sparse.csr_array, old: Encoding, new: Encoding, exact: bool = False
) -> tuple[sparse.csr_array, np.ndarray]:
    """The rows in those of the new encoded columns that they can fill (exactly), and those."""
    parts = [*_recoded(rows, old, new), _Recoded(rows, old.keys, is_exact=True)]
    keys, first = np.unique(np.concatenate([part.keys for part in parts]), return_index=True)
    places = np.append(first, -1)[pd.Index(keys).get_indexer(new.keys)]
    for part in parts:
        if exact and not part.is_exact:
            places[np.isin(new.keys, part.keys)] = -1
    if exact:
        places[new.derived] = -1
    whole = sparse.hstack([part.cells for part in parts], format="csr") if len(parts) > 1 else rows
    return whole[:, places[places >= 0]], np.flatnonzero(places >= 0)


def _recoded(rows: sparse.csr_array, old: Encoding, new: Encoding) -> Iterator[_Recoded]:
    """Columns that have another kind in each table. One stray word does that to yes and no."""
    if not (old.kinds or new.kinds):
        return
    names = {loose(name): name for name in old.columns}
    for name, span in new.spans.items():
        if (earlier := names.get(loose(name))) is None:
            continue
        then, now = old.kind(earlier), new.kind(name)
        differ = type(then) is not type(now) or (then != now and now.needs_fill)
        if differ and then.is_readable and now.is_readable:
            before = rows[:, old.spans[earlier]].toarray()
            amounts = then.as_amounts(before)
            after = now.expand(now.from_amounts(amounts), alone=len(new.columns) == 1).T
            is_exact = np.all((now.as_amounts(after) == amounts) | then.blanks(before))
            yield _Recoded(
                sparse.csr_array(after, dtype=np.float64), new.keys[span], bool(is_exact)
            )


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
