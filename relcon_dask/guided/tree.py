"""Merge trees over groups of fragments, and the prior for their levels.

A tree is its merges: pairs of leaves, in order. In a merge (i, j), i names the union afterwards.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from relcon_dask.guided.agglomeration import Clusters, Merges, Ties, agglomerate
from relcon_dask.guided.fragments import (
    GROUPS,
    WEAK_LINK,
    Summary,
    centres,
    coarsen,
    groups_needed,
    pooled,
    refined,
)
from relcon_dask.guided.graph import fragments_of
from relcon_dask.guided.learning import DIMENSIONS


class Linkage(NamedTuple):
    ward: float  # the power of Ward's cost
    least: float  # a cluster below this share of the mean mass merges before all others


LINKAGES = Linkage(0.0, 0.3), Linkage(0.5, 0.0)  # one follows the graph; one prefers round clusters
ONE_STEP = 10_000  # the most rows among which the walk of the map equation takes single steps
SHAPE = 3.0  # nats of prior for each factor of e in a level's gap
MAP_WEIGHT = 5.0  # of the map equation
ENTROPY_PRICE = 0.625  # in the map equation, which alone would split topics


class Tree(NamedTuple):
    merges: np.ndarray  # (leaves − 1, 2)
    prior: np.ndarray  # (leaves + 1,) the log prior of the level with so many clusters
    gap: np.ndarray  # (leaves + 1,) the part of the prior that a gap in density earns
    entropy: np.ndarray  # (leaves + 1,) of the level's masses

    def cuts(self, counts: Iterable[int]) -> np.ndarray:
        """(counts, leaves) the labels at some levels, given in falling order."""
        parent, made, cuts = np.arange(len(self.merges) + 1), 0, []
        for count in counts:
            step = self.merges[made : len(parent) - count]
            parent[step[:, 1]], made = step[:, 0], len(parent) - count
            cuts.append(fragments_of(parent))
        return np.array(cuts)


def grow(
    groups: Summary,
    linkage: Linkage,
    votes: sparse.coo_array | None = None,
    cells: np.ndarray | None = None,
) -> Tree:
    """Join the best pair until one cluster is left. `votes` are for (+) and against (−) each pair.

    A pair is the better the more its links exceed chance, and the less Ward's cost of joining it.
    If each group has one of some `cells`, those are a level of the tree.
    """
    centre = np.array(centres(groups.moments).clip(-1e15, 1e15), np.float32, order="C")
    links = (groups.links / groups.links.sum()).tocoo()
    volume = links.sum(axis=1)
    if votes is None:
        votes = sparse.coo_array(links.shape)
    if cells is None:
        cells = np.zeros_like(groups.ids)
    clusters = Clusters(
        mass=groups.mass / groups.mass.sum(),
        volume=volume,
        leaving=volume - links.diagonal(),
        centre=centre,
        axes=centre.T.copy(),
        cell=np.unique(cells, return_inverse=True)[1],
    )
    source, target = np.hstack([links.coords, votes.coords], dtype=np.int64)
    ties = Ties(
        source=source,
        target=target,
        link=np.r_[links.data, np.zeros_like(votes.data)],
        votes=np.r_[np.zeros_like(links.data), votes.data],
    )
    merges = agglomerate(clusters, ties, linkage.ward, linkage.least)
    gap, code, entropy = _level_prior(merges, centre.shape[1], groups.mass.sum())
    return Tree(
        merges=merges.pairs,
        prior=np.r_[-np.inf, gap + code],
        gap=np.r_[0, gap],
        entropy=np.r_[0, entropy],
    )


def plain_trees(groups: Summary) -> list[Tree]:
    return [grow(groups, linkage) for linkage in LINKAGES]


def _level_prior(merges: Merges, dimensions: int, n_rows: float) -> tuple[np.ndarray, ...]:
    """Two terms for each level from 1 up, and its entropy.

    In few dimensions, a level is likely if there is a gap: if the next three splits would all cut
    firmer ties than any so far. In many, gaps are mere noise. A level is then likely if it shortens
    the description of a random walk (Rosvall and Bergstrom's map equation).
    """
    sides = merges.mass, merges.volume, merges.leaving
    mass, volume, leaving = (np.maximum(each[:, ::-1], 0) for each in sides)  # the root first
    link = merges.link[::-1]
    left = np.maximum(leaving.sum(axis=0) - 2 * link, 0)  # what leaves the union

    def total(changes: np.ndarray) -> np.ndarray:
        return np.r_[0, np.cumsum(changes)]

    entropy = total(entr(mass).sum(axis=0) - entr(mass.sum(axis=0)))
    ties = np.r_[(link / (volume + 1e-300)).sum(axis=0), 1, 1, 1] + WEAK_LINK
    firmest_cut = np.maximum.accumulate(np.r_[WEAK_LINK, ties[:-3]])
    weakest_left = np.min([ties[ahead : len(entropy) + ahead] for ahead in range(3)], axis=0)
    gap = np.log(np.minimum(weakest_left, 1) / firmest_cut)
    # A gap counts in full only if the level says a bit about a row: parting an island doesn't.
    gap = np.minimum(gap, gap * np.minimum(entropy / 0.5, 1) ** 2)
    # With more rows each step is shorter, so the walk takes more of them to go as far.
    steps = max(n_rows / ONE_STEP, 1) ** 0.25
    leaving, left, link = steps * leaving, steps * left, steps * link
    parts = (entr(leaving + volume) - 2 * entr(leaving)).sum(axis=0)
    saved = total(parts - entr(left + volume.sum(axis=0)) + 2 * entr(left)) + entr(total(2 * link))
    wide = wideness(dimensions)
    code = SHAPE * wide * MAP_WEIGHT * (saved - ENTROPY_PRICE * entropy)
    return SHAPE * (1 - wide) * gap, code, entropy


def merges_by_segment(groups: Summary, tally: np.ndarray) -> np.ndarray:
    """A tree in which groups join their own segment first. `tally` is (groups, segments)."""
    cells = np.where(tally.any(axis=1), tally.argmax(axis=1), -1 - groups.ids)
    return grow(groups, LINKAGES[-1], cells=cells).merges


def finest_level(leaves: int) -> int:
    """The most clusters that a tree may offer. Nearer to its leaves, the prior means nothing."""
    return min(max(3 * leaves // 4, 12), leaves)


def wideness(dimensions: int) -> float:
    """From 0 for a few dimensions, to 1 for the most that a metric keeps."""
    return min(dimensions / DIMENSIONS[1], 1) ** 2


def groups_and_trees(
    fragments: Summary, n_clusters: int | None
) -> tuple[Summary, np.ndarray, np.ndarray, list[Tree]]:
    """The results of `coarsen`, and a tree by each linkage, with groups enough for its levels.

    Fragments were paired before any segment was known, so some end up across a border. They are
    moved back at the likeliest level, and the pairs that this breaks are made afresh.
    """
    limit = groups_needed(fragments, n_clusters)
    while True:
        groups, group, early = coarsen(fragments, limit)
        trees = plain_trees(groups)
        if not len(early):
            return groups, group, early, trees
        counts = np.array([n_clusters]) if n_clusters else np.arange(2, 3 * limit // 4)
        priors = np.array([tree.prior[counts] for tree in trees])
        best, level = np.unravel_index(priors.argmax(), priors.shape)
        if 3 * limit > GROUPS[1] or 2 * counts[level] <= limit:
            break
        limit *= 3
    before = trees[best].cuts(counts[[level]])[0][group]
    cells = refined(fragments, before)
    if np.array_equal(cells, before):
        return groups, group, early, trees
    early = early[np.equal(*cells[early.T])]
    piece = _joined(early, len(cells))
    first = np.unique(piece, return_index=True)[1]
    groups, step, again = coarsen(pooled(fragments, piece), limit, cells[first])
    group, early = step[piece], np.vstack([early, first[again]])
    cells = cells[np.unique(group, return_index=True)[1]]
    trees = plain_trees(groups)
    trees[best] = grow(groups, LINKAGES[best], cells=cells)
    return groups, group, early, trees


def votes_between(together: np.ndarray, apart: np.ndarray, count: int) -> sparse.coo_array:
    """The votes for each two of `count` groups. A triplet: one for, and two halves against."""
    pairs, votes = np.r_[together, apart], np.repeat([1, -0.5], [len(together), len(apart)])
    return sparse.coo_array((np.tile(votes, 2), np.r_[pairs, pairs[:, ::-1]].T), (count, count))


def leaves_cut(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """The cluster of each leaf when all but the last `n_clusters` − 1 merges are made."""
    count = len(merges) + 1
    return _joined(merges[: max(count - n_clusters, 0)], count)


def _joined(merges: np.ndarray, count: int) -> np.ndarray:
    joined = sparse.csr_array((np.ones(len(merges)), tuple(merges.T)), shape=(count, count))
    return connected_components(joined, directed=False)[1].astype(np.int64)


def pairwise_squares(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)
