"""A sample clustered under one metric, quickly: no spectrum and no v-features."""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import graph
from relcon_dask.numerics.guided.evidence import gather
from relcon_dask.numerics.guided.fragments import coarsen, summarise, total
from relcon_dask.numerics.guided.levels import Level, survey
from relcon_dask.numerics.guided.metric import Metric, apply_metric
from relcon_dask.numerics.guided.polish import BOTH, Polished, Polisher
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

MAX_GROUPS = 300


@dataclass(frozen=True)
class Trial:
    metric: Metric
    points: np.ndarray
    mass: np.ndarray
    near: np.ndarray
    apart: np.ndarray
    group: np.ndarray  # of each point; the levels label the groups
    levels: list[Level]

    def best(self, kind: str) -> Level:
        return max(self.levels, key=lambda level: level.score(kind))

    def polished(self, answers: Answers, kind: str) -> Polished:
        """The best level, refined point by point."""
        level, metric = self.best(kind), replace(self.metric, kind=kind)
        polisher = Polisher(self.points, self.mass, self.near, self.apart, answers, metric)
        return polisher.best(level.labels[self.group], level.n_clusters, [BOTH])


def try_metric(
    metric: Metric,
    rows: Rows,
    counts: np.ndarray,
    answers: Answers,
    n_clusters: int | None,
    kind: str,
    rough: bool,
) -> Trial:
    """`rows` are distinct, with `counts` copies each, and `answers` names them."""
    points = apply_metric(metric, rows)
    near, apart = exact_neighbors(points, graph.KERNEL_NEIGHBORS)
    scale, mass, fragment = graph.split(near, apart, graph.capped_counts(counts), n_clusters)
    fragments = total([summarise(points, near, apart, 0, scale, mass, fragment)])
    groups, of_fragment, _ = coarsen(fragments, max(MAX_GROUPS, 2 * (n_clusters or 0)))
    group = of_fragment[fragment]
    evidence = gather(points, near, group, answers, metric.unstretch)
    levels = survey(groups, evidence, n_clusters, kind, rough)
    return Trial(metric, points, mass, near, apart, group, levels)
