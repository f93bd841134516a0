"""The odd-one-out questions whose answers would do most to settle a committee's differences.

Each member foretells each candidate's answer. A question is worth the agreement that two members,
drawn by weight, can expect to gain once it is answered. Questions are (a, b, c) in
ascending order.
"""

from itertools import combinations

import numpy as np

from relcon_dask.numerics.committee import Committee, agreement
from relcon_dask.numerics.guided.likelihood import side_lengths
from relcon_dask.numerics.guided.tree import centre_distances

CANDIDATES = 3500
DRAWS = 4  # labellings per member: its own, and those in which rows take a neighbour's label
WORLDS = 12  # imagined analysts, whose answers to the questions so far guide the next choice
SLIPS = 0.15  # how often an answer is expected to be random
LEARNING = 0.5  # what an answer counts for: it takes several to outweigh a good shape
_FEW = 5
_AXES = 8


def choose(committee: Committee, asked: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` questions that are not among `asked`, the most useful first.

    Every second is only the best of a few random ones. Pointed questions alone would teach the
    metric nothing about distant rows, and would never find a grouping that no member holds.
    """
    rng, size = np.random.default_rng(len(asked)), committee.labels.shape[1]
    weights, places = committee.weights.astype(np.float32), _places(committee)
    questions, chances, n_random = _shortlist(committee, places, asked, count, rng)

    uses, chosen = np.bincount(asked.ravel(), minlength=size), list[int]()
    truths = np.searchsorted(np.cumsum(weights), (np.arange(WORLDS) + 0.5) / WORLDS)
    beliefs = np.tile(weights, (WORLDS, 1))
    for turn in range(min(count, len(questions))):
        # One wrongly placed row would spoil every answer that names it.
        worth = _gains(chances, beliefs, places) / (2 + uses[questions].sum(axis=1))
        if turn % 2 and n_random:
            worth[rng.integers(n_random, size=_FEW)] += 1 + worth.max()
        worth[chosen] = -np.inf
        chosen.append(pick := int(worth.argmax()))
        uses[questions[pick]] += 1
        said = (rng.random((WORLDS, 1)) > chances[truths, :2, pick].cumsum(axis=1)).sum(axis=1)
        beliefs = beliefs * chances[:, said, pick].T ** LEARNING + 1e-20
        beliefs /= beliefs.sum(axis=1, keepdims=True)
    return questions[chosen]


def _shortlist(
    committee: Committee,
    places: np.ndarray,
    asked: np.ndarray,
    count: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray, int]:
    """Random and pointed questions, and variants of the best; chances; how many are random."""
    size, weights = committee.labels.shape[1], committee.weights.astype(np.float32)
    random = _fresh(rng.integers(size, size=(CANDIDATES // 5 + 2 * count, 3)), asked)
    pointed = _fresh(_pointed(committee.views[0].plain, rng), np.r_[asked, random])
    first = np.r_[random, pointed]
    chances = _foretell(committee, first, rng)
    best = first[np.argsort(-_gains(chances, weights[None], places))[:200]]
    variants = _fresh(_variants(best, size, rng), np.r_[asked, first])
    chances = np.concatenate([chances, _foretell(committee, variants, rng)], axis=2)
    return np.r_[first, variants], chances, len(random)


def _places(committee: Committee) -> np.ndarray:
    """(members, axes) points whose squared distances are about twice the members' disagreement."""
    labels, weights = committee.labels, committee.weights
    table = np.ones((len(labels), len(labels)))
    for i, j in combinations(range(len(labels)), 2):
        table[i, j] = table[j, i] = agreement(labels[i], labels[j])
    mean, root = table @ weights, np.sqrt(weights)[:, None]
    values, axes = np.linalg.eigh(root * (table - mean - mean[:, None] + weights @ mean) * root.T)
    return (axes * np.sqrt(values.clip(0)) / root)[:, -_AXES:].astype(np.float32)


def _gains(chances: np.ndarray, beliefs: np.ndarray, places: np.ndarray) -> np.ndarray:
    """(Q,) how far, squared, the answer is expected to move the beliefs' mean place."""
    flat = chances.reshape(len(chances), -1)
    pulls = beliefs[:, None] * (places.T - (beliefs @ places)[:, :, None])
    moves = (pulls.reshape(-1, len(flat)) @ flat).reshape(*pulls.shape[:2], -1)
    squares = np.einsum("wrq,wrq->wq", moves, moves) / (beliefs @ flat)
    return squares.mean(axis=0).reshape(3, -1).sum(axis=0)


def _pointed(points: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A row, another at any range from it, and a third farther off. Of few rows, every three."""
    size, count = len(points), CANDIDATES
    if size**3 <= 6 * count:
        return np.array(list(combinations(range(size), 3)))
    anchors = rng.permutation(size)[:500]
    order = np.argsort((points**2).sum(axis=1) - 2 * points[anchors] @ points.T, axis=1)
    near = np.exp(rng.uniform(np.log(min(8, size / 8)), np.log(size - 1), count))
    far = near * np.exp(rng.uniform(0, 2, count))
    far = np.where((far >= size) | (rng.random(count) < 0.5), rng.uniform(near, size), far)
    which = rng.integers(len(anchors), size=count)
    return np.c_[anchors[which], order[which, near.astype(int)], order[which, far.astype(int)]]


def _variants(questions: np.ndarray, size: int, rng: np.random.Generator) -> np.ndarray:
    """Ten copies of each question, with one row exchanged for any other."""
    copies = np.repeat(questions, 10, axis=0)
    at = np.arange(len(copies)), rng.integers(3, size=len(copies))
    copies[at] = rng.integers(size, size=len(copies))
    return copies


def _fresh(questions: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Once each, those that name three different rows and are not `known` in any order."""
    unique, first = np.unique(np.sort(np.r_[known, questions]), axis=0, return_index=True)
    return unique[(first >= len(known)) & (np.diff(unique) > 0).all(axis=1)]


def _foretell(committee: Committee, questions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(members, 3, Q) the chance that a, b or c is named the odd one out.

    The analyst pairs the rows whose clusters are closest, or of one cluster the closest rows.
    """
    chances = np.empty((len(committee.labels), 3, len(questions)), np.float32)
    for view, (plain, near) in enumerate(committee.views):
        detail = 1e-3 * side_lengths(plain, questions)[::-1, None].astype(np.float32) + 1e-20
        draws = near[np.arange(len(near)), rng.integers(near.shape[1], size=(DRAWS, len(near)))]
        draws[0] = np.arange(len(near))
        stand_ins = draws[:, questions.T].swapaxes(0, 1)
        for member in np.flatnonzero(committee.view_of == view):
            labels = committee.labels[member]
            inside = labels == np.arange(labels.max() + 1)[:, None]
            centres = inside @ plain / inside.sum(axis=1, keepdims=True).clip(1)
            between, (a, b, c) = centre_distances(centres).astype(np.float32), labels[stand_ins]
            seen = np.stack([between[b, c], between[a, c], between[a, b]]) + detail
            odds = (seen.min(axis=0) / seen) ** 3
            each = (1 - SLIPS) * odds / odds.sum(axis=0) + SLIPS / 3
            chances[member] = each.mean(axis=1)
    return chances
