"""Guided: a pass that samples far rows, so that the pool has small groups too."""

from dataclasses import replace
from typing import Any

import numpy as np

from relcon_dask.guided.islands import Chart, find_islands
from relcon_dask.guided.layout import Layout
from relcon_dask.numerics.rows import Rows, stacked
from relcon_dask.stages.data import Scan, unchanged
from relcon_dask.stages.sample import Pool
from relcon_dask.stages.work import Context

_FAR_ROWS, _FAR_CELLS = 2000, 2**23  # to expect, at most
_ISLANDERS = 12  # the rows that the pool should have of each island


def with_islands(context: Context, source: Scan, random: Pool, layout: Layout) -> Pool:
    """A row is sampled if its hash, as a fraction, is below its sensitivity times a rate."""
    if (chart := Chart.of(random.values, layout)) is None:
        return random
    z, n_rows = chart.standardised(random.values), int(source.bounds[-1])
    rows, counts, values = random.rows, random.counts, random.values
    is_whole = counts.sum() == n_rows
    random_rate = 1.0 if is_whole else source.drawn.hashes[-1] / 2.0**64
    expected = min(
        _FAR_ROWS, _FAR_CELLS / values.shape[1] if isinstance(values, np.ndarray) else np.inf
    )
    rate = expected * random_rate / (chart.sensitivities(z).sum() + len(z))
    if not is_whole:
        items = [(reread, chart, rate, source.drawn.hashes[-1]) for reread in source.rereads()]
        hashes, far_rows, far = zip(*context.map("sample", _far_rows, items), strict=True)
        _, first, copies = np.unique(np.concatenate(hashes), return_index=True, return_counts=True)
        rows, counts = np.r_[rows, np.concatenate(far_rows)[first]], np.r_[counts, copies]
        values = stacked(far)[first].astype(np.float64)
        z = np.r_[z, chart.standardised(values)]
    sizes = counts / np.clip(rate * chart.sensitivities(z), random_rate, 1)
    islands = find_islands(chart, z, sizes / sizes.sum())
    if not len(islands):
        return random

    island = (
        islands.of(random.values)
        if is_whole
        else np.r_[islands.of(random.values), islands.of(values)]
    )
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
        values=stacked([random.values, values[added]]),
        islands=islands,
        n_islanders=len(added),
        island_weights=weights,
    )


def _far_rows(
    reread: Any, chart: Chart, rate: float, last_random: np.uint64
) -> tuple[np.ndarray, np.ndarray, Rows]:
    block, hashes = unchanged(reread)
    chances = rate * chart.sensitivities(chart.standardised(block))
    far = np.flatnonzero((hashes > last_random) & (hashes / 2.0**64 < chances))
    return hashes[far], reread[0] + far, block[far]
