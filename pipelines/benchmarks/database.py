"""Time a job from PostgreSQL to labels in PostgreSQL, against the same job on Parquet.

python -m pipelines.benchmarks.database URL [ROWS] [REPEATS]

URL is that of a database in which it may make, and then drop, the schema relcon_benchmark. With
"own" in its place, it starts a server as the tests do.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_postgresql import dbapi
from pyarrow import csv

SCHEMA = "relcon_benchmark"
SEGMENTS = 6
EXAMPLES = 60


def customers(n: int) -> tuple[pa.Table, np.ndarray]:
    """Simulated, with their true segments. The ids are in no order, and have no index."""
    rng = np.random.default_rng(0)
    segment = rng.integers(SEGMENTS, size=n)
    measures = rng.normal(0, 3, (SEGMENTS, 8))[segment] + rng.normal(size=(n, 8))
    columns = {
        "id": rng.permutation(n) + 10**9,
        **{f"measure_{j}": measures[:, j].round(4) for j in range(8)},
        "spend": pa.array(rng.lognormal(5, 1, n).round(2), mask=rng.random(n) < 0.05),
        "calls": rng.poisson(20, n),
        "plan": rng.choice(["basic", "family", "gold", "standard"], n),
        "active": rng.random(n) < 0.5,
        "joined": np.datetime64("2015-01-01") + rng.integers(3650, size=n),
    }
    return pa.table(columns), segment


def execute(url: str, *statements: str) -> None:
    with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


def fetch(url: str, table: str) -> pa.Table:
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {SCHEMA}.{table}")
        return cursor.fetch_arrow_table()


def ingest(url: str, table: str, rows: pa.Table) -> None:
    with dbapi.connect(url) as connection, connection.cursor() as cursor:
        cursor.adbc_ingest(table, rows, db_schema_name=SCHEMA)
        connection.commit()


def run(source: str | Path, labels: str | Path, examples: Path) -> None:
    """The whole command, with a new store."""
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "relcon_dask", "run", str(source), "--id-column", "id"]
        command += ["--examples", str(examples), "--store", store, "--labels", str(labels), "-q"]
        done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def measure(url: str, folder: Path, n_rows: int, repeats: int) -> dict[str, float]:
    """Median seconds. The jobs take turns, after a small run that compiles the kernels."""
    rows, segment = customers(n_rows)
    file, labels, examples = folder / "table.parquet", folder / "labels.parquet", folder / "e.csv"
    names = [f"segment {k}" for k in segment[:EXAMPLES]]
    csv.write_csv(pa.table({"id": rows["id"][:EXAMPLES], "segment": names}), examples)
    pq.write_table(rows[:20_000], file)
    run(file, labels, examples)
    pq.write_table(rows, file)
    ingest(url, "customers", rows)
    execute(url, f"VACUUM ANALYZE {SCHEMA}.customers")

    times = []
    for _ in range(repeats):
        execute(url, f"DROP TABLE IF EXISTS {SCHEMA}.labels, {SCHEMA}.copied")
        on_file = seconds(run, file, labels, examples)
        expected = pq.read_table(labels)
        transfer = seconds(fetch, url, "customers") + seconds(ingest, url, "copied", expected)
        on_server = seconds(run, f"{url}#{SCHEMA}.customers", f"{url}#{SCHEMA}.labels", examples)
        times.append((on_server, on_file, transfer))
    found = fetch(url, "labels").sort_by("id")["name"].to_numpy()
    same = float(np.mean(found == expected.sort_by("id")["name"].to_numpy()))
    medians = dict(zip(("database", "parquet", "transfer"), np.median(times, axis=0), strict=True))
    return medians | {"same": same}


@contextlib.contextmanager
def server(url: str, folder: Path) -> Iterator[str]:
    if url != "own":
        yield url
        return
    sys.path.append(str(Path(__file__).parents[2] / "tests"))
    from database_servers import postgresql

    with postgresql(folder) as started:
        yield started


def main(url: str = "own", rows: str = "1000000", repeats: str = "3") -> None:
    with tempfile.TemporaryDirectory() as folder, server(url, Path(folder)) as url:
        execute(url, f"CREATE SCHEMA {SCHEMA}")
        try:
            found = measure(url, Path(folder), int(rows), int(repeats))
        finally:
            execute(url, f"DROP SCHEMA {SCHEMA} CASCADE")
    ratio = found["database"] / (found["parquet"] + found["transfer"])
    print(f"{int(rows):,} rows; medians of {repeats} runs")
    print(f"PostgreSQL to PostgreSQL   {found['database']:.1f} s")
    print(f"Parquet to Parquet         {found['parquet']:.1f} s")
    print(f"The driver's own transfer  {found['transfer']:.1f} s")
    print(f"Ratio                      {ratio:.2f}")
    print(f"Rows with the same name    {found['same']:.2%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
