"""JSON records as columns: one on each line, or all in one array."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import pandas as pd
import pyarrow as pa
from pyarrow import json as arrow_json

from relcon_dask import locations
from relcon_dask.errors import InputError
from relcon_dask.tables.parts import Headings
from relcon_dask.tables.sources.frames import to_arrow
from relcon_dask.tables.sources.rectangle import check_width
from relcon_dask.tables.sources.text import MAX_ROW_BYTES, TextFile, too_long
from relcon_dask.tables.streams import LINE, File, Stretch
from relcon_dask.wording import size

PART_BYTES = 8 * 2**20
_KEY = r'"([^"]*)"\s*:'
_BY_COLUMNS = re.compile(r"\.\d+$|^(columns|index|data)$")  # keys of pandas' other layouts


def is_json(text: TextFile) -> bool:
    has_suffix = re.search(r"(?i)\.(nd)?jsonl?(\.\w+)?$", text.location.name)
    return bool(has_suffix or re.match(r'\s*(\[\s*)?\{\s*"', text.head))


def open_json(text: TextFile) -> File:
    headings = partial(_paths, {key for key in re.findall(_KEY, text.head) if "." in key})
    is_array, text = text.head.lstrip().startswith("["), text._replace(head="")
    if is_array and not text.is_small:
        raise InputError(
            f"{text.location.name} is one JSON array of over {size(locations.SMALL_BYTES)}. Save a"
            " record on each line."
        )
    stream = partial(_array if is_array else _lines, text)
    stretch = Stretch(text.location, [stream], first_row=0 if is_array else None)
    return File(text.location, [stretch], text.is_small, notes=text.notes, headings=headings)


def _paths(dotted: set[str], names: list[str]) -> Headings:
    """The keys that lead to each nested column. Those that are `dotted` stay whole."""
    whole = [rf"{re.escape(key)}(?![^.])" for key in sorted(dotted, key=len, reverse=True)]
    paths = {name: re.findall("|".join([*whole, "[^.]+"]), name) for name in names}
    return {name: path for name, path in paths.items() if len(path) > 1}


def _array(text: TextFile) -> Iterator[pa.Table]:
    name, content = text.location.name, text.location.read().decode(text.codec).lstrip("\ufeff")
    records = _loaded(content, name, 1)
    _check_keys(content, len(records), name)
    yield _table(records, name)


def _lines(text: TextFile) -> Iterator[pa.Table]:
    name, line = text.location.name, 1
    with text.location.open() as file:
        decoded = io.TextIOWrapper(file, text.codec)  # type: ignore[type-var]
        while lines := decoded.readlines(PART_BYTES):
            if len(lines[-1].encode()) > MAX_ROW_BYTES:
                raise too_long(name, line + len(lines) - 1)
            rows = {line + i: row.lstrip("\ufeff") for i, row in enumerate(lines) if row.strip()}
            line += len(lines)
            if not rows:
                continue
            table = _parsed(rows, name)
            if not table.num_columns:
                continue
            is_one_line = line == 2
            if is_one_line and all(map(_BY_COLUMNS.search, table.column_names)):
                raise InputError(
                    f'{name} holds columns, not records. Save it with orient="records".'
                )
            yield table.append_column(LINE, pa.array(rows))


def _parsed(rows: dict[int, str], name: str) -> pa.Table:
    """Arrow wants one type in each column, and names no line. What it refuses goes line by line."""
    content = "".join(rows.values())
    _check_keys(content, len(rows), name)
    if all(row.startswith("{") for row in rows.values()):
        data = pa.py_buffer(content.encode())
        options = arrow_json.ReadOptions(use_threads=False, block_size=len(data) + 1)
        with suppress(pa.ArrowException):
            if len(table := arrow_json.read_json(pa.BufferReader(data), options)) == len(rows):
                while any(map(pa.types.is_struct, table.schema.types)):
                    table = table.flatten()
                return table
    return _table([_loaded(row, name, line) for line, row in rows.items()], name)


def _check_keys(content: str, n_records: int, name: str) -> None:
    """Each key becomes a column, with a cell in every row."""
    n_keys = len(set(re.findall(_KEY, content)))
    check_width(n_keys, name)
    if n_keys * n_records > max(2**24, 10 * len(content)):
        raise InputError(f"{name} is no table: its records have {n_keys:,} keys, and share few.")


def _loaded(content: str, name: str, line: int) -> Any:
    try:
        return json.loads(content.rstrip())
    except (ValueError, RecursionError) as error:
        line += getattr(error, "lineno", 1) - 1
        cause = getattr(error, "msg", error)
        raise InputError(f"{name}, line {line}: this is not valid JSON ({cause}).") from None


def _table(records: list[Any], name: str) -> pa.Table:
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f'{name} must hold JSON records, such as {{"age": 30, "plan": "gold"}}.')
    frame = pd.DataFrame(map(_flat, records), dtype=object)
    return pa.table({key: to_arrow(column, key) for key, column in frame.items()})


def _flat(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """With keys such as "address.town"."""
    found: dict[str, Any] = {}
    for key, cell in record.items():
        found |= _flat(cell, f"{prefix}{key}.") if isinstance(cell, dict) else {prefix + key: cell}
    return found
