"""Coarse-graining a sparse kernel over groups of nearby points, a block of rows at a time."""

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import NEGLIGIBLE, spanning_links

_SMALLEST_GROUP = 8


def links(
    rows: sparse.csr_array, start: int, cell_bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Spanning links of the rows' entries within a cell, and of all their entries."""
    own, lengths = np.arange(start, start + rows.shape[0], dtype=np.int32), np.diff(rows.indptr)
    cell = np.searchsorted(cell_bounds, own, side="right") - 1
    source, target, strong = np.repeat(own, lengths), rows.indices, rows.data > NEGLIGIBLE
    # The kernel is symmetric, so the entries left of the diagonal say it all.
    strong &= target < source
    inside = strong & (target >= np.repeat(cell_bounds[cell].astype(np.int32), lengths))
    return tuple(spanning_links(source[kept], target[kept]) for kept in (inside, strong))  # type: ignore[return-value]


def groups(cell_bounds: np.ndarray, piece: np.ndarray, component: np.ndarray) -> np.ndarray:
    """Each point's group, numbered by first point: its connected `piece` of its cell.

    A cell's small pieces share a group if they are of one `component` of the whole graph.
    """
    cell = np.repeat(np.arange(len(cell_bounds) - 1), np.diff(cell_bounds))
    first = np.unique(piece, return_index=True)[1]
    small = np.flatnonzero(np.bincount(piece) < _SMALLEST_GROUP)
    key = cell[first[small]] * len(piece) + component[first[small]]
    _, leader, same = np.unique(key, return_index=True, return_inverse=True)
    merged = np.arange(len(first))
    merged[small] = small[leader[same]]
    return np.unique(merged, return_inverse=True)[1].astype(np.int32)[piece]


def coarse_rows(
    rows: sparse.csr_array, start: int, counts: np.ndarray, group: np.ndarray, n_groups: int
) -> sparse.csr_array:
    """Σ c_i K_ij c_j over the points of each pair of groups, for the groups of these rows."""
    own = slice(start, start + rows.shape[0])
    weighted = rows.data * counts[rows.indices], group[rows.indices], rows.indptr
    add = sparse.csr_array((counts[own], (group[own] - group[start], np.arange(rows.shape[0]))))
    summed = add @ sparse.csr_array(weighted, (rows.shape[0], n_groups))
    summed.sort_indices()
    return summed


def walk_rows(rows: sparse.csr_array, counts: np.ndarray) -> sparse.csr_array:
    """The same rows of the walk P, in which a point counts once for each of its copies."""
    values = rows.data * counts[rows.indices].astype(rows.dtype)
    values /= np.repeat(np.add.reduceat(values, rows.indptr[:-1]), np.diff(rows.indptr))
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)


def compact(rows: sparse.csr_array) -> tuple[np.ndarray, sparse.csr_array]:
    """The columns that have an entry, and the matrix of just those."""
    present = np.zeros(rows.shape[1], bool)
    present[rows.indices] = True
    used, place = np.flatnonzero(present), np.empty(rows.shape[1], np.int32)
    place[used] = np.arange(len(used))
    narrow = rows.data, place[rows.indices], rows.indptr
    return used, sparse.csr_array(narrow, (rows.shape[0], len(used)))
