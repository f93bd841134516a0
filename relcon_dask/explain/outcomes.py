"""Each segment's outcomes, over all of its rows, with 95% intervals."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from relcon_dask.tables.kinds import KINDS
from relcon_dask.tables.kinds.boolean import Boolean
from relcon_dask.tables.kinds.category import Category
from relcon_dask.tables.outcomes import Outcome

CONFIDENCE = 0.95
_QUANTILE = (1 + CONFIDENCE) / 2


class Measure(NamedTuple):
    """An outcome's mean or rate, or the rate of one of its levels.

    `figures` has a line for each label: the `mean` from `low` to `high`; its `difference` from that
    of all other rows, from `difference_low` to `difference_high`; and the `rows` that have a value.
    """

    heading: str
    kind: str
    overall: float
    figures: pd.DataFrame
    is_implied: bool = False  # as the commonest level is by the others
    is_percentage: bool = False  # as the table writes it

    @property
    def is_in_percent(self) -> bool:
        return self.is_percentage or KINDS[self.kind].is_share


class _Moments(NamedTuple):
    rows: np.ndarray
    mean: np.ndarray
    squares: np.ndarray  # the sum of squared deviations from the mean


def measures(outcomes: list[Outcome], labels: np.ndarray) -> list[Measure]:
    """Blanks are left out, as pandas leaves them out."""
    found = []
    for outcome in outcomes:
        column, filled = outcome.column, ~np.isnan(outcome.values)
        values, groups, size = outcome.values[filled], labels[filled] + 1, labels.max() + 2
        if outcome.kind != Category.name:
            measure = _measure(column, outcome.kind, values, groups, size)
            found.append(measure._replace(is_percentage=outcome.is_percentage))
            continue
        own = [
            _measure(
                f"{column} = {level}", Boolean.name, (values == place).astype(float), groups, size
            )
            for place, level in enumerate(outcome.levels)
        ]
        commonest = int(np.argmax([each.overall for each in own]))
        own[commonest] = own[commonest]._replace(is_implied=True)
        found += own
    return found


def _measure(heading: str, kind: str, values: np.ndarray, groups: np.ndarray, size: int) -> Measure:
    with np.errstate(divide="ignore", invalid="ignore"):  # a figure on too few rows is NaN
        own = _moments(values, groups, size)
        rest = _of_the_rest(own)
        intervals = _of_rates if KINDS[kind].is_share else _of_means
        low, high, least, most = intervals(own, rest)
    figures = {
        "mean": own.mean,
        "low": low,
        "high": high,
        "difference": own.mean - rest.mean,
        "difference_low": least,
        "difference_high": most,
        "rows": own.rows,
    }
    overall = float(values.mean()) if len(values) else np.nan
    return Measure(heading, kind, overall, pd.DataFrame(figures, np.arange(size) - 1))


def _moments(values: np.ndarray, groups: np.ndarray, size: int) -> _Moments:
    rows = np.bincount(groups, minlength=size)
    mean = np.bincount(groups, values, size) / rows
    return _Moments(rows, mean, np.bincount(groups, (values - mean[groups]) ** 2, size))


def _of_the_rest(own: _Moments) -> _Moments:
    """For each group, those of all the others together."""
    sums, total = np.nan_to_num(own.rows * own.mean), own.rows.sum()
    rows = total - own.rows
    mean = np.where(rows > 0, (sums.sum() - sums) / rows, np.nan)
    between = np.nansum(own.rows * (own.mean - sums.sum() / total) ** 2)
    from_the_rest = np.nan_to_num(own.rows * rows / total * (own.mean - mean) ** 2)
    squares = own.squares.sum() - own.squares + (between - from_the_rest).clip(0)
    return _Moments(rows, mean, squares)


def _of_means(own: _Moments, rest: _Moments) -> tuple[np.ndarray, ...]:
    """Student's interval for the mean, and Welch's for the difference."""
    here, there = (each.squares / (each.rows - 1) / each.rows for each in (own, rest))
    margin = special.stdtrit(own.rows - 1, _QUANTILE) * np.sqrt(here)
    both = here + there
    freedom = both**2 / (here**2 / (own.rows - 1) + there**2 / (rest.rows - 1))
    reach = np.where(both == 0, 0, special.stdtrit(freedom, _QUANTILE) * np.sqrt(both))
    difference = own.mean - rest.mean
    return own.mean - margin, own.mean + margin, difference - reach, difference + reach


def _of_rates(own: _Moments, rest: _Moments) -> tuple[np.ndarray, ...]:
    """Wilson's interval for the rate, and Newcombe's for the difference."""
    (low, high), (rest_low, rest_high) = _wilson(own), _wilson(rest)
    difference = own.mean - rest.mean
    least = difference - np.hypot(own.mean - low, rest_high - rest.mean)
    most = difference + np.hypot(high - own.mean, rest.mean - rest_low)
    return low, high, least, most


def _wilson(moments: _Moments) -> tuple[np.ndarray, np.ndarray]:
    rows, rate, z = moments.rows, moments.mean, special.ndtri(_QUANTILE)
    centre = (rows * rate + z**2 / 2) / (rows + z**2)
    margin = z * np.sqrt(rows * rate * (1 - rate) + z**2 / 4) / (rows + z**2)
    return np.where(rate == 0, 0, centre - margin), np.where(rate == 1, 1, centre + margin)
