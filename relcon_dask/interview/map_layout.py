"""An interview's map: t-SNE of the sampled rows, under the learned metric. It reads no label."""

import threading

import numpy as np
from scipy.linalg import orthogonal_procrustes
from sklearn.manifold import TSNE
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

_PERPLEXITY = 20
_EXAGGERATION = 4  # milder than t-SNE's own, which would forget where the rows were
_ROUNDS = 300  # of which scikit-learn exaggerates the first 250
_FEWEST = 5  # rows; fewer keep their principal components


class MapLayout:
    """Rows stay where they are until the metric changes, and then start from there."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._last: tuple[str, np.ndarray] | None = None

    def positions(self, metric: str, points: np.ndarray, n_drawn: int) -> np.ndarray:
        """(rows, 2) for `points` under the metric with this fingerprint.

        The first `n_drawn` are the same rows at every call. Any other lies on its nearest of those.
        """
        drawn, others = points[:n_drawn], points[n_drawn:]
        with self._lock:
            if self._last is None or self._last[0] != metric:
                start = _main_axes(drawn) if self._last is None else self._last[1]
                self._last = metric, _laid_out(drawn, start)
            found = self._last[1]
        if len(others):
            found = np.r_[found, found[pairwise_distances_argmin(others, drawn)]]
        return found


def _main_axes(points: np.ndarray) -> np.ndarray:
    """The first two principal components, with a little noise to part equal rows."""
    padded = np.pad(points - points.mean(axis=0), [(0, 2), (0, 2)])
    axes = randomized_svd(padded, 2, random_state=0)[0][: len(points)]
    return _standardised(axes) + np.random.default_rng(0).normal(0, 0.01, axes.shape)


def _laid_out(points: np.ndarray, start: np.ndarray) -> np.ndarray:
    """From `start`, and turned to lie as near to that as it can."""
    if len(points) < _FEWEST:
        return start
    tsne = TSNE(
        perplexity=min(_PERPLEXITY, (len(points) - 1) / 3),
        early_exaggeration=_EXAGGERATION,
        max_iter=_ROUNDS,
        init=(np.sqrt(len(points)) / 2 * start).astype(np.float32),  # about its final size
        angle=0.8,
        random_state=0,
    )
    with threadpool_limits(1, "openmp"):  # questions and refits go on meanwhile
        found = _standardised(tsne.fit_transform(_standardised(points)))
    return found @ orthogonal_procrustes(found, start)[0]


def _standardised(points: np.ndarray) -> np.ndarray:
    """Centred, with a mean square distance of 1 from the centre."""
    centred = points - points.mean(axis=0, dtype=np.float64)
    return centred / (np.sqrt((centred**2).sum(axis=1).mean()) + 1e-30)
