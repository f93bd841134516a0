"""What the model is told of the encoded columns."""

from typing import NamedTuple

import numpy as np

# What an encoded column holds:
MEASURE = 0  # an amount, a flag or a date
LEVEL = 1  # 1 if the row has one of a category's common values, and else 0
CODE = 2  # a whole number for any value of a category, or 0 for a blank; two are equal or not
ITEM = 3  # one number of an embedding


class Layout(NamedTuple):
    origins: np.ndarray  # (columns,) the table's column behind each, ascending
    roles: np.ndarray  # (columns,)

    @classmethod
    def plain(cls, width: int) -> "Layout":
        return cls(np.arange(width), np.full(width, MEASURE))

    def take(self, columns: np.ndarray) -> "Layout":
        return Layout(self.origins[columns], self.roles[columns])
