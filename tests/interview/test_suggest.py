"""The next questions."""

import csv
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from samples import blobs, odd_one, same_partition
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

from pipelines.quality.timed_analyst import TimedAnalyst
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError

X, Y = blobs()


def asked(sheet):
    return {frozenset(rows) for rows in sheet[list("abc")].to_numpy().tolist()}


@pytest.mark.parametrize("settings", [{}, {"method": "paper"}, {"metric": "cosine"}])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_sheet_shows_its_rows_side_by_side(settings, form):
    model = RelCon(**settings).fit(form(X))
    sheet = model.suggest(7)
    assert [len(rows) for rows in asked(sheet)] == [3] * 7
    assert sheet.columns[:4].tolist() == ["a", "b", "c", "odd"]
    for item in "abc":
        np.testing.assert_array_equal(sheet[[f"x0 ({item})", f"x1 ({item})"]], X[sheet[item]])
    pd.testing.assert_frame_equal(model.suggest(7), sheet)


@pytest.mark.parametrize("settings", [{}, {"method": "paper"}, {"metric": "cosine"}])
def test_a_sheet_shows_blanks_and_rare_values_as_the_table_has_them(settings):
    table = pd.DataFrame(X[:40], columns=["spend", "age"])
    table["age"] = table["age"].mask(table.index % 4 == 0)
    table["plan"] = ["platinum", *np.resize(["gold", "silver"], 39)]
    table["joined"] = pd.date_range("2024-01-01", periods=40)
    sheet = RelCon(**settings).fit(table).suggest(40, list(table), kind="name")
    shown = sheet.set_index("a").sort_index()
    np.testing.assert_array_equal(shown["age (a)"], table["age"])
    assert shown["plan (a)"].tolist() == table["plan"].tolist()


def test_only_questions_left_blank_are_asked_again():
    model = RelCon().fit(X[:5])
    sheet = model.suggest(50)
    assert len(sheet) == len(asked(sheet)) == 10
    sheet["odd"] = ["a", "b", sheet["c"][2], "?", "don't know", *[""] * 5]
    assert asked(model.fit(X[:5], triplets=sheet).suggest(50)) == asked(sheet[5:])
    assert model.fit(X[:5], triplets=sheet.assign(odd="?")).suggest(1).empty


@pytest.mark.slow
def test_answers_to_suggestions_join_what_shape_alone_would_part():
    x, y = blobs(groups=4, size=60, gap=8)
    wanted = np.array([1, 2, 2, 3])[y]
    assert same_partition(RelCon().fit_predict(x), y)
    scores = []
    for seed in range(3):  # each analyst misreads one row in twenty, which may cost one the join
        analyst = TimedAnalyst(wanted, np.random.default_rng(seed))
        model, sheets = RelCon().fit(x), []
        for _ in range(6):
            sheet = model.suggest(10)
            odd = list(map(analyst.odd_one_out, sheet.a, sheet.b, sheet.c))
            sheets.append(sheet.assign(odd=odd))
            model.fit(x, triplets=pd.concat(sheets))
        scores.append(adjusted_rand_score(wanted, model.labels_) * (model.n_clusters_ == 3))
    assert np.median(scores) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_a_sheet_puts_every_two_segments_side_by_side(seed):
    rng = np.random.default_rng(seed)
    y = (halves := np.arange(600) % 10) // 2
    x = 3 * rng.normal(size=(5, 60))[y] + rng.normal(size=(10, 60))[halves]
    x += rng.normal(size=x.shape)
    model, sheets = RelCon().fit(x), []
    for size in 20, 40:
        sheet = model.suggest(size)
        sheets.append(sheet.assign(odd=list(map(odd_one, y[sheet[list("abc")]].tolist()))))
        model.fit(x, triplets=pd.concat(sheets))
    shown = y[pd.concat(sheets)[list("abc")]].tolist()
    assert len({pair for each in shown for pair in combinations(sorted({*each}), 2)}) == 10
    assert same_partition(model.labels_, y)


def test_risky_text_stays_text_and_comes_back(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    ids = ["=1+1", "007", "<b>x</b>", "@home"]
    table = pd.DataFrame({"id": ids, "=2+2": [1, 2, 8, 9], "a": [4, 3, 2, 1], "v": [0, 1, 0, 1]})
    table.to_csv("x.csv", index=False)
    run = ["run", "x.csv", "--id-column", "id", "--store", "s"]
    ask = ["suggest", "s", "-n", "4", "--out", "sheet.csv", "--show", "=2+2", "a"]
    assert main(run) == main(ask) == 0
    with open("sheet.csv", newline="") as file:
        header, *lines = csv.reader(file)
    shown = [f"{name} ({item})" for name in ("'=2+2", "a") for item in "abc"]
    assert header[4:] == [*shown, "hashes"]
    assert {cell for line in lines for cell in line[:3]} == {"'=1+1", "'007", "<b>x</b>", "'@home"}

    with open("sheet.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *([*line[:3], line[2], *line[4:]] for line in lines)])
    assert main([*run, "--triplets", "sheet.csv"]) == 0
    assert set(RelCon.load("s").audit()[list("abc")].to_numpy().flat) == set(ids)
    assert main(ask) == 1
    assert "may hold answers" in capsys.readouterr().err


def test_what_cannot_be_asked_is_refused():
    model = RelCon().fit(pd.DataFrame(X, columns=["spend", "age"]))
    with pytest.raises(InputError, match='Did you mean "spend"'):
        model.suggest(show=["spent"])
    with pytest.raises(InputError, match="whole number from 1"):
        model.suggest(0)
    with pytest.raises(InputError, match="3 different rows"):
        model.fit(X[[0, 1, 1]]).suggest()
