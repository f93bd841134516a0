"""The separator of a CSV file, and the cells of its first rows, which may differ in number."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from relcon_dask.errors import InputError
from relcon_dask.tables.kinds.number import is_number
from relcon_dask.tables.sources.rectangle import HEAD_ROWS, IsHeader, Record, usual_width

_SEPARATORS = "\t;|, "  # by preference: a comma may also be a decimal mark, and a space anything


def first_rows(text: str, separator: str, n_lines: int) -> list[list[str]]:
    """Those on so many lines, with their cells as they were written."""
    lines = islice(io.StringIO(text, newline=""), n_lines)
    return list(csv.reader(lines, delimiter=separator))


def records(text: str, separator: str) -> Iterator[Record]:
    """The rows that hold anything, with their cells trimmed."""
    lines = io.StringIO(text.removesuffix("\x1a"), newline="")  # DOS's end-of-file mark
    reader, line = csv.reader(lines, delimiter=separator, skipinitialspace=True), 1
    for row in reader:
        row = [cell.strip() for cell in row]
        if any(row):
            ends_in_space = separator == " " and not row[-1]
            yield Record(line, reader.line_num, row[:-1] if ends_in_space else row)
        line = reader.line_num + 1


def read_head(
    text: str, name: str, given: str | None, known: IsHeader | None
) -> tuple[str, list[Record]]:
    """The separator that splits the first rows most evenly, and those rows."""
    hint = re.match(r'"?sep=(.)"?[^\w\r\n]*[\r\n]', text, re.IGNORECASE)  # Excel's convention
    if given:
        tried = [given]
    elif hint:
        tried = [hint[1]]
    else:
        tried = [each for each in _SEPARATORS if each in text or each == "\t"]
    n_skipped = 1 if hint else 0
    heads: dict[str, list[Record]] = {}
    for separator in tried:
        rows: list[Record] = []
        with suppress(csv.Error):  # at a very long cell, the rows above it will do
            rows.extend(islice(records(text, separator), n_skipped, HEAD_ROWS))
        if known and any(known(row.cells) for row in rows):
            return separator, rows
        if rows:
            heads[separator] = rows
    if not heads:
        raise InputError(f"{name} is empty, or has a heading of over 131,072 characters.")
    best, best_evenness = next(iter(heads)), 0.0
    for separator, rows in heads.items():
        width = usual_width(rows)
        if width < 2:
            continue
        evenness = sum(len(row.cells) == width for row in rows) / len(rows)
        if separator == " ":  # it separates numbers or quoted cells, and not the words of a name
            numbers = sum(map(is_number, rows[len(rows) // 2].cells))
            is_data = numbers >= max(2, width / 2) or text.startswith('"')
            if best_evenness or not is_data:
                continue
        if evenness > 1.2 * best_evenness:
            best, best_evenness = separator, evenness
    # Under a one-word header, "1,5" is one number.
    top, *below = (",".join(row.cells) for row in heads[best])
    is_one_word = best == "," and not given and "," not in top
    if is_one_word and all(re.fullmatch(r"-?\d+(,\d+)?", row) for row in below):
        best = "\t"
    return best, heads[best]
