"""Decide from a sample of rows how each column is read and encoded."""

import re
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.inputs import cells
from relcon_dask.inputs.cells import Spelling
from relcon_dask.inputs.encoding import Encoding
from relcon_dask.inputs.table import median
from relcon_dask.wording import count, listed, quoted

MAX_LEVELS = 32
MIN_LEVEL_SHARE = 0.01

Sample = dict[str, pa.Array]

_ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|index|row|key|unnamed: \d+)|.*[a-z](Id|ID)", re.ASCII
)
_NOTES = {
    "boolean": "Read as 1 for yes and 0 for no",
    "date": "Read as dates, in days since 1970",
    "duration": "Read as durations, in days",
    "ornate": "Read as numbers, without thousands marks or currency signs and with 5% as 0.05",
    "category": (
        f"Read as categories, with a 0/1 column for each of up to {MAX_LEVELS} values that fill "
        f"{MIN_LEVEL_SHARE:.0%} of the rows, and 0 throughout for rarer values and empty cells"
    ),
    "code": "Read as categories, not numbers, because of their leading zeros",
    "counter": "Used as numbers, though they count up like row numbers (drop them if they are)",
    "empty": "Left out as empty",
    "rare": "Left out as text in which no value is common enough to mark a group",
    "id": "Left out because they look like ids",
}
_ID_HINT = " (name one as the id column to use it in answers)"


class Verdict(NamedTuple):
    """How one column is encoded. With no `kind`, it is left out."""

    kind: str | None
    note: str | None = None  # a key of _NOTES
    fill: float = 0.0
    levels: tuple[str, ...] = ()


def infer_spelling(
    sample: Sample, decimal: str | None, separator: str | None, place: Callable[[int], str]
) -> tuple[Spelling, list[str]]:
    """The decimal mark and order of dates that the cells prove. A guess is refused."""
    unusual, point_seen = {}, False
    for name, column in sample.items():
        if cells.is_text(column):
            text = cells.filled_text(column)
            if cells.plain_numbers(text, ".") is None:
                unusual[name] = text
            elif not point_seen:
                point_seen = bool(pc.match_substring_regex(text, _SURE["."]).true_count)
                if separator == ";" and pc.match_substring(text, ".").true_count:
                    unusual[name] = text
    notes = []
    if decimal is None:
        decimal = _decimal_mark(unusual, point_seen, separator, place)
        notes += ["Read the comma as the decimal mark."] * (decimal == ",")
    day_first = _day_first(unusual, place)
    if day_first is not None:
        notes.append(f"Read dates with the {'day' if day_first else 'month'} first.")
    return Spelling(decimal, day_first is not False), notes


# Numbers whose mark cannot be one for thousands, and numbers such as 1,234 whose mark can be both.
_SURE = {
    mark: rf"^[^\pL{mark}]*\d[{mark}](\d{{1,2}}|\d{{4,}})(\D|$)[^.,/:]*$"
    rf"|^[^\pL\d]*(0|\d{{4,}}|[\d{other} ]+[{other} ]\d{{3}})?[{mark}]\d+[^.,/:]*$"
    rf"|^[^\pL\d]*\d{{1,3}}([{other}]\d{{3}}){{2,}}\D*$"
    for mark, other in ((".", ","), (",", "."))
}
_UNSURE = r"^[^\pL\d]*[1-9]\d{{0,2}}[{}]\d{{3}}[^\pL\d]*$"


def _decimal_mark(
    columns: Sample, point_seen: bool, separator: str | None, place: Callable[[int], str]
) -> str:
    numeric = {
        name: text
        for name, text in columns.items()
        if any(_mostly(text[:64], partial(cells.number, decimal=mark)) for mark in ".,")
    }
    votes = {
        mark: sum(pc.match_substring_regex(text, sure).true_count for text in numeric.values())
        for mark, sure in _SURE.items()
    }
    if point_seen and not any(pc.match_substring(t, ".").true_count for t in numeric.values()):
        return "."
    if votes["."] or votes[","] or point_seen:
        return "," if votes[","] > votes["."] else "."
    unsure = _UNSURE.format(".," if separator == ";" else ",")
    for name, text in numeric.items():
        if (row := pc.index(pc.match_substring_regex(text, unsure), True).as_py()) >= 0:
            raise InputError(
                f"{place(row)}, column {quoted(name)}: the mark in {quoted(text[row])} could be a "
                'decimal mark or separate thousands. Set decimal to "." or ",".'
            )
    return "."


def _day_first(columns: Sample, place: Callable[[int], str]) -> bool | None:
    votes, doubt = 0, None
    for name, text in columns.items():
        if not pc.match_substring_regex(text, r"^\d\d?[-/]\d\d?[-/]\d\d").true_count:
            continue
        day, month = (
            cells.read_each(text, partial(cells.date, day_first=d)) for d in (True, False)
        )
        votes += int(np.isnan(month).sum() - np.isnan(day).sum())
        differ = np.flatnonzero(np.abs(day - month) > 0)
        if len(differ) and doubt is None and 2 * np.isfinite(day).sum() > len(text.drop_null()):
            doubt = int(differ[0]), name
    if votes or doubt is None:
        return votes > 0 if votes else None
    row, name = doubt
    raise InputError(
        f"{place(row)}, column {quoted(name)}: {quoted(columns[name][row])} could have the day or "
        "the month first. Write dates as YYYY-MM-DD, or drop the column."
    )


def _mostly(text: pa.Array, read: Callable[[str], float | None]) -> bool:
    text = text.drop_null()
    return 2 * int(np.sum(~np.isnan(cells.read_each(text, read)))) >= len(text)


def infer_encoding(
    sample: Sample, spelling: Spelling, blank: Encoding, chosen: bool, table: str
) -> tuple[Encoding, list[str]]:
    """`blank` completed for the sampled columns, and notes. `chosen`: the user listed them."""
    verdicts = {}
    for name, column in sample.items():
        try:
            verdicts[name] = _judge(column, spelling, not chosen and bool(_ID_NAME.fullmatch(name)))
        except (pa.ArrowNotImplementedError, pa.ArrowInvalid) as error:
            raise InputError(
                f"{table}: column {quoted(name)} holds {column.type}, which is neither a number, a "
                "date nor text. Drop it, or spread it over several columns."
            ) from error
    notes = []
    for key, note in _NOTES.items():
        if names := [name for name, verdict in verdicts.items() if verdict.note == key]:
            hint = _ID_HINT if key == "id" and blank.id_column is None else ""
            notes.append(f"{note}{hint}: {count(len(names), 'column')}, {listed(names)}.")
    used = {name: verdict for name, verdict in verdicts.items() if verdict.kind}
    if not used:
        raise InputError(" ".join([f"{table} has no column to cluster on.", *notes]))
    encoding = Encoding(
        tuple(used),
        blank.source_columns,
        blank.named,
        blank.id_column,
        {name: v.kind for name, v in used.items() if v.kind and v.kind != "number"},
        {name: v.levels for name, v in used.items() if v.levels},
        tuple(v.fill for v in used.values()),
    )
    return encoding, notes


def _judge(column: pa.Array, spelling: Spelling, named_like_id: bool) -> Verdict:
    kind, note = _kind(column, spelling)
    if kind == "category":
        return _category(cells.filled_text(column), note)
    found, strays = cells.values(column, kind, spelling)
    if np.isnan(found).all() and not len(strays):
        return Verdict(None, "empty")
    if kind == "number" and (named_like_id or found[-1] - found[0] >= len(found) - 1 > 10):
        if named_like_id and (found % 1 == 0).all() and len(np.unique(found)) == len(found) > 2:
            return Verdict(None, "id")
        if (np.diff(found[:256]) == 1).all():
            note = "counter"
    return Verdict(kind, note, median(found))


def _kind(column: pa.Array, spelling: Spelling) -> tuple[str, str | None]:
    for test, verdict in (
        (pa.types.is_boolean, ("boolean", "boolean")),
        (pa.types.is_timestamp, ("date", "date")),
        (pa.types.is_date, ("date", "date")),
        (pa.types.is_duration, ("number", "duration")),
        (pa.types.is_dictionary, ("category", "category")),
    ):
        if test(column.type):
            return verdict
    if cells.is_numeric(column):
        return "number", None
    text = cells.filled_text(column).drop_null()
    if (
        pc.match_substring_regex(text, r"^0\d+$").true_count
        and pc.all(pc.utf8_is_alnum(text)).as_py()
    ):
        return "category", "code"
    if cells.plain_numbers(text, spelling.decimal) is not None:
        return "number", None
    words = set(pc.utf8_lower(text).unique().to_pylist())
    # A column of "yes" and empty cells is a category: imputing would make every cell "yes".
    if words <= {"true", "false"} or set(map(cells.BOOLEANS.get, words)) == {0, 1}:
        return "boolean", "boolean"
    as_number = partial(cells.number, decimal=spelling.decimal)
    # Numbers among a flood of one word, such as "unknown", are still numbers.
    if _mostly(text, as_number) or (len(words) > MAX_LEVELS and _mostly(text.unique(), as_number)):
        return "number", "ornate"
    if _mostly(text, partial(cells.date, day_first=spelling.day_first)):
        return "date", "date"
    if _mostly(text, partial(cells.number, decimal="," if spelling.decimal == "." else ".")):
        return "number", None  # with the other decimal mark: refused once its line is known
    return "category", "category"


def _category(text: pa.Array, note: str | None) -> Verdict:
    spellings = Counter(map(cells.tidy, text.drop_null().to_pylist()))
    if not spellings:
        return Verdict(None, "empty")
    counts: Counter[str] = Counter()
    usual: dict[str, str] = {}
    for spelling, n in spellings.most_common():
        counts[key := cells.level_key(spelling)] += n
        usual.setdefault(key, spelling)
    least = max(2, MIN_LEVEL_SHARE * len(text))
    common = sorted((key for key in counts if counts[key] >= least), key=lambda k: (-counts[k], k))
    # Among mostly distinct values, such as names in a small table, a few repeats are chance.
    if not common or len(counts) > max(MAX_LEVELS, counts.total() / 2, 5 * counts[common[0]]):
        return Verdict(None, "id" if len(counts) == len(text) else "rare")
    return Verdict(
        "category", note, levels=tuple(map(usual.__getitem__, sorted(common[:MAX_LEVELS])))
    )
