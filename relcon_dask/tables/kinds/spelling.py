"""A column as a database would have it."""

from dataclasses import dataclass, field
from typing import Literal

# "numbers" are any others, such as float32, which some databases compare as such.
Contents = Literal[
    "unknown", "text", "integers", "doubles", "decimals", "numbers", "booleans", "dates"
]


@dataclass
class Spelling:
    """With no table to look at, it is taken to be clean, and to have the usual type."""

    heading: str  # as the source has it
    keys: tuple[str, ...] = ()  # that lead to it, if it is nested under that heading
    decimal: str = "."
    fill: float = 0.0  # what a blank counts as
    holds: Contents = "unknown"
    has_zone: bool = False
    # What each distinct text is read as. Stretches with nothing but plain numbers are left out.
    values: dict[str, float] = field(default_factory=dict)

    @property
    def is_numeric(self) -> bool:
        return self.holds in ("integers", "doubles", "decimals", "numbers")
