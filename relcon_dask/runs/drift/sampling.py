"""Some of the new rows, kept from the pass that labels them, so that no table is read twice."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.rows import Rows, stacked
from relcon_dask.runtime import Runtime
from relcon_dask.tables import Table

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 5000, 500, 2**23

Label = Callable[[Rows], tuple[np.ndarray, ...]]


class NewRows(NamedTuple):
    table: Table
    rows: np.ndarray  # random ones, ascending
    values: Rows  # their encoded cells, with the blanks


def map_and_sample(
    runtime: Runtime, label: Label, table: Table, block_rows: int
) -> tuple[list[np.ndarray], NewRows]:
    """Each of the arrays that `label` gives for a block with its blanks, over all the blocks."""
    room = _MOST_ROWS if table.is_sparse else _MOST_CELLS // table.n_columns
    size = min(table.n_rows, _MOST_ROWS, max(room, _FEWEST_ROWS))
    rows = np.sort(np.random.default_rng(0).choice(table.n_rows, size, replace=False))
    blocks = table.blocks(block_rows, fill=False)
    shares = np.split(rows, rows.searchsorted([block.stop for block in blocks[:-1]]))
    arguments = [(b.data, own - b.start) for b, own in zip(blocks, shares, strict=True)]
    parts = runtime.map("predict", partial(_label_and_keep, label), arguments, lambda: None)
    kept, *labelled = zip(*parts, strict=True)
    return list(map(np.concatenate, labelled)), NewRows(table, rows, stacked(kept))


def _label_and_keep(label: Label, block: Rows, rows: np.ndarray) -> tuple[Rows, ...]:
    return block[rows], *label(block)
