"""Tables from npy, npz and Zarr on disk or in object storage."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from math import prod
from typing import IO, Any
from zipfile import ZipFile

import numpy as np
import zarr
from scipy import sparse

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables.options import Options
from relcon_dask.tables.sources.arrays import from_memory, from_stored
from relcon_dask.tables.table import Table
from relcon_dask.wording import listed


@dataclass(frozen=True)
class StoredRows:
    """An array in a file, which reads just the rows that it is sliced for."""

    read: Callable[[int, int], Any]  # given their start and stop
    shape: tuple[int, ...]
    dtype: np.dtype
    nbytes: int
    is_sparse: bool = False

    def __getitem__(self, rows: slice) -> Any:
        return self.read(rows.start, rows.stop)


def csr_rows(member: Callable[[str, int, int], Any], width: int, start: int, stop: int) -> Any:
    """Rows of a CSR matrix. `member` gives a stretch of its "indptr", "indices" or "data"."""
    edges = member("indptr", start, stop + 1)
    stored = (member(name, int(edges[0]), int(edges[-1])) for name in ("data", "indices"))
    block = sparse.csr_array((*stored, edges - edges[0]), (stop - start, width))
    block.check_format()
    return block


def from_zarr(
    array: zarr.Array, options: Options, name: str = "X", url: str | None = None
) -> Table:
    """An array that lives in this process travels from the driver."""
    store = array.store
    if isinstance(store, zarr.storage.MemoryStore):
        return from_memory(array[...], options, name)
    if isinstance(store, zarr.storage.LocalStore):
        root = store.root.absolute()
        array, url = zarr.open_array(root, path=array.path, mode="r"), str(root / array.path)
    elif url is None and isinstance(store, zarr.storage.FsspecStore):
        url = store.fs.unstrip_protocol(f"{store.path}/{array.path}".rstrip("/"))
    return from_stored(array, options, name, url)


def open_zarr(location: Location, options: Options) -> Table:
    """An array, or a group that holds just one."""
    with location.explained():
        node = zarr.open(location.url, mode="r")
        if isinstance(node, zarr.Group):
            arrays = dict(node.arrays())
            if len(arrays) != 1:
                raise InputError(
                    f"{location.name} is a Zarr group of {listed(sorted(node.keys())) or 'nothing'}"
                    ". Give the path of one array in it."
                )
            (node,) = arrays.values()
    return from_zarr(node, options, location.name, location.url)


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype]:
    npy = np.lib.format
    first = npy.read_magic(file) == (1, 0)
    return npy.read_array_header_1_0(file) if first else npy.read_array_header_2_0(file)


def _items(file: IO[bytes], dtype: np.dtype, n_skipped: int, n_items: int) -> np.ndarray:
    file.seek(n_skipped * dtype.itemsize, io.SEEK_CUR)
    return np.frombuffer(bytearray(file.read(n_items * dtype.itemsize)), dtype, n_items)


def _npy_rows(location: Location, start: int, stop: int) -> np.ndarray:
    """NumPy can map only a local file, and only one that is not compressed."""
    with location.open() as file:
        (height, width), by_columns, dtype = _header(file)
        if not by_columns:
            return _items(file, dtype, start * width, (stop - start) * width).reshape(-1, width)
        gaps = [start] + [height - (stop - start)] * (width - 1)
        return np.column_stack([_items(file, dtype, gap, stop - start) for gap in gaps])


def open_npy(location: Location, options: Options) -> Table:
    """A dense array. Pickled objects are refused."""
    with location.open() as file:
        shape, _, dtype = _header(file)
    if dtype.hasobject:
        raise InputError(f"{location.name} holds Python objects. Save an array of numbers.")
    array = StoredRows(partial(_npy_rows, location), shape, dtype, prod(shape) * dtype.itemsize)
    return from_stored(array, options, location.name, location.url)


def _npz_member(location: Location, name: str, start: int, stop: int) -> np.ndarray:
    with location.open() as zipped, ZipFile(zipped) as archive, archive.open(f"{name}.npy") as file:
        return _items(file, _header(file)[2], start, stop - start)


def open_npz(location: Location, options: Options) -> Table:
    """A matrix saved by `scipy.sparse.save_npz`, or an archive of one dense array."""
    name, member = location.name, partial(_npz_member, location)
    with location.open() as file, np.load(file, allow_pickle=False) as archive:
        nbytes = sum(each.file_size for each in archive.zip.infolist())
        if not {"format", "shape", "data"} <= set(archive.files):
            if len(archive.files) != 1:
                raise InputError(f"{name} must hold one array, but holds {listed(archive.files)}.")
            whole = archive[archive.files[0]]
        elif archive["format"].item() in ("csr", b"csr"):
            shape, dtype = tuple(archive["shape"].tolist()), member("data", 0, 0).dtype
            read = partial(csr_rows, member, shape[-1])
            rows = StoredRows(read, shape, dtype, nbytes, is_sparse=True)
            return from_stored(rows, options, name, location.url)
        else:
            file.seek(0)
            whole = sparse.load_npz(file)
            if hasattr(whole, "check_format"):
                whole.check_format()
    table = from_memory(whole, options, name)
    if nbytes > locations.SMALL_BYTES:
        table.notes.append(
            f"Loaded {name} whole. Only CSR matrices, npy and Zarr are read in blocks."
        )
    return table
