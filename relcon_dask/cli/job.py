"""A job: what a job file and the flags ask for, together."""

import argparse
import os
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from sklearn.base import clone

from relcon_dask.cli import options
from relcon_dask.cli.job_file import read_job_file
from relcon_dask.cli.options import picked
from relcon_dask.databases import Address, check_source, refuse_bare_database
from relcon_dask.errors import InputError, MissingColumnError
from relcon_dask.estimator import RelCon, read_inputs
from relcon_dask.interview.previous import open_previous
from relcon_dask.locations import Location, is_database
from relcon_dask.params import Settings
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.runtime.spec import ClusterSpec
from relcon_dask.tables import Table
from relcon_dask.wording import quoted

_NAMING_COLUMNS = "id_column", "columns", "drop_columns", "column_kinds"


@dataclass(frozen=True)
class Job:
    values: dict[str, Any]  # only those that were given
    cluster: ClusterSpec
    file: str | None
    stored: dict[str, Any] = field(default_factory=dict)  # parameters for those that were not

    @classmethod
    def from_arguments(cls, arguments: argparse.Namespace) -> "Job":
        """`arguments.data` is the data or a job file. Flags overrule the file."""
        flags = dict(vars(arguments))
        is_job = flags["data"].lower().endswith(".toml") and not is_database(flags["data"])
        file = flags.pop("data") if is_job else None
        values, cluster = read_job_file(file) if file else ({}, {})
        spec = ClusterSpec.checked(cluster, picked(flags, options.CLUSTER))
        spec = replace(spec, folder=os.path.dirname(file or ""))
        values |= picked(flags, options.JOB)
        if "column_kinds" in values:
            values["column_kinds"] = dict(map(_name_and_kind, values["column_kinds"]))
        job = cls(values, spec, file)
        Settings.checked(job.model().get_params())  # before any worker is started
        return job

    @cached_property
    def previous(self) -> Run | None:
        if "previous" not in self.values:
            return None
        return open_previous(self.values["previous"], self.values.get("store"))

    def model(self) -> RelCon:
        """The parameters that were not given are the previous run's, if there is one."""
        model = RelCon()
        if self.previous is not None:
            afresh = options.DETECTED | {"warm_start": False}
            model.set_params(**self.previous.parameters | afresh)
        return model.set_params(**picked(self.stored | self.values, options.PARAMETERS))

    def opened(self, keep: bool = True) -> tuple[RelCon, Table]:
        """The model and its table, which need not have a column that only an earlier run named.

        Without `keep`, nothing is written to the store.
        """
        model = self.model()
        while True:
            try:
                reader = model if keep else clone(model).set_params(store=None)
                return model, read_inputs(reader, self.values["data"], self.previous)[0]
            except MissingColumnError as error:
                earlier = {
                    key: getattr(model, key) for key in _NAMING_COLUMNS if key not in self.values
                }
                left = {key: _without(names, error.column) for key, names in earlier.items()}
                if left == earlier:
                    raise
                model.set_params(**left)
                current_progress().note(
                    f"The last run named the column {quoted(error.column)}, which this table lacks."
                )

    @property
    def inputs(self) -> list[str]:
        answers = picked(self.values, options.ANSWERS).values()
        paths = [self.values["data"], *(path for paths in answers for path in paths)]
        others = *map(self.values.get, ("segments", "neighbor_graph", "previous")), self.file
        return paths + [path for path in others if path]

    def check_inputs(self) -> None:
        """See that they exist, without reading them."""
        data, *others = self.inputs
        check_table(data)
        for location in map(Location.of, others):
            location.check_exists()


def check_table(source: str) -> None:
    """See that a file or a database's table is there."""
    if is_database(source):
        check_source(Address.of(source))
    else:
        refuse_bare_database(source)
        Location.of(source).check_exists()


def _name_and_kind(text: str) -> tuple[str, str]:
    name, sign, kind = text.rpartition("=")
    if not sign:
        raise InputError(f"Give column_kinds as in plan=category, not {quoted(text)}.")
    return name.strip(), kind.strip()


def _without(names: Any, column: str) -> Any:
    if isinstance(names, dict):
        return {name: kind for name, kind in names.items() if name != column}
    if isinstance(names, list):
        return [name for name in names if str(name) != column]
    return None if str(names) == column else names
