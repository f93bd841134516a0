"""Exact neighbourhoods under D̃ = D + α Σ_r |v_i − v_j|, from a stream of tiles."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import scipy

from relcon_dask.numerics.distances import TIE_TOLERANCE, Points, squared_distances
from relcon_dask.numerics.graph import Edges
from relcon_dask.numerics.jit import vector_kernel
from relcon_dask.numerics.simd import BYTES, byte_distance


class PointBlock(NamedTuple):
    """Points ready for D̃. One byte per feature gives a lower bound that rules out most pairs."""

    start: int
    points: Points
    counts: np.ndarray  # (n,) rows per point
    v: np.ndarray  # (n, T) float64
    rounded: np.ndarray  # (⌈T / 64⌉, n, 64) uint8: (v + 1) × 127.5
    slack: np.ndarray  # (n,) what rounding moved each row by, in L1, in the same units

    @property
    def features(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.v, self.rounded, self.slack


def prepare(start: int, points: Points, counts: np.ndarray, v: np.ndarray) -> PointBlock:
    scaled = (v + 1) * 127.5
    rounded = np.zeros((len(v), -(-v.shape[1] // BYTES) * BYTES), np.uint8)
    rounded[:, : v.shape[1]] = np.rint(scaled)
    slack = np.abs(scaled - rounded[:, : v.shape[1]]).sum(axis=1) + 1e-9 * v.shape[1]
    grouped = rounded.reshape(len(v), rounded.shape[1] // BYTES, BYTES).swapaxes(0, 1).copy()
    return PointBlock(
        start, points, counts, v=np.ascontiguousarray(v), rounded=grouped, slack=slack
    )


def modified_distances(
    a: Points, b: Points, a_v: np.ndarray, b_v: np.ndarray, alpha: float
) -> np.ndarray:
    """One whole tile of D̃."""
    tile = np.sqrt(squared_distances(a, b))
    if not a_v.shape[1]:
        return tile
    return tile + alpha * scipy.spatial.distance.cdist(a_v, b_v, "cityblock")


def neighborhoods(own: PointBlock, blocks: Iterable[PointBlock], k: int, alpha: float) -> Edges:
    """kNB: for each of `own`, the other points that hold its k nearest other rows, with ties.

    `blocks` must cover all points once. A point's own copies are its nearest rows, and count
    towards k, but are not listed.
    """
    n = len(own.counts)
    best = np.where(np.arange(k) < own.counts[:, None] - 1, 0.0, np.inf)
    rows, columns, distances = np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0)
    for other in blocks:
        tile = squared_distances(own.points, other.points)
        if other.start == own.start:
            np.fill_diagonal(tile, np.nan)
        where = np.empty(tile.size, np.int32)
        found = _scan(tile, where, best, other.counts, alpha, own.features, other.features)
        row, column = np.divmod(where[:found], tile.shape[1])
        rows, columns = np.r_[rows, row], np.r_[columns, column + other.start]
        distances = np.r_[distances, tile.ravel()[where[:found]]]
        near = distances <= best[rows, -1] * (1 + TIE_TOLERANCE)
        rows, columns, distances = rows[near], columns[near], distances[near]
    order = np.lexsort((columns, distances, rows))
    indptr = np.r_[0, np.cumsum(np.bincount(rows, minlength=n))]
    return Edges(indptr, columns[order].astype(np.int32), distances[order])


@vector_kernel
def _scan(
    tile: np.ndarray,
    where: np.ndarray,
    best: np.ndarray,
    counts: np.ndarray,
    alpha: float,
    own: tuple[np.ndarray, np.ndarray, np.ndarray],
    other: tuple[np.ndarray, np.ndarray, np.ndarray],
) -> int:
    """Update each row's k smallest D̃ in `best`, from a tile of D².

    Pairs that may belong to kNB get their D̃ in `tile` and their flat position in `where`.
    """
    (v, rounded, slack), (their_v, their_rounded, their_slack) = own, other
    k, found, n = best.shape[1], 0, tile.shape[1]
    per_unit = 127.5 / alpha if alpha > 0 else 1.0
    alive, bound = np.empty(n, np.uint32), np.empty(n)
    for i in range(len(tile)):
        top, row = best[i], tile[i]
        limit = top[k - 1] * (1 + TIE_TOLERANCE)
        # Shortlist without branches: by D, then by 64 more rounded features at a time.
        room, count = limit * per_unit * (1 + 1e-12), np.uint32(0)
        for j in range(n):
            bound[j] = np.sqrt(row[j]) * per_unit - slack[i] - their_slack[j]
        for j in range(n):
            alive[count] = j
            count += np.uint32(bound[j] <= room)
        for g in range(len(rounded)):
            mine, theirs, listed, count = rounded[g], their_rounded[g], count, np.uint32(0)
            for at in range(listed):
                alive[count] = j = alive[at]
                bound[j] += byte_distance(mine, i, theirs, j)
                count += np.uint32(bound[j] <= room)
        for j in alive[:count]:
            if bound[j] > limit * per_unit * (1 + 1e-12):
                continue
            total = 0.0
            for r in range(v.shape[1]):
                total += abs(v[i, r] - their_v[j, r])
            distance = np.sqrt(row[j]) + alpha * total
            if distance > limit:
                continue
            tile[i, j], where[found] = distance, i * tile.shape[1] + j
            found += 1
            for _ in range(min(counts[j], k)):
                at = k - 1
                if distance >= top[at]:
                    break
                while at and top[at - 1] > distance:
                    top[at] = top[at - 1]
                    at -= 1
                top[at] = distance
            limit = top[k - 1] * (1 + TIE_TOLERANCE)
    return found
