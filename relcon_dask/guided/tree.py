"""Merge trees over groups of fragments, and the prior for their levels.

A tree is its merges: pairs of leaves, in order. In a merge (i, j), i names the union afterwards.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relcon_dask.guided.fragments import WEAK_LINK, Summary, centres, coarsen, groups_needed
from relcon_dask.guided.graph import fragments_of
from relcon_dask.numerics.jit import kernel


class Linkage(NamedTuple):
    ward: float  # the power of Ward's cost
    least: float  # a cluster below this share of the mean mass merges before all others


LINKAGES = Linkage(0.0, 0.3), Linkage(0.5, 0.0)  # one follows the graph; one prefers round clusters
_REGROWN = 1200  # the most groups that are found too few
VOTE = 2.0  # in the linkage, the weight of the root of the answers' net votes
SHAPE = 3.0  # nats of prior for each factor of e in a level's gap
FINE = 0.05  # what a nat of entropy adds to the gap: if no level is clear-cut, a fine one is taken


class Tree(NamedTuple):
    merges: np.ndarray  # (leaves − 1, 2)
    prior: np.ndarray  # (leaves + 1,) the log prior of the level with so many clusters

    def cuts(self, counts: np.ndarray) -> np.ndarray:
        """(counts, leaves) the labels at some levels, given in falling order."""
        parent, made, cuts = np.arange(len(self.merges) + 1), 0, []
        for count in counts:
            step = self.merges[made : len(parent) - count]
            parent[step[:, 1]], made = step[:, 0], len(parent) - count
            cuts.append(fragments_of(parent))
        return np.array(cuts)


def grow(groups: Summary, linkage: Linkage, votes: np.ndarray | None = None) -> Tree:
    """Join the best pair until one cluster is left. `votes` are for (+) and against (−) each pair.

    A pair is the better the more its links exceed chance, and the less Ward's cost of joining it.
    A level is clear-cut if the next three splits would all cut firmer ties than any so far.
    """
    count, links = len(groups.ids), (groups.links / groups.links.sum()).astype(np.float32).toarray()
    votes = np.zeros_like(links) if votes is None else votes.astype(np.float32)
    centre, share = centres(groups.moments), groups.mass / groups.mass.sum()
    between = squared_distances(centre, centre).astype(np.float32)
    volume, entropy = links.sum(axis=1, dtype=np.float64), -share @ np.log(share)
    merges, ties, lost = _agglomerate(share.copy(), between, links, volume, votes, *linkage)
    ties = np.r_[ties[::-1], 1, 1, 1] + WEAK_LINK  # ties[k − 1] is cut to give k + 1 clusters
    firmest_cut = np.maximum.accumulate(np.r_[WEAK_LINK, ties[: count - 1]])
    weakest_left = np.min([ties[ahead : count + ahead] for ahead in range(3)], axis=0)
    entropies = (entropy - np.r_[0, np.cumsum(lost)])[::-1]
    gaps = np.log(np.minimum(weakest_left, 1) / firmest_cut)
    # A gap counts in full only if the level says a bit about a row: parting an island doesn't.
    gaps = np.minimum(gaps, gaps * np.minimum(entropies / 0.5, 1) ** 2)
    prior = SHAPE * (gaps + FINE * min(centre.shape[1] / 32, 1) * entropies)
    return Tree(merges, np.r_[-np.inf, prior])


def groups_and_trees(
    fragments: Summary, n_clusters: int | None
) -> tuple[Summary, np.ndarray, np.ndarray, list[Tree]]:
    """The results of `coarsen`, and a tree by each linkage, with groups enough for its levels."""
    limit = groups_needed(fragments, n_clusters)
    while True:
        groups, group, early = coarsen(fragments, limit)
        trees = [grow(groups, linkage) for linkage in LINKAGES]
        best = np.max([tree.prior[: 3 * limit // 4] for tree in trees], axis=0)[2:]
        if not len(early) or n_clusters or limit > _REGROWN or 2 * (best.argmax() + 2) <= limit:
            return groups, group, early, trees
        limit *= 3


def votes_between(together: np.ndarray, apart: np.ndarray, count: int) -> np.ndarray:
    """The net votes for each two of `count` groups. A triplet: one for, and two halves against."""
    table = np.zeros((count, count), np.float32)
    np.add.at(table, tuple(together.T), 1)
    np.add.at(table, tuple(apart.T), -0.5)
    return table + table.T


def leaves_cut(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """The cluster of each leaf when all but the last `n_clusters` − 1 merges are made."""
    count = len(merges) + 1
    made = merges[: max(count - n_clusters, 0)]
    joined = sparse.csr_array((np.ones(len(made)), tuple(made.T)), shape=(count, count))
    return connected_components(joined, directed=False)[1].astype(np.int64)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


@kernel
def _agglomerate(
    mass: np.ndarray,
    between: np.ndarray,
    links: np.ndarray,
    volume: np.ndarray,
    votes: np.ndarray,
    power: float,
    least: float,
) -> tuple[np.ndarray, ...]:
    """The merges, the normalised cut across each, and the entropy that it loses.

    `between` holds the squared distances of centres. All arguments are overwritten.
    """
    count = len(mass)
    gain, merges = np.full((count, count), -np.inf, np.float32), np.full((count - 1, 2), 0)
    ties, lost = np.zeros(count - 1), np.zeros(count - 1)
    best = np.full(count, 0)  # each cluster's favourite partner
    for step in range(-count, count - 1):  # the negative steps only fill in the table
        i, j = step + count, -1
        if step >= 0:
            i = smallest = -1
            for k in range(count):
                if mass[k] > 0:
                    if i < 0 or gain[k, best[k]] > gain[i, best[i]]:
                        i = k
                    if smallest < 0 or mass[k] < mass[smallest]:
                        smallest = k
            if mass[smallest] < least / (count - step):
                i = smallest
            i, j = min(i, best[i]), max(i, best[i])
            merges[step, 0], merges[step, 1] = i, j
            ties[step] = links[i, j] / volume[i] + links[i, j] / volume[j]
            p, q = mass[i] / (mass[i] + mass[j]), mass[j] / (mass[i] + mass[j])
            lost[step] = -mass[i] * np.log(p) - mass[j] * np.log(q)
            shift = p * q * between[i, j]
            mass[i], mass[j], volume[i] = mass[i] + mass[j], 0.0, volume[i] + volume[j]
            for k in range(count):
                if mass[k] > 0:
                    squared = max(p * between[i, k] + q * between[j, k] - shift, 0)
                    between[i, k] = between[k, i] = squared
                    links[i, k] = links[k, i] = links[i, k] + links[j, k]
                    votes[i, k] = votes[k, i] = votes[i, k] + votes[j, k]
                    gain[k, j] = -np.inf
        for k in range(i if step < 0 else count):
            if k != i and mass[k] > 0:
                ward = between[i, k] * mass[i] * mass[k] / (mass[i] + mass[k])
                gain[i, k] = gain[k, i] = (
                    VOTE * np.copysign(np.sqrt(abs(votes[i, k]) + 2.25) - 1.5, votes[i, k])
                    + np.log(links[i, k] / (volume[i] * volume[k] + 1e-300) + 1e-3)
                    - power * np.log(ward + 1e-300)
                )
        for k in range(count if step >= -1 else 0):
            if mass[k] > 0 and (step < 0 or k == i or best[k] == i or best[k] == j):
                for other in range(count):
                    if gain[k, other] > gain[k, best[k]]:
                        best[k] = other
            elif mass[k] > 0 and gain[k, i] > gain[k, best[k]]:
                best[k] = i
    return merges, ties, lost
