"""A command's files: find out before any work whether they can be written, and name them after."""

from collections.abc import Iterable

from relcon_dask import locations
from relcon_dask.databases import Address, files_of
from relcon_dask.locations import Location, check_writable, is_database


def check_output(path: str, inputs: Iterable[str]) -> None:
    check_apart([path], inputs)
    check_writable(path)


def check_apart(outputs: Iterable[str], inputs: Iterable[str]) -> None:
    """Among the inputs, a table in a database stands for the file that holds it."""
    locations.check_apart(outputs, files_of(inputs))


def print_written(title: str, path: str) -> None:
    print(f"{title}: {Address.of(path).name if is_database(path) else Location.of(path).name}")
