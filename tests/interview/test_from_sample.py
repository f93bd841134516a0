"""An interview on more rows than it samples runs the published stages on the sample alone."""

import pickle
from collections import Counter

import dask.array as da
import numpy as np
import pytest
import zarr
from customers import answer
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score as ari

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.estimator import run_of
from relcon_dask.guided.sample import SAMPLE_ROWS

Y = np.arange(5600) % 4
X = np.random.default_rng(0).normal(size=(len(Y), 4)) + 9 * np.eye(4)[Y]
X[-4:] = X[:4]
NAMES = np.array(list("abcd"))[Y]


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    talk = RelCon(store=tmp_path_factory.mktemp("run") / "store").interview(X)
    return answer(answer(talk, NAMES, 12, "odd_one_out"), NAMES, 12).finish()


def test_finish_reads_each_block_once_and_opening_labels_none(tmp_path):
    reads = Counter()

    def counted(block, block_id):
        reads[block_id] += 1
        return block

    x = da.from_array(X, chunks=(2000, 4)).map_blocks(counted, meta=X[:0])
    talk = answer(RelCon(store=tmp_path / "store").interview(x), NAMES, 8)
    run = run_of(RelCon.load(tmp_path / "store"))
    assert run["points"]["x"].shape[0] == np.sum(run.labels >= 0) == SAMPLE_ROWS
    reads.clear()
    model = talk.finish()
    assert list(reads.values()) == [1, 1, 1]
    assert ari(Y, model.labels_) > 0.99
    assert run_of(model)["points"]["x"].shape[0] == SAMPLE_ROWS


@pytest.mark.slow
@pytest.mark.parametrize(
    "opened", [lambda m: m, lambda m: RelCon.load(m.store), lambda m: pickle.loads(pickle.dumps(m))]
)
def test_every_row_has_a_place_on_the_diffusion_map(finished, opened):
    model = opened(finished)
    embedding, features = model.embedding_, model.features_
    assert embedding.shape == (len(X), len(model.eigenvalues_))
    assert ari(Y, KMeans(4, n_init=3, random_state=0).fit_predict(embedding)) > 0.99
    np.testing.assert_array_equal(embedding[-4:], embedding[:4])
    assert len(np.unique(embedding, axis=0)) == len(X) - 4
    assert features.shape[0] == len(X)
    assert 0 < np.abs(features).max() <= 1
    assert model.ndf_.mean() == pytest.approx(1, abs=0.1)


@pytest.mark.slow
def test_other_levels_and_the_report_cover_every_row(finished, tmp_path):
    for count in 2, 7:
        labels = finished.cut(count)
        assert (len(labels), len(set(labels))) == (len(X), count)
        assert len(set(zip(labels, Y, strict=True))) == max(count, 4)
    finished.report(tmp_path / "report.html")
    assert "of the 5,600 rows" in (tmp_path / "report.html").read_text()


def test_distances_are_those_of_the_rows_themselves(tmp_path):
    model = RelCon(scaling="given").interview(X).finish()
    model.write_distances(tmp_path / "d.zarr")
    found, true = zarr.open_array(tmp_path / "d.zarr")[5000:], cdist(X[5000:], X)
    np.testing.assert_allclose(found * true.max() / found.max(), true, atol=1e-3)


def test_an_interview_that_was_never_finished_predicts_without_its_table(tmp_path):
    answer(RelCon(store=(store := tmp_path / "store")).interview(X), NAMES, 12)
    model = RelCon.load(store)
    assert np.mean([model.cluster_names_[k] for k in model.predict(X)] == NAMES) > 0.99
    assert len(model.audit()) == 12
    assert len(model.suggest(3)) == 3
    assert main(["verify", str(store)]) == 0
    with pytest.raises(InputError, match="was never finished"):
        model.labels_  # noqa: B018
    later = RelCon().fit(X[::-1], previous=store)
    assert np.mean([later.cluster_names_[k] for k in later.labels_] == NAMES[::-1]) > 0.99


def test_one_on_a_file_has_every_label_even_with_no_answers(tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    talk = RelCon(store=tmp_path / "store").interview(path)
    loaded = RelCon.load(tmp_path / "store")
    labels, embedding, model = loaded.labels_, loaded.embedding_, talk.finish()
    np.testing.assert_array_equal(labels, model.labels_)
    np.testing.assert_array_equal(embedding, model.embedding_)


def test_opening_one_takes_no_labels_from_a_store_that_had_them(tmp_path):
    RelCon(store=(store := tmp_path / "store")).interview(X).finish()
    RelCon(store=store, outliers=True).interview(X)
    assert ari(Y, RelCon.load(store).labels_) > 0.99
