"""What every kind of column does. As it stands, it reads one amount from each cell."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pyarrow as pa

from relcon_dask.guided.layout import MEASURE
from relcon_dask.tables import cells
from relcon_dask.tables.kinds.profile import Profile
from relcon_dask.tables.kinds.spelling import Spelling


class Conventions(NamedTuple):
    """How one file writes numbers and dates. It is not stored: the next file may differ."""

    decimal: str = "."
    day_first: bool = True
    first_year: int = 1969


@dataclass
class Doubt(Exception):
    """A cell that could be read in two ways."""

    cell: str
    cause: str  # with {} in the cell's place
    column: str | None = None


class Bounds(NamedTuple):
    """low < x ≤ high. If there are `values`, x is 1 for a row that has one of them, and else 0."""

    low: float
    high: float
    values: tuple[str, ...] = ()


@dataclass(frozen=True)
class Kind:
    """Cells are `read` into slots, which are kept, and `expand` into encoded columns."""

    name: ClassVar[str]
    expected: ClassVar[str]  # as in "expected a date"
    is_share: ClassVar[bool] = False  # whether rows are summed up by a share, and not a median
    is_amount: ClassVar[bool] = False  # whether it may be added to another, or ranked on a card
    is_readable: ClassVar[bool] = True  # whether its values mean something to a person
    needs_fill: ClassVar[bool] = True  # whether a plain distance has to guess at a blank
    is_cut_whole: ClassVar[bool] = False  # whether rules cut it only between whole numbers

    # Telling what a column is.

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        """Whether cells of this type are of this kind."""
        return False

    @classmethod
    def count(cls, text: pa.Array, times: np.ndarray, found: Profile) -> None:
        """Note what some distinct cells, which occur so many `times`, would be as this kind."""

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> "Kind | None":
        """The kind of a column that is plainly of this one."""
        return None

    @classmethod
    def of(cls, found: Profile, n_rows: int) -> "Kind":
        """The kind of a column that is known to be of this one."""
        return cls()

    def note(self, found: Profile) -> str | None:
        """What to tell the user of its treatment."""
        return None

    # Encoding.

    @property
    def n_slots(self) -> int:
        return 1

    @property
    def roles(self) -> list[int]:
        """Of each encoded column."""
        return [MEASURE]

    def headings(self, name: str) -> list[str]:
        """Of each encoded column."""
        return [name]

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        """(rows,) or (slots, rows), with NaN for a cell that is blank or is something else."""
        if self.is_type(column.type):
            return self.from_type(column)
        if cells.is_mixed(column.type):
            pieces = cells.pieces(column)
            return reduce(np.fmax, (Kind.read(self, each, conventions) for each in pieces))
        text = column if column.type == pa.string() else cells.as_text(column)
        if (plain := self.from_plain(text, conventions)) is None:
            text = cells.without_missing(cells.as_text(text), cells.NO_VALUE)
            plain = self.from_plain(text, conventions)
        if plain is not None:
            return plain
        return cells.each_distinct(text, lambda each: self.from_text(each, conventions))

    def from_type(self, column: pa.Array) -> np.ndarray:
        return cells.floats(column)

    def from_plain(self, text: pa.Array, conventions: Conventions) -> np.ndarray | None:
        """At Arrow's speed, if every cell is in the standard form."""
        return None

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        raise NotImplementedError

    def is_blank(self, column: pa.Array) -> np.ndarray:
        """Of cells that gave NaN, those that hold nothing else."""
        if isinstance(column, pa.ListArray | pa.LargeListArray | pa.FixedSizeListArray):
            return cells.flags(column.is_null())
        return cells.flags(cells.without_missing(cells.as_text(column), cells.NO_VALUE).is_null())

    def expand(self, slots: np.ndarray, alone: bool) -> np.ndarray:
        """(encoded columns, rows). `alone` says that the table has no other column."""
        return slots

    def n_unknown(self, slots: np.ndarray) -> int:
        """The cells that are sound, but leave no trace in the encoded columns."""
        return 0

    def fills(self, medians: np.ndarray) -> Sequence[float]:
        """What a blank in each encoded column counts as, in a plain distance."""
        return medians.tolist()

    def blanks(self, values: np.ndarray) -> np.ndarray:
        """Flags for the (rows, encoded columns) whose cell was blank."""
        return np.isnan(values).any(axis=1)

    def as_amounts(self, values: np.ndarray) -> np.ndarray:
        """(rows, encoded columns) as a number each, for a table where it has another kind."""
        return values[:, 0]

    def from_amounts(self, amounts: np.ndarray) -> np.ndarray:
        """The slots of cells that another kind has given as amounts."""
        return amounts[None]

    def without_rare(self, values: np.ndarray, fewest: int) -> "Kind":
        """With no word of its own that fewer of these rows have. It stays as wide."""
        return self

    # Showing.

    def decode(self, values: np.ndarray) -> Any:
        """(rows, encoded columns) as a column for a data frame."""
        return values[:, 0]

    @staticmethod
    def show(value: float) -> str:
        """A median, or the end of a range."""
        if 100 <= abs(value) < 1e12:
            return f"{value:,.0f}" if abs(value) >= 1e4 else f"{value:.0f}"  # a year has no comma
        return f"{value + 0.0:.3g}"

    # Stating conditions.

    def can_state(self, column: Spelling) -> bool:
        """Whether SQL can read the column as we do."""
        return False

    def is_tidy(self, found: Profile) -> bool:
        """Whether SQL could read the column without being told how its cells are spelt."""
        return True

    def can_name(self, code: float) -> bool:
        return False

    def values_of(self, place: int, codes: tuple[float, ...]) -> tuple[str, ...]:
        """`Bounds.values`, for one of its encoded columns, or for some codes in that."""
        return ()

    def joined(self, cuts: list[Bounds]) -> list[Bounds]:
        """As few as say the same. A row that has one value has no other, which goes unsaid."""
        ranges, cuts = [c for c in cuts if not c.values], [c for c in cuts if c.values]
        lacked = {value: None for cut in cuts if cut.low == -math.inf for value in cut.values}
        if not (had := [cut for cut in cuts if cut.low > -math.inf]):
            return [*ranges, cuts[0]._replace(values=tuple(lacked))] if cuts else ranges
        left = (v for v in had[0].values if v not in lacked and all(v in c.values for c in had))
        return [*ranges, had[0]._replace(values=tuple(left))]

    def words(self, name: str, cut: Bounds) -> str:
        raise NotImplementedError


def between(cut: Bounds, signs: tuple[Any, Any]) -> list[tuple[Any, float]]:
    """Each end that a cut has, with its sign."""
    ends = zip(signs, (cut.low, cut.high), strict=True)
    return [(sign, end) for sign, end in ends if math.isfinite(end)]


def one_of(name: str, cut: Bounds) -> str:
    """In words, that a row has one of the cut's values, or none of them."""
    if cut.low > -math.inf:
        return f"{name} is {' or '.join(cut.values)}"
    return f"{name} is {'neither' if len(cut.values) > 1 else 'not'} {' nor '.join(cut.values)}"
