"""One sheet of a workbook as columns. calamine reads its values."""

import re
import warnings
import zipfile
from datetime import date, datetime, time
from functools import partial
from itertools import islice
from typing import IO, Any, NamedTuple

import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.locations import MAX_UNPACKING, Location
from relcon_dask.tables import cells
from relcon_dask.tables.options import Options
from relcon_dask.tables.sources import rectangle
from relcon_dask.tables.sources.rectangle import HEAD_ROWS, Header, IsHeader, Record
from relcon_dask.tables.streams import LINE, File, Stretch
from relcon_dask.wording import listed, quoted, size

MAX_BYTES = 512 * 2**20  # unpacked
MAX_CELLS = 2**24  # from a sheet's first filled cell to its last
_XLSX, _XLSB, _ODS = "xl/workbook.xml", "xl/workbook.bin", "content.xml"

Grid = dict[int, list[Any]]  # the rows that hold anything, by their lines


class _Suitability(NamedTuple):
    """Of a sheet, with what counts most first."""

    is_filled: bool
    is_visible: bool
    has_known_header: bool
    is_table: bool


def open_workbook(
    location: Location, members: dict[str, int], options: Options, known: IsHeader | None
) -> File:
    """`members` are the sizes of the files within it, if it is a zip archive."""
    from python_calamine import CalamineWorkbook

    name, unpacked = location.name, sum(members.values())
    if members and members.keys().isdisjoint([_XLSX, _XLSB, _ODS]):
        raise InputError(f"{name} is a zip archive, and no workbook. Unpack it.")
    if unpacked > min(MAX_BYTES, max(2**24, MAX_UNPACKING * location.size())):
        raise InputError(
            f"{name} unpacks to {size(unpacked)}. The limit for a workbook is {size(MAX_BYTES)},"
            f" and {MAX_UNPACKING} times its own size. Save the table as CSV."
        )
    with location.open() as file:
        book, is_ods = CalamineWorkbook.from_filelike(file), _ODS in members
        sheet, notes = _sheet(book, name, options.sheet, known, with_merged=not is_ods)
        if not (grid := _grid(sheet, name)):
            raise InputError(f"{name} is empty.")
        head = [_record(*each) for each in islice(grid.items(), HEAD_ROWS)]
        header = rectangle.find_header(head, name, options, known)
        headings = partial(rectangle.untrimmed, sheet.to_python(False, header.skipped_lines))
        grid = {line: row for line, row in grid.items() if line > header.skipped_lines}
        if is_ods:
            _refuse_merged(file, name)
        else:
            _fill_merged(grid, sheet)
        if _XLSX in members:
            _mend_early_dates(file, sheet, grid)
            _refuse_unworked_totals(file, sheet, grid, name)
            notes += _as_shown(file, sheet, grid, header)
    grid, more = _inside(grid, header, name, is_answers=bool(known))
    columns = [cells.from_objects(column) for column in zip(*grid.values(), strict=True)]
    tables = [pa.table([*columns, list(grid)], [*header.names, LINE])] if grid else []
    notes += header.notes + more
    stretches = [Stretch(location, [lambda: tables])]
    return File(
        location,
        stretches,
        is_small=True,
        names=header.names,
        named=header.named,
        notes=notes,
        separator="",
        headings=headings,
    )


def _sheet(
    book: Any, name: str, wanted: str | None, known: IsHeader | None, with_merged: bool
) -> tuple[Any, list[str]]:
    """The one that was asked for, or else the only one that shows a table."""
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    found = {
        each.name: each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet
    }
    if wanted is not None and wanted not in found:
        raise InputError(f"{name} has no sheet {quoted(wanted)}. It has {listed(list(found))}.")
    titles = list(found) if wanted is None else [wanted]
    sheets = [book.get_sheet_by_name(title, load_merged_cells=with_merged) for title in titles]

    def suitability(sheet: Any) -> _Suitability:
        head = [_record(*each) for each in _grid(sheet, name, HEAD_ROWS).items()]
        is_table = sum(len(row.filled) > 1 for row in head) > 1
        fits = known is not None and any(known(row.cells) for row in head)
        is_visible = found[sheet.name].visible == SheetVisibleEnum.Visible
        return _Suitability(
            is_filled=bool(head), is_visible=is_visible, has_known_header=fits, is_table=is_table
        )

    scores = [suitability(sheet) for sheet in sheets]
    best = [sheet for sheet, score in zip(sheets, scores, strict=True) if score == max(scores)]
    if len(best) > 1 and max(scores).is_filled:
        remedy = "Keep just the one with the answers." if known else "Set sheet to one of them."
        raise InputError(f"{name} has the sheets {listed([s.name for s in best])}. {remedy}")
    notes = [f"Read the sheet {quoted(best[0].name)} of {name}."] if len(sheets) > 1 else []
    return best[0], notes


def _grid(sheet: Any, name: str, most: int | None = None) -> Grid:
    if sheet.height * sheet.width > MAX_CELLS:
        raise InputError(f"{name} spans over {MAX_CELLS:,} cells, the limit for a sheet. Use CSV.")
    rows = sheet.to_python(nrows=most, empty_as_none=True)
    rows = ([(c.strip() or None) if isinstance(c, str) else c for c in row] for row in rows)
    lines = enumerate(rows, sheet.start[0] + 1 if sheet.start else 1)
    return {line: row for line, row in lines if row.count(None) < len(row)}


def _record(line: int, row: list[Any]) -> Record:
    return Record(line, line, [*map(_text, row)])


def _text(cell: Any) -> str:
    cell = datetime.combine(cell, time()) if type(cell) is date else cell
    whole = isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53
    return "" if cell is None else str(int(cell) if whole else cell)


def _fill_merged(grid: Grid, sheet: Any) -> None:
    """A cell that is merged over several rows is in each of them."""
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top + 1 in grid and 0 <= (j := left - sheet.start[1]) < sheet.width:
            for line in grid.keys() & range(top + 2, min(bottom, sheet.end[0]) + 2):
                grid[line][j] = grid[top + 1][j]


def _refuse_merged(file: IO[bytes], name: str) -> None:
    """calamine does not say where those of an .ods file are."""
    if re.search(rb'number-rows-spanned="(?!1")', zipfile.ZipFile(file).read(_ODS)):
        raise InputError(f"{name} has cells that are merged over rows. Save it as .xlsx.")


def _openpyxl_rows(
    file: IO[bytes], sheet: Any, top: int, bottom: int, data_only: bool
) -> list[Any]:
    """Some of the grid's lines, with what openpyxl knows of their cells."""
    import openpyxl

    with warnings.catch_warnings(action="ignore"):  # about styles that it drops
        book = openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)
        return list(book[sheet.name].iter_rows(top, bottom, sheet.start[1] + 1, sheet.end[1] + 1))


def _mend_early_dates(file: IO[bytes], sheet: Any, grid: Grid) -> None:
    """calamine takes a date before 1900 for a time of day."""
    if lines := [line for line, row in grid.items() if time in map(type, row)]:
        rows = _openpyxl_rows(file, sheet, lines[0], lines[-1], data_only=True)
        for line, row in enumerate(rows, lines[0]):
            for j, cell in enumerate(grid.get(line, ())):
                grid[line][j] = row[j].value if type(cell) is time else cell


def _refuse_unworked_totals(file: IO[bytes], sheet: Any, grid: Grid, name: str) -> None:
    """Some programs save a formula with the value 0."""
    if len(grid) < 2:
        return
    line = max(grid)
    if 0 not in grid[line] or any(grid[line][1:]):
        return
    rows = _openpyxl_rows(file, sheet, line - 1, line, data_only=False)
    formulas_above, formulas = (sum(cell.data_type == "f" for cell in row) for row in rows)
    if formulas > formulas_above:
        raise InputError(
            f"{name}, line {line}: this is a row of formulas, as for totals. Remove it."
        )


def _as_shown(file: IO[bytes], sheet: Any, grid: Grid, header: Header) -> list[str]:
    """What calamine leaves out, from the first rows: formats such as 00000, and formulas."""
    top = header.skipped_lines + 1
    rows = _openpyxl_rows(file, sheet, top, top + HEAD_ROWS, data_only=False)
    columns = list(zip(*rows, strict=True))[header.left :]
    unworked = []
    for j, (name, column) in enumerate(zip(header.names, columns, strict=False), header.left):
        formats = {cell.number_format for cell in column if cell.data_type in "nf" and cell.value}
        if len(formats) == 1 and re.fullmatch("0{4,}", digits := formats.pop()):
            for row in grid.values():
                if isinstance(row[j], int | float) and row[j] % 1 == 0:
                    row[j] = f"{row[j]:0{len(digits)}.0f}"
        has_formulas = any(cell.data_type == "f" for cell in column)
        if has_formulas and not any(row[j] for row in grid.values()):
            unworked.append(name)
    if not unworked:
        return []
    return [
        f"The formulas in {listed(unworked)} have no saved values but blanks or 0. If a program"
        " wrote them, open the workbook in a spreadsheet and save it, so that they are worked out."
    ]


def _inside(grid: Grid, header: Header, name: str, is_answers: bool) -> tuple[Grid, list[str]]:
    """The table's own cells, and notes on the rest."""
    inside, notes = {}, list[str]()
    for line, row in grid.items():
        if not notes:
            outside = _record(line, row[: header.left] + row[header.right :]).filled
            if outside:
                notes.append(rectangle.beside(name, line, outside[0]))
        if (own := row[header.left : header.right]).count(None) < len(own):
            inside[line] = own
    if not inside:
        return inside, notes
    lines = list(inside)
    if not is_answers:
        tail = [_record(line, inside[line]) for line in lines[-1000:]]
        end, below = rectangle.find_end(tail, name)
        lines, notes = lines[: len(lines) - len(tail) + end], notes + below
    notes += rectangle.empty_rows(lines[-1] - header.skipped_lines - len(lines))
    return {line: inside[line] for line in lines}, notes
