"""method="paper" against the dense reference."""

import numpy as np
import pytest
import reference
import zarr
from paper_cases import check, random_case
from samples import blobs, picked

from relcon_dask import RelCon
from relcon_dask.store import Store


@pytest.mark.parametrize("seed", range(48))
def test_threads(seed):
    check(**random_case(seed))


@pytest.mark.parametrize("seed", range(8))
def test_must_link_and_cannot_link(seed):
    case = random_case(seed)
    pairs = np.random.default_rng(seed).permutation(len(case["x"]))[:16].reshape(8, 2)
    chain = [[pairs[0, 1], pairs[1, 0]]]
    check(**case, must_link=np.r_[pairs[:5], chain], cannot_link=pairs[5:])


def test_defaults_and_alpha():
    x, y = blobs(gap=5)
    check(x, picked(y))
    check(x, picked(y), alpha=0.05, bandwidth=2.0)


def test_more_triplets_than_one_task_takes():
    x, y = blobs(gap=5)
    check(x, picked(y, 700), block_size=60)


def test_ties_are_kept():
    x = [(0, 0), (1, 1), (2, 2), (3, 3), (2, 3)]
    model, _ = check(x, n_neighbors=2, block_size=2)
    # Row 2's kNB is rows 1, 3 and 4, and every other row's holds row 2.
    assert model.ndf_[2] == 4 / 3


def test_decimal_grid_ties_survive_rounding():
    grid = np.mgrid[:14, :11].reshape(2, -1).T
    whole = RelCon("paper", n_neighbors=5).fit(grid)
    tenths = RelCon("paper", n_neighbors=5, block_size=37).fit(grid * 0.1 + 7.3)
    np.testing.assert_array_equal(tenths.ndf_, whole.ndf_)


def test_repeated_eigenvalues_of_a_connected_graph_are_all_found():
    angle = np.arange(300) * 2 * np.pi / 300
    ring = np.c_[np.cos(angle), np.sin(angle)]
    check(ring, bandwidth=0.3, n_eigenpairs=8, block_size=110)


def test_eigenvalues_too_close_for_lanczos():
    x = np.random.default_rng(0).normal(size=(200, 8))
    expected = reference.cluster(x, bandwidth=0.45)
    model = RelCon("paper", bandwidth=0.45).fit(x)
    np.testing.assert_allclose(model.eigenvalues_, expected.values, atol=1e-10)


def test_blocks_that_do_not_fit_the_cache_are_read_from_the_store(tmp_path, monkeypatch):
    with_cache = Store.with_cache
    monkeypatch.setattr(Store, "with_cache", lambda store, _: with_cache(store, 30_000))
    x, y = blobs(gap=5)
    check(x, picked(y), block_size=50, n_eigenpairs=4, store=tmp_path / "run.zarr")


def test_distances_export(tmp_path, monkeypatch):
    monkeypatch.setattr("relcon_dask.export.distances._SIDE", 64)
    x, y = blobs(gap=5)
    x[100:110] = x[:10]
    model, expected = check(x, picked(y), must_link=[(0, 1)], block_size=40)
    for _ in range(2):  # an earlier export may be replaced
        model.write_distances(tmp_path / "d.zarr")
    written = zarr.open_array(tmp_path / "d.zarr", mode="r")[:]
    np.testing.assert_allclose(written, expected.distances, atol=1e-6)
    np.testing.assert_array_equal(written, written.T)
