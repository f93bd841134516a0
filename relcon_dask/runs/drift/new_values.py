"""A category's values that the encoding has no name for. It keeps only their hashes, if that."""

from collections import Counter

import numpy as np
import pyarrow as pa

from relcon_dask.runs.drift.differences import change_sizes
from relcon_dask.runs.drift.reference import are_nameless, encoded_cells
from relcon_dask.runs.drift.sampling import NewRows
from relcon_dask.tables.kinds import Conventions
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.profile import MAX_LEVELS, MIN_LEVEL_SHARE

_AMONG_NAMES = 0.2  # `Category.claim` gives no levels to a column whose common values have less


def size_of_rise(kind: Category, n_fitted: float, count: int, n_new: int, n_tests: int) -> float:
    """`change_sizes` for one nameless value in `count` rows. A common one would be a level.

    So this needs no reference. It could have been any of many values, which count as more tests.
    """
    most = MIN_LEVEL_SHARE if len(kind.levels) < MAX_LEVELS else 1 / MAX_LEVELS
    most = most if kind.levels else _AMONG_NAMES
    return float(change_sizes(0, most, n_fitted, count / n_new, n_new, round(n_tests / most)))


def most_alike(kind: Category, cells: np.ndarray, blanks_too: bool) -> int:
    """At least as many rows as any one nameless value has, from the encoded cells alone.

    Beside a single level, such a value may be encoded as a blank is: see `blanks_too`.
    """
    is_blank = kind.blanks(cells) & (not (blanks_too and kind.rest_is_blank))
    nameless = cells[are_nameless(kind, cells, slice(None)) & ~is_blank]
    return int(np.unique(nameless[:, -1], return_counts=True)[1].max(initial=0))


def read_new_values(new: NewRows, names: list[str]) -> dict[str, Counter[str]]:
    """For some categories, how many sampled rows have each nameless value."""
    encoding, found = new.table.encoding, {name: Counter[str]() for name in names}
    kinds = {name: kind for name in names if isinstance(kind := encoding.kind(name), Category)}
    nameless = {
        name: are_nameless(kind, encoded_cells(encoding, new.values, name), slice(None))
        for name, kind in kinds.items()
    }
    wanted = np.any(list(nameless.values()), axis=0)
    if not wanted.any():
        return found
    original = new.table.original(new.rows[wanted], names)
    for name, kind in kinds.items():
        texts = original[name][nameless[name][wanted]].dropna().astype(str).str.strip().tolist()
        slots = kind.read(pa.array(texts, pa.string()), Conventions()) if texts else ()
        spellings: dict[float, str] = {}
        for text, slot in zip(texts, slots, strict=True):
            if not np.isnan(slot):
                found[name][spellings.setdefault(slot, text)] += 1
    return found
