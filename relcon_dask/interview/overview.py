"""`Overview`: the segments as an interview's answers leave them, judged on its sample of rows."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from sklearn.neighbors import NearestNeighbors

from relcon_dask.answers.journal import Step
from relcon_dask.errors import InputError
from relcon_dask.explain.deciding import deciding_features, likeness
from relcon_dask.explain.naming import offered_names
from relcon_dask.explain.profiles import Profiler
from relcon_dask.interview import parents, proposals, steering, trend
from relcon_dask.interview.doubts import doubts
from relcon_dask.interview.drafts import Draft
from relcon_dask.interview.map_layout import MapLayout
from relcon_dask.interview.placing import Placer
from relcon_dask.interview.selections import checked_positions
from relcon_dask.interview.team import Team
from relcon_dask.tables import Table
from relcon_dask.tables.table import row_names

_NEARBY = 15  # sampled rows, whose chances say where else a row might belong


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
        (the label that `finish` gives it), whether it is `named`, and whether it is `new`: one
        with no name, which was not there last month, or has turned up since most rows got a name.
        It is `model_labelled` if only an assistant has given its name.
    sample : DataFrame
        All of `rows`, with their `x` and `y` on the `map`.
    map : DataFrame
        `x` and `y` for each sampled row, by t-SNE under the learned metric. That takes a few
        seconds each time that the metric has been learned afresh. In between, no row moves.
    overruled : DataFrame
        Answers that deserve a second look: `kind`, `origin`, `rows`, the `name` that was given,
        the `segments` that the model would put the rows in (none, if they are not sampled), and
        the `reason`: "overruled", or "changed" if a row has other cells than the analyst saw.
        `answer` is its key in `Interview.answers`. If the table's ids were inferred, the rows'
        `ids` come last.
    agreement : (float, float, float) or None
        As `RelCon.agreement_`, and then the ends of its interval.
    trend : DataFrame
        The `agreement`, with its interval from `low` to `high`, after each number of `answers`.
    advice : str
        Whether more answers are still helping.
    levels : DataFrame
        As `RelCon.levels_`, with estimates for the `rows`.
    taxonomy : DataFrame
        The same with any names that have no rows yet, and with each name's `description`.
    offered_names : dict
        For each unnamed segment that stands out, a name made of its marking words or main traits.
    proposals : DataFrame
        Indexed by segment, for those that no person has named: the `name` and the `description`
        that an assistant has proposed, and which one, `by`.
    team : Team
        Who has answered, and where they differ.
    proposed_parents : dict
        For a long list of segments that have no parent: parents, each with the segments that might
        go under it. `Interview.group` takes those.
    columns : list of str
        The table's clustered columns: the `deciding_columns`, and then the others, with those that
        say most about the segments first.
    deciding_columns : list of str
        A few that are enough to tell the segments apart.
    """

    def __init__(
        self,
        table: Table,
        profiler: Profiler,
        draft: Draft,
        *,
        steps: list[Step],
        placer: Placer,
        layout: MapLayout,
        familiar: Collection[int],
    ) -> None:
        self._table, self._profiler, self._draft = table, profiler, draft
        self._placer, self._layout, self._familiar = placer, layout, list(familiar)
        self._names = np.array(draft.names, object)
        self._labels = draft.labels[: len(profiler.rows)]
        self._present = slice(np.count_nonzero(draft.pool.rows >= 0))
        self.agreement = draft.agreement
        self.trend = trend.trend(steps, draft.pooled.standing, draft.agreement)
        self.advice = trend.advice(steps, draft.pooled.standing, draft.agreement)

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
        lines["new"] = ~(lines["named"] | lines["number"].isin(self._familiar))
        n_own = len(draft.pooled.standing.peoples_names)
        lines["model_labelled"] = lines["named"] & (np.arange(count) >= n_own)
        lines = lines.iloc[np.unique(draft.labels[self._present])]
        return lines.sort_values(["share", "number"], ascending=[False, True])

    @cached_property
    def sample(self) -> pd.DataFrame:
        return self._sampled.join(self.map)

    @cached_property
    def map(self) -> pd.DataFrame:
        draft = self._draft
        points = draft.placed.sample.view.points[self._present]
        found = self._layout.positions(metric_of(self), points, draft.pool.n_drawn)
        return pd.DataFrame(found, self._sampled.index, ["x", "y"])

    @cached_property
    def _sampled(self) -> pd.DataFrame:
        draft, present = self._draft, self._present
        lines, labels = self.locate(draft.pool.rows[present]), draft.labels[present]
        smooth = draft.placed.sample.smooth[present]
        centres = pd.DataFrame(smooth).groupby(labels).transform("mean").to_numpy()
        nearness = pd.Series(-((smooth - centres) ** 2).sum(axis=1))
        scores = pd.DataFrame({"nearness": nearness, "strength": draft.strengths[present].round(2)})
        ranks = scores.groupby(labels).rank(pct=True)
        return lines.assign(typicality=ranks.mean(axis=1).to_numpy())

    @cached_property
    def levels(self) -> pd.DataFrame:
        return self._draft.pooled.standing.taxonomy.sizes(self.segments["rows"])

    @cached_property
    def taxonomy(self) -> pd.DataFrame:
        standing, rows = self._draft.pooled.standing, self.segments["rows"]
        names = list(dict.fromkeys([*rows.index, *standing.peoples_names]))
        lines = standing.taxonomy.sizes(rows.reindex(names, fill_value=0))
        return lines.assign(description=[standing.descriptions.get(n, "") for n in lines.index])

    @cached_property
    def offered_names(self) -> dict[str, str]:
        draft = self._draft
        profiles = self._profiler.profiles(
            self._labels, only=range(draft.n_named, len(self._names))
        )
        return {draft.names[k]: name for k, name in offered_names(profiles, draft.names).items()}

    @cached_property
    def proposals(self) -> pd.DataFrame:
        return proposals.proposed(self._draft)

    @cached_property
    def team(self) -> Team:
        return Team(self._draft, self._table.ids)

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
        return list(dict.fromkeys(self.deciding_columns + self._profiler.telling(self._labels)))

    @cached_property
    def deciding_columns(self) -> list[str]:
        profiler = self._profiler
        return [profiler.features[j].source for j in deciding_features(profiler, self._labels)]

    @cached_property
    def overruled(self) -> pd.DataFrame:
        return with_inferred_ids(doubts(self._draft), self._table)

    def rows(self, segment: str | None = None) -> pd.DataFrame:
        """The sampled rows, or those of a segment or a parent, in random order.

        They are as `locate` gives them, with a `typicality` from 0 at a segment's edge to 1 in its
        middle. Of rows with the same clustered cells, one stands for all.
        """
        if segment is None:
            return self._sampled.copy()
        return self._sampled[self._inside(segment)[self._present]]

    def locate(self, rows: Any) -> pd.DataFrame:
        """The `id`, `segment` and `strength` of any rows, indexed by position in the table."""
        positions = checked_positions(rows, self._table)
        labels, strengths, _ = self._placer(positions)
        columns = {
            "id": row_names(self._table.ids, positions),
            "segment": self._names[labels],
            "strength": strengths,
        }
        return pd.DataFrame(columns, pd.Index(positions, name="row"))

    def search(self, text: str, columns: Sequence[str] | None = None, n: int = 200) -> pd.DataFrame:
        """Rows that have all these words, in any order, in their id or in some of the columns.

        Those are all the sampled ones and the first n others, as `locate` gives them.
        `attrs["matches"]` is their number in the whole table.
        """
        found = self._table.find(str(text), columns)
        is_sampled = np.isin(found, self._sampled.index)
        lines = self.locate(np.union1d(found[is_sampled], found[~is_sampled][:n]))
        lines.attrs["matches"] = len(found)
        return lines

    def neighbors(self, row: int, n: int = 100) -> pd.DataFrame:
        """The n sampled rows that are nearest to one under the learned metric, in that order."""
        if np.ndim(row) or n < 0:
            raise InputError(f"neighbors takes one row and a count, not {row!r} and {n!r}.")
        point = self._placer(checked_positions([row], self._table)).points
        points = self._draft.placed.sample.view.points[self._present]
        nearest = self._sampled.iloc[np.argsort(((points - point) ** 2).sum(axis=1), kind="stable")]
        return nearest.drop(index=row, errors="ignore")[:n]

    def likeliest(self, rows: Any) -> list[str]:
        """All segments, with those first that some rows most likely belong to.

        A named row has no chance of any other, so the rows around it settle ties.
        """
        draft, positions = self._draft, checked_positions(rows, self._table)
        if not len(positions):
            return self._names.tolist()
        labels, _, points = self._placer(positions)
        sampled = draft.placed.sample.view.points
        index = NearestNeighbors(n_neighbors=min(_NEARBY, len(sampled)), algorithm="brute")
        nearby = index.fit(sampled).kneighbors(points, return_distance=False)
        places = draft.pool.places_of_rows(positions)
        places = np.where(places < 0, nearby[:, 0], places)  # the nearest sampled row stands in
        own = draft.chances[places].sum(axis=0) + np.bincount(labels, minlength=len(self._names))
        around = draft.chances[nearby].sum(axis=(0, 1))
        return self._names[np.lexsort((-around, -own))].tolist()

    def typical(self, rows: Any, profile: pd.DataFrame) -> pd.DataFrame:
        """Some sampled `rows` of a segment, with those first that best bear out its profile."""
        scores = pd.Series(likeness(self._profiler, profile), self._profiler.rows)
        lines = self._sampled.loc[rows].sort_values("typicality", ascending=False)
        order = np.argsort(-scores.reindex(lines.index, fill_value=0).round(9), kind="stable")
        return lines.iloc[order]

    def profile(self, segment: str) -> pd.DataFrame:
        """Up to five columns that set the segment apart, with their values `inside` and `outside`.

        Those are medians, or shares of rows for a category or for the range from `low` to `high`.
        `separation` runs from −1, if every row inside is lower, to 1. `repeats` are the columns
        that say the same. No blank is filled in: `blank` and `blank_outside` are their shares.

        For texts, up to ten lines of the `kind` "word" follow, with a marking word under `column`.
        A parent's name will do for a segment's.
        """
        inside, label = self._inside(segment)[: len(self._labels)], len(self._names)
        lines = self._profiler.profiles(np.where(inside, label, self._labels), only=[label])
        return lines.drop(columns="cluster")

    def deciding_profile(self, segment: str) -> pd.DataFrame:
        """The same, with a line on each of the few columns that are enough to tell it apart."""
        inside = self._inside(segment)[: len(self._labels)]
        return self._profiler.figures(inside, deciding_features(self._profiler, inside.astype(int)))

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

    def _inside(self, segment: str) -> np.ndarray:
        """Flags for the pool's rows that lie in a segment, or under a parent."""
        draft, standing = self._draft, self._draft.pooled.standing
        names = standing.taxonomy.descendants(segment, standing.names)
        if not names or segment in standing.names:
            names = [*names, segment]
        return np.isin(draft.labels, [steering.label_of(draft, name) for name in names])


def draft_of(overview: Overview) -> Draft:
    return overview._draft


def metric_of(overview: Overview) -> str:
    """The fingerprint of the metric that its map is drawn under."""
    return overview._draft.stages["metric"].fingerprint
