"""CSV and its relatives as columns of text, streamed by Arrow."""

import io
import re
from collections.abc import Iterator
from csv import field_size_limit
from dataclasses import dataclass, field
from functools import partial
from itertools import takewhile
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.options import Options
from relcon_dask.tables.sources import rectangle
from relcon_dask.tables.sources.dialect import first_rows, read_head, records
from relcon_dask.tables.sources.rectangle import Header, IsHeader, Record
from relcon_dask.tables.sources.text import MAX_ROW_BYTES, TextFile, too_long, undecodable
from relcon_dask.tables.streams import LINE, File, Stretch
from relcon_dask.wording import count, quoted

PART_BYTES = 8 * 2**20
_TAIL_ROWS = 30  # among which the table's end is sought
_BREAK = r"\r\n?|\n"


def open_delimited(text: TextFile, options: Options, known: IsHeader | None) -> File:
    separator, rows = read_head(text.head, text.location.name, options.separator, known)
    header = rectangle.find_header(rows, text.location.name, options, known)
    body = [row for row in rows if row.line > header.skipped_lines]
    width = max(header.right, rectangle.usual_width(body or rows))
    stream = partial(_stream, text._replace(head=""), separator, header, width, bool(known))
    return File(
        text.location,
        [Stretch(text.location, [stream])],
        text.is_small,
        names=header.names,
        named=header.named,
        notes=text.notes + header.notes,
        separator=separator,
        headings=partial(
            rectangle.untrimmed, first_rows(text.head, separator, header.skipped_lines)
        ),
    )


def _stream(
    text: TextFile, separator: str, header: Header, width: int, is_answers: bool
) -> Iterator[pa.Table | str]:
    """The last rows wait until it is known where the table ends."""
    reader, waiting, empty = _Reader(text, separator, header, width, is_answers), None, []
    for table in reader.tables():
        table, lines = reader.inside(table)
        empty.append(lines)
        waiting = table if waiting is None else pa.concat_tables([waiting, table])
        if waiting.nbytes > PART_BYTES and len(waiting) > _TAIL_ROWS:
            yield reader.checked(waiting[:-_TAIL_ROWS])
            waiting = waiting[-_TAIL_ROWS:]
    if not waiting:
        return
    if not is_answers:
        rows = [_record(row) for row in waiting[-_TAIL_ROWS:].to_pylist()]
        end, notes = rectangle.find_end(rows, reader.name)
        waiting = waiting[: len(waiting) - len(rows) + end]
        yield from notes
    yield reader.checked(waiting)
    yield from reader.beside[:1]
    yield from rectangle.empty_rows(np.sum(np.concatenate(empty) < waiting[LINE][-1].as_py()))


@dataclass
class _Reader:
    """One pass. Arrow hands over any row with other than `width` cells, which is put back."""

    text: TextFile
    separator: str
    header: Header
    width: int
    is_answers: bool  # which may leave out their last cells, and have nothing below them
    uneven: dict[int, str] = field(default_factory=dict)  # by Arrow's number, until put back
    faults: dict[int, str] = field(default_factory=dict)  # by line, unless it is below the table
    n_breaks: int = 0  # within cells, by which lines run ahead of Arrow's numbers
    next_line: int = 0
    beside: list[str] = field(default_factory=list)  # notes

    @property
    def name(self) -> str:
        return self.text.location.name

    def tables(self) -> Iterator[pa.Table]:
        """Every row, with its LINE."""
        number = self.next_line = self.header.skipped_lines + 1
        for batch in self._batches():
            ahead = np.arange(number, number + len(batch) + len(self.uneven))
            numbers = np.setdiff1d(ahead, list(self.uneven), assume_unique=True)[: len(batch)]
            number = numbers[-1] + 1 if len(batch) else number
            yield self._with_uneven(pa.Table.from_batches([batch]), numbers, number)
        nothing = pa.table({str(j): pa.array([], pa.string()) for j in range(self.width)})
        while self.uneven:
            yield self._with_uneven(nothing, np.empty(0, int), next(iter(self.uneven)) + 2**16)

    def _batches(self) -> Iterator[pa.RecordBatch]:
        def put_aside(row: csv.InvalidRow) -> str:
            self.uneven[row.number] = row.text
            return "skip"

        names = list(map(str, range(self.width)))
        read = csv.ReadOptions(
            use_threads=False,
            block_size=2 * MAX_ROW_BYTES,
            skip_rows=self.header.skipped_lines,
            column_names=names,
            encoding=self.text.codec,
        )
        parse = csv.ParseOptions(
            delimiter=self.separator if self.separator.isascii() else "\x1f",
            newlines_in_values=True,
            ignore_empty_lines=False,
            invalid_row_handler=put_aside,
        )
        types = dict.fromkeys(names, pa.string())
        convert = csv.ConvertOptions(column_types=types, null_values=[""], strings_can_be_null=True)
        with self.text.location.open() as raw:
            file = io.BufferedReader(raw)  # type: ignore[type-var]
            # Arrow reads 32 blocks ahead, and a row must fit in two. So they end at a line's end.
            size = MAX_ROW_BYTES if self.text.is_small else PART_BYTES // 2
            blocks = SimpleNamespace(
                read=lambda _: file.read(size) + file.readline(MAX_ROW_BYTES), closed=False
            )
            try:
                yield from csv.open_csv(blocks, read, parse, convert)
            except (pa.ArrowInvalid, UnicodeError) as error:
                row = re.search(r"Row #(\d+)", str(error))
                line = int(row[1]) + self.n_breaks if row else self.next_line
                if isinstance(error, UnicodeError) or "UTF8" in str(error):
                    raise undecodable(self.name, self.text.codec, line, or_later=not row) from None
                if "straddl" in str(error):
                    raise too_long(self.name, line) from None
                if not re.search("Empty CSV file|Could not skip", str(error)):
                    raise

    def _with_uneven(self, table: pa.Table, numbers: np.ndarray, stop: int) -> pa.Table:
        texts = {n: self.uneven.pop(n) for n in list(takewhile(lambda n: n < stop, self.uneven))}
        breaks = np.zeros(len(table), np.int64) + sum(map(_breaks, table.columns))
        table = pa.table([*map(_unpadded, table.columns)], table.column_names)
        rows = [self._cells(n, text) for n, text in texts.items()]
        if rows:
            padded = zip(*([*row, *[""] * self.width][: self.width] for row in rows), strict=True)
            columns = [pa.array([cell or None for cell in each], pa.string()) for each in padded]
            numbers = np.r_[numbers, list(texts)]
            order = np.argsort(numbers)
            table = pa.concat_tables([table, pa.table(columns, table.column_names)]).take(order)
            breaks = np.r_[breaks, [len(re.findall(_BREAK, t)) for t in texts.values()]][order]
            numbers = numbers[order]
        lines = numbers + self.n_breaks + np.cumsum(breaks) - breaks
        self.n_breaks += int(breaks.sum())
        self.next_line = stop + self.n_breaks
        for line, row in zip(lines[numbers.searchsorted(list(texts))], rows, strict=True):
            is_short = any(row) and len(row) < self.header.right and not self.is_answers
            if is_short or any(row[self.width :]):
                self.faults[line] = (
                    f"expected {count(self.header.right, 'cell')} separated by"
                    f" {quoted(self.separator)} but found {len(row)}, in"
                    f" {quoted(self.separator.join(row))}. Correct or remove the line."
                )
        self._refuse_swallowed(table, lines, breaks)
        return table.append_column(LINE, pa.array(lines))

    def _cells(self, number: int, text: str) -> list[str]:
        place, is_open = f"{self.name}, line {number + self.n_breaks}", text.count('"') % 2
        if is_open and text.endswith("\n"):
            raise InputError(f"{place}: a quotation mark is never closed.")
        if len(text) > field_size_limit():
            raise InputError(f"{place}: expected {count(self.width, 'cell')} in this long row.")
        return next(records(text, self.separator), Record(0, 0, [])).cells

    def _refuse_swallowed(self, table: pa.Table, lines: np.ndarray, breaks: np.ndarray) -> None:
        """Rows that are too long, or that a stray quotation mark has run together."""
        if table.nbytes > MAX_ROW_BYTES:
            sizes = sum(pc.binary_length(each).fill_null(0).to_numpy() for each in table.columns)
            if np.max(sizes) + self.width > MAX_ROW_BYTES:
                raise too_long(self.name, lines[np.argmax(sizes)])
        if not breaks.any():
            return
        broken = table.filter(breaks > 0)
        marks = sum(pc.count_substring(c, self.separator).fill_null(0).to_numpy() for c in broken)
        suspect = marks >= self.width - 1
        rows = broken.filter(suspect).to_pylist()
        for line, row in zip(lines[breaks > 0][suspect], rows, strict=True):
            if _holds_rows([cell or "" for cell in row.values()], self.separator):
                is_open = line == lines[-1] and (table[-1][-1].as_py() or "").endswith("\n")
                what = "is never closed" if is_open else "opens a cell that takes in the rows below"
                raise InputError(
                    f"{self.name}, line {line}: a quotation mark {what}. If the mark is part of the"
                    " text, double it and put the cell in quotes."
                )

    def inside(self, table: pa.Table) -> tuple[pa.Table, np.ndarray]:
        """The table's own columns and filled rows, and the lines of the empty ones."""
        header, lines = self.header, table[LINE].to_numpy()
        for j in *range(header.left), *range(header.right, self.width):
            if len(filled := np.flatnonzero(_is_filled(table[j]))):
                line, cell = lines[filled[0]], table[j][filled[0]].as_py()
                if j == header.right and not header.is_padded:
                    self.faults[line] = (
                        f"expected {count(j, 'cell')}, as in the header, but found more."
                    )
                self.beside.append(rectangle.beside(self.name, line, cell))
        columns, empty = table.columns[header.left : header.right], np.arange(len(table))
        for column in columns:
            empty = empty[~_is_filled(column.take(empty))] if len(empty) else empty
        table = pa.table([*columns, lines], [*header.names, LINE])
        if len(empty):
            table = table.take(np.delete(np.arange(len(table)), empty))
        return table, lines[empty]

    def checked(self, table: pa.Table) -> pa.Table:
        line = min(self.faults, default=None)
        if line is not None and line <= table[LINE][-1].as_py():
            raise InputError(f"{self.name}, line {line}: {self.faults[line]}")
        return table


def _holds(column: pa.ChunkedArray, *marks: bytes) -> bool:
    """A search of all the cells' bytes at once."""
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in column.chunks)
    return any(mark in text for text in texts for mark in marks)


def _breaks(column: pa.ChunkedArray) -> np.ndarray | int:
    if not _holds(column, b"\n", b"\r"):
        return 0
    return pc.count_substring_regex(column, _BREAK).fill_null(0).to_numpy()


def _unpadded(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Arrow takes a quotation mark that follows a space for part of the text."""
    if not _holds(column, b'"'):
        return column
    return pc.replace_substring_regex(column, r'^ +"(.*)" *$', r"\1")


def _is_filled(column: pa.ChunkedArray) -> np.ndarray:
    return cells.flags(pc.not_equal(pc.utf8_trim_whitespace(column), "").combine_chunks())


def _record(row: dict[str, Any]) -> Record:
    line = row.pop(LINE)
    texts = [cell or "" for cell in row.values()]
    return Record(line, line + len(re.findall(_BREAK, "".join(texts))), [*map(str.strip, texts)])


def _holds_rows(row: list[str], separator: str) -> bool:
    """Two stray quotation marks make one cell of all between them, whose lines are whole rows."""
    lines = [line.split(separator) for line in separator.join(row).splitlines() if line.strip()]
    whole = [line for line in lines if len(line) == len(row)]
    if len(row) < 2 or len(whole) < max(2, 0.8 * len(lines)):
        return False
    # Real text may fit by chance, but not at length, nor with numbers in the same columns.
    numbers = [sum(is_number(c.strip()) for c in own) for own in zip(*whole, strict=True)]
    is_long = (len(whole) - 1) * (len(row) - 1) > 5 * (1 + sum(numbers))
    return separator == "\t" or max(numbers) > 1 or is_long
