"""Time reading a CSV of mixed columns, against pyarrow's parser and the same encoding by hand.

python -m pipelines.benchmarks.reading [ROWS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import dask
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from relcon_dask.tables import open_table

REPEATS = 5
BLOCK_ROWS = 16_384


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


def seconds(read: Callable[[Path], np.ndarray], path: Path) -> tuple[float, float]:
    """On the clock, and of the processors."""
    wall, cpu = time.perf_counter(), time.process_time()
    read(path)
    return time.perf_counter() - wall, time.process_time() - cpu


def main(n_rows: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_table(path := Path(folder, "table.csv"), n_rows)
        np.testing.assert_array_equal(by_relcon(path), by_pyarrow(path))
        times = [[seconds(read, path) for read in (by_relcon, by_pyarrow)] for _ in range(REPEATS)]
        print(f"{n_rows:,} rows, {path.stat().st_size / 2**20:.0f} MiB; medians of {REPEATS} runs")
    for clock, (ours, theirs) in zip(("wall", "CPU"), np.median(times, axis=0).T, strict=True):
        print(f"{clock:<4}  relcon {ours:.2f} s  pyarrow {theirs:.2f} s  ratio {ours / theirs:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
