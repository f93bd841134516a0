"""Scores for every level of every candidate tree: the clusters' shape, and the answers' odds."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics.guided import likelihood
from relcon_dask.numerics.guided.fragments import Summary, centres, variances
from relcon_dask.numerics.guided.graph import fragments_of
from relcon_dask.numerics.guided.tree import (
    LINKAGES,
    centre_distances,
    grow,
    squared_distances,
    votes,
)
from relcon_dask.params import Answers

# In nats, like the answers' log-odds: good shape is worth about twenty answers.
SILHOUETTE, MODULARITY, CONDUCTANCE = 25.0, 43.0, 44.0
GAP, PER_DOUBLING = 20.0, 7.0
HALF_WAY = 15  # so many answers halve the say of the gap
CLOSER = np.linspace(-0.8, 0.8, 9)
TRUST = {"picked": 1.0, "odd_one_out": 0.8}


@dataclass(frozen=True)
class Level:
    """One cut of one tree over the groups."""

    linkage: str
    merges: np.ndarray
    n_clusters: int
    labels: np.ndarray  # of the groups
    shape: float
    gap: float  # how clear-cut this level is, times `gap_weight`
    links: float  # the log-odds of the must-links and cannot-links
    log_odds: dict[str, float]  # of the triplets, under each kind of answer

    def score(self, kind: str) -> float:
        return self.shape + self.gap + self.links + TRUST[kind] * self.log_odds[kind]


class Shape:
    """Scores labellings of some fragments, groups or points by how well they part them."""

    def __init__(self, items: Summary) -> None:
        self.moments, self.mass = items.moments, items.mass / items.mass.sum()
        self.centres, self.variances = centres(items.moments), variances(items.moments)
        self.links = items.links.tocoo() / items.links.sum()
        self.volume = self.links.sum(axis=1)

    def sums(self, labels: np.ndarray) -> np.ndarray:
        """The moments of each cluster."""
        return (labels == np.arange(labels.max() + 1)[:, None]) @ self.moments

    def __call__(self, labels: np.ndarray, sums: np.ndarray) -> tuple[float, float]:
        """The score, and the mean conductance: the share of a cluster's links that leave it.

        The score adds silhouette (by root-mean-square distances) and modularity, less √conductance.
        """
        if len(sums) == 1:
            return 0.0, 0.0
        squares = squared_distances(centres(sums), self.centres) + variances(sums)[:, None]
        at = labels, np.arange(len(labels))
        own, squares[at] = np.sqrt(squares[at] + self.variances), np.inf
        other = np.sqrt(squares.min(axis=0) + self.variances)
        silhouette = self.mass @ ((other - own) / (np.maximum(other, own) + 1e-300))

        source = labels[self.links.row]
        lost = np.bincount(source, self.links.data * (source != labels[self.links.col]))
        volume = np.bincount(labels, self.volume)
        modularity, conductance = 1 - lost.sum() - volume @ volume, np.mean(lost / volume)
        score = SILHOUETTE * silhouette + MODULARITY * modularity - CONDUCTANCE * conductance**0.5
        return score, conductance


def survey(
    groups: Summary,
    answers: Answers,
    point_sides: np.ndarray,
    unstretch: np.ndarray,
    n_clusters: int | None,
    rough: bool = False,
) -> list[Level]:
    """Grow a tree by each linkage and score its levels. `answers` names groups.

    A `rough` survey is for comparing metrics: it tries fewer levels, and leaves out the gaps.
    """
    weight, ratio = (0.0, 1.3) if rough else (gap_weight(answers), 1.11)
    count, shape = len(groups.ids), Shape(groups)
    ballot = votes(answers, count)
    trees = {name: grow(groups, ballot, linkage) for name, linkage in LINKAGES.items()}

    def score(name: str, wanted: set[int]) -> list[Level]:
        merges, ties = trees[name]
        cuts = _cuts(merges, wanted)
        sums = [shape.sums(labels) for labels in cuts]
        odds = _log_odds(cuts, sums, answers, point_sides, unstretch)
        return [
            Level(
                name,
                merges,
                len(moments),
                labels,
                shape(labels, moments)[0],
                weight * _gap(ties[::-1], len(moments)),
                links_log_odds(labels, moments[:, 0], answers),
                dict(zip(likelihood.KINDS, row, strict=True)),
            )
            for labels, moments, row in zip(cuts, sums, odds.tolist(), strict=True)
        ]

    if n_clusters or count == 1:
        return [level for name in trees for level in score(name, {min(n_clusters or 1, count)})]
    # Try counts a fixed ratio apart, then more closely around the best.
    most = min(max(count // 2, 12), count)
    tried = {min(max(round(ratio**power), 2), most) for power in range(70)}
    levels = [level for name in trees for level in score(name, tried)]
    kind = "picked" if picked_lead(levels) >= 0 else "odd_one_out"
    best = max(levels, key=lambda level: level.score(kind))
    around = {min(max(round(best.n_clusters * ratio**power), 2), most) for power in CLOSER}
    return levels + (score(best.linkage, around - tried) if around - tried else [])


def picked_lead(levels: Sequence[Level]) -> float:
    """How much likelier the triplets are at best as picked than as odd-one-out answers, in nats."""
    picked, odd = (max(level.log_odds[kind] for level in levels) for kind in likelihood.KINDS)
    return picked - odd


def links_log_odds(labels: np.ndarray, mass: np.ndarray, answers: Answers) -> float:
    total = 0.0
    for pairs, must in (answers.must_link, True), (answers.cannot_link, False):
        if len(pairs):
            same = np.equal(*labels[pairs.T])
            total += np.log(likelihood.link_odds(same, mass / mass.sum(), must)).sum()
    return total


def gap_between(weak: float, firm: float) -> float:
    """The worth of a step from one normalised cut to a larger. Below 0.5%, all are as good as 0."""
    return GAP * np.log((firm + 0.005) / (weak + 0.005))


def gap_weight(answers: Answers) -> float:
    """Without answers the most clear-cut level is wanted. With them, it is for them to say."""
    return 1 / (1 + (len(likelihood.answer_weights(answers)) / HALF_WAY) ** 2)


def _gap(ties: np.ndarray, count: int) -> float:
    """How much firmer the next three splits' ties are than those cut so far, like an eigengap."""
    firmest_cut = ties[: count - 1].max(initial=0)
    weakest_left = ties[count - 1 : count + 2].min(initial=1)
    return gap_between(firmest_cut, weakest_left) - PER_DOUBLING * np.log2(count)


def _cuts(merges: np.ndarray, wanted: set[int]) -> list[np.ndarray]:
    """The labels of the leaves at each wanted number of clusters."""
    owner, cuts = np.arange(len(merges) + 1), []
    made = 0
    for count in sorted(wanted, reverse=True):
        step = merges[made : len(owner) - count]
        owner[step[:, 1]], made = step[:, 0], len(owner) - count
        cuts.append(fragments_of(owner))
    return cuts


def _log_odds(
    cuts: list[np.ndarray],
    sums: list[np.ndarray],
    answers: Answers,
    point_sides: np.ndarray,
    unstretch: np.ndarray,
) -> np.ndarray:
    """(cuts, 2) the triplets' log-odds as picked, and as odd-one-out answers."""
    if not len(answers.triplets):
        return np.zeros((len(cuts), 2))
    weights = likelihood.answer_weights(answers)[: len(answers.triplets)]
    picked, sides = [], []
    for labels, moments in zip(cuts, sums, strict=True):
        a, b, c = trio = labels[answers.triplets.T]
        picked.append(likelihood.picked_odds(a, b, c, moments[:, 0] / moments[:, 0].sum()))
        sides.append(
            centre_distances(centres(moments) @ unstretch)[trio[[0, 0, 1]], trio[[1, 2, 2]]]
        )
    odd = likelihood.fit_odd_one_out(np.stack(sides, axis=1), point_sides[:, None], weights)
    return np.c_[likelihood.fit_errors(np.array(picked), weights), odd.max(axis=(0, 1))]
