"""The scalings of a sample's columns that metrics start from."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics.guided.columns import screen
from relcon_dask.numerics.guided.metric import dense_columns, ranked
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

KNOTS = 33
PLAIN_COLUMNS = 3  # so few columns are coordinates: none is dropped or ranked
MOST_FOR_LOGS = 48  # columns; with more, ranks do as well
SKEWED = 0.8  # a column's skewness
FEW_VALUES = 20  # logs would pull a few small counts apart, into a cluster each
LOG_OFFSETS = np.array([0.01, 0.03, 0.1, 0.3, 1, 3])  # as shares of the column's median
EVENER = 0.85


@dataclass(frozen=True)
class Scaled:
    """A sample under one scaling: values = (columns, logs or ranks − centre) / unit."""

    scaling: str
    width: int  # of the whole table
    columns: np.ndarray
    knots: np.ndarray
    ranks: np.ndarray
    centre: np.ndarray
    unit: np.ndarray
    values: np.ndarray  # (rows, columns) float32, with far outliers drawn in

    @property
    def linear(self) -> bool:
        return not self.knots.size


def scalings(rows: Rows, answers: Answers) -> list[Scaled]:
    """The sample as given, and standardised, logged or ranked where that makes a difference."""
    columns = screen(rows, answers)
    values = dense_columns(rows, columns)
    ordered = np.sort(values.T, axis=1)
    tail = max(len(values) // 200, min(len(values) // 20, 3))
    low, high = ordered[:, tail], ordered[:, -1 - tail]
    fence = np.where(high > low, high - low, np.inf)
    tame = np.clip(values, low - fence, high + fence)
    centre = tame.mean(axis=0)
    tame -= centre
    spread = np.sqrt(np.einsum("ij,ij->j", tame, tame) / len(tame))
    spread[spread == 0] = 1.0
    no_knots = np.empty((len(columns), 0))

    def linear(name: str, unit: np.ndarray) -> Scaled:
        scaled = (tame / unit).astype(np.float32)
        return Scaled(name, rows.shape[1], columns, no_knots, no_knots, centre, unit, scaled)

    found = [linear("given", np.full(len(columns), spread.max()))]
    standard, plain = linear("standardised", spread), len(columns) <= PLAIN_COLUMNS
    if spread.max() > (10 if plain else 2) * spread.min():
        found.append(standard)
    squares = standard.values**2
    if len(columns) <= MOST_FOR_LOGS:
        skewed = (squares * standard.values).mean(axis=0) > SKEWED
        skewed &= (np.diff(ordered) > 0).sum(axis=1) > FEW_VALUES
        if skewed.mean() > 0.2:
            logs = _by_log(tame + centre, low, skewed, columns, rows.shape[1])
            found += [logs] if _unevenness(logs) < EVENER * min(map(_unevenness, found)) else []
    if not plain and np.mean((squares**2).mean(axis=0) > 6) > 0.2:  # kurtosis
        found.append(_by_rank(values, ordered, columns, rows.shape[1]))
    return found


def is_drowned(table: Scaled) -> bool:
    """Whether a few columns in large units leave most of the others no say in any distance."""
    variance = table.values.var(axis=0, dtype=np.float64)
    heard = variance.sum() ** 2 / (variance @ variance)
    return bool(heard < min(4, len(variance) / 2) and variance.max() > 100 * np.median(variance))


def discreteness(table: Scaled) -> np.ndarray:
    """For each column, 1 if it has about four values or fewer, falling to 0 if none repeats."""
    return np.minimum(4 * (table.values == np.roll(table.values, 1, axis=0)).mean(axis=0), 1)


def _by_log(
    values: np.ndarray, floor: np.ndarray, skewed: np.ndarray, columns: np.ndarray, width: int
) -> Scaled:
    """Standardised, after log(x − floor + c) of each `skewed` column, for the c that skews least.

    Knots at equal steps of that log let `ranked` compute it.
    """
    knots = np.linspace(values.min(axis=0), values.max(axis=0), KNOTS).T
    steps = np.tile(np.linspace(0, 1, KNOTS), (len(knots), 1))
    for j in np.flatnonzero(skewed):
        above = np.maximum(values[:, j] - floor[j], 0)
        offsets = np.median(above[above > 0]) * LOG_OFFSETS
        logs = np.log(above + offsets[:, None])
        logs -= logs.mean(axis=1, keepdims=True)
        c = offsets[np.abs((logs**3).mean(axis=1) / logs.std(axis=1) ** 3).argmin()]
        knots[j] = np.geomspace(c, above.max() + c, KNOTS) - c + floor[j]
    values = ranked(values, knots, steps)
    centre, unit = values.mean(axis=0), np.maximum(values.std(axis=0), 1e-3)
    scaled = np.ascontiguousarray((values - centre) / unit, np.float32)
    return Scaled("logs", width, columns, knots, steps, centre, unit, scaled)


def _unevenness(table: Scaled) -> float:
    """The spread of the log distance to the seventh neighbour.

    Logs lower it if values scatter in proportion to their size, as amounts and counts do. They
    raise it if a column is skewed only because some clusters lie far out.
    """
    apart = exact_neighbors(table.values, 7).distances[:, -1]
    return float(np.log(apart + 1e-6 * apart.max() + 1e-30).std())


def _by_rank(values: np.ndarray, ordered: np.ndarray, columns: np.ndarray, width: int) -> Scaled:
    knots = ordered[:, np.linspace(0, len(values) - 1, KNOTS).round().astype(int)]
    ranks = np.array(
        [
            column.searchsorted(at, "left") + column.searchsorted(at, "right")
            for column, at in zip(ordered, knots, strict=True)
        ]
    ) / (2 * len(values))
    values = ranked(values, knots, ranks)
    centre, spread = values.mean(axis=0), values.std(axis=0)
    unit = np.maximum(spread, 0.1)  # a rare yes/no column must not make its few rows outliers
    scaled = np.ascontiguousarray((values - centre) / unit, np.float32)
    return Scaled("ranks", width, columns, knots, ranks, centre, unit, scaled)
