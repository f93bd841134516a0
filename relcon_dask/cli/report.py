"""Write one self-contained HTML page about a finished run, or its summary as a workbook."""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.startup import loading


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument(
        "--out",
        default="report.html",
        metavar="FILE",
        help="the file to write; one that ends in .xlsx is a workbook (%(default)s)",
    )


def execute(arguments: argparse.Namespace) -> None:
    with loading():  # to the end, since plotting imports much and leaves little garbage
        from relcon_dask.cli.outputs import check_output, print_written
        from relcon_dask.cli.stores import latest_run
        from relcon_dask.explain.report import Facts, write_report
        from relcon_dask.runs.source import reopened

        run = latest_run(arguments.store)
        check_output(arguments.out, [arguments.store, *run.files])
        write_report(Facts(run, lambda: reopened(run)), arguments.out)
    print_written("Report", arguments.out)
