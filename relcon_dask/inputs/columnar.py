"""Tables from typed or textual columns, which is what CSV, Parquet and data frames all become.

Opening takes three steps: count the rows and gather the ids; decide the encoding from a sample;
check every cell. A large source does each on the workers, a part at a time.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells
from relcon_dask.inputs.cells import Spelling
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.inference import infer_encoding, infer_spelling
from relcon_dask.inputs.options import Options, find_columns, pick_columns
from relcon_dask.inputs.table import Block, Table, regroup, sample_rows, spans, task
from relcon_dask.wording import count, listed, quoted


class Part(NamedTuple):
    """Consecutive rows of a source."""

    n_rows: int
    columns: dict[str, pa.Array]
    n_blank: int = 0  # empty lines that were skipped


@dataclass(frozen=True)
class Source:
    """Columns in parts, which are at hand when small and are tasks when large."""

    name: str
    names: list[str]
    named: bool
    parts: Callable[[list[str]], Sequence[Part | Delayed]]  # holding just the columns asked for
    place: Callable[[int, int, int], str]  # of (part, row in the part, row in the table)
    notes: list[str] = field(default_factory=list)
    paths: list[str] = field(default_factory=list)
    separator: str | None = None


class Encoded(NamedTuple):
    """A part as numbers, with what had to be done to it."""

    rows: np.ndarray
    filled: np.ndarray  # per column, the cells that were imputed
    other: np.ndarray  # per column, the cells of a category that match no level
    fault: tuple[int, str] | None  # the first bad cell's row, and what is wrong


def from_columns(source: Source, options: Options) -> Table:
    """Check and encode a source."""
    name, stored = source.name, options.encoding
    id_column = _id_column(source, options)
    picked, notes = pick_columns(options, source.names, source.named, name, id_column)
    surveys = _each(source.parts([] if id_column is None else [id_column]), _survey)
    sizes = [part.n_rows for part in surveys]
    edges = np.r_[0, np.cumsum(sizes, dtype=np.int64)]
    if not edges[-1]:
        raise InputError(f"{name} has 0 rows of data, while a minimum of 1 is required.")
    if n_blank := sum(part.n_blank for part in surveys):
        notes.append(f"Skipped {count(n_blank, 'empty row')}; row numbers don't count them.")

    def place(row: int) -> str:
        part = int(np.searchsorted(edges, row, side="right")) - 1
        return source.place(part, int(row - edges[part]), int(row))

    ids = None if id_column is None else _ids(surveys, id_column, place)
    rows = sample_rows(int(edges[-1]))
    parts = source.parts(picked)
    sample = _sample(parts, edges, rows)
    if stored is not None:
        kinds = zip(picked, map(stored.kind, stored.columns), strict=True)
        sample = {column: sample[column] for column, kind in kinds if kind != "category"}
    spelling, more = infer_spelling(
        sample, options.decimal, source.separator, lambda i: place(rows[i])
    )
    notes += more
    if stored is None:
        blank = Encoding((), tuple(source.names), source.named, id_column)
        encoding, more = infer_encoding(sample, spelling, blank, options.columns is not None, name)
        picked, notes = list(encoding.columns), notes + more
        if more and len(rows) < edges[-1]:
            notes.append(f"Judged the columns by {len(rows):,} rows from across the table.")
    else:
        encoding = stored
    encode = partial(
        _encode, names=picked, encoding=encoding, spelling=spelling, missing=options.missing
    )
    large = isinstance(parts[0], Delayed)
    checked = _each(source.parts(picked) if large else parts, partial(encode, keep=not large))
    for start, result in zip(edges, checked, strict=False):
        if result.fault:
            row, fault = start + result.fault[0], result.fault[1]
            maybe_header = row == 0 and source.separator and not source.named
            hint = " If this line names the columns, set header." if maybe_header else ""
            raise InputError(f"{place(row)}, {fault}{hint}")
    notes += _cell_notes(checked, picked, stored is not None)

    table = partial(Table, ids=ids, notes=source.notes + notes, paths=source.paths, name=name)
    if large:
        return table(int(edges[-1]), encoding, partial(_lazy_blocks, source, picked, sizes, encode))
    whole = checked[0].rows if len(checked) == 1 else np.vstack([c.rows for c in checked])
    return table(len(whole), encoding, partial(_held_blocks, whole), held_bytes=whole.nbytes)


def _each(parts: Sequence[Any], function: Callable[[Part], Any]) -> list[Any]:
    if parts and isinstance(parts[0], Delayed):
        return list(dask.compute(*(task(function, part) for part in parts)))
    return [function(part) for part in parts]


def _id_column(source: Source, options: Options) -> str | None:
    if options.id_column is not None:
        return find_columns(options.id_column, source.names, source.named, source.name)[0]
    stored = options.encoding
    if stored is not None and stored.id_column in source.names:
        alike = source.named or len(source.names) == len(stored.source_columns)
        return stored.id_column if alike else None
    return None


def _survey(part: Part) -> Part:
    return part._replace(columns={name: cells.as_text(c) for name, c in part.columns.items()})


def _ids(surveys: list[Part], column: str, place: Callable[[int], str]) -> np.ndarray:
    text = [cells.tidy(cell or "") for part in surveys for cell in part.columns[column].to_pylist()]
    if "" in text:
        raise InputError(f"{place(text.index(''))}: the id in column {quoted(column)} is empty.")
    if (repeats := pd.Index(text, dtype=object).duplicated()).any():
        row = int(repeats.argmax())
        raise InputError(
            f"{place(row)}: the id {quoted(text[row])} in column {quoted(column)} is also that of "
            f"{place(text.index(text[row]))}. Each row needs an id of its own."
        )
    return np.array(text, dtype=str)


def _sample(
    parts: Sequence[Part | Delayed], edges: np.ndarray, rows: np.ndarray
) -> dict[str, pa.Array]:
    groups = np.split(rows, np.searchsorted(rows, edges[1:-1]))
    pieces: list[Any] = [
        task(_take, part, rows=group - start)
        if isinstance(part, Delayed)
        else _take(part, group - start)
        for part, group, start in zip(parts, groups, edges, strict=False)
        if len(group)
    ]
    if isinstance(pieces[0], Delayed):
        pieces = list(dask.compute(*pieces))
    return {name: _join([piece[name] for piece in pieces]) for name in pieces[0]}


def _take(part: Part, rows: np.ndarray) -> dict[str, pa.Array]:
    if len(rows) == part.n_rows:
        return part.columns
    wanted = pa.array(rows)
    return {name: column.take(wanted) for name, column in part.columns.items()}


def _join(pieces: list[pa.Array]) -> pa.Array:
    if len({piece.type for piece in pieces}) > 1:
        # The type of a piece with no values says nothing.
        filled = [piece for piece in pieces if piece.null_count < len(piece)] or pieces
        common = filled[0].type
        if len({piece.type for piece in filled}) > 1:
            common = pa.float64() if all(map(cells.is_numeric, filled)) else pa.string()
        pieces = [
            p.cast(common, safe=False) if p.null_count < len(p) else pa.nulls(len(p), common)
            for p in pieces
        ]
    return pieces[0] if len(pieces) == 1 else pa.concat_arrays(pieces)


def _encode(
    part: Part,
    names: list[str],
    encoding: Encoding,
    spelling: Spelling,
    missing: str,
    keep: bool = True,
) -> Encoded:
    rows = np.empty((part.n_rows, encoding.width))
    columns = rows.T
    filled, other = np.zeros((2, len(names)), np.int64)
    faults, at = [], 0
    for i, (name, fitted) in enumerate(zip(names, encoding.columns, strict=True)):
        column, kind = part.columns[name], encoding.kind(fitted)
        if kind == "category":
            levels = {
                cells.level_key(level): float(k) for k, level in enumerate(encoding.levels[fitted])
            }
            code = cells.read_each(cells.filled_text(column), partial(_level, levels))
            columns[at : at + len(levels)] = code == np.arange(len(levels))[:, None]
            other[i], at = np.isnan(code).sum(), at + len(levels)
            continue
        found, strays = cells.values(column, kind, spelling)
        columns[at] = found
        if len(holes := np.flatnonzero(~np.isfinite(found))):
            fill = None if encoding.fills is None else encoding.fills[i]
            if fault := _fault(column, kind, found, strays, missing, fill is not None):
                faults.append((fault[0], f"column {quoted(name)}: {fault[1]}"))
            columns[at, holes], filled[i] = fill, len(holes)
        at += 1
    first = min(faults, key=lambda fault: fault[0], default=None)
    return Encoded(rows if keep else rows[:0].copy(), filled, other, first)


def _level(levels: dict[str, float], cell: str) -> float | None:
    return levels.get(cells.level_key(cell))


def _fault(
    column: pa.Array, kind: str, found: np.ndarray, strays: np.ndarray, missing: str, can_fill: bool
) -> tuple[int, str] | None:
    if len(strays):
        row = int(strays[0])
        expected = "yes or no" if kind == "boolean" else f"a {kind}"
        remedy = "Correct or empty the cell, or drop the column."
        if kind == "number" and any(cells.number(str(column[row]).strip(), m) for m in ".,"):
            remedy = "Use one decimal mark throughout, and set decimal if it was misjudged."
        return (
            row,
            f"expected {expected}, as in the rest, but found {quoted(column[row])}. {remedy}",
        )
    refused = ~np.isfinite(found)
    if can_fill and missing != "error":
        refused &= np.isinf(found) & (missing == "auto")
    if not refused.any():
        return None
    row = int(refused.argmax())
    what = "is empty or NaN" if np.isnan(found[row]) else "is infinity"
    remedy = "" if can_fill else "fit with "
    return row, (
        f'the cell {what}. Correct it, or {remedy or "set "}missing="impute" to use the '
        "column's median."
    )


def _cell_notes(checked: list[Encoded], names: list[str], predicting: bool) -> list[str]:
    filled, other = sum(c.filled for c in checked), sum(c.other for c in checked)
    notes = []
    for counts, treatment in (
        (filled, f"Filled {{}} with the {'fitted ' * predicting}column's median"),
        (other, "Put {} with a rare, new or empty value in no category"),
    ):
        if total := int(np.sum(counts)):
            where = [names[i] for i in np.flatnonzero(counts)]
            cell = "missing cell" if counts is filled else "cell"
            notes.append(f"{treatment.format(count(total, cell))}, in {listed(where)}.")
    return notes


def _held_blocks(whole: np.ndarray, max_rows: int) -> list[Block]:
    return [
        Block(start, stop, task(np.asarray, a=whole[start:stop]))
        for start, stop in spans([len(whole)], max_rows)
    ]


def _lazy_blocks(
    source: Source,
    names: list[str],
    sizes: list[int],
    encode: Callable[..., Encoded],
    max_rows: int,
) -> list[Block]:
    parts = [
        task(_rows, part, encode=encode, n_rows=size, name=source.name)
        for part, size in zip(source.parts(names), sizes, strict=True)
    ]
    return regroup(parts, sizes, max_rows, np.vstack)


def _rows(part: Part, encode: Callable[..., Encoded], n_rows: int, name: str) -> np.ndarray:
    result = encode(part)
    if result.fault or part.n_rows != n_rows:
        raise InputError(f"{name} changed while it was being read. Run again.")
    return result.rows
