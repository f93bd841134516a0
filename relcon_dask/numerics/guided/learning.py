"""Candidate metrics: plain distances, and maps learned from answers or from clusters."""

from dataclasses import replace

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from relcon_dask.numerics.guided.columns import column_evidence, pooled
from relcon_dask.numerics.guided.likelihood import answer_weights
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.guided.scaling import PLAIN_COLUMNS, Scaled
from relcon_dask.params import Answers

MAX_DIMENSIONS = 48
FEW_ANSWERS = 200  # with fewer, columns are judged in blocks


def plain_metric(table: Scaled) -> Metric:
    """Distances as they are, along the principal axes if there are too many columns."""
    return _metric(table, np.ones(len(table.columns)), None)


def metrics_beneath(table: Scaled) -> list[Metric]:
    """The plain metric less its leading axes, if they stand out: they may hide another grouping."""
    axes = _principal_axes(table.values)
    points = table.values @ axes
    spreads, turn = np.linalg.eigh(points.T @ points)
    steps = np.flatnonzero(spreads[3:] > 1.5 * spreads[2:-1])
    steps = steps[spreads[steps + 2] > 1e-3 * spreads[-1]]
    if not len(steps):
        return []
    return [_finished(table, np.arange(len(axes)), axes @ turn[:, : steps[-1] + 3])]


def seen_in(table: Scaled, metric: Metric, points: np.ndarray) -> Metric:
    """The metric, with the `unstretch` that takes its `points` closest to `table`'s distances."""
    back = np.linalg.lstsq(points - points.mean(axis=0), table.values, rcond=1e-5)[0]
    spread, axes = np.linalg.eigh(back.astype(np.float64) @ back.T)
    share = spread / (spread.max() or 1.0)
    return replace(metric, unstretch=axes * np.sqrt(np.maximum(share, 1e-12)))


def metric_from_answers(table: Scaled, answers: Answers) -> Metric:
    """Favour the columns and directions in which rows said to be alike are close."""
    weights, importance = answer_weights(answers), np.ones(len(table.columns))
    if len(importance) > PLAIN_COLUMNS:
        z = column_evidence(table.values, answers)
        ample = len(z) <= len(weights) / 4  # enough answers for the linear map to do the rest
        if not ample and len(weights) < FEW_ANSWERS:
            z = pooled(z, table.values)
        importance = np.maximum(z - min(np.sqrt(np.log(len(z))), z.max() / 2), 0)
        if ample:
            importance = np.sqrt(importance + 1e-3 * importance.max())
    a, b = np.vstack([answers.triplets[:, :2], answers.must_link]).T
    scatter = (table.values[a] - table.values[b]) * np.sqrt(weights[: len(a), None] / 2)
    return _metric(table, importance, scatter)


def metric_from_clusters(table: Scaled, labels: np.ndarray) -> Metric:
    """Favour the columns and directions that tell clusters apart, as discriminant analysis does."""
    member = sparse.csr_array((np.ones(len(labels), np.float32), (labels, np.arange(len(labels)))))
    means = (member @ table.values) / np.maximum(member.sum(axis=1), 1)[:, None]
    scatter = table.values - means[labels]
    importance = np.ones(len(table.columns))
    if len(importance) > PLAIN_COLUMNS:
        explained = 1 - (scatter**2).sum(axis=0) / ((table.values**2).sum(axis=0) + 1e-30)
        by_luck = (len(means) + 3 * np.log(len(importance))) / len(labels)
        importance = np.sqrt(np.maximum(explained - max(by_luck, 0.05 * explained.max()), 0))
    return _metric(table, importance, scatter)


def _metric(table: Scaled, importance: np.ndarray, scatter: np.ndarray | None) -> Metric:
    """Weigh squared columns by `importance`, then even out `scatter`: deviations within classes."""
    if not importance.any():
        importance = np.ones(len(importance))
    kept = np.flatnonzero(importance)
    values, stretch = table.values[:, kept], np.sqrt(importance[kept]).astype(np.float32)
    projection = stretch[:, None] * _principal_axes(values * stretch)
    if scatter is not None and len(scatter):
        projection = projection @ _discriminant(values @ projection, scatter[:, kept] @ projection)
    return _finished(table, kept, projection)


def _finished(table: Scaled, kept: np.ndarray, projection: np.ndarray) -> Metric:
    """The metric that applies `projection` to the `kept` columns, scaled to a spread of 1."""
    values = table.values[:, kept]
    projection = projection / (np.sqrt(np.mean((values @ projection) ** 2)) or 1.0)
    share = np.zeros(table.width)
    share[table.columns[kept]] = (projection**2).sum(axis=1) * (values**2).mean(axis=0) + 1e-300
    spread, axes = np.linalg.eigh(projection.T @ projection)
    return Metric(
        table.scaling,
        table.columns[kept],
        table.knots[kept],
        table.ranks[kept],
        table.centre[kept],
        projection / table.unit[kept, None],
        axes / np.sqrt(np.maximum(spread / spread.max(), 1e-8)),
        share / share.sum(),
    )


def _principal_axes(values: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span most of the spread, by seeded subspace iteration."""
    if values.shape[1] <= MAX_DIMENSIONS:
        return np.eye(values.shape[1])
    axes = np.random.default_rng(0).normal(size=(values.shape[1], MAX_DIMENSIONS + 16))
    for _ in range(3):
        axes = np.linalg.qr(values.T @ (values @ axes.astype(np.float32)))[0]
    inside = (values @ axes).astype(np.float64)
    return axes @ np.linalg.eigh(inside.T @ inside)[1][:, : -MAX_DIMENSIONS - 1 : -1]


def _discriminant(points: np.ndarray, scatter: np.ndarray) -> np.ndarray:
    """Whiten the scatter, then shrink the directions in which it is as large as all the spread."""
    dims, total = points.shape[1], points.T @ points / len(points)
    within, doubt = scatter.T @ scatter / len(scatter), max(dims / (dims + len(scatter)), 0.01)
    level = max(np.trace(within), 1e-4 * np.trace(total), 1e-30) / dims
    ratio, axes = eigh(total, (1 - doubt) * within + doubt * level * np.eye(dims))
    return axes * np.sqrt(np.maximum(1 - 0.9 / np.maximum(ratio, 1e-9), 0.02))
