"""Chunked NBC: the density factor, then labels by spreading seeds until nothing changes."""

import numpy as np

from relcon_dask.numerics import nbc
from relcon_dask.stages.edges import edge_bounds, read_edges
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("density")
def density(work: Work, points: Stage, neighbors: Stage, k: int | None) -> None:
    """With no k the lists are kNB, over rows. With k, over distinct points and their first k."""
    ndf = work.stage.add_long("ndf", points["x"].shape[0])
    work.once(_density, points, neighbors, k, writes=[ndf])


def _density(points: Stage, neighbors: Stage, k: int | None) -> np.ndarray:
    counts = np.ones(points["x"].shape[0], np.int32) if k else points["counts"].read()
    totals, bounds = np.zeros((2, len(counts)), counts.dtype), edge_bounds(neighbors)
    for block, start in enumerate(bounds[:-1].tolist()):
        lists = (neighbors[name].read_block(block) for name in ("indptr", "indices"))
        nbc.tally(*lists, start, counts, totals, k or len(counts))
    return nbc.density_factor(totals, counts)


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
