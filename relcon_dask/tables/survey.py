"""Count what the cells of each column could be, whatever the order of the rows."""

from collections import Counter
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.kinds import KINDS, Kind, Profile, kind_of_type
from relcon_dask.tables.kinds.category import Category, hashes
from relcon_dask.tables.kinds.date import MONTHS, Date
from relcon_dask.tables.kinds.embedding import Embedding
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.profile import MANY, MAX_LEVELS, MIN_LEVEL_SHARE
from relcon_dask.tables.kinds.prose import Prose
from relcon_dask.tables.parts import Columns, Part, arrays

# Most words can be seen at a glance to be no value of any kind.
_VALUE_START = (
    rf"(?i)^([^a-z]*\pN|[+-]?inf|over|under|\[np|array|tensor|-?PT?\d|{'|'.join(MONTHS)})"
)
_LONGEST = 200  # bytes of any value but an embedding
_FORMS = {
    "digit": r"\d",
    "point": r"\.",
    "fraction": r"\d[.,]\d*[1-9]",
    "zeros": r"^0\d+$",
    "alnum": r"^[\pL\pN]+$",
    "spaced": r"\S\s+\S",
    "long": r"^(\S+\s+){7}",
}
# A part with few values only tallies them. The same ones fill other parts, and are judged once.
_PENDING = {None: "pending text", Category: "pending categories"}

# The values to count, among many. With None, a type or plain numbers or dates settle it.
Sought = dict[str, set[str] | None]


def survey(source: Columns, names: list[str], listed: set[str]) -> dict[str, Profile]:
    """The values of the `listed` columns are counted even if they are numbers."""

    def look(sought: Sought) -> dict[str, Profile]:
        if not sought:
            return {}
        found = {name: Profile() for name in sought}
        for own in source.map(partial(_survey_part, sought, source.name)):
            for whole, part in zip(found.values(), own, strict=True):
                whole.add(part)
        for name, whole in found.items():
            _judge_pending(whole, sought[name])
        return found

    found = {}
    for name in source.types.keys() & (set(names) - listed):
        if (kind := kind_of_type(source.types[name])) not in (None, Category, Embedding):
            found[name] = _quick(kind.name, source.n_rows)
    found |= look({name: set() if name in listed else None for name in names if name not in found})
    # Plain numbers in one part may be values of a category, going by the other parts.
    found |= look({name: set() for name, p in found.items() if 0 < p.counts["quick"] < p.filled})
    # A value that is common in one part must be counted in all.
    found |= look({name: p.keys for name, p in found.items() if p.counts["many"] and p.keys})
    return {name: found[name] for name in names}


def _survey_part(sought: Sought, table: str, part: Part) -> list[Profile]:
    profiles = []
    for (name, keys), column in zip(sought.items(), arrays(part, list(sought)), strict=True):
        with cells.readable(column, name, table):
            first, *others = (_profile(piece, keys) for piece in cells.pieces(column))
        for other in others:
            first.add(other)
        first.counts["blank"] -= len(others) * len(column)  # where another piece has the cell
        profiles.append(first)
    return profiles


def _quick(kind: str, filled: int) -> Profile:
    return Profile(Counter(dict.fromkeys(("filled", "quick", kind), filled)))


def _profile(column: pa.Array, sought: set[str] | None) -> Profile:
    kind, found = kind_of_type(column.type), Profile()
    if column.null_count == len(column):
        return Profile(Counter(blank=len(column)))
    if kind is Embedding:
        Embedding.count(column, np.ones(len(column)), found)
        found.add(_quick(kind.name, found.tally("widths").total()))
        return found
    if sought is None and kind not in (None, Category):
        return _quick(kind.name, len(column) - column.null_count)
    if sought is None and column.type == pa.string() and _count_plain(column, found):
        return found

    if kind is Category:  # its values are made text once each
        written, times = column.value_counts().flatten()
    else:
        text = column if column.type == pa.string() else cells.as_text(column)
        written, times = text.value_counts().flatten()
    trimmed, times = cells.as_text(written).fill_null(""), times.to_numpy()
    if pa.types.is_string(written.type) or pa.types.is_large_string(written.type):
        is_blank = cells.flags(cells.without_missing(trimmed).is_null())
        is_mark = is_blank & cells.matches(trimmed, ".")
        found.count(times, {"marks": is_mark, "padded": cells.matches(written, r"^\s+\S|\S\s+$")})
    if sought is None and not kind:
        distinct = cells.without_missing(trimmed).drop_null()
        if len(distinct) and _count_plain(distinct, Profile()):
            _count_plain(cells.without_missing(cells.as_text(text)), found)
            return found
    if kind in (None, Category) and len(trimmed) <= MAX_LEVELS:
        for cell, n in zip(trimmed.to_pylist(), times.tolist(), strict=True):
            found.tally(_PENDING[kind])[cell] += n
    else:
        _judge(trimmed, times, kind, sought, found)
    return found


def _judge_pending(whole: Profile, sought: set[str] | None) -> None:
    for kind, subject in _PENDING.items():
        if tally := whole.tallies.pop(subject, None):
            found, times = Profile(), np.array(list(tally.values()))
            _judge(pa.array(list(tally), pa.string()), times, kind, sought, found)
            whole.add(found)


def _judge(
    trimmed: pa.Array,
    times: np.ndarray,
    kind: type[Kind] | None,
    sought: set[str] | None,
    found: Profile,
) -> None:
    """Count what some cells could be. They occur so many `times`, in a column of this `kind`."""
    filled, n_rows = cells.flags(cells.without_missing(trimmed).is_valid()), times.sum()
    marks = {"blank": cells.matches(trimmed, "^$"), "NA": cells.matches(trimmed, "^NA$")}
    found.count(times, marks | {"filled": filled} | ({kind.name: filled} if kind else {}))
    distinct, times = trimmed.filter(filled), times[filled]
    found.count(times, {name: cells.matches(distinct, form) for name, form in _FORMS.items()})
    found.count(times, {"wordy": Prose.are_wordy(distinct)})
    _list_values(distinct, times, n_rows, sought or set(), found)
    # A cell that has a type says nothing of how the text around it is to be read.
    if kind in (None, Category) and (likely := cells.matches(distinct, _VALUE_START)).any():
        short = likely & (pc.binary_length(distinct).to_numpy() <= _LONGEST)
        for each in KINDS.values():
            chosen = likely if each is Embedding else short
            each.count(distinct.filter(chosen), times[chosen], found)


def _count_plain(text: pa.Array, found: Profile) -> bool:
    return Number.count_plain(text, found) or Date.count_plain(text, found)


def _list_values(
    distinct: pa.Array, times: np.ndarray, n_rows: int, sought: set[str], found: Profile
) -> None:
    keys = cells.level_keys(distinct)
    found.lowest = np.unique(hashes(keys))[:MANY]
    if len(distinct) > MANY or distinct.nbytes > 1000 * MANY:
        found.counts["many"] = 1
        which = keys.dictionary_encode().indices.to_numpy()
        common = (np.bincount(which, times) >= max(2, MIN_LEVEL_SHARE * n_rows))[which]
        common |= cells.flags(pc.is_in(keys, pa.array(sought, pa.string())))
        distinct, times = distinct.filter(common), times[common]
    for cell, n in zip(distinct.to_pylist(), times.tolist(), strict=True):
        found.spellings[cells.tidy(cell)] += n
