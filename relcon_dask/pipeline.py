"""The two methods, stage by stage."""

import numpy as np

from relcon_dask.errors import InputError
from relcon_dask.guided import graph
from relcon_dask.guided.thinning import thinned
from relcon_dask.numerics.features import feature_triplets
from relcon_dask.params import Answers, Settings
from relcon_dask.plan import candidates
from relcon_dask.stages import (
    coarse,
    data,
    eigenpairs,
    exact,
    features,
    fragments,
    kernel,
    labels,
    metric,
    model,
    nbc,
    points,
    search,
    space,
)
from relcon_dask.stages.data import Scan
from relcon_dask.stages.work import Context
from relcon_dask.store import Stage

_COARSE_FROM = 8192  # points
_GUIDED_TOLERANCE = 1e-4


def paper(context: Context, source: Scan, answers: Answers, s: Settings) -> None:
    """Lasek and Lasek's method, with Asafi and Cohen-Or's must-link and cannot-link pairs."""
    x = points.in_row_order(context, source, s.metric, context.plan.block_rows)
    answers = answers.renumbered(x["point_of_row"].read())
    triplets = feature_triplets(answers.triplets, answers.cannot_link)

    d, alpha = space.Space(x), s.alpha
    if len(answers.must_link) or (alpha is None and len(triplets)):
        extent = space.measure(context, x)
        alpha = extent.number("largest") if alpha is None else alpha
        if len(answers.must_link):
            d = space.Space(x, space.join(context, x, extent, answers.must_link))

    if s.layout == "sparse":
        nearest = exact.nearest(context, d, s.kernel_neighbors)
        k = kernel.sparse(context, x, nearest, s.kernel, s.bandwidth, None)
    else:
        scales = exact.nearest(context, d, s.kernel_neighbors) if s.kernel == "local" else None
        k = kernel.dense(context, d, s.kernel, s.bandwidth, scales)

    spectrum = eigenpairs.exact(context, x, k, s.n_eigenpairs, None)
    v = features.compute(context, spectrum, triplets, s.t, stored=True)
    neighbors = exact.neighbors(context, d, v, alpha or 0.0, s.n_neighbors)
    nbc.labels(context, x, neighbors, nbc.density(context, x, neighbors, None))


def guided(
    context: Context,
    source: Scan,
    answers: Answers,
    s: Settings,
    frozen_metric: Stage | None = None,
    neighbor_graph: np.ndarray | None = None,
) -> None:
    """The same stages under a learned metric; then one model of the answers labels every row."""
    sample, exactly = context.stages["sample"], s.search == "exact"
    sampled = data.in_sample(sample, thinned(answers))
    learned = context.stages["metric"] = frozen_metric or metric.choose(
        context, sample, source.table.encoding.origins, sampled, s.metric == "cosine", s.scaling
    )
    x = points.in_cell_order(context, source, learned, context.plan.block_rows)
    if (s.n_clusters or 0) > (n := x["x"].shape[0]):
        raise InputError(f"n_clusters is {s.n_clusters}, but there are only {n} distinct rows.")
    rows = graph.feature_rows(answers)
    triplets = x["point_of_row"].take(rows.ravel(), keep=False).reshape(rows.shape)

    if neighbor_graph is None:
        nearest = search.under_d(context, x, candidates(s), s.kernel_neighbors, exactly)
    else:
        nearest = search.supplied(context, x, neighbor_graph, s.kernel_neighbors)
    k = kernel.sparse(context, x, nearest, s.kernel, s.bandwidth, s.kernel_neighbors)

    solver = coarse.coarse_grained if n > _COARSE_FROM else eigenpairs.exact
    spectrum = solver(context, x, k, s.n_eigenpairs, _GUIDED_TOLERANCE)
    v = features.Features(spectrum, features.compute(context, spectrum, triplets, s.t, False))
    width = max(s.n_neighbors, graph.KERNEL_NEIGHBORS)
    neighbors = search.under_modified(context, x, nearest, v, s.alpha, width, exactly)

    density = nbc.density(context, x, neighbors, s.n_neighbors)
    peaks = fragments.split(context, x, spectrum, neighbors, density, s.n_neighbors, s.n_clusters)
    geometry = model.Geometry(learned, x, neighbors, peaks)
    fitted = model.fit_model(context, geometry, sample, sampled, s.answer_kind, s.n_clusters)
    labels.label_rows(context, source, geometry, sample, fitted, answers, exactly, s.outliers)
