"""A list of numbers in each cell, which together count as one column."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.guided.layout import ITEM
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Conventions, Kind
from relcon_dask.tables.kinds.number import Number, numbers
from relcon_dask.tables.kinds.profile import Profile

_ITEMS = r"\s*[\d.e+-]+(?:[\s,;]+[\d.e+-]+)+[\s,]*"
_VECTOR = (
    rf"(?i)^(?:\[{_ITEMS}\]|\{{{_ITEMS}\}}|\({_ITEMS}\)|(?:-?\d+\.[\de+-]+(?:[ ,;]+|$)){{3,}})$"
)


def _lists(column: pa.Array) -> pa.Array:
    """Cells such as "[0.1, 0.2]" as lists of their items' text. Any other text is null."""
    if Embedding.is_type(column.type):
        return column
    text = cells.as_text(column)
    if cells.matches(text, r"^(\[np\.|array|tensor)").any():  # as Python prints them
        text = pc.replace_substring_regex(
            text, r"(np\.float\d+|array|tensor)\(|,\s*dtype=.*|\)", ""
        )
    inner = pc.if_else(pc.match_substring_regex(text, _VECTOR), text, None)
    for mark in ",;":
        inner = pc.replace_substring(inner, mark, " ")
    return pc.ascii_split_whitespace(pc.ascii_trim(inner, "[]{}() \t\r\n"))


def _lengths(lists: pa.Array) -> np.ndarray:
    return pc.list_value_length(lists).fill_null(0).to_numpy()


@dataclass(frozen=True)
class Embedding(Kind):
    width: int = 1

    name, is_readable = "embedding", False

    @property
    def expected(self) -> str:  # type: ignore[override]
        return f"a list of {self.width} numbers"

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        is_list = isinstance(arrow_type, pa.ListType | pa.LargeListType | pa.FixedSizeListType)
        return is_list and (
            Number.is_type(arrow_type.value_type) or arrow_type.value_type == pa.null()
        )

    @classmethod
    def count(cls, text: pa.Array, times: np.ndarray, found: Profile) -> None:
        lengths = _lengths(_lists(text))
        widths = np.unique(lengths[lengths > 0]).tolist()
        found.tally("widths").update({n: int(times[lengths == n].sum()) for n in widths})

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind | None:
        """Lists of whole numbers, such as tags, that repeat or differ in length are labels."""
        widths, is_whole = found.tally("widths"), not found.counts["point"]
        are_labels = found.has_few or (is_whole and (found.repeats or len(widths) > 1))
        usual = max(widths.values(), default=0) >= 0.9 * found.filled and not are_labels
        return cls.of(found, n_rows) if found.counts[cls.name] or usual else None

    @classmethod
    def of(cls, found: Profile, n_rows: int) -> Kind:
        widths = found.tally("widths")
        return cls(max(widths, key=lambda n: (widths[n], n), default=1))

    def note(self, found: Profile) -> str:
        return "Read as embeddings, each of which counts as one column"

    @property
    def n_slots(self) -> int:
        return self.width

    @property
    def roles(self) -> list[int]:
        return [ITEM] * self.width

    def headings(self, name: str) -> list[str]:
        return [f"{name}[{i}]" for i in range(self.width)]

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        lists = _lists(column)
        whole = _lengths(lists) == self.width
        items = lists.filter(whole).flatten()
        values = numbers(items, ".") if items.type == pa.string() else cells.floats(items)
        found = np.full((self.width, len(column)), np.nan, values.dtype)
        found[:, whole] = values.reshape(-1, self.width).T
        return found

    def is_blank(self, column: pa.Array) -> np.ndarray:
        if self.is_type(column.type):
            return np.isin(_lengths(column), [0, self.width])
        return super().is_blank(column) | cells.matches(cells.as_text(column), r"^\[\]$")

    def decode(self, values: np.ndarray) -> Any:
        more = ", ..." if self.width > 3 else ""
        shown = [f"[{', '.join(f'{x:.3g}' for x in row[:3])}{more}]" for row in values]
        return pd.Series(shown).mask(self.blanks(values)).to_numpy()
