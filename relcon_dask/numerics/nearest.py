"""The k nearest points in float32, under D or under D̃ = D + α Σ_r |v_i − v_j|.

Distances come from differences, added in a fixed order, and ties go to the lower point number.
So a result never depends on how the points were split into blocks.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import NOBODY
from relcon_dask.numerics.jit import inline_kernel, kernel, vector_kernel
from relcon_dask.numerics.simd import (
    LANES,
    STRIDE,
    TOGETHER,
    fill_squares,
    insert_sorted,
    lanes_within,
    lowest_bit,
)

_TILE = 256
MARGIN = np.float32(1.0001)  # for rounding, between a distance and its square


class Batch(NamedTuple):
    """Points with their numbers and, for D̃, their features."""

    numbers: np.ndarray  # (n,) int32; a query never finds the target with its own number
    x: np.ndarray  # (n, d) float32
    v: np.ndarray  # (n, T) float32

    def take(self, rows: np.ndarray | slice) -> "Batch":
        return Batch(self.numbers[rows], self.x[rows], self.v[rows])


class Nearest(NamedTuple):
    """Each query's best so far, nearest first. Unfilled places hold `NOBODY`."""

    indices: np.ndarray  # (n, k) int32
    distances: np.ndarray  # (n, k) float32

    def take(self, rows: np.ndarray | slice) -> "Nearest":
        return Nearest(self.indices[rows], self.distances[rows])

    def first(self, k: int) -> "Nearest":
        return Nearest(*(np.ascontiguousarray(array[:, :k]) for array in self))

    @classmethod
    def empty(cls, n: int, k: int, within: np.ndarray | float = np.inf) -> "Nearest":
        distances = np.empty((n, k), np.float32)
        distances.T[:] = within
        return cls(np.full((n, k), NOBODY, np.int32), distances)


def batch(x: np.ndarray, numbers: np.ndarray | int = 0, v: np.ndarray | None = None) -> Batch:
    """`numbers` may be just the first. -1 numbers no point, for queries from outside the table."""
    if not isinstance(numbers, np.ndarray):
        numbers = np.arange(len(x)) + numbers if numbers >= 0 else np.full(len(x), -1)
    v = np.empty((len(x), 0)) if v is None else v
    return Batch(numbers.astype(np.int32), *(np.require(a, np.float32, ["C", "W"]) for a in (x, v)))


def exact_neighbors(x: np.ndarray, k: int) -> Nearest:
    """Each point's k nearest others (or all, if there are fewer), by brute force."""
    points = batch(x)
    return nearest_among(points, points, min(k, len(x) - 1))


def nearest_among(queries: Batch, targets: Batch, k: int) -> Nearest:
    best = Nearest.empty(len(queries.x), padded(k))
    if k:
        offer_all(best, queries, targets)
    return best.first(k)


def offer_all(best: Nearest, queries: Batch, targets: Batch, alpha: float = 0.0) -> None:
    """Improve `best`: each query looks at every target."""
    everyone = np.arange(len(queries.x), dtype=np.int32)
    lists, bounds = np.array([0, len(everyone)]), np.array([0, len(targets.x)])
    _scan(queries, targets, bounds, lists, everyone, np.float32(alpha), False, best)


def padded(k: int) -> int:
    """Insertion is several times quicker into whole vectors."""
    return k if k <= 3 else -(-k // STRIDE) * STRIDE


def offer(
    best: Nearest,
    queries: Batch,
    targets: Batch,
    bounds: np.ndarray,
    visits: sparse.csc_array,
    alpha: float = 0.0,
    prune: bool = False,
) -> None:
    """Improve `best`: query q looks at targets bounds[c]..bounds[c + 1] if visits[q, c] is set.

    With `prune` it first checks their bounding box, which pays in low dimension.
    """
    lists, who = visits.indptr.astype(np.int64), visits.indices.astype(np.int32, copy=False)
    _scan(queries, targets, bounds.astype(np.int64), lists, who, np.float32(alpha), prune, best)


def boxes(x: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    """(groups, 2, d) the lowest and highest coordinates of points bounds[c]..bounds[c + 1]."""
    found = np.empty((len(bounds) - 1, 2, x.shape[1]), np.float32)
    _fill_boxes(x, bounds.astype(np.int64), found)
    return found


def within_reach(
    own: np.ndarray, reach: np.ndarray, targets: Batch, bounds: np.ndarray, pairs: sparse.csc_array
) -> sparse.csc_array:
    """Those `pairs` of an `own` box and a group of targets, whose boxes are within its `reach`."""
    pairs = pairs.copy()
    lists, who = pairs.indptr.astype(np.int64), pairs.indices.astype(np.int64)
    _flag_within(own, reach, targets.x, bounds.astype(np.int64), lists, who, pairs.data)
    pairs.eliminate_zeros()
    return pairs


def rerank(indices: np.ndarray, distances: np.ndarray, k: int) -> Nearest:
    """The k nearest of each point's candidates, given their new distances."""
    k = min(k, indices.shape[1])
    best = Nearest.empty(len(indices), padded(k))
    if k:
        _select(indices, distances.astype(np.float32, copy=False), best)
    return best.first(k)


def l1(v: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(n, k) Σ |v_i − v_j| from the first of each line of (n, 1 + k) `rows` to each of the rest."""
    out = np.empty((len(rows), rows.shape[1] - 1), np.float32)
    _fill_l1(np.ascontiguousarray(v), rows, out)
    return out


def recall(found: np.ndarray, true: np.ndarray) -> float:
    """The share of the (n, k) `true` neighbours that are in `found`."""
    return float((true[:, :, None] == found[:, None, :]).any(axis=2).mean())


@vector_kernel
def _l1(a: np.ndarray, i: int, b: np.ndarray, j: int) -> np.float32:
    total = np.float32(0)
    for r in range(a.shape[1]):
        total += abs(a[i, r] - b[j, r])
    return total


@kernel
def _fill_l1(v: np.ndarray, rows: np.ndarray, out: np.ndarray) -> None:
    for i in range(len(out)):
        for c in range(out.shape[1]):
            out[i, c] = _l1(v, rows[i, 0], v, rows[i, c + 1])


@inline_kernel
def _insert(indices: np.ndarray, distances: np.ndarray, q: int, j: int, d: float) -> None:
    at = indices.shape[1] - 1
    if indices.shape[1] % STRIDE == 0:
        insert_sorted(indices, distances, q, j, d)
    elif d < distances[q, at] or (d == distances[q, at] and j < indices[q, at]):
        while at and (
            d < distances[q, at - 1] or (d == distances[q, at - 1] and j < indices[q, at - 1])
        ):
            indices[q, at], distances[q, at] = indices[q, at - 1], distances[q, at - 1]
            at -= 1
        indices[q, at], distances[q, at] = j, d


@kernel
def _select(indices: np.ndarray, distances: np.ndarray, best: Nearest) -> None:
    best_indices, best_distances = best
    for q in range(len(indices)):
        for c in range(indices.shape[1]):
            _insert(best_indices, best_distances, q, indices[q, c], distances[q, c])


@kernel
def _scan(
    queries: Batch,
    targets: Batch,
    bounds: np.ndarray,
    lists: np.ndarray,
    who: np.ndarray,
    alpha: float,
    prune: bool,
    best: Nearest,
) -> None:
    (mine, x, v), (theirs, y, their_v), (indices, distances) = queries, targets, best
    dims, last = x.shape[1], indices.shape[1] - 1
    # Targets are transposed into a tile that stays in cache, so that the sums vectorise over them.
    tile, box = _aligned_tile(dims), np.empty((2, dims), np.float32)
    squares, rows = np.empty((TOGETHER, LANES), np.float32), np.zeros(TOGETHER, np.uint32)
    for group in range(len(bounds) - 1):
        if lists[group] == lists[group + 1]:
            continue
        for first in range(bounds[group], bounds[group + 1], _TILE):
            size = min(_TILE, bounds[group + 1] - first)
            _transpose(y, first, size, tile)
            if prune:
                _bounding_box(y, first, size, box)
            visit = lists[group]
            while visit < lists[group + 1]:
                count = 0
                while count < TOGETHER and visit < lists[group + 1]:
                    q = np.uint32(who[visit])
                    visit += 1
                    if not prune or _outside(box, x, q) <= distances[q, last] ** 2 * MARGIN:
                        rows[count] = q
                        count += 1
                for strip in range((size + LANES - 1) // LANES if count else 0):
                    fill_squares(tile, strip, x, rows, squares)
                    for i in range(count):
                        q = rows[i]
                        close = lanes_within(squares, i, distances[q, last] ** 2 * MARGIN)
                        while close:
                            lane = lowest_bit(close)
                            close &= close - 1
                            j, distance = first + strip * LANES + lane, np.sqrt(squares[i, lane])
                            if theirs[j] != mine[q]:
                                if alpha > 0:
                                    distance += alpha * _l1(v, q, their_v, j)
                                _insert(indices, distances, q, theirs[j], distance)
                            if last < 3:  # a short list's limit falls fast
                                close &= lanes_within(squares, i, distances[q, last] ** 2 * MARGIN)


@kernel
def _aligned_tile(dims: int) -> np.ndarray:
    """It starts at a line of the processor's cache, or else each load would span two."""
    room = np.empty(_TILE * dims + 16, np.float32)
    start = (64 - room.ctypes.data % 64) // 4
    return room[int(start) : int(start) + _TILE * dims].reshape(_TILE // LANES, dims, LANES)


@kernel
def _transpose(y: np.ndarray, first: int, size: int, tile: np.ndarray) -> None:
    """Lanes beyond the last point get NaN, which is within no limit."""
    for strip in range((size + LANES - 1) // LANES):
        start, filled = first + strip * LANES, min(LANES, size - strip * LANES)
        for c in range(y.shape[1]):
            for lane in range(filled):
                tile[strip, c, lane] = y[np.uint64(start + lane), c]
            for lane in range(filled, LANES):
                tile[strip, c, np.uint64(lane)] = np.nan


@vector_kernel
def _outside(box: np.ndarray, x: np.ndarray, q: int) -> np.float32:
    """The squared distance from x[q] to the box."""
    total = np.float32(0)
    for c in range(x.shape[1]):
        gap = max(box[0, c] - x[q, c], x[q, c] - box[1, c], np.float32(0))
        total += gap * gap
    return total


@kernel
def _flag_within(
    own: np.ndarray,
    reach: np.ndarray,
    y: np.ndarray,
    bounds: np.ndarray,
    lists: np.ndarray,
    who: np.ndarray,
    flags: np.ndarray,
) -> None:
    box = np.empty((2, y.shape[1]), np.float32)
    for group in range(len(bounds) - 1):
        if lists[group] < lists[group + 1]:
            _bounding_box(y, bounds[group], bounds[group + 1] - bounds[group], box)
        for pair in range(lists[group], lists[group + 1]):
            i, outside = who[pair], 0.0
            for c in range(y.shape[1]):
                outside += max(own[i, 0, c] - box[1, c], box[0, c] - own[i, 1, c], 0.0) ** 2
            flags[pair] = outside <= 1.0002 * reach[i] * reach[i]


@kernel
def _fill_boxes(x: np.ndarray, bounds: np.ndarray, out: np.ndarray) -> None:
    for group in range(len(out)):
        _bounding_box(x, bounds[group], bounds[group + 1] - bounds[group], out[group])


@kernel
def _bounding_box(y: np.ndarray, first: int, size: int, box: np.ndarray) -> None:
    for c in range(y.shape[1]):
        box[0, c] = box[1, c] = y[first, c]
    for j in range(np.uint64(first), np.uint64(first + size)):
        for c in range(y.shape[1]):
            box[0, c] = y[j, c] if y[j, c] < box[0, c] else box[0, c]
        for c in range(y.shape[1]):
            box[1, c] = y[j, c] if y[j, c] > box[1, c] else box[1, c]
