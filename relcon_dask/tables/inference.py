"""Decide from the columns' profiles how a file spells its values, and what each column is."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.cells import Conventions
from relcon_dask.tables.encoding import Encoding
from relcon_dask.tables.options import Options
from relcon_dask.tables.source_rows import SourceRows
from relcon_dask.tables.survey import MANY, MIN_LEVEL_SHARE, Profile
from relcon_dask.wording import count, listed, quoted

MAX_LEVELS = 32

ID_NAME = re.compile(
    r"(?i:(.*[ _.-])?id|id[ _.-].*|index|row|key|unnamed: \d+"
    r"|(s[lr]?|serial|row)[ _.-]*(no|nr|num|number)\.?)|.*[a-z](Id|ID)",
    re.ASCII,
)
_COUNTER_NAME = re.compile(
    r"(?i).*(#|№|(\b|_)(no|nr|num|number|serial|seq|sequence|idx))\.?|n[°º]?|s[/.]?[lnr]\.?|\.\.\.1|level_0|_c0|l\.?p\.?|obs"
    r"|line|record|counter"
)
_NOTES = {
    "boolean": "Read as 1 for yes and 0 for no",
    "date": "Read as dates, in days since 1970",
    "duration": "Read as durations, in days",
    "embedding": "Read as embeddings, each of which counts as one column",
    "ornate": "Read as numbers, without thousands marks or currency signs and with 5% as 0.05",
    "bound": 'Read as numbers, with a bound such as "90+" or "<5" as the number itself',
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


class Treatment(NamedTuple):
    """How one column is encoded. With no `kind`, it is left out."""

    kind: str | None
    note: str | None = None  # a key of _NOTES
    levels: tuple[str, ...] = ()
    width: int = 1  # of an embedding


def infer_conventions(
    profiles: dict[str, Profile],
    treatments: dict[str, Treatment],
    options: Options,
    rows: SourceRows,
) -> tuple[Conventions, list[str]]:
    """The conventions that the cells prove. Where they prove none and it matters, a refusal."""

    def of_kind(kind: str) -> dict[str, Profile]:
        return {name: each for name, each in profiles.items() if treatments[name].kind == kind}

    def proven(kind: str, *rivals: str) -> str | None:
        votes = [sum(p.counts[f"only {r}"] for p in of_kind(kind).values()) for r in rivals]
        return rivals[int(np.argmax(votes))] if any(votes) else None

    def refuse(kind: str, doubt: str, message: str) -> None:
        for name, found in of_kind(kind).items():
            if doubt in found.doubts:
                row, cell = found.doubts[doubt]
                cause = message.format(quoted(cell))
                raise InputError(f"{rows.place(row)}, column {quoted(name)}: {cause}")

    notes, decimal, day_first = [], options.decimal, options.day_first
    if decimal is None and (decimal := proven("number", ".", ",")) == ",":
        notes.append("Read the comma as the decimal mark.")
    for mark in "" if decimal else ",." if rows.source.separator == ";" else ",":
        cause = "the mark in {} could be a decimal mark or separate thousands."
        refuse("number", mark, f'{cause} Set decimal to "." or ",".')
    if day_first is None and (order := proven("date", "day", "month")):
        day_first = order == "day"
        notes.append(f"Read dates with the {order} first.")
    if day_first is None:
        cause = "{} could have the day or the month first."
        refuse("date", "order", f"{cause} Set day_first, or write dates as YYYY-MM-DD.")
    if options.first_year is None:
        for name, found in of_kind("date").items():
            if "century" in found.doubts and _runs_into_future(found, name, options.encoding):
                del found.doubts["century"]
                notes.append(
                    f"Read the two-digit years in {quoted(name)} as 1969 to 2068. Set first_year"
                    " if they are earlier."
                )
        cause = "the two-digit year in {} could be in either century."
        refuse("date", "century", f"{cause} Set first_year to the earliest possible, as in 1930.")
    return Conventions(decimal or ".", day_first is not False, options.first_year or 1969), notes


def _runs_into_future(found: Profile, name: str, fitted: Encoding | None) -> bool:
    """Whether a column's other years, or its fitted median, show that 40 to 68 are after 2000."""
    years = np.sort([1969 + (year - 1969) % 100 for year in found.short_years])
    if fitted is not None and fitted.fills is not None:
        days = fitted.fills[np.searchsorted(fitted.origins, fitted.columns.index(name))]
        if years[-1] - (1970 + days / 365.25) < 50:
            return True
    # They reach back to our time, span under a lifetime, and lie closest in these centuries.
    span = years[-1] - years[0]
    return years[0] < 2030 and span < 75 and np.diff(years).max() < 100 - span


def as_fitted(encoding: Encoding) -> list[Treatment]:
    return [
        Treatment(encoding.kind(c), None, encoding.levels.get(c, ()), encoding.widths.get(c, 1))
        for c in encoding.columns
    ]


def infer(found: Profile, n_rows: int) -> Treatment:
    counts, keys, filled = found.counts, found.keys, found.counts["filled"]
    if not filled:
        return Treatment(None, "empty")
    if counts["category"] or (counts["code"] and counts["alnum"] == filled):
        return _category(found, n_rows, "category" if counts["category"] else "code")
    listed_all = bool(keys) and not found.has_many
    # A column of "yes" and empty cells is a category: imputing would make every cell "yes".
    says_yes_or_no = keys <= {"true", "false"} or set(map(cells.BOOLEANS.get, keys)) == {0, 1}
    if counts["boolean"] == filled or (listed_all and says_yes_or_no):
        return Treatment("boolean", "boolean")
    few = listed_all and len(keys) <= min(MAX_LEVELS, filled / 2)
    if _is_numbers(found) and not (few and counts["bound"]):
        ornate = "ornate" if counts["quick"] < filled else None
        return Treatment("number", "bound" if counts["bound"] else ornate)
    if 2 * counts["date"] >= filled:
        return Treatment("date", "date")
    category = _category(found, n_rows, "category")
    repeats = listed_all and category.kind and len(keys) <= filled / 2
    # Times of day that repeat, as of shifts, are labels. So are a few terms such as "30 days".
    are_times = all(re.fullmatch(r"\d\d?:\d\d(:\d\d)?", key) for key in keys)
    are_labels = repeats and (are_times or (few and not any(":" in key for key in keys)))
    if counts["duration"] >= 0.9 * filled and not are_labels:
        return Treatment("duration", "duration")
    # So are lists of whole numbers, such as tags, that repeat or differ in length.
    widths = [(times, key) for key, times in counts.items() if isinstance(key, int)]
    are_labels = few or (not counts["point"] and (repeats or len(widths) > 1))
    if widths and (counts["quick"] or (max(widths)[0] >= 0.9 * filled and not are_labels)):
        return Treatment("embedding", "embedding", width=max(widths)[1])
    return category


def _is_numbers(found: Profile) -> bool:
    """Numbers among a flood of one word, such as "unknown", are still numbers."""
    counts, keys = found.counts, found.keys
    if 2 * counts["number"] >= counts["filled"]:
        return True
    if found.has_many:
        return counts["number"] >= max(counts["filled"] / 10, counts["digit"] / 2)
    return len(keys) > MAX_LEVELS and 2 * sum(map(cells.is_number, keys)) >= len(keys)


def _category(found: Profile, n_rows: int, note: str) -> Treatment:
    """The levels are in their commonest spelling."""
    spellings, filled = found.spellings.copy(), found.counts["filled"]
    # "NA" is a region or a country where blanks mean "no value", or beside the likes of "EU".
    beside_blanks = found.counts["blank"] and len(spellings) > 1
    if beside_blanks or all(re.fullmatch("[A-Z]{2,5}", each) for each in spellings):
        spellings += Counter(NA=found.counts["NA"] * bool(spellings))
    times: Counter[str] = Counter()
    usual: dict[str, str] = {}
    for spelling in sorted(spellings, key=lambda each: (-spellings[each], each)):
        times[key := cells.level_key(spelling)] += spellings[spelling]
        usual.setdefault(key, spelling)
    least = max(2, MIN_LEVEL_SHARE * n_rows)
    common = sorted((key for key in times if times[key] >= least), key=lambda k: (-times[k], k))
    # Among mostly distinct values, such as names in a small table, a few repeats are chance.
    if found.has_many:
        by_chance = 5 * sum(times[key] for key in common) < filled
    else:
        by_chance = len(times) > max(MAX_LEVELS, filled / 2, 5 * max(times.values(), default=0))
    if by_chance or not common:
        return Treatment(None, "id" if len(times) == n_rows and not found.has_many else "rare")
    return Treatment("category", note, tuple(usual[key] for key in sorted(common[:MAX_LEVELS])))


def unless_id(
    number: Treatment, name: str, values: list[np.ndarray], spread: np.ndarray, n_rows: int
) -> Treatment:
    """Leave out ids and row counters. `spread` is the least, the median and the greatest value.

    `name` is "" for a column that the user asked for. `values` are given if it is an `ID_NAME`.
    """
    distinct = np.unique(np.concatenate([[], *values]))
    if (len(distinct) == n_rows > 2 or len(distinct) > MANY) and (distinct % 1 == 0).all():
        return Treatment(None, "id")
    if n_rows > 11 and (spread == spread[0] // 1 + [0, (n_rows - 1) // 2, n_rows - 1]).all():
        is_counter = _COUNTER_NAME.fullmatch(name)
        return Treatment(None, "id") if is_counter else number._replace(note="counter")
    return number


def treatment_notes(treatments: dict[str, Treatment], id_column: str | None) -> list[str]:
    notes = []
    for key, note in _NOTES.items():
        if names := [name for name, treatment in treatments.items() if treatment.note == key]:
            if key == "id" and id_column is None:
                note += " (name one as the id column to use it in answers)"
            notes.append(f"{note}: {count(len(names), 'column')}, {listed(names)}.")
    return notes
