"""A finished run at another number of segments."""

import math

import numpy as np
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.guided import tree
from relcon_dask.guided.fragments import Summary, membership
from relcon_dask.params import checked
from relcon_dask.results import Run
from relcon_dask.stages.numbering import numbers_by_size

_MOST_ROWS = 20_000  # from which the segments' centres and spreads are taken


def cut(run: Run, n_clusters: int) -> np.ndarray:
    """Fewer segments are unions of the run's, by Ward's criterion. More are a level of its tree."""
    run.require_guided("cut")
    n_clusters, noise = checked("n_clusters", n_clusters), run.labels < 0
    numbers, first, own = np.unique(run.labels[~noise], return_index=True, return_inverse=True)
    if n_clusters == len(numbers):
        return run.labels.copy()
    if n_clusters < len(numbers):
        some = np.union1d(first, np.arange(0, len(own), math.ceil(len(own) / _MOST_ROWS)))
        x = run["points"]["x"].take(run.point_of_row[~noise][some], keep=False)
        moments = membership(own[some]) @ np.c_[np.ones(len(x)), (x * x).sum(axis=1), x]
        segments = Summary(numbers, moments, sparse.eye_array(len(numbers), format="csr"))
        merges = tree.grow(segments, tree.Linkage(1.0, 0.0)).merges
        labels = tree.leaves_cut(merges, n_clusters)[own]
    else:
        merges = run["model"]["merges"].read()
        if n_clusters > len(merges) + 1:
            raise InputError(
                f"The stored tree has {len(merges) + 1} leaves, so it cannot give {n_clusters}"
                f" segments. Fit again with n_clusters={n_clusters}."
            )
        fragment = run.fragment_of_row()[~noise]
        apart = _hidden(own, run["model"]["group"].read()[fragment])
        level = n_clusters - apart.sum()
        labels = tree.leaves_cut(merges, level)[fragment]
        labels = np.where(apart[own], level + apart.cumsum()[own] - 1, labels)
    found = np.full(len(noise), -1)
    found[~noise] = numbers_by_size(labels, n_clusters)[labels]
    return found


def _hidden(labels: np.ndarray, leaves: np.ndarray) -> np.ndarray:
    """Flags for the segments that lead in no leaf of the tree, as an island may not."""
    tally = sparse.csr_array((np.ones(len(labels)), (leaves, labels)))
    leading = tally.argmax(axis=1)[np.unique(leaves)]
    return np.bincount(leading, minlength=labels.max() + 1) == 0
