"""A column as a database would have it, in the SQL that DuckDB and SQLite read alike."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass
class Spelling:
    """With no table to look at, it is taken to have the usual type."""

    name: str
    decimal: str = "."
    fill: float = 0.0  # what a blank counts as
    is_text: bool = False
    is_single: bool = False  # of float32, which some databases compare as such
    has_zone: bool = False
    # What each distinct text is read as. Stretches with nothing but plain numbers are left out.
    values: dict[str, float] = field(default_factory=dict)

    @property
    def cell(self) -> str:
        return '"' + self.name.replace('"', '""') + '"'

    @property
    def text(self) -> str:
        return f"CAST({self.cell} AS TEXT)"


def literal(value: str | float) -> str:
    if isinstance(value, str):
        return "'" + value.replace("'", "''") + "'"
    if math.isnan(value):
        return "NULL"
    text = repr(float(value) + 0.0).removesuffix(".0")
    # DuckDB reads a long literal as a decimal, and may round that differently.
    return f"{text}e0" if len(text) > 12 and "e" not in text else text


def among(cell: str, texts: Iterable[str], negated: bool = False) -> str:
    listed = sorted(map(literal, texts))
    if len(listed) == 1:
        return f"{cell} {'<>' if negated else '='} {listed[0]}"
    return f"{cell} {'NOT IN' if negated else 'IN'} ({', '.join(listed)})"
