"""Turn a part's cells into numbers, and say which are missing or cannot be used.

A category first becomes one column of codes, which `expand` spreads over its levels.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.cells import Conventions
from relcon_dask.tables.inference import Treatment
from relcon_dask.tables.parts import Part, arrays
from relcon_dask.wording import quoted

_EXPECTED = {"boolean": "yes or no", "embedding": "a list of {} numbers"}


class Converted(NamedTuple):
    """A part as numbers."""

    values: np.ndarray  # NaN where missing. A category has its level's number, or -1.
    gaps: list[int]  # for each column, the cells that are missing or have no level
    fault: tuple[int, str] | None  # the first bad cell's row, and what is wrong


def slots(treatments: dict[str, Treatment]) -> dict[str, slice]:
    """Where each column stands in `Converted.values`."""
    stops = np.cumsum([each.width for each in treatments.values()]).tolist()
    return {n: slice(s - t.width, s) for (n, t), s in zip(treatments.items(), stops, strict=True)}


def convert(
    treatments: dict[str, Treatment],
    conventions: Conventions,
    missing: str,
    can_fill: bool,
    part: Part,
) -> Converted:
    columns, at = arrays(part, list(treatments)), slots(treatments)
    values = np.empty((len(columns[0]), sum(t.width for t in treatments.values())), order="F")
    gaps, faults = [], []
    for (name, treatment), column in zip(treatments.items(), columns, strict=True):
        own = values[:, at[name]]
        if treatment.kind == "category":
            own[:, 0] = _each_distinct(column, partial(_codes, treatment.levels))
            gaps.append(len(own) - int(np.sum(own >= 0)))
            continue
        found, written = _read(column, treatment, conventions)
        own[:] = found.reshape(own.shape)
        gaps.append(len(own) - int(np.isfinite(own).all(axis=1).sum()))
        if gaps[-1]:
            if fault := _fault(column, treatment, own, written, missing, can_fill):
                faults.append((fault[0], f"column {quoted(name)}: {fault[1]}"))
            own[np.isinf(own)] = np.nan
    return Converted(values, gaps, min(faults, key=lambda fault: fault[0], default=None))


def _codes(levels: tuple[str, ...], text: pa.Array) -> np.ndarray:
    keys = pa.array(map(cells.level_key, levels), pa.string())
    codes = pc.index_in(cells.level_keys(text), keys).fill_null(-1).to_numpy()
    return np.where((codes < 0) & cells.flags(cells.without_missing(text).is_null()), np.nan, codes)


def _each_distinct(column: pa.Array, read: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    coded = (column if column.type == pa.string() else cells.as_text(column)).dictionary_encode()
    found = np.r_[read(cells.as_text(coded.dictionary)), np.nan]
    return found[coded.indices.fill_null(-1).to_numpy()]


def _read(
    column: pa.Array, treatment: Treatment, conventions: Conventions
) -> tuple[np.ndarray, np.ndarray | bool]:
    """The values, and which rows hold something, so that NaN there is not a missing cell."""
    kind, typed = str(treatment.kind), cells.type_kind(column)
    if kind == "embedding":
        text = column if typed == kind else cells.without_missing(cells.as_text(column))
        return _embeddings(text, treatment.width)
    if typed == "embedding":
        return np.full(len(column), np.nan), cells.flags(column.is_valid())
    if kind == typed or {kind, typed} in ({"number", "boolean"}, {"number", "duration"}):
        return cells.floats(column), False
    text = column.cast(pa.string())
    if (plain := _plain(text, kind, conventions)) is None:
        text = cells.without_missing(cells.as_text(text), cells.MISSING | cells.NO_VALUE)
        plain = _plain(text, kind, conventions)
    if plain is not None:
        return plain, False
    readers: dict[str, Callable[[pa.Array], np.ndarray]] = {
        "number": lambda each: cells.numbers(each, conventions.decimal, bounds=True),
        "date": lambda each: cells.dates(each, conventions.day_first, conventions.first_year),
        "duration": cells.durations,
        "boolean": cells.booleans,
    }
    return _each_distinct(text, readers[kind]), cells.flags(text.is_valid())


def _plain(text: pa.Array, kind: str, conventions: Conventions) -> np.ndarray | None:
    if kind == "number":
        return cells.plain_numbers(text, conventions.decimal)
    return cells.plain_dates(text) if kind == "date" else None


def _embeddings(column: pa.Array, width: int) -> tuple[np.ndarray, np.ndarray]:
    is_text = column.type == pa.string()
    lists = cells.vectors(column) if is_text else column
    lengths = pc.list_value_length(lists).fill_null(0).to_numpy()
    items = lists.filter(lengths == width).flatten()
    found = np.full((len(column), width), np.nan)
    values = cells.numbers(items, ".") if is_text else cells.floats(items)
    found[lengths == width] = values.reshape(-1, width)
    if is_text:
        return found, cells.flags(pc.not_equal(column, "[]"))
    return found, (lengths > 0) & (lengths != width)


def _fault(
    column: pa.Array,
    treatment: Treatment,
    values: np.ndarray,
    written: np.ndarray | bool,
    missing: str,
    can_fill: bool,
) -> tuple[int, str] | None:
    empty, kind = np.isnan(values).any(axis=1), str(treatment.kind)
    for row in np.flatnonzero(empty & written)[:1].tolist():
        expected = _EXPECTED.get(kind, f"a {kind}").format(treatment.width)
        remedy = "Correct or empty the cell, or drop the column."
        if kind == "number" and cells.is_number(str(column[row]).strip()):
            remedy = "Use one decimal mark throughout, and set decimal if it was misjudged."
        found = quoted(column[row].as_py())
        return row, f"expected {expected}, as in the rest, but found {found}. {remedy}"
    refuses_all = missing == "error" or not can_fill
    infinite = np.isinf(values).any(axis=1) & (refuses_all or missing == "auto")
    for row in np.flatnonzero(infinite | (empty & refuses_all))[:1].tolist():
        what, how = "empty or NaN" if empty[row] else "infinity", "set" if can_fill else "fit with"
        remedy = f'{how} missing="impute" to use the column\'s median.'
        return row, f"the cell is {what}. Correct it, or {remedy}"
    return None


def expand(layout: list[tuple[slice, tuple[str, ...]]], values: np.ndarray) -> np.ndarray:
    """Encoded rows. `layout` has each column's slots, and its levels."""
    columns = []
    for at, levels in layout:
        own = values[:, at].T
        columns.append(own == np.arange(len(levels))[:, None] if levels else own)
        # A blank is a value of its own beside a single level such as "yes", where the table
        # tells it from "NA", and where there is no other column to guess it from.
        is_missing = len(levels) > 1 and "NA" not in levels and len(layout) > 1
        if is_missing and (gaps := np.isnan(own)).any():
            columns[-1] = np.where(gaps, np.nan, columns[-1])
    return np.ascontiguousarray(np.concatenate(columns, dtype=np.float64).T)
