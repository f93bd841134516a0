"""Tables from columns in parts.

Opening takes three steps: count the rows and gather the ids; decide the encoding from a sample;
check every cell. A large source does each on the workers, a part at a time.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
from dask.delayed import Delayed

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells
from relcon_dask.inputs.encoder import Encoded, cell_notes, encode_part
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.inference import infer_encoding, infer_spelling
from relcon_dask.inputs.options import Options, find_columns, pick_columns, spellings
from relcon_dask.inputs.parts import Part, Source, each_part, take_rows
from relcon_dask.inputs.table import Block, Table, regroup, sample_rows, spans, task
from relcon_dask.wording import count, quoted


def from_columns(source: Source, options: Options) -> Table:
    """Check and encode a source."""
    name, stored = source.name, options.encoding
    id_column = _id_column(source, options)
    picked, notes = pick_columns(options, source.names, source.named, name, id_column)
    surveys = each_part(source.parts([] if id_column is None else [id_column]), _survey)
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
    sample = take_rows(parts, edges, rows)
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
        encode_part, names=picked, encoding=encoding, spelling=spelling, missing=options.missing
    )
    large = isinstance(parts[0], Delayed)
    checked = each_part(source.parts(picked) if large else parts, partial(encode, keep=not large))
    for start, result in zip(edges, checked, strict=False):
        if result.fault:
            row, fault = start + result.fault[0], result.fault[1]
            maybe_header = row == 0 and source.separator and not source.named
            hint = " If this line names the columns, set header." if maybe_header else ""
            raise InputError(f"{place(row)}, {fault}{hint}")
    notes += cell_notes(checked, picked, stored is not None)

    notes = source.notes + notes

    def take(rows: np.ndarray, names: list[str]) -> pd.DataFrame:
        return pa.table(take_rows(source.parts(names), edges, rows)).to_pandas()

    gaps = any(result.filled.any() or result.other.any() for result in checked)
    table = partial(
        Table,
        take=take,
        has_gaps=gaps,
        ids=ids,
        notes=notes,
        paths=source.paths,
        name=name,
        decimal=spelling.decimal,
    )
    if large:
        return table(int(edges[-1]), encoding, partial(_lazy_blocks, source, picked, sizes, encode))
    whole = checked[0].rows if len(checked) == 1 else np.vstack([c.rows for c in checked])
    return table(len(whole), encoding, partial(_held_blocks, whole), held_bytes=whole.nbytes)


def _id_column(source: Source, options: Options) -> str | None:
    if options.id_column is not None:
        return find_columns(options.id_column, source.names, source.named, source.name)[0]
    stored = options.encoding
    if stored is None or stored.id_column is None:
        return None
    if stored.id_column in source.names:
        alike = source.named or len(source.names) == len(stored.source_columns)
        return stored.id_column if alike else None
    found = set(spellings(stored.id_column, source.names)) - set(stored.source_columns)
    return found.pop() if len(found) == 1 else None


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
