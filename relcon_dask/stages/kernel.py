"""The kernel K between points, as dense tiles or as sparse blocks of rows."""

import numpy as np

from relcon_dask.numerics import distances, graph, kernels
from relcon_dask.stages import shuffle
from relcon_dask.stages.edges import add_matrix, edge_bounds, read_edges
from relcon_dask.stages.space import Space
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("kernel")
def dense(
    work: Work, space: Space, function: str, bandwidth: float | None, nearest: Stage | None
) -> None:
    """Every pair, in square tiles of the upper triangle. `nearest` is for the local kernel."""
    width = _width(work, space.points, function, bandwidth, nearest)
    side, pairs = int(space.bounds[1]), tile_pairs(len(space.bounds) - 1)
    tiles = work.stage.add_chunked("tiles", (len(pairs), side, side), (1,))
    work.each(_tile, space, function, width, writes=[tiles], own=pairs.tolist())


def tile_pairs(blocks: int) -> np.ndarray:
    """(tiles, 2) the blocks that each tile's rows and columns belong to."""
    return np.transpose(np.triu_indices(blocks))


def _tile(pair: list[int], space: Space, function: str, width: float | Stage) -> np.ndarray:
    tile = distances.squared_distances(*map(space.block, pair))
    with np.errstate(over="ignore"):
        if isinstance(width, Stage):
            tile /= np.outer(*map(width["scales"].block, pair))
        else:
            tile /= max(width**2, 1e-300)
    tile, side = kernels.apply_kernel(function, tile), space.bounds[1]
    if tile.shape != (side, side):
        tile = np.pad(tile, [(0, side - size) for size in tile.shape])
    return tile[None]


@stage("kernel")
def sparse(
    work: Work, points: Stage, nearest: Stage, function: str, bandwidth: float | None, k: int | None
) -> None:
    """The diagonal, and each pair in which either point lists the other: among its first k."""
    width = _width(work, points, function, bandwidth, nearest)
    bounds = edge_bounds(nearest)
    blocks = range(len(bounds) - 1)
    inboxes = shuffle.send(work, "inward", _outward, blocks, len(blocks), nearest, k)
    writes, items = add_matrix(work.stage, bounds), list(enumerate(inboxes))
    work.each(_rows, nearest, function, width, k, writes=writes, own=items, batched=True)


def _outward(block: int, nearest: Stage, k: int | None) -> shuffle.Outbox:
    bounds = edge_bounds(nearest)
    edges = read_edges(nearest, block, keep=False)
    return graph.reversed_edges(edges, int(bounds[block]), bounds, k)


def _rows(
    item: tuple[int, shuffle.Inbox],
    nearest: Stage,
    function: str,
    width: float | Stage,
    k: int | None,
) -> tuple[np.ndarray, ...]:
    block, inbox = item
    bounds = edge_bounds(nearest)
    start, n, own = int(bounds[block]), int(bounds[-1]), read_edges(nearest, block, keep=False)
    pairs = graph.undirected_rows(own, inbox.read(graph.edge_type(own.distances.dtype)), start, k)
    widths = width["scales"].whole() if isinstance(width, Stage) else np.broadcast_to(width, n)
    rows = kernels.sparse_rows(function, pairs, start, widths, n)
    return rows.indptr, rows.indices, rows.data


def _width(
    work: Work, points: Stage, function: str, bandwidth: float | None, nearest: Stage | None
) -> float | Stage:
    """The bandwidth, or the stage that holds each point's own scale."""
    if function == "local" and nearest is not None:
        return nearest
    if bandwidth is None:
        [bandwidth] = work.map(_median_distance, [points])
    work.keep(bandwidth=bandwidth)
    return bandwidth


def _median_distance(points: Stage) -> float:
    x = points["x"]
    return distances.median_distance(x.take(distances.bandwidth_sample(x.shape[0]), keep=False))
