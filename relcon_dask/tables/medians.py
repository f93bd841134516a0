"""Exact medians of columns that are never in memory at once, so that no order of rows matters.

A first pass gives quantiles of each part, which pin a median between two values. A second pass
gathers the few values between them. Each part is (columns, rows).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.tables.parts import computed, task

_STEPS = 128


class Sketch(NamedTuple):
    """Of the columns of one part, ignoring NaN."""

    counts: np.ndarray
    least: np.ndarray
    greatest: np.ndarray
    quantiles: np.ndarray  # (columns, _STEPS): they misplace no value by over half a step


def sketch(values: np.ndarray) -> Sketch:
    if not values.shape[1]:
        values = np.full((len(values), 1), np.nan)
    ordered, counts = np.sort(values), values.shape[1] - np.isnan(values).sum(axis=1)
    ranks = (2 * np.arange(_STEPS) + 1) * counts[:, None] // (2 * _STEPS)
    found = np.take_along_axis(ordered, np.c_[0 * counts, counts - 1, ranks], axis=1)
    return Sketch(counts, found[:, 0], found[:, 1], found[:, 2:])


def medians(parts: Sequence[Any], sketches: Sequence[Sketch], held: bool) -> np.ndarray:
    """Each column's lower median, which is a value that occurs; 0 where there is none."""
    counts = np.column_stack([each.counts for each in sketches])
    points = np.hstack([each.quantiles for each in sketches])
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
    inside = np.flatnonzero((values < high[:, None]) > up_to_low)
    starts = inside.searchsorted(np.arange(len(values) + 1) * values.shape[1])
    return up_to_low.sum(axis=1), values.ravel()[inside], starts.tolist()
