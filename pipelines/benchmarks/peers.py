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
