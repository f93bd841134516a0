"""The float32 neighbour search against brute force."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from relcon_dask.numerics import cells, nearest
from relcon_dask.numerics.rows import distinct, row_hashes


def brute_force(x, k):
    apart = cdist(x, x) + np.diag(np.full(len(x), np.inf))
    order = np.argsort(apart, kind="stable")[:, :k]
    return order, np.take_along_axis(apart, order, axis=1)


@pytest.mark.parametrize("seed", range(12))
def test_ties_go_to_the_lower_number(seed):
    rng = np.random.default_rng(seed)
    x = rng.integers(5, size=(rng.integers(40, 700), rng.integers(1, 40))).astype(np.float32)
    k = [1, 3, 8, 13, 24, 39][seed % 6]
    found, (indices, distances) = nearest.exact_neighbors(x, k), brute_force(x, k)
    np.testing.assert_array_equal(found.indices, indices)
    np.testing.assert_allclose(found.distances, distances, rtol=1e-6)


@pytest.mark.parametrize(("dims", "k"), [(1, 24), (2, 11), (6, 24), (3, 200)])
def test_exact_search_through_cells_and_blocks(dims, k):
    rng = np.random.default_rng(dims)
    x = np.round(rng.standard_t(2, size=(1500, dims)) * 20).astype(np.float32)
    tree = cells.grow_tree(x[:600], 40)
    cell, apart = cells.assign(tree, x)
    x, used = x[np.argsort(cell, kind="stable")], np.unique(cell)
    radii = np.array([apart[cell == c].max() for c in used])
    layout = cells.Cells(tree.centres[used], radii, np.r_[0, np.cumsum(np.bincount(cell)[used])])
    bounds = np.r_[0 : len(x) : rng.integers(100, 500), len(x)]
    index = cells.Index(
        layout, bounds, lambda b: nearest.batch(x[bounds[b] : bounds[b + 1]], int(bounds[b]))
    )
    found = [cells.search(index, index.load(b), k, 2, True) for b in range(len(bounds) - 1)]
    np.testing.assert_array_equal(np.vstack([f.indices for f in found]), brute_force(x, k)[0])


def test_sharing_the_cells_around_each_changes_no_result():
    x, new = np.random.default_rng(0).normal(size=(2, 3000, 8)).astype(np.float32)
    tree = cells.grow_tree(x, 100)
    layout, order = cells.sort_into_cells(tree.centres, *cells.assign(tree, x))
    index = cells.Index(layout, np.array([0, len(x)]), lambda _: nearest.batch(x[order]))
    shared = index._replace(around=cells.cells_around(layout, 3))
    together = cells.search_outside(shared, new, 5, 3, exact=False)
    alone = cells.search_outside(index, new[:40], 5, 3, exact=False)
    np.testing.assert_array_equal(together.indices[:40], alone.indices)


def test_equal_rows_hash_alike_in_any_form():
    x = np.random.default_rng(0).integers(-1, 2, size=(3000, 6)).astype(np.float64)
    hashes = row_hashes(x)
    for form in x.astype(np.float32), np.where(x == 0, -0.0, x), sparse.csr_array(x):
        np.testing.assert_array_equal(row_hashes(form), hashes)
    first, counts, point_of_row = distinct(hashes)
    assert len(first) == len(np.unique(x, axis=0))
    np.testing.assert_array_equal(x[first][point_of_row], x)
    np.testing.assert_array_equal(np.bincount(point_of_row), counts)


@pytest.mark.parametrize("n", [5, 1024, 2500])
def test_the_cells_around_each_are_the_nearest(n):
    centres = np.random.default_rng(n).integers(30, size=(n, 3)).astype(np.float32)
    centres = centres[np.argsort(centres[:, 0])]
    layout, own = cells.Cells(centres, np.ones(n), np.arange(n + 1)), np.arange(0, n, 3)
    expected = np.argsort(cdist(centres[own], centres), kind="stable")[:, :16]
    np.testing.assert_array_equal(cells.cells_around(layout, 2, own), expected)
