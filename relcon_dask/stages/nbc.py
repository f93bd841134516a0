"""Chunked NBC: the density factor, then labels by spreading seeds until nothing changes."""

import numpy as np

from relcon_dask.numerics import nbc
from relcon_dask.stages import shuffle, spans
from relcon_dask.stages.edges import edge_bounds, read_edges
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("density", revision=2)
def density(work: Work, points: Stage, neighbors: Stage, k: int | None) -> None:
    """With no k the lists are kNB, over rows. With k, over distinct points and their first k."""
    x = points["x"]
    ndf = spans.add_vector(work.stage, "ndf", x.shape[0], x.chunks[0])
    count, arguments = ndf.pieces, (points, neighbors, k, ndf.bounds)
    inboxes = shuffle.send(work, "tallies", _tally, range(count), count, *arguments)
    work.each(_density, points, k, ndf.bounds, writes=[ndf], own=list(enumerate(inboxes)))


def _counts(points: Stage, k: int | None) -> np.ndarray:
    return np.broadcast_to(np.int32(1), points["x"].shape[0]) if k else points["counts"].whole()


def _tally(
    span: int, points: Stage, neighbors: Stage, k: int | None, bounds: np.ndarray
) -> shuffle.Outbox:
    """A line for each point that the span's lists touch: it, and its two of `nbc.tally`."""
    counts, starts = _counts(points, k), edge_bounds(neighbors)
    totals = np.zeros((2, len(counts)), np.int32)
    for block in range(*np.searchsorted(starts, bounds[span : span + 2])):
        lists = (neighbors[name].read_block(block) for name in ("indptr", "indices"))
        nbc.tally(*lists, int(starts[block]), counts, totals, k or len(counts))
    touched = np.flatnonzero(totals.any(axis=0)).astype(np.int32)
    return np.c_[touched, totals[:, touched].T], np.searchsorted(touched, bounds)


def _density(
    item: tuple[int, shuffle.Inbox], points: Stage, k: int | None, bounds: np.ndarray
) -> np.ndarray:
    span, inbox = item
    start, stop = bounds[span : span + 2]
    point, *tallies = inbox.read(np.int32).reshape(-1, 3).T
    totals = np.array([np.bincount(point - start, each, stop - start) for each in tallies])
    return nbc.density_factor(totals, _counts(points, k)[start:stop])


@stage("labels")
def labels(work: Work, points: Stage, neighbors: Stage, density: Stage) -> None:
    dense, tick = density["ndf"].read() >= 1, work.rounds()
    blocks = neighbors["indptr"].pieces
    seeds, before = nbc.first_seeds(dense), None
    while before is None or not np.array_equal(seeds, before):
        lowered = work.sweep(_spread, blocks, neighbors, dense, seeds, step="nbc")
        seeds, before = nbc.shortcut(np.minimum.reduce(lowered)), seeds
        tick()
    work.put_long("cluster", nbc.number_clusters(seeds)[points["point_of_row"].read()])


def _spread(blocks: range, neighbors: Stage, dense: np.ndarray, seeds: np.ndarray) -> np.ndarray:
    seeds, dense, bounds = seeds.copy(), dense.copy(), edge_bounds(neighbors)
    for block in blocks:
        nbc.spread(read_edges(neighbors, block), int(bounds[block]), dense, seeds)
    return seeds
