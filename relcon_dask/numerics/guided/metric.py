"""The map from a table's rows to the points that are clustered."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics.jit import kernel
from relcon_dask.numerics.rows import Rows


@dataclass(frozen=True)
class Metric:
    """point = (scaled kept columns − centre) @ projection, for c kept columns and d dimensions."""

    scaling: str  # "given", "standardised", "logs" or "ranks"
    columns: np.ndarray  # (c,) the kept columns, ascending
    knots: np.ndarray  # (c, q) values of each kept column; q is 0 unless it takes logs or ranks
    ranks: np.ndarray  # (c, q) what the knots map to: from 0 to 1, by rank or by log
    centre: np.ndarray  # (c,)
    projection: np.ndarray  # (c, d)
    unstretch: np.ndarray  # (d, d) takes points back to distances that no answer has shaped
    weights: np.ndarray  # (all columns,) each one's share in the spread of the points; sums to 1
    kind: str = "picked"  # how the triplets are read: "picked" or "odd_one_out"


def apply_metric(metric: Metric, rows: Rows) -> np.ndarray:
    """The float32 point of each row: bit for bit the same in whichever block the row comes."""
    points = np.empty((rows.shape[0], metric.projection.shape[1]), np.float32)
    projection = np.ascontiguousarray(metric.projection)
    step = max(2**21 // len(metric.columns), 1)
    for start in range(0, len(points), step):
        values = dense_columns(rows[start : start + step], metric.columns)
        if metric.knots.size:
            values = ranked(values, metric.knots, metric.ranks)
        _project(np.ascontiguousarray(values - metric.centre), projection, points[start:])
    return points


def dense_columns(rows: Rows, columns: np.ndarray) -> np.ndarray:
    """Some columns of a dense or sparse table, in float64."""
    kept = (
        rows.take(columns, axis=1) if isinstance(rows, np.ndarray) else rows[:, columns].toarray()
    )
    return np.asarray(kept, np.float64)


def ranked(values: np.ndarray, knots: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    """Each column's ranks or logs, interpolated between its knots."""
    return np.array([np.interp(*column) for column in zip(values.T, knots, ranks, strict=True)]).T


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
