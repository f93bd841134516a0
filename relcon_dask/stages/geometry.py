"""Guided: where rows lie among the points, which is how the experts see them."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from relcon_dask.guided.metric import (
    Metric,
    category_codes,
    completed,
    completions,
    kept_cells,
    points_of,
    word_codes,
)
from relcon_dask.guided.model import Model
from relcon_dask.guided.sample import VOTERS, View, neighborhood_shares
from relcon_dask.numerics.nearest import Nearest
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.stages.edges import read_edges
from relcon_dask.stages.lookup import Lookup, evenly_thinned, in_range, stored_cells
from relcon_dask.stages.records import read_record
from relcon_dask.store import Stage

DONORS = 5  # a row with blanks is judged as each of so many donors would complete it
_CHANCES = 2**20  # rows times segments, to work out at a time


class Seen(NamedTuple):
    view: View
    nearest: Nearest  # points
    gaps: np.ndarray  # the rows that have blanks
    guesses: list[View]  # of those, for each donor


class Grouping(NamedTuple):
    fragment: np.ndarray  # of each point
    group: np.ndarray  # of each fragment

    def around(self, near: np.ndarray, apart: np.ndarray) -> sparse.csr_array:
        """`View.around`, from each row's nearest points."""
        groups = self.group[self.fragment[near]]
        return neighborhood_shares(groups, apart, int(self.group.max()) + 1)


@dataclass(frozen=True)
class Geometry:
    """The stages that say where rows lie."""

    metric: Stage
    points: Stage
    neighbors: Stage
    fragments: Stage
    exact: bool

    @classmethod
    def among(cls, stages: Any, exact: bool) -> Self:
        """`stages` gives each by its name."""
        names = "metric", "points", "neighbors", "fragments"
        return cls(**{name: stages[name] for name in names}, exact=exact)

    def of(self, model: Stage) -> Self:
        """That which a model goes by. One of store format 1 brings its own fragments."""
        return replace(self, fragments=model) if "fragment" in model else self

    def located(self, block: int) -> np.ndarray:
        """A line of 32-bit cells for each point of a block: it, and its nearest under D̃."""
        lists = read_edges(self.neighbors, block, keep=False).table()
        near, apart = (each[:, : VOTERS - 1] for each in lists)
        x = self.points["x"]
        own = np.arange(*x.bounds[block : block + 2], dtype=np.int32)[:, None]
        floats = x.read_block(block), np.zeros(own.shape, np.float32), apart
        return np.hstack([*(part.view(np.int32) for part in floats), own, near])

    def seen(self, rows: Rows, group: np.ndarray, located: np.ndarray | None = None) -> Seen:
        """`group` has each fragment's. The first rows may come with `located` lines."""
        metric = read_record(self.metric, Metric)
        words = word_codes(rows, metric.worded)
        rows = unit_rows(rows) if self.metric.number("cosine") else rows
        cells = kept_cells(metric, rows)
        codes = category_codes(rows, metric.coded, metric.categories)
        others = values = completed(metric, cells)
        parts: list[tuple[np.ndarray, ...]] = []
        if located is not None:
            x, rest = np.hsplit(located, [self.points["x"].shape[1]])
            apart, near = np.hsplit(rest, 2)
            parts.append((x.view(np.float32), near, apart.view(np.float32)))
            others = values[len(located) :]
        if len(others):
            x = in_range(points_of(metric, others))
            parts.append((x, *stored_cells(self.points, self.exact).nearest(x, VOTERS)))
        x, near, apart = map(np.concatenate, zip(*parts, strict=True))
        grouping = Grouping(self.fragments["fragment"].whole(), group)
        gaps, guesses = np.flatnonzero(np.isnan(cells).any(axis=1)), []
        if len(gaps):
            few = evenly_thinned(self.points, self.exact)
            filled = completions(metric, cells[gaps], DONORS)
            known = codes[gaps], words[gaps]
            guesses = [view_among(few, grouping, metric, each, *known) for each in filled]
        view = View(values[:, metric.ruled], codes, x, grouping.around(near, apart), words)
        return Seen(view, Nearest(near, apart), gaps, guesses)


def view_among(
    points: Lookup,
    grouping: Grouping,
    metric: Metric,
    values: np.ndarray,
    codes: np.ndarray,
    words: np.ndarray,
) -> View:
    """`values` has some rows' kept columns, with no blanks."""
    x = in_range(points_of(metric, values))
    around = grouping.around(*points.nearest(x, VOTERS))
    return View(values[:, metric.ruled], codes, x, around, words)


def likeliest(model: Model, view: View) -> tuple[np.ndarray, np.ndarray]:
    """Each row's segment, and its chance."""
    step = max(_CHANCES // model.width, 64)
    found = [
        model.likeliest(view.take(slice(i, i + step))) for i in range(0, len(view.points), step)
    ]
    segments, chances = map(np.concatenate, zip(*found, strict=True))
    return segments, chances


def likeliest_of_guesses(model: Model, guesses: list[View]) -> tuple[np.ndarray, np.ndarray]:
    """The segment with the most support among the guesses, and its mean chance."""
    found = [likeliest(model, each) for each in guesses]
    segments, chances = map(np.array, zip(*found, strict=True))
    support = ((segments[:, None] == segments) * chances).mean(axis=1)
    best = support.argmax(axis=0), np.arange(segments.shape[1])
    return segments[best], support[best]
