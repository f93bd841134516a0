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
        return np.unique(np.concatenate([self.mentioned, *(each.rows for each in self.groups)]))

    @property
    def mentioned(self) -> np.ndarray:
        """The rows that any answer is about, ascending."""
        return np.unique(self.rows[self.rows != NO_ROW])

    @property
    def ordered(self) -> np.ndarray:
        """Flags for the answers that put a with b, and c apart from them."""
        return np.isin(self.kinds, ("triplet", "odd one out"))

    def relative_weights(self) -> np.ndarray:
        """The weights, with those of the `ordered` answers scaled to a mean of 1."""
        weights = self.weights.astype(np.float64)
        weights[self.ordered] *= self.ordered.sum() / (weights @ self.ordered + 1e-300)
        return weights

    def only(self, kept: np.ndarray) -> Self:
        """Some of the answers, by flags or by number, and all the groups."""
        arrays = {name: values[kept] for name, values in vars(self).items() if name != "groups"}
        return type(self)(**arrays, groups=self.groups)

    def distinct(self) -> Self:
        """With no groups, each source's answers once, at their most weight, in a fixed order."""
        rows = np.c_[np.sort(self.rows[:, :2], axis=1), self.rows[:, 2]]
        unordered = np.isin(self.kinds, ("all alike", "all different"))
        rows[unordered] = np.sort(rows[unordered], axis=1)
        kinds = np.unique(self.kinds, return_inverse=True)[1]
        keys = np.c_[rows, kinds, self.names, self.sources]
        order = np.lexsort([self.rows[:, 0], -self.weights, *keys.T[::-1]])
        first = np.diff(keys[order], axis=0, prepend=-2).any(axis=1)
        return replace(self.only(order[first]), groups=())

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of rows that comparisons put together, and those that they put apart."""
        ends = self.rows[:, [[0, 1], [0, 2], [1, 2]]]
        together = np.zeros((len(self), 3), bool)
        together[self.ordered | (self.kinds == "must link"), 0] = True
        together[self.kinds == "all alike"] = True
        real = ends[:, :, 1] != NO_ROW
        return ends[together & real], ends[~together & real]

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
                count = int(end)
        return replace(self.only(np.arange(count)), groups=())
