"""Free disk space, by deleting the stages that only a store's earlier runs used.

The interview's answers and the last finished run stay, and so does whatever a later, unfinished
run would resume from.
"""

import argparse

from relcon_dask.cli import options
from relcon_dask.cli.display import Console
from relcon_dask.wording import count, size


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_store(parser)
    parser.add_argument("--dry-run", action="store_true", help="list them, and delete nothing")


def execute(arguments: argparse.Namespace) -> None:
    from relcon_dask.store import Store
    from relcon_dask.store.prune import prune

    freed = prune(Store.open(arguments.store), Console().note, arguments.dry_run)
    for path, held in freed.items():
        print(f"{size(held):>10}  {path}")
    verb = "Would delete" if arguments.dry_run else "Deleted"
    print(f"{verb} {count(len(freed), 'superseded stage')}, {size(sum(freed.values()))}.")
