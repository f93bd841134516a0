"""Rules, with their SQL run in real databases."""

import csv
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcon_dask import RelCon
from relcon_dask.explain.rules.cuts import round_between

N = 500
COLUMN = 'o\'dd "col"; --'
NAMES = np.array(["O'Brien'); DROP TABLE t; --", "<b>=1+1</b>\n通"])
RNG = np.random.default_rng(0)
HIGH = RNG.random(N) < 0.6
AMOUNT = np.where(HIGH, 3000, 0) + RNG.integers(1, 1000, N) + 0.5
DAYS = pd.Series(pd.to_datetime(19_000 + AMOUNT / 10, unit="D")).dt.round("s")


def pick(high, low):
    return np.where(HIGH, RNG.choice(high, N), RNG.choice(low, N))


SPELLINGS = {
    "numbers": AMOUNT.astype(str),
    "money": [f"${x:,.2f}" for x in AMOUNT],
    "percentages": [f"{x / 50:.1f}%" for x in AMOUNT],
    "bounds": np.where(AMOUNT > 3950, "3950+", AMOUNT.astype(str)),
    "levels": pick(["Örebro's", "ÖREBRO'S ", "örebro's."], ["basic", "Basic", "trial"]),
    "yes and no": pick(["Yes", "yes"], ["No", "NO"]),
    "yes and blank": pick(["yes"], [""]),
    "dates": DAYS.dt.strftime("%Y-%m-%d"),
    "moments": DAYS.dt.strftime("%Y-%m-%d %H:%M:%S"),
}


def fitted(source, y=HIGH):
    examples = {row: NAMES[int(y[row])] for row in range(40, 240)}
    return RelCon(n_clusters=2).fit(source, examples=examples)


def by_rules(model, source):
    return [model.cluster_names_[label] for label in model.rules().predict(source)]


def run(database, sql, table="t"):
    return [name for (name,) in database.execute(f"SELECT {sql} FROM {table}").fetchall()]


def in_sqlite(frame):
    frame.to_sql("t", database := sqlite3.connect(":memory:"))
    return database


@pytest.mark.parametrize("gaps", [[""], ["", "n/a", " ", "?"]], ids=["blanks", "words"])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_sql_gives_the_rules_labels_however_a_file_is_spelt_and_loaded(spelling, gaps, tmp_path):
    cells, file = np.array(SPELLINGS[spelling], object), tmp_path / "t.csv"
    cells[:20] = np.resize(gaps, 20)
    frame = pd.DataFrame({COLUMN: cells, "select": np.arange(N) % 7})
    frame.to_csv(file, index=False, quoting=csv.QUOTE_MINIMAL)
    model = fitted(file)
    rules, wanted = model.rules(), by_rules(model, file)
    assert COLUMN in rules.table["rule"][0]
    assert np.mean(wanted[20:] == NAMES[HIGH[20:].astype(int)]) > 0.97
    for options in "", ", all_varchar = true":
        table = f"read_csv('{file}', header = true{options})"
        assert run(duckdb.connect(), rules.sql, table) == wanted
    assert run(in_sqlite(frame), rules.sql) == wanted  # all text, as the shell's .import gives
    assert run(in_sqlite(pd.read_csv(file)), rules.sql) == wanted


@pytest.mark.parametrize(
    "column",
    [
        pd.Series(AMOUNT / 1e4, dtype="float32"),
        pd.Series(AMOUNT // 1, dtype="Int64"),
        pd.Series(HIGH, dtype="boolean"),
        pd.Series(pick(["a"], ["b", "c"]), dtype="category"),
        DAYS,
    ],
    ids=lambda column: str(column.dtype),
)
def test_sql_gives_the_rules_labels_on_typed_columns_with_nulls(column):
    frame = pd.DataFrame({COLUMN: column.mask(np.arange(N) < 20), "select": np.arange(N) % 7})
    model = fitted(frame)
    rules, wanted = model.rules(), by_rules(model, frame)
    assert set(wanted) == set(NAMES)
    assert run(duckdb.connect().register("t", frame), rules.sql) == wanted
    assert run(in_sqlite(frame), rules.sql) == wanted


@pytest.mark.parametrize(("formula", "sign"), [("a + b + c > 150", " + "), ("a > 2 * b", " / ")])
def test_a_sum_or_a_ratio_makes_a_short_rule(formula, sign):
    frame = pd.DataFrame(np.random.default_rng(1).integers(0, 100, (1500, 3)), columns=list("abc"))
    y = frame.eval(formula).to_numpy()
    model = RelCon(n_clusters=2).fit(frame, examples=dict(enumerate(NAMES[y.astype(int)])))
    rules = model.rules()
    assert sign in rules.table["rule"][0]
    assert (len(rules.table) <= 4, rules.match > 0.97) == (True, True)
    assert run(duckdb.connect().register("t", frame), rules.sql) == by_rules(model, frame)
    assert run(in_sqlite(frame), rules.sql) == by_rules(model, frame)


def test_rules_on_categories_read_plainly():
    plan = np.resize(["a", "a", "a", "b", "b", "b", "c", "d", "e"], N)
    films = np.where(np.isin(plan, ["a", "b"]), np.where(HIGH, "No", "Yes"), "No plan")
    frame = pd.DataFrame({"plan": plan, "films": films})
    y = np.select([plan == "b", (plan == "a") & HIGH, plan == "a"], [0, 1, 2], 3)
    model = RelCon(n_clusters=4).fit(frame, examples=dict(enumerate(y)))
    assert "plan is a and films is Yes" in model.rules().table["rule"].tolist()
    alone = RelCon(n_clusters=2).fit(frame[["plan"]], examples=dict(enumerate(y == 3)))
    assert "plan is neither a nor b" in alone.rules().table["rule"].tolist()


def test_columns_that_sql_cannot_read_are_left_out_and_named():
    frame = pd.DataFrame({"day": DAYS.dt.strftime("%d.%m.%Y"), "text": list(np.c_[AMOUNT, HIGH])})
    model = fitted(frame)
    rules = model.rules()
    assert 'Rules leave out "text", "day"' in rules.text
    assert rules.table["rule"].tolist() == ["every row"]
    assert rules.match == pytest.approx(0.6, abs=0.15)
    assert not rules.usable


@given(
    st.lists(st.floats(-1e100, 1e100, allow_subnormal=False), min_size=2, max_size=2, unique=True)
)
def test_a_cut_lies_between_its_neighbours(ends):
    low, high = sorted(ends)
    assert low <= round_between(low, high) < high


def test_a_cut_is_a_round_number_that_keeps_clear_of_both_sides():
    ends = [(24, 25), (0, 14.2), (487.3, 512.9), (0.5, 0.545), (-31, -29.5)]
    assert [round_between(*each) for each in ends] == [24, 0, 500, 0.52, -30]
