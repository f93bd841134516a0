"""Starting an interview, or taking one up where its store left off."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from relcon_dask import driver
from relcon_dask.analysis.previous import fit_after
from relcon_dask.analysis.source import has_rows_of
from relcon_dask.inputs import Origins, Table
from relcon_dask.interview.interview import Interview
from relcon_dask.interview.log import Log, add_up, origins_only, stored_steps
from relcon_dask.manners import is_from_this_interview
from relcon_dask.numerics.rows import row_hashes
from relcon_dask.params import Answers
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.store import Store, fingerprint

_CHECKED_ROWS = 256


def open_interview(
    table: Table,
    parameters: dict[str, Any],
    kinds: list[str],
    previous: Run | None,
    adopt: Callable[[Run], Any],
) -> Interview:
    """It starts from the answers of the store's run on these rows, or else of `previous`."""
    location = parameters["store"]
    store = None if location is None else Store.create(location)
    head = row_hashes(table.blocks(_CHECKED_ROWS)[0].data.compute())[:, 0]
    log = Log(store, fingerprint(table.n_rows, head[:16] if table.ids is None else table.ids))
    last = Run(store, record) if store and (record := store.run_record()) else None
    if last is not None and not _same_rows(last, table):
        last = None

    def refit(answers: Answers, origins: Origins, after: Run | None, given: list[str]) -> Run:
        numbers, progress = None, current_progress()
        if after is not None and "before" in after["labels"]:
            numbers = after["labels"]["before"].read(), after["labels"]["sizes_before"].read()
        return driver.fit(
            table, answers, origins, parameters, progress, after, None, numbers, given
        )

    if last is not None:
        run = refit(last.answers, last.origins, last, [])
    elif previous is not None:
        run = fit_after(previous, table, Answers(), Origins(), parameters, current_progress())
    else:
        run = refit(Answers(), Origins(), None, [])
    kept = np.array([not is_from_this_interview(place) for place in run.origins.places], bool)
    earlier = run.answers.only(kept), replace(origins_only(run.origins, kept), notes=[])

    def finish(answers: Answers, origins: Origins) -> Any:
        return adopt(refit(answers, origins, run, run.notes))

    return Interview(table, run, log, earlier, kinds, finish)


def _same_rows(run: Run, table: Table) -> bool:
    if run.ids is not None and table.ids is not None:
        return run.ids.equals(table.ids)
    return has_rows_of(run, table)


def is_unfinished(run: Run) -> bool:
    """Whether the interview in the run's store has moved on since the run."""
    answers, origins = add_up(stored_steps(run.store), Answers(), Origins())
    own = np.array([is_from_this_interview(place) for place in run.origins.places], bool)
    had = run.answers.only(own)
    same = np.array_equal(answers.padded(), had.padded()) and list(answers.names) == list(had.names)
    return not same or origins.places != origins_only(run.origins, own).places
