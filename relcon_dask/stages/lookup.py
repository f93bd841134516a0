"""The fitted points that lie nearest to new ones, found through cells."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

import numpy as np

from relcon_dask.guided.sample import VOTERS, neighborhood_shares
from relcon_dask.numerics import cells
from relcon_dask.numerics.nearest import Batch, Nearest, batch
from relcon_dask.runtime import Runtime
from relcon_dask.stages.points import read_cells
from relcon_dask.store import Stage, cache

T = TypeVar("T")
_PROBES = 24  # cells that are searched for each new point
_THINNED_POINTS = 2**16
_FAR = 1e15  # in float32, the square of this is still finite
_SORTED_BLOCK_CELLS = 2**22


@dataclass(frozen=True)
class Lookup:
    """What a task needs to search a run's points. It reads their blocks as it goes."""

    points: Stage
    cells: cells.Cells
    bounds: np.ndarray  # of the blocks
    probes: int  # cells to search for each query; 0 for an exact search
    order: np.ndarray | None = None  # the points cell by cell, if they are not stored so
    centre: np.ndarray | float = 0.0
    unit: float = 1.0
    held: Batch | None = None  # the only block, if the points are few enough to carry

    def nearest(self, x: np.ndarray, k: int) -> Nearest:
        """Each query's k nearest, whichever other queries come with it."""
        probes, centres = self.probes or 4, self.cells.centres
        around = None
        if 4 * len(x) >= len(centres):  # block after block would look around most cells
            around = self._shared(("around", probes), cells.cells_around, self.cells, probes)
        branches = self._shared("branches", cells.branches_over, centres)
        index = cells.Index(self.cells, self.bounds, self._block, around, branches)
        queries = in_range(x, self.centre, self.unit)
        k = min(k, int(self.bounds[-1]))
        return cells.search_outside(index, queries, k, probes, exact=not self.probes)

    def _shared(self, name: Hashable, make: Callable[..., T], *arguments: Any) -> T:
        key = self.points.path, int(self.bounds[-1]), name
        return cache.fetch(self.points.share, key, partial(make, *arguments))

    def _block(self, block: int) -> Batch:
        if self.held is not None:
            return self.held
        if self.order is None:
            return batch(self.points["x"].block(block), int(self.bounds[block]))
        numbers = self.order[self.bounds[block] : self.bounds[block + 1]]
        return self._shared(block, self._gather, numbers)

    def _gather(self, numbers: np.ndarray) -> Batch:
        x = self.points["x"].take(numbers, keep=False)
        return batch(in_range(x, self.centre, self.unit), numbers)


def stored_cells(points: Stage, exact: bool) -> Lookup:
    """Guided: the points are stored cell by cell."""
    return Lookup(points, read_cells(points), points["x"].bounds, 0 if exact else _PROBES)


def extended(points: Stage, values: np.ndarray, x: np.ndarray) -> np.ndarray:
    """Guided: the points' `values` at other places, as a weighted mean of the nearest."""
    near, apart = stored_cells(points, exact=False).nearest(x, VOTERS)
    found, others = values[near[:, 0]], apart[:, 0] > 0
    found[others] = neighborhood_shares(near[others], apart[others], len(values)) @ values
    return found


def evenly_thinned(points: Stage, exact: bool) -> Lookup:
    """Guided: few enough of the points to hold, so that searching all over them reads nothing."""
    x = points["x"]
    if x.shape[0] <= _THINNED_POINTS:
        return stored_cells(points, exact)

    def sorted_out() -> tuple[cells.Cells, Batch]:
        spaced = np.arange(_THINNED_POINTS) * x.shape[0] // _THINNED_POINTS
        numbers = np.random.default_rng(0).permutation(spaced)
        sample, n_cells = x.take(numbers, keep=False), cells.cell_count(_THINNED_POINTS)
        tree = cells.grow_tree(sample[: cells.TRAINING_POINTS * n_cells], n_cells)
        found, order = cells.sort_into_cells(tree.centres, *cells.assign(tree, sample))
        return found, batch(sample[order], numbers[order])

    found, held = cache.fetch(points.share, (points.path, "thinned"), sorted_out)
    return Lookup(points, found, np.array([0, _THINNED_POINTS]), _PROBES, held=held)


def fresh_cells(runtime: Runtime, points: Stage) -> Lookup:
    """Paper: the points are in row order and in float64, so sort them and bring them to scale."""
    x = points["x"]
    (n, width), n_cells = x.shape, cells.cell_count(x.shape[0])
    size = min(n, max(256, cells.TRAINING_POINTS * n_cells))
    sample = x.take(np.random.default_rng(0).choice(n, size, replace=False), keep=False)
    centre = np.median(sample, axis=0)
    unit = float(np.median(np.abs(sample - centre).max(axis=1))) or 1.0
    tree = cells.grow_tree(in_range(sample, centre, unit), n_cells)
    shares = runtime.sweep("predict-cells", _assign, x.pieces, points, tree, centre, unit)
    blocks = [block for share in shares for block in share]
    cell, distance = map(np.concatenate, zip(*blocks, strict=True))
    found, order = cells.sort_into_cells(tree.centres, cell, distance)
    bounds = np.r_[np.arange(0, n, max(1, _SORTED_BLOCK_CELLS // width)), n]
    return Lookup(points, found, bounds, probes=0, order=order, centre=centre, unit=unit)


def _assign(
    blocks: range, points: Stage, tree: cells.CellTree, centre: np.ndarray, unit: float
) -> list[tuple[np.ndarray, np.ndarray]]:
    return [cells.assign(tree, in_range(points["x"].read_block(i), centre, unit)) for i in blocks]


def in_range(x: np.ndarray, centre: np.ndarray | float = 0.0, unit: float = 1.0) -> np.ndarray:
    """As float32, with none so far out that a squared distance would overflow."""
    return np.nan_to_num((x - centre) / unit, nan=_FAR).clip(-_FAR, _FAR).astype(np.float32)
