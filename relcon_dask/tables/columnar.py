"""A `Table` from `Columns`: infer their kinds, convert and check the cells, and find medians."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.errors import InputError
from relcon_dask.store import fingerprint
from relcon_dask.store.blobs import Blobs
from relcon_dask.store.stage import stage_path
from relcon_dask.tables.converting import Converted, Converter, refuse_faults
from relcon_dask.tables.encoding import Encoding, loose
from relcon_dask.tables.expanding import Expander, row_blocks
from relcon_dask.tables.ids import Ids, find_ids
from relcon_dask.tables.inference import Inference
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.options import Options
from relcon_dask.tables.outcomes import read_outcomes
from relcon_dask.tables.parts import Columns, Part, computed, task
from relcon_dask.tables.picking import find_outcomes, pick_columns
from relcon_dask.tables.summary import Summary, sample_step
from relcon_dask.tables.table import Table
from relcon_dask.tables.texts.columns import ProseColumns
from relcon_dask.tables.texts.vectors import Vectors, kind_of_prose
from relcon_dask.tables.totals import refuse_totals
from relcon_dask.wording import count, listed, quoted


class Reading(NamedTuple):
    """What a stage keeps beside the slots, as JSON."""

    encoding: str
    starts: list[int]  # the first slot of each of its columns
    notes: list[str]
    decimal: str
    has_gaps: bool
    untidy: Sequence[str] = ()


def from_columns(source: Columns, options: Options) -> Table:
    """Check and encode a source."""
    if not source.n_rows:
        raise InputError(f"{source.name} has 0 rows of data, while a minimum of 1 is required.")
    outcomes = find_outcomes(options, source.names, source.named, source.name)
    ids, stage = find_ids(source, options, outcomes), None
    if source.copy is not None:
        key = fingerprint(source.copy.path, options.as_json())
        stage = replace(source.copy, path=stage_path("slots", key))
    resumed = _resumed(source, stage, options)
    reading, slots = resumed or _encoded(source, options, ids, outcomes, stage)
    encoding = Encoding.from_json(reading.encoding)
    own = _own_names(source, options, encoding, ids.column)
    dates = {name for name, kind in encoding.kinds.items() if isinstance(kind, Date)}
    present = [name for name in outcomes if name in source.names]
    # The other columns may have proved the decimal comma.
    in_its_decimal = replace(options, decimal=",") if reading.decimal == "," else options
    return Table(
        n_rows=source.n_rows,
        encoding=encoding,
        cut=partial(row_blocks, slots, source.edges, Expander.of(encoding, reading.starts)),
        take=partial(_take, source, own),
        search=source.search,
        ids=ids.values,
        notes=source.notes + reading.notes,
        paths=source.paths,
        stages=[each.path for each in (source.copy, stage) if each],
        name=source.name,
        decimal=reading.decimal,
        held_bytes=sum(each.nbytes for each in slots) if source.held else 0,
        has_gaps=reading.has_gaps,
        prose=_prose_columns(source, options, encoding, own),
        headings=source.headings,
        untidy=[name for name in own if own[name] in reading.untidy],
        types=source.first_types([n for n in source.names if n == ids.column or n in dates]),
        read_outcomes=partial(read_outcomes, source, present, in_its_decimal),
    )


def _own_names(
    source: Columns, options: Options, encoding: Encoding, id_column: str | None
) -> dict[str, str]:
    """What the source calls each used column. New rows may spell them otherwise."""
    fitted = replace(options, encoding=encoding)
    names = pick_columns(fitted, source.names, source.named, source.name, id_column)[0]
    return dict(zip(encoding.columns, names, strict=True))


def _take(source: Columns, own: dict[str, str], rows: np.ndarray, names: list[str]) -> pd.DataFrame:
    return source.take(rows, [own.get(name, name) for name in names]).set_axis(names, axis=1)


def _prose_columns(
    source: Columns, options: Options, encoding: Encoding, own: dict[str, str]
) -> ProseColumns | None:
    vectors = Vectors.of(encoding, options.embedder, options.store, options.earlier_store)
    if vectors is None:
        return None
    return ProseColumns(source, [own[name] for name in encoding.prose], encoding, vectors)


def _resumed(
    source: Columns, stage: Blobs | None, options: Options
) -> tuple[Reading, list[Any]] | None:
    if stage is None or not (kept := stage.folder.attributes(stage.path)):
        return None
    reading = Reading(**kept)
    encoding = Encoding.from_json(reading.encoding)
    if options.encoding is None and not _has_same_prose(encoding, options):
        return None
    numbers = range(len(source.parts))
    if not all(computed([task(stage.intact, (i,)) for i in numbers], held=False)):
        return None
    return reading, [task(_stored, stage, i) for i in numbers]


def _has_same_prose(kept: Encoding, options: Options) -> bool:
    """Whether it has the columns of prose and the embedder that it would be given now."""
    for name in kept.source_columns:
        before = options.earlier_kinds.get(loose(name))
        if before is not None and isinstance(before, Prose) != (name in kept.prose):
            return False
    return not kept.prose or kind_of_prose(options) in kept.prose.values()


def _encoded(
    source: Columns, options: Options, ids: Ids, outcomes: list[str], stage: Blobs | None
) -> tuple[Reading, list[Any]]:
    """With the slots of each part: an array if the driver holds them, and else a task."""
    picked, notes = pick_columns(
        options, source.names, source.named, source.name, ids.column, outcomes
    )
    if ids.is_inferred and options.encoding is None:
        notes.append(f"Took the ids from column {quoted(ids.column)}.")
    inference, encoding = Inference(source, picked, options), options.encoding
    can_fill = encoding is None or encoding.fills is not None
    convert = Converter(
        kinds=inference.used,
        types=source.types,
        conventions=inference.conventions,
        missing=options.missing,
        can_fill=can_fill,
    )
    if convert.is_quick:  # converting again costs less than keeping the slots
        stage = None
    if stage is not None:
        stage.folder.set_attributes(stage.path, {})
    step = 0 if encoding else sample_step(source.n_rows, convert.n_slots)
    check = partial(_check, convert=convert, stage=stage, held=source.held, step=step)
    tasks = [task(check, part, number=i) for i, part in enumerate(source.parts)]
    converted, summaries = zip(*computed(tasks, source.held), strict=True)
    refuse_faults(source, converted)
    if source.held:
        slots = [each.slots for each in converted]
    elif stage is not None:
        slots = [task(_stored, stage, i) for i in range(len(source.parts))]
    else:
        each = zip(source.parts, source.sizes, strict=True)
        slots = [task(_again, p, convert=convert, name=source.name, n_rows=n) for p, n in each]

    if encoding is None:
        fills = _settled_fills(source, inference, convert, Summary.joined(summaries), slots)
        used = inference.used
        encoding = Encoding(
            columns=tuple(used),
            source_columns=tuple(source.names),
            named=source.named,
            id_column=ids.column,
            kinds={name: kind for name, kind in used.items() if kind != Number()},
            fills=fills,
            id_is_inferred=ids.is_inferred,
            outcomes=tuple(outcomes),
        )
    notes += inference.notes
    notes += _gap_notes(converted, read=list(convert.kinds), used=list(inference.used))
    reading = Reading(
        encoding=encoding.to_json(),
        starts=[convert.spans[name].start for name in inference.used],
        notes=notes,
        decimal=inference.conventions.decimal,
        has_gaps=encoding.has_codes or any(each.blank.any() for each in converted),
        untidy=[n for n, kind in inference.used.items() if not kind.is_tidy(inference.profiles[n])],
    )
    if stage is not None:
        stage.folder.set_attributes(stage.path, reading._asdict())
    return reading, slots


def _settled_fills(
    source: Columns, inference: Inference, convert: Converter, whole: Summary, slots: list[Any]
) -> tuple[float, ...]:
    """`Encoding.fills`, once the values have revised the kinds and shown no row of totals."""
    spans = convert.spans
    for name, span in spans.items():
        inference.revise(name, whole, span.start)
    used, places = inference.used, range(convert.n_slots)
    filled = [j for name in used if used[name].needs_fill for j in places[spans[name]]]
    medians = whole.medians(source, slots, filled)
    if source.separator is not None:
        refuse_totals(source, whole, [spans[name].start for name in used if used[name].is_amount])
    return tuple(fill for name, kind in used.items() for fill in kind.fills(medians[spans[name]]))


def _check(
    part: Part, number: int, convert: Converter, stage: Blobs | None, held: bool, step: int
) -> tuple[Converted, Summary | None]:
    converted = convert(part)
    if stage is not None:
        slots = converted.slots
        stage.write((number,), np.array([len(slots), slots.itemsize], "<i8"), slots)
    summary = Summary.of(converted.slots, step, is_first=not number) if step else None
    return (converted if held else converted._replace(slots=np.empty(0))), summary


def _stored(stage: Blobs, number: int) -> np.ndarray:
    content = stage.read((number,))
    n_slots, itemsize = content[:16].view("<i8")
    return content[16:].view(f"<f{itemsize}").reshape(n_slots, -1)


def _again(part: Part, convert: Converter, name: str, n_rows: int) -> np.ndarray:
    converted = convert(part)
    if converted.fault or converted.slots.shape[1] != n_rows:
        raise InputError(f"{name} changed while it was being read. Run again.")
    return converted.slots


def _gap_notes(converted: tuple[Converted, ...], read: list[str], used: list[str]) -> list[str]:
    notes = []
    blank = Counter(
        dict(zip(read, np.sum([each.blank for each in converted], axis=0), strict=True))
    )
    unknown = sum((each.unknown for each in converted), Counter[str]())
    for total, wording in (
        (blank, "Found {} blank"),
        (unknown, "Put {} with a rare or new value in no category"),
    ):
        if where := [name for name in used if total[name]]:
            cells = count(sum(total[name] for name in where), "cell")
            notes.append(f"{wording.format(cells)}, in {listed(where)}.")
    return notes
