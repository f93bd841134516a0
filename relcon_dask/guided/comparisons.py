"""How likely each comparison is, given the segments of its rows and who gave it.

Likelihoods are odds against an analyst who answers at random. A comparison is about rows a, b
and c, whose segments fall in one of five patterns, so its likelihood is five numbers.
"""

from typing import NamedTuple

import numpy as np

from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.fragments import centres, mass_of, membership
from relcon_dask.guided.slips import RATES, SLIP, by_source, with_slips

ABC, AB, AC, BC, APART = range(5)  # the patterns: which of the three share a segment
# The pattern in which each kind holds, and the replies that are open if its rows were shown.
_KINDS = {
    "triplet": (AB, 3),
    "must link": (AB, 2),
    "cannot link": (APART, 2),
    "odd one out": (AB, 3),
    "all alike": (ABC, 3),
    "all different": (APART, 3),
}
_FORCED_SHARES = np.array([0, 0.5, 1])
_DETAIL = 0.1  # the weight of the rows' own distances, beside their segments'
_SHARPNESS = np.array([0.5, 1.5, 4, 12, 100], np.float32)
SHOWN = 3  # in `Comparisons.picking`, after the three kinds of `by_chance`


class Reading(NamedTuple):
    """The comparisons' likelihood, at the slips and forced shares that suit each source best."""

    log_odds: float
    table: np.ndarray  # (T, 5) the odds of each comparison under each pattern
    slips: np.ndarray  # (T,) the rate of each one's source
    forced: np.ndarray  # (T,) the chance that it was forced


class Comparisons:
    """The answers that compare rows, each once.

    A free answer says which rows share a segment. A forced one names an odd one out even where no
    two stand together, and then goes by distance. None, half or all of a source's are forced.
    """

    def __init__(
        self, evidence: Evidence, points: np.ndarray, past: np.ndarray, answer_kind: str
    ) -> None:
        """`points` and `past` are those of a `Sample`."""
        self.evidence = own = evidence.only(evidence.names < 0).distinct()
        self.rows, self.weights = own.rows, own.relative_weights()
        self._sums, self._source = by_source(own.sources, self.weights)
        self._point_sides, self._ordered = side_lengths(points, self.rows), own.ordered
        # (T, 3) Rows were picked from the table as it was, so past ones stand for a share of it.
        self.past_mass = np.append(past, False)[self.rows] / max(self.rows.size, 1)

        holds, replies = np.array([_KINDS[kind] for kind in own.kinds], int).reshape(-1, 2).T
        self.shown_odds = np.eye(5)[holds] * replies[:, None]  # (T, 5) of a free answer
        plain, chosen = own.kinds == "triplet", own.sampling == "chosen"
        links = [chosen & (own.kinds == kind) for kind in ("must link", "cannot link")]
        self.picking = np.select([plain, *links], range(SHOWN), SHOWN)

        shares = _FORCED_SHARES[:, None]
        self._forced_shares = np.where(replies == 3, shares, 0)  # (options, T)
        # Plain triplets don't say how they came about, but a source's all came the same way.
        by_kind = {"auto": np.floor(shares), "picked": 0, "odd_one_out": 1}
        self._forced_shares[:, plain] = by_kind[answer_kind]

    def __len__(self) -> int:
        return len(self.rows)

    def of_partition(self, cells: np.ndarray, moments: np.ndarray, price: float) -> Reading:
        """`read`, for rows that are each surely in a cell. `moments` are `Sample.moments`."""
        sums = membership(cells) @ moments
        return self.read(patterns(cells, self.rows), sums, cells[self.rows], price)

    def read(
        self, chances: np.ndarray, sums: np.ndarray, segments: np.ndarray, price: float
    ) -> Reading:
        """`chances` (T, 5) are those of each pattern, and `sums` the moments of each segment.

        `segments` (T, 3) are the rows' likeliest. Forced answers and slips hold at any level, so
        each pays its share of `price`, which says how unnatural the segments are.
        """
        if not len(self):
            return Reading(0.0, np.empty((0, 5)), np.empty(0), np.empty(0))
        shares = self._forced_shares[:, :, None]
        mass = mass_of(sums) + np.bincount(segments.ravel(), self.past_mass.ravel(), len(sums))
        tables = (1 - shares) * self._free(mass) + shares * self._forced(chances, sums, segments)
        scores = with_slips((tables * chances).sum(axis=2), self._sums)
        paying = 1 - (1 - self._forced_shares[:, None]) * (1 - RATES[:, None])
        scores -= price / len(self) * paying @ self._sums

        scores = scores.reshape(-1, scores.shape[2])
        option, rate = np.divmod(scores.argmax(axis=0)[self._source], len(RATES))
        slips, own = RATES[rate], (option, np.arange(len(self)))
        table = (1 - slips[:, None]) * tables[own] + slips[:, None]
        return Reading(float(scores.max(axis=0).sum()), table, slips, self._forced_shares[own])

    def _free(self, mass: np.ndarray) -> np.ndarray:
        """(T, 5) Picked rows are likelier the rarer such rows are, so they tell how fine to cut."""
        table, picked = self.shown_odds.copy(), self.picking != SHOWN
        chance = by_chance(mass / mass.sum())[self.picking[picked], None]
        table[picked] = (table[picked] > 0) / chance
        return table

    def _forced(self, chances: np.ndarray, sums: np.ndarray, segments: np.ndarray) -> np.ndarray:
        """(T, 5) Where the segments don't settle an answer, distances do.

        They are those between the segments (`segment_sides`), plus some of those between the rows.
        Each pattern takes the account of them that suits its answers best.
        """
        between = segment_sides(centres(sums, may_be_empty=True), segments)
        sides = np.stack(between, axis=1) + _DETAIL * self._point_sides[:, None]
        near = closeness(sides.reshape(3, -1)).reshape(2, -1, len(self))  # (questions, accounts, T)
        weights = (self.weights * self._ordered).astype(np.float32)[:, None]
        fits = np.log((1 - SLIP) * near + SLIP) @ (weights * chances)
        tables = np.take_along_axis(near, fits.argmax(axis=1)[:, :, None], axis=1).swapaxes(1, 2)
        # What the segments settle, for each of the two questions of `closeness`.
        tables[0][:, [AB, AC, BC]] = 3, 0, 0
        tables[1][:, [AB, AC]] = 2, 0
        question = with_slips((tables * chances).sum(axis=2), weights).max(axis=(1, 2)).argmax()
        return tables[question] * self._ordered[:, None]


def patterns(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(T, 5) flags for the pattern of each comparison's rows."""
    a, b, c = np.append(labels, -1)[rows.T]
    ab, ac, bc = a == b, a == c, b == c
    return np.array([ab & ac, ab & ~ac, ac & ~ab, bc & ~ab, ~(ab | ac | bc)], np.float64).T


def by_chance(share: np.ndarray) -> np.ndarray:
    """How often random rows would bear out a triplet, a must-link and a cannot-link."""
    same = share @ share
    return np.maximum([same - share**2 @ share, same, 1 - same], 1e-9)


def side_lengths(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(3, T) the squared distances ab, ac and bc."""
    a, b, c = points[rows.T]
    return np.array([np.einsum("ij,ij->i", side, side) for side in (a - b, a - c, b - c)])


def segment_sides(means: np.ndarray, segments: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `side_lengths` between segments: as their centres lie, and as the analyst sees them.

    For the analyst, two segments are the farther apart the less often other answers pair them off.
    """
    ends = segments.T[[[0, 0, 1], [1, 2, 2]]]
    apart = (ends[0] != ends[1]).all(axis=0)
    pairs = ends.min(axis=0) * len(means) + ends.max(axis=0)
    pairs = np.unique(pairs, return_inverse=True)[1].reshape(3, -1)
    paired = np.bincount(pairs[0], apart, pairs.size)[pairs]
    passed = np.bincount(pairs[1:].ravel(), np.tile(apart, 2), pairs.size)[pairs]
    paired[0] -= apart
    passed[1:] -= apart
    lengths = side_lengths(means, segments)
    return lengths, lengths * (passed / 2 + 1) / (paired + 1)


def closeness(sides: np.ndarray) -> np.ndarray:
    """(2, sharpnesses, T) the odds that ab is named, if a pair is named in proportion to side^−s.

    The first is for an analyst who chose among all three pairs, and the second for one who was
    asked only whether a is closer to b or to c.
    """
    logs = np.log(sides.astype(np.float32) + 1e-20)
    ratios = _SHARPNESS[:, None] * (logs[0] - logs[1:])[:, None]
    ac, bc = np.exp(np.clip(ratios, -20, 20))
    return np.array([3 / (1 + ac + bc), 2 / (1 + ac)])
