"""What rules may ask of a row: how large a cell is, whether it is blank, and which value it has."""

from typing import NamedTuple

import numpy as np

from relcon_dask.guided.examples import Examples
from relcon_dask.guided.forest import split_gains
from relcon_dask.guided.layout import BLANK, CODE, IGNORED, ITEM, Layout
from relcon_dask.guided.metric import blank_flags, category_codes, dense_columns
from relcon_dask.guided.scaling import WIDE, Scaled
from relcon_dask.guided.triplets import Triplets, column_z_scores
from relcon_dask.numerics.rows import Rows

_BY_CHANCE = 8  # the lead that a column may have, of thousands, if the names are random


class ColumnEvidence(NamedTuple):
    """Answers, in the two forms by which they point to columns."""

    triplets: Triplets
    labellings: list[Examples]
    hints: Examples  # assistants' names, which can add columns to people's but displace none

    def merits(self, values: np.ndarray) -> np.ndarray:
        """For each column, a z-score for how much the answers go by it."""
        return np.maximum(column_z_scores(values, self.triplets), self.leads(values))

    def leads(self, values: np.ndarray) -> np.ndarray:
        return _leads(values, self.labellings)

    def hinted(self, values: np.ndarray) -> np.ndarray:
        """Flags for the few columns that the hints single out."""
        if not len(self.hints):
            return np.zeros(values.shape[1], bool)
        leads = _leads(values, [self.hints])
        return (leads > _BY_CHANCE) & (np.argsort(np.argsort(-leads)) < WIDE / 2)


def _leads(values: np.ndarray, labellings: list[Examples]) -> np.ndarray:
    """By how many robust deviations two cuts in a column say more than they do in most."""
    found = np.zeros(values.shape[1])
    if not values.size:
        return found
    for examples in labellings:
        gains = split_gains(np.nan_to_num(values[examples.rows]).T, examples.labels)
        gains -= np.median(gains)
        found = np.maximum(found, gains / (1.48 * np.median(np.abs(gains)) + 0.5))
    return found


def ruled_columns(
    table: Scaled, weighed: np.ndarray, layout: Layout, answers: ColumnEvidence
) -> np.ndarray:
    """Flags for the columns that rules may cut: all, or of too many, the most telling.

    One pixel makes no rule, unless the answers single it out. An embedding's item never does.
    """
    is_blank = layout.roles == BLANK
    allowed = ~np.isin(layout.roles, (ITEM, BLANK, IGNORED))
    if allowed.sum() <= WIDE:
        return allowed | is_blank
    values, hinted = table.values, allowed & answers.hinted(table.values)
    two_valued = (
        (values == values.min(axis=0)) | (values == values.max(axis=0)) | (values == 0)
    ).all(axis=0) & (np.ptp(values, axis=0) > 1e-3)
    alone = np.bincount(layout.origins)[layout.origins] == 1
    singled_out = weighed & (weighed[allowed].sum() <= WIDE)
    singled_out |= answers.leads(values) > 2 * np.sqrt(np.log(len(allowed)))
    allowed &= two_valued | singled_out | layout.matters | (alone & (table.scaling != "given"))
    order = np.lexsort([-values.var(axis=0), -answers.merits(values), ~layout.matters, ~allowed])
    allowed[order[WIDE:]] = False
    return allowed | is_blank | hinted


def blank_columns(rows: Rows, layout: Layout, answers: ColumnEvidence) -> np.ndarray:
    """An encoded column for each of the table's that has blanks; of too many, the most telling."""
    if isinstance(rows, np.ndarray):
        columns = np.flatnonzero(np.isnan(rows).any(axis=0))
    else:
        columns = np.unique(rows.indices[np.isnan(rows.data)]).astype(np.int64)
    columns = np.union1d(columns, np.flatnonzero(layout.roles == CODE))
    columns = columns[layout.roles[columns] != IGNORED]
    columns = columns[np.unique(layout.origins[columns], return_index=True)[1]]
    flags = blank_flags(rows, columns, layout.blank_marks(columns)).astype(np.float32)
    order = np.argsort(-answers.merits(flags), kind="stable")
    varied = np.ptp(flags, axis=0) > 0
    return np.sort(columns[order[varied[order]][:WIDE]])


def coded_columns(rows: Rows, layout: Layout, ruled: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The encoded columns that may hold a category, and the table's column behind each.

    A category goes by its code, or else by its levels if any is `ruled`. A `ruled` column of whole
    numbers may hold codes as well as amounts, which only the answers can tell.
    """
    is_code = layout.roles == CODE
    others = np.setdiff1d(layout.origins[ruled], layout.origins[is_code])
    columns = np.flatnonzero(is_code | np.isin(layout.origins, others))
    cells = np.nan_to_num(dense_columns(rows, columns))
    columns = columns[(cells == np.rint(cells)).all(axis=0)]
    origins = layout.origins[columns]
    values = np.sort(category_codes(rows, columns, origins), axis=0)
    borders = (np.diff(values, axis=0) > 0).sum(axis=0)
    kept = np.isin(origins, np.unique(origins)[borders > 2])  # two cuts say all of three values
    return columns[kept], origins[kept]
