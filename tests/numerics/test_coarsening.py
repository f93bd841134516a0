"""The coarse walk against SciPy's components, and against the walk that it stands for."""

import numpy as np
from scipy import sparse
from scipy.linalg import subspace_angles
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import kneighbors_graph

from relcon_dask.numerics import coarsening


def kernel(x, k):
    near = sparse.csr_array(kneighbors_graph(x, k, include_self=True))
    return near.maximum(near.T).astype(np.float32).sorted_indices()


def test_a_group_is_connected_within_its_cell_or_is_its_small_pieces_of_one_component():
    x = np.random.default_rng(0).random((900, 2))
    matrix, bounds = kernel(x[np.argsort(x[:, 0])], 4), np.r_[0:900:150, 900]
    found = [
        coarsening.pieces(
            [matrix[start : start + 200], matrix[start + 200 : stop]], start, stop, bounds
        )
        for start, stop in ((0, 300), (300, 900))
    ]
    group = coarsening.groups(*map(np.concatenate, zip(*found, strict=True)), bounds)
    cell, component = np.arange(900) // 150, connected_components(matrix)[1]
    piece = connected_components(matrix.multiply(cell[:, None] == cell).toarray())[1]
    is_small = np.bincount(piece)[piece] < coarsening._SMALLEST_GROUP
    keys = np.where(is_small, -1 - (cell * 900 + component), piece)
    assert len(set(zip(group, keys, strict=True))) == len(set(keys)) == group.max() + 1
    assert (np.diff(np.unique(group, return_index=True)[1]) > 0).all()


def test_too_many_groups_are_pooled_and_keep_their_slow_eigenvectors(monkeypatch):
    x = np.random.default_rng(0).random((3000, 2)) * [3, 1]
    x[:500] += 10
    matrix = kernel(x, 12)
    direct, alone = coarsening.coarse_spectrum(matrix, 3, 1e-6)
    monkeypatch.setattr(coarsening, "MOST_GROUPS", 500)
    pooled, pool = coarsening.coarse_spectrum(matrix, 3, 1e-6)
    assert pool.max() < 500 < alone.max()
    assert not set(pool[:500]) & set(pool[500:])
    assert np.cos(subspace_angles(direct.vectors, pooled.vectors)).min() > 0.99
