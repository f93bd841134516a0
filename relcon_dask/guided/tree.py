"""Merge trees over groups of fragments, and the prior for their levels.

A tree is its merges: pairs of leaves, in order. In a merge (i, j), i names the union afterwards.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import entr

from relcon_dask.guided.fragments import WEAK_LINK, Summary, centres, coarsen, groups_needed
from relcon_dask.guided.graph import fragments_of
from relcon_dask.guided.learning import DIMENSIONS
from relcon_dask.numerics.jit import kernel


class Linkage(NamedTuple):
    ward: float  # the power of Ward's cost
    least: float  # a cluster below this share of the mean mass merges before all others


LINKAGES = Linkage(0.0, 0.3), Linkage(0.5, 0.0)  # one follows the graph; one prefers round clusters
_SQUARE, _LINK, _VOTES, _GAIN = range(4)  # what is kept for each pair, side by side for speed
_FAINT = 1e-3  # of the links that chance would give: what unlinked clusters count as having
ONE_STEP = 10_000  # the most rows among which the walk of the map equation takes single steps
_REGROWN = 1200  # the most groups that are found too few
VOTE = 2.0  # in the linkage, the weight of the root of the answers' net votes
SHAPE = 3.0  # nats of prior for each factor of e in a level's gap
CODE, COARSE = 5.0, 0.625  # the weight of the map equation, and its price for entropy


class Tree(NamedTuple):
    merges: np.ndarray  # (leaves − 1, 2)
    prior: np.ndarray  # (leaves + 1,) the log prior of the level with so many clusters
    gap: np.ndarray  # (leaves + 1,) the part of the prior that a gap in density earns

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
    """
    centre, links = centres(groups.moments), (groups.links / groups.links.sum()).tocoo()
    pairs = np.zeros((len(centre), len(centre), 4), np.float32)
    pairs[..., _SQUARE] = pairwise_squares(*[(centre - centre.mean(axis=0)).astype(np.float32)] * 2)
    pairs[links.row, links.col, _LINK] = links.data
    if votes is not None:
        pairs[..., _VOTES] = votes
    mass, volume = groups.mass / groups.mass.sum(), links.sum(axis=1)
    merges, joined = _agglomerate(mass, volume, volume - links.diagonal(), pairs, *linkage)
    gap, code = _level_prior(joined[::-1].T, centre.shape[1], groups.mass.sum())
    return Tree(merges, np.r_[-np.inf, gap + code], np.r_[0, gap])


def _level_prior(
    splits: np.ndarray, dimensions: int, n_rows: float
) -> tuple[np.ndarray, np.ndarray]:
    """Two terms for each level from 1 up. `splits` is `_agglomerate`'s record, from the root down.

    In few dimensions, a level is likely if there is a gap: if the next three splits would all cut
    firmer ties than any so far. In many, gaps are mere noise. A level is then likely if it shortens
    the description of a random walk (Rosvall and Bergstrom's map equation).
    """
    (mass, volume, leaving), link = np.maximum(splits[:6], 0).reshape(3, 2, -1), splits[6]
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
    wide = min(dimensions / DIMENSIONS[1], 1) ** 2
    return SHAPE * (1 - wide) * gap, SHAPE * wide * CODE * (saved - COARSE * entropy)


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


def pairwise_squares(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


@kernel
def _agglomerate(
    mass: np.ndarray,
    volume: np.ndarray,
    leaving: np.ndarray,
    pairs: np.ndarray,
    power: float,
    least: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The merges; and for each, the first three arguments of its two sides, and their link.

    `leaving` is the part of a cluster's `volume` of links that goes to others. All arguments are
    overwritten.
    """
    count = len(mass)
    merges, joined = np.full((count - 1, 2), 0), np.zeros((count - 1, 7))
    best, most = np.full(count, 0), np.full(count, -np.inf)  # each one's favourite, and their gain
    for step in range(-count, count - 1):  # the negative steps only fill in the gains
        i, j, p, q, shift = step + count, -1, 1.0, 0.0, 0.0
        if step >= 0:
            i = smallest = int(most.argmax())
            for k in range(count):
                if 0 < mass[k] < mass[smallest]:
                    smallest = k
            if mass[smallest] < least / (count - step):
                i = smallest
            i, j = min(i, best[i]), max(i, best[i])
            merges[step, 0], merges[step, 1] = i, j
            row = joined[step]
            row[0], row[1], row[2], row[3] = mass[i], mass[j], volume[i], volume[j]
            row[4], row[5], row[6] = leaving[i], leaving[j], pairs[i, j, _LINK]
            leaving[i] += leaving[j] - 2 * pairs[i, j, _LINK]
            p, q = mass[i] / (mass[i] + mass[j]), mass[j] / (mass[i] + mass[j])
            shift, most[j] = p * q * pairs[i, j, _SQUARE], -np.inf
            mass[i], mass[j], volume[i] = mass[i] + mass[j], 0.0, volume[i] + volume[j]
        most[i] = -np.inf
        for k in range(count):
            if k == i or mass[k] == 0:
                continue
            square, link, votes = pairs[i, k, _SQUARE], pairs[i, k, _LINK], pairs[i, k, _VOTES]
            if step >= 0:
                square = max(p * square + q * pairs[j, k, _SQUARE] - shift, 0)
                link, votes = link + pairs[j, k, _LINK], votes + pairs[j, k, _VOTES]
            gain = np.log(link / (volume[i] * volume[k] + 1e-300) + _FAINT)
            if power:
                gain -= power * np.log(square * mass[i] * mass[k] / (mass[i] + mass[k]) + 1e-300)
            if votes:
                gain += VOTE * np.copysign(np.sqrt(abs(votes) + 2.25) - 1.5, votes)
            pairs[i, k, _SQUARE], pairs[i, k, _LINK] = square, link
            pairs[i, k, _VOTES], pairs[i, k, _GAIN] = votes, gain
            gain = pairs[i, k, _GAIN]  # as it was rounded
            if gain > most[i]:
                best[i], most[i] = k, gain
            if step < 0:
                continue
            for field in range(4):
                pairs[k, i, field] = pairs[i, k, field]
            moved = best[k] == i or best[k] == j
            if gain > most[k] or (moved and gain == most[k]):
                best[k], most[k] = i, gain
            elif moved:
                most[k] = -np.inf
                for other in range(count):
                    if other != k and mass[other] > 0 and pairs[k, other, _GAIN] > most[k]:
                        best[k], most[k] = other, pairs[k, other, _GAIN]
    return merges, joined
