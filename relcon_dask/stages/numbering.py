"""The numbers that segments go by: at first by size, and from then on the ones that they had."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

NEW_ROW = -2


@dataclass(frozen=True)
class Earlier:
    """Segments as they were last numbered."""

    labels: np.ndarray  # for each of the rows that are to be numbered: its number then, or NEW_ROW
    names: dict[str, int]
    retired: int  # no new segment takes a number below this


@dataclass(frozen=True)
class Before:
    """What `changes` compares a run with."""

    labels: np.ndarray  # as in `Earlier`, for each row of the table
    sizes: np.ndarray  # of each segment then, by its number


@dataclass(frozen=True)
class PreviousSegments:
    """Those of the run that another follows, by their numbers. No row need be in both."""

    names: list[str | None]  # those that were given
    sizes: list[int]
    n_rows: int
    is_estimate: bool  # as for an interview that was never finished

    @classmethod
    def of(cls, labels: np.ndarray, names: dict[int, str]) -> "PreviousSegments":
        known = labels[labels != NEW_ROW]
        sizes = np.bincount(known + 1)[1:] * len(labels) / max(len(known), 1)
        return cls(
            names=[names.get(number) for number in range(len(sizes))],
            sizes=np.rint(sizes).astype(int).tolist(),
            n_rows=len(labels),
            is_estimate=len(known) < len(labels),
        )


def numbers_by_size(
    segments: np.ndarray,
    count: int,
    rows: np.ndarray | None = None,
    copies: np.ndarray | None = None,
) -> np.ndarray:
    """0 for the largest, and of equals, the first. A sample has the `rows` and `copies` of each."""
    first = np.full(count, np.iinfo(np.int64).max)
    np.minimum.at(first, segments, np.arange(len(segments)) if rows is None else rows)
    return np.argsort(np.lexsort([first, -np.bincount(segments, copies, minlength=count)]))


def lasting_numbers(
    now: np.ndarray, by_size: np.ndarray, names: Sequence[str], earlier: Earlier
) -> np.ndarray:
    """A number for each segment. `now` has the rows' segments, of which the first have `names`.

    A name keeps its number. Then pairs match largest overlap first, if that is a third or more of
    either. The rest take the lowest numbers that are free, the largest segment first.
    """
    before, numbers = earlier.labels, np.full(len(by_size), -1)
    numbers[: len(names)] = [earlier.names.get(name, -1) for name in names]
    taken, span = set(numbers.tolist()), int(before.max(initial=0)) + 1
    shared = (now >= 0) & (before >= 0)
    pairs, overlaps = np.unique(now[shared] * np.int64(span) + before[shared], return_counts=True)
    sizes, stayed = np.bincount(now[now >= 0]), np.bincount(before[before >= 0])
    for pair in np.argsort(-overlaps, kind="stable"):
        new, old = divmod(int(pairs[pair]), span)
        enough = 3 * overlaps[pair] >= min(sizes[new], stayed[old])
        if enough and numbers[new] < 0 and old not in taken:
            numbers[new] = old
            taken.add(old)
    taken |= {*np.flatnonzero(stayed).tolist(), *earlier.names.values()}
    free = (number for number in itertools.count(earlier.retired) if number not in taken)
    for segment in np.argsort(by_size):
        if numbers[segment] < 0:
            numbers[segment] = next(free)
    return numbers


def following(labels: Stage, names: Sequence[str], earlier: Earlier) -> np.ndarray:
    """The `lasting_numbers` for a stage of labels that are numbered by size."""
    now = labels["cluster"].read()
    by_size = labels["numbers"].read() if "numbers" in labels else np.arange(now.max() + 1)
    return lasting_numbers(np.append(np.argsort(by_size), -1)[now], by_size, names, earlier)


@stage("labels", revision=2)
def renumber(work: Work, labels: Stage, numbers: np.ndarray, before: Before | None) -> None:
    """The labels again, under these `numbers` of their segments."""
    of_label = numbers
    if "numbers" in labels:
        of_label = numbers[np.argsort(labels["numbers"].read())]
        work.keep(numbers=numbers)
        for name in "strength", "hash":
            work.put_long(name, labels[name].read())
    work.put_long("cluster", np.append(of_label, -1)[labels["cluster"].read()])
    keep_before(work, before)


def keep_before(work: Work, before: Before | None) -> None:
    if before is not None:
        work.put_long("before", before.labels)
        work.keep(sizes_before=before.sizes)
