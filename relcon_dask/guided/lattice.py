"""Discrete columns, which leave a gap around each combination of their values."""

import numpy as np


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
