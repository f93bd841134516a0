"""From comparisons to the segments of their rows, by belief propagation."""

import numpy as np

from relcon_dask.guided.comparisons import AB, ABC, AC, APART, BC
from relcon_dask.guided.evidence import NO_ROW
from relcon_dask.numerics.jit import vector_kernel

ROUNDS = 4  # of this and other iterations that settle quickly


def propagate(
    prior: np.ndarray, rows: np.ndarray, table: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """What the comparisons say for each row's segments, and each comparison's held-out patterns.

    `prior` is (m, K), `rows` (T, 3) and `table` (T, 5). The first result is (m, K): times the
    prior, it gives the posterior. The second is (T, 5): each pattern's chance, given the others.
    """
    prior = np.maximum(prior, 1e-30, dtype=np.float64)
    beliefs, chances = prior.copy(), np.empty((len(rows), 5))
    messages = np.ones((len(rows), 3, prior.shape[1]), np.float32)
    odds = table ** weights[:, None]
    odds = np.maximum(odds / odds.max(axis=1, keepdims=True), 1e-12)
    _sweep(beliefs, np.ascontiguousarray(rows), odds, messages, chances)
    likelihood = beliefs / prior
    return likelihood / likelihood.max(axis=1, keepdims=True), np.maximum(chances, 0)


@vector_kernel
def _sweep(
    beliefs: np.ndarray, rows: np.ndarray, odds: np.ndarray, messages: np.ndarray, out: np.ndarray
) -> None:
    count = beliefs.shape[1]
    without = np.empty((3, count))  # each row's belief without this answer
    for step in range(ROUNDS * len(rows)):
        t = step % len(rows)
        for place in range(3):
            row, total = rows[t, place], 1e-300
            for k in range(count):
                without[place, k] = (
                    0.0 if row == NO_ROW else beliefs[row, k] / messages[t, place, k]
                )
                total += without[place, k]
            for k in range(count):
                without[place, k] /= total
        ab = ac = bc = abc = 0.0
        for k in range(count):
            a, b, c = without[0, k], without[1, k], without[2, k]
            ab, ac, bc, abc = ab + a * b, ac + a * c, bc + b * c, abc + a * b * c
        out[t, ABC], out[t, AB], out[t, AC], out[t, BC] = abc, ab - abc, ac - abc, bc - abc
        out[t, APART] = 1 - ab - ac - bc + 2 * abc
        # For each row: its two partners, the odds if it joins just the first or just the second,
        # the odds if those two join without it, and the chance that they share a segment.
        for place, i, j, first, second, others, shared in (
            (0, 1, 2, odds[t, AB], odds[t, AC], odds[t, BC], bc),
            (1, 0, 2, odds[t, AB], odds[t, BC], odds[t, AC], ac),
            (2, 0, 1, odds[t, AC], odds[t, BC], odds[t, AB], ab),
        ):
            row = rows[t, place]
            if row != NO_ROW:
                for k in range(count):
                    p, q = without[i, k], without[j, k]
                    message = (
                        odds[t, ABC] * p * q
                        + first * p * (1 - q)
                        + second * q * (1 - p)
                        + others * (shared - p * q)
                        + odds[t, APART] * (1 - p - q - shared + 2 * p * q)
                    )
                    messages[t, place, k] = max(message, 1e-12)
                    beliefs[row, k] = max(without[place, k] * messages[t, place, k], 1e-200)
