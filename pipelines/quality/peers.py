"""What a user would run instead, as methods in the sense of `methods`.

`evoc` needs the package of that name. `itml_kmeans` needs metric-learn, and so scikit-learn<1.8.
"""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from scipy.optimize import minimize
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from pipelines.quality.timed_analyst import SECONDS, TimedAnalyst


def as_numbers(x: Any) -> np.ndarray:
    """An array as it is. A frame's numbers are standardised, and common values get 0/1 columns."""
    if isinstance(x, np.ndarray):
        return x
    numbers = x.select_dtypes("number")
    others = [
        pd.get_dummies(column.where(column.isin(column.value_counts().index[:30])))
        for _, column in x.drop(columns=numbers.columns).items()
    ]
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


def classifier_for(x: Any) -> Any:
    """Logistic regression for embeddings, which come as an array, and a forest for a frame."""
    if isinstance(x, np.ndarray):
        return LogisticRegression(C=100, max_iter=200)
    return RandomForestClassifier(random_state=0)


def label_and_train(x: Any, analyst: TimedAnalyst) -> np.ndarray:
    """No clustering: the analyst names random rows, and a classifier learns from them."""
    rows, count = as_numbers(x), int(analyst.seconds // SECONDS["name"])
    asked = np.random.default_rng(0).permutation(len(rows))[:count]
    with warnings.catch_warnings(action="ignore"):  # that so few rows have so many classes
        return classifier_for(x).fit(rows[asked], list(map(analyst.name, asked))).predict(rows)


def active(x: Any, analyst: TimedAnalyst) -> np.ndarray:
    """Plain active learning. With no time for questions it is k-means with its default of eight.

    The analyst names the rows nearest to 20 k-means centres. Then, in rounds, they name ten of the
    60 rows whose two likeliest classes are closest to a tie.
    """
    rows, count = as_numbers(x), int(analyst.seconds // SECONDS["name"])
    if count == 0:
        return KMeans(n_init=3, random_state=0).fit_predict(rows)
    to_centres = KMeans(20, n_init=1, random_state=0).fit_transform(rows)
    names = {row: analyst.name(row) for row in dict.fromkeys(to_centres.argmin(axis=0))}
    with warnings.catch_warnings(action="ignore"):
        while True:
            model = classifier_for(x) if len(set(names.values())) > 1 else DummyClassifier()
            model.fit(rows[list(names)], list(names.values()))
            if len(names) >= count:
                return pd.factorize(model.predict(rows))[0]
            margins = np.ptp(np.sort(model.predict_proba(rows))[:, -2:], axis=1)
            margins[list(names)] = np.inf
            doubtful = np.random.default_rng(len(names)).permutation(np.argsort(margins)[:60])
            names |= {row: analyst.name(row) for row in doubtful[: min(10, count - len(names))]}
