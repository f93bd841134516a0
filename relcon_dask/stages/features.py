"""The v-vectors: stored under "paper", and under "guided" worked out from ψ, which is narrower."""

from dataclasses import dataclass
from functools import partial

import numpy as np

from relcon_dask.numerics.features import triplet_features
from relcon_dask.numerics.spectrum import time_weights
from relcon_dask.plan import FEATURE_GROUP
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Chunked, Stage


@dataclass(frozen=True)
class Features:
    """Reads V, whether it is stored or not."""

    eigenpairs: Stage
    own: Stage

    @property
    def count(self) -> int:
        return len(self.own["triplets"].whole())

    def take(self, points: np.ndarray) -> np.ndarray:
        if "v" in self.own:
            return self.own["v"].take(points)
        return self.of(self.eigenpairs["vectors"].take(points))

    def of(self, vectors: np.ndarray, columns: slice = slice(None)) -> np.ndarray:
        """The features of points with this ψ."""
        weights = self.own["time_weights"].whole().astype(vectors.dtype)
        ends = self.own["ends"].whole() * weights
        return triplet_features(vectors * weights, *(ends[i::3][columns] for i in range(3)))


@stage("features", revision=2)
def compute(
    work: Work, eigenpairs: Stage, triplets: np.ndarray, t: float | None, stored: bool
) -> None:
    """`triplets` hold point numbers. To store V, a task takes a block and a group of them."""
    vectors, own = eigenpairs["vectors"], work.stage
    work.keep(triplets=triplets, time_weights=time_weights(eigenpairs["values"].read(), t))
    work.once(partial(vectors.take, keep=False), triplets.ravel(), writes=[own.add_whole("ends")])
    if stored:
        shape, chunks = (vectors.shape[0], len(triplets)), (vectors.chunks[0], FEATURE_GROUP)
        v = own.add_chunked("v", shape, chunks)
        work.each(_features, Features(eigenpairs, own), v, writes=[v])


def _features(piece: int, features: Features, v: Chunked) -> np.ndarray:
    vectors = features.eigenpairs["vectors"].read_block(piece // v.grid[1])
    return features.of(vectors, v.region(piece)[1])
