"""CSV and its relatives as columns of text. Arrow parses them, and `csv` what Arrow will not."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv as arrow_csv

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns
from relcon_dask.tables.sources import headers
from relcon_dask.tables.sources.headers import IsHeader, Record
from relcon_dask.tables.sources.text_files import Parsed, Text, count_lines, parse_text
from relcon_dask.wording import count, quoted

_SEPARATORS = "\t;|, "  # by preference: a comma may also be a decimal mark, and a space anything


def open_delimited(text: Text, options: Options, known: IsHeader | None) -> Columns:
    name = text.location.name
    separator, rows = _read_head(text.head(), name, options.separator, known)
    header = headers.find_header(rows, name, options, known)
    parse = partial(_parse, name, header.names, separator, bool(known))
    found = parse_text(text, header.skipped_lines, parse, b'"')
    notes = header.notes + found.notes
    found = replace(found, named=header.named, notes=notes, separator=separator)
    return found if known else headers.refuse_totals(found)


def _records(text: str, separator: str, name: str, line: int = 1) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    first, ran_out = line, False

    def lines() -> Iterator[str]:
        nonlocal ran_out
        yield from io.StringIO(text, newline="")
        ran_out = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for row in reader:
            if ran_out:  # the reader looked past the end for the rest of this row
                raise InputError(f"{name}, line {line}: a quotation mark is never closed.")
            last, row = first + reader.line_num - 1, [cell.strip() for cell in row]
            if any(row):
                yield Record(line, last, row[:-1] if separator == " " and not row[-1] else row)
            line = last + 1
    except csv.Error:
        raise InputError(
            f"{name}, line {line}: a cell runs past the limit of {csv.field_size_limit():,}"
            " characters. Is a quotation mark unclosed?"
        ) from None


def _read_head(
    text: str, name: str, given: str | None, known: IsHeader | None
) -> tuple[str, list[Record]]:
    """The separator that splits the first rows most evenly, and those rows."""
    hint = re.match(r'"?sep=(.)"?[^\w\r\n]*[\r\n]', text, re.IGNORECASE)  # Excel's convention
    heads: dict[str, list[Record]] = {}
    for separator in given or (
        hint[1] if hint else [s for s in _SEPARATORS if s in text or s == "\t"]
    ):
        rows: list[Record] = []
        with suppress(InputError):  # the text may be cut short, or have another separator
            rows.extend(islice(_records(text, separator, name), bool(hint), headers.HEAD_ROWS))
        if known and any(known(row.cells) for row in rows):
            return separator, rows
        heads |= {separator: rows} if rows else {}
    if not heads:
        next(_records(text, given or ",", name), None)  # raises any fault in the first row
        raise InputError(f"{name} is empty.")
    best, best_evenness = next(iter(heads)), 0.0
    for separator, rows in heads.items():
        width = headers.usual_width(rows)
        evenness = sum(len(row.cells) == width for row in rows) / len(rows) * (width > 1)
        if separator == " ":  # it separates numbers or quoted cells, and not the words of a name
            numbers = sum(map(cells.is_number, rows[-1].cells))
            is_data = numbers >= max(2, width / 2) or text.startswith('"')
            evenness *= is_data and not best_evenness
        if evenness > 1.2 * best_evenness:
            best, best_evenness = separator, evenness
    # Under a one-word header, "1,5" is one number.
    top, *below = (",".join(row.cells) for row in heads[best])
    if best == "," and not given and "," not in top:
        best = "\t" if all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in below) else best
    return best, heads[best]


def _parse(
    name: str, names: list[str], separator: str, may_be_short: bool, data: bytes, line: int
) -> Parsed:
    data = data.rstrip(b"\r\n") + b"\n" if data.endswith((b"\n\n", b"\r\n\r\n")) else data
    data += b"" if data.endswith(b"\n") else b"\n"
    if (table := _parse_quickly(data, names, separator)) is not None:
        lines: range | np.ndarray = range(line, line + len(table))
        if b'"' in data and len(table) < count_lines(data):
            lines = _multiline_rows(table, separator, name, line)
        blank = np.ones(len(table), bool)
        for column in table.columns:
            blank &= ~cells.flags(pc.not_equal(cells.as_text(column.combine_chunks()), ""))
            if not blank.any():
                return Parsed(table, lines)
        n_blank = int(blank.sum()) if data.strip(b"\r\n") else 0
        return Parsed(table.filter(~blank), np.asarray(lines)[~blank], n_blank)
    rows, starts, width, n_lines = [], [], len(names), count_lines(data)
    for first, last, row in _records(data.decode(), separator, name, line):
        if (len(row) < width and not may_be_short) or any(row[width:]):
            raise InputError(
                f"{name}, line {first}: expected {count(width, 'cell')} separated by "
                f"{quoted(separator)} but found {len(row)}, in {quoted(separator.join(row))}. "
                "Correct or remove the line."
            )
        if last > first:
            _refuse_stray_quote(row, separator, f"{name}, line {first}")
        rows.append(row)
        starts.append(first)
        n_lines -= last - first + 1
    columns = [[(row[j : j + 1] or [""])[0] or None for row in rows] for j in range(width)]
    table = pa.table([pa.array(column, pa.string()) for column in columns], names)
    return Parsed(table, starts, n_lines if rows else 0)


def _parse_quickly(data: bytes, names: list[str], separator: str) -> pa.Table | None:
    """Arrow needs the same number of cells in every row, and no space before a quotation mark."""
    spaced = b'"' in data and f'{separator} "'.encode() in data
    if separator == " " or not separator.isascii() or spaced:
        return None
    try:
        table = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=len(data) + 1),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=b'"' in data, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    # An unclosed quotation mark in the last column takes in the rest of the text.
    return None if not len(table) or (table[-1][-1].as_py() or "").endswith("\n") else table


def _multiline_rows(table: pa.Table, separator: str, name: str, line: int) -> np.ndarray:
    """The line on which each row starts, where some cells hold line breaks."""
    breaks, suspect = np.zeros(len(table), np.int64), np.zeros(len(table), bool)
    for column in table.columns:
        own = pc.count_substring_regex(column, r"\r\n?|\n").fill_null(0).to_numpy()
        if own.any():
            marks = pc.count_substring(column, separator).fill_null(0).to_numpy()
            breaks, suspect = breaks + own, suspect | ((own > 0) & (marks >= table.num_columns - 1))
    lines = line + np.arange(len(table)) + np.cumsum(breaks) - breaks
    for first, row in zip(lines[suspect], table.filter(suspect).to_pylist(), strict=True):
        _refuse_stray_quote([c or "" for c in row.values()], separator, f"{name}, line {first}")
    return lines


def _refuse_stray_quote(row: list[str], separator: str, place: str) -> None:
    """Two stray quotation marks make one cell of all between them, whose lines are whole rows."""
    lines = [line.split(separator) for line in separator.join(row).splitlines() if line.strip()]
    if len(row) < 2 or len(lines) < 2 or any(len(line) != len(row) for line in lines):
        return
    # Real text may fit by chance, but not at length, nor with numbers in the same columns.
    numbers = [sum(cells.is_number(c.strip()) for c in own) for own in zip(*lines, strict=True)]
    if (
        separator == "\t"
        or max(numbers) > 1
        or (len(lines) - 1) * (len(row) - 1) > 5 * (1 + sum(numbers))
    ):
        raise InputError(
            f"{place}: a quotation mark opens a cell here that takes in the rows below it. If the"
            " mark is part of the text, double it and put the cell in quotes."
        )
