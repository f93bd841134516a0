"""A `Table` from `Columns`, in passes over the parts: survey, convert and check, find medians."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.tables import encoder, inference
from relcon_dask.tables.encoder import Converted
from relcon_dask.tables.encoding import OR_GUESSED, Encoding
from relcon_dask.tables.inference import Treatment
from relcon_dask.tables.medians import Sketch, medians, sketch
from relcon_dask.tables.options import Options, find_id_column, pick_columns
from relcon_dask.tables.parts import Columns, Part, Scratch, computed, once, task
from relcon_dask.tables.source_rows import SourceRows
from relcon_dask.tables.survey import survey
from relcon_dask.tables.table import RowBlock, Table, spans
from relcon_dask.wording import count, listed


class Checked(NamedTuple):
    """What the driver needs to know of a converted part."""

    converted: Converted  # with no values, unless the driver holds them
    sketch: Sketch
    id_like: dict[str, np.ndarray]  # the values of columns that are named like ids


def from_columns(source: Columns, options: Options) -> Table:
    """Check and encode a source."""
    name, stored = source.name, options.encoding
    id_column = find_id_column(options, source.names, source.named, name)
    picked, notes = pick_columns(options, source.names, source.named, name, id_column)
    edges, profiles = survey(source, picked)
    rows, n_rows = SourceRows(source, edges), int(edges[-1])
    ids = None if id_column is None else rows.ids(id_column)
    if stored is None:
        treatments = {column: inference.infer(profiles[column], n_rows) for column in picked}
    else:
        treatments = dict(zip(picked, inference.as_fitted(stored), strict=True))
    conventions, said = inference.infer_conventions(profiles, treatments, options, rows)
    used = _used(treatments, name, id_column)
    at = encoder.slots(used)

    can_fill = stored is None or stored.fills is not None
    convert = partial(encoder.convert, used, conventions, options.missing, can_fill)
    may_drop = stored is None and options.columns is None
    id_like = {c: at[c].start for c in used if may_drop and inference.ID_NAME.fullmatch(c)}
    checked, values = _convert(rows, convert, id_like)
    gaps = dict(zip(used, np.sum([c.converted.gaps for c in checked], axis=0), strict=True))

    if stored is None:
        middle = medians(values, [c.sketch for c in checked], source.held)
        ends = np.vstack([c.sketch.ends for c in checked])
        spreads = np.c_[np.fmin.reduce(ends), middle, np.fmax.reduce(ends)]
        for column in (column for column in used if used[column].kind == "number"):
            own = [c.id_like[column] for c in checked if column in id_like]
            found = column * may_drop, own, spreads[at[column].start], n_rows
            treatments[column] = inference.unless_id(used[column], *found)
        said += inference.treatment_notes(treatments, id_column)
        used = _used(treatments, name, id_column)
        stored = _encoding(source, id_column, used, {column: middle[at[column]] for column in used})

    expand = partial(encoder.expand, [(at[column], t.levels) for column, t in used.items()])
    return Table(
        n_rows,
        stored,
        partial(_blocks, values, edges, expand),
        rows.take,
        rows.search,
        ids=ids,
        notes=source.notes + notes + said + _gap_notes(used, gaps, options.encoding is not None),
        paths=source.paths,
        name=name,
        decimal=conventions.decimal,
        held_bytes=sum(c.converted.values.nbytes for c in checked),
        has_gaps=any(gaps[column] for column in used),
    )


def _used(treatments: dict[str, Treatment], name: str, ids: str | None) -> dict[str, Treatment]:
    if used := {column: each for column, each in treatments.items() if each.kind}:
        return used
    notes = inference.treatment_notes(treatments, ids)
    raise InputError(" ".join([f"{name} has no column to cluster on.", *notes]))


def _encoding(
    source: Columns, id_column: str | None, used: dict[str, Treatment], middle: dict[str, Any]
) -> Encoding:
    fills = [np.zeros(len(t.levels)) if t.levels else middle[column] for column, t in used.items()]
    return Encoding(
        tuple(used),
        tuple(source.names),
        source.named,
        id_column,
        {column: str(t.kind) for column, t in used.items() if t.kind != "number"},
        {column: t.levels for column, t in used.items() if t.levels},
        tuple(np.concatenate(fills).tolist()),
        {column: t.width for column, t in used.items() if t.kind == "embedding"},
    )


def _convert(
    rows: SourceRows, convert: Callable[[Part], Converted], id_like: dict[str, int]
) -> tuple[list[Checked], list[Any]]:
    """Refuse the first bad cell. Each part's values are an array if held, and else a task."""
    source, edges = rows
    load = partial(_load, convert, source.scratch)
    check = partial(_check, load, id_like, source.held)
    checked = computed([task(check, p, number=i) for i, p in enumerate(source.parts)], source.held)
    for start, result in zip(edges, checked, strict=False):
        if result.converted.fault:
            row, fault = result.converted.fault
            if start + row == 0 and source.separator is not None and "expected" in fault:
                hint = "holds units, remove it" if source.named else "names the columns, set header"
                fault += f" If this line {hint}."
            raise InputError(f"{rows.place(start + row)}, {fault}")
    if source.held:
        return checked, [result.converted.values for result in checked]
    again, each = partial(_values, load, source.name), enumerate(source.parts)
    return checked, [task(again, p, number=i, n_rows=edges[i + 1] - edges[i]) for i, p in each]


def _load(convert: Any, scratch: Scratch | None, part: Part, number: int) -> Converted:
    return once(scratch, f"values-{number}", partial(convert, part))


def _check(load: Any, id_like: dict[str, int], held: bool, part: Part, number: int) -> Checked:
    converted = load(part, number)
    return Checked(
        converted if held else converted._replace(values=np.empty(0)),
        sketch(converted.values),
        {name: converted.values[:, j].copy() for name, j in id_like.items()},
    )


def _values(load: Any, name: str, part: Part, number: int, n_rows: int) -> np.ndarray:
    converted = load(part, number)
    if converted.fault or len(converted.values) != n_rows:
        raise InputError(f"{name} changed while it was being read. Run again.")
    return converted.values


def _gap_notes(used: dict[str, Treatment], gaps: dict[str, int], predicting: bool) -> list[str]:
    notes, median = [], f"the {'fitted ' * predicting}column's median"
    for is_category, noun, said in (
        (False, "missing cell", f"Filled {{}} with {median} {OR_GUESSED}"),
        (True, "cell", "Put {} with a rare, new or empty value in no category"),
    ):
        if where := [
            name for name in used if gaps[name] and bool(used[name].levels) == is_category
        ]:
            cells = count(int(sum(gaps[name] for name in where)), noun)
            notes.append(f"{said.format(cells)}, in {listed(where)}.")
    return notes


def _blocks(values: list[Any], edges: np.ndarray, expand: Any, max_rows: int) -> list[RowBlock]:
    blocks = []
    for start, stop in spans(np.diff(edges).tolist(), max_rows):
        first, last = np.searchsorted(edges, [start, stop - 1], side="right") - 1
        rows, own = slice(start - edges[first], stop - edges[first]), values[first : last + 1]
        if isinstance(own[0], np.ndarray) and len(own) == 1:  # send a worker no more than it needs
            rows, own = slice(None), [own[0][rows]]
        blocks.append(RowBlock(start, stop, task(_block, *own, rows=rows, expand=expand)))
    return blocks


def _block(*values: np.ndarray, rows: slice, expand: Any) -> np.ndarray:
    return expand((np.vstack(values) if len(values) > 1 else values[0])[rows])
