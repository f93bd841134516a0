"""Time reading and encoding a file, against pyarrow.

python -m pipelines.benchmarks.reading csv [ROWS]    against its parser and the encoding by hand
python -m pipelines.benchmarks.reading wide [ROWS]   against `read_table` alone
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from relcon_dask.plan import read_rows
from relcon_dask.tables import open_table

REPEATS = 5
BLOCK_ROWS = 16_384
WIDE_COLUMNS = 2000


def write_table(path: Path, n: int) -> None:
    """Customers: numbers with and without gaps, counts, categories, a flag and a date."""
    rng = np.random.default_rng(0)
    columns = {
        **{f"measure_{j}": rng.normal(100, 30, n).round(4) for j in range(4)},
        "spend": pa.array(rng.lognormal(5, 1, n).round(2), mask=rng.random(n) < 0.05),
        "calls": rng.poisson(20, n),
        "plan": rng.choice(["basic", "family", "gold", "standard"], n),
        "region": rng.choice([f"region {letter}" for letter in "abcdefgh"], n),
        "active": rng.random(n) < 0.5,
        "joined": np.datetime64("2015-01-01") + rng.integers(3650, size=n),
    }
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def write_wide(path: Path, n: int) -> None:
    """With ids, and as pandas writes it: in one row group."""
    x = np.random.default_rng(0).standard_normal((n, WIDE_COLUMNS), np.float32)
    frame = pd.DataFrame(x).rename(columns=str)
    pd.concat([frame, pd.Series([f"C{row}" for row in range(n)], name="id")], axis=1).to_parquet(
        path
    )


def each_block(path: Path) -> None:
    """As a run does: no more than a few are in memory at once."""
    blocks = open_table(path, id_column="id").blocks(read_rows(WIDE_COLUMNS, False))
    dask.compute(*(dask.delayed(len)(block.data) for block in blocks))


def by_relcon(path: Path) -> np.ndarray:
    return np.vstack(dask.compute(*(block.data for block in open_table(path).blocks(BLOCK_ROWS))))


def by_pyarrow(path: Path) -> np.ndarray:
    """The same matrix: 0/1 columns for text, days for dates, and the median in each gap."""
    encoded = []
    for column in csv.read_csv(path).columns:
        if column.type == pa.string():
            levels = column.unique().sort()
            codes = pc.index_in(column, levels).to_numpy()
            encoded += [codes == code for code in range(len(levels))]
            continue
        numbers = column.cast(pa.int32()) if column.type == pa.date32() else column
        numbers = numbers.cast(pa.float64())
        # New rows may have gaps in any column, so each one's median is part of the encoding.
        median = pc.quantile(numbers, 0.5, interpolation="lower")[0]
        encoded.append(numbers.fill_null(median).to_numpy())
    return np.ascontiguousarray(np.array(encoded).T)


def seconds(read: Callable[[Path], object], path: Path) -> tuple[float, float]:
    """On the clock, and of the processors."""
    wall, cpu = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - wall, time.process_time() - cpu


def main(case: str = "csv", rows: str | None = None) -> None:
    n_rows = int(rows or {"csv": 1_000_000, "wide": 200_000}[case])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if case == "csv":
            write_table(path, n_rows)
            np.testing.assert_array_equal(by_relcon(path), by_pyarrow(path))
            readers = by_relcon, by_pyarrow
        else:
            write_wide(path, n_rows)
            readers = each_block, pq.read_table
        times = [[seconds(read, path) for read in readers] for _ in range(REPEATS)]
        print(f"{n_rows:,} rows, {path.stat().st_size / 2**20:.0f} MiB; medians of {REPEATS} runs")
    for clock, (ours, theirs) in zip(("wall", "CPU"), np.median(times, axis=0).T, strict=True):
        print(f"{clock:<4}  relcon {ours:.2f} s  pyarrow {theirs:.2f} s  ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
