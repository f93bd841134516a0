"""A Gaussian for each cluster. Arrays of scores and chances are (clusters, points)."""

from typing import NamedTuple

import numpy as np

POINTS_PER_DIMENSION = 4  # with fewer in the average cluster, all clusters share one covariance
PRIOR_POINTS = 20  # the mean covariance weighs this many points, and one more per dimension


class Gaussians(NamedTuple):
    means: np.ndarray  # (K, d)
    whiteners: np.ndarray  # (K, d, d), or (1, d, d) if shared: L⁻¹ for the covariance L Lᵀ
    offsets: np.ndarray  # (K,) log share + log det whitener


def fit_gaussians(points: np.ndarray, weight: np.ndarray) -> Gaussians:
    """One Gaussian per row of `weight`, with each covariance drawn towards their mean."""
    (count, dims), mass = points.shape, weight.sum(axis=1) + 1e-100
    means = weight @ points / mass[:, None]
    pooled = ((points.T * weight.sum(axis=0)) @ points - (means.T * mass) @ means) / mass.sum()
    doubt = max(dims / (dims + count), 0.01)
    pooled = (1 - doubt) * pooled + (doubt * np.trace(pooled) / dims + 1e-9) * np.eye(dims)
    covariances = pooled[None]
    if count >= POINTS_PER_DIMENSION * dims * len(mass):
        prior = (dims + PRIOR_POINTS) * mass.sum() / count
        covariances = np.tile(prior * pooled, (len(mass), 1, 1))
        for k, inside in enumerate(weight > 1e-3 * weight.max(axis=1, keepdims=True)):
            spread = points[inside] - means[k]
            covariances[k] += (spread.T * weight[k, inside]) @ spread
        covariances /= (mass + prior)[:, None, None]
    whiteners = np.linalg.inv(np.linalg.cholesky(covariances))
    offsets = np.log(mass / mass.sum()) + np.log(np.einsum("kii->ki", whiteners)).sum(axis=1)
    return Gaussians(means, whiteners, offsets)


def log_densities(gaussians: Gaussians, points: np.ndarray) -> np.ndarray:
    """The log of each cluster's share times its density, up to a constant for each point."""
    means, whiteners, offsets = gaussians
    if len(whiteners) == 1:
        means = means @ whiteners[0].T
        return (means @ whiteners[0]) @ points.T + (offsets - (means**2).sum(axis=1) / 2)[:, None]
    columns = np.vstack([points.T, np.ones(len(points))], dtype=np.float32)
    affine = np.concatenate([whiteners, -whiteners @ means[:, :, None]], axis=2, dtype=np.float32)
    squares = np.empty((len(means), len(points)))
    for k, matrix in enumerate(affine):
        white = matrix @ columns
        squares[k] = np.einsum("ij,ij->j", white, white)
    return offsets[:, None] - np.minimum(squares, 1e38) / 2


def softmax(score: np.ndarray) -> np.ndarray:
    """Scores to chances along the first axis. None is so small as to be slow to multiply."""
    chance = np.exp(np.maximum(score - score.max(axis=0), -25).astype(np.float32))
    return chance / chance.sum(axis=0)
