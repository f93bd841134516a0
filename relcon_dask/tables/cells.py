"""Cells of any type as Arrow columns and as text, and the ways of writing that one is blank."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.wording import quoted

_MARKS = r"""na n/a n.a. n.a n/d n.d. k.a. <na> nan nat null (null) (blank) \n
    - -- --- – — ? ?? . .. ... #n/a #ref! #div/0! #value! #name? #num! #null! #spill! #calc!"""
MISSING = {"", *_MARKS.split()}
# These may name a category, but cannot be a number or a date. "None" is not here: it may be 0.
NO_VALUE = MISSING | {"missing", "unknown", "n/k", "no data", "not available", "not applicable"}

# A column of several types is a struct, with a field for each. A row fills one of them.
_MIXED = "relcon:"
_TYPES: dict[str, tuple[Any, Callable[[Any], Any]]] = {
    "boolean": (bool | np.bool_, bool),
    "number": (int | float | Decimal | np.number, float),
    "date": (date | np.datetime64, lambda cell: pd.Timestamp(cell).as_unit("us")),
    "duration": (timedelta, pd.Timedelta),
}


def from_objects(values: Sequence[Any]) -> pa.Array:
    """A column in which each cell keeps its own type."""
    fields: dict[str, list[Any]] = {}
    for row, cell in enumerate(values):
        if pd.isna(cell) is not True:
            name, value = _typed(cell)
            if name not in fields:
                fields[name] = [None] * len(values)
            fields[name][row] = value
    arrays = [_in_seconds(pa.array(cells)) for cells in fields.values()] or [pa.nulls(len(values))]
    if len(arrays) == 1:
        return arrays[0]
    return pa.StructArray.from_arrays(arrays, [_MIXED + name for name in fields])


def _in_seconds(column: pa.Array) -> pa.Array:
    """If it has moments with no fraction, so that their text has none."""
    is_naive = pa.types.is_timestamp(column.type) and column.type.tz is None
    return (cast(column, pa.timestamp("s")) or column) if is_naive else column


def _typed(cell: Any) -> tuple[str, Any]:
    if not (isinstance(cell, int) and abs(cell) > 2**53):  # a float would lose its last digits
        for name, (types, convert) in _TYPES.items():
            if isinstance(cell, types):
                return name, convert(cell)
    text = str(cell.tolist() if isinstance(cell, np.ndarray) else cell)
    return "text", text.encode(errors="replace").decode()


def is_mixed(arrow_type: pa.DataType) -> bool:
    is_struct = pa.types.is_struct(arrow_type)
    return is_struct and any(field.name.startswith(_MIXED) for field in arrow_type)


def pieces(column: pa.Array) -> list[pa.Array]:
    """A column for each of its types, which is null where another has the cell."""
    return column.flatten() if is_mixed(column.type) else [column]


def tidy(text: str) -> str:
    """Text without outer spaces, and with accents in one form."""
    return unicodedata.normalize("NFC", text.strip())


def level_key(text: str) -> str:
    """What the spellings of one category share: "Gold", "gold." and "GOLD " are the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def level_keys(text: pa.Array) -> pa.Array:
    """`level_key` of trimmed cells. For most, that is just their lower case."""
    unusual = pc.match_substring_regex(text, r"[^ -~]|  |\.$")
    return rewrite(pc.ascii_lower(text), unusual, level_key)


def rewrite(text: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """The text with `change` applied to the chosen cells, once for each distinct one."""
    if not chosen.true_count:
        return text
    coded = text.filter(chosen).dictionary_encode()
    changed = pa.array(map(change, coded.dictionary.to_pylist()), text.type)
    return pc.replace_with_mask(text, chosen, changed.take(coded.indices))


def as_text(column: pa.Array) -> pa.Array:
    """Any column of single values as trimmed text. Whole floats keep their digits."""
    if is_mixed(column.type):
        return pc.coalesce(*map(as_text, pieces(column)))
    if column.type in (pa.binary(16), pa.uuid()):
        raw = getattr(column, "storage", column).to_pylist()
        return pa.array([each and str(UUID(bytes=each)) for each in raw], pa.string())
    if pa.types.is_duration(column.type):
        lengths = column.to_pandas()
        return pa.array([None if pd.isna(each) else str(each) for each in lengths], pa.string())
    text = pc.utf8_trim_whitespace(column.cast(pa.string()))
    if pa.types.is_floating(column.type):
        text = pc.if_else(pc.equal(text, "nan"), None, text)
        return rewrite(text, pc.match_substring(text, "e+"), _digits)
    return text


def _digits(cell: str) -> str:
    return repr(float(cell)).removesuffix(".0")


def id_text(column: pa.Array) -> pa.Array:
    """Ids or names of any type as tidy text, with "" for none."""
    text = as_text(column).fill_null("")
    return rewrite(text, pc.invert(pc.string_is_ascii(text)), tidy)


def without_missing(text: pa.Array, marks: set[str] = MISSING) -> pa.Array:
    """Trimmed text, with null for every way of writing "no value"."""
    missing = pc.is_in(pc.ascii_lower(text), pa.array(marks))
    return pc.if_else(missing, None, text) if missing.true_count else text


def each_distinct(column: pa.Array, read: Callable[[pa.Array], np.ndarray]) -> np.ndarray:
    """What `read` makes of each cell's trimmed text, or NaN for a null."""
    if _is_coded_text(column):
        coded = column
    else:
        coded = (column if column.type == pa.string() else as_text(column)).dictionary_encode()
    found = np.r_[read(as_text(coded.dictionary)), np.nan]
    return found[coded.indices.cast(pa.int32()).fill_null(-1).to_numpy()]


def _is_coded_text(column: pa.Array) -> bool:
    """A slice of a categorical keeps all its values, which may be far more than its cells."""
    if not pa.types.is_dictionary(column.type):
        return False
    values = column.dictionary
    is_text = values.type in (pa.string(), pa.large_string())
    return is_text and not values.null_count and len(values) <= len(column)


def cast(text: pa.Array, *types: pa.DataType) -> pa.Array | None:
    """As the first of these types that every cell has, at Arrow's speed."""
    for wanted in types:
        with suppress(pa.ArrowInvalid):
            text[:64].cast(wanted)  # a cast that fails is slow, so fail on a few cells
            return text.cast(wanted)
    return None


def floats(column: pa.Array) -> np.ndarray:
    """Numbers or booleans, with NaN for a null. float32 stays as it is."""
    if column.type != pa.float32():
        column = column.cast(pa.float64(), safe=False)
    return column.to_numpy(zero_copy_only=False)


def flags(column: pa.Array) -> np.ndarray:
    """Arrow's booleans as NumPy's, with null as False."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells do."""
    return flags(pc.match_substring_regex(text, pattern))


def all_match(text: pa.Array, pattern: str) -> bool:
    """Whether every filled cell does. Where some don't, the first few usually show it."""
    return not any(pc.match_substring_regex(own, pattern).false_count for own in (text[:64], text))


def fields(text: pa.Array, pattern: str) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """Which cells match, and their named groups."""
    chosen = matches(text, pattern)
    found = pc.extract_regex(text.filter(chosen), pattern)
    return chosen, {field.name: found.field(field.name) for field in found.type}


def spread(chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The values of the chosen cells, and NaN for the others."""
    found = np.full(len(chosen), np.nan)
    found[chosen] = values
    return found


@contextmanager
def readable(column: pa.Array, name: str, table: str) -> Iterator[None]:
    """Explain a column that Arrow cannot make text of."""
    try:
        yield
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
        raise InputError(
            f"{table}: column {quoted(name)} holds {column.type}, which is not a number, a date,"
            " text or a list of numbers. Drop it, or spread it over several columns."
        ) from error
