"""Write a finished run's labels for another number of clusters. The store does not change."""

import argparse

from relcon_dask.cli.run import summary


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--n-clusters", type=int, required=True, metavar="K")
    parser.add_argument("--labels", required=True, metavar="FILE", help="the CSV file to write")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_apart, check_writable
    from relcon_dask.estimator import RelCon
    from relcon_dask.inputs import write_labels
    from relcon_dask.results import Run

    check_apart([arguments.labels], [arguments.store])
    check_writable(arguments.labels)
    labels = RelCon.load(arguments.store).cut(arguments.n_clusters)
    write_labels(arguments.labels, Run.open(arguments.store).table(labels))
    print(summary(labels))
