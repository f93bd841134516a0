"""Labels, of any number of values. A cell's slot is a hash of its value, the same in any table."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.guided.layout import CODE, LEVEL
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Bounds, Conventions, Kind, one_of
from relcon_dask.tables.kinds.boolean import booleans
from relcon_dask.tables.kinds.number import numbers
from relcon_dask.tables.kinds.profile import MAX_LEVELS, MIN_LEVEL_SHARE, Profile
from relcon_dask.tables.kinds.spelling import Spelling

OTHER = "(other)"
# What a type adds to a value's text: 7.0, 2024-01-31 00:00:00 and 08:30:00.000000.
_PADDING = r"^(\d+)\.0+$|^([\d-]{10})[ Tt]00:00:00(?:\.0+)?$|(\d:\d\d)\.0+$"


def hashes(keys: pa.Array) -> np.ndarray:
    """48 bits for each text, as floats."""
    found = pd.util.hash_array(keys.to_numpy(zero_copy_only=False), categorize=False)
    return (found >> 16).astype(np.float64)


def _code(slots: np.ndarray) -> np.ndarray:
    """Small enough for float32."""
    return np.nan_to_num(slots % (2**24 - 1) + 1)


def _amounts(values: Any) -> np.ndarray:
    text = pa.array(values, pa.string())
    return np.fmax(booleans(text), numbers(text, "."))


def _usual_spellings(found: Profile) -> Counter[str]:
    """How often each value occurs, under its commonest spelling."""
    spellings = found.spellings.copy()
    # "NA" is a region or a country where blanks mean "no value", or beside the likes of "EU".
    beside_blanks = found.counts["blank"] and len(spellings) > 1
    if spellings and (beside_blanks or all(re.fullmatch("[A-Z]{2,5}", s) for s in spellings)):
        spellings += Counter(NA=found.counts["NA"])
    times, usual = Counter[str](), dict[str, str]()
    for spelling in sorted(spellings, key=lambda each: (-spellings[each], each)):
        plain = re.sub(_PADDING, r"\1\2\3", spelling) if ":" in spelling else spelling
        key = re.sub(_PADDING, r"\1\2\3", cells.level_key(spelling))
        times[usual.setdefault(key, plain)] += spellings[spelling]
    return times


def _blank_is_unknown(levels: Sequence[str]) -> bool:
    """It is a value of its own beside a single level such as "yes", and beside "NA"."""
    return len(levels) > 1 and "NA" not in levels


@dataclass(frozen=True)
class Category(Kind):
    levels: tuple[str, ...] = ()  # the common values, each of which has a 0/1 column
    coded: bool = False  # whether a last column has a code for any value
    others: tuple[str, ...] = ()  # the further values that repeat, unless they are many
    rest_is_blank: bool = False  # whether the rows with no level are, as beside a tick

    name, expected, is_share, needs_fill = "category", "a category", True, False

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        return pa.types.is_dictionary(arrow_type)

    @classmethod
    def claim_by_form(cls, found: Profile, n_rows: int) -> Kind | None:
        """A categorical is one whatever it holds, and so are digits with leading zeros."""
        is_code = found.counts["zeros"] and found.counts["alnum"] == found.filled
        return cls.claim(found, n_rows) if is_code or found.counts[cls.name] else None

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind:
        """Among mostly distinct values, such as names, a few repeats are chance."""
        times = _usual_spellings(found)
        kind = cls._of_values(times, found, n_rows)
        if found.has_many:
            by_chance = 5 * sum(times[level] for level in kind.levels) < found.filled
        else:
            most = max(times.values(), default=0)
            by_chance = len(times) > max(MAX_LEVELS, found.filled / 2, 5 * most)
        levels = () if by_chance else kind.levels
        if found.repeats and 2 * found.counts["long"] < found.filled:
            return replace(kind, levels=levels)
        return cls(levels)._telling_blanks(times, found, n_rows)

    @classmethod
    def of(cls, found: Profile, n_rows: int) -> "Category":
        return cls._of_values(_usual_spellings(found), found, n_rows)

    @classmethod
    def _of_values(cls, times: Counter[str], found: Profile, n_rows: int) -> "Category":
        least = max(2, MIN_LEVEL_SHARE * n_rows)
        common = sorted(times, key=lambda each: (-times[each], cells.level_key(each)))[:MAX_LEVELS]
        levels = sorted((each for each in common if times[each] >= least), key=cells.level_key)
        others = sorted(each for each in times.keys() - levels if times[each] > 1)
        coded = found.has_many or bool(others) or not levels
        kind = cls(tuple(levels), coded, () if found.has_many else tuple(others))
        return kind._telling_blanks(times, found, n_rows)

    def _telling_blanks(self, times: Counter[str], found: Profile, n_rows: int) -> "Category":
        """Where a blank is 0 in each level, as a rare value is, only a code tells the two apart."""
        filled = found.filled + (found.counts["NA"] if "NA" in self.levels else 0)
        if not self.levels or _blank_is_unknown(self.levels) or filled >= n_rows:
            return self
        if sum(times[level] for level in self.levels) < filled:
            return replace(self, coded=True)
        return replace(self, rest_is_blank=True)

    def note(self, found: Profile) -> str:
        if found.counts["zeros"] and not found.counts[self.name]:
            return "Read as categories, not numbers, because of their leading zeros"
        return "Read as categories"

    @property
    def roles(self) -> list[int]:
        return [LEVEL] * len(self.levels) + ([CODE] if self.coded else [])

    def headings(self, name: str) -> list[str]:
        code = [f"{name} (code)"] if self.coded else []
        return [f"{name} = {level}" for level in self.levels] + code

    @cached_property
    def codes(self) -> dict[float, str]:
        """The values that it can name."""
        known = *self.others, *self.levels
        return dict(zip(_code(self._slots_of(known)).tolist(), known, strict=True))

    @cached_property
    def _ignores_zeros(self) -> bool:
        """01234 and 1234 are one value, unless the column itself tells them apart."""
        known = *self.others, *self.levels
        return len({each.lstrip("0") for each in known}) == len(known)

    def _slots(self, text: pa.Array) -> np.ndarray:
        keys = pc.replace_substring_regex(cells.level_keys(text), _PADDING, r"\1\2\3")
        if self._ignores_zeros:
            keys = pc.replace_substring_regex(keys, r"^0+(\d+)$", r"\1")
        return hashes(keys)

    def _slots_of(self, values: Sequence[str]) -> np.ndarray:
        return self._slots(pa.array(values, pa.string()))

    @cached_property
    def _level_slots(self) -> np.ndarray:
        return self._slots_of(self.levels)

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        return cells.each_distinct(column, lambda text: self.from_text(text, conventions))

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        """A mark for a blank, such as "NA", may be one of its values."""
        if not (level := pc.index_in(text, pa.array([*self.levels, ""], pa.string()))).null_count:
            return np.append(self._level_slots, np.nan)[level.to_numpy()]
        slots, is_mark = self._slots(text), cells.flags(cells.without_missing(text).is_null())
        marks = [each for each in (*self.levels, *self.others) if each.lower() in cells.MISSING]
        return np.where(is_mark & ~np.isin(slots, self._slots_of(marks)), np.nan, slots)

    def n_unknown(self, slots: np.ndarray) -> int:
        if self.coded:
            return 0
        return int(np.sum(~np.isnan(slots) & ~np.isin(slots, self._level_slots)))

    def expand(self, slots: np.ndarray, alone: bool) -> np.ndarray:
        levels = slots == self._level_slots[:, None]
        # With no other column, there is nothing to guess a blank from.
        if _blank_is_unknown(self.levels) and not alone and (gaps := np.isnan(slots)).any():
            levels = np.where(gaps, np.nan, levels)
        return np.vstack([levels, _code(slots)]) if self.coded else levels

    def fills(self, medians: np.ndarray) -> list[float]:
        return [0.0] * len(self.roles)

    def blanks(self, values: np.ndarray) -> np.ndarray:
        if self.coded:
            return ~(values[:, -1] > 0) & ~(values == 1).any(axis=1)
        return values.sum(axis=1) == 0 if self.rest_is_blank else super().blanks(values)

    def as_amounts(self, values: np.ndarray) -> np.ndarray:
        return _amounts(self.decode(values))

    def from_amounts(self, amounts: np.ndarray) -> np.ndarray:
        slots = self.read(pa.array(amounts), Conventions())
        for amount, slot in zip(_amounts(self.levels), self._level_slots, strict=True):
            slots[amounts == amount] = slot
        return slots[None]

    def without_rare(self, values: np.ndarray, fewest: int) -> Kind:
        times = Counter(self.decode(values))
        levels = (each if times[each] >= fewest else f"\0{i}" for i, each in enumerate(self.levels))
        others = (each for each in self.others if times[each] >= fewest)
        return replace(self, levels=tuple(levels), others=tuple(others))

    def decode(self, values: np.ndarray) -> Any:
        found = np.array([self.codes.get(code, OTHER) for code in values[:, -1]], object)
        for level, has in zip(self.levels, values.T == 1, strict=False):
            found[has] = level
        found[self.blanks(values)] = None
        return found

    def can_state(self, column: Spelling) -> bool:
        """Not of dates, which each database writes in its own way."""
        return column.holds != "dates"

    def is_tidy(self, found: Profile) -> bool:
        return len(found.spellings) == len(found.keys) and not found.counts["padded"]

    def can_name(self, code: float) -> bool:
        return code in self.codes

    def values_of(self, place: int, codes: tuple[float, ...]) -> tuple[str, ...]:
        return tuple(sorted(self.codes[code] for code in codes)) if codes else (self.levels[place],)

    def words(self, name: str, cut: Bounds) -> str:
        return one_of(name, cut)

    def spellings(self, values: Sequence[str], column: Spelling) -> set[str]:
        """Each way in which the column writes these values."""
        wanted = set(self._slots_of(values))
        return {*values, *(text for text, slot in column.values.items() if slot in wanted)}
