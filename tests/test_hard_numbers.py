"""Numbers that have broken similar tools. B is three far-apart blobs with 30 correct triplets."""

import tracemalloc

import numpy as np
import pytest
import reference
from samples import blobs, picked, same_partition

from relcon_dask import RelCon, RelConError
from relcon_dask.numerics import spectrum

B, Y = blobs()
T = picked(Y)


def with_rows(rows):
    return np.r_[B, B[rows]], np.r_[Y, Y[rows]]


CASES = {
    "ten rows repeated": with_rows(np.arange(10)),
    "one row repeated 30 times": with_rows(np.zeros(30, int)),
    "float32 far from the origin": ((B + 100_000).astype(np.float32), Y),
    "scaled up": (B * 10_000, Y),
    "scaled down": (B * 0.0001, Y),
    "a far outlier": (np.r_[B, [[1e6, 1e6]]], Y),
    "a constant column": (np.c_[B, np.full(len(B), 7.0)], Y),
}


def assert_finite(model):
    for values in model.eigenvalues_, model.embedding_, model.features_, model.ndf_:
        assert np.isfinite(values).all()


@pytest.mark.parametrize("block_size", [None, 41])  # copies then lie in different blocks
@pytest.mark.parametrize("case", CASES)
def test_guided_finds_the_blobs(case, block_size):
    x, y = CASES[case]
    model = RelCon(block_size=block_size).fit(x, triplets=T)
    assert same_partition(model.labels_[: len(y)], y)
    assert_finite(model)


@pytest.mark.parametrize("layout", ["dense", "sparse"])
@pytest.mark.parametrize("case", CASES)
def test_paper_equals_the_reference(case, layout):
    x, _ = CASES[case]
    model = RelCon("paper", layout=layout, block_size=41).fit(x, triplets=T)
    np.testing.assert_array_equal(model.labels_, reference.cluster(x, T, layout=layout).labels)
    assert_finite(model)


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_50_000_copies_need_little_memory(method):
    """Also more than 46,341 rows, whose square does not fit 32 bits."""
    x, y = with_rows(np.zeros(50_000, int))
    RelCon(method).fit(B, triplets=T)  # imports and compiles
    tracemalloc.start()
    model = RelCon(method).fit(x, triplets=T)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50 * 2**20
    assert set(model.labels_[150:]) == {model.labels_[0]} != {-1}
    assert method == "paper" or same_partition(model.labels_, y)
    assert_finite(model)


def test_more_than_46_341_distinct_points():
    x, y = blobs(size=15_500)
    assert same_partition(RelCon().fit_predict(x, triplets=picked(y)), y)


@pytest.mark.slow
def test_paper_on_more_than_46_341_distinct_points():
    """Far-apart copies of a tile of whole numbers must each be clustered as the tile is."""
    tile = np.unique(np.random.default_rng(0).integers(40, size=(250, 2)), axis=0)
    x = np.vstack([tile + np.array([1000 * i, 0]) for i in range(202)])
    assert len(x) > 46_341
    model = RelCon("paper", layout="sparse", kernel="local").fit(x)
    expected = reference.cluster(tile)
    np.testing.assert_array_equal(model.ndf_, np.tile(expected.ndf, 202))
    assert same_partition(model.labels_[-len(tile) :], expected.labels)


@pytest.mark.parametrize("count", [0, 30])
def test_shuffling_an_integer_grid_keeps_the_partition(count):
    square = np.mgrid[:9, :9].reshape(2, -1).T
    x, y = np.r_[square, square + np.array([12, 0])], np.repeat([0, 1], 81)
    triplets, order = picked(y, count), np.random.default_rng(0).permutation(len(x))
    shuffled = RelCon().fit_predict(x[order], triplets=np.argsort(order)[triplets])
    assert same_partition(shuffled, RelCon().fit_predict(x, triplets=triplets)[order])


@pytest.mark.parametrize(
    "settings",
    [{}, {"method": "paper", "bandwidth": 2.0}, {"method": "paper", "layout": "sparse"}],
)
def test_six_unlinked_blobs(settings):
    x, y = blobs(6, gap=200)
    model = RelCon(**settings, block_size=70).fit(x, triplets=picked(y))
    # The sixth eigenvalue 1 is the constant eigenvector's, which is left out.
    assert np.sum(model.eigenvalues_ > 1 - 1e-9) == 5
    if settings:
        np.testing.assert_array_equal(
            model.labels_,
            reference.cluster(
                x, picked(y), **{k: v for k, v in settings.items() if k != "method"}
            ).labels,
        )
    else:
        assert same_partition(model.labels_, y)


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_a_ring_with_fractional_t(method):
    angle = np.arange(40) * 2 * np.pi / 40
    model = RelCon(
        method, layout="sparse", kernel="gaussian", kernel_neighbors=2, t=0.5, n_eigenpairs=39
    )
    model.fit(np.c_[np.cos(angle), np.sin(angle)], triplets=[(0, 1, 20)])
    assert model.eigenvalues_.min() < 0
    assert_finite(model)


@pytest.mark.parametrize("method", ["guided", "paper"])
@pytest.mark.parametrize("x", [B[:1], B[:2], B[:5], np.ones((20, 3))], ids=len)
def test_next_to_no_points(x, method):
    triplets = [(0, 1, 2)] if len(x) > 2 else []
    model = RelCon(method).fit(x, triplets=triplets)
    assert model.labels_.shape == (len(x),)
    assert_finite(model)
    if method == "paper":
        np.testing.assert_array_equal(model.labels_, reference.cluster(x, triplets).labels)


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_an_eigensolver_that_does_not_converge(method, tmp_path, monkeypatch, outcomes):
    x = np.random.default_rng(0).random((2100, 2))
    model = RelCon(method, layout="sparse", store=tmp_path / "run.zarr")
    with monkeypatch.context() as patch:
        patch.setattr(spectrum, "MAX_RESTARTS", 1)
        with pytest.raises(RelConError, match=r"did not converge.*raise bandwidth"):
            model.fit(x)
    model.fit(x)
    assert (outcomes["kernel"], outcomes["eigenpairs"]) == ("reused", "resumed")


def test_values_whose_squares_overflow_are_refused():
    with pytest.raises(ValueError, match="Rescale"):
        RelCon("paper").fit(B * 1e200)
