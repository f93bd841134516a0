"""Where a fit begins: a partition, with its cells matched to the names that examples give."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.guided.experts import Cut, Expert, Trees, floored_log
from relcon_dask.guided.forest import grow_forest
from relcon_dask.guided.fragments import centres, membership
from relcon_dask.guided.likelihood import ODD_ONE_OUT, Evidence
from relcon_dask.guided.partitions import Judge, Partition
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.terms import Terms
from relcon_dask.guided.tree import pairwise_squares

_FULL = 2.5  # rows in the average pile
_RIVALS = 2  # a pile must have been told apart from so many others


class Start(NamedTuple):
    """The segments are the names, in order, and then any cells that have no example."""

    partition: Partition
    expert: Expert
    held_out: np.ndarray  # (named rows, K) the expert's scores, without each row's own example
    seeds: np.ndarray  # (named rows,) the segment that a name or a pile gives each, or −1
    typical: np.ndarray  # a row to stand in for an example, of each of the last segments


def start_from(
    judge: Judge, partition: Partition, given: Evidence, n_clusters: int | None
) -> Start:
    """`given` has the examples: the analyst's, or those that `with_piles` has added to them."""
    sample, named = judge.sample, judge.evidence.named
    labels, cells = partition.of_rows(sample), int(partition.labels.max()) + 1
    view, seeds = sample.view.take(named), np.full(len(named), -1)
    if not len(given.names):
        expert = _expert(sample, partition, np.empty((0, 0), np.float32))
        return Start(partition, expert, expert.scores(view, cells), seeds, np.empty(0, np.int64))

    seeds[np.searchsorted(named, given.examples)] = given.names
    counts = np.zeros((cells, given.n_names))
    np.add.at(counts, (labels[given.examples], given.names), 1)
    new = _unnamed_cells(judge, partition, counts, n_clusters)
    usual = np.pad(counts.sum(axis=0) / counts.sum(), (0, len(new)))
    counts = np.c_[counts, 3 * (np.arange(cells)[:, None] == new)] + usual / 2
    table = (counts / counts.sum(axis=1, keepdims=True)).astype(np.float32)

    around = membership(labels[named], cells).T  # the cells that each named row goes by
    if partition.tree is not None:
        around = view.around @ membership(partition.labels).T
    chances, rows = around @ table, np.flatnonzero(seeds >= 0)
    cell = labels[named[rows]]
    without = counts[cell] - (np.arange(table.shape[1]) == seeds[rows, None])
    change = without / without.sum(axis=1, keepdims=True) - table[cell]
    chances[rows] += sparse.csr_array(around)[rows, cell][:, None] * change
    typical = np.array([typical_row(sample.view.points, labels == each) for each in new], np.int64)
    held_out = floored_log(np.maximum(chances, 0).astype(np.float32))
    return Start(partition, _expert(sample, partition, table), held_out, seeds, typical)


def typical_row(points: np.ndarray, inside: np.ndarray) -> int:
    own = points[inside]
    return int(np.flatnonzero(inside)[((own - own.mean(axis=0)) ** 2).sum(axis=1).argmin()])


def _expert(sample: Sample, partition: Partition, table: np.ndarray) -> Expert:
    if partition.tree is not None:
        return Cut(partition.labels, table)
    # One decision tree says what the rules say.
    labels = table.argmax(axis=1)[partition.labels] if table.size else partition.labels
    width, targets = sample.view.values.shape[1], np.eye(labels.max() + 1)[labels]
    forest = grow_forest(*sample.ranks, targets, None, 1, width, False, -0.5)[0]
    return Trees(**vars(Terms.plain(width)), **vars(forest))


def _unnamed_cells(
    judge: Judge, partition: Partition, counts: np.ndarray, n_clusters: int | None
) -> np.ndarray:
    """The cells with no example that are likelier a segment of their own than part of a named one.

    The prior is Good and Turing's: the share of cells with examples whose name has no other cell.
    A large cell is then unlikely to have escaped examples by luck, and comparisons have their say.
    """
    labels, seen = partition.of_rows(judge.sample), counts.any(axis=1)
    moments = membership(labels, len(counts)) @ judge.row_moments
    share, owner = moments[:, 0], counts.argmax(axis=1)
    empty = np.flatnonzero(~seen & (share > 0))
    novelty = ((np.bincount(owner[seen]) == 1).sum() + 0.5) / (seen.sum() + 1)
    odds = np.log(novelty / (1 - novelty)) + judge.evidence.n_spread * np.log1p(
        share[empty] / share[seen].sum()
    )
    if len(judge.evidence.rows) and len(empty):
        segment = np.where(seen, len(counts) + owner, np.arange(len(counts)))
        nearest = pairwise_squares(centres(moments[empty]), centres(moments[seen])).argmin(axis=1)
        apart = judge.of_rows(segment[labels], partition.reading)
        for i, joined in enumerate(segment[seen][nearest]):
            merged = np.where(segment == empty[i], joined, segment)
            odds[i] += apart - judge.of_rows(merged[labels], partition.reading)
    if n_clusters:
        return np.sort(empty[np.argsort(-odds, kind="stable")[: n_clusters - counts.shape[1]]])
    return empty[odds > 0]


def linked_piles(evidence: Evidence, n_rows: int) -> np.ndarray:
    """A number for each row, shared by rows that answers put together, directly or through others.

    Two piles stay apart if more answers part them than join them, so one slip can't merge them.
    """
    together, apart = evidence.pairs()
    pile = np.arange(n_rows)
    pile[evidence.examples] = n_rows + evidence.names
    for a, b in together:
        low, high = sorted((pile[a], pile[b]))
        if low != high and low < n_rows:
            votes = [
                ((p.min(axis=0) == low) & (p.max(axis=0) == high)).sum()
                for p in (pile[together.T], pile[apart.T])
            ]
            if votes[0] >= votes[1]:
                pile[pile == low] = high
    return pile


def full_piles(evidence: Evidence) -> Evidence | None:
    """`with_piles`, if an interview's comparisons have sorted most of their rows into a few piles.

    A forced pair need not belong together, and picked pairs are too scattered to make piles.
    """
    shown = evidence.kinds >= ODD_ONE_OUT
    if evidence.forced or 2 * shown.sum() <= len(evidence):
        return None
    named, pile = evidence.named, linked_piles(evidence, evidence.named[-1] + 1)
    if len(named) < _FULL * len(np.unique(pile[named])):
        return None
    piles = with_piles(evidence, pile)
    return piles if piles.n_names > 1 else None


def with_piles(evidence: Evidence, pile: np.ndarray, least: int = 2) -> Evidence:
    """The examples, with each pile of `least` rows or more as those of one name, the largest first.

    `pile` is from `linked_piles`. One that hasn't been told apart from others before it may be one
    of them, so it is left out.
    """
    n_rows, named = len(pile), evidence.named
    apart, sizes = pile[evidence.pairs()[1]], np.bincount(pile[named], minlength=n_rows)
    name = np.r_[np.full(n_rows, -1), np.arange(evidence.n_names)]
    count = evidence.n_names
    for each in np.argsort(-sizes[:n_rows], kind="stable")[: (sizes[:n_rows] >= least).sum()]:
        others = name[np.r_[apart[apart[:, 0] == each, 1], apart[apart[:, 1] == each, 0]]]
        if len(set(others) - {-1}) >= min(count, _RIVALS):
            name[each], count = count, count + 1
    rows = named[name[pile[named]] >= 0]
    examples = np.unique(
        np.c_[np.r_[rows, evidence.examples], np.r_[name[pile[rows]], evidence.names]], axis=0
    )
    none = evidence.only(np.zeros(len(evidence), bool))
    return replace(none, examples=examples[:, 0], names=examples[:, 1])
