"""Nothing is exported from a table that has changed since its run."""

import shutil
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from customers import answer, customers, segments_of

from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.results import Run
from relcon_dask.runs.source import reopened

STORAGE = Path(__file__).parents[2] / "storage"


@pytest.mark.parametrize(("column", "value"), [("km", 0.25), ("id", "C99999")])
def test_a_change_in_the_last_row_of_a_fitted_frame_is_noticed(column, value, caplog):
    table = customers(4200).assign(remark=lambda frame: "on " + frame["id"])
    model = RelCon(id_column="id").fit(table)
    model.rules()
    assert "has changed" not in caplog.text
    table.loc[4199, column] = value
    model.rules()
    assert "X has changed since the run" in caplog.text
    with pytest.raises(InputError, match="has changed since the run"):
        model.suggest(1, show=["remark"])


def test_an_unfinished_interview_is_not_finished_on_a_changed_file(tmp_path, caplog):
    (table := customers(200)).to_csv(path := tmp_path / "table.csv", index=False)
    answer(RelCon(id_column="id", store=tmp_path / "store").interview(path), segments_of(table), 8)
    table[::-1].to_csv(path, index=False)
    [labels] = RelCon.load(tmp_path / "store").export(tmp_path / "out", ["labels.csv"])
    assert "table.csv has changed since the run" in caplog.text
    assert pd.read_csv(labels)["id"].tolist() == table["id"].tolist()
    assert "name" in pd.read_csv(labels)


@pytest.mark.parametrize(
    ("low", "high"),
    [
        (["$5.00", "$7.50"], ["$1,200.00", "$1,350.25"]),
        (["basic", "basic"], ["Gold", "gold"]),
        (["basic", "basic"], ["gold", "gold "]),
        (["5", "6", "n/a", "5", "5"], ["90", "95"]),
    ],
)
def test_sql_follows_a_changed_tables_spellings_and_never_guesses_them(low, high, tmp_path):
    table = pd.DataFrame({"x": np.r_[np.resize(low, 60), np.resize(high, 40)]})
    table.to_csv(path := tmp_path / "table.csv", index=False)
    names = ["low"] * 60 + ["high"] * 40
    model = RelCon(store=tmp_path / "store").fit(path, examples=dict(enumerate(names)))
    table[::-1].to_csv(path, index=False)
    table.to_sql("t", database := sqlite3.connect(":memory:"))
    sql = RelCon.load(tmp_path / "store").rules().sql
    found = [name for (name,) in database.execute(f"SELECT {sql} FROM t")]
    assert (found, set(found)) == (model.labels_at(1).tolist(), {"low", "high"})
    path.unlink()
    sql = RelCon.load(tmp_path / "store").rules().sql
    assert sql.startswith('-- There is no SQL, as it must follow how the table spells "x"')


@pytest.mark.parametrize("method", ["guided", "paper"])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_a_store_of_any_format_knows_its_table(version, method, tmp_path):
    path = Path(shutil.copy(STORAGE / f"v{version}/table.csv", tmp_path))
    run = Run.open(STORAGE / f"v{version}/{method}.zarr")
    assert reopened(run, path) is not None
    path.write_text(path.read_text().replace("0001,11.9", "0001,11.8"))
    assert reopened(run, path) is None
