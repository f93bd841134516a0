"""The few columns that decide a row's segment, and the rows that show a segment's traits best."""

import numpy as np
import pandas as pd
from sklearn.tree import DecisionTreeClassifier

from relcon_dask.explain.profiles import Profiler
from relcon_dask.explain.vocabulary import WORD

_FEATURES = 100  # the most telling ones are tried
_ROWS = 400  # of each segment
_GAIN = 0.1  # the least that a cut must do, where parting one segment from all others is 1


def deciding_features(profiler: Profiler, labels: np.ndarray) -> list[int]:
    """Those that a small tree cuts to tell the labels apart, one to a column, the best first.

    Many columns may follow the segments. These are enough to make them.
    """
    count = len(np.unique(labels))
    if count < 2 or not profiler.features:
        return []
    tried = np.argsort(-profiler.explained(labels), kind="stable")[:_FEATURES]
    rows = np.flatnonzero(pd.Series(labels).groupby(labels).cumcount() < _ROWS)
    tree = DecisionTreeClassifier(
        class_weight="balanced",
        min_impurity_decrease=_GAIN / count,
        max_leaf_nodes=3 * count,
        random_state=0,
    ).fit(profiler.ranks[np.ix_(rows, tried)], labels[rows])
    found: dict[str, int] = {}
    gains = tree.feature_importances_
    for j in tried[np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]].tolist():
        found.setdefault(profiler.features[j].source, j)
    return list(found.values())


def likeness(profiler: Profiler, profile: pd.DataFrame) -> np.ndarray:
    """For each sampled row, the sum of the separations of the profile's lines that it bears out.

    It does so if its cell is nearer to the figure inside than to that outside.
    """
    places = {feature.heading: j for j, feature in enumerate(profiler.features)}
    found = np.zeros(len(profiler.rows))
    for line in profile[profile["column"].isin(places) & (profile["kind"] != WORD)].itertuples():
        cells = profiler.values[:, places[line.column]]
        if not np.isnan(line.low):
            cells = 1.0 * ((line.low <= cells) & (cells <= line.high))
        found += abs(line.separation) * (abs(cells - line.inside) < abs(cells - line.outside))
    return found
