"""The two methods, stage by stage."""

import numpy as np

from relcon_dask.answers import Standing
from relcon_dask.errors import InputError
from relcon_dask.guided import graph
from relcon_dask.guided.config import Config
from relcon_dask.guided.evidence import Evidence, Names
from relcon_dask.numerics.features import feature_triplets
from relcon_dask.params import Settings
from relcon_dask.plan import candidates
from relcon_dask.stages import (
    coarse,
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
from relcon_dask.stages.data import Source
from relcon_dask.stages.geometry import Geometry
from relcon_dask.stages.numbering import Before
from relcon_dask.stages.sample import Pooled
from relcon_dask.stages.usual import usual_of
from relcon_dask.stages.work import Context
from relcon_dask.store import Stage

_COARSE_FROM = 8192  # points
_GUIDED_TOLERANCE = 1e-4  # of the eigensolver


def paper(context: Context, source: Source, standing: Standing, s: Settings) -> None:
    """Lasek and Lasek's method, with Asafi and Cohen-Or's must-link and cannot-link pairs."""
    x = points.in_row_order(context, source, s.metric, context.plan.block_rows)
    answers, point = _about(standing.evidence, source), x["point_of_row"].read()

    def points_of(*kinds: str) -> np.ndarray:
        return point[answers.rows[np.isin(answers.kinds, kinds)]].astype(np.int64)

    triplets = feature_triplets(points_of("triplet", "odd one out"), points_of("cannot link"))
    must_link = points_of("must link")[:, :2]

    d, alpha = space.Space(x), s.alpha
    if len(must_link) or (alpha is None and len(triplets)):
        extent = space.measure(context, x)
        alpha = extent.number("largest") if alpha is None else alpha
        if len(must_link):
            d = space.Space(x, space.join(context, x, extent, must_link))

    if s.layout == "sparse":
        nearest = exact.nearest(context, d, s.kernel_neighbors)
        k = kernel.sparse(context, x, nearest, s.kernel, s.bandwidth, k=None)
    else:
        scales = exact.nearest(context, d, s.kernel_neighbors) if s.kernel == "local" else None
        k = kernel.dense(context, d, s.kernel, s.bandwidth, scales)

    spectrum = eigenpairs.exact(context, x, k, s.n_eigenpairs, tolerance=None)
    v = features.compute(context, spectrum, triplets, s.t, stored=True)
    neighbors = exact.neighbors(context, d, v, alpha or 0.0, s.n_neighbors)
    nbc.labels(context, x, neighbors, nbc.density(context, x, neighbors, k=None))


def guided(
    context: Context,
    source: Source,
    pooled: Pooled,
    names: Names,
    s: Settings,
    config: Config,
    frozen_metric: Stage | None = None,
    neighbor_graph: np.ndarray | None = None,
) -> None:
    """The same stages under a learned metric; then one model of the answers labels every row."""
    sample, evidence, standing = context.stages["sample"], pooled.evidence, pooled.standing
    layout, cosine = standing.layout, s.metric == "cosine"
    frozen_metric = None if standing.marks else frozen_metric  # which would not heed them
    learned = context.stages["metric"] = frozen_metric or metric.choose(
        context, sample, layout, evidence.shaping(), metric.hints_of(pooled, config), cosine, config
    )
    triplets = feature_rows(standing.evidence.shaping(), source)
    geometry = published(context, source, learned, triplets, s, neighbor_graph)
    fitted = model.fit_model(
        context, geometry, sample, evidence, pooled.delegated, standing.names, names, layout, config
    )
    labels.label_rows(
        context, source, _labeller(geometry, fitted, pooled, s), pooled.unfitted, s.outliers
    )


def applied(
    context: Context,
    source: Source,
    trained: model.Trained,
    pooled: Pooled,
    firm: np.ndarray,
    s: Settings,
    before: Before | None,
) -> None:
    """`guided` in one pass. It fits nothing, and goes by the stages of an interview's sample."""
    fitted = model.keep_trained(context, trained)
    geometry, numbers = Geometry.among(context.stages, s.search == "exact"), trained.numbers
    label = _labeller(geometry, fitted, pooled, s)
    labels.label_by_sample(context, source, label, firm, s.outliers, numbers, before)


def _labeller(geometry: Geometry, fitted: Stage, pooled: Pooled, s: Settings) -> labels.Labeller:
    encoding, ignored = pooled.standing.shape.encoding, pooled.standing.ignored
    usual = usual_of(pooled.pool, encoding, geometry.metric, ignored, s)
    return labels.Labeller(geometry, fitted, usual)


def _about(evidence: Evidence, source: Source) -> Evidence:
    """The answers about none but the source's rows."""
    return evidence.only((evidence.rows < source.bounds[-1]).all(axis=1))


def feature_rows(evidence: Evidence, source: Source) -> np.ndarray:
    return graph.feature_rows(_about(evidence, source))


def published(
    context: Context,
    source: Source,
    learned: Stage,
    rows: np.ndarray,
    s: Settings,
    neighbor_graph: np.ndarray | None = None,
) -> Geometry:
    """The published stages as the guided method runs them, on a table or on a sample of one.

    `rows` has the three rows behind each v-feature.
    """
    x = points.in_cell_order(context, source, learned, context.plan.block_rows)
    n = x["x"].shape[0]
    if (s.n_clusters or 0) > n:
        raise InputError(f"n_clusters is {s.n_clusters}, but there are only {n} distinct rows.")
    exactly = s.search == "exact"
    triplets = x["point_of_row"].take(rows.ravel(), keep=False).reshape(rows.shape)

    if neighbor_graph is None:
        nearest = search.under_d(context, x, candidates(s), s.kernel_neighbors, exactly)
    else:
        nearest = search.supplied(context, x, neighbor_graph, s.kernel_neighbors)
    k = kernel.sparse(context, x, nearest, s.kernel, s.bandwidth, s.kernel_neighbors)

    solver = coarse.coarse_grained if n > _COARSE_FROM else eigenpairs.exact
    spectrum = solver(context, x, k, s.n_eigenpairs, _GUIDED_TOLERANCE)
    ends = features.compute(context, spectrum, triplets, s.t, stored=False)
    v = features.Features(spectrum, ends)
    width = max(s.n_neighbors, graph.KERNEL_NEIGHBORS)
    neighbors = search.under_modified(context, x, nearest, v, s.alpha, width, exactly)

    density = nbc.density(context, x, neighbors, s.n_neighbors)
    peaks = fragments.split(context, x, spectrum, neighbors, density, s.n_neighbors, s.n_clusters)
    return Geometry(learned, x, neighbors, peaks, exactly)
