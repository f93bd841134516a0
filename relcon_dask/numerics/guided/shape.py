"""How well a clustering fits the data alone, in nats, so that it adds to the answers' log-odds."""

import numpy as np

from relcon_dask.numerics.guided.fragments import Summary, centres, variances
from relcon_dask.numerics.guided.likelihood import answer_weights
from relcon_dask.numerics.guided.tree import squared_distances
from relcon_dask.params import Answers

SILHOUETTE, MODULARITY, CONDUCTANCE = 25.0, 43.0, 44.0
GAP, PER_DOUBLING = 20.0, 7.0
HALF_WAY = 15  # so many answers halve the say of the gap


class Shape:
    """Scores labellings of some groups or points by how well they part them."""

    def __init__(self, items: Summary) -> None:
        self.moments, self.mass = items.moments, items.mass / items.mass.sum()
        self.centres, self.variances = centres(items.moments), variances(items.moments)
        self.links = items.links.tocoo() / items.links.sum()
        self.volume = self.links.sum(axis=1)

    def sums(self, labels: np.ndarray) -> np.ndarray:
        """The moments of each cluster."""
        width = self.moments.shape[1]
        cells = labels[:, None] * width + np.arange(width)
        return np.bincount(cells.ravel(), self.moments.ravel()).reshape(-1, width)

    def __call__(self, labels: np.ndarray, sums: np.ndarray) -> tuple[float, float]:
        """The score, and the mean conductance: the share of a cluster's links that leave it.

        The score adds silhouette (by root-mean-square distances) and modularity, less √conductance.
        """
        if len(sums) == 1:
            return 0.0, 0.0
        squares = squared_distances(centres(sums), self.centres) + variances(sums)[:, None]
        at = labels, np.arange(len(labels))
        own, squares[at] = np.sqrt(squares[at] + self.variances), np.inf
        other = np.sqrt(squares.min(axis=0) + self.variances)
        silhouette = self.mass @ ((other - own) / (np.maximum(other, own) + 1e-300))

        source = labels[self.links.row]
        leaving = self.links.data * (source != labels[self.links.col])
        lost, volume = np.bincount(source, leaving, len(sums)), np.bincount(labels, self.volume)
        modularity, conductance = 1 - lost.sum() - volume @ volume, np.mean(lost / volume)
        score = SILHOUETTE * silhouette + MODULARITY * modularity - CONDUCTANCE * conductance**0.5
        return float(score), float(conductance)


def level_gap(ties: np.ndarray, n_clusters: int) -> float:
    """How clear-cut a level of a tree is, like an eigengap. `ties` is from `tree.grow`.

    The next three splits should all cut firmer ties than any split so far. Finer levels have more
    chances to show such a gap by luck.
    """
    firmest_cut = ties[::-1][: n_clusters - 1].max(initial=0)
    weakest_left = ties[::-1][n_clusters - 1 : n_clusters + 2].min(initial=1)
    return gap_between(firmest_cut, weakest_left) - PER_DOUBLING * np.log2(n_clusters)


def gap_between(weak: float, firm: float) -> float:
    """The worth of a step from one normalised cut to a larger. Below 0.5%, all are as good as 0."""
    return GAP * np.log((firm + 0.005) / (weak + 0.005))


def gap_weight(answers: Answers) -> float:
    """Without answers the most clear-cut level is wanted. With them, it is for them to say."""
    return 1 / (1 + (len(answer_weights(answers)) / HALF_WAY) ** 2)
