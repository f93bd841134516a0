"""Clusters for new rows, from a stored run alone."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from relcon_dask.guided.metric import Metric, dense_columns
from relcon_dask.guided.outliers import ISOLATED, isolation
from relcon_dask.guided.sample import VOTERS
from relcon_dask.numerics.rows import Rows, find_hashes, row_hashes
from relcon_dask.plan import read_rows
from relcon_dask.results import Run, label_table
from relcon_dask.runtime import Runtime
from relcon_dask.stages import metric, points
from relcon_dask.stages.labels import Assignment, Labeller, final_labels
from relcon_dask.stages.lookup import Lookup, fresh_cells
from relcon_dask.stages.records import read_record
from relcon_dask.stages.work import release
from relcon_dask.store import Stage
from relcon_dask.tables import Table

_USUAL_POINTS = 1000
_MOST_BLOCKS = 4  # of the usual size, in one task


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
        # New rows lie all over, so each task reads most of the points: the fewer tasks the better.
        size = read_rows(table.n_columns, table.is_sparse)
        size *= int(np.clip(run["points"]["x"].shape[0] // (16 * size), 1, _MOST_BLOCKS))
        blocks = table.blocks(size, fill=run.settings.fills_blanks)
        parts = runtime.map("predict", label, [(b.data,) for b in blocks], lambda: None)
        hashes, found, strengths, unusual = map(np.concatenate, zip(*parts, strict=True))
        del parts
        if guided:
            assigned = Assignment(found, strengths, unusual)
            labels = final_labels(assigned, run["labels"]["numbers"].read(), run.settings.outliers)
        else:
            labels = run.labels[run["points"]["first_row"].read()[found]]
        _as_fitted(run, runtime, hashes, labels, strengths)
        runtime.everywhere(release, run.store.share.run)
    if not guided:
        return Prediction(labels, None, unusual)
    return Prediction(labels, strengths, labels < 0 if run.settings.outliers else unusual)


def _as_fitted(
    run: Run, runtime: Runtime, hashes: np.ndarray, labels: np.ndarray, strengths: np.ndarray
) -> None:
    """The fit also knew a row's answers and its neighbours under D̃, so its verdict stands."""
    order, own = np.argsort(hashes), run["labels"]
    ranked, twins = hashes[order], np.full(len(hashes), -1, np.int32)
    for fitted, rows in _fitted_hashes(run, runtime):
        by_hash = np.argsort(fitted)  # searching in order is several times quicker
        known, places = find_hashes(fitted[by_hash], ranked)
        twins[places] = rows[by_hash[known]]
    # Of equal rows, only the first has been found.
    first = np.arange(len(ranked), dtype=np.int32) * np.r_[True, ranked[1:] != ranked[:-1]]
    twins = twins[np.maximum.accumulate(first)]
    known, twins = order[twins >= 0], twins[twins >= 0]
    labels[known] = own["cluster"].take(twins, keep=False)
    if "strength" in own:
        strengths[known] = own["strength"].take(twins, keep=False)


def _fitted_hashes(run: Run, runtime: Runtime) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Some hashes at a time, and a row that has each."""
    if "hash" in run["labels"]:
        stored = run["labels"]["hash"]
        for block in range(stored.pieces):
            yield stored.read_block(block), np.arange(*stored.bounds[block : block + 2])
    else:  # these know their rows by the points that they became
        shares = runtime.sweep("predict", _hashes, run["points"]["x"].pieces, run["points"])
        yield np.concatenate(shares), run["points"]["first_row"].read()


def prediction_table(run: Run, table: Table) -> pd.DataFrame:
    """One line per row: its id or number, cluster, strength (if guided) and `unusual`."""
    labels, strengths, unusual = predict(run, table)
    names = run.name_column(labels)
    return label_table(table.encoding, table.ids, labels, strengths, unusual=unusual, name=names)


def _hashes(blocks: range, stage: Stage) -> np.ndarray:
    return np.concatenate([row_hashes(stage["x"].block(block))[:, 0] for block in blocks])


def _guided(run: Run) -> Callable[[Rows], tuple[np.ndarray, ...]]:
    return partial(_by_last_pass, Labeller(run.geometry, run["model"]), "hash" in run["labels"])


def _by_last_pass(label: Labeller, by_cells: bool, rows: Rows) -> tuple[np.ndarray, ...]:
    """The pass that labelled the fitted rows, with the nearest of them as neighbours."""
    learned, found = label.geometry.metric, label(rows)[0]
    hashes = row_hashes(rows if by_cells else metric.transform(learned)(rows))
    off = _off_the_scale(read_record(learned, Metric), rows)
    off &= not learned.number("cosine")  # the knots are then those of unit rows
    return hashes[:, 0], found.segments, found.strengths * ~off, found.outliers | off


def _off_the_scale(learned: Metric, rows: Rows) -> np.ndarray:
    """Ranks and logs stop at the sample's ends, which hides a row far beyond in many columns."""
    if not learned.knots.size:
        return np.zeros(rows.shape[0], bool)
    low, high = learned.knots[: len(learned.columns), [0, -1]].T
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
