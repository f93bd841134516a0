"""Answers that cannot all be true, whatever the data.

"a is closer to b than to c" asserts d(a, b) < d(a, c) and nothing else: it leaves b free to be
closer still to c. "c is the odd one out" also asserts d(a, b) < d(b, c). Any order of the pairs is
that of some metric, so triplets conflict exactly when their inequalities form a cycle. (Asking for
one hierarchy that fits them all, as Aho's test does, would reject true answers about a line.)
"""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

# For each node, the nodes that it leads to, and the answers that say so.
Steps = dict[int, dict[int, list[int]]]


def conflicts(
    triplets: np.ndarray, odd: np.ndarray, must_link: np.ndarray, cannot_link: np.ndarray
) -> Iterator[tuple[int, list[int]]]:
    """Each cyclic triplet and each chained cannot-link, with the other answers that defeat it.

    Answers are numbered through the triplets, the must-links and the cannot-links. `odd` marks the
    odd-one-out triplets. The others are those of a shortest cycle, or chain of must-links.
    """
    yield from _cycles(triplets, odd)
    yield from _chains(must_link, cannot_link, len(triplets))


def _cycles(triplets: np.ndarray, odd: np.ndarray) -> Iterator[tuple[int, list[int]]]:
    answer = np.r_[np.arange(len(triplets)), np.flatnonzero(odd)]
    if not len(answer):
        return
    anchored = np.vstack([triplets, triplets[odd][:, [1, 0, 2]]])
    pairs = np.sort(np.vstack([anchored[:, [0, 1]], anchored[:, [0, 2]]]), axis=1)
    ends = np.unique(pairs, axis=0, return_inverse=True)[1].reshape(2, -1)
    group = _components(ends, "strong")[ends]
    cyclic = np.flatnonzero(group[0] == group[1])
    cyclic = cyclic[np.argsort(answer[cyclic], kind="stable")]
    edges = np.c_[ends.T, answer][cyclic].tolist()
    longer, shorter = _steps(edges), _steps([[far, near, number] for near, far, number in edges])
    for near, far, number in edges:
        yield number, _path(far, near, longer, shorter)


def _chains(must: np.ndarray, cannot: np.ndarray, first: int) -> Iterator[tuple[int, list[int]]]:
    if not len(must) or not len(cannot):
        return
    ends = np.unique(np.vstack([must, cannot]), return_inverse=True)[1].reshape(-1, 2)
    group = _components(ends[: len(must)].T, "weak", ends.max() + 1)
    links = [[p, q, first + i] for i, (p, q) in enumerate(ends[: len(must)].tolist())]
    steps = _steps(links + [[q, p, number] for p, q, number in links])
    for i, (p, q) in enumerate(ends[len(must) :].tolist()):
        if group[p] == group[q]:
            yield first + len(must) + i, _path(p, q, steps, steps)


def _components(ends: np.ndarray, connection: str, size: int | None = None) -> np.ndarray:
    size = size or int(ends.max()) + 1
    graph = sparse.csr_matrix((np.ones(ends.shape[1]), tuple(ends)), (size, size))
    return connected_components(graph, connection=connection)[1]


def _steps(edges: list[list[int]]) -> Steps:
    steps: Steps = defaultdict(dict)
    for start, end, number in edges:
        steps[start].setdefault(end, []).append(number)
    return steps


def _path(start: int, end: int, forward: Steps, backward: Steps) -> list[int]:
    """The answers along a shortest path, which must exist. It is searched for from both ends."""
    trails: list[dict[int, list[int]]] = [{start: []}, {end: []}]
    fronts, steps = [[start], [end]], [forward, backward]
    while True:
        side = 1 if len(fronts[1]) < len(fronts[0]) else 0
        own, other, reached = trails[side], trails[1 - side], []
        for node in fronts[side]:
            for following, answers in steps[side][node].items():
                if following in other:
                    return sorted({*own[node], *answers, *other[following]})
                if following not in own:
                    own[following] = own[node] + answers
                    reached.append(following)
        fronts[side] = reached
