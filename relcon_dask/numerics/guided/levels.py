"""Scores for the levels of every candidate tree: the clusters' shape, and the answers' odds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from relcon_dask.numerics.guided.evidence import Evidence
from relcon_dask.numerics.guided.fragments import Summary
from relcon_dask.numerics.guided.graph import fragments_of
from relcon_dask.numerics.guided.likelihood import KINDS, links_log_odds
from relcon_dask.numerics.guided.shape import Shape, gap_weight, level_gap
from relcon_dask.numerics.guided.tree import LINKAGES, UNVOTED, grow, votes

# Fewer triplets can't outweigh the shape by flattery alone.
MIN_TO_CROSS_FIT = {"picked": 50, "odd_one_out": 20}
# Held-out odds understate a tree about as much as its own answers overstate it.
CROSS_FIT = {"picked": 0.5, "odd_one_out": 0.4}
OCCAM = 4.0  # nats for each factor of e in the count: odd-one-out odds hardly resist a finer level


def trust(kind: str, n_triplets: int) -> float:
    """What the triplets' log-odds are multiplied by before they are added to the shape.

    An odd-one-out answer says little, so a few must be amplified to be heard. Many would drown
    the shape in what they say of distances, which holds at any level.
    """
    return 1.0 if kind == "picked" else min(max(150 / max(n_triplets, 1), 0.8), 2.5)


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
    log_odds: dict[str, float]  # of the triplets, under each kind of answer that they may be
    habits: float  # what the odd-one-out odds gain if the analyst's own likenesses are allowed for
    flattery: dict[str, float] = field(default_factory=dict)  # what the odds owe to their votes

    def prior(self, kind: str) -> float:
        doubt = trust(kind, self.n_triplets) * self.flattery.get(kind, 0.0)
        return self.shape - doubt - (kind == "odd_one_out") * OCCAM * np.log(self.n_clusters)

    def score(self, kind: str) -> float:
        odds = self.log_odds[kind] + (kind == "odd_one_out") * self.habits
        return self.prior(kind) + self.links + trust(kind, self.n_triplets) * odds


def survey(
    groups: Summary, evidence: Evidence, n_clusters: int | None, kind: str, rough: bool = False
) -> list[Level]:
    """Grow a tree by each linkage and score its levels. `kind` may be "auto".

    A `rough` survey is for comparing metrics: it has fewer levels and no gaps, and takes picked
    triplets at their word.
    """
    count, ratio = len(groups.ids), 1.3 if rough else 1.11
    forest = _Forest(groups, evidence, kind, 0.0 if rough else gap_weight(evidence.answers))

    def counts(wanted: np.ndarray) -> set[int]:
        if n_clusters or count == 1:
            return {min(n_clusters or 1, count)}
        most = min(max(3 * count // 4, 12), count)
        return set(np.clip(np.rint(wanted), 2, most).astype(int).tolist())

    # Try counts a fixed ratio apart, then more closely around the best.
    tried = counts(ratio ** np.arange(70))
    trees = [forest.levels(name, tried) for name in LINKAGES]
    if kind == "auto":
        lead = picked_lead([level for tree in trees for level in tree])
        kind = "picked" if lead >= 0 else "odd_one_out"
    if kind == "odd_one_out" and len(evidence.answers.triplets):
        trees += [forest.levels(name, tried) for name in UNVOTED]

    def judged(tree: list[Level]) -> list[Level]:
        return tree if rough and kind == "picked" else forest.cross_fitted(tree, kind)

    levels = [level for tree in trees for level in judged(tree)]
    best = max(levels, key=lambda level: level.score(kind))
    around = counts(best.n_clusters * ratio ** np.linspace(-0.8, 0.8, 9)) - tried
    return levels + (judged(forest.levels(best.linkage, around)) if around else [])


def picked_lead(levels: Sequence[Level]) -> float:
    """How much likelier the triplets are at best as picked than as odd-one-out answers, in nats."""
    picked, odd = (max(level.log_odds[kind] for level in levels) for kind in KINDS)
    return picked - odd


class _Forest:
    """The trees over some groups, each grown when it is first needed."""

    def __init__(self, groups: Summary, evidence: Evidence, kind: str, say_of_gap: float) -> None:
        self.groups, self.evidence, self.shape = groups, evidence, Shape(groups)
        self.kinds, self.say_of_gap = KINDS if kind == "auto" else (kind,), say_of_gap
        self._trees: dict[tuple[str, int | None], tuple[np.ndarray, np.ndarray]] = {}

    def levels(self, name: str, wanted: set[int]) -> list[Level]:
        """A tree's cuts into these numbers of clusters, the finest first."""
        (merges, ties), answers = self._tree(name), self.evidence.answers
        cuts = _cuts(merges, wanted)
        sums = [self.shape.sums(labels) for labels in cuts]
        odds = {kind: self._odds(kind, cuts, sums) for kind in self.kinds}
        fits = {kind: self.evidence.log_odds(each) for kind, each in odds.items()}
        odd = fits.get("odd_one_out")
        plainly_picked = odd is None or np.max(fits.get("picked", 0)) > 2 * odd.max()
        found = []
        for i, (labels, moments) in enumerate(zip(cuts, sums, strict=True)):
            log_odds, habits = {kind: float(each[i]) for kind, each in fits.items()}, 0.0
            if len(answers.triplets) and not plainly_picked:
                habits = self.evidence.habits(
                    labels, odds["odd_one_out"][i], log_odds["odd_one_out"]
                )
            size, n_triplets = len(moments), len(answers.triplets)
            shape = self.shape(labels, moments)[0] + self.say_of_gap * level_gap(ties, size)
            links = links_log_odds(labels, moments[:, 0], answers)
            found.append(
                Level(name, merges, size, labels, shape, links, n_triplets, log_odds, habits)
            )
        return found

    def cross_fitted(self, levels: list[Level], kind: str) -> list[Level]:
        """One tree's `levels`, judged also on each triplet by a tree grown without it."""
        name, wanted = levels[0].linkage, {level.n_clusters for level in levels}
        if not (LINKAGES | UNVOTED)[name].votes or levels[0].n_triplets < MIN_TO_CROSS_FIT[kind]:
            return levels
        halves = [_cuts(self._tree(name, without=k)[0], wanted) for k in (0, 1)]
        odds, other = (self._odds(kind, cuts, list(map(self.shape.sums, cuts))) for cuts in halves)
        odds[..., 1::2] = other[..., 1::2]
        return [
            replace(level, flattery={kind: CROSS_FIT[kind] * max(level.log_odds[kind] - fair, 0)})
            for level, fair in zip(levels, self.evidence.log_odds(odds), strict=True)
        ]

    def _odds(self, kind: str, cuts: list[np.ndarray], sums: list[np.ndarray]) -> np.ndarray:
        return np.array([self.evidence.odds(kind, *cut) for cut in zip(cuts, sums, strict=True)])

    def _tree(self, name: str, without: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """`tree.grow` with all triplets' votes, or `without` the even (0) or odd (1) ones."""
        if (name, without) not in self._trees:
            answers = self.evidence.answers
            kept = slice(None) if without is None else slice(1 - without, None, 2)
            answers = replace(
                answers, triplets=answers.triplets[kept], weights=answers.weights[kept]
            )
            ballot = votes(answers, len(self.groups.ids))
            self._trees[name, without] = grow(self.groups, ballot, (LINKAGES | UNVOTED)[name])
        return self._trees[name, without]


def _cuts(merges: np.ndarray, wanted: set[int]) -> list[np.ndarray]:
    """The labels of the leaves at each wanted number of clusters, the finest first."""
    parent, made, cuts = np.arange(len(merges) + 1), 0, []
    for count in sorted(wanted, reverse=True):
        step = merges[made : len(parent) - count]
        parent[step[:, 1]], made = step[:, 0], len(parent) - count
        cuts.append(fragments_of(parent))
    return cuts
