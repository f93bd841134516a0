"""Chunked NBC: the density factor, then labels by spreading seeds until nothing changes."""

import numpy as np

from relcon_dask.numerics import nbc
from relcon_dask.stages.edges import edge_bounds, read_edges
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("density")
def density(work: Work, points: Stage, neighbors: Stage, k: int | None) -> None:
    """With no k the lists are kNB, over rows. With k, over distinct points and their first k."""
    shares = work.sweep(_tally, neighbors["indptr"].pieces, points, neighbors, k, step="nbc")
    work.put_long("ndf", nbc.density_factor(np.sum(shares, axis=0), _counts(points, k)))


def _counts(points: Stage, k: int | None) -> np.ndarray:
    return np.ones(points["x"].shape[0], np.int64) if k else points["counts"].read()


def _tally(blocks: range, points: Stage, neighbors: Stage, k: int | None) -> np.ndarray:
    counts, bounds = _counts(points, k), edge_bounds(neighbors)
    totals = np.zeros((2, len(counts)), np.int64)
    for block in blocks:
        nbc.tally(read_edges(neighbors, block, keep=False), int(bounds[block]), counts, totals, k)
    return totals


@stage("labels")
def labels(work: Work, points: Stage, neighbors: Stage, density: Stage) -> None:
    dense, tick = density["ndf"].read() >= 1, work.rounds()
    seeds, before = nbc.first_seeds(dense), None
    while before is None or not np.array_equal(seeds, before):
        lowered = work.sweep(
            _spread, neighbors["indptr"].pieces, neighbors, dense, seeds, step="nbc"
        )
        seeds, before = nbc.shortcut(np.minimum.reduce(lowered)), seeds
        tick()
    work.put_long("cluster", nbc.number_clusters(seeds)[points["point_of_row"].read()])


def _spread(blocks: range, neighbors: Stage, dense: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    seeds, dense, bounds = seeds.copy(), dense.copy(), edge_bounds(neighbors)
    for block in blocks:
        nbc.spread(read_edges(neighbors, block), int(bounds[block]), dense, seeds)
    return seeds
