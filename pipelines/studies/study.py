"""A study file, checked and expanded into the trials that are run on each data set."""

import itertools
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from pipelines.studies.questions import ASKS, Analyst
from relcon_dask import RelCon
from relcon_dask.errors import InputError
from relcon_dask.params import Settings, checked
from relcon_dask.wording import did_you_mean, quoted

_ANALYST = [field.name for field in fields(Analyst)]
_SETTINGS = {field.name for field in fields(Settings)} - {"warm_start"} | {"relative_bandwidth"}
_TABLE = {"data", "triplets", "id_column", "columns", "drop_columns", "missing"}
_TOP = {"title": str, "x": str, "repeats": int, "held_out": int, "datasets": list}
_TOP |= {"label_column": str, "unlabelled": object, "analyst": dict, "table": dict, "grid": list}


@dataclass(frozen=True)
class Trial:
    """One point of a grid. `values` holds its analyst's keys and its settings, as written."""

    grid: str
    values: dict[str, Any]

    @property
    def analyst(self) -> Analyst:
        return Analyst(**{key: self.values[key] for key in _ANALYST if key in self.values})

    @property
    def settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.values.items() if key in _SETTINGS}

    def parameters(self, median_distance: float) -> dict[str, Any]:
        """RelCon's. TOML has no None, so "auto" stands for the default."""
        given = {key: value for key, value in self.settings.items() if value != "auto"}
        if "relative_bandwidth" in given:
            factor = checked("bandwidth", given.pop("relative_bandwidth"))
            given["bandwidth"] = factor * median_distance
        return RelCon(**given).get_params()


@dataclass(frozen=True)
class Study:
    """`docs/studies.md` describes each key of the file."""

    path: Path
    trials: list[Trial]
    title: str = ""
    x: str | None = None
    repeats: int = 3
    held_out: int = 100
    datasets: list[str] | None = None
    label_column: str = "class"
    unlabelled: Any = None
    table: dict[str, Any] | None = None


def read_study(path: Path) -> Study:
    try:
        return _study(path, tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path}: {error}") from None


def _study(path: Path, top: dict[str, Any]) -> Study:
    _known(top, _TOP, "the file")
    for key, value in top.items():
        if not isinstance(value, _TOP[key]):
            raise InputError(f"{key} must be of type {_TOP[key].__name__}, not {value!r}.")
    analyst, grids = top.pop("analyst", {}), top.pop("grid", [])
    _known(analyst, _ANALYST, "[analyst]")
    if not grids or not all(isinstance(grid, dict) for grid in grids):
        raise InputError("A study needs at least one [[grid]] of settings.")
    names = [str(grid.pop("name", grid.get("method", "guided"))) for grid in grids]
    if len(set(names)) < len(names):
        raise InputError("Give each [[grid]] a name of its own.")
    trials = [
        trial
        for name, grid in zip(names, grids, strict=True)
        for trial in _expanded(name, analyst | grid, top.get("x"))
    ]
    study = Study(path, trials, **top)
    if study.held_out < 1 or study.repeats < (1 if study.table is None else 2):
        raise InputError("repeats and held_out must be 1 or more; a [table] needs 2 repeats.")
    if study.table is not None:
        _known(study.table, _TABLE, "[table]")
        if not all(isinstance(study.table.get(key), str) for key in ("data", "triplets")):
            raise InputError('[table] needs data = "FILE" and triplets = "FILE".')
        if study.datasets or any(trial.values.keys() & _ANALYST for trial in trials):
            raise InputError("A [table] has its own triplets, so it takes no datasets or analyst.")
    return study


def _expanded(name: str, grid: dict[str, Any], x: str | None) -> list[Trial]:
    """Every combination of the grid's lists."""
    where = f"the grid {quoted(name)}"
    _known(grid, {*_SETTINGS, *_ANALYST}, where)
    if x is not None and x not in grid:
        raise InputError(f"x is {quoted(x)}, but {where} gives it no value.")
    if grid.keys() >= {"bandwidth", "relative_bandwidth"}:
        raise InputError(f"Give {where} bandwidth or relative_bandwidth, not both.")
    lists = {key: value if isinstance(value, list) else [value] for key, value in grid.items()}
    for key, values in lists.items():
        if not values or any(values.count(value) > 1 for value in values):
            raise InputError(f"{key} in {where} must list one or more values, each once.")
        if key in _ANALYST and key != x and len(values) > 1:
            raise InputError(
                f"{key} varies in {where}, but settings are compared on the same answers."
                f' Set x = "{key}", or give each value a grid.'
            )
    combinations = itertools.product(*lists.values())
    trials = [Trial(name, dict(zip(lists, each, strict=True))) for each in combinations]
    for trial in trials:
        Settings.checked(trial.parameters(1.0))
        _check_analyst(trial.analyst)
    return trials


def _check_analyst(analyst: Analyst) -> None:
    if analyst.asks not in ASKS:
        raise InputError(f"asks must be one of {', '.join(ASKS)}, not {analyst.asks!r}.")
    if type(analyst.answers) is not int or analyst.answers < 0:
        raise InputError(f"answers must be a whole number, 0 or more, not {analyst.answers!r}.")
    if type(analyst.wrong) not in (int, float) or not 0 <= analyst.wrong <= 1:
        raise InputError(f"wrong must be a share from 0 to 1, not {analyst.wrong!r}.")


def _known(section: dict[str, Any], keys: Collection[str], where: str) -> None:
    for key in section:
        if key not in keys:
            raise InputError(f"{quoted(key)} is not a key of {where}.{did_you_mean(key, keys)}")
