"""What the answers say about the clusters of the very points they name: belief propagation."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.numerics.guided import likelihood
from relcon_dask.numerics.guided.assign import softmax
from relcon_dask.numerics.guided.tree import centre_distances
from relcon_dask.params import Answers

OPTIONS = 5  # the clusters that are considered for each point
TEMPERS = (1.0, 0.5, 0.25, 0.1)
SLIPS = (0.01, 0.1, 0.25, 0.45)  # how often the analyst names the wrong pair


class Beliefs(NamedTuple):
    chance: np.ndarray  # (points, K) of each cluster, given the answers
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
    """Combine `score`, each point's log p(cluster) before any answer, with the answers.

    How far to trust the scores, and how often the analyst slips, are fitted to the triplets.
    """
    triplets, (count, clusters) = answers.triplets, score.shape
    weights = likelihood.answer_weights(answers)[: len(triplets)]
    option = np.argsort(-score, axis=1, kind="stable")[:, :OPTIONS]
    score, width = np.take_along_axis(score, option, axis=1), option.shape[1]
    score = np.maximum(score - score[:, :1], -FLOOR)
    odds = _odds_tables(option[triplets.T], kind, share, centres, point_sides, weights)

    fits = []
    for temper in TEMPERS:
        a, b, c = softmax(temper * score)[triplets.T]
        joint = _outer(_outer(a, b), c)
        right, wrong = (np.einsum("ti,ti->t", table.reshape(joint.shape), joint) for table in odds)
        fits += [(weights @ np.log(_slipping(right, wrong, s)), temper, s) for s in SLIPS]
    _, temper, slip = max(fits)
    table = _slipping(odds[0], odds[1], slip)

    pairs = np.vstack([answers.must_link, answers.cannot_link])
    same = option[pairs[:, 0], :, None] == option[pairs[:, 1], None, :]
    must = len(answers.must_link)
    pair_table = np.vstack(
        [
            likelihood.link_odds(same[:must], share, True),
            likelihood.link_odds(same[must:], share, False),
        ]
    )
    ends = np.r_[triplets.T.ravel(), pairs.T.ravel()]
    strength = np.r_[weights, weights, weights, np.ones(pairs.size)]
    gather = sparse.csr_array((strength, (ends, np.arange(len(ends)))), shape=(count, len(ends)))
    messages, belief = np.zeros((len(ends), width)), temper * score
    for done in range(rounds):
        cavity = softmax(belief[ends] - strength[:, None] * messages)
        a, b, c = cavity[: triplets.size].reshape(3, -1, width)
        p, q = cavity[triplets.size :].reshape(2, -1, width)
        given_c = np.einsum("tijk,tk->tij", table, c)
        to_a = np.einsum("tij,tj->ti", given_c, b)
        fresh = [
            to_a,
            np.einsum("tij,ti->tj", given_c, a),
            np.einsum("tik,ti->tk", table.reshape(-1, width**2, width), _outer(a, b)),
            np.einsum("tij,tj->ti", pair_table, q),
            np.einsum("tij,ti->tj", pair_table, p),
        ]
        messages += (0.7 if done else 1.0) * (np.log(np.vstack(fresh)) - messages)
        belief = temper * score + gather @ messages
    chance = np.zeros((count, clusters))
    np.put_along_axis(chance, option, softmax(belief), axis=1)
    return Beliefs(chance, float(weights @ np.log((to_a * a).sum(axis=1))))


FLOOR = 30


def _odds_tables(
    options: np.ndarray,
    kind: str,
    share: np.ndarray,
    centres: np.ndarray,
    point_sides: np.ndarray,
    weights: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """(T, i, j, k) for each choice of clusters, the odds of the answer and of a slip that gives it."""
    a, b, c = (
        options[0, :, :, None, None],
        options[1, :, None, :, None],
        options[2, :, None, None, :],
    )
    if kind == "picked":
        wrong = likelihood.picked_odds(a, c, b, share) + likelihood.picked_odds(b, c, a, share)
        return likelihood.picked_odds(a, b, c, share), wrong / 2
    between = centre_distances(centres).astype(np.float32)
    sides = np.array(np.broadcast_arrays(between[a, b], between[a, c], between[b, c]))
    fit = likelihood.fit_odd_one_out(sides[:, :, 0, 0, 0], point_sides, weights)
    sharpness, detail = np.unravel_index(fit.argmax(), fit.shape)
    right = likelihood.odd_one_out_odds(
        sides,
        point_sides[:, :, None, None, None].astype(np.float32),
        likelihood.SHARPNESS[sharpness],
        likelihood.DETAIL[detail],
    ).astype(np.float64)
    return right, (3 - right) / 2


def _slipping(right: np.ndarray, wrong: np.ndarray, rate: float) -> np.ndarray:
    return likelihood.with_errors((1 - rate) * right + rate * wrong, RANDOM)


RANDOM = 0.02


def _outer(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[:, :, None] * b[:, None, :]).reshape(len(a), a.shape[1] * b.shape[1])
