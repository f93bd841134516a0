"""Which of today's segments are new, or have grown fast, since an earlier table."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import scipy

_FAST = 1.5  # times the rows, and times the odds against the rest of the table
_NEW = 0.1  # of its present share, up to which a segment's earlier share counts as none
_CHANCE = 0.01  # that any segment is pointed out by chance alone


class EarlierRows(NamedTuple):
    """Some rows of the earlier table, in today's segments. So a split or a merge is no growth."""

    labels: np.ndarray  # −1 for none
    weights: np.ndarray  # how many of that table's rows each stands for
    had: Collection[int] = ()  # the segments that the earlier run had too
    counted: Collection[int] = ()  # those whose earlier size is known, however few are sampled


class Growth(NamedTuple):
    cluster: int
    is_new: bool
    rows_before: int  # an estimate
    share_before: float
    rows: int
    share: float


def remaining_rows(
    before: np.ndarray, after: np.ndarray, sizes: np.ndarray, weights: np.ndarray | float = 1.0
) -> EarlierRows:
    """From the two labels of the rows that both tables have, and the earlier segments' `sizes`.

    Rows that left are taken to go as the rest of their segment did, or else to keep its number.
    """
    remaining = np.bincount(before + 1, np.ones(len(before)) * weights, len(sizes) + 1)[1:]
    weights = weights * np.append(sizes / np.maximum(remaining, 1e-9), 1)[before]
    emptied = np.flatnonzero((remaining == 0) & (sizes > 0))
    had = set(np.flatnonzero(sizes).tolist())
    return EarlierRows(np.r_[after, emptied], np.r_[weights, sizes[emptied]], had)


def fast_growth(earlier: EarlierRows, labels: np.ndarray) -> list[Growth]:
    """The largest first. Chance is judged by Fisher's exact test, with Bonferroni's correction."""
    rows = np.bincount(labels + 1)[1:]
    rows_before = np.bincount(earlier.labels + 1, earlier.weights, len(rows) + 1)[1 : len(rows) + 1]
    share, share_before = rows / len(labels), rows_before / earlier.weights.sum()
    is_fast = rows >= _FAST * rows_before
    is_fast &= share * (1 - share_before) >= _FAST * share_before * (1 - share)
    found = []
    for k in sorted(np.flatnonzero(is_fast).tolist(), key=lambda k: -rows[k]):
        seen = round(earlier.weights.sum()) if k in earlier.counted else len(earlier.labels)
        pooled = rows[k] + round(share_before[k] * seen)
        chance = scipy.stats.hypergeom.sf(rows[k] - 1, len(labels) + seen, pooled, len(labels))
        if chance * np.count_nonzero(rows) < _CHANCE:
            found.append(
                Growth(
                    cluster=k,
                    is_new=share_before[k] <= (0 if k in earlier.had else _NEW * share[k]),
                    rows_before=round(rows_before[k]),
                    share_before=share_before[k],
                    rows=int(rows[k]),
                    share=share[k],
                )
            )
    return found
