"""Guided, on many points: eigenpairs of a coarse-grained walk, then smoothed on the full kernel.

After Lafon and Lee (2006). Lanczos on the full graph needs thousands of steps in low dimension,
and ARPACK takes each of them on the driver.
"""

from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse

from relcon_dask.numerics import coarsening, graph
from relcon_dask.stages.edges import add_matrix, matrix_arrays, read_matrix
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Parts, Stage

SMOOTHING_STEPS = 3


@stage("eigenpairs", revision=3)
def coarse_grained(work: Work, points: Stage, kernel: Stage, m: int, tolerance: float) -> None:
    own, x, cell_bounds = work.stage, points["x"], points["cell_bounds"].read()
    n = x.shape[0]
    # A task sums whole cells, so that no sum depends on where the blocks end.
    starts = np.unique(cell_bounds[np.searchsorted(cell_bounds, x.bounds)])
    writes = [own.add_long("scratch_group", n, "int32"), own.add_whole("scratch_bounds", "int64")]
    work.once(_groups, points, kernel, starts, writes=writes)
    bounds = own["scratch_bounds"].read()
    matrix = add_matrix(own, bounds, "scratch_")
    spans = np.c_[starts[:-1], starts[1:]].tolist()
    work.each(_coarse_rows, points, kernel, own, int(bounds[-1]), writes=matrix, own=spans)

    spectrum = [own.add_whole(name) for name in ("values", "scratch_0", "residual")]
    work.drop_caches()
    work.once(_solve, own, matrix, m, tolerance, writes=[*spectrum, own.add_long("pool", n)])

    names = [f"scratch_{step}" for step in range(SMOOTHING_STEPS)] + ["vectors"]
    for before, name in pairwise(names):
        after = own.add_chunked(name, (n, len(own["values"].read())), x.chunks[:1])
        work.drop_caches()
        work.each(_smooth, points, kernel, own, before, writes=[after])


def _groups(points: Stage, kernel: Stage, starts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each point's group; and the group at each of `starts`, the last of which is the end."""
    blocks = (read_matrix(matrix_arrays(kernel), block) for block in range(points["x"].pieces))
    group = coarsening.groups(blocks, points["cell_bounds"].read())
    return group, np.append(group[starts[:-1]], group.max() + 1)


def _coarse_rows(
    span: list[int], points: Stage, kernel: Stage, own: Stage, n_groups: int
) -> tuple[np.ndarray, ...]:
    (start, stop), size = span, points["x"].chunks[0]
    parts = [
        read_matrix(matrix_arrays(kernel), block)[
            max(start - block * size, 0) : stop - block * size
        ]
        for block in range(start // size, (stop - 1) // size + 1)
    ]
    group, counts = own["scratch_group"].whole(), points["counts"].whole()
    rows = coarsening.coarse_rows(sparse.vstack(parts, "csr"), start, counts, group, n_groups)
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
