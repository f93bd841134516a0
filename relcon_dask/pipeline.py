"""The two methods, stage by stage."""

import numpy as np

from relcon_dask.numerics.features import feature_triplets
from relcon_dask.numerics.spectrum import time_weights
from relcon_dask.params import Answers, Settings
from relcon_dask.stages import eigenpairs, exact, features, kernel, nbc, points, space
from relcon_dask.stages.data import Source
from relcon_dask.stages.work import Job
from relcon_dask.store import Stage


def paper(job: Job, source: Source, answers: Answers, s: Settings) -> None:
    """Lasek and Lasek's method, with Asafi and Cohen-Or's must-link and cannot-link pairs."""
    x = points.in_row_order(job, source, s.metric, job.plan.block_rows)
    answers = answers.renumbered(x["point_of_row"].read())
    triplets = feature_triplets(answers.triplets, answers.cannot_link)

    d, alpha = space.Space(x), s.alpha
    if len(answers.must_link) or (alpha is None and len(triplets)):
        extent = space.measure(job, x)
        alpha = extent.number("largest") if alpha is None else alpha
        if len(answers.must_link):
            d = space.Space(x, space.join(job, x, extent, answers.must_link))

    if s.layout == "sparse":
        nearest = exact.nearest(job, d, s.kernel_neighbors)
        k = kernel.sparse(job, x, nearest, s.kernel, s.bandwidth, None)
    else:
        scales = exact.nearest(job, d, s.kernel_neighbors) if s.kernel == "local" else None
        k = kernel.dense(job, d, s.kernel, s.bandwidth, scales)

    spectrum = eigenpairs.exact(job, x, k, s.n_eigenpairs, None)
    v = _features(job, spectrum, triplets, s.t)
    neighbors = exact.neighbors(job, d, v, alpha or 0.0, s.n_neighbors)
    nbc.labels(job, x, neighbors, nbc.density(job, x, neighbors))


def _features(job: Job, spectrum: Stage, triplets: np.ndarray, t: float | None) -> Stage:
    return features.compute(job, spectrum, triplets, time_weights(spectrum["values"].read(), t))
