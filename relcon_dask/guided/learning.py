"""The metric: a scaling, a weight for each column and a linear map, chosen on held-out answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit

from relcon_dask.guided.comparisons import closeness
from relcon_dask.guided.config import FOLDS, Config
from relcon_dask.guided.islands import LARGEST_ISLAND
from relcon_dask.guided.layout import BLANK, ITEM, Layout
from relcon_dask.guided.scaling import Scaled
from relcon_dask.guided.slips import with_slips
from relcon_dask.guided.triplets import Triplets, z_scores

DIMENSIONS = 48, 128  # the fewest and the most principal axes that a wide table keeps


class Learned(NamedTuple):
    table: Scaled
    projection: np.ndarray  # (columns, d); its row is 0 for a column that is dropped
    optimism: float  # in nats: how much better it fits the answers than it predicts them


class _Option(NamedTuple):
    score: float  # on held-out answers
    optimism: float
    value: np.ndarray  # the columns' weights, or a linear map


def learn(
    cells: np.ndarray, tables: list[Scaled], layout: Layout, triplets: Triplets, config: Config
) -> list[Learned]:
    """The first of `tables` with its usual weights, and the changes to it that predict better.

    Those are another table or other weights for the columns, and a linear map of either. The
    tables are scalings of the `cells`.
    """
    plain, usual = tables[0], _usual_weights(layout)
    found = [Learned(plain, _weighted_axes(plain.values, usual, layout.matters, config), 0.0)]
    if len(triplets.rows) < 2 * FOLDS:
        return found

    begins = (layout.roles != ITEM) | (np.diff(layout.origins, prepend=-1) > 0)
    pooling = _pooling(plain.values[:, begins])
    weighed = [
        _weigh_columns(each.values, layout, begins, pooling, triplets, config) for each in tables
    ]
    # Any scaling but the first must pay for the change.
    scores = [weighed[0].score, *(each.score - config.gain for each in weighed[1:])]
    best = scores.index(max(scores))
    table, importance = tables[best], weighed[best].value
    if table is not plain or not np.array_equal(importance, usual):
        importance = np.maximum(importance, importance.max() * _unseen(cells, triplets))
        projection = _weighted_axes(table.values, importance, layout.matters, config)
        found.append(Learned(table, projection, weighed[best].optimism + config.gain))

    mapped = []
    for start in found:
        points = start.table.values @ start.projection.astype(np.float32)
        _, more, turn = _discriminate(points, triplets, config)
        if not np.array_equal(turn, np.eye(len(turn))):
            mapped.append(Learned(start.table, start.projection @ turn, start.optimism + more))
    return found + mapped


def _unseen(cells: np.ndarray, triplets: Triplets) -> np.ndarray:
    """Flags for the columns that set apart a group with no answered row, such as a new one.

    The answers can't speak against those. The group lies far beyond the range of the answered rows
    and, unlike a tail, has next to none on the way to it. An island needs no help from the metric.
    """
    seen = cells[np.unique(triplets.rows)]
    low, high = np.fmin.reduce(seen), np.fmax.reduce(seen)
    beyond = np.nan_to_num(np.maximum(low - cells, cells - high))
    reach = np.quantile(beyond, 1 - 0.75 * LARGEST_ISLAND, axis=0)
    there, on_the_way = ((beyond > share * reach).sum(axis=0) for share in (1 / 2, 1 / 4))
    return (high > low) & (reach > 2 * (high - low)) & (there > 0.9 * on_the_way)


def _usual_weights(layout: Layout) -> np.ndarray:
    """Cells are often blank by chance, so that counts only if the answers say so."""
    return (layout.roles != BLANK).astype(np.float32)


def _weighted_axes(
    values: np.ndarray, importance: np.ndarray, matters: np.ndarray, config: Config
) -> np.ndarray:
    """`Learned.projection`. The columns that are said to matter get at least half the variance."""
    if matters.any():
        variance = values.var(axis=0)
        others = variance[~matters] @ importance[~matters]
        importance = np.maximum(importance, matters * others / (variance @ matters + 1e-30))
    kept, stretch = importance > 0, np.sqrt(importance, dtype=np.float32)
    axes = principal_axes(values[:, kept] * stretch[kept], config.kept_spread)
    projection = np.zeros((len(kept), axes.shape[1]))
    projection[kept] = stretch[kept, None] * axes
    return projection


def _best(
    triplets: Triplets,
    config: Config,
    options: Callable[[np.ndarray], list[np.ndarray]],
    sides: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> _Option:
    """The best of some options, of which the first is no change.

    options(train) fits each to some triplets, and sides(option, test) measures others under it.
    """

    def score(lengths: np.ndarray) -> float:
        return float(
            with_slips(np.concatenate(closeness(lengths)), triplets.weights[:, None]).max()
        )

    everyone = np.ones(len(triplets.rows), bool)
    fitted = options(everyone)
    held_out = np.empty((len(fitted), 3, len(everyone)))
    for fold in range(FOLDS):
        test = triplets.folds[:, 0] == fold
        train = (triplets.folds != fold).all(axis=1)
        for lengths, option in zip(held_out, options(train), strict=True):
            lengths[:, test] = sides(option, test)
    scores = np.array([score(lengths) for lengths in held_out])
    optimism = np.maximum([score(sides(option, everyone)) for option in fitted] - scores, 0)
    optimism[0] = 0
    scores[1:] -= config.gain + config.optimism / 2 * optimism[1:]
    best = scores.argmax()
    return _Option(scores[best], optimism[best], fitted[best])


def _weigh_columns(
    values: np.ndarray,
    layout: Layout,
    begins: np.ndarray,
    pooling: np.ndarray,
    triplets: Triplets,
    config: Config,
) -> _Option:
    """An embedding is one column, which `begins` at its first item. It may also be turned down."""
    is_item = layout.roles == ITEM
    a, b, c = values[triplets.rows.T]
    squares = np.array([a - b, a - c, b - c]) ** 2
    if is_item.any():
        squares = np.add.reduceat(squares, np.flatnonzero(begins), axis=2)
    gaps = np.sqrt(squares)
    margins = (gaps[1] + gaps[2]) / 2 - gaps[0]
    shares = config.embedding_shares if is_item.any() else [1.0]
    factors = [np.where(is_item[begins], share, 1).astype(np.float32) for share in shares]

    def options(train: np.ndarray) -> list[np.ndarray]:
        z = z_scores(margins[train], triplets.weights[train])
        found = [_usual_weights(layout)[begins]]
        for each in z, pooling @ z:
            excess = np.maximum(each - min(np.sqrt(np.log(len(z))), each.max() / 2), 0)
            found.append((excess if excess.any() else found[0]).astype(np.float32))
        return [weights * factor for weights in found for factor in factors]

    best = _best(triplets, config, options, lambda weights, test: squares[:, test] @ weights)
    return best._replace(value=best.value[np.cumsum(begins) - 1])


def _pooling(values: np.ndarray) -> np.ndarray:
    """The matrix that pools each column's z-score with those of the columns it is correlated with.

    The columns that carry one grouping go together, so a few answers can single them out as a
    block where no one of them stands out. Two scores are about as correlated as r² of the columns.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    shared = (unit.T @ unit) ** 2
    by_chance = 2.5 * np.log(len(shared)) / len(values)
    weight = np.sqrt(np.maximum(shared - by_chance, 0, dtype=np.float32))
    np.fill_diagonal(weight, 0)
    np.fill_diagonal(weight, weight.max(axis=1) + 1e-3)
    return weight / np.sqrt(((weight @ shared) * weight).sum(axis=1, keepdims=True) + 1e-30)


def _discriminate(points: np.ndarray, triplets: Triplets, config: Config) -> _Option:
    """A linear map, held near the identity, under which a is nearer to b than to c."""
    a, b, c = points[triplets.rows.T] / (np.sqrt(points.var(axis=0).sum()) + 1e-30)
    sides, same = np.array([a - b, a - c, b - c]), np.eye(points.shape[1], dtype=np.float32)

    def fitted(train: np.ndarray) -> np.ndarray:
        near, far = sides[0, train], sides[1, train]
        weights = triplets.weights[train].astype(np.float32)

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            turn = flat.reshape(same.shape).astype(np.float32)
            p, q, away = near @ turn, far @ turn, turn - same
            margin = np.einsum("ij,ij->i", p, p) - np.einsum("ij,ij->i", q, q)
            push = (weights * expit(margin))[:, None]
            slope = 2 * (near.T @ (push * p) - far.T @ (push * q) + config.stiffness * away)
            penalty = config.stiffness * (away**2).sum()
            return weights @ np.logaddexp(0, margin) + penalty, slope.ravel()

        options = {"maxiter": 10, "maxcor": 4, "ftol": 1e-4}
        found = scipy.optimize.minimize(
            loss, same.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return found.x.reshape(same.shape).astype(np.float32)

    def options(train: np.ndarray) -> list[np.ndarray]:
        return [same, fitted(train)]

    return _best(
        triplets, config, options, lambda turn, test: ((sides[:, test] @ turn) ** 2).sum(axis=2)
    )


def principal_axes(values: np.ndarray, kept_spread: float) -> np.ndarray:
    """Orthonormal columns that span most of the spread, by seeded subspace iteration."""
    fewest, most = DIMENSIONS
    if values.shape[1] <= fewest:
        return np.eye(values.shape[1])
    axes = np.random.default_rng(0).normal(size=(values.shape[1], most + 16)).astype(np.float32)
    for _ in range(3):
        axes = np.linalg.qr(values.T @ (values @ axes))[0]
    inside = values @ axes
    spreads, turn = np.linalg.eigh((inside.T @ inside).astype(np.float64))
    wanted = kept_spread * np.einsum("ij,ij->", values, values, dtype=np.float64)
    count = np.clip(np.searchsorted(np.cumsum(spreads[::-1]), wanted) + 1, fewest, most)
    return axes @ turn[:, : -count - 1 : -1]
