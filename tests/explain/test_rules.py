"""Rules, with their SQL run in real databases."""

import csv
import sqlite3
import subprocess
import sys

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from relcon_dask import RelCon, RelConError
from relcon_dask.explain.rules.cuts import round_between
from relcon_dask.explain.rules.tree import Condition, Rule, apply_rules, grow_rules, merged
from relcon_dask.export.quantities import Quantity
from relcon_dask.tables import open_table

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
@pytest.mark.slow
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
    assert_only_comments(rules, "no rule on the columns tells the segments apart")


def assert_only_comments(rules, cause):
    assert not rules.usable
    assert cause in rules.text
    for sql in rules.sql, rules.view("t"), rules.file_text(), rules.file_text("t"):
        assert all(line.startswith("-- ") for line in sql.splitlines())
        words = sql.replace("\n-- ", " ")
        assert cause in words
        assert "model file" in words


def test_rules_that_match_poorly_give_no_query():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"day": DAYS.dt.strftime("%d.%m.%Y")})
    frame["hint"] = HIGH ^ (rng.random(N) < 0.3)
    rules = fitted(frame).rules()
    assert len(rules.table) == 2
    assert_only_comments(rules.in_dialect("postgres"), f"only {rules.match:.1%} of held-out rows")


def test_no_heading_breaks_out_of_a_comment():
    frame = pd.DataFrame({"x": AMOUNT, "a\nb\rc\u2028*/ d": DAYS.dt.strftime("%d.%m.%Y")})
    frame["x"] = frame["x"].mask(np.arange(N) % 9 == 0, 2000)  # so that the dates are tried
    rules = fitted(frame).rules()
    comments = rules.file_text().removesuffix(f"{rules.sql}\n")
    assert "*/ d" in comments
    assert all(line.startswith("-- ") for line in comments.splitlines())


@pytest.fixture(scope="module")
def two_rules():
    return fitted(pd.DataFrame({"x": AMOUNT})).rules()


def test_each_file_names_its_dialect(two_rules):
    assert two_rules.file_text().startswith("-- Dialect: DuckDB and SQLite.")
    other = two_rules.in_dialect("MariaDB")
    assert other.file_text("t").startswith("-- Dialect: MySQL and MariaDB.")
    assert (other.dialect, two_rules.dialect) == ("mysql", None)
    assert other.in_dialect(None).sql == two_rules.sql != other.sql


def test_an_unknown_dialect_is_refused_with_the_known_ones(two_rules):
    with pytest.raises(RelConError, match=r'(?s)one of duckdb, .*not "postgress".*"postgres"\?'):
        two_rules.in_dialect("postgress")


@pytest.mark.parametrize("table", ["", "a.", ".a", "a.b.c.d", '"a', '"a"b', "a\nb", "Segments", 7])
def test_a_view_refuses_what_is_no_other_tables_name(two_rules, table):
    with pytest.raises(RelConError, match=r"table must be a name|Give another name"):
        two_rules.view(table)


@pytest.mark.parametrize(
    ("dialect", "table", "view", "source"),
    [
        ("postgres", "Sales.a;b", '"Sales"."segments"', '"Sales"."a;b"'),
        ("snowflake", 'db.sales."Mine"', '"DB"."SALES"."SEGMENTS"', '"DB"."SALES"."Mine"'),
        ("bigquery", "my-project.a.b", "`my-project`.`a`.`segments`", "`my-project`.`a`.`b`"),
        ("bigquery", "`my-project.a.b`", "`my-project`.`a`.`segments`", "`my-project`.`a`.`b`"),
        ("tsql", "db.dbo.[a]].b]", "[dbo].[segments]", "[db].[dbo].[a]].b]"),
    ],
)
def test_a_views_names_are_quoted_as_its_database_wants(two_rules, dialect, table, view, source):
    sql = two_rules.in_dialect(dialect).view(table)
    assert sql.startswith(f"CREATE VIEW {view} AS")
    assert f"FROM {source} " in sql


def test_sqlglot_is_not_imported_until_there_is_sql_to_write():
    code = "import sys, relcon_dask.estimator; sys.exit('sqlglot' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_rules_read_new_rows_with_the_runs_settings(tmp_path):
    frame = pd.DataFrame({"x": np.where(HIGH, "8,", "1,") + RNG.integers(100, 999, N).astype(str)})
    frame.assign(y=np.arange(N) % 7).to_csv(file := tmp_path / "t.csv", index=False)
    model = RelCon(decimal=",").fit(file, examples=dict(enumerate(NAMES[HIGH[:99].astype(int)])))
    assert by_rules(model, file) == NAMES[HIGH.astype(int)].tolist()


def services(seed):
    """Simulated customers whose bill follows their service, with a narrow gap between the bills."""
    rng = np.random.default_rng(seed)
    service = rng.choice(["No", "DSL", "Fibre"], N)
    bill = pd.Series(service).map({"No": 20, "DSL": 45, "Fibre": 70}) + rng.uniform(0, 24, N)
    return pd.DataFrame({"bill": bill.round(2), "age": rng.integers(18, 80, N), "service": service})


@pytest.mark.parametrize("seed", range(3))
def test_rules_take_the_cause_over_a_stand_in_that_fits_as_well(seed):
    frame = services(seed)
    model = RelCon().fit(frame, examples=dict(enumerate(frame["service"])))
    assert "bill" not in model.rules().text
    assert by_rules(model, frame.assign(bill=frame["bill"] - 10)) == frame["service"].tolist()


def test_the_one_value_that_is_left_is_named():
    frame = services(0).drop(columns="bill")
    model = RelCon().fit(frame, examples=dict(enumerate(frame["service"])))
    rules = model.rules()
    assert rules.table["rule"].tolist() == [f"service is {name}" for name in rules.table["name"]]
    blank, new = by_rules(model, pd.DataFrame({"age": [30, 30], "service": [None, "5G"]}))
    assert blank == new
    assert rules.notes == [f'A blank or new value of "service" counts as "{new}".']


@pytest.mark.parametrize("cell", [None, "5G"])
def test_it_is_not_named_where_some_rows_have_none_of_the_values(cell):
    frame = services(0).drop(columns="bill")
    examples = dict(enumerate(frame["service"]))
    frame.loc[0, "service"] = cell
    rules = RelCon().fit(frame, examples=examples).rules()
    assert "service is neither" in rules.text
    assert not rules.notes


def test_rules_that_differ_only_in_their_side_of_a_cut_become_one():
    def sides(column):
        quantity = Quantity((column,))
        return Condition(quantity, -np.inf, 5), Condition(quantity, 5, np.inf)

    (young, old), (poor, rich) = sides(0), sides(1)
    apart = [Rule(1, [young, poor]), Rule(2, [old, poor])]
    assert merged([Rule(0, [old, rich]), *apart, Rule(0, [young, rich])]) == [
        *apart,
        Rule(0, [rich]),
    ]
    crossed = [Rule(2, [young, rich]), *apart, Rule(1, [old, rich])]
    assert merged(crossed) == crossed


@given(st.data())
def test_every_row_meets_one_rule_however_little_there_is_to_ask(data):
    n, width = data.draw(st.integers(1, 12)), data.draw(st.integers(0, 2))
    cells = st.lists(st.sampled_from([0, 1, 1 + 2**-52, -1e300]), min_size=2 * n, max_size=2 * n)
    rows = np.reshape(data.draw(cells), (n, 2)).astype(float)
    labels = np.array(data.draw(st.lists(st.integers(-1, 2), min_size=n, max_size=n)))
    encoding, quantities = open_table(np.eye(2)).encoding, [Quantity((j,)) for j in range(width)]
    price = data.draw(st.sampled_from([0.002, 0.2]))
    rules = merged(grow_rules(quantities, rows, labels, encoding, price))
    for row in rows:
        met = [all(low < row[q.columns] <= high for q, low, high in each) for _, each in rules]
        assert sum(met) == 1
    commonest = np.bincount(labels + 1).max()
    assert np.sum(apply_rules(rules, rows, encoding) == labels) >= commonest


def test_a_node_whose_rows_all_go_one_way_adds_no_condition():
    """Widening the cut above it takes away the rows of its other side."""
    near = 1 + 2**-52
    rows = np.column_stack([[1, 1, near, near, 0, near, near, -1e300], np.zeros(8)])
    labels, encoding = np.array([1, 2, 2, 0, 0, -1, 2, 1]), open_table(np.eye(2)).encoding
    rules = grow_rules([Quantity((0,))], rows, labels, encoding, price=0.002)
    met = np.array(
        [[all(low < x <= high for _, low, high in each) for _, each in rules] for x in rows[:, 0]]
    )
    assert (met.sum(axis=1) == 1).all()
    assert met.any(axis=0).all()


@given(
    st.lists(st.floats(-1e100, 1e100, allow_subnormal=False), min_size=2, max_size=2, unique=True)
)
def test_a_cut_lies_between_its_neighbours(ends):
    low, high = sorted(ends)
    assert low <= round_between(low, high) < high


def test_a_cut_is_a_round_number_that_keeps_clear_of_both_sides():
    ends = [(24, 25), (0, 14.2), (487.3, 512.9), (0.5, 0.545), (-31, -29.5)]
    assert [round_between(*each) for each in ends] == [24, 0, 500, 0.52, -30]
