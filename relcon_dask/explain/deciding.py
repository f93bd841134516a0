"""The few columns that decide a row's segment, and the rows that show a segment's traits best."""

import numpy as np
import pandas as pd
from scipy.special import entr

from relcon_dask.explain.profiles import Profiler
from relcon_dask.explain.vocabulary import WORD
from relcon_dask.guided.forest import LEAF, grow_trees, ranked

_FEATURES = 100  # the most telling ones are tried
_ROWS = 400  # of each segment
_GAIN = 0.3  # nats for each row of a segment: the least that a cut must do


def deciding_features(profiler: Profiler, labels: np.ndarray) -> list[int]:
    """Those that a small tree cuts to tell the labels apart, one to a column, the best first.

    Many columns may follow the segments. These are enough to make them.
    """
    distinct, own = np.unique(labels, return_inverse=True)
    n_labels = len(distinct)
    if n_labels < 2 or not profiler.features:
        return []
    tried = np.argsort(-profiler.explained(labels), kind="stable")[:_FEATURES]
    size = int(np.clip(len(labels) // n_labels, 1, _ROWS))
    rows = np.concatenate([np.resize(np.flatnonzero(own == k), size) for k in range(n_labels)])
    values, own = profiler.ranks[np.ix_(rows, tried)], own[rows]
    tree = grow_trees(ranked(values), own, price=_GAIN * size)
    entropies = {node: _entropy(own[reached]) for node, reached in tree.visits(values, 0)}
    gains = np.zeros(len(tried))
    for node in np.flatnonzero(tree.columns != LEAF).tolist():
        first = tree.children[node]
        gains[tree.columns[node]] += entropies[node] - entropies[first] - entropies[first + 1]
    found: dict[str, int] = {}
    for j in tried[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]].tolist():
        found.setdefault(profiler.features[j].source, j)
    return list(found.values())


def _entropy(labels: np.ndarray) -> float:
    """In nats, over all the rows."""
    return len(labels) * entr(np.bincount(labels) / len(labels)).sum()


def likeness(profiler: Profiler, profile: pd.DataFrame) -> np.ndarray:
    """For each sampled row, the sum of the separations of the profile's lines that it bears out.

    It does so if its cell is nearer to the figure inside than to that outside.
    """
    places = {feature.heading: j for j, feature in enumerate(profiler.features)}
    found = np.zeros(len(profiler.rows))
    for line in profile[profile["column"].isin(places) & (profile["kind"] != WORD)].itertuples():
        cells = profiler.values[:, places[line.column]]
        if not np.isnan(line.low):
            cells = ((line.low <= cells) & (cells <= line.high)).astype(float)
        found += abs(line.separation) * (abs(cells - line.inside) < abs(cells - line.outside))
    return found
