"""AnnData objects and .h5ad files: the matrix X, with names for its rows and columns."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables.options import Options
from relcon_dask.tables.sources.array_files import StoredRows, csr_rows
from relcon_dask.tables.sources.arrays import from_memory, from_stored
from relcon_dask.tables.table import Table
from relcon_dask.wording import install_hint


def from_anndata(data: Any, options: Options) -> Table:
    if data.isbacked and not data.is_view:
        return open_h5ad(Location.of(data.filename), options)
    if data.X is None:
        raise InputError("The AnnData object has no X. Pass one of its layers, or an obsm entry.")
    table = from_memory(data.X, _without_ids(options), "X", _given(list(data.var_names)))
    return _with_ids(table, list(data.obs_names))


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
    return replace(table, ids=pa.array(names, pa.large_string()), notes=notes, encoding=encoding)


def _read(location: Location, name: str, start: int, stop: int) -> np.ndarray:
    import h5py

    with location.open() as handle, h5py.File(handle) as file:
        return file[f"X/{name}"][start:stop]


def _strings(node: Any) -> list[str]:
    """Plain, nullable or categorical."""
    if hasattr(node, "shape"):
        return node.asstr()[:].tolist() if node.dtype.kind in "OS" else node[:].astype(str).tolist()
    if "codes" in node:
        return np.array(_strings(node["categories"]), object)[node["codes"][:]].tolist()
    return _strings(node["values"])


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
        ids, names = (_strings(file[axis][file[axis].attrs["_index"]]) for axis in ("obs", "var"))
        x, shape = file["X"], (len(ids), len(names))
        stored, read = x, partial(_read, location, "")
        if isinstance(x, h5py.Group):
            stored, read = x["data"], partial(csr_rows, partial(_read, location), len(names))
        if x.attrs.get("encoding-type") == "csc_matrix":
            matrix = sparse.csc_array((stored[:], x["indices"][:], x["indptr"][:]), shape)
            matrix.check_format()
            return _with_ids(from_memory(matrix, options, name, _given(names)), ids)
        rows = StoredRows(read, shape, stored.dtype, stored.nbytes, is_sparse=stored is not x)
    return _with_ids(from_stored(rows, options, name, location.url, _given(names)), ids)
