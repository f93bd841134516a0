"""Guided: split the points at the peaks of NBC's density factor, into small, pure fragments."""

import numpy as np

from relcon_dask.guided import graph
from relcon_dask.stages.edges import edge_bounds, read_edges
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("fragments")
def split(
    work: Work, points: Stage, neighbors: Stage, density: Stage, k: int, n_clusters: int | None
) -> None:
    """Each step needs the one before for every point, so each is a pass over the lists."""
    own, x = work.stage, points["x"]

    def vector(name: str, dtype: str | None = None) -> list:
        return [own.add_chunked(name, x.shape[:1], x.chunks[:1], dtype)]

    work.put(vector("scratch_copies", "float64")[0], graph.capped_counts(points["counts"].read()))
    work.put(vector("scratch_named", "int32")[0], np.rint(density["ndf"].read() * k))
    work.each(_scale, neighbors, writes=vector("scale"))
    writes = vector("mass") + vector("scratch_density", "float64")
    work.each(_weigh, neighbors, own, writes=writes)
    work.each(_parents, neighbors, own, n_clusters, writes=vector("scratch_parent", "int32"))
    work.put_long("fragment", graph.fragments_of(own["scratch_parent"].read()))


def _scale(block: int, neighbors: Stage) -> np.ndarray:
    return graph.local_scale(read_edges(neighbors, block).table()[1])


def _weigh(block: int, neighbors: Stage, own: Stage) -> tuple[np.ndarray, np.ndarray]:
    near, rows = read_edges(neighbors, block).table()[0], slice(*edge_bounds(neighbors)[block:][:2])
    scale, named = own["scale"].whole(), own["scratch_named"].whole()
    mass = graph.masses(near, scale[rows], scale, own["scratch_copies"].read_block(block))
    return mass, graph.densities(near, named[rows], named, mass)


def _parents(block: int, neighbors: Stage, own: Stage, n_clusters: int | None) -> np.ndarray:
    near, start = read_edges(neighbors, block).table()[0], int(edge_bounds(neighbors)[block])
    return graph.parents(near, start, own["scratch_density"].whole(), n_clusters)
