"""Small seeded tables and simulated answers."""

import numpy as np


def blobs(groups=3, size=50, dims=2, gap=20.0, seed=0):
    """Round groups of unit spread along a zigzag, in shuffled order."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.repeat(np.arange(groups), size))
    x = rng.normal(size=(len(y), dims))
    x[:, 0] += gap * y
    x[:, -1] += gap * (y % 2)
    return x, y


def picked(y, count=30, seed=0):
    """Triplets in which a and b share a class and c is of another."""
    rows = np.random.default_rng(seed).integers(len(y), size=(count * 100 + 100, 3))
    a, b, c = y[rows.T]
    return rows[(a == b) & (a != c) & (rows[:, 0] != rows[:, 1])][:count]


def same_partition(first, second):
    pairs = set(zip(first, second, strict=True))
    return len(pairs) == len(set(first)) == len(set(second))


def rows_of(answers, *kinds):
    """The rows of each answer of these kinds in a table of answers; by default, of each triplet."""
    own = answers.only(answers.is_in("kind", kinds or ["triplet", "odd one out"]))
    return own.lines["rows"].to_pylist()
