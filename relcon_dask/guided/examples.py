"""Rows with labels, and how likely those are, given the rows' segments and who gave them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import gammaln, softmax

from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.slips import POWERS, RATES, by_source, with_slips


class RowSegments(NamedTuple):
    """Some rows of the sample, and a segment for each."""

    rows: np.ndarray
    segments: np.ndarray

    @classmethod
    def empty(cls) -> "RowSegments":
        return cls(np.empty(0, np.int64), np.empty(0, np.int64))


@dataclass(frozen=True)
class Examples:
    """Rows with one label share a segment, and rows with different labels don't.

    A label is a name; or it stands for a set of linked rows, or for a group that was shown.
    """

    count: int  # of labels
    rows: np.ndarray
    labels: np.ndarray  # from 0 up
    sources: np.ndarray  # −1 for a label that no person gave to its row
    moved: np.ndarray  # flags for the labels that may not be overruled
    spread: np.ndarray  # flags for the rows that the model did not choose
    departed: np.ndarray  # flags for the labels whose segment has left the table
    names: Names = field(default_factory=lambda: Names.plain(0))  # if the labels are names

    @classmethod
    def of(cls, evidence: Evidence) -> Self:
        own = evidence.only(evidence.names >= 0).distinct()
        moved = own.kinds == "move"
        return cls(
            count=evidence.n_names,
            rows=own.rows[:, 0],
            labels=own.names,
            sources=own.sources,
            moved=moved,
            spread=~moved & (own.sampling != "shown"),
            departed=np.zeros(len(own), bool),
        )

    @classmethod
    def implied(cls, count: int, rows: np.ndarray, labels: np.ndarray) -> Self:
        """Labels that no person gave to these very rows."""
        none = np.zeros(len(rows), bool)
        sources = np.full(len(rows), -1)
        return cls(count, rows, labels, sources, moved=none, spread=none, departed=none)

    @classmethod
    def empty(cls) -> Self:
        return cls.implied(0, *RowSegments.empty())

    def __len__(self) -> int:
        return len(self.rows)

    def joined(self, other: "Examples") -> Self:
        fields = "rows", "labels", "sources", "moved", "spread", "departed"
        return replace(
            self, **{name: np.r_[getattr(self, name), getattr(other, name)] for name in fields}
        )

    @cached_property
    def alone(self) -> np.ndarray:
        """Flags for the examples that no other row bears out: a label's only one, or departed."""
        distinct = np.unique(np.c_[self.labels, self.rows], axis=0)
        return (np.bincount(distinct[:, 0])[self.labels] == 1) | self.departed

    @property
    def claimed(self) -> np.ndarray:
        """Flags for the rows that only stand in for a listed name: see `names.claims`."""
        is_listed = np.isin(self.labels, np.flatnonzero(self.names.listed))
        return is_listed & (self.sources < 0) & self.alone

    @property
    def waiting_names(self) -> np.ndarray:
        """The listed names that have no example yet, but a `claimed` row."""
        return self.labels[self.claimed]

    def usual(self, count: int) -> np.ndarray:
        """How often each of `count` segments would be named at random."""
        return (np.bincount(self.labels, minlength=count) + 1) / (len(self) + count)

    def log_odds(self, slips: np.ndarray, count: int) -> np.ndarray:
        """(examples, count) of each label, if its row is in each segment."""
        odds = np.repeat(slips[:, None], count, axis=1)
        odds[np.arange(len(self)), self.labels] += (1 - slips) / self.usual(count)[self.labels]
        return np.log(odds)

    def slips(self, chances: np.ndarray) -> np.ndarray:
        """The slip rate of each example's source, given its row's `chances` without it."""
        own = chances[np.arange(len(self)), self.labels]
        odds = own / self.usual(chances.shape[1])[self.labels]
        sums, source = by_source(self.sources, ~(self.moved | self.alone))
        return RATES[with_slips(odds[None], sums)[0].argmax(axis=0)][source]

    def slips_apart_from_doubt(self, chances: np.ndarray) -> np.ndarray:
        """`slips`, with the chances raised to the one of `POWERS` that suits all sources best."""
        sharper = softmax(POWERS[:, None, None] * np.log(chances + 1e-12), axis=2)
        own = sharper[:, np.arange(len(self)), self.labels]
        sums, source = by_source(self.sources, ~(self.moved | self.alone))
        scores = with_slips(own / self.usual(chances.shape[1])[self.labels], sums)
        power = scores.max(axis=1).sum(axis=1).argmax()
        return RATES[scores[power].argmax(axis=0)][source]

    def purity(self, cells: np.ndarray, mass: np.ndarray) -> float:
        """The log-odds of each label, given those before it in its cell of a partition.

        Labels within a cell are Dirichlet-multinomial, with a fitted concentration. And an analyst
        may keep to the segments that they know of, so a label that recurs in a cell speaks for
        cells that leave much of the table out. That counts only as its logarithm, since people
        also pick rows that lie side by side.
        """
        own, base = self.cells_of(cells), np.bincount(self.labels) / len(self)
        sizes = np.bincount(own)
        pairs, pair, counts = np.unique(
            own * len(base) + self.labels, return_inverse=True, return_counts=True
        )
        alpha = np.geomspace(0.1, 100, 7)[:, None]
        start = alpha * base[pairs % len(base)]
        scores = (gammaln(start + counts) - gammaln(start)).sum(axis=1)
        scores -= (gammaln(alpha + sizes[sizes > 0]) - gammaln(alpha)).sum(axis=1)
        reached = np.clip(mass @ np.isin(cells, own), 1e-9, 1)
        recurring = self.spread.mean() * np.sum(1 - 1 / counts[pair[self.spread]])
        crowding = np.log1p(-recurring * np.log(reached))
        return float(scores.max() - np.log(base[self.labels]).sum() + crowding)

    def cells_of(self, cells: np.ndarray) -> np.ndarray:
        """Each example's, from those of all rows. A label that has departed is a cell by itself."""
        return np.where(self.departed, cells.max() + 1 + self.labels, cells[self.rows])
