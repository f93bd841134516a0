"""CSV and its relatives as columns of text. A large file is cut between rows for the workers."""

import io
import re
from dataclasses import dataclass
from itertools import islice, pairwise
from typing import NamedTuple

import dask
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.inputs import cells, dialect
from relcon_dask.inputs.options import Options, distinct_names, made_up_names
from relcon_dask.inputs.parts import Part, Source
from relcon_dask.inputs.table import task
from relcon_dask.locations import Location
from relcon_dask.wording import count, quoted

PART_BYTES = 16 * 2**20
HEAD_BYTES = 2**20

_TOTAL = re.compile(r"(grand |sub)?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Layout:
    """How to read any stretch of a file's rows."""

    location: Location
    codec: str
    separator: str
    names: list[str]


class Stretch(NamedTuple):
    """Whole rows of a file, in bytes."""

    start: int
    stop: int
    first_line: int


def open_delimited(location: Location, options: Options) -> Source:
    """The file's columns, as text."""
    name = location.name
    size = location.plain_size()
    small = size is None or size <= locations.SMALL_BYTES
    data = location.read(0, locations.SMALL_BYTES + 1 if small else HEAD_BYTES)
    small = small and len(data) <= locations.SMALL_BYTES
    codec, notes = dialect.detect_encoding(data, name, options.text_encoding)
    text = dialect.decode(data, codec, name, final=small)
    head = text[:HEAD_BYTES]
    if (len(head) < len(text) or not small) and "\n" in head:
        head = head[: head.rindex("\n") + 1]
    separator, rows = dialect.read_head(head, name, options.separator)
    rows, more = dialect.skip_title(rows, name)
    named = options.header
    if named is None:
        expected = {options.id_column, *(options.encoding.columns if options.encoding else ())}
        named = not expected.isdisjoint(rows[0].cells) or dialect.has_header(rows)
        if not named:
            more.append(f"Read {name} as having no header. Set header if line 1 names the columns.")
    names = _header(rows, name) if named else made_up_names(dialect.usual_width(rows))
    layout = Layout(location, codec, separator, names)
    skip = rows[0].last_line if named else rows[0].line - 1
    offset = sum(map(len, islice(io.StringIO(head, newline=""), skip)))

    if small:
        body = text[offset:]
        whole = _parse(body, layout, skip + 1)
        return Source(
            name, names, named,
            lambda wanted: [_select(whole, wanted)],
            lambda _, row, __: _place(body, layout, skip + 1, row),
            notes + more, [], separator,
        )  # fmt: skip

    if "\n".encode(codec.removesuffix("-sig")) != b"\n" or b"\n" not in data:
        raise InputError(
            f"{name} is too large to read in one piece, and its encoding or line ends allow no "
            "other way. Save it as UTF-8 with ordinary line ends, or as Parquet."
        )
    if size is None:
        more.append(f"{name} is compressed, so it reads slowly. Unpack it to read it in parallel.")
    start = sum(map(len, data[: 4 * HEAD_BYTES].splitlines(keepends=True)[:skip]))
    stretches = _stretches(location, start, size, skip + 1)
    return Source(
        name, names, named,
        lambda wanted: [task(_read, layout=layout, stretch=s, wanted=wanted) for s in stretches],
        lambda i, row, _: _place(_text(layout, stretches[i]), layout, stretches[i].first_line, row),
        notes + more, [location.url], separator,
    )  # fmt: skip


def _header(rows: list[dialect.Record], name: str) -> list[str]:
    names = [cells.tidy(cell) for cell in rows[0].cells]
    names[0] = names[0].removeprefix("# ")  # as numpy.savetxt writes it
    below = [row.cells for row in rows[1:]]
    if names[0] == "#" and below and len(below[0]) == len(names) - 1:
        del names[0]
    if below and all(len(row) == len(names) + 1 for row in below) and _are_row_names(below):
        names.insert(0, "")
    while not names[-1] and not any(any(row[len(names) - 1 :]) for row in below):
        names.pop()
    return distinct_names([cell or f"Unnamed: {i}" for i, cell in enumerate(names)], name)


def _are_row_names(rows: list[list[str]]) -> bool:
    """Whether the rows start with 1, 2, 3, for which R writes no heading."""
    return all(row[0] == str(i) and row[-1] for i, row in enumerate(rows, 1))


def _parse(text: str, layout: Layout, first_line: int) -> Part:
    columns, n_blank = _parse_quickly(text, layout) or _parse_carefully(text, layout, first_line)
    part = Part(len(columns[0]), dict(zip(layout.names, columns, strict=True)), n_blank)
    _refuse_totals(part, text, layout, first_line)
    return part


def _parse_quickly(text: str, layout: Layout) -> tuple[list[pa.Array], int] | None:
    """By Arrow, which needs every row to have the same number of cells."""
    if layout.separator == " " or not layout.separator.isascii() or f'{layout.separator} "' in text:
        return None
    data = text.rstrip("\r\n").encode() + b"\n"
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=layout.names, use_threads=False, block_size=len(data) + 1),
            csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(column_types=dict.fromkeys(layout.names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
    columns = [c.chunk(0) if c.num_chunks == 1 else c.combine_chunks() for c in table.columns]
    if len(table) and columns[-1][-1].as_py().endswith("\n"):
        return None  # an unclosed quotation mark in the last column takes in the rest of the file
    blank = pa.repeat(True, len(table))
    for column in columns:
        blank = pc.and_(blank, pc.equal(cells.as_text(column), ""))
        if not blank.true_count:
            return columns, 0
    return [column.filter(pc.invert(blank)) for column in columns], blank.true_count


def _parse_carefully(text: str, layout: Layout, first_line: int) -> tuple[list[pa.Array], int]:
    rows, width, name = [], len(layout.names), layout.location.name
    n_blank = sum(1 for _ in io.StringIO(text.rstrip("\r\n"), newline=""))
    for record in dialect.records(text, layout.separator, name, first_line):
        row = record.cells
        n_blank -= record.last_line - record.line + 1
        if len(row) < width or any(row[width:]):
            raise InputError(
                f"{name}, line {record.line}: expected {count(width, 'cell')} separated by "
                f"{quoted(layout.separator)} but found {len(row)}, in "
                f"{quoted(layout.separator.join(row))}. Correct or remove the line."
            )
        rows.append(row[:width])
    return [pa.array([row[j] for row in rows], pa.string()) for j in range(width)], max(0, n_blank)


def _refuse_totals(part: Part, text: str, layout: Layout, first_line: int) -> None:
    """A row of totals would be clustered as if it were one more item."""
    first = part.columns[layout.names[0]]
    last = first[-1].as_py() if part.n_rows else ""
    if _TOTAL.fullmatch(last.strip()) and pc.equal(first, last).true_count == 1:
        place = _place(text, layout, first_line, part.n_rows - 1)
        raise InputError(f"{place}: {quoted(last)} looks like a row of totals. Remove it.")


def _select(part: Part, wanted: list[str]) -> Part:
    return part._replace(columns={name: part.columns[name] for name in wanted})


def _place(text: str, layout: Layout, first_line: int, row: int) -> str:
    name = layout.location.name
    rows = dialect.records(text, layout.separator, name, first_line)
    return f"{name}, line {next(islice(rows, row, None)).line}"


def _text(layout: Layout, stretch: Stretch) -> str:
    data = layout.location.read(stretch.start, stretch.stop - stretch.start)
    return dialect.decode(data, layout.codec, layout.location.name, stretch.first_line)


def _read(layout: Layout, stretch: Stretch, wanted: list[str]) -> Part:
    return _select(_parse(_text(layout, stretch), layout, stretch.first_line), wanted)


class Marks(NamedTuple):
    """What a range of bytes holds that bears on where rows end."""

    size: int
    quotes: int
    lines: int
    # (bytes, lines) up to the first line end that follows an even, and an odd, number of quotes
    ends: tuple[tuple[int, int] | None, ...]


def _marks(data: bytes) -> Marks:
    codes = np.frombuffer(data, np.uint8)
    breaks, quotes = np.flatnonzero(codes == ord("\n")), np.flatnonzero(codes == ord('"'))
    parity = np.searchsorted(quotes, breaks) % 2
    firsts = (np.flatnonzero(parity == odd)[:1] for odd in (0, 1))
    ends = tuple((int(breaks[i[0]]) + 1, int(i[0]) + 1) if len(i) else None for i in firsts)
    return Marks(len(data), len(quotes), len(breaks), ends)


def _scan(location: Location, start: int, step: int, limit: int | None) -> list[Marks]:
    with location.open() as file:
        file.seek(start)
        return [_marks(data) for data in islice(iter(lambda: file.read(step), b""), limit)]


def _stretches(location: Location, start: int, size: int | None, line: int) -> list[Stretch]:
    """Cut at line ends outside quotation marks, which only a count from the top can find."""
    starts = [start] if size is None else range(start, size, PART_BYTES)
    limit = None if size is None else 1
    scans = [task(_scan, location=location, start=s, step=PART_BYTES, limit=limit) for s in starts]
    cuts, at, quotes = [(start, line)], start, 0
    for marks in (marks for scan in dask.compute(*scans) for marks in scan):
        # A lone quotation mark, as in 5" disk, leaves every later line end looking quoted.
        end = marks.ends[quotes % 2] or (marks.ends[1 - quotes % 2] if marks.lines > 100 else None)
        if end and at > start:
            cuts.append((at + end[0], line + end[1]))
        at, line, quotes = at + marks.size, line + marks.lines, quotes + marks.quotes
    return [Stretch(a, b, first) for (a, first), (b, _) in pairwise([*cuts, (at, 0)]) if a < b]
