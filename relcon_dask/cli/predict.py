"""Give new rows the segments of a finished run. The store does not change."""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.display import summary
from relcon_dask.wording import count

_READING = [
    *(o for o in options.COLUMNS if o.name in ("id_column", "embedder", "missing")),
    *options.FILE_FORMAT,
]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE", help="a store, or the model.npz of an export")
    parser.add_argument("data", metavar="DATA", help=options.DATA.help)
    options.add_labels(parser)
    options.add_options(parser, "reading the table", _READING)
    options.add_cluster(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.outputs import print_written
    from relcon_dask.cli.working import flagged_cluster, working_on
    from relcon_dask.estimator import RelCon, predicted, run_of
    from relcon_dask.export.labels import check_destination, write_new_labels
    from relcon_dask.export.model_file import is_model_file

    cluster = flagged_cluster(arguments)
    model = RelCon.load(arguments.store)
    fitted_on = [] if is_model_file(arguments.store) else run_of(model).files
    inputs = [arguments.store, arguments.data, *fitted_on]
    check_destination(arguments.labels, inputs, arguments.replace)
    model.set_params(**options.DETECTED | options.picked(vars(arguments), _READING))
    with working_on(cluster):
        table, lines = predicted(model, arguments.data)
    write_new_labels(lines, table, arguments.labels, arguments.replace, inputs)
    print(summary(lines["cluster"].to_numpy()))
    print(f"Unlike any segment: {count(lines['unusual'].sum(), 'row')}.")
    print_written("Labels", arguments.labels)
