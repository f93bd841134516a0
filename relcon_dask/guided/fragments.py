"""Sufficient statistics of fragments, and their reduction to a few hundred groups."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relcon_dask.guided.graph import affinity
from relcon_dask.numerics.jit import kernel, vector_kernel

WEAK_LINK = 0.005  # a share of a segment's links that is as good as none
GROUPS = 400, 5000  # the fewest and the most that fragments are reduced to
_MOVES = 5  # turns for each fragment, in `refined`


@dataclass(frozen=True)
class Summary:
    """Sums over the points of some fragments."""

    ids: np.ndarray  # (f,) the fragments, ascending
    moments: np.ndarray  # (f, 2 + d) Σm, Σm‖x‖² and Σmx, for points x of mass m
    links: sparse.csr_array  # (f, all fragments) Σ mᵢmⱼ affinity, over edges from i to j

    @property
    def mass(self) -> np.ndarray:
        return mass_of(self.moments)


def mass_of(moments: np.ndarray) -> np.ndarray:
    return moments[:, 0]


def centres(moments: np.ndarray, may_be_empty: bool = False) -> np.ndarray:
    """The means. If some `may_be_empty`, those lie at the origin."""
    mass = mass_of(moments)[:, None]
    return moments[:, 2:] / (mass + 1e-30 if may_be_empty else mass)


def membership(labels: np.ndarray, count: int | None = None) -> sparse.csr_array:
    """The 0/1 matrix that sums rows by label."""
    starts = np.r_[0, np.bincount(labels, minlength=count or 0).cumsum()]
    order = np.argsort(labels.astype(np.min_scalar_type(len(starts))), kind="stable")  # by radix
    return _table(np.ones(len(labels)), order, starts, len(labels))


def _table(
    values: np.ndarray, ends: np.ndarray, starts: np.ndarray, width: int
) -> sparse.csr_array:
    """With 32-bit indices, which sums and products keep: one task holds all the links."""
    indices = (np.asarray(part, np.int32) for part in (ends, starts))
    return sparse.csr_array((values, *indices), (len(starts) - 1, width))


def summarise(
    points: np.ndarray,
    near: np.ndarray,
    apart: np.ndarray,
    start: int,
    scale: np.ndarray,
    mass: np.ndarray,
    fragment: np.ndarray,
) -> Summary:
    """The sums of the block that begins at point `start`. The three vectors cover all points."""
    rows = np.arange(start, start + len(points))
    ids, local = np.unique(fragment[rows], return_inverse=True)
    x, own = points.astype(np.float64), mass[rows, None]
    moments = membership(local) @ (own * np.c_[np.ones(len(x)), (x * x).sum(axis=1), x])
    weight = np.c_[np.ones(len(x)), affinity(near, apart, scale[rows], scale)]
    ends = np.c_[rows, near][:, : weight.shape[1]]
    edges = _table(
        (own * weight * mass[ends]).ravel(),
        fragment[ends].ravel(),
        np.arange(len(x) + 1) * weight.shape[1],
        fragment.max() + 1,
    )
    return Summary(ids, moments, membership(local) @ edges)


def total(parts: Sequence[Summary]) -> Summary:
    """The sums over all blocks, with symmetric links."""
    add = membership(np.concatenate([part.ids for part in parts]))
    links = add @ sparse.vstack([part.links for part in parts], format="csr")
    links = links + links.T
    moments = np.zeros((add.shape[0], parts[0].moments.shape[1]))
    for part in parts:
        moments[part.ids] += part.moments
    return Summary(np.arange(len(moments)), moments, links)


def pooled(summary: Summary, group: np.ndarray) -> Summary:
    """The sums of groups of fragments."""
    add, links = membership(group), summary.links
    ends = group.astype(np.int32)[links.indices]
    to_groups = _table(links.data, ends, links.indptr, add.shape[0])
    return Summary(np.arange(add.shape[0]), add @ summary.moments, add @ to_groups)


def groups_needed(summary: Summary, n_clusters: int | None) -> int:
    """Enough for two in each segment that is asked for, or that only weak links leave."""
    links, weak = summary.links, WEAK_LINK * summary.links.sum(axis=1)
    # At either end will do, and each link is here twice.
    firm = np.flatnonzero(links.data > weak.repeat(np.diff(links.indptr)))
    starts = firm.searchsorted(links.indptr)
    firm_links = _table(links.data[firm], links.indices[firm], starts, len(weak))
    separate = connected_components(firm_links, directed=False)[0]
    return max(int(np.clip(2 * separate, *GROUPS)), 2 * (n_clusters or 0))


def coarsen(
    summary: Summary, limit: int, cells: np.ndarray | None = None
) -> tuple[Summary, np.ndarray, np.ndarray]:
    """Pair off linked fragments, round by round, until at most `limit` groups are left.

    A link between two of their `cells` makes no pair. Returns the groups' sums, the group of each
    fragment, and the merges as pairs of fragments.
    """
    group, first = summary.ids, summary.ids
    if cells is None:
        cells = np.zeros_like(summary.ids)
    merges = [np.empty((0, 2), np.int64)]
    while (count := len(summary.ids)) > limit:
        pairs = _pairs(summary, summary.links, cells[first])
        if len(pairs) < count // 50 + 1:  # the graph has fallen apart: go by position alone
            by_position = _links_by_position(centres(summary.moments))
            pairs = _pairs(summary, by_position, np.zeros_like(first))
        pairs = pairs[: count - limit]
        merges.append(first[pairs])
        target = np.arange(count)
        target[pairs[:, 1]] = pairs[:, 0]
        left, step = np.unique(target, return_inverse=True)
        summary, group, first = pooled(summary, step), step[group], first[left]
    return summary, group, np.vstack(merges)


def refined(summary: Summary, cells: np.ndarray) -> np.ndarray:
    """Each fragment moves to the cell that it is most linked to, unless that empties its own."""
    cells = cells.astype(np.int64)
    _move(*_arrays(summary.links), cells, np.bincount(cells))
    return cells


def _arrays(links: sparse.csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """In the types that the kernels are compiled for."""
    return np.asarray(links.indptr, np.int64), np.asarray(links.indices, np.int32), links.data


@kernel
def _move(
    starts: np.ndarray, ends: np.ndarray, links: np.ndarray, cells: np.ndarray, sizes: np.ndarray
) -> None:
    pull = np.zeros(len(sizes))
    for turn in range(_MOVES * len(cells)):
        i = turn % len(cells)
        best = own = cells[i]
        for edge in range(starts[i], starts[i + 1]):
            pull[cells[ends[edge]]] += links[edge] * (ends[edge] != i)
        for edge in range(starts[i], starts[i + 1]):
            if sizes[own] > 1 and pull[cells[ends[edge]]] > pull[best]:
                best = cells[ends[edge]]
        for edge in range(starts[i], starts[i + 1]):
            pull[cells[ends[edge]]] = 0
        cells[i] = best
        sizes[own] -= 1
        sizes[best] += 1


def _links_by_position(centre: np.ndarray) -> sparse.csr_array:
    """Links to the nearest centres along the six widest axes, few enough for a k-d tree."""
    centre = centre[:, np.argsort(-centre.var(axis=0), kind="stable")[:6]]
    near = scipy.spatial.KDTree(centre).query(centre, min(8, len(centre)))[1]
    starts = np.arange(len(near) + 1) * near.shape[1]
    return _table(np.ones(near.size), near.ravel(), starts, len(centre))


def _pairs(summary: Summary, links: sparse.csr_array, cells: np.ndarray) -> np.ndarray:
    """Disjoint pairs, best first, from the better half of all groups' favourite partners."""
    partner, cost = _favourites(
        *_arrays(links),
        np.ascontiguousarray(summary.mass),
        centres(summary.moments),
        cells.astype(np.int64),
    )
    order = np.argsort(cost, kind="stable")[: len(cost) // 2 + 1]
    order = order[partner[order] >= 0]
    order = order[_disjoint(order, partner)]
    return np.c_[order, partner[order]]


@vector_kernel
def _favourites(
    starts: np.ndarray,
    ends: np.ndarray,
    links: np.ndarray,
    mass: np.ndarray,
    centre: np.ndarray,
    cells: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Each group's cheapest partner: Ward's cost, raised where the two are weakly linked."""
    partner, cost = np.full(len(mass), -1), np.full(len(mass), np.inf)
    for i in range(len(mass)):
        for edge in range(starts[i], starts[i + 1]):
            j, squared = ends[edge], 0.0
            for k in range(centre.shape[1]):
                squared += (centre[i, k] - centre[j, k]) ** 2
            size = mass[i] * mass[j] / (mass[i] + mass[j])
            price = size * squared * np.sqrt(size / links[edge])
            if j != i and cells[j] == cells[i] and price < cost[i]:
                partner[i], cost[i] = j, price
    return partner, cost


@kernel
def _disjoint(order: np.ndarray, partner: np.ndarray) -> np.ndarray:
    taken, kept = np.zeros(len(partner), np.bool_), np.zeros(len(order), np.bool_)
    for place in range(len(order)):
        i = order[place]
        if not (taken[i] or taken[partner[i]]):
            taken[i] = taken[partner[i]] = kept[place] = True
    return kept
