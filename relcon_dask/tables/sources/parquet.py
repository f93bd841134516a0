"""Parquet files, folders of them and Delta Lake tables as columns."""

import re
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables import parts
from relcon_dask.tables.options import distinct_names
from relcon_dask.tables.parts import Columns, computed, select, task
from relcon_dask.tables.table import spans
from relcon_dask.wording import count, install_hint, listed

_COLUMNS_AT_ONCE = 64  # each open column holds a page and a dictionary, of about 1 MB each
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class File(NamedTuple):
    """One file, as its footer describes it."""

    location: Location
    keys: dict[str, Any]  # the columns that folders such as region=north give
    names: list[str]
    group_rows: list[int]
    row_cells: int  # with each item of a list as one


def open_parquet(location: Location) -> Columns:
    return _columns(location, {location: {}})


def open_folder(folder: Location) -> Columns:
    """All the files below a folder, in natural order: part 10 comes after part 9."""
    with folder.explained():
        filesystem, root = folder.resolve()
        below = [path[len(root.rstrip("/")) + 1 :] for path in filesystem.find(root)]
    # These formats keep the files of deleted rows, and list the live ones elsewhere.
    if any(path.startswith("_delta_log/") for path in below):
        return _open_delta(folder)
    if any(
        re.search(r"(^|/)(_delta_log/|\.hoodie/|metadata/.*\.metadata\.json)", p) for p in below
    ):
        raise InputError(
            f"{folder.name} holds an Iceberg or Hudi table, or has a Delta table in a subfolder, so"
            " its files may include deleted rows. Name the Delta table, or export the rows."
        )
    below = [path for path in below if not re.search(r"(^|/)[._]|/$", path)]
    below.sort(key=lambda p: [int(r) if i % 2 else r for i, r in enumerate(re.split(r"(\d+)", p))])
    paths = [path for path in below if re.search(r"(?i)\.(parquet|parq|pq)$|(^|/)[^./]+$", path)]
    if not paths:
        raise InputError(f"{folder.name} is a folder that holds neither Parquet files nor Zarr.")
    # As text, or Arrow would make 7 of zip=007.
    keys = dict.fromkeys(re.findall(r"([^/=\n]+)=[^/\n]*/", "\n".join(paths)), pa.string())
    hive = ds.HivePartitioning(pa.schema(keys))
    found = _columns(folder, {folder / p: ds.get_partition_keys(hive.parse(p)) for p in paths})
    others = sorted(set(below) - set(paths))
    notes = [f"Ignored {count(len(others), 'file')} in {folder.name}: {listed(others)}."]
    return replace(found, notes=notes * bool(others) + found.notes)


def _open_delta(folder: Location) -> Columns:
    """The files of the latest version, the oldest first."""
    try:
        from deltalake import DeltaTable
    except ImportError:
        cause = f"{folder.name} is a Delta Lake table, which needs deltalake."
        raise InputError(f"{cause} {install_hint('delta')}") from None
    with folder.explained("read the Delta Lake table"):
        table = DeltaTable(folder.url)
        dataset = table.to_pyarrow_dataset()  # refuses deletion vectors and renamed columns
        added = pa.table(table.get_add_actions(flatten=True)).to_pydict()
    written = dict(zip(added["path"], added["modification_time"], strict=True))
    live = sorted(dataset.get_fragments(), key=lambda file: (written.get(file.path, 0), file.path))
    if not live:
        raise InputError(f"{folder.name} has 0 rows of data, while a minimum of 1 is required.")
    by_folder = table.metadata().partition_columns
    files = {}
    for file in live:
        keys = ds.get_partition_keys(file.partition_expression)
        files[folder / file.path] = {name: keys.get(name) for name in by_folder}
    return _columns(folder, files, dataset.schema.names)


def _columns(
    source: Location, found: dict[Location, dict[str, Any]], names: list[str] | None = None
) -> Columns:
    files = computed([task(_describe, *each) for each in found.items()], held=len(found) <= 32)
    for file in files if names is None else []:
        if differ := sorted(set(file.names) ^ set(files[0].names)):
            raise InputError(
                f"{file.location.name} and {files[0].location.name} must have the same columns, "
                f"but only one has {listed(differ)}."
            )
    stored, notes = names or files[0].names, []
    names = [name for name in stored if not _UNNAMED_INDEX.fullmatch(name)]
    if len(names) < len(stored):
        notes.append("Ignored the unnamed index that was saved with the table.")
    part_rows = max(1, 2 * parts.PART_CELLS // max(file.row_cells for file in files))
    pieces = [(file, *span) for file in files for span in spans(file.group_rows, part_rows)]
    held = 8 * sum(sum(f.group_rows) * f.row_cells for f in files) <= locations.SMALL_BYTES
    if max(max(file.group_rows, default=0) for file in files) > 4 * part_rows:
        notes.append(
            f"{source.name} has row groups too large to hold, so it reads slowly. "
            f"Save it with row_group_size={part_rows} to avoid that."
        )
    return Columns(
        source.name,
        distinct_names(names, source.name),
        [partial(_read, *piece) for piece in pieces],
        held=held,
        numbering=lambda i: (f"{pieces[i][0].location.name}, row", range(*pieces[i][1:])),
        notes=notes,
        paths=[] if held else [source.url],
    )


def _describe(location: Location, keys: dict[str, Any]) -> File:
    with location.open() as handle:
        file = pq.ParquetFile(handle)
        names, footer = file.schema_arrow.names, file.metadata
        groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
        lists = [j for j in range(footer.num_columns) if file.schema.column(j).max_repetition_level]
        items = sum(group.column(j).num_values for group in groups for j in lists)
    keys = {key: value for key, value in keys.items() if key not in names}
    row_cells = max(1, len(names) + items // max(1, footer.num_rows))
    return File(location, keys, [*names, *keys], [group.num_rows for group in groups], row_cells)


def _read(file: File, start: int, stop: int, wanted: list[str]) -> pa.Table:
    """Parquet cannot seek within a row group, so stream those that hold these rows."""
    own = set(file.names) - set(file.keys)
    stored, groups, first, edge = [name for name in wanted if name in own], [], 0, 0
    for group, n_rows in enumerate(file.group_rows):
        first = edge if edge <= start else first
        groups += [group] * (start < edge + n_rows and edge < stop)
        edge += n_rows
    columns = {name: pa.repeat(file.keys.get(name), stop - start) for name in {*wanted} - own}
    with file.location.open() as handle:
        # Spark's old timestamps would overflow nanoseconds in the year 2262.
        reader = pq.ParquetFile(
            handle, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        for i in range(0, len(stored), _COLUMNS_AT_ONCE):
            some, kept, at = stored[i : i + _COLUMNS_AT_ONCE], [], first
            for batch in reader.iter_batches(stop - start, groups, some, use_threads=False):
                if at + len(batch) > start:
                    kept.append(batch.slice(max(0, start - at), stop - max(at, start)))
                if (at := at + len(batch)) >= stop:
                    break
            table = pa.Table.from_batches(kept)
            table.validate(full=True)  # a damaged file can give text that is not UTF-8
            columns |= {name: table[name] for name in some}
        return select(pa.table(columns), wanted)
