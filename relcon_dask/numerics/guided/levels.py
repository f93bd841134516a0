"""Scores for the levels of every candidate tree: the clusters' shape, and the answers' odds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import likelihood
from relcon_dask.numerics.guided.fragments import Summary, centres
from relcon_dask.numerics.guided.graph import fragments_of
from relcon_dask.numerics.guided.shape import Shape, gap_weight, level_gap
from relcon_dask.numerics.guided.tree import LINKAGES, centre_distances, grow, votes
from relcon_dask.params import Answers

MIN_TO_CROSS_FIT = 50  # fewer triplets can't outweigh the shape by flattery alone
CROSS_FIT = 0.5  # held-out odds understate a tree about as much as its own answers overstate it
# In nats. Smaller gains come from rough borders, and would excuse splitting any class in two.
CLEAR_HABITS, CLEAR_HABITS_PER_TRIPLET = 20.0, 0.17
MOST_FOR_HABITS = 16  # clusters; among more, the same three seldom come up twice


def trust(kind: str, n_triplets: int) -> float:
    """What the triplets' log-odds are multiplied by before they are added to the shape.

    An odd-one-out answer says little, so a few must be amplified to be heard. Many would drown
    the shape in what they say of distances, which holds at any level.
    """
    return 1.0 if kind == "picked" else min(max(150 / max(n_triplets, 1), 0.8), 2.0)


@dataclass(frozen=True)
class Level:
    """One cut of one tree over the groups."""

    linkage: str
    merges: np.ndarray
    n_clusters: int
    labels: np.ndarray  # of the groups
    shape: float  # with the level's gap
    links: float  # the log-odds of the must-links and cannot-links
    n_triplets: int
    log_odds: dict[str, float]  # of the triplets, under each kind of answer
    flattery: float  # what the odds as picked owe to the tree's having been grown to suit them
    habits: float  # what the odd-one-out odds gain if the analyst's own likenesses are allowed for

    def prior(self, kind: str) -> float:
        if kind == "picked":
            return self.shape - self.flattery
        return self.shape + trust(kind, self.n_triplets) * self.habits

    def score(self, kind: str) -> float:
        return self.prior(kind) + self.links + trust(kind, self.n_triplets) * self.log_odds[kind]


def survey(
    groups: Summary,
    answers: Answers,
    point_sides: np.ndarray,
    unstretch: np.ndarray,
    n_clusters: int | None,
    rough: bool = False,
) -> list[Level]:
    """Grow a tree by each linkage and score its levels. `answers` names groups.

    A `rough` survey is for comparing metrics: it has fewer levels, no gaps and no cross-fitting.
    """
    count, shape = len(groups.ids), Shape(groups)
    say_of_gap, ratio = (0.0, 1.3) if rough else (gap_weight(answers), 1.11)
    ballot = votes(answers, count)
    trees = {name: grow(groups, ballot, linkage) for name, linkage in LINKAGES.items()}
    halves = {} if rough else _half_trees(groups, answers)

    def score(name: str, wanted: set[int]) -> list[Level]:
        merges, ties = trees[name]
        cuts = _cuts(merges, wanted)
        sums = [shape.sums(labels) for labels in cuts]
        odds = _log_odds(cuts, sums, answers, point_sides, unstretch)
        fair = (
            _held_out(halves[name], wanted, shape.mass, answers) if name in halves else odds[:, 0]
        )
        return [
            Level(
                name,
                merges,
                len(moments),
                labels,
                shape(labels, moments)[0] + say_of_gap * level_gap(ties, len(moments)),
                likelihood.links_log_odds(labels, moments[:, 0], answers),
                len(answers.triplets),
                {"picked": picked, "odd_one_out": odd},
                CROSS_FIT * max(picked - held_out, 0),
                habits,
            )
            for labels, moments, (picked, odd, habits), held_out in zip(
                cuts, sums, odds, fair, strict=True
            )
        ]

    if n_clusters or count == 1:
        return [level for name in trees for level in score(name, {min(n_clusters or 1, count)})]

    def counts(wanted: np.ndarray) -> set[int]:
        return set(
            np.clip(np.rint(wanted), 2, min(max(3 * count // 4, 12), count)).astype(int).tolist()
        )

    # Try counts a fixed ratio apart, then more closely around the best.
    tried = counts(ratio ** np.arange(70))
    levels = [level for name in trees for level in score(name, tried)]
    kind = "picked" if picked_lead(levels) >= 0 else "odd_one_out"
    best = max(levels, key=lambda level: level.score(kind))
    around = counts(best.n_clusters * ratio ** np.linspace(-0.8, 0.8, 9)) - tried
    return levels + (score(best.linkage, around) if around else [])


def picked_lead(levels: Sequence[Level]) -> float:
    """How much likelier the triplets are at best as picked than as odd-one-out answers, in nats."""
    picked, odd = (max(level.log_odds[kind] for level in levels) for kind in likelihood.KINDS)
    return picked - odd


def _cuts(merges: np.ndarray, wanted: set[int]) -> list[np.ndarray]:
    """The labels of the leaves at each wanted number of clusters, the finest first."""
    parent, made, cuts = np.arange(len(merges) + 1), 0, []
    for count in sorted(wanted, reverse=True):
        step = merges[made : len(parent) - count]
        parent[step[:, 1]], made = step[:, 0], len(parent) - count
        cuts.append(fragments_of(parent))
    return cuts


def _log_odds(
    cuts: list[np.ndarray],
    sums: list[np.ndarray],
    answers: Answers,
    point_sides: np.ndarray,
    unstretch: np.ndarray,
) -> np.ndarray:
    """(cuts, 3) the triplets' log-odds as picked and as odd-one-out answers, and `habits`."""
    if not len(answers.triplets):
        return np.zeros((len(cuts), 3))
    weights, picked, sides = likelihood.triplet_weights(answers), [], []
    for labels, moments in zip(cuts, sums, strict=True):
        a, b, c = labels[answers.triplets.T]
        picked.append(likelihood.picked_odds(a, b, c, moments[:, 0] / moments[:, 0].sum()))
        between = centre_distances(centres(moments) @ unstretch)
        sides.append([between[a, b], between[a, c], between[b, c]])
    odd = likelihood.fit_odd_one_out(np.stack(sides, axis=1), point_sides[:, None], weights)
    found = np.zeros((len(cuts), 3))
    found[:, 0], found[:, 1] = (
        likelihood.fit_errors(np.array(picked), weights),
        odd.max(axis=(0, 1)),
    )
    if found[:, 0].max() > 2 * found[:, 1].max():  # plainly picked
        return found
    for i, labels in enumerate(cuts):
        if 3 <= len(sums[i]) <= MOST_FOR_HABITS:
            s, d = np.unravel_index(odd[..., i].argmax(), odd.shape[:2])
            settings = likelihood.SHARPNESS[s], likelihood.DETAIL[d]
            odds = likelihood.odd_one_out_odds(np.array(sides[i]), point_sides, *settings)
            odds = likelihood.with_habits(odds, *labels[answers.triplets.T])
            gain = likelihood.fit_errors(odds, weights) - found[i, 1]
            found[i, 2] = gain * (gain > CLEAR_HABITS + CLEAR_HABITS_PER_TRIPLET * len(weights))
    return found


def _half_trees(groups: Summary, answers: Answers) -> dict[str, list[np.ndarray]]:
    """For each linkage that counts votes, its trees without the even and the odd triplets."""
    if len(answers.triplets) < MIN_TO_CROSS_FIT:
        return {}
    halves = [
        replace(answers, triplets=answers.triplets[k::2], weights=answers.weights[k::2])
        for k in (1, 0)
    ]
    ballots = [votes(half, len(groups.ids)) for half in halves]
    return {
        name: [grow(groups, ballot, linkage)[0] for ballot in ballots]
        for name, linkage in LINKAGES.items()
        if linkage.votes
    }


def _held_out(
    halves: list[np.ndarray], wanted: set[int], share: np.ndarray, answers: Answers
) -> np.ndarray:
    """The log-odds of picked triplets at these levels of the trees grown without them."""
    odds = np.empty((len(wanted), len(answers.triplets)))
    for k, merges in enumerate(halves):
        for row, labels in zip(odds, _cuts(merges, wanted), strict=True):
            a, b, c = labels[answers.triplets[k::2].T]
            row[k::2] = likelihood.picked_odds(a, b, c, np.bincount(labels, share))
    return likelihood.fit_errors(odds, likelihood.triplet_weights(answers))
