"""What the triplets say of a labelling of groups, read as picked or as odd-one-out answers."""

from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.guided import likelihood
from relcon_dask.numerics.guided.fragments import centres
from relcon_dask.numerics.guided.tree import centre_distances
from relcon_dask.params import Answers

STAND_INS = 8  # the row itself, and its nearest neighbours
HABIT_COST = 6.0  # nats. Smaller gains come from rough borders, and would excuse splitting a class.
MOST_FOR_HABITS = 16  # clusters; among more, the same three seldom come up twice


class Evidence(NamedTuple):
    """The answers, in terms of the groups that the trees are grown over."""

    answers: Answers  # naming groups
    stand_ins: np.ndarray  # (3, draws, T) the groups of a, b and c, and of neighbours of theirs
    sides: np.ndarray  # (3, T) the squared distances ab, ac and bc, unstretched
    unstretch: np.ndarray

    def odds(self, kind: str, labels: np.ndarray, moments: np.ndarray) -> np.ndarray:
        """(readings, T) the odds of each triplet, for clusters with these `moments`.

        A level's borders are rough, so odd-one-out odds are averaged over stand-ins. Judged by
        the rows alone, a fine level that suits a few answers by luck would beat the right one.
        """
        if kind == "picked":
            a, b, c = labels[self.answers.triplets.T]
            return likelihood.picked_odds(a, b, c, moments[:, 0] / moments[:, 0].sum())[None]
        between = centre_distances(centres(moments) @ self.unstretch).astype(np.float32)
        a, b, c = labels[self.stand_ins]
        sides = np.array([between[a, b], between[a, c], between[b, c]])
        return likelihood.sure_odds(sides, self.sides[:, None]).mean(axis=1)

    def log_odds(self, odds: np.ndarray) -> np.ndarray:
        """Of all triplets, under the likeliest reading of `odds` (..., readings, T)."""
        return likelihood.fit_errors(odds, likelihood.triplet_weights(self.answers)).max(axis=-1)

    def habits(self, labels: np.ndarray, odds: np.ndarray, log_odds: float) -> float:
        """What odd-one-out `odds` gain if the analyst's own likenesses are allowed for."""
        if not 3 <= labels.max() + 1 <= MOST_FOR_HABITS:
            return 0.0
        revised = likelihood.with_habits(odds, *labels[self.answers.triplets.T])
        return max(float(self.log_odds(revised)) - log_odds - HABIT_COST, 0.0)


def gather(
    points: np.ndarray, near: np.ndarray, group: np.ndarray, answers: Answers, unstretch: np.ndarray
) -> Evidence:
    """From a sample with neighbour lists `near`, whose points the answers name."""
    draws = np.clip(len(points) // 20, 1, STAND_INS)
    around = group[np.c_[np.arange(len(points)), near[:, : draws - 1]]]
    ends = [np.roll(around[rows].T, 3 * k, axis=0) for k, rows in enumerate(answers.triplets.T)]
    sides = likelihood.side_lengths(points @ unstretch, answers.triplets).astype(np.float32)
    return Evidence(answers.renumbered(group), np.array(ends), sides, unstretch)
