"""What the user tells a run: its settings, and the answers that steer it."""

import math
from dataclasses import dataclass, field, fields, replace
from enum import IntEnum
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
    "scaling": ("auto", "given", "standardised", "logs", "ranks"),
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
    scaling: str

    @classmethod
    def checked(cls, given: dict[str, Any]) -> "Settings":
        """Settings from a user's values, with the method's defaults in place of None."""
        defaults = _DEFAULTS[checked("method", given["method"])]
        values: dict[str, Any] = {}
        for setting in fields(cls):
            name = setting.name
            value = given.get(name, "auto")  # an earlier release stored no `scaling`
            value = defaults.get(name) if value is None else value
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


class Manner(IntEnum):
    """How an answer came about."""

    CHOSEN = 0  # the analyst chose its rows
    SHOWN = 1  # they were shown them
    DRAWN = 2  # they named a row that was drawn at random
    FIRM = 3  # they moved a row, and the model may not overrule that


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
    manner: np.ndarray = field(default_factory=lambda: np.empty(0, np.int8))  # see `manners`

    def manners(self) -> np.ndarray:
        """The `Manner` of each answer. With none given, the analyst chose the rows."""
        return np.pad(self.manner, (0, sum(map(len, self.parts())) - len(self.manner)))

    def manners_of(self, kind: str) -> np.ndarray:
        return self._by_kind(self.manners())[kind]

    def only(self, kept: np.ndarray) -> "Answers":
        """The answers that are flagged in `kept`."""
        flags = self._by_kind(kept)
        return Answers(
            **{kind: getattr(self, kind)[flags[kind]] for kind in ANSWER_KINDS},
            weights=self.weights[flags["triplets"]],
            names=self.names[flags["examples"]],
            manner=self.manners()[kept],
        )

    def _by_kind(self, values: np.ndarray) -> dict[str, np.ndarray]:
        ends = np.cumsum([len(part) for part in self.parts()])
        return dict(zip(ANSWER_KINDS, np.split(values, ends[:-1]), strict=True))

    def parts(self) -> tuple[np.ndarray, ...]:
        """The rows of each kind, in the order in which answers are numbered."""
        return tuple(getattr(self, kind) for kind in ANSWER_KINDS)

    def padded(self) -> np.ndarray:
        """(answers, 3) the rows of each, and −1 where it has no more."""
        widths = [(part, [(0, 0), (0, 3 - part.shape[1])]) for part in self.parts()]
        return np.vstack([np.pad(*each, constant_values=-1) for each in widths])

    def rows(self) -> np.ndarray:
        """The distinct rows that any answer names, in ascending order."""
        return np.unique(np.concatenate([part.ravel() for part in self.parts()]))

    def questions(self) -> list[frozenset[int]]:
        """The rows that each answer is about, whatever it says of them."""
        return [frozenset(rows) for part in self.parts() for rows in part.tolist()]

    def among(self, rows: np.ndarray, places: np.ndarray) -> "Answers":
        """The answers that are all about these distinct `rows`, each now called by its place."""
        order = np.argsort(rows)
        kept = self.only(np.concatenate([np.isin(part, rows).all(axis=1) for part in self.parts()]))
        found = {k: np.searchsorted(rows, getattr(kept, k), sorter=order) for k in ANSWER_KINDS}
        renumbered: dict[str, Any] = {kind: places[order[at]] for kind, at in found.items()}
        return replace(kept, **renumbered)

    def renumbered(self, number: np.ndarray) -> "Answers":
        """The same answers with each row r called number[r]."""
        return replace(self, **{kind: number[getattr(self, kind)] for kind in ANSWER_KINDS})
