"""Write a finished run's labels for another number of segments. The store does not change."""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.display import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument(
        "--n-clusters", type=int, required=True, metavar="K", help="how many segments"
    )
    options.add_labels(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import print_written
    from relcon_dask.cli.stores import latest_run
    from relcon_dask.export.labels import check_destination, write_run_labels
    from relcon_dask.runs.levels import cut

    run = latest_run(arguments.store)
    check_destination(arguments.labels, [arguments.store, *run.files], arguments.replace)
    labels = cut(run, arguments.n_clusters)
    write_run_labels(run, arguments.labels, arguments.replace, run.table(labels))
    print(summary(labels))
    print_written("Labels", arguments.labels)
