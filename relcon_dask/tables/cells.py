"""What cells mean: numbers, dates and the rest, as people spell them.

Each reader takes a column of text and gives floats, with NaN for a cell that is something else.
"""

import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.wording import quoted

_MISSING = "na n/a n.a. n.a n/d n.d. k.a. #n/a <na> nan nat null (null) (blank) \\n"
MISSING = {"", *_MISSING.split(), *"- -- --- – — ? ?? . .. ...".split()}  # noqa: SIM905
# These may name a category, but cannot be a number or a date. "None" is not here: it may be 0.
NO_VALUE = {"missing", "unknown", "n/k", "no data", "not available", "not applicable", "#null!"}
BOOLEANS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905

_WHOLE = r"\d+|[1-9]\d{0,2}(?:[G '’]\d{3})+|[1-9]\d?(?:[G]\d\d)+[G]\d{3}"  # G groups thousands
_NUMBER = {
    mark: r"(?i)^'?(?P<before>\(?(?:[$€£¥] ?)?|[+-][$€£¥] ?|(?:[$€£¥] ?)?[+-])"
    rf"(?P<digits>(?:(?:{_WHOLE.replace('G', group)})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    r"|inf(?:inity)?)(?: ?[$€£¥])?(?P<percent> *%)?(?P<after>[)-]?)$"
    for mark, group in (".,", ",.")
}
_BOUND = r"(?i)^(?:[<>]=?|[≤≥]|over|under) ?| ?(?:\+|(?:or|and) (?:more|less|over|under))$"
_DATE = (
    r"(?i)^(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<second>\d\d?|[a-z]{3,9})[-/., ] ?"
    r"(?P<third>\d{1,4})(?:[ T,]+(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|(?P<zone_h>[+-]\d\d):?(?P<zone_m>\d\d)?)?)?$"
)
_DURATION = (
    r"^(-?\d+ days?(,? \+?\d+:\d\d:[\d.]+)?|-?\d+:\d\d(:[\d.]+)?"
    r"|-?P(\d+[WD]|(\d+D)?T([\d.]+[HMS])+))$"
)
_ITEMS = r"\s*[\d.e+-]+(?:[\s,;]+[\d.e+-]+)+[\s,]*"
_VECTOR = (
    rf"(?i)^(?:\[{_ITEMS}\]|\{{{_ITEMS}\}}|\({_ITEMS}\)|(?:-?\d+\.[\de+-]+(?:[ ,;]+|$)){{3,}})$"
)


class Conventions(NamedTuple):
    """How one file writes numbers and dates. It is not stored: the next file may differ."""

    decimal: str = "."
    day_first: bool = True
    first_year: int = 1969


def tidy(text: str) -> str:
    """Text without outer spaces, and with accents in one form."""
    return unicodedata.normalize("NFC", text.strip())


def level_key(text: str) -> str:
    """What the spellings of one category share: "Gold", "gold." and "GOLD " are the same."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split()).removesuffix(".")


def level_keys(text: pa.Array) -> pa.Array:
    """`level_key` of trimmed cells. For most, that is just their lower case."""
    return rewrite(
        pc.ascii_lower(text), pc.match_substring_regex(text, r"[^ -~]|  |\.$"), level_key
    )


def rewrite(text: pa.Array, chosen: pa.Array, change: Callable[[str], str]) -> pa.Array:
    """The text with `change` applied to the chosen cells, once for each distinct one."""
    if not chosen.true_count:
        return text
    coded = text.filter(chosen).dictionary_encode()
    changed = pa.array(map(change, coded.dictionary.to_pylist()), text.type)
    return pc.replace_with_mask(text, chosen, changed.take(coded.indices))


def as_text(column: pa.Array) -> pa.Array:
    """Any column of single values as trimmed text."""
    if column.type in (pa.binary(16), pa.uuid()):
        raw = getattr(column, "storage", column).to_pylist()
        return pa.array([each and str(UUID(bytes=each)) for each in raw], pa.string())
    return pc.utf8_trim_whitespace(column.cast(pa.string()))


def id_text(column: pa.Array) -> pa.Array:
    """Ids or names of any type as tidy text, with "" for none. Whole floats keep their digits."""
    text = as_text(column).fill_null("")
    if pa.types.is_floating(column.type):
        text = pc.if_else(pc.is_null(column, nan_is_null=True), "", text)
        return rewrite(text, pc.match_substring(text, "e+"), _digits)
    return rewrite(text, pc.invert(pc.string_is_ascii(text)), tidy)


def _digits(cell: str) -> str:
    return repr(float(cell)).removesuffix(".0")


def without_missing(text: pa.Array, marks: set[str] = MISSING) -> pa.Array:
    """Trimmed text, with null for every way of writing "no value"."""
    missing = pc.is_in(pc.ascii_lower(text), pa.array(marks))
    return pc.if_else(missing, None, text) if missing.true_count else text


def is_number(cell: str) -> bool:
    """Whether one cell is a number under either decimal mark."""
    return any(re.match(pattern, _usual_signs(cell)) for pattern in _NUMBER.values())


def is_date(cell: str) -> bool:
    """Whether one cell has the shape of a date."""
    return bool(re.match(_DATE, cell))


def _usual_signs(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def floats(column: pa.Array) -> np.ndarray:
    """A column of numbers, booleans, durations or moments; the last two in days, since 1970."""
    if pa.types.is_duration(column.type):
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
    if pa.types.is_timestamp(column.type) or pa.types.is_date(column.type):
        micro = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        return floats(micro.cast(pa.int64())) / 1e6 / 86_400
    return column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)


def _cast(text: pa.Array, *types: pa.DataType) -> np.ndarray | None:
    for wanted in types:
        with suppress(pa.ArrowInvalid):
            text[:64].cast(wanted)  # a cast that fails is slow, so fail on a few cells
            return floats(text.cast(wanted))
    return None


def all_match(text: pa.Array, pattern: str) -> bool:
    """Whether every filled cell does. Where some don't, the first few usually show it."""
    return not any(pc.match_substring_regex(own, pattern).false_count for own in (text[:64], text))


def matches(text: pa.Array, pattern: str) -> np.ndarray:
    """Which cells do."""
    return flags(pc.match_substring_regex(text, pattern))


def plain_numbers(text: pa.Array, decimal: str) -> np.ndarray | None:
    """The column at Arrow's speed, if every cell is a number with no ornament."""
    if decimal == ".":
        return _cast(text, pa.float64())
    if not all_match(text, r"^[+-]?\d*,?\d*([eE][+-]?\d+)?$"):
        return None
    return _cast(pc.replace_substring(text, ",", "."), pa.float64())


def plain_dates(text: pa.Array) -> np.ndarray | None:
    """The same, if every cell is in ISO 8601."""
    return _cast(text, pa.timestamp("us"), pa.timestamp("us", "UTC"))


def _fields(text: pa.Array, pattern: str) -> tuple[np.ndarray, dict[str, pa.Array]]:
    """Which cells match, and their named groups."""
    chosen = matches(text, pattern)
    found = pc.extract_regex(text.filter(chosen), pattern)
    return chosen, {field.name: found.field(field.name) for field in found.type}


def flags(column: pa.Array) -> np.ndarray:
    """Arrow's booleans as NumPy's, with null as False."""
    return column.fill_null(False).to_numpy(zero_copy_only=False)


def _spread(chosen: np.ndarray, values: np.ndarray) -> np.ndarray:
    found = np.full(len(chosen), np.nan)
    found[chosen] = values
    return found


def numbers(text: pa.Array, decimal: str, bounds: bool = False) -> np.ndarray:
    """Such as "-1.5e3", "1 234,5", "$1,200", "(7)", "7-" or "12%". With `bounds`, "90+" is 90."""
    if (plain := plain_numbers(text, decimal)) is not None:
        return plain
    text = rewrite(text, pc.invert(pc.string_is_ascii(text)), _usual_signs)
    text = pc.replace_substring_regex(text, _BOUND, "") if bounds else text
    chosen, got = _fields(text, _NUMBER[decimal])
    digits = pc.replace_substring_regex(got["digits"], "[ '’,.]".replace(decimal, ""), "")
    values = floats(pc.replace_substring(digits, ",", "."))
    values = values / np.where(flags(pc.not_equal(got["percent"], "")), 100, 1)
    signs = pc.binary_join_element_wise(got["before"], got["after"], "|")
    signs = pc.replace_substring_regex(signs, "[$€£¥ ]", "")
    factor = pc.index_in(signs, pa.array(["|", "+|", "-|", "|-", "(|)"])).fill_null(5)
    return _spread(chosen, values * np.array([1, 1, -1, -1, -1, np.nan])[factor.to_numpy()])


def booleans(text: pa.Array) -> np.ndarray:
    """1 for yes or true, 0 for no or false."""
    words = BOOLEANS | {"1": 1, "0": 0}
    return floats(pa.array(words.values()).take(pc.index_in(level_keys(text), pa.array(words))))


def dates(text: pa.Array, day_first: bool, first_year: int) -> np.ndarray:
    """Days since 1970. A time with no zone counts as UTC. 31.01.2024 always has the day first."""
    if (plain := plain_dates(text)) is not None:
        return plain
    chosen, got = _fields(text, _DATE)
    size = {key: pc.utf8_length(part).to_numpy() for key, part in got.items()}
    is_word = {key: flags(pc.ascii_is_alpha(part)) for key, part in got.items()}
    value = {
        k: floats(pc.if_else(is_word[k] | (size[k] == 0), "0", got[k])) for k in got if k != "mark"
    }
    for key in (key for key in ("first", "second") if is_word[key].any()):
        named = pc.index_in(
            pc.ascii_lower(pc.utf8_slice_codeunits(got[key], 0, 3)), pa.array(MONTHS)
        )
        value[key] = np.where(is_word[key], floats(named) + 1, value[key])
    first, second, third = value["first"], value["second"], value["third"]
    year_first = (size["first"] == 4) & ~is_word["first"]
    dotted = flags(pc.equal(got["mark"], "."))
    day_leads = is_word["second"] | (~is_word["first"] & (dotted | day_first))
    year = np.where(size["third"] == 2, first_year + (third - first_year) % 100, third)
    year = np.where(year_first, first, np.where(np.isin(size["third"], (2, 4)), year, 0))
    month = np.where(year_first | day_leads, second, first)
    day = np.where(year_first, third, np.where(day_leads, first, second))
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype("datetime64[M]")
    start, stop = ((months + i).astype("datetime64[D]").astype(np.int64) for i in (0, 1))
    afternoon = flags(pc.starts_with(got["half"], "p", ignore_case=True))
    hour = np.where(size["half"], value["h"] % 12 + 12 * afternoon, value["h"])
    zone = 60 * value["zone_h"] + np.copysign(value["zone_m"], value["zone_h"])
    seconds = 60 * (60 * (24 * (start + day - 1) + hour) + value["m"] - zone) + value["s"]
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= stop - start)
    valid &= (hour < 24) & (value["m"] < 60) & ~(is_word["first"] & is_word["second"])
    return _spread(chosen, np.where(valid, seconds / 86_400, np.nan))


def durations(text: pa.Array) -> np.ndarray:
    """Days, from such as "2 days 08:00:07", "8:30" or "PT8H"."""
    chosen = matches(text, _DURATION)
    full = pc.replace_substring_regex(text.filter(chosen), r"^(-?\d+:\d\d)$", r"\1:00")
    found = pd.to_timedelta(full.to_numpy(zero_copy_only=False), errors="coerce")
    return _spread(chosen, found.to_numpy() / np.timedelta64(1, "D"))


def vectors(text: pa.Array) -> pa.Array:
    """Cells such as "[0.1, 0.2]" as lists of their items' text. Any other cell is null."""
    printed = r"(np\.float\d+|array|tensor)\(|,\s*dtype=.*|\)"  # as Python prints them
    if matches(text, r"^(\[np\.|array|tensor)").any():
        text = pc.replace_substring_regex(text, printed, "")
    inner = pc.if_else(pc.match_substring_regex(text, _VECTOR), text, None)
    for mark in ",;":
        inner = pc.replace_substring(inner, mark, " ")
    return pc.ascii_split_whitespace(pc.ascii_trim(inner, "[]{}() \t\r\n"))


def type_kind(column: pa.Array) -> str | None:
    """The kind of column that its type settles, if it does."""
    types = pa.types
    for kind, tests in (
        ("number", [types.is_floating, types.is_integer]),
        ("boolean", [types.is_boolean]),
        ("date", [types.is_timestamp, types.is_date]),
        ("duration", [types.is_duration]),
        ("category", [types.is_dictionary]),
    ):
        if any(test(column.type) for test in tests):
            return kind
    lists = types.is_list, types.is_large_list, types.is_fixed_size_list
    if any(test(column.type) for test in lists):
        items = column.flatten()
        return "embedding" if not len(items) or type_kind(items) == "number" else None
    return None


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
