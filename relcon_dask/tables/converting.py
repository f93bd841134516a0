"""Turn one part's cells into slots, and say which are blank or cannot be used."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.parts import Columns, Part
from relcon_dask.wording import quoted

_FLOATS = pa.float32(), pa.float64()
_FEW_RUNS = 128


class Converted(NamedTuple):
    slots: np.ndarray  # (slots, rows), with NaN for a blank
    blank: np.ndarray  # cells, in each column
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

    @cached_property
    def runs(self) -> list[range]:
        """The columns' places: each stretch of plain ones, and each other one by itself."""
        is_plain = np.array([name in self.plain for name in self.kinds])
        starts = np.flatnonzero(~np.r_[False, is_plain[1:] & is_plain[:-1]]).tolist()
        return list(map(range, starts, [*starts[1:], len(is_plain)]))

    @cached_property
    def stops(self) -> np.ndarray:
        """Where each column's slots end."""
        return np.array([at.stop for at in self.spans.values()])

    @property
    def is_quick(self) -> bool:
        """Whether it has nothing to parse, and few columns to go through one by one."""
        return len(self.runs) <= _FEW_RUNS and all(
            kind.is_type(self.types.get(name, pa.null())) for name, kind in self.kinds.items()
        )

    @property
    def n_slots(self) -> int:
        return int(self.stops[-1])

    def __call__(self, part: Part) -> Converted:
        table, names = part(list(self.kinds)).combine_chunks(), list(self.kinds)
        pieces, unknown, is_parsed = [], Counter[str](), np.zeros(len(names), bool)
        for run in self.runs:
            if (name := names[run.start]) in self.plain:
                pieces.append(_matrix(table if len(run) == len(names) else table.select(run)))
                continue
            pieces.append(self._read(self.kinds[name], table[name].combine_chunks()))
            unknown[name] = self.kinds[name].n_unknown(pieces[-1])
            is_parsed[run.start] = True
        slots = np.ascontiguousarray(
            np.vstack(pieces) if len(pieces) > 1 else np.atleast_2d(pieces[0])
        )

        broken = np.flatnonzero(~np.isfinite(slots).all(axis=1))
        columns, first = np.unique(self.stops.searchsorted(broken, "right"), return_index=True)
        values, blank = slots[broken], np.zeros(len(names), np.int64)
        blank[columns] = np.logical_or.reduceat(~np.isfinite(values), first).sum(axis=1)
        infinite = np.logical_or.reduceat(np.isinf(values).any(axis=1), first)
        # A NaN among plain numbers is a blank, so it needs no closer look unless those are refused.
        doubtful = is_parsed[columns] | infinite | (self.missing == "error" or not self.can_fill)
        faults = []
        for name in (names[j] for j in columns[doubtful]):
            own = slots[self.spans[name]]
            if fault := self._fault(self.kinds[name], table[name].combine_chunks(), own):
                row, cause = fault
                faults.append((row, f"column {quoted(name)}: {cause}"))
        if infinite.any():
            slots = np.where(np.isinf(slots), np.nan, slots)
        first_fault = min(faults, key=lambda fault: fault[0], default=None)
        return Converted(slots, blank, +unknown, first_fault)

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


def refuse_faults(source: Columns, converted: Sequence[Converted]) -> None:
    for start, result in zip(source.edges, converted, strict=False):
        if result.fault:
            row, fault = result.fault
            if start + row == 0 and source.separator is not None and "expected" in fault:
                hint = "holds units, remove it" if source.named else "names the columns, set header"
                fault += f" If this line {hint}."
            raise InputError(f"{source.place(start + row)}, {fault}")


def _matrix(table: pa.Table) -> np.ndarray:
    """(columns, rows) of floats."""
    if not len(table):
        return np.empty((table.num_columns, 0), np.float32)
    return table.to_batches()[0].to_tensor(null_to_nan=True, row_major=False).to_numpy().T
