"""A run's settings."""

import math
from dataclasses import dataclass, fields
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

    @property
    def fills_blanks(self) -> bool:
        """Whether medians stand in for missing cells. Otherwise similar rows do."""
        return self.method == "paper" or self.metric == "cosine"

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
