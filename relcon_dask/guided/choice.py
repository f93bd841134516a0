"""From a sample of rows and their answers to a `Metric`."""

import numpy as np
from scipy import sparse

from relcon_dask.guided import evidence as answers
from relcon_dask.guided.config import Config
from relcon_dask.guided.geometry import sample_alone
from relcon_dask.guided.learning import Learned, Triplets, as_triplets, learn, telling
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.guided.metric import Metric, dense_columns
from relcon_dask.guided.partitions import FORCED, Judge, levels
from relcon_dask.guided.scaling import Scaled, scalings
from relcon_dask.guided.starts import full_piles
from relcon_dask.guided.tree import plain_trees
from relcon_dask.numerics.rows import Rows

MAX_COLUMNS = 2000  # the most columns that are ever made dense
MAX_RULED = 128  # the most that rules may ask about
_ROWS = 2000  # the random rows that are used
_DONORS = 256


def choose_metric(
    rows: Rows, groups: np.ndarray, given: answers.Evidence, config: Config
) -> Metric:
    """`rows` are distinct and in random order. `groups` has the table's column behind each."""
    evidence, scaling = Evidence.of(given), config.scaling
    used = np.union1d(np.arange(min(_ROWS, rows.shape[0])), evidence.named)
    evidence = evidence.renumbered(np.searchsorted(used, np.arange(rows.shape[0])))
    # An interview shows the same rows again and again, so its comparisons can't be held out singly.
    evidence = full_piles(evidence) or evidence
    rows, triplets = rows[used], as_triplets(evidence, len(used))
    columns = _screen(rows, triplets)
    values = dense_columns(rows, columns)
    values[:, np.isnan(values).all(axis=0)] = 0
    found = [
        _metric(each, values, columns, groups, triplets)
        for each in learn(scalings(values, groups[columns], scaling), triplets)
    ]
    if len(found) == 1:
        return found[0]
    return max(found, key=lambda metric: _best_level(metric, rows, evidence))


def _best_level(metric: Metric, rows: Rows, evidence: Evidence) -> float:
    """Its score. A metric's distances may fit the answers better, and yet its segments worse."""
    sample = sample_alone(metric, rows, np.ones(rows.shape[0]))
    judge = Judge(sample, evidence.readings("auto"))
    found = levels(judge, plain_trees(sample.groups), None, votes=False)
    scores = [each.score - FORCED * judge.readings[each.reading].forced for each in found]
    return max(scores) - metric.optimism


def _metric(
    learned: Learned,
    values: np.ndarray,
    columns: np.ndarray,
    groups: np.ndarray,
    triplets: Triplets,
) -> Metric:
    table, projection, optimism = learned
    projection = projection / (np.sqrt(np.mean((table.values @ projection) ** 2)) or 1.0)
    variance = (table.values**2).mean(axis=0) + 1e-30
    share = (projection**2).sum(axis=1) * variance + 1e-300
    weights = np.zeros(len(groups))
    weights[columns] = share / share.sum()

    ruled = _for_rules(
        table, projection.any(axis=1), np.bincount(groups)[groups[columns]], triplets
    )
    kept = ruled | projection.any(axis=1)
    donors = values[np.argsort(np.isnan(values).sum(axis=1) > 0, kind="stable")[:_DONORS]]
    donors = np.where(
        np.isnan(donors), np.nanmedian(values, axis=0) if np.isnan(donors).any() else 0, donors
    )
    likeness = np.sqrt((weights[columns] + variance / variance.sum()) / variance) / table.unit
    return Metric(
        table.scaling,
        columns[kept],
        table.knots[kept],
        table.ranks[kept],
        table.centre[kept],
        projection[kept] / table.unit[kept, None],
        weights,
        np.flatnonzero(ruled[kept]),
        donors[:, kept],
        likeness[kept],
        optimism,
    )


def _for_rules(
    table: Scaled, weighed: np.ndarray, widths: np.ndarray, triplets: Triplets
) -> np.ndarray:
    """Flags for the columns that rules may ask about: all, or of too many, the most telling.

    One pixel or one axis of an embedding makes no rule, unless the metric has singled it out.
    """
    if len(weighed) <= MAX_RULED:
        return np.ones(len(weighed), bool)
    values = table.values
    two_valued = (
        (values == values.min(axis=0)) | (values == values.max(axis=0)) | (values == 0)
    ).all(axis=0) & (np.ptp(values, axis=0) > 1e-3)
    fit = (
        two_valued
        | (weighed & (weighed.sum() <= MAX_RULED))
        | ((table.scaling != "given") & (widths == 1))
    )
    merit = telling(values, triplets) if len(triplets.rows) else values.var(axis=0)
    fit[np.lexsort([-merit, ~fit])[MAX_RULED:]] = False
    return fit


def _screen(rows: Rows, triplets: Triplets) -> np.ndarray:
    """The columns that vary; of too many, those the answers speak for and those that vary most."""
    if isinstance(rows, np.ndarray):
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    else:
        low, high = (end(axis=0).toarray().ravel() for end in (rows.nanmin, rows.nanmax))
    columns = np.flatnonzero(high > low)
    if len(columns) <= MAX_COLUMNS:
        return columns if len(columns) else np.zeros(1, np.int64)
    # Only a column that several rows use can describe a cluster.
    if not isinstance(rows, np.ndarray):
        used = np.bincount(rows.indices[rows.data != 0], minlength=rows.shape[1])[columns]
        columns = columns[used >= min(3, np.sort(used)[-MAX_COLUMNS])]
        rows = sparse.csc_array(rows)
    spread, evidence = [], []
    for part in np.array_split(columns, len(columns) // 500):
        values = dense_columns(rows, part)
        spread.append(np.nanstd(values, axis=0))
        if len(triplets.rows):
            evidence.append(telling(values, triplets))
    priority = np.concatenate(spread)
    if evidence:
        priority[np.argsort(-np.concatenate(evidence), kind="stable")[: MAX_COLUMNS // 2]] = np.inf
    return np.sort(columns[np.argsort(-priority, kind="stable")[:MAX_COLUMNS]])
