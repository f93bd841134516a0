"""Add the answers of filled-in question sheets to a store.

Telling a sheet again adds only the lines that are new or corrected.
"""

import argparse
from typing import TYPE_CHECKING

from relcon_dask.cli import options
from relcon_dask.errors import InputError
from relcon_dask.wording import count

if TYPE_CHECKING:
    from relcon_dask.interview.telling import Told

_WITHOUT_TABLE = (
    "\nThen tell the sheet again. In Python: RelCon.load(STORE).interview(X).tell_sheet(SHEET)"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument(
        "sheets", nargs="+", metavar="SHEET", help="a question sheet, or any file of answers"
    )
    parser.add_argument("--by", metavar="NAME", help="who answered, where a sheet doesn't say")
    options.add_cluster(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.last_table import last_table
    from relcon_dask.cli.working import flagged_cluster, working_on
    from relcon_dask.estimator import RelCon, read_inputs
    from relcon_dask.interview.authors import checked_author
    from relcon_dask.interview.telling import read_sheets
    from relcon_dask.locations import Location
    from relcon_dask.results import Run

    by, run = checked_author(arguments.by), Run.open(arguments.store)
    if not run.is_guided:
        raise InputError(
            "The store's last run used method=\"paper\", which has no interview. Repeat that run's"
            " command, and add --answers SHEET for each sheet so far."
        )
    data = last_table(arguments.store, then=_WITHOUT_TABLE)
    for sheet in arguments.sheets:
        Location.of(sheet).check_exists()
    model = RelCon(**run.parameters).set_params(store=arguments.store)
    with working_on(flagged_cluster(arguments)):
        table = read_inputs(model, data, None)[0]
        read_sheets(arguments.sheets, table)  # first, since an interview follows a changed table
        interview = model.interview(table)
        told = interview.tell_sheet(arguments.sheets, by)
        last = Run.open(arguments.store)
        if last.later_journal() is None and len(interview.answers()) > len(last.standing):
            interview.finish()  # a later run set its answers aside, and no step has come since
    print(_in_words(told))


def _in_words(told: "Told") -> str:
    text = f"Took {count(told.taken, 'answer')}; {told.skipped:,} skipped, {told.blank:,} blank."
    if told.repeated:
        text += f" Told before, and not counted again: {told.repeated:,}."
    if told.left_out:
        text += f" Left out: {told.left_out:,}."
    return text
