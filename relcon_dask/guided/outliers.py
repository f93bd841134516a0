"""Unusual rows: those that are unlike any part of the fitted table.

`Usual` holds no row, and nothing that rests on fewer than five. So a model file has the very same
one as its store, and its fields are part of that file's format.
"""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.guided.fragments import membership
from relcon_dask.guided.islands import are_wordless
from relcon_dask.guided.metric import dense_columns, no_columns
from relcon_dask.guided.sensitivity import offsets
from relcon_dask.numerics.cells import closest, kmeans
from relcon_dask.numerics.rows import Rows, unit_rows

FEWEST_ROWS = 5
_MOST_COLUMNS = 512
_CENTRES, _ROWS_EACH = 128, 16
_SHRINKAGE = 0.5  # of the mean variance, which is added along every axis
_FAR = 3  # times as far off the scale as nearly any fitted row
_WORDLESS = 2.0  # the remoteness of a row with no text
_CELLS = 2**21  # at a time


@dataclass(frozen=True)
class Usual:
    """A row is unusual if it is far from its nearest centre, or has an amount far off the scale.

    The distance is Mahalanobis's. So a text on a new subject is far, though in so many dimensions
    its plain distance is hardly more than any other's.
    """

    cosine: np.ndarray  # () whether rows are first scaled to length 1
    columns: np.ndarray  # encoded ones. A row's place is its `offsets` in them, times `stretch`.
    medians: np.ndarray
    spans: np.ndarray
    stretch: np.ndarray
    centres: np.ndarray  # (centres, columns)
    axes: np.ndarray  # (columns, axes) a residual's squares along these are taken off its square
    limit: np.ndarray  # () of what is left
    amounts: np.ndarray  # encoded columns, even those that a metric drops or ranks
    middles: np.ndarray
    reaches: np.ndarray  # how far from its middle each amount may lie
    texts: np.ndarray  # a row that lacks them all is unusual: see `are_wordless`

    def places(self, rows: Rows) -> np.ndarray:
        """(rows, columns) in float32. A blank counts as the median."""
        if self.cosine:
            rows = unit_rows(rows)
        return offsets(rows, self.columns, self.medians, self.spans) * self.stretch

    def remoteness(self, rows: Rows) -> np.ndarray:
        """Over 1 for an unusual row. It is rounded, so as not to depend on the row's block."""
        step, found = max(_CELLS // max(len(self.amounts), _MOST_COLUMNS), 1), []
        for part in (rows[i : i + step] for i in range(0, rows.shape[0], step)):
            off = np.abs(dense_columns(part, self.amounts) - self.middles) / self.reaches
            far = np.sqrt(self._squares(self._residuals(part)) / self.limit)
            far[are_wordless(part, self.texts)] = _WORDLESS
            found.append(np.fmax(far, np.fmax.reduce(off, axis=1, initial=0)))
        return np.concatenate(found).clip(max=1e9).round(3)

    def including(self, rows: Rows) -> "Usual":
        """With each of these as a centre of its own, and within reach. Each must be many rows."""
        off = np.abs(dense_columns(rows, self.amounts) - self.middles)
        return replace(
            self,
            centres=np.vstack([self.centres, self.places(rows)]),
            reaches=np.fmax(self.reaches, np.fmax.reduce(off, axis=0)),
        )

    def _residuals(self, rows: Rows) -> np.ndarray:
        """From the centre that is nearest in the cells that each row has."""
        z, filled = self.places(rows), ~np.isnan(dense_columns(rows, self.columns))
        squares = self.centres**2
        lengths = squares.sum(axis=1) if filled.all() else filled.astype(np.float32) @ squares.T
        return (z - self.centres[(lengths - 2 * z @ self.centres.T).argmin(axis=1)]) * filled

    def _squares(self, residuals: np.ndarray) -> np.ndarray:
        along = residuals @ self.axes
        return (
            np.einsum("ij,ij->i", residuals, residuals) - np.einsum("ij,ij->i", along, along)
        ).clip(0)


def discounted(strengths: np.ndarray, remoteness: np.ndarray) -> np.ndarray:
    """The model has seen nothing like an unusual row, so its chances are worth less there."""
    return (strengths / remoteness.clip(1) ** 4).astype(np.float32)


def find_usual(
    rows: Rows,
    groups: np.ndarray,
    weights: np.ndarray,
    units: np.ndarray,
    amounts: np.ndarray,
    cosine: bool,
) -> Usual:
    """From distinct random `rows`, and the `weights` of the encoded columns in their distances.

    Columns with the same entry in `units` share a scale, as an embedding's items do.
    Each of the small `groups` (−1 is none) gets a centre. A quarter of the other rows are held out,
    to say how far a usual row may lie.
    """
    rows = unit_rows(rows) if cosine else rows
    weights = _shared(weights, units)
    columns = np.sort(
        np.argsort(-weights, kind="stable")[: min(np.sum(weights > 0), _MOST_COLUMNS)]
    )
    least, low, medians, high, greatest = _robust_quantiles(dense_columns(rows, columns))
    spans = _shared(np.where(high > low, high - low, greatest - least), units[columns])
    columns, medians, spans = (each[spans > 0] for each in (columns, medians, spans))
    z = offsets(rows, columns, medians, spans)
    variances = _shared(z.var(axis=0), units[columns]) + 1e-30
    stretch = np.sqrt(weights[columns] / variances, dtype=np.float32)
    z, held_out = z * stretch, np.flatnonzero(groups < 0)[::4]
    seen = np.delete(np.arange(len(z)), held_out) if len(z) > 1 else held_out
    small = [z[groups == each].mean(axis=0) for each in np.unique(groups[groups >= 0])]
    centres = np.vstack([group_means(z[seen], min(len(seen) // _ROWS_EACH, _CENTRES)), *small])
    amounts, middles, reaches = _ranges(rows, amounts)
    usual = Usual(
        cosine=np.array(cosine),
        columns=columns,
        medians=medians,
        spans=spans,
        stretch=stretch,
        centres=centres,
        axes=z[:0].T,
        limit=np.array(np.inf),
        amounts=amounts,
        middles=middles,
        reaches=reaches,
        texts=no_columns(),
    )
    if not len(columns) or len(z) < 2 * FEWEST_ROWS:
        return usual

    residuals = usual._residuals(rows)
    axes, dimensions = _whitening(residuals[seen])
    usual = replace(usual, axes=axes)
    squares = usual._squares(residuals[held_out]) + 1e-30
    median, most, nearly_all = np.quantile(squares, [0.5, 0.9, 0.98])
    # The fewer the dimensions in which rows stray, the longer the tail of their distances.
    far = residuals[held_out][squares >= most].astype(np.float64) ** 2 + 1e-30
    dimensions = min(dimensions, 3 * np.median(far.sum(axis=1) ** 2 / (far**2).sum(axis=1)))
    margin = (1 + (12 / dimensions) ** 1.5) ** 2
    limit = min(nearly_all * margin, 16 * most)  # or else a few strays would hide each other
    return replace(usual, limit=np.array(max(limit, 1.5 * median, 0.01 * z.var(axis=0).sum())))


def group_means(z: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` centres by k-means, each of five rows or more; or else the mean of all."""
    if count < 2 or not z.size:
        return z.mean(axis=0, keepdims=True)
    own = membership(closest(z, kmeans(z, count)))
    sizes = own.sum(axis=1)
    return ((own @ z)[sizes >= FEWEST_ROWS] / sizes[sizes >= FEWEST_ROWS, None]).astype(np.float32)


def _shared(values: np.ndarray, units: np.ndarray) -> np.ndarray:
    return np.bincount(units, values)[units] / np.bincount(units)[units]


def _whitening(residuals: np.ndarray) -> tuple[np.ndarray, float]:
    """`Usual.axes`, and the effective number of dimensions."""
    variances, axes = np.linalg.eigh((residuals.T @ residuals).astype(np.float64) / len(residuals))
    variances = variances.clip(0) + 1e-30
    dimensions = variances.sum() ** 2 / (variances @ variances)
    ridge = _SHRINKAGE * variances.mean()
    # With few rows, the lesser axes would tell of single ones. Those share one variance.
    lesser = max(len(variances) - len(residuals) // FEWEST_ROWS, 1)
    kept = 1 - (variances[:lesser].mean() + ridge) / (variances[lesser:] + ridge)
    return (axes[:, lesser:] * np.sqrt(kept.clip(0))).astype(np.float32), dimensions


def _ranges(rows: Rows, amounts: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The amounts that vary, their middles, and their reaches: wider for heavy tails, or many."""
    cells = dense_columns(rows, amounts)
    least, *_, most = _robust_quantiles(cells)
    kept = most > least
    middles, spans = (least / 2 + most / 2)[kept], (most - least)[kept]
    farthest = np.fmax.reduce(np.abs(cells[:, kept] - middles) / spans, axis=1, initial=1)
    *_, nearly_all = _robust_quantiles(farthest[:, None])
    return amounts[kept], middles, _FAR * spans * nearly_all


def _robust_quantiles(cells: np.ndarray) -> np.ndarray:
    """(5, columns) about the least, the 5%, 50% and 95% points, and the greatest of each column.

    Each is a mean of five values, and none takes in the four at either end.
    """
    ordered, counts = np.sort(cells, axis=0), np.sum(~np.isnan(cells), axis=0)  # blanks come last
    width = int(np.clip(len(cells) // 4, 1, FEWEST_ROWS))
    first, last = width - 1, counts - 2 * width + 1
    starts = (np.array([[0], [0.05], [0.5], [0.95], [1]]) * counts).astype(int).clip(first, last)
    found = sum(
        np.take_along_axis(ordered, starts.clip(0) + i, axis=0) / width for i in range(width)
    )
    return np.where(last >= first, found, 0)
