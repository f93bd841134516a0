"""Give new rows the clusters of a finished run. The store does not change."""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.display import Console, summary
from relcon_dask.wording import count

_READING = [*(o for o in options.COLUMNS if o.name in ("id_column", "missing")), *options.DIALECT]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("store", metavar="STORE")
    parser.add_argument("data", metavar="DATA", help=options.DATA.help)
    parser.add_argument("--labels", required=True, metavar="FILE", help="the CSV file to write")
    options.add_options(parser, "reading the table", _READING)
    options.add_options(parser, "cluster", options.CLUSTER)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.analysis.predict import prediction_table
    from relcon_dask.cli.outputs import check_output, print_written
    from relcon_dask.inputs import open_table, write_labels
    from relcon_dask.results import Run
    from relcon_dask.runtime import connect
    from relcon_dask.runtime.spec import ClusterSpec

    flags = vars(arguments)
    cluster = ClusterSpec.checked({}, options.picked(flags, options.CLUSTER))
    run = Run.open(arguments.store)
    check_output(arguments.labels, [arguments.store, arguments.data, *run.files])
    how = {"missing": run.record["parameters"]["missing"]} | options.picked(flags, _READING)
    table = open_table(arguments.data, encoding=run.encoding, **how)
    with Console() as console, connect.connected(cluster, console.say, None):
        for note in table.notes:
            console.note(note)
        lines = prediction_table(run, table)
    write_labels(arguments.labels, lines)
    print(summary(lines["cluster"].to_numpy()))
    print(f"Unlike any cluster: {count(lines['unusual'].sum(), 'row')}.")
    print_written("Labels", arguments.labels)
