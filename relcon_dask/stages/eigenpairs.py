"""The walk's leading eigenpairs: `eigsh` on the driver, and its products on the workers."""

from functools import partial

import numpy as np

from relcon_dask.numerics import graph
from relcon_dask.numerics.spectrum import Product, Spectrum, walk_spectrum, with_copies
from relcon_dask.stages.operators import Operator, kernel_operator
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("eigenpairs")
def exact(work: Work, points: Stage, kernel: Stage, m: int, tolerance: float | None) -> None:
    """With no `tolerance`: to rounding, and with a search for repeated eigenvalues."""
    counts = points["counts"].read()
    operator = kernel_operator(kernel, len(counts))
    whole = operator.bytes <= work.context.plan.whole_bytes
    spectrum = with_copies(_solve(work, operator, counts, m, tolerance, whole), counts.sum(), m)
    work.keep(values=spectrum.values, residual=spectrum.residual)
    vectors = work.stage.add_chunked("vectors", spectrum.vectors.shape, points["x"].chunks[:1])
    work.put(vectors, spectrum.vectors)


def _solve(
    work: Work, operator: Operator, counts: np.ndarray, m: int, tolerance: float | None, whole: bool
) -> Spectrum:
    """With `whole`, in one task: a small product takes less time than a message to a worker."""
    if whole:
        return work.map(_solve_here, [operator], counts, m, tolerance)[0]
    links = work.sweep(operator.links, operator.pieces)
    apply = work.repeated(operator.apply, operator.pieces, "eigsh")
    return _spectrum(links, lambda x: operator.combine(apply(x)), counts, m, tolerance)


def _solve_here(
    operator: Operator, counts: np.ndarray, m: int, tolerance: float | None
) -> Spectrum:
    pieces = range(operator.pieces)
    links = [operator.links(pieces)]
    return _spectrum(links, partial(operator.apply, pieces), counts, m, tolerance)


def _spectrum(
    links: list[np.ndarray], product: Product, counts: np.ndarray, m: int, tolerance: float | None
) -> Spectrum:
    component = graph.components(np.vstack(links), len(counts))
    if tolerance is None:
        return walk_spectrum(product, counts, component, m)
    return walk_spectrum(product, counts, component, m, tolerance, find_repeats=False)
