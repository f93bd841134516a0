"""Answers from files, frames and arrays, brought to one form: rows of text with their places."""

import io
import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells, dialect
from relcon_dask.locations import Location, is_path
from relcon_dask.wording import count, listed, quoted

_ALIASES = {
    "anchor": "a",
    "positive": "b",
    "negative": "c",
    "odd one out": "odd",
    "weights": "weight",
}


@dataclass(frozen=True)
class AnswerRows:
    """The cells of each answer, under the keys a, b, and perhaps c, odd and weight."""

    rows: list[dict[str, str]]
    places: list[str]
    notes: list[str] = field(default_factory=list)


def answer_rows(source: Any, argument: str, items: str) -> list[AnswerRows]:
    """One entry per file, frame or array. `items` is "abc" for triplets and "ab" for pairs."""
    if source is None:
        return []
    if is_path(source):
        return [_from_file(Location.of(source), items)]
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        if len(source) == len(items) and not any(re.search(r"[./\\]", str(s)) for s in source):
            raise InputError(
                f"{argument} must be a list of answers or of files. For one answer, write "
                f"[{list(source)!r}]."
            )
        return [_from_file(Location.of(path), items) for path in source]
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, argument, items)]
    return [_from_array(source, argument, items)]


def cell_text(value: Any) -> str:
    """A value as a file would hold it. Whole floats lose their ".0", as in a column with gaps."""
    if value is None or pd.isna(value) is True:
        return ""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return cells.tidy(str(value))


def _keys(header: list[str], items: str, place: str) -> list[str] | None:
    """The meaning of each column, if the header names all the items."""
    keys = [" ".join(re.split(r"[\s_-]+", cell.lower().strip("# "))) for cell in header]
    keys = [key if _ALIASES.get(key, key) in keys else _ALIASES.get(key, key) for key in keys]
    if not set(items) <= set(keys):
        return None
    known = (*"abc", "odd", "weight")
    for key in known:
        if keys.count(key) > 1:
            raise InputError(f"{place}: more than one column is named {quoted(key)}.")
    return [key if key in known else cell for key, cell in zip(keys, header, strict=True)]


def _from_array(source: Any, argument: str, items: str) -> AnswerRows:
    if hasattr(source, "__array__"):
        source = np.asarray(source).tolist()
    if not np.iterable(source) or isinstance(source, dict):
        raise InputError(f"{argument} must be rows, a data frame or a path, not {quoted(source)}.")
    rows = []
    for i, row in enumerate(source):
        if isinstance(row, str) or not np.iterable(row) or len(row := list(row)) != len(items):
            raise InputError(
                f"{argument}[{i}]: expected {len(items)} values ({', '.join(items)}) but found "
                f"{quoted(row)}. {argument} must have the shape (n, {len(items)})."
            )
        rows.append(dict(zip(items, map(cell_text, row), strict=True)))
    return AnswerRows(rows, [f"{argument}[{i}]" for i in range(len(rows))])


def _from_frame(frame: pd.DataFrame, argument: str, items: str) -> AnswerRows:
    header = [str(name) for name in frame.columns]
    keys = _keys(header, items, argument)
    if keys is None:
        if len(header) != len(items):
            raise _no_header(argument, header, items)
        found = _from_array(frame.to_numpy(object), argument, items)
        note = f"Read the columns {listed(header)} of {argument} as {', '.join(items)}."
        return AnswerRows(found.rows, found.places, [note])
    rows = [dict(zip(keys, map(cell_text, row), strict=True)) for row in frame.to_numpy(object)]
    return AnswerRows(rows, [f"{argument}[{i}]" for i in range(len(rows))])


def _from_file(location: Location, items: str) -> AnswerRows:
    name, data = location.name, location.read()
    if data.startswith((b"PAR1", b"\x93NUMPY")):
        with location.explained():
            if data.startswith(b"PAR1"):
                return _from_frame(pd.read_parquet(io.BytesIO(data)), name, items)
            return _from_array(np.load(io.BytesIO(data), allow_pickle=False), name, items)
    # A guessed encoding needs no note here: a wrong one leaves an id unmatched, which is an error.
    text = dialect.decode(data, dialect.detect_encoding(data, name, None)[0], name)
    keys, records, titles = _find_header(text, name, items)
    notes = dialect.title_note(titles, name)
    notes += [] if records else [f"{name} holds no answers."]
    rows, places = [], []
    for record in records:
        place = f"{name}, line {record.line}"
        if any(record.cells[len(keys) :]):
            raise InputError(
                f"{place}: expected {count(len(keys), 'cell')} but found {len(record.cells)}."
            )
        padded = [*map(cells.tidy, record.cells), *[""] * len(keys)]
        rows.append(dict(zip(keys, padded, strict=False)))
        places.append(place)
    return AnswerRows(rows, places, notes)


def _find_header(
    text: str, name: str, items: str
) -> tuple[list[str], list[dialect.Record], list[dialect.Record]]:
    """The columns' meanings, the rows of answers, and the rows above the header."""
    likely, head = dialect.read_head(text, name, None)
    for separator in dict.fromkeys(likely + dialect.SEPARATORS):
        top = dialect.first_records(text, separator, name)
        for i, record in enumerate(top):
            if keys := _keys(record.cells, items, f"{name}, line {record.line}"):
                return keys, list(dialect.records(text, separator, name))[i + 1 :], top[:i]
    first, last = ("".join(row.cells) for row in (head[0], head[-1]))
    other_header = last.isdecimal() and not re.search(r"\d", first)
    # With no header, a fourth column could be the odd one out or a weight.
    if other_header or any(head[0].cells[len(items) :]) or len(head[0].cells) < len(items):
        raise _no_header(f"{name}, line {head[0].line}", head[0].cells, items)
    rest = dialect.records(text, likely, name)
    return list(items), [row for row in rest if row.line >= head[0].line], []


def _no_header(place: str, found: list[str], items: str) -> InputError:
    extra = ", and optionally odd and weight" if len(items) == 3 else ""
    return InputError(
        f"{place}: expected the columns {', '.join(items)}{extra}, but found {listed(found)}."
    )
