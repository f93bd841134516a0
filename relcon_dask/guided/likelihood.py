"""How likely each kind of answer is, given the segments of its rows.

Likelihoods are odds against an analyst who answers at random. A comparison is about rows a, b
and c, whose segments fall in one of five patterns, so its likelihood is five numbers.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import gammaln

from relcon_dask.guided import evidence

ABC, AB, AC, BC, APART = range(5)  # the patterns: which of the three share a segment
# The kinds of comparison. An analyst chooses the rows of the first three, and is shown the others.
TRIPLET, MUST_LINK, CANNOT_LINK, ODD_ONE_OUT, ALL_ALIKE, ALL_DIFFERENT, SAME, NOT_SAME = range(8)
_HOLDS_IN = np.array([AB, AB, APART, AB, ABC, APART, AB, APART])
NO_ROW = -1  # the c of a pair, which shares a segment with no row

SLIP = 0.05  # the share of answers that are expected to be given at random
SLIP_WEIGHT = 10  # in answers: what that expectation counts for
_SLIPS = np.array([0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9])
_SHARPNESS = np.array([0.5, 1.5, 4, 12, 100])
_DETAIL = np.array([1e-4, 0.1])
# For each pattern, under the two accounts of `closeness`.
_BY_SEGMENT = np.array([[0, 3, 0, 0, 0], [0, 2, 0, 0, 0]], np.float32)
_BY_DISTANCE = np.array([[1, 0, 0, 0, 1], [1, 0, 0, 1, 1]], np.float32)


@dataclass(frozen=True)
class Evidence:
    """Answers about the rows of a sample: each one once, in an order that is not the analyst's."""

    rows: np.ndarray  # (T, 3)
    kinds: np.ndarray  # (T,)
    weights: np.ndarray  # (T,)
    examples: np.ndarray  # (E,) rows
    names: np.ndarray  # (E,) from 0 up
    n_spread: int = 0  # of the examples, those that the model did not choose

    @classmethod
    def of(cls, given: evidence.Evidence) -> "Evidence":
        compared, shown = given.names < 0, given.sampling != "chosen"
        words = "triplet", "must link", "cannot link", "odd one out", "all alike", "all different"
        kinds = np.array([words.index(each) for each in given.kinds[compared]], np.int64)
        kinds[shown[compared] & np.isin(kinds, (MUST_LINK, CANNOT_LINK))] += SAME - MUST_LINK
        rows, weights = given.rows[compared], given.weights[compared].astype(float)
        key = np.c_[np.sort(rows[:, :2], axis=1), rows[:, 2], kinds]
        trios = np.isin(kinds, (ALL_ALIKE, ALL_DIFFERENT))
        key[trios, :3] = np.sort(rows[trios], axis=1)
        order = np.lexsort([rows[:, 0], -weights, *key.T[::-1]])
        kept = order[np.diff(key[order], axis=0, prepend=-2).any(axis=1)]
        rows, kinds, weights = rows[kept], kinds[kept], weights[kept]
        if (weighed := np.isin(kinds, (TRIPLET, ODD_ONE_OUT))).any():
            weights[weighed] /= weights[weighed].mean()
        pairs = [np.c_[given.rows[~compared, 0], given.names[~compared]]]
        for group in given.groups:
            own = np.setdiff1d(group.rows, pairs[0][:, 0])[: 40 * (group.name >= 0)]
            pairs.append(np.c_[own, np.full(len(own), group.name)])
        examples = np.unique(np.vstack(pairs), axis=0).T
        n_spread = len(np.unique(given.rows[~compared & (given.sampling != "shown"), 0]))
        return cls(rows, kinds, weights, examples[0], examples[1], n_spread)

    def __len__(self) -> int:
        return len(self.rows) + len(self.examples)

    @cached_property
    def named(self) -> np.ndarray:
        """The rows that any answer is about, ascending."""
        return np.unique(np.r_[self.rows[self.rows != NO_ROW], self.examples])

    @property
    def n_names(self) -> int:
        return int(self.names.max(initial=-1)) + 1

    def only(self, kept: np.ndarray) -> "Evidence":
        """Some of the answers: `kept` has a flag for each comparison, then for each example."""
        these, those = kept[: len(self.rows)], kept[len(self.rows) :]
        comparisons = self.rows[these], self.kinds[these], self.weights[these]
        return Evidence(*comparisons, self.examples[those], self.names[those])

    def renumbered(self, number: np.ndarray) -> "Evidence":
        rows = np.append(number, NO_ROW)[self.rows]
        return replace(self, rows=rows, examples=number[self.examples])

    def among_named(self) -> "Evidence":
        """The same answers, with each row called by its place in `named`."""
        return self.renumbered(
            np.searchsorted(self.named, np.arange(self.named.max(initial=0) + 1))
        )

    def readings(self, answer_kind: str) -> dict[str, "Evidence"]:
        """The ways to take plain triplets: as picked by the analyst, or as odd-one-out answers."""
        if not (plain := self.kinds == TRIPLET).any():
            return {"odd_one_out" if ODD_ONE_OUT in self.kinds else "picked": self}
        both = {
            "picked": self,
            "odd_one_out": replace(self, kinds=np.where(plain, ODD_ONE_OUT, self.kinds)),
        }
        return both if answer_kind == "auto" else {answer_kind: both[answer_kind]}

    @property
    def forced(self) -> bool:
        """Whether the analyst seems to name an odd one out even where no two stand together."""
        return (
            ODD_ONE_OUT in self.kinds and not np.isin(self.kinds, (ALL_ALIKE, ALL_DIFFERENT)).any()
        )

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of rows that comparisons put together, and those that they put apart."""
        holds, (a, b, c) = _HOLDS_IN[self.kinds], self.rows.T
        ends = np.r_[np.c_[a, b], np.c_[a, c], np.c_[b, c]]
        together, real = np.r_[holds != APART, holds == ABC, holds == ABC], ends[:, 1] != NO_ROW
        return ends[together & real], ends[~together & real]

    def linked_sets(self, n_rows: int) -> np.ndarray:
        """A number for each row, which it shares with those that answers put together with it."""
        together = self.pairs()[0]
        links = sparse.coo_array((np.ones(len(together)), tuple(together.T)), (n_rows, n_rows))
        return connected_components(links, directed=False)[1]


class Fit(NamedTuple):
    """The comparisons' likelihood, at the slip and the reading of distances that suit them best."""

    log_odds: float
    table: np.ndarray  # (T, 5) the odds of each comparison under each pattern


def patterns(labels: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(T, 5) flags for the pattern of each comparison's rows."""
    a, b, c = np.append(labels, -1)[rows.T]
    return np.eye(5)[np.select([(a == b) & (a == c), a == b, a == c, b == c], range(4), APART)]


def by_chance(share: np.ndarray) -> np.ndarray:
    """How often random rows would bear out a triplet, a must-link and a cannot-link."""
    same = share @ share
    return np.maximum([same - share**2 @ share, same, 1 - same], 1e-9)


def side_lengths(points: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """(3, T) the squared distances ab, ac and bc."""
    a, b, c = points[rows.T]
    return np.array([np.einsum("ij,ij->i", side, side) for side in (a - b, a - c, b - c)])


def segment_sides(centres: np.ndarray, segments: np.ndarray) -> np.ndarray:
    """(6, T) the `side_lengths` between segments: as their centres lie, and as the analyst sees.

    For the analyst, two segments are the farther apart the less often other answers pair them off.
    """
    ends = segments.T[[[0, 0, 1], [1, 2, 2]]]
    apart = (ends[0] != ends[1]).all(axis=0)
    pairs = ends.min(axis=0) * len(centres) + ends.max(axis=0)
    pairs = np.unique(pairs, return_inverse=True)[1].reshape(3, -1)
    paired = np.bincount(pairs[0], apart, pairs.size)[pairs]
    passed = np.bincount(pairs[1:].ravel(), np.tile(apart, 2), pairs.size)[pairs]
    paired[0] -= apart
    passed[1:] -= apart
    lengths = side_lengths(centres, segments)
    return np.r_[lengths, lengths * (passed / 2 + 1) / (paired + 1)]


def closeness(sides: np.ndarray) -> np.ndarray:
    """(2, sharpnesses, T) the odds that ab is named, if a pair is named in proportion to side^−s.

    The first is for an analyst who chose among all three pairs, and the second for one who was
    asked only whether a is closer to b or to c.
    """
    logs = np.log(sides.astype(np.float32) + 1e-20)
    ratios = _SHARPNESS.astype(np.float32)[:, None] * (logs[0] - logs[1:])[:, None]
    ac, bc = np.exp(np.clip(ratios, -20, 20))
    return np.array([3 / (1 + ac + bc), 2 / (1 + ac)])


def with_slips(odds: np.ndarray, weights: np.ndarray) -> tuple[float, int, float]:
    """The best log-odds of (options, T) `odds`, with its option and the slip that gives it."""
    slips = _SLIPS.astype(np.float32)[:, None, None]
    scores = np.log((1 - slips) * odds.astype(np.float32) + slips) @ weights.astype(np.float32)
    scores += slip_prior(_SLIPS)[:, None]
    slip, option = np.unravel_index(scores.argmax(), scores.shape)
    return float(scores[slip, option]), int(option), float(_SLIPS[slip])


def slip_prior(slip: np.ndarray) -> np.ndarray:
    return SLIP_WEIGHT * (SLIP * np.log(slip / SLIP) + (1 - SLIP) * np.log((1 - slip) / (1 - SLIP)))


def faultless_odds(kinds: np.ndarray) -> np.ndarray:
    """(T, 5) for each pattern: 0 if the answer fails, or else the number of open replies."""
    return np.eye(5)[_HOLDS_IN[kinds]] * np.array([1, 1, 1, 3, 3, 3, 2, 2])[kinds, None]


def fit_comparisons(
    evidence: Evidence,
    chances: np.ndarray,
    luck: np.ndarray,
    centre_sides: np.ndarray,
    point_sides: np.ndarray,
) -> Fit:
    """`chances` (T, 5) are those of each pattern, and `luck` is from `by_chance`.

    Rows that the analyst chose are likelier the rarer such rows are, which is how picking says how
    fine the segments are. A forced odd one out, where no two rows stand together, goes by distance:
    that between the segments (`segment_sides`), plus some of that between the rows.
    """
    kinds, table = evidence.kinds, faultless_odds(evidence.kinds)
    table /= np.c_[np.broadcast_to(luck, (len(kinds), 3)), np.ones(len(kinds))][
        np.arange(len(kinds)), np.minimum(kinds, ODD_ONE_OUT), None
    ]
    tables = table[None]
    if evidence.forced:
        seen = [centre_sides[:3] + detail * point_sides for detail in _DETAIL]
        seen.append(centre_sides[3:] + _DETAIL[-1] * point_sides)
        near = np.concatenate([closeness(each) for each in seen], axis=1)
        forced = near[..., None] * _BY_DISTANCE[:, None, None] + _BY_SEGMENT[:, None, None]
        tables = np.where((kinds == ODD_ONE_OUT)[:, None], forced.reshape(-1, len(kinds), 5), table)
    log_odds, option, slip = with_slips(np.einsum("otp,tp->ot", tables, chances), evidence.weights)
    return Fit(log_odds, (1 - slip) * tables[option] + slip)


def examples_log_odds(cells: np.ndarray, names: np.ndarray) -> float:
    """The odds of each example's name, given the names before it in its cell of a partition.

    Names within a cell are Dirichlet-multinomial, with a fitted concentration.
    """
    if not len(names):
        return 0.0
    base = np.bincount(names) / len(names)
    pairs, counts = np.unique(cells * len(base) + names, return_counts=True)
    alpha = np.geomspace(0.1, 100, 7)[:, None]
    start, sizes = alpha * base[pairs % len(base)], np.unique(cells, return_counts=True)[1]
    scores = (gammaln(start + counts) - gammaln(start)).sum(axis=1)
    scores -= (gammaln(alpha + sizes) - gammaln(alpha)).sum(axis=1)
    return float(scores.max() - np.log(base[names]).sum())


def crowding_log_odds(cells: np.ndarray, share: np.ndarray) -> float:
    """The odds that the analyst's own examples keep to cells that have others, if some segments
    have none. So a named segment gains by leaving out rows among which no example falls.
    """
    counts = np.bincount(cells, minlength=len(share))
    odds = (counts[cells] > 1) / (share[counts > 0].sum() + 1e-9)
    return float(np.log((1 + odds) / 2).sum())
