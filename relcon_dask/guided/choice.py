"""From a sample of rows and their answers to a `Metric`."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from relcon_dask.guided.askable import ColumnEvidence, blank_columns, coded_columns, ruled_columns
from relcon_dask.guided.comparisons import Comparisons
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.geometry import sample_alone
from relcon_dask.guided.lattice import axes_of, discreteness, is_unrelated
from relcon_dask.guided.layout import BLANK, CODE, IGNORED, ITEM, WORD, Layout
from relcon_dask.guided.learning import Learned, learn
from relcon_dask.guided.linking import linked_examples, unlinked
from relcon_dask.guided.metric import Metric, blank_flags, dense_columns
from relcon_dask.guided.partitions import Partitions
from relcon_dask.guided.scaling import scalings, with_flags
from relcon_dask.guided.triplets import as_triplets
from relcon_dask.numerics.rows import Rows

MAX_COLUMNS = 2000  # the most columns that are ever made dense
_DONORS = 256  # rows that lend their cells to blanks
_UNMEASURED = CODE, WORD, IGNORED


class _Screened(NamedTuple):
    """What a metric may keep: some encoded columns, and then flags for the blanks in some."""

    columns: np.ndarray
    blanks: np.ndarray
    values: np.ndarray  # (rows, both)
    layout: Layout  # of both


def choose_metric(
    rows: Rows, layout: Layout, evidence: Evidence, config: Config, hints: Examples | None = None
) -> Metric:
    """`rows` are distinct: up to `config.learning_size` random ones, and the answered ones.

    `hints` are assistants' names. They change no distance, and only point rules to more columns.
    """
    linked = linked_examples(evidence.only(evidence.names < 0).distinct(), rows.shape[0])
    triplets = as_triplets(evidence, linked, rows.shape[0], config.learning_size)
    labellings = [each for each in (Examples.of(evidence), linked) if len(each)]
    answers = ColumnEvidence(triplets, labellings, hints or Examples.empty())
    columns = _screen(rows, layout, answers)
    values = dense_columns(rows, columns)
    values[:, np.isnan(values).all(axis=0)] = 0
    blanks = blank_columns(rows, layout, answers)
    flags = blank_flags(rows, blanks, layout.blank_marks(blanks))
    tables = [with_flags(each, flags) for each in scalings(values, layout.take(columns), config)]
    own = layout.take(columns).with_blanks(len(blanks))
    screened = _Screened(columns, blanks, np.c_[values, flags], own)
    found = [
        _metric(each, screened, rows, layout, answers)
        for each in learn(screened.values, tables, own, triplets, config)
    ]
    if len(found) == 1:
        return found[0]
    loose = evidence.only(unlinked(evidence, linked))
    return max(found, key=lambda metric: _best_level(metric, rows, loose, answers, config))


def _best_level(
    metric: Metric, rows: Rows, loose: Evidence, answers: ColumnEvidence, config: Config
) -> float:
    """Its score. A metric's distances may fit the answers better, and yet its segments worse."""
    sample = sample_alone(metric, rows, np.ones(rows.shape[0]))
    comparisons = Comparisons(loose, sample.view.points, sample.past, config.answer_kind)
    free = replace(config, n_clusters=None)
    partitions = Partitions(sample, comparisons, answers.labellings, free)
    # Segments take up only a part of what a linear map gains on its own answers, so they pay that.
    refund = (1 - config.optimism) * metric.optimism
    return partitions.ranked(partitions.levels)[0].score + refund


def _metric(
    learned: Learned, screened: _Screened, rows: Rows, layout: Layout, answers: ColumnEvidence
) -> Metric:
    table, projection, optimism = learned
    columns, blanks, values, own = screened
    projection = projection / (np.sqrt(np.mean((table.values @ projection) ** 2)) or 1.0)
    variance = (table.values**2).mean(axis=0) + 1e-30
    share = (projection**2).sum(axis=1) * variance + 1e-300
    share /= share.sum()
    projection[np.isin(own.roles, _UNMEASURED)] = 0  # screened if no other column varies

    ruled = ruled_columns(table, projection.any(axis=1), own, answers)
    kept, is_cell = ruled | projection.any(axis=1), own.roles != BLANK
    if not kept.any():  # all rows are alike
        kept[0] = True
    coded, categories = coded_columns(rows, layout, columns[ruled[is_cell]])
    donors = values[np.argsort(np.isnan(values).sum(axis=1) > 0, kind="stable")[:_DONORS]]
    if np.isnan(donors).any():
        donors = np.where(np.isnan(donors), np.nanmedian(values, axis=0), donors)
    likeness = np.sqrt((share + variance / variance[is_cell].sum()) / variance) / table.unit
    discrete, unrelated = discreteness(table.values[:500]), np.zeros(len(kept), bool)
    discrete[own.roles == ITEM] = 0  # even if most are 0, as those of "words" are
    unrelated[is_cell] = is_unrelated(
        table.values[:, is_cell], own.origins[is_cell], discrete[is_cell]
    )
    return Metric(
        scaling=table.scaling,
        columns=columns[kept[is_cell]],
        knots=table.knots[kept],
        ranks=table.ranks[kept],
        centre=table.centre[kept],
        projection=projection[kept] / table.unit[kept, None],
        weights=np.bincount(np.r_[columns, blanks], share, len(layout.origins)),
        ruled=np.flatnonzero(ruled[kept]),
        donors=donors[:, kept],
        likeness=(likeness * is_cell)[kept],
        optimism=optimism,
        discrete=axes_of(discrete, projection),
        unrelated=axes_of(unrelated, projection),
        blanks=blanks,
        blank_marks=layout.blank_marks(blanks),
        coded=coded,
        categories=categories,
        worded=np.flatnonzero(layout.roles == WORD),
        embedded=float(share[own.roles == ITEM].sum()),
    )


def _screen(rows: Rows, layout: Layout, answers: ColumnEvidence) -> np.ndarray:
    """The columns that vary, but for codes; or if there is none, the first.

    Of too many, those that the answers speak for and those that vary most.
    """
    if isinstance(rows, np.ndarray):
        low, high = np.fmin.reduce(rows), np.fmax.reduce(rows)
    else:
        low, high = (end(axis=0).toarray().ravel() for end in (rows.nanmin, rows.nanmax))
    columns = np.flatnonzero((high > low) & ~np.isin(layout.roles, _UNMEASURED))
    if len(columns) <= MAX_COLUMNS:
        return columns if len(columns) else np.zeros(1, np.int64)
    # Only a column that several rows use can describe a segment.
    if not isinstance(rows, np.ndarray):
        used = np.bincount(rows.indices[rows.data != 0], minlength=rows.shape[1])[columns]
        columns = columns[used >= min(3, np.sort(used)[-MAX_COLUMNS])]
        rows = sparse.csc_array(rows)
    spread, merit = np.empty((2, len(columns)))
    for part in np.array_split(np.arange(len(columns)), len(columns) // 500):
        values = dense_columns(rows, columns[part])
        spread[part], merit[part] = np.nanstd(values, axis=0), answers.merits(values)
        merit[part[answers.hinted(values)]] = np.inf
    merit[layout.matters[columns]] = np.inf
    spread[np.lexsort([-spread, -merit])[: MAX_COLUMNS // 2]] = np.inf
    return np.sort(columns[np.argsort(-spread, kind="stable")[:MAX_COLUMNS]])
