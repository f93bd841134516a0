"""Write the questions whose answers would help most, as a sheet to fill in."""

import argparse
import shlex

from relcon_dask.cli import options
from relcon_dask.errors import InputError
from relcon_dask.wording import count, listed

_INSTRUCTIONS = {
    "name": "Under segment, put a name for the row's segment",
    "same": "Under same, put yes if the two rows belong in one segment, no if they don't",
    "odd_one_out": 'Under odd, put the letter of the odd one out (a, b or c), "all alike", "all'
    ' different"',
}
_NAMES = 30  # that are listed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument("-n", type=int, default=10, help="how many questions (%(default)s)")
    parser.add_argument("--out", required=True, metavar="FILE", help="the new CSV file to write")
    parser.add_argument(
        "--kind",
        choices=list(_INSTRUCTIONS),
        default="odd_one_out",
        help="name a row, say if two are the same, or pick the odd one out (the default)",
    )
    parser.add_argument("--by", metavar="NAME", help="who will answer; others get other questions")
    parser.add_argument(
        "--show",
        nargs="+",
        action="extend",
        metavar="COLUMN",
        help="the columns to show, clustered or not; by default the ten most telling",
    )
    parser.add_argument(
        "--decimal",
        choices=[".", ","],
        metavar="CHAR",
        help="the sheet's decimal mark, a point by default; with a comma, ; separates cells",
    )


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_output
    from relcon_dask.interview.suggest import suggest
    from relcon_dask.interview.unfinished import Unfinished
    from relcon_dask.locations import Location, without_secrets
    from relcon_dask.results import Run
    from relcon_dask.tables import write_sheet

    run, show = Run.open(arguments.store), arguments.show
    check_output(arguments.out, [arguments.store])
    out = Location.of(arguments.out)
    with out.explained("write"):
        files, path = out.resolve()
        if files.isfile(path) and files.size(path):
            raise InputError(f"{out.name} exists, and may hold answers. Name a new file.")
    if show and len(show) == 1 and show[0] not in run.encoding.source_columns:
        show = show[0].split(",")
    standing, kind = (Unfinished.of(run) or run).standing, arguments.kind
    sheet = suggest(run, standing, arguments.n, show, kind=kind, by=arguments.by)
    write_sheet(arguments.out, sheet, arguments.decimal or ".")
    questions = count(len(sheet), "question")
    print(f"{questions} in {out.name}. {_INSTRUCTIONS[kind]}, or ? if you don't know.")
    if kind == "name" and standing.peoples_names:
        print(f"The names so far: {listed(standing.peoples_names, _NAMES)}.")
    if run.decimal == "," and not arguments.decimal:
        print(
            "The table has decimal commas and this sheet has points, which a spreadsheet set up for"
            " commas misreads. For one of those, write it with --decimal ,"
        )
    if run.is_guided:
        print(f"Then: {shlex.join(['relcon', 'tell', without_secrets(arguments.store), out.name])}")
    else:
        print(f"Then repeat the last run's command, keep its answers, and add --answers {out.name}")
