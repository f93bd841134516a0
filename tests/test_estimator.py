"""`RelCon` as a scikit-learn estimator."""

import gc
import pickle
from pathlib import Path

import dask
import dask.array
import numpy as np
import pytest
import zarr
from samples import blobs, picked
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from relcon_dask import RelCon

X, Y = blobs(gap=6)
T = picked(Y)
both_methods = pytest.mark.parametrize("method", ["guided", "paper"])


@parametrize_with_checks([RelCon(), RelCon(method="paper")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@both_methods
def test_numpy_dask_and_zarr_arrays_agree(method, tmp_path):
    expected = RelCon(method).fit_predict(X, triplets=T)
    stored = zarr.create_array(tmp_path / "x.zarr", data=X, chunks=(40, 1))
    for x in dask.array.from_array(X, chunks=(7, 1)), stored:
        np.testing.assert_array_equal(RelCon(method).fit_predict(x, triplets=T), expected)


@both_methods
def test_load_gives_back_the_model(method, tmp_path):
    model = RelCon(method, n_eigenpairs=np.int64(6), store=tmp_path / "run.zarr").fit(X, triplets=T)
    loaded = RelCon.load(tmp_path / "run.zarr")
    assert loaded.get_params() == model.get_params()
    assert loaded.embedding_.shape == (150, 6)
    assert loaded.features_.shape == (150, 30)
    for name in "labels_", "eigenvalues_", "embedding_", "features_", "ndf_":
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name))


def test_a_clone_in_the_same_store_leaves_the_first_model_as_it_was(tmp_path):
    first = RelCon("paper", store=tmp_path / "run.zarr").fit(X, triplets=T)
    features = first.features_
    clone(first).set_params(t=3).fit(X[:100], triplets=[(0, 1, 2)])
    np.testing.assert_array_equal(first.features_, features)


def test_a_temporary_store_goes_with_its_model_but_a_pickle_lives_on(tmp_path, monkeypatch):
    monkeypatch.setattr("relcon_dask.plan._IN_MEMORY", {"guided": 0})
    with dask.config.set(temporary_directory=str(tmp_path)):
        model = RelCon().fit(X, triplets=T)
    embedding, cut, pickled = model.embedding_, model.cut(2), pickle.dumps(model)
    assert list(Path(tmp_path).iterdir())
    del model
    gc.collect()
    assert not list(Path(tmp_path).iterdir())
    np.testing.assert_array_equal(pickle.loads(pickled).embedding_, embedding)
    np.testing.assert_array_equal(pickle.loads(pickled).cut(2), cut)


def test_triplets_pass_through_a_pipeline():
    labels = make_pipeline(StandardScaler(), RelCon()).fit_predict(X, relcon__triplets=T)
    expected = RelCon().fit_predict(StandardScaler().fit_transform(X), triplets=T)
    np.testing.assert_array_equal(labels, expected)


def test_triplets_in_place_of_y_are_refused():
    with pytest.raises(ValueError, match="triplets=T"):
        RelCon().fit_predict(X, T)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"method": "nbc"}, 'method must be one of "guided", "paper"'),
        ({"n_neighbors": 0}, "n_neighbors must be a whole number"),
        ({"n_neighbors": None}, "n_neighbors must be a whole number"),
        ({"n_clusters": 2.5}, "n_clusters must be a whole number"),
        ({"n_clusters": 151}, "only 150 distinct rows"),
        ({"bandwidth": 0}, "bandwidth must be a finite number above 0"),
        ({"t": float("nan")}, "t must be a finite number"),
        ({"alpha": -1}, "alpha must be a finite number"),
        ({"outliers": "no"}, "outliers must be True or False"),
        ({"layout": "dense"}, 'needs method="paper"'),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        RelCon(**settings).fit(X)


def test_results_that_do_not_exist_say_why():
    with pytest.raises(NotFittedError):
        _ = RelCon().embedding_
    model = RelCon("paper", n_clusters=3).fit(X)
    assert model.notes_ == ['method="paper" does not use n_clusters.']
    with pytest.raises(AttributeError, match='method="guided"'):
        _ = model.strengths_


def test_score_goes_by_the_rows_that_have_a_label():
    model = RelCon().fit(X)
    known, wrong = np.arange(len(X)) % 3 == 0, np.arange(len(X)) // 7 % 2
    expected = adjusted_rand_score((Y + wrong)[known], model.labels_[known])
    assert 0 < expected < 1
    for unknown in -1, np.nan, None:
        assert model.score(X, np.where(known, Y + wrong, unknown)) == pytest.approx(expected)
    names = [f"kind {y}" if is_known else None for y, is_known in zip(Y, known, strict=True)]
    assert model.score(X, names) == model.score(X, [names[0].upper(), *names[1:]]) == 1
    for y, fault in ([-1] * 150, "no labelled row"), (Y[1:], "149 labels"), (None, "needs y"):
        with pytest.raises(ValueError, match=fault):
            model.score(X, y)
