"""The choice of a metric, by clustering a sample under each candidate."""

from dataclasses import dataclass, replace

import numpy as np

from relcon_dask.numerics.guided import graph, learning
from relcon_dask.numerics.guided.fragments import coarsen, summarise, total
from relcon_dask.numerics.guided.levels import Level, picked_lead, survey, trust
from relcon_dask.numerics.guided.likelihood import KINDS, answer_weights, side_lengths
from relcon_dask.numerics.guided.metric import Metric, apply_metric
from relcon_dask.numerics.guided.polish import BOTH, Polished, Polisher
from relcon_dask.numerics.guided.tree import leaves_cut
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

SAMPLE_ROWS = 2000  # random distinct rows to choose on, beside those that the answers name
MAX_GROUPS = 300
# Handicaps in nats. A learned metric is judged on the answers that trained it, which flatters it
# the more, the more dimensions it has.
LEARNED, RESCALED = 4.0, 5.0
ENOUGH = 30  # with fewer answers, the handicap of a learned metric grows in proportion
RELEARNINGS = 2
FEWEST_TO_RELEARN = 6  # too coarse a clustering would lose, for good, columns that it doesn't use
CLOSE_CALL = 0.12  # in nats per triplet
# Distances explain picked triplets fairly well where no level matches the analyst's classes.
PICKED_START = 10.0


@dataclass(frozen=True)
class _Trial:
    table: learning.Scaled
    metric: Metric
    handicap: float
    group: np.ndarray
    levels: list[Level]
    lists: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]  # points, mass, near and apart

    def best(self, kind: str) -> Level:
        return max(self.levels, key=lambda level: level.score(kind))

    def score(self, kind: str) -> float:
        level = self.best(kind)
        return level.score(kind) - self.handicap * max(trust(kind, level.n_triplets), 1)

    def polished(self, answers: Answers, kind: str) -> Polished:
        level = self.best(kind)
        polisher = Polisher(*self.lists, answers, replace(self.metric, kind=kind))
        return polisher.best(level.labels[self.group], level.n_clusters, [BOTH])


def choose_metric(
    rows: Rows,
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
    scarcity = max(ENOUGH / max(len(answer_weights(answers)), 1), 1)

    def attempt(table: learning.Scaled, metric: Metric, learned: bool = True) -> _Trial:
        points = apply_metric(metric, rows)
        near, apart = exact_neighbors(points, min(graph.KERNEL_NEIGHBORS, len(points) - 1))
        scale, mass, fragment = graph.split(near, apart, copies, n_clusters)
        fragments = total([summarise(points, near, apart, 0, scale, mass, fragment)])
        groups, group, _ = coarsen(fragments, max(MAX_GROUPS, 2 * (n_clusters or 0)))
        group, sides = group[fragment], side_lengths(points @ metric.unstretch, answers.triplets)
        levels = survey(
            groups, answers.renumbered(group), sides, metric.unstretch, n_clusters, rough=True
        )
        handicap = LEARNED * learned * np.log(1 + points.shape[1]) * scarcity
        handicap += RESCALED * (table is not tables[0])
        return _Trial(table, metric, handicap, group, levels, (points, mass, near, apart))

    trials = [attempt(table, learning.plain_metric(table), learned=False) for table in tables]
    if len(answers.rows()):
        # A learned map can undo a linear scaling, so only the better of those is a start.
        linear = [trial for trial in trials if trial.table.scaling != "ranks"]
        start = max(linear, key=lambda trial: max(map(trial.score, KINDS))).table
        for table in [start, *tables[len(linear) :]]:
            trials.append(attempt(table, learning.metric_from_answers(table, answers)))
    kind = _detect_kind(trials, answers) if kind == "auto" else kind
    best = _leader(trials, kind)
    for _ in range(RELEARNINGS if len(answers.rows()) else 0):
        trial = attempt(
            best.table, learning.metric_from_clusters(best.table, _lesson(best, answers, kind))
        )
        if trial.score(kind) <= best.score(kind):
            break
        best = trial
    return replace(best.metric, kind=kind)


def _leader(trials: list[_Trial], kind: str) -> _Trial:
    return max(trials, key=lambda trial: trial.score(kind))


def _lesson(trial: _Trial, answers: Answers, kind: str) -> np.ndarray:
    """The labels that the next metric is learned from."""
    dropped_columns = len(trial.metric.columns) < len(trial.table.columns)
    if dropped_columns and trial.best(kind).n_clusters < FEWEST_TO_RELEARN:
        ward = next(level for level in trial.levels if level.linkage == "ward")
        return leaves_cut(ward.merges, FEWEST_TO_RELEARN)[trial.group]
    return trial.polished(answers, kind).labels


def _detect_kind(trials: list[_Trial], answers: Answers) -> str:
    """The kind under which the triplets are likeliest. A close call is decided point by point."""
    lead = picked_lead([level for trial in trials for level in trial.levels])
    if abs(lead) < CLOSE_CALL * len(answers.triplets):
        picked, odd = (_leader(trials, k).polished(answers, k).log_odds for k in KINDS)
        lead += picked - odd + PICKED_START
    return "picked" if lead >= 0 else "odd_one_out"
