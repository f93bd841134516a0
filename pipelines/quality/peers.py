"""What a user would run instead. Both peers are told the number of classes.

ITML needs metric-learn, which needs scikit-learn<1.6, so give it an environment of its own.
"""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA


def kmeans(x: np.ndarray, triplets: np.ndarray, true_count: int) -> np.ndarray:
    return KMeans(true_count, n_init=5, random_state=0).fit_predict(x)


def itml_kmeans(x: np.ndarray, triplets: np.ndarray, true_count: int) -> np.ndarray:
    """k-means under a metric learned from the pairs (a, b), alike, and (a, c), unlike."""
    from metric_learn import ITML

    x = PCA(50, random_state=0).fit_transform(x) if x.shape[1] > 50 else x
    x = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).mean())
    if len(triplets):
        pairs = x[np.vstack([triplets[:, [0, 1]], triplets[:, [0, 2]]])]
        same = np.repeat([1, -1], len(triplets))
        usable = np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1) > 1e-6
        x = ITML(max_iter=100, random_state=0).fit(pairs[usable], same[usable]).transform(x)
    return kmeans(x, triplets, true_count)
