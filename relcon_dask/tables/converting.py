"""Turn one part's cells into slots, and say which are blank or cannot be used."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relcon_dask.tables import cells
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.parts import Part
from relcon_dask.wording import quoted

_FLOATS = pa.float32(), pa.float64()


class Converted(NamedTuple):
    slots: np.ndarray  # (slots, rows), with NaN for a blank
    blank: Counter[str]  # cells, by column
    unknown: Counter[str]  # see `Kind.n_unknown`
    fault: tuple[int, str] | None  # the first bad cell's row, and what is wrong


@dataclass(frozen=True)
class Converter:
    kinds: dict[str, Kind]
    types: dict[str, pa.DataType]  # see `Columns`
    conventions: Conventions
    missing: str  # the setting
    can_fill: bool  # not if the fitted table was an array that was refused any NaN

    @cached_property
    def spans(self) -> dict[str, slice]:
        """The slots of each column."""
        edges = np.cumsum([0, *(kind.n_slots for kind in self.kinds.values())]).tolist()
        return dict(zip(self.kinds, map(slice, edges, edges[1:]), strict=True))

    @cached_property
    def plain(self) -> set[str]:
        """Numbers that Arrow can put side by side at once."""
        numeric = {n for n, of in self.types.items() if pa.types.is_integer(of) or of in _FLOATS}
        return {name for name, kind in self.kinds.items() if kind.is_amount and name in numeric}

    @property
    def is_quick(self) -> bool:
        """Whether it has nothing to parse."""
        return all(
            kind.is_type(self.types.get(name, pa.null())) for name, kind in self.kinds.items()
        )

    @property
    def n_slots(self) -> int:
        return sum(kind.n_slots for kind in self.kinds.values())

    def __call__(self, part: Part) -> Converted:
        table, names = part(list(self.kinds)).combine_chunks(), list(self.kinds)
        pieces, unknown = [], Counter[str]()
        for is_plain, run in groupby(names, self.plain.__contains__):
            if is_plain:
                pieces.append(_matrix(table.select(list(run))))
                continue
            for name in run:
                pieces.append(self._read(self.kinds[name], table[name].combine_chunks()))
                unknown[name] = self.kinds[name].n_unknown(pieces[-1])
        slots = np.ascontiguousarray(np.vstack(pieces) if pieces[1:] else np.atleast_2d(pieces[0]))

        blank, faults = Counter[str](), []
        stops = [at.stop for at in self.spans.values()]
        broken = np.flatnonzero(~np.isfinite(slots).all(axis=1))
        for name in (names[i] for i in np.unique(np.searchsorted(stops, broken, "right"))):
            own = slots[self.spans[name]]
            blank[name] = int(np.sum(~np.isfinite(own).all(axis=0)))
            if fault := self._fault(self.kinds[name], table[name].combine_chunks(), own):
                faults.append((fault[0], f"column {quoted(name)}: {fault[1]}"))
        if np.isinf(slots[broken]).any():
            slots = np.where(np.isinf(slots), np.nan, slots)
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


def _matrix(table: pa.Table) -> np.ndarray:
    """(columns, rows) of floats."""
    if not len(table):
        return np.empty((table.num_columns, 0), np.float32)
    return table.to_batches()[0].to_tensor(null_to_nan=True, row_major=False).to_numpy().T
