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
    import pandas as pd

    from relcon_dask.cli.demo_table import OUTCOMES, two_months
    from relcon_dask.tables import write_labels

    table, store = (Path(arguments.folder, name) for name in ("customers.csv", "customers.zarr"))
    for path, month in zip((table, table.with_name("next-month.csv")), two_months(), strict=True):
        if not path.exists():
            write_labels(path, month.drop(columns="segment"))
    words = [str(table.absolute()), f"--store={store}", "--id-column=customer", "--show=last_order"]
    words.append("--column-kinds=last_order=text")  # only shown, so that no model is downloaded
    words += [f"--outcome={name}" for name in pd.read_csv(table, nrows=0) if name in OUTCOMES]
    parser = argparse.ArgumentParser()
    ask.add_arguments(parser)
    print(f"The simulated customers are in {table}.", flush=True)
    ask.execute(parser.parse_args(words, arguments))
