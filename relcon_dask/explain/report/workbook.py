"""The summary as an Excel workbook, with numbers as numbers and text as text."""

import io
import os
from typing import TYPE_CHECKING, Any

import pandas as pd

from relcon_dask.explain.report.facts import Facts
from relcon_dask.explain.report.shortening import shown
from relcon_dask.explain.report.summary_table import summary_table
from relcon_dask.locations import write_whole

if TYPE_CHECKING:
    from openpyxl.worksheet.worksheet import Worksheet

_LONGEST_CELL = 32_000  # characters; Excel holds few more in a cell
_WHOLE, _SHARE, _AMOUNT = "#,##0", "0.0%", "#,##0.00##"
_COLUMN_WIDTHS = {"segment": 28, "description": 30, "traits": 60, "change": 40}
_LINE_HEIGHT = 15  # points


def write_workbook(facts: Facts, path: str | os.PathLike[str]) -> None:
    """The sheet "Figures" is `RelCon.summary`, and "Summary" before it is the report's table."""
    from openpyxl import Workbook  # slow to import

    book = Workbook()
    _fill_summary(book.active, facts)
    _fill_figures(book.create_sheet("Figures"), facts)
    content = io.BytesIO()
    book.save(content)
    write_whole(path, [content.getvalue()])


def _fill_summary(sheet: "Worksheet", facts: Facts) -> None:
    sheet.title, table = "Summary", summary_table(facts)
    widths = [27 if heading.is_figure else 44 for heading in table.headings]
    widths[0] = _COLUMN_WIDTHS["segment"]
    lines = [
        ["\n".join([cell.text, *cell.details]) for cell in line]
        for line in (table.headings, *table.lines, table.total)
    ]
    _fill(sheet, lines, widths, ["General"] * len(widths))
    for row, note in enumerate([*table.notes, *facts.changes], len(lines) + 2):
        _put(sheet, row, 1, note, sum(widths))
        sheet.merge_cells(start_row=row, end_row=row, start_column=1, end_column=len(widths))


def _fill_figures(sheet: "Worksheet", facts: Facts) -> None:
    frame, shares = facts.summary.frame().reset_index(), {"share", "strength"}
    for measure in facts.summary.measures:
        if measure.is_in_percent:
            shares.update(facts.summary.headings(measure).values())
    formats = []
    for name, dtype in frame.dtypes.items():
        if dtype.kind == "i":
            formats.append(_WHOLE)
        else:
            formats.append(_SHARE if name in shares else _AMOUNT)
    widths = [_COLUMN_WIDTHS.get(name, 14) for name in frame]
    _fill(sheet, [list(frame), *frame.itertuples(index=False)], widths, formats)


def _fill(sheet: "Worksheet", lines: list[Any], widths: list[int], formats: list[str]) -> None:
    """The first line has the headings."""
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    for column, (width, form) in enumerate(zip(widths, formats, strict=True), 1):
        sheet.column_dimensions[get_column_letter(column)].width = width
        for row, line in enumerate(lines, 1):
            cell = _put(sheet, row, column, line[column - 1], width)
            if cell.data_type == "n":
                cell.number_format = form
            if row == 1 or column == 1:
                cell.font = Font(name=cell.font.name, size=cell.font.size, bold=True)
    sheet.freeze_panes = "B2"
    sheet.page_setup.orientation, sheet.page_setup.fitToHeight = "landscape", 0
    sheet.sheet_properties.pageSetUpPr.fitToPage = True


def _put(sheet: "Worksheet", row: int, column: int, value: Any, width: int) -> Any:
    from openpyxl.styles import Alignment

    cell = sheet.cell(row, column)
    cell.alignment = Alignment(vertical="top", wrap_text=True)
    if not isinstance(value, str):
        cell.value = None if pd.isna(value) else value
    elif value:
        lines = [shown(line, _LONGEST_CELL) for line in value.split("\n")]
        cell.value = "\n".join(lines)
        # Left to itself, openpyxl stores =1+1 as a formula and #N/A as an error.
        cell.data_type, cell.quotePrefix = "s", True
        height = _LINE_HEIGHT * sum(1 + len(line) // (width - 2) for line in lines)
        sheet.row_dimensions[row].height = max(sheet.row_dimensions[row].height or 0, height)
    return cell
