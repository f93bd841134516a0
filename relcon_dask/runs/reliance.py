"""How much a finished run's model relies on each column of its table."""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.metric import (
    Metric,
    category_codes,
    completed,
    dense_columns,
    kept_cells,
    word_codes,
)
from relcon_dask.numerics.rows import unit_rows
from relcon_dask.results import Run
from relcon_dask.stages.geometry import Grouping, view_among
from relcon_dask.stages.lookup import evenly_thinned
from relcon_dask.stages.model import read_model
from relcon_dask.stages.records import read_record

_ROWS = 1000  # that are judged again for each column
_MOST_COLUMNS = 32  # with more, a few rows each first tell which of them are worth that
_FEWEST_ROWS = 16
_LEAST_LOSS = 0.02  # in chance: the weight of the metric's shares beside the losses
_CELLS = 2**21  # at a time


def column_reliance(run: Run) -> np.ndarray:
    """A share for each of `run.encoding.columns`, by Breiman's permutation importance.

    Sampled rows take a column's cells from other rows, and lose some of the chance of their own
    segments. Where columns repeat each other none is missed, so a little of the metric's own shares
    is added.
    """
    permutations, in_metric = _Permutations(run), run.metric_shares()
    columns, losses = np.unique(permutations.origins), np.zeros(len(in_metric))
    if len(columns) > _MOST_COLUMNS:
        rough = permutations.losses(
            columns, max(_ROWS * _MOST_COLUMNS // len(columns), _FEWEST_ROWS)
        )
        order = np.argsort(-rough, kind="stable")
        columns, others = np.split(columns[order], [_MOST_COLUMNS])
        # One by one their losses are mostly chance, so they share the sum.
        shares = in_metric[others] + 1e-30
        losses[others] = rough[order[_MOST_COLUMNS:]].sum() * shares / shares.sum()
    losses[columns] = permutations.losses(columns, _ROWS)
    shares = losses.clip(0) + _LEAST_LOSS * in_metric
    return (shares / shares.sum()).round(15)  # an unused column then shows as 0


class _Permutations:
    """The model, and random rows with only the encoded columns that it reads."""

    def __init__(self, run: Run) -> None:
        metric = read_record(run["metric"], Metric)
        read = np.unique(np.r_[metric.columns, metric.blanks, metric.coded, metric.worded])
        self.origins = run.encoding.origins[read]
        self.metric = replace(
            metric,
            columns=read.searchsorted(metric.columns),
            blanks=read.searchsorted(metric.blanks),
            coded=read.searchsorted(metric.coded),
            worded=read.searchsorted(metric.worded),
        )
        self.model, geometry = read_model(run["model"]), run.geometry.of(run["model"])
        self.among = evenly_thinned(geometry.points, geometry.exact)
        self.grouping = Grouping(
            geometry.fragments["fragment"].whole(), run["model"]["group"].whole()
        )

        pool = run.pool()
        drawn = np.random.default_rng(0).choice(len(pool), _ROWS, p=pool.counts / pool.counts.sum())
        rows = pool.values[drawn]
        scaled = unit_rows(rows) if run["metric"].number("cosine") else rows
        self.cells = dense_columns(scaled, read)
        self.cells[:, self.metric.worded] = dense_columns(rows, metric.worded)
        chances = self._chances(self.cells)
        self.segments, self.chances = chances.argmax(axis=1), chances.max(axis=1)

    def losses(self, columns: np.ndarray, count: int) -> np.ndarray:
        """For each of the table's `columns`, the chance that `count` rows lose on average."""
        own, others = self.cells[:count], np.roll(self.cells, 1, axis=0)[:count]
        step, found = max(_CELLS // (count * max(own.shape[1], self.model.width)), 1), []
        for start in range(0, len(columns), step):
            swapped = self.origins == columns[start : start + step, None, None]
            rows = np.where(swapped, others, own).reshape(-1, own.shape[1])
            chances = self._chances(rows).reshape(len(swapped), count, -1)
            left = chances[:, np.arange(count), self.segments[:count]]
            found.append((self.chances[:count] - left).mean(axis=1))
        return np.concatenate(found)

    def _chances(self, rows: np.ndarray) -> np.ndarray:
        metric = self.metric
        values = completed(metric, kept_cells(metric, rows))
        codes = category_codes(rows, metric.coded, metric.categories)
        words = word_codes(rows, metric.worded)
        view = view_among(self.among, self.grouping, metric, values, codes, words)
        return self.model.chances(view)
