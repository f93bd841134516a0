"""The column that names the rows: the one that was asked for, or the one that plainly does."""

import re
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.date import is_date
from relcon_dask.tables.kinds.number import WITH_UNIT, is_number
from relcon_dask.tables.options import Options, find_columns
from relcon_dask.tables.parts import Columns, Part, arrays, computed, task
from relcon_dask.tables.picking import find_id_column
from relcon_dask.wording import quoted

MAX_ID_LENGTH = 1000
ID_NAME = re.compile(r"(?i:(.*[ _.-])?(uu|gu)?id|id[ _.-].*|key)|.*[a-z](Id|ID)", re.ASCII)
_SHORT = r"^\S{1,64}( \S{1,32})?$"
_FRACTION = r"^[+-]?\d*[.,]\d+$"
_CODE = r"^[[:alnum:]][\w.#-]{0,63}$"


class Ids(NamedTuple):
    column: str | None = None
    values: pa.LargeStringArray | None = None
    is_inferred: bool = False


def find_ids(source: Columns, options: Options, outcomes: list[str]) -> Ids:
    """An id column that nobody asked for is used only if it is sound, and is never an error."""
    column = find_id_column(options, source.names, source.named, source.name)
    fitted = options.encoding
    if column in outcomes:
        raise InputError(f"The column {quoted(column)} can't be both the ids and an outcome.")
    if options.id_column is not None or (column and fitted and not fitted.id_is_inferred):
        return Ids(column, _read(source, str(column)))
    if fitted is not None:
        found = _sound(source, [column]) if column else []
        return found[0] if found else Ids()
    lists = options.columns, options.drop_columns, list(options.column_kinds or ())
    asked = [
        find_columns(each, source.names, source.named, source.name)
        for each in lists
        if each is not None
    ]
    free = [name for name in source.names if not any(name in each for each in [*asked, outcomes])]
    if source.n_rows < 3 or len(source.names) < 2:
        return Ids()
    found = _sound(source, [name for name in free if ID_NAME.fullmatch(name)])
    if not found and source.names[0] in free:
        found = _sound(source, free[:1], as_codes=True)
    return found[0] if len(found) == 1 else Ids()


def _sound(source: Columns, names: list[str], as_codes: bool = False) -> list[Ids]:
    """Prose is never an id. Under any other heading, ids must be codes such as "C-1093"."""
    found = []
    for name in names:
        with suppress(InputError):
            look = task(_text, source.parts[0], column=name, table=source.name, most=1000)
            [head] = computed([look], source.held)
            if len(head.unique()) == len(head) and _could_be_ids(head, as_codes):
                ids = _read(source, name)
                if _could_be_ids(ids, as_codes) and (not as_codes or _are_codes(ids)):
                    found.append(Ids(name, ids, is_inferred=True))
    return found


def _could_be_ids(text: pa.Array, as_codes: bool) -> bool:
    is_short = cells.all_match(text, _CODE if as_codes else _SHORT)
    return is_short and not cells.matches(without_points(text), _FRACTION).any()


def _are_codes(ids: pa.Array) -> bool:
    if cells.all_match(ids, r"^\d+$"):
        return bool(cells.matches(ids, r"^0\d").any())
    ends = [each.as_py() for each in pc.min_max(ids).values()]
    are_values = all(is_number(each) or is_date(each) for each in ends)
    has_both = cells.all_match(ids, r"\d") and not cells.all_match(ids, "^[^[:alpha:]]*$")
    return has_both and not are_values and not cells.all_match(ids, WITH_UNIT)


def without_points(ids: pa.Array) -> pa.Array:
    """17.0 is 17, where a program has written all the ids as floats."""
    return pc.utf8_slice_codeunits(ids, 0, -2) if cells.all_match(ids, r"^\d+\.0$") else ids


def _read(source: Columns, column: str) -> pa.LargeStringArray:
    """The column as text, if each row has a value of its own."""
    ids = pa.concat_arrays(source.map(partial(_text, column=column, table=source.name)))
    where, lengths = f"in column {quoted(column)}", pc.utf8_length(ids).to_numpy()
    # Among words, "NA" may be Namibia, and "Nat" somebody's name.
    filled = cells.without_missing(ids)
    is_mark = cells.flags(filled.is_null()) & cells.all_match(filled, r"\d")
    if (bad := is_mark | (lengths == 0) | (lengths > MAX_ID_LENGTH)).any():
        row = int(bad.argmax())
        what = (
            f"over {MAX_ID_LENGTH:,} characters long" if lengths[row] > MAX_ID_LENGTH else "empty"
        )
        raise InputError(f"{source.place(row)}: the id {where} is {what}.")
    order = pc.sort_indices(ids).to_numpy()  # a hash table would take several times the room
    ordered = ids.take(order)
    if (again := order[1:][cells.flags(pc.equal(ordered[1:], ordered[:-1]))]).size:
        row = int(again.min())
        raise InputError(
            f"{source.place(row)}: the id {quoted(ids[row].as_py())} {where} is also that of"
            f" {source.place(pc.index(ids, ids[row]).as_py())}. Each row needs an id of its own."
        )
    ids = without_points(ids)
    if source.needs_exact_ids:
        _refuse_changed(source, column, ids)
    return ids


def _refuse_changed(source: Columns, column: str, ids: pa.LargeStringArray) -> None:
    """Ids are tidied, so that answers can name them. A join would then miss those rows."""
    written = pa.concat_arrays(source.map(partial(_as_written, column=column)))
    if (changed := cells.flags(pc.not_equal(written, ids))).any():
        row = int(changed.argmax())
        raise InputError(
            f"{source.place(row)}: the id {quoted(written[row].as_py())} in column {quoted(column)}"
            f" would be {quoted(ids[row].as_py())} in the labels, which then would not join. Read a"
            ' query that gives the ids with no outer spaces, separate accents or final ".0".'
        )


def _as_written(part: Part, column: str) -> pa.LargeStringArray:
    """The cells that are text, with null for any other."""
    [ids] = arrays(part, [column])
    for piece in cells.pieces(ids):
        if piece.type in (pa.string(), pa.large_string()):
            return piece.cast(pa.large_string())
    return pa.nulls(len(ids), pa.large_string())


def _text(part: Part, column: str, table: str, most: int | None = None) -> pa.LargeStringArray:
    ids = arrays(part, [column])[0][:most]
    if any((np.spacing(np.abs(cells.floats(each))) > 1).any() for each in _floats(ids)):
        raise InputError(
            f"{table}: the ids in column {quoted(column)} are floats too large to keep all"
            " their digits. Load them again, as text or as integers."
        )
    with cells.readable(ids, column, table):
        return cells.id_text(ids).cast(pa.large_string())


def _floats(column: pa.Array) -> list[pa.Array]:
    return [each for each in cells.pieces(column) if pa.types.is_floating(each.type)]
