"""The metric: a scaling, a weight for each column and a linear map, chosen on held-out answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit

from relcon_dask.guided.likelihood import (
    ALL_ALIKE,
    CANNOT_LINK,
    NO_ROW,
    NOT_SAME,
    Evidence,
    closeness,
    with_slips,
)
from relcon_dask.guided.scaling import Scaled

FOLDS = 4
LEAK = 0.2
CHANGE = 3.0  # nats that each change to the plain metric must gain
STIFFNESS = 4.0  # nats for a unit of squared change in the linear map
KEPT_SPREAD = 0.9  # of a wide table, on its principal axes
DIMENSIONS = 48, 128  # the fewest and the most of those axes
_MOST_TRIPLETS = 2000


class Learned(NamedTuple):
    table: Scaled
    projection: np.ndarray  # (columns, d); its row is 0 for a column that is dropped
    optimism: float  # in nats: how much better it fits the answers than it predicts them


class Triplets(NamedTuple):
    """Answers of any kind as triplets. Each is predicted from those in other folds."""

    rows: np.ndarray
    weights: np.ndarray
    folds: np.ndarray  # (T, 3) the fold of the answer behind each of its rows


def as_triplets(evidence: Evidence, n_rows: int) -> Triplets:
    """A pair gets a random third row. An example meets some of its own name and of others."""
    rng, rows, kinds = np.random.default_rng(0), evidence.rows.copy(), evidence.kinds
    open_ended = (rows[:, 2] == NO_ROW) | (kinds == ALL_ALIKE)
    rows[open_ended, 2] = rng.integers(n_rows, size=open_ended.sum())
    apart = np.isin(kinds, (CANNOT_LINK, NOT_SAME))
    rows[apart] = rows[apart][:, [0, 2, 1]]
    used = rng.permutation(
        np.flatnonzero((kinds <= ALL_ALIKE) | (rows[:, 2] != evidence.rows[:, 2]))
    )
    folds = np.repeat(np.arange(len(used))[:, None] % FOLDS, 3, axis=1)
    rows, weights, names = rows[used], evidence.weights[used], evidence.names
    if len(names):
        order, sizes, times = np.argsort(names, kind="stable"), np.bincount(names), 8
        a = rng.permutation(np.tile(np.arange(len(names)), times))
        b = order[np.cumsum(sizes)[names[a]] - 1 - rng.integers(sizes[names[a]])]
        c = rng.integers(len(names), size=len(a))
        made = np.c_[a, b, c][(a != b) & (names[a] != names[c])]
        rows, folds = np.r_[rows, evidence.examples[made]], np.r_[folds, made % FOLDS]
        weights = np.r_[weights, np.full(len(made), 0.5 / times)]
    return Triplets(rows[:_MOST_TRIPLETS], weights[:_MOST_TRIPLETS], folds[:_MOST_TRIPLETS])


def learn(tables: list[Scaled], triplets: Triplets) -> list[Learned]:
    """The first of `tables` with all its columns; and a reweighted one, if that predicts better."""
    plain = tables[0]
    unchanged = Learned(plain, principal_axes(plain.values), 0.0)
    if len(triplets.rows) < 2 * FOLDS:
        return [unchanged]

    def mapped(start: Learned) -> tuple[float, Learned]:
        points = start.table.values @ start.projection.astype(np.float32)
        score, more, turn = _discriminate(points, triplets)
        turned = Learned(start.table, start.projection @ turn, start.optimism + more)
        return score - start.optimism, turned

    weighed = [(*_weigh_columns(table.values, triplets), table) for table in tables]
    _, optimism, importance, table = max(weighed, key=lambda w: w[0] - CHANGE * (w[3] is not plain))
    score, learned = mapped(unchanged)
    if table is plain and not np.ptp(importance):
        return [learned]
    kept, stretch = importance > 0, np.sqrt(importance, dtype=np.float32)
    axes = stretch[kept, None] * principal_axes(table.values[:, kept] * stretch[kept])
    projection = np.zeros((len(kept), axes.shape[1]))
    projection[kept] = axes
    rival_score, rival = mapped(Learned(table, projection, optimism + CHANGE))
    return [learned, rival] if rival_score > score else [learned]


def _best(
    triplets: Triplets,
    options: Callable[[np.ndarray], list[np.ndarray]],
    sides: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> tuple[float, float, np.ndarray]:
    """The held-out score, the optimism and the value of the best option. The first is no change.

    options(train) fits each to some triplets, and sides(option, test) measures others under it.
    """

    def score(lengths: np.ndarray) -> float:
        return with_slips(np.concatenate(closeness(lengths)), triplets.weights)[0]

    everyone = np.ones(len(triplets.rows), bool)
    fitted = options(everyone)
    held_out = np.empty((len(fitted), 3, len(everyone)))
    for fold in range(FOLDS):
        test = triplets.folds[:, 0] == fold
        train = (triplets.folds != fold).all(axis=1)
        for lengths, option in zip(
            held_out, options(train) if train.any() else fitted[:1] * len(fitted), strict=True
        ):
            lengths[:, test] = sides(option, test)
    scores = np.array([score(lengths) for lengths in held_out])
    optimism = np.maximum([score(sides(option, everyone)) for option in fitted] - scores, 0)
    optimism[0] = 0
    best = int(
        np.argmax(scores := scores - CHANGE * (np.arange(len(scores)) > 0) - LEAK * optimism)
    )
    return scores[best], optimism[best], fitted[best]


def _weigh_columns(values: np.ndarray, triplets: Triplets) -> tuple[float, float, np.ndarray]:
    a, b, c = values[triplets.rows.T]
    gaps = np.abs([a - b, a - c, b - c])
    margins, squares, pool = (gaps[1] + gaps[2]) / 2 - gaps[0], gaps**2, _pooling(values)

    def options(train: np.ndarray) -> list[np.ndarray]:
        z = _z_scores(margins[train], triplets.weights[train])
        found = [np.ones(len(z), np.float32)]
        for each in z, pool @ z:
            excess = np.maximum(each - min(np.sqrt(np.log(len(z))), each.max() / 2), 0)
            found.append((excess if excess.any() else found[0]).astype(np.float32))
        return found

    return _best(triplets, options, lambda weights, test: squares[:, test] @ weights)


def telling(values: np.ndarray, triplets: Triplets) -> np.ndarray:
    """For each column, a z-score of how much closer rows said to be alike are than unlike ones."""
    a, b, c = values[triplets.rows.T]
    margins = np.nan_to_num((np.abs(a - c) + np.abs(b - c)) / 2 - np.abs(a - b))
    return _z_scores(margins, triplets.weights)


def _z_scores(margins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, how surely its (T, columns) `margins` are above 0."""
    noise = margins.std(axis=0) + 0.1 * np.abs(margins).mean(axis=0) + 1e-30
    return weights @ margins / noise / np.sqrt(weights.sum())


def _pooling(values: np.ndarray) -> np.ndarray:
    """The matrix that pools each column's z-score with those of the columns it is correlated with.

    The columns that carry one grouping go together, so a few answers can single them out as a
    block where no one of them stands out. Two scores are about as correlated as r² of the columns.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    shared = (unit.T @ unit) ** 2
    by_luck = 2.5 * np.log(len(shared)) / len(values)
    say = np.sqrt(np.maximum(shared - by_luck, 0, dtype=np.float32))
    np.fill_diagonal(say, 0)
    np.fill_diagonal(say, say.max(axis=1) + 1e-3)
    return say / np.sqrt(((say @ shared) * say).sum(axis=1, keepdims=True) + 1e-30)


def _discriminate(points: np.ndarray, triplets: Triplets) -> tuple[float, float, np.ndarray]:
    """A linear map, held near the identity, under which a is nearer to b than to c."""
    a, b, c = points[triplets.rows.T] / (np.sqrt(points.var(axis=0).sum()) + 1e-30)
    sides, same = np.array([a - b, a - c, b - c]), np.eye(points.shape[1], dtype=np.float32)

    def fitted(train: np.ndarray) -> np.ndarray:
        near, far, weights = (
            sides[0, train],
            sides[1, train],
            triplets.weights[train].astype(np.float32),
        )

        def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
            turn = flat.reshape(same.shape).astype(np.float32)
            p, q, away = near @ turn, far @ turn, turn - same
            margin = np.einsum("ij,ij->i", p, p) - np.einsum("ij,ij->i", q, q)
            push = (weights * expit(margin))[:, None]
            slope = 2 * (near.T @ (push * p) - far.T @ (push * q) + STIFFNESS * away)
            return weights @ np.logaddexp(0, margin) + STIFFNESS * (away**2).sum(), slope.ravel()

        options = {"maxiter": 10, "maxcor": 4, "ftol": 1e-4}
        found = scipy.optimize.minimize(
            loss, same.ravel(), jac=True, method="L-BFGS-B", options=options
        )
        return found.x.reshape(same.shape).astype(np.float32)

    def options(train: np.ndarray) -> list[np.ndarray]:
        return [same, fitted(train)]

    return _best(triplets, options, lambda turn, test: ((sides[:, test] @ turn) ** 2).sum(axis=2))


def principal_axes(values: np.ndarray) -> np.ndarray:
    """Orthonormal columns that span most of the spread, by seeded subspace iteration."""
    fewest, most = DIMENSIONS
    if values.shape[1] <= fewest:
        return np.eye(values.shape[1])
    axes = np.random.default_rng(0).normal(size=(values.shape[1], most + 16)).astype(np.float32)
    for _ in range(3):
        axes = np.linalg.qr(values.T @ (values @ axes))[0]
    inside = values @ axes
    spreads, turn = np.linalg.eigh((inside.T @ inside).astype(np.float64))
    wanted = KEPT_SPREAD * np.einsum("ij,ij->", values, values, dtype=np.float64)
    count = np.clip(np.searchsorted(np.cumsum(spreads[::-1]), wanted) + 1, fewest, most)
    return axes @ turn[:, : -count - 1 : -1]
