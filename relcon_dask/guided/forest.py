"""Decision trees on a table's columns: the experts', the rules' and the model file's."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from relcon_dask.guided.categories import best_subset
from relcon_dask.numerics.jit import inline_kernel, kernel

BINS = 256
LEAF = -1
ANY_GAIN = -0.5  # as a price. A cut that gains nothing may open the way for others.
_STRETCH = 1024  # rows that go down the trees together, and stay in cache


@dataclass(frozen=True)
class Forest:
    """Its last columns may be categories, whose values are numbered as in `categories.numbered`."""

    roots: np.ndarray  # (trees,) nodes
    columns: np.ndarray  # (nodes,) the column that a node asks about, or LEAF
    cuts: np.ndarray  # (nodes,) a row goes to the second child if its value is above this
    children: np.ndarray  # (nodes,) the first child, or a leaf's label
    # (subsets, values) flags for the values that go to the second child. A node that asks about a
    # category has the number of its subset in place of a cut.
    subsets: np.ndarray = field(default_factory=lambda: np.empty((0, 1), bool))

    def visits(self, values: np.ndarray, root: int) -> Iterator[tuple[int, np.ndarray]]:
        """Each node from `root` down, with the rows that reach it. None may ask about a category.

        A node may be changed when it is visited, and its rows then go on as it says.
        """
        waiting = [(root, np.arange(len(values)))]
        while waiting:
            node, rows = waiting.pop()
            yield node, rows
            if self.columns[node] != LEAF:
                first, is_above = self.children[node], self.are_above(values, node, rows)
                waiting += [(first + 1, rows[is_above]), (first, rows[~is_above])]

    def are_above(self, values: np.ndarray, node: int, rows: np.ndarray) -> np.ndarray:
        """Flags for those of the rows that go to a node's second child."""
        return values[rows, self.columns[node]] > self.cuts[node]

    def chances(self, values: np.ndarray, count: int) -> np.ndarray:
        """`votes` by all trees, if none asks about a category."""
        voters = np.ones((len(self.roots), len(values)), bool)
        return self.votes(values, _no_categories(len(values)), count, voters)

    def votes(
        self, values: np.ndarray, numbers: np.ndarray, count: int, voters: np.ndarray
    ) -> np.ndarray:
        """(rows, count) each label's share of the trees that `voters` (trees, rows) flag."""
        votes, voters = np.zeros((len(values), count), np.float32), np.ascontiguousarray(voters)
        trees = self.roots, self.columns, self.cuts, self.children, self.subsets
        _vote(*trees, np.ascontiguousarray(values.T, np.float64), numbers, voters, votes)
        return votes / np.maximum(votes.sum(axis=1, keepdims=True), 1)


def binned(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's bin from 0 to 255, as (columns, rows); and for each bin, a cut just above it.

    Bins go half by rank and half by value. So a random cut tends to fall where a person would put
    one: in a gap, or beside a value that many rows share.
    """
    codes, cuts = np.empty(values.shape[::-1], np.uint8), np.empty((values.shape[1], BINS))
    for j, column in enumerate(values.T):
        levels, which, counts = np.unique(column, return_inverse=True, return_counts=True)
        by_rank = (np.cumsum(counts) - counts / 2) / len(column)
        by_value = np.interp(levels, np.quantile(column, [0.01, 0.99], method="nearest"), [0, 1])
        ranks = ((by_rank + by_value) * (BINS / 2)).astype(np.uint8)
        below = np.searchsorted(ranks, np.arange(BINS), side="right")
        cuts[j] = np.r_[-np.inf, levels[:-1] / 2 + levels[1:] / 2, np.inf][below]
        codes[j] = ranks[which]
    return codes, cuts


def ranked(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `binned`, with a bin for each distinct value. There may be up to 65,536 rows."""
    codes, cuts = np.empty(values.shape[::-1], np.uint16), np.full(values.shape[::-1], np.inf)
    for j, column in enumerate(values.T):
        levels, codes[j] = np.unique(column, return_inverse=True)
        middles = levels[:-1] / 2 + levels[1:] / 2
        cuts[j, : len(middles)] = np.where(middles < levels[1:], middles, levels[:-1])
    return codes, cuts


def _no_categories(n_rows: int) -> np.ndarray:
    return np.empty((0, n_rows), np.int32)


def grow_trees(
    bins: tuple[np.ndarray, np.ndarray],
    labels: np.ndarray,
    trees: int = 1,
    tried: int | None = None,
    price: float = ANY_GAIN,
    fewest: int = 1,
) -> Forest:
    """`grow_forest` for rows whose labels are certain, of which each tree sees all."""
    left_out, prices = np.zeros((trees, len(labels)), bool), np.full(trees, price)
    targets, numbers = np.eye(labels.max() + 1)[labels], _no_categories(len(labels))
    return grow_forest(*bins, numbers, targets, left_out, tried, prices, fewest)


def grow_forest(
    codes: np.ndarray,
    cuts: np.ndarray,
    numbers: np.ndarray,
    targets: np.ndarray,
    left_out: np.ndarray,
    tried: int | None,
    prices: np.ndarray,
    fewest: int = 1,
) -> Forest:
    """A forest for the (rows, K) chances `targets`. `left_out` (trees, rows) flags unseen rows.

    Each node tries `tried` random columns and each category in the (categories, rows) `numbers`.
    With None it tries all columns, and of equals takes the first. It splits if the best of them
    gains its price in nats, and leaves the `fewest` rows or more on each side.
    """
    rng, (trees, n) = np.random.default_rng(1), left_out.shape
    ends = np.cumsum(targets / targets.sum(axis=1, keepdims=True))
    labels = np.searchsorted(ends, np.arange(n) + 0.9998 * rng.random((trees, n)) + 0.0001)
    labels %= targets.shape[1]
    nodes, roots = np.empty((2 * n * trees + trees, 3), np.int32), np.empty(trees, np.int64)
    codes, used = np.ascontiguousarray(codes, np.uint16), 0
    subsets = []
    for tree, price in enumerate(prices):
        roots[tree], rows = used, np.flatnonzero(~left_out[tree])
        sides = np.zeros((2 * n + 1, numbers.max(initial=0) + 1), bool)
        settings = targets.shape[1], tried or 0, price, fewest, rng.integers(1, 2**31 - 1)
        used = _grow(codes, numbers, labels[tree], rows, *settings, nodes, sides, used)
        subsets.append(sides[np.flatnonzero(nodes[roots[tree] : used, 0] >= len(codes))])
    columns, ranks, children = nodes[:used].T.copy()
    by_cut = (columns != LEAF) & (columns < len(codes))
    asked = np.cumsum(columns >= len(codes)) - 1.0
    asked[by_cut] = cuts[columns[by_cut], ranks[by_cut]]
    return Forest(roots, columns, asked, children, np.concatenate(subsets))


def split_gains(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each of the (candidates, rows) `values`, the nats that two cuts say of `labels`."""
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    ranks = np.cumsum(np.diff(ordered, axis=1, prepend=ordered[:, :1]) > 0, axis=1)
    return _gains(ranks, labels[order], np.bincount(labels))


@kernel
def _gains(ranks: np.ndarray, labels: np.ndarray, whole: np.ndarray) -> np.ndarray:
    n, gains = ranks.shape[1], np.empty(len(ranks))
    counts, left, xlogx = np.empty_like(whole), np.empty_like(whole), _xlogx(n)
    for i in range(len(ranks)):
        first, at = _best_cut(ranks[i], labels[i], n, 1, whole, left, xlogx)
        second = 0.0
        for start, stop in ((0, at + 1), (at + 1, n)):
            for k in range(len(counts)):
                counts[k] = 0
            for j in range(start, stop):
                counts[labels[i, j]] += 1
            size = stop - start
            side = _best_cut(ranks[i, start:], labels[i, start:], size, 1, counts, left, xlogx)
            second = max(second, side[0])
        gains[i] = first + second
    return gains


@kernel
def _xlogx(most: int) -> np.ndarray:
    table = np.zeros(most + 1)
    for n in range(1, most + 1):
        table[n] = n * np.log(n)
    return table


@kernel
def _best_cut(
    ranks: np.ndarray,
    labels: np.ndarray,
    n: int,
    fewest: int,
    counts: np.ndarray,
    left: np.ndarray,
    xlogx: np.ndarray,
) -> tuple[float, int]:
    """The information gain of the best cut of n rows in rank order, and the last row before it."""
    for i in range(n):
        left[labels[i]] = 0
    best, at, within = -1.0, 0, 0.0
    for i in range(n - 1):
        k = labels[i]
        within += xlogx[left[k] + 1] - xlogx[left[k]]
        within += xlogx[counts[k] - left[k] - 1] - xlogx[counts[k] - left[k]]
        left[k] += 1
        gain = within + xlogx[n] - xlogx[i + 1] - xlogx[n - i - 1]
        if ranks[i] < ranks[i + 1] and gain > best and fewest <= i + 1 <= n - fewest:
            best, at = gain, i
    return best, at


@kernel
def _grow(
    codes: np.ndarray,
    numbers: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    count: int,
    tried: int,
    price: float,
    fewest: int,
    seed: int,
    nodes: np.ndarray,
    sides: np.ndarray,
    root: int,
) -> int:
    """Write one tree into `nodes`, as (column, rank, child), and return the next free node.

    `sides` gets the subset of each of its nodes that asks about a category.
    """
    np.random.seed(seed)  # noqa: NPY002 (numba's own generator, which is one to a thread)
    n, xlogx = len(rows), _xlogx(len(rows))
    spans, free = np.empty((2 * n + 1, 2), np.int64), root + 1
    counts, left = np.zeros(count, np.int64), np.zeros(count, np.int64)
    ranks, sorted_labels = np.empty(n, np.int64), np.empty(n, np.int64)
    spare = np.empty(n, np.int64)
    starts, columns = np.empty(BINS + 1, np.int64), np.arange(len(codes))
    spans[0, 0], spans[0, 1], node = 0, n, root
    while node < free:
        first, last = spans[node - root]
        counts[:] = 0
        for i in range(first, last):
            counts[labels[rows[i]]] += 1
        size, commonest = last - first, counts.argmax()
        best, column, rank, place, seen = price, LEAF, 0, 0, 0
        may_split = counts[commonest] < size and 2 * fewest <= size
        while may_split and place < len(columns) and (seen < tried or not tried):
            other = np.random.randint(place, len(columns)) if tried else place  # noqa: NPY002
            columns[place], columns[other] = columns[other], columns[place]
            code, place = codes[columns[place]], place + 1
            if _sort(code, labels, rows[first:last], starts, spare, ranks, sorted_labels):
                gain, at = _best_cut(ranks, sorted_labels, size, fewest, counts, left, xlogx)
                seen += 1
                if gain > best + 1e-9:
                    best, column = gain, columns[place - 1]
                    rank = np.random.randint(ranks[at], ranks[at + 1])  # noqa: NPY002
        for category in range(len(numbers) if may_split else 0):
            own, second = rows[first:last], np.empty_like(sides[0])
            gain = best_subset(numbers[category][own], labels[own], counts, second)
            if gain > best + 1e-9:
                best, column = gain, len(codes) + category
                sides[node - root] = second
        nodes[node, 0], nodes[node, 1], nodes[node, 2] = column, rank, commonest
        if column != LEAF:
            nodes[node, 2] = free
            middle = first
            for i in range(first, last):
                if column < len(codes):
                    stays = codes[column, rows[i]] <= rank
                else:
                    stays = not sides[node - root, numbers[column - len(codes), rows[i]]]
                if stays:
                    rows[i], rows[middle] = rows[middle], rows[i]
                    middle += 1
            spans[free - root, 0], spans[free - root, 1] = first, middle
            spans[free - root + 1, 0], spans[free - root + 1, 1] = middle, last
            free += 2
        node += 1
    return free


@kernel
def _sort(
    code: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    spare: np.ndarray,
    ranks: np.ndarray,
    sorted_labels: np.ndarray,
) -> bool:
    """A radix sort of the rows' ranks and labels, by rank. Returns whether the ranks differ."""
    low, high = 2**16, 0
    for row in rows:
        rank: int = np.int64(code[row])  # type: ignore[assignment]  # numba keeps int() unsigned
        low, high = min(low, rank), max(high, rank)
    if low >= high:
        return False
    shift, span = 0, high - low
    if span >= BINS:
        _sort_by_byte(code, rows, low, shift, BINS, starts, spare)
        rows, shift = spare[: len(rows)], 8
    _sort_by_byte(code, rows, low, shift, (span >> shift) + 1, starts, ranks)
    for i in range(len(rows)):
        row = ranks[i]
        ranks[i], sorted_labels[i] = code[row], labels[row]
    return True


@inline_kernel
def _sort_by_byte(
    code: np.ndarray,
    rows: np.ndarray,
    low: int,
    shift: int,
    count: int,
    starts: np.ndarray,
    out: np.ndarray,
) -> None:
    """A stable counting sort of the rows, by a byte of `code` − `low` that is below `count`."""
    for byte in range(count + 1):
        starts[byte] = 0
    for row in rows:
        starts[((code[row] - low) >> shift & 255) + 1] += 1
    for byte in range(count - 1):
        starts[byte + 1] += starts[byte]
    for row in rows:
        byte = (code[row] - low) >> shift & 255
        out[starts[byte]] = row
        starts[byte] += 1


@kernel
def _vote(
    roots: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    children: np.ndarray,
    subsets: np.ndarray,
    values: np.ndarray,
    numbers: np.ndarray,
    voters: np.ndarray,
    votes: np.ndarray,
) -> None:
    """`values` is (columns, rows). Each node parts its rows in one loop that never branches."""
    rows, seconds = np.empty(_STRETCH, np.uint32), np.empty(_STRETCH, np.uint32)
    waiting = np.empty((_STRETCH + 2, 3), np.int64)  # nodes, each with its range of `rows`
    for start in range(0, len(votes), _STRETCH):
        for tree in range(len(roots)):
            size, top = 0, 1
            for i in range(start, min(start + _STRETCH, len(votes))):
                rows[size] = i
                size += voters[tree, i]
            waiting[0, 0], waiting[0, 1], waiting[0, 2] = roots[tree], 0, size
            while top:
                top -= 1
                node, first, last = waiting[top, 0], waiting[top, 1], waiting[top, 2]
                child, column, cut = children[node], columns[node], cuts[node]
                if column == LEAF:
                    for at in range(first, last):
                        votes[rows[at], child] += 1
                    continue
                middle = first
                if column < len(values):
                    for at in range(first, last):
                        row = rows[at]
                        rows[middle] = seconds[at - middle] = row
                        middle += not values[column, row] > cut
                else:
                    for at in range(first, last):
                        row = rows[at]
                        rows[middle] = seconds[at - middle] = row
                        middle += not subsets[int(cut), numbers[column - len(values), row]]
                for at in range(middle, last):
                    rows[at] = seconds[at - middle]
                waiting[top, 0], waiting[top, 1], waiting[top, 2] = child, first, middle
                top += first < middle
                waiting[top, 0], waiting[top, 1], waiting[top, 2] = child + 1, middle, last
                top += middle < last
