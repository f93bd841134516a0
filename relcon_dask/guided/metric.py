"""The map from a table's rows to the points that are clustered."""

from dataclasses import dataclass, field

import numpy as np

from relcon_dask.guided.layout import ITEM, WORD_UNIT, Layout
from relcon_dask.numerics.jit import kernel
from relcon_dask.numerics.rows import Rows, unit_rows

_BLANK_CODE = 0.5  # the code of a blank, which no value has


def no_columns() -> np.ndarray:
    return np.empty(0, np.int64)


@dataclass(frozen=True)
class Metric:
    """point = (scaled kept columns − centre) @ projection, for c kept columns and d dimensions.

    The kept columns are the encoded `columns`, and then a flag for each of `blanks`.
    """

    scaling: str  # given, standardised, logs or ranks
    columns: np.ndarray  # ascending
    knots: np.ndarray  # (c, q) values of each kept column; q is 0 unless it takes logs or ranks
    ranks: np.ndarray  # (c, q) what the knots map to
    centre: np.ndarray  # (c,)
    projection: np.ndarray  # (c, d)
    weights: np.ndarray  # (all columns,) each one's share in the spread of the points; sums to 1
    ruled: np.ndarray  # the kept columns that rules may ask about
    donors: np.ndarray  # (m, c) sampled rows, which lend their cells to blanks
    likeness: np.ndarray  # (c,) the weight of each scaled column in choosing donors
    optimism: float  # see `learning.Learned`
    discrete: np.ndarray = field(default_factory=no_columns)  # see `lattice.axes_of`
    unrelated: np.ndarray = field(default_factory=no_columns)  # the same, if they go with nothing
    blanks: np.ndarray = field(default_factory=no_columns)  # columns whose blanks are flagged
    blank_marks: np.ndarray = field(default_factory=no_columns)  # 0 in a code, and else NaN
    coded: np.ndarray = field(default_factory=no_columns)  # columns that may hold a category
    categories: np.ndarray = field(default_factory=no_columns)  # the one that each of those is of
    worded: np.ndarray = field(default_factory=no_columns)  # columns with the codes of words
    embedded: float = 0.0  # the embeddings' part of `weights`


def apply_metric(metric: Metric, rows: Rows) -> np.ndarray:
    """The float32 point of each row: bit for bit the same in whichever block the row comes."""
    step = max(2**21 // len(metric.centre), 1)
    parts = (kept_cells(metric, rows[i : i + step]) for i in range(0, rows.shape[0], step))
    return np.concatenate([points_of(metric, completed(metric, part)) for part in parts])


def kept_cells(metric: Metric, rows: Rows) -> np.ndarray:
    """(rows, c) with their blanks."""
    flags = blank_flags(rows, metric.blanks, metric.blank_marks)
    return np.hstack([dense_columns(rows, metric.columns), flags])


def blank_flags(rows: Rows, columns: np.ndarray, marks: np.ndarray) -> np.ndarray:
    cells = dense_columns(rows, columns)
    return np.isnan(cells) | (cells == marks)


def blank_rows(metric: Metric, rows: Rows) -> np.ndarray:
    """The rows in which every cell that the model goes by is blank."""
    found = np.flatnonzero(np.isnan(dense_columns(rows, metric.columns[:1])))
    amounts = dense_columns(rows[found], metric.columns)
    codes = dense_columns(rows[found], np.r_[metric.coded, metric.worded])
    return found[np.isnan(amounts).all(axis=1) & ~np.nan_to_num(codes).any(axis=1)]


def points_of(metric: Metric, values: np.ndarray) -> np.ndarray:
    """`values` has the kept columns, with no blanks."""
    points = np.empty((len(values), metric.projection.shape[1]), np.float32)
    scaled = interpolated(values, metric.knots, metric.ranks) - metric.centre
    _project(np.ascontiguousarray(scaled), np.ascontiguousarray(metric.projection), points)
    return points


def category_codes(rows: Rows, columns: np.ndarray, categories: np.ndarray) -> np.ndarray:
    """(rows, categories) the cell in a category's only column, or the number of its level."""
    _, starts, which = np.unique(categories, return_index=True, return_inverse=True)
    numbers = np.arange(len(columns)) - starts[which] + 1
    codes = np.add.reduceat(dense_columns(rows, columns) * numbers, starts, axis=1)
    return np.nan_to_num(codes, nan=_BLANK_CODE)


def word_codes(rows: Rows, columns: np.ndarray) -> np.ndarray:
    """`View.words`. The rows must not have been scaled."""
    return np.nan_to_num(dense_columns(rows, columns) / WORD_UNIT).astype(np.uint16)


def text_points(metric: Metric, layout: Layout, embeddings: np.ndarray) -> np.ndarray:
    """(texts, d) the directions of some texts under the metric, as if all its prose were theirs.

    What all of the table's texts have in common is taken out. A length of 1 is then for a text that
    varies as those do. It is less for one on another subject, and d is 0 if no prose counts.
    """
    is_item = (layout.roles == ITEM) & np.isin(layout.origins, layout.origins[metric.worded])
    kept = np.flatnonzero(is_item[metric.columns])
    if not len(kept) or not embeddings.size:
        return np.empty((len(embeddings), 0), np.float32)
    own = embeddings[:, (is_item.cumsum() - 1)[metric.columns[kept]] % embeddings.shape[1]]
    usual, axes = metric.donors[:, kept], metric.projection[kept]
    [common] = unit_rows(usual.mean(axis=0)[None])
    spread = usual - usual.mean(axis=0)
    gain = np.linalg.norm(spread @ axes) / (np.linalg.norm(spread) + 1e-30) + 1e-30
    return (unit_rows(own - np.outer(own @ common, common)) @ axes / gain).astype(np.float32)


def completed(metric: Metric, values: np.ndarray) -> np.ndarray:
    """The kept columns, with each blank filled by the donor that is nearest in the other cells."""
    gaps = np.flatnonzero(np.isnan(values).any(axis=1))
    if len(gaps):
        values = values.copy()
        values[gaps] = completions(metric, values[gaps], 1)[0]
    return values


def completions(metric: Metric, values: np.ndarray, count: int) -> np.ndarray:
    """(count, rows, c) the rows, with their blanks filled by each of their nearest donors."""
    own, theirs = (
        np.ascontiguousarray(
            (interpolated(x, metric.knots, metric.ranks) - metric.centre) * metric.likeness,
            np.float32,
        )
        for x in (values, metric.donors)
    )
    nearest = np.argsort(_distances(own, theirs.T.copy()), axis=1, kind="stable")[:, :count]
    return np.where(np.isnan(values), metric.donors[nearest.T], values)


def dense_columns(rows: Rows, columns: np.ndarray) -> np.ndarray:
    """Some columns of a dense or sparse table, in float64."""
    if isinstance(rows, np.ndarray):
        return np.asarray(rows.take(columns, axis=1), np.float64)
    return np.asarray(rows[:, columns].toarray(), np.float64)


def interpolated(values: np.ndarray, knots: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each column's ranks or logs, interpolated between its knots, if it has any."""
    if not knots.size:
        return values
    found = np.empty(values.shape)
    _interpolate(
        *(np.require(each, np.float64, ["C", "W"]) for each in (values, knots, ranks)), found
    )
    return found


@kernel
def _interpolate(
    values: np.ndarray, knots: np.ndarray, ranks: np.ndarray, found: np.ndarray
) -> None:
    """`np.interp` for each column."""
    last = knots.shape[1] - 1
    for first in range(0, len(knots), 32):  # the knots of a few columns stay in cache
        for i in range(len(values)):
            for j in range(first, min(first + 32, len(knots))):
                value, at = values[i, j], -1
                for k in range(last + 1):
                    at += knots[j, k] <= value
                if np.isnan(value):
                    found[i, j] = value
                elif at < 0 or at == last:
                    found[i, j] = ranks[j, max(at, 0)]
                else:
                    slope = (ranks[j, at + 1] - ranks[j, at]) / (knots[j, at + 1] - knots[j, at])
                    found[i, j] = slope * (value - knots[j, at]) + ranks[j, at]


@kernel
def _project(values: np.ndarray, projection: np.ndarray, points: np.ndarray) -> None:
    # BLAS would round a row differently depending on where it lies in the block.
    total = np.empty(projection.shape[1])
    for i in range(len(values)):
        for k in range(len(total)):
            total[k] = 0.0
        for j in range(len(projection)):
            value = values[i, j]
            for k in range(len(total)):
                total[k] += value * projection[j, k]
        for k in range(len(total)):
            points[i, k] = total[k]


@kernel
def _distances(rows: np.ndarray, donors: np.ndarray) -> np.ndarray:
    """Squared, over the cells that each row has. `donors` is (c, m)."""
    out = np.zeros((len(rows), donors.shape[1]), np.float32)
    for i in range(len(rows)):
        for j in range(len(donors)):
            value = rows[i, j]
            if not np.isnan(value):
                for k in range(donors.shape[1]):
                    out[i, k] += (value - donors[j, k]) ** 2
    return out
