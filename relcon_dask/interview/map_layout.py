"""An interview's map: each segment is a disc, and doubtful rows lie between."""

import numpy as np
from scipy.stats import rankdata
from sklearn.utils.extmath import randomized_svd

_GAP = 1.3  # the distance between two discs' centres, over the sum of their radii
_WIDE = np.array([1.3, 0.8])  # the shape that the discs settle into
_ROUNDS = 120
_MOST_SPREAD = 300  # more discs than this are left to overlap


def main_axes(points: np.ndarray) -> np.ndarray:
    """(rows, 2) the first two principal components. They keep the map steady between drafts."""
    padded = np.pad(points - points.mean(axis=0), [(0, 0), (0, 1)])
    return np.pad(randomized_svd(padded, 2, random_state=0)[0], [(0, 0), (0, 1)])[:, :2]


def positions(axes: np.ndarray, segments: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """(rows, 2) Similar segments lie close, and a disc's area is its share of the rows."""
    used, labels = np.unique(segments, return_inverse=True)
    sizes, offsets = np.bincount(labels), np.empty(axes.shape)
    means = np.array([np.bincount(labels, axis) for axis in axes.T]).T / sizes[:, None]
    radii = np.sqrt(sizes / len(labels)) + 0.02
    for label, radius in enumerate(radii):
        offsets[labels == label] = radius * _disc(axes[labels == label] - means[label])
    centres = _apart(means / (np.abs(means).max() + 1e-30) * _WIDE, radii)
    pull = chances[:, used].astype(np.float64) ** 2 + 1e-30
    return (pull / pull.sum(axis=1, keepdims=True)) @ centres + offsets


def _disc(xy: np.ndarray) -> np.ndarray:
    """The points spread evenly over the unit disc, in their order by angle and by distance."""
    xy = xy / (xy.std(axis=0) + 1e-30)
    angle = 2 * np.pi * (rankdata(np.arctan2(xy[:, 1], xy[:, 0]), "ordinal") / len(xy) - 0.5)
    # Tables of categories put many rows on one spot, so chance has a share in the distance.
    far = np.hypot(*xy.T) + np.random.default_rng(0).normal(0, 1, len(xy))
    distance = np.sqrt((rankdata(far) - 1) / len(xy))
    return distance[:, None] * np.c_[np.cos(angle), np.sin(angle)]


def _apart(centres: np.ndarray, radii: np.ndarray) -> np.ndarray:
    """Draw the discs together, and push apart those that overlap."""
    centres = centres + np.random.default_rng(0).normal(0, 1e-3, centres.shape)
    wanted = _GAP * (radii[:, None] + radii)
    for left in range(_ROUNDS if len(radii) <= _MOST_SPREAD else 0, 0, -1):
        between = centres[:, None] - centres
        distance = np.hypot(between[..., 0], between[..., 1]) + 1e-12
        push = np.maximum(wanted - distance, 0) / distance
        centres += 0.4 * (push[..., None] * between).sum(axis=1)
        centres *= 1 - 0.03 * left / _ROUNDS / _WIDE**3
    return centres
