"""Time reading and encoding a file, against pyarrow.

python -m pipelines.benchmarks.reading csv [ROWS]    against its parser and the encoding by hand
python -m pipelines.benchmarks.reading wide [ROWS]   against `read_table` alone
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow import csv

from pipelines.benchmarks.data import mixed_customers
from pipelines.benchmarks.turns import in_turns
from relcon_dask.plan import read_rows
from relcon_dask.tables import open_table

WIDE_COLUMNS = 2000


def each_block(path: Path) -> None:
    """As a run does: no more than a few are in memory at once."""
    blocks = open_table(path, id_column="id").blocks(read_rows(WIDE_COLUMNS, False))
    dask.compute(*(dask.delayed(len)(block.data) for block in blocks))


def by_relcon(path: Path) -> np.ndarray:
    return np.vstack(dask.compute(*(block.data for block in open_table(path).blocks(2**14))))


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


def main(case: str = "csv", rows: str | None = None) -> None:
    n = int(rows or {"csv": 1_000_000, "wide": 200_000}[case])
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table")
        if case == "csv":
            table = mixed_customers(n)[0].drop_columns("id")
            csv.write_csv(table, path, csv.WriteOptions(quoting_style="none"))
            np.testing.assert_array_equal(by_relcon(path), by_pyarrow(path))
            ways = {"pyarrow": partial(by_pyarrow, path), "relcon": partial(by_relcon, path)}
        else:  # with ids, and as pandas writes it: in one row group
            x = np.random.default_rng(0).standard_normal((n, WIDE_COLUMNS), np.float32)
            ids = pd.Series([f"C{row}" for row in range(n)], name="id")
            pd.concat([pd.DataFrame(x).rename(columns=str), ids], axis=1).to_parquet(path)
            ways = {"pyarrow": partial(pq.read_table, path), "relcon": partial(each_block, path)}
        in_turns(f"{n:,} rows, {path.stat().st_size / 2**20:.0f} MiB", ways, repeats=5)


if __name__ == "__main__":
    main(*sys.argv[1:])
