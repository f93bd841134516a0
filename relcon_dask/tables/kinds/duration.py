"""Lengths of time, as days."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Conventions, Kind
from relcon_dask.tables.kinds.profile import Profile

_DURATION = (
    r"^(-?\d+ days?(,? \+?\d+:\d\d:[\d.]+)?|-?\d+:\d\d(:[\d.]+)?"
    r"|-?P(\d+[WD]|(\d+D)?T([\d.]+[HMS])+))$"
)


@dataclass(frozen=True)
class Duration(Kind):
    name, expected = "duration", "a duration"

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        return pa.types.is_duration(arrow_type)

    @classmethod
    def count(cls, text: pa.Array, times: np.ndarray, found: Profile) -> None:
        found.count(times, {cls.name: ~np.isnan(cls().from_text(text, Conventions()))})

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind | None:
        """Times of day that repeat, as of shifts, are labels. So are a few terms like "30 days"."""
        are_times = all(re.fullmatch(r"\d\d?:\d\d(:\d\d)?", key) for key in found.keys)
        are_terms = found.has_few and not any(":" in key for key in found.keys)
        are_labels = are_terms or (are_times and found.repeats and not found.has_many)
        return cls() if found.counts[cls.name] >= 0.9 * found.filled and not are_labels else None

    def note(self, found: Profile) -> str:
        return "Read as durations, in days"

    def from_type(self, column: pa.Array) -> np.ndarray:
        return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        """Such as "2 days 08:00:07", "8:30" or "PT8H"."""
        chosen = cells.matches(text, _DURATION)
        full = pc.replace_substring_regex(text.filter(chosen), r"^(-?\d+:\d\d)$", r"\1:00")
        found = pd.to_timedelta(full.to_numpy(zero_copy_only=False), errors="coerce")
        return cells.spread(chosen, found.to_numpy() / np.timedelta64(1, "D"))

    @staticmethod
    def show(value: float) -> str:
        return str(pd.Timedelta(seconds=round(value * 86_400))).removeprefix("0 days ")
