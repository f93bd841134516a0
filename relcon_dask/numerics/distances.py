"""Tiles of the distance D, and of D̂: D after must-link pairs have been pulled together."""

from typing import NamedTuple

import numpy as np
import scipy
from scipy.sparse.csgraph import csgraph_from_dense, floyd_warshall

from relcon_dask.numerics.jit import kernel, vector_kernel

# Two distances that differ by less than this share of their size are tied.
TIE_TOLERANCE = 1e-9
_BANDWIDTH_SAMPLE = 1000


class Points(NamedTuple):
    """A block of points, and their ways through the e ends of the must-link pairs."""

    x: np.ndarray  # (n, d) float64
    direct: np.ndarray  # (n, e) D to each end
    shortest: np.ndarray  # (n, e) D̂ to each end


def end_distances(ends: np.ndarray, pairs: np.ndarray, smallest: float) -> np.ndarray:
    """(e, e) D̂ between must-link ends: each pair is set `smallest` apart, then shortest paths.

    From Asafi and Cohen-Or, "Constraints as Features" (2013). `pairs` index `ends`.
    """
    table = scipy.spatial.distance.cdist(ends, ends)
    table[pairs[:, 0], pairs[:, 1]] = table[pairs[:, 1], pairs[:, 0]] = smallest
    return floyd_warshall(csgraph_from_dense(table, null_value=np.inf))


def linked(
    x: np.ndarray, ends: np.ndarray | None = None, table: np.ndarray | None = None
) -> Points:
    """`x` with its distances to the must-link `ends`, whose `end_distances` are `table`."""
    if ends is None or table is None:
        return Points(x, np.empty((len(x), 0)), np.empty((len(x), 0)))
    direct = scipy.spatial.distance.cdist(x, ends)
    shortest = direct.copy()
    for end, onward in enumerate(table):
        np.minimum(shortest, direct[:, end, None] + onward, out=shortest)
    return Points(x, direct, shortest)


def squared_distances(a: Points, b: Points) -> np.ndarray:
    """(len(a), len(b)) D̂², each to a relative error well below `TIE_TOLERANCE`.

    BLAS gives |a|² + |b|² − 2ab. Where that cancels, differences take over.
    """
    centre = np.median(a.x[:: max(1, len(a.x) // 15)], axis=0)
    left, right = a.x - centre, b.x - centre
    tile = left @ right.T
    norms = [np.einsum("ij,ij->i", side, side) for side in (left, right)]
    _products_to_squares(tile, *norms, a.x, b.x)
    if a.direct.shape[1]:
        _take_shortcuts(tile, a.shortest, np.ascontiguousarray(b.direct.T))
    return tile


@vector_kernel
def _products_to_squares(
    tile: np.ndarray, a_norms: np.ndarray, b_norms: np.ndarray, a: np.ndarray, b: np.ndarray
) -> None:
    for i in range(len(a)):
        row = tile[i]
        for j in range(len(b)):
            row[j] = a_norms[i] + b_norms[j] - 2 * row[j]
        for j in range(len(b)):
            if row[j] <= 1e-3 * (a_norms[i] + b_norms[j]):
                total = 0.0
                for c in range(a.shape[1]):
                    total += (a[i, c] - b[j, c]) ** 2
                row[j] = total


@kernel
def _take_shortcuts(tile: np.ndarray, to_ends: np.ndarray, from_ends: np.ndarray) -> None:
    for i in range(len(tile)):
        row = tile[i]
        for end in range(len(from_ends)):
            first, onward = to_ends[i, end], from_ends[end]
            for j in range(len(row)):
                square = (first + onward[j]) ** 2
                row[j] = square if square < row[j] else row[j]


def bandwidth_sample(n_points: int) -> np.ndarray:
    """The seeded sample of points whose median distance is the default bandwidth."""
    return np.sort(
        np.random.default_rng(0).choice(n_points, min(n_points, _BANDWIDTH_SAMPLE), replace=False)
    )


def median_distance(sample: np.ndarray) -> float:
    return float(np.median(scipy.spatial.distance.pdist(sample))) if len(sample) > 1 else 1.0
