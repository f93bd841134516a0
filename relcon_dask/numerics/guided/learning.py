"""Candidate metrics: scalings of the columns, and maps learned from answers or from clusters."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from scipy.linalg import eigh

from relcon_dask.numerics.guided.likelihood import answer_weights
from relcon_dask.numerics.guided.metric import Metric, dense_columns, ranked
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

MAX_COLUMNS = 2000  # the most columns that are ever made dense
MAX_DIMENSIONS = 48
KNOTS = 33
FEW_ANSWERS = 200  # with fewer, columns are judged in blocks
PLAIN_COLUMNS = 3  # so few columns are coordinates: none is dropped or ranked


@dataclass(frozen=True)
class Scaled:
    """A sample under one scaling: values = (columns or their ranks − centre) / unit."""

    scaling: str
    width: int  # of the whole table
    columns: np.ndarray
    knots: np.ndarray
    ranks: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    values: np.ndarray  # (rows, columns) float32, with far outliers drawn in


def scalings(rows: Rows, answers: Answers) -> list[Scaled]:
    """The sample as given, and standardised or ranked where that makes a difference."""
    columns = _screen(rows, answers)
    values = dense_columns(rows, columns)
    ordered = np.sort(values.T, axis=1)
    tail = max(len(values) // 200, min(len(values) // 20, 3))
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    fence = np.where(high > low, high - low, np.inf)
    tame = np.clip(values, low - fence, high + fence)
    centre = tame.mean(axis=0)
    tame -= centre
    spread = np.sqrt(np.einsum("ij,ij->j", tame, tame) / len(tame))
    spread[spread == 0] = 1.0
    no_knots = np.empty((len(columns), 0))

    def linear(name: str, unit: np.ndarray) -> Scaled:
        scaled = (tame / unit).astype(np.float32)
        return Scaled(name, rows.shape[1], columns, no_knots, no_knots, centre, unit, scaled)

    found = [linear("given", np.full(len(columns), spread.max()))]
    if len(columns) <= PLAIN_COLUMNS and spread.max() < 10 * spread.min():
        return found
    standard = linear("standardised", spread)
    if spread.max() > 2 * spread.min():
        found.append(standard)
    squares = standard.values**2
    if len(columns) > PLAIN_COLUMNS and np.mean((squares**2).mean(axis=0) > 6) > 0.2:  # kurtosis
        found.append(_by_rank(values, ordered, columns, rows.shape[1]))
    return found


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


def is_drowned(table: Scaled) -> bool:
    """Whether a few columns in large units leave most of the others no say in any distance."""
    variance = table.values.var(axis=0, dtype=np.float64)
    heard = variance.sum() ** 2 / (variance @ variance)
    return bool(heard < min(4, len(variance) / 2) and variance.max() > 100 * np.median(variance))


def metric_from_answers(table: Scaled, answers: Answers) -> Metric:
    """Favour the columns and directions in which rows said to be alike are close."""
    weights, importance = answer_weights(answers), np.ones(len(table.columns))
    if len(importance) > PLAIN_COLUMNS:
        z = _column_evidence(table.values, answers)
        ample = len(z) <= len(weights) / 4  # enough answers for the linear map to do the rest
        if not ample and len(weights) < FEW_ANSWERS:
            z = _pooled(z, table.values)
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


def _column_evidence(values: np.ndarray, answers: Answers) -> np.ndarray:
    """Per column, a z-score of how much closer rows said to be alike are than unlike ones."""

    def apart(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.abs(values[first] - values[second])

    a, b, c = answers.triplets.T
    margins = [(apart(a, c) + apart(b, c)) / 2 - apart(a, b)]
    if len(answers.must_link) or len(answers.cannot_link):
        usual = apart(*np.random.default_rng(0).integers(len(values), size=(2, 1000))).mean(axis=0)
        margins += [usual - apart(*answers.must_link.T), apart(*answers.cannot_link.T) - usual]
    margin = np.vstack(margins) * answer_weights(answers)[:, None]
    noise = margin.std(axis=0) + 0.1 * np.abs(margin).mean(axis=0) + 1e-30
    return margin.mean(axis=0) / noise * np.sqrt(len(margin))


def _pooled(z: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each column's z-score, pooled with those of the columns that it is correlated with.

    The columns that carry one grouping go together, so a few answers can single them out as a
    block where no one of them stands out. Two scores are about as correlated as r² of the columns.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    shared = (unit.T @ unit) ** 2
    say = np.sqrt(np.maximum(shared - 2.5 * np.log(len(z)) / len(values), 0, dtype=np.float32))
    np.fill_diagonal(say, 0)
    np.fill_diagonal(say, say.max(axis=1) + 1e-3)
    return say @ z / np.sqrt(((say @ shared) * say).sum(axis=1) + 1e-30)


def _screen(rows: Rows, answers: Answers) -> np.ndarray:
    """The columns that vary; of too many, those the answers speak for and those that vary most."""
    low, high = rows.min(axis=0), rows.max(axis=0)
    if sparse.issparse(rows):
        low, high = low.toarray().ravel(), high.toarray().ravel()
    columns = np.flatnonzero(high > low)
    if len(columns) <= MAX_COLUMNS:
        return columns if len(columns) else np.zeros(1, np.int64)
    if not isinstance(
        rows, np.ndarray
    ):  # only a column that several rows use can describe a cluster
        used = np.bincount(rows.indices[rows.data != 0], minlength=rows.shape[1])[columns]
        columns = columns[used >= min(3, np.sort(used)[-MAX_COLUMNS])]
        rows = rows.tocsc()
    spread, evidence = [], []
    for part in np.array_split(columns, len(columns) // 500):
        values = dense_columns(rows, part)
        spread.append(values.std(axis=0))
        if len(answers.rows()):
            evidence.append(_column_evidence(values, answers))
    priority = np.concatenate(spread)
    if evidence:
        priority[np.argsort(-np.concatenate(evidence), kind="stable")[: MAX_COLUMNS // 2]] = np.inf
    return np.sort(columns[np.argsort(-priority, kind="stable")[:MAX_COLUMNS]])


def _by_rank(values: np.ndarray, ordered: np.ndarray, columns: np.ndarray, width: int) -> Scaled:
    knots = ordered[:, np.linspace(0, len(values) - 1, KNOTS).round().astype(int)]
    ranks = np.array(
        [
            column.searchsorted(at, "left") + column.searchsorted(at, "right")
            for column, at in zip(ordered, knots, strict=True)
        ]
    ) / (2 * len(values))
    values = ranked(values, knots, ranks)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    unit = np.maximum(spread, 0.1)  # a rare yes/no column must not make its few rows outliers
    scaled = np.ascontiguousarray((values - centre) / unit, np.float32)
    return Scaled("ranks", width, columns, knots, ranks, centre, unit, scaled)
