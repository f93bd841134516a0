"""The run that a command shows."""

from relcon_dask.results import Run


def latest_run(store: str) -> Run:
    """The store's last, with the answers that its interview has had since."""
    run = Run.open(store)
    if (journal := run.later_journal()) is None:
        return run
    from relcon_dask.interview.unfinished import Unfinished  # slow to import

    return Unfinished(run, journal).latest
