"""Merge trees over groups of fragments. A tree is its merges: pairs of leaves, in order."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from relcon_dask.numerics.guided.fragments import Summary, centres, variances
from relcon_dask.numerics.guided.likelihood import triplet_weights
from relcon_dask.numerics.jit import kernel
from relcon_dask.params import Answers


class Linkage(NamedTuple):
    """What makes two clusters merge early: the weight of each term."""

    votes: float  # the signed root of the answers' net votes, damped so that one decides little
    links: float  # the log of their graph links, over those expected by chance
    distance: float  # minus the log of the mean squared distance between their points
    ward: float  # minus the log of the rise in the sum of squares
    balance: float  # a cluster below this share of the mean mass merges before all others


LINKAGES = {
    "blend": Linkage(2.0, 0.5, 1.0, 0.0, 0.05),
    "graph": Linkage(2.0, 1.0, 0.1, 0.0, 0.3),
    "ward": Linkage(0.0, 0.1, 0.0, 1.0, 0.0),
}
# The pair of an odd-one-out answer need not belong together, so its vote may mislead a tree.
UNVOTED = {f"unvoted {name}": LINKAGES[name]._replace(votes=0.0) for name in ("blend", "graph")}


def votes(answers: Answers, count: int) -> np.ndarray:
    """Votes for (+) and against (−) joining each two of `count` groups, which `answers` names."""
    table, weight = np.zeros((count, count)), triplet_weights(answers)
    a, b, c = answers.triplets.T
    for pair, vote in [
        ((a, b), weight),
        ((a, c), -weight / 2),
        ((b, c), -weight / 2),
        (tuple(answers.must_link.T), 2.0),
        (tuple(answers.cannot_link.T), -2.0),
    ]:
        np.add.at(table, pair, vote)
    return table + table.T


def grow(groups: Summary, votes: np.ndarray, linkage: Linkage) -> tuple[np.ndarray, np.ndarray]:
    """Join the best pair until one cluster is left. In a merge (i, j), i names the union after.

    Returns the merges, and the normalised cut between the two sides of each.
    """
    centre, variance = centres(groups.moments), variances(groups.moments)
    links = groups.links.toarray()
    root = np.sqrt(links.sum())
    merges, ties = _agglomerate(
        groups.mass.copy(),
        variance,
        centre_distances(centre),
        links,
        links.sum(axis=1) / root,
        votes.copy(),
        np.array(linkage),
    )
    return merges, ties / root


def leaves_cut(merges: np.ndarray, n_clusters: int) -> np.ndarray:
    """The cluster of each leaf when all but the last `n_clusters` − 1 merges are made."""
    count = len(merges) + 1
    made = merges[: max(count - n_clusters, 0)]
    joined = sparse.csr_array((np.ones(len(made)), tuple(made.T)), shape=(count, count))
    return connected_components(joined, directed=False)[1].astype(np.int64)


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


def centre_distances(centre: np.ndarray) -> np.ndarray:
    """Squared distances between centres, exactly 0 on the diagonal."""
    squares = squared_distances(centre, centre)
    np.fill_diagonal(squares, 0)
    return squares


@kernel
def _agglomerate(
    mass: np.ndarray,
    variance: np.ndarray,
    between: np.ndarray,
    links: np.ndarray,
    volume: np.ndarray,
    votes: np.ndarray,
    linkage: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """`between` holds squared distances of centres. Overwrites its arguments."""
    count, whole = len(mass), 0.0
    gain, merges = np.full((count, count), -np.inf), np.full((count - 1, 2), 0)
    ties = np.full(count - 1, 0.0)
    best = np.full(count, 0)  # each cluster's favourite partner
    for i in range(count):
        whole += mass[i]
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
            if mass[smallest] < linkage[4] * whole / (count - step):
                i = smallest
            i, j = min(i, best[i]), max(i, best[i])
            merges[step, 0], merges[step, 1] = i, j
            ties[step] = links[i, j] / volume[i] + links[i, j] / volume[j]
            p, q = mass[i] / (mass[i] + mass[j]), mass[j] / (mass[i] + mass[j])
            shift = p * q * between[i, j]
            variance[i] = p * variance[i] + q * variance[j] + shift
            mass[i], mass[j] = mass[i] + mass[j], 0.0
            volume[i] += volume[j]
            for k in range(count):
                between[i, k] = between[k, i] = max(
                    p * between[i, k] + q * between[j, k] - shift, 0
                )
                links[i, k] = links[k, i] = links[i, k] + links[j, k]
                votes[i, k] = votes[k, i] = votes[i, k] + votes[j, k]
                gain[j, k] = gain[k, j] = -np.inf
        for k in range(i if step < 0 else count):
            if k != i and mass[k] > 0:
                ward = between[i, k] * mass[i] * mass[k] / (mass[i] + mass[k])
                gain[i, k] = gain[k, i] = (
                    linkage[0] * np.copysign(np.sqrt(abs(votes[i, k]) + 2.25) - 1.5, votes[i, k])
                    + linkage[1] * np.log(links[i, k] / (volume[i] * volume[k]) + 1e-3)
                    - linkage[2] * np.log(between[i, k] + variance[i] + variance[k] + 1e-300)
                    - linkage[3] * np.log(ward + 1e-300)
                )
        for k in range(count if step >= -1 else 0):
            if mass[k] > 0 and (step < 0 or k == i or best[k] == i or best[k] == j):
                for other in range(count):
                    if gain[k, other] > gain[k, best[k]]:
                        best[k] = other
            elif gain[k, i] > gain[k, best[k]]:
                best[k] = i
    return merges, ties
