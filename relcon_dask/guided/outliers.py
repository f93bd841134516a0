"""Rows that are unlike any segment."""

import numpy as np

ISOLATED = 3.0  # times the isolation of nine in ten of a segment's rows


def isolation(apart: np.ndarray) -> np.ndarray:
    """The distance to the fourth point of each list, so that two strays can't vouch for a third."""
    return apart[:, min(3, apart.shape[1] - 1)].astype(np.float64)


def reaches(
    points: np.ndarray, isolations: np.ndarray, labels: np.ndarray, count: int
) -> np.ndarray:
    """For each segment, the isolation beyond which a row is an outlier: at least its width."""
    found = np.full(count, ISOLATED * np.quantile(isolations, 0.9, method="lower"))
    present, sizes = np.unique(labels, return_counts=True)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    for k, inside in zip(present, members, strict=True):
        if len(inside) >= 10:
            found[k] = ISOLATED * np.quantile(isolations[inside], 0.9, method="lower")
        radii = np.linalg.norm(points[inside] - points[inside].mean(axis=0), axis=1)
        found[k] = max(found[k], ISOLATED / 2 * np.median(radii))
    return found + 1e-30
