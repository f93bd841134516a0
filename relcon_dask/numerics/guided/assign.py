"""The last pass: each point's cluster, from its own position and from its neighbours' labels."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.guided.mixture import Gaussians, log_densities, softmax

VOTERS = 11  # the point itself, if it was fitted, and its nearest neighbours
VOTE_FLOOR = 0.02


@dataclass(frozen=True)
class Model:
    """log p(cluster | point) = by_position × its Gaussian's log density + by_vote × log(votes)."""

    means: np.ndarray  # this and the next two are the fields of `Gaussians`
    whiteners: np.ndarray
    offsets: np.ndarray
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
    labels, strength = np.empty(len(points), np.int32), np.empty(len(points), np.float32)
    step = max(2**17 // len(model.means), 1)
    for start in range(0, len(points), step):
        part = slice(start, start + step)
        chance = memberships(model, points[part], near_labels[part], apart[part])
        best = chance.argmax(axis=0)
        if pinned is not None:
            best = np.where(pinned[part] >= 0, pinned[part], best)
        labels[part], strength[part] = best, chance[best, np.arange(len(best))]
    beyond = np.maximum(isolation(apart) / model.reach[labels], 1)
    return Assignment(labels, (strength / beyond**2).astype(np.float32), beyond > 1)


def memberships(
    model: Model, points: np.ndarray, near_labels: np.ndarray, apart: np.ndarray
) -> np.ndarray:
    """(K, points) the chance of each cluster, from the arguments of `assign`."""
    vote = vote_shares(near_labels, apart, len(model.means))
    if not model.by_position:
        return vote
    density = log_densities(Gaussians(model.means, model.whiteners, model.offsets), points)
    return softmax(model.by_position * density + model.by_vote * np.log(vote + VOTE_FLOOR))


def vote_shares(near_labels: np.ndarray, apart: np.ndarray, count: int) -> np.ndarray:
    """(count, points) each cluster's share among the neighbours, the nearer counting more.

    In a table too small to fill the lists, only the nearest point votes.
    """
    voters = VOTERS if apart.shape[1] >= VOTERS else 1
    near_labels, apart = near_labels[:, :voters].astype(np.int64), apart[:, :voters]
    weight = np.exp(-3 * (apart / (apart[:, -1:].astype(np.float64) + 1e-30)) ** 2)
    weight /= weight.sum(axis=1, keepdims=True)
    cells = near_labels * len(apart) + np.arange(len(apart))[:, None]
    return np.bincount(cells.ravel(), weight.ravel(), count * len(apart)).reshape(count, -1)


def isolation(apart: np.ndarray) -> np.ndarray:
    """The distance to the fourth point of each list, so that two strays can't vouch for a third."""
    return apart[:, min(3, apart.shape[1] - 1)].astype(np.float64)
