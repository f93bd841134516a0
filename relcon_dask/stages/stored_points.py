"""Guided: a run's points, as the neighbour search reads them."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics import cells, nearest
from relcon_dask.numerics.nearest import Batch
from relcon_dask.stages.features import Features
from relcon_dask.stages.points import read_cells
from relcon_dask.store import Stage


@dataclass(frozen=True)
class StoredPoints:
    """The points, and for D̃ their features, as an index to search."""

    points: Stage
    features: Features | None = None
    alpha: float = 0.0

    @property
    def bounds(self) -> np.ndarray:
        return self.points["x"].bounds

    def block(self, block: int) -> Batch:
        own = nearest.batch(self.points["x"].block(block), int(self.bounds[block]))
        return self._with_features(own)

    def take(self, numbers: np.ndarray) -> Batch:
        return self._with_features(nearest.batch(self.points["x"].take(numbers), numbers))

    def _with_features(self, points: Batch) -> Batch:
        if self.features is None:
            return points
        return points._replace(v=self.features.take(points.numbers))

    def index(self) -> cells.Index:
        return cells.Index(read_cells(self.points), self.bounds, self.block)
