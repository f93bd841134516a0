"""What rules and model files ask about: encoded columns, facts about them, sums and ratios."""

import warnings
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from relcon_dask.guided.layout import CODE, MEASURE
from relcon_dask.guided.metric import dense_columns
from relcon_dask.guided.terms import find_terms
from relcon_dask.numerics.rows import Rows
from relcon_dask.tables import Encoding

FEWEST_ROWS = 5  # that a value must have, to be asked about by itself
_FEWEST_CODES = 6  # a few cuts say all there is to say of fewer whole numbers
_ORDERED = 0.8  # of an amount's information, at least so much outlasts joining its values in pairs
_MOST_FACTS = 300
_SEARCH_ROWS, _SEARCH_COLUMNS = 2000, 40


class Quantity(NamedTuple):
    """A signed sum of columns, over the `divisor` if there is one. Anything over 0 is 0.

    Or a fact, which is 1 or 0: that its column is `blank`, or has one of the codes `among`.
    """

    columns: tuple[int, ...]
    signs: tuple[int, ...] = (1,)
    divisor: int | None = None
    blank: bool = False
    among: tuple[float, ...] = ()

    @property
    def inputs(self) -> tuple[int, ...]:
        return self.columns if self.divisor is None else (*self.columns, self.divisor)


def evaluate(quantities: list[Quantity], rows: Rows, encoding: Encoding) -> np.ndarray:
    """(rows, quantities), from rows with their blanks. Sums go from left to right, as in SQL."""
    needed = sorted({column for each in quantities for column in each.inputs})
    filled = dense_columns(encoding.fill(rows), np.array(needed, int))
    cells = dict(zip(needed, filled.T, strict=True))
    found = np.zeros((len(quantities), rows.shape[0]))
    for total, (columns, signs, divisor, blank, among) in zip(found, quantities, strict=True):
        if blank:
            total[:] = blanks(encoding, rows, encoding.source(columns[0])[0])
        elif among:
            total[:] = np.isin(rows[:, columns[0]], among)
        else:
            for column, sign in zip(columns, signs, strict=True):
                total += sign * cells[column]
        if divisor is not None:
            np.divide(total, cells[divisor], out=total, where=cells[divisor] != 0)
            total[cells[divisor] == 0] = 0
    return found.T


def blanks(encoding: Encoding, rows: Rows, name: str) -> np.ndarray:
    """Flags for the rows that are blank in one of the user's columns."""
    span = encoding.spans[name]
    return encoding.kind(name).blanks(dense_columns(rows, np.arange(span.start, span.stop)))


def columns_with_blanks(encoding: Encoding, rows: Rows) -> list[str]:
    """Those of the user's in which enough rows are blank, and that say so in no other way."""
    if not isinstance(rows, np.ndarray):
        return []
    gaps = np.isnan(rows) | ((encoding.layout.roles == CODE) & (rows == 0))
    origins = np.unique(encoding.origins[gaps.sum(axis=0) >= FEWEST_ROWS])
    return [encoding.columns[origin] for origin in origins]


def _code_columns(encoding: Encoding, rows: Rows, labels: np.ndarray) -> list[int]:
    """Those of categories, and whole numbers that the labels go by in no order, as of plans."""
    roles = encoding.layout.roles
    coded = np.flatnonzero(roles == CODE).tolist()
    if not isinstance(rows, np.ndarray) or not encoding.named:
        return coded
    labels = np.unique(labels, return_inverse=True)[1]
    whole = np.flatnonzero((roles == MEASURE) & ~(rows % 1 > 0).any(axis=0))
    return coded + [j for j in whole.tolist() if _is_unordered(rows[:, j], labels)]


def _is_unordered(values: np.ndarray, labels: np.ndarray) -> bool:
    """Whether much of what the values say of the labels is lost if neighbouring ones are joined."""
    distinct, ranks = np.unique(values, return_inverse=True)
    if not _FEWEST_CODES <= len(distinct) <= len(values) / FEWEST_ROWS:
        return False
    joined = max(_information(ranks // 2, labels), _information((ranks + 1) // 2, labels))
    return max(joined, np.log(len(values))) < _ORDERED * _information(ranks, labels)


def _information(groups: np.ndarray, labels: np.ndarray) -> float:
    """The nats that the groups say of the labels, less one for each share that is fitted."""
    shape = groups.max() + 1, labels.max() + 1
    tally = np.bincount(groups * shape[1] + labels, minlength=shape[0] * shape[1]).reshape(shape)
    expected = np.outer(tally.sum(axis=1), tally.sum(axis=0)) / len(labels)
    return rel_entr(tally, expected).sum() - (np.count_nonzero(tally) - shape[1])


def codes_by_label(
    encoding: Encoding, rows: Rows, labels: np.ndarray
) -> list[tuple[int, Quantity]]:
    """For each label and each column of codes, the values whose rows mostly have that label."""
    found = []
    for column in _code_columns(encoding, rows, labels):
        tally = pd.crosstab(rows[:, column], labels)
        is_known = [encoding.source(column)[1].can_name(code) for code in tally.index]
        tally = tally[np.array(is_known) & (tally.sum(axis=1) >= FEWEST_ROWS)]
        tally = tally[2 * tally.max(axis=1) > tally.sum(axis=1)]
        for label, codes in tally.groupby(tally.idxmax(axis=1)).groups.items():
            found.append((label, Quantity((column,), among=tuple(codes))))
    return found


def facts(
    encoding: Encoding, rows: Rows, labels: np.ndarray, allowed: np.ndarray
) -> list[Quantity]:
    """What the `allowed` columns don't say once they are filled, and the labels may go by."""
    names = columns_with_blanks(encoding, rows)
    found = [Quantity((encoding.spans[name].start,), blank=True) for name in names]
    found += [quantity for _, quantity in codes_by_label(encoding, rows, labels)]
    found = [each for each in found if allowed[each.columns[0]]]
    best = most_telling(evaluate(found, rows, encoding), labels, np.arange(len(found)), _MOST_FACTS)
    return [found[i] for i in best]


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
    is_amount = np.array([encoding.source(column)[1].is_amount for column in columns], bool)
    rows = encoding.fill(rows[:_SEARCH_ROWS])
    labels = np.unique(labels[:_SEARCH_ROWS], return_inverse=True)[1]
    numeric = most_telling(rows, labels, columns[is_amount], _SEARCH_COLUMNS)
    if len(numeric) < 2:
        return []
    terms, found = find_terms(dense_columns(rows, numeric), labels), []
    for signs, divisor in zip(terms.signs.T, terms.divisors, strict=True):
        used = sorted(np.flatnonzero(signs), key=lambda j: -signs[j])
        below = None if divisor < 0 else int(numeric[divisor])
        found.append(Quantity(tuple(numeric[used].tolist()), tuple(signs[used].tolist()), below))
    return found
