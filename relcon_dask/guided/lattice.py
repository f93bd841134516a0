"""Discrete columns, which leave a gap around each combination of their values."""

import numpy as np

from relcon_dask.guided import fragments, graph
from relcon_dask.guided.tree import Tree, plain_trees
from relcon_dask.numerics.nearest import batch, exact_neighbors, nearest_among


def discrete_axes(values: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """(d, d) takes the difference between two points to the part that discrete columns make.

    Its columns are orthogonal, and the squared length of each is how discrete that direction is.
    """
    basis, _, turn = np.linalg.svd(projection, full_matrices=False)
    rotation = basis @ turn
    shares, axes = np.linalg.eigh((rotation.T * _discreteness(values)) @ rotation)
    return axes * np.sqrt(shares.clip(0))


def _discreteness(values: np.ndarray) -> np.ndarray:
    """For each column, from 0 to 1: whether it parts the rows among a few common values."""
    ordered = np.sort(values.T)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    shares = np.diff(starts, append=ordered.size) / len(values)
    first = np.flatnonzero(starts % len(values) == 0)
    same, commonest = np.add.reduceat(shares**2, first), np.maximum.reduceat(shares, first)
    return np.minimum(5 * same, 1) * np.minimum(10 * (1 - commonest), 1)


def trees_of_amounts(
    points: np.ndarray, mass: np.ndarray, groups: fragments.Summary, discrete: np.ndarray
) -> list[Tree]:
    """Trees over the groups that overlook discrete columns; or none, unless the table is mixed.

    A category that goes with nothing cuts every segment into pieces that no link joins. So the
    groups are linked afresh: each by the sampled `points` that are nearest to its centre, or else
    by the centre itself. Its own points would tie together any segments that it straddles.
    """
    axes = discrete.reshape(points.shape[1], -1)
    mostly_discrete = (axes**2).sum(axis=0) > 0.5
    if mostly_discrete.all() or not mostly_discrete.any():
        return []
    amounts = np.eye(len(axes)) - axes @ axes.T
    points, centres = points @ amounts, fragments.centres(groups.moments) @ amounts
    group = nearest_among(batch(points, -1), batch(centres), 1).indices[:, 0]
    empty = np.setdiff1d(groups.ids, group)
    points, copies = np.r_[points, centres[empty]], np.r_[mass * len(mass), np.ones(len(empty))]
    near, apart = exact_neighbors(points, graph.KERNEL_NEIGHBORS)
    scale, mass, _ = graph.split(near, apart, copies)
    sums = fragments.summarise(points, near, apart, 0, scale, mass, np.r_[group, empty])
    return plain_trees(fragments.total([sums]))
