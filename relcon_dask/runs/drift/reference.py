"""What the fitted rows were like: for each column, the shares of them that had a few traits.

`Reference` holds no row, and nothing that rests on fewer than five. Its fields are part of the
model file's format.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relcon_dask.guided.layout import ITEM, LEVEL, MEASURE
from relcon_dask.guided.metric import dense_columns
from relcon_dask.guided.outliers import FEWEST_ROWS
from relcon_dask.guided.sample import SAMPLE_ROWS
from relcon_dask.numerics.rows import Rows
from relcon_dask.results import Run
from relcon_dask.stages.repeats import MOST_REPEATED
from relcon_dask.tables import Encoding
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.kinds.date import Date

QUANTILES = np.array([0.01, 0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99])
MEDIAN = len(QUANTILES) // 2
_SPARSE_COLUMNS = 2000  # the most used
_STEP = 256  # columns at a time
_MOST_ROWS = 100_000  # more would add nothing to a test


@dataclass(frozen=True)
class Reference:
    n_rows: np.ndarray  # () as many independent rows as its shares are worth
    is_filled: np.ndarray  # () whether the sample's blanks had been filled in
    columns: np.ndarray  # encoded ones: amounts, flags, levels and the items of embeddings
    cuts: np.ndarray  # (columns, quantiles)
    below: np.ndarray  # (columns, quantiles) shares of the cells that are not blank
    above: np.ndarray
    origins: np.ndarray  # the user's columns that are watched, ascending
    blank: np.ndarray  # (origins,) shares of the rows
    strange: np.ndarray  # (origins,) the share of a category's cells whose value has no name
    rare: np.ndarray  # (origins,) of those whose value has one, but might well have had none


class Shares(NamedTuple):
    """Of some rows. They are as in `Reference`."""

    below: np.ndarray
    above: np.ndarray
    blank: np.ndarray
    strange: np.ndarray


def reference_of(run: Run, encoding: Encoding) -> Reference:
    """From the run's sample. `encoding` is the run's own, or that of its model file."""
    pool, has_own_rows = run.unfilled_pool().random(), "unfilled_rows" in run["sample"]
    weights = pool.counts.astype(np.float64)
    is_whole = len(pool) < SAMPLE_ROWS and pool.counts.sum() >= run.n_rows
    n_rows = weights.sum() if has_own_rows or is_whole else _effective_rows(weights)
    is_filled = run.hides_blanks(pool)
    rows = encoding.fill(pool.values) if is_filled else pool.values

    columns, origins = _watched(encoding, run.ignored, rows, pool.counts)
    copies = np.rint(weights / weights.sum() * SAMPLE_ROWS).clip(1, pool.counts).astype(int)
    cuts = _cuts(encoding, rows, columns, copies)
    shares = shares_of(encoding, rows, weights, columns, cuts, origins)
    counted = shares_of(encoding, rows, pool.counts, columns, cuts, origins)
    n_cells = pool.counts.sum() * (1 - counted.blank)
    n_in_column = n_cells[origins.searchsorted(encoding.origins[columns]), None]
    is_few = n_in_column < FEWEST_ROWS
    rare = [_rare(encoding, encoding.columns[j], rows, weights, pool.counts) for j in origins]
    return Reference(
        n_rows=np.array(min(n_rows, _MOST_ROWS), np.float64),
        is_filled=np.array(is_filled),
        columns=columns,
        cuts=np.where(is_few, 0, cuts),
        below=_of_enough(shares.below, counted.below, n_in_column),
        above=_of_enough(shares.above, counted.above, n_in_column),
        origins=origins,
        blank=_of_enough(shares.blank, counted.blank, pool.counts.sum()),
        strange=_of_enough(shares.strange, counted.strange, n_cells),
        rare=np.array(rare, np.float32),
    )


def shares_of(
    encoding: Encoding,
    rows: Rows,
    weights: np.ndarray,
    columns: np.ndarray,
    cuts: np.ndarray,
    origins: np.ndarray,
) -> Shares:
    """A share of no cells is 0."""
    weights, total = weights.astype(np.float64), weights.sum()
    below, above, margins = np.zeros(cuts.shape), np.zeros(cuts.shape), margins_of(cuts)
    blank, strange = np.zeros(len(origins)), np.zeros(len(origins))
    for start in range(0, len(columns), _STEP):
        own = slice(start, start + _STEP)
        cells = cells_of(encoding, rows, columns[own])
        blank[origins.searchsorted(encoding.origins[columns[own]])] = weights @ np.isnan(cells)
        filled = np.maximum(weights @ ~np.isnan(cells), 1e-30)
        for k in range(cuts.shape[1]):
            below[own, k] = weights @ (cells < cuts[own, k] - margins[own, k]) / filled
            above[own, k] = weights @ (cells > cuts[own, k] + margins[own, k]) / filled
    for place, origin in enumerate(origins if encoding.kinds else ()):
        if (name := encoding.columns[origin]) not in encoding.kinds:
            continue
        kind, cells = encoding.kinds[name], encoded_cells(encoding, rows, name)
        is_blank = kind.blanks(cells)
        blank[place] = weights @ is_blank
        if isinstance(kind, Category) and not is_blank.all():
            known = np.isin(np.arange(len(kind.levels)) + encoding.spans[name].start, columns)
            is_strange = are_nameless(kind, cells, known)
            strange[place] = np.average(is_strange[~is_blank], weights=weights[~is_blank])
    return Shares(below, above, blank / total, strange)


def margins_of(cuts: np.ndarray) -> np.ndarray:
    """A cell that is this near a cut is on neither side, so that rounding a value is no change."""
    with np.errstate(over="ignore"):
        spread = np.nan_to_num(cuts[:, QUANTILES == 0.95] - cuts[:, QUANTILES == 0.05])
    return np.where(spread > 0, 1e-3 * spread, 1e-6 * np.abs(cuts))


def encoded_cells(encoding: Encoding, rows: Rows, name: str) -> np.ndarray:
    """(rows, encoded columns) of one of the user's columns."""
    span = encoding.spans[name]
    return rows[:, span] if isinstance(rows, np.ndarray) else rows[:, span].toarray()


def cells_of(encoding: Encoding, rows: Rows, columns: np.ndarray) -> np.ndarray:
    """Some encoded columns, with NaN for a blank, however its kind writes one."""
    cells, origins = dense_columns(rows, columns), encoding.origins[columns]
    for origin in np.unique(origins):
        if (name := encoding.columns[origin]) in encoding.kinds:
            is_blank = encoding.kinds[name].blanks(encoded_cells(encoding, rows, name))
            cells[np.ix_(is_blank, origins == origin)] = np.nan
    return cells


def are_nameless(kind: Category, cells: np.ndarray, levels: np.ndarray | slice) -> np.ndarray:
    """Flags for the rows that have none of these `levels`, and no code that the kind can name."""
    found = ~(cells[:, : len(kind.levels)][:, levels] == 1).any(axis=1)
    return found & ~np.isin(cells[:, -1], list(kind.codes)) if kind.coded else found


def _effective_rows(weights: np.ndarray) -> float:
    """Kish's size of a sample of distinct rows. Its last ones may not be there by chance."""
    drawn = weights[: SAMPLE_ROWS - MOST_REPEATED]
    return drawn.sum() ** 2 / (drawn @ drawn)


def _watched(
    encoding: Encoding, ignored: list[str], rows: Rows, counts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`Reference.columns` and `origins`. Dates always move on, so only their blanks count."""
    dates = [name for name, kind in encoding.kinds.items() if isinstance(kind, Date)]
    roles, heeded = encoding.layout.roles, encoding.apart_from(ignored)
    if not isinstance(rows, np.ndarray):
        used = np.bincount(rows.indices, minlength=encoding.width) * heeded
        heeded[np.argsort(-used, kind="stable")[_SPARSE_COLUMNS:]] = False
    compared = heeded & np.isin(roles, (MEASURE, LEVEL, ITEM)) & encoding.apart_from(dates)
    levels = np.flatnonzero(roles == LEVEL)
    compared[levels] &= counts @ (dense_columns(rows, levels) == 1) >= FEWEST_ROWS
    return np.flatnonzero(compared), np.unique(encoding.origins[heeded])


def _cuts(encoding: Encoding, rows: Rows, columns: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """Each is the mean of five cells near a quantile, and leaves out the four at either end.

    Two cuts share all of their cells or none, or else their difference would tell of single ones.
    """
    cuts = np.zeros((len(columns), len(QUANTILES)))
    for start in range(0, len(columns), _STEP):
        cells = cells_of(encoding, rows, columns[start : start + _STEP])
        ordered = np.sort(np.repeat(cells.T, copies, axis=1))  # blanks come last
        n_cells = np.sum(~np.isnan(ordered), axis=1, keepdims=True)
        ends = np.clip((n_cells - FEWEST_ROWS) // 2, 0, FEWEST_ROWS - 1)
        n_fives = (n_cells - 2 * ends) // FEWEST_ROWS
        firsts = ends + FEWEST_ROWS * (QUANTILES * n_fives).astype(int)
        places = (np.minimum(firsts + i, ordered.shape[1] - 1) for i in range(FEWEST_ROWS))
        fives = np.array([np.take_along_axis(ordered, each, axis=1) for each in places])
        means = (fives / FEWEST_ROWS).sum(axis=0).clip(fives[0], fives[-1])
        cuts[start : start + _STEP] = np.nan_to_num(means)
    is_share = [encoding.source(column)[1].is_share for column in columns]
    cuts[np.array(is_share, bool)] = 0.5
    return cuts


def _rare(
    encoding: Encoding, name: str, rows: Rows, weights: np.ndarray, counts: np.ndarray
) -> float:
    """A value has a name because it repeated. With one row less, these might not have.

    So more of the new rows than of the fitted ones are to be expected to have none (Good, 1953).
    """
    if not isinstance(kind := encoding.kind(name), Category):
        return 0.0
    cells = encoded_cells(encoding, rows, name)
    level = (cells[:, : len(kind.levels)] == 1) @ np.arange(1, len(kind.levels) + 1)
    value = np.unique(np.where(level > 0, -level, cells[:, -1]), return_inverse=True)[1]
    is_rare = np.bincount(value, counts)[value] <= FEWEST_ROWS
    is_rare &= ~are_nameless(kind, cells, slice(None))
    if counts @ is_rare < FEWEST_ROWS:
        return 0.0
    return min(1.0, (weights @ is_rare) / (weights @ ~kind.blanks(cells)))


def _of_enough(shares: np.ndarray, counted: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """With none for a share of under five rows, and all for one that lacks under five."""
    having, lacking = np.rint(counted * n_rows), np.rint((1 - counted) * n_rows)
    shares = np.where(lacking < FEWEST_ROWS, 1, shares)
    return np.where(having < FEWEST_ROWS, 0, shares.clip(0, 1)).astype(np.float32)
