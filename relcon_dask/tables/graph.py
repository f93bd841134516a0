"""A neighbour graph that the user supplies."""

from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path

_MOST_NEIGHBORS = 256


def read_graph(graph: Any, n_rows: int) -> np.ndarray:
    """(n, k) row numbers, padded with -1, from such an array, a sparse n × n matrix or a file."""
    if is_path(graph):
        with Location.of(graph).open() as file:
            is_zip = file.read(2) == b"PK"
            file.seek(0)
            graph = sparse.load_npz(file) if is_zip else np.lib.format.read_array(file)
    if sparse.issparse(graph):
        if graph.shape != (n_rows, n_rows):
            raise InputError(f"neighbor_graph has shape {graph.shape}, but X has {n_rows} rows.")
        graph = _padded(sparse.csr_array(graph))
    try:
        graph = np.asarray(graph)
    except ValueError:
        raise InputError("The rows of neighbor_graph differ in length. Pad them with -1.") from None
    if graph.ndim != 2 or len(graph) != n_rows or not graph.size or graph.dtype.kind not in "iu":
        raise InputError(
            f"neighbor_graph must hold row numbers, in shape ({n_rows}, k), or be a sparse matrix."
            f" It holds {graph.dtype}, in shape {graph.shape}."
        )
    if len(wrong := np.argwhere((graph < -1) | (graph >= n_rows))):
        row, column = wrong[0]
        raise InputError(
            f"neighbor_graph[{row}, {column}] is {graph[row, column]}, but rows are numbered from"
            f" 0 to {n_rows - 1}."
        )
    return graph.astype(np.int32)


def _padded(matrix: sparse.csr_array) -> np.ndarray:
    lengths = np.diff(matrix.indptr)
    if lengths.max() > _MOST_NEIGHBORS:
        raise InputError(
            f"Row {lengths.argmax()} of neighbor_graph has {lengths.max()} neighbours, and at most"
            f" {_MOST_NEIGHBORS} are allowed. Give each row's own nearest, not a symmetrised graph."
        )
    table = np.full((len(lengths), lengths.max()), -1)
    table[np.arange(lengths.max()) < lengths[:, None]] = matrix.indices
    return table
