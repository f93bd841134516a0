"""The fitted model: log p(segment | row) is a weighted sum of the experts' scores."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import scipy

from relcon_dask.guided.experts import FLOOR, Cut, Expert, softmax
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.sample import View


@dataclass(frozen=True)
class Model:
    count: int  # of segments. The named ones come first, in the order of their names.
    experts: dict[str, Expert]
    weights: np.ndarray  # one for each expert
    reserved: np.ndarray = field(default_factory=no_columns)  # segments that only islands have
    empty: np.ndarray = field(default_factory=no_columns)  # named ones that the experts lack

    @cached_property
    def known(self) -> np.ndarray:
        """The segments that the experts score."""
        return np.delete(np.arange(self.count), self.empty)

    @property
    def width(self) -> int:
        """The most numbers that a row needs at once."""
        return max(
            self.count, *(len(getattr(each, "anchors", ())) for each in self.experts.values())
        )

    def likeliest(self, view: View) -> tuple[np.ndarray, np.ndarray]:
        """Each row's segment, and its chance."""
        start = self.experts.get("start")
        if len(self.experts) == 1 and isinstance(start, Cut) and not len(start.chances):
            # There may be thousands of segments, of which a row's neighbours are in a few.
            count = len(self.known)
            votes = start.votes(view, count)
            votes.data = (1 + votes.data * (count / FLOOR)) ** self.weights[0] - 1
            most = np.maximum.reduceat(votes.data, votes.indptr[:-1])
            tops = np.flatnonzero(votes.data == np.repeat(most, np.diff(votes.indptr)))
            best = votes.indices[tops[np.searchsorted(tops, votes.indptr[:-1])]]
            chance = (1 + most) / (count + votes.sum(axis=1))
            return self.known[best].astype(np.int32), chance.astype(np.float32)
        chances = self.chances(view)
        best = chances.argmax(axis=1)
        return best.astype(np.int32), chances[np.arange(len(best)), best]

    def scores(self, view: View) -> np.ndarray:
        """(rows, known) the log chances, up to a constant for each row."""
        total = np.zeros((len(view.points), len(self.known)), np.float32)
        for expert, weight in zip(self.experts.values(), self.weights, strict=True):
            total += np.float32(weight) * expert.scores(view, len(self.known))
        return total

    def chances(self, view: View) -> np.ndarray:
        """(rows, count)"""
        total = with_empty(self.scores(view), self.empty, -np.inf)
        total[:, self.reserved] = -np.inf
        return softmax(total)


def with_empty(values: np.ndarray, empty: np.ndarray, fill: float) -> np.ndarray:
    """(rows, segments) with more columns, which end up at the ascending places `empty`."""
    return np.insert(values, empty - np.arange(len(empty)), fill, axis=1) if len(empty) else values


def fit_weights(
    scores: np.ndarray, likelihood: np.ndarray, expected: np.ndarray, spread: float, least: float
) -> np.ndarray:
    """The weights under which the answers are likeliest, with a prior of `expected` ± `spread`.

    `scores` is (experts, m, K), each row's from an expert that was fitted without it. `likelihood`
    (m, K) is that of each row's answers, for each segment that it may be in. The first expert's
    weight is at least `least`.
    """
    flat = scores.reshape(len(scores), likelihood.size).astype(np.float32)
    likelihood = likelihood.astype(np.float32)

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        prior = softmax((weights.astype(np.float32) @ flat).reshape(likelihood.shape))
        joint = prior * likelihood + 1e-30
        evidence, away = joint.sum(axis=1, keepdims=True), (weights - expected) / spread
        slope = flat @ (prior - joint / evidence).ravel() + away / spread
        return away @ away / 2 - np.log(evidence).sum(dtype=np.float64), slope

    bounds = [(least, None)] + [(0, None)] * (len(expected) - 1)
    options = {"maxiter": 12, "ftol": 1e-4}
    return scipy.optimize.minimize(
        loss, expected, jac=True, method="L-BFGS-B", bounds=bounds, options=options
    ).x
