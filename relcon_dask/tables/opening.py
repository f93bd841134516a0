"""Tell what kind of thing the user's data is, and hand it to its reader."""

import zipfile
from dataclasses import replace
from datetime import date
from typing import Any

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import zarr

from relcon_dask.databases import Address, refuse_bare_database
from relcon_dask.locations import Location, is_database, is_path, without_secrets
from relcon_dask.tables import cells
from relcon_dask.tables.columnar import from_columns
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns
from relcon_dask.tables.sources import annotated, array_files, arrays, frames, parquet
from relcon_dask.tables.sources.database import open_database
from relcon_dask.tables.sources.delimited import open_delimited
from relcon_dask.tables.sources.feather import open_feather
from relcon_dask.tables.sources.json_files import is_json, open_json
from relcon_dask.tables.sources.rectangle import IsHeader
from relcon_dask.tables.sources.text import open_text
from relcon_dask.tables.sources.workbooks import open_workbook
from relcon_dask.tables.streams import File, streamed
from relcon_dask.tables.table import Table


def open_table(source: Any, store: Any = None, **settings: Any) -> Table:
    """Open an array, a data frame, a path, a URL or a database's table as a table of numbers.

    The settings are those of `Options`. With a stored `encoding`, columns are matched by name and
    treated as they were then. A large file's cells are kept in `store`, a path or a URL.
    """
    options = Options(**settings, store=store)
    if isinstance(source, Table):
        return source
    if is_database(source):
        return open_database(Address.of(source), options)
    if is_path(source):
        refuse_bare_database(source)
        location = Location.of(source)
        return replace(_open_path(location, options), file=without_secrets(location.url))
    if isinstance(source, zarr.Array):
        return array_files.from_zarr(source, options)
    if hasattr(source, "obs_names") and hasattr(source, "X"):
        return annotated.from_anndata(source, options)
    if _holds_texts(source):
        source = pd.Series(source).to_frame(getattr(source, "name", None) or "text")
    if _holds_records(source):
        source = pd.DataFrame(source).infer_objects()
    is_dask_frame = dask.is_dask_collection(source) and hasattr(source, "columns")
    if isinstance(source, pd.DataFrame) or is_dask_frame:
        return frames.from_pandas(source, options)
    if (table := frames.as_arrow(source)) is not None:
        return from_columns(frames.arrow_columns(table, "X"), options)
    return arrays.from_memory(source, options)


def _holds_texts(source: Any) -> bool:
    """Whether it is a plain list of them, or a single column."""
    is_flat = isinstance(source, list | tuple | np.ndarray | pd.Series)
    return (
        is_flat and pd.api.types.infer_dtype(source) == "string" and getattr(source, "ndim", 1) == 1
    )


def _holds_records(source: Any) -> bool:
    """Whether an array or a list has named fields, text or dates, as a frame's `.values` may."""
    if isinstance(source, np.ndarray) and source.dtype.kind not in "OU":
        return source.dtype.names is not None and source.ndim == 1
    if not isinstance(source, np.ndarray | list | tuple) or not len(source):
        return False
    if all(isinstance(row, dict) for row in source):
        return True
    rows = all(
        isinstance(r, np.ndarray | list | tuple) and len(r) == len(source[0]) for r in source
    )
    mixed = (row for row in source if not isinstance(row, np.ndarray) or row.dtype.kind in "OU")
    return rows and any(isinstance(cell, str | date) for row in mixed for cell in row)


def _is_folder(location: Location) -> bool:
    with location.explained():
        filesystem, path = location.resolve()
        on_web = location.url.startswith(("http://", "https://"))  # where any page is a "folder"
        return path.rstrip("/").endswith(".zarr") if on_web else filesystem.isdir(path)


def _zip_members(location: Location) -> dict[str, int]:
    with location.open() as file, zipfile.ZipFile(file) as archive:
        return {member.filename: member.file_size for member in archive.infolist()}


def _open_path(location: Location, options: Options) -> Table:
    """Go by what a file holds, since its name may say anything."""
    if _is_folder(location):
        with location.explained():
            markers = [(location / name).resolve() for name in ("zarr.json", ".zarray", ".zgroup")]
            is_zarr = any(filesystem.exists(path) for filesystem, path in markers)
        if is_zarr:
            return array_files.open_zarr(location, options)
    else:
        start = location.read(0, 8)
        if start.startswith(b"\x93NUMPY"):
            return array_files.open_npy(location, options)
        if start.startswith(b"\x89HDF"):
            return annotated.open_h5ad(location, options)
        is_zip = start.startswith(b"PK\x03\x04")
        if is_zip and all(member.endswith(".npy") for member in _zip_members(location)):
            return array_files.open_npz(location, options)
    columns = open_columns(location, options)
    table = from_columns(columns, options)
    return table if columns.separator is None else _with_whole_ids(table)


def _with_whole_ids(table: Table) -> Table:
    """A text file or a sheet has no integers, so its ids are that if no 007 would become 7."""
    if table.ids is None or (whole := cells.cast(table.ids, pa.int64())) is None:
        return table
    if not whole.cast(table.ids.type).equals(table.ids):
        return table
    clustered = set(map(loose, table.encoding.columns))
    of_ids = {name: "int64" for name in table.types if loose(name) not in clustered}
    return replace(table, types=table.types | of_ids)


def open_columns(location: Location, options: Options, known: IsHeader | None = None) -> Columns:
    """Any file or folder that holds a table with columns."""
    file = _file(location, options, known)
    # The driver needs all of a file of answers.
    return streamed(replace(file, is_small=True) if known else file, options)


def _file(location: Location, options: Options, known: IsHeader | None) -> File:
    if _is_folder(location):
        return parquet.open_folder(location)
    start = location.read(0, 8)
    if start.startswith(b"PAR1\x15"):
        return parquet.open_parquet(location)
    if start.startswith(b"ARROW1"):
        return open_feather(location)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        members = _zip_members(location) if start.startswith(b"PK") else {}
        return open_workbook(location, members, options, known)
    location.check_unpacking()
    text = open_text(location, options.text_encoding)
    return open_json(text) if is_json(text) else open_delimited(text, options, known)
