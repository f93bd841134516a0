"""Renaming, merging and splitting segments, each as examples.

The last answer about a row counts, so giving a segment's examples again under another name is all
it takes. Being answers, they survive a refit and carry over to next month's table.
"""

from typing import Any

import numpy as np
from sklearn.cluster import KMeans

from relcon_dask.analysis.audit import BORNE_OUT, comparison_verdicts
from relcon_dask.errors import InputError
from relcon_dask.guided.tree import pairwise_squares
from relcon_dask.interview.pool import Draft
from relcon_dask.params import Answers, Manner
from relcon_dask.wording import did_you_mean, listed, quoted

Examples = list[list[Any]]  # as in a `Step`

_STAND_INS = 8  # rows that stand for a segment that has no examples
_SURE_SHARE = 0.75  # they come from this share of its rows, the surest


def label_of(draft: Draft, segment: str) -> int:
    """The label of a segment that has rows in the draft."""
    names = [draft.names[label] for label in np.unique(draft.labels)]
    if segment not in names:
        hint = did_you_mean(segment, names) or f" The segments are {listed(names)}."
        raise InputError(f"There is no segment {quoted(segment)}.{hint}")
    return draft.names.index(segment)


def renamed(answers: Answers, segment: str, name: str) -> Examples:
    """The segment's examples, under another name."""
    own = answers.names == segment
    each = zip(answers.examples[own, 0], answers.manners_of("examples")[own], strict=True)
    return [[int(row), name, int(manner)] for row, manner in each]


def stand_ins(draft: Draft, answers: Answers, members: np.ndarray, name: str) -> Examples:
    """Sure rows for these places of the pool: some from all over, and those that were compared."""
    local = draft.pool.local(answers)
    members = members[~np.isin(members, local.examples)]
    if not len(members):
        return []
    sure = draft.chances[members].max(axis=1)
    members = members[sure >= np.quantile(sure, 1 - _SURE_SHARE, method="lower")]
    points = draft.pool.smooth[members]
    spread = pairwise_squares(_k_means(points, _STAND_INS).cluster_centers_, points).argmin(axis=1)
    rows = draft.pool.rows[np.union1d(members[spread], np.intersect1d(members, local.rows()))]
    return [[int(row), name, int(Manner.CHOSEN)] for row in rows]


def halves(draft: Draft, segment: str) -> tuple[np.ndarray, np.ndarray]:
    """The places of the segment's rows, parted by 2-means. The larger half comes first."""
    members = places_of(draft, segment)
    side = _k_means(draft.pool.smooth[members], 2).labels_ == 1
    if not side.any():
        raise InputError(f"The rows of {quoted(segment)} are all alike, so it cannot be split.")
    side ^= 2 * side.sum() > len(side)
    return members[~side], members[side]


def split(
    draft: Draft, answers: Answers, segment: str, names: list[str]
) -> tuple[Examples, list[list[int]]]:
    """The examples, and what is `overturned`."""
    parts, examples = halves(draft, segment), []
    for row, _, manner in renamed(answers, segment, segment):
        # The analyst did not choose the half, so this row can't vouch for the agreement any more.
        manner = int(Manner.SHOWN) if manner == Manner.DRAWN else manner
        examples.append([row, names[draft.pool.place.get(row, -1) in parts[1]], manner])
    for part, name in zip(parts, names, strict=True):
        examples += stand_ins(draft, answers, part, name)
    return examples, overturned(draft, answers, list(parts))


def overturned(draft: Draft, answers: Answers, joined: list[np.ndarray]) -> list[list[int]]:
    """The rows of comparisons that hold now, but not once each of these is one segment.

    They were given when the analyst drew the line elsewhere, and would pull it back there.
    """
    local, after = draft.pool.local(answers), draft.labels.copy()
    for label, places in enumerate(joined, len(draft.names)):
        after[places] = label
    now, then = (comparison_verdicts(local, each) == BORNE_OUT for each in (draft.labels, after))
    lost = local.padded()[np.flatnonzero(now & ~then)]
    return [draft.pool.rows[places[places >= 0]].tolist() for places in lost]


def places_of(draft: Draft, segment: str) -> np.ndarray:
    """The places of its rows."""
    return np.flatnonzero(draft.labels == label_of(draft, segment))


def _k_means(points: np.ndarray, count: int) -> KMeans:
    distinct = len(np.unique(points, axis=0))
    return KMeans(min(count, distinct), n_init=3, random_state=0).fit(points)
