"""A small decision tree that imitates some labels, as one rule for each leaf.

A greedy tree begins with whatever says most at once, which is often a stand-in: a price that
follows the product, in place of the product. So several trees are grown and pruned, and the one
with the fewest conditions for its fit is taken. Each of its nodes then asks whatever parts its
rows by the widest margin, among all that part them about as well.
"""

import math
from dataclasses import dataclass, replace
from itertools import permutations
from typing import NamedTuple

import numpy as np

from relcon_dask.explain.rules.cuts import Parting, round_between, setting_apart, widest_cut
from relcon_dask.export.quantities import Quantity, evaluate
from relcon_dask.guided.forest import LEAF, Forest, grow_trees, ranked
from relcon_dask.numerics.rows import Rows
from relcon_dask.tables import Encoding

_RANDOM_TREES = 12  # beside the greedy one
_TRIED = 0.3  # of the quantities, at each of their nodes
_CONDITION = 0.1  # of the price of a rule


class Condition(NamedTuple):
    """low < quantity ≤ high"""

    quantity: Quantity
    low: float
    high: float


class Rule(NamedTuple):
    """No row meets the conditions of two rules, and every row meets those of one."""

    label: int
    conditions: list[Condition]


Path = dict[int, Condition]  # by the places of their quantities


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


def merged(rules: list[Rule]) -> list[Rule]:
    """With the same labels for any row. A tree can't join leaves that lie on different branches."""
    for first, second in permutations(rules, 2):
        if first.label == second.label and (both := _union(first, second)):
            return merged([both if rule is first else rule for rule in rules if rule is not second])
    return rules


def _union(first: Rule, second: Rule) -> Rule | None:
    """If they differ in just one quantity, in which the second begins where the first ends."""
    lower = [each for each in first.conditions if each not in second.conditions]
    upper = [each for each in second.conditions if each not in first.conditions]
    if len(lower) != 1 or len(upper) != 1:
        return None
    if (lower[0].quantity, lower[0].high) != (upper[0].quantity, upper[0].low):
        return None
    whole = lower[0]._replace(high=upper[0].high)
    conditions = [whole if each == lower[0] else each for each in first.conditions]
    if (whole.low, whole.high) == (-math.inf, math.inf):
        conditions.remove(whole)
    return Rule(first.label, conditions)


def cost_of(
    rules: list[Rule], rows: Rows, labels: np.ndarray, encoding: Encoding, price: float
) -> float:
    """The share of wrong rows, plus a `price` for each rule and for each term of a sum."""
    asked = {each.quantity for rule in rules for each in rule.conditions}
    length = len(rules) + sum(len(each.inputs) - 1 for each in asked)
    length += _CONDITION * np.mean([len(rule.conditions) for rule in rules])
    return float(np.mean(apply_rules(rules, rows, encoding) != labels) + price * length)


def grow_rules(
    quantities: list[Quantity], rows: Rows, labels: np.ndarray, encoding: Encoding, price: float
) -> list[Rule]:
    """Each rule puts at least the share `price` of the rows right.

    Of quantities that part the rows alike, the first is asked about.
    """
    classes, codes = np.unique(labels, return_inverse=True)
    x = evaluate(quantities, rows, encoding)
    whole = [encoding.source(q.columns[0])[1].is_cut_whole and not q.blank for q in quantities]
    x[:, whole] = np.floor(x[:, whole])
    search = _Search(
        quantities, whole=whole, spans=np.ptp(x, axis=0), classes=classes, price=price * len(x)
    )
    found = search.candidates(x, codes, {})

    # By entropy, a small segment waits for its turn until other cuts have gone through it.
    first, path = list[Rule](), Path()
    while len(codes) and (apart := setting_apart(x, codes, search.spans, search.price)):
        code, parting = apart
        below, above = search.sides(path, parting)
        own, path = (above, below) if parting.is_above else (below, above)
        first.append(Rule(int(classes[code]), list(own.values())))
        x, codes = x[codes != code], codes[codes != code]
    if first:
        found += [first + rules for rules in search.candidates(x, codes, path)]
    return min(reversed(found), key=lambda rules: cost_of(rules, rows, labels, encoding, price))


@dataclass(frozen=True)
class _Search:
    quantities: list[Quantity]
    whole: list[bool]  # whether each is cut only between whole numbers
    spans: np.ndarray  # the range of each, by which margins are compared
    classes: np.ndarray
    price: float  # of a rule, in rows

    def candidates(self, x: np.ndarray, codes: np.ndarray, path: Path) -> list[list[Rule]]:
        """For rows that meet the conditions of `path`: by the greedy tree, and the best other."""
        bins, tried = ranked(x), math.ceil(_TRIED * x.shape[1])
        found = []
        for forest in grow_trees(bins, codes), grow_trees(bins, codes, _RANDOM_TREES, tried):
            costs = [self._prune(forest, root, x, codes) for root in forest.roots]
            root = forest.roots[np.argmin(costs)]
            for node, rows in forest.visits(x, root):
                self._widen(forest, node, x[rows], codes[rows])
            self._prune(forest, root, x, codes)
            found.append(self._rules(forest, root, x, path))
        return found

    def sides(self, path: Path, parting: Parting) -> tuple[Path, Path]:
        """The conditions on the rows below a cut, and on those above it."""
        j, cut = parting.quantity, round_between(parting.low, parting.high)
        if self.whole[j]:
            cut = math.nextafter(math.floor(cut) + 1, -math.inf)
        before = path.get(j, Condition(self.quantities[j], -math.inf, math.inf))
        return path | {j: before._replace(high=cut)}, path | {j: before._replace(low=cut)}

    def _prune(self, forest: Forest, root: int, x: np.ndarray, codes: np.ndarray) -> float:
        """Make a leaf of each node that doesn't pay. Returns the cost of the rest, in rows."""
        tallies = {}
        for node, rows in forest.visits(x, root):
            tally = tallies[node] = np.bincount(codes[rows], minlength=1)
            if len(rows) - tally.max() <= self.price:  # spares a visit to all below it
                forest.columns[node] = LEAF
            _skip_idle_cuts(forest, node, x, rows)
        costs: dict[int, float] = {}
        for node, tally in reversed(tallies.items()):
            costs[node] = tally.sum() - tally.max() + self.price
            first = forest.children[node]
            if forest.columns[node] != LEAF and costs[first] + costs[first + 1] < costs[node]:
                costs[node] = costs[first] + costs[first + 1]
            else:
                forest.columns[node], forest.children[node] = LEAF, tally.argmax()
        return costs[root]

    def _widen(self, forest: Forest, node: int, x: np.ndarray, codes: np.ndarray) -> None:
        """With its subtrees as they are, a node has to send each row to one that gets it right.

        That is one step of Carreira-Perpiñán and Tavallali's tree alternating optimisation.
        """
        if forest.columns[node] == LEAF:
            return
        children = forest.children[node] + np.arange(2)
        subtrees = (replace(forest, roots=np.array([child], np.int64)) for child in children)
        first, second = (
            tree.chances(x, len(self.classes)).argmax(axis=1) == codes for tree in subtrees
        )
        surcharges = self.price * np.array([len(each.inputs) - 1 for each in self.quantities])
        matter = first != second
        parting = widest_cut(x[matter], second[matter], self.spans, surcharges, self.price)
        if parting is None:
            return
        forest.columns[node], forest.cuts[node] = parting.quantity, parting.middle
        if not parting.is_above:
            for array in forest.columns, forest.cuts, forest.children:
                array[children] = array[children[::-1]]

    def _rules(self, forest: Forest, root: int, x: np.ndarray, path: Path) -> list[Rule]:
        paths, rules = {root: path}, []
        for node, rows in forest.visits(x, root):
            j, child = forest.columns[node], forest.children[node]
            if j == LEAF:
                rules.append(Rule(int(self.classes[child]), list(paths[node].values())))
                continue
            cells, is_above = x[rows, j], forest.are_above(x, node, rows)
            parting = Parting(int(j), cells[~is_above].max(), cells[is_above].min())
            paths[child], paths[child + 1] = self.sides(paths[node], parting)
        return rules


def _skip_idle_cuts(forest: Forest, node: int, x: np.ndarray, rows: np.ndarray) -> None:
    """Put a child in the place of a node that sends it all its rows, as after a widened cut."""
    while forest.columns[node] != LEAF:
        is_above = forest.are_above(x, node, rows)
        if is_above.any() and not is_above.all():
            return
        child = forest.children[node] + is_above.all()
        for array in forest.columns, forest.cuts, forest.children:
            array[node] = array[child]
