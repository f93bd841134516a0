"""Which rows to ask about next. Rows are called by their places in the sample."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.fit import Fitted
from relcon_dask.guided.linking import linked_sets
from relcon_dask.guided.sample import Sample, central_row
from relcon_dask.guided.tree import pairwise_squares
from relcon_dask.stages.pool import Pool

RANDOM_EVERY = 8  # one name in so many is asked of a random row, to measure the agreement
ISLAND_EVERY = 4  # one row in so many is an island's, until each has been shown
SUSPECT_EVERY = 2  # one row in so many is one that an assistant may have named wrongly
NOVELTY = 0.08  # regions are explored while a row has this chance to show a new segment
_FIRST_LOOK = 20  # rows, before that chance is believed
_FORCED = 10  # odd ones out in a row, before random rows are shown
_RIVALS = 4  # others that a set is compared with, before it counts as a segment of its own


class Shortlist(NamedTuple):
    """Rows that are drawn in proportion to a power of their doubt."""

    size: int
    power: int


# A name teaches about a whole region, so it pays to spread them. A comparison places a border.
NAMING, COMPARING = Shortlist(size=40, power=3), Shortlist(size=1, power=6)


class Choice(NamedTuple):
    rows: list[int]  # the first is the one to be placed
    drawn: bool = False  # at random


def doubt_of(chances: np.ndarray) -> np.ndarray:
    """For each row, from 0 if one segment is sure to 1 if two are tied."""
    top = np.sort(np.pad(chances, [(0, 0), (1, 0)]), axis=1)[:, -2:]
    return (1.0 - top[:, 1] + top[:, 0]).astype(np.float64)


class Chooser:
    """Rows that answers have put together, or given one name, make a set."""

    def __init__(
        self,
        sample: Sample,
        fitted: Fitted,
        evidence: Evidence,
        pool: Pool,
        seen: np.ndarray,
        seed: int,
    ) -> None:
        """Only the pool's drawn rows are asked about.

        `seen` are rows that have been shown, with an answer or without. `fitted` may be a few
        answers old.
        """
        self.sample, self.evidence, n_drawn = sample, evidence, pool.n_drawn
        self.weights, self.island = pool.weights, pool.island[:n_drawn]
        self.smooth, self.chances = sample.smooth[:n_drawn], fitted.chances[:n_drawn]
        self.suspicion = fitted.suspicion[:n_drawn]
        self.labels = self.chances.argmax(axis=1)
        self.rng = np.random.default_rng(seed)
        answered = evidence.mentioned
        self.fresh = ~np.isin(np.arange(n_drawn), np.r_[answered, seen])
        self.sets = linked_sets(evidence, len(sample.mass))
        self.members = answered[answered < n_drawn]
        # An analyst who names an odd one out every time may be choosing among rows of one segment,
        # or of three. Such answers build no sets, and say most about random rows.
        declined = np.isin(evidence.kinds, ("all alike", "all different")).any()
        skipped = not np.isin(seen, answered).all()
        n_odd = np.sum(evidence.kinds == "odd one out")
        self.at_random = n_odd >= _FORCED and not (declined or skipped)
        self._gaps: np.ndarray | None = None
        self._n_named = int(np.sum(evidence.names >= 0))  # and then those that it has chosen

    @cached_property
    def _met(self) -> set[frozenset[int]]:
        """The pairs of sets that have been compared."""
        return set(map(frozenset, self.sets[self.evidence.pairs()[1]]))

    def to_name(self) -> Choice | None:
        fresh = np.flatnonzero(self.fresh)
        self._n_named += 1
        if len(fresh) and self._n_named % RANDOM_EVERY == 0:
            weights = self.weights[fresh]
            drawn = int(self.rng.choice(fresh, p=weights / weights.sum()))
            self.fresh[drawn] = False
            return Choice([drawn], drawn=True)
        row = self._of_unnamed_segment()
        if row is None:
            row = self._subject(NAMING)
        return None if row is None else Choice([row])

    def _of_unnamed_segment(self) -> int | None:
        """A typical row of the largest segment that comparisons have reached, but no name has."""
        rows = np.arange(len(self.labels))
        tried = ~self.fresh & ~np.isin(rows, self.members)  # and skipped
        tried |= np.isin(rows, self.evidence.rows[self.evidence.names >= 0, 0])
        waiting = np.setdiff1d(self.labels[self.members], self.labels[tried])
        rows = rows[self.fresh & np.isin(self.labels, waiting)]
        if not len(rows):
            return None
        largest = np.bincount(self.labels[rows]).argmax()
        row = central_row(self.smooth, rows[self.labels[rows] == largest])
        self.fresh[row] = False
        return row

    def to_compare(self, width: int, last: int | None) -> Choice | None:
        """A row, and rows of its likeliest sets, so that one answer places it.

        `last` is the row that the last question set out to place.
        """
        if self.at_random and width == 3 and self.fresh.sum() >= width:
            rows = self.rng.choice(np.flatnonzero(self.fresh), width, replace=False).tolist()
            self.fresh[rows] = False
            return Choice(rows)
        rivals = [] if last is None else self._still_to_meet(last)
        row = last if rivals else self._subject(COMPARING)
        if row is None:
            return None
        rows = [row, *(rivals or self._with_strangers(self._rivals(row)))[: width - 1]]
        self._met.add(frozenset(self.sets[rows[1:]]))  # a sheet has many questions
        spare = np.argsort(-self.chances[row], kind="stable")[: 2 * width]
        for segment in spare:
            if len(rows) == width:
                break
            own = np.flatnonzero(self.labels == segment)
            free = own[~np.isin(self.sets[own], self.sets[rows])]
            if len(free) and segment not in self.labels[rows[1:]]:
                rows.append(central_row(self.smooth, free))
        while len(rows) < width:
            others = np.setdiff1d(np.arange(len(self.smooth)), rows)
            if not len(others):
                return None
            rows.append(int(self.rng.choice(others)))
        return Choice(rows)

    def _subject(self, shortlist: Shortlist) -> int | None:
        """A typical row of a new region while new segments keep appearing; else a doubtful one."""
        if not self.fresh.any():
            return None
        sizes = np.bincount(self.sets[self.members])
        novelty = (sizes == 1).sum() / max(len(self.members), 1)  # Good and Turing's estimate
        explore = len(self.members) < _FIRST_LOOK or novelty > NOVELTY
        if (of_island := self._of_next_island()) is not None:
            row = of_island
        elif self.suspicion.any() and np.sum(~self.fresh) % SUSPECT_EVERY == 1:
            row = self._doubtful(self.suspicion, shortlist)
        elif explore and self.fresh[: len(self.sample.between)].any():
            row = self._unexplored()
        else:
            row = self._doubtful(doubt_of(self.chances), shortlist)
        self.fresh[row] = False
        return row

    def _doubtful(self, doubt: np.ndarray, shortlist: Shortlist) -> int:
        """Of some doubtful rows, the one that would bring most doubt nearer to a shown row."""
        odds = (doubt**shortlist.power + 1e-9) * self.fresh
        rows = self.rng.choice(len(odds), shortlist.size, p=odds / odds.sum())
        gaps = pairwise_squares(self.smooth[~self.fresh], self.smooth).min(axis=0)
        nearer = np.sqrt(gaps) - np.sqrt(pairwise_squares(self.smooth[rows], self.smooth))
        return int(rows[np.argmax(nearer.clip(0) @ (self.sample.mass[: len(doubt)] * doubt))])

    def _of_next_island(self) -> int | None:
        """A typical row of the first island that nobody has seen, if its turn has come."""
        seen = np.unique(self.island[~self.fresh & (self.island >= 0)])
        waiting = np.setdiff1d(self.island[self.island >= 0], seen)
        if not len(waiting) or np.sum(~self.fresh) < ISLAND_EVERY * (len(seen) + 1):
            return None
        return central_row(self.smooth, np.flatnonzero(self.island == waiting[0]))

    def _unexplored(self) -> int:
        """The row that would bring most others nearer to a shown one (greedy k-medoids)."""
        between = self.sample.between[: len(self.fresh), : len(self.fresh)]
        first = slice(len(between))
        if self._gaps is None:
            shown = pairwise_squares(self.smooth[first], self.smooth[~self.fresh])
            self._gaps = shown.min(axis=1, initial=between.max())
        gains = np.maximum(self._gaps - between, 0) @ self.sample.mass[first].astype(np.float32)
        row = int(np.where(self.fresh[first], gains, -1).argmax())
        self._gaps = np.minimum(self._gaps, between[row])
        return row

    def _rivals(self, row: int) -> list[int]:
        """The member of each other set that is nearest to `row`, the likeliest set first."""
        members = self.members[self.sets[self.members] != self.sets[row]]
        apart = ((self.smooth[members] - self.smooth[row]) ** 2).sum(axis=1)
        members = members[np.argsort(apart, kind="stable")]
        nearest = members[np.sort(np.unique(self.sets[members], return_index=True)[1])]
        alike = self.chances[nearest] @ self.chances[row] / (1 + np.arange(len(nearest)))
        return nearest[np.argsort(-alike, kind="stable")].tolist()

    def _with_strangers(self, rivals: list[int]) -> list[int]:
        """The first, and then those that it has still to meet, if any.

        The model drops a border that no answer has called for, so each must get its chance.
        """
        if not rivals:
            return rivals
        first, *others = rivals
        met, strangers = self._met_or_not(first, others)
        strangers = [each for each in strangers if not self._is_alone(each)]  # it may be a slip
        segments = set(self.labels[met]) - {self.labels[first]}
        return [first, *strangers] if strangers and len(segments) < _RIVALS else rivals

    def _still_to_meet(self, row: int) -> list[int]:
        if row not in self.members or not self._is_alone(row):
            return []
        met, strangers = self._met_or_not(row, self._rivals(row))
        return strangers if len(met) < _RIVALS else []

    def _is_alone(self, member: int) -> bool:
        return bool(np.sum(self.sets[self.members] == self.sets[member]) == 1)

    def _met_or_not(self, row: int, others: list[int]) -> tuple[list[int], list[int]]:
        """Those whose sets have been compared with that of `row`, and the rest."""
        met = [each for each in others if frozenset(self.sets[[row, each]]) in self._met]
        return met, [each for each in others if each not in met]
