"""Guided: number the distinct rows by cell and then by hash. Each task sorts one range of cells.

Copies of a row lie in one cell, so they meet in one task.
"""

from typing import NamedTuple

import numpy as np

from relcon_dask.numerics import cells
from relcon_dask.numerics.rows import distinct
from relcon_dask.stages import shuffle, spans
from relcon_dask.stages.work import Work
from relcon_dask.store import Array, Parts

CELLS = "centres", "radii", "cell_bounds"
_RECORD = np.dtype([("hash", "<u8", 2), ("row", "<i4"), ("cell", "<i4"), ("distance", "<f4")])


class RowCells(NamedTuple):
    """The cell that each row belongs to."""

    hash: Parts
    cell: Parts
    distance: Parts  # from the cell's centre


class _Sorted(NamedTuple):
    """A piece for each range of cells, whose points are numbered from 0."""

    points: Parts  # (points, 2) the first row of each, and its count
    rows: Parts  # (rows, 2) a row, and its point
    cells: Parts  # (cells, 2) each that has a point, and how many
    radii: Parts  # (cells,)


def sort(
    work: Work,
    placed: RowCells,
    centres: Array,
    n_cells: int,
    copies: np.ndarray | None,
    block_rows: int,
) -> None:
    """Write the arrays of a `Distinct` and of `Cells`."""
    own, n_rows = work.stage, int(placed.hash.bounds[-1])
    bounds = spans.span_bounds(n_rows, block_rows)
    count = len(bounds) - 1
    inboxes = shuffle.send(work, "by_cell", _by_cell, range(count), count, placed, bounds, n_cells)
    pieces, dtypes = np.arange(count + 1), ("int32", "int32", "int32", "float32")
    parts = [
        own.add_parts(f"scratch_sorted_{name}", pieces, dtype)
        for name, dtype in zip(_Sorted._fields, dtypes, strict=True)
    ]
    work.each(_sort_range, centres, copies, writes=parts, own=inboxes)

    found = _Sorted(*parts)
    starts = np.cumsum([0, *(found.cells.read_piece(i)[:, 1].sum() for i in range(count))])
    work.once(_cells, found, centres, writes=[own.add_whole(name) for name in CELLS])
    first, counts = (
        spans.add_vector(own, name, starts[-1], block_rows) for name in ("first_row", "counts")
    )
    work.each(_points, found.points, starts, first.bounds, writes=[first, counts])
    inboxes = shuffle.send(work, "by_row", _by_row, range(count), count, found.rows, starts, bounds)
    point_of_row = spans.add_vector(own, "point_of_row", n_rows, block_rows)
    work.each(_point_of_row, writes=[point_of_row], own=inboxes)


def _by_cell(span: int, placed: RowCells, bounds: np.ndarray, n_cells: int) -> shuffle.Outbox:
    (start, stop), ranges = bounds[span : span + 2], len(bounds) - 1
    records = np.empty(stop - start, _RECORD)
    records["row"] = np.arange(start, stop)
    for name, parts in placed._asdict().items():
        records[name] = spans.read_rows(parts, start, stop)
    return shuffle.outbox(records, records["cell"].astype(np.int64) * ranges // n_cells, ranges)


def _sort_range(
    inbox: shuffle.Inbox, centres: Array, copies: np.ndarray | None
) -> tuple[np.ndarray, ...]:
    """The pieces of a `_Sorted`. Copies arrive in the order of their rows."""
    records, none = inbox.read(_RECORD), np.empty((0, 2), np.int32)
    if not len(records):
        return none, none, none, np.empty(0)
    row, points = records["row"], distinct(records["hash"])
    cell, distance = records["cell"][points.first], records["distance"][points.first]
    found, order = cells.sort_into_cells(centres.whole(), cell, distance)
    first, counts, point = points.reordered(order)
    if copies is not None:
        counts = np.bincount(point, copies[row])
    sizes = np.c_[cell[order[found.bounds[:-1]]], np.diff(found.bounds)]
    return np.c_[row[first], counts], np.c_[row, point], sizes, found.radii


def _cells(found: _Sorted, centres: Array) -> cells.Cells:
    used, sizes = found.cells.read().T
    return cells.Cells(centres.whole()[used], found.radii.read(), np.r_[0, np.cumsum(sizes)])


def _points(span: int, points: Parts, starts: np.ndarray, bounds: np.ndarray) -> np.ndarray:
    return spans.read_rows(points, bounds[span], bounds[span + 1], starts).T


def _by_row(piece: int, rows: Parts, starts: np.ndarray, bounds: np.ndarray) -> shuffle.Outbox:
    pairs = rows.read_piece(piece) + np.array([0, starts[piece]], np.int32)
    return shuffle.outbox(pairs, pairs[:, 0] // int(bounds[1]), len(bounds) - 1)


def _point_of_row(inbox: shuffle.Inbox) -> np.ndarray:
    row, point = inbox.read(np.int32).reshape(-1, 2).T
    ordered = np.empty(len(row), np.int32)
    ordered[row - row.min()] = point
    return ordered
