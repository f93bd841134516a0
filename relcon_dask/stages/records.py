"""Dataclasses of arrays and scalars, stored as one array per field."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from relcon_dask.stages.work import Work
from relcon_dask.store import Stage

T = TypeVar("T")


def keep_record(work: Work, record: Any, prefix: str = "") -> None:
    for name, value in vars(record).items():
        work.keep(**{prefix + name: [value] if isinstance(value, str) else value})


def read_record(stage: Stage, kind: type[T], prefix: str = "") -> T:
    """A field that an earlier format lacks keeps its default."""
    values = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if prefix + field.name in stage:
            array = stage[prefix + field.name].whole()
            values[field.name] = array if field.type is np.ndarray else array.item()
    return kind(**values)
