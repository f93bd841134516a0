"""Clusters for new rows, from a stored run alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.analysis import format1
from relcon_dask.guided.metric import Metric, dense_columns
from relcon_dask.guided.outliers import ISOLATED, isolation
from relcon_dask.guided.sample import VOTERS
from relcon_dask.inputs import Table
from relcon_dask.numerics.rows import Rows, row_hashes
from relcon_dask.plan import read_rows
from relcon_dask.results import Run, label_table
from relcon_dask.runtime import Runtime
from relcon_dask.stages import metric, points
from relcon_dask.stages.labels import Assignment, Labeller, final_labels, labeller
from relcon_dask.stages.lookup import Lookup, fresh_cells
from relcon_dask.stages.records import read_record
from relcon_dask.store import Stage, cache

_USUAL_POINTS = 1000


class Prediction(NamedTuple):
    labels: np.ndarray
    strengths: np.ndarray | None  # guided only
    unusual: np.ndarray  # whether each row is unlike any cluster


def predict(run: Run, table: Table) -> Prediction:
    """Label a table that was opened with the run's encoding. A fitted row keeps its label."""
    with run.runtime() as runtime, runtime.span("predict"):
        run = Run(run.store.with_cache(runtime.resources().memory // 4), run.record)
        guided = "metric" in run
        label = _guided(run) if guided else _paper(run, runtime)
        blanks = guided and metric.takes_blanks(run["metric"])
        blocks = table.blocks(read_rows(table.n_columns, table.is_sparse), fill=not blanks)
        parts = runtime.map("predict", label, [(b.data,) for b in blocks], lambda: None)
        if "model" in run:
            fitted, first_row = run["labels"]["hash"].read(), np.arange(len(run.labels))
        else:  # these know their rows by the points that they became
            shares = runtime.sweep("predict", _hashes, run["points"]["x"].pieces, run["points"])
            fitted, first_row = np.concatenate(shares), run["points"]["first_row"].read()
        runtime.everywhere(cache.release, run.store.share.run)
    hashes, found, strengths, unusual = map(np.concatenate, zip(*parts, strict=True))
    if guided:
        assigned, numbers = Assignment(found, strengths, unusual), run["labels"]["numbers"].read()
        labels = final_labels(assigned, numbers, run.settings.outliers)
    else:
        labels = run.labels[first_row[found]]

    # The fit also knew a row's answers and its neighbours under D̃, so its verdict stands.
    order = np.argsort(fitted)
    twin = order[np.minimum(np.searchsorted(fitted, hashes, sorter=order), len(order) - 1)]
    known = fitted[twin] == hashes
    labels[known] = run.labels[first_row[twin[known]]]
    if run.strengths is None:
        return Prediction(labels, None, unusual)
    strengths[known] = run.strengths[first_row[twin[known]]]
    return Prediction(labels, strengths, labels < 0 if run.settings.outliers else unusual)


def prediction_table(run: Run, table: Table) -> pd.DataFrame:
    """One line per row: its id or number, cluster, strength (if guided) and `unusual`."""
    labels, strengths, unusual = predict(run, table)
    frame = label_table(run.encoding.id_column, table.ids, labels, strengths)
    return run.with_names(frame.assign(unusual=unusual))


def _hashes(blocks: range, stage: Stage) -> np.ndarray:
    return np.concatenate([row_hashes(stage["x"].block(block))[:, 0] for block in blocks])


def _guided(run: Run) -> Callable[[Rows], tuple[np.ndarray, ...]]:
    return partial(_by_last_pass, labeller(run.geometry, run.model, run.settings.search == "exact"))


def _by_last_pass(label: Labeller, rows: Rows) -> tuple[np.ndarray, ...]:
    """The pass that labelled the fitted rows, with the nearest of them as neighbours."""
    learned = label.geometry.metric
    if label.model.name == "model":
        hashes, found = row_hashes(rows), label(rows)
    else:
        x = metric.transform(learned)(rows)
        hashes, found = (
            row_hashes(x),
            format1.assign(x, label.geometry.fragments, label.model, label.lookup),
        )
    off = _off_the_scale(read_record(learned, Metric), rows)
    off &= not learned.number("cosine")  # the knots are then those of unit rows
    return hashes[:, 0], found.segments, found.strengths * ~off, found.outliers | off


def _off_the_scale(learned: Metric, rows: Rows) -> np.ndarray:
    """Ranks and logs stop at the sample's ends, which hides a row far beyond in many columns."""
    if not learned.knots.size:
        return np.zeros(rows.shape[0], bool)
    low, high = learned.knots[:, [0, -1]].T
    step = max(2**21 // len(low), 1)
    parts = (
        dense_columns(rows[start : start + step], learned.columns)
        for start in range(0, rows.shape[0], step)
    )
    beyond = [(np.abs(part - (low + high) / 2) > 3 * (high - low)).mean(axis=1) for part in parts]
    return np.concatenate(beyond) > 0.25


def _paper(run: Run, runtime: Runtime) -> Callable[[Rows], tuple[np.ndarray, ...]]:
    """A row is unusual if it is thrice as isolated as nine in ten of the fitted points."""
    x, lookup = run["points"]["x"], fresh_cells(runtime, run["points"])
    chosen = np.random.default_rng(0).permutation(x.shape[0])[:_USUAL_POINTS]
    usual = isolation(lookup.nearest(x.take(chosen, keep=False), VOTERS).distances)
    return partial(_by_nearest, lookup, run.settings.metric, ISOLATED * np.quantile(usual, 0.9))


def _by_nearest(lookup: Lookup, distance: str, reach: float, rows: Rows) -> tuple[np.ndarray, ...]:
    x = points.plain_points(rows, distance)
    near, apart = lookup.nearest(x, VOTERS)
    return row_hashes(x)[:, 0], near[:, 0], np.empty(0), isolation(apart) > reach
