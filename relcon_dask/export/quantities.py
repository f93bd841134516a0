"""What rules and model files ask about: encoded columns, and sums and ratios of numeric ones."""

import warnings
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.metric import dense_columns
from relcon_dask.guided.terms import find_terms
from relcon_dask.numerics.rows import Rows
from relcon_dask.tables import Encoding

_SEARCH_ROWS, _SEARCH_COLUMNS = 2000, 40


class Quantity(NamedTuple):
    """A signed sum of columns, over the `divisor` if there is one. Anything over 0 is 0."""

    columns: tuple[int, ...]
    signs: tuple[int, ...] = (1,)
    divisor: int | None = None

    @property
    def inputs(self) -> tuple[int, ...]:
        return self.columns if self.divisor is None else (*self.columns, self.divisor)


def evaluate(quantities: list[Quantity], rows: Rows) -> np.ndarray:
    """(rows, quantities). Sums go from left to right, as they do in SQL."""
    needed = sorted({column for each in quantities for column in each.inputs})
    cells = dict(zip(needed, dense_columns(rows, np.array(needed, int)).T, strict=True))
    found = np.zeros((len(quantities), rows.shape[0]))
    for total, (columns, signs, divisor) in zip(found, quantities, strict=True):
        for column, sign in zip(columns, signs, strict=True):
            total += sign * cells[column]
        if divisor is not None:
            np.divide(total, cells[divisor], out=total, where=cells[divisor] != 0)
            total[cells[divisor] == 0] = 0
    return found.T


def most_telling(rows: Rows, labels: np.ndarray, columns: np.ndarray, n: int) -> np.ndarray:
    """Up to n of these columns, ascending, by how far the labels' means lie apart."""
    if len(columns) <= n or len(np.unique(labels)) < 2:
        return columns[:n]
    from sklearn.feature_selection import f_classif  # slow to import, and only wide tables need it

    with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):  # of constant columns
        scores = np.nan_to_num(f_classif(rows[:, columns], labels)[0])
    return np.sort(columns[np.argsort(-scores, kind="stable")[:n]])


def compounds(
    encoding: Encoding, rows: Rows, labels: np.ndarray, columns: np.ndarray
) -> list[Quantity]:
    """Sums and ratios of these columns that part the labels better than the columns do alone."""
    kinds = np.array([encoding.kind(name) for name in encoding.columns])[encoding.origins[columns]]
    rows, labels = rows[:_SEARCH_ROWS], np.unique(labels[:_SEARCH_ROWS], return_inverse=True)[1]
    numeric = most_telling(rows, labels, columns[kinds == "number"], _SEARCH_COLUMNS)
    if len(numeric) < 2:
        return []
    terms, found = find_terms(dense_columns(rows, numeric), labels), []
    for signs, divisor in zip(terms.signs.T, terms.divisors, strict=True):
        used = sorted(np.flatnonzero(signs), key=lambda j: -signs[j])
        below = None if divisor < 0 else int(numeric[divisor])
        found.append(Quantity(tuple(numeric[used].tolist()), tuple(signs[used].tolist()), below))
    return found
