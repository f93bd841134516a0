"""Stores and pickles that earlier releases wrote still open, whole."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon, cli, migrations
from relcon_dask.estimator import run_of
from relcon_dask.runs.reliance import column_reliance
from relcon_dask.store.schema import FORMAT_VERSION

STORAGE = Path(__file__).parents[2] / "storage"


@pytest.mark.parametrize("pickled", [False, True])
@pytest.mark.parametrize("method", ["guided", "paper"])
@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_it_opens_whole_and_predicts(version, method, pickled, tmp_path):
    folder = shutil.copytree(STORAGE / f"v{version}", tmp_path / "copy")
    store = folder / f"{method}.zarr"
    expected = json.loads((folder / "expected.json").read_text())[method]
    assert cli.main(["verify", str(store)]) == 0

    model = (
        pickle.loads(store.with_suffix(".pickle").read_bytes()) if pickled else RelCon.load(store)
    )
    assert model.predict(folder / "new.csv").tolist() == expected.pop("predicted")
    for name, values in expected.items():
        np.testing.assert_allclose(getattr(model, name), values, rtol=1e-6, atol=1e-6)
    assert model.ids_[7] == "0007"
    assert model.audit()["kind"].value_counts().tolist() == [10, 1, 1]
    assert len(model.suggest(3)) == 3
    model.report(tmp_path / "report.html")
    assert "minutes" in (tmp_path / "report.html").read_text("utf-8")
    if method == "guided":
        assert len(set(model.cut(2))) == 2
        assert list(model.column_weights_.index) == ["calls", "minutes", "plan"]
        assert column_reliance(run_of(model))[:2].sum() == pytest.approx(1, abs=0.05)

    following = RelCon(method).fit(folder / "table.csv", previous=store)
    assert len(following.audit()) == 12


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def names(model, labels):
    return [model.cluster_names_[label] for label in labels]


@pytest.fixture(params=range(2, FORMAT_VERSION + 1))
def frozen(request, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORAGE / f"v{request.param}", tmp_path / "copy"))
    return json.loads(Path("interviews.json").read_text())


def test_a_finished_interview_is_as_it_was(frozen):
    expected, before = frozen["finished"], contents(Path())
    model = RelCon.load("finished.zarr")
    assert model.labels_.tolist() == expected["labels"]
    np.testing.assert_allclose(model.strengths_, expected["strengths"], atol=1e-6)
    assert model.cluster_names_ == dict(expected["names"])
    assert model.predict("new.csv").tolist() == expected["predicted"]
    audit = pd.DataFrame(expected["audit"])
    same = audit.columns.drop("kind")  # format 2 called a move an example
    assert model.audit().fillna("")[same].to_dict("list") == audit[same].to_dict("list")
    assert cli.main(["verify", "finished.zarr"]) == 0
    assert contents(Path()) == before


def test_an_unfinished_interview_counts_without_being_written_to(frozen):
    before, model = contents(Path()), RelCon.load("unfinished.zarr")
    finished = RelCon.load("finished.zarr")
    assert sorted(model.audit()["origin"]) == sorted(finished.audit()["origin"])
    assert names(model, model.predict("new.csv")) == ["quiet", "middle", "busy"] * 4
    following = RelCon().fit("table.csv", previous="unfinished.zarr")
    assert names(following, following.labels_) == frozen["unfinished"]["segments"]
    assert contents(Path()) == before


@pytest.mark.parametrize("name", ["finished", "unfinished"])
@pytest.mark.parametrize("meanwhile", [None, "refresh", "run"])
def test_an_interview_goes_on(name, meanwhile, frozen):
    table, expected = pd.read_csv("table.csv", dtype={"customer": str}), frozen[name]
    model = RelCon(id_column="customer", n_eigenpairs=4, store=f"{name}.zarr")
    if meanwhile == "run":
        model.fit("new.csv")
    order = table.index[::-1] if meanwhile == "refresh" else table.index
    talk = model.interview(table.loc[order])
    history = [
        [kind, [order[r] for r in rows], reply] for kind, rows, reply in talk.history().values
    ]
    assert history == expected["history"]
    finished = talk.finish()
    assert names(finished, finished.labels_) == [expected["segments"][row] for row in order]
    if name == "finished":
        assert finished.cluster_names_ == dict(expected["names"])
    assert talk.undo()
    assert len(model.interview(table).history()) == len(history) - 1
    assert cli.main(["verify", f"{name}.zarr"]) == 0


def test_a_pickle_of_a_model_file_from_the_second_release():
    model = pickle.loads((STORAGE / "model-v1.pickle").read_bytes())
    expected = RelCon.load(STORAGE / "model-v1.npz").predict_table(STORAGE / "v2/new.csv")
    pd.testing.assert_frame_equal(model.predict_table(STORAGE / "v2/new.csv"), expected)


def test_a_model_file_from_the_third_release():
    predicted = RelCon.load(STORAGE / "v3/model.npz").predict_table(STORAGE / "v3/new.csv")
    expected = pd.read_csv(STORAGE / "v3/predicted.csv", dtype={"customer": str})
    pd.testing.assert_frame_equal(predicted, expected, check_dtype=False, atol=1e-5)
    assert predicted["name"].tolist() == ["quiet", "middle", "busy"] * 4


def test_an_old_step_about_a_row_that_was_not_sampled_waits_for_the_table(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(STORAGE / "v2", tmp_path / "copy"))
    last = max(Path("unfinished.zarr/interview").glob("0*"))
    step = json.loads((last / "zarr.json").read_text())
    step["attributes"]["relcon_dask"] |= {"examples": [[5, "VIP", 3]], "summary": "Moved"}
    (later := last.with_name(f"{int(last.name[:8]) + 1:08}{last.name[8:]}")).mkdir()
    (later / "zarr.json").write_text(json.dumps(step))
    with_cells = migrations._with_cells

    def without_row_5(answers, encoding, ids, key, rows, values):
        return with_cells(answers, encoding, ids, key, rows[rows != 5], values[rows != 5])

    monkeypatch.setattr(migrations, "_with_cells", without_row_5)
    assert RelCon.load("unfinished.zarr").audit()["name"].iloc[-1] == "VIP"
    following = RelCon().fit("table.csv", previous="unfinished.zarr")
    assert names(following, following.labels_)[5] == "VIP"
