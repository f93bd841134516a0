"""Rows as a person knows them: original cells, and how high each number is among the others."""

from collections.abc import Sequence
from pathlib import Path

from relcon_dask.page.cells import TableCells, text_of
from relcon_dask.page.pictures import Pictures
from relcon_dask.page.request import Json
from relcon_dask.tables.table import row_names


class CardMaker:
    def __init__(self, cells: TableCells, pictures: Pictures | None) -> None:
        self.cells, self.table, self._pictures = cells, cells.table, pictures

    def id_of(self, row: int | None) -> str:
        if row is None:
            return "a row that has gone"
        return f"Row {row}" if self.table.ids is None else row_names(self.table.ids, row)

    def of(self, rows: Sequence[int], columns: list[str]) -> list[Json]:
        """`cells` and `ranks` follow `columns`."""
        frame = self.cells.frame(rows, columns)
        texts = frame.astype(object).map(text_of).to_numpy().tolist()
        ranks = [self.cells.ranks(name, frame[name]) for name in columns]
        return [
            {
                "row": int(row),
                "id": self.id_of(row),
                "cells": texts[i],
                "ranks": [column[i] for column in ranks],
                "picture": None if self._pictures is None else bool(self.picture(row)),
            }
            for i, row in enumerate(rows)
        ]

    def picture(self, row: int) -> Path | None:
        if self._pictures is None or row >= self.table.n_rows:
            return None
        return self._pictures.file(self.cells.frame([row], [self._pictures.column]).iloc[0, 0])
