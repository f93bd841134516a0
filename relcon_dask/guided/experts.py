"""The experts. Each gives any row a score for each segment, on the scale of log chances."""

from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import sparse

from relcon_dask.guided.categories import numbered
from relcon_dask.guided.forest import Forest
from relcon_dask.guided.gaussians import Gaussians, log_densities
from relcon_dask.guided.metric import no_columns
from relcon_dask.guided.sample import View, smoothed
from relcon_dask.guided.terms import Terms

FLOOR = 0.06  # spread over the segments' chances, so that no expert can rule a segment out


class Expert(Protocol):
    def scores(self, view: View, count: int) -> np.ndarray: ...


def floored_log(chances: np.ndarray, count: int | None = None) -> np.ndarray:
    """0 for no chance. `count` is the number of segments, if `chances` has no column for each."""
    return np.log1p(chances * np.float32((count or chances.shape[1]) / FLOOR))


def softmax(scores: np.ndarray) -> np.ndarray:
    """Along the last axis. No chance is so small as to be slow to multiply."""
    chances = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -25))
    return chances / chances.sum(axis=-1, keepdims=True)


@dataclass(frozen=True)
class Cut:
    """A level of a merge tree. A row goes by the groups of its neighbours."""

    cells: np.ndarray  # (groups,) the cell of each at that level
    chances: np.ndarray  # (cells, K), or (0, 0) if each cell is the segment of its own number

    def scores(self, view: View, count: int) -> np.ndarray:
        votes = self.votes(view, count)
        if len(self.chances):
            return floored_log(votes @ self.chances)
        votes.data = floored_log(votes.data, count)
        return votes.toarray()

    def votes(self, view: View, count: int) -> sparse.csr_array:
        """(rows, cells) each cell's share of each row's neighbourhood."""
        around = view.around
        width = len(self.chances) or count
        parts = around.data, self.cells[around.indices], around.indptr
        votes = sparse.csr_array(parts, (around.shape[0], width), copy=True)
        votes.sum_duplicates()
        return votes


@dataclass(frozen=True)
class Mixture:
    """A Gaussian for each segment."""

    means: np.ndarray
    whiteners: np.ndarray
    offsets: np.ndarray

    def scores(self, view: View, count: int) -> np.ndarray:
        gaussians = Gaussians(self.means, self.whiteners, self.offsets)
        return floored_log(softmax(log_densities(gaussians, view.points)))


@dataclass(frozen=True)
class Trees:
    """A forest on the columns, on sums and ratios of them, and on categories."""

    signs: np.ndarray  # this and the next are the fields of `Terms`
    divisors: np.ndarray
    roots: np.ndarray  # this and the next four are those of `Forest`
    columns: np.ndarray
    cuts: np.ndarray
    children: np.ndarray
    subsets: np.ndarray = field(default_factory=lambda: np.empty((0, 1), bool))
    categories: np.ndarray = field(default_factory=no_columns)  # the view's that it asks about
    known: np.ndarray = field(default_factory=lambda: np.empty((0, 0)))  # the values of each

    def scores(self, view: View, count: int) -> np.ndarray:
        return self.scores_by(np.ones((len(self.roots), len(view.values)), bool), view, count)

    def scores_by(self, voters: np.ndarray, view: View, count: int) -> np.ndarray:
        """`voters` (trees, rows) flag the trees that have a say on each row."""
        forest = Forest(self.roots, self.columns, self.cuts, self.children, self.subsets)
        terms = Terms(self.signs, self.divisors).of(view.values)
        numbers = numbered(view.codes[:, self.categories], self.known)
        return floored_log(forest.votes(terms, numbers, count, voters))


@dataclass(frozen=True)
class KernelMachine:
    """Kernel ridge regression, on points that are smoothed by the diffusion."""

    diffused: np.ndarray  # (groups, d)
    own: float  # the share of a row's own point in its smoothed one
    anchors: np.ndarray  # (m, d) the smoothed points that it was fitted on
    width: float
    coefficients: np.ndarray  # (m, K)
    height: float = 0.0  # see `directions`

    def scores(self, view: View, count: int) -> np.ndarray:
        points = directions(smoothed(view, self.diffused, self.own), self.height)
        return similarities(points, self.anchors, self.width) @ self.coefficients


def directions(points: np.ndarray, height: float) -> np.ndarray:
    """Unit vectors to the points, from this height above their middle. 0 leaves them as they are.

    In many dimensions, a row that is merely extreme is far from all others, even of its segment.
    """
    if not height:
        return points
    lifted = np.c_[points, np.full(len(points), height, np.float32)]
    return lifted / np.linalg.norm(lifted, axis=1, keepdims=True)


def similarities(points: np.ndarray, anchors: np.ndarray, width: float) -> np.ndarray:
    """exp(−2‖p − a‖² / width), with the exponents from a single product."""
    own, theirs = (np.einsum("ij,ij->i", x, x) for x in (points, anchors))
    factors = np.c_[2 * anchors, -theirs, -np.ones_like(theirs)] * np.float32(2 / width)
    exponents = np.c_[points, np.ones_like(own), own] @ factors.T
    return np.exp(np.clip(exponents, -30, 0, out=exponents), out=exponents)
