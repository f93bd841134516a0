"""Guided, on many points: eigenpairs of a coarse-grained walk, then smoothed on the full kernel.

After Lafon and Lee (2006). Lanczos on the full graph needs thousands of steps in low dimension,
and ARPACK takes each of them on the driver.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask.numerics import coarsening, graph
from relcon_dask.plan import SPAN
from relcon_dask.stages.edges import add_matrix, matrix_arrays, read_matrix
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Parts, Stage

SMOOTHING_STEPS = 3


@stage("eigenpairs", revision=4)
def coarse_grained(work: Work, points: Stage, kernel: Stage, m: int, tolerance: float) -> None:
    own, x, cell_bounds = work.stage, points["x"], points["cell_bounds"].read()
    n = x.shape[0]
    # A task sums whole cells, so that no sum depends on where the blocks end.
    starts = np.unique(cell_bounds[np.searchsorted(cell_bounds, x.bounds)])
    _find_groups(work, points, kernel, starts)
    bounds = own["scratch_bounds"].read()
    matrix = add_matrix(own, bounds, "scratch_")
    ends = np.c_[starts[:-1], starts[1:]].tolist()
    n_groups = int(bounds[-1])
    work.each(_coarse_rows, points, kernel, own, n_groups, writes=matrix, own=ends, batched=True)

    spectrum = [own.add_whole(name) for name in ("values", "scratch_0", "residual")]
    work.drop_caches()
    work.once(_solve, own, matrix, m, tolerance, writes=[*spectrum, own.add_long("pool", n)])

    names = [f"scratch_{step}" for step in range(SMOOTHING_STEPS)] + ["vectors"]
    for before, name in pairwise(names):
        after = own.add_chunked(name, (n, len(own["values"].read())), x.chunks[:1])
        work.drop_caches()
        work.each(_smooth, points, kernel, own, before, writes=[after], batched=True)


def _find_groups(work: Work, points: Stage, kernel: Stage, starts: np.ndarray) -> None:
    """Tasks join the points of a span of cells each, which leaves few links for the last one."""
    own, bounds = work.stage, np.r_[starts[:-1:SPAN], starts[-1]]
    piece, links, fewer = (
        own.add_parts(f"scratch_{name}", bounds, "int32")
        for name in ("piece", "point_links", "piece_links")
    )
    work.each(_pieces, points, kernel, bounds, writes=[piece, links])
    work.each(_piece_links, piece, links, writes=[fewer])
    group = own.add_long("scratch_group", int(bounds[-1]), "int32")
    writes = [group, own.add_whole("scratch_bounds", "int64")]
    work.once(_groups, piece, fewer, points, starts, writes=writes)


def _pieces(
    span: int, points: Stage, kernel: Stage, bounds: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    start, stop = map(int, bounds[span : span + 2])
    rows = _kernel_rows(kernel, start, stop)
    return coarsening.pieces(rows, start, stop, points["cell_bounds"].whole())


def _piece_links(span: int, piece: Parts, links: Parts) -> np.ndarray:
    return graph.spanning_links(*piece.whole()[links.read_piece(span)].T)


def _groups(
    piece: Parts, links: Parts, points: Stage, starts: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each point's group; and the group at each of `starts`, the last of which is the end."""
    group = coarsening.groups(piece.whole(), links.read(), points["cell_bounds"].whole())
    return group, np.append(group[starts[:-1]], group.max() + 1)


def _kernel_rows(kernel: Stage, start: int, stop: int) -> Iterator[sparse.csr_array]:
    """These rows, a block at a time."""
    arrays = matrix_arrays(kernel)
    size = int(arrays[0].bounds[1])
    for block in range(start // size, (stop - 1) // size + 1):
        rows = read_matrix(arrays, block)
        first, end = max(start - block * size, 0), min(stop - block * size, rows.shape[0])
        yield rows if end - first == rows.shape[0] else rows[first:end]


def _coarse_rows(
    ends: list[int], points: Stage, kernel: Stage, own: Stage, n_groups: int
) -> tuple[np.ndarray, ...]:
    fine = sparse.vstack(list(_kernel_rows(kernel, *ends)), "csr")
    group, counts = own["scratch_group"].whole(), points["counts"].whole()
    rows = coarsening.coarse_rows(fine, ends[0], counts, group, n_groups)
    return rows.indptr, rows.indices, rows.data


def _solve(own: Stage, matrix: list[Parts], m: int, tolerance: float) -> tuple[Any, ...]:
    """In one task: the coarse walk has about an entry for each point."""
    whole = sparse.vstack([read_matrix(matrix, block) for block in range(matrix[0].pieces)], "csr")
    spectrum, pool = coarsening.coarse_spectrum(whole, m, tolerance)
    return *spectrum, pool.astype(np.int32)[own["scratch_group"].read()]


def _smooth(block: int, points: Stage, kernel: Stage, own: Stage, before: str) -> np.ndarray:
    """One step of the walk, ψ ← P ψ, for a block of points."""
    walk = coarsening.walk_rows(read_matrix(matrix_arrays(kernel), block), points["counts"].whole())
    used, places = graph.compact(walk.indices)
    walk = sparse.csr_array((walk.data, places, walk.indptr), (walk.shape[0], len(used)))
    if before == "scratch_0":
        return walk @ own[before].whole()[own["scratch_group"].whole()[used]]
    return walk @ own[before].take(used)
