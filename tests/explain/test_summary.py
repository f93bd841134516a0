"""Outcomes, and the summary that gives them for each segment."""

import pickle
import sqlite3

import numpy as np
import openpyxl
import pandas as pd
import pytest
from samples import blobs
from scipy import stats

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import phrase_of
from relcon_dask.explain.outcomes import measures
from relcon_dask.tables.outcomes import Outcome

NAMES = np.array(["O'Brien", "+50", "=1+1"])
OUTCOMES = ["churn", "revenue", "status"]


def simulated(size=120):
    """The outcomes follow the groups more starkly than the other columns do."""
    x, y = blobs(size=size)
    rng = np.random.default_rng(0)
    revenue = pd.Series(1e4 * y + rng.lognormal(5, 1, len(y))).round(2)
    table = pd.DataFrame(x, columns=["u", "v"]).assign(
        id=[f"r{row}" for row in range(len(y))],
        churn=np.where(rng.random(len(y)) < 0.1 + 0.3 * y, "Yes", "No"),
        revenue=revenue.mask(rng.random(len(y)) < 0.2),
        status=rng.choice(["active", "gone", "paused"], len(y)),
    )
    return table, pd.Series(NAMES[y], table["id"])


TABLE, TRUTH = simulated()
EXAMPLES = TRUTH[::10]


def fitted(table=TABLE, previous=None, **settings):
    model = RelCon(id_column="id", **{"outcomes": OUTCOMES} | settings)
    return model.fit(table, examples=None if previous else EXAMPLES, previous=previous)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("summary")
    TABLE.to_csv(folder / "table.csv", index=False)
    EXAMPLES.rename("name").to_csv(folder / "examples.csv")
    words = f"run {folder}/table.csv --examples {folder}/examples.csv --store {folder}/store"
    flags = [f"--outcome={name}" for name in OUTCOMES]
    assert main([*words.split(), "--id-column=id", *flags]) == 0
    (folder / "table.csv").unlink()  # the store is enough
    assert main(["export", str(folder / "store"), "--out", str(folder / "out")]) == 0
    return folder


def test_the_figures_are_those_of_pandas_and_scipy_on_the_labels_file(folder):
    rows = pd.read_csv(folder / "out/labels.csv").merge(TABLE)
    summary = RelCon.load(folder / "store").summary().set_index("cluster").sort_index()
    rows["churn"], rows["status = gone"] = rows["churn"] == "Yes", rows["status"] == "gone"
    by_segment = rows.groupby("cluster")
    assert summary["rows"].tolist() == by_segment.size().tolist()
    for name in "churn", "revenue", "status = gone":
        assert summary[name].tolist() == pytest.approx(by_segment[name].mean().tolist(), rel=1e-12)
        assert summary[f"{name} (rows)"].tolist() == by_segment[name].count().tolist()
    for cluster, line in summary.iterrows():
        own, rest = by_segment.get_group(cluster), rows[rows["cluster"] != cluster]
        here, there = own["revenue"].dropna(), rest["revenue"].dropna()
        expected = {
            "revenue ({})": stats.ttest_1samp(here, 0).confidence_interval(),
            "revenue (difference {})": stats.ttest_ind(
                here, there, equal_var=False
            ).confidence_interval(),
            "churn ({})": stats.binomtest(own["churn"].sum(), len(own)).proportion_ci(
                method="wilson"
            ),
        }
        for heading, interval in expected.items():
            assert [line[heading.format(end)] for end in ("low", "high")] == pytest.approx(interval)
        assert line["revenue (difference)"] == pytest.approx(here.mean() - there.mean())


def test_a_difference_of_rates_has_newcombes_interval():
    """Newcombe (1998) gives 0.0524 to 0.3339 for 56 of 70 against 48 of 80."""
    values = np.repeat([1.0, 0, 1, 0], [56, 14, 48, 32])
    [found] = measures([Outcome("x", "boolean", values)], np.repeat([0, 1], [70, 80]))
    ends = found.figures.loc[0, ["difference_low", "difference_high"]].tolist()
    assert ends == pytest.approx([0.0524, 0.3339], abs=1e-4)


def test_outcomes_change_no_label():
    without = RelCon(id_column="id").fit(TABLE.drop(columns=OUTCOMES), examples=EXAMPLES)
    shuffled = TABLE.assign(**TABLE[OUTCOMES].sample(frac=1, random_state=0, ignore_index=True))
    for model in fitted(), fitted(shuffled), fitted(columns=["u", "v", "revenue"]):
        assert model.labels_.tolist() == without.labels_.tolist()
        assert model.strengths_.tolist() == without.strengths_.tolist()
    new_rows = TABLE.drop(columns="churn").assign(revenue="unknown")
    assert model.predict(new_rows).tolist() == without.labels_.tolist()


def test_outcomes_are_hidden_from_whoever_answers():
    talk = RelCon(outcomes=OUTCOMES).interview(TABLE)
    assert talk.ask().table.columns.tolist() == ["u", "v", "id"]
    assert talk.overview().search("paused").attrs["matches"] == 0
    for peek in (
        lambda: talk.page(show="Churn"),
        lambda: talk.overview().search("Yes", ["churn"]),
        lambda: talk.finish().suggest(show=["churn"]),
    ):
        with pytest.raises(InputError, match='"churn" is an outcome'):
            peek()


def test_an_outcome_stays_one_through_a_month_that_lacks_it(folder, tmp_path):
    february = fitted(
        TABLE.drop(columns="churn"), folder / "store", outcomes=None, store=tmp_path / "feb"
    )
    assert {"revenue", "churn"} & set(february.summary()) == {"revenue"}
    for warm_start in False, True:
        march = fitted(TABLE, tmp_path / "feb", outcomes=None, warm_start=warm_start)
        assert march.column_weights_.index.tolist() == ["u", "v"]
        assert "churn" in march.summary()
    assert "churn" in fitted(TABLE, tmp_path / "feb", outcomes=[]).column_weights_


def test_another_outcome_joins_the_earlier_ones_and_a_dropped_one_stays_one(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("whole.csv", index=False)
    TABLE.drop(columns="churn").to_csv("lacking.csv", index=False)
    for words in (
        "whole.csv --drop-columns churn --outcome churn --store 1",
        "lacking.csv --previous 1 --outcome revenue --store 2",
        "whole.csv --previous 2 --outcome status --store 3",
    ):
        assert main(["run", *words.split()]) == 0
    assert RelCon.load("3").column_weights_.index.tolist() == ["u", "v"]


def test_outcomes_that_are_filled_in_later_are_read_afresh(tmp_path):
    TABLE.assign(revenue=None).to_csv(file := tmp_path / "table.csv", index=False)
    fitted(file, store=tmp_path / "store")
    TABLE.assign(revenue=7.5).to_csv(file, index=False)
    assert RelCon.load(tmp_path / "store").summary()["revenue"].tolist() == [7.5] * 3


def test_an_interview_follows_its_answers_and_newer_outcomes(tmp_path):
    TABLE.to_csv(file := tmp_path / "table.csv", index=False)
    model = RelCon(id_column="id", outcomes="churn", store=tmp_path / "store")
    model.interview(file).finish()
    TABLE.assign(churn="No").to_csv(file, index=False)
    model.interview(file).move(TRUTH.index[TRUTH == "+50"].tolist(), "+50")
    file.unlink()
    loaded = pickle.loads(pickle.dumps(RelCon.load(tmp_path / "store")))
    assert loaded.summary().loc["+50", ["churn", "churn (low)"]].tolist() == [0, 0]


@pytest.mark.parametrize(
    ("cells", "heading", "mean"),
    [
        (["$1,200.50", "$0.50", "", "N/A"], "x", 600.5),
        (["0", "1", "0", ""], "x", 1 / 3),
        (["1", "", "", ""], "x", 0.25),
        (["left", "", "", ""], "x = left", 0.25),
        (["2024-01-31", "", "", "2024-05-01"], "x is given", 0.5),
        (["No", "No", "No", "No"], "x", 0),
        (["", "", "", ""], "x", np.nan),
    ],
)
def test_outcomes_are_read_as_people_keep_them(cells, heading, mean):
    table = pd.DataFrame({"u": np.arange(40), "x": cells * 10, "share": 2.0})
    summary = RelCon(n_clusters=1, outcomes=["x", "share"]).fit(table).summary()
    assert summary[heading].item() == pytest.approx(mean, nan_ok=True)
    assert summary[["share", "share (outcome)"]].to_numpy().tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("table", "outcomes", "message"),
    [
        (TABLE, ["chrun"], 'no column "chrun".\nDid you mean "churn"'),
        (TABLE, ["id"], "both the ids and an outcome"),
        (TABLE.assign(why=TABLE["id"] + " left"), ["why"], '"why" must hold numbers'),
        (TABLE.assign(r=["12"] * 359 + ["soon"]), ["r"], 'row 359, column "r": expected a number'),
    ],
)
def test_a_wrong_outcome_is_named(table, outcomes, message):
    with pytest.raises(InputError, match=message):
        fitted(table, outcomes=outcomes)


def test_an_outcome_in_percent_is_shown_in_percent(tmp_path):
    table = pd.DataFrame({"u": np.arange(40), "margin": ["10%", "20%"] * 20})
    RelCon(n_clusters=1, outcomes=["margin"], store=tmp_path / "store").fit(table)
    model = RelCon.load(tmp_path / "store")
    assert model.summary()["margin"].item() == pytest.approx(0.15)
    model.report(path := tmp_path / "summary.xlsx")
    assert pd.read_excel(path, engine="openpyxl")["margin"][0] == "15%\n13% to 17%"


def test_an_array_has_no_outcomes():
    with pytest.raises(InputError, match="Outcomes need a table"):
        RelCon(outcomes=[1]).fit(blobs()[0])


def test_the_workbook_has_the_summary_and_no_formula(folder):
    summary, path = RelCon.load(folder / "store").summary(), folder / "out/summary.xlsx"
    read = pd.read_excel(path, "Figures", index_col=0, na_filter=False, engine="calamine")
    pd.testing.assert_frame_equal(read, summary, check_dtype=False, check_index_type=False)
    assert set(summary.index) == set(NAMES)
    cells = [cell for sheet in openpyxl.load_workbook(path) for row in sheet for cell in row]
    assert [cell.data_type for cell in cells if cell.value in set(NAMES)] == ["s"] * 6


def test_odd_names_join_between_the_labels_and_the_view(folder, tmp_path):
    TABLE.to_sql("t", database := sqlite3.connect(tmp_path / "shop.db"), index=False)
    url = f"sqlite:///{tmp_path}/shop.db"
    words = ["export", str(folder / "store"), "--labels", f"{url}#labels", "--out", str(tmp_path)]
    assert main([*words, "--table=t", "--only=view.sql", "--only=labels.parquet"]) == 0
    database.executescript((tmp_path / "view.sql").read_text("utf-8"))
    joined = "SELECT s.id, name FROM segments s JOIN labels l ON s.id = l.id AND segment = name"
    assert dict(database.execute(joined)) == TRUTH.to_dict()
    assert pd.read_parquet(tmp_path / "labels.parquet")["name"].tolist() == TRUTH.tolist()

    model = RelCon.load(folder / "store")
    with pytest.raises(InputError, match="replace"):
        model.write_labels(f"{url}#labels", TABLE[:5])
    model.write_labels(f"{url}#labels", TABLE[:5], replace=True)
    assert dict(database.execute(joined)) == TRUTH[:5].to_dict()


def test_a_segment_is_told_in_a_sentence():
    y = np.repeat([0, 1], 50)
    table = pd.DataFrame({"plan": np.array(["basic", "gold"])[y], "spend": 10 + 90 * y})
    examples = dict(enumerate(np.array(["few", "many"])[y]))
    traits = [RelCon().fit(table[[name]], examples=examples).summary()["traits"] for name in table]
    assert traits[0]["many"] == "plan is gold."
    assert traits[1]["few"] == "spend is low (typically 10, against 100)."


def test_changes_are_told_by_name(folder, tmp_path):
    later = TABLE[TRUTH.to_numpy() != "+50"].reset_index(drop=True)
    own = later["id"].map(TRUTH)
    leaving, models = (later.index[own == name][:20] for name in ("O'Brien", "=1+1"))
    later.loc[leaving, ["u", "v"]] = later.loc[models, ["u", "v"]].to_numpy() + 0.01
    talk = RelCon().interview(later, previous=folder / "store")
    talk.rename("O'Brien", "Loyal")
    summary = (model := talk.finish()).summary()
    assert summary["previous_rows"].to_dict() == {"=1+1": 120, "Loyal": 120}
    assert summary["change"].tolist() == [
        'Up 20, from 33% to 58% of all. 20 came from "Loyal".',
        'Down 20, from 33% to 42% of all. Was called "O\'Brien". 20 went to "=1+1".',
    ]
    model.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8").replace("&#34;", '"')
    assert '20 rows from "Loyal" to "=1+1"' in page
    assert 'Segments gone: "+50"' in page
    assert "is an example of <code>+50</code>" in page


def test_sizes_are_compared_without_ids_and_when_the_interview_goes_on(tmp_path):
    plain, examples = TABLE[["u", "v"]], dict(enumerate(TRUTH))
    RelCon(store=tmp_path / "old").fit(plain, examples=examples)
    later = plain.drop(np.flatnonzero(TRUTH == "O'Brien")[:30])
    RelCon(store=tmp_path / "new").interview(later, previous=tmp_path / "old")
    change = RelCon(store=tmp_path / "new").interview(later).finish().summary()["change"]
    assert change["O'Brien"] == "Down 30, from 33% to 27% of all."


def test_an_old_stores_example_that_lost_its_name_is_not_called_nan():
    [line] = pd.DataFrame({"kind": ["example"], "name": [np.nan]}).itertuples()
    assert phrase_of(line).format("C-1", "", "", line.name) == "C-1 was given a name"
