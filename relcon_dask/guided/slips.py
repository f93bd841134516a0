"""Any answer may be a slip: one that is given at random. Each source has its own rate."""

import numpy as np

SLIP = 0.05  # the rate to expect
SLIP_WEIGHT = 10  # in answers: what that expectation counts for
RATES = np.array([0.005, 0.02, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9], np.float32)
# A fit learns slips as doubt. To tell the two apart, its chances are tried at these powers.
POWERS = np.geomspace(1, 8, 7)


def slip_prior(rate: np.ndarray) -> np.ndarray:
    """The log prior of each rate, which is 0 for the expected one."""
    return SLIP_WEIGHT * (SLIP * np.log(rate / SLIP) + (1 - SLIP) * np.log((1 - rate) / (1 - SLIP)))


def by_source(sources: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (answers, sources) matrix that sums each source's answers, and each answer's column."""
    present, column = np.unique(sources, return_inverse=True)
    matrix = np.zeros((len(sources), len(present)), np.float32)
    matrix[np.arange(len(sources)), column] = weights
    return matrix, column


def with_slips(odds: np.ndarray, sums: np.ndarray) -> np.ndarray:
    """(options, rates, sources) the log-odds of each source's answers, plus the rate's prior.

    `odds` (options, answers) are for an analyst who never slips. `sums` is from `by_source`.
    """
    rates = RATES[:, None]
    each = np.log((1 - rates) * odds.astype(np.float32)[:, None] + rates)
    return each @ sums + slip_prior(rates)
