"""The columns that tell clusters apart, judged on a sample of rows."""

import copy
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.guided.metric import dense_columns
from relcon_dask.results import Run
from relcon_dask.stages.sample import Pool
from relcon_dask.tables import Encoding

_MAX_COLUMNS = 4096  # of a wider table, only this many are looked at
_NOISE = 3.0  # standard errors by which a column must set a cluster apart
_FAINT = 0.15  # a smaller separation is not worth a line, however sure
_BAND_ROWS = 10  # fewer can lie close together by chance
_BAND = 0.7  # the least separation of a band
_SAME_FACT = 0.65  # two columns whose ranks correlate so well say one thing
_FIELDS = ["cluster", "column", "kind", "inside", "outside", "separation", "low", "high", "repeats"]


class _Band(NamedTuple):
    """A range of a column, and the shares of a cluster's rows and of the others that lie in it."""

    low: float
    high: float
    inside: float
    outside: float


class Profiler:
    """Sampled rows, ranked once, so that any labels of them can be described quickly.

    The items of an embedding mean nothing to a reader, and are left out.
    """

    def __init__(self, encoding: Encoding, pool: Pool, weights: np.ndarray | None) -> None:
        """`weights` are the metric's, if there is one."""
        self.encoding, self.rows, encoded = encoding, pool.rows, encoding.fill(pool.values)
        readable = [self.encoding.kind(name) != "embedding" for name in self.encoding.columns]
        columns = np.flatnonzero(np.array(readable)[self.encoding.origins])
        if len(columns) > _MAX_COLUMNS:
            use = (encoded != 0).sum(axis=0) if weights is None else weights
            best = np.argsort(-np.asarray(use).ravel()[columns], kind="stable")
            columns = np.sort(columns[best[:_MAX_COLUMNS]])
        self.columns, self.values = columns, dense_columns(encoded, columns)
        self.counts = pool.counts.astype(np.float64)
        self.share = self.counts / self.counts.sum()

    @classmethod
    def of(cls, run: Run) -> "Profiler":
        weights = run["metric"]["weights"].read() if "metric" in run else None
        return cls(run.encoding, run.pool(), weights)

    def among(self, kept: np.ndarray) -> "Profiler":
        """For the flagged rows alone, ranked afresh."""
        part = copy.copy(self)
        for cached in "ranks", "_variances":
            vars(part).pop(cached, None)
        part.rows, part.values, part.counts = self.rows[kept], self.values[kept], self.counts[kept]
        part.share = part.counts / part.counts.sum()
        return part

    @cached_property
    def ranks(self) -> np.ndarray:
        """(rows, columns) from −0.5 to 0.5."""
        ranks = [_ranks(column, self.share) - 0.5 for column in self.values.T]
        return np.array(ranks).reshape(self.values.shape[::-1]).T

    @cached_property
    def _variances(self) -> np.ndarray:
        return np.maximum(self.share @ self.ranks**2, 1e-12)

    def explained(self, labels: np.ndarray) -> np.ndarray:
        """For each of `columns`, the share of its ranks' variance that lies between clusters."""
        sizes, sums = self._sums(labels)
        return (sums**2 / np.maximum(sizes, 1e-12)).sum(axis=0) / self._variances

    def telling(self, labels: np.ndarray, weights: np.ndarray | None = None) -> list[str]:
        """The user's columns, the most telling first. `weights` are the metric's."""
        merit = np.zeros(len(self.encoding.columns))
        np.maximum.at(merit, self.encoding.origins[self.columns], self.explained(labels) + 1e-9)
        if (
            weights is not None
        ):  # among columns that follow the clusters, prefer those that make them
            merit *= np.sqrt(weights + 0.1 / len(merit))
        return [self.encoding.columns[i] for i in np.argsort(-merit, kind="stable")]

    def profiles(self, labels: np.ndarray, n: int = 5, only: int | None = None) -> pd.DataFrame:
        """As `cluster_profiles`, for these labels of the sampled rows, or `only` for one label."""
        sizes, sums = self._sums(labels)
        shifts = (2 * sums / np.maximum(sizes * (1 - sizes), 1e-12)).clip(-1, 1)
        telling = np.argsort(-self.explained(labels), kind="stable")[:n]
        lines = [
            (cluster, *line)
            for cluster in range(len(shifts))
            if only in (None, cluster) and 0 < (labels == cluster).sum() < len(labels)
            for line in self._profile(labels == cluster, shifts[cluster], telling, n)
        ]
        return pd.DataFrame(lines, columns=_FIELDS)

    def _sums(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's share of the rows (K, 1), and its weighted sum of ranks (K, columns)."""
        inside, shape = np.flatnonzero(labels >= 0), (labels.max() + 1, len(labels))
        members = sparse.csr_array((self.share[inside], (labels[inside], inside)), shape)
        return members.sum(axis=1)[:, None], members @ self.ranks

    def _profile(
        self, inside: np.ndarray, shifts: np.ndarray, telling: np.ndarray, n: int
    ) -> list[tuple]:
        encoding, lines = self.encoding, []
        error = np.sqrt((1 / self.counts[inside].sum() + 1 / self.counts[~inside].sum()) / 3)
        bands, separations = self._bands(inside, shifts, telling), shifts.copy()
        separations[list(bands)] = [band.inside - band.outside for band in bands.values()]
        # Of two levels that say the same, the one that the cluster has reads better.
        order = np.argsort(-np.abs(separations) - 1e-6 * (separations > 0), kind="stable")[: 6 * n]
        order = order[np.abs(separations[order]) >= np.clip(_NOISE * error, _FAINT, 0.9)]
        for j, repeats in list(self._facts(order).items())[:n]:
            kind = encoding.kind(self._source(j))
            if j in bands:
                low, high, here, others = bands[j]
            else:
                low = high = np.nan
                here, others = (
                    _typical(self.values[rows, j], self.counts[rows], kind)
                    for rows in (inside, ~inside)
                )
                if here == others and kind not in ("boolean", "category"):
                    # Equal medians, as of a column that is mostly 0, would hide the difference.
                    low, high, here, others = self._band(j, inside, here, here)
                    separations[j] = here - others
                    if abs(separations[j]) < _FAINT:
                        continue
            name = encoding.display_names[self.columns[j]]
            lines.append((name, kind, here, others, separations[j], low, high, tuple(repeats)))
        return lines

    def _facts(self, order: np.ndarray) -> dict[int, list[str]]:
        """Those of `order` that say something new, each with the user's columns that repeat it."""
        scaled = self.ranks[:, order] / np.sqrt(self._variances[order])
        alike = np.abs(scaled.T @ (scaled * self.share[:, None])) >= _SAME_FACT
        facts: dict[int, list[str]] = {}
        told = set()
        for place, j in enumerate(order.tolist()):
            if (source := self._source(j)) not in told:
                told.add(source)
                if first := [each for each in order[alike[place]].tolist() if each in facts]:
                    facts[first[0]].append(source)
                else:
                    facts[j] = []
        return facts

    def _source(self, j: int) -> str:
        return self.encoding.columns[self.encoding.origins[self.columns[j]]]

    def _bands(
        self, inside: np.ndarray, shifts: np.ndarray, columns: np.ndarray
    ) -> dict[int, _Band]:
        """For those of `columns` where a range describes the cluster far better than a shift."""
        bands = {}
        for j in columns.tolist() if inside.sum() >= _BAND_ROWS else ():
            values, counts = self.values[inside, j], self.counts[inside]
            ends = np.quantile(values, [0.05, 0.95], weights=counts, method="inverted_cdf")
            band = self._band(j, inside, *ends)
            if band.inside - band.outside >= max(_BAND, abs(shifts[j]) + 0.2):
                bands[j] = band
        return bands

    def _band(self, j: int, inside: np.ndarray, low: float, high: float) -> _Band:
        within = (low <= self.values[:, j]) & (self.values[:, j] <= high)
        shares = (np.average(within[rows], weights=self.counts[rows]) for rows in (inside, ~inside))
        return _Band(low, high, *shares)


def telling_columns(run: Run, n: int = 10) -> list[str]:
    """The n columns of the user's table that say most about a row's cluster, the best first."""
    profiler, weights = Profiler.of(run), run.column_weights() if "metric" in run else None
    return profiler.telling(run.labels[profiler.rows], weights)[:n]


def cluster_profiles(run: Run, n: int = 5) -> pd.DataFrame:
    """For each cluster, up to n columns that set it apart, the strongest first.

    The frame has cluster, column (such as "age" or "plan = gold"), kind, inside, outside,
    separation, low, high and repeats. `inside` and `outside` are the medians in the cluster and in
    all other rows (dates in days since 1970), or for a "boolean" or "category" the share of rows.
    `separation` is the chance that a row inside is higher than one outside, less the chance that it
    is lower. A cluster in the middle of a column is neither: its line is about lying from `low` to
    `high`, which are NaN on other lines, and gives shares of rows as for a category. So does a line
    whose medians are equal, with both ends at that value. `repeats` are the columns that say the
    same, and so have no line of their own.
    """
    profiler = Profiler.of(run)
    return profiler.profiles(run.labels[profiler.rows], n)


def _typical(values: np.ndarray, counts: np.ndarray, kind: str) -> float:
    if kind in ("boolean", "category"):
        return float(np.average(values, weights=counts))
    return float(np.quantile(values, 0.5, weights=counts, method="inverted_cdf"))


def _ranks(values: np.ndarray, share: np.ndarray) -> np.ndarray:
    """The share of rows below each value, with ties counting half."""
    level = np.unique(values, return_inverse=True)[1]
    mass = np.bincount(level, share)
    return (np.cumsum(mass) - mass / 2)[level]
