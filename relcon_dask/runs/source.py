"""A run's own table, opened again. A store keeps a sample of its numbers, and none of its text."""

from typing import Any

import numpy as np
import pyarrow as pa

from relcon_dask.answers.ids import comparable
from relcon_dask.databases import check_stored_source
from relcon_dask.errors import InputError
from relcon_dask.numerics.rows import Rows
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.tables import Table, open_table
from relcon_dask.tables.options import TABLE_PARAMETERS


def reopened(run: Run, source: Any = None) -> Table | None:
    """`source`, or else the run's file, if it still is the run's table. If not, a note says why."""
    source = run.table_file if source is None else source
    if source is None:
        return None
    try:
        return unchanged_table(run, source)
    except InputError as error:
        current_progress().note(
            f"{error} The results are those of the table as it was, from what the run kept of it."
        )
        return None


def unchanged_table(run: Run, source: Any) -> Table:
    """Opened as the run did, if it has the same ids, and the same clustered cells in every row."""
    try:
        table = _opened(run, source)
        change = _change(run, table)
    except InputError as error:
        raise InputError(f"The run's table can no longer be read as it was: {error}") from None
    if change:
        raise InputError(f"{table.name} has changed since the run: {change}.")
    return table


def present_table(run: Run, source: Any = None) -> Table | None:
    """`source`, or else the run's file, whatever rows it has now. None if it can't be read."""
    source = run.table_file if source is None else source
    try:
        return None if source is None else _opened(run, source)
    except InputError:  # `reopened` says why
        return None


def _opened(run: Run, source: Any) -> Table:
    if isinstance(source, str):
        check_stored_source(source)
    how = {name: run.parameters.get(name) for name in TABLE_PARAMETERS}
    return open_table(source, encoding=run.encoding, earlier_store=run.store.url, **how)


def _change(run: Run, table: Table) -> str | None:
    if table.n_rows != run.n_rows:
        return f"it has {table.n_rows:,} rows, and had {run.n_rows:,}"
    if run.ids is not None and (
        table.ids is None or not pa.Array.equals(*comparable(table.ids, run.ids))
    ):
        return "its ids are not the same, or not in the same order"
    if not run.has_values_of(table):
        return "some of its cells are not the same"
    return None


def labelled_rows(run: Run, table: Table | None, most: int) -> tuple[Rows, np.ndarray]:
    """Encoded rows with their blanks, and their labels: `most` random ones of table or sample."""
    rng = np.random.default_rng(0)
    if table is None:
        pool = run.unfilled_pool()
        rows, values, counts = pool.rows, pool.values, pool.counts.astype(np.int64)
        copies = rng.multivariate_hypergeometric(counts, min(most, counts.sum()))
        drawn = np.repeat(np.arange(len(rows)), copies)
        rows, values = rows[drawn], values[drawn]
    else:
        rows = np.sort(rng.choice(table.n_rows, min(most, table.n_rows), replace=False))
        pool = run.pool()
        rows = np.union1d(rows, pool.rows[pool.n_random : pool.n_drawn])  # or none might be drawn
        values = table.encoded(rows)
    order = rng.permutation(len(rows))
    return values[order], run.labels[rows[order]]
