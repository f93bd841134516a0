"""The last pass: each point's cluster, from its own position and from its neighbours' labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

VOTERS = 11  # the point itself, if it was fitted, and its nearest neighbours
VOTE_FLOOR = 0.02


@dataclass(frozen=True)
class Model:
    """log p(cluster | point) = by_position × its Gaussian's log density + by_vote × log(votes)."""

    means: np.ndarray  # (K, d)
    whiteners: np.ndarray  # (K, d, d), or (1, d, d) if all clusters share one covariance
    offsets: np.ndarray  # (K,) log share + log det whitener
    by_position: float
    by_vote: float
    reach: np.ndarray  # (K,) a point whose `isolation` is above this is an outlier


class Assignment(NamedTuple):
    labels: np.ndarray  # int32, never -1
    strength: np.ndarray  # float32, from 0 to 1
    outlier: np.ndarray  # bool


def assign(
    model: Model,
    points: np.ndarray,
    near_labels: np.ndarray,
    apart: np.ndarray,
    pinned: np.ndarray | None = None,
) -> Assignment:
    """Label a block of points, fitted or new.

    `near_labels` and `apart` (points, any width) describe each one's nearest fitted points,
    nearest first: their provisional labels and distances. A fitted point comes first in its own
    list, at distance 0. `pinned` holds labels that answers have settled, and -1 elsewhere.
    """
    count, rows = len(model.means), np.arange(len(points))
    labels, strength = np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    step = max(2**18 // count, 1)
    for part in np.split(rows, rows[step::step]):
        vote = vote_shares(near_labels[part], apart[part], count)
        score = model.by_vote * np.log(vote + VOTE_FLOOR)
        if model.by_position:
            score += model.by_position * log_densities(model, points[part])
        best = score.argmax(axis=1)
        if pinned is not None:
            best = np.where(pinned[part] >= 0, pinned[part], best)
        chance = softmax(score) if model.by_position else vote
        labels[part], strength[part] = best, chance[np.arange(len(part)), best]
    beyond = np.maximum(isolation(apart) / model.reach[labels], 1)
    return Assignment(labels, (strength / beyond**2).astype(np.float32), beyond > 1)


def vote_shares(near_labels: np.ndarray, apart: np.ndarray, count: int) -> np.ndarray:
    """(points, count) each cluster's share among the neighbours, the nearer counting more."""
    near_labels, apart = near_labels[:, :VOTERS], apart[:, :VOTERS].astype(np.float64)
    squares = (apart / (apart[:, -1:] + 1e-30)) ** 2
    weight = np.exp(-SHARP * squares) if apart.shape[1] == VOTERS else squares == squares[:, :1]
    cells = np.arange(len(apart))[:, None] * count + near_labels
    weight = weight / weight.sum(axis=1, keepdims=True)
    return np.bincount(cells.ravel(), weight.ravel(), len(apart) * count).reshape(-1, count)


SHARP = 3.0


def isolation(apart: np.ndarray) -> np.ndarray:
    """The distance to the fourth point of each list, so that a few strays can't vouch for another."""
    return apart[:, min(3, apart.shape[1] - 1)].astype(np.float64)


def log_densities(model: Model, points: np.ndarray) -> np.ndarray:
    """(points, K) the log of each cluster's share times its Gaussian density, up to a constant."""
    points = np.asarray(points, np.float64)
    if len(model.whiteners) == 1:
        means = model.means @ model.whiteners[0]
        return points @ (model.whiteners[0] @ means.T) + model.offsets - (means**2).sum(axis=1) / 2
    squares = np.empty((len(model.means), len(points)))
    for k, (mean, whitener) in enumerate(zip(model.means, model.whiteners, strict=True)):
        white = (points - mean) @ whitener
        squares[k] = np.einsum("ij,ij->i", white, white)
    return model.offsets - squares.T / 2


def softmax(score: np.ndarray) -> np.ndarray:
    chance = np.exp(np.maximum(score - score.max(axis=1, keepdims=True), -60))
    return chance / chance.sum(axis=1, keepdims=True)


def fit_gaussians(points: np.ndarray, weight: np.ndarray) -> Model:
    """One Gaussian per column of `weight` (points, K), with covariances drawn towards their mean."""
    (count, dims), mass = points.shape, weight.sum(axis=0) + 1e-100
    means = weight.T @ points / mass[:, None]
    pooled = (points.T * weight.sum(axis=1)) @ points - (means.T * mass) @ means
    pooled = pooled / mass.sum()
    doubt = max(dims / (dims + count), 0.01)
    pooled = (1 - doubt) * pooled + (doubt * np.trace(pooled) / dims + 1e-9) * np.eye(dims)
    covariances = pooled[None]
    if count >= TIED * dims * len(mass):
        covariances = np.empty((len(mass), dims, dims))
        prior = PRIOR * (dims + 2) * mass.sum() / count
        for k, column in enumerate(weight.T):
            inside = column > 1e-3 * column.max()
            spread = points[inside] - means[k]
            covariances[k] = ((spread.T * column[inside]) @ spread + prior * pooled) / (
                mass[k] + prior
            )
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances)).transpose(0, 2, 1)
    offsets = np.log(mass / mass.sum()) + np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
    return Model(means, whiteners, offsets, 1.0, 0.0, np.full(len(mass), np.inf))


TIED = 4
PRIOR = 1.0
