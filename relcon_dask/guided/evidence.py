"""Answers as the model takes them: arrays, about the rows of a sample."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

NO_ROW = -1  # in the places that a pair or an example leaves empty


class Group(NamedTuple):
    """Rows that were shown as one segment when the analyst named, merged or split a segment.

    The groups of one step share out the same random rows among all the segments of that moment.
    """

    step: int
    rows: np.ndarray
    name: int  # or −1, for an unnamed segment
    steered: bool  # whether the step was about this segment, or only left it standing


@dataclass(frozen=True)
class Evidence:
    """The answers that stand, in the order in which they were given.

    A kind is "triplet" or "odd one out" (c is the odd one), "must link", "cannot link", "all
    alike", "all different", "example", or "move": an example that the model may not overrule.
    """

    kinds: np.ndarray  # (A,) str
    rows: np.ndarray  # (A, 3)
    names: np.ndarray  # (A,) from 0 up, in the order of their first use; −1 for a comparison
    weights: np.ndarray  # (A,)
    sources: np.ndarray  # (A,) a number for each person, or else for each file
    sampling: np.ndarray  # (A,) str: the rows were "chosen" by the analyst, "shown", or "random"
    steps: np.ndarray  # (A,) ascending. Answers that came together, as in a file, share one.
    groups: tuple[Group, ...]

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def n_names(self) -> int:
        return max([int(self.names.max(initial=-1)), *(each.name for each in self.groups)]) + 1

    @property
    def answered(self) -> np.ndarray:
        """The rows that any answer or group is about, ascending."""
        rows = [self.rows[self.rows != NO_ROW], *(each.rows for each in self.groups)]
        return np.unique(np.concatenate(rows))

    def only(self, kept: np.ndarray) -> Self:
        """Some of the answers, by flags or by number, and all the groups."""
        arrays = {name: values[kept] for name, values in vars(self).items() if name != "groups"}
        return replace(self, **arrays)

    def renumbered(self, rows: np.ndarray, numbers: np.ndarray) -> Self:
        """With each of the ascending `rows` called by its entry in `numbers`."""
        number = np.r_[NO_ROW, numbers].astype(np.int64)
        known = np.r_[NO_ROW, rows]
        groups = [each._replace(rows=number[known.searchsorted(each.rows)]) for each in self.groups]
        return replace(self, rows=number[known.searchsorted(self.rows)], groups=tuple(groups))

    def shaping(self) -> Self:
        """The first answers, which shape the metric and the v-features.

        Those are costly, so they take in new steps only when the answers have grown by half.
        Groups are left out, since they came from the geometry and can't teach it.
        """
        count = 0
        for end in np.flatnonzero(np.diff(self.steps, append=-1)) + 1:
            if end >= 1.5 * count:
                count = end
        return replace(self.only(np.arange(count)), groups=())
