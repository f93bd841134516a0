"""Columns such as churn or revenue, which are reported by segment and are never clustered."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from relcon_dask.errors import InputError
from relcon_dask.tables.converting import Converter, refuse_faults
from relcon_dask.tables.encoding import loose
from relcon_dask.tables.inference import Inference
from relcon_dask.tables.kinds import Conventions, Kind
from relcon_dask.tables.kinds.boolean import WORDS, Boolean
from relcon_dask.tables.kinds.category import OTHER, Category
from relcon_dask.tables.kinds.date import Date
from relcon_dask.tables.kinds.duration import Duration
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.options import Options
from relcon_dask.tables.parts import Columns
from relcon_dask.wording import quoted

MOST_LEVELS = 20


class Outcome(NamedTuple):
    column: str
    kind: str  # "number", "duration", "boolean" or "category"
    values: np.ndarray  # for each row, with NaN for a blank; of a category, places in `levels`
    levels: Sequence[str] = ()
    is_percentage: bool = False  # whether its cells are written as 15%


def read_outcomes(source: Columns, names: list[str], options: Options) -> list[Outcome]:
    """Their cells are read and checked as a clustered column's are, but may always be blank."""
    if not names:
        return []
    own = set(map(loose, names))
    asked = {n: kind for n, kind in (options.column_kinds or {}).items() if loose(str(n)) in own}
    # Prose is refused, so no model should be loaded for it.
    afresh = replace(options, encoding=None, earlier_kinds={}, embedder="words", store=None)
    inference = Inference(source, names, replace(afresh, columns=names, column_kinds=asked))
    kinds = {name: _kind(name, source, inference) for name in names}
    missing = "impute" if options.missing == "impute" else "auto"
    convert = Converter(kinds, source.types, inference.conventions, missing, can_fill=True)
    converted = source.map(convert)
    refuse_faults(source, converted)
    slots = np.hstack([each.slots for each in converted]).astype(np.float64)
    outcomes = []
    for name, values in zip(names, slots, strict=True):
        found = inference.profiles[name]
        is_percentage = 2 * found.counts["percent"] > found.filled
        outcomes.append(_outcome(name, kinds[name], values)._replace(is_percentage=is_percentage))
    return outcomes


def _kind(name: str, source: Columns, inference: Inference) -> Kind:
    kind, found = inference.kinds[name], inference.profiles[name]
    if not found.filled:
        return Number()
    if isinstance(kind, Number | Duration | Boolean | Date):
        return kind
    if not found.has_many and found.keys <= WORDS.keys():  # such as a column that is all "no"
        return Boolean()
    category = Category.of(found, source.n_rows)
    levels = (*category.levels, *category.others)
    if found.has_many or not found.repeats or len(levels) > MOST_LEVELS:
        raise InputError(
            f"{source.name}: the outcome {quoted(name)} must hold numbers, dates, yes and no, or at"
            f" most {MOST_LEVELS} values that repeat. To leave it out, name it in drop_columns."
        )
    return Category(tuple(sorted(levels)))


def _outcome(name: str, kind: Kind, slots: np.ndarray) -> Outcome:
    """A column that says nothing but yes, or gives a date, says no by a blank."""
    filled = ~np.isnan(slots)
    if isinstance(kind, Date):
        return Outcome(f"{name} is given", Boolean.name, 1.0 * filled)
    if isinstance(kind, Category):
        known = kind.read(pa.array(kind.levels, pa.string()), Conventions())
        places = pd.Index(known).get_indexer(slots)
        levels = [*kind.levels, OTHER] if (places[filled] < 0).any() else list(kind.levels)
        if len(levels) == 1:
            return Outcome(f"{name} = {levels[0]}", Boolean.name, 1.0 * filled)
        return Outcome(name, kind.name, np.where(filled, places % len(levels), np.nan), levels)
    if isinstance(kind, Duration) or not filled.any() or not np.isin(slots[filled], [0, 1]).all():
        return Outcome(name, kind.name, slots)
    return Outcome(name, Boolean.name, 1.0 * filled if slots[filled].all() else slots)
