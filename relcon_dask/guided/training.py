"""Fitting the experts to the named rows, with each row's scores from a fit that did not see it."""

from collections.abc import Sequence
from math import ceil

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from relcon_dask.guided import experts
from relcon_dask.guided.experts import Expert, KernelMachine, Mixture, Trees
from relcon_dask.guided.forest import binned, grow_forest
from relcon_dask.guided.gaussians import fit_gaussians, log_densities
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.guided.sample import RESTART, Sample, View, smoothed
from relcon_dask.guided.terms import Terms, find_terms
from relcon_dask.guided.tree import pairwise_squares

RIDGE = 0.2
_KERNEL_SCALE = 8.0  # puts a kernel machine's outputs, from 0 to 1, on the scale of log chances
_EM_STEPS = 4
# The share of a row's own point in the one that each kernel machine sees.
KERNELS = {"smooth": RESTART, "rough": 0.6}
# Trees, the share of the columns that a node tries, whether at random cuts, and a split's price.
FORESTS = {"rules": (48, 0.7, False, 2.0), "forest": (96, 0.0, True, -0.5)}

Trained = tuple[Expert, np.ndarray]  # an expert, and its held-out scores for the named rows


class Trainer:
    def __init__(self, sample: Sample, evidence: Evidence) -> None:
        self.sample, self.named = sample, evidence.named
        # Two rows that one answer joins know their segment from each other, so they are left out
        # together, as one unit.
        sets = evidence.among_named().linked_sets(len(self.named))
        self.units = np.where(np.bincount(sets)[sets] > 2, len(sets) + np.arange(len(sets)), sets)
        self._solved: dict[tuple[str, bytes], _KernelSystem] = {}

    def train(
        self, names: Sequence[str], targets: np.ndarray, typical: np.ndarray, chances: np.ndarray
    ) -> dict[str, Trained]:
        """`targets` are the named rows' chances, and `chances` those of the whole sample.

        The `typical` rows stand in for examples of the last segments, one each.
        """
        count, rows = targets.shape[1], np.r_[self.named, typical]
        targets = np.r_[targets, np.eye(count)[count - len(typical) :]]
        units = np.r_[self.units, 2 * len(self.named) + np.arange(len(typical))]
        view, found = self.sample.view.take(rows), {}
        if "gaussians" in names:
            found["gaussians"] = self._mixture(chances)
        if len(rows) < 2:
            return found
        for name in (name for name in KERNELS if name in names):
            if (key := (name, typical.tobytes())) not in self._solved:
                self._solved[key] = _KernelSystem(view, self.sample.diffused, KERNELS[name], units)
            found[name] = self._solved[key].solve(targets)
        if view.values.shape[1] and (forests := [name for name in FORESTS if name in names]):
            found |= self._forests(forests, rows, view, targets, units)
        return {
            name: (expert, scores[: len(self.named)]) for name, (expert, scores) in found.items()
        }

    def _mixture(self, chances: np.ndarray) -> Trained:
        """It starts from the present segments, and then sees no answer."""
        points = self.sample.view.points
        for _ in range(_EM_STEPS):
            gaussians = fit_gaussians(points, chances * self.sample.mass[:, None])
            chances = experts.softmax(log_densities(gaussians, points))
        return Mixture(*gaussians), experts.floored_log(chances[self.named])

    def _forests(
        self, names: list[str], rows: np.ndarray, view: View, targets: np.ndarray, units: np.ndarray
    ) -> dict[str, Trained]:
        more = find_terms(view.values, targets.argmax(axis=1))
        terms = Terms.plain(view.values.shape[1]).joined(more)
        ranks = zip(self.sample.ranks, binned(more.of(self.sample.view.values)), strict=True)
        (codes, cuts), found = map(np.concatenate, ranks), {}
        for name in names:
            trees, share, at_random, price = FORESTS[name]
            tried = ceil(max(share * len(codes), np.sqrt(len(codes))))
            settings = trees, tried, at_random, price
            forest, left_out = grow_forest(codes[:, rows], cuts, targets, units, *settings)
            expert = Trees(**vars(terms), **vars(forest))
            found[name] = expert, expert.scores(view, targets.shape[1], left_out)
        return dict(found)


class _KernelSystem:
    """What a kernel machine needs of the rows that it is fitted on, whatever their segments."""

    def __init__(self, view: View, diffused: np.ndarray, own: float, units: np.ndarray) -> None:
        anchors = smoothed(view, diffused, own)
        squares = pairwise_squares(anchors[:300], anchors[:300])
        width = float(np.median(squares[squares > 0])) if squares.any() else 1.0
        self.fields, same = (diffused, own, anchors, width), np.eye(len(anchors), dtype=np.float32)
        gram = experts.similarities(anchors, anchors, width) + RIDGE * same
        self.inverse = cho_solve(cho_factor(gram), same)
        order, self.partner = np.argsort(units, kind="stable"), np.arange(len(units))
        first = np.flatnonzero(np.diff(units[order]) == 0)
        self.partner[order[first]], self.partner[order[first + 1]] = order[first + 1], order[first]

    def solve(self, targets: np.ndarray) -> Trained:
        """The fit without a unit of one or two rows follows from its block of the inverse."""
        targets = np.float32(_KERNEL_SCALE) * targets.astype(np.float32)
        coefficients, rows = self.inverse @ targets, np.arange(len(targets))
        own = np.diag(self.inverse)[:, None]
        shared = (self.inverse[rows, self.partner] * (self.partner != rows))[:, None]
        theirs = own[self.partner]
        residuals = theirs * coefficients - shared * coefficients[self.partner]
        residuals /= own * theirs - shared**2
        return KernelMachine(*self.fields, coefficients), targets - residuals
