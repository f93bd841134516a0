"""Guided: the metric that the answers favour, chosen on the sample."""

from collections.abc import Callable
from functools import partial

import numpy as np

from relcon_dask.numerics.guided.choice import choose_metric
from relcon_dask.numerics.guided.metric import Metric, apply_metric
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.params import Answers
from relcon_dask.stages.data import sample_values
from relcon_dask.stages.records import keep_record, read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

Transform = Callable[[Rows], np.ndarray]


@stage("metric", revision=2)
def choose(
    work: Work,
    sample: Stage,
    n_columns: int,
    answers: Answers,
    cosine: bool,
    n_clusters: int | None,
    kind: str,
) -> None:
    among = answers.among(sample["answered"].read())
    [metric] = work.map(_choose, [sample], n_columns, among, cosine, n_clusters, kind)
    keep_record(work, metric)
    work.keep(cosine=cosine)


def _choose(
    sample: Stage, n_columns: int, answers: Answers, cosine: bool, n_clusters: int | None, kind: str
) -> Metric:
    rows = sample_values(sample, n_columns)
    rows = unit_rows(rows) if cosine else rows
    return choose_metric(rows, sample["counts"].read(), answers, n_clusters, kind)


def transform(metric: Stage) -> Transform:
    """The function from a block of encoded rows to its points."""
    return partial(_transform, read_record(metric, Metric), metric.number("cosine"))


def _transform(metric: Metric, cosine: bool, rows: Rows) -> np.ndarray:
    return apply_metric(metric, unit_rows(rows) if cosine else rows)
