"""Neighbour lists and sparse kernels in a stage: three arrays for each block of points."""

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import Edges
from relcon_dask.store import Parts, Stage

_LISTS = "indptr", "indices", "distances"


def add_edges(stage: Stage, bounds: np.ndarray) -> list[Parts]:
    return [stage.add_parts(name, bounds) for name in _LISTS]


def read_edges(stage: Stage, block: int, keep: bool = True) -> Edges:
    """With `keep`, through the worker's cache."""
    arrays = (stage[name] for name in _LISTS)
    return Edges(*(array.block(block) if keep else array.read_block(block) for array in arrays))


def read_lists(stage: Stage, block: int) -> np.ndarray:
    """(n, k) neighbours without their distances, when each point has k."""
    start, stop = edge_bounds(stage)[block : block + 2]
    return stage["indices"].read_block(block).reshape(stop - start, -1)


def edge_bounds(stage: Stage) -> np.ndarray:
    return stage["indptr"].bounds


def add_matrix(stage: Stage, bounds: np.ndarray, prefix: str = "") -> list[Parts]:
    return [
        stage.add_parts(f"{prefix}indptr", bounds, "int64"),
        stage.add_parts(f"{prefix}indices", bounds, "int32"),
        stage.add_parts(f"{prefix}values", bounds),
    ]


def matrix_arrays(stage: Stage) -> list[Parts]:
    return [stage[name] for name in ("indptr", "indices", "values")]


def read_matrix(arrays: list[Parts], block: int) -> sparse.csr_array:
    """A block of rows of a square sparse matrix."""
    indptr, indices, values = (array.read_block(block) for array in arrays)
    shape = len(indptr) - 1, int(arrays[0].bounds[-1])
    return sparse.csr_array((values, indices, indptr.astype(np.int32)), shape)
