"""`Overview`: the segments as an interview's answers leave them, judged on its sample of rows."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from relcon_dask.answers.journal import Step
from relcon_dask.answers.table import CHANGED, COMPARISONS
from relcon_dask.explain.audit import OVERRULED, comparison_verdicts
from relcon_dask.explain.naming import offered_names
from relcon_dask.explain.profiles import Profiler
from relcon_dask.interview import map_layout, parents, steering, trend
from relcon_dask.interview.drafts import Draft
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names


def with_inferred_ids(lines: pd.DataFrame, table: Table) -> pd.DataFrame:
    """With a column `ids` for their `rows`, of which any may be None."""
    if (ids := table.ids) is None or not table.encoding.id_is_inferred:
        return lines
    found = [tuple(None if r is None else ids[r].as_py() for r in rows) for rows in lines["rows"]]
    return lines.assign(ids=pd.Series(found, lines.index, object))


class Overview:
    """The segments at one moment of an interview. It does not change with later answers.

    Segments go by name. One that the analyst has not named is called such as "cluster 3", after
    its number, which it keeps for as long as it lasts.

    Attributes
    ----------
    segments : DataFrame
        Indexed by name, the largest first: `rows` (an estimate), `share`, `examples`, its `number`
        (the label that `finish` gives it), and whether it is `named`.
    sample : DataFrame
        Indexed by position in the table: `id`, `segment`, `strength`, `typicality` (from 0 at a
        segment's edge to 1 in its middle), and `x` and `y` on a map.
    overruled : DataFrame
        Answers that deserve a second look: `kind`, `origin`, `rows`, the `name` that was given,
        the `segments` that the model would put the rows in (none, if they are not sampled), and
        the `reason`: "overruled", or "changed" if a row has other cells than the analyst saw. If
        the table's ids were inferred, the rows' `ids` come last.
    agreement : (float, float, float) or None
        As `RelCon.agreement_`, and then the ends of its interval.
    trend : DataFrame
        The `agreement`, with its interval from `low` to `high`, after each number of `answers`.
    advice : str
        Whether more answers are still helping.
    levels : DataFrame
        As `RelCon.levels_`, with estimates for the `rows`.
    offered_names : dict
        For each unnamed segment that stands out, a name made of its marking words or main traits.
    proposed_parents : dict
        For a long list of segments that have no parent: parents, each with the segments that might
        go under it. `Interview.group` takes those.
    columns : list of str
        The table's clustered columns, with those that say most about the segments first.
    """

    def __init__(self, table: Table, profiler: Profiler, draft: Draft, steps: list[Step]) -> None:
        self._table, self._profiler, self._draft = table, profiler, draft
        self._names = np.array(draft.names, object)
        self._labels = draft.labels[: len(profiler.rows)]
        self._present = slice(np.count_nonzero(draft.pool.rows >= 0))
        self.agreement = draft.agreement
        self.trend = trend.trend(steps, draft.agreement)
        self.advice = trend.advice(steps, draft.agreement)

    @cached_property
    def segments(self) -> pd.DataFrame:
        draft, count = self._draft, len(self._names)
        mass = np.bincount(self._labels, draft.pool.weights[: len(self._labels)], count)
        share, names = mass / mass.sum(), draft.pooled.standing.evidence.names
        columns = {
            "rows": np.rint(share * self._table.n_rows).clip(1).astype(int),
            "share": share,
            "examples": np.bincount(names[names >= 0], minlength=count),
            "number": draft.numbers,
            "named": np.arange(count) < draft.n_named,
        }
        lines = pd.DataFrame(columns, pd.Index(self._names, name="segment"))
        lines = lines.iloc[np.unique(draft.labels[self._present])]
        return lines.sort_values(["share", "number"], ascending=[False, True])

    @cached_property
    def sample(self) -> pd.DataFrame:
        draft, present = self._draft, self._present
        rows, labels, strengths = (
            x[present] for x in (draft.pool.rows, draft.labels, draft.strengths)
        )
        smooth = draft.placed.sample.smooth[present]
        centres = pd.DataFrame(smooth).groupby(labels).transform("mean").to_numpy()
        nearness = pd.Series(-((smooth - centres) ** 2).sum(axis=1))
        ranks = pd.DataFrame({0: nearness, 1: strengths.round(2)}).groupby(labels)
        x, y = map_layout.positions(map_layout.main_axes(smooth), labels, draft.chances[present]).T
        columns = {
            "id": row_names(self._table.ids, rows),
            "segment": self._names[labels],
            "strength": strengths,
            "typicality": ranks.rank(pct=True).mean(axis=1).to_numpy(),
        }
        return pd.DataFrame(columns | {"x": x, "y": y}, pd.Index(rows, name="row"))

    @cached_property
    def levels(self) -> pd.DataFrame:
        return self._draft.pooled.standing.taxonomy.sizes(self.segments["rows"])

    @cached_property
    def offered_names(self) -> dict[str, str]:
        draft = self._draft
        profiles = self._profiler.profiles(
            self._labels, only=range(draft.n_named, len(self._names))
        )
        return {draft.names[k]: name for k, name in offered_names(profiles, draft.names).items()}

    @cached_property
    def proposed_parents(self) -> dict[str, list[str]]:
        draft, levels = self._draft, self.levels
        flat = levels.index[levels["level"] == 1].difference(levels["parent"].dropna(), sort=False)
        own = np.array([draft.names.index(name) for name in flat], np.int64)
        centres = pd.DataFrame(draft.placed.sample.smooth).groupby(draft.labels).mean()
        families = [own[i] for i in parents.families(centres.loc[own].to_numpy(), flat.tolist())]
        joined = np.full(len(self._labels), len(families))
        for number, family in enumerate(families):
            joined[np.isin(self._labels, family)] = number
        offered = offered_names(self._profiler.profiles(joined), levels.index)
        found: dict[str, list[str]] = {}
        for number, family in enumerate(families):
            names = self._names[family].tolist()
            options = parents.shared_word(names), offered.get(number), f"group {number + 1}"
            found[next(each for each in options if each and each not in found)] = names
        return found

    @cached_property
    def columns(self) -> list[str]:
        return self._profiler.telling(self._labels)

    @cached_property
    def overruled(self) -> pd.DataFrame:
        standing = self._draft.pooled.standing
        kinds, origins = standing.answers["kind"], standing.answers["origin"]
        rows = standing.answers.first_three(standing.answers["rows"])
        lines = []
        for reason, found in ("changed", self._changed(rows)), ("overruled", self._doubted()):
            for line, labels in found:
                own, segments = (
                    tuple(rows[line][rows[line] >= 0].tolist()),
                    tuple(self._names[labels]),
                )
                lines.append(
                    (kinds[line], origins[line], own, standing.values[line], segments, reason)
                )
        fields = ["kind", "origin", "rows", "name", "segments", "reason"]
        return with_inferred_ids(pd.DataFrame(lines, columns=fields, dtype=object), self._table)

    def _doubted(self) -> Iterator[tuple[int, np.ndarray]]:
        """Lines about unchanged rows, with the labels that the model would give those."""
        draft, (standing, _, evidence, used, *_) = self._draft, self._draft.pooled
        labels, rather = np.append(draft.labels, -1)[evidence.rows], draft.verdicts.fitted.doubted
        compared = np.isin(evidence.kinds, list(COMPARISONS))
        doubted = compared & (comparison_verdicts(evidence.kinds, labels) == OVERRULED)
        doubted |= (evidence.kinds == "example") & (labels[:, 0] != evidence.names)
        labels[rather >= 0, 0] = rather[rather >= 0]
        present = (standing.evidence.rows[used] < self._table.n_rows).all(axis=1)
        for i in np.flatnonzero((doubted | (rather >= 0)) & present):
            line, segment = standing.lines[used[i]], self._names[labels[i, 0]]
            if compared[i] or not standing.taxonomy.is_within(segment, standing.values[line]):
                yield line, labels[i][labels[i] >= 0]

    def _changed(self, rows: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """The same for answers whose rows have changed, until those are answered about afresh.

        Those that no longer hold come last, beside the overruled ones.
        """
        draft, standing = self._draft, self._draft.pooled.standing
        lines = np.flatnonzero(standing.stands & (standing.answers.worst_states() == CHANGED))
        afresh = set(map(frozenset, standing.evidence.rows.tolist())) if len(lines) else set()
        rows, kinds, names = rows[lines], standing.answers["kind"][lines], standing.values[lines]
        places = draft.pool.places_of_rows(rows.ravel()).reshape(rows.shape)
        labels = np.append(draft.labels, -1)[np.where(rows < 0, -1, places)]
        placed = ((labels >= 0) == (rows >= 0)).all(axis=1)
        failing = np.where(
            np.isin(kinds, list(COMPARISONS)),
            comparison_verdicts(kinds, labels) == OVERRULED,
            self._names[labels[:, 0]] != names,
        )
        for i in np.argsort(placed & failing, kind="stable"):
            if frozenset(rows[i].tolist()) not in afresh:
                yield lines[i], labels[i][placed[i] & (labels[i] >= 0)]

    def profile(self, segment: str) -> pd.DataFrame:
        """Up to five columns that set the segment apart, with their values `inside` and `outside`.

        Those are medians, or shares of rows for a category or for the range from `low` to `high`.
        `separation` runs from −1, if every row inside is lower, to 1. `repeats` are the columns
        that say the same. No blank is filled in: `blank` and `blank_outside` are their shares.

        For texts, up to ten lines of the `kind` "word" follow, with a marking word under `column`.
        A parent's name will do for a segment's.
        """
        draft, standing = self._draft, self._draft.pooled.standing
        names = standing.taxonomy.descendants(segment, standing.names)
        names += [segment] if not names or segment in standing.names else []
        inside = np.isin(self._labels, [steering.label_of(draft, name) for name in names])
        label = len(self._names)
        lines = self._profiler.profiles(np.where(inside, label, self._labels), only=[label])
        return lines.drop(columns="cluster")

    def halves(self, segment: str) -> list[tuple[np.ndarray, pd.DataFrame]]:
        """How `Interview.split` would part the segment: each half's rows, and its profile."""
        parts, labels = steering.halves(self._draft, segment), np.full(len(self._draft.labels), -1)
        labels[parts[0]], labels[parts[1]] = 0, 1
        labels = labels[: len(self._labels)]
        lines = self._profiler.among(labels >= 0).profiles(labels[labels >= 0])
        rows = [self._draft.pool.rows[part] for part in parts]
        return [
            (own[own >= 0], lines[lines["cluster"] == i].drop(columns="cluster"))
            for i, own in enumerate(rows)
        ]
