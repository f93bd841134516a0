"""Parquet files and folders as columns."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

import dask
import pyarrow as pa
import pyarrow.parquet as pq

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.inputs.options import distinct_names
from relcon_dask.inputs.parts import Part, Source
from relcon_dask.inputs.table import spans, task
from relcon_dask.locations import Location
from relcon_dask.wording import count, listed

PART_CELLS = 2**23
COLUMNS_AT_ONCE = 64  # each open column holds a page and a dictionary, of about 1 MB each
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


@dataclass(frozen=True)
class File:
    """One file, as its footer describes it."""

    location: Location
    keys: dict[str, str]  # the columns that folders such as region=north give
    names: list[str]
    group_rows: list[int]


def natural_order(path: str) -> list[Any]:
    """A sort key under which part 10 comes after part 9."""
    return [int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", path))]


def open_parquet(location: Location, is_folder: bool) -> Source:
    """The columns of a file, or of all the files below a folder in natural order."""
    found, notes = _list_files(location) if is_folder else ([(location, {})], [])
    if len(found) > 32:
        files = dask.compute(*(task(_describe, location=at, keys=keys) for at, keys in found))
    else:
        files = tuple(_describe(at, keys) for at, keys in found)
    for file in files[1:]:
        if differ := sorted(set(file.names) ^ set(files[0].names)):
            raise InputError(
                f"{file.location.name} and {files[0].location.name} must have the same columns, "
                f"but only one has {listed(differ)}."
            )
    names = [name for name in files[0].names if not _UNNAMED_INDEX.fullmatch(name)]
    if len(names) < len(files[0].names):
        notes.append("Ignored the unnamed index that was saved with the table.")
    distinct_names(names, location.name)
    part_rows = max(1, PART_CELLS // max(1, len(names)))
    pieces = [(file, *span) for file in files for span in spans(file.group_rows, part_rows)]
    small = 8 * len(names) * sum(sum(file.group_rows) for file in files) <= locations.SMALL_BYTES
    if max(max(file.group_rows, default=0) for file in files) > 4 * part_rows:
        notes.append(
            f"{location.name} has row groups too large to hold, so it reads slowly. "
            f"Save it with row_group_size={part_rows} to avoid that."
        )

    def parts(wanted: list[str]) -> list[Any]:
        if small:
            return [_read(file, start, stop, wanted) for file, start, stop in pieces]
        return [task(_read, file=f, start=a, stop=b, wanted=wanted) for f, a, b in pieces]

    def place(part: int, row: int, _: int) -> str:
        file, start, _ = pieces[part]
        return f"{file.location.name}, row {start + row}"

    return Source(location.name, names, True, parts, place, notes, [] if small else [location.url])


def _list_files(folder: Location) -> tuple[list[tuple[Location, dict[str, str]]], list[str]]:
    with folder.explained():
        filesystem, root = folder.resolve()
        below = [path[len(root.rstrip("/")) + 1 :] for path in filesystem.find(root)]
    below = sorted(
        (path for path in below if not re.search(r"(^|/)[._]|/$", path)), key=natural_order
    )
    paths = [path for path in below if re.search(r"\.(parquet|parq|pq)$|(^|/)[^./]+$", path, re.I)]
    if not paths:
        raise InputError(f"{folder.name} is a folder that holds neither Parquet files nor Zarr.")
    others = sorted(set(below) - set(paths))
    notes = [f"Ignored {count(len(others), 'file')} in {folder.name}: {listed(others)}."]
    files = [
        (
            Location(f"{folder.url.rstrip('/')}/{path}", f"{folder.name.rstrip('/')}/{path}"),
            {key: unquote(value) for key, value in re.findall(r"([^/=]+)=([^/]*)/", path)},
        )
        for path in paths
    ]
    return files, notes * bool(others)


def _describe(location: Location, keys: dict[str, str]) -> File:
    with location.open() as handle:
        file = pq.ParquetFile(handle)
        names, footer = file.schema_arrow.names, file.metadata
        rows = [footer.row_group(i).num_rows for i in range(footer.num_row_groups)]
    keys = {key: value for key, value in keys.items() if key not in names}
    return File(location, keys, [*names, *keys], rows)


def _read(file: File, start: int, stop: int, wanted: list[str]) -> Part:
    stored = [name for name in wanted if name not in file.keys]
    columns = _read_stored(file, start, stop, stored) if stored else {}
    for key, value in file.keys.items():
        cell = pa.scalar(None if value == "__HIVE_DEFAULT_PARTITION__" else value, pa.string())
        columns[key] = pa.repeat(cell, stop - start)
    return Part(stop - start, {name: columns[name] for name in wanted})


def _read_stored(file: File, start: int, stop: int, names: list[str]) -> dict[str, pa.Array]:
    groups, at, edge = [], 0, 0
    for group, size in enumerate(file.group_rows):
        if edge + size <= start:
            at = edge + size
        elif edge < stop:
            groups.append(group)
        edge += size
    columns: dict[str, pa.Array] = {}
    with file.location.open() as handle:
        reader = pq.ParquetFile(handle, buffer_size=2**16, pre_buffer=False)
        for i in range(0, len(names), COLUMNS_AT_ONCE):
            some = names[i : i + COLUMNS_AT_ONCE]
            batches = reader.iter_batches(stop - start, groups, some, use_threads=False)
            table = pa.Table.from_batches(_between(batches, start - at, stop - at))
            columns |= {name: table[name].combine_chunks() for name in some}
    return columns


def _between(batches: Iterator[pa.RecordBatch], start: int, stop: int) -> Iterator[pa.RecordBatch]:
    """Parquet cannot seek within a row group, so stream it and keep only these rows."""
    at = 0
    for batch in batches:
        if at + len(batch) > start:
            yield batch.slice(max(0, start - at), stop - max(at, start))
        at += len(batch)
        if at >= stop:
            return
