"""A simulated analyst who answers any kind of question from the known classes, for a set time."""

from collections.abc import Sequence

import numpy as np

# What each kind of question takes. These are assumptions: nobody was timed.
SECONDS = {"name": 4, "same": 4, "odd_one_out": 6}
MISREAD = 0.05  # the share of rows that are taken for a random row's class, every time alike


class OutOfTime(Exception):
    """The question would take longer than the analyst has left."""


class TimedAnalyst:
    """It never looks at the rows' values. `seen` flags the rows that its answers have named."""

    def __init__(
        self,
        y: np.ndarray,
        rng: np.random.Generator,
        seconds: float = np.inf,
        kinds: Sequence[str] = tuple(SECONDS),
        names: Sequence[str] = (),
    ) -> None:
        """The classes `y` count from 1. It calls them by their `names`, or else their numbers."""
        self.seconds, self.kinds, self._rng, self._names = seconds, list(kinds), rng, names
        self.believed = np.where(rng.random(len(y)) < MISREAD, rng.permutation(y), y)
        self.seen = np.zeros(len(y), bool)

    def name(self, row: int) -> int | str:
        [number] = self._classes("name", [row])
        return self._names[number - 1] if self._names else number

    def same(self, a: int, b: int) -> bool:
        return len(set(self._classes("same", [a, b]))) == 1

    def odd_one_out(self, a: int, b: int, c: int) -> str:
        classes = self._classes("odd_one_out", [a, b, c])
        alone = [letter for letter, k in zip("abc", classes, strict=True) if classes.count(k) == 1]
        if len(alone) == 1:
            return alone[0]
        return "all different" if alone else "all alike"

    def pick(self, count: int) -> np.ndarray:
        """Triplets of its own choice, in which a and b share a class and c does not. Untimed."""
        found = np.empty((0, 3), np.int64)
        while len(found) < count:
            rows = self._rng.integers(len(self.seen), size=(4096, 3))
            a, b, c = self.believed[rows.T]
            found = np.r_[found, rows[(a == b) & (a != c) & (rows[:, 0] != rows[:, 1])]]
        self.seen[found[:count]] = True
        return found[:count]

    def _classes(self, kind: str, rows: list[int]) -> list[int]:
        if kind not in self.kinds:
            raise ValueError(f"This analyst answers only {self.kinds}, and was asked {kind!r}.")
        if SECONDS[kind] > self.seconds:
            raise OutOfTime
        self.seconds -= SECONDS[kind]
        self.seen[rows] = True
        return self.believed[rows].tolist()
