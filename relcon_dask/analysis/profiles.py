"""The columns that tell clusters apart, judged on the run's sample of rows."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.numerics.guided.metric import dense_columns
from relcon_dask.results import Run

_MAX_COLUMNS = 4096  # of a wider table, only this many are looked at
_NOISE = 3.0  # standard errors by which a column must set a cluster apart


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

    The frame has cluster, column (such as "age" or "plan = gold"), kind, inside, outside and
    separation. `inside` and `outside` are the medians in the cluster and in all other rows (dates
    in days since 1970), or for a "boolean" or "category" the share of rows. `separation` is the
    chance that a row inside is higher than one outside, less the chance that it is lower.
    """
    found, encoding, lines = _contrasts(run), run.encoding, []
    for cluster, shifts in enumerate(found.shifts):
        inside = found.labels == cluster
        if inside.all() or not inside.any():
            continue
        error = np.sqrt((1 / inside.sum() + 1 / (~inside).sum()) / 3)
        order = np.argsort(-np.abs(shifts), kind="stable")[:n]
        for j in order[np.abs(shifts[order]) >= min(_NOISE * error, 0.9)]:
            column = found.columns[j]
            kind = encoding.kind(encoding.columns[encoding.origins[column]])
            typical = [
                _typical(found.values[rows, j], found.counts[rows], kind)
                for rows in (inside, ~inside)
            ]
            lines.append((cluster, encoding.display_names[column], kind, *typical, shifts[j]))
    names = ["cluster", "column", "kind", "inside", "outside", "separation"]
    return pd.DataFrame(lines, columns=names)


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
