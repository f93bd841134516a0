"""`Overview`: the segments as an interview's answers leave them, judged on its sample of rows."""

from functools import cached_property

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesClassifier

from relcon_dask.analysis.audit import OVERRULED, comparison_verdicts
from relcon_dask.analysis.profiles import Profiler
from relcon_dask.inputs import Origins, Table
from relcon_dask.inputs.table import row_names
from relcon_dask.interview import map_layout, steering, trend
from relcon_dask.interview.log import Step
from relcon_dask.interview.pool import Draft
from relcon_dask.params import Answers, Manner

_ODDS = 0.1  # an example is doubted if its name has lower odds against the likeliest
_OPINION_ROWS, _OPINION_COLUMNS = 2000, 30


class Overview:
    """The segments at one moment of an interview. It does not change with later answers.

    Segments go by name. One that the analyst has not named is called such as "cluster 3", which
    holds only until the next answer.

    Attributes
    ----------
    segments : DataFrame
        Indexed by name, the largest first: `rows` (an estimate), `share` and `examples`.
    sample : DataFrame
        Indexed by position in the table: `id`, `segment`, `strength`, `typicality` (from 0 at a
        segment's edge to 1 in its middle), and `x` and `y` on a map.
    overruled : DataFrame
        Answers that deserve a second look: `kind`, `origin`, `rows`, the `name` that was given,
        and the `segments` that the model would put the rows in.
    agreement : (float, float, float) or None
        As `RelCon.agreement_`, and then the ends of its interval.
    trend : DataFrame
        The `agreement`, with its interval from `low` to `high`, after each number of `answers`.
    advice : str
        Whether more answers are still helping.
    columns : list of str
        The table's clustered columns, with those that say most about the segments first.
    """

    def __init__(
        self,
        table: Table,
        profiler: Profiler,
        draft: Draft,
        steps: list[Step],
        answered: tuple[Answers, Origins],
    ) -> None:
        self._table, self._profiler, self._draft = table, profiler, draft
        self._answers, self._origins = answered
        self._names = np.array(draft.names, object)
        self._labels = draft.labels[: len(profiler.rows)]
        self.agreement = draft.agreement
        self.trend = trend.trend(steps, draft.agreement)
        self.advice = trend.advice(steps, draft.agreement)

    @cached_property
    def segments(self) -> pd.DataFrame:
        draft, random = self._draft, slice(self._draft.pool.n_random)
        mass = np.bincount(draft.labels[random], draft.pool.counts[random], len(draft.names))
        share, used = mass / mass.sum(), np.unique(draft.labels)
        rows = np.rint(share * self._table.n_rows).clip(1).astype(int)
        examples = [(self._answers.names == name).sum() for name in draft.names]
        lines = pd.DataFrame(
            {"rows": rows, "share": share, "examples": examples},
            pd.Index(self._names, name="segment"),
        )
        return lines.iloc[used].sort_values("share", ascending=False, kind="stable")

    @cached_property
    def sample(self) -> pd.DataFrame:
        draft, pool = self._draft, self._draft.pool
        centres = pd.DataFrame(pool.smooth).groupby(draft.labels).transform("mean").to_numpy()
        nearness = pd.Series(-((pool.smooth - centres) ** 2).sum(axis=1))
        ranks = pd.DataFrame({0: nearness, 1: draft.strengths.round(2)}).groupby(draft.labels)
        x, y = map_layout.positions(map_layout.main_axes(pool.smooth), draft.chances).T
        columns = {
            "id": row_names(self._table.ids, pool.rows),
            "segment": self._names[draft.labels],
            "strength": draft.strengths,
            "typicality": ranks.rank(pct=True).mean(axis=1).to_numpy(),
        }
        return pd.DataFrame(columns | {"x": x, "y": y}, pd.Index(pool.rows, name="row"))

    @cached_property
    def columns(self) -> list[str]:
        return self._profiler.telling(self._labels)

    @cached_property
    def overruled(self) -> pd.DataFrame:
        answers, draft = self._answers, self._draft
        rows = answers.rows()
        place = np.full(rows.max(initial=0) + 1, -1)
        place[rows] = [draft.pool.place.get(row, -1) for row in rows.tolist()]
        local = answers.renumbered(place)
        doubted = comparison_verdicts(local, draft.labels) == OVERRULED
        examples, labels = local.examples[:, 0], draft.labels.copy()
        given = np.searchsorted(self._names[: draft.n_named], answers.names)
        # The only example of a name is all that is known of it, and a move is final.
        unlikely = (np.bincount(given)[given] > 1) & (answers.manners_of("examples") != Manner.FIRM)
        if unlikely.any():
            chances = self._second_opinion(examples)
            unlikely &= chances[np.arange(len(given)), given] < _ODDS * chances.max(axis=1)
            unlikely &= chances.max(axis=1) > 0.5
            labels[examples[unlikely]] = chances[unlikely].argmax(axis=1)
        names = [*[None] * len(doubted), *answers.names]
        padded, kinds, places = answers.padded(), self._origins.kinds, self._origins.places
        lines = []
        for i in np.flatnonzero(np.r_[doubted, unlikely]):
            own = padded[i][padded[i] >= 0]
            if place[own].min() >= 0:
                segments = tuple(self._names[labels[place[own]]])
                lines.append((kinds[i], places[i], tuple(own.tolist()), names[i], segments))
        fields = ["kind", "origin", "rows", "name", "segments"]
        return pd.DataFrame(lines, columns=fields, dtype=object)

    def _second_opinion(self, places: np.ndarray) -> np.ndarray:
        """(places, K) A draft gives each example its name, so these go by the other rows."""
        draft, profiler = self._draft, self._profiler
        chances, sampled = (
            draft.chances[places].copy(),
            (places >= 0) & (places < len(self._labels)),
        )
        others = np.setdiff1d(np.arange(len(self._labels)), places)[:_OPINION_ROWS]
        if len(others) > len(places) and sampled.any():
            telling = np.argsort(-profiler.explained(self._labels))[:_OPINION_COLUMNS]
            points = draft.pool.smooth[: len(self._labels), :_OPINION_COLUMNS]
            x = np.c_[profiler.values[:, telling], points].clip(-1e30, 1e30)
            forest = ExtraTreesClassifier(16, max_features=0.3, random_state=0)
            forest.fit(x[others], self._labels[others])
            at = np.ix_(np.flatnonzero(sampled), forest.classes_)
            chances[at] = forest.predict_proba(x[places[sampled]])
        return chances

    def profile(self, segment: str) -> pd.DataFrame:
        """Up to five columns that set the segment apart, with their values `inside` and `outside`.

        Those are medians, or shares of rows for a category or for the range from `low` to `high`.
        `separation` runs from −1, if every row inside is lower, to 1. `repeats` are the columns
        that say the same.
        """
        label = steering.label_of(self._draft, segment)
        return self._profiler.profiles(self._labels, only=label).drop(columns="cluster")

    def halves(self, segment: str) -> list[tuple[np.ndarray, pd.DataFrame]]:
        """How `Interview.split` would part the segment: each half's rows, and its profile."""
        parts, labels = steering.halves(self._draft, segment), np.full(len(self._draft.labels), -1)
        labels[parts[0]], labels[parts[1]] = 0, 1
        labels = labels[: len(self._labels)]
        lines = self._profiler.among(labels >= 0).profiles(labels[labels >= 0])
        return [
            (self._draft.pool.rows[part], lines[lines["cluster"] == i].drop(columns="cluster"))
            for i, part in enumerate(parts)
        ]
