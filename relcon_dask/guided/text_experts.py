"""The experts on texts: their words, the segments' names, and the topics that they fall into."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.experts import softmax
from relcon_dask.guided.sample import BEARING_OWN, Sample, View, bearings
from relcon_dask.guided.vocabulary import word_vectors
from relcon_dask.numerics.rows import unit_rows

_FEW = 200  # rows


@dataclass(frozen=True)
class Words:
    """Ridge regression on words and word pairs."""

    codes: np.ndarray  # this and the next are the fields of `Vocabulary`
    rarities: np.ndarray
    anchors: np.ndarray  # (m, codes) the words of the rows that it was fitted on
    coefficients: np.ndarray  # (m, K)

    @property
    def by_word(self) -> np.ndarray:
        """(codes, K)"""
        return word_vectors(self.anchors, self.codes, self.rarities).T @ self.coefficients

    def scores(self, view: View, count: int) -> np.ndarray:
        return word_vectors(view.words, self.codes, self.rarities) @ self.by_word


@dataclass(frozen=True)
class Bearings:
    """A direction for each segment. A row scores by how far its point lies that way."""

    diffused: np.ndarray  # (groups, d)
    own: float  # the share of a row's own point in its smoothed one
    directions: np.ndarray  # (K, d)

    def scores(self, view: View, count: int) -> np.ndarray:
        return bearings(view, self.diffused, self.own) @ self.directions.T


@dataclass(frozen=True)
class Topics(Bearings):
    """The same, with a direction among the words too."""

    codes: np.ndarray  # this and the next are the fields of `Vocabulary`
    rarities: np.ndarray
    by_word: np.ndarray  # (codes, K)
    offsets: np.ndarray  # (K,) what an average text scores by those

    def scores(self, view: View, count: int) -> np.ndarray:
        words = word_vectors(view.words, self.codes, self.rarities)
        return super().scores(view, count) + words @ self.by_word - self.offsets


def by_names(sample: Sample, chances: np.ndarray, names: np.ndarray, config: Config) -> Bearings:
    """The first segments have these `names`, as points. They count as far as they fit on average.

    A segment whose name fits it less well than that, or that has none, makes up for it by its own
    direction. Otherwise it would lose rows for no fault of theirs.
    """
    centres = unit_rows((chances * sample.mass[:, None]).T @ sample.unit_points)
    padded = np.pad(names, [(0, len(centres) - len(names)), (0, 0)])
    fits = (padded * centres).sum(axis=1)
    usual = max(fits[: len(names)].mean(), 0)
    directions = config.concentration * usual * (padded + (usual - fits)[:, None] * centres)
    return Bearings(sample.diffused, BEARING_OWN, directions.astype(np.float32))


def topics(
    sample: Sample,
    prior: np.ndarray,
    rows: np.ndarray,
    targets: np.ndarray,
    weight: float,
    config: Config,
) -> tuple[Topics, np.ndarray]:
    """A von Mises-Fisher mixture of all sampled rows; and its held-out scores for answered `rows`.

    The answered rows keep their `targets`. The others start from the `prior` chances that the other
    experts give them, and then go by those and by the mixture, at this `weight`. So a few answers
    teach it words that none of their own rows has.
    """
    points, words = sample.unit_points, word_vectors(sample.view.words, *sample.vocabulary)
    seen, usual = bearings(sample.view, sample.diffused, config.topic_own), words.mean(axis=0)
    dimensions = _dimensions(points[:_FEW]), _dimensions(words[:_FEW].toarray() - usual)
    most = config.concentration * np.array([1, config.topic_words])
    mass = sample.mass.astype(np.float32)
    chances, log_prior = prior.copy(), np.log(prior + 1e-12)
    mass[rows] = config.topic_answer / len(mass)
    for _ in range(config.topic_rounds):
        chances[rows] = targets
        shares = chances * mass[:, None]
        by_point = _Sums(shares.T @ points)
        by_word = _Sums((words.T @ shares).T - shares.sum(axis=0)[:, None] * usual)
        # The mixture's own estimate of its concentration. Faint topics would amplify noise.
        lengths = np.array([by_point.length, by_word.length]) / mass.sum()
        point_scale, word_scale = np.minimum(most, lengths * dimensions).astype(np.float32)
        directions, word_directions = point_scale * by_point.unit, word_scale * by_word.unit
        offsets = word_directions @ usual
        scores = seen @ directions.T + words @ word_directions.T - offsets
        chances = softmax(log_prior + np.float32(weight) * scores)

    centred = words[rows].toarray() - usual
    held_out = point_scale * by_point.without(shares[rows], points[rows], seen[rows])
    held_out += word_scale * by_word.without(shares[rows], centred, centred)
    expert = Topics(
        diffused=sample.diffused,
        own=config.topic_own,
        directions=directions,
        codes=sample.vocabulary.codes,
        rarities=sample.vocabulary.rarities,
        by_word=np.ascontiguousarray(word_directions.T),
        offsets=offsets,
    )
    return expert, held_out


def _dimensions(vectors: np.ndarray) -> float:
    """The effective number of those in which they vary."""
    products = vectors @ vectors.T
    others = products[~np.eye(len(products), dtype=bool)]
    if not others.size:
        return 0.0
    return float(np.trace(products) / len(products) / (np.mean(others**2) + 1e-30))


class _Sums(NamedTuple):
    """Of each segment's vectors."""

    sums: np.ndarray

    @property
    def length(self) -> float:
        return float(np.linalg.norm(self.sums, axis=1).sum())

    @property
    def unit(self) -> np.ndarray:
        return self.sums / (np.linalg.norm(self.sums, axis=1, keepdims=True) + 1e-30)

    def without(self, shares: np.ndarray, added: np.ndarray, seen: np.ndarray) -> np.ndarray:
        """(rows, K) each of `seen` along the sums, less the `shares` of what its row `added`."""
        along = seen @ self.sums.T - shares * (seen * added).sum(axis=1, keepdims=True)
        squares = (self.sums**2).sum(axis=1) - 2 * shares * (added @ self.sums.T)
        squares += shares**2 * (added**2).sum(axis=1, keepdims=True)
        return (along / np.sqrt(squares.clip(1e-20))).clip(-1, 1)
