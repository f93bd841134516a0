"""Rows that a large table repeats very often, as it does those of dormant customers.

The sample is of distinct rows. It would most likely lack such a row, however much of the table that
is; and if it had it, its copies would outweigh the others, which stand for many that weren't drawn.
"""

from typing import NamedTuple

import numpy as np

MOST_REPEATED = 1000  # the most such rows, since each must be a thousandth of the table
_FEWEST_COPIES = 50


class Repeats(NamedTuple):
    """The rows that one block repeats most."""

    hashes: np.ndarray
    counts: np.ndarray
    others: int  # the most copies that any other may have there

    @classmethod
    def of(cls, hashes: np.ndarray) -> "Repeats":
        distinct, counts = np.unique(hashes, return_counts=True)
        others = max(1, len(hashes) // (2 * MOST_REPEATED))
        return cls(distinct[counts > others], counts[counts > others], others)


def fewest_copies(n_rows: int) -> float:
    return max(n_rows / MOST_REPEATED, _FEWEST_COPIES)


def candidates(blocks: list[Repeats], n_rows: int) -> np.ndarray:
    """The hashes, ascending, of the rows that may have that many copies in the whole table."""
    hashes, same = np.unique(np.concatenate([each.hashes for each in blocks]), return_inverse=True)
    beyond = np.bincount(same, np.concatenate([each.counts - each.others for each in blocks]))
    return hashes[beyond + sum(each.others for each in blocks) >= fewest_copies(n_rows)]
