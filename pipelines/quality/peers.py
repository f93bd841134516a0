"""What a user would run instead, as methods in the sense of `methods`.

`evoc` needs the package of that name. `itml_kmeans` needs metric-learn, which needs
scikit-learn<1.6, so give it an environment of its own.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from pipelines.quality.timed_analyst import SECONDS, TimedAnalyst


def as_numbers(x: Any) -> np.ndarray:
    """An array as it is. A frame with its numbers standardised and a 0/1 column per category."""
    if isinstance(x, np.ndarray):
        return x
    numbers = x.select_dtypes("number")
    others = [pd.get_dummies(x[name]) for name in x.columns.difference(numbers.columns)]
    scaled = (numbers.fillna(numbers.median()) - numbers.mean()) / numbers.std()
    return pd.concat([scaled.dropna(axis=1), *others], axis=1).to_numpy(np.float32)


def kmeans(x: Any, triplets: np.ndarray, true_count: int, starts: int = 3) -> np.ndarray:
    return KMeans(true_count, n_init=starts, random_state=0).fit_predict(as_numbers(x))


def evoc(x: Any, triplets: np.ndarray) -> np.ndarray:
    """Rows that it calls noise take the nearest row's cluster, since every row is scored."""
    from evoc import EVoC

    rows = as_numbers(x)
    labels = EVoC(random_state=0).fit_predict(rows)
    if (noise := labels < 0).any() and not noise.all():
        nearest = KNeighborsClassifier(1).fit(rows[~noise], labels[~noise])
        labels[noise] = nearest.predict(rows[noise])
    return labels


def itml_kmeans(x: Any, triplets: np.ndarray, true_count: int) -> np.ndarray:
    """k-means under a metric learned from the pairs (a, b), alike, and (a, c), unlike."""
    from metric_learn import ITML

    x = as_numbers(x)
    x = PCA(50, random_state=0).fit_transform(x) if x.shape[1] > 50 else x
    x = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).mean())
    if len(triplets):
        pairs = x[np.vstack([triplets[:, [0, 1]], triplets[:, [0, 2]]])]
        same = np.repeat([1, -1], len(triplets))
        usable = np.linalg.norm(pairs[:, 0] - pairs[:, 1], axis=1) > 1e-6
        x = ITML(max_iter=100, random_state=0).fit(pairs[usable], same[usable]).transform(x)
    return kmeans(x, triplets, true_count, starts=5)


def embedding_kmeans(x: np.ndarray, triplets: np.ndarray, true_count: int) -> np.ndarray:
    """k-means on principal axes that have been moved a little towards the triplets.

    A point is a linear map of its row, plus an offset of its own. So it takes n² of memory.
    """
    axes = PCA(min(32, *x.shape) - 1, random_state=0).fit_transform(x)
    inputs = np.c_[axes / np.sqrt((axes**2).sum(axis=1).mean()), 0.3 * np.eye(len(x))]
    unmoved, (a, b, c) = np.eye(inputs.shape[1], axes.shape[1]), inputs[triplets.T]
    to_b, to_c = a - b, a - c

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        mapping = flat.reshape(unmoved.shape)
        near, far, moved = to_b @ mapping, to_c @ mapping, mapping - unmoved
        excess = (near**2).sum(axis=1) - (far**2).sum(axis=1)
        pull = 2 * expit(excess)[:, None]
        slope = to_b.T @ (pull * near) - to_c.T @ (pull * far) + 10 * moved
        return np.logaddexp(0, excess).sum() + 5 * (moved**2).sum(), slope.ravel()

    found = minimize(loss, unmoved.ravel(), jac=True, method="L-BFGS-B", options={"maxiter": 60})
    return kmeans(inputs @ found.x.reshape(unmoved.shape), triplets, true_count)


def label_and_train(x: Any, analyst: TimedAnalyst) -> np.ndarray:
    """No clustering: the analyst names random rows, and a classifier learns from them."""
    rows, count = as_numbers(x), int(analyst.seconds // SECONDS["name"])
    named = np.random.default_rng(0).permutation(len(rows))[:count]
    forest = RandomForestClassifier(200, random_state=0)
    classifier = LogisticRegression(C=100) if isinstance(x, np.ndarray) else forest
    with warnings.catch_warnings(action="ignore"):  # that so few rows have so many classes
        return classifier.fit(rows[named], [analyst.name(row) for row in named]).predict(rows)
