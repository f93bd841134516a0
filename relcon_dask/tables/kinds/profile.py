"""Counts of a column's cells, which add up over the parts of a table in any order."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from relcon_dask.tables import cells

MAX_LEVELS = 32
MIN_LEVEL_SHARE = 0.01
MANY = 4096  # distinct values are listed up to here


@dataclass
class Profile:
    # Of cells: "filled", "blank", each kind that they could be, and what else the kinds count.
    counts: Counter[str] = field(default_factory=Counter)
    # By a subject such as "units": how many cells have each of its values.
    tallies: dict[str, Counter] = field(default_factory=dict)
    # How often each value is written; of many, just those that may fill MIN_LEVEL_SHARE.
    spellings: Counter[str] = field(default_factory=Counter)
    lowest: np.ndarray = field(default_factory=lambda: np.empty(0))  # `hashes` of its values
    doubts: dict[str, str] = field(default_factory=dict)  # a cell that raises each

    def add(self, other: "Profile") -> None:
        self.counts.update(other.counts)
        self.spellings.update(other.spellings)
        self.lowest = np.union1d(self.lowest, other.lowest)[:MANY]
        self.doubts = other.doubts | self.doubts
        for subject, tally in other.tallies.items():
            self.tally(subject).update(tally)

    def tally(self, subject: str) -> Counter:
        return self.tallies.setdefault(subject, Counter())

    def count(self, times: np.ndarray, chosen: dict[str, np.ndarray]) -> None:
        """Count the flagged ones of some distinct cells, which occur so many `times`."""
        self.counts.update({name: int(times[flags].sum()) for name, flags in chosen.items()})

    def doubt(self, name: str, text: pa.Array, chosen: np.ndarray) -> None:
        if chosen.any():
            self.doubts[name] = text[int(chosen.argmax())].as_py()

    @property
    def filled(self) -> int:
        return self.counts["filled"]

    @cached_property
    def keys(self) -> set[str]:
        return set(map(cells.level_key, self.spellings))

    @property
    def has_many(self) -> bool:
        return bool(self.counts["many"]) or len(self.spellings) > MANY

    @property
    def repeats(self) -> bool:
        """Whether a value fills two cells on average. Of many, how low their hashes go tells."""
        n_values = len(self.lowest) if len(self.lowest) < MANY else MANY * 2**48 / self.lowest[-1]
        return 0 < n_values <= self.filled / 2

    @property
    def has_few(self) -> bool:
        return self.repeats and len(self.lowest) <= MAX_LEVELS
