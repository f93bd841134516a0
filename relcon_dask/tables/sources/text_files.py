"""A text file as UTF-8, cut between rows into parts that are each parsed once."""

import io
from collections.abc import Callable, Iterator
from functools import partial
from typing import IO, Any, NamedTuple

import chardet
import numpy as np
import pyarrow as pa

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.locations import Location
from relcon_dask.tables.parts import Columns, Scratch, computed, once, select, task
from relcon_dask.wording import count, size

PART_BYTES = 8 * 2**20
MAX_ROW_BYTES = 16 * 2**20
# Among all the encodings there are, a few accents in a table of numbers cannot pick the right one.
_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"


class Text(NamedTuple):
    """All of a small file, or the start of a large one."""

    location: Location
    data: bytes
    codec: str  # of `data`
    is_whole: bool
    notes: list[str]

    def head(self) -> str:
        """The first lines: a megabyte of them, and at least three."""
        end = 0
        for least in 0, 0, 2**20:
            end = self.data.find(b"\n", max(end, least)) + 1 or len(self.data)
        return _utf8(self.data[: min(end, MAX_ROW_BYTES)], self.codec, self.location.name).decode()


class Parsed(NamedTuple):
    """The rows of one part."""

    table: pa.Table
    lines: Any  # on which each row starts
    n_blank: int = 0


Parse = Callable[[bytes, int], Parsed]  # of whole rows in UTF-8, and the number of their first line


def open_text(location: Location, encoding: str | None) -> Text:
    name, known = location.name, location.plain_size()
    is_small = known is None or known <= locations.SMALL_BYTES
    data = location.read(0, max(locations.SMALL_BYTES + 1 if is_small else 0, 2**22))
    is_whole = is_small and len(data) <= locations.SMALL_BYTES
    if not is_whole and len(data) >= 2**22:
        data = data[: data.rfind(b"\n") + 1 or len(data)]
    codec = (
        encoding
        or chardet.detect(
            data, max_bytes=len(data) + 1, include_encodings=_ENCODINGS, compat_names=False
        )["encoding"]
    )
    codec = "utf-8" if codec == "ascii" else codec  # the rest of a large file may have accents
    if codec is None:
        raise InputError(
            f"{name} is not a text file, nor Parquet, xlsx, npy, npz, h5ad or Zarr. If it is text"
            " with NUL bytes or other control characters, remove them, or set text_encoding."
        )
    notes = [
        f"Read {name} as Windows-1252, since it is not UTF-8. "
        "Set text_encoding (--text-encoding) if accented letters look wrong."
    ] * (codec == "cp1252" and not encoding)
    if is_whole:
        data = _utf8(data, codec, name)
        is_old_mac = b"\r" in data and b"\r\n" not in data
        return Text(
            location, data.replace(b"\r", b"\n") if is_old_mac else data, "utf-8", True, notes
        )
    if not "a\n".encode(codec).endswith(b"a\n"):
        raise InputError(f"{name} is too large to read as {codec}. Save it as UTF-8 or as Parquet.")
    return Text(location, data, codec, False, notes)


def _utf8(data: bytes, codec: str, name: str, line: int = 1) -> bytes:
    if codec != "utf-8" or not data.isascii():
        try:
            data = data.decode(codec).lstrip("\ufeff").encode()
        except UnicodeError as error:
            line += data.count(b"\n", 0, getattr(error, "start", 0))
            raise InputError(
                f"{name}, line {line}: the text is not valid {codec}. "
                "Save the file as UTF-8, or set text_encoding."
            ) from None
    return data.removesuffix(b"\x1a")  # DOS's end-of-file mark


def count_lines(data: bytes) -> int:
    codes = np.frombuffer(data, np.uint8)
    ends = codes == ord("\n")
    if b"\r" in data:
        ends |= (codes == ord("\r")) & ~np.r_[ends[1:], False]
    return int(np.count_nonzero(ends))


def _pieces(file: IO[bytes], name: str, line: int, quote: bytes) -> Iterator[tuple[bytes, int]]:
    """Whole rows and their first line. If a cut falls in a quoted cell after all, parsing fails."""
    while start := file.read(PART_BYTES):
        pieces, quotes, room = [start], start.count(quote) if quote in start else 0, MAX_ROW_BYTES
        while room > 0 and (more := file.readline(MAX_ROW_BYTES)):
            if len(more) == MAX_ROW_BYTES:
                at = line + count_lines(b"".join(pieces))
                raise InputError(f"{name}, line {at}: a row may be up to {size(len(more))} long.")
            pieces.append(more)
            quotes += more.count(quote)
            room = room - len(more) if quotes % 2 else 0
        yield (data := b"".join(pieces)), line
        line += count_lines(data)


def _cut(
    location: Location, start: int, line: int, quote: bytes, keep: Callable[..., Any] | None
) -> list[tuple[int, int, int]]:
    """Each part's start, size and first line."""
    found: list[tuple[int, int, int]] = []
    with location.open() as file:
        file.seek(start)
        for data, first in _pieces(io.BufferedReader(file), location.name, line, quote):  # type: ignore[type-var]
            found.append((start, len(data), first))
            if keep:
                keep(found[-1], data)
            start += len(data)
    return found


def _load(
    text: Text, parse: Parse, scratch: Scratch, span: tuple[int, int, int], data: bytes = b""
) -> Parsed:
    def make() -> Parsed:
        raw = data or text.location.read(*span[:2])
        return parse(_utf8(raw, text.codec, text.location.name, span[2]), span[2])

    return once(scratch, f"rows-{span[0]}", make)


def _columns(load: Callable[[], Parsed], names: list[str]) -> pa.Table:
    return select(load().table, names)


def _outline(load: Callable[[], Parsed]) -> Parsed:
    table, _, n_blank = load()
    return Parsed(table.take(pa.array([], pa.int64())), range(len(table)), n_blank)


def _in_order(steps: list[Callable[[], Parsed]], held: bool) -> list[Parsed]:
    """Their results, or the fault that comes first in the file: later ones may follow from it."""
    found = computed([task(_attempt, step) for step in steps], held)
    for fault in (each for each in found if isinstance(each, InputError)):
        raise fault
    return found


def _attempt(step: Callable[[], Parsed]) -> Parsed | InputError:
    try:
        return step()
    except InputError as fault:
        return fault


def parse_text(text: Text, skipped_lines: int, parse: Parse, quote: bytes = b"\0") -> Columns:
    """All the rows below the skipped lines. A large file is cut and parsed by the workers."""
    location, name, scratch = text.location, text.location.name, None
    top = (
        text.data[:MAX_ROW_BYTES].splitlines(keepends=True)[:skipped_lines] if skipped_lines else []
    )
    start, line, notes = sum(map(len, top)), skipped_lines + 1, []
    if text.is_whole:
        file = io.BytesIO(text.data)
        file.seek(start)
        pieces = list(_pieces(file, name, line, quote)) or [(b"", line)]
        parsed = _in_order([partial(parse, *piece) for piece in pieces], held=True)
        loads = [partial(Parsed, *each) for each in parsed]
    else:
        known = location.plain_size()
        scratch = Scratch(3 * (known or 10 * location.size()))
        load = partial(_load, text._replace(data=b""), parse, scratch)
        # A compressed file can only be read in order, so its parts are parsed as they are cut.
        cut = task(_cut, location, start, line, quote, None if known else load)
        loads = [partial(load, span) for span in computed([cut], held=False)[0] or [(start, 0, 0)]]
        parsed = _in_order([partial(_outline, each) for each in loads], held=False)
    if n_blank := sum(each.n_blank for each in parsed):
        notes.append(f"Skipped {count(n_blank, 'empty row')}; row numbers don't count them.")

    def numbering(part: int) -> tuple[str, Any]:
        return f"{name}, line", loads[part]().lines

    return Columns(
        name,
        list(dict.fromkeys(column for each in parsed for column in each.table.column_names)),
        [partial(_columns, each) for each in loads],
        held=text.is_whole,
        numbering=numbering,
        notes=text.notes + notes,
        paths=[] if text.is_whole else [location.url],
        scratch=scratch,
    )
