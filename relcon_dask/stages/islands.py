"""Guided: a pass that samples far rows, so that the pool has small groups too."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.islands import find_islands
from relcon_dask.guided.layout import Layout
from relcon_dask.guided.sensitivity import Chart
from relcon_dask.numerics.rows import Rows, stacked
from relcon_dask.stages.data import Reread, Scan, unchanged
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.work import Context

_FAR_ROWS, _FAR_CELLS = 2000, 2**23  # the most that the pass is expected to sample
_ISLANDERS = 12  # the rows that the pool should have of each island


class _Far(NamedTuple):
    """The distinct rows that one block gives to the sample."""

    hashes: np.ndarray
    rows: np.ndarray
    counts: np.ndarray
    values: Rows


def search(context: Context, source: Scan, random: Pool, layout: Layout) -> Pool:
    """The pool of `random` rows, with the table's islands and enough rows of each.

    A row is sampled if its hash, as a fraction, is below its sensitivity times a rate.
    """
    if (chart := Chart.of(random.values, layout)) is None:
        return random
    z, last_random = chart.standardised(random.values), source.drawn.hashes[-1]
    is_whole = random.counts.sum() == source.bounds[-1]
    random_rate = 1.0 if is_whole else last_random / 2.0**64
    width = random.values.size / len(random)  # of a sparse matrix, its entries
    expected = min(_FAR_ROWS, _FAR_CELLS / width)
    rate = expected * random_rate / (chart.sensitivities(z).sum() + len(z))

    far = Pool(random.rows[:0], random.counts[:0], random.values[:0], 0)
    if not is_whole:
        far = _far_rows(context, source, chart, rate, last_random)
        # A much repeated row is among the random ones already.
        new = np.flatnonzero(~np.isin(far.rows, random.rows))
        far = Pool(far.rows[new], far.counts[new], far.values[new], 0)
        z = np.r_[z, chart.standardised(far.values)]
    rows, counts = np.r_[random.rows, far.rows], np.r_[random.counts, far.counts]
    chances = np.clip(rate * chart.sensitivities(z), random_rate, 1)
    repeated = np.flatnonzero(~np.isin(random.rows, source.drawn.rows))
    chances[repeated] = random_rate  # by which their counts have been scaled
    sizes = counts / chances
    islands = find_islands(chart, z, sizes / sizes.sum())
    if not len(islands):
        return random

    island = np.r_[islands.of(random.values), islands.of(far.values)]
    kept, weights = np.arange(len(rows)) < len(random), np.ones(len(islands))
    for number in range(len(islands)):
        own = np.flatnonzero(island == number)
        kept[own[:_ISLANDERS]] = True
        weights[number] = random_rate * sizes[own].sum() / max(counts[own[kept[own]]].sum(), 1)
    added = np.flatnonzero(kept[len(random) :])
    return replace(
        random,
        rows=rows[kept],
        counts=counts[kept],
        values=stacked([random.values, far.values[added]]),
        islands=islands,
        n_islanders=len(added),
        island_weights=weights,
    )


def _far_rows(
    context: Context, source: Scan, chart: Chart, rate: float, last_random: np.uint64
) -> Pool:
    """Distinct ones, in the order of their hashes."""
    arguments = [(each, chart, rate, last_random) for each in source.rereads()]
    found: list[_Far] = context.map("sample", _far_in_block, arguments)
    hashes = np.concatenate([each.hashes for each in found])
    _, first, same = np.unique(hashes, return_index=True, return_inverse=True)
    counts = np.bincount(same, np.concatenate([each.counts for each in found]))
    return Pool(
        rows=np.concatenate([each.rows for each in found])[first],
        counts=counts.astype(np.int64),
        values=stacked([each.values for each in found])[first].astype(np.float64),
        n_random=0,
    )


def _far_in_block(reread: Reread, chart: Chart, rate: float, last_random: np.uint64) -> _Far:
    block, hashes = unchanged(reread)
    chances = rate * chart.sensitivities(chart.standardised(block))
    far = np.flatnonzero((hashes > last_random) & (hashes / 2.0**64 < chances))
    hashes, first, counts = np.unique(hashes[far], return_index=True, return_counts=True)
    return _Far(hashes, reread.start + far[first], counts, block[far[first]])
