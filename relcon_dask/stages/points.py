"""Rows become points: mapped into the space where D is Euclidean, with copies collapsed."""

from functools import partial
from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.numerics import cells
from relcon_dask.numerics.rows import Distinct, Rows, distinct, row_hashes, unit_rows
from relcon_dask.stages import cell_order, cell_tree, hash_order, shuffle
from relcon_dask.stages.data import Reread, Source, unchanged
from relcon_dask.stages.metric import Transform, transform
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Array, Chunked, Parts, Stage


@stage("points")
def in_row_order(work: Work, source: Source, metric: str, block_rows: int) -> None:
    """The published NBC numbers its segments by row order, so the points keep it."""
    (mapped, _), own = _map_rows(work, source, partial(plain_points, metric=metric)), work.stage
    work.once(_distinct, own, source.copies, writes=_add_distinct(own))
    x, vectors = _add_points(own, block_rows)
    work.once(_by_first_row, own, writes=vectors)
    work.each(_take, mapped, own["first_row"], writes=[x])


def plain_points(rows: Rows, metric: str) -> np.ndarray:
    rows = unit_rows(rows) if metric == "cosine" else rows.astype(np.float64)
    x = rows if isinstance(rows, np.ndarray) else rows.toarray()
    if (largest := np.abs(x).max()) > 1e150:
        raise InputError(f"The data holds {largest:.3g}, whose square overflows. Rescale it.")
    return x


@stage("points", revision=2)
def in_cell_order(work: Work, source: Source, metric: Stage, block_rows: int) -> None:
    """Points sorted into compact cells, in an order that depends on their values alone."""
    (mapped, hashes), own = _map_rows(work, source, transform(metric)), work.stage
    order = hash_order.sort(work, hashes, block_rows)
    tree = cell_tree.grow(work, mapped, order, block_rows)
    places = [
        own.add_parts("scratch_cell", mapped.bounds, "int32"),
        own.add_parts("scratch_distance", mapped.bounds),
    ]
    work.each(_assign, mapped, tree, writes=places, batched=True)

    branches, cell_bounds, centres = tree
    placed, n_cells = cell_order.RowCells(hashes, *places), int(cell_bounds.read()[-1])
    cell_order.sort(work, placed, centres, n_cells, source.copies, block_rows)
    x = own.add_chunked("x", (order.count, branches.read().shape[1]), (block_rows,))
    first = partial(_first_rows, own["first_row"], x.bounds)
    deliveries = shuffle.gather(work, first, x.bounds, mapped.read_block, mapped.bounds)
    work.each(shuffle.Delivery.read, x.dtype, writes=[x], own=deliveries, batched=True)


def read_cells(points: Stage) -> cells.Cells:
    return cells.Cells(*(points[name].whole() for name in cell_order.CELLS))


def _map_rows(work: Work, source: Source, transform: Transform) -> tuple[Parts, Parts]:
    mapped = work.stage.add_parts("scratch_rows", source.bounds)
    hashes = work.stage.add_parts("scratch_hashes", source.bounds, "uint64")
    work.each(_map_block, transform, writes=[mapped, hashes], own=source.rereads())
    return mapped, hashes


def _map_block(reread: Reread, transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    x = transform(unchanged(reread)[0])
    return x, row_hashes(x)


def _add_distinct(own: Stage) -> list[Array]:
    return [own.add_whole(f"scratch_{name}", "int32") for name in (*Distinct._fields, "shape")]


def _distinct(own: Stage, copies: np.ndarray | None) -> tuple[Any, ...]:
    points = distinct(own["scratch_hashes"].read())
    if copies is not None:
        points = points._replace(counts=np.bincount(points.point_of_row, copies))
    return *points, (len(points.first), own["scratch_rows"].read_block(0).shape[1])


def _read_distinct(own: Stage) -> Distinct:
    return Distinct(*(own[f"scratch_{name}"].read() for name in Distinct._fields))


def _add_points(own: Stage, block_rows: int) -> tuple[Chunked, list[Array]]:
    """The points, and the arrays of a `Distinct`."""
    (n, width), rows = own["scratch_shape"].read(), own["scratch_rows"].bounds[-1]
    first = own.add_chunked("first_row", (n,), (block_rows,))
    vectors: list[Array] = [first, own.add_long("counts", n), own.add_long("point_of_row", rows)]
    return own.add_chunked("x", (n, width), (block_rows,)), vectors


def _by_first_row(own: Stage) -> Distinct:
    points = _read_distinct(own)
    return points.reordered(np.argsort(points.first))


def _take(block: int, mapped: Parts, first: Chunked) -> np.ndarray:
    return mapped.take(first.read_block(block))


def _assign(block: int, mapped: Parts, tree: list[Array]) -> tuple[np.ndarray, np.ndarray]:
    return cells.assign(cells.CellTree(*(part.whole() for part in tree)), mapped.read_block(block))


def _first_rows(first: Chunked, bounds: np.ndarray, block: int) -> np.ndarray:
    return first.take(np.arange(*bounds[block : block + 2]))
