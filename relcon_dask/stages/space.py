"""The published method's distance: D, its extremes, and D̂ once must-link pairs are given."""

from dataclasses import dataclass

import numpy as np

from relcon_dask.numerics.distances import Points, end_distances, linked, squared_distances
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage, cache


@dataclass(frozen=True)
class Space:
    """Gives blocks of points whose tiles are those of D̂, which is D if there are no `links`."""

    points: Stage
    links: Stage | None = None

    @property
    def bounds(self) -> np.ndarray:
        return self.points["x"].bounds

    def locate(self, x: np.ndarray) -> Points:
        if self.links is None:
            return linked(x)
        return linked(x, self.links["ends"].whole(), self.links["table"].whole())

    def block(self, block: int) -> Points:
        key = self.points.path, self.links and self.links.path, block
        return cache.fetch(
            self.points.share, key, lambda: self.locate(self.points["x"].read_block(block))
        )


@stage("extent")
def measure(work: Work, points: Stage) -> None:
    space = Space(points)
    low, high = np.transpose(work.map(_extremes, range(len(space.bounds) - 1), space))
    work.keep(largest=np.sqrt(high.max()), smallest=np.sqrt(min(low.min(), high.max())))


def _extremes(block: int, space: Space) -> tuple[float, float]:
    own, low, high = space.block(block), np.inf, 0.0
    for other in range(block, len(space.bounds) - 1):
        tile = squared_distances(own, space.block(other))
        high = max(high, tile.max())
        if other == block:
            np.fill_diagonal(tile, np.inf)
        low = min(low, tile.min())
    return low, high


@stage("links")
def join(work: Work, points: Stage, extent: Stage, pairs: np.ndarray) -> None:
    """`pairs` are the must-link pairs' points."""
    writes = [work.stage.add_whole("ends"), work.stage.add_whole("table")]
    work.once(_shortest_paths, points, pairs, extent.number("smallest"), writes=writes)


def _shortest_paths(
    points: Stage, pairs: np.ndarray, smallest: float
) -> tuple[np.ndarray, np.ndarray]:
    numbers = np.unique(pairs)
    ends = points["x"].take(numbers)
    return ends, end_distances(ends, np.searchsorted(numbers, pairs), smallest)
