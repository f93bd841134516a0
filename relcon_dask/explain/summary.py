"""A line for each segment: who it is, how many, its outcomes, how sure, and what changed."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.explain.changes import change_by_segment
from relcon_dask.explain.outcomes import Measure, measures
from relcon_dask.explain.sentences import sentence
from relcon_dask.results import Run


class SegmentSummary(NamedTuple):
    segments: pd.DataFrame  # by label, the largest first and noise last
    measures: list[Measure]

    @classmethod
    def of(cls, run: Run, profiles: pd.DataFrame) -> "SegmentSummary":
        """`profiles` are the run's `cluster_profiles`."""
        sizes = pd.Series(np.bincount(run.labels + 1)).rename(lambda place: place - 1)
        sizes = sizes[sizes > 0].sort_values(ascending=False, kind="stable")
        sizes = pd.concat([sizes[sizes.index >= 0], sizes[sizes.index < 0]])
        names = [run.names_in_use[label] for label in sizes.index]
        traits = {label: sentence(own) for label, own in profiles.groupby("cluster")}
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
            segments = segments.join(change_by_segment(run, run.previous_segments, sizes))
        return cls(segments, measures(run.outcomes(), run.labels))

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
