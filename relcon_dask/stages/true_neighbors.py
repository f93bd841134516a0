"""Guided: the true neighbours of a few points, to judge the search by.

Each task compares them all with its own share of the blocks, so each block is read once however
many workers there are.
"""

import numpy as np

from relcon_dask.numerics import cells, nearest
from relcon_dask.numerics.graph import NOBODY
from relcon_dask.numerics.nearest import MARGIN, Batch, Nearest
from relcon_dask.stages.stored_points import StoredPoints
from relcon_dask.stages.work import Work

_CANDIDATES = 8  # under D, for each neighbour under D̃


def find(
    work: Work, stored: StoredPoints, numbers: np.ndarray, k: int, within: np.ndarray | None = None
) -> tuple[Batch, Nearest]:
    """The points with these ascending `numbers`, and the k nearest of each.

    It saves work to know a distance `within` which each has that many.
    """
    blocks = len(stored.bounds) - 1
    shares = work.sweep(_queries, blocks, stored, numbers, k, within)
    points, bounds = zip(*(part for share in shares for part in share), strict=True)
    queries = Batch(*map(np.concatenate, zip(*points, strict=True)))
    found = work.sweep(_among, blocks, stored, queries, k, np.concatenate(bounds) * MARGIN)
    indices, distances = map(np.hstack, zip(*found, strict=True))
    return queries, nearest.rerank(indices, distances, k)


def _queries(
    blocks: range, stored: StoredPoints, numbers: np.ndarray, k: int, within: np.ndarray | None
) -> list[tuple[Batch, np.ndarray]]:
    """For each block that has some: those points, and a bound on their kth distance."""
    parts, starts = [], np.searchsorted(numbers, stored.bounds)
    for block in blocks:
        own = slice(starts[block], starts[block + 1])
        if own.start == own.stop:
            continue
        points = stored.take(numbers[own])
        if within is None:
            best, targets = Nearest.empty(len(points.x), k), stored.block(block)
            nearest.offer_all(best, points, targets, stored.alpha)
            parts.append((points, best.distances[:, -1]))
        else:
            parts.append((points, within[own]))
    return parts


def _among(
    blocks: range, stored: StoredPoints, queries: Batch, k: int, within: np.ndarray
) -> Nearest:
    """Those within some D̃ are within it under D too, which spares reading most of V."""
    width = k if stored.features is None else _CANDIDATES * k
    plain, everyone = Nearest.empty(len(within), width, within), np.ones(len(within), bool)
    cells.make_exact(plain, StoredPoints(stored.points).index().only(blocks), queries, everyone)
    if stored.features is None:
        return plain
    row, column = np.nonzero(plain.indices != NOBODY)
    distances = np.full(plain.distances.shape, np.inf, np.float32)
    if len(row):
        v = np.vstack([queries.v, stored.features.take(plain.indices[row, column])])
        apart = nearest.l1(v, np.c_[row, len(within) + np.arange(len(row))].astype(np.int32))
        distances[row, column] = plain.distances[row, column] + stored.alpha * apart[:, 0]
    found = nearest.rerank(plain.indices, distances, k)
    # If the candidates are not all that lie so near, any other has D̃ ≥ D ≥ the last one's D.
    unsure = (plain.indices[:, -1] != NOBODY) & (found.distances[:, -1] >= plain.distances[:, -1])
    cells.make_exact(found, stored.index().only(blocks), queries, unsure, stored.alpha)
    return found
