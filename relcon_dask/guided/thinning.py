"""Which answers the model is fitted on, if there are very many."""

import numpy as np

from relcon_dask.params import Answers

MOST_ROWS = 2400
MOST_ANSWERS = 5000


def thinned(answers: Answers) -> Answers:
    """All of them; or a seeded draw that takes examples first, and from each name in turn.

    A repeated answer is drawn with its repeats.
    """
    parts = answers.parts()
    if len(answers.rows()) <= MOST_ROWS and sum(map(len, parts)) <= MOST_ANSWERS:
        return answers
    rows = answers.padded()
    keys = np.sort(rows, axis=1).astype(np.uint64) @ np.array(
        [0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB], np.uint64
    )
    keys, first, which = np.unique(
        (keys ^ keys >> np.uint64(29)) * np.uint64(0xBF58476D1CE4E5B9),
        return_index=True,
        return_inverse=True,
    )
    turn = np.full(len(keys), np.inf)
    examples, names = which[len(which) - len(answers.examples) :], answers.names.astype(str)
    for name in np.unique(names):
        own = np.unique(examples[names == name])
        turn[own] = np.minimum(turn[own], np.arange(len(own)))
    order = np.argsort(turn, kind="stable")[: max(MOST_ANSWERS, (turn == 0).sum())]
    fresh = np.unique(rows[first[order]].ravel(), return_index=True)[1] // 3
    count = np.searchsorted(np.cumsum(np.bincount(fresh, minlength=len(order))), MOST_ROWS, "right")
    return answers.only(np.isin(which, order[: max(count, (turn == 0).sum())]))
