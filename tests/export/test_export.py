"""The folder of results, and the model file in it."""

import json
import pickle
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from samples import blobs
from scipy import sparse

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.cli.demo_table import customers
from relcon_dask.errors import InputError, MethodError
from relcon_dask.estimator import run_of
from relcon_dask.explain.audit import Clustering, answers_file
from relcon_dask.export.answers_sheet import write_answers
from relcon_dask.locations import Location
from relcon_dask.results_folder import FILES

STORAGE = Path(__file__).parents[2] / "storage"
EVERYONE = customers(900)
SEGMENT = EVERYONE.pop("segment").replace("Lapsed", "=1+1")
TABLE, NEW = EVERYONE[:600], EVERYONE[600:].reset_index(drop=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """An interview that nobody finished, and its export."""
    folder = tmp_path_factory.mktemp("export")
    TABLE.to_csv(folder / "table.csv", index=False)
    talk = RelCon(id_column="customer", store=folder / "store").interview(folder / "table.csv")
    for _ in range(50):
        question = talk.ask()
        talk.tell(question, SEGMENT[question.rows[0]])
    assert main(["export", str(folder / "store"), "--out", str(folder / "out")]) == 0
    return folder


@pytest.mark.slow
def test_the_command_takes_in_every_answer_and_writes_what_python_does(folder, tmp_path):
    labels, answers = (pd.read_csv(folder / "out" / name) for name in FILES[:2])
    assert labels.columns.tolist() == ["customer", "cluster", "strength", "name"]
    assert (labels["name"] == SEGMENT[:600].replace("=1+1", "'=1+1")).mean() > 0.9
    exact = pd.read_parquet(folder / "out/labels.parquet")["name"]
    assert exact.tolist() == labels["name"].replace("'=1+1", "=1+1").tolist()
    assert (len(answers), "'=1+1" in set(answers["name"])) == (50, True)
    written = RelCon.load(folder / "store").export(tmp_path, ["labels.csv", "rules.sql"])
    for path in map(Path, written):
        assert path.read_bytes() == (folder / "out" / path.name).read_bytes()


def test_the_report_has_the_names_the_rules_and_the_agreement(folder):
    model, report = RelCon.load(folder / "store"), (folder / "out/report.html").read_text("utf-8")
    assert all(name in report for name in set(SEGMENT))
    assert all(rule in report for rule in model.rules().table["rule"])
    assert f"agreement with the analyst is {model.agreement_:.0%}" in report


def test_the_model_file_predicts_as_the_store_does(folder, tmp_path):
    NEW.assign(basket_eur=NEW["basket_eur"].mask(NEW.index == 0, 1e9)).to_csv(tmp_path / "new.csv")
    for name, model in ("a", "store"), ("b", "out/model.npz"):
        paths = folder / model, tmp_path / "new.csv", "--labels", tmp_path / name
        assert main(["predict", *map(str, paths)]) == 0
    by_store, by_file = (pd.read_csv(tmp_path / name) for name in "ab")
    assert by_file.columns.tolist() == by_store.columns.tolist()
    assert (by_file[["cluster", "name"]] == by_store[["cluster", "name"]]).all(axis=1).mean() > 0.95
    assert np.flatnonzero(by_file["unusual"]).tolist() == [0]
    loaded = pickle.loads(pickle.dumps(RelCon.load(folder / "out/model.npz")))
    assert loaded.cluster_names_ == RelCon.load(folder / "store").cluster_names_
    with pytest.raises(MethodError, match="can only predict"):
        loaded.audit()


def test_the_model_file_holds_no_pickle_and_no_row(tmp_path):
    x, y = blobs(dims=6, gap=3)
    table = pd.DataFrame(x).add_prefix("c").assign(id=[f"secret{row}" for row in range(len(y))])
    model = RelCon(id_column="id").fit(table, examples=dict(zip(table["id"], y, strict=True)))
    with np.load(*model.export(tmp_path, ["model.npz"]), allow_pickle=False) as archive:
        arrays = dict(archive)
    assert b"secret" not in arrays.pop("header").tobytes()
    numbers = np.concatenate([each.ravel() for each in arrays.values()]).astype(np.float32)
    assert np.isin(x.astype(np.float32), numbers).sum(axis=1).max() <= 1
    assert b"secret" not in pickle.dumps(RelCon.load(tmp_path / "model.npz"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("form", "settings", "part"),
    [(np.array, {"metric": "cosine"}, "imitation_weights"), (sparse.csr_array, {}, "weights_1")],
)
def test_wide_rows_get_an_imitation_or_a_network(form, settings, part, tmp_path):
    rng, y = np.random.default_rng(0), np.arange(400) % 4
    x = np.maximum(rng.normal(size=(4, 320))[y] + rng.normal(size=(400, 320)), 0)
    model = RelCon(n_clusters=4, **settings).fit(form(x[:300]))
    [path] = model.export(tmp_path, ["model.npz"])
    assert part in np.load(path)
    assert (RelCon.load(path).predict(form(x)) == model.predict(form(x))).mean() > 0.97


def test_a_model_file_of_version_1_still_predicts():
    store, new = RelCon.load(STORAGE / "v1/guided.zarr"), STORAGE / "v1/new.csv"
    assert RelCon.load(STORAGE / "model-v1.npz").predict(new).tolist() == list(store.predict(new))


@pytest.mark.parametrize("method", ["guided", "paper"])
def test_a_store_of_the_first_release_gives_every_file(method, tmp_path):
    model = RelCon.load(shutil.copytree(STORAGE / f"v1/{method}.zarr", tmp_path / "store"))
    written = model.export(tmp_path / "out")
    assert [Path(path).name for path in written] == [*FILES, "labels.parquet"]
    predicted = RelCon.load(tmp_path / "out/model.npz").predict(STORAGE / "v1/table.csv")
    clustered = model.labels_ >= 0  # noise is single rows, which the file may not remember
    assert (predicted == model.labels_)[clustered].mean() > 0.95


def test_files_that_are_no_model_are_named(folder, tmp_path):
    whole = (folder / "out/model.npz").read_bytes()
    header = json.dumps({"format": "relcon-dask model", "version": 3}).encode()
    np.savez(tmp_path / "newer.npz", header=np.frombuffer(header, np.uint8))
    np.savez(tmp_path / "pickled.npz", header=np.array([{}], object))
    (tmp_path / "cut.npz").write_bytes(whole[: len(whole) // 2])
    with pytest.raises(InputError, match=r"has version 3.*Upgrade"):
        RelCon.load(tmp_path / "newer.npz")
    for path in tmp_path / "pickled.npz", tmp_path / "cut.npz", folder / "table.csv":
        with pytest.raises(InputError, match=f"{path.name} is neither a store nor"):
            RelCon.load(path)


def test_an_export_harms_neither_the_store_nor_an_input(folder, tmp_path):
    with pytest.raises(InputError, match="in the store"):
        RelCon.load(folder / "store").export(folder / "store")
    (tmp_path / "answers.csv").write_text(sheet := "a,b,c\n0,1,2\n")
    model = RelCon().fit(blobs()[0], triplets=tmp_path / "answers.csv")
    with pytest.raises(InputError, match="one of the run's inputs"):
        model.export(tmp_path)
    with pytest.raises(InputError, match=r'some of "labels\.csv"'):
        model.export(tmp_path, ["labels"])
    assert [path.read_text() for path in tmp_path.iterdir()] == [sheet]


def test_an_edited_answers_file_is_kept_and_one_with_the_same_answers_is_not(folder, tmp_path):
    model = RelCon.load(folder / "store")
    lines = answers_file(Clustering.of(run_of(model)))
    path = tmp_path / "answers.csv"
    write_answers(Location.of(path), lines.assign(verdict="overruled"))
    write_answers(Location.of(path), lines)
    assert list(tmp_path.iterdir()) == [path]
    exported = path.read_bytes()
    heading, first, *rest = exported.splitlines(keepends=True)
    edits = [
        exported.replace(b"Regulars", b"Families", 1),
        b"".join([heading, *rest]),
        b"".join([heading, first, *rest[:-1]]),
        exported + first,
        exported.decode().encode("utf-16"),
    ]
    for number, edited in enumerate(edits, 1):
        path.write_bytes(edited)
        model.export(tmp_path, ["answers.csv"])
        assert (tmp_path / f"answers.old-{number}.csv").read_bytes() == edited
        assert path.read_bytes() == exported


def test_a_sheet_shows_a_column_that_was_not_clustered(folder, tmp_path):
    command = ["suggest", str(folder / "store"), "--out", str(tmp_path / "sheet.csv")]
    assert main([*command, "--show", "last_order", "age"]) == 0
    model, orders = RelCon(id_column="customer").fit(TABLE), TABLE.set_index("customer")
    for sheet in pd.read_csv(tmp_path / "sheet.csv"), model.suggest(show=["last_order"]):
        assert sheet["last_order (b)"].tolist() == orders["last_order"][sheet["b"]].tolist()
    with pytest.raises(InputError, match='Cannot show "last_order"'):
        pickle.loads(pickle.dumps(model)).suggest(show=["last_order"])
