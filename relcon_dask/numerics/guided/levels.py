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
TRUST = {"picked": 1.0, "odd_one_out": 0.8}


@dataclass(frozen=True)
class Level:
    """One cut of one tree over the groups."""

    linkage: str
    merges: np.ndarray
    n_clusters: int
    labels: np.ndarray  # of the groups
    shape: float
    links: float  # the log-odds of the must-links and cannot-links
    log_odds: dict[str, float]  # of the triplets, under each kind of answer

    def score(self, kind: str) -> float:
        return self.shape + self.links + TRUST[kind] * self.log_odds[kind]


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

    def __call__(self, labels: np.ndarray, sums: np.ndarray) -> float:
        """Silhouette by root-mean-square distances, plus modularity, less √(mean conductance)."""
        if len(sums) == 1:
            return 0.0
        squares = squared_distances(centres(sums), self.centres) + variances(sums)[:, None]
        at = labels, np.arange(len(labels))
        own, squares[at] = np.sqrt(squares[at] + self.variances), np.inf
        other = np.sqrt(squares.min(axis=0) + self.variances)
        silhouette = self.mass @ ((other - own) / (np.maximum(other, own) + 1e-300))

        source = labels[self.links.row]
        lost = np.bincount(source, self.links.data * (source != labels[self.links.col]))
        volume = np.bincount(labels, self.volume)
        modularity, conductance = 1 - lost.sum() - volume @ volume, np.mean(lost / volume)
        return SILHOUETTE * silhouette + MODULARITY * modularity - CONDUCTANCE * conductance**0.5


def survey(
    groups: Summary,
    answers: Answers,
    point_sides: np.ndarray,
    unstretch: np.ndarray,
    n_clusters: int | None,
) -> list[Level]:
    """Grow a tree by each linkage and score its levels. `answers` names groups."""
    count, shape = len(groups.ids), Shape(groups)
    ballot = votes(answers, count)
    trees = {name: grow(groups, ballot, linkage) for name, linkage in LINKAGES.items()}

    def score(name: str, wanted: set[int]) -> list[Level]:
        cuts = _cuts(trees[name], wanted)
        sums = [shape.sums(labels) for labels in cuts]
        odds = _log_odds(cuts, sums, answers, point_sides, unstretch)
        return [
            Level(
                name,
                trees[name],
                len(moments),
                labels,
                shape(labels, moments),
 links_log_odds(labels, moments[:, 0], answers),
                dict(zip(likelihood.KINDS, row, strict=True)),
            )
            for labels, moments, row in zip(cuts, sums, odds.tolist(), strict=True)
        ]

    if n_clusters or count == 1:
        return [level for name in trees for level in score(name, {min(n_clusters or 1, count)})]
    # Try counts a ninth apart, then all those around the best.
    most = min(max(count // 2, 12), count)
    tried = {min(round(1.11**power), most) for power in range(6, 70)}
    levels = [level for name in trees for level in score(name, tried)]
    kind = "picked" if picked_lead(levels) >= 0 else "odd_one_out"
    best = max(levels, key=lambda level: level.score(kind))
    around = set(range(int(best.n_clusters / 1.11) + 1, min(int(best.n_clusters * 1.11), most) + 1))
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
