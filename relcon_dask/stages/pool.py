"""The sample in memory: its distinct rows, their copies and their cells."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.guided.islands import Islands, are_wordless
from relcon_dask.guided.metric import no_columns
from relcon_dask.numerics.rows import Rows, row_hashes, stacked
from relcon_dask.stages.records import read_record
from relcon_dask.store import Stage, fingerprint
from relcon_dask.tables import Table


@dataclass(frozen=True, eq=False)
class Pool:
    """Distinct rows, called by their places.

    Random ones come first, in random order but for any much repeated ones at their end. With
    some more of each island's, they are the drawn ones. Those that answers are about follow.
    """

    rows: np.ndarray  # in the table, or −1 for a row as it was in an earlier one
    counts: np.ndarray  # of the table's rows that are copies of each; if very many, a part
    values: Rows  # float64
    n_random: int
    islands: Islands = field(default_factory=Islands)
    n_islanders: int = 0  # that were drawn beside the random rows
    island_weights: np.ndarray = field(default_factory=no_columns)  # for a row of each
    novel: np.ndarray = field(default_factory=no_columns)  # places: see `novelty.novel_rows`

    @classmethod
    def read(cls, sample: Stage, width: int) -> Self:
        rows, values = sample["rows"].read(), sample["values"].read()
        if "indptr" in sample:
            parts = values, sample["indices"].read(), sample["indptr"].read()
            values = sparse.csr_array(parts, (len(rows), width))
        pool = cls(rows, sample["counts"].read(), values, sample.number("n_random"))
        if "novel" in sample:
            pool = replace(pool, novel=sample["novel"].read())
        if "n_islanders" not in sample:
            return pool
        return replace(
            pool,
            islands=read_record(sample, Islands, "island_"),
            n_islanders=sample.number("n_islanders"),
            island_weights=sample["island_weights"].read(),
        )

    @property
    def n_drawn(self) -> int:
        return self.n_random + self.n_islanders

    @cached_property
    def island(self) -> np.ndarray:
        """Each row's, or −1."""
        return self.islands.of(self.values)

    @property
    def weights(self) -> np.ndarray:
        """The counts, but less for islands, which have more than their share of the pool."""
        return self.counts * np.append(self.island_weights, 1)[self.island]

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def hashes(self) -> np.ndarray:
        return row_hashes(self.values)[:, 0]

    @cached_property
    def fingerprint(self) -> str:
        parts = self.hashes, self.rows, self.counts, self.n_random, self.islands, self.novel
        return fingerprint(*parts)

    def with_blanks(self, table: Table) -> Self:
        """Its rows, which must be the table's, with blanks and codes where those were filled in."""
        order = np.argsort(self.rows)
        return replace(self, values=table.encoded(self.rows[order])[np.argsort(order)])

    def with_wordless(self, texts: np.ndarray) -> Self:
        """With an island of the rows that lack these texts, if some do and others don't.

        In a table of texts alone those are copies of one row, which its hash of 0 always draws.
        """
        if not 0 < are_wordless(self.values, texts).sum() < len(self):
            texts = texts[:0]
        if np.array_equal(texts, self.islands.texts):
            return self
        return replace(self, islands=replace(self.islands, texts=texts))

    def random(self) -> Self:
        first = slice(self.n_random)
        return type(self)(self.rows[first], self.counts[first], self.values[first], self.n_random)

    def drawn(self) -> Self:
        return self._only(np.arange(self.n_drawn))

    def present(self) -> Self:
        """The rows that the table has."""
        return self._only(np.flatnonzero(self.rows >= 0))

    def places(self, values: Rows) -> np.ndarray:
        """Of the rows with these cells, or −1."""
        return self.places_of_hashes(row_hashes(values)[:, 0])

    def places_of_hashes(self, hashes: np.ndarray) -> np.ndarray:
        return pd.Index(self.hashes).get_indexer(hashes)

    def places_of_rows(self, rows: Any) -> np.ndarray:
        """Of these rows of the table, or −1. A copy of a pooled row is not found."""
        return pd.Index(self.rows[self.rows >= 0]).get_indexer(rows)

    def joined(self, rows: np.ndarray, values: Rows) -> Self:
        """With those of these rows that it lacks: the table's first, and then by their cells."""
        first = np.unique(row_hashes(values)[:, 0], return_index=True)[1]
        new = first[self.places(values[first]) < 0]
        if not len(new):
            return self
        new = new[np.argsort(rows[new] < 0, kind="stable")]
        return replace(
            self,
            rows=np.r_[self.rows, rows[new]],
            counts=np.r_[self.counts, rows[new] >= 0],
            values=stacked([self.values, values[new]]),
        )

    def _only(self, places: np.ndarray) -> Self:
        if len(places) == len(self):
            return self
        parts = {name: getattr(self, name)[places] for name in ("rows", "counts", "values")}
        return replace(self, **parts)
