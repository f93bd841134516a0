"""Neighbour lists and connected components, a block of rows at a time."""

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


def reversed_edges(
    edges: Edges, start: int, bounds: np.ndarray, k: int | None
) -> tuple[np.ndarray, np.ndarray]:
    """The first k edges of each point from `start` on, by the block of `bounds` that they enter.

    Gives records of `edge_type`, and where each block's start.
    """
    at, source, starts = _by_target(edges.indptr, edges.indices, bounds, k or NOBODY)
    records = np.empty(len(at), edge_type(edges.distances.dtype))
    records["target"], records["source"] = edges.indices[at], source + np.int32(start)
    records["distance"] = edges.distances[at]
    return records, starts


def edge_type(real: np.dtype) -> np.dtype:
    return np.dtype([("target", "<i4"), ("source", "<i4"), ("distance", real.newbyteorder("<"))])


@kernel
def _by_target(
    indptr: np.ndarray, indices: np.ndarray, bounds: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A counting sort. All blocks but the last are of one size."""
    starts, size = np.zeros(len(bounds), np.int64), np.uint32(bounds[1])
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], min(indptr[i + 1], indptr[i] + k)):
            starts[np.uint32(indices[e]) // size + 1] += 1
    for i in range(1, len(starts)):
        starts[i] += starts[i - 1]
    at, source, ends = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.int32), starts.copy()
    for i in range(len(indptr) - 1):
        for e in range(indptr[i], min(indptr[i + 1], indptr[i] + k)):
            block = np.uint32(indices[e]) // size
            at[ends[block]], source[ends[block]] = e, i
            ends[block] += 1
    return at, source, starts


def undirected_rows(edges: Edges, inward: np.ndarray, start: int, k: int | None = None) -> Edges:
    """For a block of points: themselves, their neighbours and those whose neighbour they are.

    `inward` has the `reversed_edges` that enter it, by ascending source. Rows are in column order.
    """
    columns = (inward[name].copy() for name in ("target", "source", "distance"))
    return Edges(*_undirected(*edges, *columns, start, k or NOBODY))


@kernel
def _undirected(
    indptr: np.ndarray,
    indices: np.ndarray,
    distances: np.ndarray,
    targets: np.ndarray,
    sources: np.ndarray,
    lengths: np.ndarray,
    start: int,
    k: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n = len(indptr) - 1
    starts = np.zeros(n + 1, np.int64)
    for target in targets:
        starts[target - start + 1] += 1
    for i in range(n):
        starts[i + 1] += starts[i] + min(indptr[i + 1] - indptr[i], k) + 1
    columns, values = np.empty(starts[-1], np.int32), np.empty(starts[-1], distances.dtype)
    ends, count = starts.copy(), 0
    for e in range(len(targets)):
        i = targets[e] - start
        columns[ends[i]], values[ends[i]] = sources[e], lengths[e]
        ends[i] += 1
    for i in range(n):  # move each row up against the last, and insert its own edges
        first = count
        for e in range(starts[i], ends[i]):
            columns[count], values[count] = columns[e], values[e]
            count += 1
        starts[i] = first
        for e in range(indptr[i] - 1, min(indptr[i + 1], indptr[i] + k)):
            j = indices[e] if e >= indptr[i] else np.int32(start + i)
            below = equal = 0
            for other in range(first, count):
                below += columns[other] < j
                equal += columns[other] == j
            if not equal:
                for other in range(count, first + below, -1):
                    columns[other], values[other] = columns[other - 1], values[other - 1]
                columns[first + below] = j
                values[first + below] = distances[e] if e >= indptr[i] else 0
                count += 1
    starts[n] = count
    return starts, columns[:count], values[:count]


def compact(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, for point numbers, without a sort."""
    low = numbers.min()
    numbers = numbers - low
    present = np.zeros(numbers.max() + 1, bool)
    present[numbers] = True
    used, place = np.flatnonzero(present), np.empty(len(present), np.int32)
    place[used] = np.arange(len(used))
    return used + low, place[numbers]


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
