"""The answers that a fit is given, and those that are kept from it."""

import zlib
from dataclasses import dataclass, field

import numpy as np

from pipelines.quality import analyst as rules

ASKS = ("picked", "odd_one_out", "picked_pairs", "shown_pairs")


@dataclass(frozen=True)
class Given:
    """The arguments of a fit that hold answers."""

    triplets: np.ndarray = field(default_factory=lambda: np.empty((0, 3), np.int64))
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))
    must_link: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))
    cannot_link: np.ndarray = field(default_factory=lambda: np.empty((0, 2), np.int64))


@dataclass(frozen=True)
class Analyst:
    """Simulated from the known classes."""

    asks: str = "picked"
    answers: int = 100
    wrong: float = 0.0


def simulated(
    analyst: Analyst, name: str, x: np.ndarray, y: np.ndarray, repeat: int, held_out: int
) -> tuple[Given, np.ndarray]:
    """Answers, and `held_out` further triplets from the same analyst, who errs in those too.

    Within a repeat, more answers extend fewer, so that a curve shows what the extra ones add.
    """
    given, kept = (np.random.default_rng([zlib.crc32(name.encode()), repeat, i]) for i in (0, 1))
    rule = rules.forced if analyst.asks == "odd_one_out" else rules.clean
    tests = _with_errors(rule(x, y, kept, held_out), analyst.wrong)
    if analyst.asks.endswith("pairs"):
        return _pairs(analyst, x, y, given), tests
    triplets = _with_errors(rule(x, y, given, analyst.answers), analyst.wrong)
    return Given(triplets, np.ones(len(triplets))), tests


def _mistaken(count: int, share: float) -> np.ndarray:
    """Which answers are wrong: evenly spaced, since the questions are in random order anyway."""
    return np.diff(np.floor(np.arange(count + 1) * share + 0.5)) > 0


def _with_errors(triplets: np.ndarray, share: float) -> np.ndarray:
    return np.where(_mistaken(len(triplets), share)[:, None], triplets[:, [0, 2, 1]], triplets)


def _pairs(analyst: Analyst, x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Given:
    """Picked pairs come half of each kind. Shown ones are random, so most are cannot-links."""
    count = analyst.answers
    if analyst.asks == "picked_pairs":
        a, b, c = rules.clean(x, y, rng, count).T
        pairs = np.c_[a, np.where(np.arange(count) % 4 < 2, b, c)]
    else:
        drawn = [rng.choice(np.flatnonzero(y > 0), 2, replace=False) for _ in range(count)]
        pairs = np.array(drawn, np.int64).reshape(-1, 2)
    together = (y[pairs[:, 0]] == y[pairs[:, 1]]) ^ rng.permutation(_mistaken(count, analyst.wrong))
    return Given(must_link=pairs[together], cannot_link=pairs[~together])


def held_fold(triplets: np.ndarray, fold: int, folds: int) -> np.ndarray:
    """Which of a user's triplets one fold keeps back. Answers to one question stay together."""
    question = np.unique(np.sort(triplets), axis=0, return_inverse=True)[1].ravel()
    return np.random.default_rng(0).permutation(question.max() + 1)[question] % folds == fold
