"""A Gaussian for each segment. Arrays of scores and chances are (points, segments)."""

from typing import NamedTuple

import numpy as np

POINTS_PER_DIMENSION = 4  # with fewer in the average segment, all segments share one covariance
PRIOR_POINTS = 20  # the mean covariance weighs this many points, and one more per dimension


class Gaussians(NamedTuple):
    means: np.ndarray  # (K, d)
    whiteners: np.ndarray  # (K, d, d), or (1, d, d) if shared: L⁻¹ for the covariance L Lᵀ
    offsets: np.ndarray  # (K,) log share + log det whitener


def fit_gaussians(points: np.ndarray, weight: np.ndarray) -> Gaussians:
    """One Gaussian per column of `weight`, with each covariance drawn towards their mean."""
    count, dims = points.shape
    mass = weight.sum(axis=0, dtype=np.float64) + 1e-100
    points, weight = points.astype(np.float64), weight.astype(np.float64)
    means = weight.T @ points / mass[:, None]
    pooled = ((points.T * weight.sum(axis=1)) @ points - (means.T * mass) @ means) / mass.sum()
    doubt = max(dims / (dims + count), 0.01)
    pooled = (1 - doubt) * pooled + (doubt * np.trace(pooled) / dims + 1e-9) * np.eye(dims)
    covariances = pooled[None]
    if count >= POINTS_PER_DIMENSION * dims * len(mass):
        prior = (dims + PRIOR_POINTS) * mass.sum() / count
        covariances = np.tile(prior * pooled, (len(mass), 1, 1))
        for k, inside in enumerate((weight > 1e-3 * weight.max(axis=0)).T):
            spread = points[inside] - means[k]
            covariances[k] += (spread.T * weight[inside, k]) @ spread
        covariances /= (mass + prior)[:, None, None]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    offsets = np.log(mass / mass.sum()) + np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
    return Gaussians(means, whiteners, offsets)


def log_densities(gaussians: Gaussians, points: np.ndarray) -> np.ndarray:
    """The log of each segment's share times its density, up to a constant for each point."""
    means, whiteners, offsets = gaussians
    if len(whiteners) == 1:
        means = means @ whiteners[0].T
        return points @ (means @ whiteners[0]).T + (offsets - (means**2).sum(axis=1) / 2)
    columns = np.vstack([points.T, np.ones(len(points))], dtype=np.float32)
    affine = np.concatenate([whiteners, -whiteners @ means[:, :, None]], axis=2, dtype=np.float32)
    squares = np.empty((len(means), len(points)))
    for k, matrix in enumerate(affine):
        white = matrix @ columns
        squares[k] = np.einsum("ij,ij->j", white, white)
    return offsets - np.minimum(squares.T, 1e38) / 2
