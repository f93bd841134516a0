"""Dataclasses of arrays and scalars, stored as one array per field."""

import dataclasses
from typing import Any, TypeVar

import numpy as np

from relcon_dask.store import Stage

T = TypeVar("T")


def arrays_of(record: Any, prefix: str = "") -> dict[str, Any]:
    fields = vars(record).items()
    return {prefix + name: [value] if isinstance(value, str) else value for name, value in fields}


def read_record(stage: Stage, kind: type[T], prefix: str = "") -> T:
    """A field that has a default may be absent."""
    values = {}
    for field in dataclasses.fields(kind):  # type: ignore[arg-type]
        if prefix + field.name not in stage:
            continue
        array = stage[prefix + field.name].whole()
        values[field.name] = array if field.type is np.ndarray else array.item()
    return kind(**values)
