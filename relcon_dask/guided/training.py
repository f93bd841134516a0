"""Fitting the experts to the answered rows, with each row's scores from a fit without it."""

from collections.abc import Callable, Sequence
from functools import partial
from math import ceil

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from relcon_dask.guided import experts
from relcon_dask.guided.beliefs import ROUNDS
from relcon_dask.guided.categories import known_values, numbered
from relcon_dask.guided.config import FOLDS, Config
from relcon_dask.guided.examples import RowSegments
from relcon_dask.guided.experts import Expert, KernelMachine, Mixture, Trees
from relcon_dask.guided.forest import binned, grow_forest
from relcon_dask.guided.gaussians import fit_gaussians, log_densities
from relcon_dask.guided.posterior import Likelihood
from relcon_dask.guided.sample import Sample, View, smoothed
from relcon_dask.guided.terms import Terms, find_categories, find_terms
from relcon_dask.guided.text_experts import Words, by_names
from relcon_dask.guided.tree import pairwise_squares
from relcon_dask.guided.vocabulary import word_vectors

Trained = tuple[Expert, np.ndarray]  # an expert, and its held-out scores for the answered rows
Maker = Callable[[np.ndarray], Expert]  # a kernel machine, given its coefficients


class Trainer:
    def __init__(self, sample: Sample, config: Config) -> None:
        self.sample, self.config = sample, config
        self._solved: dict[tuple[str, bytes], _KernelSystem] = {}

    def train(
        self,
        names: Sequence[str],
        likelihood: Likelihood,
        targets: np.ndarray,
        stand_ins: RowSegments,
        chances: np.ndarray,
    ) -> dict[str, Trained]:
        """`targets` are the answered rows' chances, and `chances` those of the whole sample."""
        count, answered = targets.shape[1], likelihood.rows
        rows = np.r_[answered, stand_ins.rows]
        targets = np.r_[targets, stand_ins.segments[:, None] == np.arange(count)]
        units = np.r_[likelihood.units, np.arange(len(answered), len(rows))]
        view, found = self.sample.view.take(rows), {}
        if "gaussians" in names and len(chances) >= self.config.gaussian_rows * count:
            found["gaussians"] = self._mixture(chances, answered)
        kernel_machines = [name for name in names if name in self.config.kernels or name == "words"]
        for name in kernel_machines:
            key = name, rows.tobytes()
            if key not in self._solved:
                make, gram = self._words(view) if name == "words" else self._kernel(view, name)
                self._solved[key] = _KernelSystem(make, gram, units)
            # Its outputs are then on the scale of the other experts' scores.
            found[name] = self._solved[key].solve(np.log(count / experts.FLOOR) * targets)
        if "names" in names:
            expert = by_names(self.sample, chances, likelihood.examples.names.points, self.config)
            found["names"] = expert, expert.scores(view, count)
        if "rules" in names and view.values.size + view.codes.size:
            found["rules"] = self._forest(rows, view, targets, units)
        return {name: (expert, scores[: len(answered)]) for name, (expert, scores) in found.items()}

    def _kernel(self, view: View, name: str) -> tuple[Maker, np.ndarray]:
        """With the Gram matrix of these rows, and its ridge."""
        sample, kernel = self.sample, self.config.kernels[name]
        height = kernel.height * float(np.sqrt(sample.view.points.var(axis=0).sum()))
        anchors = experts.directions(smoothed(view, sample.diffused, kernel.own), height)
        squares = pairwise_squares(anchors[:300], anchors[:300])
        width = kernel.width * float(np.median(squares[squares > 0])) if squares.any() else 1.0
        ridge = kernel.ridge / len(anchors) ** 0.5 * np.eye(len(anchors), dtype=np.float32)
        make = partial(KernelMachine, sample.diffused, kernel.own, anchors, width, height=height)
        return make, experts.similarities(anchors, anchors, width) + ridge

    def _words(self, view: View) -> tuple[Maker, np.ndarray]:
        vocabulary = self.sample.vocabulary
        vectors = word_vectors(view.words, *vocabulary)
        ridge = self.config.word_ridge * np.eye(len(view.words), dtype=np.float32)
        return partial(Words, *vocabulary, view.words), (vectors @ vectors.T).toarray() + ridge

    def _mixture(self, chances: np.ndarray, rows: np.ndarray) -> Trained:
        """It starts from the present segments, and then sees no answer."""
        points = self.sample.view.points
        for _ in range(ROUNDS):
            gaussians = fit_gaussians(points, chances * self.sample.mass[:, None])
            chances = experts.softmax(log_densities(gaussians, points))
        return Mixture(*gaussians), experts.floored_log(chances[rows])

    def _forest(
        self, rows: np.ndarray, view: View, targets: np.ndarray, units: np.ndarray
    ) -> Trained:
        """Each node tries half of the terms.

        The price of a split goes from nothing to that of naming a term. So some trees make room for
        a single example, which may be the first of its kind, and others take it for a slip.
        """
        labels = targets.argmax(axis=1)
        categories = find_categories(view.codes, labels, self.config.most_categories)
        known = known_values(view.codes[:, categories])
        numbers = numbered(view.codes[:, categories], known)
        more = find_terms(view.values, labels, self.config.longest_sum)
        terms = Terms.plain(view.values.shape[1]).joined(more)
        ranks = zip(self.sample.ranks, binned(more.of(self.sample.view.values)), strict=True)
        codes, cuts = map(np.concatenate, ranks)
        # A table's blanks change nothing here until one of these rows has one.
        flags = np.arange(view.values.shape[1])[view.values.shape[1] - self.sample.n_flags :]
        kept = ~np.isin(np.arange(len(codes)), flags) | (np.ptp(codes[:, rows], axis=1) > 0)
        terms, codes, cuts = terms.only(kept), codes[kept], cuts[kept]
        # A row has the same draws whatever others are answered, so one answer changes little.
        draws = np.random.default_rng(0).random((len(self.sample.mass), self.config.trees))
        left_out = np.ascontiguousarray(draws[rows[units]].T < 1 / FOLDS)
        prices = np.linspace(0, np.log(len(codes) or 1), len(left_out))
        tried = ceil(len(codes) / 2)
        forest = grow_forest(
            codes[:, rows], cuts, numbers, targets, left_out=left_out, tried=tried, prices=prices
        )
        expert = Trees(**vars(terms), **vars(forest), categories=categories, known=known)
        return expert, expert.scores_by(left_out, view, targets.shape[1])


class _KernelSystem:
    """What a kernel machine needs of the rows that it is fitted on, whatever their segments."""

    def __init__(self, make: Maker, gram: np.ndarray, units: np.ndarray) -> None:
        self.make = make
        self.inverse = cho_solve(cho_factor(gram), np.eye(len(gram), dtype=np.float32))
        order, self.partner = np.argsort(units, kind="stable"), np.arange(len(units))
        first = np.flatnonzero(np.diff(units[order]) == 0)
        self.partner[order[first]], self.partner[order[first + 1]] = order[first + 1], order[first]

    def solve(self, targets: np.ndarray) -> Trained:
        """The fit without a unit of one or two rows follows from its block of the inverse."""
        targets = targets.astype(np.float32)
        coefficients, rows = self.inverse @ targets, np.arange(len(targets))
        own = np.diag(self.inverse)[:, None]
        shared = (self.inverse[rows, self.partner] * (self.partner != rows))[:, None]
        theirs = own[self.partner]
        residuals = theirs * coefficients - shared * coefficients[self.partner]
        residuals /= own * theirs - shared**2
        return self.make(coefficients), targets - residuals
