"""`predict` says when new rows no longer look like the fitted ones, and only then."""

import json
import subprocess
import sys
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from samples import subscribers
from scipy import sparse
from scipy.stats import fisher_exact

from relcon_dask import RelCon
from relcon_dask.cli import main
from relcon_dask.runs.drift.differences import FALSE_ALARMS, change_sizes

STORAGE = Path(__file__).parents[2] / "storage"
CONTRACTS = ["Month-to-month", "One year", "Two year", "Trial"]


def month(count, seed):
    rng, table = np.random.default_rng([seed, 1]), subscribers(count, seed)[0]
    return table.assign(
        id=[f"C{seed}-{row:05}" for row in range(count)],
        contract=rng.choice(CONTRACTS, count, p=[0.55, 0.22, 0.2, 0.03]),
        town=[f"town {k}" for k in rng.integers(300, size=count)],
        paperless=rng.random(count) < 0.8,
        promoted=np.where(rng.random(count) < 0.3, "promo", None),
        billed=pd.Timestamp(2025, 1 + seed, 1) + pd.to_timedelta(rng.integers(28, size=count), "D"),
        age=np.where(rng.random(count) < 0.1, np.nan, rng.integers(18, 80, count)),
        rate=rng.choice([0.1, 0.7], count).astype(np.float32),
        churn=rng.random(count) < 0.1 + 0.4 * seed,
    )


OLD, NEW = month(1000, 0), month(1500, 1)
RENAMED = NEW.replace({"contract": {"Month-to-month": "Monthly"}})
RENAMING_NOTE = '"contract" has the new value "Monthly"'


def drift(model, rows):
    return model.predict_table(rows).attrs["drift"]


def changed(model, rows):
    return {each["column"]: each["change"] for each in drift(model, rows)}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("drift")
    model = RelCon(id_column="id", outcomes=["churn"], store=folder / "store").fit(OLD)
    model.export(folder, ["model.npz"])
    with np.load(folder / "model.npz") as archive:
        np.savez(folder / "old.npz", **{n: archive[n] for n in archive if "drift" not in n})
    return folder


@pytest.fixture(scope="module", params=["store", "model.npz", "paper"])
def model(request, folder):
    if request.param == "paper":
        return RelCon("paper", id_column="id", outcomes=["churn"]).fit(OLD)
    return RelCon.load(folder / request.param)


def test_other_ids_dates_outcomes_and_precision_are_no_drift(model, caplog):
    in_double = NEW.assign(rate=NEW["rate"].astype(float).round(1))
    for rows in OLD, in_double, NEW[:1], NEW[:2], NEW[2:9], NEW[9:39], NEW[39:300]:
        assert drift(model, rows) == []
    assert "differ" not in caplog.text


def test_a_renamed_category_is_named_with_both_values(model, caplog):
    [found] = drift(model, RENAMED)
    assert (found["column"], found["change"]) == ("contract", "new values")
    assert (found["new_values"], found["gone_values"]) == (["Monthly"], ["Month-to-month"])
    now, before = ((each["contract"] == CONTRACTS[0]).mean() for each in (NEW, OLD))
    assert f"{RENAMING_NOTE} ({now:.0%} of rows)" in found["text"]
    assert f'"Month-to-month" ({before:.0%} before)' in found["text"]
    assert caplog.text.count(found["text"]) == 1
    assert changed(model, RENAMED[:20]) == {"contract": "new values"}


@pytest.mark.parametrize(
    ("column", "cells", "change", "words"),
    [
        ("contract", NEW["contract"].replace("Trial", "Pilot"), "new values", '"Pilot"'),
        ("promoted", NEW["promoted"].replace("promo", "offer"), "new values", '"offer"'),
        ("town", NEW["town"].str.replace("town", "city"), "new values", '"city '),
        ("town", "unlisted", "new values", '"unlisted" (100% of rows)'),
        ("bill", NEW["bill"] - 10, "values", "is under"),
        ("bill", NEW["bill"] * 100, "values", "in 100% of rows"),
        ("bill", np.nan, "blanks", "blank in 100% of rows, against 0% before"),
        ("billed", None, "blanks", "blank in 100%"),
        ("contract", None, "blanks", "blank in 100%"),
        ("age", 0, "constant", "always 0"),
        ("bill", OLD["bill"].median(), "constant", "always"),
        ("region", "N", "constant", '"N" in 100%'),
        ("paperless", ~NEW["paperless"], "share", f"in {1 - NEW['paperless'].mean():.0%} of"),
    ],
)
def test_a_change_is_found_in_its_column_alone(model, column, cells, change, words):
    [found] = drift(model, NEW.assign(**{column: cells}))
    assert (found["column"], found["change"]) == (column, change)
    assert words in found["text"]


def test_the_worst_come_first_and_a_new_value_is_never_left_out(model, caplog):
    amounts = ["minutes", "data", "bill", "tenure", "roaming"]
    rows = NEW.replace({"contract": {"Trial": "Pilot"}}).assign(texts=NEW["texts"] * 1.3)
    found = drift(model, rows.assign(**{name: NEW[name] * 1000 for name in amounts}))
    assert {each["column"] for each in found[:5]} == set(amounts)
    assert [each["text"] in caplog.text for each in found[:5]] == [True] * 3 + [False] * 2
    assert "in 7 columns" in caplog.text
    assert '"Pilot"' in caplog.text


def test_the_findings_go_wherever_the_frame_does(folder, tmp_path):
    model = RelCon.load(folder / "store")
    lines = model.predict_table(RENAMED)
    assert lines.attrs == RelCon.load(folder / "model.npz").predict_table(RENAMED).attrs
    assert json.loads(json.dumps(lines.attrs)) == pd.concat([lines, lines]).attrs == lines.attrs
    assert len(pd.concat([lines, model.predict_table(NEW)])) == 2 * len(NEW)
    lines.to_parquet(tmp_path / "lines.parquet")
    assert pd.read_parquet(tmp_path / "lines.parquet").attrs == lines.attrs


def test_users_of_the_command_and_of_plain_python_are_told(folder, tmp_path, capsys):
    RENAMED.to_csv(new := tmp_path / "new.csv", index=False)
    assert main(["predict", str(folder / "store"), str(new), "--labels", str(tmp_path / "a")]) == 0
    assert "".join(capsys.readouterr()).count(RENAMING_NOTE) == 1
    script = "import sys, relcon_dask; relcon_dask.RelCon.load(sys.argv[1]).predict(sys.argv[2])"
    command = [sys.executable, "-c", script, folder / "model.npz", new]
    assert subprocess.run(command, capture_output=True, text=True).stderr.count(RENAMING_NOTE) == 1


def test_a_new_value_is_spelt_out_however_its_column_is_headed(folder, tmp_path):
    model, shouted = RelCon.load(folder / "store"), RENAMED.rename(columns=str.upper)
    shouted.to_csv(tmp_path / "new.csv", index=False)
    shouted.to_parquet(tmp_path / "new.parquet")
    for rows in shouted, RENAMED.to_numpy(), tmp_path / "new.csv", tmp_path / "new.parquet":
        assert drift(model, rows)[0]["new_values"] == ["Monthly"]


def test_workers_find_the_same(folder, request):
    model = RelCon.load(folder / "model.npz")
    on_threads = drift(model, RENAMED)
    request.getfixturevalue("client")
    assert drift(model, dd.from_pandas(RENAMED, npartitions=3)) == on_threads


def test_a_model_file_with_no_reference_still_notices_a_new_value(folder):
    model = RelCon.load(folder / "old.npz")
    [found] = drift(model, RENAMED)
    assert (found["new_values"], found["gone_values"]) == (["Monthly"], ["Month-to-month"])
    assert drift(model, NEW) == []


@pytest.mark.parametrize("path", ["model-v1.npz", "v1/guided.zarr", "v2/paper.zarr"])
def test_released_files_and_stores_notice_a_new_value(path):
    model, table = RelCon.load(STORAGE / path), pd.read_csv(STORAGE / "v1/table.csv", dtype=str)
    assert drift(model, table) == []
    assert drift(model, table.replace("gold", "premium"))[0]["new_values"] == ["premium"]


def test_an_unfinished_interview_skips_the_columns_that_it_ignores(tmp_path):
    talk = RelCon(id_column="id", outcomes=["churn"], store=tmp_path / "s").interview(OLD[:300])
    talk.mark_column("bill", "ignore")
    talk.mark_column("region", "ignore")
    rows = RENAMED.assign(bill=0, region="elsewhere")
    assert changed(RelCon.load(tmp_path / "s"), rows) == {"contract": "new values"}
    [path] = talk.finish().export(tmp_path, ["model.npz"])
    assert changed(RelCon.load(path), rows) == {"contract": "new values"}


def test_the_model_file_keeps_nothing_of_under_five_rows(tmp_path):
    table = OLD.loc[:199, ["bill", "tenure", "contract"]].assign(tip=np.nan, fee=0.0)
    table.loc[:3, ["tenure", "tip", "fee", "contract"]] = [np.nan, 7.25, 9.5, "secret"]
    table.loc[4:7, "bill"] = 1e9
    with np.load(*RelCon().fit(table).export(tmp_path, ["model.npz"])) as archive:
        kept = {name: archive[name] for name in archive if name.startswith("drift")}
    assert not np.isin(kept["drift_cuts"], [*table["bill"], *table["tenure"], 7.25, 9.5]).any()
    assert kept["drift_cuts"].max() < 1000
    for name in "below", "above", "blank", "strange", "rare":
        shares = kept[f"drift_{name}"]
        assert (np.isin(shares, [0, 1]) | (np.minimum(shares, 1 - shares) > 4.5 / 200)).all()


def test_thousands_of_columns_raise_no_false_alarm(rng):
    x = rng.normal(size=(700, 3000)).astype(np.float32)
    model = RelCon("paper").fit(x[:200])
    for rows in x[200:], x[200:203], x[200:230]:
        assert drift(model, rows) == []
    x[:, 1234] += 2
    assert changed(model, x[200:]) == {"x1234": "values"}
    assert len(drift(model, x[200:300] + 5)) == 100


def test_a_sparse_column_that_has_emptied_is_found(rng):
    x = sparse.random_array((900, 5000), density=0.002, random_state=rng).tolil()
    x[::3, 4321] = 1
    model = RelCon().fit(x[:400].tocsr())
    assert drift(model, x[400:].tocsr()) == []
    x[:, 4321] = 0
    assert changed(model, x[400:].tocsr()) == {"x4321": "constant"}


def test_a_large_dask_array_is_sampled_throughout_and_read_once(rng):
    model = RelCon("paper").fit(rng.normal(size=(600, 3)))
    x, reads = rng.normal(size=(150_000, 3)), []
    x[100_000:, 1] += 9

    def read(block):
        reads.append(len(block))
        return block

    rows = da.from_array(x, (50_000, 3)).map_blocks(read, meta=x[:0])
    assert changed(model, rows) == {"x1": "values"}
    assert sum(reads) == len(x)


def test_embeddings_of_other_subjects_are_one_finding(rng):
    subjects = rng.normal(size=(8, 48))

    def table(among):
        vectors = subjects[rng.choice(among, 400)] + rng.normal(size=(400, 48))
        return pd.DataFrame({"vector": list(vectors), "stars": rng.integers(1, 6, 400)})

    model = RelCon().fit(table(range(4)))
    assert drift(model, table(range(4))) == []
    assert changed(model, table(range(2, 8))) == {"vector": "subject"}


def test_texts_on_another_subject_are_found(rng):
    def table(words):
        texts = [f"please help with {' '.join(rng.choice(words.split(), 5))}" for _ in range(200)]
        return pd.DataFrame({"ticket": texts})

    banking = "card lost stolen pin blocked refund transfer fee loan balance"
    model = RelCon(embedder="words").fit(table(banking))
    assert drift(model, table(banking)) == []
    assert changed(model, table("flight seat luggage delay gate meal")) == {"ticket": "subject"}


@pytest.mark.parametrize("dormant", [0.0, -1.0])
def test_a_much_repeated_row_is_no_drift_whether_or_not_it_was_sampled(dormant, rng, tmp_path):
    """The sample is of distinct rows. It always has the row of zeros, and here lacks the other."""
    x = rng.gamma(2, size=(40_000, 3))
    x[rng.random(len(x)) < 0.3] = dormant
    talk = RelCon(store=tmp_path / "store").interview(x[:35_000])
    assert drift(RelCon.load(tmp_path / "store"), x[35_000:]) == []
    model = talk.finish()
    assert drift(model, x[35_000:]) == drift(model, x[-200:]) == []
    assert changed(model, x[35_000:] * [1, 100, 1]).keys() == {"x1"}


def test_repeated_rows_count_as_often_as_they_occur(rng):
    x = rng.choice(4, (4000, 2), p=[0.85, 0.05, 0.05, 0.05])
    model = RelCon().fit(x[:2000])
    assert drift(model, x[2000:]) == []
    assert changed(model, rng.choice(4, (500, 2))) == {"x0": "values", "x1": "values"}


def test_a_change_must_be_both_large_and_beyond_chance():
    assert not change_sizes(0.5, 0.5, 10**5, 0.55, 5000, 1)
    assert change_sizes(0.5, 0.5, 10**5, 0.65, 5000, 1) == pytest.approx(0.3047, abs=1e-4)
    for having in range(31):
        table = [[having, 30 - having], [200, 300]]
        chance = min(fisher_exact(table, side).pvalue for side in ("less", "greater"))
        is_found = change_sizes(0.4, 0.4, 500, having / 30, 30, 5) > 0
        assert is_found == (chance < FALSE_ALARMS / 10)
