"""How likely answers are under a clustering, as log-odds against answers given at random.

An analyst who *picks* a triplet means "a and b belong together, and c does not". One who is shown
three random rows and names the *odd one out* says only which two are closest.
"""

import numpy as np

from relcon_dask.params import Answers

KINDS = ("picked", "odd_one_out")
PAIR_ERROR = 0.002  # how often a must-link or cannot-link is wrong
FIRST_GUESS = 0.5  # in answers: what the centres count for beside an analyst's habits
ERROR_RATES = np.array([0.01, 0.06, 0.2, 0.4, 0.65, 0.85, 1.0], np.float32)
# The values that are tried for the two settings of `odd_one_out_odds`.
SHARPNESS = np.array([1, 3, 8, 1000], np.float32)
DETAIL = np.array([1e-4, 0.1], np.float32)


def triplet_weights(answers: Answers) -> np.ndarray:
    """The triplets' weights, scaled to a mean of 1."""
    return answers.weights / answers.weights.mean() if len(answers.triplets) else np.empty(0)


def answer_weights(answers: Answers) -> np.ndarray:
    """`triplet_weights`, then 1 for each must-link and each cannot-link."""
    return np.pad(
        triplet_weights(answers),
        (0, len(answers.must_link) + len(answers.cannot_link)),
        constant_values=1,
    )


def picked_odds(a: np.ndarray, b: np.ndarray, c: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The odds that a faultless analyst picks ab|c, for rows in the clusters a, b and c.

    `share` is each cluster's share of all rows. The three arrays broadcast.
    """
    return ((a == b) & (a != c)) * np.float32(1 / max(share**2 @ (1 - share), 1e-9))


def odd_one_out_odds(
    centre_sides: np.ndarray, point_sides: np.ndarray, sharpness: float, detail: float
) -> np.ndarray:
    """Three times the chance that an analyst who is shown a, b and c calls c the odd one out.

    Both arrays have the squared distances ab, ac and bc on their first axis: between the rows'
    cluster centres, and between the rows. The analyst sees s = centre side + `detail` × point
    side, and names each pair in proportion to s^−`sharpness`.
    """
    return _choice(_log_ratios(centre_sides, point_sides, detail), sharpness)


def sure_odds(centre_sides: np.ndarray, point_sides: np.ndarray) -> np.ndarray:
    """`odd_one_out_odds` for each `DETAIL` (axis 0), if the analyst never wavers."""
    seen = (centre_sides + detail * point_sides for detail in DETAIL)
    return 3 * np.array([ab <= np.minimum(ac, bc) for ab, ac, bc in seen], np.float32)


def with_habits(odds: np.ndarray, a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    """Odd-one-out `odds`, revised by the earlier answers about the same three clusters.

    An analyst may find two classes alike whose centres are not close, and will do so every time.
    Each habit is thus paid for once, by the answer that first shows it.
    """
    count = max(a.max(), b.max(), c.max()) + 1
    low, middle, high = np.sort([a, b, c], axis=0)
    trio = (low * count + middle) * count + high
    answer = 3 * trio + (c > low) + (c > middle)
    start = FIRST_GUESS * (odds + 1) / 2  # half by the centres, and half by chance
    revised = (start + 3 * _seen_before(answer)) / (FIRST_GUESS + _seen_before(trio))
    return np.where((low < middle) & (middle < high), revised, odds)


def _seen_before(keys: np.ndarray) -> np.ndarray:
    """How often each key has come up before."""
    order, count = np.argsort(keys, kind="stable"), np.empty(len(keys))
    count[order] = np.arange(len(keys)) - np.searchsorted(keys[order], keys[order])
    return count


def with_errors(odds: np.ndarray, rate: float | np.ndarray) -> np.ndarray:
    """The odds when a share `rate` of answers is given at random."""
    return (1 - rate) * odds + rate


def link_odds(same: np.ndarray, share: np.ndarray, must: bool | np.ndarray) -> np.ndarray:
    """The odds of a must-link or cannot-link, for rows that share a cluster with chance `same`."""
    chance = np.sum(share**2)
    holds = np.where(must, same / chance, (1 - same) / max(1 - chance, 1e-9))
    return with_errors(holds, PAIR_ERROR)


def links_log_odds(labels: np.ndarray, mass: np.ndarray, answers: Answers) -> float:
    """The log-odds of all must-links and cannot-links, given the `mass` of each cluster."""
    total = 0.0
    for pairs, must in (answers.must_link, True), (answers.cannot_link, False):
        if len(pairs):
            total += np.log(link_odds(np.equal(*labels[pairs.T]), mass / mass.sum(), must)).sum()
    return total


def side_lengths(points: np.ndarray, triplets: np.ndarray) -> np.ndarray:
    """(3, T) the squared distances ab, ac and bc."""
    a, b, c = points[triplets.T]
    return np.array([np.einsum("ij,ij->i", side, side) for side in (a - b, a - c, b - c)])


def fit_errors(odds: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Σ weight × log-odds over the last axis, at the error rate that makes it largest."""
    odds, weights = odds.astype(np.float32), weights.astype(np.float32)
    return np.max([np.log(with_errors(odds, rate)) @ weights for rate in ERROR_RATES], axis=0)


def fit_odd_one_out(
    centre_sides: np.ndarray, point_sides: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """`fit_errors` of `odd_one_out_odds`, for each `SHARPNESS` (axis 0) and `DETAIL` (axis 1)."""
    ratios = np.stack([_log_ratios(centre_sides, point_sides, each) for each in DETAIL], axis=1)
    return np.array([fit_errors(_choice(ratios, each), weights) for each in SHARPNESS])


def _log_ratios(centre_sides: np.ndarray, point_sides: np.ndarray, detail: float) -> np.ndarray:
    seen = np.log((centre_sides + detail * point_sides).astype(np.float32) + 1e-20)
    return seen[0] - seen[1:]


def _choice(log_ratios: np.ndarray, sharpness: float) -> np.ndarray:
    return 3 / (1 + np.exp(np.clip(sharpness * log_ratios, -20, 20)).sum(axis=0))
