"""What all the answers say of their own rows, given a model's chances for them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.beliefs import ROUNDS, propagate
from relcon_dask.guided.comparisons import Comparisons, Reading, patterns
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.experts import softmax
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.slips import SLIP


class Beliefs(NamedTuple):
    likelihood: np.ndarray  # (answered rows, K) of each row's answers
    posterior: np.ndarray  # (answered rows, K)
    voted: np.ndarray  # (answered rows,) the label that each row's examples favour, or −1
    reading: Reading  # of the comparisons

    @property
    def targets(self) -> np.ndarray:
        """What the experts learn. A row goes by its examples, as it may be the first of a kind."""
        by_vote = self.voted[:, None] == np.arange(self.posterior.shape[1])
        return np.where(self.voted[:, None] >= 0, by_vote, self.posterior)


class Likelihood:
    """Of some comparisons and examples. Label k is that of segment k."""

    def __init__(
        self, sample: Sample, comparisons: Comparisons, examples: Examples, also: Sequence[int] = ()
    ) -> None:
        """Its `rows` are those that the answers are about, and `also` these."""
        self.sample, self.comparisons, self.examples = sample, comparisons, examples
        self.rows = np.union1d(
            comparisons.evidence.mentioned, np.r_[examples.rows, np.array(also, np.int64)]
        )
        self._examples = self.rows.searchsorted(examples.rows)
        self._compared = comparisons.evidence.renumbered(self.rows, np.arange(len(self.rows))).rows

    @cached_property
    def units(self) -> np.ndarray:
        """A number for each row. Two that only each other's answer joins share one.

        They know their segment from each other, so an expert that is judged on one sees neither.
        """
        together = self.rows.searchsorted(self.comparisons.evidence.pairs()[0])
        links = np.bincount(together.ravel(), minlength=len(self.rows))
        first, second = together[(links[together] == 1).all(axis=1)].T
        units = np.arange(len(self.rows))
        units[second] = first
        return units

    def believe(self, chances: np.ndarray, price: float) -> Beliefs:
        """`chances` are the whole sample's, from a model that saw no row's own answers.

        The sources' reliabilities and the rows' segments are settled in turns. `price` is that of
        taking the comparisons as forced.
        """
        comparisons, examples, at = self.comparisons, self.examples, self._examples
        prior, count = chances[self.rows].astype(np.float64), chances.shape[1]
        slips, log_prior = np.full(len(examples), SLIP), np.log(prior + 1e-30)
        for _ in range(ROUNDS):
            each, votes = self._votes(slips, count)
            slips = examples.slips(softmax((log_prior + votes)[at] - each))
        votes = self._votes(slips, count)[1]
        named, voted = softmax(log_prior + votes), np.full(len(prior), -1)
        voted[at] = (votes + 1e-3 * prior)[at].argmax(axis=1)  # the model breaks a tie

        segments, rows = named.argmax(axis=1), self._compared
        sums = chances.T @ self.sample.moments
        reading = comparisons.read(patterns(segments, rows), sums, segments[rows], price)
        for _ in range(2):
            compared, held_out = propagate(named, rows, reading.table, comparisons.weights)
            reading = comparisons.read(held_out, sums, segments[rows], price)
        joint = named * compared
        posterior = joint / joint.sum(axis=1, keepdims=True)
        return Beliefs(softmax(votes) * compared, posterior, voted, reading)

    def _votes(self, slips: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The log-odds of each example for each segment, and their sums for each row."""
        each = self.examples.log_odds(np.where(self.examples.moved, 1e-30, slips), count)
        votes = np.zeros((len(self.rows), count))
        np.add.at(votes, self._examples, each)
        return each, votes
