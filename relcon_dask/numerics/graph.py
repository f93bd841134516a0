"""Neighbour lists and connected components, a block of rows at a time."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relcon_dask.numerics.jit import kernel

# A kernel value below this joins nothing: it is lost in rounding beside the diagonal's 1.
NEGLIGIBLE = 1e-18
NOBODY = 2**31 - 1  # above every point number


class Edges(NamedTuple):
    """The neighbours of a block of points, in compressed sparse row form, nearest first."""

    indptr: np.ndarray  # (n + 1,) int64
    indices: np.ndarray  # int32 point numbers
    distances: np.ndarray

    @classmethod
    def from_table(cls, indices: np.ndarray, distances: np.ndarray) -> "Edges":
        """From (n, k) arrays."""
        indptr = np.arange(len(indices) + 1) * indices.shape[1]
        return cls(indptr, indices.ravel(), distances.ravel())

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """(n, k) indices and distances, when each point has k neighbours."""
        shape = len(self.indptr) - 1, int(self.indptr[1])
        return self.indices.reshape(shape), self.distances.reshape(shape)

    def sources(self) -> np.ndarray:
        """The row within the block that each edge leaves."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), np.diff(self.indptr))


def undirected_rows(
    blocks: Iterable[tuple[int, Edges]], start: int, stop: int, k: int | None = None
) -> Edges:
    """For the points start..stop: themselves, their neighbours and those whose neighbour they are.

    `blocks` gives (first point, edges) for the block itself and each one with an edge into it.
    Only a point's first k edges count. The result is in column order.
    """
    own = np.arange(start, stop, dtype=np.int32)
    rows, columns, lengths = [own], [own], []
    for first, edges in blocks:
        for inward in (False, True) if first == start else (True,):
            low, high = (start, stop) if inward else (0, NOBODY)
            at, source = _select(edges.indptr, edges.indices, low, high, k or NOBODY)
            ends = source + np.int32(first), edges.indices[at]
            rows.append(ends[inward])
            columns.append(ends[not inward])
            lengths.append(edges.distances[at])
    distances = np.concatenate([np.zeros(len(own), lengths[0].dtype), *lengths])
    keys = np.concatenate(rows).astype(np.int64) << 32 | np.concatenate(columns)
    order = np.argsort(keys)
    keys = keys[order]
    new = np.r_[True, keys[1:] != keys[:-1]]
    keys = keys[new]
    indptr = np.searchsorted(keys, np.arange(start, stop + 1) << 32)
    return Edges(indptr, keys.astype(np.int32), distances[order[new]])


@kernel
def _select(
    indptr: np.ndarray, indices: np.ndarray, low: int, high: int, k: int
) -> tuple[np.ndarray, np.ndarray]:
    """The positions and rows of the edges into low..high, among each row's first k."""
    at, source, count = np.empty(len(indices), np.int64), np.empty(len(indices), np.int32), 0
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], min(indptr[i + 1], indptr[i] + k)):
            at[count], source[count] = e, i
            count += (low <= indices[e]) & (indices[e] < high)
    return at[:count], source[:count]


def spanning_links(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """(m, 2) links that connect just what the given ones do, with m below the number of points."""
    if not len(rows):
        return np.empty((0, 2), np.int32)
    n = int(max(rows.max(), columns.max())) + 1
    return _spanning(rows.astype(np.int32), columns.astype(np.int32), np.arange(n, dtype=np.int32))


@kernel
def _spanning(rows: np.ndarray, columns: np.ndarray, parent: np.ndarray) -> np.ndarray:
    links, count = np.empty((min(len(rows), len(parent)), 2), np.int32), 0
    for e in range(len(rows)):
        p, q = rows[e], columns[e]
        while parent[p] != p:
            parent[p] = parent[parent[p]]
            p = parent[p]
        while parent[q] != q:
            parent[q] = parent[parent[q]]
            q = parent[q]
        if p != q:
            parent[max(p, q)] = min(p, q)
            links[count, 0], links[count, 1] = p, q
            count += 1
    return links[:count]


def tile_links(tile: np.ndarray, row_start: int, column_start: int) -> np.ndarray:
    """`spanning_links` for the values of a dense tile that are not negligible."""
    if min(tile[0].min(), tile[:, 0].min()) > NEGLIGIBLE:  # two stars hold it together
        rows = np.r_[np.zeros(tile.shape[1], int), np.arange(len(tile))]
        columns = np.r_[np.arange(tile.shape[1]), np.zeros(len(tile), int)]
    else:
        rows, columns = np.nonzero(tile > NEGLIGIBLE)
    return spanning_links(rows + row_start, columns + column_start)


def row_links(rows: sparse.csr_array, start: int) -> np.ndarray:
    """`spanning_links` for the values of a block of sparse rows that are not negligible."""
    pairs = rows.tocoo()
    strong = pairs.data > NEGLIGIBLE
    return spanning_links(pairs.row[strong] + start, pairs.col[strong])


def components(links: np.ndarray, n_points: int) -> np.ndarray:
    """Each point's component, numbered in the order of their first points."""
    graph = sparse.coo_array((np.ones(len(links), bool), links.T), (n_points, n_points))
    return connected_components(graph, directed=False)[1]
