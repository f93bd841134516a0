"""Pointing out the groups that are new since the previous run, or have grown fast."""

import numpy as np
from scipy import sparse

from relcon_dask.answers.cells import translated
from relcon_dask.notes import growth_notes, rows_in_common
from relcon_dask.numerics.growth import EarlierRows, remaining_rows
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.stages.labels import Labeller
from relcon_dask.stages.numbering import NEW_ROW
from relcon_dask.tables.encoding import loose


def with_growth(run: Run, previous: Run | None) -> Run:
    """A run that has just finished, with notes on what has grown. Its store gets them too."""
    earlier = None if previous is None else _labelled_afresh(previous, run)
    if notes := growth_notes(run, earlier or rows_in_common(run)):
        run.record["growth"], run.record["notes"] = notes, run.notes + notes
        run.store.record_run(run.record)
    for note in notes:
        current_progress().note(note)
    return run


def _labelled_afresh(previous: Run, run: Run) -> EarlierRows | None:
    """The previous run's sampled rows, by this one's model. None if they lack a column of it."""
    old, new = previous.encoding, run.encoding
    if "model" not in run or not set(map(loose, new.columns)) <= set(map(loose, old.columns)):
        return None
    pool = previous.unfilled_pool().random()
    cells = translated(sparse.csr_array(pool.values), old, new, dense=not run.shape.is_sparse)
    label = Labeller(run.geometry, run["model"])
    segments = label(new.fill(cells) if run.settings.fills_blanks else cells)[0].segments
    after = run["labels"]["numbers"].read()[segments]
    before = previous.labels[pool.rows]
    known = previous.labels[previous.labels != NEW_ROW]  # only its sample's, if it was not finished
    sizes = np.bincount(known + 1)[1:] * previous.n_rows // len(known)
    return remaining_rows(before.repeat(pool.counts), after.repeat(pool.counts), sizes)
