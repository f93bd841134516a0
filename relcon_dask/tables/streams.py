"""The one pass over a file. The driver keeps a small one's cells, and a store a large one's."""

import hashlib
import json
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from types import SimpleNamespace
from typing import Any, NamedTuple
from weakref import WeakSet

import dask
import google_crc32c
import numpy as np
import pyarrow as pa

from relcon_dask import locations
from relcon_dask._version import __version__
from relcon_dask.errors import InputError, ResourceError
from relcon_dask.locations import Location
from relcon_dask.runtime import active_runtime
from relcon_dask.store import Store, fingerprint
from relcon_dask.store.backends import Folder
from relcon_dask.store.blobs import Blobs
from relcon_dask.store.stage import stage_path
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns, Headings, computed, select, task

LINE = "relcon:line"  # a column with the line on which each row starts

Stream = Callable[[], Iterable[pa.Table | str]]  # consecutive rows, and notes on them
_temporary: WeakSet[Any] = WeakSet()


class Stretch(NamedTuple):
    """Consecutive rows of one file. Each stream gives some of their columns, in the same parts."""

    location: Location
    streams: Sequence[Stream]
    first_row: int | None = None  # in the file, unless they have a LINE
    n_rows: int | None = None  # if that is known beforehand


@dataclass(frozen=True)
class File:
    """A file or a folder that is ready to be streamed."""

    location: Location
    stretches: list[Stretch]
    is_small: bool
    names: list[str] | None = None  # by default, all that the streams give
    named: bool = True
    types: dict[str, pa.DataType] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    separator: str | None = None
    headings: Callable[[list[str]], Headings] | None = None  # given the names


class _Tile(NamedTuple):
    """Some columns of one part."""

    names: Sequence[str]
    n_rows: int
    read: Callable[[], pa.Table]


def in_parts(batches: Iterable[pa.RecordBatch], n_rows: int) -> Iterator[pa.Table]:
    """Tables of exactly so many rows, but for the last."""
    waiting: list[pa.RecordBatch] = []
    count = 0
    for batch in batches:
        waiting.append(batch)
        count += len(batch)
        while count >= n_rows:
            table, count = pa.Table.from_batches(waiting), count - n_rows
            yield table[:n_rows]
            waiting = table[n_rows:].to_batches()
    if count:
        yield pa.Table.from_batches(waiting)


def streamed(file: File, options: Options) -> Columns:
    """With no store, a large file's cells go to a folder that lasts as long as the result."""
    streams = [stream for stretch in file.stretches for stream in stretch.streams]
    if file.is_small:
        return _columns(file, computed([task(_held, stream) for stream in streams], held=True))
    before, copy = _versions(file), _stage_for(file, options)
    found: list[tuple[list[_Tile], list[str]]]
    if copy is None:
        stretches = [each._replace(streams=[partial(_joined, each)]) for each in file.stretches]
        found = [([_Tile(file.names or (), s.n_rows or 0, s.streams[0])], []) for s in stretches]
        unkept = _columns(replace(file, stretches=stretches), found)
        return replace(unkept, held=False, paths=[file.location.url])

    kept = computed([task(_kept, stream, copy, i) for i, stream in enumerate(streams)], held=False)
    if _versions(file) != before:
        copy.folder.remove(copy.path)
        raise InputError(f"{file.location.name} changed while it was being read. Run again.")
    found = [(_tiles(copy, i, shapes), notes) for i, (shapes, notes) in enumerate(kept)]
    return replace(_columns(file, found), held=False, copy=copy)


def streamed_once(location: Location, tables: Iterator[pa.Table], options: Options) -> Columns:
    """For parts that only the driver can read, and whose size is not known until it has."""
    file = File(location, [Stretch(location, [lambda: tables], first_row=0)], is_small=True)
    head, n_bytes = [], 0
    for table in tables:
        head.append(table)
        n_bytes += table.nbytes
        if n_bytes > locations.SMALL_BYTES:
            break
    else:
        return _columns(replace(file, types=_shared_types(head)), [_held(lambda: head)])

    folder, is_seen = _folder_for(options.store)
    if not is_seen:
        raise _out_of_reach(location, folder)
    # The stage is named after the cells, so they wait in a file until all have been seen.
    spool_folder = dask.config.get("temporary-directory", None)
    digest, sizes, shapes, empty = hashlib.sha256(), [], [], []
    with location.explained("make room for"), tempfile.TemporaryFile(dir=spool_folder) as spool:
        for table in chain(_emptied(head), tables):
            # Taking the rows clears what a driver has left in the place of each null.
            pieces = _serialised(table.take(np.arange(len(table))))
            for piece in pieces:
                digest.update(piece)
            sizes.append(sum(map(spool.write, pieces)))
            shapes.append((table.column_names, len(table)))
            empty.append(pa.Table.from_batches([], table.schema))
        path = stage_path("cells", fingerprint(__version__, digest.hexdigest()))
        folder.set_attributes(path, {})
        copy = Blobs(folder, path)
        spool.seek(0)
        for number, size in enumerate(sizes):
            content = spool.read(size)
            if not copy.intact((0, number)):
                copy.write((0, number), content)
    kept = _columns(replace(file, types=_shared_types(empty)), [(_tiles(copy, 0, shapes), [])])
    return replace(kept, held=False, copy=copy)


def _emptied(tables: list[pa.Table]) -> Iterator[pa.Table]:
    while tables:
        yield tables.pop(0)


def _shared_types(tables: list[pa.Table]) -> dict[str, pa.DataType]:
    each = [dict(zip(t.column_names, t.schema.types, strict=True)) for t in tables] or [{}]
    return {n: kind for n, kind in each[0].items() if all(own[n] == kind for own in each)}


def _held(stream: Stream) -> tuple[list[_Tile], list[str]]:
    items = list(stream())
    tables = [each.combine_chunks() for each in items if not isinstance(each, str)]
    tiles = [_Tile(each.column_names, len(each), each.slice) for each in tables]
    return tiles, [each for each in items if isinstance(each, str)]


def _joined(stretch: Stretch) -> pa.Table:
    return _side_by_side([pa.concat_tables(stream()) for stream in stretch.streams])


def _kept(stream: Stream, copy: Blobs, number: int) -> tuple[list[Any], list[str]]:
    """Each tile's names and length, and the notes. They are written last, to mark it as done."""
    if copy.intact((number,)):
        tiles, notes = json.loads(copy.read((number,)).tobytes())
        if all(copy.intact((number, j)) for j in range(len(tiles))):
            return tiles, notes
    tiles, notes = [], []
    for item in stream():
        if isinstance(item, str):
            notes.append(item)
            continue
        copy.write((number, len(tiles)), *_serialised(item))
        tiles.append((item.column_names, len(item)))
    copy.write((number,), json.dumps([tiles, notes]).encode())
    return tiles, notes


def _serialised(table: pa.Table) -> list[Any]:
    pieces: list[Any] = []  # Arrow hands over its own buffers, so none is copied
    with pa.ipc.new_stream(SimpleNamespace(write=pieces.append, closed=False), table.schema) as out:
        out.write(table)
    return pieces


def _tiles(blobs: Blobs, stream: int, shapes: list[Any]) -> list[_Tile]:
    each = enumerate(shapes)
    return [_Tile(names, n_rows, partial(_read, blobs, (stream, j))) for j, (names, n_rows) in each]


def _read(blobs: Blobs, key: tuple[int, ...]) -> pa.Table:
    return pa.ipc.open_stream(pa.py_buffer(blobs.read(key))).read_all()


def _side_by_side(tables: list[pa.Table]) -> pa.Table:
    if len(tables) == 1:
        return tables[0]
    # By way of structs, which spares a Python object for each column.
    structs = pa.table([table.to_struct_array() for table in tables], [""] * len(tables))
    return structs.flatten().rename_columns(list(chain(*(each.schema.names for each in tables))))


def _part(tiles: Sequence[_Tile], names: list[str]) -> pa.Table:
    wanted = set(names)
    needed = [tile for tile in tiles if not wanted.isdisjoint(tile.names)] or tiles[:1]
    return select(_side_by_side([tile.read() for tile in needed]), names)


def _columns(file: File, found: list[tuple[list[_Tile], list[str]]]) -> Columns:
    """`found` has the tiles and the notes of each stream."""
    each_stream, parts, starts = iter(found), [], []
    for stretch in file.stretches:
        row = stretch.first_row
        for tiles in zip(*(next(each_stream)[0] for _ in stretch.streams), strict=True):
            parts.append(tiles)
            starts.append((stretch.location.name, row))
            row = None if row is None else row + tiles[0].n_rows

    def numbering(i: int) -> tuple[str, Sequence[int]]:
        name, row = starts[i]
        if row is None:
            return f"{name}, line", _part(parts[i], [LINE])[LINE].to_numpy()
        return f"{name}, row", range(row, row + parts[i][0].n_rows)

    given = dict.fromkeys(name for tiles in parts for tile in tiles for name in tile.names)
    names = file.names or [name for name in given if name != LINE]
    return Columns(
        name=file.location.name,
        names=names,
        parts=[partial(_part, tiles) for tiles in parts],
        sizes=[tiles[0].n_rows for tiles in parts],
        named=file.named,
        types=file.types,
        numbering=numbering,
        notes=file.notes + [note for _, notes in found for note in notes],
        separator=file.separator,
        headings=file.headings(names) if file.headings else {},
    )


def _stage_for(file: File, options: Options) -> Blobs | None:
    """Named after the file's bytes. None if the workers can only read the file where it is."""
    store = options.store
    folder, is_seen = _folder_for(store)
    if not is_seen:
        if store is None and all(each.n_rows is not None for each in file.stretches):
            return None
        raise _out_of_reach(file.location, folder)
    files = dict.fromkeys(each.location for each in file.stretches)
    sums = computed([task(_checksum, each) for each in files], held=False) if store else []
    layout = [(each.location.url, each.n_rows, len(each.streams)) for each in file.stretches]
    key = fingerprint(json.dumps([__version__, sums, layout, file.names, options.dialect]))
    path = stage_path("cells", key)
    folder.set_attributes(path, {})
    return Blobs(folder, path)


def _folder_for(store: Any) -> tuple[Folder, bool]:
    """Where to keep cells, and whether every worker can see it."""
    folder = (Store.temporary() if store is None else Store.create(store)).folder
    with active_runtime() as runtime:
        runtime.resources()  # waits for the first worker
        seen = runtime.everywhere(folder.attributes, "stages").values()
    if store is None:
        _temporary.add(folder)
    return folder, all(isinstance(each, dict) for each in seen)


def _out_of_reach(location: Location, folder: Folder) -> ResourceError:
    return ResourceError(
        f"{location.name} is too large to read on the driver, and the workers cannot all"
        f" use {folder.url} to keep its cells in. Give a store (--store), or else set Dask's"
        " temporary-directory, at a place that every worker can reach."
    )


def _checksum(location: Location) -> tuple[int, int]:
    checksum = google_crc32c.Checksum()
    with location.open(unpacked=False) as file:
        while data := file.read(2**22):
            checksum.update(data)
        return int.from_bytes(checksum.digest()), file.tell()


def _versions(file: File) -> dict[Location, Any]:
    return {each: each.version() for each in {stretch.location for stretch in file.stretches}}


@contextmanager
def temporary_copies_removed() -> Iterator[None]:
    """On leaving, for a command that a signal ends without any clean-up."""
    try:
        yield
    finally:
        for folder in list(_temporary):
            Store(folder).discard_if_temporary()
