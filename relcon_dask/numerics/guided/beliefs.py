"""What the answers say about the clusters of the very points they name: belief propagation.

The answers are the last axis of every array, which is the one that NumPy runs along quickly.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.numerics.guided import likelihood
from relcon_dask.numerics.guided.mixture import softmax
from relcon_dask.numerics.guided.tree import centre_distances
from relcon_dask.params import Answers

OPTIONS = 4  # the clusters that are considered for each point
TEMPERS = (1.0, 0.5, 0.25, 0.1)  # how far the scores are trusted
SLIPS = np.array([0.01, 0.1, 0.25, 0.45])  # how often the analyst names the wrong pair
RANDOM = 0.02  # how often an answer has nothing to do with the clusters


class Beliefs(NamedTuple):
    chance: np.ndarray  # (K, points) of each cluster, given the answers
    log_odds: float  # of the triplets, each judged by beliefs that leave it out


def propagate(
    score: np.ndarray,
    answers: Answers,
    kind: str,
    share: np.ndarray,
    centres: np.ndarray,
    point_sides: np.ndarray,
    rounds: int,
) -> Beliefs:
    """Combine `score` (K, points), each point's log p(cluster) before any answer, with the answers.

    How far to trust the scores, and how often the analyst slips, are fitted to the triplets.
    """
    trios, chance = answers.triplets.T, np.zeros(score.shape)
    weights = likelihood.triplet_weights(answers)
    option = np.argsort(-score, axis=0, kind="stable")[:OPTIONS]
    score = np.take_along_axis(score, option, axis=0)
    score = np.maximum(score - score[0], -30)
    right, wrong = _odds(option.take(trios, axis=1), kind, share, centres, point_sides, weights)
    temper, slip = _calibrate(score.take(trios, axis=1), right, wrong, weights)
    table = _slipping(right, wrong, slip).astype(np.float32)

    pairs = np.vstack([answers.must_link, answers.cannot_link]).T
    same = option[:, None, pairs[0]] == option[None, :, pairs[1]]
    must = np.arange(pairs.shape[1]) < len(answers.must_link)
    pair_table = likelihood.link_odds(same, share, must).astype(np.float32)

    ends = np.r_[trios.ravel(), pairs.ravel()]
    power = np.r_[weights, weights, weights, np.ones(pairs.size)]
    add = sparse.csc_array((power, ends, np.arange(len(ends) + 1)), (score.shape[1], len(ends)))
    messages, belief = np.zeros((len(option), len(ends))), temper * score
    for done in range(rounds):
        cavity = softmax(belief.take(ends, axis=1) - power * messages)
        a, b, c = np.split(cavity[:, : trios.size], 3, axis=1)
        p, q = np.split(cavity[:, trios.size :], 2, axis=1)
        given_c = np.einsum("ijkt,kt->ijt", table, c)
        fresh = [
            to_a := np.einsum("ijt,jt->it", given_c, b),
            np.einsum("ijt,it->jt", given_c, a),
            np.einsum("ijkt,ijt->kt", table, a[:, None] * b),
            np.einsum("ijt,jt->it", pair_table, q),
            np.einsum("ijt,it->jt", pair_table, p),
        ]
        messages += (0.7 if done else 1.0) * (np.log(np.hstack(fresh)) - messages)
        belief = temper * score + (add @ messages.T).T
    np.put_along_axis(chance, option, softmax(belief), axis=0)
    return Beliefs(chance, float(weights @ np.log((to_a * a).sum(axis=0))))


def _odds(
    options: np.ndarray,
    kind: str,
    share: np.ndarray,
    centres: np.ndarray,
    point_sides: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """(i, j, k, T) for each option of a, b and c: the odds of the answer, and of a slip to it."""
    a, b, c = options[:, None, None, 0], options[None, :, None, 1], options[None, None, :, 2]
    if kind == "picked":
        wrong = likelihood.picked_odds(a, c, b, share) + likelihood.picked_odds(b, c, a, share)
        return likelihood.picked_odds(a, b, c, share), wrong / 2
    between = centre_distances(centres).astype(np.float32)
    sides = np.array(np.broadcast_arrays(between[a, b], between[a, c], between[b, c]))
    fit = likelihood.fit_odd_one_out(sides[:, 0, 0, 0], point_sides, weights)
    sharpness, detail = np.unravel_index(fit.argmax(), fit.shape)
    right = likelihood.odd_one_out_odds(
        sides,
        point_sides[:, None, None, None].astype(np.float32),
        likelihood.SHARPNESS[sharpness],
        likelihood.DETAIL[detail],
    )
    return right, (3 - right) / 2


def _calibrate(
    score: np.ndarray, right: np.ndarray, wrong: np.ndarray, weights: np.ndarray
) -> tuple[float, float]:
    """The temper and the rate of slips under which scores (options, 3, T) best foretell answers."""
    fits = []
    for temper in TEMPERS:
        a, b, c = softmax(temper * score).transpose(1, 0, 2)
        joint = (a[:, None] * b)[:, :, None] * c
        expected = (np.einsum("ijkt,ijkt->t", table, joint) for table in (right, wrong))
        fits.append(np.log(_slipping(next(expected), next(expected), SLIPS[:, None])) @ weights)
    temper_at, slip_at = divmod(int(np.argmax(fits)), len(SLIPS))
    return TEMPERS[temper_at], float(SLIPS[slip_at])


def _slipping(right: np.ndarray, wrong: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    return likelihood.with_errors((1 - rate) * right + rate * wrong, RANDOM)
