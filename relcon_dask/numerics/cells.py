"""Small compact cells of points, and a neighbour search that looks into only a few of them.

Points are stored cell by cell. The cells are the leaves of a two-level k-means tree.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import NOBODY
from relcon_dask.numerics.nearest import (
    Batch,
    Nearest,
    batch,
    boxes,
    nearest_among,
    offer,
    padded,
    within_reach,
)

TRAINING_POINTS = 16  # per cell
MAX_PROBES = 128
_TARGET_RECALL = 0.97
# A query's budget, in points that it is compared with: so many, or its share of the table's if
# that is more; and so many again for each halving of the true neighbours that it misses.
_QUERY_BUDGET, _TABLE_BUDGET = 2**12, 2**28
_STRETCH = 1024  # cells
_AT_A_TIME = 2**20  # numbers in a temporary table


class CellTree(NamedTuple):
    branches: np.ndarray  # (B, d) centres of the upper level
    bounds: np.ndarray  # (B + 1,) the cells of each branch
    centres: np.ndarray  # (C, d)


class Cells(NamedTuple):
    centres: np.ndarray  # (C, d) float32
    radii: np.ndarray  # (C,) the farthest point from each centre
    bounds: np.ndarray  # (C + 1,) the points of each cell

    def of(self, points: np.ndarray) -> np.ndarray:
        """The cell of each point. ~p stands for a point from outside that belongs beside p."""
        return np.searchsorted(self.bounds, np.maximum(points, ~points), side="right") - 1


class Index(NamedTuple):
    """All points, in blocks that are loaded only if a query needs them."""

    cells: Cells
    bounds: np.ndarray  # (blocks + 1,)
    load: Callable[[int], Batch]
    # What many searches may share: `cells_around` each cell, and `branches_over` the centres.
    around: np.ndarray | None = None
    branches: tuple[CellTree, np.ndarray] | None = None

    def only(self, blocks: range) -> "Index":
        """One in which a search finds just the points of these blocks."""
        bounds = self.bounds[blocks.start : blocks.stop + 1]
        return self._replace(bounds=bounds, load=lambda block: self.load(blocks[block]))


def cell_count(n_points: int) -> int:
    """Cells of about 128 points, or smaller ones if those would be too few to coarse-grain on."""
    return 1 if n_points <= 4096 else max(256, n_points // 128)


def grow_tree(sample: np.ndarray, n_cells: int) -> CellTree:
    """About `n_cells` centres, from a sample in random order. Neighbours in space stay close."""
    branches = grow_branches(sample[: branch_sample_size(n_cells)], n_cells)
    leaves = grow_leaves(sample, closest(sample, branches), n_cells, len(sample))
    return tree_of(branches, *leaves)


def branch_sample_size(n_cells: int) -> int:
    return 64 * int(np.sqrt(n_cells))


def grow_branches(sample: np.ndarray, n_cells: int) -> np.ndarray:
    branches = kmeans(sample, int(np.sqrt(n_cells)))
    return branches[_spatial_order(branches)]


def grow_leaves(
    x: np.ndarray, branch: np.ndarray, n_cells: int, sample_size: int
) -> tuple[np.ndarray, np.ndarray]:
    """Centres for some branches, given all their points of the sample; and each one's branch."""
    used, sizes = np.unique(branch, return_counts=True)
    groups = np.split(np.argsort(branch, kind="stable"), np.cumsum(sizes)[:-1])
    leaves = [kmeans(x[g], -(-len(g) * n_cells // sample_size)) for g in groups]
    return np.vstack(leaves), np.repeat(used, [len(centres) for centres in leaves])


def tree_of(branches: np.ndarray, centres: np.ndarray, branch: np.ndarray) -> CellTree:
    """From each centre's branch, ascending. Branches with no centre are left out."""
    used, starts = np.unique(branch, return_index=True)
    return CellTree(branches[used], np.r_[starts, len(centres)], centres)


def assign(tree: CellTree, x: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's cell, the nearest in its three nearest branches, and its distance from there."""
    queries = batch(x, -1)
    branches = nearest_among(queries, batch(tree.branches), min(3, len(tree.branches)))
    best = Nearest.empty(len(x), 1)
    visits = _visits(branches.indices, len(tree.branches))
    offer(best, queries, batch(tree.centres), tree.bounds, visits)
    return best.indices[:, 0], best.distances[:, 0]


def sort_into_cells(
    centres: np.ndarray, cell: np.ndarray, distance: np.ndarray
) -> tuple[Cells, np.ndarray]:
    """The cells that `assign` left some point in, and the order that puts points cell by cell."""
    radii = np.zeros(len(centres), np.float32)
    np.maximum.at(radii, cell, distance)
    sizes = np.bincount(cell, minlength=len(radii))
    used = sizes > 0
    cells = Cells(centres[used], radii[used], np.r_[0, np.cumsum(sizes[used])])
    return cells, _visits(cell[:, None], len(centres)).indices  # a counting sort


def closest(x: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return nearest_among(batch(x, -1), batch(centres), 1).indices[:, 0]


def kmeans(x: np.ndarray, k: int) -> np.ndarray:
    """A few Lloyd steps. Unlike BLAS-based k-means, the result is the same on every worker."""
    centres = x[:k]
    for _ in range(5):
        members = _visits(closest(x, centres)[:, None], len(centres)).T
        sizes = np.diff(members.indptr)
        centres = ((members @ x.astype(np.float64))[sizes > 0].T / sizes[sizes > 0]).T
    return centres.astype(np.float32)


def _spatial_order(x: np.ndarray) -> np.ndarray:
    """Halve along the widest column, again and again."""
    if len(x) <= 2:
        return np.arange(len(x))
    halves = np.array_split(np.argsort(x[:, x.var(axis=0).argmax()], kind="stable"), 2)
    return np.concatenate([half[_spatial_order(x[half])] for half in halves])


def _visits(groups: np.ndarray, n_groups: int) -> sparse.csc_array:
    """(queries, groups), from the (queries, p) groups that each query visits."""
    starts = np.arange(len(groups) + 1, dtype=np.int32) * groups.shape[1]
    ones = np.ones(groups.size, bool)
    return sparse.csr_array((ones, groups.ravel(), starts), (len(groups), n_groups)).tocsc()


def cells_around(cells: Cells, probes: int, own: np.ndarray | None = None) -> np.ndarray:
    """For each of the `own` cells, ascending, those among which a query chooses its `probes`."""
    n, centres = len(cells.centres), batch(cells.centres)
    own = np.arange(n) if own is None else own
    best = Nearest.empty(len(own), 8 * probes)
    # Cells that are stored together lie together, and the bound from those rules out most others.
    bounds, home = np.r_[0:n:_STRETCH, n], own // _STRETCH
    others = np.arange(1, len(bounds) - 1) + home[:, None]
    for stretches in home[:, None], others % (len(bounds) - 1):
        visits = _visits(stretches, len(bounds) - 1)
        offer(best, batch(cells.centres[own], -1), centres, bounds, visits, prune=True)
    return best.indices[:, :n]


def _probes(
    cells: Cells, queries: Batch, count: int, around: np.ndarray | None = None
) -> np.ndarray:
    """(queries, count) cells, nearest first, chosen among those near the query's own."""
    own, group = np.unique(cells.of(queries.numbers), return_inverse=True)
    count, centres = min(count, len(cells.centres)), batch(cells.centres)
    nearby = cells_around(cells, count, own) if around is None else around[own]
    best, outside = Nearest.empty(len(group), padded(count)), batch(queries.x, -1)
    visits = _visits(group[:, None], len(own))
    step = max(_AT_A_TIME // centres.x[nearby[0]].size, 1)
    for start in range(0, len(own), step):
        candidates = nearby[start : start + step]
        bounds = np.arange(len(candidates) + 1) * nearby.shape[1]
        offer(
            best, outside, centres.take(candidates.ravel()), bounds, visits[:, start : start + step]
        )
    return best.indices[:, :count]


def coverage(cells: Cells, queries: Batch, true: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many `true` neighbours lie in each query's nearest cell, its next, ...; last, beyond.

    And how many points those cells hold. Both are sums over the queries.
    """
    probes = _probes(cells, queries, MAX_PROBES)
    holds = probes[:, None, :] == cells.of(true)[:, :, None]
    covered = np.append(holds.sum(axis=(0, 1)), true.size - holds.sum())
    return covered, np.diff(cells.bounds)[probes].sum(axis=0)


def probes_needed(covered: np.ndarray) -> int:
    """The fewest cells per query that hold 97% of the true neighbours, given their `coverage`."""
    enough = np.searchsorted(np.cumsum(covered), _TARGET_RECALL * covered.sum())
    return min(int(enough) + 1, len(covered) - 1)


def probes_affordable(covered: np.ndarray, sizes: np.ndarray, n_points: int) -> int:
    """The most cells per query that pay their way, given their `coverage` and mean `sizes`.

    Where points have structure, each cell holds a good part of the neighbours that are still
    missing. In noise of many dimensions none does, and the search stops at its budget.
    """
    missing = covered.sum() - np.cumsum(covered[:-1])
    budget = max(_QUERY_BUDGET, _TABLE_BUDGET / n_points)
    cost = np.log2(1 + missing) + np.maximum(np.cumsum(sizes) - budget, 0) / _QUERY_BUDGET
    return int(np.flatnonzero(cost == cost.min())[-1]) + 1


def _blocks(index: Index, wanted: np.ndarray) -> Iterator[tuple[Batch, np.ndarray, slice]]:
    """Each block that holds a wanted cell: its points, their bounds by cell, and those cells."""
    firsts, lasts = index.cells.of(index.bounds[:-1]), index.cells.of(index.bounds[1:] - 1)
    before = np.r_[0, np.cumsum(wanted > 0)]
    for block in np.flatnonzero(before[lasts + 1] > before[firsts]).tolist():
        (start, stop), first, last = index.bounds[block : block + 2], firsts[block], lasts[block]
        bounds = np.clip(index.cells.bounds[first : last + 2], start, stop) - start
        yield index.load(block), bounds, slice(first, last + 1)


def search(index: Index, queries: Batch, k: int, probes: int, exact: bool) -> Nearest:
    """The k nearest in each query's `probes` nearest cells; or, if `exact`, anywhere.

    The queries are points of the index, in ascending order.
    """
    best = Nearest.empty(len(queries.x), k)
    if not k:
        return best
    cells = _probes(index.cells, queries, probes, index.around)
    # A good first bound saves most insertions, where a cell has queries enough for three visits.
    crowded = len(cells) > 16 * np.count_nonzero(np.diff(index.cells.of(queries.numbers)))
    for part in np.split(cells, [1, 4] if crowded else [], axis=1):
        visits = _visits(part, len(index.cells.centres))
        for targets, bounds, held in _blocks(index, np.diff(visits.indptr)):
            offer(best, queries, targets, bounds, visits[:, held])
    unsure = np.ones(len(queries.x), bool) if exact else best.indices[:, -1] == NOBODY
    make_exact(best, index, queries, unsure)
    return best


def search_outside(index: Index, x: np.ndarray, k: int, probes: int, exact: bool) -> Nearest:
    """`search` for points that need not be in the index, in any order."""
    centres, radii, bounds = index.cells
    tree, numbers = index.branches or branches_over(centres)
    leaf, distance = assign(tree, x)
    home = numbers[leaf]
    order, radii = np.argsort(home, kind="stable"), radii.copy()
    np.maximum.at(radii, home, distance)
    widened = index._replace(cells=Cells(centres, radii, bounds))
    found = search(widened, batch(x[order], ~bounds[home[order]]), k, probes, exact)
    back = np.argsort(order)
    return Nearest(found.indices[back], found.distances[back])


def branches_over(centres: np.ndarray) -> tuple[CellTree, np.ndarray]:
    """A tree that is grown afresh over the centres, and the cell of each of its leaves."""
    branches = kmeans(np.random.default_rng(0).permutation(centres), int(np.sqrt(len(centres))))
    branch = closest(centres, branches)
    order = np.argsort(branch, kind="stable")
    return tree_of(branches, centres[order], branch[order]), order


def in_reach(cells: Cells, own: np.ndarray, reach: np.ndarray) -> sparse.csc_array:
    """(own, cells) flags for those that may lie within `reach` of a point in each `own` cell."""
    centres, parts = cells.centres.astype(np.float64), []
    squares = (1 - 1e-12) * np.einsum("ij,ij->i", centres, centres)
    step = max(_AT_A_TIME // len(centres), 1)
    for start in range(0, len(own), step):
        these = own[start : start + step]
        least = squares[these, None] + squares - 2 * centres[these] @ centres.T
        extent = cells.radii[these] + reach[start : start + step]
        most = np.add.outer(extent, cells.radii, dtype=np.float64)
        parts.append(sparse.csr_array(least <= 1.0002 * most**2))
    return sparse.vstack(parts, format="csc")


def make_exact(
    best: Nearest, index: Index, queries: Batch, unsure: np.ndarray, alpha: float = 0.0
) -> None:
    """Search again for the `unsure` queries, in every cell that their kth distance reaches.

    This holds for D̃ too, which is never below D.
    """
    if not unsure.any():
        return
    queries, reach = queries.take(unsure), best.distances[unsure, -1]
    again = Nearest.empty(len(reach), best.indices.shape[1], reach)
    own, starts, group = np.unique(
        index.cells.of(queries.numbers), return_index=True, return_inverse=True
    )
    reach = np.maximum.reduceat(reach, starts)
    own_boxes = boxes(queries.x, np.r_[starts, len(group)])
    touching = in_reach(index.cells, own, reach)
    members = _visits(group[:, None], len(own))
    for targets, bounds, held in _blocks(index, np.diff(touching.indptr)):
        near = within_reach(own_boxes, reach, targets, bounds, touching[:, held])
        offer(again, queries, targets, bounds, members @ near, alpha, prune=True)
    best.indices[unsure], best.distances[unsure] = again
