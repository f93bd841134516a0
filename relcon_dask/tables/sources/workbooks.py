"""One sheet of an Excel workbook as columns."""

import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.locations import MAX_UNPACKING, Location
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns, select
from relcon_dask.tables.sources import headers
from relcon_dask.tables.sources.headers import IsHeader, Record
from relcon_dask.wording import count, listed, quoted, size

MAX_BYTES = 512 * 2**20  # unpacked
MAX_CELLS = 2**24  # with the empty ones before a row's last


def open_workbook(
    location: Location, unpacked: int, options: Options, known: IsHeader | None
) -> Columns:
    import openpyxl

    name = location.name
    if unpacked > min(MAX_BYTES, max(2**24, MAX_UNPACKING * location.size())):
        raise InputError(
            f"{name} unpacks to {size(unpacked)}. The limit for a workbook is {size(MAX_BYTES)},"
            f" and {MAX_UNPACKING} times its own size. Save the table as CSV."
        )
    with location.open() as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions that openpyxl drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        sheet, notes = _sheet(book.worksheets, name, options.sheet, known)
        rows = dict(_rows(sheet, name))
    if not rows:
        raise InputError(f"{name} is empty.")
    left = min(next(j for j, cell in enumerate(row) if _text(cell)) for row in rows.values())
    width = max(map(len, rows.values()))
    if width * len(rows) > MAX_CELLS:
        raise _too_many_cells(name)
    rows = {line: [*row, *[None] * (width - len(row))][left:] for line, row in rows.items()}
    head = [Record(i, i, [*map(_text, row)]) for i, row in islice(rows.items(), headers.HEAD_ROWS)]
    header = headers.find_header(head, name, options, known)
    lines = [line for line in rows if line > header.skipped_lines]
    for line in (line for line in lines if any(map(_text, rows[line][len(header.names) :]))):
        raise InputError(f"{name}, line {line}: a cell lies beyond the last column's heading.")
    columns = [[rows[line][j] for line in lines] for j in range(len(header.names))]
    if lines and (n_blank := lines[-1] - header.skipped_lines - len(lines)):
        notes.append(f"Skipped {count(n_blank, 'empty row')}; row numbers don't count them.")
    table = pa.table([*map(_column, columns)], header.names)
    found = Columns(name, header.names, [partial(select, table)], header.named, separator="")
    found = replace(found, numbering=lambda _: (f"{name}, line", lines), notes=notes + header.notes)
    return found if known else headers.refuse_totals(found)


def _sheet(
    sheets: list[Any], name: str, wanted: str | None, known: IsHeader | None
) -> tuple[Any, list[str]]:
    """The one that was asked for, or else the only one that shows a table."""
    titles = [sheet.title for sheet in sheets]
    if wanted is not None:
        if wanted not in titles:
            raise InputError(f"{name} has no sheet {quoted(wanted)}. It has {listed(titles)}.")
        return sheets[titles.index(wanted)], []

    def promise(sheet: Any) -> tuple[bool, bool, bool, bool]:
        head = [[*map(_text, row)] for _, row in islice(_rows(sheet, name), headers.HEAD_ROWS)]
        is_table = sum(sum(map(bool, row)) > 1 for row in head) > 1
        fits = known is not None and any(map(known, head))
        return bool(head), sheet.sheet_state == "visible", fits, is_table

    scores = [promise(sheet) for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores)[0]:
        remedy = "Keep just the one with the answers." if known else "Set sheet to one of them."
        raise InputError(f"{name} has the sheets {listed([s.title for s in best])}. {remedy}")
    return best[0], [f"Read the sheet {quoted(best[0].title)} of {name}."] * (len(sheets) > 1)


def _rows(sheet: Any, name: str) -> Iterator[tuple[int, list[Any]]]:
    """The rows that hold anything, with their numbers, up to their last filled cell."""
    sheet.reset_dimensions()  # some programs state them wrongly
    n_cells = 0
    for line, row in enumerate(map(list, sheet.iter_rows(values_only=True)), 1):
        if (n_cells := n_cells + len(row) + 1) > MAX_CELLS:
            raise _too_many_cells(name)
        while row and not _text(row[-1]):
            row.pop()
        if row:
            yield line, row


def _too_many_cells(name: str) -> InputError:
    return InputError(f"{name} spans over {MAX_CELLS:,} cells, the limit for a sheet. Use CSV.")


def _text(cell: Any) -> str:
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return "" if cell is None else str(int(cell) if whole else cell).strip()


def _column(cells: list[Any]) -> pa.Array:
    """Numbers stay numbers, so that no decimal mark is ever in doubt. All else is read as text."""
    if {type(cell) for cell in cells} <= {int, float, type(None)}:
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array([_text(cell) or None for cell in cells], pa.string())
