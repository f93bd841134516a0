"""Small groups far from the rest: sampled, asked about, and kept as segments."""

import numpy as np
import pandas as pd
import pytest
from customers import answer, names
from scipy import sparse

from relcon_dask import RelCon
from relcon_dask.estimator import run_of

WHALES = np.arange(7, 20_000, 1000)


def spenders(n=20_000):
    """Skewed amounts. The segments go by one, and a few rows are far out in another."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.lognormal(0, 0.7, (n, 5))).add_prefix("x")
    whales = WHALES[n > WHALES]
    table.loc[whales, "x3"] = rng.normal(120, 5, len(whales))
    return table, np.where(table["x0"] > 1, "busy", "quiet").astype(object)


def rows_with(labels, row):
    return np.flatnonzero(labels == labels[row]).tolist()


def test_they_have_a_segment_with_no_answers_whatever_the_order_and_the_blocks():
    table, _ = spenders()
    model = RelCon().fit(table)
    assert rows_with(model.labels_, 7) == WHALES.tolist()
    assert model.predict(table[7:8] * 1.01) == model.labels_[7]
    pool = run_of(model).pool()
    other = run_of(RelCon(block_size=3000).interview(table[::-1]).finish()).pool()
    np.testing.assert_array_equal(pool.rows, len(table) - 1 - other.rows)


@pytest.mark.slow
def test_an_interview_comes_to_them_early_and_one_name_is_enough(tmp_path):
    table, y = spenders()
    y[WHALES] = "whales"
    talk = answer(RelCon(store=tmp_path / "store").interview(table), y, 6)
    assert talk.overview().segments.loc["whales", "rows"] == pytest.approx(len(WHALES), abs=3)
    assert talk.overview().profile("whales")["column"].iloc[0] == "x3"
    model = answer(talk, y, 20).finish()
    assert np.flatnonzero(names(model) == "whales").tolist() == WHALES.tolist()
    [file] = model.export(tmp_path / "out", ["model.npz"])
    assert (RelCon.load(file).predict(table.iloc[WHALES]) == model.labels_[7]).all()


def test_rules_and_finer_cuts_keep_them_apart():
    table, y = spenders()
    y[WHALES] = "whales"
    model = answer(RelCon().interview(table), y, 20).finish()
    rules = model.rules()
    assert rows_with(rules.predict(table), 7) == WHALES.tolist()
    [share] = rules.table.query("name == 'whales'")["share"]
    assert share == pytest.approx(len(WHALES) / len(table), rel=0.2)
    finer = model.cut(model.n_clusters_ + 2)
    assert len(set(finer)) == model.n_clusters_ + 2
    assert rows_with(finer, 7) == WHALES.tolist()


@pytest.mark.slow
def test_a_common_name_leaves_them_to_the_rest_of_the_model():
    table, y = spenders()
    found = names(answer(RelCon().interview(table), y, 40).finish())
    assert np.mean(found[WHALES] == y[WHALES]) >= 0.9


@pytest.mark.slow
def test_a_merge_takes_all_of_them_and_ignoring_their_column_none():
    talk = RelCon().interview(spenders()[0])
    shown = talk.overview().sample["segment"]
    own = shown[shown.index.isin(WHALES)].iloc[0]
    talk.merge([shown.iloc[0], own], "both")
    assert set(names(talk.finish())[WHALES]) == {"both"}
    talk.undo()
    talk.mark_column("x3", "ignore")
    assert len(set(talk.finish().labels_[WHALES])) > 2


def test_a_fixed_number_of_segments_stays_fixed():
    assert RelCon(n_clusters=3).fit(spenders(8000)[0]).n_clusters_ == 3


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_a_small_cluster_among_large_ones_is_found_though_no_column_is_extreme(form):
    rng = np.random.default_rng(0)
    y = np.r_[np.full(15, 4), rng.integers(4, size=30_000)]
    centres = np.r_[12 * np.eye(4), [[12, 12, 12, 0]]].repeat(3, axis=1)
    x = form(centres[y] + rng.normal(size=(len(y), 12)))
    assert rows_with(RelCon().interview(x).finish().labels_, 0) == list(range(15))


@pytest.mark.parametrize("count", [20, 400])
def test_a_far_group_may_scatter_in_proportion_to_its_amounts(count, rng):
    table, y = spenders()
    table["x3"] = np.r_[rng.lognormal(7, 0.3, count), rng.lognormal(0, 0.7, len(y) - count)]
    model = RelCon().fit(table, examples=pd.Series(y)[-80:])
    assert rows_with(model.labels_, 0) == list(range(count))


@pytest.mark.parametrize("draw", ["standard_normal", "lognormal", "standard_cauchy", "poisson"])
def test_long_tails_and_rare_values_make_no_islands(draw):
    rng = np.random.default_rng(0)
    x = np.c_[getattr(rng, draw)(size=(30_000, 6)), rng.random((30_000, 3)) < 0.002]
    assert not len(run_of(RelCon().interview(x).finish()).pool().islands)


def test_a_move_is_an_exception_for_its_row_alone():
    table, y = spenders()
    y[WHALES] = "whales"
    talk = answer(RelCon().interview(table), y, 12)
    asked = [rows[0] for rows in talk.history()["rows"]]
    talk.move(moved := np.setdiff1d(WHALES, asked)[0], "quiet")
    y[moved] = "quiet"
    np.testing.assert_array_equal(names(talk.finish())[WHALES], y[WHALES].astype(str))


@pytest.mark.parametrize("width", [2, 10])
def test_two_that_are_far_out_in_the_same_column_stay_two(width, rng):
    y = np.repeat(np.arange(4), [4000, 700, 60, 12])
    x = rng.normal(size=(len(y), width))
    x[:, :2] += 20 * np.c_[y % 2, y // 2]
    labels = RelCon().fit_predict(x)
    assert [len(rows_with(labels, row)) for row in (-13, -1)] == [60, 12]
