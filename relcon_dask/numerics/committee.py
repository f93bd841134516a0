"""Rival clusterings of a sample that the data and the answers so far leave standing."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from relcon_dask.numerics.guided import learning, scaling
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.guided.trial import try_metric
from relcon_dask.numerics.rows import Rows
from relcon_dask.params import Answers

MEMBERS = 24
PER_SIZE = 3  # members with about the same number of clusters
DOUBT = 10.0  # nats: the scores rest mostly on shape, which is often wrong about the level
HANDICAP = 5.0  # nats, for a metric that the fit passed over
FIT_WEIGHT = 0.3


class View(NamedTuple):
    """The sample under one metric."""

    plain: np.ndarray  # (m, d) points, at distances that no answer has shaped
    near: np.ndarray  # (m, k) each one's neighbours


class Committee(NamedTuple):
    views: list[View]
    view_of: np.ndarray  # (members,)
    labels: np.ndarray  # (members, m); the first member is the fit itself
    weights: np.ndarray  # (members,) they sum to 1


def convene(
    rows: Rows,
    counts: np.ndarray,
    answers: Answers,
    labels: np.ndarray,
    fitted: Metric | None,
    n_clusters: int | None,
) -> Committee:
    """The fit's `labels`, and a varied choice among the levels of trees under several metrics."""
    kind = "odd_one_out" if fitted is None or not len(answers.triplets) else fitted.kind
    views, rivals = [], []
    for view, metric in enumerate(_metrics(rows, answers, fitted)):
        trial = try_metric(metric, rows, counts, answers, n_clusters, kind, rough=False)
        handicap = HANDICAP * bool(view)
        rivals += [(v.score(kind) - handicap, view, v.labels[trial.group]) for v in trial.levels]
        views.append(View(trial.points @ metric.unstretch, trial.near))
    scores, view_of, found = zip(*_varied(rivals), strict=True)
    sizes = np.max(found, axis=1) + 1  # there are more ways to be fine than to be coarse
    weights = (1 - FIT_WEIGHT) * softmax(np.array(scores) / DOUBT - np.log(sizes))
    own = np.unique(labels, return_inverse=True)[1]
    return Committee(views, np.r_[0, view_of], np.array([own, *found]), np.r_[FIT_WEIGHT, weights])


def _metrics(rows: Rows, answers: Answers, fitted: Metric | None) -> list[Metric]:
    tables = scaling.scalings(rows, answers)
    metrics = [] if fitted is None else [fitted]
    others = [learning.plain_metric(table) for table in tables]
    others += learning.metrics_beneath(tables[-1])
    if len(answers.rows()):
        others.append(learning.metric_from_answers(tables[-1], answers))
    for metric in others:
        if not any(np.array_equal(metric.projection, seen.projection) for seen in metrics):
            metrics.append(metric)
    return metrics


def _varied(rivals: list[tuple[float, int, np.ndarray]]) -> Iterator[tuple[float, int, np.ndarray]]:
    """The best rivals, without near-copies, and with no number of clusters crowding out others."""
    by_size: dict[int, list[np.ndarray]] = {}
    ranked = sorted(rivals, key=lambda rival: -rival[0])
    for score, view, labels in ranked:
        if score < ranked[0][0] - 5 * DOUBT or sum(map(len, by_size.values())) == MEMBERS:
            return
        alike = by_size.setdefault(round(np.log(labels.max() + 1) / np.log(1.3)), [])
        if len(alike) < PER_SIZE and all(agreement(labels, other) < 0.95 for other in alike):
            alike.append(labels)
            yield score, view, labels


def agreement(first: np.ndarray, second: np.ndarray) -> float:
    """The adjusted Rand index of two labellings, with each point also paired with itself."""
    cells = np.bincount(first * (second.max() + 1) + second), *map(np.bincount, (first, second))
    both, one, other = (float(sizes @ sizes) for sizes in cells)
    by_chance = one * other / len(first) ** 2
    return (both - by_chance + 1e-9) / ((one + other) / 2 - by_chance + 1e-9)
