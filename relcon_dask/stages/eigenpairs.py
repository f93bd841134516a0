"""The walk's leading eigenpairs: `eigsh` on the driver, and its products on the workers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from relcon_dask.numerics import graph
from relcon_dask.numerics.spectrum import Spectrum, walk_spectrum, with_copies
from relcon_dask.stages.operators import Operator, kernel_operator
from relcon_dask.stages.work import Work, stage
from relcon_dask.store import Stage


@stage("eigenpairs")
def exact(work: Work, points: Stage, kernel: Stage, m: int, tolerance: float | None) -> None:
    """With no `tolerance`: to rounding, and with a search for repeated eigenvalues."""
    counts = points["counts"].read()
    operator = kernel_operator(kernel, len(counts))
    whole = operator.bytes <= work.job.plan.whole_bytes
    spectrum = with_copies(solve(work, operator, counts, m, tolerance, whole), counts.sum(), m)
    work.keep(values=spectrum.values, residual=spectrum.residual)
    vectors = work.stage.add_chunked("vectors", spectrum.vectors.shape, points["x"].chunks[:1])
    work.put(vectors, spectrum.vectors)


def solve(
    work: Work, operator: Operator, counts: np.ndarray, m: int, tolerance: float | None, whole: bool
) -> Spectrum:
    """With `whole`, in one task: a small product takes less time than a message to a worker."""
    if whole:
        return work.map(_spectrum, [_sweep_here], operator, counts, m, tolerance)[0]
    tick = work.rounds()

    def sweep(task: Callable[..., Any], pieces: int, *arguments: Any) -> list[Any]:
        results = work.sweep(task, pieces, *arguments, step="eigsh")
        tick()
        return results

    return _spectrum(sweep, operator, counts, m, tolerance)


def _spectrum(
    sweep: Callable[..., list[Any]],
    operator: Operator,
    counts: np.ndarray,
    m: int,
    tolerance: float | None,
) -> Spectrum:
    component = graph.components(np.vstack(sweep(operator.links, operator.pieces)), operator.n)
    product = partial(_product, sweep, operator)
    if tolerance is None:
        return walk_spectrum(product, counts, component, m)
    return walk_spectrum(product, counts, component, m, tolerance, find_repeats=False)


def _product(sweep: Callable[..., list[Any]], operator: Operator, x: np.ndarray) -> np.ndarray:
    return operator.combine(sweep(operator.apply, operator.pieces, x))


def _sweep_here(task: Callable[..., Any], pieces: int, *arguments: Any) -> list[Any]:
    return [task(range(pieces), *arguments)]
