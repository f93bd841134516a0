"""A small decision tree that imitates some labels, as one rule for each leaf."""

import math
from typing import NamedTuple

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from relcon_dask.analysis.quantities import Quantity, evaluate
from relcon_dask.numerics.rows import Rows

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
    share: float  # of the rows


def apply_rules(rules: list[Rule], rows: Rows) -> np.ndarray:
    asked = list({condition.quantity for rule in rules for condition in rule.conditions})
    values = dict(zip(asked, evaluate(asked, rows).T, strict=True))
    labels = np.empty(rows.shape[0], np.int64)
    for rule in rules:
        holds = np.ones(len(labels), bool)
        for quantity, low, high in rule.conditions:
            holds &= (low < values[quantity]) & (values[quantity] <= high)
        labels[holds] = rule.label
    return labels


def grow_rules(
    quantities: list[Quantity], rows: Rows, labels: np.ndarray, whole: set[Quantity], price: float
) -> list[Rule]:
    """Each rule puts at least the share `price` of the rows right.

    The `whole` quantities are dates, which are cut between days.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    if not quantities:
        return [Rule(int(classes[np.bincount(codes).argmax()]), [], 1.0)]
    x = evaluate(quantities, rows)
    for j in (j for j, each in enumerate(quantities) if each in whole):
        x[:, j] = np.floor(x[:, j])
    # Ranks, since scikit-learn's trees work in float32.
    ranks = np.array([np.unique(column, return_inverse=True)[1] for column in x.T]).T
    leaves = _LEAVES + 2 * len(classes)
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=leaves, random_state=0)
    tree = tree.fit(ranks, codes).tree_

    def pruned(node: int, own: np.ndarray, path: dict[int, Condition]) -> tuple[float, list[Rule]]:
        """The cost, in wrong rows and prices, and the rules for the rows `own`."""
        tally = np.bincount(codes[own])
        leaf = Rule(int(classes[tally.argmax()]), list(path.values()), len(own) / len(x))
        cost = (len(own) - tally.max()) / len(x) + price
        if tree.children_left[node] < 0:
            return cost, [leaf]
        j = tree.feature[node]
        left = ranks[own, j] <= tree.threshold[node]
        cut = round_between(x[own[left], j].max(), x[own[~left], j].min())
        if quantities[j] in whole:
            cut = math.nextafter(math.floor(cut) + 1, -math.inf)
        before = path.get(j, Condition(quantities[j], -math.inf, math.inf))
        low = pruned(tree.children_left[node], own[left], path | {j: before._replace(high=cut)})
        high = pruned(tree.children_right[node], own[~left], path | {j: before._replace(low=cut)})
        return (low[0] + high[0], low[1] + high[1]) if low[0] + high[0] < cost else (cost, [leaf])

    return pruned(0, np.arange(len(x)), {})[1]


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
