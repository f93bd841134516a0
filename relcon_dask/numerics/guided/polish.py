"""From a level of the tree to the model of the last pass, fitted and judged on a sample."""

from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.guided import assign, graph, likelihood
from relcon_dask.numerics.guided.beliefs import Beliefs, propagate
from relcon_dask.numerics.guided.fragments import summarise, total
from relcon_dask.numerics.guided.levels import trust
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.guided.mixture import Gaussians, fit_gaussians, log_densities, softmax
from relcon_dask.numerics.guided.shape import Shape, gap_between, gap_weight
from relcon_dask.params import Answers


class Blend(NamedTuple):
    by_position: float
    by_vote: float
    head_start: float  # in nats: a tree is grown to suit the graph that then judges its shape


VOTES, BOTH, MIXTURE = Blend(0.0, 1.0, 0.0), Blend(0.5, 1.0, 1.0), Blend(1.0, 0.0, 2.0)
BLENDS = [VOTES, BOTH, MIXTURE]
SETTLED = 0.003  # the share of points that may still move in the last step
EM_STEPS = 6
CHASM = 7.0  # in nats: one triplet must not move a point to a cluster that its own never touches
LEEWAY = 1.3  # by what factor new borders may cut more links than a level's, free of charge


class Polished(NamedTuple):
    score: float  # the answers' log-odds, plus what the shape gains over the level's
    blend: Blend
    gaussians: Gaussians
    labels: np.ndarray  # of the sample, after the answers have had their say
    pins: np.ndarray  # `labels`, less the moves that one answer made across a gap
    log_odds: float = -np.inf  # of the triplets


class Polisher:
    """Refines labellings of a sample, given its neighbour lists. `answers` names its points."""

    def __init__(
        self,
        points: np.ndarray,
        mass: np.ndarray,
        near: np.ndarray,
        apart: np.ndarray,
        answers: Answers,
        metric: Metric,
    ) -> None:
        rows = np.arange(len(points))
        self.points, self.mass, self.metric = points.astype(np.float64), mass, metric
        self.near, self.apart = np.c_[rows, near], np.c_[np.zeros(len(rows)), apart]
        scale = graph.local_scale(apart)
        self.shape = Shape(total([summarise(points, near, apart, 0, scale, mass, rows)]))
        self.answers, self.named = answers, answers.rows()
        self.among_named = answers.renumbered(np.searchsorted(self.named, rows))
        self.sides = likelihood.side_lengths(self.points @ metric.unstretch, answers.triplets)

    def best(self, labels: np.ndarray, count: int, blends: list[Blend]) -> Polished:
        """The best of the blends that keep all `count` clusters, or else the labels as they are."""
        start = fit_gaussians(self.points, (labels == np.arange(count)[:, None]) * self.mass)
        found = [Polished(-np.inf, VOTES, start, labels, labels)]
        if len(np.unique(labels)) == count > 1:
            shape, leak = self.shape(labels, self.shape.sums(labels))
            vote = assign.vote_shares(labels[self.near], self.apart, count)
            for blend in blends:
                polished = self._refine(start, np.log(vote + assign.VOTE_FLOOR), blend, leak)
                found.append(polished._replace(score=polished.score - shape))
        return max(found, key=lambda polished: polished.score)

    def _held_back(self, chance: np.ndarray, own: np.ndarray) -> np.ndarray:
        """The likeliest labels, with `CHASM` in the way. It is no part of any level's score, as
        it would then favour levels whose clusters touch."""
        linked = np.zeros((len(chance),) * 2, bool)
        linked[own[self.near], own[:, None]] = True
        return np.where((linked | linked.T)[:, own], chance, chance * np.exp(-CHASM)).argmax(axis=0)

    def model(self, polished: Polished) -> assign.Model:
        """The last pass's model. An outlier is thrice as isolated as nine in ten of its cluster's
        sampled points, and more isolated than most of them are far from their centre.
        """
        isolation, reach = assign.isolation(self.apart), []
        for k, mean in enumerate(polished.gaussians.means):
            inside = polished.labels == k
            known = isolation[inside] if inside.sum() >= 10 else isolation
            radii = np.linalg.norm(self.points[inside] - mean, axis=1) if inside.any() else 0
            reach.append(max(3 * np.quantile(known, 0.9, method="lower"), 1.5 * np.median(radii)))
        by_position, by_vote, _ = polished.blend
        return assign.Model(*polished.gaussians, by_position, by_vote, np.array(reach) + 1e-30)

    def _refine(
        self, gaussians: Gaussians, log_vote: np.ndarray, blend: Blend, leak: float
    ) -> Polished:
        """Expectation-maximisation, in which the answers have a say at every other step."""
        score = vote = blend.by_vote * log_vote
        for step in range(EM_STEPS if blend.by_position else 0):
            if step:
                chance = self._believe(score, gaussians, 3).chance if step % 2 else softmax(score)
                gaussians = fit_gaussians(self.points, chance * self.mass)
            before, score = score, vote + blend.by_position * log_densities(gaussians, self.points)
            if step and np.mean(before.argmax(axis=0) != score.argmax(axis=0)) < SETTLED:
                break
        chance, log_odds = self._believe(score, gaussians, 8)
        own, labels = score.argmax(axis=0), chance.argmax(axis=0)
        if not len(np.unique(own)) == len(np.unique(labels)) == len(score):
            return Polished(-np.inf, blend, gaussians, labels, labels)
        sums = self.shape.sums(own)
        prior, conductance = self.shape(own, sums)
        prior += likelihood.links_log_odds(labels, sums[:, 0], self.answers)
        # Borders that cut far more links than the level's did have lost its gap.
        prior -= gap_weight(self.answers) * max(gap_between(LEEWAY * leak, conductance), 0)
        worth = (
            prior
            + blend.head_start
            + trust(self.metric.kind, len(self.answers.triplets)) * log_odds
        )
        return Polished(worth, blend, gaussians, labels, self._held_back(chance, own), log_odds)

    def _believe(self, score: np.ndarray, gaussians: Gaussians, rounds: int) -> Beliefs:
        chance = softmax(score)
        if not len(self.named):
            return Beliefs(chance, 0.0)
        chance[:, self.named], log_odds = propagate(
            score[:, self.named],
            self.among_named,
            self.metric.kind,
            np.bincount(score.argmax(axis=0), self.mass, len(score)) / self.mass.sum(),
            gaussians.means @ self.metric.unstretch,
            self.sides,
            rounds,
        )
        return Beliefs(chance, log_odds)
