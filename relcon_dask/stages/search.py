"""Guided: neighbours under D from a few cells, and under D̃ from among those."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics import cells, nearest
from relcon_dask.numerics.graph import NOBODY, Edges
from relcon_dask.numerics.nearest import Batch, Nearest
from relcon_dask.stages.edges import add_edges, read_edges
from relcon_dask.stages.exact import add_nearest, describe_nearest
from relcon_dask.stages.points import read_cells
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

_SAMPLE = 256
_FEW_PROBES = 4  # if these nearly suffice, pruning works well and the exact search is quick


@dataclass(frozen=True)
class Stored:
    """The points, and for D̃ their features, as an index to search."""

    points: Stage
    features: Stage | None = None
    alpha: float = 0.0

    @property
    def bounds(self) -> np.ndarray:
        return self.points["x"].bounds

    def block(self, block: int) -> Batch:
        v = None if self.features is None else self.features["v"].block(block)
        return nearest.batch(self.points["x"].block(block), int(self.bounds[block]), v)

    def take(self, numbers: np.ndarray) -> Batch:
        v = None if self.features is None else self.features["v"].take(numbers)
        return nearest.batch(self.points["x"].take(numbers), numbers, v)

    def index(self) -> cells.Index:
        return cells.Index(read_cells(self.points), self.bounds, self.block)


@stage("nearest")
def under_d(work: Work, points: Stage, k: int, scale_rank: int, exact: bool) -> None:
    """Each point's k nearest. A sample says how many cells to search, and another how that did."""
    stored, probes = Stored(points), 1
    k = min(k, int(stored.bounds[-1]) - 1)
    if len(points["radii"].read()) == 1:
        exact = False  # searching the only cell leaves nothing out
    else:
        sample = _sample(stored, 0)
        probes = cells.probes_needed(
            np.sum(work.sweep(_coverage, len(sample), sample, stored, k), 0)
        )
        exact = exact or probes <= _FEW_PROBES
    writes = add_nearest(work.stage, points)
    work.each(_search, stored, k, scale_rank, probes, exact, writes=writes)
    complete = exact or probes == len(points["radii"].read())
    work.keep(probes=0 if complete else probes, recall=_recall(work, stored))


def _coverage(share: range, sample: np.ndarray, stored: Stored, k: int) -> np.ndarray:
    index, queries = stored.index(), stored.take(sample[share])
    true = cells.search(index, queries, k, _FEW_PROBES, exact=True)
    return cells.coverage(index.cells, queries, true.indices)


def _search(
    block: int, stored: Stored, k: int, scale_rank: int, probes: int, exact: bool
) -> tuple[np.ndarray, ...]:
    found = cells.search(stored.index(), stored.block(block), k, probes, exact)
    return describe_nearest(Edges.from_table(*found), stored.bounds, scale_rank)


@stage("nearest")
def supplied(work: Work, points: Stage, graph: np.ndarray, scale_rank: int) -> None:
    """`graph` has each row's neighbours as row numbers, padded with -1."""
    stored, own = Stored(points), np.arange(points["x"].shape[0])[:, None]
    listed = np.append(points["point_of_row"].read(), NOBODY).astype(np.int32)
    listed = np.sort(listed[graph[points["first_row"].read()]], axis=1)
    listed[(listed == own) | (np.diff(listed, axis=1, prepend=-1) == 0)] = NOBODY
    k = min(max(int(np.median((listed != NOBODY).sum(axis=1))), 1), len(own) - 1)
    blocks = list(enumerate(np.split(listed, stored.bounds[1:-1])))
    work.each(_measure, stored, k, scale_rank, writes=add_nearest(work.stage, points), own=blocks)
    work.keep(recall=_recall(work, stored))


def _measure(
    item: tuple[int, np.ndarray], stored: Stored, k: int, scale_rank: int
) -> tuple[np.ndarray, ...]:
    """D to the listed neighbours. Points that list too few, as copies may, are searched for."""
    block, listed = item
    own, distances = stored.block(block), np.full(listed.shape, np.inf, np.float32)
    for column, others in enumerate(listed.T):
        real = others != NOBODY
        gaps = own.x[real] - stored.points["x"].take(others[real])
        distances[real, column] = np.linalg.norm(gaps, axis=1)
    found = nearest.rerank(listed, distances, k)
    if (short := (found.indices == NOBODY).any(axis=1)).any():
        again = cells.search(stored.index(), own.take(short), k, 4 * _FEW_PROBES, exact=False)
        found.indices[short], found.distances[short] = again
    return describe_nearest(Edges.from_table(*found), stored.bounds, scale_rank)


@stage("neighbors")
def under_modified(
    work: Work, points: Stage, near: Stage, features: Stage, alpha: float, k: int, exact: bool
) -> None:
    """The k nearest under D̃ of each point's nearest under D; with `exact`, of all points."""
    stored = Stored(points, features, alpha) if alpha and features["v"].shape[1] else Stored(points)
    work.each(_rerank, stored, near, k, exact, writes=add_edges(work.stage, stored.bounds))
    work.keep(alpha=alpha, recall=_recall(work, stored))


def _rerank(block: int, stored: Stored, near: Stage, k: int, exact: bool) -> Edges:
    indices, plain = read_edges(near, block, keep=False).table()
    if stored.features is None or not indices.size:
        return Edges.from_table(indices[:, :k], plain[:, :k])
    v, distances = stored.features["v"], plain.copy()
    own = v.block(block)
    for target in near["targets"].read_piece(block):
        first = int(stored.bounds[target])
        theirs = own if target == block else v.block(int(target))
        nearest.add_feature_distances(distances, indices, own, theirs, first, stored.alpha)
    found = nearest.rerank(indices, distances, k)
    if exact:  # any other point has D̃ ≥ D ≥ the last candidate's D
        unsure = found.distances[:, -1] >= plain[:, -1]
        cells.make_exact(found, stored.index(), stored.block(block), unsure, stored.alpha)
    return Edges.from_table(*found)


def _sample(stored: Stored, seed: int) -> np.ndarray:
    n = int(stored.bounds[-1])
    return np.sort(np.random.default_rng(seed).choice(n, min(n, _SAMPLE), replace=False))


def _recall(work: Work, stored: Stored) -> float:
    """The share of a sample's true neighbours that this stage's lists hold."""
    sample = _sample(stored, 1)
    hits, total = np.sum(work.sweep(_hits, len(sample), sample, stored, work.stage), axis=0)
    return hits / total if total else 1.0


def _hits(share: range, sample: np.ndarray, stored: Stored, lists: Stage) -> tuple[int, int]:
    numbers, bounds = sample[share], stored.bounds
    rows = []
    for block in np.unique(numbers // bounds[1]):
        inside = numbers[numbers // bounds[1] == block] - bounds[block]
        rows.append([part[inside] for part in read_edges(lists, int(block), keep=False).table()])
    found = Nearest(*map(np.vstack, zip(*rows, strict=True)))
    if not found.indices.size:
        return 0, 0
    true = Nearest(found.indices.copy(), found.distances * np.float32(1.0001))
    everyone = np.ones(len(numbers), bool)
    cells.make_exact(true, stored.index(), stored.take(numbers), everyone, stored.alpha)
    return nearest.shared(found.indices, true.indices), true.indices.size
