"""The table that a store was last run on, for the commands that take just the store."""

import shlex

from relcon_dask.cli.job import check_table
from relcon_dask.databases import check_stored_source
from relcon_dask.errors import InputError
from relcon_dask.locations import without_secrets
from relcon_dask.results import Run
from relcon_dask.store import Store


def last_table(store: str, then: str = "") -> str:
    """The file or the database's table, if it is still there. `then` ends any error."""
    name = without_secrets(store)
    again = f"Give the table again: relcon ask DATA --store {shlex.quote(name)}{then}"
    if not Store.check_place(store):
        raise InputError(f"There is no relcon-dask store at {name}, or it was never begun. {again}")
    if (run := Run.last_in(Store.open(store))) is None:
        raise InputError(f"The first start on {name} did not get as far as a question. {again}")
    # A job file could name any database, so a store may not pass one off as its table.
    if run.table_file is None or run.table_file.lower().endswith(".toml"):
        raise InputError(f"The run in {name} was not on a file. {again}")
    try:
        check_stored_source(run.table_file)
        check_table(run.table_file)
    except InputError as error:
        raise InputError(f"{error} Your answers are kept. {again}") from None
    return run.table_file
