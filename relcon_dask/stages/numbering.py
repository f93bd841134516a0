"""The labels again, under the numbers that matching clusters had in an earlier run."""

import numpy as np

from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

NEW_ROW = -2


@stage("labels")
def keep_numbers(work: Work, labels: Stage, before: np.ndarray, sizes_before: np.ndarray) -> None:
    """`before` has each row's earlier cluster or `NEW_ROW`; `sizes_before` is by earlier number."""
    now = labels["cluster"].read()
    count = len(labels["numbers"].read()) if "numbers" in labels else now.max() + 1
    numbers = matched_numbers(now, count, before, len(sizes_before))
    work.put_long("cluster", np.append(numbers, -1)[now])
    work.put_long("before", before)
    work.keep(sizes_before=sizes_before)
    if "numbers" in labels:
        work.keep(numbers=numbers[labels["numbers"].read()])
        for name in "strength", "hash":
            work.put_long(name, labels[name].read())


def matched_numbers(now: np.ndarray, count: int, before: np.ndarray, taken: int) -> np.ndarray:
    """A number for each of `count` clusters: its match's, or else one from `taken` up.

    Pairs match largest overlap first, if that is a third or more of either cluster.
    """
    shared = (now >= 0) & (before >= 0)
    pairs, overlaps = np.unique(now[shared] * taken + before[shared], return_counts=True)
    sizes, stayed = np.bincount(now[now >= 0]), np.bincount(before[before >= 0])
    numbers, free = np.full(count, -1), np.ones(taken, bool)
    for pair in np.argsort(-overlaps, kind="stable"):
        new, old = divmod(pairs[pair], taken)
        if numbers[new] < 0 and free[old] and 3 * overlaps[pair] >= min(sizes[new], stayed[old]):
            numbers[new], free[old] = old, False
    numbers[numbers < 0] = taken + np.arange((numbers < 0).sum())
    return numbers
