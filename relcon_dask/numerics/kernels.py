"""Kernel functions: how alike two points are, given their distance D and a width w."""

import numpy as np
from scipy import sparse

from relcon_dask.numerics.graph import Edges

# The locally scaled kernel takes each point's scale from its neighbour of this rank
# (Zelnik-Manor and Perona, 2004).
SCALE_RANK = 7


def apply_kernel(function: str, ratios: np.ndarray) -> np.ndarray:
    """Overwrite `ratios`, which hold r = D² / w², with the kernel's values.

    gaussian and local: exp(−r). laplacian: exp(−√r). cauchy: 1 / (1 + r).
    w is the bandwidth, except under local, where w² = σ_i σ_j from `local_scales`.
    """
    if function == "cauchy":
        ratios += 1
        return np.reciprocal(ratios, out=ratios)
    if function == "laplacian":
        np.sqrt(ratios, out=ratios)
    # Products with subnormal numbers are slow, and e⁻³⁰⁰ is as good as nothing.
    np.minimum(ratios, 300, out=ratios)
    return np.exp(np.negative(ratios, out=ratios), out=ratios)


def local_scales(nearest: Edges, k: int) -> np.ndarray:
    """σ: each point's distance to its 7th nearest, or to its kth or last if that comes first."""
    lengths = np.diff(nearest.indptr)
    if not lengths.all():  # the only point there is
        return np.ones(len(lengths))
    scales = nearest.distances[nearest.indptr[:-1] + np.minimum(lengths, min(k, SCALE_RANK)) - 1]
    return np.maximum(scales.astype(np.float64), 1e-150)


def sparse_rows(
    function: str, pairs: Edges, start: int, widths: np.ndarray, n_points: int
) -> sparse.csr_array:
    """The kernel's rows from `start` on, at `pairs`, with w² = widths_i widths_j."""
    rows = pairs.sources() + start
    with np.errstate(over="ignore"):
        squares = np.maximum(widths[rows] * widths[pairs.indices], 1e-300)
        ratios = pairs.distances.astype(np.float64) ** 2 / squares
    values = apply_kernel(function, ratios).astype(pairs.distances.dtype)
    return sparse.csr_array(
        (values, pairs.indices, pairs.indptr), (len(pairs.indptr) - 1, n_points)
    )
