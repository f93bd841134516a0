"""A run's own table, opened again. A store keeps a sample of its numbers, and none of its text."""

from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.numerics.rows import Rows, row_hashes
from relcon_dask.results import Run
from relcon_dask.tables import Table, open_table
from relcon_dask.tables.options import TABLE_PARAMETERS

_CHECKED_ROWS = 4096


def reopened(run: Run, source: Any = None) -> Table | None:
    """`source`, or else the run's file, if it can be read and still has the run's rows."""
    source = run.table_file if source is None else source
    if source is None:
        return None
    how = {name: run.parameters.get(name) for name in TABLE_PARAMETERS}
    try:
        table = open_table(source, encoding=run.encoding, **how)
    except InputError:
        return None
    return table if has_rows_of(run, table) else None


def has_rows_of(run: Run, table: Table) -> bool:
    """By their number, and the cells of those among the first rows that the run sampled."""
    if (table.n_rows, table.n_columns) != (run.n_rows, run.encoding.width):
        return False
    head = table.blocks(_CHECKED_ROWS)[0].data.compute()
    rows, values = run.sample()
    early = np.flatnonzero(rows < head.shape[0])
    return not len(early) or np.array_equal(
        row_hashes(values[early])[:, 0], row_hashes(head[rows[early]])[:, 0]
    )


def labelled_rows(run: Run, table: Table | None, most: int) -> tuple[Rows, np.ndarray]:
    """Encoded rows with their blanks, and their labels: `most` random ones of table or sample."""
    rng = np.random.default_rng(0)
    if table is None:
        pool = run.pool()
        rows, values, counts = pool.rows, pool.values, pool.counts.astype(np.int64)
        copies = rng.multivariate_hypergeometric(counts, min(most, counts.sum()))
        drawn = np.repeat(np.arange(len(rows)), copies)
        rows, values = rows[drawn], values[drawn]
    else:
        rows = np.sort(rng.choice(table.n_rows, min(most, table.n_rows), replace=False))
        values = table.encoded(rows)
    order = rng.permutation(len(rows))
    return values[order], run.labels[rows[order]]
