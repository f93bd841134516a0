"""The table's own cells, in the columns that the page may show."""

import threading
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.explain.vocabulary import prose_columns, stand_in_columns
from relcon_dask.tables import Table
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.duration import Duration
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.options import find_shown
from relcon_dask.tables.sources.frames import to_arrow
from relcon_dask.wording import quoted

_LONGEST = 2000  # characters of a cell


class TableCells:
    """What has been read once is kept, since a large file is slow to pick rows from."""

    def __init__(
        self, table: Table, sampled: np.ndarray, show: Sequence[str] | str | None, skip: list[str]
    ) -> None:
        """Unless asked to, it does not `show` the columns to `skip`."""
        self.table, self._sampled, encoding = table, sampled, table.encoding
        if show is None:
            show = [name for name in stand_in_columns(encoding) if name not in skip]
        found = find_shown(show, encoding, table.name)
        self.shown = list(dict.fromkeys([*found, *encoding.prose]))
        plain = [name for name in encoding.columns if encoding.kind(name).is_readable]
        self.columns = list(dict.fromkeys(self.shown + plain))
        self._lock, self._known = threading.Lock(), table.original(sampled, self.shown)
        self.prose = prose_columns(self._known, encoding)
        others = [name for name in self.shown if name not in encoding.spans]
        self._numeric = [name for name in others if _are_numbers(self._known[name])]
        self._ordered: dict[str, np.ndarray] = {}

    def checked(self, columns: list[str]) -> list[str]:
        if unknown := set(columns) - set(self.columns):
            raise InputError(f"The page shows no column {quoted(min(unknown))}.")
        return list(dict.fromkeys(columns))

    def frame(self, rows: Any, columns: list[str]) -> pd.DataFrame:
        """It waits for another thread's read only if it needs one too."""
        rows = pd.Index(rows, np.int64)
        if not (rows.isin(self._known.index).all() and set(columns) <= set(self._known)):
            with self._lock:
                known = self._known
                if new := [name for name in columns if name not in known]:
                    known = known.join(self.table.original(known.index, new))
                if len(others := rows.difference(known.index)):
                    known = pd.concat([known, self.table.original(others, list(known))])
                self._known = known
        return self._known.loc[rows, columns]

    def texts(self, rows: Any, column: str) -> pd.Series:
        return self.frame(rows, [column])[column].astype(object).map(text_of)

    def scale(self, column: str) -> Kind | None:
        """The kind of a column whose values have an order."""
        if column in self._numeric:
            return Number()
        kind = self.table.encoding.kind(column)
        is_clustered = column in self.table.encoding.spans
        return kind if is_clustered and isinstance(kind, Number | Date | Duration) else None

    def amounts(self, rows: Any, column: str) -> np.ndarray:
        """Of a column that has a `scale`, with NaN for a blank."""
        if isinstance(self.scale(column), Number):
            return self._numbers(column, self.frame(rows, [column])[column])
        # Only the table's reader knows if its dates have the day first.
        distinct, order = np.unique(rows, return_inverse=True)
        place = self.table.encoding.spans[column].start
        return self.table.bare_rows(distinct)[order, place] if len(order) else np.empty(0)

    def ranks(self, column: str, cells: pd.Series) -> list[float | None]:
        """For numbers, the share of sampled rows that are lower."""
        if not isinstance(self.scale(column), Number):
            return [None] * len(cells)
        if column not in self._ordered:
            every = self.amounts(self._sampled, column)
            self._ordered[column] = np.sort(every[~np.isnan(every)])
        ordered, values = self._ordered[column], self._numbers(column, cells)
        below = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
        ranks = (below / max(2 * len(ordered), 1)).round(3).tolist()
        return [None if np.isnan(x) else rank for x, rank in zip(values, ranks, strict=True)]

    def _numbers(self, column: str, cells: pd.Series) -> np.ndarray:
        if column in self._numeric:
            return pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
        kind = self.table.encoding.kind(column)
        return kind.read(to_arrow(cells, column), Conventions(self.table.decimal))


def text_of(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating):
        is_large = 1e5 <= abs(float(cell)) < 1e16
        return f"{cell:.2f}".removesuffix(".00") if is_large else f"{cell:.7g}"
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, pd.Timestamp) else str(cell)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"


def _are_numbers(cells: pd.Series) -> bool:
    texts = cells.astype(object).map(text_of)
    filled = texts[texts.str.strip() != ""]
    return len(filled) > 0 and pd.to_numeric(filled, errors="coerce").notna().all()
