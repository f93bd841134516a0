"""Sets of rows that answers put together, directly or through other rows."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.evidence import NO_ROW, Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.numerics.jit import kernel


def linked_sets(evidence: Evidence, n_rows: int) -> np.ndarray:
    """A number for each row, which it shares with the rows of its set. A name is one set.

    Two sets stay apart if more answers part them than join them, so one slip can't merge them.
    """
    sets, named = np.arange(n_rows), evidence.names >= 0
    sets[evidence.rows[named, 0]] = n_rows + evidence.names[named]
    _join(sets, *map(np.ascontiguousarray, evidence.pairs()))
    return sets


@kernel
def _join(sets: np.ndarray, together: np.ndarray, apart: np.ndarray) -> None:
    for a, b in together:
        low, high = min(sets[a], sets[b]), max(sets[a], sets[b])
        votes = _between(sets, together, low, high) - _between(sets, apart, low, high)
        if low < len(sets) and votes >= 0:
            sets[sets == low] = high


@kernel
def _between(sets: np.ndarray, pairs: np.ndarray, low: int, high: int) -> int:
    count = 0
    for i in range(len(pairs)):
        a, b = sets[pairs[i, 0]], sets[pairs[i, 1]]
        count += min(a, b) == low and max(a, b) == high
    return count


def linked_examples(evidence: Evidence, n_rows: int) -> Examples:
    """A label for each set that names or comparisons of shown rows have linked, the largest first.

    A set that hasn't been told apart from two larger ones may be one of them, so it is left out.
    Picked rows are too scattered to make sets.
    """
    picked = (evidence.sampling == "chosen") | (evidence.kinds == "triplet")
    used = evidence.only((evidence.names >= 0) | ~picked)
    sets, rows = linked_sets(used, n_rows), used.mentioned
    apart, sizes = sets[used.pairs()[1]], np.bincount(sets[rows], minlength=n_rows)
    label, count, named = np.full(len(sizes), -1), 0, np.arange(len(sizes)) >= n_rows
    for each in np.argsort(-sizes, kind="stable")[: np.sum(sizes > 1)]:
        others = np.r_[
            label[apart[(apart == each).any(axis=1)].ravel()], label[named & named[each]]
        ]
        if len(np.unique(others[others >= 0])) >= min(count, 2):
            label[each], count = count, count + 1
    rows = rows[label[sets[rows]] >= 0]
    return Examples.implied(count, rows, label[sets[rows]])


def unlinked(evidence: Evidence, linked: Examples) -> np.ndarray:
    """Flags for the answers that say something which the `linked_examples` don't."""
    return (evidence.names >= 0) | ~np.isin(evidence.rows[:, :2], linked.rows).all(axis=1)


def with_examples_paired(comparisons: Evidence, examples: Examples) -> Evidence:
    """The comparisons, and for each example two shown pairs that say much the same as it does.

    One is with the last example before it of the same label, and one with the last of another.
    """
    labels, order = examples.labels, np.argsort(examples.labels, kind="stable")
    alike = np.c_[order[1:], order[:-1]][np.diff(labels[order]) == 0]
    places = np.arange(len(labels))
    run_starts = np.maximum.accumulate(places * (np.diff(labels, prepend=-1) != 0))
    unlike = np.c_[places, run_starts - 1][run_starts > 0]
    pairs = examples.rows[np.r_[alike, unlike]]

    # Each pair begins as a copy of the first comparison, for the fields that don't matter.
    own = len(comparisons)
    both = comparisons.only(np.r_[np.arange(own), np.zeros(len(pairs), np.int64)])
    kinds = np.repeat(["must link", "cannot link"], [len(alike), len(unlike)])
    return replace(
        both,
        kinds=np.r_[comparisons.kinds, kinds],
        rows=np.r_[comparisons.rows, np.c_[pairs, np.full(len(pairs), NO_ROW)]],
        weights=np.r_[comparisons.weights, np.ones(len(pairs))],
        sampling=np.r_[comparisons.sampling, np.full(len(pairs), "shown")],
    )
