"""Try the page on a grocer's simulated customers."""

import argparse
from pathlib import Path

from relcon_dask.cli import ask


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "folder",
        nargs="?",
        default="relcon-demo",
        metavar="FOLDER",
        help="where to keep the table and your answers (%(default)s)",
    )
    ask.add_serving_arguments(parser)


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.cli.demo_table import customers
    from relcon_dask.tables import write_labels

    table, store = (Path(arguments.folder, name) for name in ("customers.csv", "customers.zarr"))
    if not table.exists():
        write_labels(table, customers().drop(columns="segment"))
    words = [str(table.absolute()), f"--store={store}", "--id-column=customer", "--show=last_order"]
    words.append("--column-kinds=last_order=text")  # only shown, so that no model is downloaded
    ask.add_arguments(parser := argparse.ArgumentParser())
    print(f"The simulated customers are in {table}.", flush=True)
    ask.execute(parser.parse_args(words, arguments))
