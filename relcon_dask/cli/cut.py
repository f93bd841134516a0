"""Write a finished run's labels for another number of clusters. The store does not change."""

import argparse

from relcon_dask.cli.display import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--n-clusters", type=int, required=True, metavar="K")
    parser.add_argument("--labels", required=True, metavar="FILE", help="the CSV file to write")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_output, print_written
    from relcon_dask.cli.stores import latest_run
    from relcon_dask.runs.levels import cut
    from relcon_dask.tables import write_labels

    run = latest_run(arguments.store)
    check_output(arguments.labels, [arguments.store, *run.files])
    labels = cut(run, arguments.n_clusters)
    write_labels(arguments.labels, run.table(labels))
    print(summary(labels))
    print_written("Labels", arguments.labels)
