"""A simulated analyst, who answers triplet questions from the known classes."""

import zlib
from collections.abc import Callable
from functools import partial

import numpy as np


def clean(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Rows (a, b, c): a and b share a class, c is of another."""
    rows: list[np.ndarray] = []
    labelled = np.flatnonzero(y > 0)
    while len(rows) < count:
        a, b, c = row = rng.choice(labelled, 3)
        if a != b and y[a] == y[b] != y[c]:
            rows.append(row)
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def noisy(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """As `clean`, with b and c swapped in one row of ten."""
    rows = clean(x, y, rng, count)
    rows[: count // 10] = rows[: count // 10][:, [0, 2, 1]]
    return rng.permutation(rows)


def apartness(x: np.ndarray, y: np.ndarray) -> Callable[[int, int], tuple]:
    """How far apart two rows seem: as far as their classes' centres, and then as they are."""
    centres = {label: x[y == label].mean(axis=0) for label in np.unique(y)}
    return lambda i, j: (np.linalg.norm(centres[y[i]] - centres[y[j]]), np.linalg.norm(x[i] - x[j]))


def forced(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """Any three points, with the pair that seems closest first.

    Here a and b often do not share a class, and sometimes all three do.
    """
    apart, rows = apartness(x, y), []
    for _ in range(count):
        p, q, r = rng.choice(np.flatnonzero(y > 0), 3, replace=False)
        rows.append(min([(p, q, r), (q, r, p), (r, p, q)], key=lambda t: apart(t[0], t[1])))
    return np.array(rows, dtype=np.int64).reshape(-1, 3)


def careless(x: np.ndarray, y: np.ndarray, rng: np.random.Generator, count: int) -> np.ndarray:
    """As `forced`, with three answers in ten given at random."""
    rows = forced(x, y, rng, count)
    guessed = rng.random(count) < 0.3
    rows[guessed] = rng.permuted(rows[guessed], axis=1)
    return rows


SCENARIOS = {
    "none": partial(clean, count=0),
    "clean30": partial(clean, count=30),
    "clean100": partial(clean, count=100),
    "clean300": partial(clean, count=300),
    "noisy300": partial(noisy, count=300),
    "forced300": partial(forced, count=300),
    "forced100": partial(forced, count=100),
    "forced1000": partial(forced, count=1000),
    "careless300": partial(careless, count=300),
    "careless1000": partial(careless, count=1000),
}


def seeded(name: str, scenario: str, draw: int) -> np.random.Generator:
    """The chance behind one draw of a scenario's answers, on the set of this name."""
    return np.random.default_rng([zlib.crc32(f"{name}/{scenario}".encode()), draw])


def triplets(name: str, x: np.ndarray, y: np.ndarray, scenario: str, draw: int) -> np.ndarray:
    return SCENARIOS[scenario](x, y, seeded(name, scenario, draw))
