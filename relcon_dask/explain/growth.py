"""Pointing out the segments that are new since the previous run, or have grown fast."""

from typing import NamedTuple

import numpy as np

from relcon_dask.notes import growth_notes, rows_in_common
from relcon_dask.numerics.growth import EarlierRows, remaining_rows
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.runs.predict import labels_across
from relcon_dask.stages.pool import Pool
from relcon_dask.tables.encoding import Encoding


class Baseline(NamedTuple):
    """What a later run is compared with. It needs no store, since a refresh replaces the run."""

    encoding: Encoding
    pool: Pool
    labels: np.ndarray  # of the pool's rows
    sizes: np.ndarray  # of the segments

    @classmethod
    def of(cls, run: Run) -> "Baseline":
        pool = run.unfilled_pool().drawn()
        labels = run.labels[pool.rows]
        if run.has_all_labels:
            sizes = np.bincount(run.labels + 1)[1:]
        else:
            sizes = np.bincount(labels + 1, pool.weights)[1:] * run.n_rows / pool.weights.sum()
        return cls(run.encoding, pool, labels, sizes)


def with_growth(run: Run, baseline: Baseline | None) -> Run:
    """A run that has just finished, with notes on what has grown. Its store gets them too."""
    earlier = None if baseline is None else _labelled_afresh(baseline, run)
    if notes := growth_notes(run, earlier or rows_in_common(run)):
        run.record["growth"] = notes
        run.record["notes"] = run.notes + notes
        run.store.record_run(run.record)
    for note in notes:
        current_progress().note(note)
    return run


def _labelled_afresh(baseline: Baseline, run: Run) -> EarlierRows | None:
    """The previous run's sampled rows, by this one's model. None if it can't read them.

    A random sample says little of a segment as small as an island. But the previous run looked for
    those among all its rows, so such a segment had no more than that run's islands give it.
    """
    encoding, pool, before, sizes = baseline
    if (after := labels_across(run, pool.values, encoding)) is None:
        return None
    copies = np.arange(len(pool)).repeat(pool.counts)
    weights = (pool.weights / pool.counts)[copies]
    earlier = remaining_rows(before[copies], after[copies], sizes, weights)
    of_islands, numbers = run["model"]["island_segments"].read(), run["labels"]["numbers"].read()
    counted = np.setdiff1d(numbers[of_islands[of_islands >= 0]], after[pool.island < 0])
    return earlier._replace(counted=counted.tolist())
