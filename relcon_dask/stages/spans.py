"""Spans: several blocks in a row, for steps that take too little time to spend a task on each."""

import numpy as np

from relcon_dask.plan import SPAN
from relcon_dask.store import Chunked, Parts, Stage
from relcon_dask.store.arrays import block_bounds


def span_bounds(n: int, block_rows: int) -> np.ndarray:
    return block_bounds(n, SPAN * block_rows)


def add_vector(own: Stage, name: str, n: int, block_rows: int) -> Chunked:
    """One whose pieces are the spans."""
    return own.add_chunked(name, (n,), (SPAN * block_rows,))


def read_rows(parts: Parts, start: int, stop: int, bounds: np.ndarray | None = None) -> np.ndarray:
    """parts.read()[start:stop]. `bounds` say where its pieces start, if not where it says."""
    bounds = parts.bounds if bounds is None else bounds
    first, end = np.searchsorted(bounds, start, side="right") - 1, np.searchsorted(bounds, stop)
    rows = np.concatenate([parts.read_piece(piece) for piece in range(first, end)])
    return rows[start - bounds[first] : stop - bounds[first]]
