"""What remains of the segments that were shown when the analyst last named, merged or split one.

At first every row of them counts, so the picture stays as it was. But it is one answer, so it
fades as others come, down to a few typical rows of each segment that was steered.
"""

from dataclasses import replace

import numpy as np

from relcon_dask.guided.config import Config
from relcon_dask.guided.departures import departed
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.guided.examples import Examples, RowSegments
from relcon_dask.guided.sample import Sample
from relcon_dask.guided.tree import pairwise_squares


def labellings(
    evidence: Evidence, sample: Sample, names: Names, claimed: RowSegments, config: Config
) -> list[Examples]:
    """The labels to put on the segments, in turn: those that were shown, and then the names.

    The first need a turn only if some have no name. See `names.claims` for `claimed`.
    """
    label, step, steered = _last_shown(evidence, len(sample.mass))
    examples = Examples.of(evidence)
    label[examples.rows] = examples.labels
    gone = departed(sample, label)
    label[examples.rows] = label[gone & (label >= evidence.n_names)] = -1

    random, typical = _remaining(label, step, steered, evidence, sample.view.points, config)
    rows = np.flatnonzero(random | typical)
    distinct, numbers = np.unique(label[rows], return_inverse=True)
    shown = replace(Examples.implied(len(distinct), rows, numbers), spread=random[rows])
    named = rows[label[rows] < evidence.n_names]
    implied = replace(Examples.implied(0, named, label[named]), spread=random[named])
    implied = implied.joined(Examples.implied(0, claimed.rows, claimed.segments))
    found = [replace(examples.joined(implied), names=names)]
    if len(named) < len(rows):
        found.insert(0, shown)
    return [replace(each, departed=gone[each.rows]) for each in found if len(each)]


def _last_shown(evidence: Evidence, n_rows: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's label and step, or −1, and whether it was steered. Names come first."""
    label, step, steered = np.full(n_rows, -1), np.full(n_rows, -1), np.zeros(n_rows, bool)
    in_order = sorted(evidence.shown, key=lambda each: each.step)
    for number, shown in enumerate(in_order, evidence.n_names):
        label[shown.rows] = shown.name if shown.name >= 0 else number
        step[shown.rows] = shown.step
        steered[shown.rows] |= shown.steered
    return label, step, steered


def _remaining(
    label: np.ndarray,
    step: np.ndarray,
    steered: np.ndarray,
    evidence: Evidence,
    points: np.ndarray,
    config: Config,
) -> tuple[np.ndarray, np.ndarray]:
    """Flags for the random rows that still count, and for the typical ones of steered segments.

    A segment that is larger than the average needs more of those, or some of its parts have none.
    """
    share = 0.5 ** (np.sum(evidence.steps > step.max()) / config.half_life)
    random, typical = np.zeros((2, len(points)), bool)
    labels, sizes = np.unique(label[label >= 0], return_counts=True)
    for each in labels:
        shown = np.flatnonzero((label == each) & (step == step.max()))
        random[shown[: round(share * len(shown))]] = True
        own = np.flatnonzero((label == each) & steered)
        wanted = round(config.typical * max(len(own) / sizes.mean(), 1))
        lacking = wanted - np.sum(evidence.names == each)
        typical[own[typical_rows(points[own], lacking)]] = True
    return random, typical


def typical_rows(points: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` rows, each of which brings the others nearest to one (greedy k-medoids)."""
    between = pairwise_squares(points, points)
    gaps, found = np.full(len(points), np.inf), []
    for _ in range(min(count, len(points))):
        found.append(np.minimum(gaps, between).sum(axis=1).argmin())
        gaps = np.minimum(gaps, between[found[-1]])
    return np.array(found, np.int64)
