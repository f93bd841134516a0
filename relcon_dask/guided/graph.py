"""What is read off neighbour lists: scales, masses, density peaks and fragments.

`near` and `apart` are a block of rows of the lists: each point's nearest other points, nearest
first, and their distances. Vectors with one entry per point cover all points unless stated.
"""

import numpy as np

from relcon_dask.guided.evidence import Evidence
from relcon_dask.numerics.features import feature_triplets

KERNEL_NEIGHBORS = 15
CANDIDATES = 24  # neighbours under D that are ranked again under D̃
SCALE_NEIGHBOR = 7
DENSITY_NEIGHBORS = 10
MAX_FEATURES = 128
ALPHA = 2.0
MOST_PEAKS = 2**16  # any more are pooled, since one task sums up all fragments
REACH = 5  # a point looks for a denser one among so many neighbours
STRAY = 4.0  # a point this many times sparser than its neighbours hardly counts in any sum


def local_scale(apart: np.ndarray) -> np.ndarray:
    """σ: the distance to the seventh neighbour, or to a nearer one if there are few points."""
    if not apart.shape[1]:
        return np.ones(len(apart))
    column = min(SCALE_NEIGHBOR - 1, (apart.shape[1] - 1) // 2)
    return np.maximum(apart[:, column], 1e-12).astype(np.float64)


def affinity(near: np.ndarray, apart: np.ndarray, own: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """exp(−2d² / σᵢσⱼ) to the nearest `KERNEL_NEIGHBORS`; `own` is the block's part of `scale`."""
    near, apart = near[:, :KERNEL_NEIGHBORS], apart[:, :KERNEL_NEIGHBORS]
    return np.exp(-2 * (apart / own[:, None]) * (apart / scale[near]))


def feature_rows(evidence: Evidence) -> np.ndarray:
    """The triplets behind the v-features: the first that are given, each once."""
    triplets = feature_triplets(
        evidence.rows[evidence.ordered], evidence.rows[evidence.kinds == "cannot link"]
    )
    keys = np.c_[np.sort(triplets[:, :2], axis=1), triplets[:, 2]]
    first = np.unique(keys, axis=0, return_index=True)[1]
    return triplets[np.sort(first)[:MAX_FEATURES]]


def feature_weight(radius: float, n_features: int) -> float:
    """α in D̃ = D + α‖vᵢ − vⱼ‖₁, where `radius` is the median of σ under D.

    Each feature weighs the same however many there are, so that a few count for little.
    """
    return ALPHA * radius / MAX_FEATURES if n_features else 0.0


def capped_counts(counts: np.ndarray) -> np.ndarray:
    """Copies of each point, capped so that one much-repeated row does not outweigh the rest."""
    return np.minimum(counts, 3 * np.quantile(counts, 0.95, method="lower")).astype(np.float64)


def masses(near: np.ndarray, own: np.ndarray, scale: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """What each point of the block weighs: its `capped_counts`, or next to nothing for a stray."""
    if not near.shape[1]:
        return copies
    around = np.median(scale[near[:, :KERNEL_NEIGHBORS]], axis=1)
    return copies * np.clip(STRAY * around / own, 1e-20, 1) ** 4


def reverse_counts(near: np.ndarray, n_points: int) -> np.ndarray:
    """How often the block lists each point as a neighbour. The sum gives NBC's density factor."""
    return np.bincount(near[:, :DENSITY_NEIGHBORS].ravel(), minlength=n_points)


def densities(
    near: np.ndarray, own: np.ndarray, listed: np.ndarray, mass: np.ndarray
) -> np.ndarray:
    """The block's density factor times its `mass`. The neighbours' factors break ties.

    `listed` is the sum of `reverse_counts`, and `own` the block's part of it.
    """
    return mass * (1 + own + 1e-4 * listed[near[:, :DENSITY_NEIGHBORS]].sum(axis=1))


def parents(
    near: np.ndarray, start: int, density: np.ndarray, n_clusters: int | None = None
) -> np.ndarray:
    """For the block from point `start` on: the nearest denser neighbour, or the point at a peak."""
    # Few points, or many segments, need smaller fragments.
    reach = np.clip(len(density) // (4 * max(n_clusters or 0, 10)) - 1, 0, REACH)
    rows = np.arange(start, start + len(near))[:, None]
    options = np.hstack([near[:, :reach], rows])
    theirs, own = density[options], density[rows]
    denser = (theirs > own) | ((theirs == own) & (options <= rows))
    return options[np.arange(len(near)), denser.argmax(axis=1)]


def fragments_of(parent: np.ndarray) -> np.ndarray:
    """Number the peaks from 0, and give each point the number of the peak its parents lead to."""
    while not np.array_equal(grandparent := parent[parent], parent):
        parent = grandparent
    return (np.cumsum(parent == np.arange(len(parent))) - 1)[parent]


def pooled_peaks(parent: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """`parent`, with each peak leading to the first of those in its `pool`."""
    peaks = np.flatnonzero(parent == np.arange(len(parent), dtype=parent.dtype))
    _, first, same = np.unique(pool[peaks], return_index=True, return_inverse=True)
    parent = parent.copy()
    parent[peaks] = peaks[first[same]]
    return parent


def split(
    near: np.ndarray, apart: np.ndarray, copies: np.ndarray, n_clusters: int | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The scale, mass and fragment of every point, from whole lists: the steps above, in order."""
    scale = local_scale(apart)
    mass = masses(near, scale, scale, copies)
    listed = reverse_counts(near, len(near))
    density = densities(near, listed, listed, mass)
    return scale, mass, fragments_of(parents(near, 0, density, n_clusters))
