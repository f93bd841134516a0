"""A line for each segment: who it is, how many, its outcomes, how sure, and what changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.explain.changes import change_by_segment
from relcon_dask.explain.deciding import deciding_features
from relcon_dask.explain.outcomes import Measure, measures
from relcon_dask.explain.profiles import Profiler
from relcon_dask.explain.sentences import sentence
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.tables import Table
from relcon_dask.tables.outcomes import Outcome

_DECIDED = 30  # the largest segments, for each of which a tree is grown


class SegmentSummary(NamedTuple):
    segments: pd.DataFrame  # by label, the largest first and noise last
    measures: list[Measure]

    @classmethod
    def of(
        cls,
        run: Run,
        sizes: pd.Series,
        profiler: Profiler,
        profiles: pd.DataFrame,
        table: Table | None,
        flows: pd.DataFrame | None,
    ) -> "SegmentSummary":
        """With a line for each label of `sizes`. `table` is the run's, for its latest outcomes."""
        names = [run.names_in_use[label] for label in sizes.index]
        traits = _traits(profiler, run.labels[profiler.rows], profiles, sizes.index[:_DECIDED])
        descriptions = run.standing.descriptions if run.given_names else {}
        segments = pd.DataFrame(
            {
                "segment": names,
                "cluster": sizes.index,
                "description": [descriptions.get(name, "") for name in names],
                "traits": [traits.get(label, "") for label in sizes.index],
                "rows": sizes,
                "share": sizes / run.n_rows,
            }
        )
        if run.strengths is not None:
            sums = np.bincount(run.labels + 1, run.strengths)[sizes.index + 1]
            segments["strength"] = (sums / sizes).where(sizes.index >= 0)
        if run.previous_segments is not None:
            segments = segments.join(change_by_segment(run, run.previous_segments, flows, sizes))
        return cls(segments, measures(_latest_outcomes(run, table), run.labels))

    def headings(self, measure: Measure) -> dict[str, str]:
        """In `frame`, for each of its figures."""
        name = measure.heading
        if name in self.segments:
            name += " (outcome)"
        others = {each: f"{name} ({each.replace('_', ' ')})" for each in measure.figures}
        return others | {"mean": name}

    def frame(self) -> pd.DataFrame:
        """See `RelCon.summary`."""
        figures = [each.figures.rename(columns=self.headings(each)) for each in self.measures]
        own = [each.loc[self.segments.index] for each in figures]
        return pd.concat([self.segments, *own], axis=1).set_index("segment")


def _traits(
    profiler: Profiler, labels: np.ndarray, profiles: pd.DataFrame, largest: pd.Index
) -> dict[int, str]:
    found = {}
    for label, profile in profiles.groupby("cluster"):
        inside, deciding = labels == label, profile[:0]
        if label in largest:
            deciding = _deciding(profiler, inside, profile)
        found[label] = sentence(deciding, profile)
    return found


def _deciding(profiler: Profiler, inside: np.ndarray, profile: pd.DataFrame) -> pd.DataFrame:
    """A line on each deciding column. Of a category's levels, the profile has the plainest."""
    headings = set(profile["column"])
    plainest = {
        each.source: j for j, each in enumerate(profiler.features) if each.heading in headings
    }
    features = deciding_features(profiler, inside.astype(int))
    return profiler.figures(
        inside, [plainest.get(profiler.features[j].source, j) for j in features]
    )


def _latest_outcomes(run: Run, table: Table | None) -> list[Outcome]:
    """They are often filled in later, which leaves the table the run's own."""
    found = run.outcomes()
    try:
        if table is not None:
            found += table.outcomes
    except InputError as error:
        current_progress().note(f"{error} The outcomes are those that the run read.")
    return list({each.column: each for each in found}.values())
