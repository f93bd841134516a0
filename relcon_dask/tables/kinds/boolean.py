"""Yes or no."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from relcon_dask.tables import cells
from relcon_dask.tables.kinds.base import Bounds, Conventions, Kind
from relcon_dask.tables.kinds.number import Number
from relcon_dask.tables.kinds.profile import Profile
from relcon_dask.tables.kinds.spelling import Spelling

WORDS = {"true": 1, "yes": 1, "y": 1, "t": 1, "false": 0, "no": 0, "n": 0, "f": 0}


def booleans(text: pa.Array) -> np.ndarray:
    """1 for yes or true, 0 for no or false."""
    words = WORDS | {"1": 1, "0": 0, "1.0": 1, "0.0": 0}
    found = pc.index_in(cells.level_keys(text), pa.array(words))
    return cells.floats(pa.array(words.values()).take(found))


@dataclass(frozen=True)
class Boolean(Kind):
    blank_is_no: bool = False  # where the column says nothing but yes

    name, expected, is_share = "boolean", "yes or no", True

    @classmethod
    def is_type(cls, arrow_type: pa.DataType) -> bool:
        return pa.types.is_boolean(arrow_type)

    @classmethod
    def claim(cls, found: Profile, n_rows: int) -> Kind | None:
        keys = set() if found.has_many else found.keys
        in_words = bool(keys) and (keys <= {"true", "false"} or set(map(WORDS.get, keys)) == {0, 1})
        return cls() if in_words or found.counts[cls.name] == found.filled else None

    def note(self, found: Profile) -> str:
        return f"Read as 1 for yes and 0 for {'a blank' if self.blank_is_no else 'no'}"

    def read(self, column: pa.Array, conventions: Conventions) -> np.ndarray:
        if not Number.is_type(column.type):
            return super().read(column, conventions)
        values = cells.floats(column)
        return np.where((values == 0) | (values == 1), values, np.nan)

    def from_text(self, text: pa.Array, conventions: Conventions) -> np.ndarray:
        return booleans(text)

    def expand(self, slots: np.ndarray, alone: bool) -> np.ndarray:
        return np.nan_to_num(slots) if self.blank_is_no else slots

    def fills(self, medians: np.ndarray) -> list[float]:
        return [0.0] if self.blank_is_no else medians.tolist()

    def blanks(self, values: np.ndarray) -> np.ndarray:
        return values[:, 0] == 0 if self.blank_is_no else super().blanks(values)

    def as_amounts(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.blanks(values), np.nan, values[:, 0])

    def decode(self, values: np.ndarray) -> Any:
        is_yes = pd.Series(values[:, 0] > 0.5)
        return is_yes.mask(np.isnan(values[:, 0])).to_numpy()

    def can_state(self, column: Spelling) -> bool:
        return True

    def words(self, name: str, cut: Bounds) -> str:
        no = "blank" if self.blank_is_no else "no"
        return f"{name} is {'yes' if cut.low < 1 <= cut.high else no}"
