"""The columns that tell clusters apart, judged on the run's sample of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.guided.metric import dense_columns
from relcon_dask.results import Run

_MAX_COLUMNS = 4096  # of a wider table, only this many are looked at
_NOISE = 3.0  # standard errors by which a column must set a cluster apart
_BAND_ROWS = 10  # fewer can lie close together by chance
_BAND = 0.7  # the least separation of a band


class _Band(NamedTuple):
    """A range that holds nine in ten of a cluster's rows, and the shares of rows that lie in it."""

    low: float
    high: float
    inside: float
    outside: float


class _Contrasts(NamedTuple):
    columns: np.ndarray  # (c,) the encoded columns that were looked at
    values: np.ndarray  # (rows, c)
    counts: np.ndarray  # (rows,) how many rows of the table each stands for
    labels: np.ndarray  # (rows,)
    shifts: np.ndarray  # (K, c) each cluster's mean rank less the others', from -1 to 1
    explained: np.ndarray  # (c,) the share of the ranks' variance that lies between clusters


def telling_columns(run: Run, n: int = 10) -> list[str]:
    """The n columns of the user's table that say most about a row's cluster, the best first."""
    contrasts, encoding = _contrasts(run), run.encoding
    merit = np.zeros(len(encoding.columns))
    np.maximum.at(merit, encoding.origins[contrasts.columns], contrasts.explained + 1e-9)
    if "metric" in run:  # among columns that follow the clusters, prefer those that make them
        merit *= np.sqrt(run.column_weights() + 0.1 / len(merit))
    return [encoding.columns[i] for i in np.argsort(-merit, kind="stable")[:n]]


def cluster_profiles(run: Run, n: int = 5) -> pd.DataFrame:
    """For each cluster, up to n columns that set it apart, the strongest first.

    The frame has cluster, column (such as "age" or "plan = gold"), kind, inside, outside,
    separation, low and high. `inside` and `outside` are the medians in the cluster and in all other
    rows (dates in days since 1970), or for a "boolean" or "category" the share of rows.
    `separation` is the chance that a row inside is higher than one outside, less the chance that it
    is lower. A cluster in the middle of a column is neither: its line is about lying from `low` to
    `high`, which are NaN on other lines, and gives shares of rows as for a category.
    """
    found, encoding, lines = _contrasts(run), run.encoding, []
    telling = np.argsort(-found.explained, kind="stable")[:n]
    for cluster, shifts in enumerate(found.shifts):
        inside = found.labels == cluster
        if inside.all() or not inside.any():
            continue
        error = np.sqrt((1 / inside.sum() + 1 / (~inside).sum()) / 3)
        bands, separations = _bands(found, inside, shifts, telling), shifts.copy()
        separations[list(bands)] = [band.inside - band.outside for band in bands.values()]
        order = np.argsort(-np.abs(separations), kind="stable")[:n]
        for j in order[np.abs(separations[order]) >= min(_NOISE * error, 0.9)]:
            column = found.columns[j]
            kind = encoding.kind(encoding.columns[encoding.origins[column]])
            if j in bands:
                low, high, here, others = bands[j]
            else:
                low = high = np.nan
                here, others = (
                    _typical(found.values[rows, j], found.counts[rows], kind)
                    for rows in (inside, ~inside)
                )
            name = encoding.display_names[column]
            lines.append((cluster, name, kind, here, others, separations[j], low, high))
    names = ["cluster", "column", "kind", "inside", "outside", "separation", "low", "high"]
    return pd.DataFrame(lines, columns=names)


def _bands(
    found: _Contrasts, inside: np.ndarray, shifts: np.ndarray, columns: np.ndarray
) -> dict[int, _Band]:
    """For those of `columns` in which a range describes the cluster far better than its shift."""
    bands = {}
    for j in columns if inside.sum() >= _BAND_ROWS else ():
        values, counts = found.values[:, j], found.counts
        low, high = np.quantile(
            values[inside], [0.05, 0.95], weights=counts[inside], method="inverted_cdf"
        )
        within = (low <= values) & (values <= high)
        here, others = (
            np.average(within[rows], weights=counts[rows]) for rows in (inside, ~inside)
        )
        if here - others >= max(_BAND, abs(shifts[j]) + 0.2):
            bands[j] = _Band(low, high, here, others)
    return bands


def _typical(values: np.ndarray, counts: np.ndarray, kind: str) -> float:
    if kind in ("boolean", "category"):
        return float(np.average(values, weights=counts))
    return float(np.quantile(values, 0.5, weights=counts, method="inverted_cdf"))


def _contrasts(run: Run) -> _Contrasts:
    rows, encoded = run.sample()
    columns = np.arange(encoded.shape[1])
    if len(columns) > _MAX_COLUMNS:
        use = run["metric"]["weights"].read() if "metric" in run else (encoded != 0).sum(axis=0)
        columns = np.sort(np.argsort(-np.asarray(use).ravel(), kind="stable")[:_MAX_COLUMNS])
    values, labels = dense_columns(encoded, columns), run.labels[rows]
    counts = run["sample"]["counts"].read().astype(np.float64)
    share = counts / counts.sum()
    ranks = np.column_stack([_ranks(column, share) for column in values.T]) - 0.5

    inside = np.flatnonzero(labels >= 0)
    shape = run.labels.max() + 1, len(rows)
    members = sparse.csr_array((share[inside], (labels[inside], inside)), shape)
    sizes, sums = members.sum(axis=1)[:, None], members @ ranks
    shifts = 2 * sums / np.maximum(sizes * (1 - sizes), 1e-12)
    between = (sums**2 / np.maximum(sizes, 1e-12)).sum(axis=0)
    explained = between / np.maximum(share @ ranks**2, 1e-12)
    return _Contrasts(columns, values, counts, labels, shifts.clip(-1, 1), explained)


def _ranks(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The share of rows below each value, with ties counting half."""
    level = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(level, share)
    return (np.cumsum(mass) - mass / 2)[level]
