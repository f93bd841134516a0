"""What the user tells a run: its settings, and the answers that steer it."""

from dataclasses import dataclass, field

import numpy as np


def _no_rows(width: int) -> np.ndarray:
    return np.empty((0, width), np.int64)


@dataclass(frozen=True)
class Answers:
    """An analyst's knowledge, as row numbers."""

    triplets: np.ndarray = field(default_factory=lambda: _no_rows(3))  # a closer to b than to c
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # one per triplet, above 0
    must_link: np.ndarray = field(default_factory=lambda: _no_rows(2))
    cannot_link: np.ndarray = field(default_factory=lambda: _no_rows(2))

    def rows(self) -> np.ndarray:
        """The distinct rows that any answer names, in ascending order."""
        return np.unique(np.r_[self.triplets.flat, self.must_link.flat, self.cannot_link.flat])

    def renumbered(self, number: np.ndarray) -> "Answers":
        """The same answers with each row r called number[r]."""
        return Answers(
            number[self.triplets], self.weights, number[self.must_link], number[self.cannot_link]
        )
