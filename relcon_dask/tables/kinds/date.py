"""Dates and moments, as days since 1970."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Bounds, Conventions, Doubt, Kind, between
from relcon_dask.tables.kinds.profile import Profile
from relcon_dask.tables.kinds.spelling import Spelling

MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_DATE = (
    r"(?i)^(?P<first>\d{1,4}|[a-z]{3,9})(?P<mark>[-/. ]) ?(?P<second>\d\d?|[a-z]{3,9})[-/., ] ?"
    r"(?P<third>\d{1,4})(?:[ T,]+(?P<h>\d\d?):(?P<m>\d\d)(?::(?P<s>\d\d(?:\.\d+)?))? ?"
    r"(?P<half>[ap]m)? ?(?:z|utc|(?P<zone_h>[+-]\d\d):?(?P<zone_m>\d\d)?)?)?$"
)
_SHORT_YEAR = r"^(?:\d\d?|\pL+)[-/. ] ?\w+[-/., ] ?(?P<year>\d\d)(?:$|[ T,])"
_ISO = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d+)?)?)?")


def is_date(cell: str) -> bool:
    """Whether one cell has the shape of a date."""
    return bool(re.match(_DATE, cell))


def dates(text: pa.Array, day_first: bool, first_year: int) -> np.ndarray:
    """A time with no zone counts as UTC. 31.01.2024 always has the day first."""
    chosen, got = cells.fields(text, _DATE)
    size = {key: pc.utf8_length(part).to_numpy() for key, part in got.items()}
    is_word = {key: cells.flags(pc.ascii_is_alpha(part)) for key, part in got.items()}
    value = {
        key: cells.floats(pc.if_else(is_word[key] | (size[key] == 0), "0", got[key]))
        for key in got.keys() - {"mark"}
    }
    for key in "first", "second":
        short = pc.ascii_lower(pc.utf8_slice_codeunits(got[key], 0, 3))
        by_name = cells.floats(pc.index_in(short, pa.array(MONTHS))) + 1
        value[key] = np.where(is_word[key], by_name, value[key])
    first, second, third = value["first"], value["second"], value["third"]
    year_first = (size["first"] == 4) & ~is_word["first"]
    dotted = cells.flags(pc.equal(got["mark"], "."))
    day_leads = is_word["second"] | (~is_word["first"] & (dotted | day_first))
    year = np.where(size["third"] == 2, first_year + (third - first_year) % 100, third)
    year = np.where(np.isin(size["third"], (2, 4)), year, 0)
    year = np.where(year_first, first, year)
    month = np.where(year_first | day_leads, second, first)
    day = np.where(year_first, third, np.where(day_leads, first, second))
    months = np.nan_to_num(12 * (year - 1970) + month - 1).astype("datetime64[M]")
    start, stop = ((months + i).astype("datetime64[D]").astype(np.int64) for i in (0, 1))
    afternoon = cells.flags(pc.starts_with(got["half"], "p", ignore_case=True))
    hour = np.where(size["half"], value["h"] % 12 + 12 * afternoon, value["h"])
    zone = 60 * value["zone_h"] + np.copysign(value["zone_m"], value["zone_h"])
    seconds = 60 * (60 * (24 * (start + day - 1) + hour) + value["m"] - zone) + value["s"]
    valid = (year > 0) & (month >= 1) & (month <= 12) & (day >= 1) & (day <= stop - start)
    valid &= (hour < 24) & (value["m"] < 60) & ~(is_word["first"] & is_word["second"])
    return cells.spread(chosen, np.where(valid, seconds / 86_400, np.nan))


def _iso(text: pa.Array) -> pa.Array | None:
    return cells.cast(text, pa.timestamp("us"), pa.timestamp("us", "UTC"))


@dataclass(frozen=True)
class Date(Kind):
    name, expected, is_cut_whole = "date", "a date", True

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        return pa.types.is_timestamp(arrow_type) or pa.types.is_date(arrow_type)

    @classmethod
    def count_plain(cls, text: pa.Array, found: Profile) -> bool:
        if _iso(text) is None:
            return False
        found.counts.update(dict.fromkeys(("filled", "quick", "date"), len(text) - text.null_count))
        return True

    @classmethod
    def count(cls, text: pa.Array, times: np.ndarray, found: Profile) -> None:
        day, month = (dates(text, day_first, 1969) for day_first in (True, False))
        is_day, is_month = ~np.isnan([day, month])
        orders = {"only day": is_day & ~is_month, "only month": is_month & ~is_day}
        found.count(times, {"date": is_day | is_month} | orders)
        found.doubt("order", text, is_day & is_month & (day != month))
        years = cells.floats(pc.struct_field(pc.extract_regex(text, _SHORT_YEAR), "year"))
        years = np.where(is_day | is_month, years, np.nan)
        found.tally("short years").update(np.unique(years[years >= 0]).tolist())
        found.doubt("century", text, (years >= 40) & (years <= 68))  # as likely past as future

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind | None:
        return cls() if 2 * found.counts["date"] >= found.filled else None

    @classmethod
    def order(cls, profiles: Mapping[str, Profile]) -> str | None:
        """Whether these columns prove that the "day" or the "month" comes first."""
        votes = {o: sum(p.counts[f"only {o}"] for p in profiles.values()) for o in ("day", "month")}
        if any(votes.values()):
            return max(votes, key=lambda order: votes[order])
        for name, found in profiles.items():
            if "order" in found.doubts:
                cause = "{} could have the day or the month first."
                remedy = "Set day_first, or write dates as YYYY-MM-DD."
                raise Doubt(found.doubts["order"], f"{cause} {remedy}", name)
        return None

    @classmethod
    def check_century(cls, name: str, found: Profile, fitted_median: float | None) -> None:
        """A column's other years, or its fitted dates, must show that 40 to 68 are after 2000."""
        years = np.sort([1969 + (year - 1969) % 100 for year in found.tally("short years")])
        if fitted_median is not None and years[-1] - (1970 + fitted_median / 365.25) < 50:
            return
        # They reach back to our time, span under a lifetime, and lie closest in these centuries.
        span = years[-1] - years[0]
        if not (years[0] < 2030 and span < 75 and np.diff(years).max() < 100 - span):
            cause = "the two-digit year in {} could be in either century."
            remedy = "Set first_year to the earliest possible, as in 1930."
            raise Doubt(found.doubts["century"], f"{cause} {remedy}", name)

    def note(self, found: Profile) -> str:
        return "Read as dates, in days since 1970"

    def from_type(self, column: pa.Array) -> np.ndarray:
        micro = column.cast(pa.timestamp("us", getattr(column.type, "tz", None)), safe=False)
        return cells.floats(micro.cast(pa.int64())) / 1e6 / 86_400

    def from_plain(self, text: pa.Array, conventions: Conventions) -> np.ndarray | None:
        return None if (found := _iso(text)) is None else self.from_type(found)

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        text = pc.replace_substring_regex(text, r"^(\d{4})(\d\d)(\d\d)$", r"\1-\2-\3")
        return dates(text, conventions.day_first, conventions.first_year)

    def as_amounts(self, values: np.ndarray) -> np.ndarray:
        """No other kind reads a date as its days."""
        return np.full(len(values), np.nan)

    def from_amounts(self, amounts: np.ndarray) -> np.ndarray:
        return np.full((1, len(amounts)), np.nan)

    def decode(self, values: np.ndarray) -> Any:
        return np.rint(values[:, 0].astype(np.float64) * 86_400).astype("datetime64[s]")

    @staticmethod
    def show(value: float) -> str:
        return str(np.datetime64(math.floor(value), "D"))

    def can_state(self, column: Spelling) -> bool:
        """Not of dates such as 31.01.2024 or 20240131, which each database reads in its own way."""
        written = (cell for cell, day in column.values.items() if not math.isnan(day))
        return not column.is_numeric and all(map(_ISO.fullmatch, written))

    def is_tidy(self, found: Profile) -> bool:
        return found.counts["quick"] == found.filled and not found.counts["marks"]

    def words(self, name: str, cut: Bounds) -> str:
        ends = between(cut, ("on or after", "before"))
        return f"{name} is " + " but ".join(f"{sign} {self.day_after(x)}" for sign, x in ends)

    @classmethod
    def day_after(cls, value: float) -> str:
        return cls.show(math.floor(value) + 1)
