"""Guided: the metric that the answers favour, chosen on the sample."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from relcon_dask.guided.choice import choose_metric
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence
from relcon_dask.guided.examples import Examples
from relcon_dask.guided.layout import Layout
from relcon_dask.guided.metric import Metric, apply_metric
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.stages.pool import Pool
from relcon_dask.stages.records import arrays_of, read_record
from relcon_dask.stages.sample import Pooled
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

Transform = Callable[[Rows], np.ndarray]


def hints_of(pooled: Pooled, config: Config) -> Examples:
    """Assistants' first names of the rows that any metric is learned on."""
    delegated, size = pooled.delegated, min(pooled.pool.n_random, config.learning_size)
    is_hint = (delegated.names >= 0) & (delegated.rows[:, 0] < size)
    return Examples.of(delegated.only(is_hint).shaping())


def learned(
    pool: Pool, layout: Layout, shaping: Evidence, hints: Examples, cosine: bool, config: Config
) -> Metric:
    """`shaping` and `hints` name pooled rows."""
    used = np.union1d(np.arange(min(pool.n_random, config.learning_size)), shaping.answered)
    rows = unit_rows(pool.values[used]) if cosine else pool.values[used]
    evidence = shaping.renumbered(used, np.arange(len(used)))
    return choose_metric(rows, layout, evidence, config, hints)


@stage("metric", revision=9)
def choose(
    work: Work,
    sample: Stage,
    layout: Layout,
    shaping: Evidence,
    hints: Examples,
    cosine: bool,
    config: Config,
) -> None:
    [metric] = work.map(_choose, [sample], layout, shaping, hints, cosine, config)
    work.keep(**arrays_of(metric), cosine=cosine)


def _choose(sample: Stage, layout: Layout, *how: Any) -> Metric:
    return learned(Pool.read(sample, len(layout.origins)), layout, *how)


@stage("metric")
def given(work: Work, metric: Metric, cosine: bool) -> None:
    work.keep(**arrays_of(metric), cosine=cosine)


def read_metric(stored: Stage | None) -> Metric | None:
    return None if stored is None else read_record(stored, Metric)


def transform(metric: Stage) -> Transform:
    """The function from a block of encoded rows to its points."""
    return partial(_transform, read_record(metric, Metric), metric.number("cosine"))


def _transform(metric: Metric, cosine: bool, rows: Rows) -> np.ndarray:
    return apply_metric(metric, unit_rows(rows) if cosine else rows)
