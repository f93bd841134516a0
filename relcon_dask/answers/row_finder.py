"""Which row of the table a cell of an answer names: by its id, or else by its number from 0."""

import re
from collections.abc import Sequence
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.sheets import unguarded
from relcon_dask.tables.table import Table
from relcon_dask.wording import did_you_mean, listed, quoted

_ROW_NUMBER = r"\+?(\d{1,18})([.,]0{1,2})?|\d(\.\d+)?e\+\d\d"  # the last as numpy.savetxt writes


class RowFinder:
    """Cells come as Arrow arrays, of integers or of trimmed text."""

    def __init__(self, table: Table) -> None:
        self.table = table

    def lookup(self, column: pa.Array) -> np.ndarray:
        """The row that each cell names, or -1."""
        if (ids := self.table.ids) is not None:
            text = column.cast(pa.string())
            rows = places_of_ids(ids, cells.rewrite(text, pc.starts_with(text, "'"), unguarded))
            if (rows < 0).any():  # pandas writes 7.0 for 7 in a column with gaps
                whole = pc.replace_substring_regex(text, r"^(\d+)\.0$", r"\1")
                for other in text, whole, pc.binary_join_element_wise(text, ".0", ""):
                    rows = np.where(rows < 0, places_of_ids(ids, other), rows)
            return rows
        if not pa.types.is_integer(column.type):
            plain = pc.match_substring_regex(column, r"^\d{1,18}$")
            column = cells.rewrite(column, pc.invert(plain), _plain_number)
        rows = column.cast(pa.int64(), safe=False).to_numpy()
        return np.where((rows >= 0) & (rows < self.table.n_rows), rows, -1)

    def lookup_all(self, columns: Sequence[pa.Array]) -> np.ndarray:
        """(answers, columns) rows."""
        return np.column_stack([self.lookup(column) for column in columns])

    def check(
        self,
        rows: np.ndarray,
        columns: Sequence[pa.Array],
        places: list[str],
        kept: np.ndarray | bool = True,
    ) -> None:
        """The rows of each answer that is `kept` must all exist and differ."""
        kept = np.broadcast_to(kept, len(rows))
        if self.table.ambiguous_index and kept.any():
            raise InputError(
                f"{places[kept.argmax()]} could hold positions or labels of the data frame's index,"
                " which is not 0, 1, 2, ... For labels, set id_column to the index's name, or to"
                ' "index" if it has none. For positions, pass X.reset_index(drop=True).'
            )
        wrong = rows < 0
        for later in range(1, rows.shape[1]):
            wrong[:, later] |= (rows[:, :later] == rows[:, [later]]).any(axis=1)
        for i, j in np.argwhere(wrong & kept[:, None])[:1]:
            cell = str(columns[j][int(i)])
            twice = f"{quoted(unguarded(cell))} appears twice, but an answer needs different rows."
            raise InputError(f"{places[i]}: {self._unknown(cell) if rows[i, j] < 0 else twice}")

    def _unknown(self, cell: str) -> str:
        table, cell = self.table, unguarded(cell)
        if not cell:
            return "a cell is empty. Fill it in, or remove the answer."
        if table.ids is None:
            used, hint = set(table.encoding.columns), ""
            if table.encoding.named or not is_number(cell):
                unused = [name for name in table.encoding.source_columns if name not in used]
                hint = " To answer with ids, name the id column (id_column, or --id-column)"
                hint += f": perhaps {listed(unused, 3)}." if unused else "."
            return (
                f"{quoted(cell)} is not a row number of {table.name}. Expected a whole "
                f"number from 0 to {table.n_rows - 1}.{hint}"
            )
        column = table.encoding.id_column
        where = f"column {quoted(column)} of {table.name}" if column else table.name
        parts = (table.ids[i : i + 2**16] for i in range(0, table.n_rows, 2**16))
        hint = did_you_mean(cell, chain.from_iterable(part.tolist() for part in parts))
        if not hint and cell.isdecimal():
            hint = " Answers hold ids, not row numbers, when the table has ids."
        return f"no row has the id {quoted(cell)} ({where}).{hint}"


def places_of_ids(ids: pa.Array, text: pa.Array) -> np.ndarray:
    """Each text's row, or -1. The first step spares a hash table of all the ids."""
    rows = pc.indices_nonzero(pc.is_in(ids, text.cast(ids.type)))
    return rows.take(pc.index_in(text, ids.take(rows))).cast(pa.int64()).fill_null(-1).to_numpy()


def _plain_number(cell: str) -> str:
    match = re.fullmatch(_ROW_NUMBER, cell, re.ASCII | re.IGNORECASE)
    value = -1 if not match else int(match[1]) if match[1] else float(cell)
    return "-1" if value % 1 or value >= 1e18 else str(int(value))
