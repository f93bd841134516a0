"""Dataclasses of arrays and scalars, stored as one array per field."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from relcon_dask.stages.work import Work
from relcon_dask.store import Stage

T = TypeVar("T")


def keep_record(work: Work, record: Any) -> None:
    for name, value in vars(record).items():
        work.keep(**{name: [value] if isinstance(value, str) else value})


def read_record(stage: Stage, kind: type[T]) -> T:
    values = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        array = stage[field.name].read()
        values[field.name] = array if field.type is np.ndarray else array.item()
    return kind(**values)
