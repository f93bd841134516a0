"""JSON records as columns: one on each line, or all in one array."""

import json
import re
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.tables.parts import Columns
from relcon_dask.tables.sources.frames import arrow_columns, to_arrow
from relcon_dask.tables.sources.headers import check_width
from relcon_dask.tables.sources.text_files import Parsed, Text, parse_text
from relcon_dask.wording import size


def is_json(text: Text) -> bool:
    named = re.search(r"(?i)\.(nd)?jsonl?(\.\w+)?$", text.location.name)
    return bool(named or re.match(r'\s*(\[\s*)?\{\s*"', text.head()))


def open_json(text: Text) -> Columns:
    name = text.location.name
    if not text.head().lstrip().startswith("["):
        return parse_text(text, 0, partial(_parse, name))
    if not text.is_whole:
        limit = size(locations.SMALL_BYTES)
        raise InputError(f"{name} is one JSON array of over {limit}. Save a record on each line.")
    records = _loaded(text.data, name, 1)
    _check_keys(text.data, len(records), name)
    return arrow_columns(_table(records, name), name)


def _parse(name: str, data: bytes, line: int) -> Parsed:
    """Not by Arrow's reader, which wants one type in each column and names no line in errors."""
    rows = {line + i: row for i, row in enumerate(data.splitlines()) if row.strip()}
    _check_keys(data, len(rows), name)
    records = [_loaded(row, name, number) for number, row in rows.items()]
    return Parsed(_table(records, name), list(rows))


def _check_keys(data: bytes, n_records: int, name: str) -> None:
    """Each key becomes a column, with a cell in every row."""
    check_width(n_keys := len(set(re.findall(rb'"([^"]*)"\s*:', data))), name)
    if n_keys * n_records > max(2**24, 10 * len(data)):
        raise InputError(f"{name} is no table: its records have {n_keys:,} keys, and share few.")


def _loaded(data: bytes, name: str, line: int) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise InputError(f"{name}, line {line}: this is not valid JSON ({cause}).") from None


def _table(records: list[Any], name: str) -> pa.Table:
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'{name} must hold JSON records, such as {{"age": 30, "plan": "gold"}}.')
    frame = pd.DataFrame(records, dtype=object)
    table = pa.table({key: to_arrow(column, key) for key, column in frame.items()})
    while any(map(pa.types.is_struct, table.schema.types)):  # to columns such as "address.town"
        table = table.flatten()
    return table
