"""The files that a user takes away from a run."""

import os
from collections.abc import Callable, Sequence
from functools import cached_property

from relcon_dask.errors import InputError
from relcon_dask.explain.audit import Clustering, answers_file
from relcon_dask.explain.report import write_report
from relcon_dask.explain.rules import Rules, find_rules
from relcon_dask.export.distil import distil
from relcon_dask.locations import Location
from relcon_dask.results import Run
from relcon_dask.tables import Table, write_labels, write_sheet
from relcon_dask.tables.sheets import write_whole
from relcon_dask.wording import listed

FILES = "labels.csv", "answers.csv", "report.html", "rules.txt", "rules.sql", "model.npz"
LEVELS = "levels.csv"  # by default only if a cluster has a parent, or to replace a stale one


def targets(
    run: Run, folder: str | os.PathLike[str], only: Sequence[str] | str | None
) -> dict[str, Location]:
    """Where each wanted file goes, if that harms nothing that the run needs."""
    if only is None:
        has_levels = run.taxonomy.depth(run.given_names.values()) > 1
        only = [*FILES, LEVELS] if has_levels or (Location.of(folder) / LEVELS).is_file() else FILES
    names = [only] if isinstance(only, str) else list(only)
    if not names or not set(names) <= {*FILES, LEVELS}:
        raise InputError(f"only must hold some of {listed([*FILES, LEVELS], 9)}, not {only!r}.")
    paths = {name: Location.of(folder) / name for name in names}
    kept = [Location.of(each) for each in (run.store.url, *run.files) if each]
    for path in paths.values():
        if any(path.canonical.is_relative_to(each.canonical) for each in kept):
            raise InputError(
                f"Cannot write {path.name}: it is in the store, or is one of the run's inputs."
                " Give another folder."
            )
    return paths


class Exporter:
    def __init__(self, run: Run, table: Callable[[], Table | None]) -> None:
        """`table` opens the run's own table, if that can still be done."""
        self._run, self._open = run, table

    @cached_property
    def table(self) -> Table | None:
        return self._open()

    @cached_property
    def rules(self) -> Rules:
        return find_rules(self._run, self.table)

    def write(self, folder: str | os.PathLike[str], only: Sequence[str] | str | None) -> list[str]:
        """The paths of the files. Each appears whole or not at all."""
        paths = targets(self._run, folder, only)
        for name, path in paths.items():
            self._write(name, path.url)
        return [path.name for path in paths.values()]

    def _write(self, name: str, path: str) -> None:
        match name:
            case "labels.csv":
                write_labels(path, self._run.table_parts())
            case "levels.csv":
                lines, numbers = self._run.levels.reset_index(), self._run.names_in_use.items()
                clusters = lines["name"].map({name: k for k, name in numbers}).astype("Int64")
                write_sheet(path, lines.round(4).assign(cluster=clusters))
            case "answers.csv":
                write_sheet(path, answers_file(Clustering.of(self._run)))
            case "report.html":
                write_report(self._run, path, self.rules, self.table)
            case "rules.txt":
                write_whole(path, [f"{self.rules.text}\n".encode()])
            case "rules.sql":
                about = f"-- Matches the model on {self.rules.match:.1%} of held-out rows."
                write_whole(path, [f"{about}\n{self.rules.sql}\n".encode()])
            case "model.npz":
                write_whole(path, [distil(self._run, self.table).to_bytes()])
