"""The files that a user takes away from a run."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from relcon_dask.databases import files_of
from relcon_dask.errors import InputError
from relcon_dask.explain.audit import Clustering, answers_file
from relcon_dask.explain.report import Facts, write_report
from relcon_dask.explain.rules import Rules, checked_table, find_rules
from relcon_dask.export.answers_sheet import write_answers
from relcon_dask.export.distil import distil
from relcon_dask.export.labels import inputs_of, write_run_labels
from relcon_dask.locations import Location, write_whole
from relcon_dask.progress import current_progress
from relcon_dask.results import Run
from relcon_dask.runs.source import present_table, reopened
from relcon_dask.tables import Table, write_sheet
from relcon_dask.wording import listed

FILES = (
    *("labels.csv", "answers.csv", "report.html", "rules.txt", "rules.sql", "model.npz"),
    "summary.xlsx",
)
LEVELS = "levels.csv"  # by default only if a segment has a parent, or to replace a stale one
VIEW = "view.sql"  # only for a table that is named
PARQUET = "labels.parquet"  # for joins: in CSV, an id such as +44 20 must get an apostrophe
_ALL = *FILES, PARQUET, LEVELS, VIEW


def targets(
    run: Run,
    folder: str | os.PathLike[str],
    only: Sequence[str] | str | None,
    view_of: str | None = None,
) -> dict[str, Location]:
    """Where each wanted file goes, if that harms nothing that the run needs."""
    if only is None:
        only = [*FILES, PARQUET]
        if run.taxonomy.depth(run.given_names.values()) > 1 or _has(folder, LEVELS):
            only.append(LEVELS)
        if view_of is not None:
            only.append(VIEW)
    names = [only] if isinstance(only, str) else list(only)
    if not names or not set(names) <= set(_ALL):
        raise InputError(f"only must hold some of {listed(_ALL, len(_ALL))}, not {only!r}.")
    if VIEW in names and view_of is None:
        raise InputError(f"{VIEW} needs table (--table): the name of the table that it is to read.")
    if view_of is not None:
        checked_table(view_of)
    paths = {name: Location.of(folder) / name for name in names}
    kept = [Location.of(each) for each in files_of(inputs_of(run))]
    for path in paths.values():
        if any(path.canonical.is_relative_to(each.canonical) for each in kept):
            raise InputError(
                f"Cannot write {path.name}: it is in the store, or is one of the run's inputs,"
                " which an export never replaces. Give another folder."
            )
    return paths


def _has(folder: str | os.PathLike[str], name: str) -> bool:
    return (Location.of(folder) / name).is_file()


class Exporter:
    """It works out the run's rules and facts once, for however many files."""

    def __init__(self, run: Run, source: Any) -> None:
        """`source` is the run's table, if that was no file."""
        self._run, self._source = run, source

    @cached_property
    def facts(self) -> Facts:
        return Facts(self._run, lambda: self.table)

    @cached_property
    def table(self) -> Table | None:
        return reopened(self._run, self._source)

    @cached_property
    def rules(self) -> Rules:
        """A table that has changed since still shows how the SQL must spell its cells."""
        return find_rules(self._run, self.table or present_table(self._run, self._source))

    def write(
        self,
        folder: str | os.PathLike[str],
        only: Sequence[str] | str | None,
        dialect: str | None = None,
        view_of: str | None = None,
    ) -> list[str]:
        """The paths of the files. Each appears whole or not at all."""
        paths = targets(self._run, folder, only, view_of)
        for name, path in paths.items():
            self._write(name, path.url, dialect, view_of)
        if "rules.sql" in paths and VIEW not in paths and _has(folder, VIEW):
            current_progress().note(
                f"The folder's {VIEW} is from an earlier export. Give table (--table) to renew it."
            )
        return [path.name for path in paths.values()]

    def _write(self, name: str, path: str, dialect: str | None, view_of: str | None) -> None:
        match name:
            case "labels.csv" | "labels.parquet":
                write_run_labels(self._run, path)
            case "levels.csv":
                lines, numbers = self._run.levels.reset_index(), self._run.names_in_use.items()
                clusters = lines["name"].map({name: k for k, name in numbers}).astype("Int64")
                write_sheet(path, lines.round(4).assign(cluster=clusters))
            case "answers.csv":
                write_answers(Location.of(path), answers_file(Clustering.of(self._run)))
            case "report.html":
                write_report(self.facts, path, self.rules)
            case "summary.xlsx":
                write_report(self.facts, path)
            case "rules.txt":
                write_whole(path, [f"{self.rules.text}\n".encode()])
            case "rules.sql":
                write_whole(path, [self.rules.in_dialect(dialect).file_text().encode()])
            case "view.sql":
                write_whole(path, [self.rules.in_dialect(dialect).file_text(view_of).encode()])
            case "model.npz":
                write_whole(path, [distil(self._run, self.table).to_bytes()])
