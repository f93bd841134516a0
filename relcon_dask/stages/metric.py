"""Guided: the metric that the answers favour, chosen on the sample."""

from collections.abc import Callable
from functools import partial

import numpy as np

from relcon_dask.guided.choice import choose_metric
from relcon_dask.guided.likelihood import Evidence
from relcon_dask.guided.metric import Metric, apply_metric
from relcon_dask.numerics.rows import Rows, unit_rows
from relcon_dask.params import Answers
from relcon_dask.stages.data import sample_values
from relcon_dask.stages.records import keep_record, read_record
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

Transform = Callable[[Rows], np.ndarray]


@stage("metric", revision=3)
def choose(
    work: Work, sample: Stage, groups: np.ndarray, answers: Answers, cosine: bool, scaling: str
) -> None:
    """`groups` has the table's column behind each encoded one. `answers` name sampled rows."""
    [metric] = work.map(_choose, [sample], groups, Evidence.of(answers), cosine, scaling)
    keep_record(work, metric)
    work.keep(cosine=cosine)


def _choose(
    sample: Stage, groups: np.ndarray, evidence: Evidence, cosine: bool, scaling: str
) -> Metric:
    rows = sample_values(sample, len(groups))
    return choose_metric(unit_rows(rows) if cosine else rows, groups, evidence, scaling)


def takes_blanks(metric: Stage) -> bool:
    """Otherwise rows must come with their missing cells filled in."""
    return "donors" in metric and not metric.number("cosine")


def transform(metric: Stage) -> Transform:
    """The function from a block of encoded rows to its points."""
    return partial(_transform, read_record(metric, Metric), metric.number("cosine"))


def _transform(metric: Metric, cosine: bool, rows: Rows) -> np.ndarray:
    return apply_metric(metric, unit_rows(rows) if cosine else rows)
