"""Write one self-contained HTML page about a finished run."""

import argparse
import gc


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument(
        "--out", default="report.html", metavar="FILE", help="the page to write (%(default)s)"
    )


def execute(arguments: argparse.Namespace) -> None:
    gc.disable()  # it would spend a sixth of the time on the imports' objects, which all stay
    try:
        _write(arguments)
    finally:
        gc.freeze()
        gc.enable()


def _write(arguments: argparse.Namespace) -> None:
    from relcon_dask.analysis.report import write_report
    from relcon_dask.cli.outputs import check_output, print_written
    from relcon_dask.results import Run

    run = Run.open(arguments.store)
    check_output(arguments.out, [arguments.store, *run.files])
    write_report(run, arguments.out)
    print_written("Report", arguments.out)
