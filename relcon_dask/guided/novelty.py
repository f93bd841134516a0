"""Rows of a kind that an earlier table lacked, such as those on next month's new topic.

One row seldom shows that. A group does, since its rows have hardly any earlier ones around them.
"""

import numpy as np

from relcon_dask.numerics.nearest import batch, nearest_among

FEWEST_NOVEL = 6  # rows of such a kind
_NEIGHBORS = 15
_FEW = 0.3  # of the earlier rows that chance would put among them


def novel_rows(now: np.ndarray, earlier: np.ndarray, is_unusual: np.ndarray) -> np.ndarray:
    """Flags for the rows `now`, by the nearest-neighbour test of two samples in one space.

    Both are random. A group too small for that test counts if the earlier run finds its rows
    unusual. If most rows would be flagged, the whole table has drifted, and none is.
    """
    both = np.r_[earlier, now[: len(earlier)]]
    if len(both) < 4 * _NEIGHBORS or not both.size:
        return np.zeros(len(now), bool)
    near = nearest_among(batch(now, -1), batch(both), _NEIGHBORS + 1).indices
    found = np.sum(near < len(earlier), axis=1) <= _FEW * _NEIGHBORS * len(earlier) / len(both)
    strays = np.r_[np.zeros(len(earlier), bool), is_unusual]
    found |= is_unusual & (strays[near[:, :FEWEST_NOVEL]].sum(axis=1) >= FEWEST_NOVEL - 1)
    return found if found.mean() < 0.5 else np.zeros(len(now), bool)
