"""Typed or textual columns in parts, which is what CSV, Parquet and data frames all become."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import dask
import numpy as np
import pyarrow as pa
from dask.delayed import Delayed

from relcon_dask.inputs import cells
from relcon_dask.inputs.table import task


class Part(NamedTuple):
    """Consecutive rows of a source."""

    n_rows: int
    columns: dict[str, pa.Array]
    n_blank: int = 0  # empty lines that were skipped


@dataclass(frozen=True)
class Source:
    """Columns in parts, which are at hand when small and are tasks when large."""

    name: str
    names: list[str]
    named: bool
    parts: Callable[[list[str]], Sequence[Part | Delayed]]  # holding just the columns asked for
    place: Callable[[int, int, int], str]  # of (part, row in the part, row in the table)
    notes: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    separator: str | None = None


def each_part(parts: Sequence[Any], function: Callable[[Part], Any]) -> list[Any]:
    """function(part) for each: on the workers, if they are tasks."""
    if parts and isinstance(parts[0], Delayed):
        return list(dask.compute(*(task(function, part) for part in parts)))
    return [function(part) for part in parts]


def take_rows(
    parts: Sequence[Part | Delayed], edges: np.ndarray, rows: np.ndarray
) -> dict[str, pa.Array]:
    """Some ascending `rows` of the whole. `edges` are where the parts start, and the last ends."""
    groups = np.split(rows, np.searchsorted(rows, edges[1:-1]))
    pieces: list[Any] = [
        task(_take, part, rows=group - start)
        if isinstance(part, Delayed)
        else _take(part, group - start)
        for part, group, start in zip(parts, groups, edges, strict=False)
        if len(group)
    ]
    if isinstance(pieces[0], Delayed):
        pieces = list(dask.compute(*pieces))
    return {name: _join([piece[name] for piece in pieces]) for name in pieces[0]}


def _take(part: Part, rows: np.ndarray) -> dict[str, pa.Array]:
    if len(rows) == part.n_rows:
        return part.columns
    wanted = pa.array(rows)
    return {name: column.take(wanted) for name, column in part.columns.items()}


def _join(pieces: list[pa.Array]) -> pa.Array:
    if len({piece.type for piece in pieces}) > 1:
        # The type of a piece with no values says nothing.
        filled = [piece for piece in pieces if piece.null_count < len(piece)] or pieces
        common = filled[0].type
        if len({piece.type for piece in filled}) > 1:
            common = pa.float64() if all(map(cells.is_numeric, filled)) else pa.string()
        pieces = [
            p.cast(common, safe=False) if p.null_count < len(p) else pa.nulls(len(p), common)
            for p in pieces
        ]
    return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)
