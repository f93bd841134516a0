"""What each of an assistant's names means, by people's answers about the rows that it covers.

A name holds, or else it only narrows down the segments among which people's own model chooses. So
one that the assistant gives to two segments still says where both lie, but not which is which.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from relcon_dask.guided.beliefs import ROUNDS
from relcon_dask.guided.config import Config
from relcon_dask.guided.examples import RowSegments
from relcon_dask.guided.experts import FLOOR, softmax
from relcon_dask.guided.slips import POWERS

_SHARES = np.linspace(0.025, 0.975, 20)[:, None]  # of an assistant's names that hold
_SLIP_ROUNDS = 20  # of expectation-maximisation


class Trust(NamedTuple):
    holds: np.ndarray  # (names,) the chance that each means what it says
    chances: np.ndarray  # (rows, segments) by both; a known row's are held out
    wrong: np.ndarray  # (rows,) the chance that people would not name it as the assistant does
    gain: float  # in nats: how much better the known rows are foreseen with the assistant


def without_slips(
    held_out: np.ndarray, rows: np.ndarray, given: np.ndarray
) -> tuple[np.ndarray, float]:
    """(rows, segments) the name that an assistant means for each row, from a fit of those `given`.

    That fit has learned its slips as doubt. So its chances are raised to the power which makes the
    given names likeliest, with the chance of a slip to each name fitted too. The second result is
    their log-odds then, against names that don't depend on the row.
    """
    logs, counts = np.log(held_out + 1e-12, dtype=np.float64), np.bincount(given)
    meant = softmax(POWERS[:, None, None] * logs[rows])[:, np.arange(len(rows)), given]
    names, is_used = np.eye(len(counts))[given], counts > 0
    slips = np.tile(is_used / (2 * is_used.sum()), (len(POWERS), 1))  # (powers, names)
    for _ in range(_SLIP_ROUNDS):
        kept = 1 - slips.sum(axis=1, keepdims=True)
        found = (slips[:, given] / (kept * meant + slips[:, given])) @ names
        # Half of them are spread evenly, since a name has few.
        found = (found + (found.sum(axis=1, keepdims=True) + 1) * is_used / is_used.sum()) / 2
        slips = found / (len(given) + 1)
    kept = 1 - slips.sum(axis=1, keepdims=True)
    scores = np.log((kept * meant + slips[:, given]) * len(given) / counts[given]).sum(axis=1)
    best = scores.argmax()
    logs *= POWERS[best]
    logs[rows, given] += np.log1p(kept[best] / slips[best, given])
    return softmax(logs), float(scores[best])


def trust_in(intended: np.ndarray, own: np.ndarray, known: RowSegments, config: Config) -> Trust:
    """`intended` (rows, segments) is the chance that the assistant means each name.

    People's answers give the segments of the `known` rows, which may repeat. `own` are the chances
    of people's model, held out for those. Under a name that does not hold, each is multiplied by
    how much commoner its segment is there than among known rows.
    """
    count = own.shape[1]
    given = np.eye(count)[known.segments]
    usual = (given.sum(axis=0) + 1 / count) / (len(given) + 1)
    own = (1 - FLOOR) * own + FLOOR * usual
    found = intended[known.rows].T @ given  # (names, segments)
    # The more segments have been found under a name, the likelier is another (Witten and Bell).
    lifts = found / usual + found.clip(max=1).sum(axis=1, keepdims=True).clip(1)

    # For each known row and each name, the chance of its segment if that holds and if not.
    naming, prior = intended[known.rows], own[known.rows]
    at = np.arange(len(given)), known.segments
    itself = naming * (prior[at] / usual[known.segments])[:, None]
    totals = prior @ lifts.T - itself
    if_not = (prior[at][:, None] * lifts.T[known.segments] - itself) / totals
    # A segment that the assistant seldom names is no slip: it lies hidden under another name.
    expected = np.minimum(own.mean(axis=0), 1 / count) / 2
    named = (intended.mean(axis=0) / expected).clip(FLOOR / 10, 1)[known.segments]
    if_holds = (1 - config.misses) * given + config.misses * (named * prior[at])[:, None]
    unnamed = (1 - naming.sum(axis=1)).clip(0) * prior[at]
    holds = _holding(naming, if_holds, if_not, unnamed, config)

    def mixed(naming: np.ndarray, prior: np.ndarray, totals: np.ndarray) -> np.ndarray:
        left = (1 - naming.sum(axis=1)).clip(0) + config.misses * naming @ holds
        narrowed = prior * ((naming * (1 - holds) / totals) @ lifts)
        return (1 - config.misses) * naming * holds + left[:, None] * prior + narrowed

    totals_now = own @ lifts.T
    chances, held_out = mixed(intended, own, totals_now), mixed(naming, prior, totals)
    held_out[at] -= (naming * (1 - holds) * itself / totals).sum(axis=1)
    chances[known.rows] = held_out
    right = holds * (1 - config.misses + config.misses * own)
    right += (1 - holds) * own * np.diag(lifts) / totals_now
    wrong = (intended * (1 - right)).sum(axis=1)
    return Trust(holds, chances, wrong, float(np.log(held_out[at] / prior[at]).sum()))


def _holding(
    naming: np.ndarray,
    if_holds: np.ndarray,
    if_not: np.ndarray,
    unnamed: np.ndarray,
    config: Config,
) -> np.ndarray:
    """Each name goes by its own rows, and by how many of the others hold."""
    for_it, against = config.trusted
    log_prior = (for_it - 1) * np.log(_SHARES[:, 0]) + (against - 1) * np.log1p(-_SHARES[:, 0])
    holds = np.full(naming.shape[1], 0.5)
    for _ in range(2 * ROUNDS):
        each = naming * (holds * if_holds + (1 - holds) * if_not)
        others = (each.sum(axis=1) + unnamed)[:, None] - each + 1e-12
        log_odds = np.log((others + naming * if_holds) / (others + naming * if_not)).sum(axis=0)
        scores = np.logaddexp(np.log(_SHARES) + log_odds, np.log1p(-_SHARES)).sum(axis=1)
        holds = (holds + softmax(scores + log_prior) @ expit(logit(_SHARES) + log_odds)) / 2
    return holds
