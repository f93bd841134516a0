"""Renaming, merging and splitting segments. Each is one answer, about the rows that were shown."""

import json
from collections.abc import Callable

import numpy as np
from sklearn.cluster import KMeans

from relcon_dask.answers import Answers
from relcon_dask.answers.table import COMPARISONS, WITHDRAWAL
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import BORNE_OUT, comparison_verdicts
from relcon_dask.interview.drafts import Draft
from relcon_dask.numerics.rows import Rows
from relcon_dask.wording import did_you_mean, listed, quoted

_SHOWN = 600  # random rows, whose segments a step records
_STEERED, _STANDING = 30, 3  # the fewest rows of a segment that it is about, and of any other
_FAINT = 0.01  # the weight of all columns in a split, for rows that the metric can't tell apart

# Makes one answer about some rows of the table, with their cells.
Recorder = Callable[..., Answers]


def label_of(draft: Draft, segment: str) -> int:
    """The place in the draft's names of a segment that has a name or rows."""
    used = np.union1d(draft.labels[draft.pool.rows >= 0], np.arange(draft.n_named))
    names = [draft.names[label] for label in used]
    if segment not in names:
        hint = did_you_mean(segment, names) or f" The segments are {listed(names)}."
        raise InputError(f"There is no segment {quoted(segment)}.{hint}")
    return draft.names.index(segment)


def halves(draft: Draft, segment: str) -> tuple[np.ndarray, np.ndarray]:
    """The places of the segment's rows, parted by 2-means. The larger half comes first."""
    members = np.flatnonzero(draft.labels == label_of(draft, segment))
    sample, present = draft.placed.sample, draft.pool.rows[members] >= 0
    columns = sample.view.values - sample.view.values.mean(axis=0)  # an embedding has none
    columns /= np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
    columns *= _FAINT * (np.linalg.norm(sample.smooth) or 1) / (np.linalg.norm(columns) or 1)
    points = np.c_[sample.smooth, columns][members]
    if len(np.unique(points[present], axis=0)) < 2:
        raise InputError(f"The rows of {quoted(segment)} are all alike, so it cannot be split.")
    side = KMeans(2, n_init=3, random_state=0).fit(points[present]).predict(points) == 1
    side ^= 2 * side[present].sum() > present.sum()
    return members[~side], members[side]


def steered(
    draft: Draft, record: Recorder, kind: str, segments: list[str], names: list[str]
) -> Answers:
    """The step that makes one segment of `segments`, or two of one, with these `names`."""
    labels, after = [label_of(draft, each) for each in segments], draft.labels.copy()
    new = np.arange(len(names)) + len(draft.names)
    after[np.isin(after, labels)] = new[0]
    if len(names) > 1:
        after[halves(draft, segments[0])[1]] = new[1]
    named = [each for each in segments if draft.names.index(each) < draft.n_named]

    groups, rows, places = [], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    if len(names) > 1 or named != segments:  # or else the names say it all
        given = [*draft.names[: draft.n_named], *[None] * (new[0] - draft.n_named), *names]
        for label in np.unique(after).tolist():
            own = _shown(draft, np.flatnonzero(after == label), named if label in new else None)
            groups.append({"name": given[label], "steered": label in new, "rows": len(own[0])})
            rows.append(own[0])
            places.append(own[1])
    details = json.dumps({"named": named, "names": names, "groups": groups}, ensure_ascii=False)
    values: Rows = draft.pool.values[np.concatenate(places)]
    told = {"kind": kind, "value": " and ".join(names), "sampling": "shown", "details": details}
    return Answers.joined([record(np.concatenate(rows), values, **told), _overturned(draft, after)])


def _shown(
    draft: Draft, members: np.ndarray, named: list[str] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that stand for a segment, and their places in the pool.

    For one that the step is about, those are also the examples in it of the `named` segments, so
    that each follows its own half.
    """
    least = _STANDING if named is None else _STEERED
    members_now = members[draft.pool.rows[members] >= 0]
    places = members_now[: max(least, np.sum(members_now < _SHOWN))]
    standing, pooled = draft.pooled.standing, draft.pooled
    examples = standing.rows[
        standing.lines[np.isin(standing.values[standing.lines], named or [])], 0
    ]
    more = np.isin(pooled.rows, examples) & np.isin(pooled.places, members)
    more &= ~np.isin(pooled.rows, draft.pool.rows[places])
    rows = np.where(pooled.rows[more] < standing.shape.n_rows, pooled.rows[more], -1)
    return np.r_[draft.pool.rows[places], rows], np.r_[places, pooled.places[more]]


def _overturned(draft: Draft, after: np.ndarray) -> Answers:
    """Withdrawals of the comparisons that hold now, but not under the labels `after`.

    They were given when the analyst drew the line elsewhere, and would pull it back there.
    """
    standing, evidence = draft.pooled.standing, draft.pooled.evidence
    now, then = (
        comparison_verdicts(evidence.kinds, np.append(labels, -1)[evidence.rows]) == BORNE_OUT
        for labels in (draft.labels, after)
    )
    lost = now & ~then & np.isin(evidence.kinds, list(COMPARISONS))
    lines = standing.answers.only(standing.lines[draft.pooled.used[lost]])
    return lines.with_columns(kind=WITHDRAWAL, replaces=lines["step"])
