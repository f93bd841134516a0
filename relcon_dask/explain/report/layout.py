"""Where the marks of the map and of the merge tree go."""

from typing import NamedTuple

import numpy as np

from relcon_dask.explain.report.shortening import shown
from relcon_dask.explain.report.tsne import tsne
from relcon_dask.guided.metric import dense_columns
from relcon_dask.guided.tree import leaves_cut
from relcon_dask.results import Run

_MAP_POINTS = 1500
_CANDIDATES = 2**20
_AXES = 50
_FLAT = 0.999  # the share of the variance that two axes must hold to stand for all
_MOST_LEAVES = 48


class Map(NamedTuple):
    xy: np.ndarray  # (points, 2)
    labels: np.ndarray
    axes: tuple[str, ...]  # the columns on the axes, if they are the table's own
    caption: str
    names: dict[int, str]  # of the segments that were given one


def cluster_map(run: Run) -> Map:
    """A sample of rows in two dimensions. The labels play no part in where they go."""
    encoding = run.encoding
    if encoding.width <= 2 and not encoding.kinds:
        rows, values = run.sample()
        xy, names = dense_columns(values, np.arange(encoding.width)), encoding.columns
        how = "by the table's two columns"
        if encoding.width == 1:
            xy = np.c_[xy, np.random.default_rng(0).random(len(xy))]
            how = "along the table's one column, spread out at random from top to bottom"
        axes = tuple(shown(name, 60) for name in names)
        return _captioned(run, xy, run.labels[rows], how, near=_near(xy[:, : len(axes)]), axes=axes)

    rows = _map_rows(run)
    x = run["points"]["x"].take(run.point_of_row[rows], keep=False).astype(np.float64)
    labels, near = run.labels[rows], _near(x)
    space = "the learned metric" if run.is_guided else "the table"
    x -= x[near].mean(axis=0)
    x /= np.abs(x[near]).max() or 1
    if x[near].any():
        x = x @ _main_axes(x[near]).T
    x = np.pad(x, [(0, 0), (0, 2)])
    spread = x[near].var(axis=0)
    if spread[:2].sum() >= _FLAT * spread.sum() or len(x) < 30:
        how = f"on the two main axes of {space}"
        long, short = np.ptp(x[near, :2], axis=0)
        if 1e-4 * long < short < long / 8:  # any thinner is rounding, and best left as a line
            stretch = round(long / short / 2)
            x[:, 1] *= stretch
            how += f", with the upright one stretched {stretch:,} times"
        return _captioned(run, x[:, :2], labels, how, near=near)
    how = f"by t-SNE of {space}: close dots are alike, but the width of a gap means little"
    return _captioned(run, tsne(x.clip(-1e3, 1e3)), labels, how, near=np.ones_like(near))


def _main_axes(x: np.ndarray) -> np.ndarray:
    """(axes, columns) the first principal axes of centred points, by subspace iteration."""
    basis = np.random.default_rng(0).normal(size=(x.shape[1], min(_AXES, *x.shape)))
    for _ in range(3):
        basis = np.linalg.qr(x.T @ (x @ basis))[0]
    return np.linalg.svd(x @ basis, full_matrices=False)[2] @ basis.T


def _map_rows(run: Run) -> np.ndarray:
    """Distinct rows at random, but a few of each segment first, so that small ones show."""
    rows = np.random.default_rng(0).permutation(run.distinct_rows())[:_CANDIDATES]
    labels = run.labels[rows]
    order = np.argsort(labels, kind="stable")
    turn = np.empty(len(rows), np.int64)
    turn[order] = np.arange(len(rows)) - np.searchsorted(labels[order], labels[order])
    return rows[np.argsort(np.minimum(turn, 8), kind="stable")[:_MAP_POINTS]]


def _near(x: np.ndarray) -> np.ndarray:
    """Which points to draw: a few wild ones would squeeze the rest into a dot."""
    distance = np.abs(x - np.median(x, axis=0)).max(axis=1)
    return distance <= (20 * np.quantile(distance, 0.95, method="lower") or np.inf)


def _captioned(
    run: Run,
    xy: np.ndarray,
    labels: np.ndarray,
    how: str,
    *,
    near: np.ndarray,
    axes: tuple[str, ...] = (),
) -> Map:
    total, far = len(run.labels), int((~near).sum())
    which = "Every row" if len(xy) == total else f"{len(xy):,} of the {total:,} rows"
    off = f" Too far out to draw: {far:,}." if far else ""
    caption = f"{which}, {how}.{off}"
    return Map(xy[near], labels[near], axes=axes, caption=caption, names=run.given_names)


class Branch(NamedTuple):
    """A line from a node up to its parent. Levels count the segments that a cut would give."""

    x: float
    level: float
    parent_x: float
    parent_level: float
    cluster: int  # of most rows below it, or -1 above the cut


class Dendrogram(NamedTuple):
    branches: list[Branch]
    rows: np.ndarray  # in each leaf, from left to right
    clusters: np.ndarray  # of most of them
    cut: int


def merge_tree(run: Run) -> Dendrogram:
    """The top of the tree: the chosen cut and some finer levels, if there is room for them."""
    merges, cut = run["model"]["merges"].read(), len(np.unique(run.labels[run.labels >= 0]))
    count = min(len(merges) + 1, max(12, 2 * cut), _MOST_LEAVES)
    leaf = leaves_cut(merges, count)
    width = run.labels.max() + 2
    cells = leaf[run.fragment_of_row()] * width + run.labels + 1
    tally = np.bincount(cells, minlength=count * width).reshape(count, width)

    # Nodes are tuples of leaves, and each leaf knows the largest node that it is in so far.
    top: dict[int, tuple[int, ...]] = {i: (i,) for i in range(count)}
    joins = []
    for pair in leaf[merges[len(merges) + 1 - count :]]:
        left, right = sorted((top[i] for i in pair), key=lambda node: -tally[list(node)].sum())
        top |= dict.fromkeys(left + right, left + right)
        joins.append((left, right))

    order = list(top[0])
    places: dict[tuple[int, ...], tuple[float, float]]
    places = {(i,): (x, count + 0.5) for x, i in enumerate(order)}
    branches = []
    for step, (left, right) in enumerate(joins):
        level = count - step - 0.5
        middle = (places[left][0] + places[right][0]) / 2
        places[left + right] = middle, level
        for child in left, right:
            x, own_level = places[child]
            most = int(tally[list(child)].sum(axis=0).argmax()) - 1
            cluster = most if own_level > cut else -1
            branches.append(
                Branch(x, own_level, parent_x=middle, parent_level=level, cluster=cluster)
            )
    leaves = tally[order]
    return Dendrogram(
        branches, rows=leaves.sum(axis=1), clusters=leaves.argmax(axis=1) - 1, cut=cut
    )
