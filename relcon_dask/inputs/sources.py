"""Tell what kind of thing the user's data is, and hand it to its reader."""

from typing import Any

import dask
import dask.array as da
import pandas as pd
import zarr

from relcon_dask.inputs import array_files, arrays, frames
from relcon_dask.inputs.columnar import from_columns
from relcon_dask.inputs.delimited import open_delimited
from relcon_dask.inputs.options import Options
from relcon_dask.inputs.parquet import open_parquet
from relcon_dask.inputs.table import Table
from relcon_dask.locations import Location, is_path


def open_table(source: Any, **settings: Any) -> Table:
    """Open an array, a data frame, a path or a URL as a table of numbers.

    `missing="auto"` fills the empty cells of files and frames with the column's median, and refuses
    NaN in arrays and infinity anywhere. "error" refuses them all, and "impute" fills them all.
    With a stored `encoding`, columns are matched by name and treated as they were then.
    `separator`, `decimal`, `text_encoding` and `header` overrule what is detected in a text file.
    """
    if settings.get("separator") in ("tab", r"\t"):
        settings["separator"] = "\t"
    options = Options(**settings)
    if is_path(source):
        return _open_path(Location.of(source), options)
    if isinstance(source, Table):
        return source
    if isinstance(source, pd.DataFrame):
        return frames.from_pandas(source, options)
    if isinstance(source, zarr.Array):
        return array_files.from_zarr(source, options)
    if isinstance(source, da.Array):
        return arrays.from_dask(source, options)
    if dask.is_dask_collection(source) and hasattr(source, "columns"):
        return frames.from_dask_frame(source, options)
    return arrays.from_memory(source, options)


def _open_path(location: Location, options: Options) -> Table:
    """Go by what a file holds, since its name may say anything."""
    with location.explained():
        filesystem, path = location.resolve()
        on_web = location.url.startswith(("http://", "https://"))  # where any page is a "folder"
        is_folder = path.rstrip("/").endswith(".zarr") if on_web else filesystem.isdir(path)
        markers = (f"{path.rstrip('/')}/{name}" for name in ("zarr.json", ".zarray", ".zgroup"))
        is_zarr = is_folder and any(map(filesystem.exists, markers))
    if is_zarr:
        return array_files.open_zarr(location, options)
    start = b"" if is_folder else location.read(0, 8)
    if is_folder or start.startswith(b"PAR1\x15"):
        return from_columns(open_parquet(location, is_folder), options)
    if start.startswith(b"\x93NUMPY"):
        return array_files.open_npy(location, options)
    if start.startswith(b"PK\x03\x04"):
        return array_files.open_npz(location, options)
    return from_columns(open_delimited(location, options), options)
