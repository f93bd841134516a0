"""What a user would run instead. They import what they need, which the package does not."""

from pathlib import Path

import numpy as np


def scanpy(x: np.ndarray, named: np.ndarray, n_classes: int) -> np.ndarray:
    import scanpy as sc

    data = sc.AnnData(x)
    sc.pp.neighbors(data, use_rep="X")
    sc.tl.diffmap(data, 30)
    sc.tl.leiden(data, resolution=0.2, flavor="igraph", n_iterations=2)
    return data.obs["leiden"].astype(int).to_numpy()


def evoc(x: np.ndarray, named: np.ndarray, n_classes: int) -> np.ndarray:
    from evoc import EVoC

    return EVoC().fit_predict(x)


def _read(file: Path) -> np.ndarray:
    import pandas as pd

    return pd.get_dummies(pd.read_parquet(file).drop(columns="id")).to_numpy(np.float32)


def forest(file: Path, named: np.ndarray, n_classes: int) -> np.ndarray:
    """Each line of `named` is a row's number and its class."""
    from sklearn.ensemble import RandomForestClassifier

    x, (rows, classes) = _read(file), named.T
    return RandomForestClassifier(n_jobs=-1, random_state=0).fit(x[rows], classes).predict(x)


def kmeans(file: Path, named: np.ndarray, n_classes: int) -> np.ndarray:
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    x = StandardScaler().fit_transform(_read(file))
    x = PCA(50, random_state=0).fit_transform(x)
    return KMeans(n_classes, random_state=0).fit_predict(x)
