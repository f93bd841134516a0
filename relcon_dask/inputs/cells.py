"""What a cell means: numbers, yes and no, and dates, as people spell them."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_EMPTY = ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "\\n", "-", "–", "—", "?", ".")
EMPTY = pa.array({case(word) for word in _EMPTY for case in (str, str.upper, str.title)} | {"NaN"})
BOOLEANS = dict.fromkeys(["true", "yes", "y", "t"], 1.0) | dict.fromkeys(
    ["false", "no", "n", "f"], 0.0
)
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905

_SIGNS = re.compile(r"^([+-]?)[$€£¥] ?| ?[$€£¥]$")
_WHOLE = r"\d+|[1-9]\d{0,2}(?:[G '’]\d{3})+|[1-9]\d?(?:[G]\d\d)+[G]\d{3}"  # G groups thousands
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?:(?:{_WHOLE.replace('G', group)})(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, group in ((".", ","), (",", "."))
}
_TIME = r"(?:[ T,]+(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?)?"
_DATE = re.compile(
    r"(\d{1,4}|[a-z]{3,9})([-/. ]) ?(\d\d?|[a-z]{3,9})[-/., ] ?(\d{1,4})" + _TIME, re.I | re.ASCII
)


@dataclass(frozen=True)
class Spelling:
    """The conventions of one file. They are not stored: next month's file may have others."""

    decimal: str = "."
    day_first: bool = True


def is_text(column: pa.Array) -> bool:
    """Whether the cells have yet to be interpreted."""
    return pa.types.is_string(column.type) or pa.types.is_large_string(column.type)


def tidy(text: str) -> str:
    """Text without outer spaces, and with accents in one form."""
    return unicodedata.normalize("NFC", text.strip())


def level_key(text: str) -> str:
    """What the spellings of one category share: "Gold", "gold." and "GOLD " are the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def as_text(column: pa.Array) -> pa.Array:
    """Any column as trimmed text."""
    return pc.utf8_trim_whitespace(column if is_text(column) else column.cast(pa.string()))


def rewrite(text: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """The text with `change` applied to the chosen cells, once for each distinct one."""
    if not chosen.true_count:
        return text
    coded = text.filter(chosen).dictionary_encode()
    changed = pa.array(map(change, coded.dictionary.to_pylist()), text.type)
    return pc.replace_with_mask(text, chosen, changed.take(coded.indices))


def id_text(column: pa.Array) -> pa.Array:
    """Ids or names of any type as tidy text, with "" for none. Whole floats keep their digits."""
    text = as_text(column).cast(pa.string()).fill_null("")
    if pa.types.is_floating(column.type):
        return rewrite(text, pc.match_substring(text, "e+"), lambda cell: f"{float(cell):.0f}")
    return rewrite(text, pc.invert(pc.string_is_ascii(text)), tidy)


def is_number(cell: str) -> bool:
    """Whether a cell is a number under either decimal mark."""
    return number(cell, ".") is not None or number(cell, ",") is not None


def numbers(text: pa.Array, decimal: str) -> np.ndarray:
    """`number` of every cell, or NaN."""
    plain = plain_numbers(text, decimal)
    return read_each(text, lambda cell: number(cell, decimal)) if plain is None else plain


def filled_text(column: pa.Array) -> pa.Array:
    """Trimmed text, with null for every way of writing "no value"."""
    text = as_text(column)
    empty = pc.is_in(text, EMPTY)
    return pc.if_else(empty, None, text) if empty.true_count else text


def number(text: str, decimal: str) -> float | None:
    """The value of text such as "-1.5e3", "1 234,5", "$1,200", "(7)", "7-" or "12%"."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").removeprefix("'")
    if text.lstrip("+-").lower() in ("inf", "infinity"):
        return -np.inf if text[0] == "-" else np.inf
    if text.startswith("(") and text.endswith(")"):
        text = "-" + text[1:-1]
    elif text.endswith("-"):
        text = "-" + text[:-1]
    percent = text.endswith("%")
    text = _SIGNS.sub(r"\1", text.removesuffix("%").rstrip())
    if not _NUMBER[decimal].fullmatch(text):
        return None
    value = float(re.sub(rf"[^\deE+\-{decimal}]", "", text).replace(",", "."))
    return value / 100 if percent else value


def boolean(text: str) -> float | None:
    """1 for yes or true, 0 for no or false."""
    return BOOLEANS.get(text.lower(), {"1": 1.0, "0": 0.0}.get(text))


def date(text: str, day_first: bool) -> float | None:
    """Days since 1970. A time with no zone counts as UTC."""
    try:
        moment = _written_date(text, day_first) or (
            datetime.fromisoformat(text) if text[4:5] == "-" else None
        )
    except ValueError:
        return None
    if moment is None:
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / 86_400


def _written_date(text: str, day_first: bool) -> datetime | None:
    if not (match := _DATE.fullmatch(text)):
        return None
    first, mark, second, third, hour, minute, seconds, half = match.groups()
    if first.isdigit() and len(first) == 4:
        year, month, day = first, second, third
    elif len(third) not in (2, 4):
        return None
    elif second.isalpha() or (first.isdigit() and (day_first or mark == ".")):
        day, month, year = first, second, third
    else:
        month, day, year = first, second, third
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    hours = int(hour or 0) % 12 + 12 * (half.lower() == "pm") if half else int(hour or 0)
    whole, micro = divmod(round(float(seconds or 0) * 1e6), 10**6)
    month_number = int(month) if month.isdigit() else MONTHS.index(month[:3].lower()) + 1
    return datetime(
        century + int(year), month_number, int(day), hours, int(minute or 0), whole, micro
    )


def plain_numbers(text: pa.Array, decimal: str) -> np.ndarray | None:
    """The column at Arrow's speed, if every cell is a number with no ornament."""
    if decimal == ",":
        if pc.match_substring(text, ".").true_count:
            return None
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        text[:16].cast(pa.float64())  # a cast that fails is slow, so fail on a few cells
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def read_each(text: pa.Array, read: Callable[[str], float | None]) -> np.ndarray:
    """`read` of every cell, called once per distinct value. NaN where it gives None."""
    coded = text.dictionary_encode()
    values = np.array([*map(read, coded.dictionary.to_pylist()), None], dtype=np.float64)
    return values[coded.indices.fill_null(-1).to_numpy()]


def values(column: pa.Array, kind: str, spelling: Spelling) -> tuple[np.ndarray, np.ndarray]:
    """A column of that kind as floats, NaN where empty; and the rows that hold something else."""
    none = np.empty(0, np.intp)
    if kind == "date" and (pa.types.is_timestamp(column.type) or pa.types.is_date(column.type)):
        micro = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        return _floats(micro.cast(pa.int64())) / 1e6 / 86_400, none
    if kind == "number" and pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D"), none
    if kind != "date" and is_numeric(column):
        return _floats(column), none
    text = filled_text(column)
    if kind == "number":
        if (plain := plain_numbers(text, spelling.decimal)) is not None:
            return plain, none
        found = read_each(text, lambda cell: number(cell, spelling.decimal))
    elif kind == "date":
        with suppress(pa.ArrowInvalid):
            text[:16].cast(pa.timestamp("us"))
            return values(text.cast(pa.timestamp("us")), kind, spelling)
        found = read_each(text, lambda cell: date(cell, spelling.day_first))
    else:
        found = read_each(text, boolean)
    return found, np.flatnonzero(np.isnan(found) & text.is_valid().to_numpy(zero_copy_only=False))


def is_numeric(column: pa.Array) -> bool:
    """Whether the column's type is a number or a boolean."""
    tests = pa.types.is_floating, pa.types.is_integer, pa.types.is_boolean
    return any(test(column.type) for test in tests)


def _floats(column: pa.Array) -> np.ndarray:
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
