"""Tables from npy, npz and Zarr on disk or in object storage."""

import io
import zipfile
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import zarr
from scipy import sparse

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.inputs.arrays import from_memory, from_stored
from relcon_dask.inputs.options import Options
from relcon_dask.inputs.table import Table
from relcon_dask.locations import Location
from relcon_dask.wording import listed


def from_zarr(
    array: zarr.Array, options: Options, name: str = "X", url: str | None = None
) -> Table:
    """A small array, or one that lives in this process, travels from the driver."""
    store = array.store
    if array.nbytes <= locations.SMALL_BYTES or isinstance(store, zarr.storage.MemoryStore):
        with Location(url or "", name).explained():
            return from_memory(array[...], options, name)
    if isinstance(store, zarr.storage.LocalStore):
        root = store.root.absolute()
        array, url = zarr.open_array(root, path=array.path, mode="r"), str(root / array.path)
    elif url is None and isinstance(store, zarr.storage.FsspecStore):
        url = store.fs.unstrip_protocol(f"{store.path}/{array.path}".rstrip("/"))
    return from_stored(array, options, name, [url] if url else [])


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


@dataclass(frozen=True)
class NpyRows:
    """An npy file that reads just the rows that it is sliced for."""

    location: Location
    offset: int
    shape: tuple[int, ...]
    by_columns: bool
    dtype: np.dtype

    def __getitem__(self, rows: slice) -> np.ndarray:
        (height, width), n_rows = self.shape, rows.stop - rows.start
        with self.location.open() as file:

            def read(first: int, n_cells: int) -> np.ndarray:
                file.seek(self.offset + first * self.dtype.itemsize)
                return np.frombuffer(file.read(n_cells * self.dtype.itemsize), self.dtype, n_cells)

            if self.by_columns:
                return np.stack([read(j * height + rows.start, n_rows) for j in range(width)], 1)
            return read(rows.start * width, n_rows * width).reshape(n_rows, width)


def open_npy(location: Location, options: Options) -> Table:
    """A dense array. Pickled objects are refused."""
    with location.open() as file:
        shape, by_columns, dtype = _header(file)
        array = NpyRows(location, file.tell(), shape, by_columns, dtype)
    if dtype.hasobject:
        raise InputError(f"{location.name} holds Python objects. Save an array of numbers.")
    if np.prod(shape) * dtype.itemsize > locations.SMALL_BYTES:
        return from_stored(array, options, location.name, [location.url])
    with location.explained():
        whole = np.load(io.BytesIO(location.read()), allow_pickle=False)
    return from_memory(whole, options, location.name)


@dataclass(frozen=True)
class CsrRows:
    """A CSR matrix in an npz file that reads just the rows that it is sliced for."""

    location: Location
    shape: tuple[int, ...]
    dtype: np.dtype
    is_sparse = True

    def __getitem__(self, rows: slice) -> sparse.csr_array:
        with self.location.open() as file, zipfile.ZipFile(file) as archive:
            edges = _member(archive, "indptr", rows.start, rows.stop + 1)
            first, last = int(edges[0]), int(edges[-1])
            data, indices = (_member(archive, name, first, last) for name in ("data", "indices"))
            shape = rows.stop - rows.start, self.shape[1]
            block = sparse.csr_array((data, indices, edges - first), shape=shape)
            block.check_format()
        return block


def _member(archive: zipfile.ZipFile, name: str, start: int, stop: int) -> np.ndarray:
    with archive.open(f"{name}.npy") as file:
        dtype = _header(file)[2]
        file.seek(start * dtype.itemsize, io.SEEK_CUR)
        data = bytearray(file.read((stop - start) * dtype.itemsize))
    return np.frombuffer(data, dtype, stop - start)


def open_npz(location: Location, options: Options) -> Table:
    """A matrix saved by `scipy.sparse.save_npz`, or an archive of one dense array."""
    name = location.name
    whole: Any = None
    with location.open() as file, np.load(file, allow_pickle=False) as archive:
        members = archive.zip.infolist()
        large = sum(member.file_size for member in members) > locations.SMALL_BYTES
        if not {"format", "shape", "data"} <= set(archive.files):
            if len(archive.files) != 1:
                raise InputError(f"{name} must hold one array, but holds {listed(archive.files)}.")
            whole = archive[archive.files[0]]
        elif large and archive["format"].item() in ("csr", b"csr"):
            dtype = _member(archive.zip, "data", 0, 0).dtype
            rows = CsrRows(location, tuple(archive["shape"].tolist()), dtype)
        else:
            file.seek(0)
            whole = sparse.load_npz(file)
            if hasattr(whole, "check_format"):
                whole.check_format()
    if whole is None:
        return from_stored(rows, options, name, [location.url])
    table = from_memory(whole, options, name)
    if large:
        table.notes.append(
            f"Loaded {name} whole. Only CSR matrices, npy and Zarr are read in blocks."
        )
    return table
