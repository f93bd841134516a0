"""Read a job file, and check each of its keys against `options`."""

import os
import tomllib
from typing import Any

from relcon_dask.cli import options
from relcon_dask.cli.options import Option
from relcon_dask.databases import relative_to
from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_database
from relcon_dask.wording import did_you_mean, listed, quoted

_CLUSTER = [*options.CLUSTER, *options.CLUSTER_FILE_ONLY]
_TYPE_NAMES = {
    int: "a whole number",
    float: "a number",
    bool: "true or false",
    str: "text in quotes",
}


def read_job_file(file: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """The file's top-level values, and those of its [cluster] section."""
    location = Location.of(file)
    try:
        document = tomllib.loads(location.read().decode("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{location.name} is not valid TOML: {error}.") from None
    section = document.pop("cluster", {})
    if not isinstance(section, dict):
        raise InputError(f"{location.name}: cluster must be a section, headed [cluster].")
    if misplaced := list(options.picked(document, _CLUSTER)):
        raise InputError(f"{location.name}: {misplaced[0]} belongs in the [cluster] section.")
    if misplaced := list(options.picked(section, options.JOB)):
        raise InputError(f"{location.name}: {misplaced[0]} belongs above the [cluster] section.")
    folder = os.path.dirname(file)
    values = _checked(document, options.JOB, location.name, folder)
    if "data" not in values:
        raise InputError(f'{location.name} names no data. Add a line such as data = "table.csv".')
    return values, _checked(section, _CLUSTER, f"{location.name}, [cluster]", folder)


def _checked(given: dict[str, Any], known: list[Option], place: str, folder: str) -> dict[str, Any]:
    by_name, values = {option.name: option for option in known}, {}
    for name, value in given.items():
        if name not in by_name:
            hint = did_you_mean(name, [*by_name, "cluster"])
            raise InputError(f"{place}: there is no setting {quoted(name)}.{hint}")
        option = by_name[name]
        if option.metavar == "NAME=KIND" and isinstance(value, dict):
            value = [f"{key}={item}" for key, item in value.items()]
        items = value if option.many and isinstance(value, list) else [value]
        items = [_item(option, item, place, folder) for item in items]
        values[name] = items if option.many else items[0]
    return values


def _item(option: Option, value: Any, place: str, folder: str) -> Any:
    if option.type is float and type(value) is int:
        value = float(value)
    if type(value) is not option.type or (option.choices and value not in option.choices):
        wanted = f"one of {listed(option.choices)}" if option.choices else _TYPE_NAMES[option.type]
        given = "" if "://" in str(value) else f", not {quoted(value)}"  # it may hold a password
        raise InputError(f"{place}: {option.name} must be {wanted}{given}.")
    if option.path and isinstance(value, str) and is_database(value):
        return relative_to(folder, value)
    if option.path and isinstance(value, str) and "://" not in value:
        return os.path.join(folder, os.path.expanduser(value))
    return value
