"""A few rules on the columns, grown straight on the likelihood of comparisons.

A rule moves the rows on one side of a cut: those of one segment into another or a new one, or
those of every segment into a new one each. It pays for having been chosen among so many.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import logsumexp

from relcon_dask.guided.forest import BINS
from relcon_dask.guided.likelihood import AB, ABC, AC, APART, BC, NO_ROW, ODD_ONE_OUT, Evidence
from relcon_dask.numerics.jit import inline_kernel, kernel

MOST_SEGMENTS = 12
_SLIP = 0.2  # while rules are still missing, many answers look like slips
_ROUGH = 8  # ranks between the cuts that are tried at first


def rule_partitions(
    codes: np.ndarray, mass: np.ndarray, evidence: Evidence, odds: np.ndarray
) -> Iterator[tuple[np.ndarray, float]]:
    """The labels after each rule, and the price so far in nats.

    `codes` are from `forest.binned`, and `odds` from `likelihood.faultless_odds`.
    """
    named, chosen = evidence.named, evidence.kinds < ODD_ONE_OUT
    rows = evidence.among_named().rows
    # Answers on chosen rows are counted by kind, as their odds depend on the segments' sizes.
    kinds = np.minimum(evidence.kinds, ODD_ONE_OUT)
    worth = np.where(chosen[:, None], odds > 0, np.log((1 - _SLIP) * odds + _SLIP))
    worth, totals = worth * evidence.weights[:, None], np.bincount(kinds, evidence.weights, 4)
    mentions = np.argsort(rows.ravel(), kind="stable")[(rows == NO_ROW).sum() :]
    starts = np.searchsorted(rows.ravel()[mentions], np.arange(len(named) + 1))
    answers = rows, kinds, worth, totals, mentions // 3, starts
    labels, price, score = np.zeros(len(mass), np.int64), 0.0, -np.inf

    def scores(column: int, moves: np.ndarray, step: int) -> np.ndarray:
        code = codes[column]
        masses = np.bincount(labels * BINS + code, mass, count * BINS).reshape(count, BINS)
        order = np.argsort(code[named], kind="stable")
        return _sweep(*answers, labels[named], code[named], order, masses / mass.sum(), moves, step)

    for _ in range(2 * MOST_SEGMENTS):
        count = int(labels.max()) + 1
        moves, choice = _moves(count)
        rough = np.array([scores(j, moves, _ROUGH) for j in range(len(codes))])
        marginal = logsumexp(rough, axis=2) - choice
        column, move = np.unravel_index(marginal.argmax(), marginal.shape)
        fine = scores(int(column), moves[move][None], 1)[0]
        chances = np.exp(fine - logsumexp(fine))
        cut = np.searchsorted(np.cumsum(chances), 0.5)  # the posterior median
        cost = fine[cut] - logsumexp(fine) + np.log(BINS * len(codes)) + choice[move]
        if fine[cut] - cost / 2 < score:  # a rule that nearly pays may open the way for another
            return
        high, *targets = moves[move]
        moved = np.where((codes[column] > cut) == high, np.array(targets)[labels], labels)
        labels, price, score = np.unique(moved, return_inverse=True)[1], price + cost, fine[cut]
        if labels.any():
            yield labels, price


def _moves(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each move as a side and a new label for each segment, and the log of its prior's inverse."""
    stay, room = np.arange(count), count < MOST_SEGMENTS
    single = [
        [high, *np.where(stay == source, target, stay)]
        for source in range(count)
        for target in range(count + room)
        for high in range(1 if target == count else 2)
        if target != source
    ]
    every = [[0, *(stay + count)]] if 1 < count <= MOST_SEGMENTS // 2 else []
    return np.array(single + every), np.r_[
        np.full(len(single), np.log(len(single))), [0] * len(every)
    ]


@inline_kernel
def _pattern(labels: np.ndarray, rows: np.ndarray, t: int) -> int:
    a, b = labels[rows[t, 0]], labels[rows[t, 1]]
    c = -1 if rows[t, 2] == NO_ROW else labels[rows[t, 2]]
    if a == b:
        return ABC if a == c else AB
    return AC if a == c else BC if b == c else APART


@kernel
def _sweep(
    rows: np.ndarray,
    kinds: np.ndarray,
    worth: np.ndarray,
    totals: np.ndarray,
    mentions: np.ndarray,
    starts: np.ndarray,
    before: np.ndarray,
    code: np.ndarray,
    order: np.ndarray,
    masses: np.ndarray,
    moves: np.ndarray,
    step: int,
) -> np.ndarray:
    """(moves, cuts) the log-odds of all answers, for a cut every `step` ranks of a column."""
    count, n = len(masses), len(before)
    out, share = np.empty((len(moves), BINS // step)), np.empty(2 * count)
    labels, sums = np.empty(n, np.int64), np.empty(4)
    first, now, start = np.empty(len(rows)), np.empty(len(rows)), np.zeros(4)
    bands, whole = np.zeros((count, BINS // step)), np.zeros(2 * count)
    for t in range(len(rows)):
        first[t] = worth[t, _pattern(before, rows, t)]
        start[kinds[t]] += first[t]
    for k in range(count):
        for rank in range(BINS):
            bands[k, rank // step] += masses[k, rank]
            whole[k] += masses[k, rank]
    for m in range(len(moves)):
        high, done = moves[m, 0], 0
        for copy, original in ((now, first), (sums, start), (share, whole)):
            for i in range(len(copy)):
                copy[i] = original[i]
        for i in range(n):
            labels[i] = before[i]
        for passed in range(BINS // step):
            band = BINS // step - 1 - passed if high else passed
            if high:
                out[m, band] = _score(sums, totals, share)
            for k in range(count):
                share[k] -= bands[k, band]
                share[moves[m, 1 + k]] += bands[k, band]
            while done < n:
                row = order[n - 1 - done if high else done]
                if code[row] // step != band:
                    break
                done += 1
                if moves[m, 1 + before[row]] != before[row]:
                    labels[row] = moves[m, 1 + before[row]]
                    for at in range(starts[row], starts[row + 1]):
                        t = mentions[at]
                        value = worth[t, _pattern(labels, rows, t)]
                        sums[kinds[t]] += value - now[t]
                        now[t] = value
            if not high:
                out[m, band] = _score(sums, totals, share)
    return out


@kernel
def _score(sums: np.ndarray, totals: np.ndarray, share: np.ndarray) -> float:
    same = three = 0.0
    for each in share:
        same, three = same + each**2, three + each**3
    score = sums[3]
    for kind, luck in enumerate((same - three, same, 1 - same)):  # `likelihood.by_chance`
        if totals[kind]:
            score += sums[kind] * np.log((1 - _SLIP) / max(luck, 1e-3) / _SLIP + 1)
    return score
