"""Parquet files, folders of them and Delta Lake tables as columns."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables import parts
from relcon_dask.tables.options import distinct_names
from relcon_dask.tables.parts import computed, task
from relcon_dask.tables.streams import File, Stretch, in_parts
from relcon_dask.wording import count, install_hint, listed

_COLUMNS_AT_ONCE = 128  # of a large row group: each holds a page and a dictionary, of 1 MB each
_PART_ROWS = 2048  # with fewer, Arrow spends more time on each column than on its cells
_STRETCHES = 64  # at most, for a file. Each reads the footer, which grows with the row groups.
_UNNAMED_INDEX = re.compile(r"__index_level_\d+__|__null_dask_index__")


class Footer(NamedTuple):
    location: Location
    keys: dict[str, Any]  # the columns that folders such as region=north give
    types: dict[str, pa.DataType]  # of the file's own
    group_rows: list[int]
    row_cells: int  # with each item of a list as one

    @property
    def names(self) -> list[str]:
        return [*self.types, *self.keys]


def open_parquet(location: Location) -> File:
    return _file(location, {location: {}})


def open_folder(folder: Location) -> File:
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
    found = _file(folder, {folder / p: ds.get_partition_keys(hive.parse(p)) for p in paths})
    others = sorted(set(below) - set(paths))
    note = f"Ignored {count(len(others), 'file')} in {folder.name}: {listed(others)}."
    return replace(found, notes=[note, *found.notes]) if others else found


def _open_delta(folder: Location) -> File:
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
    return _file(folder, files, dataset.schema.names)


def _file(
    source: Location, found: dict[Location, dict[str, Any]], names: list[str] | None = None
) -> File:
    files = computed([task(_footer, *each) for each in found.items()], held=len(found) <= 32)
    if names is None:
        _check_same_columns(files)
    stored, notes = names or files[0].names, []
    names = [name for name in stored if not _UNNAMED_INDEX.fullmatch(name)]
    if len(names) < len(stored):
        notes.append("Ignored the unnamed index that was saved with the table.")
    types = files[0].types.items()
    return File(
        source,
        [stretch for file in files for stretch in _stretches(file)],
        is_small=8 * sum(sum(f.group_rows) * f.row_cells for f in files) <= locations.SMALL_BYTES,
        names=names,
        types={n: kind for n, kind in types if all(file.types.get(n) == kind for file in files)},
        notes=notes,
    )


def _check_same_columns(files: list[Footer]) -> None:
    for file in files:
        if differ := sorted(set(file.names) ^ set(files[0].names)):
            raise InputError(
                f"{file.location.name} and {files[0].location.name} must have the same columns, "
                f"but only one has {listed(differ)}."
            )


def _footer(location: Location, keys: dict[str, Any]) -> Footer:
    with location.open() as handle:
        file = pq.ParquetFile(handle)
        schema, footer = file.schema_arrow, file.metadata
        groups = [footer.row_group(i) for i in range(footer.num_row_groups)]
        lists = [j for j in range(footer.num_columns) if file.schema.column(j).max_repetition_level]
        items = sum(group.column(j).num_values for group in groups for j in lists)
    types = dict(zip(distinct_names(schema.names, location.name), schema.types, strict=True))
    keys = {key: value for key, value in keys.items() if key not in types}
    row_cells = max(1, len(types) + items // max(1, footer.num_rows))
    group_rows = [group.num_rows for group in groups]
    return Footer(location, keys=keys, types=types, group_rows=group_rows, row_cells=row_cells)


def _stretches(file: Footer) -> Iterator[Stretch]:
    """Parquet cannot seek within a row group, so a large one is read a few columns at a time."""
    edges, names = np.cumsum([0, *file.group_rows]).tolist(), list(file.types)
    at_once, tallest = max(1, 8 * parts.PART_CELLS // file.row_cells), max([1, *file.group_rows])
    part_rows = max(at_once // 4, min(at_once, _PART_ROWS))
    step = max(part_rows, edges[-1] // _STRETCHES)
    width = max(_COLUMNS_AT_ONCE, len(names) * at_once // (4 * tallest))
    width = width if tallest > at_once else len(names)
    for _, run in groupby(range(len(file.group_rows)), lambda group: edges[group] // step):
        groups = list(run)
        first, stop = edges[groups[0]], edges[groups[-1] + 1]
        read = partial(_read, file.location, groups, part_rows)
        streams = [
            partial(read, names=names[j : j + width], keys=file.keys if j == 0 else {})
            for j in range(0, len(names), width)
        ]
        if stop > first:
            yield Stretch(file.location, streams, first_row=first, n_rows=stop - first)


def _read(
    location: Location, groups: list[int], part_rows: int, names: list[str], keys: dict[str, Any]
) -> Iterator[pa.Table]:
    with location.open() as handle:
        # Spark's old timestamps would overflow nanoseconds in the year 2262.
        reader = pq.ParquetFile(
            handle, buffer_size=2**19, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
        batches = reader.iter_batches(part_rows, groups, names, use_threads=False)
        for table in in_parts(batches, part_rows):
            table.validate(full=True)  # a damaged file can give text that is not UTF-8
            table = table.select(names).replace_schema_metadata()
            for key, value in keys.items():
                table = table.append_column(key, pa.repeat(value, len(table)))
            yield table
