"""Write a run's labels, answers, report, rules and model file into a folder.

If the store's interview has answers that its last run lacks, every row is labelled afresh first.
"""

import argparse

from relcon_dask.cli import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("--out", required=True, metavar="FOLDER", help="where to write the files")
    parser.add_argument(
        "--only",
        action="append",
        metavar="FILE",
        help="write just this file, such as rules.sql (may be repeated)",
    )
    options.add_options(parser, "cluster", options.CLUSTER)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import check_writable
    from relcon_dask.cli.working import flagged_cluster, working_on
    from relcon_dask.estimator import RelCon, run_of
    from relcon_dask.results_folder import targets

    cluster = flagged_cluster(arguments)
    model = RelCon.load(arguments.store)
    run = run_of(model)
    for path in targets(run, arguments.out, arguments.only).values():
        check_writable(path.name)
    with working_on(cluster):
        print(*model.export(arguments.out, arguments.only), sep="\n")
