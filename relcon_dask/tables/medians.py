"""Exact medians of columns that are never in memory at once, so that no order of rows matters.

A first pass gives quantiles of each part, which pin a median between two values. A second pass
gathers the few values between them.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.tables.parts import computed, task

_STEPS = 256


class Sketch(NamedTuple):
    """Of the columns of one part, ignoring NaN."""

    counts: np.ndarray
    quantiles: np.ndarray  # (_STEPS, columns): they misplace no value by over half a step
    ends: np.ndarray  # (2, columns): the least and the greatest


def sketch(values: np.ndarray) -> Sketch:
    if not len(values):
        values = np.full((1, values.shape[1]), np.nan)
    ordered, counts = np.sort(values, axis=0), np.sum(~np.isnan(values), axis=0)
    ranks = (2 * np.arange(_STEPS)[:, None] + 1) * counts // (2 * _STEPS)
    found = np.take_along_axis(ordered, np.vstack([ranks, 0 * counts, counts - 1]), axis=0)
    return Sketch(counts, found[:-2], found[-2:])


def medians(parts: Sequence[Any], sketches: Sequence[Sketch], held: bool) -> np.ndarray:
    """Each column's lower median, which is a value that occurs; 0 where there is none."""
    counts = np.array([each.counts for each in sketches])
    points = np.vstack([each.quantiles for each in sketches])
    order = np.argsort(points, axis=0)
    below = np.take_along_axis(counts.repeat(_STEPS, axis=0), order, axis=0).cumsum(axis=0)
    totals = counts.sum(axis=0)
    at = [(below < totals * (_STEPS // 2 + step)).sum(axis=0) for step in (-1, 1)]
    low, high = np.take_along_axis(points, np.take_along_axis(order, np.array(at), 0), axis=0)
    found = computed([task(_between, part, low=low, high=high) for part in parts], held)
    ranks = (totals - 1) // 2 - sum(up_to_low for up_to_low, _ in found)
    result = np.array(low, np.float64)
    for j in np.flatnonzero(ranks >= 0):
        inside = np.sort(np.concatenate([between[j] for _, between in found]))
        result[j] = inside[ranks[j]] if ranks[j] < len(inside) else high[j]
    return np.nan_to_num(result) + 0.0  # -0.0 and 0.0 sort in either order


def _between(values: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Any, list[Any]]:
    inside = (values > low) & (values < high)
    return np.sum(values <= low, axis=0), [v[i] for v, i in zip(values.T, inside.T, strict=True)]
