"""Guided: split the points at the peaks of NBC's density factor, into small, pure fragments."""

import numpy as np

from relcon_dask.guided import graph
from relcon_dask.stages.edges import edge_bounds, read_edges, read_lists
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Array, Stage


@stage("fragments")
def split(
    work: Work,
    points: Stage,
    spectrum: Stage,
    neighbors: Stage,
    density: Stage,
    k: int,
    n_clusters: int | None,
) -> None:
    """Each step needs the one before for every point, so each is a pass over the lists."""
    own, x = work.stage, points["x"]
    n = x.shape[0]

    def vector(name: str, dtype: str | None = None) -> list[Array]:
        return [own.add_chunked(name, x.shape[:1], x.chunks[:1], dtype)]

    writes = [*vector("scratch_copies", "float64"), own.add_long("scratch_in_degree", n, "int32")]
    work.once(_counts, points, density, k, writes=writes)
    work.each(_scale, neighbors, writes=vector("scale"), batched=True)
    writes = vector("mass") + vector("scratch_density", "float64")
    work.each(_weigh, neighbors, own, writes=writes, batched=True)
    writes = vector("scratch_parent", "int32")
    work.each(_parents, neighbors, own, n_clusters, writes=writes, batched=True)
    work.drop_caches()
    work.once(_fragments, spectrum, own, n_clusters, writes=[own.add_long("fragment", n)])


def _counts(points: Stage, density: Stage, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Each point's copies, and how many points have it among their first k."""
    in_degree = np.rint(density["ndf"].read() * k).astype(np.int32)
    return graph.capped_counts(points["counts"].read()), in_degree


def _fragments(spectrum: Stage, own: Stage, n_clusters: int | None) -> np.ndarray:
    parent = own["scratch_parent"].read()
    if np.count_nonzero(parent == np.arange(len(parent))) > graph.MOST_PEAKS:
        pooled = graph.fragments_of(graph.pooled_peaks(parent, spectrum["pool"].read()))
        if pooled.max() >= 2 * (n_clusters or 0):
            return pooled
    return graph.fragments_of(parent)


def _scale(block: int, neighbors: Stage) -> np.ndarray:
    _, distances = read_edges(neighbors, block, keep=False).table()
    return graph.local_scale(distances)


def _weigh(block: int, neighbors: Stage, own: Stage) -> tuple[np.ndarray, np.ndarray]:
    near, rows = read_lists(neighbors, block), slice(*edge_bounds(neighbors)[block : block + 2])
    scale, in_degree = own["scale"].whole(), own["scratch_in_degree"].whole()
    mass = graph.masses(near, scale[rows], scale, own["scratch_copies"].read_block(block))
    return mass, graph.densities(near, in_degree[rows], in_degree, mass)


def _parents(block: int, neighbors: Stage, own: Stage, n_clusters: int | None) -> np.ndarray:
    near, start = read_lists(neighbors, block), int(edge_bounds(neighbors)[block])
    return graph.parents(near, start, own["scratch_density"].whole(), n_clusters)
