"""Exact medians of columns that are never in memory at once, so that no order of rows matters.

A first pass gives quantiles of each part, which pin a median between two values. A second pass
gathers the few values between them. Each part is (columns, rows).
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

from relcon_dask.tables.parts import computed, task

_STEPS = 128


def _sketch(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's filled cells, and quantiles that misplace none by over half a step."""
    if not values.shape[1]:
        values = np.full((len(values), 1), np.nan)
    counts = values.shape[1] - np.isnan(values).sum(axis=1)
    ranks = (2 * np.arange(_STEPS) + 1) * counts[:, None] // (2 * _STEPS)
    return counts, np.take_along_axis(np.sort(values), ranks, axis=1)


def medians(parts: Sequence[Any], held: bool) -> np.ndarray:
    """Each column's lower median, which is a value that occurs; 0 where there is none."""
    sizes, quantiles = zip(*computed([task(_sketch, part) for part in parts], held), strict=True)
    counts, points = np.column_stack(sizes), np.hstack(quantiles)
    order = np.argsort(points)
    below = np.take_along_axis(counts, order // _STEPS, axis=1).cumsum(axis=1)
    totals = counts.sum(axis=1, keepdims=True)
    at = np.column_stack([(below < totals * (_STEPS // 2 + step)).sum(axis=1) for step in (-1, 1)])
    low, high = np.take_along_axis(points, np.take_along_axis(order, at, axis=1), axis=1).T
    found = computed([task(_between, part, low=low, high=high) for part in parts], held)
    ranks = (totals[:, 0] - 1) // 2 - sum(up_to_low for up_to_low, _, _ in found)
    result = np.array(low, np.float64)
    for j in np.flatnonzero(ranks >= 0):
        inside = np.sort(np.concatenate([own[ends[j] : ends[j + 1]] for _, own, ends in found]))
        result[j] = inside[ranks[j]] if ranks[j] < len(inside) else high[j]
    return np.nan_to_num(result) + 0.0  # -0.0 and 0.0 sort in either order


def _between(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Any, ...]:
    """How many are up to `low`; those between; and where each column's start among those."""
    up_to_low = values <= low[:, None]
    inside = np.flatnonzero((values < high[:, None]) & ~up_to_low)
    starts = inside.searchsorted(np.arange(len(values) + 1) * values.shape[1])
    return up_to_low.sum(axis=1), values.ravel()[inside], starts.tolist()
