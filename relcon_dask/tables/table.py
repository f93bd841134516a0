"""What every reader returns: a table of numbers that comes in blocks of rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.numerics.rows import Rows, stacked
from relcon_dask.plan import read_rows
from relcon_dask.tables.cells import tidy
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.options import find_shown
from relcon_dask.tables.outcomes import Outcome
from relcon_dask.tables.parts import Headings, RowBlock, computed, task
from relcon_dask.tables.texts.columns import ProseColumns
from relcon_dask.tables.texts.vectors import Vectors


@dataclass(frozen=True, eq=False)
class Table:
    """A user's data as encoded columns."""

    n_rows: int
    encoding: Encoding
    cut: Callable[[int], list[RowBlock]] = field(repr=False)
    # The source's own cells, for ascending distinct rows and some of its columns.
    take: Callable[[np.ndarray, list[str]], pd.DataFrame] = field(repr=False)
    # For each of some texts, the rows in which it occurs, in some columns.
    search: Callable[[list[str], list[str]], list[np.ndarray]] | None = field(
        default=None, repr=False
    )
    is_sparse: bool = False
    ids: pa.LargeStringArray | None = None  # as Python strings they would take five times the room
    notes: list[str] = field(default_factory=list)  # one sentence for each treatment
    paths: list[str] = field(default_factory=list)  # what the workers must be able to see
    stages: list[str] = field(default_factory=list)  # the paths of its cells in the store
    file: str | None = None  # its path or URL, with no secrets, unless it was an argument
    name: str = "X"  # what messages call the data
    decimal: str = "."  # the mark that its text used
    ambiguous_index: bool = False  # an answer's 3 could be a frame's index label or a position
    held_bytes: int = 0  # of the input, in the driver's memory
    chunk_rows: int = 0  # of the source's own chunks, which a read decodes whole
    has_gaps: bool = False  # whether `Encoding.fill` has anything to do
    prose: ProseColumns | None = None
    headings: Headings = field(default_factory=dict)
    types: dict[str, str] = field(default_factory=dict)  # in the source, of the ids and the dates
    untidy: list[str] = field(default_factory=list)  # the columns that fail `Kind.is_tidy`
    read_outcomes: Callable[[], list[Outcome]] = field(default=list, repr=False)

    @cached_property
    def outcomes(self) -> list[Outcome]:
        """They are read when first needed, which they are not to label new rows."""
        return self.read_outcomes()

    @property
    def n_columns(self) -> int:
        """The encoded width."""
        return self.encoding.width

    @property
    def vectors(self) -> Vectors | None:
        """The words and embeddings of its prose, if it has any."""
        return None if self.prose is None else self.prose.vectors

    def blocks(self, max_rows: int, fill: bool = True) -> list[RowBlock]:
        """Consecutive blocks of at most `max_rows` rows. Without `fill`, missing cells are NaN."""
        return self.embedded(self.bare_blocks(max_rows, fill))

    def bare_blocks(self, max_rows: int, fill: bool) -> list[RowBlock]:
        """With 0 in the `Encoding.derived` columns. That is enough to tell rows apart."""
        blocks = self.cut(max(1, int(max_rows)))
        if not (fill and self.has_gaps):
            return blocks
        return [block._replace(data=task(self.encoding.fill, block.data)) for block in blocks]

    def embedded(self, blocks: list[RowBlock]) -> list[RowBlock]:
        """`bare_blocks`, with the words and the embeddings of their texts."""
        return blocks if self.prose is None else self.prose.in_blocks(blocks)

    def embedded_rows(self, rows: np.ndarray, values: Rows) -> Rows:
        """The same for the bare `values` of a few rows."""
        return values if self.prose is None else self.prose.in_rows(rows, values)

    def encoded(self, rows: np.ndarray) -> Rows:
        """Some ascending rows as numbers, with their blanks, from the blocks that hold them."""
        return self.embedded_rows(rows, self.bare_rows(rows))

    def bare_rows(self, rows: np.ndarray) -> Rows:
        """The same, as `bare_blocks` has them."""
        blocks = self.bare_blocks(read_rows(self.n_columns, self.is_sparse), fill=False)
        wanted = np.split(rows, np.searchsorted(rows, [block.stop for block in blocks[:-1]]))
        each = zip(blocks, wanted, strict=True)
        tasks = [task(_rows_of, b.data, rows=own - b.start) for b, own in each if len(own)]
        return stacked(computed(tasks, self.held_bytes > 0))

    def original(self, rows: Any, columns: Sequence[str] | None = None) -> pd.DataFrame:
        """These rows as the source has them, indexed by position. A text file's cells are text."""
        names, rows = self._named(columns), np.asarray(rows, np.int64).ravel()
        if len(rows) and not 0 <= rows.min() <= rows.max() < self.n_rows:
            raise IndexError(f"The rows of {self.name} are numbered from 0 to {self.n_rows - 1}.")
        if not len(rows) or not names:
            return pd.DataFrame(index=rows, columns=names)
        distinct, order = np.unique(rows, return_inverse=True)
        return self.take(distinct, names).iloc[order].set_axis(rows)

    def find(self, text: str, columns: Sequence[str] | None = None) -> np.ndarray:
        """The rows that have each word of the text, in any case, in their id or in some column."""
        names, words = self._named(columns), list(dict.fromkeys(tidy(text).split()))
        found = [np.empty(0, np.int64) for _ in words]
        if self.search is not None and names and words:
            found = self.search(words, names)
        if self.ids is not None:
            in_ids = (pc.match_substring(self.ids, word, ignore_case=True) for word in words)
            found = list(map(np.union1d, found, map(np.flatnonzero, in_ids)))
        return reduce(np.intersect1d, found) if found else np.empty(0, np.int64)

    def _named(self, columns: Sequence[str] | None) -> list[str]:
        if columns is None:
            return self.encoding.shown_columns
        return find_shown(columns, self.encoding, self.name)


def _rows_of(block: Rows, rows: np.ndarray) -> Rows:
    return block[rows]


def row_names(ids: pa.Array | None, rows: Any) -> Any:
    """What answers call these rows: their ids, or else their numbers."""
    if ids is None:
        return rows
    found = ids.take(np.ravel(rows).astype(np.int64)).to_numpy(zero_copy_only=False)
    return found.reshape(np.shape(rows))[()]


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
    if edges[-1] < stop:
        edges.append(stop)
    return list(pairwise(edges))
