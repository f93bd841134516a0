"""Guided: neighbours under D from a few cells, and under D̃ from among those."""

from functools import partial

import numpy as np

from relcon_dask.guided.graph import feature_weight
from relcon_dask.numerics import cells, nearest
from relcon_dask.numerics.graph import NOBODY, Edges, compact
from relcon_dask.numerics.nearest import Batch, Nearest
from relcon_dask.stages import true_neighbors
from relcon_dask.stages.edges import add_edges, edge_bounds, read_edges
from relcon_dask.stages.exact import add_nearest, describe_nearest
from relcon_dask.stages.features import Features
from relcon_dask.stages.points import read_cells
from relcon_dask.stages.stored_points import StoredPoints
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

_SAMPLE = 256  # points by which a search is tuned, and as many by which it is judged
# The exact search is quick if few cells hold nearly all neighbours, and not many more are in reach.
_FEW_PROBES, _FEW_IN_REACH = 4, 512


@stage("nearest", revision=4)
def under_d(work: Work, points: Stage, k: int, scale_rank: int, exact: bool) -> None:
    """Each point's k nearest. A sample says how many cells to search, and another how that did."""
    stored, writes = StoredPoints(points), add_nearest(work.stage, points)
    n, n_cells = int(stored.bounds[-1]), len(points["radii"].read())
    k = min(k, n - 1)
    if n_cells == 1:  # searching the only cell leaves nothing out
        work.each(partial(_search, probes=1, exact=False), stored, k, scale_rank, writes=writes)
        work.keep(probes=0, recall=_recall(work, stored))
        return

    trial, check = _sample(stored, 0), _sample(stored, 1)
    queries, true = true_neighbors.find(work, stored, np.union1d(trial, check), k)
    tried, checked = (np.searchsorted(queries.numbers, sample) for sample in (trial, check))
    shares = work.sweep(_trial, len(trial), points, queries.take(tried), true.take(tried))
    covered, compared, in_reach = (np.sum(parts, axis=0) for parts in zip(*shares, strict=True))
    needed = cells.probes_needed(covered)
    exact = exact or (needed <= _FEW_PROBES and in_reach <= _FEW_IN_REACH * len(trial))
    probes = min(needed, cells.probes_affordable(covered, compared / len(trial), n))
    probes = probes if exact else max(probes, _FEW_PROBES)

    work.each(_search, stored, k, scale_rank, probes, exact, writes=writes, batched=True)
    recall = nearest.recall(_listed(work, check).indices, true.indices[checked])
    work.keep(probes=0 if exact or probes == n_cells else probes, recall=recall)


def _trial(
    share: range, points: Stage, queries: Batch, true: Nearest
) -> tuple[np.ndarray, np.ndarray, int]:
    """The `cells.coverage` of these queries, and how many cells an exact search would open."""
    layout, own = read_cells(points), slice(share.start, share.stop)
    queries, true = queries.take(own), true.take(own)
    in_reach = cells.in_reach(layout, layout.of(queries.numbers), true.distances[:, -1])
    return *cells.coverage(layout, queries, true.indices), in_reach.nnz


def _search(
    block: int, stored: StoredPoints, k: int, scale_rank: int, probes: int, exact: bool
) -> tuple[np.ndarray, ...]:
    found = cells.search(stored.index(), stored.block(block), k, probes, exact)
    return describe_nearest(Edges.from_table(*found), scale_rank)


@stage("nearest", revision=2)
def supplied(work: Work, points: Stage, graph: np.ndarray, scale_rank: int) -> None:
    """`graph` has each row's neighbours as row numbers, padded with -1."""
    stored, own = StoredPoints(points), np.arange(points["x"].shape[0])[:, None]
    listed = np.append(points["point_of_row"].read(), NOBODY).astype(np.int32)
    listed = np.sort(listed[graph[points["first_row"].read()]], axis=1)
    listed[(listed == own) | (np.diff(listed, axis=1, prepend=-1) == 0)] = NOBODY
    k = min(max(int(np.median((listed != NOBODY).sum(axis=1))), 1), len(own) - 1)
    blocks = list(enumerate(np.split(listed, stored.bounds[1:-1])))
    work.each(_measure, stored, k, scale_rank, writes=add_nearest(work.stage, points), own=blocks)
    work.keep(recall=_recall(work, stored))


def _measure(
    item: tuple[int, np.ndarray], stored: StoredPoints, k: int, scale_rank: int
) -> tuple[np.ndarray, ...]:
    """D to the listed neighbours. Points that list too few, as copies may, are searched for."""
    block, listed = item
    own, distances = stored.block(block), np.full(listed.shape, np.inf, np.float32)
    for column, others in enumerate(listed.T):
        real = others != NOBODY
        gaps = own.x[real] - stored.points["x"].take(others[real])
        distances[real, column] = np.linalg.norm(gaps, axis=1)
    found = nearest.rerank(listed, distances, k)
    short = (found.indices == NOBODY).any(axis=1)
    if short.any():
        again = cells.search(stored.index(), own.take(short), k, 4 * _FEW_PROBES, exact=False)
        found.indices[short], found.distances[short] = again
    return describe_nearest(Edges.from_table(*found), scale_rank)


@stage("neighbors")
def under_modified(
    work: Work,
    points: Stage,
    near: Stage,
    features: Features,
    alpha: float | None,
    k: int,
    exact: bool,
) -> None:
    """The k nearest under D̃ of each point's nearest under D; with `exact`, of all points."""
    if alpha is None:
        alpha = feature_weight(work.map(_median_scale, [near])[0], features.count)
    stored = (
        StoredPoints(points, features, alpha) if alpha and features.count else StoredPoints(points)
    )
    writes = add_edges(work.stage, stored.bounds)
    work.each(_rerank, stored, near, k, exact, writes=writes, batched=True)
    work.keep(alpha=alpha, recall=_recall(work, stored))


def _median_scale(near: Stage) -> float:
    return float(np.median(near["scales"].read()))


def _rerank(block: int, stored: StoredPoints, near: Stage, k: int, exact: bool) -> Edges:
    plain = Nearest(*read_edges(near, block, keep=False).table())
    if stored.features is None or not plain.indices.size:
        return Edges.from_table(*plain.first(k))
    numbers = np.arange(*stored.bounds[block : block + 2], dtype=np.int32)
    return Edges.from_table(*_under_modified(stored, numbers, plain, k, exact))


def _under_modified(
    stored: StoredPoints, numbers: np.ndarray, plain: Nearest, k: int, exact: bool
) -> Nearest:
    """`plain` has the nearest under D of the points with these `numbers`."""
    assert stored.features is not None
    ends = np.c_[numbers, np.where(plain.indices == NOBODY, numbers[:, None], plain.indices)]
    used, places = compact(ends)
    distances = plain.distances + stored.alpha * nearest.l1(stored.features.take(used), places)
    distances[plain.indices == NOBODY] = np.inf
    found = nearest.rerank(plain.indices, distances, k)
    # Any other point has D̃ ≥ D ≥ the last candidate's D.
    unsure = found.distances[:, -1] >= plain.distances[:, -1]
    if exact and unsure.any():
        cells.make_exact(found, stored.index(), stored.take(numbers), unsure, stored.alpha)
    return found


def _sample(stored: StoredPoints, seed: int) -> np.ndarray:
    n = int(stored.bounds[-1])
    return np.sort(np.random.default_rng(seed).choice(n, min(n, _SAMPLE), replace=False))


def _recall(work: Work, stored: StoredPoints) -> float:
    """The share of a sample's true neighbours that this stage's lists hold."""
    sample = _sample(stored, 1)
    found = _listed(work, sample)
    if not found.indices.size:
        return 1.0
    _, true = true_neighbors.find(
        work, stored, sample, found.indices.shape[1], within=found.distances[:, -1]
    )
    return nearest.recall(found.indices, true.indices)


def _listed(work: Work, numbers: np.ndarray) -> Nearest:
    """This stage's lists for the points with these ascending numbers."""
    shares = work.sweep(_lists_of, len(numbers), numbers, work.stage)
    return Nearest(*map(np.vstack, zip(*shares, strict=True)))


def _lists_of(share: range, sample: np.ndarray, lists: Stage) -> Nearest:
    numbers, bounds = sample[share], edge_bounds(lists)
    rows = []
    for block in np.unique(numbers // bounds[1]):
        inside = numbers[numbers // bounds[1] == block] - bounds[block]
        rows.append([part[inside] for part in read_edges(lists, int(block), keep=False).table()])
    return Nearest(*map(np.vstack, zip(*rows, strict=True)))
