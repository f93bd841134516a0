"""Neighbourhood-based clustering (Zhou et al., 2005), a block of points at a time.

A point's cluster is that of the lowest-numbered dense point that reaches it along kNB edges out
of dense points. Spreading that minimum until nothing changes equals the sequential algorithm.
"""

import numpy as np

from relcon_dask.numerics.graph import Edges
from relcon_dask.numerics.jit import kernel


@kernel
def tally(
    indptr: np.ndarray,
    indices: np.ndarray,
    start: int,
    counts: np.ndarray,
    totals: np.ndarray,
    k: int,
) -> None:
    """Add a block's share to `totals`: (2, points) rows that list each point, and that it lists.

    Only each point's first k edges count.
    """
    for i in range(len(indptr) - 1):
        for j in indices[indptr[i] : min(indptr[i + 1], indptr[i] + k)]:
            totals[0, j] += counts[start + i]
            totals[1, start + i] += counts[j]


def density_factor(totals: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """NDF: the rows that have a row in their kNB, over the rows in its own. Copies are both."""
    reverse, size = totals + (counts - 1)
    return np.divide(reverse, size, out=np.ones(len(counts)), where=size > 0)


def first_seeds(dense: np.ndarray) -> np.ndarray:
    """Each dense point is its own seed. The others get n, for none."""
    return np.where(dense, np.arange(len(dense)), len(dense)).astype(np.int32)


def spread(edges: Edges, start: int, dense: np.ndarray, seeds: np.ndarray) -> None:
    """Lower `seeds` along this block's edges until they carry nothing more."""
    _spread(edges.indptr, edges.indices, start, dense, seeds)


@kernel
def _spread(
    indptr: np.ndarray, indices: np.ndarray, start: int, dense: np.ndarray, seeds: np.ndarray
) -> None:
    n = len(indptr) - 1
    stack, waiting, height = np.empty(n, np.int64), np.zeros(n, np.bool_), 0
    for i in range(n - 1, -1, -1):
        if dense[start + i]:
            stack[height], waiting[i] = i, True
            height += 1
    while height:
        height -= 1
        i = stack[height]
        waiting[i] = False
        for j in indices[indptr[i] : indptr[i + 1]]:
            if seeds[j] > seeds[start + i]:
                seeds[j] = seeds[start + i]
                if dense[j] and start <= j < start + n and not waiting[j - start]:
                    stack[height], waiting[j - start] = j - start, True
                    height += 1


def shortcut(seeds: np.ndarray) -> np.ndarray:
    """What reaches a point's seed reaches the point, so follow seeds to their ends."""
    while not np.array_equal(further := np.append(seeds, len(seeds))[seeds], seeds):
        seeds = further
    return seeds.astype(np.int32)


def number_clusters(seeds: np.ndarray) -> np.ndarray:
    """Labels in the order of their seeds, and -1 where no seed reached."""
    labels = np.unique(seeds, return_inverse=True)[1]
    return np.where(seeds < len(seeds), labels, -1)
