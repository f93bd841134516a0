"""Which answers the model is fitted on, if there are very many."""

import numpy as np
import pandas as pd

from relcon_dask.guided.evidence import Evidence

MOST_ROWS = 2400
MOST_ANSWERS = 5000
MOVED = 3, 20  # the fewest and the most rows of a selection
ANSWERS_PER_MOVE = 6  # in between, it gets a row for so many other answers


def thinned(evidence: Evidence) -> np.ndarray:
    """The ascending numbers of all the answers, or of a seeded draw of them.

    The draw takes an example of each name, then the moves, then examples from each name in turn,
    and then comparisons. Answers about the same rows are drawn together.
    """
    kept = np.flatnonzero(~_surplus_moves(evidence))
    return kept[_drawn(evidence.only(kept))]


def _surplus_moves(evidence: Evidence) -> np.ndarray:
    """Flags for all but a few rows of each selection.

    Hundreds of rows that were picked at a glance would outweigh the answers about other segments.
    """
    moves = np.flatnonzero(evidence.selected)
    moves = moves[np.argsort(_keys(evidence.rows[moves]), kind="stable")]
    most = np.clip(np.sum(~evidence.selected) // ANSWERS_PER_MOVE, *MOVED)
    turns = pd.Series(moves).groupby([evidence.steps[moves], evidence.names[moves]]).cumcount()
    return np.isin(np.arange(len(evidence)), moves[turns >= most])


def _keys(rows: np.ndarray) -> np.ndarray:
    """A hash of each answer's set of rows."""
    odd = np.array([0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64)
    keys = np.sort(rows, axis=1).astype(np.uint64) @ odd
    return (keys ^ keys >> np.uint64(29)) * odd[1]


def _drawn(evidence: Evidence) -> np.ndarray:
    keys = _keys(evidence.rows)
    _, first, question = np.unique(keys, return_index=True, return_inverse=True)

    turn = np.full(len(first), np.inf)
    turn[question[evidence.kinds == "move"]] = 0.5
    for name in np.unique(evidence.names[evidence.names >= 0]):
        own = np.unique(question[evidence.names == name])
        turn[own] = np.minimum(turn[own], np.arange(len(own)))
    order, needed = np.argsort(turn, kind="stable"), np.sum(turn == 0)

    rows = evidence.rows[first[order]].ravel()
    distinct, place = np.unique(rows, return_index=True)
    new_rows = np.bincount(place[distinct >= 0] // 3, minlength=len(order))
    count = min(np.searchsorted(np.cumsum(new_rows), MOST_ROWS, "right"), MOST_ANSWERS)
    return np.flatnonzero(np.isin(question, order[: max(count, needed)]))
