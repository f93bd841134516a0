"""An `Overview` as the page shows it."""

import numpy as np
import pandas as pd

from relcon_dask.explain.report.facts import colour, traits_and_words
from relcon_dask.interview.overview import Overview, draft_of, metric_of
from relcon_dask.page import team_list
from relcon_dask.page.request import Json

_ROWS = 6  # typical ones, and borderline ones


class Snapshot:
    """`number` counts the snapshots of one page.

    It takes in each person's steps up to their `revisions`, and the journal's up to `written`.
    """

    def __init__(
        self, overview: Overview, number: int, revisions: dict[str | None, int], written: int
    ) -> None:
        self.overview, self.number = overview, number
        self.revisions, self.written = revisions, written
        proposals = overview.proposals.to_dict("index")
        segments, dots, offered = overview.segments, overview.rows(), overview.offered_names
        self.json = {
            "number": self.number,
            "segments": [
                {"name": name, "colour": colour(line["number"]), "offered": offered.get(name)}
                | {"proposal": proposals.get(name)}
                | line
                for name, line in segments.to_dict("index").items()
            ],
            "taxonomy": overview.taxonomy.reset_index().drop(columns="parent").to_dict("records"),
            "dots": {
                "map": f"{metric_of(overview)} {len(dots)}",
                "rows": dots.index.tolist(),
                "segments": segments.index.get_indexer(dots["segment"]).tolist(),
            },
            "deciding": overview.deciding_columns,
            "agreement": overview.agreement,
            "trend": overview.trend.round(4).to_dict("records"),
            "advice": overview.advice,
            "doubts": len(overview.overruled),
            "team": team_list.counted(overview.team, draft_of(overview).pooled.standing),
        }

    def map(self) -> Json:
        found = self.overview.map.round(3)
        return {"rows": found.index.tolist(), "x": found["x"].tolist(), "y": found["y"].tolist()}

    def segment(self, name: str) -> Json:
        overview = self.overview
        own, deciding = overview.rows(name), overview.deciding_profile(name)
        others = overview.profile(name)
        sources = [self._source(heading) for heading in deciding["column"]]
        others = others.loc[[self._source(each) not in sources for each in others["column"]]]
        others["repeats"] = [tuple(n for n in own if n not in sources) for own in others["repeats"]]
        found = self._described(own.index, pd.concat([deciding, others]))
        weakest = own.drop(index=found["typical"]).sort_values(["strength", "typicality"])
        return found | {"deciding": len(deciding), "borderline": weakest.index[:_ROWS].tolist()}

    def halves(self, name: str) -> list[Json]:
        halves = self.overview.halves(name)
        total = sum(len(rows) for rows, _ in halves)
        return [
            self._described(rows, profile) | {"share": len(rows) / total}
            for rows, profile in halves
        ]

    def _described(self, rows: pd.Index | np.ndarray, profile: pd.DataFrame) -> Json:
        traits, words = traits_and_words(profile)
        return {
            "traits": [each._asdict() for each in traits],
            "columns": [self._source(heading) for heading in profile["column"][: len(traits)]],
            "words": words,
            "typical": self.overview.typical(rows, profile).index[:_ROWS].tolist(),
        }

    def _source(self, heading: str) -> str | None:
        """The column of a profile's line, which for a level reads such as "plan = gold"."""
        found = [name for name in self.overview.columns if f"{heading} = ".startswith(f"{name} = ")]
        return max(found, key=len, default=None)
