"""Work out how a delimited text file was saved: its encoding, separator and first row."""

import codecs
import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells
from relcon_dask.wording import count, quoted

SEPARATORS = "\t;|, "  # by preference: a comma may also be a decimal mark, and a space anything
HEAD_ROWS = 100

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


class Record(NamedTuple):
    """One row of a file, and the lines (from 1) on which it starts and ends."""

    line: int
    last_line: int
    cells: list[str]


def detect_encoding(data: bytes, name: str, given: str | None) -> tuple[str, list[str]]:
    """The codec for a file that starts with `data`, and a note if it is a guess."""
    if given is not None:
        try:
            "".encode(given)
            return codecs.lookup(given).name, []
        except LookupError:
            raise InputError(f"text_encoding: there is no encoding {quoted(given)}.") from None
    for mark, codec in _MARKS:
        if data.startswith(mark):
            return codec, []
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{name} is a workbook or a zip archive. Save or unpack it as CSV.")
    start = data[:2000]
    if 0 in start:
        even, odd = start[::2].count(0), start[1::2].count(0)
        if max(even, odd) < len(start) / 4 or min(even, odd) > len(start) / 20:
            line = start.count(b"\n", 0, start.index(0)) + 1
            raise InputError(
                f"{name}, line {line}: found a NUL byte, so this is not a text file. "
                "Expected CSV, Parquet, npy, npz or Zarr."
            )
        return "utf-16-le" if odd > even else "utf-16-be", []
    try:
        codecs.getincrementaldecoder("utf-8")().decode(data)
    except UnicodeDecodeError:
        return "cp1252", [
            f"Read {name} as Windows-1252, since it is not UTF-8. "
            "Set text_encoding (--text-encoding) if accented letters look wrong."
        ]
    return "utf-8", []


def decode(data: bytes, codec: str, name: str, first_line: int = 1, final: bool = True) -> str:
    """The text, without a byte-order mark or DOS's end-of-file mark."""
    try:
        text = codecs.getincrementaldecoder(codec)().decode(data, final)
    except UnicodeError as error:
        line = first_line + data.count(b"\n", 0, getattr(error, "start", 0))
        raise InputError(
            f"{name}, line {line}: the text is not valid {codec}. "
            "Save the file as UTF-8, or set text_encoding."
        ) from None
    return text.lstrip("\ufeff").removesuffix("\x1a")


def records(text: str, separator: str, name: str, first_line: int = 1) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    ran_out = False

    def lines() -> Iterator[str]:
        nonlocal ran_out
        yield from io.StringIO(text, newline="")
        ran_out = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for row in reader:
            if ran_out:  # the reader looked past the end for the rest of this row
                raise InputError(f"{name}, line {line}: a quotation mark is never closed.")
            last = first_line + reader.line_num - 1
            row = [cell.strip() for cell in row]
            if separator == " " and row and not row[-1]:
                row.pop()
            if any(row):
                yield Record(line, last, row)
            line = last + 1
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Is a quotation mark unclosed?") from None


def first_records(text: str, separator: str, name: str) -> list[Record]:
    """The first rows, up to any fault: `text` may be cut short, or have another separator."""
    rows: list[Record] = []
    with suppress(InputError):
        for row in islice(records(text, separator, name), HEAD_ROWS):
            rows.append(row)
    return rows


def read_head(text: str, name: str, separator: str | None) -> tuple[str, list[Record]]:
    """The separator that splits the first rows most evenly, and those rows."""
    hint = re.match(r'"?sep=(.)"?[^\w\r\n]*[\r\n]', text, re.IGNORECASE)  # Excel's convention
    best: tuple[float, str, list[Record]] | None = None
    for candidate in separator or (hint[1] if hint else SEPARATORS):
        if best is not None and candidate not in text:
            continue
        if not (rows := first_records(text, candidate, name)[bool(hint) :]):
            continue
        width = usual_width(rows)
        evenness = sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0
        if candidate == " " and ((best and best[0]) or not all(map(is_number, rows[-1].cells))):
            evenness = 0
        if best is None or evenness > best[0] * 1.2:
            best = evenness, candidate, rows
    if best is None:
        next(records(text, separator or ",", name), None)  # raises any fault in the first row
        raise InputError(f"{name} is empty.")
    if best[1] == "," and separator is None and _is_one_column(best[2]):
        return ";", first_records(text, ";", name)
    return best[1], best[2]


def _is_one_column(rows: list[Record]) -> bool:
    """Whether a one-word header stands over numbers that only a decimal comma splits in two."""
    below = (",".join(row.cells) for row in rows[1:])
    return len(rows[0].cells) == 1 and all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in below)


def usual_width(rows: list[Record]) -> int:
    """The commonest number of cells in a row; of equals, the largest."""
    return max((n, width) for width, n in Counter(len(row.cells) for row in rows).items())[1]


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return cells.number(cell, ".") is not None or cells.number(cell, ",") is not None


def skip_title(rows: list[Record], name: str) -> tuple[list[Record], list[str]]:
    """The rows from the header on (or from the first data row), and a note on any before it."""
    width = usual_width(rows)
    start = 0
    while start < len(rows) - 1 and _is_title(rows[start].cells, rows[start + 1 :], width):
        start += 1
    return rows[start:], title_note(rows[:start], name)


def title_note(titles: list[Record], name: str) -> list[str]:
    """A note on lines that were skipped above a table."""
    if not titles:
        return []
    first = quoted(next(filter(None, titles[0].cells)))
    return [f"Skipped {count(len(titles), 'line')} above the table in {name}, from {first}."]


def _is_title(row: list[str], below: list[Record], width: int) -> bool:
    filled = [cell for cell in row if cell]
    if all(map(is_number, filled)):
        return False
    if len(filled) == 1 and (len(row) < width or (width > 1 and row[0])):
        return True
    if len(filled) >= width and not row[0].startswith("#"):
        return False
    # A short row of words is a title only if a fuller one follows to serve as the header.
    for later in below[:10]:
        words = [cell for cell in later.cells if cell]
        if len(words) >= len(filled) + (not row[0].startswith("#")) and len(words) >= width - 1:
            return not any(map(is_number, words)) and (len(row) != width or len(filled) <= 2)
    return False


def has_header(rows: list[Record]) -> bool:
    """Whether the first row names the columns."""
    first, below = rows[0].cells, [row.cells for row in rows[1:21]]
    empty = set(cells.EMPTY.to_pylist())
    numbers, words_over_numbers = [], 0
    for i, cell in enumerate(first):
        column = [row[i] for row in below if i < len(row) and row[i] not in empty]
        if is_number(cell):
            numbers.append((cell, column))
        elif cell not in empty and column and 2 * sum(map(is_number, column)) > len(column):
            words_over_numbers += 1
        # One word among numbers is likelier a bad cell, which must be refused, than a heading.
        if words_over_numbers > 1:
            return True
    if not numbers:
        return True
    # pandas heads unnamed columns 0, 1, 2, and people head them with years.
    if len(numbers) > 1 and all(cell.isdecimal() for cell, _ in numbers):
        heads = [int(cell) for cell, _ in numbers]
        if heads == list(range(heads[0], heads[0] + len(heads))):
            whole = all(cell.lstrip("-").isdecimal() for _, column in numbers for cell in column)
            return 1900 < heads[0] < 2100 or (
                heads[0] <= 1 and (len(heads) > 4 or not (whole or heads[0]))
            )
    return False
