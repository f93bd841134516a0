"""Answers of any kind as triplets, on which a metric is learned and columns are screened."""

from typing import NamedTuple

import numpy as np

from relcon_dask.guided.config import FOLDS
from relcon_dask.guided.evidence import NO_ROW, Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.linking import unlinked


class Triplets(NamedTuple):
    """Each is predicted from those in other folds."""

    rows: np.ndarray
    weights: np.ndarray
    folds: np.ndarray  # (T, 3) the fold of the answer behind each of its rows


def as_triplets(evidence: Evidence, linked: Examples, n_rows: int, most: int) -> Triplets:
    """At `most` so many, from answers of any kind.

    An interview shows the same rows again and again, so its comparisons can't be held out singly.
    They come as the `linked` sets that they have built.
    """
    rng, loose = np.random.default_rng(0), evidence.only(unlinked(evidence, linked))
    parts = [
        _from_comparisons(loose.only(loose.names < 0).distinct(), n_rows, rng),
        _from_examples(Examples.of(evidence), rng),
        _from_examples(linked, rng),
    ]
    return Triplets(*(np.concatenate(each)[:most] for each in zip(*parts, strict=True)))


def _from_comparisons(evidence: Evidence, n_rows: int, rng: np.random.Generator) -> Triplets:
    """A pair gets a random third row."""
    rows, kinds = evidence.rows.copy(), evidence.kinds
    open_ended = (rows[:, 2] == NO_ROW) | (kinds == "all alike")
    rows[open_ended, 2] = rng.integers(n_rows, size=open_ended.sum())
    rows[kinds == "cannot link"] = rows[kinds == "cannot link"][:, [0, 2, 1]]
    used = rng.permutation(np.flatnonzero(kinds != "all different"))
    folds = np.repeat(np.arange(len(used))[:, None] % FOLDS, 3, axis=1)
    return Triplets(rows[used], evidence.relative_weights()[used], folds)


def _from_examples(examples: Examples, rng: np.random.Generator) -> Triplets:
    """An example meets some of its own label and of others."""
    labels, times = examples.labels, 8
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    a = rng.permutation(np.tile(np.arange(len(labels)), times))
    b = order[np.cumsum(sizes)[labels[a]] - 1 - rng.integers(sizes[labels[a]])]
    c = rng.integers(len(labels), size=len(a))
    made = np.c_[a, b, c][(a != b) & (labels[a] != labels[c])]
    return Triplets(examples.rows[made], np.full(len(made), 0.5 / times), made % FOLDS)


def column_z_scores(values: np.ndarray, triplets: Triplets) -> np.ndarray:
    """For each column, a z-score of how much closer rows said to be alike are than unlike ones."""
    a, b, c = values[triplets.rows.T]
    margins = np.nan_to_num((np.abs(a - c) + np.abs(b - c)) / 2 - np.abs(a - b))
    return z_scores(margins, triplets.weights)


def z_scores(margins: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, how surely its (T, columns) `margins` are above 0."""
    count = max(len(margins), 1)
    spread = np.sqrt(((margins - margins.sum(axis=0) / count) ** 2).sum(axis=0) / count)
    noise = spread + 0.1 * np.abs(margins).sum(axis=0) / count + 1e-30
    return weights @ margins / noise / np.sqrt(weights.sum() + 1e-30)
