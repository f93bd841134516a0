"""New rows."""

import numpy as np
import pandas as pd
import pytest
from samples import blobs, picked, subscribers
from scipy.spatial.distance import cdist

from pipelines.quality import new_rows
from pipelines.quality.generators import billing, curved
from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.numerics import cells
from relcon_dask.numerics.nearest import batch

X, Y = blobs(gap=4)
T = picked(Y)
NEW = blobs(gap=4, seed=1)[0]
both_methods = pytest.mark.parametrize("method", ["guided", "paper"])


@both_methods
def test_fitted_rows_keep_their_labels_and_strays_are_flagged(method):
    model = RelCon(method).fit(X, triplets=T)
    lines = model.predict_table(np.r_[X, [[0, 100], [1e30, -1e30]]])
    np.testing.assert_array_equal(lines["cluster"][:-2], model.labels_)
    assert lines["unusual"][-2:].all()
    assert model.predict_table(NEW)["unusual"].mean() < 0.03
    if method == "guided":
        np.testing.assert_allclose(lines["strength"][:-2], model.strengths_, atol=1e-4)
        assert (lines["strength"][-2:] < 0.01).all()


def test_strays_are_noise_if_outliers_are_asked_for():
    assert RelCon(outliers=True).fit(X, triplets=T).predict([[0, 100]]).tolist() == [-1]


def test_ranks_do_not_hide_a_row_far_off_the_scale():
    x, y = billing(600, 200)
    model = RelCon(scaling="ranks").fit(x[:500], triplets=picked(y[:500], 300))
    unusual = model.predict_table(np.r_[x[500:], x[:1] * 1e4])["unusual"]
    assert np.flatnonzero(unusual).tolist() == [100]


def test_one_cell_far_off_the_scale_is_unusual_unless_its_column_is_ignored():
    table, new = subscribers(2000)[0], subscribers(500, 1)[0]
    new.loc[7, "roaming"] = 500
    table["billed"] = pd.Timestamp("2025-01-01") + pd.to_timedelta(table.index % 30, "D")
    new["billed"] = pd.Timestamp("2025-12-01")  # which is no amount
    talk = RelCon(scaling="ranks").interview(table)
    assert np.flatnonzero(talk.finish().predict_table(new)["unusual"]).tolist() == [7]
    talk.mark_column("roaming", "ignore")
    assert not talk.finish().predict_table(new)["unusual"].any()


def test_heavy_tails_in_many_columns_make_few_rows_unusual(rng):
    x = rng.pareto(1, (4000, 100))
    model = RelCon(scaling="ranks").fit(x[:2000])
    assert model.predict_table(x[2000:])["unusual"].mean() < 0.005


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1, 1e9), (1e-60, 0)])
def test_paper_gives_the_label_of_the_nearest_fitted_row(scale, shift):
    model = RelCon("paper", block_size=40).fit(X * scale + shift, triplets=T)
    nearest = cdist(NEW, X).argmin(axis=1)
    np.testing.assert_array_equal(model.predict(NEW * scale + shift), model.labels_[nearest])


def test_the_search_from_outside_is_exact_when_asked_and_close_otherwise():
    rng = np.random.default_rng(0)
    x, queries = (rng.normal(size=(n, 4)).astype(np.float32) for n in (5000, 300))
    queries[:5] *= 50
    tree = cells.grow_tree(x, 100)
    cell, distance = cells.assign(tree, x)
    x, radii = x[np.argsort(cell)], pd.Series(distance).groupby(cell).max()
    bounds = np.r_[0, np.cumsum(np.bincount(cell)[radii.index])]
    sorted_cells = cells.Cells(tree.centres[radii.index], radii.to_numpy(), bounds)
    blocks = [batch(x[:2000]), batch(x[2000:], 2000)]
    index = cells.Index(sorted_cells, np.array([0, 2000, 5000]), blocks.__getitem__)
    true = np.argsort(cdist(queries, x))[:, :5]
    np.testing.assert_array_equal(cells.search_outside(index, queries, 5, 1, True).indices, true)
    near = cells.search_outside(index, queries, 5, 10, False).indices
    assert (near == true).mean() > 0.95
    np.testing.assert_array_equal(
        cells.search_outside(index, queries[::-7], 5, 10, False).indices, near[::-7]
    )


def test_held_out_rows_score_as_fitted_ones_do():
    scores = new_rows.measure("curved", *curved(6000), draw=0)
    assert scores["fitted300"] > 0.9
    for count in 30, 300:
        assert scores[f"predicted{count}"] >= scores[f"fitted{count}"] - 0.03


def test_the_command_matches_columns_by_name_and_needs_only_the_store(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    x, y = blobs()
    table = pd.DataFrame(x, columns=["u", "v"]).assign(plan=np.where(y, "gold", "basic"))
    table["id"] = [f"{row:04}" for row in range(len(x))]
    labels = RelCon(id_column="id", store="s").fit_predict(table)
    new = table.assign(u=table["u"] + 0.1, extra=1)[["extra", "plan", "id", "v", "u"]]
    new.loc[0, "plan"], new.loc[np.flatnonzero(y == 0)[1], "v"] = "platinum", np.nan
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    assert main(["predict", "s", "new.csv", "--labels", "out.csv"]) == 0
    lines = pd.read_csv("out.csv", dtype={"id": str})
    assert lines.columns.tolist() == ["id", "cluster", "strength", "unusual"]
    assert lines["id"].tolist() == table["id"].tolist()
    np.testing.assert_array_equal(lines["cluster"], labels)
    shouted = RelCon.load("s").predict_table(new.rename(columns=str.upper))
    assert shouted[["id", "cluster"]].values.tolist() == lines[["id", "cluster"]].values.tolist()
    with pytest.raises(InputError, match='no column "v"'):
        RelCon.load("s").predict(table.drop(columns="v"))
