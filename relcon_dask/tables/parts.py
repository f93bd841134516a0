"""What every table with columns becomes: Arrow tables of consecutive rows, and work on each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, NamedTuple
from uuid import uuid4

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dask.delayed import Delayed

from relcon_dask.runtime import active_runtime
from relcon_dask.store.blobs import Blobs
from relcon_dask.tables import cells

PART_CELLS = 2**22

# Gives some columns of its rows. Where a Dask frame has yet to compute them, it is a Delayed one.
Part = Callable[[list[str]], pa.Table]
# For each column that its source calls otherwise: its heading there, and any keys within that.
Headings = dict[str, list[str]]


class RowBlock(NamedTuple):
    """Rows `start` to `stop`. `data` computes to a C-ordered array, or a CSR array."""

    start: int
    stop: int
    data: Delayed


@dataclass(frozen=True)
class Columns:
    """A source whose cells have been parsed, but not yet interpreted."""

    name: str
    names: list[str]
    parts: Sequence[Part | Delayed]
    sizes: Sequence[int]  # of each part
    named: bool = True  # False where the names are made up from positions
    held: bool = True  # whether the driver has the parts, and not the workers
    types: dict[str, pa.DataType] = field(default_factory=dict)  # where all parts have the same
    # For a part, such as "x.csv, line" and each row's number. By default, rows count from 0.
    numbering: Callable[[int], tuple[str, Sequence[int]]] | None = None
    notes: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)  # that the workers read the parts from
    separator: str | None = None  # of a text file; "" for a sheet
    copy: Blobs | None = None  # the stage that holds the parts, if one does
    headings: Headings = field(default_factory=dict)
    needs_exact_ids: bool = False  # whether a database will join the labels to it

    @cached_property
    def edges(self) -> np.ndarray:
        """The row at which each part starts, and that at which the last ends."""
        return np.cumsum([0, *self.sizes])

    @property
    def n_rows(self) -> int:
        return int(self.edges[-1])

    def map(self, function: Callable[[Part], Any]) -> list[Any]:
        return computed([task(function, part) for part in self.parts], self.held)

    def first_types(self, names: list[str]) -> dict[str, str]:
        """Arrow's names for the types of some columns, in the first part."""
        if not names:
            return {}
        return computed([task(_types, self.parts[0], names=names)], self.held)[0]

    def place(self, row: int) -> str:
        """Such as "customers.csv, line 14"."""
        if self.numbering is None:
            return f"{self.name}, row {row}"
        part = int(np.searchsorted(self.edges, row, side="right")) - 1
        words, numbers = self.numbering(part)
        return f"{words} {numbers[row - self.edges[part]]}"

    def take(self, rows: np.ndarray, names: list[str]) -> pd.DataFrame:
        """Ascending rows, from just the parts that hold them."""
        groups = np.split(rows, np.searchsorted(rows, self.edges[1:-1]))
        each = zip(self.parts, groups, self.edges, strict=False)
        tasks = [task(_take, p, names=names, rows=own - at) for p, own, at in each if len(own)]
        return pd.concat(computed(tasks, self.held))

    def search(self, texts: list[str], names: list[str], whole: bool = False) -> list[np.ndarray]:
        """For each text, the rows that have it in a cell, or as a `whole` cell."""
        found = self.map(partial(_matches, names=names, texts=texts, whole=whole))
        return [
            np.concatenate([own + at for own, at in zip(parts, self.edges, strict=False)])
            for parts in zip(*found, strict=True)
        ]


def _types(part: Part, names: list[str]) -> dict[str, str]:
    return {each.name: str(each.type) for each in part(names).schema}


def _take(part: Part, names: list[str], rows: np.ndarray) -> pd.DataFrame:
    columns = []
    for column in arrays(part, names):
        # Arrow cannot take from its newest type of text.
        own = (column.cast(pa.string()) if column.type == pa.string_view() else column).take(rows)
        columns.append(cells.as_text(own) if cells.is_mixed(own.type) else own)
    return pa.table(columns, names).to_pandas(integer_object_nulls=True)


def _matches(part: Part, names: list[str], texts: list[str], whole: bool) -> list[np.ndarray]:
    columns = arrays(part, names)
    found = np.zeros((len(texts), len(columns[0])), bool)
    has = pc.equal if whole else partial(pc.match_substring, ignore_case=True)
    for column in columns:
        try:
            own = cells.id_text(column)
        except pa.ArrowException:  # a list or an image has no text to search
            continue
        found |= [cells.flags(has(own, text)) for text in texts]
    return list(map(np.flatnonzero, found))


def select(table: pa.Table, names: list[str]) -> pa.Table:
    """Those columns. One that the table lacks, as an older file of a folder may, is empty."""
    if (present := table.schema.names) == names:
        return table
    for name in set(names).difference(present):
        table = table.append_column(name, pa.nulls(len(table)))
    return table.select(names)


def arrays(part: Part, names: list[str]) -> list[pa.Array]:
    """Some columns of a part, each in one piece."""
    columns = part(names).columns
    return [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in columns]


def task(function: Callable[..., Any], *inputs: Any, **constants: Any) -> Delayed:
    """A "read" task. Dask neither hashes nor searches what is not Delayed, however large."""
    if not any(isinstance(each, Delayed) for each in inputs):
        function, inputs = partial(function, *inputs), ()
    call = dask.delayed(partial(function, **constants), name="read", traverse=False)
    return call(*inputs, dask_key_name=f"read-{uuid4().hex}")


def computed(tasks: Sequence[Delayed], held: bool) -> list[Any]:
    """Their results: from the workers if there are any, unless the driver holds the input."""
    if held and len(tasks) == 1:
        return [tasks[0].compute(scheduler="sync")]
    with active_runtime(local=held) as runtime:
        return runtime.map("read", _same, [(each,) for each in tasks], lambda: None)


def _same(result: Any) -> Any:
    return result
