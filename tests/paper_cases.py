"""Random cases for method="paper", and their check against the dense reference."""

import numpy as np
import reference
from samples import blobs, picked
from scipy.spatial.distance import cdist

from relcon_dask import RelCon


def check(x, triplets=(), must_link=(), cannot_link=(), block_size=None, store=None, **settings):
    expected = reference.cluster(x, triplets, must_link, cannot_link, **settings)
    model = RelCon("paper", block_size=block_size, store=store, **settings)
    model.fit(x, triplets=triplets, must_link=must_link, cannot_link=cannot_link)
    np.testing.assert_allclose(model.eigenvalues_, expected.values, atol=1e-10)
    np.testing.assert_allclose(cdist(model.embedding_, model.embedding_), expected.phi, atol=1e-6)
    np.testing.assert_allclose(model.features_, expected.v, atol=1e-6)
    np.testing.assert_allclose(model.ndf_, expected.ndf)
    np.testing.assert_array_equal(model.labels_, expected.labels)
    return model, expected


def random_case(seed):
    rng = np.random.default_rng(seed)
    x, y = blobs(3, rng.integers(20, 70), rng.integers(2, 6), gap=4, seed=seed)
    if seed % 3 == 0:  # ties
        x = np.round(x * 2) + 0.25
    if seed % 2 == 0:  # repeated rows
        x[rng.integers(len(x), size=25)] = x[rng.integers(5, size=25)]
    return {
        "x": x,
        "triplets": picked(y, rng.choice([0, 1, 7, 70]), seed),
        "block_size": int(rng.integers(15, 120)),
        "layout": ["dense", "sparse"][seed // 4 % 2],
        "kernel": ["gaussian", "laplacian", "cauchy", "local"][seed % 4],
        "metric": "cosine" if seed % 6 == 1 else "euclidean",
        "n_eigenpairs": int(rng.integers(4, 12)),
        "t": rng.choice([0.5, 1, 3]),
        "n_neighbors": int(rng.integers(2, 14)),
    }
