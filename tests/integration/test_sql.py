"""The rules' SQL gives the rules' labels in real PostgreSQL, MariaDB, DuckDB and SQLite."""

import json
import sqlite3
from decimal import Decimal

import adbc_driver_postgresql.dbapi
import database_servers
import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pymysql
import pytest
import sqlglot

from relcon_dask import RelCon
from relcon_dask.explain.rules import DIALECTS

N = 240
COLUMN = 'Größe "o\'dd" `[x]` a\\b; --'
NAMES = np.array(["=1+1 O'Brien'); --", "+50", "1.10", "a back\\slash 通😀 ${env:HOME}\\"])
ROWS = np.arange(N)
GROUP = ROWS % 4
IS_BLANK = ROWS >= N - 24
RNG = np.random.default_rng(0)
AMOUNT = 1000 * GROUP + RNG.integers(1, 500, N) + 0.5
# Each group has a day, from its first microsecond to its last.
MOMENTS = pd.Timestamp("2024-03-09") + pd.to_timedelta(GROUP, "D")
MOMENTS += pd.to_timedelta(RNG.choice([0, 3 * 3600e6, 22 * 3600e6, 86_400e6 - 1], N), "us")


def typed(values, kind=None):
    return pa.array(list(values), kind, mask=IS_BLANK)


def written(values, blanks=("", "n/a", None, " ", "NaN")):
    return pa.array([*list(values)[:-24], *np.resize(np.array(blanks, object), 24)], pa.string())


def spelt(*groups):
    return [RNG.choice(groups[k]) for k in GROUP]


COLUMNS = {
    "doubles": pa.array([*AMOUNT[:-24], *[np.nan, None] * 12]),
    "infinities": pa.array([*AMOUNT[:-24], *[np.nan, None, np.inf, -np.inf] * 6]),
    "float32": pa.array([*(AMOUNT[:-24] / 1e4), *[np.nan, None] * 12], pa.float32()),
    "integers": typed(AMOUNT.astype(int) - 2000),
    "decimals": typed((Decimal(int(x * 10)) / 100 for x in AMOUNT), pa.decimal128(9, 2)),
    "money": written(f" ${x:,.2f}" for x in AMOUNT),
    "percentages": written(f"{x / 50:.1f}%" for x in AMOUNT),
    "levels": written(
        spelt(["Örebro's", "ÖREBRO'S "], ["Orebro's"], ["a\\n😀", "A\\n😀."], ["a\\n😁"])
    ),
    "codes": written(spelt(["007", "011"], ["008"], ["009"], ["010"]), [None]),
    "booleans": typed((GROUP % 2 == 0).tolist()),
    "yes and no": written(spelt(["Yes", "yes "], ["No", "NO"], ["yes"], ["no"])),
    "ticks": pa.array(spelt(["yes"], [None], ["Yes"], [None]), pa.string()),
    "dates": typed(MOMENTS.date),
    "moments": typed(MOMENTS, pa.timestamp("us")),
    "Tokyo": typed(MOMENTS.tz_localize("UTC"), pa.timestamp("us", "Asia/Tokyo")),
    "dates as text": written(MOMENTS.strftime("%Y-%m-%dT%H:%M:%S")),
}
TWO_VALUED = "booleans", "yes and no", "ticks"
ASKED_IF_BLANK = "doubles", "integers", "money", "levels", "yes and no", "Tokyo", "dates as text"


class Database:
    """Its session is in New York's zone, or near it."""

    def __init__(self, dialect, connection):
        self.dialect, self.connection = dialect, connection

    def run(self, sql):
        cursor = self.connection.cursor()
        cursor.execute(sql)
        rows = cursor.fetchall() if cursor.description else []
        cursor.close()
        return [tuple(row) for row in rows]

    def quoted(self, name):
        return '"' + name.replace('"', '""') + '"'

    def load(self, table, name="t"):
        self.run("DROP VIEW IF EXISTS segments")
        self.run(f"DROP TABLE IF EXISTS {self.quoted(name)}")
        self.fill(table, name)


class DuckDB(Database):
    """It reads Parquet, and so trusts each column's least and greatest value, which omit NaN."""

    def __init__(self, dialect, connection, folder):
        super().__init__(dialect, connection)
        self.folder = folder

    def fill(self, table, name):
        pq.write_table(table, file := self.folder / f"{name}.parquet")
        self.run(f"CREATE VIEW {self.quoted(name)} AS SELECT * FROM '{file}'")


class SQLite(Database):
    def fill(self, table, name):
        frame = table.to_pandas(integer_object_nulls=True)
        decimals = {each.name: float for each in table.schema if pa.types.is_decimal(each.type)}
        frame.astype(decimals).to_sql(name, self.connection, index=False)


class PostgreSQL(Database):
    def fill(self, table, name):
        with self.connection.cursor() as cursor:
            cursor.adbc_ingest(name, table)


class MariaDB(Database):
    def quoted(self, name):
        return "`" + name.replace("`", "``") + "`"

    def fill(self, table, name):
        types = {"string": "TEXT", "int64": "BIGINT", "timestamp[us]": "DATETIME(6)"}
        types |= {"date32[day]": "DATE", "decimal128(9, 2)": "DECIMAL(9, 2)"}
        columns = []
        for each in table.schema:
            kind = "TIMESTAMP(6) NULL" if "tz=" in str(each.type) else str(each.type)
            columns.append(f"{self.quoted(each.name)} {types.get(kind, kind)}")
        self.run(f"CREATE TABLE {self.quoted(name)} ({', '.join(columns)})")
        rows = [[*map(self.held, row.values())] for row in table.to_pylist()]
        marks = ", ".join(["%s"] * len(columns))
        with self.connection.cursor() as cursor:
            cursor.executemany(f"INSERT INTO {self.quoted(name)} VALUES ({marks})", rows)

    def held(self, cell):
        if getattr(cell, "tzinfo", None):
            return pd.Timestamp(cell).tz_convert("-05:00").tz_localize(None).to_pydatetime()
        return None if isinstance(cell, float) and not np.isfinite(cell) else cell


@pytest.fixture(scope="module")
def mariadb(tmp_path_factory):
    with (
        database_servers.mariadb(tmp_path_factory.mktemp("mariadb")) as access,
        pymysql.connect(**access, autocommit=True, init_command="SET time_zone = '-05:00'") as each,
    ):
        yield MariaDB("mariadb", each)


@pytest.fixture(scope="module")
def postgresql(tmp_path_factory):
    with (
        database_servers.postgresql(tmp_path_factory.mktemp("postgresql")) as url,
        adbc_driver_postgresql.dbapi.connect(url, autocommit=True) as connection,
    ):
        database = PostgreSQL("postgresql", connection)
        database.run("SET TimeZone = 'America/New_York'")
        yield database


@pytest.fixture(
    params=["postgresql", "mariadb", "duckdb", "sqlite", "duckdb default", "sqlite default"]
)
def database(request, tmp_path):
    engine, _, is_default = request.param.partition(" ")
    dialect = None if is_default else engine
    if engine == "duckdb":
        with duckdb.connect() as connection:
            connection.execute("SET GLOBAL TimeZone = 'America/New_York'")
            yield DuckDB(dialect, connection, tmp_path)
    elif engine == "sqlite":
        yield SQLite(dialect, connection := sqlite3.connect(":memory:"))
        connection.close()
    else:
        yield request.getfixturevalue(engine)


def rules_for(source, groups=GROUP, **settings):
    """The rules of a model that was told every row's group, and the names that they give."""
    model = RelCon(id_column="id", **settings).fit(source, examples=dict(enumerate(NAMES[groups])))
    rules = model.rules()
    return rules, [model.cluster_names_[label] for label in rules.predict(source)]


def check(database, table, rules, wanted):
    """Both the CASE and the view."""
    rules = rules.in_dialect(database.dialect)
    database.load(table)
    assert database.run(f"SELECT id, {rules.file_text()} FROM t ORDER BY id") == [
        *enumerate(wanted)
    ]
    database.run(rules.file_text("t"))
    assert database.run("SELECT id, segment FROM segments ORDER BY id") == [*enumerate(wanted)]


@pytest.fixture(scope="module", params=[*COLUMNS, *(f"blank {name}" for name in ASKED_IF_BLANK)])
def one_column(request, tmp_path_factory):
    """A column that gives the groups. Its blanks are like its middle, or a group of their own."""
    name = request.param.removeprefix("blank ")
    groups = GROUP % 2 if name in TWO_VALUED else GROUP
    if name != request.param:
        groups = np.where(IS_BLANK, 3, np.minimum(groups, 2))
    elif name != "ticks":
        groups = np.where(IS_BLANK, 1, groups)
    table = pa.table({"id": ROWS, COLUMN: COLUMNS[name], "select": ROWS // 4 % 3})
    pq.write_table(table, file := tmp_path_factory.mktemp("table") / "t.parquet")
    rules, wanted = rules_for(file, groups, missing="impute")
    assert wanted == NAMES[groups].tolist()
    return table, rules, wanted


def test_sql_gives_the_rules_labels_on_each_type_of_column(one_column, database):
    check(database, *one_column)


def test_every_dialect_parses_and_keeps_the_names(one_column):
    """All that can be checked of a database that isn't here."""
    _, rules, wanted = one_column
    for dialect in DIALECTS:
        view = sqlglot.parse_one(rules.in_dialect(dialect).file_text("sales.t"), dialect)
        assert COLUMN in {column.name for column in view.find_all(sqlglot.exp.Column)}
        texts = {each.name for each in view.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
        assert set(wanted) & set(NAMES[:3]) <= texts


@pytest.fixture(scope="module", params=[pa.int64(), pa.float64(), pa.bool_()], ids=str)
def typed_category(request):
    values = pa.array(GROUP * 7, mask=IS_BLANK).cast(request.param)
    table = pa.table({"id": ROWS, "plan": values, "select": ROWS // 4 % 3})
    groups = np.where(IS_BLANK, 3, np.minimum(GROUP, 1 if request.param == pa.bool_() else 2))
    rules, wanted = rules_for(table, groups, column_kinds={"plan": "category"})
    assert wanted == NAMES[groups].tolist()
    return table, rules, wanted


def test_numbers_and_booleans_may_be_categories(typed_category, database):
    check(database, *typed_category)


@pytest.fixture(scope="module", params=["a + b + c > 90", "a > 1.5 * b"])
def formula(request):
    """Integers whose sum overflows, and whose ratio is no integer, with blanks and zeros."""
    cells = np.random.default_rng(1).integers(0, 60, (3, 900))
    frame = pd.DataFrame(dict(zip("abc", cells, strict=True)))
    groups = frame.eval(request.param).to_numpy().astype(int)
    blanks = np.arange(900) % 50
    scale, sign = (2**57, " + ") if "+" in request.param else (1, " / ")
    columns = {n: pa.array(frame[n] * scale, mask=blanks <= i) for i, n in enumerate("cab")}
    table = pa.table({"id": frame.index.to_numpy(), **columns})
    rules, wanted = rules_for(table, groups)
    assert sign in rules.table["rule"][0]
    return table, rules, wanted


def test_sums_do_not_overflow_and_ratios_keep_their_fractions(formula, database):
    check(database, *formula)


@pytest.fixture(scope="module")
def rates():
    """Rules that cut at 0.7, and new rows with just that."""

    def table(cents):
        rates = pa.array([Decimal(int(each)) / 100 for each in cents], pa.decimal128(9, 2))
        return pa.table({"id": np.arange(len(rates)), "rate": rates})

    rules, _ = rules_for(table(np.where(GROUP % 2, 72 + ROWS % 9, 68 - ROWS % 9)), GROUP % 2)
    assert "rate is at most 0.7" in rules.table["rule"].tolist()
    new, names = table([69, 70, 71]), dict(rules.table[["cluster", "name"]].to_numpy())
    wanted = [names[label] for label in rules.predict(new)]
    assert wanted == NAMES[[0, 0, 1]].tolist()
    return new, rules, wanted


def test_a_decimal_on_a_cut_falls_below_it(rates, database):
    check(database, *rates)


@pytest.fixture(scope="module")
def nested(tmp_path_factory):
    """Each of four nested cells decides some rows."""
    rng, records, groups = np.random.default_rng(2), [], []
    for row in range(400):
        spend, is_new = float(rng.choice([10.5, 90.5]) + row / 100), bool(rng.random() < 0.5)
        plan, day = str(rng.choice(["Gold", "Göld"])), str(rng.choice(["2024-01-31", "2024-02-01"]))
        about = {"it's new": is_new, "a.b": {"plan": plan}, "spend": spend, "day": day}
        groups.append(int(is_new) if spend < 50 else 2 + (plan == "Gold" and day < "2024-02"))
        blanks = [{}, dict.fromkeys(about)]
        records.append({"id": row, "about": about if row < 396 else blanks[row % 2]})
    file = tmp_path_factory.mktemp("nested") / "t.jsonl"
    file.write_text("".join(json.dumps(record) + "\n" for record in records))
    rules, wanted = rules_for(file, np.array(groups))
    assert all(key in rules.sql for key in ("s new", "plan", "spend", "day"))
    about = [json.dumps(record["about"], ensure_ascii=False) for record in records]
    return file, pa.table({"id": range(400), "about": about}), rules, wanted


def test_nested_columns_are_read_from_json(nested, database):
    check(database, *nested[1:])


def test_nested_columns_are_read_from_duckdbs_structs(nested):
    file, _, rules, wanted = nested
    found = duckdb.connect().execute(f"SELECT id, {rules.sql} FROM '{file}' ORDER BY id")
    assert found.fetchall() == [*enumerate(wanted)]


@pytest.fixture(scope="module")
def plain():
    table = pa.table({"id": ROWS, "spend": AMOUNT, "Segment": ["old"] * N})
    return table, *rules_for(table)


def test_a_view_keeps_every_column_and_joins_with_the_labels(plain, database):
    table, rules, wanted = plain
    name, view = 'My "t". `x`', "select"
    database.load(table, name)
    database.load(pa.table({"id": ROWS, "name": wanted}), "labels")
    database.run(rules.in_dialect(database.dialect).view('"My ""t"". `x`"', view))
    found = database.run(
        f"SELECT v.* FROM {database.quoted(view)} v JOIN labels"
        " ON labels.id = v.id AND labels.name = v.segment_2 ORDER BY v.id"
    )
    assert found == [*zip(ROWS, AMOUNT, ["old"] * N, wanted, strict=True)]


def test_a_view_goes_into_its_tables_schema(plain, database):
    table, rules, wanted = plain
    database.load(table)
    schema = database.quoted("Sales 24")
    is_sqlite = isinstance(database, SQLite)
    database.run(f"ATTACH ':memory:' AS {schema}" if is_sqlite else f"CREATE SCHEMA {schema}")
    database.run(f"CREATE TABLE {schema}.customers AS SELECT * FROM t")
    database.run(rules.in_dialect(database.dialect).view("Sales 24.customers"))
    found = database.run(f"SELECT id, segment_2 FROM {schema}.segments ORDER BY id")
    assert found == [*enumerate(wanted)]


@pytest.fixture(scope="module")
def one_segment():
    table = pa.table({"id": ROWS, "spend": RNG.normal(size=N)})
    return table, *rules_for(table, 0 * GROUP, n_clusters=1)


def test_one_segment_is_just_its_name(one_segment, database):
    check(database, *one_segment)
    assert one_segment[1].sql == "'=1+1 O''Brien''); --'"


@pytest.mark.parametrize("mode", ["NO_BACKSLASH_ESCAPES", "ANSI"])
def test_mariadbs_mode_changes_nothing(plain, mariadb, mode):
    table, rules, wanted = plain
    mariadb.load(table)
    query = f"SELECT id, {rules.in_dialect('mysql').sql} FROM t ORDER BY id"
    mariadb.run(f"SET sql_mode = '{mode}'")
    try:
        assert mariadb.run(query) == [*enumerate(wanted)]
    finally:
        mariadb.run("SET sql_mode = DEFAULT")


@pytest.fixture(scope="module")
def spaced(tmp_path_factory):
    frame = pd.DataFrame({"id": ROWS, " spend": AMOUNT})
    frame.to_csv(file := tmp_path_factory.mktemp("spaced") / "t.csv", index=False)
    return pa.Table.from_pandas(frame), *rules_for(file)


def test_a_heading_keeps_its_space(spaced, database):
    check(database, *spaced)
    assert 'spaces around " spend"' in spaced[1].file_text()


@pytest.fixture(scope="module", params=["levels", "amounts", "money", "dates"])
def later_rows(request):
    """Rules from a tidy table, and rows that are spelt as none of its own were."""
    plans = np.array(["Gold", "Basic", "trial", "plan"])
    tidy, later = {
        "levels": (plans[GROUP], ["GOLD", " basic", "Trial ", "plan", "Göld"]),
        "amounts": (AMOUNT.astype(str), ["100.5", "3100", "n/a", "?", ""]),
        "money": ([f"${x:,.2f}" for x in AMOUNT], ["$100.50", "$3,100.00", "n/a", "?", ""]),
        "dates": (MOMENTS.strftime("%Y-%m-%d"), ["2024-03-09", "2024-03-12", "n/a", "?", ""]),
    }[request.param]
    table = pa.table({"id": ROWS, "plan": list(tidy)})
    model = RelCon(id_column="id").fit(table, examples=dict(enumerate(NAMES[GROUP])))
    rules, later = model.rules(), pa.table({"id": range(len(later)), "plan": later})
    wanted = [model.cluster_names_[label] for label in rules.predict(later)]
    if request.param == "levels":
        assert wanted[:4] == NAMES.tolist()
    else:  # a blank is like the middle
        assert wanted[:2] == NAMES[[0, 3]].tolist() and set(wanted[2:]) <= set(NAMES[1:3])
    return request.param, later, rules, wanted


def test_later_rows_may_have_new_spellings_and_new_marks_for_a_blank(later_rows, database):
    what, *case = later_rows
    if what in ("amounts", "money") and database.dialect in ("postgresql", "duckdb"):
        with pytest.raises((duckdb.ConversionException, adbc_driver_postgresql.dbapi.Error)):
            check(database, *case)
    else:
        check(database, *case)


def test_mariadb_refuses_the_default_dialect_where_it_would_misread_it(mariadb):
    table = pa.table({"id": ROWS, "plan": np.array(["007", "008", "009", "010"])[GROUP]})
    mariadb.load(table)
    with pytest.raises(pymysql.ProgrammingError, match="TEXT"):
        mariadb.run(f"SELECT {rules_for(table)[0].sql} FROM t")


def test_sqlite_does_not_take_a_missing_column_for_text(plain):
    database, rules = SQLite("sqlite", sqlite3.connect(":memory:")), plain[1]
    database.load(plain[0].drop_columns("spend"))
    with pytest.raises(sqlite3.OperationalError, match="no such column: spend"):
        database.run(f"SELECT {rules.in_dialect('sqlite').sql} FROM t")
    assert set(database.run(f"SELECT {rules.sql} FROM t")) == {(None,)}
    database.run(rules.view("t"))
    with pytest.raises(sqlite3.OperationalError, match=r"no such column: t\.spend"):
        database.run("SELECT * FROM segments")
