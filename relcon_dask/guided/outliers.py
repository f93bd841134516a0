"""Rows that are unlike any segment."""

from typing import NamedTuple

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


class Ranges(NamedTuple):
    """Limits for each column, since the metric may rank or drop it, and so miss a far cell."""

    middle: np.ndarray
    limit: np.ndarray  # of a cell's distance from the middle

    @classmethod
    def of(cls, cells: np.ndarray, n_random: int) -> "Ranges":
        """Half of the random rows say how far others overshoot the ranges, in any column.

        So the limits are the wider the heavier the tails, and the more columns there are.
        """
        held_out, seen = cells[: n_random // 2], cells[n_random // 2 :]
        low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
        middle, span = low / 2 + high / 2, np.where(high > low, high - low, np.inf)
        farthest = np.fmax.reduce(np.abs(held_out - middle) / span, axis=1, initial=1)
        return cls(middle, ISOLATED * span * np.quantile(np.r_[farthest, 1], 0.999))

    def exceeded(self, cells: np.ndarray) -> np.ndarray:
        """Flags for the rows with a cell beyond its limit."""
        return (np.abs(cells - self.middle) > self.limit).any(axis=1)
