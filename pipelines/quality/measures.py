"""How well some labels match known classes, or answers that the fit never saw."""

import numpy as np
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score


def noise_apart(labels: np.ndarray) -> np.ndarray:
    """Every measure counts a row that is called noise as a cluster of one."""
    return np.where(labels < 0, -1 - np.arange(len(labels)), labels)


def ari(truth: np.ndarray, labels: np.ndarray) -> float:
    """The adjusted Rand index, over the rows that have a class."""
    return float(adjusted_rand_score(truth[truth > 0], noise_apart(labels)[truth > 0]))


def nmi(truth: np.ndarray, labels: np.ndarray) -> float:
    """The normalised mutual information, over the rows that have a class."""
    return float(normalized_mutual_info_score(truth[truth > 0], noise_apart(labels)[truth > 0]))


def agreement(labels: np.ndarray, triplets: np.ndarray) -> float:
    """How often the clusters name c as the odd one out.

    With all three rows together, or all apart, they can only guess, which earns a third. So do
    one cluster, and a cluster for each row.
    """
    a, b, c = noise_apart(labels)[triplets.T]
    right, misled = (a == b) & (a != c), (a != b) & ((a == c) | (b == c))
    return float(np.select([right, misled], [1, 0], 1 / 3).mean())


def net(labels: np.ndarray, triplets: np.ndarray) -> float:
    """The share of triplets whose a is with b, less the share whose a is with c."""
    a, b, c = noise_apart(labels)[triplets.T]
    return float(np.mean(a == b) - np.mean(a == c))


def calibration_error(chances: np.ndarray, right: np.ndarray) -> float:
    """The mean gap between the chance claimed and the share right, in ten bins of chance."""
    bins = np.minimum(chances * 10, 9).astype(int)
    return float(np.abs(np.bincount(bins, chances - right)).sum() / len(right))
