"""What the model is told of the encoded columns."""

from typing import NamedTuple

import numpy as np

# What an encoded column holds:
MEASURE = 0  # an amount, a flag or a date
LEVEL = 1  # 1 if the row has one of a category's common values, and else 0
CODE = 2  # a whole number for any value of a category, or 0 for a blank; two are equal or not
ITEM = 3  # one number of an embedding
BLANK = 4  # 1 if a cell is blank. No encoding has these: the model adds them.
IGNORED = 5  # a text's hash; or whatever it holds, the analyst has said to ignore it
WORD = 6  # the code of one of a text's words or word pairs, or 0 for none

# A text's codes are whole multiples of this, which is so small that no distance notices them.
WORD_UNIT = 2.0**-80


class Layout(NamedTuple):
    origins: np.ndarray  # (columns,) the table's column behind each, ascending
    roles: np.ndarray  # (columns,)
    matters: np.ndarray  # (columns,) flags for those that the analyst has marked so

    @classmethod
    def of(cls, origins: np.ndarray, roles: np.ndarray) -> "Layout":
        return cls(origins, roles, np.zeros(len(roles), bool))

    @classmethod
    def plain(cls, width: int) -> "Layout":
        return cls.of(np.arange(width), np.full(width, MEASURE))

    def marked(self, marks: np.ndarray) -> "Layout":
        """`marks` are +1 for a column that matters, −1 for one to ignore, and else 0."""
        return Layout(self.origins, np.where(marks < 0, IGNORED, self.roles), marks > 0)

    def take(self, columns: np.ndarray) -> "Layout":
        return Layout(*(each[columns] for each in self))

    def blank_marks(self, columns: np.ndarray) -> np.ndarray:
        """What each of these columns holds for a blank."""
        return np.where(self.roles[columns] == CODE, 0, np.nan)

    def with_blanks(self, count: int) -> "Layout":
        origins = np.r_[self.origins, self.origins[-1] + 1 + np.arange(count)]
        roles = np.r_[self.roles, np.full(count, BLANK)]
        return Layout(origins, roles, np.pad(self.matters, (0, count)))
