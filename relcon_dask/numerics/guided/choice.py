"""The choice of a metric, by clustering a sample under each candidate."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.guided import learning, scaling
from relcon_dask.numerics.guided.levels import picked_lead, trust
from relcon_dask.numerics.guided.likelihood import KINDS, answer_weights
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.guided.tree import leaves_cut
from relcon_dask.numerics.guided.trial import Trial, try_metric
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

SAMPLE_ROWS = 2000  # random distinct rows to choose on, beside those that the answers name
# Handicaps in nats. A learned metric is judged on the answers that trained it, which flatters it
# the more, the more dimensions it has.
LEARNED, BENEATH = 4.0, 2.0
RELEARNED = {"picked": 4.0, "odd_one_out": 2.0}
RESCALED = 5.0
DROWNED = 25.0  # what any table gains in shape by being seen along one or two columns
SKEWED = 12.0  # what a few long tails gain in shape, by being cut off from the bulk
ENOUGH = 30  # with fewer answers, the handicap of a learned metric grows in proportion
RELEARNINGS = 2
FEWEST_TO_RELEARN = 6  # too coarse a clustering would lose, for good, columns that it doesn't use
CLOSE_CALL = 0.12  # in nats per triplet
# Distances explain picked triplets fairly well where no level matches the analyst's classes.
PICKED_START = 10.0


class Candidate(NamedTuple):
    table: scaling.Scaled
    trial: Trial
    handicap: float

    def score(self, kind: str) -> float:
        level = self.trial.best(kind)
        return level.score(kind) - self.handicap * max(trust(kind, level.n_triplets), 1)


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
    tables = scaling.scalings(rows, answers)
    if not len(answers.rows()) and len(tables) == 1:
        return learning.plain_metric(tables[0])
    scarcity = max(ENOUGH / max(len(answer_weights(answers)), 1), 1)
    drowned = len(tables) > 1 and scaling.is_drowned(tables[0])

    skewed = not tables[-1].linear and len(tables[0].columns) <= scaling.PLAIN_COLUMNS
    discrete = scaling.discreteness(tables[0])
    plain_shape: dict[str, float] = {}  # the best under each scaling's first metric, its plain one

    def attempt(table: scaling.Scaled, metric: Metric, flattery: float) -> Candidate:
        trial = try_metric(metric, rows, counts, answers, n_clusters, kind, rough=True)
        handicap = flattery * np.log(1 + trial.points.shape[1]) * scarcity
        handicap += DROWNED * drowned if table is tables[0] else RESCALED
        handicap += SKEWED * (skewed and table.linear)
        # A few yes/no columns make a lattice of perfect clusters, whichever columns they are.
        lattice = max(2 * float(metric.weights[table.columns] @ discrete) - 1, 0)
        shape = max(level.shape for level in trial.levels)
        handicap += lattice * max(shape - plain_shape.setdefault(table.scaling, shape), 0)
        return Candidate(table, trial, handicap)

    found = [attempt(table, learning.plain_metric(table), 0.0) for table in tables]
    if len(answers.rows()):
        # A learned map can undo a linear scaling, so only the better of those is a start.
        linear = [each for each in found if each.table.linear]
        kinds = KINDS if kind == "auto" else (kind,)
        start = max(linear, key=lambda each: max(map(each.score, kinds))).table
        for table in [start, *tables[len(linear) :]]:
            found.append(attempt(table, learning.metric_from_answers(table, answers), LEARNED))
        if len(answer_weights(answers)) < learning.FEW_ANSWERS:
            found += [attempt(start, metric, BENEATH) for metric in learning.metrics_beneath(start)]
    kind = _detect_kind(found, answers) if kind == "auto" else kind

    def in_either_units(each: Candidate) -> Candidate:
        """An analyst may judge by the numbers as given, even if they cluster better rescaled."""
        if kind != "odd_one_out" or each.table is tables[0] or not len(answers.triplets):
            return each
        metric = learning.seen_in(tables[0], each.trial.metric, each.trial.points)
        trial = try_metric(metric, rows, counts, answers, n_clusters, kind, rough=True)
        return _leader([each, each._replace(trial=trial)], kind)

    def relearned(best: Candidate) -> Candidate:
        for _ in range(RELEARNINGS if len(answers.rows()) else 0):
            metric = learning.metric_from_clusters(best.table, _lesson(best, answers, kind))
            rival = in_either_units(attempt(best.table, metric, RELEARNED[kind]))
            if rival.score(kind) <= best.score(kind):
                break
            best = rival
        return best

    found = list(map(in_either_units, found))
    # A metric that fits the answers best may lack only the shape that relearning would give it.
    starts = [_leader(found, kind)]
    if kind == "odd_one_out":
        heeded = max(found, key=lambda each: each.trial.best(kind).log_odds[kind])
        starts += [] if heeded is starts[0] else [heeded]
    return replace(_leader([relearned(each) for each in starts], kind).trial.metric, kind=kind)


def _leader(found: list[Candidate], kind: str) -> Candidate:
    return max(found, key=lambda candidate: candidate.score(kind))


def _lesson(candidate: Candidate, answers: Answers, kind: str) -> np.ndarray:
    """The labels that the next metric is learned from."""
    table, trial, _ = candidate
    dropped_columns = len(trial.metric.columns) < len(table.columns)
    if dropped_columns and trial.best(kind).n_clusters < FEWEST_TO_RELEARN:
        ward = next(level for level in trial.levels if level.linkage == "ward")
        return leaves_cut(ward.merges, FEWEST_TO_RELEARN)[trial.group]
    return trial.polished(answers, kind).labels


def _detect_kind(found: list[Candidate], answers: Answers) -> str:
    """The kind under which the triplets are likeliest. A close call is decided point by point."""
    lead = picked_lead([level for each in found for level in each.trial.levels])
    if abs(lead) < CLOSE_CALL * len(answers.triplets):
        picked, odd = (_leader(found, k).trial.polished(answers, k).log_odds for k in KINDS)
        lead += picked - odd + PICKED_START
    return "picked" if lead >= 0 else "odd_one_out"
