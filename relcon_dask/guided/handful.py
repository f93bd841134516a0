"""The prior for a handful of compact segments, which decides where no level is clear-cut."""

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.fragments import centres
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.tree import SHAPE, Tree, wideness
from relcon_dask.numerics.jit import kernel


def handful_prior(tree: Tree, sample: Sample, config: Config) -> np.ndarray:
    """In nats, to add to `tree.prior`. A wide gap is worth ten or more, and so outweighs it.

    The exception is a lattice. Discrete columns leave a gap around each combination of their
    values, so a fine level forfeits its gap as far as its splits go by those columns.
    """
    points = sample.view.points
    fewest, most = config.handful
    counts, within = np.arange(len(tree.prior)), _within(tree, sample)
    too_few = np.maximum(np.log(fewest) - tree.entropy, 0) * within
    too_many = np.log(np.maximum(counts / most, 1))
    tightest = np.min([_within(each, sample) for each in sample.trees], axis=0)
    looseness = np.log((within + 1e-6) / (tightest + 1e-6)).clip(0)

    # In a plane, segments have all shapes, and even a faint gap is there to be seen.
    doubt = min(points.shape[1] / config.faint_gaps_from, 1)
    # But cutting a shapeless cloud into k parts leaves k^(−2/d) of its variance, or more.
    shapeless = np.minimum(within * counts ** (2 / points.shape[1]), 1) ** 2
    narrow = 1 - wideness(points.shape[1])  # or else the map equation is the better judge

    lattice = _lattice(tree, sample)
    dips = _dips(within, tightest, points.shape[1], most) * (shapeless < 1)
    bends = _elbows(within, points.shape[1]) + dips
    return SHAPE * bends / points.shape[1] * (1 - lattice) - (
        doubt * (config.too_few * too_few + config.too_loose * looseness * narrow)
        + config.too_many * too_many * np.maximum(np.maximum(doubt, shapeless) * narrow, lattice)
        + tree.prior.clip(0) * lattice * np.minimum(2 * too_many, 1)
    )


def _lattice(tree: Tree, sample: Sample) -> np.ndarray:
    """For each level, how far its last three splits go by discrete columns, or any by unrelated."""
    whole = _split_costs(tree, sample) + 1e-300
    discrete = _split_costs(tree, sample, sample.discrete) / whole
    unrelated = _split_costs(tree, sample, sample.unrelated) / whole
    last = np.convolve(discrete, np.ones(3) / 3)[: len(whole)]
    return np.maximum(last, np.maximum.accumulate(unrelated)).clip(max=1) ** 2


def _elbows(within: np.ndarray, dimensions: int) -> np.ndarray:
    """For each level, by how much even its least split outdoes that of a shapeless cloud.

    Halving one gains 2 (4^(1/d) − 1) times the variance that is left in a half. This finds the gaps
    that a graph can't: on a line it breaks by chance, and in a plane any cut crosses few links.
    """
    least = np.r_[0, 0, np.minimum.accumulate(-np.diff(within)[1:])]
    usual = 2 * (4 ** (1 / dimensions) - 1) * (within + 1e-6)
    return np.log(np.maximum(least * np.arange(len(within)) / usual, 1))


def _dips(within: np.ndarray, tightest: np.ndarray, dimensions: int, most: int) -> np.ndarray:
    """The same for over `most` groups that touch, where no single split stands out.

    The variance falls faster from half as many segments than over any doubling before, than it goes
    on to, and than in a cloud. The more splits bear that out, the less it is chance.
    """
    counts = np.arange(len(within))
    logs, least = np.log(within + 1e-6), np.log(tightest + 1e-6)
    fall = np.interp(counts / 2, counts, least) - logs
    earlier = np.maximum.accumulate(fall)[counts // 2]
    later = logs - np.interp(2 * counts, counts, logs, right=-np.inf)
    usual = np.maximum(earlier, later).clip(np.log(4) / dimensions)
    return (fall - usual).clip(0) * (np.sqrt(counts) - np.sqrt(most)).clip(0)


def _within(tree: Tree, sample: Sample) -> np.ndarray:
    """For each level, the share of the points' variance that lies within its segments."""
    mass, squares, *sums = sample.groups.moments.sum(axis=0)
    between = _split_costs(tree, sample)
    variance = max(squares - np.dot(sums, sums) / mass, between.sum(), 1e-300)
    return (1 - between.cumsum() / variance).clip(0)


def _split_costs(tree: Tree, sample: Sample, axes: np.ndarray | None = None) -> np.ndarray:
    """For each level, Ward's cost of the split that makes it, along some `axes` or all."""
    centre = centres(sample.groups.moments)
    if axes is not None:
        centre = centre @ axes.reshape(centre.shape[1], -1)
    centre = np.ascontiguousarray(centre)
    return np.r_[0, 0, _ward_costs(tree.merges, sample.groups.mass.copy(), centre)[::-1]]


@kernel
def _ward_costs(merges: np.ndarray, mass: np.ndarray, centre: np.ndarray) -> np.ndarray:
    costs = np.zeros(len(merges))
    for step in range(len(merges)):
        i, j = merges[step]
        share = mass[j] / (mass[i] + mass[j])
        for axis in range(centre.shape[1]):
            gap = centre[j, axis] - centre[i, axis]
            costs[step] += gap**2 * mass[i] * share
            centre[i, axis] += gap * share
        mass[i] += mass[j]
    return costs
