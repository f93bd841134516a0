"""What every reader returns: a table of numbers that comes in blocks of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple
from uuid import uuid4

import numpy as np
import pandas as pd
from dask import delayed
from dask.delayed import Delayed

from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.options import find_columns

SAMPLE_RUNS, SAMPLE_RUN_ROWS = 16, 256


class Block(NamedTuple):
    """Rows `start` to `stop`. `data` computes to a C-ordered array, or a CSR array."""

    start: int
    stop: int
    data: Delayed


@dataclass(frozen=True, eq=False)
class Table:
    """A user's data as encoded columns."""

    n_rows: int
    encoding: Encoding
    cut: Callable[[int], list[Block]] = field(repr=False)
    # The source's own cells, for ascending distinct rows and some of its columns.
    take: Callable[[np.ndarray, list[str]], pd.DataFrame] = field(repr=False)
    is_sparse: bool = False
    ids: np.ndarray | None = None
    notes: list[str] = field(default_factory=list)  # one sentence for each treatment
    paths: list[str] = field(default_factory=list)  # what the workers must be able to see
    name: str = "X"  # what messages call the data
    decimal: str = "."  # the mark that its text used
    ambiguous_index: bool = False  # an answer's 3 could be a frame's index label or a position
    held_bytes: int = 0  # of the input, in the driver's memory
    chunk_rows: int = 0  # of the source's own chunks, which a read decodes whole
    has_gaps: bool = False  # whether any cell is missing

    @property
    def n_columns(self) -> int:
        """The encoded width."""
        return self.encoding.width

    def blocks(self, max_rows: int, fill: bool = True) -> list[Block]:
        """Consecutive blocks of at most `max_rows` rows. Without `fill`, missing cells are NaN."""
        blocks = self.cut(max(1, int(max_rows)))
        if not (fill and self.has_gaps):
            return blocks
        return [block._replace(data=task(self.encoding.fill, block.data)) for block in blocks]

    def original(self, rows: Any, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """These rows as the source has them, indexed by position. A text file's cells are text."""
        names = list(self.encoding.source_columns) if columns is None else self._named(columns)
        rows = np.asarray(rows, np.int64).ravel()
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.n_rows:
            raise IndexError(f"The rows of {self.name} are numbered from 0 to {self.n_rows - 1}.")
        if not len(rows) or not names:
            return pd.DataFrame(index=rows, columns=names)
        distinct, order = np.unique(rows, return_inverse=True)
        return self.take(distinct, names).iloc[order].set_axis(rows)

    def _named(self, columns: Sequence[str]) -> list[str]:
        known = self.encoding.source_columns
        return list(dict.fromkeys(find_columns(columns, known, self.encoding.named, self.name)))


def task(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Delayed:
    """A "read" task. Dask neither hashes nor searches the `constants`, however large."""
    call = delayed(partial(function, **constants), name="read", traverse=False)
    return call(*inputs, dask_key_name=f"read-{uuid4().hex}")


def spans(sizes: Sequence[int], max_rows: int) -> list[tuple[int, int]]:
    """Row ranges of at most `max_rows` that join small chunks whole and split large ones evenly."""
    edges, stop = [0], 0
    for size in map(int, sizes):
        start, stop = stop, stop + size
        if stop - edges[-1] > max_rows and start > edges[-1]:
            edges.append(start)
        if size > max_rows:
            pieces = -(-size // max_rows)
            edges += [start + size * (i + 1) // pieces for i in range(pieces)]
    return list(pairwise(edges if edges[-1] == stop else [*edges, stop]))


def regroup(
    parts: Sequence[Delayed], sizes: Sequence[int], max_rows: int, join: Callable[..., Any]
) -> list[Block]:
    """Blocks from parts that can only be computed whole. `join` stacks a list of arrays."""
    edges = np.r_[0, np.cumsum(sizes)]
    blocks = []
    for start, stop in spans(sizes, max_rows):
        first, last = np.searchsorted(edges, [start, stop - 1], side="right") - 1
        rows = slice(int(start - edges[first]), int(stop - edges[first]))
        data = task(_stack, *parts[first : last + 1], rows=rows, join=join)
        blocks.append(Block(start, stop, data))
    return blocks


def _stack(*parts: Any, rows: slice, join: Callable[..., Any]) -> Any:
    if len(parts) > 1:
        return join(parts)[rows]
    # A view would keep the whole part in memory.
    return parts[0] if rows.stop - rows.start == parts[0].shape[0] else parts[0][rows].copy()


def sample_rows(n_rows: int) -> np.ndarray:
    """The rows that decide an encoding: all of a small table, evenly spaced runs of a large one.

    They depend on the row count alone, so every format and partitioning gives the same encoding.
    """
    if n_rows <= SAMPLE_RUNS * SAMPLE_RUN_ROWS:
        return np.arange(n_rows)
    starts = np.arange(SAMPLE_RUNS) * (n_rows - SAMPLE_RUN_ROWS) // (SAMPLE_RUNS - 1)
    return (starts[:, None] + np.arange(SAMPLE_RUN_ROWS)).ravel()


def median(values: np.ndarray) -> float:
    """The lower median of the finite values, so always a value that occurs; 0 if there is none."""
    finite = values[np.isfinite(values)]
    middle = (len(finite) - 1) // 2
    return float(np.partition(finite, middle)[middle]) if len(finite) else 0.0
