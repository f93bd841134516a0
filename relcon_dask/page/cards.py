"""Rows as a person knows them: original cells, and how high each number is among the others."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from relcon_dask.explain.vocabulary import prose_columns, stand_in_columns
from relcon_dask.page.pictures import Pictures
from relcon_dask.tables import Table
from relcon_dask.tables.kinds import Conventions
from relcon_dask.tables.options import find_columns
from relcon_dask.tables.sources.frames import to_arrow
from relcon_dask.tables.table import row_names

_MOST_COLUMNS = 200
_LONGEST = 2000  # characters of a cell


class Cards:
    """The sampled rows are read once, since a large file is slow to pick rows from."""

    def __init__(
        self,
        table: Table,
        sampled: np.ndarray,
        show: Sequence[str] | str | None,
        pictures: Pictures | None,
    ) -> None:
        self.table, self._pictures, encoding = table, pictures, table.encoding
        plain = [name for name in encoding.columns if encoding.kind(name).is_readable]
        picture = [pictures.column] if pictures else []
        if show is None:
            show = [name for name in stand_in_columns(encoding) if name not in picture]
        found = find_columns(show, encoding.source_columns, encoding.named, table.name)
        self.shown = list(dict.fromkeys([*found, *encoding.prose]))
        self.columns = list(dict.fromkeys(self.shown + plain[:_MOST_COLUMNS]))
        self._read = list(dict.fromkeys(self.columns + picture))
        self._cells = table.original(sampled, self._read)
        numeric = [name for name in plain[:_MOST_COLUMNS] if encoding.kind(name).is_amount]
        ordered = {name: np.sort(self._numbers(name, self._cells[name])) for name in numeric}
        self._ordered = {name: values[~np.isnan(values)] for name, values in ordered.items()}
        self.prose = prose_columns(self._cells[self.shown], encoding)

    def id_of(self, row: int) -> str | int:
        return row_names(self.table.ids, row)

    def of(self, rows: Sequence[int]) -> list[dict[str, Any]]:
        """`cells` and `ranks` follow `columns`. A rank is the share of rows that are lower."""
        frame = self._original(rows)
        texts = frame[self.columns].astype(object).map(_text).to_numpy().tolist()
        ranks = [self._ranks(name, frame[name]) for name in self.columns]
        pictures = self._pictures
        return [
            {
                "row": int(row),
                "id": f"Row {row}" if self.table.ids is None else self.id_of(row),
                "cells": texts[i],
                "ranks": [column[i] for column in ranks],
                "picture": pictures and bool(pictures.file(frame[pictures.column].iloc[i])),
            }
            for i, row in enumerate(rows)
        ]

    def picture(self, row: int) -> Path | None:
        if self._pictures is None or row >= self.table.n_rows:
            return None
        return self._pictures.file(self._original([row])[self._pictures.column].iloc[0])

    def find(self, text: str, most: int) -> list[int]:
        """Rows with this text in their id or a cell. A whole id or row number comes first."""
        table, text = self.table, text.strip()
        found = table.find(text, self.columns, most).tolist() if text else []
        is_number = text.isdecimal() and len(text) < 19 and int(text) < table.n_rows
        if is_number and (table.ids is None or table.encoding.id_is_inferred):
            found = [int(text), *found]
        if table.ids is not None:
            found = np.flatnonzero(pc.equal(table.ids, text)).tolist() + found
        return list(dict.fromkeys(found))

    def _original(self, rows: Sequence[int]) -> pd.DataFrame:
        if pd.Index(rows).isin(self._cells.index).all():
            return self._cells.loc[list(rows)]
        return self.table.original(rows, self._read)

    def _numbers(self, name: str, column: pd.Series) -> np.ndarray:
        kind = self.table.encoding.kind(name)
        return kind.read(to_arrow(column, name), Conventions(self.table.decimal))

    def _ranks(self, name: str, column: pd.Series) -> list[float | None]:
        if not len(ordered := self._ordered.get(name, np.empty(0))):
            return [None] * len(column)
        values = self._numbers(name, column)
        below = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
        ranks = (below / (2 * len(ordered))).round(3).tolist()
        return [
            None if np.isnan(value) else rank for value, rank in zip(values, ranks, strict=True)
        ]


def _text(cell: Any) -> str:
    if pd.api.types.is_scalar(cell) and pd.isna(cell):
        return ""
    if isinstance(cell, float | np.floating):
        return f"{cell:.0f}" if 1e6 <= abs(float(cell)) < 1e16 else f"{cell:.7g}"
    text = str(cell).removesuffix(" 00:00:00") if isinstance(cell, pd.Timestamp) else str(cell)
    return text if len(text) <= _LONGEST else f"{text[:_LONGEST]}…"
