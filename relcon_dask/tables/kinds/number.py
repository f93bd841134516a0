"""Amounts, as people spell them."""

import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Bounds, Conventions, Doubt, Kind, between, one_of
from relcon_dask.tables.kinds.profile import MAX_LEVELS, Profile
from relcon_dask.tables.kinds.spelling import Spelling

_WHOLE = r"\d+|[1-9]\d{0,2}(?:[G '’]\d{3})+|[1-9]\d?(?:[G]\d\d)+[G]\d{3}"  # G groups thousands
_NUMBER = {
    mark: r"(?i)^'?(?P<before>\(?(?:[$€£¥] ?)?|[+-][$€£¥] ?|(?:[$€£¥] ?)?[+-])"
    rf"(?P<digits>(?:(?:{_WHOLE.replace('G', group)})(?:[{mark}]\d*)?|[{mark}]\d+)(?:e[+-]?\d+)?"
    r"|inf(?:inity)?)(?: ?[$€£¥])?(?P<percent> *%)?(?P<after>[)-]?)$"
    for mark, group in (".,", ",.")
}
_BOUND = r"(?i)^(?:[<>]=?|[≤≥]|over|under) ?| ?(?:\+|(?:or|and) (?:more|less|over|under))$"
WITH_UNIT = r"^(?P<amount>[^\pL]*\d) ?(?P<unit>[\pL°][\pL/²³]{0,11})\.?$"
_POWERS = {3: "k K thousand", 6: "m M mn MM million", 9: "b B bn Bn billion", 12: "T tn trillion"}
_MAGNITUDES = {word: 10.0**power for power, words in _POWERS.items() for word in words.split()}
PLAIN = re.compile(r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?")
_ORNAMENTS = "$€£¥%'’ \xa0\u202f"
_MOST_EXCEPTIONS = 50  # cells of a column that SQL may have to list


def is_number(cell: str) -> bool:
    """Whether one cell is a number under either decimal mark."""
    return any(re.match(pattern, _usual_signs(cell)) for pattern in _NUMBER.values())


def _usual_signs(cell: str) -> str:
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def plain_numbers(text: pa.Array, decimal: str) -> np.ndarray | None:
    """The column, if every cell is a number with no ornament."""
    if decimal == ",":
        if not cells.all_match(text, r"^[+-]?\d*,?\d*([eE][+-]?\d+)?$"):
            return None
        text = pc.replace_substring(text, ",", ".")
    found = cells.cast(text, pa.float64())
    return None if found is None else cells.floats(found)


def numbers(text: pa.Array, decimal: str, bounds: bool = False) -> np.ndarray:
    """Such as "-1.5e3", "1 234,5", "$1,200", "(7)", "7-" or "12%". With `bounds`, "90+" is 90."""
    if (plain := plain_numbers(text, decimal)) is not None:
        return plain
    text = cells.rewrite(text, pc.invert(pc.string_is_ascii(text)), _usual_signs)
    text = pc.replace_substring_regex(text, _BOUND, "") if bounds else text
    chosen, got = cells.fields(text, _NUMBER[decimal])
    digits = pc.replace_substring_regex(got["digits"], "[ '’,.]".replace(decimal, ""), "")
    values = cells.floats(pc.replace_substring(digits, ",", "."))
    values = values / np.where(cells.flags(pc.not_equal(got["percent"], "")), 100, 1)
    signs = pc.binary_join_element_wise(got["before"], got["after"], "|")
    signs = pc.replace_substring_regex(signs, "[$€£¥ ]", "")
    factor = pc.index_in(signs, pa.array(["|", "+|", "-|", "|-", "(|)"])).fill_null(5)
    return cells.spread(chosen, values * np.array([1, 1, -1, -1, -1, np.nan])[factor.to_numpy()])


@dataclass(frozen=True)
class Number(Kind):
    unit: str | None = None  # that its cells end in
    has_magnitudes: bool = False  # such as "K" and "million"

    name, expected, is_amount = "number", "a number", True

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        return (
            pa.types.is_floating(arrow_type)
            or pa.types.is_integer(arrow_type)
            or pa.types.is_decimal(arrow_type)
        )

    @classmethod
    def count_plain(cls, text: pa.Array, found: Profile) -> bool:
        """Count a column of plain numbers with no leading zeros, if it is one."""
        for mark in ".,":
            if (values := plain_numbers(text, mark)) is None:
                continue
            filled = int(np.sum(~np.isnan(values)))
            either = rf"(?i)^[+-]?(\d+(e.*)?|[1-9]\d{{0,2}}[{mark}]\d{{3}}|nan|inf.*)$"
            if not any(pc.match_substring(part, mark).true_count for part in (text[:64], text)):
                if cells.matches(text.filter(pc.starts_with(text, "0")), r"^0\d+$").any():
                    return False
            elif cells.all_match(text, either):
                found.doubt(mark, text, cells.flags(pc.match_substring(text, mark)))
            else:
                found.counts[f"only {mark}"] += filled
            found.counts.update(filled=filled, quick=filled, number=filled)
            return True
        return False

    @classmethod
    def count(cls, text: pa.Array, times: np.ndarray, found: Profile) -> None:
        """Read the cells under each decimal mark, and see where the readings part."""
        has_unit, got = cells.fields(text, WITH_UNIT)
        has_unit &= np.isnan(numbers(text, ".", bounds=True))
        bare = pc.if_else(has_unit, pc.replace_substring_regex(text, WITH_UNIT, r"\1"), text)
        point, comma = (numbers(bare, mark) for mark in ".,")
        is_point, is_comma = ~np.isnan([point, comma])
        is_amount, unread = is_point | is_comma, bare.filter(~(is_point | is_comma))
        bound = np.zeros(len(text), bool)
        is_range = cells.matches(unread, r"^\d+ ?(-|–|to) ?\d+$")
        as_bounds = np.fmax(*(numbers(unread, mark, bounds=True) for mark in ".,"))
        bound[~is_amount] = is_range | ~np.isnan(as_bounds)
        chosen = {"number": is_amount & ~has_unit, "unit": is_amount & has_unit, "bound": bound}
        chosen |= {"only .": is_point & ~is_comma, "only ,": is_comma & ~is_point}
        chosen["measured"] = chosen["unit"] & cells.matches(text, r"\d[.,]\d|[$€£¥]")
        chosen["spaced"] = chosen["unit"] & cells.matches(text, r"\d \D")
        for sign in "$€£¥":
            if (in_it := is_amount & cells.flags(pc.match_substring(text, sign))).any():
                found.tally("currencies")[sign] += 1
                found.doubt(sign, text, in_it)
        chosen["percent"] = is_amount & cells.matches(text, "%")
        chosen["ornate"] = is_amount & cells.matches(text, r"[^\d.,eE+-]|[.,].*[.,]")
        found.count(times, chosen)
        found.tally("units").update(got["unit"].unique().to_pylist()[:MAX_LEVELS])
        found.doubt("unit", text, chosen["measured"])
        differ = is_point & is_comma & (point != comma)
        has_comma = cells.matches(text, ",")
        found.doubt(".", text, differ & ~has_comma)
        found.doubt(",", text, differ & has_comma)

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind | None:
        """Numbers among a flood of one word, such as "unknown", are still numbers."""
        counts, keys = found.counts, found.keys
        if found.has_few and counts["bound"]:
            return None
        if found.has_many:
            least = min(found.filled / 2, max(found.filled / 10, counts["digit"] / 2))
        else:
            mostly = len(keys) > MAX_LEVELS and 2 * sum(map(is_number, keys)) >= len(keys)
            least = 0 if mostly else found.filled / 2
        if counts["number"] < least:
            return None
        _refuse_currencies(found)
        return cls()

    @classmethod
    def claim_with_units(cls, found: Profile, n_rows: int) -> Kind | None:
        """Such as "$2.4 B" or "71.5 kg", but not seats such as "12B", or a few terms."""
        counts, units = found.counts, found.tally("units").keys()
        if counts["number"] + counts["unit"] < found.filled or len(found.lowest) < 8:
            return None
        is_one_scale = len(units) == 1 or units <= _MAGNITUDES.keys()
        if counts["measured"] and not is_one_scale and not found.has_few:
            raise Doubt(
                found.doubts["unit"],
                "{} is an amount, but the column has several units. Write them in one, or set its"
                " kind in column_kinds.",
            )
        is_measured = counts["measured"] or (
            not found.has_few and (counts["spaced"] or found.repeats)
        )
        if not (is_one_scale and is_measured):
            return None
        _refuse_currencies(found)
        return cls.of(found, n_rows)

    @classmethod
    def of(cls, found: Profile, n_rows: int) -> Kind:
        """A "K" that every cell has may be kelvin, unless they are money."""
        units = found.tally("units").keys()
        is_scaled = len(units) > 1 or found.counts["number"] or found.tally("currencies")
        if units and units <= _MAGNITUDES.keys() and is_scaled:
            return cls(has_magnitudes=True)
        return cls(min(units, default=None))

    @classmethod
    def decimal(cls, profiles: Mapping[str, Profile], separator: str | None) -> str | None:
        """The mark that these columns prove. Where they prove none and it matters, a `Doubt`."""
        votes = {m: sum(each.counts[f"only {m}"] for each in profiles.values()) for m in ".,"}
        if any(votes.values()):
            return max(votes, key=lambda mark: votes[mark])
        doubtful_marks = ",." if separator == ";" else ","
        for mark in doubtful_marks:
            for name, found in profiles.items():
                if mark in found.doubts:
                    cause = "the mark in {} could be a decimal mark or separate thousands."
                    raise Doubt(found.doubts[mark], f'{cause} Set decimal to "." or ",".', name)
        return None

    def note(self, found: Profile) -> str | None:
        if found.counts["bound"]:
            return 'Read as numbers, with a bound such as "90+" or "<5" as the number itself'
        if found.counts["ornate"]:
            return "Read as numbers, without currency signs or units, 5% as 0.05 and 2K as 2000"
        return None

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        if pa.types.is_duration(column.type):  # an older store has these as numbers
            return column.to_numpy(zero_copy_only=False) / np.timedelta64(1, "D")
        is_boolean = pa.types.is_boolean(column.type)
        return cells.floats(column) if is_boolean else super().read(column, conventions)

    def from_plain(self, text: pa.Array, conventions: Conventions) -> np.ndarray | None:
        return plain_numbers(text, conventions.decimal)

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        bare = numbers(text, conventions.decimal, bounds=True)
        if not (self.unit or self.has_magnitudes):
            return bare
        chosen, got = cells.fields(text, WITH_UNIT)
        scales = {self.unit: 1.0} if self.unit else _MAGNITUDES
        scale = pa.array(scales.values()).take(pc.index_in(got["unit"], pa.array(scales)))
        amounts = numbers(got["amount"], conventions.decimal) * cells.floats(scale)
        return np.fmax(bare, cells.spread(chosen, amounts))

    def can_state(self, column: Spelling) -> bool:
        is_cast = column.holds not in ("booleans", "dates")
        return is_cast and len(Cleaning.of(column).exceptions) <= _MOST_EXCEPTIONS

    def is_tidy(self, found: Profile) -> bool:
        odd = "ornate", "unit", "bound", "only ,", "marks"
        return not any(found.counts[each] for each in odd) and "," not in found.doubts

    def can_name(self, code: float) -> bool:
        return code % 1 == 0

    def values_of(self, place: int, codes: tuple[float, ...]) -> tuple[str, ...]:
        return tuple(f"{code:.0f}" for code in sorted(codes))

    def words(self, name: str, cut: Bounds) -> str:
        if cut.values:
            return one_of(name, cut)
        ends = between(cut, ("over", "at most"))
        return f"{name} is " + " but ".join(f"{sign} {_exactly(x)}" for sign, x in ends)


def _refuse_currencies(found: Profile) -> None:
    if len(signs := sorted(found.tally("currencies"))) > 1:
        cause = "{} is in another currency than some cells. Write them all in one, or set its kind."
        raise Doubt(found.doubts[signs[-1]], cause)


def _exactly(value: float) -> str:
    comma = "," if abs(value) >= 1e4 else ""  # a year has none
    return f"{value + 0.0:{comma}.15g}"


class Cleaning(NamedTuple):
    """How a database gets from a column's text to its numbers."""

    swaps: dict[str, str]  # made in this order, to strip the ornaments
    is_padded: bool  # whether spaces are then left around some numbers
    scale: int  # to divide by
    exceptions: dict[str, float]  # the cells that all this would get wrong

    @classmethod
    def of(cls, column: Spelling) -> "Cleaning":
        swaps = _swaps(column)
        is_percent = 2 * sum("%" in cell for cell in column.values) > len(column.values)
        is_padded, scale, exceptions = False, 100 if is_percent else 1, {}
        for cell, value in sorted(column.values.items()):
            bare = reduce(lambda text, swap: text.replace(*swap), swaps.items(), cell)
            if not PLAIN.fullmatch(bare.strip(" ")) or float(bare) / scale != value:
                exceptions[cell] = value if math.isfinite(value) else math.nan
            elif bare != bare.strip(" "):
                is_padded = True
        return cls(swaps, is_padded, scale, exceptions)


def _swaps(column: Spelling) -> dict[str, str]:
    amounts = [cell for cell, value in column.values.items() if math.isfinite(value)]
    seen = set("".join(cell.strip(" ") for cell in amounts))
    swaps = {mark: "" for mark in _ORNAMENTS + ",.".replace(column.decimal, "") if mark in seen}
    units = {cell.rstrip().lstrip("+-.,'0123456789 " + _ORNAMENTS) for cell in amounts} - {""}
    if len(units) == 1 and min(units).isalpha():
        swaps[min(units)] = ""
    if column.decimal == "," and "," in seen:
        swaps[","] = "."
    return swaps
