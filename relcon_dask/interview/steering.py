"""Renaming, merging and splitting segments. Each is one answer, about the rows that were shown."""

import json
from collections import Counter
from dataclasses import replace
from functools import partial
from graphlib import TopologicalSorter

import numpy as np
from sklearn.cluster import KMeans

from relcon_dask.answers import Answers
from relcon_dask.answers.table import COMPARISONS, WITHDRAWAL
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import BORNE_OUT, comparison_verdicts
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.recording import Recorder
from relcon_dask.taxonomy import SEPARATOR
from relcon_dask.wording import did_you_mean, listed, quoted

_SHOWN = 600  # random rows, whose segments a step records
_FEWEST_OWN, _FEWEST_OTHER = 30, 3  # the fewest rows of a segment that it is about, and of others
_FAINT = 0.01  # the weight of all columns in a split, for rows that the metric can't tell apart


def refuse_unknown(draft: Draft, segments: list[str]) -> None:
    """Each must have a name or rows."""
    used = np.union1d(draft.labels[draft.pool.rows >= 0], np.arange(draft.n_named))
    names = [draft.names[label] for label in used]
    if unknown := [segment for segment in segments if segment not in names]:
        hint = did_you_mean(unknown[0], names) or f" The segments are {listed(names)}."
        raise InputError(f"There is no segment {quoted(unknown[0])}.{hint}")


def label_of(draft: Draft, segment: str) -> int:
    """Its place in the draft's names."""
    refuse_unknown(draft, [segment])
    return draft.names.index(segment)


def as_seen(draft: Draft, seen: Draft, segments: list[str]) -> Draft:
    """The draft, in which those of `segments` that had no name in `seen` have the rows they had.

    A refit may since have moved or dissolved them. A row that has been named since keeps its name.
    """
    evidence = draft.pooled.evidence
    labels, numbers = draft.verdicts.segments.copy(), draft.numbers.tolist()
    still_unnamed = set(seen.names[seen.n_named :]) - set(draft.names[: draft.n_named])
    for segment in set(segments) & still_unnamed:
        own = seen.names.index(segment)
        places = draft.pool.places_of_hashes(seen.pool.hashes[seen.labels == own])
        places = np.setdiff1d(places[places >= 0], evidence.rows[evidence.names >= 0, 0])
        if segment in draft.names:
            labels[places] = draft.names.index(segment)
        else:
            labels[places] = len(numbers)
            numbers.append(seen.numbers[own])
    verdicts = draft.verdicts._replace(segments=labels)
    return replace(draft, verdicts=verdicts, numbers=np.array(numbers))


def halves(draft: Draft, segment: str) -> tuple[np.ndarray, np.ndarray]:
    """The places of the segment's rows, parted by 2-means. The larger half comes first."""
    members = np.flatnonzero(draft.labels == label_of(draft, segment))
    if not len(members):
        raise InputError(f"{quoted(segment)} has no rows of its own, so it cannot be split.")
    sample, present = draft.placed.sample, draft.pool.rows[members] >= 0
    columns = sample.view.values - sample.view.values.mean(axis=0)  # an embedding has none
    columns /= np.where(np.ptp(columns, axis=0) > 0, columns.std(axis=0), np.inf)
    columns *= _FAINT * (np.linalg.norm(sample.smooth) or 1) / (np.linalg.norm(columns) or 1)
    points = np.c_[sample.smooth, columns][members]
    if len(np.unique(points[present], axis=0)) < 2:
        raise InputError(f"The rows of {quoted(segment)} are all alike, so it cannot be split.")
    side = KMeans(2, n_init=3, random_state=0).fit(points[present]).predict(points) == 1
    if 2 * side[present].sum() > present.sum():
        side = ~side
    return members[~side], members[side]


def second_half(draft: Draft, seen: Draft, segment: str) -> np.ndarray:
    """The places in the draft of the smaller of the `halves` that were `seen`."""
    if segment not in seen.names:
        seen = draft
    places = draft.pool.places_of_hashes(seen.pool.hashes[halves(seen, segment)[1]])
    return places[places >= 0]


def steered(
    draft: Draft,
    record: Recorder,
    segments: list[str],
    names: list[str],
    second: np.ndarray | None = None,
) -> Answers:
    """The step that makes one segment of `segments`; or two of one, if some rows go `second`."""
    _refuse_taken(draft, names, segments)
    labels, after = [label_of(draft, each) for each in segments], draft.labels.copy()
    after[np.isin(after, labels)] = len(draft.names)
    kind = "merge" if second is None else "split"
    if second is not None:
        after[second] = len(draft.names) + 1
    named = [each for each in segments if draft.names.index(each) < draft.n_named]
    needs_rows = len(names) > 1 or any(_lacks_examples(draft, each) for each in segments)
    shown = names if needs_rows else []  # or else the names say it all
    line = _line(draft, record, kind, named=named, names=names, after=after, shown=shown)
    return Answers.joined([line, _overturned(draft, after)])


def with_descendants(draft: Draft, names: dict[str, str]) -> dict[str, str]:
    """New `names` for some segments or parents, with those that their descendants then get."""
    standing, found = draft.pooled.standing, dict[str, str]()
    for old, new in names.items():
        level = len(standing.taxonomy.path(old))
        below = standing.taxonomy.descendants(old, standing.names)
        found |= {n: SEPARATOR.join([new, *standing.taxonomy.path(n)[level:]]) for n in below}
        if not below or old in standing.names:
            found[old] = new
    return found


def renamed(draft: Draft, record: Recorder, names: dict[str, str]) -> Answers:
    """The step that gives each of some segments its new name."""
    _refuse_taken(draft, list(names.values()), list(names))
    if len(set(names.values())) < len(names):
        twice = Counter(names.values()).most_common(1)[0][0]
        raise InputError(
            f"Two segments would be called {quoted(twice)}. Rename one, or merge them."
        )
    after, lines, taxonomy = draft.labels.copy(), [], draft.pooled.standing.taxonomy
    unnamed = [old for old in names if label_of(draft, old) >= draft.n_named]
    # A listed name has its rows by its meaning, which new parents leave as it is.
    own = draft.pooled.standing.peoples_names
    reworded = [
        old for old, new in names.items() if old not in own or not taxonomy.same_leaf(old, new)
    ]
    kept = [n for n in names if n in unnamed or (n in reworded and _lacks_examples(draft, n))]
    for number, old in enumerate(kept, len(draft.names)):
        after[draft.labels == draft.names.index(old)] = number
    # No segment may take a name before another has given it up.
    needs = {old: {names[old]} & names.keys() - {old} for old in names}
    line = partial(_line, draft, record, "rename", after=after)
    for old in TopologicalSorter(needs).static_order():
        if old not in unnamed:
            lines.append(line(named=[old], names=[names[old]], shown=[]))
    if kept:
        shown = [names[old] for old in kept]
        lines.append(line(named=[], names=shown[:1], shown=shown, renames=names))
    return Answers.joined(lines)


def _lacks_examples(draft: Draft, segment: str) -> bool:
    """Whether it has rows, though no answer has put any in it."""
    label, evidence = label_of(draft, segment), draft.pooled.evidence
    is_steered = any(each.steered and each.name == label for each in evidence.shown)
    return label in draft.labels and label not in evidence.names and not is_steered


def _refuse_taken(draft: Draft, names: list[str], freed: list[str]) -> None:
    """A parent's name is free once its children have gone."""
    standing = draft.pooled.standing
    emptied = [name for name, children in standing.parents.items() if {*children} <= {*freed}]
    if taken := set(names) & set(draft.earned_names) - {*freed, *emptied}:
        name = min(taken)
        if name in standing.parents:
            raise InputError(
                f"{quoted(name)} is the parent of other segments. Choose another name."
            )
        raise InputError(
            f"There is a segment {quoted(name)} already. Merge them, or choose another name."
        )


def _line(
    draft: Draft,
    record: Recorder,
    kind: str,
    *,
    named: list[str],
    names: list[str],
    after: np.ndarray,
    shown: list[str],
    renames: dict[str, str] | None = None,
) -> Answers:
    """An answer that gives `names` to the `named` segments.

    If any are `shown`, it has the rows of every segment, by the labels `after` it. The labels that
    follow the draft's own are for those. `renames` have come before it in the same step.
    """
    kept = [(renames or {}).get(name, name) for name in draft.names[: draft.n_named]]
    given = [*kept, *[None] * (len(draft.names) - draft.n_named), *shown]
    groups, rows, places = [], [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    labels = np.unique(after).tolist() if shown else []
    for label in labels:
        is_new = label >= len(draft.names)
        members = np.flatnonzero(after == label)
        own_rows, own_places = _shown(draft, members, named if is_new else None)
        groups.append({"name": given[label], "steered": is_new, "rows": len(own_rows)})
        rows.append(own_rows)
        places.append(own_places)
    return record.one(
        np.concatenate(rows),
        draft.pool.values[np.concatenate(places)],
        kind=kind,
        value=" and ".join(names),
        sampling="shown",
        details=json.dumps({"named": named, "names": names, "groups": groups}, ensure_ascii=False),
    )


def _shown(
    draft: Draft, members: np.ndarray, named: list[str] | None
) -> tuple[np.ndarray, np.ndarray]:
    """The rows that stand for a segment, and their places in the pool.

    For one that the step is about, those are also the examples in it of the `named` segments, so
    that each follows its own half.
    """
    least = _FEWEST_OTHER if named is None else _FEWEST_OWN
    members_now = members[draft.pool.rows[members] >= 0]
    places = members_now[: max(least, np.sum(members_now < _SHOWN))]
    standing, pooled = draft.pooled.standing, draft.pooled
    lines = standing.lines[np.isin(standing.values[standing.lines], named or [])]
    examples = standing.rows[lines, 0]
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
    return lines.with_columns(kind=WITHDRAWAL, replaces=lines["step"], details=None)
