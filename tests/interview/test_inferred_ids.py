"""An id that nobody named is in every output, and helps answers follow their rows if it lasts."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, customers, names, segments_of

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError

TABLE = customers(200).rename(columns={"id": "customerID"}).assign(customerID=np.arange(1, 201))
IDS, Y = TABLE["customerID"].astype(str).to_numpy(), segments_of(TABLE)
ADDED = [f"customerID ({letter})" for letter in "abc"]
ROWS = np.arange(0, 200, 10)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    store = tmp_path_factory.mktemp("store")
    return RelCon(store=store).fit(TABLE, examples=dict(zip(ROWS, Y[ROWS], strict=True)))


def test_every_output_has_the_ids_and_keeps_its_row_numbers(model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.export(".", ["labels.csv", "answers.csv", "model.npz"])
    TABLE.to_csv("new.csv", index=False)
    assert main(f"cut {model.store} --n-clusters 4 --labels cut.csv".split()) == 0
    assert main(f"predict {model.store} new.csv --labels store.csv".split()) == 0
    assert main(["predict", "model.npz", "new.csv", "--labels", "file.csv"]) == 0
    for name in "labels", "cut", "store", "file":
        lines = pd.read_csv(f"{name}.csv")
        assert lines.columns[:2].tolist() == ["row", "cluster"]
        assert lines["row"].tolist() == list(range(200))
        assert lines["customerID"].tolist() == TABLE["customerID"].tolist()
    for lines in model.audit(), pd.read_csv("answers.csv", dtype={ADDED[0]: str}):
        assert (lines["a"].tolist(), lines[ADDED[0]].tolist()) == (list(ROWS), list(IDS[ROWS]))
    assert RelCon.load("model.npz").id_column is RelCon.load(model.store).id_column is None
    named = RelCon.load(model.store).set_params(id_column="customerID").predict_table(TABLE)
    assert named.columns[:2].tolist() == ["customerID", "cluster"]


def test_an_interview_shows_them_and_takes_either():
    talk = answer(RelCon().interview(TABLE), Y, 1)
    talk.move(5, "by number")
    talk.move("5", "by id")
    history = talk.history()
    assert history["ids"][0] == (IDS[history["rows"][0][0]],)
    assert history["reply"][1:].tolist() == ["Moved 6 to by number", "Moved 5 to by id"]
    sample = talk.overview().rows()
    assert sample.loc[[4, 5], ["id", "segment"]].to_numpy().tolist() == [
        ["5", "by id"],
        ["6", "by number"],
    ]


@pytest.mark.parametrize("id_column", [None, "customerID"])
def test_our_own_files_read_back_on_a_reordered_table(id_column, model, tmp_path):
    sheet = model.suggest(4).assign(odd="c")
    assert sheet[ADDED].to_numpy().tolist() == IDS[sheet[list("abc")]].tolist()
    sheet.to_csv(tmp_path / "sheet.csv", sep=";", index=False)
    [path] = model.export(tmp_path, ["answers.csv"])
    later = TABLE[::-1].reset_index(drop=True)
    again = RelCon(id_column=id_column).fit(later, answers=[path, tmp_path / "sheet.csv"])
    found = again.audit()[list("abc") if id_column else ADDED].to_numpy()
    assert found[:20, 0].tolist() == IDS[ROWS].tolist()
    assert found[20:].tolist() == sheet[ADDED].to_numpy().tolist()


@pytest.mark.parametrize("id_column", [None, "customerID"])
def test_a_row_that_has_changed_is_followed_by_its_id(id_column, model):
    later = TABLE.assign(km=TABLE["km"].mask(TABLE.index == 10, 500))[::-1].reset_index(drop=True)
    following = RelCon(id_column=id_column).fit(later, previous=model.store)
    assert (following.audit()["verdict"] == "changed").tolist() == list(ROWS == 10)
    assert following.changes().query("change == 'stayed'")["rows"].sum() > 190


@pytest.mark.parametrize(
    "ids", [None, np.arange(199) // 2, np.arange(1, 200), np.arange(1001, 1200)]
)
def test_next_months_ids_may_be_missing_repeated_or_given_out_afresh(ids, model, tmp_path):
    later = TABLE.drop(index=ROWS[-1], columns="customerID").reset_index(drop=True)
    later = later if ids is None else later.assign(customerID=ids)
    dropped = None if ids is None or len(set(ids)) == len(ids) else ["customerID"]
    following = RelCon(drop_columns=dropped).fit(later, previous=model.store)
    lines = following.audit()
    assert lines["a"][:-1].tolist() == ROWS[:-1].tolist()
    assert lines["verdict"].iloc[-1] == "dropped"
    assert np.mean(names(following) == segments_of(later)) > 0.9
    with pytest.raises(InputError, match="the same ids"):
        following.changes()


def test_a_store_with_no_ids_resumes_once_the_table_is_found_to_have_them(tmp_path, caplog):
    plain = RelCon(drop_columns=["customerID"], store=tmp_path)
    asked = answer(plain.interview(TABLE), Y, 5).history()["rows"].tolist()
    assert RelCon(store=tmp_path).interview(TABLE).history()["rows"].tolist() == asked
    named = RelCon(id_column="customerID", store=tmp_path)
    assert named.interview(TABLE).history()["rows"].tolist() == asked
    assert "not as" not in caplog.text


def test_resuming_on_a_changed_table_says_so_even_with_no_answers(tmp_path, caplog):
    RelCon(store=tmp_path).interview(TABLE)
    RelCon(store=tmp_path).interview(TABLE[:-1])
    assert "The table is not as" in caplog.text
