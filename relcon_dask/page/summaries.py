"""An `Overview` as the page shows it."""

from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.explain.audit import PHRASES
from relcon_dask.explain.report.facts import colour, traits_and_words
from relcon_dask.interview.overview import Overview
from relcon_dask.page.cards import Cards

_DOTS = 2000
_ROWS = 6  # typical ones, and borderline ones
_DOUBTS = 50


class Summary:
    """`number` counts the summaries of one page, and `revision` is the interview's."""

    def __init__(self, overview: Overview, cards: Cards, revision: int, number: int) -> None:
        self.overview, self._cards, self.revision, self.number = overview, cards, revision, number
        segments, dots = overview.segments, overview.sample[:_DOTS]
        offered = overview.offered_names
        place = {name: i for i, name in enumerate(cards.columns)}
        self.json = {
            "number": self.number,
            "segments": [
                {"name": name, "colour": colour(line["number"]), "offered": offered.get(name)}
                | line
                for name, line in segments.to_dict("index").items()
            ],
            "levels": overview.levels.reset_index().drop(columns="parent").to_dict("records"),
            "dots": {
                "rows": dots.index.tolist(),
                "x": dots["x"].round(3).tolist(),
                "y": dots["y"].round(3).tolist(),
                "segments": segments.index.get_indexer(dots["segment"]).tolist(),
            },
            "telling": [place[name] for name in overview.columns if name in place],
            "agreement": overview.agreement,
            "trend": overview.trend.round(4).to_dict("records"),
            "advice": overview.advice,
            "overruled": [*map(self._doubt, overview.overruled[-_DOUBTS:][::-1].itertuples())],
            "overruledCount": len(overview.overruled),
        }

    def rows(self, rows: Any) -> list[dict[str, Any]]:
        """Cards, with the segment and the place on the map of each row that was sampled."""
        sample, cards = self.overview.sample, self._cards.of(list(rows))
        for card in cards:
            if card["row"] in sample.index:
                segment, x, y = sample.loc[card["row"], ["segment", "x", "y"]]
                card |= {"segment": segment, "x": float(x), "y": float(y)}
        return cards

    def segment(self, name: str) -> dict[str, Any]:
        profile, sample = self.overview.profile(name), self.overview.sample
        own = sample[sample["segment"] == name].sort_values("typicality", ascending=False)
        borderline = own[_ROWS:][::-1].sort_values("strength", kind="stable").index[:_ROWS]
        return self._described(own.index.to_numpy(), profile) | {
            "borderline": self.rows(borderline)
        }

    def halves(self, name: str) -> list[dict[str, Any]]:
        halves, typicality = self.overview.halves(name), self.overview.sample["typicality"]
        return [
            self._described(rows[np.argsort(-typicality[rows].to_numpy())], profile)
            | {"share": len(rows) / (len(rows) + len(others))}
            for (rows, profile), (others, _) in zip(halves, halves[::-1], strict=True)
        ]

    def _described(self, rows: np.ndarray, profile: pd.DataFrame) -> dict[str, Any]:
        """`rows` has the most typical first."""
        traits, words = traits_and_words(profile)
        typical = self.rows(rows[:_ROWS])
        return {"traits": [each._asdict() for each in traits], "words": words, "typical": typical}

    def _doubt(self, line: Any) -> dict[str, Any]:
        ids = [self._cards.id_of(row) for row in line.rows]
        ids = [f"row {each}" if isinstance(each, int) else each for each in ids]
        said = PHRASES[line.kind].format(*[*ids, "", ""][:3], line.name)
        fields = "rows", "name", "segments", "reason"
        return {"said": said} | {name: getattr(line, name) for name in fields}
