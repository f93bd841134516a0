"""A few rules on the columns, grown straight on the likelihood of comparisons.

A rule moves the rows on one side of a cut: those of one segment into another or a new one, or
those of every segment into a new one each. It pays for having been chosen among so many.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.ndimage import uniform_filter1d
from scipy.special import logsumexp, softmax

from relcon_dask.guided.comparisons import AB, ABC, AC, APART, BC, SHOWN, Comparisons
from relcon_dask.guided.evidence import NO_ROW
from relcon_dask.guided.forest import BINS
from relcon_dask.guided.slips import SLIP_WEIGHT
from relcon_dask.guided.terms import BEAM
from relcon_dask.numerics.jit import inline_kernel, kernel

MOST_SEGMENTS = 12
MOST_RULES = 2 * MOST_SEGMENTS
_SLIP = 0.2  # while rules are still missing, many answers look like slips
_ROUGH = 8  # ranks between the cuts that are tried at first


class _Answers(NamedTuple):
    """The comparisons, with each row called by its place among the compared ones."""

    rows: np.ndarray  # (T, 3)
    picking: np.ndarray  # (T,) as in `Comparisons`
    worth: np.ndarray  # (T, 2, 2, 2) by whether a and b, a and c, and b and c share a segment
    mentions: np.ndarray  # the comparisons of each row in turn
    starts: np.ndarray  # where each row's begin


class _Grown(NamedTuple):
    labels: np.ndarray
    score: float  # the log-odds of the comparisons
    cost: float  # of its rules, in nats


def rule_partitions(
    codes: np.ndarray, mass: np.ndarray, comparisons: Comparisons
) -> Iterator[list[tuple[np.ndarray, float]]]:
    """For one rule, then two, and so on: the best few labellings, and their costs in nats.

    It is a beam search. A greedy one would stake all on its first rule, which one answer can
    change. `codes` are from `forest.binned`.
    """
    compared = comparisons.evidence.mentioned
    answers, mass = _answers(comparisons, compared), mass.copy()
    np.add.at(mass, comparisons.rows, comparisons.past_mass)
    # A rule moves the low side of a cut, so each column is also taken upside down.
    codes = np.r_[codes, BINS - 1 - codes]
    own = np.ascontiguousarray(codes[:, compared])
    order = np.argsort(own, axis=1, kind="stable")

    def scores(labels: np.ndarray, column: int, moves: np.ndarray, step: int) -> np.ndarray:
        count = moves.shape[1]
        masses = np.bincount(labels * BINS + codes[column], mass / mass.sum(), count * BINS)
        bands = masses.reshape(count, -1, step).sum(axis=2)
        return _sweep(answers, labels[compared], own[column] // step, order[column], bands, moves)

    def extended(last: _Grown) -> Iterator[_Grown]:
        moves, choice = _moves(int(last.labels.max()) + 1)
        rough = [scores(last.labels, column, moves, _ROUGH) for column in range(len(codes))]
        marginal = logsumexp(np.reshape(rough, (-1, len(moves), BINS // _ROUGH)), axis=2) - choice
        # Rules that differ only in their wording have the same score.
        best = np.unique(-marginal.round(6), return_index=True)[1][:BEAM]
        for column, move in zip(*np.unravel_index(best, marginal.shape), strict=True):
            fine = scores(last.labels, column, moves[move][None], 1)[0]
            chances = softmax(fine)
            # The median of the likely cuts, for a person who would rather cut where few rows lie.
            likely = chances * (chances >= min(1 / BINS, chances.max()))
            crowding = uniform_filter1d(np.bincount(codes[column], mass, BINS), _ROUGH)
            spread = np.cumsum(likely / (crowding + 1 / len(mass)))
            cut = np.searchsorted(spread, spread[-1] / 2)
            cost = np.log(chances[cut] * BINS * len(codes) / 2) + choice[move]
            # A rule that nearly pays may open the way for another.
            if fine[cut] - cost / 2 > last.score:
                moved = np.where(codes[column] <= cut, moves[move][last.labels], last.labels)
                yield _Grown(pd.factorize(moved)[0], fine[cut], last.cost + cost)

    beam = [_Grown(np.zeros(len(mass), np.int64), -np.inf, 0.0)]
    for _ in range(MOST_RULES):
        found = [each for last in beam for each in extended(last)]
        if not found:
            return
        found.sort(key=lambda each: each.score - each.cost)
        distinct = {each.labels.tobytes(): each for each in found}
        beam = sorted(distinct.values(), key=lambda each: each.cost - each.score)[:BEAM]
        yield [(each.labels, each.cost) for each in beam]


def _answers(comparisons: Comparisons, compared: np.ndarray) -> _Answers:
    evidence, picking, odds = (
        comparisons.evidence,
        comparisons.picking,
        comparisons.shown_odds.copy(),
    )
    rows = evidence.renumbered(compared, np.arange(len(compared))).rows
    # A forced odd one out is as good as random, unless just two rows share a segment. The more
    # often the analyst has declined to name one, the less likely it is that they were forced.
    odd = evidence.kinds == "odd one out"
    declined = np.isin(evidence.kinds, ("all alike", "all different")).sum()
    odds[np.ix_(odd, [ABC, APART])] = (odd.sum() + 1) / (odd.sum() + 1 + SLIP_WEIGHT * declined)
    # Answers on picked rows are only counted, as their odds depend on the segments' sizes.
    worth = np.where(picking[:, None] == SHOWN, np.log((1 - _SLIP) * odds + _SLIP), odds > 0)
    # The pattern of a, b and c, by whether a = b, a = c and b = c.
    patterns = np.array([[[APART, BC], [AC, ABC]], [[AB, ABC], [ABC, ABC]]])
    worth = np.ascontiguousarray((worth * comparisons.weights[:, None])[:, patterns])
    mentions = np.argsort(rows.ravel(), kind="stable")[(rows == NO_ROW).sum() :]
    starts = np.searchsorted(rows.ravel()[mentions], np.arange(len(compared) + 1))
    return _Answers(np.ascontiguousarray(rows), picking, worth, mentions // 3, starts)


def _moves(count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each move as a new label for each segment, and the log of its prior's inverse."""
    stay = np.arange(count)
    moves = [
        np.where(stay == source, target, stay)
        for source in range(count)
        for target in range(min(count + 1, MOST_SEGMENTS))
        if target != source
    ]
    choice = [np.log(count * (2 * count - 1))] * len(moves)
    if 1 < count <= MOST_SEGMENTS // 2:
        moves.append(stay + count)
        choice.append(0.0)
    return np.array(moves), np.array(choice)


@inline_kernel
def _worth(answers: _Answers, labels: np.ndarray, t: int) -> float:
    a, b, c = labels[answers.rows[t, 0]], labels[answers.rows[t, 1]], labels[answers.rows[t, 2]]
    return answers.worth[t, int(a == b), int(a == c), int(b == c)]


@kernel
def _sweep(
    answers: _Answers,
    before: np.ndarray,
    band: np.ndarray,
    order: np.ndarray,
    masses: np.ndarray,
    moves: np.ndarray,
) -> np.ndarray:
    """(moves, bands) the log-odds of all answers, if the rows up to each band of a column move.

    `before` and `band` are those of each compared row, and `masses` (segments, bands) sum to 1.
    """
    count, n_bands = masses.shape
    unmoved = np.append(before, -1)  # the last is for NO_ROW
    first, start = np.empty(len(answers.rows)), np.zeros(SHOWN + 1)
    for t in range(len(first)):
        first[t] = _worth(answers, unmoved, t)
        start[answers.picking[t]] += first[t]
    out, whole = np.empty((len(moves), n_bands)), np.append(masses.sum(axis=1), np.zeros(count))
    labels, now, sums, share = unmoved.copy(), first.copy(), start.copy(), whole.copy()
    squares, cubes = (whole**2).sum(), (whole**3).sum()
    for m, move in enumerate(moves):
        # Many moves in a row take from the same segment, and so go over the same few rows.
        if m == 0 or _other_sources(move, moves[m - 1]):
            sources = move != np.arange(count)
            moving, rows = np.flatnonzero(sources), order[sources[before[order]]]
        same, three, done = squares, cubes, 0
        for passed in range(n_bands):
            for k in moving:
                for j, change in ((k, -masses[k, passed]), (move[k], masses[k, passed])):
                    old, share[j] = share[j], share[j] + change
                    same, three = same + share[j] ** 2 - old**2, three + share[j] ** 3 - old**3
            while done < len(rows) and band[rows[done]] == passed:
                row, done = rows[done], done + 1
                labels[row] = move[before[row]]
                for at in range(answers.starts[row], answers.starts[row + 1]):
                    t = answers.mentions[at]
                    value = _worth(answers, labels, t)
                    sums[answers.picking[t]] += value - now[t]
                    now[t] = value
            out[m, passed] = _score(sums, same, three)
        for row in rows:
            labels[row] = before[row]
            for at in range(answers.starts[row], answers.starts[row + 1]):
                now[answers.mentions[at]] = first[answers.mentions[at]]
        for k in moving:
            share[k], share[move[k]] = whole[k], whole[move[k]]
        for kind in range(len(sums)):
            sums[kind] = start[kind]
    return out


@inline_kernel
def _other_sources(move: np.ndarray, last: np.ndarray) -> bool:
    differing = 0
    for k in range(len(move)):
        differing += (move[k] == k) != (last[k] == k)
    return differing > 0


@inline_kernel
def _score(sums: np.ndarray, same: float, three: float) -> float:
    """`same` and `three` are the chances that two random rows share a segment, and three."""
    score = sums[SHOWN]
    for kind, chance in enumerate((same - three, same, 1 - same)):  # `comparisons.by_chance`
        if sums[kind]:
            score += sums[kind] * np.log((1 - _SLIP) / max(chance, 1e-3) / _SLIP + 1)
    return score
