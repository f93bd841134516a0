"""What is shown of a run. Each part is worked out when first needed, and is small."""

import colorsys
from collections import Counter
from collections.abc import Callable
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.explain.audit import Clustering, audit, by_people
from relcon_dask.explain.changes import describe_changes, flows_of
from relcon_dask.explain.naming import offered_names
from relcon_dask.explain.profiles import Profiler
from relcon_dask.explain.report.shortening import shortened, shown
from relcon_dask.explain.summary import SegmentSummary
from relcon_dask.explain.vocabulary import WORD
from relcon_dask.results import Run
from relcon_dask.runs.reliance import column_reliance
from relcon_dask.tables import Table
from relcon_dask.tables.kinds import KINDS
from relcon_dask.wording import percent

NOISE_COLOUR = "#b4b9c2"
_PALETTE = "#3572e0 #f08a24 #17a68a #d9466f #8a5cd6 #d4b106 #29b0d8 #9c6644 #6cab2f #e077c6".split()  # noqa: SIM905
_LIGHTNESSES = 0.38, 0.52, 0.64


class Trait(NamedTuple):
    """A column that sets a segment apart, with its typical values as text."""

    column: str
    inside: str
    outside: str
    separation: float
    band: str = ""  # such as "20 to 35", if the values are shares of rows in that range
    repeats: tuple[str, ...] = ()  # the columns that say the same
    blank: str = ""  # how many of its cells are


class SegmentFacts(NamedTuple):
    number: int
    name: str
    rows: int
    share: float
    traits: list[Trait]
    words: list[str]
    offered: str  # a name for one that has none, or ""


class Author(NamedTuple):
    name: str  # or the file of answers that have none
    answers: int
    model_labelled: bool


class Facts:
    def __init__(self, run: Run, open_table: Callable[[], Table | None] = lambda: None) -> None:
        self.run, self._open_table = run, cache(open_table)
        self.n_rows = len(run.labels)
        self.n_noise = int(np.count_nonzero(run.labels < 0))

    def name(self, cluster: int) -> str:
        """The analyst's, or else such as "cluster 3"."""
        return self._names[cluster]

    @cached_property
    def _names(self) -> dict[int, str]:
        return self.short_names(200)

    def short_names(self, limit: int) -> dict[int, str]:
        names = self.run.names_in_use
        return dict(zip(names, shortened(list(names.values()), limit), strict=True))

    @cached_property
    def sizes(self) -> pd.Series:
        """Rows by segment, the largest first. The numbers may have gaps."""
        sizes = pd.Series(np.bincount(self.run.labels + 1)[1:])
        return sizes[sizes > 0].sort_values(ascending=False, kind="stable")

    @cached_property
    def _profiler(self) -> Profiler:
        return Profiler.of(self.run, self._open_table)

    @cached_property
    def _profiles(self) -> pd.DataFrame:
        return self._profiler.profiles(self.run.labels[self._profiler.rows])

    @cached_property
    def summary(self) -> SegmentSummary:
        table = self._open_table() if self.run.encoding.outcomes else None
        sizes = pd.concat([self.sizes, pd.Series({-1: self.n_noise})])
        return SegmentSummary.of(
            self.run,
            sizes=sizes[sizes > 0],
            profiler=self._profiler,
            profiles=self._profiles,
            table=table,
            flows=self._flows,
        )

    @cached_property
    def _flows(self) -> pd.DataFrame | None:
        return flows_of(self.run)

    @cached_property
    def changes(self) -> list[str]:
        """Since the previous run, in sentences."""
        return describe_changes(self.run, self._flows)

    @cached_property
    def segments(self) -> list[SegmentFacts]:
        lines, given = self._profiles, self.run.given_names
        offered = offered_names(lines[~lines["cluster"].isin(given)], given.values())
        found = []
        for number, rows in self.sizes.items():
            traits, words = traits_and_words(lines[lines["cluster"] == number])
            found.append(
                SegmentFacts(
                    number=number,
                    name=self.name(number),
                    rows=rows,
                    share=rows / self.n_rows,
                    traits=traits,
                    words=words,
                    offered=shown(offered.get(number, "")),
                )
            )
        return found

    @cached_property
    def weights(self) -> pd.Series:
        """Guided: how much the model relies on each column, the most first."""
        weights = pd.Series(column_reliance(self.run), list(self.run.encoding.columns))
        return weights.sort_values(ascending=False, kind="stable")

    @cached_property
    def audit(self) -> pd.DataFrame:
        return audit(Clustering.of(self.run), to_show=True)

    @property
    def peoples_audit(self) -> pd.DataFrame:
        return by_people(self.audit)

    @cached_property
    def authors(self) -> list[Author]:
        """Of the answers about rows, people first. Empty if nothing tells any two apart."""
        standing, answers = self.run.standing, self.run.standing.answers
        found = [
            Author(name, n, is_model)
            for lines, is_model in ((standing.lines, False), (standing.delegated_lines, True))
            for name, n in Counter(answers.authors[lines]).most_common()
        ]
        is_signed = answers.has("by")[standing.lines].any() or len(standing.delegated_lines)
        return found if is_signed or len(found) > 1 else []

    @cached_property
    def model_labelled_names(self) -> list[int]:
        """The segments whose name no person has given, the largest first."""
        given, own = self.run.given_names, self.run.standing.peoples_names
        return [k for k in self.sizes.index if k in given and given[k] not in own]


def colour(cluster: int) -> str:
    """The same for a segment's number in every plot and every run."""
    if cluster < 0:
        return NOISE_COLOUR
    if cluster < len(_PALETTE):
        return _PALETTE[cluster]
    hue = cluster * 0.381966 % 1  # the golden angle keeps the hues far apart
    shade = colorsys.hls_to_rgb(hue, _LIGHTNESSES[cluster % 3], 0.6)
    return "#" + bytes(round(255 * part) for part in shade).hex()


def traits_and_words(profile: pd.DataFrame) -> tuple[list[Trait], list[str]]:
    """From one segment's lines of `cluster_profiles`."""
    is_word = profile["kind"] == WORD
    return [*map(_trait, profile[~is_word].itertuples())], profile["column"][is_word].tolist()


def _trait(line: Any) -> Trait:
    kind, band = KINDS[line.kind], ""
    show = percent if kind.is_share or not np.isnan(line.low) else kind.show
    if not np.isnan(line.low):
        ends = map(percent if kind.is_share else kind.show, (line.low, line.high))
        band = " to ".join(dict.fromkeys(ends))
    blank = f"blank in {percent(line.blank)} here, {percent(line.blank_outside)} of others"
    has_blanks = (line.blank or line.blank_outside) and not line.column.endswith("= (blank)")
    return Trait(
        column=shown(line.column),
        inside=show(line.inside),
        outside=show(line.outside),
        separation=line.separation,
        band=band,
        repeats=line.repeats,
        blank=blank if has_blanks else "",
    )
