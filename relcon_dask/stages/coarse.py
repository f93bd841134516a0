"""Guided, on many points: eigenpairs of a coarse-grained walk, then smoothed on the full kernel.

After Lafon and Lee (2006). Lanczos on the full graph needs thousands of steps in low dimension,
and ARPACK takes each of them on the driver.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse

from relcon_dask.numerics import coarsening, graph
from relcon_dask.stages.edges import add_matrix, matrix_arrays, read_matrix
from relcon_dask.stages.eigenpairs import solve
from relcon_dask.stages.operators import RowBlocks
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage

SMOOTHING_STEPS = 3


@stage("eigenpairs", revision=2)
def coarse_grained(work: Work, points: Stage, kernel: Stage, m: int, tolerance: float) -> None:
    own, x, cell_bounds = work.stage, points["x"], points["cell_bounds"].read()
    n = x.shape[0]
    # A task sums whole cells, so that no sum depends on where the blocks end.
    starts = np.unique(cell_bounds[np.searchsorted(cell_bounds, x.bounds)])
    writes = [own.add_long("group", n), own.add_whole("scratch_bounds", "int64")]
    work.once(_groups, points, kernel, starts, writes=writes)
    bounds = own["scratch_bounds"].read()
    matrix = add_matrix(own, bounds, "scratch_")
    spans = np.c_[starts[:-1], starts[1:]].tolist()
    work.each(_coarse_rows, points, kernel, own, int(bounds[-1]), writes=matrix, own=spans)

    whole = RowBlocks(matrix_arrays(kernel)).bytes <= work.context.plan.whole_bytes
    spectrum = solve(work, RowBlocks(matrix), np.ones(bounds[-1]), m, tolerance, whole)
    work.keep(values=spectrum.values, residual=spectrum.residual)
    work.put(own.add_whole("scratch_0"), spectrum.vectors)

    names = [f"scratch_{step}" for step in range(SMOOTHING_STEPS)] + ["vectors"]
    for before, name in pairwise(names):
        after = own.add_chunked(name, (n, len(spectrum.values)), x.chunks[:1])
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
    group, counts = own["group"].whole(), points["counts"].whole()
    rows = coarsening.coarse_rows(sparse.vstack(parts, "csr"), start, counts, group, n_groups)
    return rows.indptr, rows.indices, rows.data


def _smooth(block: int, points: Stage, kernel: Stage, own: Stage, before: str) -> np.ndarray:
    """One step of the walk, ψ ← P ψ, for a block of points."""
    walk = coarsening.walk_rows(read_matrix(matrix_arrays(kernel), block), points["counts"].whole())
    used, places = graph.compact(walk.indices)
    walk = sparse.csr_array((walk.data, places, walk.indptr), (walk.shape[0], len(used)))
    if before == "scratch_0":
        return walk @ own[before].whole()[own["group"].whole()[used]]
    return walk @ own[before].take(used)
