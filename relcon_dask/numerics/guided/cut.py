"""The merge tree over fragments, and the cut of it that the answers and the shape favour."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from relcon_dask.numerics.guided import graph
from relcon_dask.numerics.guided.assign import Model
from relcon_dask.numerics.guided.evidence import gather
from relcon_dask.numerics.guided.fragments import Summary, coarsen, pooled
from relcon_dask.numerics.guided.levels import Level, survey, trust
from relcon_dask.numerics.guided.metric import Metric
from relcon_dask.numerics.guided.polish import BLENDS, BOTH, MIXTURE, Blend, Polished, Polisher
from relcon_dask.numerics.guided.tree import LINKAGES, grow, leaves_cut
from relcon_dask.numerics.nearest import exact_neighbors
from relcon_dask.params import Answers

SAMPLE_POINTS = 3000  # random points for `Sample`, beside those that the answers name
GROUPS = (400, 1500)  # what fragments are reduced to before any dense work
GROUPS_PER_CLUSTER = 3
FINALISTS = 3


class Sample(NamedTuple):
    """Random points, and every point that an answer names. The answers are numbered into it."""

    points: np.ndarray  # (m, d)
    mass: np.ndarray  # (m,)
    fragment: np.ndarray  # (m,)


@dataclass(frozen=True)
class Cut:
    """One level of the merge tree. Clusters are numbered from 0 to len(model.means) − 1."""

    of_fragment: np.ndarray  # (fragments,) provisional labels
    pinned: np.ndarray  # (m,) the label of each sampled point that answers name, and -1 otherwise
    model: Model


def grow_and_cut(
    fragments: Summary,
    sample: Sample,
    answers: Answers,
    metric: Metric,
    n_clusters: int | None = None,
) -> tuple[np.ndarray, Cut]:
    """The merges, as (fragments − 1, 2) pairs of fragments in order, and the best cut."""
    polisher = _polisher(sample, answers, metric)
    for limit in GROUPS:  # more groups only if the clusters turn out to need them
        groups, group, early = coarsen(fragments, max(limit, 2 * (n_clusters or 0)))
        of_sample = group[sample.fragment]
        evidence = gather(sample.points, polisher.near[:, 1:], of_sample, answers, metric.unstretch)
        levels = survey(groups, evidence, n_clusters, metric.kind)
        leader, *others = _finalists(levels, metric.kind)
        if not len(early) or leader.n_clusters * GROUPS_PER_CLUSTER <= limit:
            break

    def attempt(level: Level, blends: list[Blend]) -> tuple[float, Level, Polished]:
        labels = level.labels[of_sample]
        polished = polisher.best(labels, level.n_clusters, blends)
        score = level.prior(metric.kind) + polished.score
        if level.habits and np.isfinite(score):  # another account of the answers, not a further one
            gain = level.log_odds[metric.kind] + level.habits - polished.log_odds
            score += trust(metric.kind, level.n_triplets) * max(gain, 0)
        return score, level, polished

    results = [attempt(leader, BLENDS)]
    results += [attempt(other, [MIXTURE if other.linkage == "ward" else BOTH]) for other in others]
    if metric.kind == "odd_one_out":
        results += [attempt(other, [BOTH, MIXTURE]) for other in _other_counts(levels, leader)]
    score, level, polished = max(results, key=lambda result: result[0])
    # A tree's rough borders cost its finer levels most, so those may win once polished.
    finer = [other for other in levels if other.linkage == level.linkage]
    for other in sorted(finer, key=lambda other: other.n_clusters):
        if other.n_clusters >= 1.05 * level.n_clusters and polished.blend.by_position:
            result = attempt(other, [polished.blend])
            if result[0] <= score:
                break
            score, level, polished = result
    first = np.unique(group, return_index=True)[1]
    merges = np.vstack([early, first[_topped_by_position(level, groups)]])
    return merges, _cut(level.labels[group], polisher, polished)


def cut_again(merges: np.ndarray, sample: Sample, metric: Metric, n_clusters: int) -> Cut:
    """A stored tree's cut into `n_clusters`, or into its fragments if those are fewer.

    The answers have no say over single points here, as they speak of another level.
    """
    labels = leaves_cut(merges, n_clusters)
    polisher = _polisher(sample, Answers(), metric)
    polished = polisher.best(labels[sample.fragment], labels.max() + 1, BLENDS)
    return _cut(labels, polisher, polished)


def _topped_by_position(level: Level, groups: Summary) -> np.ndarray:
    """The level's tree, regrown above it: answers only ever vote against those merges."""
    count = level.n_clusters
    top, _ = grow(pooled(groups, level.labels), np.zeros((count, count)), LINKAGES["ward"])
    first = np.unique(level.labels, return_index=True)[1]
    return np.vstack([level.merges[: len(level.labels) - count], first[top]])


def _finalists(levels: list[Level], kind: str) -> list[Level]:
    """The best level of each tree, and the best of the rest; no partition twice."""
    ranked = sorted(levels, key=lambda level: -level.score(kind))
    leaders = {level.linkage: level for level in reversed(ranked)}
    chosen: dict[bytes, Level] = {}
    for level in [ranked[0], *leaders.values(), *ranked]:
        if len(chosen) < FINALISTS:
            chosen.setdefault(level.labels.tobytes(), level)
    return list(chosen.values())


def _other_counts(levels: list[Level], leader: Level) -> list[Level]:
    """The best levels of a few other counts, for odd-one-out answers.

    Classes that overlap, or lie one inside another, fit those only once they are polished.
    """
    count = leader.n_clusters
    ranked = sorted(levels, key=lambda level: level.score("odd_one_out"))
    best = {level.n_clusters: level for level in ranked}
    return [
        best[k] for k in sorted({2, (count + 1) // 2, count - 1, count + 1} & best.keys() - {count})
    ]


def _polisher(sample: Sample, answers: Answers, metric: Metric) -> Polisher:
    near, apart = exact_neighbors(sample.points, graph.KERNEL_NEIGHBORS)
    return Polisher(sample.points, sample.mass, near, apart, answers, metric)


def _cut(of_fragment: np.ndarray, polisher: Polisher, polished: Polished) -> Cut:
    pinned = np.full(len(polished.labels), -1)
    pinned[polisher.named] = polished.pins[polisher.named]
    return Cut(of_fragment, pinned, polisher.model(polished))
