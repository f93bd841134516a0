"""A source's rows by their number in the whole table: their places, ids and original cells."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.parts import Columns, Part, arrays, computed, task
from relcon_dask.wording import quoted

MAX_ID_LENGTH = 1000


class SourceRows(NamedTuple):
    source: Columns
    edges: np.ndarray  # the row at which each part starts, and that at which the last ends

    def place(self, row: int) -> str:
        """Such as "customers.csv, line 14"."""
        if self.source.numbering is None:
            return f"{self.source.name}, row {row}"
        part = int(np.searchsorted(self.edges, row, side="right")) - 1
        words, numbers = self.source.numbering(part)
        return f"{words} {numbers[row - self.edges[part]]}"

    def ids(self, column: str) -> pa.LargeStringArray:
        """The column as text, if each row has a value of its own."""
        read = partial(_hashed_ids, column=column, table=self.source.name)
        parts, hashes = zip(*self.source.map(read), strict=True)
        where, repeated = f"in column {quoted(column)}", _repeated(hashes)
        seen: dict[str, int] = {}
        for start, lengths in zip(self.edges, map(pc.utf8_length, parts), strict=False):
            lengths = lengths.to_numpy()
            for row in np.flatnonzero((lengths == 0) | (lengths > MAX_ID_LENGTH))[:1]:
                what = f"over {MAX_ID_LENGTH:,} characters long" if lengths[row] else "empty"
                raise InputError(f"{self.place(start + row)}: the id {where} is {what}.")
        for start, part, own in zip(self.edges, parts, hashes, strict=False):
            for at in np.flatnonzero(np.isin(own, repeated)):
                text, row = part[at].as_py(), int(start + at)
                if seen.setdefault(text, row) != row:
                    raise InputError(
                        f"{self.place(row)}: the id {quoted(text)} {where} is also that of"
                        f" {self.place(seen[text])}. Each row needs an id of its own."
                    )
        return pa.concat_arrays(parts)

    def take(self, rows: np.ndarray, names: list[str]) -> pd.DataFrame:
        """Ascending rows, from just the parts that hold them."""
        groups = np.split(rows, np.searchsorted(rows, self.edges[1:-1]))
        each = zip(self.source.parts, groups, self.edges, strict=False)
        tasks = [
            task(_take, part, names=names, rows=own - at) for part, own, at in each if len(own)
        ]
        return pd.concat(computed(tasks, self.source.held))

    def search(self, text: str, names: list[str], limit: int) -> np.ndarray:
        found = self.source.map(partial(_matches, names=names, text=text, limit=limit))
        return np.concatenate([own + at for own, at in zip(found, self.edges, strict=False)])


def _hashed_ids(part: Part, column: str, table: str) -> tuple[pa.Array, np.ndarray]:
    [ids] = arrays(part, [column])
    if pa.types.is_floating(ids.type):
        values = ids.to_numpy(zero_copy_only=False)
        if (np.spacing(np.abs(values)) > 1).any():
            raise InputError(
                f"{table}: the ids in column {quoted(column)} are floats too large to keep all"
                " their digits. Load them again, as text or as integers."
            )
        ids = ids.cast(pa.float64()) if (values % 1 == 0).all() else ids
    with cells.readable(ids, column, table):
        text = cells.id_text(ids).cast(pa.large_string())
    return text, pd.util.hash_array(text.to_numpy(zero_copy_only=False), categorize=False)


def _repeated(parts: Sequence[np.ndarray]) -> np.ndarray:
    hashes = np.concatenate(parts)
    hashes.sort()
    return np.unique(hashes[1:][hashes[1:] == hashes[:-1]])


def _take(part: Part, names: list[str], rows: np.ndarray) -> pd.DataFrame:
    table = part(names)  # Arrow cannot take from its newest type of text
    types = [pa.large_string() if each == pa.string_view() else each for each in table.schema.types]
    table = table.cast(pa.schema(zip(names, types, strict=True)))
    return table.take(rows).to_pandas(ignore_metadata=True, integer_object_nulls=True)


def _matches(part: Part, names: list[str], text: str, limit: int) -> np.ndarray:
    found = []
    for column in arrays(part, names):
        with suppress(pa.ArrowException):  # a list or an image has no text to search
            found.append(pc.match_substring(cells.id_text(column), text, ignore_case=True))
    return np.flatnonzero(np.any([*map(cells.flags, found)], axis=0))[:limit]
