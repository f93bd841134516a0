"""CSV files for spreadsheets, in which text stays text.

A spreadsheet runs =1+1 and turns 007 into 7, quoted or not. So such cells get a leading
apostrophe, which survives being saved again and which the reader of answers takes off.
"""

import codecs
import io
import re
from collections.abc import Iterable, Iterator
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from relcon_dask.locations import write_whole
from relcon_dask.tables.cells import as_text, is_mixed
from relcon_dask.tables.kinds.date import MONTHS
from relcon_dask.tables.sources.frames import to_arrow

_LINES = 2**18  # of a labels file at a time
_MONTH = f"({'|'.join(MONTHS)})[a-z]*"
_AT_RISK = "|".join(
    [
        "^[\\s=+\\-@'#＝＋－＠]",  # formulas, error values, and our own mark
        r"^(0\d+|\d{12,})$",  # lost zeros, and 1.23E+11
        r"^[$€£(.,]?\d[\d ]*([.,:/%)$€£-]|e[+-]?\d)[\d .,:/%)$€£et+-]*([ap]m)?$",  # numbers, dates
        r"^[$€£(.,]\d+$|^\d+ ?[ap]m$|^(true|false)$",
        rf"^(\d+[ ./-]?{_MONTH}[\d ,./-]*|{_MONTH}[ ./-]?\d[\d ,./-]*)$",  # MARCH1, 1-Dec
    ]
)
_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$"
_FORMULA = "^'*\\s*[=+\\-@＝＋－＠]"  # with our mark too, or '=1 and =1 would be written alike


def unguarded(cell: str) -> str:
    """The text that `write_sheet` wrote as `cell`."""
    guarded = cell.startswith("'") and re.search(_AT_RISK, cell[1:], re.IGNORECASE | re.ASCII)
    return cell[1:] if guarded else cell


def write_sheet(path: Any, frame: pd.DataFrame, decimal: str = ".") -> None:
    """Write a frame, without its index, to a path or URL. It appears whole or not at all.

    Where the decimal mark is a comma, a spreadsheet wants semicolons, and reads 0.215 as 215.
    """
    write_whole(path, [sheet_bytes(frame, decimal)])


def sheet_bytes(frame: pd.DataFrame, decimal: str = ".") -> bytes:
    """What `write_sheet` writes."""
    return b"".join(_chunks(frame, exact=False, decimal=decimal))


def write_labels(path: Any, lines: pd.DataFrame | Iterable[pd.DataFrame]) -> None:
    """The same, for programs that join on ids: only text that would run as a formula is changed.

    The lines may come in parts.
    """

    def chunks() -> Iterator[bytes]:
        for number, frame in enumerate([lines] if isinstance(lines, pd.DataFrame) else lines):
            for start in range(0, max(len(frame), 1), _LINES):
                header, body = _chunks(frame.iloc[start : start + _LINES], exact=True)
                yield body if number or start else header + body

    write_whole(path, chunks())


def _chunks(frame: pd.DataFrame, exact: bool, decimal: str = ".") -> Iterator[bytes]:
    names = pa.array([str(name) for name in frame.columns], pa.string())
    header = [_as_written(names[i : i + 1], exact, decimal) for i in range(len(names))]
    columns = [
        _as_written(to_arrow(column, name), exact, decimal) for name, column in frame.items()
    ]
    # Excel reads UTF-8 only after a byte-order mark, but other programs trip on one.
    if not exact and any(pc.string_is_ascii(text).false_count for text in [names, *columns]):
        yield codecs.BOM_UTF8
    for lines in header, columns:
        # Some spreadsheets also split at semicolons and tabs, which would lay bare what follows.
        special = r'[";\t\r\n]|^.*,\D' if decimal == "," else r'[",;\t\r\n]'
        quotes = any(pc.match_substring_regex(text, special).true_count for text in lines)
        style = csv.WriteOptions(
            include_header=False,
            delimiter=";" if decimal == "," else ",",
            quoting_style="needed" if quotes else "none",
        )
        sink = io.BytesIO()
        csv.write_csv(pa.table(lines, names.to_pylist()), sink, style)
        yield sink.getvalue()


def _as_written(column: pa.Array, exact: bool, decimal: str) -> pa.Array:
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    column = as_text(column) if is_mixed(column.type) else column
    if pa.types.is_timestamp(column.type) and column.type.tz is None:
        seconds = column.cast(pa.timestamp("s"), safe=False).cast(pa.string())
        return pc.replace_substring(seconds, " 00:00:00", "")
    if pa.types.is_nested(column.type):
        column = pa.array([cell and str(cell) for cell in column.to_pylist()], pa.string())
    if column.type == pa.float64() and not exact:  # 22.4% is 0.224, not 0.22399999999999998
        column = pa.array([x and float(f"{x:.15g}") for x in column.to_pylist()], pa.float64())
    text = column.cast(pa.string())
    if pa.types.is_floating(column.type):
        return pc.replace_substring(text, ".", decimal)
    if column.type not in (pa.string(), pa.large_string()):
        return text
    risky = pc.match_substring_regex(text, _FORMULA if exact else _AT_RISK, ignore_case=True)
    if exact:
        risky = pc.and_not(risky, pc.match_substring_regex(text, _NUMBER, ignore_case=True))
    return pc.if_else(risky, pc.binary_join_element_wise("'", text, ""), text)
