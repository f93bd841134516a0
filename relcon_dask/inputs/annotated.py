"""AnnData objects and .h5ad files: the matrix X, with names for its rows and columns."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import dask.array as da
import numpy as np
from scipy import sparse

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.inputs import arrays
from relcon_dask.inputs.options import Options
from relcon_dask.inputs.table import Table
from relcon_dask.locations import Location
from relcon_dask.wording import install_hint


def from_anndata(data: Any, options: Options) -> Table:
    if data.isbacked and not data.is_view:
        return open_h5ad(Location.of(data.filename), options)
    if data.X is None:
        raise InputError("The AnnData object has no X. Pass one of its layers, or an obsm entry.")
    names, options = _given(list(data.var_names)), _without_ids(options)
    if isinstance(data.X, da.Array):
        return _with_ids(arrays.from_dask(data.X, options, names), list(data.obs_names))
    return _with_ids(arrays.from_memory(data.X, options, "X", names), list(data.obs_names))


def _given(names: list[str]) -> list[str] | None:
    """The names, unless they repeat or are the "0", "1", ... that AnnData makes up."""
    made_up = names == [str(i) for i in range(len(names))]
    return None if made_up or len(set(names)) < len(names) else names


def _without_ids(options: Options) -> Options:
    return replace(options, id_column=None) if options.id_column == "index" else options


def _with_ids(table: Table, names: list[str]) -> Table:
    if _given(names) is None:
        return table
    notes = [*table.notes, "Took the ids from obs_names."]
    encoding = replace(table.encoding, id_column="index")
    return replace(table, ids=np.array(names, str), notes=notes, encoding=encoding)


@dataclass(frozen=True)
class MatrixRows:
    """The X of a file, which reads just the rows that it is sliced for."""

    location: Location
    shape: Sequence[int]
    dtype: np.dtype
    is_sparse: bool

    def __getitem__(self, rows: slice) -> Any:
        import h5py

        with self.location.open() as handle, h5py.File(handle) as file:
            x = file["X"]
            if not self.is_sparse:
                return x[rows]
            edges = x["indptr"][rows.start : rows.stop + 1]
            stored = (x[name][edges[0] : edges[-1]] for name in ("data", "indices"))
            block = sparse.csr_array((*stored, edges - edges[0]), (len(edges) - 1, self.shape[1]))
            block.check_format()
            return block


def open_h5ad(location: Location, options: Options) -> Table:
    """By h5py alone, from AnnData's published layout: anndata itself would hold pandas back."""
    name, options = location.name, _without_ids(options)
    try:
        import h5py
    except ImportError:
        raise InputError(f"{name} is an HDF5 file. {install_hint('h5ad')}") from None
    with location.open() as handle, h5py.File(handle) as file:
        if not {"X", "obs", "var"} <= set(file):
            raise InputError(f"{name} is HDF5, but not an .h5ad file with X, obs and var.")
        labels = [file[axis][file[axis].attrs["_index"]] for axis in ("obs", "var")]
        labels = [each["values"] if isinstance(each, h5py.Group) else each for each in labels]
        ids, names = (each.asstr()[:].tolist() for each in labels)
        x, shape = file["X"], (len(ids), len(names))
        stored = x["data"] if isinstance(x, h5py.Group) else x
        matrix: Any = MatrixRows(location, shape, stored.dtype, stored is not x)
        if x.attrs.get("encoding-type") == "csc_matrix":
            matrix = sparse.csc_array((stored[:], x["indices"][:], x["indptr"][:]), shape)
            matrix.check_format()
        elif stored.nbytes <= locations.SMALL_BYTES:
            matrix = matrix[0 : shape[0]]
    if isinstance(matrix, MatrixRows):
        table = arrays.from_stored(matrix, options, name, [location.url], _given(names))
        return _with_ids(table, ids)
    return _with_ids(arrays.from_memory(matrix, options, name, _given(names)), ids)
