"""What a user would run instead. They import what they need, which the package does not."""

import numpy as np


def scanpy(x, triplets, n_classes):
    import scanpy as sc

    data = sc.AnnData(x)
    sc.pp.neighbors(data, use_rep="X")
    sc.tl.diffmap(data, 30)
    sc.tl.leiden(data, resolution=0.2, flavor="igraph", n_iterations=2)
    return data.obs["leiden"].astype(int).to_numpy()


def evoc(x, triplets, n_classes):
    from evoc import EVoC

    return EVoC().fit_predict(x)


def spectral(x, triplets, n_classes):
    from sklearn.cluster import SpectralClustering

    return SpectralClustering(
        n_classes,
        affinity="nearest_neighbors",
        n_neighbors=15,
        eigen_solver="amg",
        assign_labels="cluster_qr",
        random_state=0,
        n_jobs=-1,
    ).fit_predict(x)


def _read(file):
    import pandas as pd

    return pd.get_dummies(pd.read_parquet(file).drop(columns="id")).to_numpy(np.float32)


def forest(file, named, n_classes):
    """Each line of `named` is a row's number and its class."""
    from sklearn.ensemble import RandomForestClassifier

    x, (rows, classes) = _read(file), named.T
    return RandomForestClassifier(n_jobs=-1, random_state=0).fit(x[rows], classes).predict(x)


def kmeans(file, triplets, n_classes):
    from sklearn.cluster import KMeans
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    x = StandardScaler().fit_transform(_read(file))
    x = PCA(50, random_state=0).fit_transform(x)
    return KMeans(n_classes, random_state=0).fit_predict(x)


def dense(x, triplets, n_classes, *, method, bandwidth, n_eigenpairs, t, n_neighbors):
    """The published method as one would first write it in SciPy, over n × n arrays."""
    from scipy.sparse.linalg import eigsh
    from scipy.spatial.distance import cdist, pdist, squareform

    from tests.reference import contrast, nbc

    d = squareform(pdist(x))
    twin = np.exp(-((d / bandwidth) ** 2))
    root = np.sqrt(twin.sum(axis=1))
    twin /= np.outer(root, root)
    values, vectors = eigsh(twin, n_eigenpairs + 1, which="LA")
    psi = vectors[:, :-1] / root[:, None] * np.abs(values[:-1]) ** t
    phi = (cdist(psi[triplet], psi) for triplet in triplets)
    v = np.column_stack([contrast(np.minimum(a, b), c) for a, b, c in phi])
    d += d.max() * squareform(pdist(v, "cityblock"))
    return nbc(d, n_neighbors)[0]
