"""Discrete columns, which leave a gap around each combination of their values."""

import numpy as np
from scipy import sparse
from scipy.linalg import null_space

from relcon_dask.guided import fragments, graph
from relcon_dask.numerics.cells import closest
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import distinct, row_hashes

_RELATED = 0.05  # the sum of a column's r² with the others, from which it goes with them


def axes_of(shares: np.ndarray, projection: np.ndarray) -> np.ndarray:
    """(d, d) takes the difference between two points to the part that some columns make.

    `shares` say how far each column is one of those. The axes are orthogonal, and the squared
    length of each says the same of its direction.
    """
    basis, _, turn = np.linalg.svd(projection, full_matrices=False)
    rotation = basis @ turn
    shares, axes = np.linalg.eigh((rotation.T * shares) @ rotation)
    return axes * np.sqrt(shares.clip(0))


def discreteness(values: np.ndarray) -> np.ndarray:
    """For each column, from 0 to 1: whether it parts the rows among a few common values."""
    ordered = np.sort(values.T)
    starts = np.flatnonzero(np.diff(ordered, prepend=-np.inf))
    shares = np.diff(starts, append=ordered.size) / len(values)
    first = np.flatnonzero(starts % len(values) == 0)
    same, commonest = np.add.reduceat(shares**2, first), np.maximum.reduceat(shares, first)
    return np.minimum(5 * same, 1) * np.minimum(10 * (1 - commonest), 1)


def is_unrelated(values: np.ndarray, origins: np.ndarray, discrete: np.ndarray) -> np.ndarray:
    """Flags for the columns of a few values that go with none of other `origins`.

    `values` are centred. The r² with those others are summed, less what chance gives. Two standard
    errors are added, so that with few rows a column gets the benefit of the doubt.
    """
    n, asked = len(values), np.isin(origins, origins[discrete > 0.5])
    n_values = 1 + np.count_nonzero(np.diff(np.sort(values.T[asked])), axis=1)
    unit, own = values / (np.linalg.norm(values, axis=0) + 1e-30), origins[asked]
    shared = ((unit.T[asked] @ unit) ** 2 - 1 / n).sum(axis=1, where=own[:, None] != origins)
    shared = np.bincount(own, shared)[own] / np.bincount(own)[own]
    found = np.zeros(len(origins), bool)
    found[asked] = (n_values**2 <= n) & (shared + 2 * np.sqrt(2 * len(origins)) / n < _RELATED)
    return found


def other_axes(axes: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the directions that are mostly not those of `axes_of`."""
    return null_space(axes[:, (axes**2).sum(axis=0) > 0.5].T)


def relinked(
    points: np.ndarray, mass: np.ndarray, centres: np.ndarray
) -> tuple[fragments.Summary, int]:
    """Groups with these `centres`, as a sample's `points` link them; and how many really differ.

    Each gets the points that are nearest to it, or else a share of the nearest one. Its own points
    would tie together any segments that it straddles.
    """
    first, _, point = distinct(row_hashes(points.round(3)))
    points, copies = points[first], np.bincount(point, mass) * len(mass)
    near, apart = exact_neighbors(points, graph.KERNEL_NEIGHBORS)
    scale, mass, _ = graph.split(near, apart, copies)
    sums = fragments.summarise(
        points, near, apart, start=0, scale=scale, mass=mass, fragment=np.arange(len(points))
    )
    each = fragments.total([sums])

    group = closest(points, centres)
    empty = np.setdiff1d(np.arange(len(centres)), group)
    point = np.r_[each.ids, closest(centres[empty], points)]
    shares = sparse.csr_array((1 / np.bincount(point)[point], (np.r_[group, empty], point)))
    links = shares @ each.links @ shares.T
    groups = fragments.Summary(np.arange(len(centres)), shares @ each.moments, links)
    return groups, len(centres) - len(empty)
