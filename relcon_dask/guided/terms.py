"""What rules ask about: some of the table's columns, sums and ratios of them, and categories."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from relcon_dask.guided.examples import Examples
from relcon_dask.guided.forest import split_gains

BEAM = 3  # the lines that a greedy search follows at once
_PLUS, _MINUS, _OVER = range(3)  # the steps by which a term takes in one more column


@dataclass(frozen=True)
class Terms:
    """term = values @ signs, divided by the column in `divisors` unless that is −1."""

    signs: np.ndarray  # (columns, terms) of −1, 0 and 1
    divisors: np.ndarray  # (terms,)

    @classmethod
    def plain(cls, width: int) -> "Terms":
        return cls(np.eye(width, dtype=np.int8), np.full(width, -1))

    def of(self, values: np.ndarray) -> np.ndarray:
        """(rows, terms). 0 / 0 is 0."""
        terms = (sparse.csr_array(self.signs.T, dtype=np.float64) @ values.T).T
        ratios = self.divisors >= 0
        terms[:, ratios] = _ratio(terms[:, ratios], values[:, self.divisors[ratios]])
        return terms

    def only(self, flags: np.ndarray) -> "Terms":
        return Terms(self.signs[:, flags], self.divisors[flags])

    def joined(self, other: "Terms") -> "Terms":
        return Terms(np.c_[self.signs, other.signs], np.r_[self.divisors, other.divisors])


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        return np.nan_to_num(above / below, posinf=1e300, neginf=-1e300)


def find_terms(values: np.ndarray, labels: np.ndarray, longest: int = 8) -> Terms:
    """Sums and ratios of numeric columns that part `labels` better than those columns do alone.

    Each starts from one of the most telling columns, and has at most `longest`. A step must
    gain more than the log of the number of steps that were open.
    """
    columns = np.flatnonzero((np.diff(np.sort(values, axis=0), axis=0) > 0).sum(axis=0) > 1)
    x, steps = values[:, columns].T, [np.empty((0, len(columns) + 1), np.int64)]
    alone = split_gains(x, labels)
    for start in np.argsort(-alone, kind="stable")[:BEAM]:
        sign, gain = (np.arange(len(x)) == start).astype(np.int64), alone[start]
        for _ in range(longest - 1):
            total = sign @ x
            options = np.r_[total + x, total - x, _ratio(total, x)]
            gains = split_gains(options, labels).reshape(3, -1)
            gains[:, sign != 0] = 0
            how, j = np.unravel_index(gains.argmax(), gains.shape)
            if gains[how, j] < max(gain, alone[j]) + np.log(gains.size):
                break
            if how == _OVER:
                steps.append(np.r_[sign, columns[j]][None])
                break
            gain = gains[how, j]
            sign[j] = 1 if how == _PLUS else -1
            steps.append(np.r_[sign, -1][None])
    found = np.unique(np.vstack(steps), axis=0)
    full = np.zeros((values.shape[1], len(found)), np.int8)
    full[columns] = found[:, :-1].T
    return Terms(full, found[:, -1])


def find_categories(codes: np.ndarray, labels: np.ndarray, most: int) -> np.ndarray:
    """At `most` so many columns of `codes`, whose values predict `labels` better than cuts do.

    As with a sum, the gain must be more than the log of the number to choose from. So counts stay
    amounts, and a category that says nothing is never asked about.
    """
    n = len(labels)
    examples = Examples.implied(labels.max() + 1, np.arange(n), labels)
    by_value = [
        examples.purity(np.unique(column, return_inverse=True)[1], np.full(n, 1 / n))
        for column in codes.T
    ]
    gains = by_value - split_gains(codes.T, labels)
    best = np.argsort(-gains, kind="stable")[:most]
    return np.sort(best[gains[best] > np.log(len(gains) or 1)])
