"""The metric: a scaling, a weight for each column and a linear map, chosen on held-out answers."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy
from scipy.special import expit

from relcon_dask.guided.comparisons import closeness
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import NO_ROW, Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.islands import LARGEST
from relcon_dask.guided.layout import BLANK, ITEM, Layout
from relcon_dask.guided.linking import unlinked
from relcon_dask.guided.scaling import Scaled
from relcon_dask.guided.slips import with_slips

FOLDS = 4
DIMENSIONS = 48, 128  # the fewest and the most principal axes that a wide table keeps


class Learned(NamedTuple):
    table: Scaled
    projection: np.ndarray  # (columns, d); its row is 0 for a column that is dropped
    optimism: float  # in nats: how much better it fits the answers than it predicts them


class Triplets(NamedTuple):
    """Answers of any kind as triplets. Each is predicted from those in other folds."""

    rows: np.ndarray
    weights: np.ndarray
    folds: np.ndarray  # (T, 3) the fold of the answer behind each of its rows


def as_triplets(evidence: Evidence, linked: Examples, n_rows: int, most: int) -> Triplets:
    """At `most` so many, from answers of any kind.

    An interview shows the same rows again and again, so its comparisons can't be held out singly.
    They come as the `linked` sets that they have built.
    """
    rng, loose = np.random.default_rng(0), evidence.only(unlinked(evidence, linked))
    parts = [
        _from_comparisons(loose.only(loose.names < 0).distinct(), n_rows, rng),
        _from_examples(Examples.of(evidence), rng),
        _from_examples(linked, rng),
    ]
    return Triplets(*(np.concatenate(each)[:most] for each in zip(*parts, strict=True)))


def _from_comparisons(evidence: Evidence, n_rows: int, rng: np.random.Generator) -> Triplets:
    """A pair gets a random third row."""
    rows, kinds = evidence.rows.copy(), evidence.kinds
    open_ended = (rows[:, 2] == NO_ROW) | (kinds == "all alike")
    rows[open_ended, 2] = rng.integers(n_rows, size=open_ended.sum())
    rows[kinds == "cannot link"] = rows[kinds == "cannot link"][:, [0, 2, 1]]
    used = rng.permutation(np.flatnonzero(kinds != "all different"))
    folds = np.repeat(np.arange(len(used))[:, None] % FOLDS, 3, axis=1)
    return Triplets(rows[used], evidence.relative_weights()[used], folds)


def _from_examples(examples: Examples, rng: np.random.Generator) -> Triplets:
    """An example meets some of its own label and of others."""
    labels, times = examples.labels, 8
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    a = rng.permutation(np.tile(np.arange(len(labels)), times))
    b = order[np.cumsum(sizes)[labels[a]] - 1 - rng.integers(sizes[labels[a]])]
    c = rng.integers(len(labels), size=len(a))
    made = np.c_[a, b, c][(a != b) & (labels[a] != labels[c])]
    return Triplets(examples.rows[made], np.full(len(made), 0.5 / times), made % FOLDS)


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
    how = layout, begins, _pooling(plain.values[:, begins]), triplets, config
    weighed = [(*_weigh_columns(table.values, *how), table) for table in tables]
    _, optimism, importance, table = max(
        weighed, key=lambda w: w[0] - config.gain * (w[3] is not plain)
    )
    if table is not plain or not np.array_equal(importance, usual):
        importance = np.maximum(importance, importance.max() * _unseen(cells, triplets))
        projection = _weighted_axes(table.values, importance, layout.matters, config)
        found.append(Learned(table, projection, optimism + config.gain))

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
    reach = np.quantile(beyond, 1 - 0.75 * LARGEST, axis=0)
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
) -> tuple[float, float, np.ndarray]:
    """The held-out score, the optimism and the value of the best option. The first is no change.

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
    return scores[best], optimism[best], fitted[best]


def _weigh_columns(
    values: np.ndarray,
    layout: Layout,
    begins: np.ndarray,
    pool: np.ndarray,
    triplets: Triplets,
    config: Config,
) -> tuple[float, float, np.ndarray]:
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
        z = _z_scores(margins[train], triplets.weights[train])
        found = [_usual_weights(layout)[begins]]
        for each in z, pool @ z:
            excess = np.maximum(each - min(np.sqrt(np.log(len(z))), each.max() / 2), 0)
            found.append((excess if excess.any() else found[0]).astype(np.float32))
        return [weights * factor for weights in found for factor in factors]

    score, optimism, best = _best(
        triplets, config, options, lambda weights, test: squares[:, test] @ weights
    )
    return score, optimism, best[np.cumsum(begins) - 1]


def telling(values: np.ndarray, triplets: Triplets) -> np.ndarray:
    """For each column, a z-score of how much closer rows said to be alike are than unlike ones."""
    a, b, c = values[triplets.rows.T]
    margins = np.nan_to_num((np.abs(a - c) + np.abs(b - c)) / 2 - np.abs(a - b))
    return _z_scores(margins, triplets.weights)


def _z_scores(margins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, how surely its (T, columns) `margins` are above 0."""
    count = max(len(margins), 1)
    spread = np.sqrt(((margins - margins.sum(axis=0) / count) ** 2).sum(axis=0) / count)
    noise = spread + 0.1 * np.abs(margins).sum(axis=0) / count + 1e-30
    return weights @ margins / noise / np.sqrt(weights.sum() + 1e-30)


def _pooling(values: np.ndarray) -> np.ndarray:
    """The matrix that pools each column's z-score with those of the columns it is correlated with.

    The columns that carry one grouping go together, so a few answers can single them out as a
    block where no one of them stands out. Two scores are about as correlated as r² of the columns.
    """
    unit = values / (np.linalg.norm(values, axis=0) + 1e-30)
    shared = (unit.T @ unit) ** 2
    by_chance = 2.5 * np.log(len(shared)) / len(values)
    say = np.sqrt(np.maximum(shared - by_chance, 0, dtype=np.float32))
    np.fill_diagonal(say, 0)
    np.fill_diagonal(say, say.max(axis=1) + 1e-3)
    return say / np.sqrt(((say @ shared) * say).sum(axis=1, keepdims=True) + 1e-30)


def _discriminate(
    points: np.ndarray, triplets: Triplets, config: Config
) -> tuple[float, float, np.ndarray]:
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
            slope = 2 * (near.T @ (push * p) - far.T @ (push * q) + config.stiffness * away)
            return weights @ np.logaddexp(0, margin) + config.stiffness * (
                away**2
            ).sum(), slope.ravel()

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
