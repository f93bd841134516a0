"""The choice of a metric, by clustering a sample under each candidate."""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import graph, learning
from relcon_dask.numerics.guided.fragments import coarsen, summarise, total
from relcon_dask.numerics.guided.levels import Level, kind_of_answers, survey
from relcon_dask.numerics.guided.likelihood import side_lengths
from relcon_dask.numerics.guided.metric import Metric, Table, apply_metric
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.params import Answers

SAMPLE_ROWS = 2000  # random distinct rows to choose on, beside those that the answers name
MAX_GROUPS = 300
# In nats. A learned metric is judged on the answers that trained it, which flatters it.
LEARNED, RESCALED = 6.0, 5.0
RELEARNINGS = 2


@dataclass(frozen=True)
class _Trial:
    table: learning.Scaled
    metric: Metric
    handicap: float
    group: np.ndarray
    levels: list[Level]

    def best(self, kind: str) -> Level:
        return max(self.levels, key=lambda level: level.score(kind))

    def score(self, kind: str) -> float:
        return self.best(kind).score(kind) - self.handicap


def choose_metric(
    rows: Table,
    counts: np.ndarray,
    answers: Answers,
    n_clusters: int | None = None,
    kind: str = "auto",
) -> Metric:
    """The metric under which some clustering best fits the answers and the data.

    `rows` is a sample of distinct rows with `counts` copies each, and `answers` names its rows.
    """
    tables = learning.scalings(rows, answers)
    if not len(answers.rows()) and len(tables) == 1:
        return learning.plain_metric(tables[0])
    copies = graph.capped_counts(counts)

    def attempt(table: learning.Scaled, metric: Metric, handicap: float) -> _Trial:
        points = apply_metric(metric, rows)
        near, apart = exact_neighbors(points, min(graph.KERNEL_NEIGHBORS, len(points) - 1))
        scale, mass, fragment = graph.split(near, apart, copies, n_clusters)
        fragments = total([summarise(points, near, apart, 0, scale, mass, fragment)])
        groups, group, _ = coarsen(fragments, max(MAX_GROUPS, 2 * (n_clusters or 0)))
        group, sides = group[fragment], side_lengths(points @ metric.unstretch, answers.triplets)
        levels = survey(groups, answers.renumbered(group), sides, metric.unstretch, n_clusters)
        return _Trial(table, metric, handicap + RESCALED * (table is not tables[0]), group, levels)

    def leader() -> tuple[_Trial, str]:
        levels = [level for trial in trials for level in trial.levels]
        read_as = kind_of_answers(levels, len(answers.triplets)) if kind == "auto" else kind
        return max(trials, key=lambda trial: trial.score(read_as)), read_as

    trials = [attempt(table, learning.plain_metric(table), 0) for table in tables]
    if len(answers.rows()):
        trials += [attempt(t, learning.metric_from_answers(t, answers), LEARNED) for t in tables]
        for _ in range(RELEARNINGS):
            best, read_as = leader()
            labels = best.best(read_as).labels[best.group]
            metric = learning.metric_from_clusters(best.table, labels)
            trials.append(attempt(best.table, metric, LEARNED))
            if leader()[0] is best:
                break
    best, read_as = leader()
    global LAST
    LAST = trials, best
    return replace(best.metric, kind=read_as)
