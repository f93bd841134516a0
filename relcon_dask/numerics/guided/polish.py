"""From a level of the tree to the model of the last pass, fitted and judged on a sample."""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import assign, graph, likelihood
from relcon_dask.numerics.guided.beliefs import Beliefs, propagate
from relcon_dask.numerics.guided.fragments import summarise, total
from relcon_dask.numerics.guided.levels import TRUST, Shape, links_log_odds
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.params import Answers

# (by_position, by_vote, head start in nats): neighbours alone, both, and a Gaussian mixture alone.
BLENDS = [(0.0, 1.0, 0.0), (0.5, 1.0, 1.0), (1.0, 0.0, 2.0)]
EM_STEPS = 6


@dataclass(frozen=True)
class Polished:
    score: float  # the answers' log-odds, plus what the shape gains over the level's
    model: assign.Model
    labels: np.ndarray  # of the sample, after the answers have had their say
    tag: tuple = ()


class Polisher:
    """Tries each of `BLENDS` on levels of a tree. `answers` names the sample's points."""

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

    def __call__(self, labels: np.ndarray, count: int) -> list[Polished]:
        """The blends that keep all `count` clusters, given the level's labels of the sample."""
        chance = np.eye(count)[labels]
        start = assign.fit_gaussians(self.points, chance * self.mass[:, None])
        start = replace(start, reach=self._reach(labels, start.means))
        unchanged = Polished(-np.inf, replace(start, by_position=0.0, by_vote=1.0), labels)
        if count == 1 or not chance.any(axis=0).all():
            return [unchanged]
        before = self.shape(labels, self.shape.sums(labels))
        vote = assign.vote_shares(labels[self.near], self.apart, count)
        vote = np.log(vote + assign.VOTE_FLOOR)
        found = [unchanged]
        for by_position, by_vote, head_start in BLENDS:
            model, score = start, by_vote * vote
            steps = EM_STEPS if by_position else 0
            for step in range(steps):
                score = by_vote * vote + by_position * assign.log_densities(model, self.points)
                if step < steps - 1:
                    chance = self._believe(score, model, 2).chance
                    model = assign.fit_gaussians(self.points, chance * self.mass[:, None])
            chance, log_odds = self._believe(score, model, 8)
            own, final = score.argmax(axis=1), chance.argmax(axis=1)
            if len(np.unique(own)) == len(np.unique(final)) == count:
                sums = self.shape.sums(own)
                gain = self.shape(own, sums) - before + head_start
                gain += links_log_odds(final, sums[:, 0], self.answers)
                model = replace(model, by_position=by_position, by_vote=by_vote, reach=start.reach)
                found.append(
                    Polished(
                        gain + TRUST[self.metric.kind] * log_odds,
                        model,
                        final,
                        (by_position, gain - head_start, log_odds),
                    )
                )
        return found

    def _believe(self, score: np.ndarray, model: assign.Model, rounds: int) -> Beliefs:
        chance = assign.softmax(score)
        if not len(self.named):
            return Beliefs(chance, 0.0)
        share = self.mass @ chance / self.mass.sum()
        chance[self.named], log_odds = propagate(
            score[self.named],
            self.among_named,
            self.metric.kind,
            share,
            model.means @ self.metric.unstretch,
            self.sides,
            rounds,
        )
        return Beliefs(chance, log_odds)

    def _reach(self, labels: np.ndarray, means: np.ndarray) -> np.ndarray:
        """Three times the isolation that nine in ten of a cluster's sampled points stay within."""
        isolation = assign.isolation(self.apart)
        order = np.lexsort((isolation, labels))
        sizes = np.bincount(labels, minlength=len(means))
        own = isolation[order][
            np.cumsum(sizes) - sizes + (0.9 * (sizes - 1)).astype(int) - (sizes == 0)
        ]
        return 3 * np.where(sizes >= 10, own, np.quantile(isolation, 0.9, method="lower")) + 1e-30
