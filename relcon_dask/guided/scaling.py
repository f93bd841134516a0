"""The ways to put a table's columns on one scale."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.layout import ITEM, Layout
from relcon_dask.guided.metric import interpolated
from relcon_dask.numerics.nearest import exact_neighbors

_KNOTS = 33
WIDE = 128  # more columns in one unit are pixels or an embedding, and no longer count one by one


@dataclass(frozen=True)
class Scaled:
    """A sample under one scaling: values = (columns, or their logs or ranks − centre) / unit."""

    scaling: str
    knots: np.ndarray  # (columns, q) see `Metric`
    ranks: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    values: np.ndarray  # (rows, columns) float32, with far outliers drawn in and 0 for a blank


def scalings(values: np.ndarray, layout: Layout, config: Config) -> list[Scaled]:
    """The scaling that is set; or for "auto" all that differ, with the one to prefer first.

    A category's levels share a unit. So do an embedding's items, each of which then counts as a
    column on average, so that a few other columns don't outvote it.
    """
    groups, is_item = layout.origins, layout.roles == ITEM
    widths = np.bincount(groups)[groups]
    blank = np.isnan(values)
    ordered = np.sort(values.T, axis=1)  # blanks come last
    last = np.maximum((~blank).sum(axis=0) - 1, 0)
    places = np.rint(np.linspace(0, 1, _KNOTS) * last[:, None]).astype(int)
    quantiles = np.take_along_axis(ordered, places, axis=1)
    tail = np.maximum(last // 200, np.minimum(last // 20, 3))
    low, high = (ordered[np.arange(len(last)), at] for at in (tail, last - tail))
    fence = np.where(high > low, high - low, np.inf)
    tame = np.clip(values, low - fence, high + fence)
    gaps = np.diff(ordered)
    two_valued = (gaps > 0).sum(axis=1) == 1
    alone = (widths == 1) & ~two_valued
    # A step in a rare count is no farther than a change of category.
    step = gaps.min(axis=1, where=gaps > 0, initial=np.inf)
    rarity = np.ones(len(step))
    rarity[alone] = (step[alone] / 2 / (np.nanstd(tame[:, alone], axis=0) + 1e-300)).clip(1, 1e3)

    def scaled(name: str) -> Scaled:
        knots = ranks = np.empty((len(last), 0))
        if name == "ranks":
            knots, ranks = quantiles, _midranks(ordered, quantiles, last + 1)
        elif name == "logs":
            knots, ranks = _logs(tame, low)
        if knots.size:  # the others go through unchanged
            knots[~alone] = ranks[~alone] = _steps(tame[:, ~alone])
        mapped = interpolated(tame, knots, ranks)
        centre = np.nanmean(mapped, axis=0)
        centred = np.nan_to_num(mapped - centre, copy=False)
        variance = np.einsum("ij,ij->j", centred, centred) / (last + 1)
        if name == "given":
            unit = np.full(len(last), np.sqrt(variance.max()))
        else:
            # A change of category, rare or common, is as far as from one sd below to one above.
            span = np.nanmax(mapped, axis=0) - np.nanmin(mapped, axis=0)
            change = span / 2 * np.sqrt(np.minimum(widths, 2))
            whole = np.bincount(groups, variance)[groups]
            unit = np.where(two_valued, change, np.sqrt(whole) * rarity)
            unit[is_item] = np.sqrt(whole / widths)[is_item]
        unit[unit == 0] = 1.0
        return Scaled(
            scaling=name,
            knots=knots,
            ranks=ranks,
            centre=centre,
            unit=unit,
            values=(centred / unit).astype(np.float32),
        )

    if config.scaling != "auto":
        return [scaled(config.scaling)]
    given = scaled("given")
    spread = np.sqrt(np.bincount(groups, given.values.var(axis=0)))[np.unique(groups)]
    same_unit = spread.max() <= config.same_unit * np.quantile(spread, 0.5, method="lower")
    # Measurements are never all centred on 0. Principal components are, and they share a unit.
    if (np.abs(given.centre / given.unit) < given.values.std(axis=0) / 4).all():
        same_unit = True
    if is_item.any():  # an embedding's unit is its own
        same_unit = False
    # Beside flags, whole numbers are counts and codes, whose spread is no sign of what matters.
    is_flag = two_valued & (quantiles[:, -3] - quantiles[:, 2] == 1)
    widest = given.values.var(axis=0).argmax()
    if is_flag.any() and alone[widest] and (quantiles[widest] % 1 == 0).all():
        same_unit = False
    if len(spread) == 1 or (same_unit and len(spread) > WIDE):
        return [given]
    standardised, logs, ranks = map(scaled, ["standardised", "logs", "ranks"])
    plain, rivals = [standardised, given], [standardised]
    if same_unit:
        plain = rivals = [given, standardised]
    if _unevenness(logs) < config.log_gain * min(map(_unevenness, rivals)):
        return [logs, *plain, ranks]
    return [*plain, logs, ranks]


def with_flags(table: Scaled, flags: np.ndarray) -> Scaled:
    """With some more columns of 0 and 1, which have had no say in the choice of a scaling."""
    steps = np.tile(np.linspace(0, 1, table.knots.shape[1]), (flags.shape[1], 1))
    centre, unit = flags.mean(axis=0), np.full(flags.shape[1], 0.5)
    return Scaled(
        scaling=table.scaling,
        knots=np.r_[table.knots, steps],
        ranks=np.r_[table.ranks, steps],
        centre=np.r_[table.centre, centre],
        unit=np.r_[table.unit, unit],
        values=np.hstack([table.values, (flags - centre) / unit], dtype=np.float32),
    )


def _steps(values: np.ndarray) -> np.ndarray:
    return np.linspace(np.nanmin(values, axis=0), np.nanmax(values, axis=0), _KNOTS).T


def _midranks(ordered: np.ndarray, knots: np.ndarray, counts: np.ndarray) -> np.ndarray:
    sides = [
        column.searchsorted(at, "left") + column.searchsorted(at, "right")
        for column, at in zip(ordered, knots, strict=True)
    ]
    return np.array(sides) / (2 * counts[:, None])


def _logs(values: np.ndarray, floor: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Knots at equal steps of log(x − floor + c), for the c that leaves each column least skewed.

    The largest c leaves a column as good as unchanged.
    """
    above = np.maximum(values[:1000] - floor, 0).astype(np.float32)
    above = np.where(np.isnan(above), np.nanmedian(above, axis=0), above)
    offsets = np.geomspace(0.01, 100, 9)[:, None] * (above.mean(axis=0) + 1e-30)
    skews = []
    for offset in offsets.astype(np.float32):
        logs = np.log1p(above / offset)
        logs -= logs.mean(axis=0)
        squares = logs * logs
        skews.append(np.abs((squares * logs).mean(axis=0)) / (squares.mean(axis=0) ** 1.5 + 1e-30))
    c = offsets[np.argmin(np.nan_to_num(skews), axis=0), np.arange(len(floor))]
    knots = np.geomspace(c, np.nanmax(values, axis=0) - floor + c, _KNOTS) - c + floor
    return knots.T.copy(), np.tile(np.linspace(0, 1, _KNOTS), (len(floor), 1))


def _unevenness(table: Scaled) -> float:
    """The spread of the log distance to the seventh neighbour.

    Logs lower it if values scatter in proportion to their size, as amounts and counts do. They
    raise it if a column is skewed only because some segments lie far out.
    """
    apart = exact_neighbors(table.values[:1000], 7).distances
    logs = np.log(apart[:, -1] + 1e-6 * apart.max() + 1e-30) if apart.size else [0.0]
    return float(np.ptp(np.quantile(logs, [0.25, 0.9])))
