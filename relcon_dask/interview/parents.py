"""Parents to propose for a long, flat list of segments."""

import re
from collections import Counter

import numpy as np
from scipy.cluster import hierarchy
from sklearn.metrics import silhouette_score

from relcon_dask.numerics.rows import unit_rows

_FEWEST = 6  # segments, for parents to be of any use
_WORD = re.compile(r"[^\W\d_]{2,}")
_FILLERS = {"and", "or", "of", "the", "to", "for", "in", "on", "by", "not", "cluster"}


def families(centres: np.ndarray, names: list[str]) -> list[np.ndarray]:
    """Sets of two or more segments, by Ward's criterion on their centres and their names' words.

    Of the cuts that leave three or more segments to a set on average, it takes the one with the
    best silhouette.
    """
    if len(names) < _FEWEST:
        return []
    words = [_words(name) for name in names]
    shared = [word for word, n in Counter(w for each in words for w in each).items() if n > 1]
    has = np.array([[word in each for word in shared] for each in words], float)
    radius = np.sqrt(centres.var(axis=0).sum()) + 1e-30
    points = np.c_[centres / radius, unit_rows(has) / 2 if shared else has]
    cuts = hierarchy.cut_tree(hierarchy.ward(points), range(2, len(names) // 3 + 1)).T
    best = max(cuts, key=lambda cut: silhouette_score(points, cut))
    sets = [np.flatnonzero(best == k) for k in np.unique(best)]
    return [own for own in sets if len(own) > 1]


def shared_word(names: list[str]) -> str | None:
    """The commonest in these names, if most of them have it."""
    times = Counter(word for name in names for word in _words(name))
    return next((word for word, n in times.most_common(1) if 2 * n > len(names)), None)


def _words(name: str) -> list[str]:
    return [word for word in dict.fromkeys(_WORD.findall(name.casefold())) if word not in _FILLERS]
