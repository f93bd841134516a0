"""Which rows to ask about next. Rows are called by their places in the pool."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relcon_dask.guided import likelihood
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.starts import linked_piles, typical_row
from relcon_dask.guided.tree import pairwise_squares

RANDOM_EVERY = 8  # one name in so many is asked of a random row, to measure the agreement
NOVELTY = 0.08  # regions are explored while a row has this chance to show a new segment
_FIRST_LOOK = 20  # rows, before that chance is believed
DOUBT = 6  # a row is drawn in proportion to this power of its doubt
_LETTERS = 10  # odd ones out in a row, before they are taken as forced
_RIVALS = 4  # piles that a row is compared with before it counts as a new one


class Choice(NamedTuple):
    rows: list[int]  # the first is the one to be placed
    drawn: bool = False


class Chooser:
    def __init__(
        self,
        sample: Sample,
        chances: np.ndarray,
        evidence: Evidence,
        counts: np.ndarray,
        n_random: int,
        seen: np.ndarray,
        seed: int,
    ) -> None:
        """`seen` are rows that have been shown without an answer. `draft` may be a little old."""
        self.sample, self.chances, self.smooth = sample, chances, sample.smooth
        self.counts, self.n_random, self.labels = counts, n_random, chances.argmax(axis=1)
        self.evidence = evidence = likelihood.Evidence.of(replace(evidence, groups=()))
        self.rng = np.random.default_rng(seed)
        self.fresh = np.arange(len(self.smooth)) < n_random
        self.fresh[evidence.named] = self.fresh[seen] = False
        self.pile = linked_piles(evidence, len(self.smooth))
        self.members = evidence.named[evidence.named < n_random]
        # An analyst who names an odd one out every time may be choosing among rows of one segment,
        # or of three. Such answers build no piles, and say most about random rows.
        always = len(evidence.rows) >= _LETTERS and np.isin(seen, evidence.named).all()
        self.forced = evidence.forced and always
        self._gaps: np.ndarray | None = None

    def to_name(self) -> Choice | None:
        random = np.flatnonzero(self.fresh[: self.n_random])
        if len(random) and len(self.evidence.examples) % RANDOM_EVERY == RANDOM_EVERY - 1:
            counts = self.counts[random]
            return Choice([int(self.rng.choice(random, p=counts / counts.sum()))], drawn=True)
        row = self._subject()
        return None if row is None else Choice([row])

    def to_compare(self, width: int, last: int | None) -> Choice | None:
        """A row, and rows of its likeliest piles, so that one answer places it.

        `last` is the row that the last question set out to place.
        """
        if self.forced and width == 3 and self.fresh.sum() >= width:
            rows = self.rng.choice(np.flatnonzero(self.fresh), width, replace=False).tolist()
            self.fresh[rows] = False
            return Choice(rows)
        rivals = [] if last is None else self._still_to_meet(last)
        row = last if rivals else self._subject()
        if row is None:
            return None
        rows = [row, *(rivals or self._rivals(row))[: width - 1]]
        spare = np.argsort(-self.chances[row], kind="stable")[: 2 * width]
        for segment in spare if len(rows) < width else ():
            free = (self.labels == segment) & ~np.isin(self.pile, self.pile[rows])
            free[self.n_random :] = False
            if len(rows) < width and free.any() and segment not in self.labels[rows[1:]]:
                rows.append(typical_row(self.smooth, free))
        while len(rows) < width:
            if not len(others := np.setdiff1d(np.arange(self.n_random), rows)):
                return None
            rows.append(int(self.rng.choice(others)))
        return Choice(rows)

    def _subject(self) -> int | None:
        """A typical row of a new region while new segments keep appearing; else a doubtful one."""
        if not self.fresh.any():
            return None
        sizes = np.bincount(self.pile[self.members])
        novelty = (sizes == 1).sum() / max(len(self.members), 1)  # Good and Turing's estimate
        explore = len(self.members) < _FIRST_LOOK or novelty > NOVELTY
        if explore and self.fresh[: len(self.sample.between)].any():
            row = self._unexplored()
        else:
            top = np.sort(np.pad(self.chances, [(0, 0), (1, 0)]), axis=1)[:, -2:]
            doubt = ((1.0 - top[:, 1] + top[:, 0]).astype(np.float64) ** DOUBT + 1e-9) * self.fresh
            row = int(self.rng.choice(len(doubt), p=doubt / doubt.sum()))
        self.fresh[row] = False
        return row

    def _unexplored(self) -> int:
        """The row that would bring most others nearer to a shown one (greedy k-medoids)."""
        between = self.sample.between
        if self._gaps is None:
            shown = pairwise_squares(
                self.smooth[: len(between)],
                self.smooth[: self.n_random][~self.fresh[: self.n_random]],
            )
            self._gaps = shown.min(axis=1, initial=between.max())
        gains = np.maximum(self._gaps - between, 0) @ self.sample.mass[: len(between)].astype(
            np.float32
        )
        row = int(np.where(self.fresh[: len(between)], gains, -1).argmax())
        self._gaps = np.minimum(self._gaps, between[row])
        return row

    def _rivals(self, row: int) -> list[int]:
        """The member of each other pile that is nearest to `row`, the likeliest pile first."""
        members = self.members[self.pile[self.members] != self.pile[row]]
        apart = ((self.smooth[members] - self.smooth[row]) ** 2).sum(axis=1)
        members = members[np.argsort(apart, kind="stable")]
        first = np.sort(np.unique(self.pile[members], return_index=True)[1])
        alike = self.chances[members[first]] @ self.chances[row]
        return members[first][
            np.argsort(-alike / (1 + np.arange(len(first))), kind="stable")
        ].tolist()

    def _still_to_meet(self, row: int) -> list[int]:
        if (self.pile[self.members] == self.pile[row]).sum() != 1:
            return []
        apart = self.evidence.pairs()[1]
        met = set(self.pile[apart[(apart == row).any(axis=1)]].ravel()) - {self.pile[row]}
        rivals = [each for each in self._rivals(row) if self.pile[each] not in met]
        return rivals if len(met) < _RIVALS else []
