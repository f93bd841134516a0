"""The v-vectors, with one task for each block of points and group of triplets."""

import numpy as np

from relcon_dask.numerics.features import triplet_features
from relcon_dask.plan import FEATURE_GROUP
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Chunked, Stage


@stage("features")
def compute(work: Work, eigenpairs: Stage, triplets: np.ndarray, time_weights: np.ndarray) -> None:
    """`triplets` hold point numbers."""
    vectors, own = eigenpairs["vectors"], work.stage
    work.keep(triplets=triplets, time_weights=time_weights)
    v = own.add_chunked("v", (vectors.shape[0], len(triplets)), (vectors.chunks[0], FEATURE_GROUP))
    if len(triplets):
        ends = own.add_whole("scratch_ends")
        work.once(vectors.take, triplets.ravel(), False, writes=[ends])
        work.each(_features, own, vectors, v, writes=[v])


def _features(piece: int, own: Stage, vectors: Chunked, v: Chunked) -> np.ndarray:
    weights = own["time_weights"].whole().astype(vectors.dtype)
    ends = own["scratch_ends"].whole() * weights
    a, b, c = (ends[i::3][v.region(piece)[1]] for i in range(3))
    return triplet_features(vectors.read_block(piece // v.grid[1]) * weights, a, b, c)
