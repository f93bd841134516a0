"""Turn one part's cells into slots, and say which are blank or cannot be used."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relcon_dask.tables import cells
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.parts import Part, arrays
from relcon_dask.wording import quoted


class Converted(NamedTuple):
    slots: np.ndarray  # (slots, rows), with NaN for a blank
    blank: Counter[str]  # cells, by column
    unknown: Counter[str]  # see `Kind.n_unknown`
    fault: tuple[int, str] | None  # the first bad cell's row, and what is wrong


@dataclass(frozen=True)
class Converter:
    kinds: dict[str, Kind]
    conventions: Conventions
    missing: str  # the setting
    can_fill: bool  # not if the fitted table was an array that was refused any NaN

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The slots of each column."""
        edges = np.cumsum([0, *(kind.n_slots for kind in self.kinds.values())]).tolist()
        return dict(zip(self.kinds, map(slice, edges, edges[1:]), strict=True))

    def __call__(self, part: Part) -> Converted:
        each = list(zip(self.kinds.items(), arrays(part, list(self.kinds)), strict=True))
        slots = np.ascontiguousarray(np.vstack([self._read(k, column) for (_, k), column in each]))
        is_whole = np.isfinite(slots).all(axis=1).tolist()
        blank, unknown, faults = Counter[str](), Counter[str](), []
        for ((name, kind), column), at in zip(each, self.spans.values(), strict=True):
            unknown[name] = kind.n_unknown(slots[at])
            if all(is_whole[at]):
                continue
            blank[name] = int(np.sum(~np.isfinite(slots[at]).all(axis=0)))
            if fault := self._fault(kind, column, slots[at]):
                faults.append((fault[0], f"column {quoted(name)}: {fault[1]}"))
            slots[at][np.isinf(slots[at])] = np.nan
        return Converted(slots, blank, +unknown, min(faults, key=lambda f: f[0], default=None))

    def _read(self, kind: Kind, column: pa.Array) -> np.ndarray:
        try:
            return kind.read(column, self.conventions)
        except pa.ArrowNotImplementedError:  # a list, where the fitted table had single values
            return np.full((kind.n_slots, len(column)), np.nan)

    def _fault(self, kind: Kind, column: pa.Array, slots: np.ndarray) -> tuple[int, str] | None:
        empty = np.isnan(slots).any(axis=0)
        unread = np.flatnonzero(empty)[~kind.is_blank(column.filter(empty))]
        if len(unread):
            row = int(unread[0])
            cell = column[row : row + 1]
            found = (cells.as_text(cell) if cells.is_mixed(cell.type) else cell)[0].as_py()
            remedy = "Correct or empty the cell, drop the column, or set its kind in column_kinds."
            if kind.is_amount and is_number(str(found).strip()):
                remedy = "Use one decimal mark throughout, and set decimal if it was misjudged."
            return (
                row,
                f"expected {kind.expected}, as in the rest, but found {quoted(found)}. {remedy}",
            )
        refuses_blanks = kind.needs_fill and (self.missing == "error" or not self.can_fill)
        infinite = np.isinf(slots).any(axis=0) & (refuses_blanks or self.missing == "auto")
        if not (refused := infinite | (empty & refuses_blanks)).any():
            return None
        row, how = int(refused.argmax()), "set" if self.can_fill else "fit with"
        what = "empty or NaN" if empty[row] else "infinity"
        return row, f'the cell is {what}. Correct it, or {how} missing="impute" to accept it.'
