"""Where a rule cuts a quantity: in the widest gap, at a round number."""

from typing import NamedTuple

import numpy as np


class Parting(NamedTuple):
    """A gap in a quantity, between the greatest value below it and the least above."""

    quantity: int
    low: float
    high: float
    is_above: bool = True  # whether the rows that are to be set apart are those above it

    @property
    def middle(self) -> float:
        middle = self.low / 2 + self.high / 2
        return middle if middle < self.high else self.low


def widest_cut(
    x: np.ndarray, wanted: np.ndarray, spans: np.ndarray, surcharges: np.ndarray, slack: float
) -> Parting | None:
    """The gap that sets the `wanted` ones of the (rows, quantities) apart, if any has a gap.

    Each quantity offers the cut that leaves the fewest rows wrong, which count with its surcharge.
    Of those within `slack` rows of the best, this is the widest for the quantity's span.
    """
    if len(x) < 2:
        return None
    order = np.argsort(x, axis=0)
    ordered, n = np.take_along_axis(x, order, axis=0), len(x)
    gaps = np.diff(ordered, axis=0) / np.where(spans > 0, spans, 1)
    if not gaps.any():
        return None
    wanted_below = np.cumsum(wanted[order], axis=0)[:-1]
    wrong_if_above = 2 * wanted_below + np.sum(~wanted) - np.arange(1, n)[:, None]
    wrong = np.where(gaps > 0, np.minimum(wrong_if_above, n - wrong_if_above), np.inf)
    places = np.where(wrong == wrong.min(axis=0), gaps, -1).argmax(axis=0)
    own = places, np.arange(x.shape[1])
    costs = wrong[own] + surcharges
    # All of the slack is worth it for a gap that is wider by a tenth of the span.
    merits = np.where(costs < costs.min() + slack, 10 * gaps[own] - costs / slack, -np.inf)
    j = int(merits.argmax())
    at = places[j]
    return Parting(j, ordered[at, j], ordered[at + 1, j], is_above=2 * wrong_if_above[at, j] <= n)


def setting_apart(
    x: np.ndarray, codes: np.ndarray, spans: np.ndarray, fewest: float
) -> tuple[int, Parting] | None:
    """The label, of over `fewest` rows, that the widest gap parts from all others; if any."""
    if not x.size:
        return None
    sizes, widest, found = np.bincount(codes), 0.0, None
    for code in np.unique(codes[np.r_[x.argmin(axis=0), x.argmax(axis=0)]]).tolist():
        if not fewest < sizes[code] < len(codes) - fewest:
            continue
        own, others = x[codes == code], x[codes != code]
        for below, above in (others, own), (own, others):
            lows, highs = below.max(axis=0), above.min(axis=0)
            gaps = (highs - lows) / np.where(spans > 0, spans, 1)
            j = int(gaps.argmax())
            if gaps[j] > widest:
                widest = gaps[j]
                found = code, Parting(j, lows[j], highs[j], is_above=above is own)
    return found


def round_between(low: float, high: float) -> float:
    """A number with few digits from `low` up to, but not including, `high`.

    It lies in the middle half of a gap. But 0 is a natural cut, and so is the lower of two whole
    numbers that follow each other.
    """
    if low <= 0 < high:
        return 0.0
    if low % 1 == 0 and high == low + 1:
        return float(low)
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    for digits in range(1, 17):
        rounded = float(f"{middle:.{digits}g}")
        if abs(rounded - middle) <= reach and low <= rounded < high:
            return rounded
    return float(low)
