"""What the user tells a run: its settings, and the answers that steer it."""

import math
from dataclasses import dataclass, field, fields, replace
from numbers import Integral, Real
from typing import Any

import numpy as np

from relcon_dask.errors import InputError

CHOICES = {
    "method": ("guided", "paper"),
    "metric": ("euclidean", "cosine"),
    "kernel": ("gaussian", "laplacian", "cauchy", "local"),
    "layout": ("dense", "sparse"),
    "search": ("auto", "exact"),
    "answer_kind": ("auto", "picked", "odd_one_out"),
}
_COUNTS = ("n_clusters", "n_neighbors", "n_eigenpairs", "kernel_neighbors", "block_size")
ANSWER_KINDS = ("triplets", "must_link", "cannot_link", "all_alike", "all_different", "examples")
_FLAGS = ("outliers", "warm_start")

# What a setting left at None means. Those not listed are worked out from the data.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "paper": {"kernel": "gaussian", "layout": "dense", "n_eigenpairs": 20, "t": 1.0},
    "guided": {"kernel": "local", "layout": "sparse", "n_eigenpairs": 16},
}


@dataclass(frozen=True)
class Settings:
    """Checked settings. `RelCon` documents each one."""

    method: str
    n_clusters: int | None
    n_neighbors: int
    n_eigenpairs: int
    t: float | None
    alpha: float | None
    metric: str
    kernel: str
    bandwidth: float | None
    layout: str
    kernel_neighbors: int
    search: str
    answer_kind: str
    outliers: bool
    warm_start: bool
    block_size: int | None

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        """Settings from a user's values, with the method's defaults in place of None."""
        defaults = _DEFAULTS[checked("method", given["method"])]
        values: dict[str, Any] = {}
        for setting in fields(cls):
            name = setting.name
            value = defaults.get(name) if given[name] is None else given[name]
            optional = isinstance(None, setting.type)  # type: ignore[arg-type]
            values[name] = None if optional and value is None else checked(name, value)
        if values["method"] == "guided" and values["layout"] == "dense":
            raise InputError('layout="dense" needs method="paper": the guided kernel is sparse.')
        return cls(**values)


def checked(name: str, value: Any) -> Any:
    """One setting's value as a plain Python one, or an error that says what it must be."""
    is_flag = isinstance(value, bool | np.bool_)
    if name in CHOICES:
        if isinstance(value, str) and value in CHOICES[name]:
            return value
        wanted = "one of " + ", ".join(f'"{choice}"' for choice in CHOICES[name])
    elif name in _FLAGS:
        if is_flag:
            return bool(value)
        wanted = "True or False"
    elif name in _COUNTS:
        if isinstance(value, Integral) and not is_flag and int(value) >= 1:
            return int(value)
        wanted = "a whole number, 1 or more"
    else:
        number = float(value) if isinstance(value, Real) and not is_flag else math.nan
        if 0 < number < math.inf or (number == 0 and name != "bandwidth"):
            return number
        wanted = "a finite number" + (" above 0" if name == "bandwidth" else ", 0 or more")
    raise InputError(f"{name} must be {wanted}, not {value!r}.")


def _no_rows(width: int) -> np.ndarray:
    return np.empty((0, width), np.int64)


@dataclass(frozen=True)
class Answers:
    """An analyst's knowledge, as row numbers."""

    triplets: np.ndarray = field(default_factory=lambda: _no_rows(3))  # a closer to b than to c
    weights: np.ndarray = field(default_factory=lambda: np.empty(0))  # one per triplet, above 0
    must_link: np.ndarray = field(default_factory=lambda: _no_rows(2))
    cannot_link: np.ndarray = field(default_factory=lambda: _no_rows(2))
    all_alike: np.ndarray = field(default_factory=lambda: _no_rows(3))
    all_different: np.ndarray = field(default_factory=lambda: _no_rows(3))
    examples: np.ndarray = field(default_factory=lambda: _no_rows(1))
    names: np.ndarray = field(default_factory=lambda: np.empty(0, object))  # one per example

    def parts(self) -> tuple[np.ndarray, ...]:
        """The rows of each kind, in the order in which answers are numbered."""
        return tuple(getattr(self, kind) for kind in ANSWER_KINDS)

    def rows(self) -> np.ndarray:
        """The distinct rows that any answer names, in ascending order."""
        return np.unique(np.concatenate([part.ravel() for part in self.parts()]))

    def questions(self) -> list[frozenset[int]]:
        """The rows that each answer is about, whatever it says of them."""
        return [frozenset(rows) for part in self.parts() for rows in part.tolist()]

    def among(self, places: np.ndarray) -> "Answers":
        """The same answers within a sample, in which the ith of `rows()` stands at places[i]."""
        named = self.rows()
        number = np.zeros(named.max(initial=0) + 1, np.int64)
        number[named] = places
        return self.renumbered(number)

    def renumbered(self, number: np.ndarray) -> "Answers":
        """The same answers with each row r called number[r]."""
        return replace(self, **{kind: number[getattr(self, kind)] for kind in ANSWER_KINDS})
