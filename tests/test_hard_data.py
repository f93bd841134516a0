"""Data and answers that broke similar tools, from the input to the labels."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked, same_partition
from scipy import sparse
from sklearn.metrics import homogeneity_score

from pipelines.quality import analyst
from pipelines.quality.generators import billing
from pipelines.quality.measures import ari
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError

X, Y = blobs()
T = picked(Y)
FRAME = pd.DataFrame(X, columns=["u", "v"])
both_methods = pytest.mark.parametrize("method", ["guided", "paper"])


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_bad_cell_is_named_or_imputed(value):
    x = X.copy()
    x[17, 1] = value
    with pytest.raises(InputError, match=r"row 17\b.*column.*1"):
        RelCon().fit(x, triplets=T)
    labels = RelCon(missing="impute").fit_predict(x, triplets=T)
    assert same_partition(np.delete(labels, 17), np.delete(Y, 17))


@both_methods
@pytest.mark.parametrize("index_type", [np.int32, np.int64])
def test_sparse_rows_get_the_labels_of_dense_ones(method, index_type):
    x = sparse.csr_array(X)
    x.indices, x.indptr = x.indices.astype(index_type), x.indptr.astype(index_type)
    model = RelCon(method).fit(x, triplets=T)
    np.testing.assert_array_equal(model.labels_, RelCon(method).fit_predict(X, triplets=T))
    np.testing.assert_array_equal(model.predict(x), model.labels_)


@both_methods
def test_a_read_only_memory_map(method, tmp_path):
    np.save(path := tmp_path / "x.npy", X)
    saved = path.read_bytes()
    labels = RelCon(method).fit_predict(np.load(path, mmap_mode="r"), triplets=T)
    np.testing.assert_array_equal(labels, RelCon(method).fit_predict(X, triplets=T))
    assert path.read_bytes() == saved


def test_an_integer_index_is_ids_or_positions_as_the_user_says():
    frame = FRAME.set_axis(np.random.default_rng(0).permutation(len(X)))
    with pytest.raises(InputError, match="positions or labels"):
        RelCon().fit(frame, triplets=T)
    model = RelCon(id_column="index").fit(frame, triplets=frame.index.to_numpy()[T])
    assert same_partition(model.labels_, Y)
    assert model.ids_.tolist() == list(map(str, frame.index))
    assert set(model.audit()["verdict"]) == {"borne out"}


def test_parquet_parts_come_in_natural_order(tmp_path):
    for part, rows in enumerate(np.array_split(np.arange(len(X)), 12)):
        FRAME.iloc[rows].to_parquet(tmp_path / f"part.{part}.parquet", index=False)
    assert same_partition(RelCon().fit_predict(tmp_path, triplets=T), Y)


@pytest.mark.parametrize("triplets", [None, [], T[:1]], ids=["none", "empty", "one"])
def test_next_to_no_triplets(triplets):
    assert same_partition(RelCon().fit_predict(X, triplets=triplets), Y)


@pytest.mark.parametrize("bad", [-1, len(X), 1.5, 3])
def test_a_bad_triplet_is_named(bad):
    with pytest.raises(InputError, match=rf'triplets\[30\]: "{bad}"'):
        RelCon().fit(X, triplets=[*T.tolist(), [3, 4, bad]])


@both_methods
def test_a_contradiction_is_reported_and_the_run_finishes(method, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("x.csv", index=False)
    pd.DataFrame([*T, T[0, [0, 2, 1]]], columns=list("abc")).to_csv("t.csv", index=False)
    assert main(f"run x.csv --triplets t.csv --store s --method {method}".split()) == 0
    assert "2 contradict each other" in capsys.readouterr().out
    model = RelCon.load("s")
    assert any("t.csv, line 2; t.csv, line 32" in note for note in model.notes_)
    clustered = model.labels_ >= 0
    assert clustered.mean() > 0.8
    assert homogeneity_score(Y[clustered], model.labels_[clustered]) == pytest.approx(1)
    if method == "guided":  # the published method splits a blob where its density dips
        assert same_partition(model.labels_, Y)


@pytest.mark.parametrize(
    ("suffix", "saving"),
    [
        ("csv", {"sep": ";", "decimal": ",", "encoding": "cp1252", "lineterminator": "\r\n"}),
        ("txt", {"sep": "\t", "encoding": "utf-16"}),
        ("csv", {"encoding": "utf-8-sig", "quoting": 1}),
        ("csv.gz", {}),
    ],
)
def test_each_way_of_saving_gives_the_clean_result(suffix, saving, tmp_path):
    ids = np.array([f"é{row:04}" for row in range(len(X))])
    data, answers = tmp_path / f"data.{suffix}", tmp_path / f"answers.{suffix}"
    FRAME.assign(name=ids).to_csv(data, index=False, **saving)
    pd.DataFrame(ids[T], columns=list("abc")).to_csv(answers, index=False, **saving)
    model, clean = RelCon(id_column="name").fit(data, triplets=answers), RelCon().fit(X, triplets=T)
    np.testing.assert_array_equal(model.labels_, clean.labels_)
    np.testing.assert_array_equal(model.strengths_, clean.strengths_)


@pytest.mark.slow
def test_a_billing_file_with_gaps_and_thousands_of_towns(tmp_path, rng):
    x, y = billing(dims=400)
    triplets = analyst.triplets("billing", x, y, "clean300", 0)
    table = pd.DataFrame(np.where(rng.random(x.shape) < 0.05, np.nan, x)).add_prefix("field_")
    table = table.assign(town=[f"Town {number}" for number in rng.integers(5000, size=len(x))])
    table.to_csv(file := tmp_path / "table.csv", index=False)
    clean, messy = (ari(y, RelCon().fit_predict(each, triplets=triplets)) for each in (x, file))
    assert clean > 0.8
    assert messy >= clean - 0.10
