"""A small decision tree that imitates some labels, as one rule for each leaf.

scikit-learn's trees cut in float32, and take longer to import than this takes to grow.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from relcon_dask.export.quantities import Quantity, evaluate
from relcon_dask.guided.islands import LARGEST
from relcon_dask.numerics.rows import Rows
from relcon_dask.tables import Encoding

_LEAVES = 64  # grown before pruning, beside two for each label


class Condition(NamedTuple):
    """low < quantity ≤ high"""

    quantity: Quantity
    low: float
    high: float


class Rule(NamedTuple):
    """No row meets the conditions of two rules, and every row meets those of one."""

    label: int
    conditions: list[Condition]


def apply_rules(rules: list[Rule], rows: Rows, encoding: Encoding) -> np.ndarray:
    return np.array([rule.label for rule in rules], np.int64)[rules_met(rules, rows, encoding)]


def rules_met(rules: list[Rule], rows: Rows, encoding: Encoding) -> np.ndarray:
    """The place of the one that holds for each row."""
    asked = list({condition.quantity for rule in rules for condition in rule.conditions})
    values = dict(zip(asked, evaluate(asked, rows, encoding).T, strict=True))
    met = np.empty(rows.shape[0], np.int64)
    for place, rule in enumerate(rules):
        holds = np.ones(len(met), bool)
        for quantity, low, high in rule.conditions:
            holds &= (low < values[quantity]) & (values[quantity] <= high)
        met[holds] = place
    return met


def grow_rules(
    quantities: list[Quantity], rows: Rows, labels: np.ndarray, encoding: Encoding, price: float
) -> list[Rule]:
    """Each rule puts at least the share `price` of the rows right."""
    classes, codes = np.unique(labels, return_inverse=True)
    if not quantities:
        return [Rule(int(classes[np.bincount(codes).argmax()]), [])]
    x = evaluate(quantities, rows, encoding)
    whole = {q for q in quantities if encoding.source(q.columns[0])[1].is_cut_whole and not q.blank}
    for j in (j for j, each in enumerate(quantities) if each in whole):
        x[:, j] = np.floor(x[:, j])
    splits = _grown(x.T, codes, _LEAVES + 2 * len(classes), price * len(x))

    def pruned(node: int, own: np.ndarray, path: dict[int, Condition]) -> tuple[float, list[Rule]]:
        """The cost, in wrong rows and prices, and the rules for the rows `own`."""
        tally = np.bincount(codes[own])
        leaf = Rule(int(classes[tally.argmax()]), list(path.values()))
        cost = (len(own) - tally.max()) / len(x) + price
        if node not in splits:
            return cost, [leaf]
        _, j, left = splits[node]
        cut = round_between(x[own[left], j].max(), x[own[~left], j].min())
        if quantities[j] in whole:
            cut = math.nextafter(math.floor(cut) + 1, -math.inf)
        before = path.get(j, Condition(quantities[j], -math.inf, math.inf))
        low = pruned(2 * node, own[left], path | {j: before._replace(high=cut)})
        high = pruned(2 * node + 1, own[~left], path | {j: before._replace(low=cut)})
        return (low[0] + high[0], low[1] + high[1]) if low[0] + high[0] < cost else (cost, [leaf])

    return pruned(1, np.arange(len(x)), {})[1]


class _Split(NamedTuple):
    gain: float  # in nats, over all the node's rows
    quantity: int
    left: np.ndarray  # flags the node's rows that are below the cut


def _grown(values: np.ndarray, codes: np.ndarray, leaves: int, fewest: float) -> dict[int, _Split]:
    """The best split first. The root is node 1, and node i has the children 2i and 2i + 1.

    `values` is (quantities, rows). A node with no more than `fewest` wrong rows stays a leaf.
    """
    splits: dict[int, _Split] = {}
    offered: dict[int, _Split] = {}
    rows, fresh, sizes = {1: np.arange(len(codes))}, [1], np.bincount(codes)
    # As small as an island.
    small = (fewest < sizes) & (sizes < LARGEST * len(codes))
    while len(splits) + 1 < leaves:
        for node in fresh:
            own = rows[node]
            if len(own) - np.bincount(codes[own]).max() > fewest:
                whole = np.flatnonzero(small & (np.bincount(codes[own], None, len(sizes)) == sizes))
                cells = values[:, own], codes[own]
                offered[node] = _setting_apart(*cells, whole) or _best_split(*cells)
        node = max(offered, key=lambda each: offered[each].gain, default=0)
        if not node or offered[node].gain < 0:
            break
        left = splits.setdefault(node, offered.pop(node)).left
        fresh = [2 * node, 2 * node + 1]
        rows |= dict(zip(fresh, (rows[node][left], rows[node][~left]), strict=True))
    return splits


def _setting_apart(values: np.ndarray, codes: np.ndarray, whole: np.ndarray) -> _Split | None:
    """The cut in the widest gap that parts one of the `whole` labels from all others, if any does.

    By entropy, a small cluster would wait for its turn until other cuts had gone through it.
    """
    span, widest, found = np.ptp(values, axis=1) + 1e-300, 0.0, None
    at_an_end = codes[np.r_[values.argmin(axis=1), values.argmax(axis=1)]]
    for code in np.intersect1d(whole, at_an_end):
        inside = codes == code
        own, others = values[:, inside], values[:, ~inside]
        gaps = np.array([own.min(1) - others.max(1), others.min(1) - own.max(1)]) / span
        is_below, j = np.unravel_index(gaps.argmax(), gaps.shape)
        if gaps[is_below, j] > widest:
            widest, found = gaps[is_below, j], _Split(np.inf, int(j), inside == bool(is_below))
    return found


def _best_split(values: np.ndarray, codes: np.ndarray) -> _Split:
    """The cut that lowers the labels' entropy most. Its gain is −inf if all rows are alike."""
    n, tally, order = len(codes), np.bincount(codes), np.argsort(values, axis=1)
    xlogx = xlogy(np.arange(n + 1), np.arange(n + 1))
    # As a row crosses to the left, Σ c log c over both sides' label counts moves by one step.
    before = np.arange(n) - np.repeat(np.cumsum(tally) - tally, tally)
    after = np.repeat(tally, tally) - before
    steps, step = np.empty(values.shape), np.diff(xlogx)
    by_label = np.argsort(codes.astype(np.uint16)[order], axis=1, kind="stable")
    np.put_along_axis(steps, by_label, step[before] - step[after - 1], axis=1)
    gains = steps.cumsum(axis=1)[:, :-1] + (xlogx[n] - xlogx[1:n] - xlogx[n - 1 : 0 : -1])
    ordered = np.take_along_axis(values, order, axis=1)
    gains = np.where(ordered[:, 1:] > ordered[:, :-1], gains.round(6), -np.inf)
    j, at = divmod(int(gains.argmax()), n - 1)
    return _Split(float(gains[j, at]), j, values[j] <= ordered[j, at])


def round_between(low: float, high: float) -> float:
    """The number with the fewest digits from `low` up to, but not including, `high`."""
    middle = low / 2 + high / 2
    if low <= 0 < high:
        return 0.0
    for digits in range(1, 17):
        below = 10.0 ** (math.floor(math.log10(abs(middle))) - digits + 1)
        for near in middle, middle - below / 2:
            if low <= (rounded := float(f"{near:.{digits}g}")) < high:
                return rounded
    return float(low)
