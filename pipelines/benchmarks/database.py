"""Time a job from PostgreSQL to labels in PostgreSQL, against the same job on Parquet.

python -m pipelines.benchmarks.database URL [ROWS] [REPEATS]

URL is that of a database in which it may make, and then drop, the schema relcon_benchmark.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from adbc_driver_postgresql import dbapi
from pyarrow import csv

from pipelines.benchmarks.data import mixed_customers
from pipelines.benchmarks.turns import in_turns

SCHEMA = "relcon_benchmark"
EXAMPLES = 60


def run(source: str | Path, labels: str | Path, examples: Path) -> None:
    """The whole command, with a new store."""
    with tempfile.TemporaryDirectory() as store:
        command = [sys.executable, "-m", "relcon_dask", "run", str(source), "--id-column", "id"]
        command += ["--examples", str(examples), "--store", store, "--labels", str(labels)]
        done = subprocess.run([*command, "--replace", "-q"], capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)


def measure(url: str, cursor: dbapi.Cursor, folder: Path, n_rows: int, repeats: int) -> None:
    rows, segment = mixed_customers(n_rows)
    file, labels, examples = folder / "table.parquet", folder / "labels.parquet", folder / "e.csv"
    names = [f"segment {k}" for k in segment[:EXAMPLES]]
    csv.write_csv(pa.table({"id": rows["id"][:EXAMPLES], "segment": names}), examples)
    pq.write_table(rows[:20_000], file)
    run(file, labels, examples)  # compiles the kernels
    pq.write_table(rows, file)
    cursor.adbc_ingest("customers", rows, db_schema_name=SCHEMA)
    cursor.execute(f"VACUUM ANALYZE {SCHEMA}.customers")

    def fetched(table: str) -> pa.Table:
        cursor.execute(f"SELECT * FROM {SCHEMA}.{table}")
        return cursor.fetch_arrow_table()

    def transfer() -> None:
        fetched("customers")
        cursor.adbc_ingest("copied", pq.read_table(labels), "replace", db_schema_name=SCHEMA)

    ways = {
        "Parquet to Parquet": partial(run, file, labels, examples),
        "PostgreSQL to PostgreSQL": partial(
            run, f"{url}#{SCHEMA}.customers", f"{url}#{SCHEMA}.labels", examples
        ),
        "The driver's own transfer": transfer,
    }
    in_turns(f"{n_rows:,} rows", ways, repeats)
    ours, theirs = (
        each.sort_by("id")["name"] for each in (fetched("labels"), pq.read_table(labels))
    )
    print(f"Rows with the same name: {np.mean(ours.to_numpy() == theirs.to_numpy()):.2%}")


def main(url: str, rows: str = "1000000", repeats: str = "3") -> None:
    with (
        tempfile.TemporaryDirectory() as folder,
        dbapi.connect(url, autocommit=True) as connection,
        connection.cursor() as cursor,
    ):
        cursor.execute(f"CREATE SCHEMA {SCHEMA}")
        try:
            measure(url, cursor, Path(folder), int(rows), int(repeats))
        finally:
            cursor.execute(f"DROP SCHEMA {SCHEMA} CASCADE")


if __name__ == "__main__":
    main(*sys.argv[1:])
