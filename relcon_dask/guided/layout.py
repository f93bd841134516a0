"""What the model is told of the encoded columns."""

from typing import NamedTuple

import numpy as np

# What an encoded column holds:
MEASURE = 0  # an amount, a flag or a date
LEVEL = 1  # 1 if the row has one of a category's common values, and else 0
CODE = 2  # a whole number for any value of a category, or 0 for a blank; two are equal or not
ITEM = 3  # one number of an embedding
BLANK = 4  # 1 if a cell is blank. No encoding has these: the model adds them.


class Layout(NamedTuple):
    origins: np.ndarray  # (columns,) the table's column behind each, ascending
    roles: np.ndarray  # (columns,)

    @classmethod
    def plain(cls, width: int) -> "Layout":
        return cls(np.arange(width), np.full(width, MEASURE))

    def take(self, columns: np.ndarray) -> "Layout":
        return Layout(self.origins[columns], self.roles[columns])

    def blank_marks(self, columns: np.ndarray) -> np.ndarray:
        """What each of these columns holds for a blank."""
        return np.where(self.roles[columns] == CODE, 0, np.nan)

    def with_blanks(self, count: int) -> "Layout":
        origins = np.r_[self.origins, self.origins[-1] + 1 + np.arange(count)]
        return Layout(origins, np.r_[self.roles, np.full(count, BLANK)])
