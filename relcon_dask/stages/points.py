"""Rows become points: mapped into the space where D is Euclidean, with copies collapsed."""

from functools import partial
from typing import Any

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.numerics import cells
from relcon_dask.numerics.rows import Distinct, Rows, distinct, row_hashes, unit_rows
from relcon_dask.stages.data import Scan, unchanged
from relcon_dask.stages.metric import Transform, transform
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Chunked, Parts, Stage


@stage("points")
def in_row_order(work: Work, source: Scan, metric: str, block_rows: int) -> None:
    """The published NBC numbers its clusters by row order, so the points keep it."""
    mapped, points = _map_rows(work, source, partial(plain_points, metric=metric))
    points = points.reordered(np.argsort(points.first))
    _collect(work, mapped, points, source.table.n_columns, block_rows)


def plain_points(rows: Rows, metric: str) -> np.ndarray:
    rows = unit_rows(rows) if metric == "cosine" else rows.astype(np.float64)
    x = rows if isinstance(rows, np.ndarray) else rows.toarray()
    if (largest := np.abs(x).max()) > 1e150:
        raise InputError(f"The data holds {largest:.3g}, whose square overflows. Rescale it.")
    return x


@stage("points")
def in_cell_order(work: Work, source: Scan, metric: Stage, block_rows: int) -> None:
    """Points sorted into compact cells, in an order that depends on their values alone."""
    mapped, points = _map_rows(work, source, transform(metric))
    n_cells = cells.cell_count(len(points.first))
    training = points.first[: cells.TRAINING_POINTS * n_cells]
    [tree] = work.map(_grow_tree, [training], mapped, n_cells)
    assigned = work.map(_assign, range(mapped.pieces), mapped, tree)
    cell, distance = (
        np.concatenate(arrays)[points.first] for arrays in zip(*assigned, strict=True)
    )
    found, order = cells.sort_into_cells(tree, cell, distance)
    work.keep(centres=found.centres, radii=found.radii, cell_bounds=found.bounds)
    _collect(work, mapped, points.reordered(order), tree.centres.shape[1], block_rows)


def read_cells(points: Stage) -> cells.Cells:
    return cells.Cells(*(points[name].whole() for name in ("centres", "radii", "cell_bounds")))


def _map_rows(work: Work, source: Scan, transform: Transform) -> tuple[Parts, Distinct]:
    bounds = np.array([0, *(block.stop for block in source.blocks)])
    mapped = work.stage.add_parts("scratch_rows", bounds)
    hashes = work.stage.add_parts("scratch_hashes", bounds, "uint64")
    work.each(_map_block, transform, writes=[mapped, hashes], own=source.rereads())
    return mapped, distinct(hashes.read())


def _map_block(reread: tuple[Any, ...], transform: Transform) -> tuple[np.ndarray, np.ndarray]:
    x = transform(unchanged(reread))
    return x, row_hashes(x)


def _grow_tree(rows: np.ndarray, mapped: Parts, n_cells: int) -> cells.CellTree:
    return cells.grow_tree(mapped.take(rows), n_cells)


def _assign(block: int, mapped: Parts, tree: cells.CellTree) -> tuple[np.ndarray, np.ndarray]:
    return cells.assign(tree, mapped.block(block))


def _collect(work: Work, mapped: Parts, points: Distinct, width: int, block_rows: int) -> None:
    n, own = len(points.first), work.stage
    first = own.add_chunked("first_row", (n,), (block_rows,))
    work.put(first, points.first)
    work.put_long("counts", points.counts)
    work.put_long("point_of_row", points.point_of_row)
    work.each(_gather, mapped, first, writes=[own.add_chunked("x", (n, width), (block_rows,))])


def _gather(block: int, mapped: Parts, first: Chunked) -> np.ndarray:
    return mapped.take(first.read_block(block))
