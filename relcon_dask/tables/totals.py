"""Rows of totals in a saved table, told by their arithmetic: in any language, or with no label."""

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.tables.parts import Columns
from relcon_dask.tables.summary import Summary

_CLOSE = 1e-4  # of a total, which may be of values that were rounded later
_DIGITS = 3  # that must agree over all columns, or else it may be chance


def refuse_totals(source: Columns, values: Summary, amounts: list[int]) -> None:
    """A row that sums up those above it, or a first or last row that sums up all the others."""
    head, last, sums = values.head[amounts], values.last[amounts, None], values.sums[amounts, None]
    filled, above = np.nan_to_num(head), np.cumsum(np.abs(head) > 0, axis=1)
    is_sum = _close(head, np.cumsum(filled, axis=1) - filled) & (above > 3)
    rows = np.flatnonzero(_beyond_chance(head, is_sum)).tolist()

    is_varied = above[:, -1:] > 3
    means = sums / np.maximum(values.counts[amounts, None], 1)  # the same with or without that row
    for row, own in (0, head[:, :1]), (source.n_rows - 1, last):
        # A mean is seldom a value that occurs, as the centre of a grid is.
        is_mean = _close(own, means) & (np.sum(head == own, axis=1, keepdims=True) < 2)
        is_mean &= values.greatest[amounts, None] - own > 100 * _CLOSE * np.abs(own)
        is_mean &= len(amounts) > 1
        if _beyond_chance(own, (_close(own, sums - own) | is_mean) & is_varied)[0]:
            rows.append(row)
    if rows:
        raise InputError(
            f"{source.place(min(rows))}: this row holds totals or means of other rows. Remove it,"
            " and any others like it."
        )


def _close(values: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.isclose(values, expected, rtol=_CLOSE, atol=0) & (values != 0)


def _beyond_chance(values: np.ndarray, agree: np.ndarray) -> np.ndarray:
    """For each row, whether most of its amounts agree, and in enough digits."""
    steps = np.where(values % 1 == 0, np.abs(values), 1 / _CLOSE)
    digits = np.log10(np.where(agree, steps, 1).clip(max=1 / _CLOSE)).sum(axis=0)
    return (2 * agree.sum(axis=0) > np.sum(~np.isnan(values), axis=0)) & (digits >= _DIGITS)
