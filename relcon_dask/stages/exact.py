"""Exact neighbourhoods, with ties, from every tile of D or D̃: the published method's search."""

import numpy as np

from relcon_dask.numerics import neighborhoods
from relcon_dask.numerics.graph import Edges
from relcon_dask.numerics.kernels import local_scales
from relcon_dask.stages.edges import add_edges
from relcon_dask.stages.space import Space
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage, cache


@stage("nearest", revision=2)
def nearest(work: Work, space: Space, k: int) -> None:
    """Each point's k nearest distinct points under D."""
    work.each(_nearest, space, k, writes=add_nearest(work.stage, space.points))


def add_nearest(own: Stage, points: Stage) -> list:
    """The arrays of a `nearest` stage, in the order that `describe_nearest` gives them."""
    x = points["x"]
    scales = own.add_chunked("scales", x.shape[:1], x.chunks[:1])
    return [*add_edges(own, x.bounds), scales]


def describe_nearest(edges: Edges, k: int) -> tuple[np.ndarray, ...]:
    return *edges, local_scales(edges, k)


def _nearest(block: int, space: Space, k: int) -> tuple[np.ndarray, ...]:
    def load(i: int) -> neighborhoods.PointBlock:
        points = space.block(i)
        ones, none = np.ones(len(points.x), np.int64), np.empty((len(points.x), 0))
        return neighborhoods.prepare(int(space.bounds[i]), points, ones, none)

    blocks = map(load, _own_first(block, space))
    return describe_nearest(neighborhoods.neighborhoods(load(block), blocks, k, 0.0), k)


@stage("neighbors")
def neighbors(work: Work, space: Space, features: Stage, alpha: float, k: int) -> None:
    """kNB under D̃. Each task streams one strip of tiles into its points' neighbourhoods."""
    work.keep(alpha=alpha)
    work.each(_neighbors, space, features, alpha, k, writes=add_edges(work.stage, space.bounds))


def _neighbors(block: int, space: Space, features: Stage, alpha: float, k: int) -> Edges:
    def prepare(i: int) -> neighborhoods.PointBlock:
        start, stop = map(int, space.bounds[i : i + 2])
        counts = space.points["counts"].whole()[start:stop]
        v = features["v"].read_block(i) if alpha else np.empty((stop - start, 0))
        return neighborhoods.prepare(start, space.block(i), counts, v)

    def load(i: int) -> neighborhoods.PointBlock:
        return cache.fetch(features.share, (features.path, "prepared", i), lambda: prepare(i))

    return neighborhoods.neighborhoods(load(block), map(load, _own_first(block, space)), k, alpha)


def _own_first(block: int, space: Space) -> np.ndarray:
    """In a sorted table the near points are in the same block, and tighten the bound at once."""
    return np.roll(np.arange(len(space.bounds) - 1), -block)
