"""How far each row is from the usual ones, for sampling the far ones (sensitivity sampling)."""

from typing import NamedTuple

import numpy as np

from relcon_dask.guided.layout import ITEM, MEASURE, Layout
from relcon_dask.guided.metric import dense_columns
from relcon_dask.numerics.jit import kernel
from relcon_dask.numerics.nearest import batch, nearest_among
from relcon_dask.numerics.rows import Rows

_USUAL = 2.0  # residuals, within which a cell adds nothing to its row's sensitivity
_MOST_SENSITIVE = 1e6
_ANCHORS, _NEAREST = 64, 4  # a row's anchor is its fourth nearest, so that it is seldom a far one
_FIRST_ROWS = 1000  # that scales are taken from


class Chart(NamedTuple):
    """`offsets` of amounts, standardised; and random rows as anchors to measure the others from."""

    columns: np.ndarray
    medians: np.ndarray
    spans: np.ndarray  # of the middle nine tenths
    unit: np.ndarray  # the standard deviation of the offsets
    anchors: np.ndarray  # (anchors, columns)
    residual: np.ndarray  # (columns,) the root mean square of a row less its anchor, or a step

    @classmethod
    def of(cls, random: Rows, layout: Layout) -> "Chart | None":
        """None if no column is left. In a flag or a near constant, any rare value would be far."""
        rows = random[:_FIRST_ROWS]
        columns = np.flatnonzero(np.isin(layout.roles, (MEASURE, ITEM)))
        if not isinstance(rows, np.ndarray):
            filled = np.bincount(rows.indices, minlength=rows.shape[1])
            columns = columns[filled[columns] >= rows.shape[0] / 20]
        ordered = np.sort(dense_columns(rows, columns).T)  # blanks come last
        counts, steps = np.isfinite(ordered).sum(axis=1), np.diff(ordered)
        places = np.c_[counts // 20, counts // 2, counts - 1 - counts // 20]
        low, medians, high = np.take_along_axis(ordered, places, axis=1).T
        kept = (high > low) & ((steps > 0).sum(axis=1) > 1) & (20 * counts > rows.shape[0])
        if not kept.any():
            return None
        columns, medians, spans, steps = (a[kept] for a in (columns, medians, high - low, steps))
        z = offsets(rows, columns, medians, spans)
        unit = z.std(axis=0) / np.sqrt(counts[kept] / rows.shape[0])  # blanks have no say in it
        z /= unit
        chart = cls(columns, medians, spans, unit, z[:_ANCHORS], np.empty(0))
        residual = np.sqrt(((z - chart.anchors[chart.anchor_of(z)]) ** 2).mean(axis=0))
        step = steps.min(axis=1, where=steps > 0, initial=np.inf) / spans / unit
        return chart._replace(residual=np.maximum(residual, step).clip(0.1))

    def standardised(self, rows: Rows) -> np.ndarray:
        """(rows, columns) in float32, with 0 for a blank."""
        z = offsets(rows, self.columns, self.medians, self.spans)
        return np.divide(z, self.unit, out=z)

    def anchor_of(self, z: np.ndarray) -> np.ndarray:
        rank = min(_NEAREST, len(self.anchors))
        return nearest_among(batch(z, -1), batch(self.anchors), rank).indices[:, -1]

    def sensitivities(self, z: np.ndarray) -> np.ndarray:
        """0 for a row like its anchor; for a far one, the fourth power of how far."""
        found = np.empty(len(z))
        _excesses(z, self.anchors, self.anchor_of(z), 1 / self.residual, found)
        return np.minimum(found**2, _MOST_SENSITIVE)


def offsets(rows: Rows, columns: np.ndarray, medians: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Of some columns from their medians, in spans; and beyond one span, by the logarithm.

    Amounts scatter in proportion to their size, so a far group would be as wide as it is far.
    """
    if not isinstance(rows, np.ndarray):
        rows, columns = dense_columns(rows, columns), np.arange(len(columns))
    found = np.empty((len(rows), len(columns)), np.float32)
    _fill_offsets(np.ascontiguousarray(rows), columns, medians, 1 / spans, found)
    return found


@kernel
def _fill_offsets(
    rows: np.ndarray, columns: np.ndarray, medians: np.ndarray, scale: np.ndarray, found: np.ndarray
) -> None:
    for i in range(len(found)):
        for j in range(len(columns)):
            value = (rows[i, columns[j]] - medians[j]) * scale[j]
            if abs(value) > 1:
                value = np.copysign(1 + np.log(min(abs(value), 1e300)), value)
            found[i, j] = 0.0 if np.isnan(value) else value


@kernel
def _excesses(
    z: np.ndarray, anchors: np.ndarray, own: np.ndarray, scale: np.ndarray, found: np.ndarray
) -> None:
    for i in range(len(z)):
        total, anchor = 0.0, anchors[own[i]]
        for j in range(len(scale)):
            total += max(abs(z[i, j] - anchor[j]) * scale[j] - _USUAL, 0.0) ** 2
        found[i] = total
