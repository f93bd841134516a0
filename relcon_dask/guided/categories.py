"""Categories, as the trees ask about them: is a row's value one of these, or one of the others?"""

import numpy as np

from relcon_dask.numerics.jit import kernel

UNKNOWN = 0  # the number of a value that no answered row has
_ROUNDS = 4  # of expectation-maximisation


def known_values(codes: np.ndarray) -> np.ndarray:
    """(categories, values) those that the (rows, categories) `codes` have, ascending, then ∞."""
    found = [np.unique(column) for column in codes.T]
    known = np.full((len(found), max(map(len, found), default=0)), np.inf)
    for line, values in zip(known, found, strict=True):
        line[: len(values)] = values
    return known


def numbered(codes: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(categories, rows) each code's place among the `known` values, from 1 up, or UNKNOWN."""
    numbers = np.empty(codes.shape[::-1], np.int32)
    for line, column, values in zip(numbers, codes.T, known, strict=True):
        places = values.searchsorted(column).clip(max=len(values) - 1)
        line[:] = np.where(values[places] == column, places + 1, UNKNOWN)
    return numbers


@kernel
def best_subset(
    values: np.ndarray, labels: np.ndarray, counts: np.ndarray, second: np.ndarray
) -> float:
    """The nats gained by parting some rows by their `values`. `second` gets each value's side.

    Each value is on either side by chance, and each side has its own shares of the labels:

        gain = Σ_value log Σ_side p(side) Π_row p(label | side) / p(label)

    So each value pays for its side, and values that occur once gain nothing, however many they are.
    The second side starts from the label of a random row. `counts` are those of the labels.
    """
    n, sizes = len(values), np.zeros(len(second))
    first_label = labels[np.random.randint(0, n)]  # noqa: NPY002 (numba's own generator)
    chance = np.zeros(len(second))  # of the second side, for each value
    for i in range(n):
        sizes[values[i]] += 1
        chance[values[i]] += labels[i] == first_label
    present = np.flatnonzero(sizes)
    for value in present:
        chance[value] /= sizes[value]

    gain = share = 0.0
    for _ in range(_ROUNDS):
        share = (chance[present].sum() + 0.5) / (len(present) + 1)
        odds = _log_odds(values, labels, counts, chance)
        gain = 0.0
        for value in present:
            low, high = odds[0, value] + np.log(1 - share), odds[1, value] + np.log(share)
            both = np.logaddexp(low, high)
            gain += both
            chance[value] = np.exp(high - both)

    # The trees disagree on a value that they haven't seen, so the model doubts it.
    second[:] = np.random.random() < share  # noqa: NPY002
    moved = 0
    for value in present:
        second[value] = chance[value] > 0.5
        moved += second[value]
    return gain if 0 < moved < len(present) else -np.inf


@kernel
def _log_odds(
    values: np.ndarray, labels: np.ndarray, counts: np.ndarray, chance: np.ndarray
) -> np.ndarray:
    """(2, values) of the labels of each value's rows, if it is on the first side or the second."""
    n, moved = len(values), np.zeros(len(counts))
    for i in range(n):
        moved[labels[i]] += chance[values[i]]
    size, by_label = moved.sum(), np.zeros((2, len(counts)))
    for k in np.flatnonzero(counts):
        usual = counts[k] / n  # it counts as one more row on each side
        by_label[0, k] = np.log((counts[k] - moved[k] + usual) / (n - size + 1) / usual)
        by_label[1, k] = np.log((moved[k] + usual) / (size + 1) / usual)
    odds = np.zeros((2, len(chance)))
    for i in range(n):
        odds[0, values[i]] += by_label[0, labels[i]]
        odds[1, values[i]] += by_label[1, labels[i]]
    return odds
