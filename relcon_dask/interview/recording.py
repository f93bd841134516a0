"""Answers as an interview makes them: with the cells of their rows, as those are now."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from relcon_dask.answers import Answers
from relcon_dask.answers.cells import cell_hashes, packed
from relcon_dask.answers.table import GONE, UNCHANGED
from relcon_dask.numerics.rows import Rows, stacked, zeroed
from relcon_dask.stages.pool import Pool
from relcon_dask.tables import Table


@dataclass(frozen=True)
class Recorder:
    table: Table
    drawn: Pool
    key: str  # the table's fingerprint

    def one(self, rows: np.ndarray, values: Rows | None = None, **columns: Any) -> Answers:
        """One answer about all these rows."""
        return self._answers([len(rows)], rows, values, columns)

    def each(self, rows: np.ndarray, **columns: Any) -> Answers:
        """An answer for each line of the (answers, width) `rows`."""
        return self._answers([rows.shape[1]] * len(rows), rows.ravel(), None, columns)

    def values_of(self, rows: np.ndarray) -> Rows:
        """Encoded. The table is read only for those that are not sampled."""
        places = self.drawn.places_of_rows(rows)
        if places.min() >= 0:
            return self.drawn.values[places]
        others, place = np.unique(rows[places < 0], return_inverse=True)
        order = np.r_[np.flatnonzero(places >= 0), np.flatnonzero(places < 0)]
        parts = [self.drawn.values[places[places >= 0]], self.table.encoded(others)[place]]
        return stacked(parts)[np.argsort(order)]

    def _answers(
        self, sizes: list[int], rows: np.ndarray, values: Rows | None, columns: dict[str, Any]
    ) -> Answers:
        table, encoding = self.table, self.table.encoding
        values = self.values_of(rows) if values is None else values
        answers = Answers.of(sizes, rows, states=np.where(rows < 0, GONE, UNCHANGED), **columns)
        cells = cell_hashes(zeroed(values, encoding.derived), encoding.keys), packed(values)
        return answers.seen_in(encoding, table.ids, self.key, np.arange(len(rows)), *cells)
