"""Count what a column's cells could be. Counts add up over parts, in any order of the rows."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.errors import InputError
from relcon_dask.tables import cells
from relcon_dask.tables.parts import Columns, Part, arrays

MIN_LEVEL_SHARE = 0.01
MANY = 4096  # distinct values are listed up to here
# Most words can be seen at a glance to be no value of any kind.
_VALUE_START = (
    rf"(?i)^([^a-z]*\pN|[+-]?inf|over|under|\[np|array|tensor|-?PT?\d|{'|'.join(cells.MONTHS)})"
)
_SHORT_YEAR = r"^(?:\d\d?|\pL+)[-/. ] ?\w+[-/., ] ?(?P<year>\d\d)(?:$|[ T,])"


@dataclass
class Profile:
    """Of one column."""

    # Of cells: "filled", "blank", each kind that they could be, and "only ." and the like for
    # those that prove a convention. An embedding's widths are counted under the number itself.
    counts: Counter[str | int] = field(default_factory=Counter)
    # How often each value is written; of "many", just those that may fill MIN_LEVEL_SHARE.
    spellings: Counter[str] = field(default_factory=Counter)
    doubts: dict[str, tuple[int, str]] = field(default_factory=dict)  # the first row, and its cell
    short_years: set[int] = field(default_factory=set)  # of dates that give just two digits

    @cached_property
    def keys(self) -> set[str]:
        return set(map(cells.level_key, self.spellings))

    @property
    def has_many(self) -> bool:
        return bool(self.counts["many"]) or len(self.spellings) > MANY


def survey(source: Columns, names: list[str]) -> tuple[np.ndarray, dict[str, Profile]]:
    """The row at which each part starts and the last ends, and each column's profile."""

    def look(sought: dict[str, set[str] | None]) -> tuple[np.ndarray, dict[str, Profile]]:
        parts = source.map(partial(_survey_part, sought, source.name)) if sought else []
        edges, found = np.cumsum([0, *(n for n, _ in parts)]), {name: Profile() for name in sought}
        for start, (_, own) in zip(edges.tolist(), parts, strict=False):
            for whole, part in zip(found.values(), own, strict=True):
                whole.counts.update(part.counts)
                whole.spellings.update(part.spellings)
                whole.short_years |= part.short_years
                moved = {doubt: (start + row, cell) for doubt, (row, cell) in part.doubts.items()}
                whole.doubts = moved | whole.doubts
        return edges, found

    edges, found = look(dict.fromkeys(names))
    if not edges[-1]:
        raise InputError(f"{source.name} has 0 rows of data, while a minimum of 1 is required.")
    # Plain numbers in one part may be values of a category, going by the other parts.
    mixed = [name for name, p in found.items() if 0 < p.counts["quick"] < p.counts["filled"]]
    found |= look({name: set() for name in mixed})[1]
    # A value that is common in one part must be counted in all.
    found |= look({name: p.keys for name, p in found.items() if p.counts["many"] and p.keys})[1]
    return edges, found


def _survey_part(
    sought: dict[str, set[str] | None], table: str, part: Part
) -> tuple[int, list[Profile]]:
    profiles = []
    for (name, keys), column in zip(sought.items(), arrays(part, list(sought)), strict=True):
        with cells.readable(column, name, table):
            profiles.append(_profile(column, keys))
    return len(column), profiles


def _quick(kind: str, filled: int) -> Profile:
    return Profile(Counter(dict.fromkeys(("filled", "quick", kind), filled)))


def _profile(column: pa.Array, sought: set[str] | None) -> Profile:
    """With nothing `sought`, a type or plain numbers or dates settle it, and count as "quick"."""
    kind, quickly = cells.type_kind(column), sought is None
    if column.null_count == len(column):
        return Profile(Counter({"blank": len(column)}))
    if kind == "embedding":
        widths = Counter(filter(None, pc.list_value_length(column).to_pylist()))
        return Profile(_quick(kind, widths.total()).counts + widths)
    if quickly and kind and kind != "category":
        return _quick(kind, int(np.sum(~np.isnan(cells.floats(column)))))
    if quickly and column.type == pa.string() and (plain := _plain(column)):
        return plain
    text = column if column.type == pa.string() else cells.as_text(column)
    written, times = text.value_counts().flatten()
    trimmed, found, times = cells.as_text(written).fill_null(""), Profile(), times.to_numpy()
    for name, cell in ("blank", ""), ("NA", "NA"):
        found.counts[name] = int(times[cells.flags(pc.equal(trimmed, cell))].sum())
    filled = cells.flags(cells.without_missing(trimmed).is_valid())
    distinct, times = trimmed.filter(filled), times[filled]
    if quickly and kind is None and len(distinct) and _plain(distinct):
        return _plain(cells.without_missing(cells.as_text(text))) or found
    found.counts.update(
        filled=int(times.sum()),
        category=int(kind == "category"),
        many=int(len(distinct) > MANY or distinct.nbytes > 1000 * MANY),
    )
    short = pc.binary_length(distinct).to_numpy() <= max([200, *(4 * len(k) for k in sought or [])])
    seen, often = distinct, times
    if found.counts["many"]:
        seen, often = distinct.filter(short | (times > 1)), times[short | (times > 1)]
        keys = cells.level_keys(seen)
        which = keys.dictionary_encode().indices.to_numpy()
        common = (np.bincount(which, often) >= max(2, MIN_LEVEL_SHARE * len(text)))[which]
        common |= cells.flags(pc.is_in(keys, pa.array(sought or [], pa.string())))
        seen, often = seen.filter(common), often[common]
    for cell, n in zip(seen.to_pylist(), often.tolist(), strict=True):
        found.spellings[cells.tidy(cell)] += n
    likely = cells.matches(distinct, _VALUE_START)
    if likely.any():
        widths = (
            pc.list_value_length(cells.vectors(distinct.filter(likely))).fill_null(0).to_numpy()
        )
        found.counts.update(
            {int(w): int(times[likely][widths == w].sum()) for w in np.unique(widths) if w}
        )
        _count_values(text, distinct.filter(likely & short), times[likely & short], found)
    for name, pattern in ("digit", r"\d"), ("alnum", r"^[\pL\pN]+$"), ("point", r"\."):
        found.counts[name] = int(times[cells.matches(distinct, pattern)].sum())
    return found


def _plain(text: pa.Array) -> Profile | None:
    for mark in ".,":
        if (values := cells.plain_numbers(text, mark)) is None:
            continue
        found = _quick("number", filled := int(np.sum(~np.isnan(values))))
        if not any(pc.match_substring(part, mark).true_count for part in (text[:64], text)):
            zeros = pc.match_substring_regex(text.filter(pc.starts_with(text, "0")), r"^0\d+$")
            return None if zeros.true_count else found
        either = rf"(?i)^[+-]?(\d+(e.*)?|[1-9]\d{{0,2}}[{mark}]\d{{3}}|nan|inf.*)$"
        if not cells.all_match(text, either):
            found.counts[f"only {mark}"] = filled
        else:
            row = pc.index(pc.match_substring(text, mark), True).as_py()
            found.doubts[mark] = row, text[row].as_py()
        return found
    return None if cells.plain_dates(text) is None else _quick("date", len(text.drop_null()))


def _count_values(text: pa.Array, distinct: pa.Array, times: np.ndarray, found: Profile) -> None:
    """Read the distinct cells under each convention, and see where the readings part."""
    point, comma = (cells.numbers(distinct, mark) for mark in ".,")
    day, month = (cells.dates(distinct, first, 1969) for first in (True, False))
    is_point, is_comma, is_day, is_month = ~np.isnan([point, comma, day, month])
    rest = distinct.filter(unread := ~(is_point | is_comma | is_day | is_month))
    bound = ~np.isnan(np.fmax(*(cells.numbers(rest, mark, bounds=True) for mark in ".,")))
    bound |= cells.matches(rest, r"^\d+ ?(-|–|to) ?\d+$")
    found.counts["bound"] = int(times[unread][bound].sum())
    for name, chosen in {
        "number": is_point | is_comma,
        "only .": is_point & ~is_comma,
        "only ,": is_comma & ~is_point,
        "date": is_day | is_month,
        "only day": is_day & ~is_month,
        "only month": is_month & ~is_day,
        "duration": ~np.isnan(cells.durations(distinct)),
        "code": cells.matches(distinct, r"^0\d+$"),
    }.items():
        found.counts[name] = int(times[chosen].sum())
    has_comma, differ = cells.flags(pc.match_substring(distinct, ",")), is_point & is_comma
    years = cells.floats(pc.struct_field(pc.extract_regex(distinct, _SHORT_YEAR), "year"))
    is_short = (is_day | is_month) & ~np.isnan(years)
    found.short_years = set(np.unique(years[is_short]).astype(int).tolist())
    for doubt, chosen in {
        ".": differ & (point != comma) & ~has_comma,
        ",": differ & (point != comma) & has_comma,
        "order": is_day & is_month & (day != month),
        "century": is_short & (years >= 40) & (years <= 68),  # as likely past as future
    }.items():
        if chosen.any():
            cell = distinct[int(chosen.argmax())]
            found.doubts[doubt] = pc.index(cells.as_text(text), cell).as_py(), cell.as_py()
