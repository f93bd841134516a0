"""Answers from files, frames and arrays, brought to one form: named columns, and their places."""

import io
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells, dialect
from relcon_dask.inputs.frames import to_arrow
from relcon_dask.locations import Location, is_path
from relcon_dask.wording import count, listed, quoted


class Form(NamedTuple):
    """The columns of one kind of answer."""

    required: tuple[str, ...]
    headings: dict[str, tuple[str, ...]]  # what each column may be called, the best first
    # Whether a first line with no known heading is an answer, given it and the last line.
    is_answer: Callable[[list[str], list[str]], bool]
    any_headings: bool = False  # whether other headings will do, over just the required columns


class AnswerTable(NamedTuple):
    """Columns of integers or trimmed text, under the keys of a `Form`."""

    columns: dict[str, pa.Array]
    places: list[str]
    others: list[str]  # the headings of the remaining columns
    notes: list[str]


def answer_tables(source: Any, argument: str, form: Form) -> list[AnswerTable]:
    """One for each file, frame or array."""
    if source is None:
        return []
    if is_path(source):
        return [_from_file(Location.of(source), form)]
    if isinstance(source, list | tuple) and source and all(map(is_path, source)):
        bare = not any(re.search(r"[./\\]", str(each)) for each in source)
        if len(source) == len(form.required) and bare:
            raise InputError(
                f"{argument} must be a list of answers or of files. For one answer, write "
                f"[{list(source)!r}]."
            )
        return [_from_file(Location.of(path), form) for path in source]
    if isinstance(source, pd.DataFrame):
        return [_from_frame(source, argument, form)]
    return [_from_array(source, argument, form)]


def answer_cells(values: Any) -> pa.Array:
    """Integers as they are, and all else as a file would hold it."""
    column = values if isinstance(values, pa.Array) else to_arrow(_series(values), "")
    whole = pa.types.is_integer(column.type) and not column.null_count
    return column if whole else cells.id_text(column)


def _series(values: Any) -> pd.Series:
    return pd.Series(values, dtype=object if isinstance(values, list) else None)


def _positions(header: list[str], form: Form, place: str) -> dict[str, int] | None:
    """Where each of the form's columns is, if the header has all that are required."""
    loose = [_loose(cell) for cell in header]
    found: dict[str, int] = {}
    for key, headings in form.headings.items():
        for heading in map(_loose, headings):
            if heading in loose and loose.index(heading) not in found.values():
                found[key] = loose.index(heading)
                break
    if not found.keys() >= set(form.required):
        return None
    for heading in (loose[i] for i in found.values() if loose.count(loose[i]) > 1):
        raise InputError(f"{place}: more than one column is named {quoted(heading)}.")
    return found


def _loose(heading: str) -> str:
    return " ".join(re.split(r"[\s_-]+", heading.lower().strip("# ")))


def _table(
    columns: list[Any], header: list[str] | None, name: str, form: Form, places: list[str]
) -> AnswerTable:
    at, notes = None if header is None else _positions(header, form, name), []
    if at is None:
        if header is not None:
            if len(header) != len(form.required):
                raise _no_header(name, header, form)
            notes = [f"Read the columns {listed(header)} of {name} as {', '.join(form.required)}."]
        at = {key: i for i, key in enumerate(form.required)}
    others = [cell for i, cell in enumerate(header or []) if cell and i not in at.values()]
    found = {key: answer_cells(columns[i]) for key, i in at.items()}
    return AnswerTable(found, places, others, notes)


def _indexed(name: str, n_rows: int) -> list[str]:
    return [f"{name}[{i}]" for i in range(n_rows)]


def _from_array(source: Any, argument: str, form: Form) -> AnswerTable:
    width = len(form.required)
    rows = np.asarray(source) if hasattr(source, "__array__") else source
    if not np.iterable(rows) or isinstance(rows, Mapping):
        raise InputError(f"{argument} must be rows, a data frame or a path, not {quoted(source)}.")
    if not isinstance(rows, np.ndarray) or rows.shape[1:] != (width,):
        rows = [list(r) if np.iterable(r) and not isinstance(r, str) else r for r in rows]
        for i, row in enumerate(rows):
            if not isinstance(row, list) or len(row) != width:
                raise InputError(
                    f"{argument}[{i}]: expected {width} values ({', '.join(form.required)}) but"
                    f" found {quoted(row)}. {argument} must have the shape (n, {width})."
                )
    columns = [
        rows[:, j] if isinstance(rows, np.ndarray) else [r[j] for r in rows] for j in range(width)
    ]
    return _table(columns, None, argument, form, _indexed(argument, len(rows)))


def _from_frame(frame: pd.DataFrame, name: str, form: Form) -> AnswerTable:
    columns, header = [column for _, column in frame.items()], list(map(str, frame.columns))
    return _table(columns, header, name, form, _indexed(name, len(frame)))


def _from_file(location: Location, form: Form) -> AnswerTable:
    name, data = location.name, location.read()
    if data.startswith((b"PAR1", b"\x93NUMPY")):
        with location.explained():
            if data.startswith(b"PAR1"):
                return _from_frame(pd.read_parquet(io.BytesIO(data)), name, form)
            return _from_array(np.load(io.BytesIO(data), allow_pickle=False), name, form)
    # A guessed encoding needs no note here: a wrong one leaves an id unmatched, which is an error.
    text = dialect.decode(data, dialect.detect_encoding(data, name, None)[0], name)
    header, records, titles = _find_header(text, name, form)
    width = len(header or form.required)
    for record in records:
        if any(record.cells[width:]):
            raise InputError(
                f"{name}, line {record.line}: expected {count(width, 'cell')} but found"
                f" {len(record.cells)}."
            )
    columns = [
        pa.array(["".join(r.cells[j : j + 1]) for r in records], pa.string()) for j in range(width)
    ]
    found = _table(columns, header, name, form, [f"{name}, line {r.line}" for r in records])
    found.notes.extend(dialect.title_note(titles, name))
    found.notes.extend([] if records else [f"{name} holds no answers."])
    return found


def _find_header(
    text: str, name: str, form: Form
) -> tuple[list[str] | None, list[dialect.Record], list[dialect.Record]]:
    """The header, the rows of answers, and the rows above the header."""
    likely, head = dialect.read_head(text, name, None)
    for separator in dict.fromkeys(likely + dialect.SEPARATORS):
        top = dialect.first_records(text, separator, name)
        for i, record in enumerate(top):
            if _positions(record.cells, form, f"{name}, line {record.line}"):
                return record.cells, list(dialect.records(text, separator, name))[i + 1 :], top[:i]
    first, width = head[0].cells, len(form.required)
    is_answer = form.is_answer(first, head[-1].cells)
    # With no header, a fourth column could be the odd one out or a weight.
    if not (is_answer or form.any_headings) or any(first[width:]) or len(first) < width:
        raise _no_header(f"{name}, line {head[0].line}", first, form)
    rest = [row for row in dialect.records(text, likely, name) if row.line >= head[0].line]
    return (None, rest, []) if is_answer else (first[:width], rest[1:], [])


def _no_header(place: str, found: list[str], form: Form) -> InputError:
    wanted = ", ".join(form.headings[key][0] for key in form.required)
    extra = ", and optionally odd and weight" if len(form.required) == 3 else ""
    return InputError(f"{place}: expected the columns {wanted}{extra}, but found {listed(found)}.")
