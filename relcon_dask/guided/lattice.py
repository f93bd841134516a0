"""Discrete columns, which leave a gap around each combination of their values."""

import numpy as np

_RELATED = 0.05  # a column's squared correlations with the others, for it to count in full


def discrete_axes(values: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """(d, d) takes the difference between two points to the part that discrete columns make."""
    basis, _, turn = np.linalg.svd(projection, full_matrices=False)
    rotation = basis @ turn
    shares, axes = np.linalg.eigh((rotation.T * _discreteness(values)) @ rotation)
    return axes * np.sqrt(shares.clip(0))


def _discreteness(values: np.ndarray) -> np.ndarray:
    """For each column, from 0 to 1: whether it parts the rows among a few common values."""
    same, commonest = _ties(values)
    return np.minimum(5 * same, 1) * np.minimum(10 * (1 - commonest), 1)


def _ties(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each column, the chance that two rows have the same value, and the commonest's share."""
    ordered = np.sort(values.T)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    shares = np.diff(starts, append=ordered.size) / len(values)
    first = np.flatnonzero(starts % len(values) == 0)
    return np.add.reduceat(shares**2, first), np.maximum.reduceat(shares, first)


def relatedness(values: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """A weight for each column: less than 1 for a discrete one that goes with no other.

    Such a column would part every segment alike. Its r² with the others are summed, less what
    chance gives, and plus two standard errors, so that with few rows it gets the benefit of doubt.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    others, n = origins[:, None] != origins, len(values)
    shared = (((unit.T @ unit) ** 2 - 1 / n) * others).sum(axis=1)
    shared = (np.bincount(origins, shared)[origins] / np.bincount(origins)[origins]).clip(0)
    full = min(shared.max(), _RELATED) + 1e-30  # where nothing is related, all count alike
    doubt = 2 * np.sqrt(2 * len(origins)) / n
    # An amount that is mostly 0 is not discrete, so this goes by the other rows.
    same, commonest = _ties(values)
    discrete = np.clip(5 * (same - commonest**2) / ((1 - commonest) ** 2 + 1e-30), 0, 1)
    return 1 - discrete * (1 - (shared + doubt) / full).clip(0)
