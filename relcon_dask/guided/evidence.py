"""Answers as the model takes them: arrays, about the rows of a sample."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

NO_ROW = -1  # in the places that a pair or an example leaves empty


class ShownSegment(NamedTuple):
    """Rows that were shown as one segment when the analyst named, merged or split a segment.

    Those of one step share out the same random rows among all the segments of that moment.
    """

    step: int
    rows: np.ndarray
    name: int  # or −1, for an unnamed segment
    steered: bool  # whether the step was about this segment, or only left it standing


class Names(NamedTuple):
    """A name's fit to a text is the cosine between the two, as far as the table's texts vary."""

    points: np.ndarray  # (names, d) see `metric.text_points`; d is 0 if the table has no prose
    listed: np.ndarray  # flags for those that were given in a list
    parents: np.ndarray  # (pairs, 2) a name that stands for some others, and each of those
    idle: np.ndarray  # (a few, d) as `points`, for names that mean nothing

    @classmethod
    def plain(cls, count: int) -> "Names":
        points = np.empty((count, 0))
        return cls(points, np.zeros(count, bool), np.empty((0, 2), np.int64), points[:0])

    @property
    def can_fit_texts(self) -> bool:
        """Whether some are listed, and the table has prose for them to fit."""
        return bool(self.points.size and self.listed.any())

    def of_segments(self, kept: np.ndarray) -> "Names":
        """The flagged ones, none of which stands for others any more."""
        return Names(self.points[kept], self.listed[kept], self.parents[:0], self.idle)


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
    sampling: np.ndarray  # (A,) str: the rows were "chosen", "selected", "shown" or "random"
    steps: np.ndarray  # (A,) ascending. Answers that came together, as in a file, share one.
    shown: tuple[ShownSegment, ...]
    least_names: int = 0  # there are so many at least, though some may have no answer

    def __len__(self) -> int:
        return len(self.kinds)

    @property
    def n_names(self) -> int:
        return max(int(self.used_names.max(initial=-1)) + 1, self.least_names)

    @property
    def used_names(self) -> np.ndarray:
        """Those that any answer or shown segment gives to a row."""
        names = np.unique(np.r_[-1, self.names, [each.name for each in self.shown]])
        return names[1:].astype(np.int64)

    @property
    def answered(self) -> np.ndarray:
        """The rows that any answer or shown segment is about, ascending."""
        return np.unique(np.concatenate([self.mentioned, *(each.rows for each in self.shown)]))

    @property
    def mentioned(self) -> np.ndarray:
        """The rows that any answer is about, ascending."""
        return np.unique(self.rows[self.rows != NO_ROW])

    @property
    def ordered(self) -> np.ndarray:
        """Flags for the answers that put a with b, and c apart from them."""
        return np.isin(self.kinds, ("triplet", "odd one out"))

    @property
    def selected(self) -> np.ndarray:
        """Flags for the answers about rows that were picked at a glance, many to a step, with the
        model's own segments in view."""
        return self.sampling == "selected"

    def relative_weights(self) -> np.ndarray:
        """The weights, with those of the `ordered` answers scaled to a mean of 1."""
        weights = self.weights.astype(np.float64)
        weights[self.ordered] *= self.ordered.sum() / (weights @ self.ordered + 1e-300)
        return weights

    def only(self, kept: np.ndarray) -> Self:
        """Some of the answers, by flags or by number, and all the shown segments."""
        each = vars(self).items()
        return replace(self, **{n: own[kept] for n, own in each if isinstance(own, np.ndarray)})

    def joined(self, other: "Evidence") -> Self:
        """With the answers of another, whose sources are others than these."""
        other = replace(other, sources=other.sources + self.sources.max(initial=-1) + 1)
        columns: dict[str, Any] = {
            name: np.concatenate([own, getattr(other, name)])
            for name, own in vars(self).items()
            if isinstance(own, np.ndarray)
        }
        return replace(self, **columns)

    def renamed(self, numbers: np.ndarray) -> Self:
        """With each name called by its entry in `numbers`."""
        number = np.append(numbers, -1)
        shown = tuple(each._replace(name=int(number[each.name])) for each in self.shown)
        count = int(number.max()) + 1
        return replace(self, names=number[self.names], shown=shown, least_names=count)

    def distinct(self) -> Self:
        """Only each source's answers: once, at their most weight, and in a fixed order."""
        rows = np.c_[np.sort(self.rows[:, :2], axis=1), self.rows[:, 2]]
        unordered = np.isin(self.kinds, ("all alike", "all different"))
        rows[unordered] = np.sort(rows[unordered], axis=1)
        kinds = np.unique(self.kinds, return_inverse=True)[1]
        keys = np.c_[rows, kinds, self.names, self.sources]
        order = np.lexsort([self.rows[:, 0], -self.weights, *keys.T[::-1]])
        first = np.diff(keys[order], axis=0, prepend=-2).any(axis=1)
        return replace(self.only(order[first]), shown=())

    def pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of rows that comparisons put together, and those that they put apart."""
        ends, together = self.sides()
        real = ends[:, :, 1] != NO_ROW
        return ends[together & real], ends[~together & real]

    def sides(self) -> tuple[np.ndarray, np.ndarray]:
        """(A, 3, 2) the rows ab, ac and bc of each answer, and flags for those that it joins."""
        together = np.zeros((len(self), 3), bool)
        together[self.ordered | (self.kinds == "must link"), 0] = True
        together[self.kinds == "all alike"] = True
        return self.rows[:, [[0, 1], [0, 2], [1, 2]]], together

    def renumbered(self, rows: np.ndarray, numbers: np.ndarray) -> Self:
        """With each of the ascending `rows` called by its entry in `numbers`."""
        number = np.r_[NO_ROW, numbers].astype(np.int64)
        known = np.r_[NO_ROW, rows]
        shown = [each._replace(rows=number[known.searchsorted(each.rows)]) for each in self.shown]
        return replace(self, rows=number[known.searchsorted(self.rows)], shown=tuple(shown))

    def shaping(self) -> Self:
        """The first answers, which shape the metric and the v-features.

        Those are costly, so they take in new steps only when the answers have grown by half.
        Groups and selections are left out, since they came from the geometry and can't teach it.
        """
        own, count = self.only(~self.selected), 0
        for end in np.flatnonzero(np.diff(own.steps, append=-1)) + 1:
            if end >= 1.5 * count:
                count = int(end)
        return replace(own.only(np.arange(count)), shown=(), least_names=0)
