"""Answers from files, frames and arrays, brought to one form: named columns, and their places."""

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.locations import Location, is_path
from relcon_dask.tables import cells
from relcon_dask.tables.opening import open_columns
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns, arrays
from relcon_dask.tables.sheets import unguarded
from relcon_dask.tables.sources.frames import as_arrow, to_arrow
from relcon_dask.tables.sources.rectangle import IsHeader
from relcon_dask.wording import listed, quoted


class Form(NamedTuple):
    """The columns of one kind of answer."""

    required: tuple[str, ...]
    headings: dict[str, tuple[str, ...]]  # what each column may be called, the best first
    # Whether a first line with no known heading is an answer, given it and the last line.
    is_answer: Callable[[list[str], list[str]], bool]
    any_headings: bool = False  # whether other headings will do, over just the required columns
    strict: bool = False  # whether only its own headings will do, since they tell it from others


class HeadingError(InputError):
    """A table that lacks the columns of a `Form`."""


class AnswerTable(NamedTuple):
    """Columns of integers or trimmed text, under the keys of a `Form`."""

    source: str  # the file or argument
    columns: dict[str, pa.Array]
    places: list[str]
    others: list[str]  # the headings of the remaining columns
    notes: list[str]

    def text(self, key: str) -> np.ndarray:
        """An optional column as it was meant, with None for a blank."""
        if key not in self.columns:
            return np.full(len(self.places), None)
        codes, distinct = pd.factorize(np.asarray(self.columns[key].cast(pa.string()), object))
        return np.array([unguarded(cell) or None for cell in distinct], object)[codes]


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
    if not isinstance(source, pd.DataFrame) and (table := as_arrow(source)) is not None:
        source = table.to_pandas(integer_object_nulls=True)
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
    loose = [_heading_key(cell) for cell in header]
    found: dict[str, int] = {}
    for key, headings in form.headings.items():
        for heading in map(_heading_key, headings):
            if heading in loose and loose.index(heading) not in found.values():
                found[key] = loose.index(heading)
                break
    if not found.keys() >= set(form.required):
        return None
    for heading in (loose[i] for i in found.values() if loose.count(loose[i]) > 1):
        raise InputError(f"{place}: more than one column is named {quoted(heading)}.")
    return found


def _heading_key(heading: str) -> str:
    return " ".join(re.split(r"[\s_-]+", heading.lower().strip("# ")))


def _table(
    columns: list[Any], header: list[str] | None, name: str, form: Form, places: list[str]
) -> AnswerTable:
    at, notes = None if header is None else _positions(header, form, name), []
    if at is None:
        by = [i for i, cell in enumerate(header or []) if _heading_key(cell) == "by"][:1]
        rest = [i for i in range(len(header or form.required)) if i not in by]
        if form.strict or len(rest) != len(form.required):
            raise _no_header(name, header or [], form)
        if header is not None:
            read = listed([header[i] for i in rest])
            notes = [f"Read the columns {read} of {name} as {', '.join(form.required)}."]
        at = dict(zip([*form.required, "by"], rest + by, strict=False))
    others = [cell for i, cell in enumerate(header or []) if cell and i not in at.values()]
    found = {key: answer_cells(columns[i]) for key, i in at.items()}
    return AnswerTable(name, found, places, others, notes)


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


def file_columns(
    location: Location, options: Options, known: IsHeader
) -> tuple[Columns, list[pa.Array], list[str]]:
    """A file's source, its columns whole, and each row's place."""
    source = open_columns(location, options, known)
    parts = [arrays(part, source.names) for part in source.parts]  # type: ignore[arg-type]
    with location.explained():
        pieces = [[cells.id_text(each) for each in own] for own in zip(*parts, strict=True)]
    columns = [pa.concat_arrays(own) for own in pieces]
    if source.numbering is None or not source.numbering(0)[0].endswith("line"):
        return source, columns, _indexed(location.name, sum(map(len, columns[:1])))
    lines = (line for i in range(len(parts)) for line in source.numbering(i)[1])
    return source, columns, [f"{location.name}, line {line}" for line in lines]


def _from_file(location: Location, form: Form) -> AnswerTable:
    name, width = location.name, len(form.required)
    if location.read(0, 6) == b"\x93NUMPY":
        with location.open() as file:
            return _from_array(np.lib.format.read_array(file), name, form)

    def known(row: list[str]) -> bool:
        return _positions(row, form, name) is not None

    source, columns, places = file_columns(location, Options(), known)
    header: list[str] | None = source.names
    if not source.named:
        header, last = ([column[i].as_py() for column in columns] for i in (0, -1))
        if not known(header):
            is_answer = form.is_answer(header, last)
            # With no header, a fourth column could be the odd one out or a weight.
            extra = any(pc.not_equal(column, "").true_count for column in columns[width:])
            usable = not form.strict and (is_answer or form.any_headings)
            if extra or len(columns) < width or not usable:
                raise _no_header(places[0], header, form)
            header = None if is_answer else header[:width]
        if header is not None:
            columns, places = [column[1:] for column in columns], places[1:]
    found = _table(columns, header, name, form, places)
    # A guessed encoding needs no note here: a wrong one leaves an id unmatched, which is an error.
    found.notes.extend(note for note in source.notes if "above the table" in note)
    found.notes.extend([] if places else [f"{name} holds no answers."])
    return found


def _no_header(place: str, found: list[str], form: Form) -> HeadingError:
    wanted = ", ".join(form.headings[key][0] for key in form.required)
    extra = ", and optionally odd and weight" if len(form.required) == 3 else ""
    return HeadingError(
        f"{place}: expected the columns {wanted}{extra}, but found {listed(found)}."
    )
