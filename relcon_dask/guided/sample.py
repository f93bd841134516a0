"""The rows that the model is fitted on, as each expert sees them."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.guided.forest import binned
from relcon_dask.guided.fragments import Summary, centres
from relcon_dask.guided.graph import capped_counts
from relcon_dask.guided.lattice import other_axes, relinked
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.tree import Tree, finest_level, pairwise_squares, plain_trees
from relcon_dask.guided.vocabulary import Vocabulary

SAMPLE_ROWS = 5000  # random distinct rows, beside those that answers name
VOTERS = 11  # the point itself, if it was fitted, and its nearest neighbours
RESTART = 0.3  # the chance that a diffusing walk goes back to where it began
BEARING_OWN = 0.5  # the share of a text's own point in that which is compared with names
_STEPS = 6
_COVERED = 1500  # the rows among which typical ones are sought


class View(NamedTuple):
    """Some rows, as the experts need them."""

    values: np.ndarray  # (rows, columns) the columns that rules may cut, with no blanks
    codes: np.ndarray  # (rows, categories) each row's value. Two are equal, or they aren't.
    points: np.ndarray  # (rows, d) under the metric
    around: sparse.csr_array  # (rows, groups) each group's share of the row's neighbourhood
    words: np.ndarray  # (rows, codes) those of the words and word pairs in its texts, or 0

    def take(self, rows: np.ndarray | slice) -> "View":
        return View(*(each[rows] for each in self))


def neighborhood_shares(groups: np.ndarray, apart: np.ndarray, count: int) -> sparse.csr_array:
    """`View.around`, from the group and distance of each row's nearest points, nearest first.

    In a table too small to fill the lists, only the nearest point counts.
    """
    voters = VOTERS if apart.shape[1] >= VOTERS else 1
    groups, apart = groups[:, :voters], apart[:, :voters].astype(np.float64)
    weight = np.exp(-3 * (apart / (apart[:, -1:] + 1e-30)) ** 2)
    weight = (weight / weight.sum(axis=1, keepdims=True)).astype(np.float32)
    starts = np.arange(len(apart) + 1) * voters
    return sparse.csr_array((weight.ravel(), groups.ravel(), starts), (len(apart), count))


def isolation(apart: np.ndarray) -> np.ndarray:
    """The distance to the fourth point of each list, so that two strays can't vouch for a third."""
    return apart[:, min(3, apart.shape[1] - 1)].astype(np.float64)


def smoothed(view: View, diffused: np.ndarray, own: float) -> np.ndarray:
    """Averaging draws points towards the middle, so each is put back at its own distance."""
    blend = own * view.points + (1 - own) * (view.around @ diffused)
    lengths = [np.sqrt(np.einsum("ij,ij->i", x, x)) + 1e-30 for x in (view.points, blend)]
    return blend * (lengths[0] / lengths[1])[:, None]


def bearings(view: View, diffused: np.ndarray, own: float) -> np.ndarray:
    """Unit vectors along the smoothed points."""
    blend = smoothed(view, diffused, own)
    return blend / (np.linalg.norm(blend, axis=1, keepdims=True) + 1e-30)


def central_row(points: np.ndarray, rows: np.ndarray) -> int:
    """The one of `rows` that is nearest to their mean."""
    own = points[rows]
    return int(rows[((own - own.mean(axis=0)) ** 2).sum(axis=1).argmin()])


def shares_of_table(counts: np.ndarray) -> np.ndarray:
    """`Sample.mass`, from each row's number of copies."""
    capped = capped_counts(counts)
    return capped / capped.sum()


@dataclass(frozen=True)
class Sample:
    """Random distinct rows, and those that answers name."""

    view: View
    mass: np.ndarray  # (rows,) how much of the table each stands for; they sum to 1
    past: np.ndarray  # (rows,) flags for answered rows that have since changed, or left the table
    isolation: np.ndarray  # (rows,) from the present table's points: see `isolation`
    scale: np.ndarray  # (rows,) the median σ of the points nearest to each
    group: np.ndarray  # (rows,) each one's own
    groups: Summary  # over all points
    trees: list[Tree]  # over the groups
    optimism: float  # in nats: what the answers gain under the metric by having shaped it
    discrete: np.ndarray  # see `Metric`
    unrelated: np.ndarray
    n_flags: int  # the last of the view's `values`, which say whether a cell is blank
    embedded: float = 0.0  # the share of embeddings in the metric
    novel: np.ndarray = field(default_factory=no_columns)  # rows: see `novelty.novel_rows`
    blank: np.ndarray = field(default_factory=no_columns)  # rows: see `metric.blank_rows`

    def count(self, segments: np.ndarray) -> int:
        """How many of the rows' `segments` the present table has."""
        return len(np.unique(segments[~self.past]))

    @cached_property
    def without_unrelated(self) -> "Sample | None":
        """The same groups without the `unrelated` axes, if some are and others aren't.

        A category that goes with nothing cuts every segment into pieces that no link joins.
        """
        width = self.view.points.shape[1]
        basis = other_axes(self.unrelated.reshape(width, -1))
        if not 0 < basis.shape[1] < width:
            return None
        view = self.view._replace(points=self.view.points @ basis)
        groups, distinct = relinked(view.points, self.mass, centres(self.groups.moments) @ basis)
        trees = plain_trees(groups)
        for tree in trees:
            tree.prior[finest_level(distinct) + 1 :] = -np.inf
        return replace(
            self,
            view=view,
            groups=groups,
            trees=trees,
            discrete=basis.T @ self.discrete.reshape(width, -1),
            unrelated=np.empty(0),
        )

    @cached_property
    def ranks(self) -> tuple[np.ndarray, np.ndarray]:
        return binned(self.view.values)

    @cached_property
    def moments(self) -> np.ndarray:
        """(rows, 2 + d) laid out as in `Summary`, so that their sums give masses and centres."""
        mass = self.mass[:, None]
        return np.hstack([mass, mass, mass * self.view.points], dtype=np.float32)

    @cached_property
    def diffused(self) -> np.ndarray:
        """(groups, d) each group's centre, averaged over short random walks on the graph."""
        start = smooth = centres(self.groups.moments)
        walk = self.groups.links / self.groups.links.sum(axis=1)[:, None]
        for _ in range(_STEPS):
            smooth = RESTART * start + (1 - RESTART) * (walk @ smooth)
        return smooth.astype(np.float32)

    @cached_property
    def smooth(self) -> np.ndarray:
        """(rows, d) the points, smoothed by the diffusion."""
        return smoothed(self.view, self.diffused, RESTART)

    @cached_property
    def unit_points(self) -> np.ndarray:
        return bearings(self.view, self.diffused, 1.0)

    @cached_property
    def bearings(self) -> np.ndarray:
        return bearings(self.view, self.diffused, BEARING_OWN)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary.of(self.view.words)

    @cached_property
    def between(self) -> np.ndarray:
        """Squared distances among the first rows' smoothed points."""
        return pairwise_squares(self.smooth[:_COVERED], self.smooth[:_COVERED])
