"""Coarse-graining a sparse kernel over groups of nearby points, a block of rows at a time."""

from collections.abc import Iterable

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import NEGLIGIBLE, components, row_links
from relcon_dask.numerics.jit import kernel
from relcon_dask.numerics.spectrum import Spectrum, walk_spectrum

MOST_GROUPS = 2**15  # that Lanczos is given
_SMALLEST_GROUP = 8
_STEPS = 8  # of the walk, on the way back from a pooled graph


def pieces(
    blocks: Iterable[sparse.csr_array], start: int, stop: int, cell_bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """From the rows of some whole cells: the first point of each one's connected piece of its cell.

    And (m, 2) links between points, which connect just what these rows do.
    """
    piece, component = np.arange(stop - start, dtype=np.int32), np.arange(stop, dtype=np.int32)
    first = start
    for rows in blocks:
        own = np.arange(first, first + rows.shape[0])
        cell_start = cell_bounds[np.searchsorted(cell_bounds, own, side="right") - 1]
        _join(rows.indptr, rows.indices, rows.data, first, cell_start, start, piece, component)
        first += rows.shape[0]
    _flatten(piece)
    return piece + np.int32(start), _links_to_roots(component)


def groups(piece: np.ndarray, links: np.ndarray, cell_bounds: np.ndarray) -> np.ndarray:
    """Each point's group, numbered by first point: its piece, given all `pieces` and their links.

    A cell's small pieces share a group if they are of one component of the whole graph.
    """
    n = len(piece)
    first = np.flatnonzero(piece == np.arange(n, dtype=np.int32))
    group = np.empty(n, np.int32)
    group[first] = np.arange(len(first))
    component = components(group[piece[links]], len(first))
    small = np.flatnonzero(np.bincount(piece)[first] < _SMALLEST_GROUP)
    key = np.searchsorted(cell_bounds, first[small], side="right") * n + component[small]
    _, leader, same = np.unique(key, return_index=True, return_inverse=True)
    merged = np.arange(len(first))
    merged[small] = small[leader[same]]
    group[first] = np.unique(merged, return_inverse=True)[1]
    return group[piece]


@kernel
def _unite(parent: np.ndarray, root: int, p: int) -> int:
    """Join p's tree and the one with this root, and give their root: the lower."""
    while parent[p] != p:
        parent[p] = parent[parent[p]]
        p = parent[p]
    parent[max(root, p)] = min(root, p)
    return min(root, p)


@kernel
def _join(
    indptr: np.ndarray,
    indices: np.ndarray,
    values: np.ndarray,
    start: int,
    cell_start: np.ndarray,
    offset: int,
    piece: np.ndarray,
    component: np.ndarray,
) -> None:
    """Union-find over the entries left of the diagonal, which say it all.

    `piece` numbers the points from `offset`.
    """
    for i in range(len(indptr) - 1):
        p, q = start + i, start + i - offset
        for e in range(indptr[i], indptr[i + 1]):
            j = np.int64(indices[e])
            if j >= start + i:
                break
            if values[e] > NEGLIGIBLE:
                p = _unite(component, p, j)
                if j >= cell_start[i]:
                    q = _unite(piece, q, j - offset)


@kernel
def _flatten(parent: np.ndarray) -> None:
    for p in range(len(parent)):
        parent[p] = parent[parent[p]]


@kernel
def _links_to_roots(parent: np.ndarray) -> np.ndarray:
    _flatten(parent)
    count = 0
    for p in range(len(parent)):
        count += parent[p] != p
    links = np.empty((count, 2), np.int32)
    for p in range(len(parent)):
        if parent[p] != p:
            count -= 1
            links[count, 0], links[count, 1] = p, parent[p]
    return links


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


def coarse_spectrum(
    matrix: sparse.csr_array, m: int, tolerance: float
) -> tuple[Spectrum, np.ndarray]:
    """The spectrum of the walk between groups, and the pool that each was solved in.

    While they are too many, each is pooled with the one that it is most firmly linked to.
    """
    n, degree = matrix.shape[0], matrix.sum(axis=1)
    if n > MOST_GROUPS:
        firmest = _firmest(matrix.indptr, matrix.indices, matrix.data, degree)
        pool = components(np.c_[np.arange(n), firmest], n)
        if pool.max() < 0.9 * n:  # or else most have no link left
            add = sparse.csr_array((np.ones(n, matrix.dtype), (pool, np.arange(n, dtype=np.int32))))
            spectrum, further = coarse_spectrum(add @ (matrix @ add.T), m, tolerance)
            vectors = spectrum.vectors[pool].astype(matrix.dtype)
            for _ in range(_STEPS):
                vectors = matrix @ vectors / degree[:, None]
            return spectrum._replace(vectors=vectors), further[pool]
    component, product = components(row_links(matrix, 0), n), matrix.astype(np.float64).dot
    spectrum = walk_spectrum(product, np.ones(n), component, m, tolerance, find_repeats=False)
    return spectrum, np.arange(n)


@kernel
def _firmest(
    indptr: np.ndarray, indices: np.ndarray, values: np.ndarray, degree: np.ndarray
) -> np.ndarray:
    """Each row's other end with the largest link for its size; itself, if it has no link."""
    firmest = np.arange(len(degree))
    for i in range(len(degree)):
        best = 0.0
        for e in range(indptr[i], indptr[i + 1]):
            j = indices[e]
            if j != i and values[e] > NEGLIGIBLE and values[e] / degree[j] > best:
                firmest[i], best = j, values[e] / degree[j]
    return firmest


def walk_rows(rows: sparse.csr_array, counts: np.ndarray) -> sparse.csr_array:
    """The same rows of the walk P, in which a point counts once for each of its copies."""
    values = rows.data * counts[rows.indices].astype(rows.dtype)
    values /= np.repeat(np.add.reduceat(values, rows.indptr[:-1]), np.diff(rows.indptr))
    return sparse.csr_array((values, rows.indices, rows.indptr), rows.shape)
