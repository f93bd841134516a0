"""From a database's table to labels in one, on real PostgreSQL, DuckDB and SQLite."""

import datetime as dt
import os
import pickle
import signal
import sqlite3
import traceback
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import database_servers
import duckdb
import killed_writer
import numpy as np
import pandas as pd
import processes
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from adbc_driver_postgresql import dbapi

from pipelines.benchmarks import database as benchmark
from relcon_dask import RelCon, RelConError, locations
from relcon_dask.cli import main
from relcon_dask.databases import Address, check_stored_source, own_sources, write_table
from relcon_dask.estimator import run_of
from relcon_dask.export.labels import write_run_labels
from relcon_dask.tables import open_table, parts

N = 90
NAMES = ["O'Brien", "+50", "=1+1"]
ODD = 'spend "net"; --'


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def literal(cell):
    if cell is None or isinstance(cell, int | float):
        return "NULL" if cell is None else str(cell)
    return "'" + str(cell).replace("'", "''") + "'"


class Database:
    """Set up and looked at through its own driver, and not through relcon."""

    def __init__(self, kind, url):
        self.kind, self.url = kind, url

    def sql(self, *statements):
        """The rows of the last."""
        path = self.url.partition(":///")[2]
        connect = {
            "postgresql": lambda: dbapi.connect(self.url, autocommit=True),
            "duckdb": lambda: duckdb.connect(path),
            "sqlite": lambda: sqlite3.connect(path, isolation_level=None),
        }
        with closing(connect[self.kind]()) as connection, closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)
            return cursor.fetchall() if statements[-1].startswith("SELECT") else None

    def create(self, table, types, rows):
        declared = ", ".join(f"{quoted(name)} {kind}" for name, kind in types.items())
        values = ", ".join(f"({', '.join(map(literal, row))})" for row in rows)
        name = quoted(table)
        self.sql(f"CREATE TABLE {name} ({declared})", f"INSERT INTO {name} VALUES {values}")
        return f"{self.url}#{name}"

    def type_of(self, table, column):
        function = "pg_typeof({})::text" if self.kind == "postgresql" else "typeof({})"
        return self.sql(f"SELECT {function.format(column)} FROM {table} LIMIT 1")[0][0].lower()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with database_servers.postgresql(tmp_path_factory.mktemp("postgresql")) as url:
        yield url


@pytest.fixture(autouse=True)
def folder(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PGPASSWORD", raising=False)


@pytest.fixture
def postgresql(server):
    found = Database("postgresql", server)
    found.sql("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return found


@pytest.fixture(params=["postgresql", "duckdb", "sqlite"])
def database(request, tmp_path):
    if request.param == "postgresql":
        return request.getfixturevalue("postgresql")
    return Database(request.param, f"{request.param}:///{tmp_path}/shop.db")


@pytest.fixture
def relcon(capsys):
    def run(*words, code=0):
        result = main(list(words))
        output = "".join(capsys.readouterr())
        assert result == code, output
        return output

    return run


def customers(ids=None):
    """Three plain segments, with blanks, dates and moments in several zones."""
    rng, rows = np.random.default_rng(0), []
    for row, id in enumerate(ids or [2**62 + row for row in range(N)]):
        segment = row % 3
        zone = dt.timezone(dt.timedelta(hours=row % 5 - 2))
        rows.append(
            (
                id,
                None if row % 17 == 5 else round(100 * segment + float(rng.normal(50, 3)), 2),
                None if row % 19 == 7 else NAMES[segment],
                dt.date(2020 + segment, 1, 1 + row % 28),
                dt.datetime(2024, 1 + 4 * segment, 1, row % 24, 30, tzinfo=zone),
                segment,
            )
        )
    return rows


def create_customers(database, rows=None, id_type="bigint", table="customers"):
    types = {"id": id_type, ODD: "numeric(9, 2)", "Größe": "text", "joined": "date"}
    types |= {"order": "timestamptz", "visits": "integer"}
    return database.create(table, types, rows or customers())


def as_frame(rows):
    frame = pd.DataFrame(rows, columns=["id", ODD, "Größe", "joined", "order", "visits"])
    return frame.assign(order=pd.to_datetime(frame["order"], utc=True))


def numbers(table):
    return table.encoded(np.arange(table.n_rows))


def write_examples(ids):
    pd.DataFrame({"id": ids[:9], "segment": NAMES * 3}).to_csv("examples.csv", index=False)
    return "--id-column", "id", "--examples", "examples.csv"


def test_a_table_and_a_query_are_read_as_the_same_frame_would_be(database):
    source = create_customers(database, customers()[::-1], table="Our customers.v2")
    expected = open_table(as_frame(customers()))
    query = f"""{database.url}#SELECT * FROM "Our customers.v2" WHERE '#' <> '%' -- all"""
    ended = query.replace("'%' -- all", "'é; -- %'; /* all; */ ; -- it's all")
    for table in map(open_table, [source, query, ended]):
        assert table.encoding.kinds == expected.encoding.kinds
        assert table.ids == expected.ids
        np.testing.assert_array_equal(numbers(table), numbers(expected))


@pytest.mark.parametrize(
    ("id_type", "ids"),
    [
        ("bigint", [2**62 + row for row in range(N)]),
        ("uuid", [uuid.UUID(int=2**100 + 7919 * row) for row in range(N)]),
        ("text", [str(row) for row in range(N)]),
        ("text", ["007", "=1+1", "O'Brien", "+50", *(f"é{row}" for row in range(N - 4))]),
        ("numeric(25, 0)", [10**24 + row for row in range(N)]),
    ],
    ids=["bigint", "uuid", "digits", "odd", "numeric"],
)
def test_labels_join_their_table_with_exact_names(database, relcon, id_type, ids):
    if database.kind == "sqlite" and id_type in ("uuid", "numeric(25, 0)"):
        id_type, ids = "text", list(map(str, ids))  # it has neither
    source = create_customers(database, customers(ids), id_type)
    relcon("run", source, *write_examples(ids), "--labels", f"{database.url}#labels")
    joined = database.sql(
        "SELECT visits, name, count(*) FROM customers JOIN labels USING (id)"
        " GROUP BY 1, 2 ORDER BY 1"
    )
    assert joined == [(segment, name, N // 3) for segment, name in enumerate(NAMES)]
    kinds = [database.type_of(table, "id").partition("(")[0] for table in ("customers", "labels")]
    assert kinds[0] == kinds[1]


@pytest.mark.parametrize("with_ids", [True, False])
def test_neither_the_order_on_disk_nor_an_outcome_changes_a_label(database, with_ids):
    rng, found = np.random.default_rng(0), []
    cells = [(f"C{row}", "ab"[row % 2], *rng.normal(size=2).round(1).tolist()) for row in range(N)]
    cells += [(f"D{row}", plan.upper(), x, y) for row, (_, plan, x, y) in enumerate(cells[:9])]
    text = "text" if database.kind == "postgresql" else "text COLLATE NOCASE"
    types = {"churned": "integer", "id": "text", "plan": text, "x": "float8", "y": "float8"}
    columns = "*" if with_ids else "churned, plan, x, y"
    for table in "first", "second":
        rows = [(int(rng.integers(2)), *cells[row]) for row in rng.permutation(len(cells))]
        database.create(table, types, rows)
        source = f'{database.url}#SELECT {columns} FROM "{table}"'
        model = RelCon(n_clusters=4, outcomes=["churned"]).fit(source)
        shown = open_table(source, outcomes=["churned"]).original(range(len(cells)))
        found.append(shown.assign(label=model.labels_))
    pd.testing.assert_frame_equal(*found)
    assert any("has no ids" in note for note in model.notes_) != with_ids


def test_a_large_table_is_kept_once_in_the_store_and_read_by_workers(database, monkeypatch, client):
    source = create_customers(database)
    held = open_table(source)
    monkeypatch.setattr(locations, "SMALL_BYTES", 1500)
    monkeypatch.setattr(parts, "PART_CELLS", 600)
    first, again = open_table(source, store="run.zarr"), open_table(source, store="run.zarr")
    assert first.held_bytes == 0 and first.stages == again.stages != []
    for table in first, open_table(source):
        assert table.ids == held.ids
        np.testing.assert_array_equal(numbers(table), numbers(held))
    database.sql("UPDATE customers SET visits = visits + 1")
    changed = open_table(source, store="run.zarr")
    assert changed.stages[0] != first.stages[0]
    np.testing.assert_array_equal(numbers(changed)[:, -1], numbers(held)[:, -1] + 1)


def test_postgresql_types_that_arrow_lacks(postgresql):
    postgresql.sql(
        "CREATE TYPE plan AS ENUM ('gold', 'basic')",
        "CREATE DOMAIN amount AS numeric",
        """CREATE TABLE odd AS SELECT i AS id, (i + 0.25)::money AS paid, 1.234::amount * i AS due,
        (ARRAY['gold', 'basic'])[1 + i % 2]::plan AS plan, '{"a": 1}'::json AS facts,
        '10.0.0.1'::inet AS ip, point(1, 2) AS place, ARRAY[i / 2.0, 1.5] AS vector, 'a'::char(3) c,
        i * interval '1 month 1 day 12 hours' AS waited, ARRAY['a'] AS tags, NULL::xml AS note,
        time '08:00' AS opens FROM generate_series(1, 20) AS i""",
    )
    table = open_table(f"{postgresql.url}#public.odd")
    row = table.original([0]).iloc[0].to_dict()
    assert row.pop("vector").tolist() == [0.5, 1.5]
    assert pd.isna(row.pop("note"))
    assert row == {
        "id": 1,
        "paid": 1.25,
        "due": 1.234,
        "plan": "basic",
        "facts": '{"a": 1}',
        "ip": "10.0.0.1/32",
        "place": "(1,2)",
        "c": "a",
        "waited": pd.Timedelta(days=31.5),
        "tags": "{a}",
        "opens": dt.time(8),
    }
    kinds = [table.encoding.kind(name).name for name in ("plan", "vector", "waited")]
    assert kinds == ["category", "embedding", "duration"]


def test_duckdb_types_and_a_file_that_this_process_has_open():
    with duckdb.connect(path := os.path.abspath("shop.db")) as own:
        own.execute(
            """CREATE TABLE odd AS SELECT i::HUGEINT AS id, i * INTERVAL 36 HOUR AS waited,
            ['a', 'b'][1 + i % 2]::ENUM('a', 'b') AS plan, '101'::BIT AS bits, uuid() AS token,
            '08:00:00+01'::TIMETZ AS opens, [i / 2, 1]::FLOAT[2] AS vector FROM range(1, 31) t(i)"""
        )
        row = open_table("duckdb:///shop.db#odd").original([0]).iloc[0]
        assert row[["waited", "plan", "bits"]].tolist() == [pd.Timedelta(hours=36), "b", "101"]
        write_run_labels(run_of(RelCon().fit("duckdb:///shop.db#odd")), "duckdb:///shop.db#labels")
        assert own.execute("SELECT count(*) FROM odd JOIN labels USING (id)").fetchall() == [(30,)]
        with processes.Process(
            exec, "import duckdb; duckdb.connect(path)", {"path": path}
        ) as other:
            assert other.wait() and "lock" in other.output
    with duckdb.connect(path, read_only=True):
        assert open_table("duckdb:///shop.db#labels").n_rows == 30


def test_an_sqlite_column_may_change_its_type_late(monkeypatch):
    monkeypatch.setattr(parts, "PART_CELLS", 320)
    values = [None] * 15 + [1] * 15 + [2.5, "3", "", 4]
    rows = list(zip([*range(33), "last"], values, strict=True))
    source = Database("sqlite", "sqlite:///shop.db").create("t", {"id": "", "x": ""}, rows)
    np.testing.assert_array_equal(numbers(open_table(source))[-5:, 0], [1, 2.5, 3, np.nan, 4])
    write_run_labels(run_of(RelCon().fit(source)), "labels.parquet")
    assert pq.read_table("labels.parquet")["id"].to_pylist()[-2:] == ["32", "last"]


@pytest.mark.parametrize("database", ["postgresql", "duckdb"], indirect=True)
def test_an_infinite_date_is_refused_unless_its_column_is_dropped(database):
    for number, kind in enumerate(["date", "timestamp", "timestamptz"]):
        for end in "infinity", "-infinity":
            rows = [(1, "2024-01-01"), (2, end)]
            source = database.create(f"t{number}{end}", {"x": "integer", "until": kind}, rows)
            with pytest.raises(RelConError, match='"until" holds infinity'):
                open_table(source)
            shown = open_table(source, drop_columns=["until"]).original([0, 1])
            assert shown["until"].isna().tolist() == [False, True]


def test_a_source_is_only_read(database):
    create_customers(database)
    queries = ["SELECT 1) AS a; COMMIT; DROP TABLE customers; SELECT * FROM (SELECT 1"]
    if database.kind != "sqlite":
        database.sql("CREATE SEQUENCE counter")
        queries.append("SELECT nextval('counter') AS a, visits FROM customers")
    for query in queries:
        with pytest.raises(RelConError, match=r"read-only|statement"):
            open_table(f"{database.url}#{query}")
    assert database.sql("SELECT count(*) FROM customers") == [(N,)]


def test_errors_name_the_place(database):
    create_customers(database)
    faults = {
        "custmers": r"Cannot read .*#custmers: .*custmers",
        "SELECT nothing_here FROM customers": "Cannot read .*nothing_here",
        "SELECT * FROM customers WHERE visits > 9": "has 0 rows",
    }
    for fragment, message in faults.items():
        with pytest.raises(RelConError, match=message):
            open_table(f"{database.url}#{fragment}")
    with pytest.raises(RelConError, match=r'#customers, row 1: the id "0" in column "visits"'):
        open_table(f"{database.url}#customers", id_column="visits")


@pytest.mark.parametrize("form", ["C{} ", " C{}", "e\u0301{}", "{}.0"])
def test_ids_that_the_labels_would_not_join_on_are_never_used(database, form):
    ids = [form.format(row) for row in range(N)]
    source = create_customers(database, customers(ids), "text")
    with pytest.raises(RelConError, match=r'row 0: the id .* in column "id" .* would not join'):
        open_table(source, id_column="id")
    assert open_table(source).ids is None


def test_only_a_source_that_the_user_has_read_may_be_followed(database, monkeypatch):
    create_customers(database)
    stored = Address.of(source := f"{database.url}#SELECT * FROM customers").url
    with pytest.raises(RelConError, match="you have not read"):
        check_stored_source(stored)
    open_table(source)
    monkeypatch.setattr(own_sources, "_in_this_process", set())
    check_stored_source(stored)
    for other in f"{stored} WHERE visits > 0", stored.replace("#", "2#"):
        with pytest.raises(RelConError, match="you have not read"):
            check_stored_source(other)


def test_a_colleagues_store_is_followed_only_once_its_source_is_named(relcon, monkeypatch):
    source = create_customers(Database("sqlite", "sqlite:///shop.db"))
    relcon("run", source, "--store", "run.zarr")
    export = "export", "run.zarr", "--out", "out", "--only", "rules.txt"
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("another user"))
    with monkeypatch.context() as unconnected:
        unconnected.setattr(sqlite3, "connect", lambda *_, **__: pytest.fail("it connected"))
        assert "you have not read" in relcon("ask", "--store", "run.zarr", code=1)
        assert "you have not read" in relcon(*export)
    relcon("plan", source)
    assert "you have not read" not in relcon(*export)


def test_a_state_folder_that_cannot_be_written_stops_nothing(monkeypatch):
    source = create_customers(Database("sqlite", "sqlite:///shop.db"))
    monkeypatch.setenv("XDG_STATE_HOME", os.path.abspath("shop.db"))
    check_stored_source(open_table(source).file)


def test_writing_labels_runs_no_query_that_only_a_store_names(database):
    labels = Address.of(database.create("labels", {"old": "integer"}, [(1,)]))
    source, rows = f"{database.url}#SELECT 1 AS x", pa.table({"cluster": [7]})
    with pytest.raises(RelConError, match="you have not run"):
        write_table(labels, rows, True, [Address.of(source)])
    assert database.sql("SELECT old FROM labels") == [(1,)]
    open_table(source)
    write_table(labels, rows, True, [Address.of(source)])
    assert database.sql("SELECT cluster FROM labels") == [(7,)]


@pytest.mark.parametrize("kind", ["duckdb", "sqlite"])
def test_a_file_is_neither_made_by_reading_nor_taken_for_another(kind, relcon):
    with pytest.raises(RelConError, match="no such file"):
        open_table(f"{kind}:///shop.db#customers")
    assert os.listdir() == []
    create_customers(Database(kind, f"{kind}:///shop.db"))
    as_frame(customers()).to_csv("data.csv")
    Path("other.csv").write_text("a,b\n1,2\n")
    before = Path("shop.db").read_bytes()
    for data, labels, message in [
        ("shop.db", "l.csv", f"{kind}:///shop.db#TABLE"),
        ("shop.db#customers", "l.csv", f"{kind}:///shop.db#customers"),
        ("data.csv", "shop.db", f"{kind}:///shop.db#TABLE"),
        ("data.csv", f"{kind}:///other.csv#labels", "is not a"),
        ("data.csv", f"{kind}:///shop.db#SELECT 1", "it is a query"),
    ]:
        assert message in relcon("run", data, "--labels", labels, code=1)
    assert Path("shop.db").read_bytes() == before


def test_a_table_is_replaced_only_if_asked_and_its_views_survive(database, relcon):
    source, labels = create_customers(database), f"{database.url}#labels"
    database.create("labels", {"old": "integer"}, [(1,)])
    run = "run", source, "--store", "run.zarr", "--labels", labels
    assert "--replace" in relcon(*run, code=1)
    assert not os.path.exists("run.zarr")
    assert database.sql("SELECT * FROM labels") == [(1,)]
    relcon(*run, "--replace")
    assert database.sql("SELECT count(*), max(cluster) FROM labels") == [(N, 2)]

    # As someone may have set it up: in another order, with other widths, and under a view.
    database.sql(
        "DROP TABLE labels",
        'CREATE TABLE labels (cluster smallint, id bigint, "row" integer)',
        "CREATE VIEW sizes AS SELECT count(*) AS n, max(cluster) AS last, min(id) FROM labels",
        "CREATE INDEX by_id ON labels (id)",
    )
    for k in 3, 2:
        relcon("cut", "run.zarr", "--n-clusters", str(k), "--labels", labels, "--replace")
        assert database.sql("SELECT * FROM sizes") == [(N, k - 1, 2**62)]

    # Next month's labels have more columns, and those of new rows have others.
    relcon("run", source, "--previous", "run.zarr", "--labels", labels, "--replace")
    filled = "SELECT count(previous_cluster), count(strength) FROM labels"
    assert database.sql(filled) == [(N, N)]
    relcon("predict", "run.zarr", source, "--labels", labels, "--replace")
    assert database.sql(filled) == [(0, N)]
    assert database.sql("SELECT * FROM sizes") == [(N, 2, 2**62)]
    database.sql("DROP INDEX by_id")


def test_the_source_is_never_replaced(database, relcon):
    create_customers(database)
    database.sql("CREATE VIEW recent AS SELECT * FROM customers")
    schema = "public" if database.kind == "postgresql" else "main"
    same = "customers" if database.kind == "postgresql" else "CUSTOMERS"
    for source, table in [
        ("recent", "customers"),
        ("customers", f"{schema}.{same}"),
        ("SELECT id, visits FROM customers", same),
    ]:
        words = f"{database.url}#{source}", "--labels", f"{database.url}#{table}", "--replace"
        output = relcon("run", *words, code=1)
        assert "read from that table" in output or "view recent depends" in output
        database.sql("DROP VIEW IF EXISTS recent")
    assert database.sql("SELECT count(visits) FROM customers") == [(N,)]


def test_replacing_labels_never_cascades_to_another_table(postgresql, relcon):
    run = "run", create_customers(postgresql), "--labels", f"{postgresql.url}#labels", "--replace"
    relcon(*run)
    postgresql.sql(
        "ALTER TABLE labels ADD PRIMARY KEY (id)",
        "CREATE TABLE notes (id bigint REFERENCES labels ON DELETE CASCADE)",
        "INSERT INTO notes SELECT id FROM labels",
    )
    assert '"notes" would delete' in relcon(*run, code=1)
    assert postgresql.sql("SELECT count(*) FROM notes") == [(N,)]


def test_a_destination_is_tried_before_any_work(postgresql, relcon):
    source = create_customers(postgresql)
    postgresql.sql("CREATE ROLE reader LOGIN PASSWORD 'hunter2'")
    reader = f"postgresql://reader:hunter2@{postgresql.url.partition('@')[2]}"
    for labels, message in [
        (f"{reader}#public.labels", "permission denied"),
        (f"{postgresql.url}#nowhere.labels", '"nowhere" does not exist'),
    ]:
        assert message in relcon("run", source, "--store", "s.zarr", "--labels", labels, code=1)
    assert os.listdir() == []


@pytest.mark.parametrize("second_column", ["cluster", "other"])
def test_killed_while_writing_the_old_table_is_intact(database, second_column):
    rows = [(row, row % 3) for row in range(N)]
    labels = database.create("labels", {"id": "bigint", second_column: "bigint"}, rows)
    with processes.Process(killed_writer.write, labels) as writer:
        assert writer.wait() == -signal.SIGKILL, writer.output
    assert open_table(labels).n_rows == N
    assert database.sql(f"SELECT id, {second_column} FROM labels ORDER BY id") == rows


def test_a_write_that_fails_changes_nothing(database):
    labels = database.create("labels", {"cluster": "bigint CHECK (cluster < 5)"}, [(1,)])
    with pytest.raises(RelConError, match=r"(?i)Cannot write .*#.labels.: .*constraint"):
        write_table(Address.of(labels), pa.table({"cluster": range(9)}), True, [])
    assert database.sql("SELECT * FROM labels") == [(1,)]


def test_odd_names_of_tables_and_columns_are_written_as_they_are(database):
    name = 'a.b"; DROP TABLE x; --'
    rows = pa.table({ODD: ["=1+1", None], "select": [1, None]})
    for replace in False, True:
        write_table(Address.of(f"{database.url}#{quoted(name)}"), rows, replace, [])
    found = database.sql(f'SELECT {quoted(ODD)}, "select" FROM {quoted(name)}')
    assert found == [("=1+1", 1), (None, None)]


def test_no_password_is_kept_or_shown(postgresql, relcon, monkeypatch, caplog):
    create_customers(postgresql)
    password = urlsplit(postgresql.url).password
    as_parameter = postgresql.url.replace(f":{password}", "") + f"?password={password}"
    Path("../job.toml").write_text(
        f'data = "{postgresql.url}#customers"\nlabels = "{as_parameter}#labels"\nreplace = true\n'
        f'store = "{os.getcwd()}/run.zarr"\n[cluster]\nkind = "slurm"\n'
    )
    monkeypatch.setattr(locations, "SMALL_BYTES", 1500)
    caplog.set_level("DEBUG", "relcon_dask")
    source, labels = f"{postgresql.url}#customers", f"{as_parameter}#labels"
    output = relcon("submit", "../job.toml", "--dry-run")
    output += relcon("plan", source)
    output += relcon("run", source, "--store", "run.zarr", "--labels", labels)
    output += relcon("run", source, "--labels", labels, code=1)
    output += relcon("predict", "run.zarr", f"{as_parameter}#customers", "--labels", "new.csv")
    output += relcon(
        "predict", "run.zarr", f"{as_parameter}#nothing", "--labels", "new.csv", code=1
    )
    output += relcon("run", source.replace(password, f"{password}x"), "--labels", "l.csv", code=1)
    output += relcon("status", "run.zarr", "--json")
    assert "Set PGPASSWORD" in (refused := relcon("ask", "--store", "run.zarr", code=1))

    monkeypatch.setenv("PGPASSWORD", password)
    assert "no longer" not in (exported := relcon("export", "run.zarr", "--out", "out"))
    monkeypatch.delenv("PGPASSWORD")
    model = RelCon(store="asked.zarr").interview(source).finish()
    Path("model.pickle").write_bytes(pickle.dumps(model))
    with pytest.raises(RelConError) as caught:
        RelCon().fit(f"{postgresql.url}?pwd={password}#customers")
    output += "".join(traceback.format_exception(caught.value))

    assert "postgresql://analyst@127.0.0.1" in output
    assert password not in output + refused + exported + caplog.text
    files = [path for path in Path().rglob("*") if path.is_file()]
    assert len(files) > 100
    assert [path for path in files if password.encode() in path.read_bytes()] == []


def test_a_job_file_and_next_months_rows(relcon, tmp_path):
    (tmp_path / "jobs").mkdir()
    database = Database("sqlite", "sqlite:///jobs/shop.db")
    create_customers(database)
    create_customers(database, customers(range(1, N + 1)), table="later")
    Path("jobs/job.toml").write_text(
        'data = "sqlite:///shop.db#customers"\nlabels = "duckdb:///out/labels.db#first"\n'
        'store = "run.zarr"\n'
    )
    relcon("run", "jobs/job.toml")
    first = Database("duckdb", "duckdb:///jobs/out/labels.db")
    relcon("predict", "jobs/run.zarr", f"{database.url}#later", "--labels", f"{first.url}#later")
    same = first.sql(
        f"SELECT count(*) FROM first JOIN later ON first.id - {2**62} + 1 = later.id"
        " WHERE first.cluster = later.cluster AND NOT unusual"
    )
    assert same == [(N,)]


def test_another_database_goes_through_its_adbc_driver(postgresql, tmp_path, monkeypatch):
    """PostgreSQL's driver stands in, under a name that relcon doesn't know."""
    create_customers(postgresql)
    url = postgresql.url.replace("postgresql", "warehouse")
    with pytest.raises(RelConError, match="no ADBC driver for warehouse://"):
        open_table(f"{url}#customers")

    (package := tmp_path / "adbc_driver_warehouse").mkdir()
    (package / "__init__.py").touch()
    (package / "dbapi.py").write_text(
        "from adbc_driver_postgresql import dbapi\n"
        "def connect(uri): return dbapi.connect(uri.replace('warehouse', 'postgresql'))\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    postgresql.sql("CREATE SEQUENCE counter")
    with pytest.raises(RelConError, match="read-only"):
        open_table(f"{url}#SELECT nextval('counter') AS a, visits FROM customers")
    run = run_of(RelCon().fit(f"{url}#customers"))
    for replace in False, True:
        write_run_labels(run, f"{url}#labels", replace)
    assert postgresql.sql("SELECT count(*) FROM customers JOIN labels USING (id)") == [(N,)]
    other = postgresql.create("other", {"x": "integer"}, [(1,)]).replace("postgresql", "warehouse")
    with pytest.raises(RelConError, match="Drop it yourself"):
        write_run_labels(run, other, replace=True)


@pytest.mark.parametrize(
    ("ids", "file", "expected"),
    [
        (pa.array(range(N), pa.int32()), "parquet", None),
        (pa.array([2**64 - 1 - row for row in range(N)], pa.uint64()), "parquet", None),
        (pa.array([uuid.UUID(int=row).bytes for row in range(N)], pa.uuid()), "parquet", None),
        (pa.array(map(Decimal, range(N)), pa.decimal128(12, 0)), "parquet", None),
        (pa.array(range(N), pa.timestamp("ms", "Europe/Paris")), "parquet", None),
        (pa.array(map(float, range(N))), "parquet", None),
        (pa.array(map(str, range(N))), "parquet", None),
        (pa.array(map(str, range(N))), "csv", pa.array(range(N))),
        (pa.array(["007", *map(str, range(8, N + 7))]), "csv", None),
        (pa.array(["+50", "=1+1", *(f"C{row}" for row in range(N - 2))]), "csv", None),
    ],
    ids=lambda value: str(getattr(value, "type", value)),
)
def test_parquet_labels_have_the_ids_own_type(ids, file, expected, relcon):
    table = pa.table({"Cluster": ids, "x": np.arange(N) % 3 * 10.5})
    if file == "csv":
        table.to_pandas().to_csv("data", index=False)
    else:
        pq.write_table(table, "data")
    relcon("run", "data", "--id-column", "Cluster", "--labels", "labels.parquet")
    assert pq.read_table("labels.parquet")["Cluster_id"].chunk(0).equals(expected or ids)


def test_the_benchmark_runs_both_jobs_on_the_same_rows(postgresql, monkeypatch, capsys):
    def in_this_process(command, **_):
        return SimpleNamespace(returncode=main(command[3:]))

    monkeypatch.setattr(benchmark, "subprocess", SimpleNamespace(run=in_this_process))
    benchmark.main(postgresql.url, "300", "1")
    assert "Rows with the same name: 100.00%" in capsys.readouterr().out
