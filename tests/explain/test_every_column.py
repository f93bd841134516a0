"""Blanks and categories of many values, in profiles, rules and model files."""

import json
import re
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

from relcon_dask import RelCon
from relcon_dask.estimator import run_of
from relcon_dask.explain.profiles import cluster_profiles
from relcon_dask.export.model_file import ModelFile
from relcon_dask.export.quantities import codes_by_label
from relcon_dask.tables import open_table

N = 1500


def table(seed=0):
    rng = np.random.default_rng(seed)
    trade, left = rng.integers(60, size=N), rng.random(N) < 0.4
    frame = pd.DataFrame(
        {
            "spend": np.where(rng.random(N) < 0.2, np.nan, rng.normal(100 + 80 * left, 9)).round(2),
            "refund": np.where(left, rng.integers(1, 6, N) * 10.0, np.nan),
            "trade": [f"trade {each}" for each in trade],
            "calls": rng.poisson(20, N),
            "plan": rng.integers(1, 31, N),
        }
    )
    return frame, {
        "blank": np.where(left, "left", "stayed"),
        "code": np.array(list("abc"))[trade % 3],
        "number": np.array(list("abc"))[frame["plan"] % 3],
    }


@pytest.fixture(scope="module", params=["blank", "code", "number"])
def fitted(request):
    frame, names = table()
    return RelCon().fit(frame, examples=dict(enumerate(names[request.param][:600]))), request.param


@pytest.mark.parametrize("settings", [{}, {"metric": "cosine"}, {"method": "paper"}])
def test_a_profiles_figures_are_true_of_the_cells(settings):
    frame = table()[0][:400].drop(columns=["trade", "plan"])
    model = RelCon(**settings).fit(frame)
    lines = cluster_profiles(run_of(model))
    assert lines["blank"].max() > 0
    for line in lines.itertuples():
        name, _, value = line.column.partition(" = ")
        sides = (
            frame[name][model.labels_ == line.cluster],
            frame[name][model.labels_ != line.cluster],
        )
        told = zip((line.inside, line.outside), (line.blank, line.blank_outside), strict=True)
        for cells, (figure, blank) in zip(sides, told, strict=True):
            assert blank == pytest.approx(cells.isna().mean())
            if value:
                assert figure == pytest.approx(cells.isna().mean())
            elif np.isnan(line.low):
                assert figure == cells.quantile(0.5, interpolation="lower")
            else:
                assert figure == pytest.approx(cells.between(line.low, line.high).mean())


def test_the_first_line_of_a_profile_is_what_defines_the_segment(fitted):
    model, what = fitted
    first = cluster_profiles(run_of(model)).groupby("cluster").first()
    wanted = {
        "blank": r"refund = \(blank\)",
        "code": r"trade = trade \d+, .* or 17 more",
        "number": r"plan = \d, \d, \d or 7 more",
    }[what]
    assert first["column"].str.fullmatch(wanted).all()


def test_rules_and_their_sql_give_the_segments(fitted):
    (model, what), (new, names) = fitted, table(1)
    rules = model.rules()
    assert len(rules.table) == len(set(names[what]))
    wanted = {"blank": "refund is blank", "code": "trade is trade", "number": "plan is . or . or"}
    assert re.search(wanted[what], rules.text)
    assert [model.cluster_names_[label] for label in rules.predict(new)] == names[what].tolist()
    new.to_sql("new", database := sqlite3.connect(":memory:"))
    duck = duckdb.connect()
    duck.register("new", new)
    for each in database, duck:
        found = each.execute(f"SELECT {rules.sql} FROM new").fetchall()
        assert [name for (name,) in found] == names[what].tolist()


def test_the_model_file_gives_the_segments(fitted, tmp_path):
    (model, what), (new, names) = fitted, table(1)
    found = RelCon.load(model.export(tmp_path, ["model.npz"])[0]).predict_table(new)["name"]
    assert (found == names[what]).mean() > 0.98


def test_the_model_file_holds_nothing_of_fewer_than_five_rows(tmp_path):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=150) + 9 * (np.arange(150) % 2)})
    frame["illness"] = ["gout"] * 3 + ["none"] * 147
    frame["bonus"] = [93_301.0] + [np.nan] * 149
    frame["debt"] = [0, 77_702.0] + [0] * 148
    frame["loan"] = [0] * 142 + [13_579, *range(50_001, 50_008)]
    examples = {0: "a", 1: "b", 2: "a", 3: "b"} | dict.fromkeys(range(142, 150), "c")
    [path] = RelCon().fit(frame, examples=examples).export(tmp_path, ["model.npz"])
    file = ModelFile.read(path)
    assert "gout" not in json.dumps(file.header)
    links = "columns", "roots", "asks", "below", "above"  # these only number columns and nodes
    values = [each.ravel() for name, each in file.arrays.items() if name not in links]
    numbers = np.concatenate([file.encoding.fills, *values])
    for secret in 93_301, 77_702, 13_579:
        assert not np.isclose(numbers[:, None], [secret, secret / 2, secret / 150], rtol=1e-3).any()
    assert len(RelCon.load(path).predict(frame)) == 150


def test_the_model_file_of_a_tiny_table_still_loads(tmp_path):
    frame = pd.DataFrame({"x": [1, 2, 8, 9.5]})
    [path] = RelCon().fit(frame).export(tmp_path, ["model.npz"])
    assert len(set(RelCon.load(path).predict(frame))) == 1


def test_a_far_row_is_an_outlier_to_the_model_file_too(tmp_path):
    x = np.random.default_rng(0).normal(size=(120, 2)) + 9 * (np.arange(120) % 2)[:, None]
    [path] = RelCon(outliers=True).fit(x, examples={0: "a"}).export(tmp_path, ["model.npz"])
    assert RelCon.load(path).predict_table([[500, 500], [0, 0]])["name"].tolist() == ["noise", "a"]


@pytest.mark.parametrize("cuts", [[30], [12, 25, 47], []])
def test_whole_numbers_that_are_cut_or_say_nothing_are_no_codes(cuts):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"months": rng.integers(72, size=N), "member": rng.integers(2, size=N)})
    labels = 2 * np.searchsorted(cuts, frame["months"]) + frame["member"].to_numpy()
    assert not codes_by_label(open_table(frame).encoding, frame.to_numpy(float), labels)


def test_a_blank_is_none_of_the_plans_in_sql_too():
    frame, names = table()
    frame["plan"] = frame["plan"].mask(frame["calls"] == 20)
    names = np.where(frame["plan"].isna(), "c", names["number"])
    model = RelCon().fit(frame, examples=dict(enumerate(names[:600])))
    found = duckdb.sql(f"SELECT {model.rules().sql} AS name FROM frame").df()["name"]
    assert found.tolist() == [model.cluster_names_[each] for each in model.rules().predict(frame)]
    assert (found == names).mean() > 0.99


def test_a_blank_is_not_a_rare_value_beside_one_common_one():
    frame, which = table()[0][["spend", "calls"]], np.arange(N) % 3
    frame["voucher"] = [["STAFF", f"V{row}", None][row % 3] for row in range(N)]
    model = RelCon().fit(frame, examples=dict(enumerate(np.array(list("abc"))[which[:150]])))
    assert [model.cluster_names_[each] for each in model.labels_] == list("abc") * (N // 3)
    lines = cluster_profiles(run_of(model))
    blank = lines[lines["column"].str.startswith("voucher")].set_index("cluster")["blank"]
    assert blank.rename(model.cluster_names_).to_dict() == {"a": 0, "b": 0, "c": 1}


def test_one_far_value_leaves_no_trace_in_the_model_files_scale(tmp_path):
    frame = pd.DataFrame({"x": np.arange(100) % 2 * 99 + np.arange(100) / 9})
    frame["payout"] = [2_345_678.0] + [20] * 9 + [0] * 90
    arrays = ModelFile.read(RelCon().fit(frame).export(tmp_path, ["model.npz"])[0]).arrays
    assert (arrays["centre"][1], arrays["scale"][1]) == pytest.approx((2, 6))
