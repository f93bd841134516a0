"""Segments for new rows, from a stored run alone."""

from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy import sparse

from relcon_dask.answers.cells import translated
from relcon_dask.guided.outliers import Usual
from relcon_dask.numerics.rows import Rows, find_hashes, row_hashes
from relcon_dask.plan import read_rows
from relcon_dask.results import Run, label_table
from relcon_dask.runs.drift import Finding, Reference, map_and_sample, noted_drift, reference_of
from relcon_dask.runs.drift.sampling import Label
from relcon_dask.runtime import Runtime
from relcon_dask.stages import metric, points
from relcon_dask.stages.labels import Assignment, Labeller, final_labels
from relcon_dask.stages.lookup import Lookup, fresh_cells
from relcon_dask.stages.work import release
from relcon_dask.store import Stage
from relcon_dask.tables import Table
from relcon_dask.tables.encoding import Encoding, loose

_MOST_BLOCKS = 4  # of the usual size, in one task
_references: WeakKeyDictionary[Run, Reference] = WeakKeyDictionary()


class Prediction(NamedTuple):
    labels: np.ndarray
    strengths: np.ndarray | None  # guided only
    unusual: np.ndarray  # whether each row is unlike any segment
    drift: list[Finding]


def predict(run: Run, table: Table) -> Prediction:
    """Label a table that was opened with the run's encoding. A fitted row keeps its label."""
    usual, ignored, reference = run.usual, run.ignored, partial(_reference, run)
    with run.runtime() as runtime, runtime.span("predict"):
        run = Run(run.store.with_cache(runtime.resources().memory // 4), run.record)
        guided = run.is_guided
        if guided:
            labeller = Labeller(run.geometry, run["model"], usual)
            label = partial(_by_last_pass, labeller, "hash" in run["labels"])
        else:
            lookup = fresh_cells(runtime, run["points"])
            label = partial(_by_nearest, lookup, run.settings.metric, usual)
        # New rows lie all over, so each task reads most of the points: the fewer tasks the better.
        size = read_rows(table.n_columns, table.is_sparse)
        size *= int(np.clip(run["points"]["x"].shape[0] // (16 * size), 1, _MOST_BLOCKS))
        if run.settings.fills_blanks and table.has_gaps:
            label = partial(_filled_in, label, table.encoding)
        (hashes, found, strengths, unusual), new = map_and_sample(runtime, label, table, size)
        if guided:
            assigned = Assignment(found, strengths, unusual)
            labels = final_labels(assigned, run["labels"]["numbers"].read(), run.settings.outliers)
        else:
            labels = run.labels[run["points"]["first_row"].read()[found]]
        _as_fitted(run, runtime, hashes, labels, strengths)
        runtime.everywhere(release, run.store.share.run)
    drift = noted_drift(new, reference, ignored)
    return Prediction(labels, strengths if guided else None, unusual, drift)


def _reference(run: Run) -> Reference:
    """It is kept for as long as the run is, for a program that predicts batch after batch."""
    if run not in _references:
        _references[run] = reference_of(run, run.encoding)
    return _references[run]


def labels_across(run: Run, values: Rows, encoding: Encoding) -> np.ndarray | None:
    """By a guided run's model, for a few rows of another table. None if it can't read them."""
    own = run.encoding
    has_columns = set(map(loose, own.columns)) <= set(map(loose, encoding.columns))
    if not (run.is_guided and has_columns and own.embeds_like(encoding)):
        return None
    cells = translated(sparse.csr_array(values), encoding, own, dense=not run.shape.is_sparse)
    label = Labeller(run.geometry, run["model"], None)
    found, _ = label(own.fill(cells) if run.settings.fills_blanks else cells)
    return run["labels"]["numbers"].read()[found.segments]


def _as_fitted(
    run: Run, runtime: Runtime, hashes: np.ndarray, labels: np.ndarray, strengths: np.ndarray
) -> None:
    """The fit also knew a row's answers and its neighbours under D̃, so its label stands."""
    order, own = np.argsort(hashes), run["labels"]
    ranked, twins = hashes[order], np.full(len(hashes), -1, np.int32)
    for fitted, rows in _fitted_hashes(run, runtime):
        by_hash = np.argsort(fitted)  # searching in order is several times quicker
        known, places = find_hashes(fitted[by_hash], ranked)
        twins[places] = rows[by_hash[known]]
    # Of equal rows, only the first has been found.
    is_first = np.r_[True, ranked[1:] != ranked[:-1]]
    first = np.where(is_first, np.arange(len(ranked), dtype=np.int32), 0)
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
    """One line per row: its id or number, segment, strength (if guided) and `unusual`."""
    prediction = predict(run, table)
    return lines_of(prediction, table, run.name_columns(prediction.labels))


def lines_of(prediction: Prediction, table: Table, names: dict[str, Any]) -> pd.DataFrame:
    """With the columns `names`, and the findings of drift in its `attrs`."""
    labels, strengths, unusual, drift = prediction
    lines = label_table(table.encoding, table.ids, labels, strengths, unusual=unusual, **names)
    lines.attrs["drift"] = drift
    return lines


def _hashes(blocks: range, stage: Stage) -> np.ndarray:
    return np.concatenate([row_hashes(stage["x"].block(block))[:, 0] for block in blocks])


def _filled_in(label: Label, encoding: Encoding, rows: Rows) -> tuple[np.ndarray, ...]:
    return label(encoding.fill(rows))


def _by_last_pass(label: Labeller, by_cells: bool, rows: Rows) -> tuple[np.ndarray, ...]:
    """The pass that labelled the fitted rows, with the nearest of them as neighbours."""
    hashes = row_hashes(rows if by_cells else metric.transform(label.geometry.metric)(rows))
    assigned, _ = label(rows)
    return hashes[:, 0], *assigned


def _by_nearest(lookup: Lookup, distance: str, usual: Usual, rows: Rows) -> tuple[np.ndarray, ...]:
    x = points.plain_points(rows, distance)
    nearest = lookup.nearest(x, 1).indices[:, 0]
    return row_hashes(x)[:, 0], nearest, np.empty(0), usual.remoteness(rows) > 1
