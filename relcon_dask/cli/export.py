"""Write a run's labels, answers, report, summary, rules and model file into a folder.

With --labels, the labels go to a file of their own, or to a table of a database.

If the store's interview has answers that its last run lacks, every row is labelled afresh first.
"""

import argparse

from relcon_dask.cli import options
from relcon_dask.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument("--out", metavar="FOLDER", help="where to write the files")
    parser.add_argument(
        "--only",
        action="append",
        metavar="FILE",
        help="write just this file, such as rules.sql (may be repeated)",
    )
    parser.add_argument(
        "--dialect",
        metavar="NAME",
        help="the database that the SQL is for, such as postgres, mysql or bigquery; by default"
        " DuckDB and SQLite",
    )
    parser.add_argument(
        "--table", metavar="NAME", help="also write view.sql, a view of this table of your database"
    )
    options.add_labels(parser, required=False)
    options.add_cluster(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import print_written
    from relcon_dask.cli.working import flagged_cluster, working_on
    from relcon_dask.estimator import RelCon, run_of
    from relcon_dask.explain.rules import checked_dialect
    from relcon_dask.locations import check_writable
    from relcon_dask.results_folder import targets

    about_files = arguments.only or arguments.dialect or arguments.table
    if arguments.out is None and (about_files or arguments.labels is None):
        raise InputError("Give --out FOLDER for the files, or just --labels DEST for the labels.")
    cluster = flagged_cluster(arguments)
    model = RelCon.load(arguments.store)
    if arguments.out is not None:
        checked_dialect(arguments.dialect)
        for path in targets(run_of(model), arguments.out, arguments.only, arguments.table).values():
            check_writable(path.name)
    with working_on(cluster):
        if arguments.labels is not None:
            model.write_labels(arguments.labels, replace=arguments.replace)
            print_written("Labels", arguments.labels)
        if arguments.out is not None:
            paths = model.export(
                arguments.out, arguments.only, dialect=arguments.dialect, table=arguments.table
            )
            print(*paths, sep="\n")
